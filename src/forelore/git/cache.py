"""The disposable per-repository caches. They hold only what the checkout or git gave."""

import hashlib
import os
from pathlib import Path

import apsw

from forelore import sqlite_file
from forelore.errors import UnavailableError
from forelore.git.checkout import Checkout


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
        except (apsw.NotADBError, apsw.CorruptError):
            discard(path)
            return _open(path, key, schema)
    except (OSError, UnavailableError, apsw.Error):
        return open_in_memory(schema)


def open_in_memory(schema: str) -> apsw.Connection:
    return _open(":memory:", None, schema)


def discard(path: Path | str) -> None:
    """Delete a damaged cache, which must be closed."""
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
