"""The index's file: passages, and the pages and commits that they came from.

It holds every branch that was looked at. Only a view says which passages a checkout has.
"""

import functools
import hashlib
import json
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import apsw

from forelore import sqlite_file, terms
from forelore.context import Context
from forelore.git.cache import DAMAGE, discard, file_name, open_cache, open_file, open_in_memory
from forelore.git.checkout import Checkout
from forelore.git.damage import was_reset
from forelore.knowledge.passages import Kind, Part, passage_id
from forelore.store import marks

# The comment is part of the cache's name: change it when pages or commits are read differently.
# A source's key is a commit's id, or a blob's id and a path. `about` is the rest of what it says.
# The versions of a page share their passages, so an edit keeps the vectors of the others.
SCHEMA = """
    -- reading 8
    CREATE TABLE meta (name TEXT PRIMARY KEY, value NOT NULL);
    CREATE TABLE sources (
        number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, time REAL,
        is_screened INTEGER NOT NULL, unused_since REAL, passages TEXT NOT NULL,
        marks TEXT NOT NULL, about TEXT NOT NULL
    );
    CREATE TABLE passages (
        number INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB NOT NULL UNIQUE, id TEXT NOT NULL,
        kind TEXT NOT NULL, path TEXT NOT NULL, commit_id TEXT NOT NULL, why TEXT NOT NULL,
        length INTEGER NOT NULL, time REAL NOT NULL, version TEXT NOT NULL,
        citation TEXT NOT NULL, title TEXT NOT NULL, text TEXT NOT NULL
    );
    CREATE INDEX passages_by_id ON passages (id);
    CREATE VIRTUAL TABLE passage_terms USING fts5 (
        title, text, stems, tokenize = "ascii tokenchars '-_./:@''>+#'"
    );
    INSERT INTO passage_terms (passage_terms, rank) VALUES ('secure-delete', 1);
    CREATE TABLE vectors (
        passage INTEGER NOT NULL, space TEXT NOT NULL, bits BLOB NOT NULL, sentence BLOB NOT NULL,
        words BLOB NOT NULL, PRIMARY KEY (passage, space)
    );
    CREATE TRIGGER passage_goes AFTER DELETE ON passages BEGIN
        DELETE FROM passage_terms WHERE rowid = old.number;
        DELETE FROM vectors WHERE passage = old.number;
    END;
    CREATE TABLE listings (root TEXT PRIMARY KEY, listing TEXT NOT NULL);
    CREATE TABLE walks (
        root TEXT PRIMARY KEY, head TEXT NOT NULL, shallow TEXT NOT NULL, frontier TEXT NOT NULL,
        commits BLOB NOT NULL, passages BLOB NOT NULL
    )
"""
AMONG = "IN (SELECT value FROM json_each(?))"
HAS_STEMS = "#"
"""A term of every passage that has stems of its own language."""


class Row(NamedTuple):
    """A passage, ready to be written."""

    digest: bytes
    values: tuple[object, ...]
    terms: tuple[str, str, str]


class Source(NamedTuple):
    """A page or a commit, ready to be written."""

    key: str
    time: float | None
    is_screened: bool
    """Whether something that is withheld was taken out of it."""
    passages: Sequence[Row | bytes]
    """A digest stands for a passage that the cache has."""
    marks: str
    about: object


