"""Which rows of a mirror have a term, for a process that answers many.

The store's own index spans every workspace, and a common word costs it a read for each holder.
This takes four bytes for each term of a row, and knows terms only by their hashes.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]

# Merging larger parts would hold up a query.
_LARGEST_MERGED = 250_000


class _Part(NamedTuple):
    keys: Rows
    """In order, each once."""
    bounds: Rows
    rows: NDArray[np.int32]
    """Those of a key lie between its bound and the next."""


class Postings:
    """Rows are only ever added. One whose terms have changed comes again as a new row."""

    def __init__(self) -> None:
        self._parts: list[_Part] = []

    def add(self, first: int, texts: Sequence[str]) -> None:
        """Each text is a row's distinct terms, joined by spaces."""
        terms = [text.split(" ") for text in texts]
        keys = np.fromiter(map(hash, chain.from_iterable(terms)), np.int64)
        rows = np.arange(first, first + len(terms), dtype=np.int32).repeat(list(map(len, terms)))
        while self._parts and len(self._parts[-1].rows) <= min(2 * len(rows), _LARGEST_MERGED):
            last = self._parts.pop()
            keys = np.concatenate([last.keys.repeat(np.diff(last.bounds)), keys])
            rows = np.concatenate([last.rows, rows])
        order = np.argsort(keys, kind="stable")
        distinct, starts = np.unique(keys[order], return_index=True)
        self._parts.append(_Part(distinct, np.append(starts, len(rows)), rows[order]))

    def of(self, terms: Sequence[str]) -> list[Rows]:
        keys = np.fromiter(map(hash, terms), np.int64)
        found: list[list[NDArray[np.int32]]] = [[np.zeros(0, np.int32)] for _ in terms]
        for part in self._parts:
            starts = part.bounds[part.keys.searchsorted(keys)].tolist()
            stops = part.bounds[part.keys.searchsorted(keys, "right")].tolist()
            for pieces, start, stop in zip(found, starts, stops, strict=True):
                if stop > start:
                    pieces.append(part.rows[start:stop])
        return [np.concatenate(pieces, dtype=np.int64) for pieces in found]
