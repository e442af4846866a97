"""The store in one SQLite file, which many processes share."""

import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import apsw

from forelore import atomic, sqlite_file
from forelore.errors import BusyError, StoreError, UnavailableError
from forelore.store.database import Params, Row, Store
from forelore.text import new_id

if TYPE_CHECKING:
    from tempfile import TemporaryDirectory

_TRY_WRITE = "PRAGMA busy_timeout = 0; BEGIN IMMEDIATE"
_SET_UP = """
PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON;
PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16000; PRAGMA journal_size_limit = 67108864;
PRAGMA checkpoint_fullfsync = ON
"""


class SQLite(Store):
    engine = "sqlite"

    def __init__(self, path: Path, key: str | None) -> None:
        super().__init__()
        self.path = path
        self.key = key
        self.backup_dir = path.with_name(f"{path.name}.backups")
        self._spool_dir = path.with_name(f"{path.name}.spool")
        self._obstacle: apsw.Error | None = None

    @property
    def is_write_protected(self) -> bool:
        return self._obstacle is not None or not os.access(self.path, os.W_OK)

    def use_wal(self) -> None:
        with self._started("SELECT 1", ()) as (connection, _), self._explained():
            sqlite_file.use_wal(connection)

    def create(self, statements: str) -> None:
        self.run(statements)

    def tables(self) -> list[str]:
        return self.column("SELECT name FROM sqlite_schema WHERE type = 'table'")

    def spool(self, workspace_id: str, entry_id: str, entry: str) -> None:
        # A store on a read-only or full disk can still be recalled from.
        with suppress(UnavailableError):
            atomic.write(self._spool_dir / f"{entry_id}.json", entry, durable=False)

    def take_spooled(self) -> list[str]:
        entries = []
        with self.write() as transaction:
            for path in sorted(self._spool_dir.glob("*.json")):
                # The previous writer may be removing it just now.
                with suppress(OSError):
                    entries.append(path.read_text(encoding="utf-8", errors="replace"))
                    transaction.after_commit.append(_remover(path))
        return entries

    def scrub(self) -> list[str]:
        # Moving rows between pages leaves copies that `secure_delete` knows nothing of.
        self.run("VACUUM")
        with self._started("PRAGMA busy_timeout = 2000", ()) as (connection, _):
            ((blocked, _, _),) = self._execute(connection, "PRAGMA wal_checkpoint(TRUNCATE)", ())
        if blocked:
            return [f"{self.path} and its log, while another process is reading: erase again later"]
        return []

    def back_up(self, target: Path | None = None) -> Path:
        """Write a consistent copy, under the same key, and check it."""
        target = target or self.new_backup_path()
        with atomic.draft(target, replace=False) as draft:
            try:
                self.copy_to(draft, self.key)
            except UnavailableError:
                if draft.exists():
                    raise
                raise BusyError("An erasure took the unfinished backup away. Try again.") from None
        return target

    def copy_to(self, empty: Path, key: str | None, source: apsw.Connection | None = None) -> None:
        """`key` is this store's own, unless this one is in clear."""
        with self._explained(empty), closing(sqlite_file.connect(empty, self.key)) as copy:
            with (
                nullcontext(source) if source else closing(self._connect()) as original,
                copy.backup("main", original, "main") as job,
            ):
                job.step()
            copy.pragma("journal_mode", "delete")
            if key and not self.key:
                sqlite_file.apply_key(copy, key, "rekey")
            if copy.pragma("quick_check") != "ok":
                raise UnavailableError(f"{self.path} is corrupt, so it cannot be copied.")

    def new_backup_path(self) -> Path:
        return self.backup_dir / f"{new_id('backup')}.db"

    def is_readable(self) -> bool:
        try:
            self.tables()
        except UnavailableError:
            return False
        return True

    def is_sound(self) -> bool:
        try:
            return bool(self.value("PRAGMA quick_check(1)") == "ok")
        except UnavailableError:
            return False

    def check_alone(self) -> None:
        """Leave write-ahead logging, which SQLite allows only with the file to itself."""
        self.close()
        try:
            self.run("PRAGMA busy_timeout = 500; PRAGMA journal_mode = DELETE")
        except BusyError:
            raise BusyError(
                f"Another process has {self.path} open. Stop your agents and servers first."
            ) from None

    def encrypt(self, key: str, *, wal: bool = False) -> None:
        """Through a copy, since a file that is killed halfway would be under two keys."""
        self.check_alone()
        self.close()
        with (
            self._explained(),
            closing(self._connect()) as lock,
            atomic.draft(self.path.resolve()) as draft,
        ):
            # Whoever comes to write meanwhile is refused afterwards, as the file has moved.
            lock.execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT").fetchall()
            self.copy_to(draft, key, lock)
            if wal:
                # Not afterwards: a process that still has the old file would take the journal
                # of that switch for its own.
                with closing(SQLite(draft, key)) as copy:
                    copy.use_wal()
            if os.name == "nt":
                lock.close()  # It cannot replace a file that is open.
        self.key = key

    def overwrite_from(self, backup: "SQLite") -> None:
        """Take another store's content in one transaction, so open processes simply follow."""
        with (
            self._explained(),
            closing(backup._connect()) as source,
            closing(self._connect()) as target,
            target.backup("main", source, "main") as job,
        ):
            job.step()

    def _connect(self) -> apsw.Connection:
        with self._explained():
            connection = sqlite_file.connect(self._name(), self.key)
            try:
                connection.execute(_SET_UP).fetchall()
            except (apsw.CantOpenError, apsw.ReadOnlyError, apsw.IOError, apsw.FullError) as error:
                # Even a reader needs room for the log's index, unless it does without locks.
                connection.close()
                self._obstacle = error
                return sqlite_file.connect_unlocked(self.path, self.key)
        self._obstacle = None
        return connection

    def _name(self) -> Path | str:
        return self.path

    def _execute(self, connection: apsw.Connection, sql: str, params: Params) -> list[Row]:
        try:
            return connection.execute(sql, params).fetchall()
        except apsw.Error as error:
            with self._explained():
                if self._obstacle and isinstance(error, apsw.ReadOnlyError):
                    raise self._obstacle from error
                raise
        finally:
            if sql is _TRY_WRITE:
                connection.set_busy_timeout(sqlite_file.WAIT_MS)

    def _execute_many(self, connection: apsw.Connection, sql: str, rows: list[Params]) -> None:
        with self._explained():
            connection.executemany(sql, rows).fetchall()

    def _begin_write(self, *, wait: bool) -> str:
        return "BEGIN IMMEDIATE" if wait else _TRY_WRITE

    def _begin_read(self) -> str:
        return "BEGIN"

    def _is_broken(self, connection: apsw.Connection) -> bool:
        return False

    def _reset(self, connection: apsw.Connection) -> bool:
        connection.set_busy_timeout(sqlite_file.WAIT_MS)
        if connection.in_transaction:
            self._execute(connection, "ROLLBACK", ())
        # One without locks would not notice when writing is possible again.
        return not (self._obstacle and connection.readonly("main"))

    @contextmanager
    def _explained(self, path: Path | None = None) -> Iterator[None]:
        try:
            yield
        except apsw.Error as error:
            if explained := sqlite_file.explain(error, path or self._name()):
                raise explained from error
            raise


