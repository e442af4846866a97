"""The history of some lines of a file: who last wrote them, and who else has been there."""

import json
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from forelore import git
from forelore.git import files, patches
from forelore.git.blame import Origin, blame
from forelore.git.patches import Hunk, Lines, bare
from forelore.impact.history.predictor import Predictor

DEPTH = 60
"""How many of a file's commits are compared with its present lines."""
_SECONDS = 0.5
_ROUNDS, _MARGIN = 3, 4
_MOST_RANGES, _MOST_AUTHORS = 50, 40
_TELLING = 8
"""A shorter line is found all over a file, or was once."""


class Patch(NamedTuple):
    commit: str
    time: int
    hunks: list[Hunk]


class LineHistory:
    """Of one file. Lines are numbered as in the predictor's commit."""

    def __init__(self, predictor: Predictor, path: str, depth: int = DEPTH) -> None:
        self.predictor, self.path, self._depth = predictor, path, depth
        self._index, self._root = predictor.index, predictor.index.checkout.root

    @cached_property
    def content(self) -> bytes:
        """Nothing for a file that is new, huge or no text."""
        spec = f"{self.predictor.head}:./{self.path}"
        (data,) = files.read_objects(self._index.checkout, [spec])
        return data if data and files.is_source(data) else b""

    @cached_property
    def lines(self) -> list[str]:
        return files.lines_of(self.content)

    @property
    def count(self) -> int:
        """Of the file's commits."""
        file = self.predictor.timeline.number(self.path)
        return 0 if file is None else self.predictor.timeline.counts[file]

    def authors(
        self, ranges: Iterable[Lines], *, seconds: float = _SECONDS, since: int = 0
    ) -> dict[str, set[int]]:
        """The lines that each commit wrote, of those from `since` on that git finds in time.

        A commit that only laid a line out anew, or that the project lists as mechanical, gives
        way to the one before it.
        """
        count, deadline = len(self.lines), time.monotonic() + seconds
        asked = [(max(first, 1), min(last, count)) for first, last in ranges]
        asked = [(first, last) for first, last in asked if first <= last][:_MOST_RANGES]
        wanted = {line for first, last in asked for line in range(first, last + 1)}
        # Git knows that lines were moved only if it is asked about enough of them.
        asked = [(max(first - _MARGIN, 1), min(last + _MARGIN, count)) for first, last in asked]
        found: dict[str, set[int]] = {}
        ignored: set[str] = set()
        for _ in range(_ROUNDS):
            if not asked or (left := deadline - time.monotonic()) <= 0:
                break
            origins = self._blame(asked, left, since, ignored)
            origins = [one for one in origins if not wanted.isdisjoint(one.lines)]
            empty = self._empty(origins)
            for origin in set(origins) - empty:
                found.setdefault(origin.commit, set()).update(wanted.intersection(origin.lines))
            # A line that an ignored commit made from nothing stays with it.
            again = sorted(one for one in empty if one.commit not in ignored | self._index.cut)
            asked = [(one.here, one.here + one.size - 1) for one in again][:_MOST_RANGES]
            ignored |= {one.commit for one in again}
        return found

    def visits(self, ranges: Sequence[Lines]) -> list[str]:
        """The commits that changed something there, even if nothing of it is left. Newest first."""
        return [
            commit
            for commit, places in self._places.items()
            if any(
                start <= last and first <= end for start, end in places for first, last in ranges
            )
        ]

    @cached_property
    def patches(self) -> list[Patch]:
        """Of the file's latest commits, newest first, other than sweeps. Those that git cannot
        give in time are left for the next call."""
        timeline = self.predictor.timeline
        if (file := timeline.number(self.path)) is None:
            return []
        latest = list(islice(timeline.commits_of(file), self._depth))
        names = [name for name, number in timeline.numbers.items() if number == file]
        hunks = self._hunks([timeline.ids[at] for at in latest], names)
        return [
            Patch(timeline.ids[at], timeline.times[at], hunks[timeline.ids[at]])
            for at in latest
            if timeline.ids[at] in hunks
        ]

    @cached_property
    def _places(self) -> dict[str, list[Lines]]:
        """Where each commit's changes lie now, by those of their lines that the file still has
        just once. That holds however the code has been moved or indented since."""
        forms = list(map(bare, self.lines))
        counts = Counter(forms)
        unique = {f: at for at, f in enumerate(forms, 1) if counts[f] == 1 and len(f) >= _TELLING}
        return {
            patch.commit: list(filter(None, (_place(h, unique) for h in _unmoved(patch.hunks))))
            for patch in self.patches
        }

    def _blame(
        self, ranges: list[Lines], seconds: float, since: int, ignored: set[str]
    ) -> list[Origin]:
        head = self.predictor.head or "HEAD"
        try:
            return blame(
                self._root, head, self.path, ranges, seconds=seconds, since=since, ignored=ignored
            )
        except git.GitError:  # A partial clone lacks the earlier contents.
            return []

    def _empty(self, origins: list[Origin]) -> set[Origin]:
        """Those that say nothing of why their lines are there."""
        empty = {origin for origin in origins if origin.commit in self._index.ignored}
        latest = list(dict.fromkeys(one.commit for one in origins if one not in empty))
        names = sorted({self.path, *(origin.path for origin in origins)})
        hunks = self._hunks(latest[:_MOST_AUTHORS], names)
        for origin in origins:
            first, last = origin.there, origin.there + origin.size - 1
            own = [
                hunk
                for hunk in hunks.get(origin.commit, ())
                if hunk.new_start <= last and first < hunk.new_start + len(hunk.added)
            ]
            empty |= {origin} if own and all(hunk.is_cosmetic for hunk in own) else set()
        return empty

    def _hunks(self, ids: list[str], names: list[str]) -> dict[str, list[Hunk]]:
        file = ascii(sorted(names))
        query = "SELECT id, hunks FROM patches WHERE file = ? AND id IN "
        rows = self._index.rows(f"{query} (SELECT value FROM json_each(?))", file, json.dumps(ids))
        found = {
            commit: [Hunk(*hunk) for hunk in json.loads(zlib.decompress(stored))]
            for commit, stored in rows
        }
        if missing := [commit for commit in ids if commit not in found]:
            try:
                new = patches.of_commits(self._root, missing, names, _SECONDS)
            except git.GitError:
                return found
            packed = ((c, zlib.compress(json.dumps(hunks).encode(), 1)) for c, hunks in new.items())
            lasting = [(file, *row) for row in packed if row[0] not in self._index.cut]
            self._index.save("INSERT OR IGNORE INTO patches VALUES (?, ?, ?)", *lasting)
            found |= new
        return found


def _unmoved(hunks: list[Hunk]) -> list[Hunk]:
    """Without the lines that merely came from, or went to, another place in the file."""
    removed = {bare(line) for hunk in hunks for line in hunk.removed}
    moved = removed & {bare(line) for hunk in hunks for line in hunk.added} | {""}
    kept = (
        hunk._replace(
            removed=[line for line in hunk.removed if bare(line) not in moved],
            added=[line for line in hunk.added if bare(line) not in moved],
        )
        for hunk in hunks
        if not hunk.is_cosmetic
    )
    return [hunk for hunk in kept if hunk.removed or hunk.added]


def _place(hunk: Hunk, unique: dict[str, int]) -> Lines | None:
    own = [unique[form] for form in map(bare, (*hunk.added, *hunk.removed)) if form in unique]
    if own:
        # A few of its lines may have been taken elsewhere.
        middle = sorted(own)[len(own) // 2]
        near = [at for at in own if abs(at - middle) <= 2 * len(hunk.added) + 5]
        return min(near), max(near)
    sides = [(-1, hunk.above[::-1]), (1, hunk.below)]
    for way, side in sides:
        for distance, line in enumerate(side, 1):
            if at := unique.get(bare(line)):
                return at - way * distance, at - way * distance
    return None
