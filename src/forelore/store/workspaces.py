"""Rows of `workspaces`."""

import time
from collections.abc import Container
from typing import NamedTuple

from forelore.store import imports, meta, tokens
from forelore.store.database import Database, holder_of
from forelore.store.schema import TABLES
from forelore.text import new_id


class Workspace(NamedTuple):
    id: str
    name: str
    description: str


DEFAULT_NAME = "default"

_DEFAULT = "default_workspace"
_SELECT = "SELECT id, name, description FROM workspaces"


def named(db: Database, name: str) -> Workspace | None:
    row = db.one(f"{_SELECT} WHERE name = ?", (name,))
    return Workspace(*row) if row else None


def by_id(db: Database, workspace_id: str) -> Workspace | None:
    row = db.one(f"{_SELECT} WHERE id = ?", (workspace_id,))
    return Workspace(*row) if row else None


def default(db: Database) -> Workspace | None:
    """It stays the default under another name, and passes that on when it is merged."""
    chosen = meta.get(db, _DEFAULT)
    return by_id(db, chosen) if chosen else named(db, DEFAULT_NAME)


def make_default(db: Database, workspace_id: str) -> None:
    meta.put(db, _DEFAULT, workspace_id)


def every(db: Database) -> list[Workspace]:
    return [Workspace(*row) for row in db.rows(f"{_SELECT} ORDER BY name")]


def ensure(db: Database, name: str) -> Workspace:
    if found := named(db, name):
        return found
    return add(db, Workspace(new_id("ws"), name, ""))


def add(db: Database, workspace: Workspace) -> Workspace:
    db.insert("workspaces", workspace._asdict() | {"created_at": time.time()})
    return workspace


def save(db: Database, workspace: Workspace) -> None:
    db.update("workspaces", workspace.id, workspace._asdict())


def memory_ids(db: Database, workspace_id: str) -> list[str]:
    return db.column("SELECT id FROM memories WHERE workspace_id = ?", (workspace_id,))


def hand_over(db: Database, source_id: str, target_id: str) -> None:
    """Give another workspace all that belongs to this one, apart from its memories."""
    for table in ("sessions", "events", "tombstones"):
        db.run(
            f"UPDATE {table} SET workspace_id = ?, changed = ? WHERE workspace_id = ?",
            (target_id, meta.stamp(db, table), source_id),
        )
    for table in ("repos", "routes", "audit", "deliveries"):
        db.run(
            f"UPDATE {table} SET workspace_id = ? WHERE workspace_id = ?", (target_id, source_id)
        )
    imports.hand_over(db, source_id, target_id)
    for token in tokens.find(db):
        if token.workspace_ids and source_id in token.workspace_ids:
            ids = sorted({target_id if one == source_id else one for one in token.workspace_ids})
            tokens.put(db, token._replace(workspace_ids=ids))
            _change_holder(db, holder_of(token.workspace_ids), holder_of(ids))


def _change_holder(db: Database, holder: str, new: str) -> None:
    """Where both have a binding, the new holder's stands."""
    for table in ("repo_remotes", "checkouts", "routes"):
        key = TABLES[table].removeprefix("holder, ")
        taken = f"({key}) IN (SELECT {key} FROM {table} WHERE holder = ?)"
        db.run(
            f"UPDATE {table} SET holder = ? WHERE holder = ? AND NOT {taken}", (new, holder, new)
        )
        db.run(f"DELETE FROM {table} WHERE holder = ?", (holder,))


def delete(db: Database, workspace_id: str) -> None:
    db.run("DELETE FROM workspaces WHERE id = ?", (workspace_id,))
    if meta.get(db, _DEFAULT) == workspace_id:
        meta.remove(db, _DEFAULT)


def made_by(db: Database, moment: float) -> set[str]:
    return set(db.column("SELECT id FROM workspaces WHERE created_at <= ?", (moment,)))


def row_counts(
    db: Database,
    workspace_ids: list[str],
    until: float | None = None,
    only: Container[str] = TABLES,
) -> dict[str, int]:
    payload = "payload" if db.engine == "sqlite" else "CAST(payload AS json)"
    times = {
        "memories": "ingested_at",
        "sessions": "started_at",
        "events": "ts",
        "audit": "ts",
        "receipts": f"CAST({payload} ->> 'ts_ms' AS BIGINT) / 1000.0",
    }
    counts = {}
    for table, moment in times.items():
        if table not in only:
            continue
        by_then, params = ("", ()) if until is None else (f" AND {moment} <= ?", (until,))
        sql = f"SELECT COUNT(*) FROM {table} WHERE workspace_id IN ({{}}){by_then}"
        counts[table] = sum(row[0] for row in db.rows_in(sql, workspace_ids, params))
    return counts
