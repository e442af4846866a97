"""Deleting a memory's rows, and what other rows say of it."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from forelore.store import index_rows, links, memories, meta
from forelore.store.database import Database


class Tombstone(NamedTuple):
    """That a memory was erased, and nothing of what it said."""

    id: str
    workspace_id: str
    erased_at: float


def bury(db: Database, memory_id: str, workspace_id: str, erased_at: float | None = None) -> None:
    """Delete a memory if it is here, and keep it from ever coming back."""
    seq = delete(db, memory_id)
    if seq is not None or not tombstone(db, memory_id):
        row = Tombstone(memory_id, workspace_id, erased_at or time.time())._asdict()
        db.insert("tombstones", row | {"memory_seq": seq, "changed": meta.advance(db)}, key="id")


def carry_over(db: Database, erased: list[Tombstone]) -> list[str]:
    """Repeat erasures in another copy of the store. Returns what could not be reached."""
    with db.write():
        known = {found.id for found in tombstones(db)}
        new = [found for found in erased if found.id not in known]
        spare_bystanders(db, [found.id for found in new])
        drop_reasons(db, [found.id for found in new])
        for found in new:
            bury(db, *found)
    return db.unlimited.scrub()


def delete(db: Database, memory_id: str) -> int | None:
    """Returns the `seq` that it had."""
    seq: int | None = db.value("SELECT seq FROM memories WHERE id = ?", (memory_id,))
    db.run("DELETE FROM links WHERE a = ? OR b = ?", (memory_id, memory_id))
    if seq is not None:
        index_rows.remove(db, seq)
        db.run("DELETE FROM memories WHERE seq = ?", (seq,))
    return seq


def spare_bystanders(db: Database, erased: list[str]) -> list[str]:
    """Reopen the other sources of a merge that has to go with one of them. Call it first."""
    merges = {
        link.a
        for link in links.around(db, erased)
        if link.relation == "merges" and link.b in erased
    }
    sources = {
        link.b
        for link in links.around(db, merges)
        if link.relation == "merges" and link.a in merges
    }
    last = {
        ending.memory_id: ending for ending in memories.endings(db, sources - {*erased, *merges})
    }
    spared = sorted(one for one, ending in last.items() if ending.successor in merges)
    for memory_id in spared:
        memories.end(db, memory_id, None, memories.RESTORED, now=time.time())
    return spared


def drop_reasons(db: Database, memory_ids: list[str]) -> None:
    """A reason may quote the memory that it is about."""
    db.rows_in("UPDATE endings SET reason = '' WHERE successor IN ({})", memory_ids)
    about = "SELECT DISTINCT detail FROM audit WHERE target IN ({}) AND detail <> ''"
    details = [detail for (detail,) in db.rows_in(about, memory_ids)]
    db.rows_in("UPDATE audit SET detail = '' WHERE detail IN ({})", details)


def tombstone(db: Database, memory_id: str) -> Tombstone | None:
    return next(iter(tombstones_among(db, [memory_id])), None)


def tombstones_among(db: Database, memory_ids: Iterable[str]) -> list[Tombstone]:
    sql = "SELECT id, workspace_id, erased_at FROM tombstones WHERE id IN ({})"
    return [Tombstone(*row) for row in db.rows_in(sql, memory_ids)]


def tombstones(db: Database, since: int = 0) -> list[Tombstone]:
    sql = "SELECT id, workspace_id, erased_at FROM tombstones WHERE changed > ? ORDER BY changed"
    return [Tombstone(*row) for row in db.rows(sql, (since,))]


def quoting(db: Database, workspace_id: str, text: str) -> list[str]:
    """The ids of the memories, sessions and events in a workspace that hold this very text."""
    places = {
        "memories": "title || content",
        "sessions": "goal || summary || outcome || open_threads",
        "events": "content",
    }
    return [
        found
        for table, held in places.items()
        for found in db.column(
            f"SELECT id FROM {table} WHERE workspace_id = ?"
            f" AND replace({held}, ?, '') <> {held} ORDER BY id LIMIT 20",
            (workspace_id, text),
        )
    ]
