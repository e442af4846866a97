"""The store on PostgreSQL with pgvector, which many servers share.

A writer has the whole store to itself, or shares it and has one workspace to itself. The latter
holds no counter while it works, since others would wait for that. Its changes get their counts as
it commits, so counts follow commit order and whoever catches up by them misses nothing.
"""

import functools
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg import errors
from psycopg.pq import TransactionStatus

from forelore.errors import BusyError, StoreError, ValidationError
from forelore.store.database import Params, Row, Store, Transaction, Within

Connection = psycopg.Connection[Row]

_STORE_LOCK = int.from_bytes(b"forelor")
_WORKSPACE_LOCKS = int.from_bytes(b"fore") << 32
_UNCOUNTED = 2**62
"""Above every count, so a writer finds its own changes among those since any."""
_PATIENCE = "'15s'"
# Without the probes, a machine that vanishes during a write would keep its lock for two hours.
_SET_UP = f"""
SET lock_timeout = {_PATIENCE}; SET jit = off;
SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4
"""
_OLDEST_PGVECTOR = (0, 7)
"""The first that has `halfvec`."""
_PGVECTOR = """
SELECT (SELECT extversion FROM pg_extension WHERE extname = 'vector'),
    (SELECT default_version FROM pg_available_extensions WHERE name = 'vector'),
    to_regtype('halfvec') IS NOT NULL
"""
_TYPES = {"INTEGER": "BIGINT", "BLOB": "BYTEA", "TEXT": 'TEXT COLLATE "C"', " WITHOUT ROWID": ""}


