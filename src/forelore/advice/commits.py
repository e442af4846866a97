"""Commits as advice: those like a task, and those that explain the lines being read or changed."""

import re
from collections.abc import Iterator

from forelore.advice.offers import MATCHED, WRITTEN, Offer
from forelore.advice.quotations import passage
from forelore.advice.text import SIMILAR, commit_line, precedent_line
from forelore.capture.dialogue.prose import telling_terms
from forelore.git import reflog
from forelore.git.checkout import Checkout
from forelore.impact import precedents
from forelore.impact.causes import DAY, Cause, causes
from forelore.impact.focus import Focus
from forelore.impact.history.kinds import WORK, kind_of, routine_of
from forelore.impact.history.likeness import Likeness
from forelore.impact.radius import date_of, open_radius
from forelore.impact.reversals import reversals
from forelore.knowledge.commits import CommitMessage, messages
from forelore.recall.budget import inline
from forelore.sessions.occasion import Occasion
from forelore.sessions.outcomes import note_reversals
from forelore.text import counted

_ON_SUBJECT = "A commit on this subject:"
_WAIT = 0.3
_BLAME_SECONDS = 0.5
_RECENT_DAYS = 180
_REASON, _EXPLANATION = 220, 1_400
_ROOM_FOR_A_TERM = 250
_SHARED_TERMS = 3
_REVISITED = 3
_ALIKE, _NEAR = 0.25, 0.4
_QUESTION = re.compile(
    r"(?i)\W*(?:wh(?:at|y|ere|ich|en|o)|how (?:does|is|are)|is|are|does|explain)\b"
)


def like_task(now: Occasion, checkout: Checkout, task: str) -> Iterator[Offer]:
    if not checkout.head or _QUESTION.match(task) or len(telling_terms(task)) < 2:
        return
    with open_radius(now.ctx, checkout, checkout.head, _WAIT) as radius:
        found = precedents.precedents(radius.predictor, Likeness(radius.timeline, task))
    said = _messages(now, checkout, [one.commit for one in found])
    for one in found:
        if message := said.get(one.commit):
            text = precedent_line(one.commit, _date(message), message.subject, one.files)
            named = [("mentioned", f"{checkout.root}/{path}") for path in one.files]
            claims = [("precedent", one.commit), *named]
            yield Offer(
                "precedent",
                [one.commit],
                text,
                one.chance,
                claims,
                SIMILAR,
                checkout.root,
                one.files,
            )


def on_lines(now: Occasion, focus: Focus, likeness: Likeness | None) -> Iterator[Offer]:
    predictor = focus.history.predictor
    checkout, latest = predictor.index.checkout, predictor.timeline.latest
    if focus.hunks and not any(focus.size):
        return
    seconds = min(_BLAME_SECONDS, now.seconds_left / 4)
    found = [c for c in causes(focus, likeness, latest, seconds) if routine_of(c.subject) == WORK]
    said = _messages(now, checkout, [one.commit for one in found])
    # A backport has the subject of its original.
    found = [*{said[c.commit].subject: c for c in reversed(found) if c.commit in said}.values()][
        ::-1
    ]
    wanted = telling_terms(likeness.task) if likeness else set()
    heading = inline(f"History of {focus.path}:")
    has_author = any(one.wrote and latest - one.time < _RECENT_DAYS * DAY for one in found)
    for cause in found:
        message, is_recent = said[cause.commit], latest - cause.time < _RECENT_DAYS * DAY
        if body := _explanation(
            message, wanted, is_near=cause.chance >= _NEAR and not cause.is_beside
        ):
            chance, kind = max(cause.chance, MATCHED), "explanation"
        else:
            is_known = not cause.wrote and cause.commit in now.journal.told("precedent")
            is_idle = is_known or (cause.is_beside and has_author)
            worth = 0 if is_idle else _worth(cause, message, is_recent)
            chance, kind = cause.chance * worth, "commit"
            is_warning = message.reverts or kind_of(message.subject) == "fix"
            body = (
                passage(message.body, wanted, _REASON) if is_warning and not cause.is_beside else ""
            )
        text = commit_line(cause.commit, _date(message), message.subject, _part(cause, focus), body)
        # Of equals, the one that wrote most of the lines.
        chance -= 0.01 / (1 + cause.wrote)
        claims = [(kind, cause.commit), ("commit", cause.commit)]
        yield Offer("commit", [cause.commit], text, chance, claims, heading, checkout.root)
    yield from _revisits(focus, found, latest, heading)


