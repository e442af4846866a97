"""Commits as advice on some lines: those that explain them, and those that an edit undoes."""

from collections.abc import Iterator

from forelore.advice.commits import explanation, line_of, reason_of, tellable
from forelore.advice.offers import MATCHED, WRITTEN, Offer
from forelore.capture.dialogue.prose import telling_terms
from forelore.code.paths import is_prose
from forelore.git.subjects import RELEASE, kind_of, routine_of
from forelore.impact.causes import Cause, Tie, causes
from forelore.impact.focus import Focus
from forelore.impact.history.likeness import ALIKE, Likeness
from forelore.impact.history.timeline import RECENT
from forelore.impact.reversals import reversals
from forelore.knowledge.commits import CommitMessage
from forelore.recall.budget import inline
from forelore.sessions.occasion import Occasion
from forelore.sessions.outcomes import note_reversals
from forelore.text import counted

_BLAME_SECONDS = 0.5
_REASON = 220
_REVISITED = _FEW_COMMITS = 3
_NEAR, _AMONG_FEW = 0.4, 0.5
# How far it helps to know of a related commit: a recent fix, another recent commit, an older fix.
# Fixed code is easily broken again, and new code is the likeliest to be at fault. That old code was
# once written is no news.
_WORTH: dict[Tie, tuple[float, float, float]] = {
    "replaced": (0.9, 0.7, 0.3),
    "beside": (0.45, 0.3, 0),
    "wrote": (0.9, 0.6, 0.3),
    "lines": (0.8, 0.3, 0.2),
    "symbol": (0.7, 0, 0),
    "file": (0, 0, 0),
}
_IF_ALIKE, _IF_EXPLAINED = 0.8, 0.45
"""The worth of any commit on the task's subject, and of a recent fix that gives its reason."""


def on_lines(now: Occasion, focus: Focus, likeness: Likeness | None) -> Iterator[Offer]:
    if is_prose(focus.path) or (focus.hunks and not any(focus.size)):
        return
    predictor = focus.history.predictor
    checkout, since = predictor.index.checkout, predictor.timeline.latest - RECENT
    found = list(causes(focus, likeness, min(_BLAME_SECONDS, now.seconds_left / 4)))
    said = tellable(now, checkout, [one.commit for one in found])
    pairs = [(one, said[one.commit]) for one in found if one.commit in said]
    pairs = [(one, message) for one, message in pairs if routine_of(message.subject) != RELEASE]
    if any(one.tie == "replaced" and one.time > since for one, _ in pairs):
        pairs = [pair for pair in pairs if pair[0].tie != "beside"]
    offers = {one.commit: _offer(now, focus, one, said, likeness, since) for one, said in pairs}
    # Of those that were merely in the same file, or here long ago, one will do.
    remote = (one for one, _ in pairs if one.tie == "file" or not (one.wrote or one.time > since))
    elsewhere = [offers.pop(one.commit) for one in remote]
    best = sorted(elsewhere, key=lambda one: -one.chance)[:1]
    recent = [pair for pair in pairs if pair[0].time > since]
    for offer in (*offers.values(), *best, *_revisits(focus, recent)):
        yield offer._replace(heading=inline(f"History of {focus.path}:"), root=checkout.root)


def reversed_by(now: Occasion, focus: Focus) -> Iterator[Offer]:
    """The fixes and reverts that the file's edits go back on."""
    predictor, path = focus.history.predictor, focus.path
    tree, root = predictor.work_tree, predictor.index.checkout.root
    others = (tree.read(other) or b"" for other in sorted(now.journal.turn_edits(root) - {path}))
    found = (
        reversals(focus.history, tree.read(path) or b"", None, others) if any(focus.size) else []
    )
    note_reversals(now.journal, root, path, ids := [one.commit for one in found])
    said = tellable(now, predictor.index.checkout, ids)
    for one in found:
        if message := said.get(one.commit):
            text = line_of(message, "", reason_of(message, (), 2 * _REASON))
            heading = inline(f"Your edit of {path} {one.description}:")
            claims = [("reversal", one.commit), ("commit", one.commit)]
            yield Offer(
                "reversal",
                [one.commit],
                text,
                1,
                claims,
                heading,
                root,
                [path],
                why=f"The edit {one.description}.",
            )


