"""What a process keeps in memory of the index: about 100 bytes a passage, and no text.

A mirror holds some workspaces' passages and follows the store by its change counter. For each
view it remembers which rows the store's visibility rule lets through. Callers share mirrors, so
they are filled from the whole store; what they point to is then loaded as the caller.
"""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forelore import terms
from forelore.context import Context
from forelore.models.embedder import Floats
from forelore.records import View
from forelore.search import vectors
from forelore.search.index import Prepared
from forelore.store import search_index
from forelore.store.database import Database, Row, Store, Transaction
from forelore.store.schema import PER_MEMORY

Rows = NDArray[np.int64]
Flags = NDArray[np.bool_]

_MIRRORS = 8
_VIEWS = 32
_RELOAD_AFTER = 20_000
_COLUMNS = {
    "id": np.int64,
    "length": np.int16,
    "traits": np.uint8,
    "subject": np.uint32,
    "valid_from": np.float64,
    "valid_to": np.float64,
    "position": np.int64,
    "thread": np.int32,  # The document or session; 0 for a memory that has neither.
    "in_document": np.bool_,
    "episodic": np.bool_,
    "embedded": np.bool_,
    "alive": np.bool_,
}

_TERMS = 24


class Mirror:
    def __init__(self, workspace_ids: tuple[str, ...] | None, space: str) -> None:
        self.lock = threading.Lock()
        self.workspace_ids = workspace_ids
        self.space = space
        self._reset()

    def _reset(self) -> None:
        width = int(self.space.partition("/")[2] or 0)
        self.size = 0
        self.threads: dict[str | None, int] = {None: 0}
        self._generation: object = None
        self._counter = -1
        self._confirmed = -1
        self._writer: Transaction | None = None
        self._unconfirmed: set[int] = set()
        self._columns: dict[str, NDArray[Any]] = {
            name: np.zeros(0, kind) for name, kind in _COLUMNS.items()
        }
        self._signs = np.zeros((vectors.sign_bytes(width) // 8, 0), np.uint64)
        # By `seq`: one more than the memory's first row, and how many rows it has.
        self._first: Rows = np.zeros(1, np.int64)
        self._count: NDArray[np.int16] = np.zeros(1, np.int16)
        self._sights: dict[View, _Sight] = {}

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: self.size]

    def visible(self, db: Database, view: View) -> Flags:
        """For each row, whether the view sees it."""
        now, db = time.time(), db.unlimited
        sight = self._sights.pop(view, None)
        if sight is not None and view.valid_at is None and view.known_at is None:
            sight.stale.update(self._crossed(*sorted((sight.moment, now))))
        if sight is None or len(sight.stale) > _RELOAD_AFTER:
            sight = _Sight(np.zeros(len(self._first), bool), now)
            sight.seen[_numbers(search_index.visible_seqs(db, view))] = True
        elif sight.stale:
            sight.seen = _grown(sight.seen, len(self._first))
            sight.seen[list(sight.stale)] = False
            sight.seen[_numbers(search_index.visible_seqs(db, view, sight.stale))] = True
            sight.stale, sight.rows = set(), None
        if sight.rows is None:
            sight.rows = sight.seen[self["id"] // PER_MEMORY] & self["alive"]
        sight.moment = now
        _keep(self._sights, view, sight, _VIEWS)
        return sight.rows

    def holding(
        self, db: Database, terms: Sequence[str], visible: Flags, most: int | None = None
    ) -> list[Rows]:
        """For each term, the visible rows that have it; none if there are more than `most`."""
        found = []
        for ids in map(_numbers, search_index.postings(db, terms)):
            first = self._first[ids // PER_MEMORY]
            rows = (first - 1 + ids % PER_MEMORY)[first > 0]
            rows = rows[visible[rows]]
            found.append(rows if most is None or len(rows) <= most else rows[:0])
        return found

    def agreement(self, probe: Floats) -> Floats:
        """From 1 down to -1, how far each row's signs agree with the probe's; 0 with none."""
        differing = np.zeros(self.size, np.uint16)
        for column, word in zip(self._signs, vectors.signs(probe).view(np.uint64), strict=True):
            differing += np.bitwise_count(column[: self.size] ^ word)
        agreement = 1 - differing.astype(np.float32) * np.float32(2 / len(probe))
        return np.asarray(agreement * self["embedded"], np.float32)

    def signs(self, rows: Rows) -> NDArray[np.uint8]:
        return np.ascontiguousarray(self._signs[:, rows].T).view(np.uint8)

    def catch_up(self, db: Store) -> None:
        generation, counter, last_seq = search_index.version(db)
        transaction = db._transaction if db._transaction and db._transaction.writing else None
        changed: set[int] = set()
        if self._writer is not None and self._writer is not transaction:
            # What was read inside that write has been rolled back, or is not committed yet.
            changed, self._counter = self._unconfirmed, self._confirmed
            self._writer, self._unconfirmed = None, set()
        fresh = generation != self._generation or not 0 <= self._counter <= counter
        if not fresh and counter > self._counter:
            changed |= search_index.changed_since(db, self._counter)
        # Should a read fail half-way, the next call starts over.
        self._generation = None
        if fresh or len(changed) > _RELOAD_AFTER:
            self._load(db, last_seq)
        elif changed:
            self._replace(db, changed)
        self._generation, self._counter = generation, counter
        if transaction is None:
            self._confirmed = counter
        else:
            self._unconfirmed |= changed
            if self._writer is None:
                self._writer = transaction
                transaction.after_commit.append(lambda: self._confirm(transaction))

    def _confirm(self, transaction: Transaction) -> None:
        with self.lock:
            if self._writer is transaction:
                self._writer, self._unconfirmed, self._confirmed = None, set(), self._counter

    def _load(self, db: Database, last_seq: int) -> None:
        self._reset()
        self._reserve_seqs(last_seq)
        for page in search_index.pages(last_seq):
            if found := sorted(search_index.described(db, self.workspace_ids, self.space, page)):
                self._write(self.size, found)

    def _replace(self, db: Database, seqs: set[int]) -> None:
        self._reserve_seqs(max(seqs))
        by_seq: dict[int, list[Row]] = {}
        for row in sorted(search_index.described(db, self.workspace_ids, self.space, seqs)):
            by_seq.setdefault(row[0] // PER_MEMORY, []).append(row)
        appended = []
        for seq in sorted(seqs):
            first, count, found = self._first[seq] - 1, self._count[seq], by_seq.get(seq, [])
            if count and count == len(found):
                self._write(int(first), found)
                continue
            if count:
                self["alive"][first : first + count] = False
                self._signs[:, first : first + count] = 0
                self._first[seq] = self._count[seq] = 0
            appended += found
        if appended:
            self._write(self.size, appended)
        for sight in self._sights.values():
            if len(sight.stale) <= _RELOAD_AFTER:
                sight.stale |= seqs

    def _write(self, at: int, found: list[Row]) -> None:
        end = at + len(found)
        self.size = max(self.size, end)
        self._signs = _grown(self._signs, end)
        *plain, names, in_document, episodic, bits = zip(*found, strict=True)
        threads = [self.threads.setdefault(name, len(self.threads)) for name in names]
        embedded = [signs is not None for signs in bits]
        values = (*plain, threads, in_document, episodic, embedded, True)
        for name, column in zip(_COLUMNS, values, strict=True):
            self._columns[name] = _grown(self._columns[name], end)
            self._columns[name][at:end] = column
        if words := len(self._signs):
            blank = bytes(words * 8)
            joined = b"".join([signs or blank for signs in bits])
            self._signs[:, at:end] = np.frombuffer(joined, np.uint64).reshape(-1, words).T
        seqs, first, count = np.unique(
            self["id"][at:end] // PER_MEMORY, return_index=True, return_counts=True
        )
        self._first[seqs], self._count[seqs] = at + first + 1, count

    def _reserve_seqs(self, last: int) -> None:
        self._first, self._count = _grown(self._first, last + 1), _grown(self._count, last + 1)

    def _crossed(self, since: float, until: float) -> list[int]:
        """The memories that began or ended in between, which no write announces."""
        begun, ended = self["valid_from"], self["valid_to"]
        crossed = ((begun >= since) & (begun <= until)) | ((ended >= since) & (ended <= until))
        return list((self["id"][crossed] // PER_MEMORY).tolist())


@contextmanager
def current(ctx: Context, view: View, space: str) -> Iterator[Mirror]:
    """The mirror for a view, level with one snapshot of the store and held for this thread."""
    mirror = ctx.once(_Mirrors).get(view.workspace_ids, space)
    # A snapshot begins at its first read, so each holder of the lock sees a later one.
    with ctx.db.snapshot(), mirror.lock:
        mirror.catch_up(ctx.db.unlimited)
        yield mirror


def best(scores: Floats, limit: int, floor: float = -np.inf) -> Rows:
    """Where the highest scores above the floor are, highest first."""
    if len(scores) > 64 * limit:
        # A sample gives a bar that the best must clear, which spares partitioning them all.
        floor = max(floor, float(np.partition(scores[::16], -limit)[-limit]) - 1e-6)
    places = np.flatnonzero(scores > floor)
    if len(places) > limit:
        bar = np.partition(scores[places], -limit)[-limit]
        places = places[scores[places] >= bar]
    # Among equals the later row comes first, which is the newer memory.
    return places[np.argsort(scores[places], kind="stable")[::-1][:limit]]


def rarity(holders: NDArray[Any], total: int) -> Floats:
    """BM25's inverse document frequency."""
    return np.asarray(np.log1p((total - holders + 0.5) / (holders + 0.5)), np.float32)


def similar(
    ctx: Context, prepared: Prepared, view: View, limit: int
) -> list[tuple[int, float | None]]:
    """Each memory's `seq` and cosine, likest first. A long memory is compared by its opening."""
    own = prepared.passages[0].terms.split()
    wanted = ([term for term in own if term not in terms.STOP_WORDS] or own)[:_TERMS]
    with current(ctx, view, prepared.space) as index:
        visible = index.visible(ctx.db, view)
        holders = index.holding(ctx.db, wanted, visible)
        weights = rarity(np.array([len(rows) for rows in holders]), int(visible.sum()))
        scores = np.zeros(index.size, np.float32)
        for rows, weight in zip(holders, weights / max(weights.sum(), 1e-9), strict=True):
            scores[rows] += weight
        # A long passage holds many terms by chance.
        length = prepared.passages[0].length + 4
        scores *= np.minimum(np.sqrt(length / (index["length"] + np.float32(1))), 1)
        if not (prepared.vectors and prepared.readable):
            seqs = index["id"][best(scores, 4 * limit, 0)] // PER_MEMORY
            return [(seq, None) for seq in list(dict.fromkeys(seqs.tolist()))[:limit]]
        stored = prepared.vectors[0].sentence
        sentence = np.frombuffer(stored, "<f2").astype(np.float32)
        likeness = np.where(index["embedded"], index.agreement(sentence), scores)
        rows = best((scores + 2 * likeness) * visible, 4 * limit, 0)
        shared: dict[int, float] = dict(
            zip(index["id"][rows].tolist(), scores[rows].tolist(), strict=True)
        )
        found = search_index.vectors(ctx.db, prepared.space, shared, stored)
    values = vectors.cosines(sentence, [row[2] for row in found]).clip(-1, 1).tolist()
    cosines: dict[int, float] = {row[0]: value for row, value in zip(found, values, strict=True)}
    likest: dict[int, float | None] = {}
    blend = {id_: share + 2 * cosines.get(id_, share) for id_, share in shared.items()}
    for id_ in sorted(blend, key=lambda id_: -blend[id_]):
        likest.setdefault(id_ // PER_MEMORY, cosines.get(id_))
    return list(likest.items())[:limit]


class _Sight:
    """Which memories one view sees, by `seq`, and which must be asked about again."""

    def __init__(self, seen: Flags, moment: float) -> None:
        self.seen = seen
        self.moment = moment
        self.stale: set[int] = set()
        self.rows: Flags | None = None


class _Mirrors:
    def __init__(self, _: Context) -> None:
        self._lock = threading.Lock()
        self._held: dict[object, Mirror] = {}

    def get(self, workspace_ids: tuple[str, ...] | None, space: str) -> Mirror:
        with self._lock:
            mirror = self._held.pop((workspace_ids, space), None) or Mirror(workspace_ids, space)
            _keep(self._held, (workspace_ids, space), mirror, _MIRRORS)
        return mirror


def _numbers(joined: str) -> Rows:
    return np.fromstring(joined, np.int64, sep=",") if joined else np.zeros(0, np.int64)


def _grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    length = array.shape[-1]
    if length >= size:
        return array
    larger = np.zeros((*array.shape[:-1], max(size, length + length // 4 + 64)), array.dtype)
    larger[..., :length] = array
    return larger


def _keep(recent: dict[Any, Any], key: object, value: object, most: int) -> None:
    recent[key] = value
    if len(recent) > most:
        del recent[next(iter(recent))]
