"""What one checkout has now, out of all that the index holds."""

import functools
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from forelore.git.checkout import Checkout
from forelore.knowledge.cache import AMONG, Cache
from forelore.knowledge.listing import Listing
from forelore.knowledge.passages import Kind, Passage, Status
from forelore.knowledge.walks import Walk
from forelore.text import counted

_COLUMNS = "id, number, kind, path, commit_id, citation, title, text, time, version, why"


class IndexedPage(NamedTuple):
    time: float | None
    """`None` until git has been asked, and negative if it had too little time to answer."""
    numbers: list[int]
    """Its passages, in order."""
    kind: Kind
    status: Status
    successor: str
    replaces: str
    problem: str
    held: int
    """The passages that the injection guard objects to."""


class View:
    """It never changes. The same object is given again for as long as it is true."""

    def __init__(
        self,
        cache: Cache,
        checkout: Checkout,
        repo: str,
        listing: Listing,
        pages: Mapping[str, IndexedPage],
        walk: Walk,
        early: Sequence[int] = (),
    ) -> None:
        """`early` are the passages of commits that HEAD reaches, and the walk has yet to."""
        self.cache, self.checkout, self.repo = cache, checkout, repo
        self.listing, self.walk = listing, walk
        self.of_commits = frozenset(walk.passages).union(early)
        """The rows of its commits' passages."""
        self.pages = _with_successors(pages)
        self.unread = [path for path in listing.pages if path not in pages]

    @functools.cached_property
    def numbers(self) -> frozenset[int]:
        """The rows of `passages`, `passage_terms` and `vectors` that may be served."""
        return self.of_commits.union(*(one.numbers for one in self.pages.values()))

    @functools.cached_property
    def by_kind(self) -> dict[Kind, frozenset[int]]:
        found: dict[Kind, list[int]] = {"commit": list(self.of_commits)}
        for page in self.pages.values():
            found.setdefault(page.kind, []).extend(page.numbers)
        return {kind: frozenset(numbers) for kind, numbers in found.items()}

    @property
    def is_complete(self) -> bool:
        return not self.unread and self.walk.is_finished()

    @property
    def gap(self) -> str:
        """A sentence on what has not been read yet, or nothing."""
        lacking = [counted(len(self.unread), "page")] if self.unread else []
        if not self.walk.is_finished():
            read = len(self.walk.commits)
            lacking.append(f"the commits before the last {read:,}" if read else "most commits")
        advice = "'forelore learn' reads the rest at once."
        return f"Not yet indexed: {' and '.join(lacking)}. {advice}" if lacking else ""

    def passages(self, numbers: Iterable[int]) -> list[Passage]:
        """In that order, without those that this checkout does not have."""
        wanted = [number for number in map(int, numbers) if number in self.numbers]
        sql = f"SELECT {_COLUMNS} FROM passages WHERE number {AMONG}"
        rows = {row[1]: row for row in self.cache.rows(sql, json.dumps(wanted))}
        return [self._passage(*rows[number]) for number in wanted if number in rows]

    def census(self) -> dict[str, int]:
        """Its pages by kind, and its commits by what they explain."""
        kinds = Counter[str](
            self.pages.get(path, page).kind for path, page in self.listing.pages.items()
        )
        sql = f"SELECT why, COUNT(DISTINCT commit_id) FROM passages WHERE number {AMONG} GROUP BY 1"
        whys = self.cache.rows(sql, json.dumps(list(self.walk.passages)))
        return dict(kinds) | {why: count for why, count in whys if why}

    def find(self, passage_id: str) -> Passage | None:
        rows = self.cache.rows("SELECT number FROM passages WHERE id = ?", passage_id)
        return next(iter(self.passages(number for (number,) in rows)), None)

    def _passage(self, *row: object) -> Passage:
        passage = Passage._make((*row[:9], "", "", *row[9:]))
        if page := self.pages.get(passage.path):
            # A changelog is as new as its last release, which says nothing of an earlier one.
            is_released = passage.version not in ("", "unreleased")
            time = passage.time or (0.0 if is_released else max(page.time or 0.0, 0.0))
            return passage._replace(time=time, status=page.status, successor=page.successor)
        return passage


def _with_successors(pages: Mapping[str, IndexedPage]) -> dict[str, IndexedPage]:
    """A record may say what it replaces, while the replaced one still calls itself accepted."""
    found = dict(pages)
    records = [path for path, page in pages.items() if page.kind == "decision"]
    if not any(pages[path].successor or pages[path].replaces for path in records):
        return found
    from forelore.knowledge.statuses import resolve

    for path in records:
        page = pages[path]
        if page.successor and (named := resolve(page.successor, path, records)):
            found[path] = page._replace(successor=named)
    for path in records:
        page = pages[path]
        took_effect = page.replaces and page.status not in ("proposed", "rejected")
        old = resolve(page.replaces, path, records) if took_effect else ""
        if old and not found[old].successor:
            found[old] = found[old]._replace(status="superseded", successor=path)
    return found
