"""The notes that a checkout has now, in the shape of memories. A note's id is its path.

They come from whoever can commit, so each passes the guards that a stored memory has passed.
"""

import hashlib
import math
import re
import time
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from forelore.access.place import NOW, Times
from forelore.context import Context
from forelore.git import cache, files
from forelore.git.checkout import Checkout, open_checkout
from forelore.git.ignore import is_note_path
from forelore.memory.shared.listing import MAX_NOTES, may_have_notes, note_files
from forelore.memory.shared.problems import Problem, described, left_out, misplaced, problem_at
from forelore.records import Anchor, Memory

if TYPE_CHECKING:
    from forelore.code.anchors.versions import Versions
    from forelore.memory.shared.anchors import Code, Tied
    from forelore.memory.shared.format import Note
    from forelore.memory.shared.origins import Origins

SOURCE = "shared note"

_MOST_CACHED = 50_000
_WARNED = 3
_HASTY_SECONDS, _PATIENT_SECONDS = 1.0, 30.0

_Kept = TypeVar("_Kept", bound=Memory)


class Entry(NamedTuple):
    path: str
    data: bytes
    note: "Note"
    saved: float
    """When its file was."""


class _Screened(NamedTuple):
    objection: str
    secret: str
    """The kind of the first credential in it."""
    tokens: int


def warnings_in(ctx: Context, checkout: Checkout, *, tying: Sequence[str] | None = ()) -> list[str]:
    """The first few problems, for an answer that those notes may be missing from."""
    with open_folder(ctx, checkout) as folder:
        found = folder.problems(tying) if folder else []
    present = filter(files.WorkTree(checkout.root).status, tying or ())
    said = list(map(described, [*misplaced(present), *found]))
    more = [f"And {len(said) - _WARNED} more: forelore share"] if said[_WARNED:] else []
    return said[:_WARNED] + more


def said_once(memories: Sequence[_Kept]) -> list[_Kept]:
    """Without those that a shared note among them says word for word."""
    shared = (one for one in reversed(memories) if is_note_path(one["id"]))
    first = {wording(one["content"]): one for one in shared}
    return [one for one in memories if not first or first.get(wording(one["content"]), one) is one]


@contextmanager
def open_folder(ctx: Context, checkout: Checkout, times: Times = NOW) -> "Iterator[Folder | None]":
    """`None`, at the cost of a few `stat`s, where there is no note and none has been seen."""
    if not may_have_notes(ctx, checkout):
        yield None
        return
    # A project's member has only been named so far, which takes no git process.
    checkout = checkout if checkout.head else open_checkout(checkout.root, need_git=False)
    place = ctx.settings.cache_dir, ctx.cache_key
    with closing(Folder(checkout, *place, hasty=ctx.caller.unasked)) as folder:
        if moments := [one for one in (times.valid_at, times.known_at) if one is not None]:
            folder.go_back(min(moments))
        yield folder


