"""The disposable per-repository caches. They hold only what the checkout or git gave."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import apsw

from forelore import sqlite_file
from forelore.errors import UnavailableError
from forelore.git.checkout import Checkout
from forelore.git.damage import UNREADABLE
from forelore.version import __version__

DAMAGE = (apsw.CorruptError, apsw.NotADBError, *UNREADABLE)

_ENTRIES = f"""
-- {__version__}
CREATE TABLE entries (key TEXT PRIMARY KEY, value NOT NULL)
"""


class Entries:
    """A cache of values by key, which is opened on first use.

    A call must neither fail nor wait over it: what is not kept is worked out again. The oldest
    entries are dropped past `most`, but for those whose key starts with `LASTING`.
    """

    LASTING = "source "

    def __init__(
        self, checkout: Checkout, folder: Path, key: str | None, name: str, most: int
    ) -> None:
        self._place, self._most = (checkout, folder, key, name), most
        self._connection: apsw.Connection | None = None

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def load(self, key: str) -> Any:
        with self._using():
            return json.loads(self.get(key) or "null")
        return None

    def save(self, key: str, value: object) -> None:
        self.put(key, json.dumps(value))

    def get(self, key: str) -> Any:
        with self._using():
            return self._opened.execute("SELECT value FROM entries WHERE key = ?", (key,)).get
        return None

    def put(self, key: str, value: str | bytes) -> None:
        with self._using():
            self._opened.execute("INSERT OR REPLACE INTO entries VALUES (?, ?)", (key, value))
            if (newest := self._opened.last_insert_rowid()) % 1000 == 0:
                sql = "DELETE FROM entries WHERE rowid < ? AND key NOT LIKE ?"
                self._opened.execute(sql, (newest - self._most, f"{self.LASTING}%"))

    @contextmanager
    def _using(self) -> Iterator[None]:
        with suppress(apsw.Error, OSError):
            try:
                yield
            except DAMAGE:
                path = self._opened.filename
                self.close()
                self._connection = None
                discard(path)

    @property
    def _opened(self) -> apsw.Connection:
        if self._connection is None:
            self._connection = open_cache(*self._place, _ENTRIES)
            self._connection.set_busy_timeout(50)
        return self._connection


def open_cache(
    checkout: Checkout, folder: Path, key: str | None, name: str, schema: str
) -> apsw.Connection:
    """Open one of a repository's caches, which its worktrees share.

    The file's name covers the schema and the key, so a change of either starts a new cache. A
    damaged file is replaced, and where none can be written the cache lives in memory.
    """
    return open_file(folder_of(checkout, folder) / file_name(name, schema, key), key, schema)


def folder_of(checkout: Checkout, caches: Path) -> Path:
    return caches / "repos" / _digest(os.fsencode(checkout.common_dir or checkout.root))


def file_name(name: str, schema: str, key: str | None) -> str:
    return f"{name}-{_digest(f'{schema}{key}'.encode())}.db"


def open_file(path: Path, key: str | None, schema: str) -> apsw.Connection:
    try:
        try:
            return _open(path, key, schema)
        except DAMAGE:
            discard(path)
            return _open(path, key, schema)
    except (OSError, UnavailableError, apsw.Error):
        return open_in_memory(schema)


def open_in_memory(schema: str) -> apsw.Connection:
    return _open(":memory:", None, schema)


def discard(path: Path | str) -> None:
    """Delete a damaged cache, which must be closed. Windows refuses while another has it open."""
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _open(path: Path | str, key: str | None, schema: str) -> apsw.Connection:
    connection = sqlite_file.connect(path, key)
    try:
        connection.pragma("synchronous", "normal")
        if not connection.pragma("user_version"):
            sqlite_file.use_wal(connection)
            connection.execute("BEGIN IMMEDIATE")
            if not connection.pragma("user_version"):
                connection.execute(f"{schema}; PRAGMA user_version = 1").fetchall()
            connection.execute("COMMIT")
    except apsw.Error:
        connection.close()  # Windows cannot delete a file that is open.
        raise
    return connection


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
