"""What a process keeps in memory of the index: 100 to 200 bytes a passage, and no text.

A mirror holds some workspaces' passages and follows the store by its change counter. For each
view it remembers which rows the store's visibility rule lets through. Callers share mirrors, so
they are filled from the whole store; what they point to is then loaded as the caller.
"""

import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forelore.context import Context
from forelore.models.embedder import Floats
from forelore.records import View
from forelore.search import vectors
from forelore.search.directory import Directory
from forelore.search.postings import Postings
from forelore.store import search_index, workspaces
from forelore.store.database import Database, Row, Store, Transaction
from forelore.store.schema import PER_MEMORY
from forelore.store.visibility import ANY_SESSION

Rows = NDArray[np.int64]
Flags = NDArray[np.bool_]

# Past so many mirrors, the least used go once all have so many rows, or are too many in any case.
_FEW_MIRRORS, _MOST_ROWS, _MOST_MIRRORS = 8, 5_000_000, 1_000
_VIEWS = 64
_PAGE = 50_000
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
    "wording": np.int64,  # A hash of its terms, where the mirror has those.
    "alive": np.bool_,
}


class Mirror:
    def __init__(self, workspace_ids: tuple[str, ...] | None, space: str, *, terms: bool) -> None:
        self._has_terms = terms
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
        self._directory, self._postings = Directory(), Postings()
        self._last_event = 0.0
        """The latest time at which any memory begins or ends."""
        self._sights: dict[View, _Sight] = {}

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: self.size]

    def visible(self, db: Database, view: View) -> Flags:
        """For each row, whether the view sees it."""
        now, db = time.time(), db.unlimited
        sight = self._sights.pop(view, None)
        if sight is None and view.session_id not in (None, ANY_SESSION):
            # A new session sees what all do, so only its own memories are asked about.
            sight = _Sight(self.visible(db, view._replace(session_id=None)).copy(), now)
            sight.stale.update(search_index.seqs_in_session(db, view.session_id))
        if sight is not None and view.valid_at is None and view.known_at is None:
            sight.stale.update(self._crossed(*sorted((sight.moment, now))))
        if sight is None or len(sight.stale) > _RELOAD_AFTER:
            sight = _Sight(np.zeros(self.size, bool), now)
            sight.rows[self._directory.rows(_numbers(search_index.visible_seqs(db, view)))] = True
        elif sight.stale:
            seen = _numbers(search_index.visible_seqs(db, view, sight.stale))
            sight.rows = _grown(sight.rows, self.size)[: self.size] & self["alive"]
            sight.rows[self._directory.rows(np.fromiter(sight.stale, np.int64))] = False
            sight.rows[self._directory.rows(seen)] = True
            sight.stale = set()
        sight.moment = now
        self._sights[view] = sight
        if len(self._sights) > _VIEWS:
            del self._sights[next(iter(self._sights))]
        return sight.rows

    def holding(
        self, db: Database, terms: Sequence[str], visible: Flags, most: int | None = None
    ) -> list[Rows]:
        """For each term, the visible rows that have it; none if there are more than `most`."""
        if self._has_terms:
            holders = self._postings.of(terms)
        else:
            ids = map(_numbers, search_index.postings(db, terms))
            holders = list(map(self._directory.rows_of_passages, ids))
        seen = (rows[visible[rows]] for rows in holders)
        return [rows if most is None or len(rows) <= most else rows[:0] for rows in seen]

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
        generation, counter = search_index.version(db)
        transaction = db._transaction if db._transaction and db._transaction.writing else None
        changed: set[int] = set()
        if self._writer is not None and self._writer is not transaction:
            # What was read inside that write has been rolled back, or is not committed yet.
            changed, self._counter = self._unconfirmed, self._confirmed
            self._writer, self._unconfirmed = None, set()
        fresh = generation != self._generation or not 0 <= self._counter <= counter
        # A writer's own changes may not have been counted yet.
        if not fresh and (counter > self._counter or transaction):
            changed |= self._concerned(search_index.changed_since(db, self._counter))
        # Should a read fail half-way, the next call starts over.
        self._generation = None
        if fresh or len(changed) > _RELOAD_AFTER:
            self._load(db)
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

    def _concerned(self, changes: list[Row]) -> set[int]:
        """Of the store's changed memories, those that are here or belong here."""
        own = self.workspace_ids
        _, counts = self._directory.find(np.array([seq for seq, _ in changes], np.int64))
        return {
            seq
            for (seq, workspace_id), count in zip(changes, counts.tolist(), strict=True)
            if count or own is None or workspace_id in own
        }

    def _described(self, db: Database, seqs: Collection[int] | range) -> list[Row]:
        ids, terms = self.workspace_ids, self._has_terms
        return sorted(search_index.described(db, ids, self.space, seqs, terms=terms))

    def _load(self, db: Database) -> None:
        self._reset()
        seqs = np.sort(_numbers(search_index.seqs_in(db, self.workspace_ids)))
        for start in range(0, len(seqs), _PAGE):
            page = seqs[start : start + _PAGE]
            span = range(page[0], page[-1] + 1)
            self._append(self._described(db, span if len(span) < 2 * len(page) else page.tolist()))

    def _replace(self, db: Database, seqs: set[int]) -> None:
        by_seq: dict[int, list[Row]] = {}
        for row in self._described(db, seqs):
            by_seq.setdefault(row[0] // PER_MEMORY, []).append(row)
        appended, ordered = [], sorted(seqs)
        places = self._directory.find(np.array(ordered, np.int64))
        for seq, first, count in zip(ordered, *places, strict=True):
            found, rows = by_seq.get(seq, []), slice(first, first + count)
            if count and self["wording"][rows].tolist() == [hash(row[-1]) for row in found]:
                self._write(int(first), found)
                continue
            if count:
                self["alive"][rows], self._signs[:, rows] = False, 0
                self._directory.drop(seq)
            appended += found
        self._append(appended)
        for sight in self._sights.values():
            if len(sight.stale) <= _RELOAD_AFTER:
                sight.stale |= seqs

    def _append(self, found: list[Row]) -> None:
        if not found:
            return
        at = self.size
        self._write(at, found)
        self._directory.put(at, self["id"][at:])
        if self._has_terms:
            self._postings.add(at, [row[-1] for row in found])

    def _write(self, at: int, found: list[Row]) -> None:
        end = at + len(found)
        self.size = max(self.size, end)
        self._signs = _grown(self._signs, end)
        *plain, names, in_document, episodic, bits, wordings = zip(*found, strict=True)
        threads = [self.threads.setdefault(name, len(self.threads)) for name in names]
        embedded = [signs is not None for signs in bits]
        values = (*plain, threads, in_document, episodic, embedded, list(map(hash, wordings)), True)
        for name, column in zip(_COLUMNS, values, strict=True):
            self._columns[name] = _grown(self._columns[name], end)
            self._columns[name][at:end] = column
        if words := len(self._signs):
            blank = bytes(words * 8)
            joined = b"".join([signs or blank for signs in bits])
            self._signs[:, at:end] = np.frombuffer(joined, np.uint64).reshape(-1, words).T
        times = np.concatenate([self["valid_from"][at:end], self["valid_to"][at:end]])
        self._last_event = times[times < search_index.ENDLESS].max(initial=self._last_event)

    def _crossed(self, since: float, until: float) -> list[int]:
        """The memories that began or ended in between, which no write announces."""
        if since > self._last_event:
            return []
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


def serve_many(ctx: Context) -> None:
    """For a team's server: mirrors hold the terms too, which takes longer to load."""
    ctx.once(_Mirrors).serve_many = True


def preload(ctx: Context, space: str, stopped: threading.Event) -> None:
    """The workspace that was written to last and, in a team's server, all that have room."""
    mirrors, wanted = ctx.once(_Mirrors), list(search_index.busiest_workspace(ctx.db))
    if mirrors.serve_many:
        wanted += [one.id for one in workspaces.every(ctx.db)]
    for workspace_id in dict.fromkeys(wanted):
        if stopped.is_set() or mirrors.is_full:
            return
        with current(ctx, View((workspace_id,)), space):
            pass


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


class _Sight:
    """Which rows one view sees, and the `seq`s that must be asked about again."""

    def __init__(self, rows: Flags, moment: float) -> None:
        self.rows = rows
        self.moment = moment
        self.stale: set[int] = set()


class _Mirrors:
    def __init__(self, _: Context) -> None:
        self.serve_many = False
        self._lock = threading.Lock()
        self._held: dict[object, Mirror] = {}

    def get(self, workspace_ids: tuple[str, ...] | None, space: str) -> Mirror:
        with self._lock:
            mirror = self._held.pop((workspace_ids, space), None)
            while self.is_full:
                del self._held[next(iter(self._held))]
            mirror = mirror or Mirror(workspace_ids, space, terms=self.serve_many)
            self._held[workspace_ids, space] = mirror
        return mirror

    @property
    def is_full(self) -> bool:
        held = list(self._held.values())
        if len(held) < _FEW_MIRRORS:
            return False
        return len(held) >= _MOST_MIRRORS or sum(one.size for one in held) > _MOST_ROWS


def _numbers(joined: str) -> Rows:
    return np.fromstring(joined, np.int64, sep=",") if joined else np.zeros(0, np.int64)


def _grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    length = array.shape[-1]
    if length >= size:
        return array
    larger = np.zeros((*array.shape[:-1], max(size, length + length // 4 + 64)), array.dtype)
    larger[..., :length] = array
    return larger
