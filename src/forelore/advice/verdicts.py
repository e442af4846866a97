"""What a change has left undone: files that go with it, and notes that it has outgrown."""

from functools import partial
from pathlib import Path

from forelore.access.standpoint import Standpoint
from forelore.advice.check import Check, check_change
from forelore.advice.leftovers import Work, keep, load, own_file
from forelore.advice.offers import MATCHED, WRITTEN, Offer, is_tellable
from forelore.advice.partners import of_partner
from forelore.advice.tasks import task_of
from forelore.advice.text import note_line, untested_line
from forelore.capture.mutes import STOP
from forelore.git import changes, reflog
from forelore.git.checkout import Checkout
from forelore.impact.history.predictor import MOST_ASKED
from forelore.impact.history.scores import at_least
from forelore.impact.radius import Coverage, open_radius
from forelore.memory.anchors import is_stale
from forelore.memory.notes import notes_for
from forelore.sessions.occasion import Occasion

_WAIT = 0.8
_FORGOTTEN = "Not changed, but often goes with this:"
_STALE = "May be untrue now (confirm, correct or retire each):"


def at_stop(now: Occasion, changed: list[Checkout]) -> list[Offer]:
    """What cannot be said now, or does not get through, is kept for the next prompt or start."""
    offers: list[Offer] = []
    for checkout in changed:
        file, work = own_file(now, checkout.root), _work(now, checkout)
        keep(file, work)
        found = _judge(now, checkout, work)
        new, rest = _untold(now, found), _elsewhere(checkout, work)
        if checkout in now.unread_history:
            continue
        if not _is_open(found) or (now.event.attended and not _is_open(new)):
            keep(file, rest)
        elif not _is_open(new):
            keep(file, _heard(now, work))
        elif now.event.may_prolong:
            offers += _offers(now, checkout, new)
            now.once_delivered.append(partial(keep, file, rest))
    return offers


def again(now: Occasion, checkout: Checkout, work: Work, file: Path) -> list[Offer]:
    """Of work that was kept. It stays so until it is whole, or a person has been told."""
    # Someone may have committed it meanwhile, or what it lacked.
    since = reflog.made_since(checkout, work.at, work.logged) or []
    work = work._replace(commits=sorted({*work.commits, *(commit.stamp for commit in since)}))
    rest = _elsewhere(checkout, work)
    if rest and set(rest.paths) >= set(work.paths):
        keep(file, rest)
        return []
    found = _judge(now, checkout, work)
    after = _heard(now, work) if _is_open(found) and not now.event.attended else rest
    now.once_delivered.append(partial(keep, file, after))
    return _offers(now, checkout, _untold(now, found))


def _work(now: Occasion, checkout: Checkout) -> Work:
    journal, root = now.journal, checkout.root
    paths = [path for (_, at), some in journal.edits().items() if at == str(root) for path in some]
    commits = journal.commits(root, unjudged=True)
    if kept := load(own_file(now, root)):
        commits.update(kept.commits)
    project, logged = Standpoint(now.start).project or checkout, reflog.position(checkout)
    return Work(str(root), paths, sorted(commits), str(project.root), now.began, logged)


def _heard(now: Occasion, work: Work) -> Work:
    return work._replace(heard=[*work.heard, (now.event.host, now.journal.key)], absent_at=None)


def _elsewhere(checkout: Checkout, work: Work) -> Work | None:
    """The part that was committed on another branch, and can be judged only there."""
    commits = reflog.on_other_branches(checkout, set(work.commits))
    if not (paths := sorted(reflog.files_of(checkout, commits).intersection(work.paths))):
        return None
    stamps = [commit.stamp for commit in commits]
    return work._replace(paths=paths, commits=stamps, absent_at=checkout.head)


def _judge(now: Occasion, checkout: Checkout, work: Work) -> Check:
    """Only a likely file is worth the agent's time."""
    found = _check(now, checkout, work) if checkout.common_dir else _notes_only(now, checkout, work)
    asked = now.journal.told("forgotten")
    found["files"] = [
        partner
        for partner in found["files"]
        if at_least(partner["level"], "High")
        # An edit that was asked for does not in turn ask for the one that it completes.
        and not (f"{work.root}/{partner['via']}" in asked and partner["path"] in work.paths)
    ]
    found["stale"] = list(filter(is_tellable, found["stale"]))
    found["notes"], found["warnings"] = [], []
    return found


def _untold(now: Occasion, found: Check) -> Check:
    asked, raised, new = now.journal.told("forgotten"), now.journal.told("stale"), found.copy()
    new["files"] = [one for one in found["files"] if f"{found['root']}/{one['path']}" not in asked]
    new["stale"] = [note for note in found["stale"] if note["id"] not in raised]
    new["untested"] = None if found["root"] in now.journal.told("untested") else found["untested"]
    return new


def _is_open(found: Check) -> bool:
    return bool(found["files"] or found["stale"] or found["untested"])


def _offers(now: Occasion, checkout: Checkout, found: Check) -> list[Offer]:
    root, offers, several = checkout.root, [], len(found["changed"]) > 1
    for partner in found["files"]:
        chance = max(partner["probability"], MATCHED)
        offer = of_partner(now, root, partner, chance, _FORGOTTEN, several=several)
        claims = [("forgotten", f"{root}/{partner['path']}"), *offer.claims]
        why = f"The turn ended without a change to it. {offer.why}"
        offer = offer._replace(source="forgotten", claims=claims, place=partner["via"], why=why)
        offers.append(offer._replace(commits=[one["commit"] for one in partner["examples"]]))
    for note in found["stale"]:
        claims, text = [("stale", note["id"]), ("memory", note["id"])], note_line(note)
        offer = Offer("stale", [note["id"]], text, WRITTEN, claims, _STALE, root, (), [note])
        offers.append(offer._replace(place=STOP, why="The turn changed the code that it is about."))
    if untested := found["untested"]:
        text, claims = untested_line(untested), [("untested", str(root))]
        offer = Offer("no_test", [""], text, untested["probability"], claims, "", root)
        offers.append(
            offer._replace(place=STOP, why="Changes to this code mostly come with a test.")
        )
    return offers


def _check(now: Occasion, checkout: Checkout, work: Work) -> Check:
    earlier, loose = (
        now.journal.commits(checkout.root),
        changes.uncommitted(checkout, now.status(checkout)),
    )
    change = changes.on_branch(checkout, loose, work.commits, earlier)
    still = {path for _, *names in change.changes for path in names}
    renamed = {earlier for _, _, earlier in change.changes}
    if not (paths := [path for path in work.paths if path in still and path not in renamed]):
        return _nothing(checkout)
    spans = changes.own_spans(checkout, work.commits)
    with open_radius(now.ctx, checkout, change.before, _WAIT) as radius:
        found = check_change(radius, change, paths, spans, task=task_of(now), brief=True)
    if not found["history"]["complete"] and not found["history"]["shallow"]:
        now.unread_history.add(checkout)
    return found


def _notes_only(now: Occasion, checkout: Checkout, work: Work) -> Check:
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
        findings=[],
        untested=None,
        reversals=[],
        history=history,
        warnings=[],
    )
