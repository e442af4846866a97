"""Rows of `reversals`: how a decision found each memory, and how it left it.

They hold no memory's text, go with their memory when it is erased, and stay on this device.
"""

import json
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from forelore.records import Effect
from forelore.store.database import Database

KEPT_DAYS = 30


class Reversal(NamedTuple):
    receipt_id: str
    memory_id: str
    workspace_id: str
    effect: Effect
    """What the decision needed, and so what taking it back needs."""
    changes: dict[str, Any]


def add(db: Database, added: Iterable[Reversal]) -> None:
    now, places = time.time(), set()
    for one in added:
        db.insert("reversals", one._asdict() | {"changes": json.dumps(one.changes), "made_at": now})
        places.add(one.workspace_id)
    for workspace_id in places:
        sql = "DELETE FROM reversals WHERE workspace_id = ? AND made_at < ?"
        db.run(sql, (workspace_id, now - KEPT_DAYS * 86_400))


def of(db: Database, receipt_id: str) -> list[Reversal]:
    sql = f"SELECT {', '.join(Reversal._fields)} FROM reversals WHERE receipt_id = ? ORDER BY 2"
    return [Reversal._make([*row[:-1], json.loads(row[-1])]) for row in db.rows(sql, (receipt_id,))]


def remove(db: Database, receipt_id: str) -> None:
    db.run("DELETE FROM reversals WHERE receipt_id = ?", (receipt_id,))
