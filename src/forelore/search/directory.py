"""Where each memory's rows are in a mirror. It grows with the mirror, and not with the store."""

import numpy as np

from forelore.search.postings import Rows
from forelore.store.schema import PER_MEMORY

_PAST_ALL = 2**62


class Directory:
    def __init__(self) -> None:
        # In order of `seq`. The last entry is no memory's, so that every search ends on one.
        self._seqs: Rows = np.array([_PAST_ALL], np.int64)
        self._first: Rows = np.zeros(1, np.int64)
        self._count = np.zeros(1, np.int16)

    def find(self, seqs: Rows) -> tuple[Rows, Rows]:
        """Each memory's first row, and how many it has, which is 0 for one that is not here."""
        at = self._seqs.searchsorted(seqs)
        return self._first[at], (self._count[at] * (self._seqs[at] == seqs)).astype(np.int64)

    def rows(self, seqs: Rows) -> Rows:
        first, count = self.find(seqs)
        rows: Rows = (first - count.cumsum() + count).repeat(count) + np.arange(count.sum())
        return rows

    def rows_of_passages(self, ids: Rows) -> Rows:
        first, count = self.find(ids // PER_MEMORY)
        place = ids % PER_MEMORY
        return (first + place)[place < count]

    def put(self, row: int, ids: Rows) -> None:
        """These passages, in order, lie from this row on."""
        seqs, first, count = np.unique(ids // PER_MEMORY, return_index=True, return_counts=True)
        at = self._seqs.searchsorted(seqs)
        if (new := self._seqs[at] != seqs).any():
            self._seqs = np.insert(self._seqs, at[new], seqs[new])
            self._first = np.insert(self._first, at[new], 0)
            self._count = np.insert(self._count, at[new], 0)
            at = self._seqs.searchsorted(seqs)
        self._first[at], self._count[at] = row + first, count

    def drop(self, seq: int) -> None:
        """One that is here."""
        self._count[self._seqs.searchsorted(seq)] = 0
