"""The commits that a checkout's HEAD reaches, read newest first and a slice at a time.

A walk is stored with the commits from which it goes on. When HEAD moves, only the difference is
asked of git, so a new commit costs only itself.
"""

import hashlib
import json
import time
from array import array
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from forelore import git
from forelore.errors import BusyError, UnavailableError
from forelore.git import log
from forelore.git.checkout import Checkout, shared_file
from forelore.knowledge import commits
from forelore.knowledge.cache import AMONG
from forelore.knowledge.shelf import Shelf

MAX_COMMITS = 50_000

_LISTED_AT_ONCE = 2_000
_MOST_APART = 200
_SLICE = 100


class Walk(NamedTuple):
    head: str
    shallow: str
    """Changes when a shallow clone is deepened."""
    frontier: list[str]
    commits: Sequence[int]
    """Their numbers among the sources, newest first."""
    passages: Sequence[int]

    def is_finished(self, limit: int = MAX_COMMITS) -> bool:
        return not self.frontier or len(self.commits) >= limit


class Walker:
    def __init__(self, shelf: Shelf, checkout: Checkout, pause: Callable[[], object]) -> None:
        self._shelf, self._cache, self._checkout, self._pause = shelf, shelf.cache, checkout, pause
        self._root, self._head = json.dumps(str(checkout.root)), checkout.head or ""
        cut = shared_file(checkout, "shallow") if checkout.head else ""
        self._shallow = cut and hashlib.sha256(cut.encode()).hexdigest()[:16]

    @property
    def place(self) -> tuple[str, str]:
        return self._head, self._shallow

    def current(self) -> Walk:
        """As far as it has been read."""
        fresh = Walk(self._head, self._shallow, self._head.split(), [], [])
        sql = "SELECT * FROM walks WHERE shallow = ? ORDER BY head <> ?, root <> ?, frontier <> ''"
        removals = self._cache.get("removals", 0)
        rows = self._cache.rows(
            f"{sql}, length(commits) DESC LIMIT 1", *self.place[::-1], self._root
        )
        if not (rows and self._head):
            return fresh
        root, head, shallow, frontier, *numbers = rows[0]
        stored = Walk(head, shallow, frontier.split(), *(array("q", one) for one in numbers))
        if (root, head) == (self._root, self._head):
            return stored
        walk = fresh
        with suppress(BusyError, UnavailableError):  # A full disk must not stop a question.
            walk = (stored if head == self._head else self._moved(stored)) or fresh
            self._save(walk, removals)
        return walk

    def advance(self, deadline: float, limit: int = MAX_COMMITS, slices: int = 5) -> None:
        """Go on, until the deadline or until that many slices were new to the cache."""
        removals, walk = self._cache.get("removals", 0), self.current()
        if walk.is_finished(limit):
            return
        count = min(_LISTED_AT_ONCE, limit - len(walk.commits))
        asked = "".join(f"{one}\n" for one in walk.frontier).encode()
        listing = ("rev-list", "--parents", f"--max-count={count}", "--stdin")
        output = git.run(self._checkout.root, *listing, stdin=asked).decode()
        rows = [line.split() for line in output.splitlines()]
        ids = [row[0] for row in rows]
        missing = self._missing(ids)
        for start in range(0, min(len(missing), slices * _SLICE), _SLICE):
            if start and time.monotonic() > deadline:
                break
            self._read(missing[start : start + _SLICE])
        found = self._sources(ids)
        reached = next((at for at, one in enumerate(ids) if one not in found), len(ids))
        own, passages = _numbers([found[one] for one in ids[:reached]])
        frontier = log.walk(rows[:reached], walk.frontier).frontier
        # Where clocks were wrong, a commit is met twice.
        own, passages = _joined(walk.commits, own), _joined(walk.passages, passages)
        self._save(Walk(*self.place, frontier, own, passages), removals)

    def read_ahead(self, ids: list[str]) -> None:
        self._read(self._missing(ids))

    def passages_of(self, ids: list[str]) -> list[int]:
        return _numbers(list(self._sources(ids).values()))[1] if ids else []

    def _moved(self, walk: Walk) -> Walk | None:
        """The walk from another commit, if that is near."""
        apart = f"--max-count={_MOST_APART}", "--left-right", f"{walk.head}...{self._head}"
        # A commit that was rewritten may since have been discarded.
        output = git.text(self._checkout.root, "rev-list", *apart, "--")
        if output is None or len(lines := output.split()) >= _MOST_APART:
            return None
        lost, gained = ([line[1:] for line in lines if line[0] == side] for side in "<>")
        if self._missing(lost) or set(lost) & set(walk.frontier):
            return None
        self._read(self._missing(gained))
        if len(found := self._sources([*lost, *gained])) < len(lines):
            return None
        new, old = (_numbers([found[one] for one in some]) for some in (gained, lost))
        own, passages = (_joined(new[at], had, without=old[at]) for at, had in enumerate(walk[3:]))
        # At the limit, the oldest are dropped by starting again now and then.
        if len(own) > MAX_COMMITS * 1.1:
            return None
        return Walk(*self.place, walk.frontier, own, passages)

    def _missing(self, ids: list[str]) -> list[str]:
        found = self._sources(ids)
        return [one for one in ids if one not in found]

    def _sources(self, ids: list[str]) -> dict[str, tuple[int, str]]:
        sql = f"SELECT key, number, passages FROM sources WHERE key {AMONG}"
        return {row[0]: row[1:] for row in self._cache.rows(sql, json.dumps(ids))}

    def _read(self, ids: list[str]) -> None:
        (removals, screen), sources = self._shelf.screen(), []
        for commit in commits.read(self._checkout, ids):
            sources.append(commits.source_of(commit, screen))
            self._pause()
        if sources:
            self._shelf.add(sources, removals)

    def _save(self, walk: Walk, removals: int) -> None:
        further = (
            "SELECT 1 FROM walks WHERE (root, head, shallow) = (?, ?, ?) AND length(commits) > ?"
        )
        own, passages = (array("q", numbers).tobytes() for numbers in walk[3:])
        with self._cache.writing():
            is_behind = self._cache.rows(further, self._root, *self.place, len(own))
            if self._cache.get("removals", 0) == removals and not is_behind:
                row = (self._root, *self.place, " ".join(walk.frontier), own, passages)
                self._cache.rows("INSERT OR REPLACE INTO walks VALUES (?, ?, ?, ?, ?, ?)", *row)
                self._cache.advance()


def _numbers(sources: list[tuple[int, str]]) -> tuple[list[int], list[int]]:
    passages = json.loads(f"[{','.join(listed for _, listed in sources)}]")
    return [number for number, _ in sources], [one for some in passages for one in some]


def _joined(first: Sequence[int], then: Sequence[int], without: Sequence[int] = ()) -> list[int]:
    joined = dict.fromkeys((*first, *then))
    for number in without:
        joined.pop(number, None)
    return list(joined)