def reversed_by(now: Occasion, focus: Focus) -> Iterator[Offer]:
    """The fixes and reverts that the file's edits go back on."""
    if not any(focus.size):
        return
    tree, checkout = focus.history.predictor.work_tree, focus.history.predictor.index.checkout
    edited = sorted(now.journal.turn_edits(checkout.root) - {focus.path})
    others = (tree.read(path) or b"" for path in edited)
    found = reversals(focus.history, tree.read(focus.path) or b"", None, others)
    note_reversals(now.journal, checkout.root, focus.path, [one.commit for one in found])
    said = _messages(now, checkout, [one.commit for one in found])
    for one in found:
        if message := said.get(one.commit):
            reason = passage(message.body, (), 2 * _REASON)
            line = commit_line(one.commit, _date(message), message.subject, "", reason)
            heading = inline(f"Your edit of {focus.path} {one.description}:")
            claims = [("reversal", one.commit), ("commit", one.commit)]
            yield Offer(
                "reversal",
                [one.commit],
                line,
                WRITTEN,
                claims,
                heading,
                checkout.root,
                [focus.path],
            )


def explaining_task(
    now: Occasion, checkout: Checkout, task: str, ids: list[str]
) -> Iterator[Offer]:
    """Those of some commits whose messages give a reason that bears on the task."""
    wanted = telling_terms(task)
    for message in _messages(now, checkout, ids).values():
        if message.why and (body := _explanation(message, wanted)):
            text = commit_line(message.id, _date(message), message.subject, "", body)
            claims = [("explanation", message.id), ("commit", message.id)]
            yield Offer("commit", [message.id], text, MATCHED, claims, _ON_SUBJECT, checkout.root)
            return


def _date(message: CommitMessage) -> str:
    return date_of(int(message.time))


def _messages(now: Occasion, checkout: Checkout, ids: list[str]) -> dict[str, CommitMessage]:
    """Without the session's own commits, which it knows."""
    if ids and (stamps := now.journal.commits(checkout.root)):
        own = {one.id for one in reflog.latest(checkout) if one.stamp in stamps}
        ids = [one for one in ids if one not in own]
    return messages(now.ctx, checkout, ids)


def _explanation(message: CommitMessage, wanted: set[str], *, is_near: bool = False) -> str:
    """The body of a message on the task's own subject. The more they share, the more of it. A
    commit that `is_near` the work has less to prove by its words."""
    if not (message.body and wanted):
        return ""
    shared = len(wanted & telling_terms(f"{message.subject}\n{message.body[: 2 * _EXPLANATION]}"))
    least = max(_SHARED_TERMS, min(len(wanted) / 5, 2 * _SHARED_TERMS))
    if (weight := shared * (2 if is_near and shared > 1 else 1)) < least:
        return ""
    return passage(message.body, wanted, min(_ROOM_FOR_A_TERM * weight, _EXPLANATION))


def _worth(cause: Cause, message: CommitMessage, is_recent: bool) -> float:
    """How far knowing of a related commit helps. Code that was fixed is easily broken again, and
    code that is new is the likeliest to be at fault. That old code was once written is no news."""
    is_fix = kind_of(message.subject) == "fix"
    if cause.is_first or not telling_terms(message.subject):
        return 0
    if not cause.is_there:
        is_warning = is_recent and message.why in ("fix", "revert") and bool(message.body)
        return (0.9 if is_recent else 0.6) if cause.likeness >= _ALIKE else 0.45 * is_warning
    if message.reverts or message.why == "revert":
        worth = 0.95
    elif is_recent:
        worth = 0.9 if is_fix else 0.7
    else:
        worth = (0.3 if is_fix or message.why else 0.1) / (1 if cause.wrote else 2)
    return worth / 2 if cause.is_beside else worth


def _part(cause: Cause, focus: Focus) -> str:
    names = [one.name for one in focus.symbols]
    place = names[0] if len(names) == 1 else "these lines"
    if not cause.features:
        return (
            "wrote the lines beside your edit"
            if cause.is_beside
            else "wrote lines that you changed"
        )
    if cause.wrote:
        return (
            f"wrote {counted(cause.wrote, 'line')} {'here' if len(names) != 1 else f'of {place}'}"
        )
    return f"changed {place}" if cause.commit in focus.commits else ""


def _revisits(focus: Focus, found: list[Cause], latest: int, heading: str) -> Iterator[Offer]:
    """A spot that keeps being fixed has a case that is easy to miss."""
    there = set(focus.history.visits(focus.lines)) if focus.lines else set()
    recent = [c for c in found if c.commit in there and latest - c.time < _RECENT_DAYS * DAY]
    fixes = [one for one in recent if kind_of(one.subject) == "fix"]
    if len(recent) >= _REVISITED and len(fixes) > 1:
        ids = [one.commit for one in sorted(recent, key=lambda one: -one.time)]
        text = (
            f"- These lines were changed {len(ids)} times in six months, {len(fixes)} times by a "
            f"fix: {', '.join(one[:8] for one in ids[:4])}"
        )
        chance, root = (
            0.8 * max(one.chance for one in recent),
            focus.history.predictor.index.checkout.root,
        )
        yield Offer("commit", ids[:1], text, chance, [("revisited", ids[0])], heading, root)
