"""Commit messages, as they may be shown."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from forelore import git
from forelore.context import Context
from forelore.documents.passages import Section, cut
from forelore.git.checkout import Checkout
from forelore.guards import injection, secrets
from forelore.knowledge.cache import AMONG, Source, marks_of, row_of
from forelore.knowledge.explanations import Why, explain
from forelore.knowledge.passages import Part
from forelore.knowledge.shelf import shelf_of
from forelore.knowledge.withheld import ERASURES, Cause, Screen, commit_key
from forelore.text import shorten

_MOST_PASSAGES = 3
_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_BARE_MERGE = re.compile(r"Merge (?:branch|remote|tag|commit|pull request|[0-9a-f]{7})")
_AROUND_HEADLINE = re.compile(r"^\W*+(?:\w++(?:\([^)]*+\))?!?:\W*+)?| ?[(\[]++#\d.*")
_LOG = ("log", "--no-walk=unsorted", "--ignore-missing", "--stdin", "--no-notes", "-z")


class CommitMessage(NamedTuple):
    id: str
    time: float
    """The author's."""
    subject: str
    body: str
    """Without trailers and credentials."""
    reverts: str
    """The id of the commit that it undoes, as the message gives it."""
    why: Why
    """Empty if the message explains nothing."""
    date: str
    """As `git log` shows it: the author's, in the author's time zone."""


class Read(NamedTuple):
    message: CommitMessage
    key: str
    parts: list[Part]
    is_held: bool
    """Whether the injection guard objects to it."""
    quoted: "Read | None" = None
    """The commit that it reverts, if it repeats that one's subject."""

    def causes(self, screen: Screen) -> set[Cause]:
        """Why it is withheld. An erased subject must not come back in its revert."""
        own = screen.commit(self.key, [part.text for part in self.parts])
        theirs = self.quoted.causes(screen) if self.quoted else set()
        return own | (theirs - {"kept", "ended"})


def messages(ctx: Context, checkout: Checkout, ids: Sequence[str]) -> dict[str, CommitMessage]:
    """By full id, indexed or not. Those that were erased or retired, or that the injection guard
    objects to, are left out, and so are ids that git does not know."""
    wanted = [one for one in dict.fromkeys(ids) if _ID.fullmatch(one)]
    if not (wanted and checkout.common_dir):
        return {}
    shelf = shelf_of(ctx, checkout)
    if shelf.has_open_gaps and not ctx.caller.unasked:
        from forelore.knowledge.upkeep import place_gaps

        place_gaps(ctx, shelf, checkout)
    sql = f"SELECT key, time, about FROM sources WHERE key {AMONG}"
    found = {
        key: CommitMessage(key, time, *said[1:]) if (said := json.loads(about)) else None
        for key, time, about in shelf.cache.rows(sql, json.dumps(wanted))
    }
    for one in read(checkout, [one for one in wanted if one not in found]):
        causes = one.causes(shelf.screen()[1])
        found[one.message.id] = None if one.is_held or causes - {"kept"} else one.message
    told = {one: message for one in wanted if (message := found.get(one))}
    # A hook has no time to place the gaps, and only a commit that explains can be in one.
    is_unsure = shelf.has_open_gaps
    return {one: message for one, message in told.items() if not (is_unsure and message.why)}


def erased_among(ctx: Context, checkout: Checkout, ids: Sequence[str]) -> set[str]:
    """Also the rebased copies and the reverts of one that was erased."""
    if not (ids and (screen := shelf_of(ctx, checkout).screen()[1]).has_erasures):
        return set()
    found = read(checkout, [one for one in ids if _ID.fullmatch(one)])
    return {one.message.id for one in found if one.causes(screen) & ERASURES}


def read(checkout: Checkout, ids: Sequence[str]) -> Iterator[Read]:
    for one in _read(checkout, ids):
        undone = _read(checkout, [one.message.reverts] if one.message.reverts else [])
        quoted = (old for old in undone if headline(old.message.subject) in one.message.subject)
        yield one._replace(quoted=next(quoted, None))


def is_bare_merge(message: CommitMessage) -> bool:
    return bool(_BARE_MERGE.match(message.subject)) and not message.body


def headline(text: str) -> str:
    """What a revert or a changelog repeats of a subject: not its type, nor what it refers to."""
    return _AROUND_HEADLINE.sub("", text.partition("\n")[0][:500]).strip()


def _read(checkout: Checkout, ids: Sequence[str]) -> Iterator[Read]:
    if not ids:
        return
    asked = "".join(f"{one}\n" for one in ids).encode()
    output = git.run(checkout.root, *_LOG, "--format=%H %P%n%at %as%n%an%n%B", stdin=asked)
    for record in output.decode(errors="replace").split("\0")[:-1]:
        line, when, author, text = record.split("\n", 3)
        (commit_id, *parents), (moment, _, date) = line.split(), when.partition(" ")
        said, time = explain(text, author=author, is_merge=len(parents) > 1), float(moment or 0)
        whole = secrets.redact(f"{said.subject}\n\n{said.body}".strip())
        subject, _, body = whole.partition("\n")
        message = CommitMessage(
            commit_id, time, subject, body.strip(), said.reverts, said.why, date
        )
        passages = [] if is_bare_merge(message) else cut([Section([whole])])
        title, citation = shorten(subject, 200), f"commit {commit_id[:10]}"
        parts = [
            Part(passage.text, title if at else "", citation, time=time)
            for at, passage in enumerate(passages[:_MOST_PASSAGES])
        ]
        yield Read(message, commit_key(time, said.subject), parts, bool(injection.objection(whole)))


def source_of(commit: Read, screen: Screen) -> Source:
    message, causes = commit.message, commit.causes(screen)
    if commit.is_held or causes - {"kept"}:
        return Source(message.id, message.time, bool(causes), [], "", None)
    rows = [] if causes else [row_of("commit", message.id, p, message.why) for p in commit.parts]
    parts = commit.parts + (commit.quoted.parts if commit.quoted else [])
    own = " ".join(marks_of(part.text) for part in parts)
    return Source(message.id, message.time, bool(causes), rows, own, [commit.key, *message[2:]])
