"""Rows of `proposals`: consolidations that wait for a person. They hold ids, never text."""

import json
import time

from forelore.records import View
from forelore.store.database import Database, changing
from forelore.store.visibility import in_place


def put(
    db: Database,
    proposal_id: str,
    workspace_id: str,
    kind: str,
    memory_ids: list[str],
    *,
    settled: bool,
) -> None:
    changing("proposal", memory_ids[0], proposal_id)
    row = {"id": proposal_id, "workspace_id": workspace_id, "kind": kind}
    state = {
        "memory_ids": json.dumps(memory_ids),
        "created_at": time.time(),
        "settled": int(settled),
    }
    db.insert("proposals", row | state, key="id")


def find(db: Database, view: View, *, settled: bool) -> dict[str, tuple[str, list[str]]]:
    """Each proposal's kind and memories, by its id."""
    place, params = in_place(view._replace(repo_id=None))
    sql = f"SELECT id, kind, memory_ids FROM proposals WHERE {place} AND settled = ? ORDER BY id"
    rows = db.rows(sql, [*params, int(settled)])
    return {proposal_id: (kind, json.loads(ids)) for proposal_id, kind, ids in rows}


def is_settled(db: Database, proposal_id: str) -> bool:
    return bool(db.value("SELECT settled FROM proposals WHERE id = ?", (proposal_id,)))


def reopen(db: Database, proposal_id: str) -> None:
    db.update("proposals", proposal_id, {"settled": 0})


def clear_open(db: Database, workspace_id: str) -> None:
    db.run("DELETE FROM proposals WHERE workspace_id = ? AND settled = 0", (workspace_id,))