def _offer(
    now: Occasion,
    focus: Focus,
    cause: Cause,
    message: CommitMessage,
    likeness: Likeness | None,
    since: int,
) -> Offer:
    # Where little has ever been written about this code, that little is likely to be meant.
    rivals = len(focus.commits) if cause.tie != "file" and not focus.hunks else focus.history.count
    related = max(cause.chance, _AMONG_FEW * (rivals <= _FEW_COMMITS))
    is_near = related >= _NEAR and cause.tie != "beside"
    nearness = _FEW_COMMITS if rivals <= _FEW_COMMITS else int(is_near)
    if likeness and (body := explanation(message, likeness, nearness)):
        chance, kind = min(max(cause.chance, MATCHED), WRITTEN), "explanation"
    else:
        is_known = cause.tie != "replaced" and cause.commit in now.journal.told("precedent")
        worth = 0 if is_known else _worth(cause, message, is_recent=cause.time > since)
        chance, kind = related * worth, "commit"
        wanted = likeness.rarity if likeness else ()
        body = reason_of(message, wanted, _REASON) if _is_fix(message) and is_near else ""
    # Of equals, the one that wrote most of the lines.
    chance -= 0.01 / (1 + cause.wrote)
    claims = [(kind, cause.commit), ("commit", cause.commit)]
    text = line_of(message, part := _part(cause, focus), body)
    grounds = {
        "its message bears on the task": kind == "explanation" or cause.likeness >= ALIKE,
        "it is a fix or a revert": _is_fix(message),
        "it is of the last six months": cause.time > since,
    }
    deed = part.replace("you ", "the agent ").replace("your ", "the agent's ") or "changed the file"
    why = "; ".join([f"This commit {deed}", *filter(grounds.get, grounds)]) + "."
    return Offer("commit", [cause.commit], text, chance, claims, why=why)


def _worth(cause: Cause, message: CommitMessage, *, is_recent: bool) -> float:
    if cause.is_first or not telling_terms(message.subject):
        return 0
    recent_fix, recent, older_fix = _WORTH[cause.tie]
    if message.why == "revert":
        worth = recent_fix
    elif is_recent:
        worth = recent_fix if _is_fix(message) else recent
    else:
        worth = older_fix if _is_fix(message) or message.why else 0
    is_explained = is_recent and _is_fix(message) and bool(message.why and message.body)
    alike = (_IF_ALIKE if is_recent or cause.wrote else _IF_ALIKE / 2) * (cause.likeness >= ALIKE)
    return max(worth, alike, _IF_EXPLAINED * is_explained)


def _is_fix(message: CommitMessage) -> bool:
    return message.why in ("fix", "revert") or kind_of(message.subject) == "fix"


def _part(cause: Cause, focus: Focus) -> str:
    names = [one.name for one in focus.symbols]
    return {
        "replaced": "wrote lines that you changed",
        "beside": "wrote the lines beside your edit",
        "wrote": f"wrote {counted(cause.wrote, 'line')} of {_place(focus)}",
        "lines": f"changed {_place(focus)}",
        "symbol": f"changed {names[0] if len(names) == 1 else 'a function here'}",
        "file": "",
    }[cause.tie]


def _place(focus: Focus) -> str:
    whole = [one.name for one in focus.symbols if [(one.first, one.last)] == focus.lines]
    return whole[0] if whole else "this code"


def _revisits(focus: Focus, recent: list[tuple[Cause, CommitMessage]]) -> Iterator[Offer]:
    """A spot that keeps being fixed has a case that is easy to miss."""
    known = {one.commit: (one, said) for one, said in recent if not one.is_first}
    visits = ([one for one in focus.history.visits([spot]) if one in known] for spot in focus.spots)
    ids = max(visits, key=len, default=[])
    fixes = sum(_is_fix(known[one][1]) for one in ids)
    if len(ids) >= _REVISITED and fixes > 1:
        record = f"{len(ids)} times in six months, {fixes} times by a fix or revert"
        text = f"- Changed {record}: {', '.join(one[:8] for one in ids[:4])} ({_place(focus)})"
        chance = WRITTEN * max(known[one][0].chance for one in ids)
        why, claims = "This spot keeps being fixed.", [("revisited", ids[0])]
        yield Offer("commit", ids[:1], inline(text), chance, claims, why=why, commits=ids[:4])
