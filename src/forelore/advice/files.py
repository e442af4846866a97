"""What to know about a file on first reading or changing it."""

import time

from forelore.access.place import Place
from forelore.access.receipts import Delivery
from forelore.access.repositories import name_of
from forelore.access.standpoint import File
from forelore.advice.text import Report, impact_text, notes_text
from forelore.backend import send
from forelore.errors import ValidationError
from forelore.git.checkout import Checkout
from forelore.impact.history import releases
from forelore.impact.history.predictor import Forecast, Predictor
from forelore.impact.history.scores import at_least
from forelore.impact.radius import Partner, is_imported, open_radius
from forelore.impact.report import Impact, impact_of
from forelore.memory.notes import notes_for
from forelore.recall.budget import BOUND, saving_of
from forelore.records import Memory
from forelore.sessions import turns
from forelore.sessions.journal import Journal
from forelore.sessions.occasion import Occasion, is_tellable

FILE_TOKENS = 900
"""It is kept to by a bound that counts our own words in bytes, so less is really sent."""
_FILES_AT_ONCE = 3
_MOST_TRIED = 12
_PATIENCE = 1.0
_PARTNERS = 4
_TEST_FILES = 2
_IMPORTED = 2
_WAIT = 0.3


def about_files(now: Occasion, files: list[File]) -> str:
    """A file with nothing to say takes no other's place."""
    chosen = [file for file in files if (file.checkout.root / file.path).is_file()][:_MOST_TRIED]
    texts: list[str] = []
    deadline = time.monotonic() + min(_PATIENCE, now.seconds_left / 2)
    for at, file in enumerate(chosen):
        if len(texts) == _FILES_AT_ONCE or (at >= _FILES_AT_ONCE and time.monotonic() > deadline):
            break
        sharing = min(len(texts) + len(chosen) - at, _FILES_AT_ONCE)
        texts += filter(None, [_about(now, file, FILE_TOKENS // sharing)])
    return "\n".join(texts)


def keep_new_notes(partners: list[Partner], told: set[str]) -> None:
    for partner in partners:
        partner["notes"] = _worth_telling(partner["notes"], told, 0)
        told |= {note["id"] for note in partner["notes"]}


def tell(now: Occasion, moment: str, checkout: Checkout, report: Report) -> str:
    """Note what the report holds as told, and as delivered once it is."""
    now.journal.claim("memory", ids := [note["id"] for note in report.notes])
    whole = [note for note in report.notes if note["content"] in report.text]
    size = BOUND.size(report.text, sum(saving_of(n["content"], n["tokens"]) for n in whole))
    usage = {
        "context_tokens": size,
        "emitted_tokens": size,
        "source_tokens": sum(note["tokens"] for note in report.notes),
        "packed_count": len(ids),
        "token_counter": BOUND.counter.name,
    }

    def record() -> None:
        send(now.ctx, Delivery(moment, Place(repo=name_of(now.ctx, checkout)), ids, usage))

    now.once_delivered += [record] if ids else []
    return report.text and now.standpoint.label(checkout.root) + report.text


def _about(now: Occasion, file: File, budget: int) -> str:
    (checkout, path), journal = file, now.journal
    notes = _outer_notes(now, file)
    if checkout.common_dir:
        try:
            found = _impact(now, file)
        except ValidationError:
            return ""
        found["notes"] += notes
        _trim(found, journal)
        report = impact_text(found, budget, least="Medium")
        if not (found["history"]["complete"] or found["history"]["shallow"]):
            now.unread_history.add(checkout)
            if not report.text:
                return ""  # The next look at the file may have more to say.
    else:
        notes += notes_for(now.ctx, checkout, [path]).get(path, [])
        report = notes_text(_worth_telling(notes, journal.told("memory"), _IMPORTED), path, budget)
    if not journal.claim("file", [f"{checkout.root}/{path}"]):
        return ""
    journal.claim("test", (f"{checkout.root}/{test}" for test in report.tests))
    return tell(now, "file_hook", checkout, report)


def _impact(now: Occasion, file: File) -> Impact:
    checkout, path = file
    edited, head = path in now.journal.turn_edits(checkout.root), None
    if edited and now.journal.commits(checkout.root, unjudged=True):
        # A commit that has just left the partner out is no evidence that it can be left out.
        head = turns.head_at_start(now, checkout)

    def narrow(predictor: Predictor, forecast: Forecast) -> releases.Sorted:
        if edited:
            return releases.by_kind(predictor, forecast, (), {path: path}, None, "Medium")
        return releases.without_releases(predictor, forecast, "Medium")

    with open_radius(now.ctx, checkout, head or checkout.head, _WAIT) as radius:
        return impact_of(radius, [path], narrow=narrow, dependents=False, limit=6)


def _outer_notes(now: Occasion, file: File) -> list[Memory]:
    """The project around a repository may have its own notes on that one's files."""
    project, checkout = now.standpoint.project, file.checkout
    if not project or project.root not in checkout.root.parents:
        return []
    if project.common_dir == checkout.common_dir and project.common_dir:
        return []
    path = f"{checkout.root.relative_to(project.root).as_posix()}/{file.path}"
    return notes_for(now.ctx, project, [path]).get(path, [])


def _trim(found: Impact, journal: Journal) -> None:
    """Leave out guesses and what the agent has been told."""
    told, tests = journal.told("memory"), journal.told("test")
    found["warnings"] = []
    found["notes"] = _worth_telling(found["notes"], told, _IMPORTED)
    likely = (p for p in found["files"] if p["together"] > 1 and at_least(p["level"], "Medium"))
    found["files"] = list(likely)[:_PARTNERS]
    promising = [test for test in found["tests"] if test["count"]][:_TEST_FILES]
    found["tests"] = [test for test in promising if f"{found['root']}/{test['path']}" not in tests]
    keep_new_notes(found["files"], told | {note["id"] for note in found["notes"]})


def _worth_telling(notes: list[Memory], told: set[str], imported: int) -> list[Memory]:
    """A busy file has dozens of imported commits and passages, which would crowd out the rest."""
    tellable = list(filter(is_tellable, notes))
    surplus = [note["id"] for note in tellable if is_imported(note)]
    left_out = told.union(surplus[imported:])
    return [note for note in tellable if note["id"] not in left_out]