class InMemory(SQLite):
    """A store that ends with its process. Threads take turns on its one connection."""

    def __init__(self) -> None:
        super().__init__(Path("memory"), None)
        self._turn = threading.RLock()
        self._spooled: dict[str, str] = {}

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._turn:
            yield

    def spool(self, workspace_id: str, entry_id: str, entry: str) -> None:
        with self._turn:
            self._spooled[entry_id] = entry

    def take_spooled(self) -> list[str]:
        with self.write() as transaction:
            taken = dict(self._spooled)
            transaction.after_commit.append(lambda: [self._spooled.pop(key, "") for key in taken])
        return list(taken.values())

    def _name(self) -> str:
        return ":memory:"

    @contextmanager
    def _started(self, sql: str, params: Params) -> Iterator[tuple[Any, list[Row]]]:
        with self._turn, super()._started(sql, params) as started:
            yield started


class Stopgap(SQLite):
    """A copy of a store in a temporary folder, which is read-only once it has a `refusal`."""

    def __init__(self, store: SQLite, folder: "TemporaryDirectory[str]") -> None:
        super().__init__(Path(folder.name, store.path.name), store.key)
        self._folder, self.refusal = folder, ""
        store.back_up(self.path)

    def close(self) -> None:
        super().close()
        if self.refusal:  # Hooks and servers end without running finalizers.
            self._folder.cleanup()

    def _begin_write(self, *, wait: bool) -> str:
        if self.refusal:
            raise StoreError(self.refusal)
        return super()._begin_write(wait=wait)

    def _connect(self) -> apsw.Connection:
        connection = super()._connect()
        connection.pragma("query_only", bool(self.refusal))
        return connection


def open_either(path: Path, key: str | None) -> SQLite:
    """Under the key, unless the file is in clear. SQLite is asked, because a look of our own at the
    file would drop this process's locks on it."""
    keyed = SQLite(path, key)
    if key is None or not path.is_file() or keyed.is_readable():
        return keyed
    clear = SQLite(path, None)
    return clear if clear.is_readable() else keyed


def _remover(path: Path) -> Any:
    def remove() -> None:
        with suppress(OSError):
            path.unlink()

    return remove