class Folder:
    """It reads each file once, so use one for a single request."""

    def __init__(self, checkout: Checkout, caches: Path, key: str | None, *, hasty: bool) -> None:
        from forelore.memory.shared.format import MalformedError, parse

        self.checkout, self._place, self._hasty = checkout, (caches, key), hasty
        self.cache = cache.Entries(checkout, caches, key, "notes", _MOST_CACHED)
        """It holds no note's text."""
        self._codes: dict[str | None, Code] = {}
        self._verdicts: dict[str, _Screened] = {}
        self.entries: dict[str, Entry] = {}
        self._malformed: list[Problem] = []
        for at, (path, data, saved) in enumerate(note_files(checkout)):
            try:
                if at == MAX_NOTES:
                    raise MalformedError(1, f"there are over {MAX_NOTES:,} notes before it")
                self.entries[path] = Entry(path, data, parse(data), saved)
            except MalformedError as error:
                self._malformed.append(left_out(path, error.line, str(error)))

    def close(self) -> None:
        self.cache.close()
        if "_versions" in vars(self):
            self._versions.close()

    def memories(self, paths: Iterable[str] | None = None) -> list[Memory]:
        """Without those that a guard holds back. Their anchors are still to be checked."""
        wanted = self.entries if paths is None else filter(self.entries.__contains__, paths)
        entries = [self.entries[path] for path in wanted]
        return [self._memory(one) for one in entries if not self._screened(one).objection]

    def go_back(self, moment: float) -> None:
        """Keep only the notes that stood as they do now at that time."""
        self.entries = {p: one for p, one in self.entries.items() if self._origin(one)[1] <= moment}
        self._sources = {one.note.source for one in self.entries.values()} - {""}

    def rules(self) -> list[Memory]:
        """Those for the whole project, the newest first. One that names code is said there."""
        notes = ((path, entry.note) for path, entry in self.entries.items())
        paths = [path for path, note in notes if note.rule and not (note.files or note.symbols)]
        return said_once(sorted(self.memories(paths), key=lambda rule: -rule["valid_from"]))

    def rules_on(self, paths: Sequence[str]) -> list[tuple[Memory, list[str]]]:
        """Those that name code, each with those of the files that it is on."""
        notes = {path: entry.note for path, entry in self.entries.items() if entry.note.rule}
        placed = [path for path, note in notes.items() if note.files or note.symbols]
        near = self._near(placed, paths, None) if placed and paths else {}
        return [(rule, near[rule["id"]]) for rule in self.memories(filter(near.get, near))]

    def anchors(self, notes: Iterable[str]) -> dict[str, list[Anchor]]:
        """Of the notes with these paths. A hook goes on with the rest the next time."""
        return self._anchors({path: [] for path in notes})

    def anchors_near(self, paths: Sequence[str], before: str | None) -> dict[str, list[Anchor]]:
        """Of the notes that could be on these files, as they are or as they were in a commit."""
        near = self._near(self.entries, paths, before or self.checkout.head)
        return self._anchors(dict(sorted(near.items(), key=lambda pair: not pair[1])))

    def untied(self, note: str) -> dict[str, list[str]]:
        tied = self._tied(self.entries[note])
        return tied.untied if tied else {}

    def left_out(self) -> list[Problem]:
        """The notes that nobody is told."""
        held = (
            left_out(path, entry.note.line, f"it {why}")
            for path, entry in self.entries.items()
            if (why := self._screened(entry).objection)
        )
        return [*self._malformed, *held]

    def problems(self, tying: Iterable[str] | None = None) -> list[Problem]:
        """Also credentials, and what the notes in `tying` (or all) name in vain."""
        found = self.left_out()
        for path, entry in self.entries.items():
            if kind := self._screened(entry).secret:
                message = f"it holds what looks like {kind}, which agents are not shown."
                found.append(
                    problem_at(path, entry.note.line, f"{message} Take it out, and revoke it")
                )
        for path in (note["id"] for note in self.memories(tying)):
            tied = self._tied(self.entries[path])
            found += [problem_at(path, *fault) for fault in tied.faults] if tied else []
        return sorted(found, key=lambda one: (one["path"], one["line"]))

    def stands_for(self, source: str) -> bool:
        """Whether a memory or rule has been shared. From then on its file speaks for it, also by
        being deleted in a commit. On a branch that never had the file, it is as it was."""
        return source in self._sources

    def saying(self, text: str) -> str:
        """The path of a note that says this word for word, or nothing."""
        return self._by_wording.get(wording(text), "")

    def has_overruled(self, source: str, text: str) -> bool:
        """Whether its note is gone, or no longer has this text."""
        entry = self.entries.get(self.shared_from([source]))
        return self.stands_for(source) and not (entry and wording(entry.note.text) == wording(text))

    def shared_from(self, sources: Container[str]) -> str:
        """The path of the note that one of them has become, or nothing."""
        return next((path for path, one in self.entries.items() if one.note.source in sources), "")

    def _near(
        self, notes: Iterable[str], paths: Sequence[str], before: str | None
    ) -> dict[str, list[str]]:
        from forelore.memory.shared.nearness import Nearness

        nearness = Nearness(self._versions, paths, before)
        found = ((path, nearness.of(self.entries[path].note)) for path in notes)
        return {path: on for path, on in found if on is not None}

    def _anchors(self, seeming: Mapping[str, list[str]]) -> dict[str, list[Anchor]]:
        """Where a hook has no time left, a note is on the files that it seems to be on: it is told
        unchecked rather than not at all."""
        deadline, found = time.monotonic() + _HASTY_SECONDS if self._hasty else math.inf, {}
        for path, on in seeming.items():
            tied = self._tied(self.entries[path], deadline)
            found[path] = (
                tied.anchors if tied else [Anchor(path=p, symbol="", baseline={"v": 0}) for p in on]
            )
        return {path: anchors for path, anchors in found.items() if anchors}

    @cached_property
    def _by_wording(self) -> dict[str, str]:
        return {wording(one.note.text): path for path, one in reversed(self.entries.items())}

    @cached_property
    def _sources(self) -> set[str]:
        return {*self._origins.sources, *(one.note.source for one in self.entries.values())} - {""}

    @cached_property
    def _origins(self) -> "Origins":
        from forelore.memory.shared.origins import Origins, origins_of

        name = f"origins {self.checkout.root!a}"
        known = Origins(*self.cache.load(name) or ())
        seconds = _HASTY_SECONDS if self._hasty else _PATIENT_SECONDS
        if (found := origins_of(self.checkout, known, seconds, hasty=self._hasty)) is not known:
            self.cache.save(name, found)
        return found

    @cached_property
    def _versions(self) -> "Versions":
        from forelore.code.anchors.versions import Versions

        return Versions(self.checkout, *self._place)

    def _origin(self, entry: Entry) -> tuple[str | None, float]:
        """No commit for one that has been written or changed since the last."""
        name = "sha256" if len(self.checkout.head or "") > 40 else "sha1"
        for data in (entry.data, entry.data.replace(b"\r\n", b"\n")):
            blob = hashlib.new(name, b"blob %d\0%b" % (len(data), data), usedforsecurity=False)
            if found := self._origins.commits.get(blob.hexdigest()):
                return found[0], found[1]
        return None, entry.saved

    def _tied(self, entry: Entry, deadline: float = math.inf) -> "Tied | None":
        from forelore.memory.shared.anchors import Code, Tied
        from forelore.memory.shared.format import Named

        commit, _ = self._origin(entry)
        # Until it is committed, a note is about the code as it was when the note was first seen.
        place = commit or (str(self.checkout.root), entry.saved)
        name = f"ties {files.blob_id(entry.data)} {place!a}"
        if kept := self.cache.load(name):
            anchors, faults, untied, then = kept
            if then is None or (commit and then == self.checkout.head):
                return Tied(anchors, [Named(*fault) for fault in faults], untied)
        if time.monotonic() > deadline:
            return None
        tied = self._codes.setdefault(commit, Code(self._versions, commit)).tie(entry.note)
        # What was missing may turn up in a later commit, or in a clone that gets more content.
        is_final = not tied.faults and all(
            one["baseline"].get("commit", commit) == commit and one["baseline"] != {"v": 0}
            for one in tied.anchors
            if commit
        )
        self.cache.save(name, [*tied, None if is_final else self.checkout.head or ""])
        return tied

    def _screened(self, entry: Entry) -> _Screened:
        if entry.path not in self._verdicts:
            name = f"guards {files.blob_id(entry.data)} {entry.path!a}"
            if (found := self.cache.load(name)) is None:
                self.cache.save(name, found := _screen(entry))
            self._verdicts[entry.path] = _Screened(*found)
        return self._verdicts[entry.path]

    def _memory(self, entry: Entry) -> Memory:
        note, screened, (commit, moment) = entry.note, self._screened(entry), self._origin(entry)
        title, text, keywords = note.title, note.text, list(note.keywords)
        if screened.secret:
            from forelore.guards.secrets import redact

            title, text, keywords = redact(title), redact(text), list(map(redact, keywords))
        # A commit's time is whatever its author's clock said.
        moment = min(max(moment, 0.0), time.time())
        return Memory(
            id=entry.path,
            title=title,
            content=text,
            tokens=screened.tokens,
            mtype=note.mtype,
            scope="repo",
            workspace="",
            repo=self.checkout.root.name or "/",
            session_id=None,
            document="",
            position=0,
            keywords=keywords,
            metadata={"commit": commit} if commit else {},
            importance=0.0,
            pinned=note.pinned,
            sensitivity="normal",
            subject_key="",
            claim_kind="",
            exact_value=None,
            valid_from=moment,
            valid_to=None,
            valid_to_recorded_at=None,
            ingested_at=moment,
            retention=1.0,
            provenance={
                "source": "shared rule" if note.rule else SOURCE,
                "author": "",
                "citation": "",
                "kind": "rule" if note.rule else "note",
                "trusted": True,
                "review_state": "approved",
                "review_reason": "",
            },
            anchors=[],
            conflict_with=[],
        )


def _screen(entry: Entry) -> _Screened:
    from forelore.guards import injection, secrets
    from forelore.models.counters import count_tokens

    note, name = entry.note, re.sub(r"[-_/.]", " ", entry.path)
    texts = [note.title, note.text, *note.keywords]
    named = (one.value for one in (*note.files, *note.symbols))
    found = secrets.find("\n".join(texts))
    return _Screened(
        injection.objection("\n".join([entry.path, name, *texts, *named])),
        found[0].kind if found else "",
        count_tokens(secrets.redact(note.text) if found else note.text),
    )


def wording(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".。! ")