class Cache:
    """One connection, which threads take in turn."""

    def __init__(self, connection: apsw.Connection) -> None:
        self._db, self._lock = connection, threading.RLock()
        self.path = connection.filename
        self._inode = _inode(self.path)
        connection.pragma("secure_delete", True)

    @classmethod
    def of(cls, ctx: Context, checkout: Checkout) -> "Cache":
        # A store that leaves nothing on the disk has no index there for an erasure to miss.
        if ctx.settings.db == ":memory:":
            return cls(open_in_memory(SCHEMA))
        folder = ctx.settings.cache_dir
        return cls(open_cache(checkout, folder, ctx.cache_key, _name(ctx), SCHEMA))

    @classmethod
    def at(cls, ctx: Context, path: Path) -> "Cache":
        return cls(open_file(path, ctx.cache_key, SCHEMA))

    @property
    def is_gone(self) -> bool:
        return bool(self.path) and _inode(self.path) != self._inode

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def rows(self, sql: str, *values: Any) -> list[Any]:
        with self._using():
            return self._db.execute(sql, values).fetchall()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction. Do what takes time before it."""
        with self._using():
            self._db.execute("BEGIN IMMEDIATE")
            try:
                yield
                self._db.execute("COMMIT")
            finally:
                if self._db.in_transaction:
                    self._db.execute("ROLLBACK")

    def get(self, name: str, default: Any = "") -> Any:
        found = self.rows("SELECT value FROM meta WHERE name = ?", name)
        return found[0][0] if found else default

    def put(self, name: str, value: str | float) -> None:
        self.rows("INSERT OR REPLACE INTO meta VALUES (?, ?)", name, value)

    def advance(self, name: str = "changes") -> None:
        """`changes` counts what may change a view, and `removals` what may undo work in hand."""
        self.put(name, self.get(name, 0) + 1)

    def newest(self) -> tuple[int, int]:
        """Sources and passages that are added from now on get higher numbers than these."""
        sql = "SELECT COALESCE(MAX(number), 0) FROM {}"
        return self.rows(sql.format("sources"))[0][0], self.rows(sql.format("passages"))[0][0]

    def known(self, digests: Iterable[bytes]) -> set[bytes]:
        sql = "SELECT digest FROM passages WHERE digest IN (SELECT unhex(value) FROM json_each(?))"
        return {one for (one,) in self.rows(sql, json.dumps([one.hex() for one in digests]))}

    def add(self, source: Source) -> None:
        """Inside `writing`. Another process may have added it meanwhile."""
        if self.rows("SELECT 1 FROM sources WHERE key = ?", source.key):
            return
        numbers = json.dumps(list(dict.fromkeys(map(self._number, source.passages))))
        values = (*source[:3], numbers, source.marks, json.dumps(source.about))
        self.rows("INSERT INTO sources VALUES (NULL, ?, ?, ?, NULL, ?, ?, ?)", *values)

    def remove(self, numbers: Sequence[int]) -> None:
        """Inside `writing`: these sources, and the passages that no other has."""
        if not numbers:
            return
        held = "SELECT value FROM sources, json_each(sources.passages)"
        self.rows(f"DELETE FROM sources WHERE number {AMONG}", json.dumps(numbers))
        self.rows(f"DELETE FROM passages WHERE number NOT IN ({held})")
        self.advance()
        self.advance("removals")

    def holding(self, wanted: set[str]) -> list[int]:
        """The sources that have a sentence with one of these marks."""
        rows = self.rows("SELECT number, marks FROM sources") if wanted else []
        return [number for number, own in rows if not wanted.isdisjoint(own.split())]

    def empty_log(self) -> bool:
        """Deleted text is overwritten in the file, but the log has it until this succeeds."""
        return not self.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]

    def _number(self, row: Row | bytes) -> int:
        digest = row if isinstance(row, bytes) else row.digest
        found = self.rows("SELECT number FROM passages WHERE digest = ?", digest)
        if found or isinstance(row, bytes):
            return int(found[0][0])
        self.rows(f"INSERT INTO passages VALUES (NULL{', ?' * 12})", digest, *row.values)
        number = self._db.last_insert_rowid()
        sql = "INSERT INTO passage_terms (rowid, title, text, stems) VALUES (?, ?, ?, ?)"
        self.rows(sql, number, *row.terms)
        return number

    @contextmanager
    def _using(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except DAMAGE as error:
                self._db.close()
                self._inode = -1
                with suppress(OSError):
                    discard(self.path)
                raise was_reset() from error
            except apsw.ConnectionClosedError as error:
                raise was_reset() from error
            except apsw.Error as error:
                raise sqlite_file.explain(error, self.path) or error from error


def files_of(ctx: Context, *, every: bool = False) -> list[Path]:
    """The caller's index of each repository or, with `every`, all that were made for this store."""
    name = f"{_name(ctx).rpartition('-')[0]}-*.db"
    name = name if every else file_name(_name(ctx), SCHEMA, ctx.cache_key)
    return sorted(ctx.settings.cache_dir.glob(f"repos/*/{name}"))


def _name(ctx: Context) -> str:
    """What is withheld differs by store, and by the workspaces that a token reaches."""
    store = ctx.settings.db
    place = store if "://" in store else Path(store).expanduser().resolve()
    return f"knowledge-{_digest(str(place))}-{_digest(sorted(ctx.caller.workspaces or ()))}"


@functools.lru_cache(maxsize=4096)
def marks_of(text: str) -> str:
    """A passage's id needs them, and so do its source and each later version of that."""
    return marks.of(text)


def digest_of(origin: str, part: Part) -> bytes:
    return hashlib.sha256(ascii((origin, *part)).encode()).digest()[:16]


def row_of(kind: Kind, origin: str, part: Part, why: str = "") -> Row:
    """`origin` is a page's path, or a commit's id."""
    path, commit = ("", origin) if kind == "commit" else (origin, "")
    title, text = list(terms.split(part.title)), list(terms.split(part.text))
    stems = terms.own_stems(f"{part.title} {part.text}")
    length = sum(term.kind != "stop" for term in text)
    values = (passage_id(path, part, marks_of(part.text)), kind, path, commit, why, length)
    return Row(
        digest_of(origin, part),
        (*values, part.time, part.version, part.citation, part.title, part.text),
        (
            " ".join(term.text for term in title),
            " ".join(term.text for term in text),
            " ".join([HAS_STEMS, *stems]) if stems else "",
        ),
    )


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:8]


def _inode(path: str) -> int:
    with suppress(OSError):
        return os.stat(path).st_ino  # noqa: PTH116
    return 0