class Postgres(Store):
    engine = "postgresql"
    # One for each of a server's threads: a new connection is a new process, with nothing planned.
    most_idle = 32

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = url

    def create(self, statements: str) -> None:
        self.run(
            re.sub("|".join(rf"{name}\b" for name in _TYPES), lambda m: _TYPES[m[0]], statements)
        )

    def make_ready(self) -> None:
        if not (obstacle := self.obstacle(is_new=True)):
            try:
                self.run("CREATE EXTENSION IF NOT EXISTS vector")
            except StoreError as error:
                raise StoreError(
                    f"{str(error).rstrip('.')}. Have a superuser run this in the store's "
                    "database: CREATE EXTENSION vector"
                ) from error
            obstacle = self.obstacle()
        if obstacle:
            raise StoreError(" ".join(obstacle))

    def obstacle(self, *, is_new: bool = False) -> tuple[str, str] | None:
        """Why this database cannot hold every memory, and the fix."""
        if (encoding := self.value("SHOW server_encoding")) != "UTF8":
            return (
                f"The database's encoding is {encoding}, and Forelore needs UTF8.",
                "Use one made with: CREATE DATABASE NAME ENCODING 'UTF8' TEMPLATE template0"
                + "; 'forelore copy' fills it" * (not is_new),
            )
        ((installed, offered, is_in_reach),) = self.rows(_PGVECTOR)
        needed = f"pgvector {'.'.join(map(str, _OLDEST_PGVECTOR))} or newer"
        if not (version := installed or offered):
            return "The PostgreSQL server lacks pgvector.", f"Install {needed} on it."
        if _numbers(version) < _OLDEST_PGVECTOR:
            is_at_hand = _numbers(offered or "") >= _OLDEST_PGVECTOR
            steps = [f"Install {needed} on the server."] * (not is_at_hand)
            steps += ["Run this in the database: ALTER EXTENSION vector UPDATE"] * bool(installed)
            return f"The database has pgvector {version}, and Forelore needs {needed}.", " ".join(
                steps
            )
        if installed and not is_in_reach:
            return (
                "pgvector is in a schema that this role does not search.",
                "Add that schema with: ALTER ROLE NAME SET search_path = public, SCHEMA",
            )
        return None

    def tables(self) -> list[str]:
        return self.column("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")

    def count(self, sql: str, params: Params) -> int:
        if self._workspace_id is None:
            return super().count(sql, params)
        return int(self._aside(sql, params))

    def stamp(self, table: str) -> int | None:
        if not self._transaction or self._workspace_id is None:
            return None
        self._transaction.stamps.append(table)
        return _UNCOUNTED + len(self._transaction.stamps)

    def spool(self, workspace_id: str, entry_id: str, entry: str) -> None:
        sql = "INSERT INTO spool VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING id"
        self._aside(sql, (f"{workspace_id} {entry_id}", entry))

    def take_spooled(self) -> list[str]:
        start = f"{self._workspace_id} " if self._workspace_id else ""
        sql = "DELETE FROM spool WHERE id >= ? AND id < ? RETURNING id, entry"
        return [entry for _, entry in sorted(self.rows(sql, (start, f"{start}\x7f")))]

    def scrub(self) -> list[str]:
        self.run("VACUUM")
        return ["PostgreSQL's write-ahead log, reusable pages, replicas and backups"]

    @property
    def _workspace_id(self) -> str | None:
        return self._transaction.workspace_id if self._transaction else None

    def _aside(self, sql: str, params: Params) -> Any:
        """Commit a statement that is `RETURNING` a value, at once and on another connection.

        It does not wait for the disk. The log is flushed in order, so the next write covers it.
        """
        unhurried = f"{sql}, set_config('synchronous_commit', 'off', true)"
        with self._started(unhurried, params) as (_, rows):
            return rows[0][0] if rows else None

    @contextmanager
    def _locked(self, within: Within | None, *, wait: bool) -> Iterator[Transaction]:
        if within and (workspace_id := within()):
            begin = self._begin_write(wait=wait, workspace_id=workspace_id)
            with self._open(begin, writing=True, workspace_id=workspace_id) as transaction:
                # A move, merge or renaming may have come before the lock.
                if within() == workspace_id:
                    yield transaction
                    return
        with super()._locked(None, wait=wait) as transaction:
            yield transaction

    def _commit(self, transaction: Transaction) -> str:
        """In one message, so that the counter is never held while this process is waited for."""
        if not (count := len(transaction.stamps)):
            return "COMMIT"
        shift = f"(SELECT value FROM counters WHERE name = 'changes') - {_UNCOUNTED + count}"
        steps = (
            f"INSERT INTO counters VALUES ('changes', {count})"
            " ON CONFLICT (name) DO UPDATE SET value = counters.value + excluded.value",
            *(
                f"UPDATE {table} SET changed = changed + ({shift}) WHERE changed > {_UNCOUNTED}"
                for table in sorted(set(transaction.stamps))
            ),
            "COMMIT",
        )
        return "; ".join(steps)

    def _connect(self) -> Connection:
        try:
            connection = psycopg.connect(
                self._url, autocommit=True, connect_timeout=10, client_encoding="utf8"
            )
        except psycopg.ProgrammingError:
            # Its message would quote the URL, password included.
            raise ValidationError("FORELORE_DB is not a valid PostgreSQL URL.") from None
        except psycopg.Error as error:
            raise StoreError(f"Cannot reach PostgreSQL: {_cause(error)}") from error
        connection.prepared_max = 300
        self._execute(connection, _SET_UP, ())
        return connection

    def _execute(self, connection: Connection, sql: str, params: Params) -> list[Row]:
        with _explained():
            cursor = (
                connection.execute(_spelled(sql), params) if params else connection.execute(sql)
            )
            return cursor.fetchall() if cursor.description else []

    def _execute_many(self, connection: Connection, sql: str, rows: list[Params]) -> None:
        if len(rows) == 1:  # A pipeline costs more than it saves.
            self._execute(connection, sql, rows[0])
            return
        with _explained():
            connection.cursor().executemany(_spelled(sql), rows)

    def _begin_write(self, *, wait: bool, workspace_id: str | None = None) -> str:
        locks = f"SELECT pg_advisory_xact_lock({_STORE_LOCK})"
        if workspace_id:
            own = _WORKSPACE_LOCKS + zlib.crc32(workspace_id.encode())
            locks = (
                f"SELECT pg_advisory_xact_lock_shared({_STORE_LOCK});"
                f" SELECT pg_advisory_xact_lock({own})"
            )
        if not wait:
            # Once it has the lock, it waits for the counters as any writer does.
            locks = f"SET LOCAL lock_timeout = '1ms'; {locks}; SET LOCAL lock_timeout = {_PATIENCE}"
        return f"BEGIN ISOLATION LEVEL READ COMMITTED; {locks}"

    def _begin_read(self) -> str:
        return "BEGIN ISOLATION LEVEL REPEATABLE READ"

    def _is_broken(self, connection: Connection) -> bool:
        return connection.closed

    def _reset(self, connection: Any) -> bool:
        try:
            if connection.info.transaction_status != TransactionStatus.IDLE:
                connection.execute("ROLLBACK")
        except psycopg.Error:
            return False
        return True


@functools.lru_cache(maxsize=512)
def _spelled(sql: str) -> str:
    return sql.replace("%", "%%").replace("?", "%s")


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))


def _cause(error: psycopg.Error) -> str:
    return str(error).strip().partition("\n")[0]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (errors.LockNotAvailable, errors.DeadlockDetected) as error:
        raise BusyError("Another writer has kept the database locked. Try again.") from error
    except psycopg.DataError as error:
        raise ValidationError(f"PostgreSQL cannot take a value: {_cause(error)}") from error
    except (
        psycopg.OperationalError,
        psycopg.NotSupportedError,
        errors.InsufficientPrivilege,
        errors.ReadOnlySqlTransaction,
    ) as error:
        raise StoreError(f"PostgreSQL failed: {_cause(error)}") from error
