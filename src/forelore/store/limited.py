"""The store as a token sees it: the rows of its workspaces, and no others.

Every statement is narrowed here, so a query that forgets to name a workspace finds nothing foreign.
A read gets each table's name redefined as the rows within reach. A write is applied to those rows
alone, and is rolled back if it leaves one out of reach. A table that is not listed below is empty.
"""

import functools
import re
from collections.abc import Iterable

from forelore.errors import ScopeError
from forelore.store.database import Database, Params, Row, Store
from forelore.store.schema import INDEX_TABLES, TABLES

# No words of anyone's can be read from these. The index's are reached only through `passages`.
COMMON = ("meta", "counters", "spool", "signs", "vectors", "passage_terms")

_OWN = "{plain}{t}.workspace_id IN {ids}"
_HELD = "{t}.holder = {holder}"
_DEFAULT = (
    "COALESCE((SELECT value FROM meta WHERE name = 'default_workspace'),"
    " (SELECT id FROM {main}workspaces WHERE name = 'default'))"
)


def _has(table: str, key: str, column: str, condition: str = "o.workspace_id IN {ids}") -> str:
    joined = f"o.{key} = {{t}}.{column}"
    return f"EXISTS (SELECT 1 FROM {{main}}{table} o WHERE {joined} AND {condition})"


WRITABLE = {
    **dict.fromkeys(("memories", "sessions", "events", "tombstones", "proposals"), _OWN),
    **dict.fromkeys(("audit", "receipts", "receipt_chains", "deliveries", "import_sources"), _OWN),
    **dict.fromkeys(("endings", "anchors", "reversals"), _has("memories", "id", "memory_id")),
    **dict.fromkeys(("checkouts", "repo_remotes"), _HELD),
    "workspaces": "{t}.id IN {ids}",
    "links": f"{_has('memories', 'id', 'a')} AND {_has('memories', 'id', 'b')}",
    "passages": _has("memories", "seq", "memory_seq"),
    "routes": f"{_HELD} AND {_OWN}",
}
# The owner's bindings of a repository belong to the workspace that the owner's calls there use.
_ROUTED = _has("repos", "id", "repo_id", f"COALESCE(o.workspace_id, {_DEFAULT}) IN {{ids}}")
_KNOWN_REPO = (
    "repos.workspace_id IN {ids}",
    # Given `EXISTS`, PostgreSQL may read all of a workspace's memories. This keeps it to an index.
    "EXISTS (SELECT 1 FROM {main}workspaces w WHERE w.id IN {ids} AND (repos.id, w.id) ="
    " (SELECT o.repo_id, o.workspace_id FROM {main}memories o"
    " WHERE (o.repo_id, o.workspace_id) >= (repos.id, w.id) ORDER BY 1, 2 LIMIT 1))",
    *(_has(table, "repo_id", "id") for table in ("sessions", "events")),
    *(_has(table, "repo_id", "id", "o.holder = {holder}") for table in ("checkouts", "routes")),
    _has("checkouts", "repo_id", "id", "o.holder = '' AND repos.workspace_id IS NULL")
    + f" AND {_DEFAULT} IN {{ids}}",
)
_READABLE = WRITABLE | {
    **dict.fromkeys(("checkouts", "repo_remotes"), f"{_HELD} OR {{t}}.holder = '' AND {_ROUTED}"),
    "repos": " OR ".join(_KNOWN_REPO),
}
_NARROWED = re.compile(rf"\b({'|'.join({*TABLES, *INDEX_TABLES} - {*COMMON})})\b")
_PARAMETER = re.compile(r"\?(\d*)")
_WRITE = re.compile(r"(INSERT INTO|UPDATE|DELETE FROM) (\w+)")


class Limited(Database):
    def __init__(self, store: Store, workspace_ids: frozenset[str]) -> None:
        self.engine, self.unlimited, self.workspace_ids = store.engine, store, workspace_ids
        self._reach = (self.holder, *sorted(workspace_ids))

    def rows(self, sql: str, params: Params = ()) -> list[Row]:
        narrowed, places, is_checked = _narrow(sql, self.engine, len(self._reach) - 1)
        given = iter(params)
        params = [next(given) if place is None else self._reach[place] for place in places]
        if not is_checked:
            return self.unlimited.rows(narrowed, params)
        with self.write():
            if not all(allowed for (allowed,) in self.unlimited.rows(narrowed, params)):
                raise ScopeError("That would change what lies outside this token's workspaces.")
        return []

    def run_many(self, sql: str, rows: Iterable[Params]) -> None:
        with self.write():
            for params in rows:
                self.run(sql, params)


@functools.lru_cache(maxsize=2048)
def _narrow(sql: str, engine: str, count: int) -> tuple[str, list[int | None], bool]:
    """For so many workspaces. They are parameters, so that all tokens share a prepared statement.

    Also which of the holder and the ids each parameter is, unless it is the statement's own, and
    whether it now returns, for each row that it writes, if that one is allowed.
    """
    sqlite = engine == "sqlite"
    words = {
        "ids": f"({', '.join(f'?{place + 1}' for place in range(count)) or 'NULL'})",
        "holder": "?0",
        "main": "main." if sqlite else "",
        # SQLite uses no index for a term with a plus, so the plan stays that of the whole store.
        "plain": "+" if sqlite else "",
    }

    def within(conditions: dict[str, str], table: str) -> str:
        return f"({conditions.get(table, 'FALSE').format(t=table, **words)})"

    written = _WRITE.match(sql)
    if not written and not sql.startswith(("SELECT ", "WITH ")):
        raise ScopeError("A token that is limited to workspaces may not work on the whole store.")
    views = [
        f"{table} AS NOT MATERIALIZED"
        f" (SELECT * FROM {words['main']}{table} WHERE {within(_READABLE, table)})"
        for table in sorted(set(_NARROWED.findall(sql, written.end() if written else 0)))
    ]
    is_checked = bool(written and written[2] not in COMMON)
    if written and is_checked:
        allowed = within(WRITABLE, written[2])
        if written[1] != "INSERT INTO":
            start, _, condition = sql.partition(" WHERE ")
            sql = f"{start} WHERE ({condition or 'TRUE'}) AND {allowed}"
        elif " DO UPDATE " in sql:
            sql += f" WHERE {allowed}"
        sql += f" RETURNING {'TRUE' if written[1] == 'DELETE FROM' else allowed}"
    if views:
        own = f", {sql[5:]}" if sql.startswith("WITH ") else f" {sql}"
        sql = f"WITH {', '.join(views)}{own}"
    places = [int(place) if place else None for place in _PARAMETER.findall(sql)]
    return _PARAMETER.sub("?", sql), places, is_checked
