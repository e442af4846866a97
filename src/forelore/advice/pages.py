"""What the checkout has written down, as advice: decisions on a file, and on a task's subject.

A manual is left out. It describes what the code does, which the agent is about to read anyway.
"""

from collections.abc import Iterator
from pathlib import Path

from forelore.access.standpoint import File
from forelore.advice import commits
from forelore.advice.offers import MATCHED, Offer
from forelore.advice.quotations import passage
from forelore.backend import if_reachable
from forelore.capture.dialogue.prose import telling_terms
from forelore.git.checkout import Checkout
from forelore.knowledge.decisions import decisions_on
from forelore.knowledge.passages import Passage
from forelore.knowledge.search import search
from forelore.recall.budget import inline
from forelore.sessions.occasion import Occasion
from forelore.text import day

_QUOTED = 400
_CLEAR, _SHARED_TERMS = 0.5, 2


def on_file(now: Occasion, file: File, task: str) -> list[Offer]:
    name = file.path.rpartition("/")[2]
    wanted, found = telling_terms(task), []
    with if_reachable():
        found = decisions_on(now.ctx, file.checkout, file.path)
    # An overview of the design names the main classes without deciding anything about them.
    found = [one for one in found if one.status or name in one.text or _bears_on(one, wanted)]
    wanted |= telling_terms(name)
    found.sort(key=lambda one: -len(wanted & telling_terms(one.text)))
    heading = inline(f"Decisions on {file.path}:")
    why = "This decision record names the file."
    return list(_offers(found, wanted, heading, file.checkout.root, why))


def on_task(now: Occasion, checkout: Checkout, task: str) -> Iterator[Offer]:
    if len(wanted := telling_terms(task)) < _SHARED_TERMS:
        return
    matches = []
    with if_reachable():
        matches = search(now.ctx, checkout, task, kinds=("decision", "commit"), limit=8)
    found = [one.passage for one in matches if one.support >= _CLEAR]
    records = [one for one in found if one.kind == "decision" and _bears_on(one, wanted)]
    why = "This decision record is current, and on the prompt's subject."
    yield from _offers(records, wanted, "Decisions on this subject:", checkout.root, why)
    yield from commits.on_task(now, checkout, task, [one.commit for one in found if one.why])


def _bears_on(record: Passage, wanted: set[str]) -> bool:
    shared = len(wanted & telling_terms(f"{record.title} {record.text}"))
    is_titled = not wanted.isdisjoint(telling_terms(f"{record.title} {record.path}"))
    least = _SHARED_TERMS if record.status or is_titled else 2 * _SHARED_TERMS
    return record.is_current and shared >= least


def _offers(
    found: list[Passage], wanted: set[str], heading: str, root: Path, why: str
) -> Iterator[Offer]:
    """One passage of each record."""
    pages = set()
    for one in found:
        if one.path not in pages and (quoted := passage(one.text, wanted, _QUOTED)):
            pages.add(one.path)
            label = ", ".join(filter(None, (day(one.time) if one.time else "", one.citation)))
            text, claims = inline(f'- ({label}) "{quoted}"'), [("decision", one.id)]
            yield Offer("decision", [one.id], text, MATCHED, claims, heading, root, why=why)
