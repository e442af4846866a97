"""A passage of knowledge: as it is read, and as it is served."""

import hashlib
from typing import Literal, NamedTuple

from forelore.store import marks
from forelore.text import id_at

Kind = Literal["rules", "decision", "document", "changelog", "commit"]
Status = Literal["", "accepted", "proposed", "rejected", "deprecated", "superseded"]

PREFIX = "kno_"


class Part(NamedTuple):
    """A passage as it comes from its page or commit."""

    text: str
    title: str
    citation: str
    version: str = ""
    time: float = 0.0
    """Of a commit or a release. Other passages are as old as their page."""


class Passage(NamedTuple):
    id: str
    """The same in every clone, after a rebase, and after an edit elsewhere in its page."""
    number: int
    """Its row in the cache, which no other text ever gets."""
    kind: Kind
    path: str
    """Empty for a commit."""
    commit: str
    """The full id. Empty for a page."""
    citation: str
    title: str
    text: str
    time: float
    """0 while it is not known."""
    status: Status
    """Of a decision record."""
    successor: str
    """What a superseded record gave way to: its path, or else as the record names it."""
    version: str
    """Of a changelog's entry."""
    why: str
    """What a commit's message explains, if anything."""

    @property
    def is_current(self) -> bool:
        return self.status in ("", "accepted")

    @property
    def standing(self) -> str:
        """Its status in words, such as `superseded by docs/adr/0002-queue.md`."""
        return f"{self.status} by {self.successor}" if self.successor else self.status


def is_passage_id(given: object) -> bool:
    return isinstance(given, str) and given.startswith(PREFIX)


def passage_id(path: str, part: Part, text_marks: str) -> str:
    """An id outlives the erasure of its text, so it rests on no more than a tombstone may keep."""
    digest = hashlib.sha256(f"{marks.name(path)} {text_marks}".encode()).digest()
    return id_at(PREFIX[:-1], 0 if path else part.time, digest)
