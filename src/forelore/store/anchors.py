"""Rows of `anchors`, which tie memories to code."""

import json
from collections.abc import Iterable

from forelore.records import Anchor, View
from forelore.store.database import Database, changing, marks
from forelore.store.visibility import visible


def put(db: Database, memory_id: str, anchors: Iterable[Anchor]) -> None:
    """Replace a memory's anchors. After the first time, follow it with
    `memories.change(db, memory_id, {}, "anchors")`, so that sync carries the change."""
    changing("memory", memory_id)
    db.run("DELETE FROM anchors WHERE memory_id = ?", (memory_id,))
    for anchor in anchors:
        row = {"memory_id": memory_id, **anchor, "baseline": json.dumps(anchor["baseline"])}
        db.insert("anchors", row, key="memory_id, path, symbol")


def of(db: Database, memory_ids: Iterable[str]) -> dict[str, list[Anchor]]:
    found: dict[str, list[Anchor]] = {}
    sql = "SELECT memory_id, path, symbol, baseline FROM anchors WHERE memory_id IN ({})"
    for memory_id, path, symbol, baseline in sorted(db.rows_in(sql, memory_ids)):
        anchor = Anchor(path=path, symbol=symbol, baseline=json.loads(baseline))
        found.setdefault(memory_id, []).append(anchor)
    return found


def locations(db: Database, memory_ids: Iterable[str]) -> list[tuple[str, str, str]]:
    """Each anchor's memory, path and symbol, without its baseline."""
    sql = "SELECT memory_id, path, symbol FROM anchors WHERE memory_id IN ({}) ORDER BY 2, 3"
    return db.rows_in(sql, memory_ids)


def live(
    db: Database, view: View, imported_on: list[str] | None = None
) -> list[tuple[str, Anchor]]:
    """The anchors, with their memories' ids, that a view sees in its repository. Newest first.

    With `imported_on`, those of imported passages count only on these paths.
    """
    seen, params = visible(view)
    if imported_on is not None:
        seen += f" AND (m.document = '' OR m.pinned = 1 OR a.path IN ({marks(imported_on)}))"
        params += imported_on
    sql = (
        "SELECT m.id, a.path, a.symbol, a.baseline FROM anchors a"
        f" CROSS JOIN memories m WHERE m.id = a.memory_id AND {seen}"
        " AND (m.repo_id IS NULL OR m.repo_id = ?) ORDER BY m.seq DESC, a.path, a.symbol"
    )
    return [
        (memory_id, Anchor(path=path, symbol=symbol, baseline=json.loads(baseline)))
        for memory_id, path, symbol, baseline in db.rows(sql, [*params, view.repo_id or ""])
    ]
