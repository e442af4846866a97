"""What SQLite and PostgreSQL have in common: pooled connections and transactions."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from typing import Any, Literal

from forelore.errors import ForeloreError

Row = tuple[Any, ...]
Params = Sequence[Any]
Within = Callable[[], str | None]
"""Finds the one workspace that a write keeps to, or none if it needs the whole store."""
_FEW, _BATCH = 16, 5_000

before_commit: ContextVar[Callable[[], None] | None] = ContextVar("before_commit", default=None)
"""A server sets this for a call. If it raises, the write is rolled back."""
before_change: ContextVar[Callable[..., None] | None] = ContextVar("before_change", default=None)
"""A decision that can be taken back sets this, to learn of each row before it changes."""


def changing(kind: Literal["memory", "link", "proposal"], memory_id: str, *key: str) -> None:
    if note := before_change.get():
        note(kind, memory_id, *key)


class Transaction:
    def __init__(self, connection: Any, *, writing: bool, workspace_id: str | None) -> None:
        self.connection = connection
        self.writing = writing
        self.workspace_id = workspace_id
        """The one that it has to itself, while others write elsewhere."""
        self.stamps: list[str] = []
        """For each change whose count is still to come, its table."""
        self.spool_taken = False
        self.after_commit: list[Callable[[], object]] = []


class Database(ABC):
    """Queries use `?` for parameters. Any thread may call any method."""

    engine: Literal["sqlite", "postgresql"]
    workspace_ids: frozenset[str] | None = None
    """Those that it is limited to."""
    unlimited: "Store"
    """The whole store, for upkeep that shows a limited caller nothing."""

    @property
    def holder(self) -> str:
        return holder_of(self.workspace_ids)

    @abstractmethod
    def rows(self, sql: str, params: Params = ()) -> list[Row]: ...

    @abstractmethod
    def run_many(self, sql: str, rows: Iterable[Params]) -> None: ...

    def one(self, sql: str, params: Params = ()) -> Row | None:
        return next(iter(self.rows(sql, params)), None)

    def value(self, sql: str, params: Params = ()) -> Any:
        row = self.one(sql, params)
        return row[0] if row else None

    def column(self, sql: str, params: Params = ()) -> list[Any]:
        return [row[0] for row in self.rows(sql, params)]

    def rows_in(self, sql: str, values: Iterable[Any], params: Params = ()) -> list[Row]:
        """Run a query whose `IN ({})` takes any number of values; `params` follow them."""
        values = list(values)
        if 1 < len(values) < _FEW:
            # Lists of one length share a prepared statement.
            values += values[-1:] * (_FEW - len(values))
        batches = (values[start : start + _BATCH] for start in range(0, len(values), _BATCH))
        return [
            row
            for batch in batches
            for row in self.rows(sql.replace("{}", marks(batch)), [*batch, *params])
        ]

    def run(self, sql: str, params: Params = ()) -> None:
        self.rows(sql, params)

    def insert(self, table: str, values: Mapping[str, Any], *, key: str = "") -> None:
        """Add a row or, given the columns of its `key`, replace the one that is there."""
        sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks(values)})"
        if key:
            updates = ", ".join(f"{name} = excluded.{name}" for name in values)
            sql += f" ON CONFLICT ({key}) DO UPDATE SET {updates}"
        self.run(sql, list(values.values()))

    def update(self, table: str, row_id: str, values: Mapping[str, Any]) -> None:
        assignments = ", ".join(f"{name} = ?" for name in values)
        self.run(f"UPDATE {table} SET {assignments} WHERE id = ?", [*values.values(), row_id])

    def write(
        self, within: Within | None = None, *, wait: bool = True
    ) -> AbstractContextManager[Transaction]:
        """Commit all or nothing, as the only writer of the store or `within` a workspace.

        A nested use joins the outer one. So nobody asks for a second lock, and none deadlock.
        """
        return self.unlimited._writing(within, wait=wait)

    def snapshot(self) -> AbstractContextManager[None]:
        """Read one state of the store, whatever others commit meanwhile."""
        return self.unlimited.snapshot()


class Store(Database):
    """A whole store, on one of the engines."""

    most_idle = 16

    def __init__(self) -> None:
        self.unlimited = self
        self._idle: list[Any] = []
        self._thread = threading.local()

    def rows(self, sql: str, params: Params = ()) -> list[Row]:
        if transaction := self._transaction:
            return self._execute(transaction.connection, sql, params)
        with self._started(sql, params) as (_, rows):
            return rows

    def run_many(self, sql: str, rows: Iterable[Params]) -> None:
        if rows := list(rows):
            with self.write() as transaction:
                self._execute_many(transaction.connection, sql, rows)

    def count(self, sql: str, params: Params) -> int:
        """Run a statement that advances a counter, and gives its value."""
        return int(self.value(sql, params))

    def stamp(self, table: str) -> int | None:
        """What stands for a change's count until the commit, if it cannot have that yet."""
        return None

    @contextmanager
    def _writing(self, within: Within | None, *, wait: bool) -> Iterator[Transaction]:
        if self._transaction and self._transaction.writing:
            yield self._transaction
            return
        with self._locked(within, wait=wait) as transaction:
            yield transaction
        for action in transaction.after_commit:
            action()

    def _locked(self, within: Within | None, *, wait: bool) -> AbstractContextManager[Transaction]:
        return self._open(self._begin_write(wait=wait), writing=True)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        if self._transaction:
            yield
            return
        with self._open(self._begin_read(), writing=False):
            yield

    def close(self) -> None:
        while self._idle:
            with suppress(IndexError):
                self._idle.pop().close()

    @property
    def _transaction(self) -> Transaction | None:
        return getattr(self._thread, "transaction", None)

    @contextmanager
    def _open(
        self, begin: str, *, writing: bool, workspace_id: str | None = None
    ) -> Iterator[Transaction]:
        outer = self._transaction
        with self._started(begin, ()) as (connection, _):
            transaction = Transaction(connection, writing=writing, workspace_id=workspace_id)
            self._thread.transaction = transaction
            try:
                yield transaction
                if writing and (check := before_commit.get()):
                    check()
                self._execute(connection, self._commit(transaction), ())
            finally:
                self._thread.transaction = outer

    def _commit(self, transaction: Transaction) -> str:
        return "COMMIT"

    @contextmanager
    def _started(self, sql: str, params: Params) -> Iterator[tuple[Any, list[Row]]]:
        """Borrow a connection and run a first statement, which shows whether it still works."""
        while True:
            try:
                connection, reused = self._idle.pop(), True
            except IndexError:
                connection, reused = self._connect(), False
            try:
                try:
                    rows = self._execute(connection, sql, params)
                except ForeloreError:
                    if reused and self._is_broken(connection):
                        continue
                    raise
                yield connection, rows
                return
            finally:
                if self._reset(connection) and len(self._idle) < self.most_idle:
                    self._idle.append(connection)
                else:
                    connection.close()

    @abstractmethod
    def create(self, statements: str) -> None:
        """Run schema statements written in SQLite's spelling, each ending in a semicolon."""

    def make_ready(self) -> None:
        """Before the first tables are made. It raises if they could not hold every memory."""

    def obstacle(self) -> tuple[str, str] | None:
        """What is wrong with the engine's set-up, and the fix."""
        return None

    @abstractmethod
    def tables(self) -> list[str]: ...

    @abstractmethod
    def spool(self, workspace_id: str, entry_id: str, entry: str) -> None:
        """Leave a content-free entry for the next writer, without waiting for the present one."""

    @abstractmethod
    def take_spooled(self) -> list[str]:
        """The entries within the present write's reach, in order. They go when it commits."""

    @abstractmethod
    def scrub(self) -> list[str]:
        """Remove what deleted rows left behind. Returns the places that this could not reach."""

    @abstractmethod
    def _connect(self) -> Any: ...

    @abstractmethod
    def _execute(self, connection: Any, sql: str, params: Params) -> list[Row]: ...

    @abstractmethod
    def _execute_many(self, connection: Any, sql: str, rows: list[Params]) -> None: ...

    @abstractmethod
    def _begin_write(self, *, wait: bool) -> str: ...

    @abstractmethod
    def _begin_read(self) -> str: ...

    @abstractmethod
    def _is_broken(self, connection: Any) -> bool: ...

    @abstractmethod
    def _reset(self, connection: Any) -> bool:
        """Roll back what is left open, and say whether the connection can be used again."""


def holder_of(workspace_ids: Iterable[str] | None) -> str:
    """Callers with the same workspaces hold repositories' bindings together."""
    return "" if workspace_ids is None else ",".join(sorted(workspace_ids)) or "none"


def marks(values: Iterable[Any]) -> str:
    """`?, ?, ?` for a list of values; for none, something that matches nothing."""
    return ", ".join("?" for _ in values) or "NULL"
