"""The store in one SQLite file, which many processes share."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import apsw

from forelore import sqlite_file
from forelore.errors import BusyError, UnavailableError
from forelore.store.database import Params, Row, Store
from forelore.text import new_id

_TRY_WRITE = "PRAGMA busy_timeout = 0; BEGIN IMMEDIATE"


class SQLite(Store):
    engine = "sqlite"

    def __init__(self, path: Path, key: str | None) -> None:
        super().__init__()
        self.path = path
        self.key = key
        self.backup_dir = path.with_name(f"{path.name}.backups")
        self._spool_dir = path.with_name(f"{path.name}.spool")

    def use_wal(self) -> None:
        with self._started("SELECT 1", ()) as (connection, _), self._explained():
            sqlite_file.use_wal(connection)

    def create(self, statements: str) -> None:
        self.run(statements)

    def tables(self) -> list[str]:
        return self.column("SELECT name FROM sqlite_schema WHERE type = 'table'")

    def spool(self, entry_id: str, entry: str) -> None:
        # A store on a read-only or full disk can still be recalled from.
        with suppress(OSError):
            self._spool_dir.mkdir(mode=0o700, exist_ok=True)
            partial = self._spool_dir / f"{entry_id}.part"
            partial.write_text(entry, encoding="utf-8")
            partial.replace(partial.with_suffix(".json"))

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
        if target.exists():
            raise UnavailableError(f"{target} exists already. Name a new file.")
        try:
            with self._explained(), closing(sqlite_file.connect(target, self.key)) as copy:
                with closing(self._connect()) as source, copy.backup("main", source, "main") as job:
                    job.step()
                copy.pragma("journal_mode", "delete")
                if copy.pragma("quick_check") != "ok":
                    raise UnavailableError(f"{self.path} is corrupt, so it cannot be backed up.")
        except BaseException:
            _remover(target)()
            raise
        return target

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

    def rekey(self, key: str, *, wal: bool = True) -> None:
        self.check_alone()
        self.close()
        with self._explained(), closing(self._connect()) as connection:
            sqlite_file.apply_key(connection, key, "rekey")
            if wal:
                sqlite_file.use_wal(connection)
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
            connection.execute(
                "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON;"
                "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16000;"
                "PRAGMA journal_size_limit = 67108864"
            ).fetchall()
        return connection

    def _name(self) -> Path | str:
        return self.path

    def _execute(self, connection: apsw.Connection, sql: str, params: Params) -> list[Row]:
        try:
            return connection.execute(sql, params).fetchall()
        except apsw.Error:
            with self._explained():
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
        return True

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except apsw.Error as error:
            if explained := sqlite_file.explain(error, self._name()):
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

    def spool(self, entry_id: str, entry: str) -> None:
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


def _remover(path: Path) -> Any:
    def remove() -> None:
        with suppress(OSError):
            path.unlink()

    return remove
