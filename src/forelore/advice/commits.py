"""Commits as advice on a task: those like it, and those whose reasons bear on it."""

import re
from collections.abc import Iterator

from forelore.advice.offers import MATCHED, Offer
from forelore.advice.quotations import passage
from forelore.advice.text import SIMILAR, commit_line, precedent_line
from forelore.capture.dialogue.prose import telling_terms
from forelore.git import reflog
from forelore.git.checkout import Checkout
from forelore.impact.history.likeness import Likeness
from forelore.impact.precedents import precedents
from forelore.impact.radius import date_of, open_radius
from forelore.knowledge.commits import CommitMessage, messages
from forelore.sessions.occasion import Occasion

_ON_SUBJECT = "A commit on this subject:"
_WAIT = 0.3
_LONGEST, _ROOM_FOR_A_TERM = 1_400, 250
_SHARED_TERMS = 3
_QUESTION = re.compile(
    r"(?i)\W*(?:wh(?:at|y|ere|ich|en|o)|how (?:does|is|are)|is|are|does|explain)\b"
)


def like_task(now: Occasion, checkout: Checkout, task: str) -> Iterator[Offer]:
    if not checkout.head or _QUESTION.match(task) or len(telling_terms(task)) < 2:
        return
    with open_radius(now.ctx, checkout, checkout.head, _WAIT) as radius:
        found = precedents(radius.predictor, Likeness(radius.timeline, task))
    said, root = tellable(now, checkout, [one.commit for one in found]), checkout.root
    for one in found:
        if message := said.get(commit := one.commit):
            text = precedent_line(commit, date_of(int(message.time)), message.subject, one.files)
            claims = [("precedent", commit), *(("mentioned", f"{root}/{p}") for p in one.files)]
            yield Offer("precedent", [commit], text, one.chance, claims, SIMILAR, root, one.files)


def explaining_task(now: Occasion, checkout: Checkout, task: str, ids: list[str]) -> list[Offer]:
    """The first of some commits whose message gives a reason that bears on the task."""
    wanted = telling_terms(task)
    for message in tellable(now, checkout, ids).values():
        if message.why and (body := explanation(message, wanted)):
            text, root = line_of(message, "", body), checkout.root
            claims = [("explanation", message.id), ("commit", message.id)]
            return [Offer("commit", [message.id], text, MATCHED, claims, _ON_SUBJECT, root)]
    return []


def tellable(now: Occasion, checkout: Checkout, ids: list[str]) -> dict[str, CommitMessage]:
    """Without the session's own commits, which it knows, and backports, which repeat another."""
    if ids and (stamps := now.journal.commits(checkout.root)):
        own = {one.id for one in reflog.latest(checkout) if one.stamp in stamps}
        ids = [one for one in ids if one not in own]
    distinct: dict[tuple[str, str], CommitMessage] = {}
    for one in messages(now.ctx, checkout, ids).values():
        distinct.setdefault((one.subject, one.body), one)
    return {one.id: one for one in distinct.values()}


def line_of(message: CommitMessage, part: str, reason: str) -> str:
    return commit_line(message.id, date_of(int(message.time)), message.subject, part, reason)


def explanation(message: CommitMessage, wanted: set[str], *, is_near: bool = False) -> str:
    """The body of a message on the task's own subject. The more they share, the more of it. A
    commit that `is_near` the work has less to prove by its words."""
    if not (message.body and wanted):
        return ""
    shared = len(wanted & telling_terms(f"{message.subject}\n{message.body[: 2 * _LONGEST]}"))
    least = max(_SHARED_TERMS, min(len(wanted) / 5, 2 * _SHARED_TERMS))
    if (weight := shared * (2 if is_near and shared > 1 else 1)) < least:
        return ""
    return passage(message.body, wanted, min(_ROOM_FOR_A_TERM * weight, _LONGEST))
