"""What the index must leave out, because of what someone did in the store.

A passage was erased, or a memory has taken its place: one that is live, or was retired or
corrected. Each is known by the marks of its sentences, so it is found again however its page is
cut or its commit rewritten.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.scope import destination
from forelore.backend import Request
from forelore.context import Context
from forelore.documents.revisions import CHANGED, MOVED, REMOVED
from forelore.documents.sources import source_id_of
from forelore.limits import Label, Name
from forelore.store import erasure, imports, marks, memories, meta, workspaces
from forelore.store.database import Database
from forelore.store.memories import Stored

Cause = Literal["erased", "erased elsewhere", "ended", "kept"]
"""`elsewhere` is in another workspace than the repository's. `kept` is a live memory."""

INDEXED = "it is now read from the checkout"
"""The reason for ending a copy that nobody had touched."""

_TELLING_WORDS = 6
_LONGEST_LOOK_BACK = 1_000


class Entry(NamedTuple):
    cause: Cause
    name: str
    """Of its page or commit, as `marks.name` gives it."""
    marks: str


class Withheld(TypedDict):
    stamp: str
    entries: list[Entry] | None
    """`None` if they are what they were at the stamp that was given."""


class ReadWithheld(Request[Withheld]):
    effect = "read"
    repo: Name
    stamp: Label = ""

    def answer(self, ctx: Context) -> Withheld:
        db = ctx.db
        with db.snapshot():
            home = workspaces.named(db, destination(ctx, Place(repo=self.repo)).workspace)
            state = f"{meta.identity(db)} {self.repo} {home and home.id}"
            state, now = hashlib.sha256(state.encode()).hexdigest()[:16], meta.counter(db)
            then, _, count = self.stamp.partition(":")
            since = int(count) if then == state and count.isdecimal() and len(count) < 18 else -1
            if since >= 0 and not imports.has_changed(db, since):
                stamp = f"{state}:{now}" if now - since > _LONGEST_LOOK_BACK else self.stamp
                return {"stamp": stamp, "entries": None}
            entries = {*_erased(db, home.id if home else ""), *_replaced(db, self.repo)}
        return {"stamp": f"{state}:{now}", "entries": sorted(entries)}


def source_ids(repo: str) -> tuple[str, str]:
    """Those of the memories that are copies of a repository's pages, and of its commits."""
    return source_id_of("documents", repo, None, ""), source_id_of("commits", repo, None, "")


def commit_key(time: float, subject: str) -> str:
    """The same for a commit that was rebased or cherry-picked."""
    return hashlib.sha256(f"{time} {subject}".encode()).hexdigest()[:16]


class Screen:
    """Takes what is withheld out of a repository's pages and commits."""

    def __init__(self, repo: str, entries: Iterable[Entry]) -> None:
        self._pages, self._commits = source_ids(repo)
        self._by_mark: dict[str, list[Entry]] = {}
        for entry in entries:
            for mark in entry.marks.split():
                self._by_mark.setdefault(mark, []).append(entry)

    def page(self, path: str, texts: Sequence[str]) -> list[str]:
        """What is left of each passage, which may be nothing."""
        gone = [
            {mark for entry in found for mark in entry.marks.split()}
            for found in self._matches(f"{self._pages}:{path}", texts, short_copies=True)
        ]
        pairs = zip(texts, gone, strict=True)
        return [marks.without(text, some) if some else text for text, some in pairs]

    def commit(self, key: str, texts: Sequence[str]) -> set[Cause]:
        """Many commits say no more than "Fix a typo", and those are not copies of each other."""
        matches = self._matches(f"{self._commits}:{key}", texts, short_copies=False)
        return {entry.cause for found in matches for entry in found}

    def _matches(
        self, document: str, texts: Sequence[str], *, short_copies: bool
    ) -> list[list[Entry]]:
        if not self._by_mark:
            return [[] for _ in texts]
        name = marks.name(document)
        words = [{piece.mark: piece.words for piece in marks.pieces(text)} for text in texts]
        holders = Counter(mark for found in words for mark in found)

        def is_in(entry: Entry, own: dict[str, int]) -> bool:
            wanted = set(entry.marks.split())
            found = wanted & own.keys()
            is_telling = sum(own[mark] for mark in found) >= _TELLING_WORDS
            is_much = 3 * len(found) >= len(wanted) and is_telling
            if entry.name == name:
                # A line that a page repeats, such as "Type: string", does not tell a passage.
                is_only_here = any(holders[mark] == 1 for mark in found)
                is_sure = entry.cause != "kept" and is_only_here
                return is_sure or is_much or found == wanted
            # The page, or its repository, may have been moved or renamed.
            is_copy = is_much or (short_copies and wanted == own.keys())
            return entry.cause in ("erased", "ended") and is_copy

        return [
            [e for e in {e for mark in own for e in self._by_mark.get(mark, ())} if is_in(e, own)]
            for own in words
        ]


def _erased(db: Database, workspace_id: str) -> list[Entry]:
    places: dict[Cause, list[erasure.Tombstone]] = {
        "erased": erasure.passages(db, workspace_id),
        "erased elsewhere": erasure.passages_elsewhere(db, workspace_id),
    }
    return [
        Entry(cause, one.origin.partition(":")[0], one.marks)
        for cause, found in places.items()
        for one in found
    ]


def _replaced(db: Database, repo: str) -> list[Entry]:
    copies = imports.of_sources(db, source_ids(repo))
    endings: dict[str, list[memories.Ending]] = {}
    for ending in memories.endings(db, [one.id for one in copies]):
        endings.setdefault(ending.memory_id, []).append(ending)
    ids = {one.id for one in copies}
    return [
        Entry(cause, marks.name(one.row["document"]), marks.of(one.row["content"]))
        for one in copies
        if (cause := _cause(one, memories.standing(endings.get(one.id, [])), ids))
    ]


def _cause(copy: Stored, endings: list[memories.Ending], ids: set[str]) -> Cause | None:
    by_rule = (CHANGED, REMOVED, MOVED, INDEXED)
    chosen = [
        one
        for one in endings
        if one.reason not in by_rule and not (one.cause == "replaced" and one.successor in ids)
    ]
    state = copy.row["review_state"]
    if state == "rejected" or any(one.cause not in ("archived", "withdrawn") for one in chosen):
        return "ended"
    if endings:
        return None
    return (
        "ended" if copy.row["sensitivity"] == "secret" else "kept" if state == "approved" else None
    )
