"""Commits as advice on a task: those like it, and those whose reasons bear on it."""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from math import sqrt

from forelore.advice.offers import MATCHED, WRITTEN, Claim, Offer
from forelore.advice.quotations import passage
from forelore.advice.tasks import is_question
from forelore.advice.text import REVERTED, SIMILAR, changed_line, commit_line
from forelore.backend import if_reachable
from forelore.capture.dialogue.prose import telling_terms
from forelore.git import reflog
from forelore.git.checkout import Checkout
from forelore.impact.focus import compounds
from forelore.impact.history.likeness import Likeness, likeness_of
from forelore.impact.precedents import precedents
from forelore.impact.radius import open_radius
from forelore.impact.setbacks import setbacks
from forelore.knowledge.commits import CommitMessage, is_bare_merge, messages
from forelore.sessions.occasion import Occasion

_ON_SUBJECT = "A commit on this subject:"
_WAIT = 0.3
_LONGEST, _ROOM_FOR_A_TERM = 1_400, 250
_SHARED_TERMS, _DENSITY, _MOST_OF = 5, 0.15, 0.65
_DECISIVE = ("revert", "removal", "migration", "breaking")
_RARE = 3.0
"""A word that is in one subject out of twenty is less so."""
_STEP = re.compile(r"(?m)^\* (?:.{0,72}|\w++(?:\([^)]*+\))?!?: .*)$")


def on_task(now: Occasion, checkout: Checkout, task: str, found: list[str]) -> Iterator[Offer]:
    """`found` are the commits whose messages a search for the task has brought up."""
    if not checkout.head or len(telling_terms(task)) < 2:
        return
    with open_radius(now.ctx, checkout, checkout.head, _WAIT) as radius:
        likeness = likeness_of(radius.timeline, task)
        similar = [] if is_question(task) else precedents(radius.predictor, likeness)
    reverts = [likeness.timeline.ids[at] for at in setbacks(likeness)]
    said = tellable(now, checkout, [*reverts, *found, *(one.commit for one in similar)])
    root = checkout.root
    for message in [said[one] for one in reverts if one in said][:1]:
        text = line_of(message, "", reason_of(message, likeness.rarity, _LONGEST // 2))
        claims = [("explanation", message.id), ("commit", message.id)]
        yield Offer(
            "commit",
            [message.id],
            text,
            WRITTEN,
            claims,
            REVERTED,
            root,
            why="It reverted work like the prompt's, which was not done again.",
        )
    explained = ((said[one], explanation(said[one], likeness)) for one in found if one in said)
    files = {one.commit: one.files for one in similar if one.commit in said}
    for message, body in islice((pair for pair in explained if pair[1]), 1):
        text, claims = line_of(message, "", body), [("explanation", message.id)]
        offer = Offer(
            "commit",
            [message.id],
            text,
            MATCHED,
            claims,
            _ON_SUBJECT,
            root,
            why="Its message gives reasons on the prompt's subject.",
        )
        # One that is a precedent too is named once.
        yield _with_files(offer, files.pop(message.id, []), ("commit", message.id))
    for one in similar:
        if one.commit in files:
            text = line_of(said[one.commit], "", "")
            offer = Offer(
                "precedent",
                [one.commit],
                text,
                one.chance,
                [],
                SIMILAR,
                root,
                why="Its message is like the prompt, so the task may need the same files.",
            )
            yield _with_files(offer, one.files)


def _with_files(offer: Offer, files: list[str], *more: Claim) -> Offer:
    claims = [("precedent", offer.subjects[0])] if files else []
    claims += [("mentioned", f"{offer.root}/{path}") for path in files]
    text = f"{offer.text}\n{changed_line(files)}" if files else offer.text
    return offer._replace(text=text, claims=[*offer.claims, *claims, *more], files=files)


def tellable(now: Occasion, checkout: Checkout, ids: list[str]) -> dict[str, CommitMessage]:
    """Without the session's own commits, which it knows, backports, and bare merges."""
    if ids and (stamps := now.journal.commits(checkout.root)):
        own = {one.id for one in reflog.latest(checkout) if one.stamp in stamps}
        ids = [one for one in ids if one not in own]
    distinct: dict[tuple[str, str], CommitMessage] = {}
    with if_reachable():
        for one in messages(now.ctx, checkout, ids).values():
            distinct.setdefault((one.subject, "".join(one.body.split())), one)
    return {one.id: one for one in distinct.values() if not is_bare_merge(one)}


def line_of(message: CommitMessage, part: str, reason: str) -> str:
    return commit_line(message.id, message.date, message.subject, part, reason)


def reason_of(message: CommitMessage, wanted: Collection[str], most: int) -> str:
    """The steps that a squashed branch lists are no reason."""
    return passage(_STEP.sub("", message.body), wanted, most)


def explanation(message: CommitMessage, likeness: Likeness, nearness: int = 0) -> str:
    """The body of a message on the task's own subject. The more they share, the more of it.

    A long message shares some words with any task, and so does every commit to one part of a
    project. A commit's `nearness` to the work stands in for so many shared words.
    """
    wanted = {t for t in telling_terms(likeness.task) if likeness.rarity.get(t, _RARE) >= _RARE}
    if not (message.body and wanted):
        return ""
    titled = telling_terms(message.subject)
    held = titled | telling_terms(message.body[: 2 * _LONGEST])
    shared = len(wanted & held)
    # A name such as `next_job` says more than the words that it is made of.
    is_named = any(name in message.subject for name in compounds(likeness.task))
    weight = shared + (nearness + is_named if nearness and shared > 1 else 0)
    is_dense = weight >= _SHARED_TERMS and weight >= _DENSITY * sqrt(len(wanted) * len(held))
    # What was dropped or taken back has left no code to be near.
    is_placed = nearness or message.why in _DECISIVE or is_question(likeness.task)
    is_same = is_placed and len(wanted & titled) > 1 and shared >= _MOST_OF * len(wanted)
    if not (is_dense or is_same):
        return ""
    return reason_of(message, wanted, min(_ROOM_FOR_A_TERM * weight, _LONGEST))
