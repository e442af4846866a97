"""The store on PostgreSQL with pgvector, which many servers share."""

import functools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg import errors
from psycopg.pq import TransactionStatus

from forelore.errors import BusyError, StoreError, ValidationError
from forelore.store.database import Params, Row, Store

Connection = psycopg.Connection[Row]

# One writer at a time, as on SQLite: change counters and receipt chains then follow commit order.
_WRITE_LOCK = int.from_bytes(b"forelor")
_TYPES = {"INTEGER": "BIGINT", "BLOB": "BYTEA", "TEXT": 'TEXT COLLATE "C"', " WITHOUT ROWID": ""}


class Postgres(Store):
    engine = "postgresql"

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = url

    def create(self, statements: str) -> None:
        self.run(
            re.sub("|".join(rf"{name}\b" for name in _TYPES), lambda m: _TYPES[m[0]], statements)
        )

    def tables(self) -> list[str]:
        return self.column("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")

    def spool(self, entry_id: str, entry: str) -> None:
        self.run("INSERT INTO spool VALUES (?, ?) ON CONFLICT DO NOTHING", (entry_id, entry))

    def take_spooled(self) -> list[str]:
        return [entry for _, entry in sorted(self.rows("DELETE FROM spool RETURNING id, entry"))]

    def scrub(self) -> list[str]:
        self.run("VACUUM")
        return ["PostgreSQL's write-ahead log, reusable pages, replicas and backups"]

    def _connect(self) -> Connection:
        try:
            connection = psycopg.connect(self._url, autocommit=True, connect_timeout=10)
        except psycopg.ProgrammingError:
            # Its message would quote the URL, password included.
            raise ValidationError("FORELORE_DB is not a valid PostgreSQL URL.") from None
        except psycopg.Error as error:
            raise StoreError(f"Cannot reach PostgreSQL: {_cause(error)}") from error
        self._execute(connection, "SET lock_timeout = '15s'; SET jit = off", ())
        return connection

    def _execute(self, connection: Connection, sql: str, params: Params) -> list[Row]:
        with _explained():
            cursor = (
                connection.execute(_spelled(sql), params) if params else connection.execute(sql)
            )
            return cursor.fetchall() if cursor.description else []

    def _execute_many(self, connection: Connection, sql: str, rows: list[Params]) -> None:
        with _explained():
            connection.cursor().executemany(_spelled(sql), rows)

    def _begin_write(self, *, wait: bool) -> str:
        patience = "" if wait else "SET LOCAL lock_timeout = '1ms';"
        return f"BEGIN; {patience} SELECT pg_advisory_xact_lock({_WRITE_LOCK})"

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
