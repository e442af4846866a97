"""Opening SQLite files, in clear or in SQLCipher format, for the store and the caches."""

import os
import re
from pathlib import Path

import apsw

from forelore.errors import BusyError, ForeloreError, StoreError, UnavailableError, ValidationError

WAIT_MS = 15_000


def connect(
    path: Path | str, key: str | None = None, *, read_only: bool = False
) -> apsw.Connection:
    """Open a file, which is made owner-only if it is new. Nothing is read from it yet."""
    flags = apsw.SQLITE_OPEN_READONLY
    if not read_only:
        flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE
        if path != ":memory:":
            _create_private(Path(path))
    connection = apsw.Connection(str(path), flags=flags)
    connection.set_busy_timeout(WAIT_MS)
    if key is not None:
        apply_key(connection, key)
    return connection


def connect_unlocked(path: Path, key: str | None) -> apsw.Connection:
    """For reading where nothing can be written, which is also why nobody else is writing."""
    log = Path(f"{path}-wal")
    no_locks = f"vfs=multipleciphers-{'win32' if os.name == 'nt' else 'unix'}-none"
    how = no_locks if log.is_file() and log.stat().st_size else "immutable=1"
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    # SQLite refuses a host, so that of a Windows share goes in the path.
    address = re.sub("^file://(?!/)", "file:////", path.as_uri())
    connection = apsw.Connection(f"{address}?{how}", flags=flags)
    if key is not None:
        apply_key(connection, key)
    # The log's index is then kept in memory.
    connection.execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY").fetchall()
    return connection


def apply_key(connection: apsw.Connection, key: str, pragma: str = "key") -> None:
    # Plain apsw ignores the pragma and would write the file in clear.
    if not hasattr(apsw, "mc_version"):
        raise UnavailableError(
            "Encryption is unavailable because the 'apsw' package has overwritten "
            "'apsw-sqlite3mc'. Uninstall both, then install apsw-sqlite3mc again."
        )
    connection.pragma("cipher", "sqlcipher")
    connection.pragma("legacy", 4)
    connection.pragma(pragma, f"x'{key}'" if re.fullmatch(r"[0-9a-fA-F]{64}", key) else key)


def use_wal(connection: apsw.Connection) -> None:
    """Switch to write-ahead logging. SQLite skips the busy handler for this, so wait here."""
    import time

    deadline = time.monotonic() + WAIT_MS / 1000
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
        except apsw.BusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.005)
        else:
            return


def explain(error: apsw.Error, path: Path | str) -> ForeloreError | None:
    """The error a person can act on, or `None` where the fault is in our own SQL."""
    match error:
        case apsw.BusyError() | apsw.LockedError() | apsw.ProtocolError():
            return BusyError(f"Another process has kept {path} locked. Try again.")
        case apsw.FullError():
            return StoreError(f"The disk that holds {path} is full. Nothing was changed.")
        case apsw.ReadOnlyError() | apsw.PermissionsError():
            return StoreError(f"{path} is read-only. Nothing was changed.")
        case apsw.NotADBError():
            return StoreError(
                f"{path} is not a database, or its key is missing or wrong. "
                "Check FORELORE_DB and FORELORE_DB_KEY_FILE."
            )
        case apsw.CorruptError():
            return StoreError(f"{path} is corrupt. Use 'forelore restore' with a backup.")
        case apsw.CantOpenError():
            return StoreError(
                f"Cannot open or write {path}. Check its permissions, and that its disk is neither "
                "read-only nor full."
            )
        case apsw.IOError():
            return StoreError(
                f"Cannot read or write {path}: the disk may be full. Nothing was changed."
            )
        case apsw.TooBigError():
            return ValidationError("A value is too large to store.")
    return None


def _create_private(path: Path) -> None:
    # Closing any descriptor of an open database would drop this process's locks on it.
    if path.exists():
        return
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except FileExistsError:
        pass
    except OSError as error:
        raise UnavailableError(f"Cannot create {path}: {error.strerror}.") from error
