"""What a change has left undone: files that go with it, and notes that it has outgrown."""

from functools import partial

from forelore.briefing.check import Check, check_change
from forelore.briefing.impact_text import check_text
from forelore.briefing.radius import Coverage
from forelore.hosts import leftovers
from forelore.hosts.files import keep_new_notes, tell
from forelore.hosts.occasion import Occasion, is_tellable
from forelore.memory.anchoring import is_stale
from forelore.memory.notes import notes_for
from forelore.repo import changes
from forelore.repo.checkout import Checkout
from forelore.repo.history.index import is_partial
from forelore.repo.history.predictor import MOST_ASKED
from forelore.repo.history.scoring import at_least

STOP_TOKENS = 700
_WAIT = 0.8
_CLOSING = "If these need no change, the work is finished as it is."


def at_stop(now: Occasion, changed: list[Checkout]) -> str:
    """What cannot be said now, or does not get through, is kept for the next prompt or start."""
    edits, texts = {root: paths for (_, root), paths in now.journal.edits().items()}, []
    for checkout in changed:
        work = leftovers.Work(
            str(checkout.root),
            edits.get(str(checkout.root), []),
            now.journal.first_head(checkout.root),
        )
        kept = leftovers.keep(now, work)
        found = judge(now, checkout, work)
        if not (found["files"] or found["stale"]):
            if checkout not in now.unread_history:
                kept.unlink(missing_ok=True)
        elif now.event.may_prolong and checkout not in now.unread_history:
            texts.append(say(now, checkout, found))
            now.once_delivered.append(partial(kept.unlink, missing_ok=True))
    return "\n".join([*filter(None, texts), _CLOSING]) if any(texts) else ""


def judge(now: Occasion, checkout: Checkout, work: leftovers.Work) -> Check:
    """Only a likely file is worth the agent's time, and each is brought up once."""
    found = _check(now, checkout, work) if checkout.common_dir else _notes_only(now, checkout, work)
    asked, raised = now.journal.told("forgotten"), now.journal.told("stale")
    found["files"] = [
        partner
        for partner in found["files"]
        if at_least(partner["level"], "High") and f"{work.root}/{partner['path']}" not in asked
    ]
    found["stale"] = [n for n in found["stale"] if is_tellable(n) and n["id"] not in raised]
    found["notes"], found["warnings"] = [], []
    return found


def say(now: Occasion, checkout: Checkout, found: Check) -> str:
    journal = now.journal
    keep_new_notes(found["files"], journal.told("memory"))
    report = check_text(found, STOP_TOKENS, tests=False)
    new = journal.claim("forgotten", (f"{checkout.root}/{path}" for path in report.partners))
    stale = {note["id"] for note in found["stale"]}
    new |= journal.claim("stale", (note["id"] for note in report.notes if note["id"] in stale))
    return tell(now, "stop_hook", checkout, report) if new else ""


def _check(now: Occasion, checkout: Checkout, work: leftovers.Work) -> Check:
    change = changes.on_branch(checkout, work.first_head, partial=is_partial(checkout))
    still = {path for _, *names in change.changes for path in names}
    renamed = {earlier for _, _, earlier in change.changes}
    if not (paths := [path for path in work.paths if path in still and path not in renamed]):
        return _nothing(checkout)
    found = check_change(now.ctx, checkout, change, paths, wait=_WAIT)
    if not found["history"]["complete"] and not found["history"]["shallow"]:
        now.unread_history.add(checkout)
    return found


def _notes_only(now: Occasion, checkout: Checkout, work: leftovers.Work) -> Check:
    """Without git there is no earlier version, so any stale note on a changed file counts."""
    on_paths = notes_for(now.ctx, checkout, work.paths[:MOST_ASKED]).values()
    notes = {note["id"]: note for some in on_paths for note in some}.values()
    found = _nothing(checkout)
    found["stale"] = [note for note in notes if any(map(is_stale, note["anchors"]))]
    return found


def _nothing(checkout: Checkout) -> Check:
    history = Coverage(commits=0, complete=True, shallow=False)
    return Check(
        root=str(checkout.root),
        changed=[],
        files=[],
        tests=[],
        notes=[],
        stale=[],
        history=history,
        warnings=[],
    )
