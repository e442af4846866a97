"""What the index must leave out, because of what someone did in the store.

A passage was erased, or a memory has taken its place: one that is live, or was retired or
corrected. Each is known by the marks of its sentences, so it is found again however its page is
cut or its commit rewritten.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.scope import destination
from forelore.backend import Request
from forelore.context import Context
from forelore.documents.revisions import INDEXED
from forelore.knowledge.copies import Copy, copies_of, path_digest, source_ids
from forelore.limits import Label, Name
from forelore.store import erasure, imports, marks, meta, tokens, workspaces
from forelore.store.database import Database

Cause = Literal["erased", "erased elsewhere", "ended", "kept", "private"]
"""`elsewhere` is in another workspace than the repository's. `kept` is a live memory, and
`private` a whole page that was imported as sensitive."""
ERASURES: frozenset[Cause] = frozenset({"erased", "erased elsewhere"})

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
    has_spares: bool
    """Whether there are copies to end, or to bring back."""
    gaps: int
    """How many erasures may be of its passages, without saying of which."""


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
            if 0 <= since <= now and not imports.has_changed(db, since):
                stamp = f"{state}:{now}" if now - since > _LONGEST_LOOK_BACK else self.stamp
                return {"stamp": stamp, "entries": None, "has_spares": False, "gaps": 0}
            # A token of another workspace has no say in what this repository serves.
            strangers = tokens.limited_names(db)
            copies = [
                copy
                for copy in copies_of(db, self.repo)
                if copy.stored.row["author"] not in strangers
                or (home and copy.stored.workspace_id == home.id)
            ]
            entries = {*_erased(db, home.id if home else ""), *_replaced(copies, self.repo)}
            unmarked, own = erasure.unmarked(db), source_ids(self.repo)
            sources = (imports.sources(db, one) for one in {t.workspace_id for t in unmarked})
            was_copied = copies or any(one.id in own for some in sources for one in some)
        return {
            "stamp": f"{state}:{now}",
            "entries": sorted(entries),
            "has_spares": any(copy.is_spare or copy.is_wanted_back for copy in copies),
            "gaps": len(unmarked) if was_copied else 0,
        }


def commit_key(time: float, subject: str) -> str:
    """The same for a commit that was rebased or cherry-picked."""
    return hashlib.sha256(f"{time} {subject}".encode()).hexdigest()[:16]


class Screen:
    """Takes what is withheld out of a repository's pages and commits."""

    def __init__(self, repo: str, entries: Iterable[Entry]) -> None:
        self._pages, self._commits = source_ids(repo)
        self._by_mark: dict[str, list[Entry]] = {}
        self._entries = set(entries)
        for entry in self._entries:
            for mark in entry.marks.split():
                self._by_mark.setdefault(mark, []).append(entry)

    @property
    def has_erasures(self) -> bool:
        return any(entry.cause in ERASURES for entry in self._entries)

    def page(self, path: str, texts: Sequence[str]) -> list[str]:
        """What is left of each passage, which may be nothing."""
        if is_private(path, self._entries):
            return [""] * len(texts)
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
            # A long list of definitions may have been one passage, and now be several.
            is_much = (3 * len(found) >= len(wanted) or found == own.keys()) and is_telling
            if entry.name == name:
                # A line that a page repeats, such as "Type: string", does not tell a passage.
                is_only_here = any(holders[mark] == 1 for mark in found)
                is_sure = entry.cause != "kept" and is_only_here
                return is_sure or is_much or found == wanted
            # The page, or its repository, may have been moved or renamed.
            is_copy = is_much or (short_copies and wanted == own.keys())
            return entry.cause in ("erased", "ended") and is_copy

        matches = [
            [e for e in {e for mark in own for e in self._by_mark.get(mark, ())} if is_in(e, own)]
            for own in words
        ]
        # A memory that stands in for a whole passage takes no sentence from the others.
        wholes = [
            {e for e in found if e.cause == "kept" and own.keys() >= set(e.marks.split())}
            for found, own in zip(matches, words, strict=True)
        ]
        placed = set[Entry]().union(*wholes)
        return [
            [e for e in found if e in whole or e not in placed]
            for found, whole in zip(matches, wholes, strict=True)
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


def _replaced(copies: list[Copy], repo: str) -> Iterator[Entry]:
    sources, is_open = source_ids(repo), dict[str, bool]()
    for copy in copies:
        row, document = copy.stored.row, f"{sources[copy.is_commit]}:{copy.key}"
        is_live = not copy.endings or copy.is_wanted_back
        if copy.was_ended or (is_live and row["sensitivity"] == "secret"):
            yield Entry("ended", marks.name(document), marks.of(row["content"]))
        elif is_live and row["review_state"] == "approved":
            yield Entry("kept", marks.name(document), marks.of(row["content"]))
        is_indexed = "passage" in row["metadata"] or any(e.reason == INDEXED for e in copy.endings)
        if (is_live or is_indexed) and not copy.is_commit:
            is_public = is_indexed or row["sensitivity"] == "normal"
            is_open[copy.key] = is_open.get(copy.key, False) or is_public
    # A page that was imported as sensitive stays so, whatever is added to it.
    yield from (
        Entry("private", path_digest(path), "") for path, some in is_open.items() if not some
    )


def is_private(path: str, entries: Iterable[Entry]) -> bool:
    return Entry("private", path_digest(path), "") in entries
