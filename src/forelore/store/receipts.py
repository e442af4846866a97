"""Rows of the receipt chains and of the audit trail."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from forelore.records import View
from forelore.store.database import Database, Row
from forelore.store.visibility import in_place


class ReceiptRow(NamedTuple):
    workspace_id: str
    sequence: int
    id: str
    payload: str
    hash: str


class AuditRow(NamedTuple):
    id: str
    workspace_id: str | None
    """`None` for what concerns the whole store, or a workspace that is gone."""
    ts: float
    actor: str
    action: str
    target: str
    detail: str


_SELECT = f"SELECT {', '.join(ReceiptRow._fields)} FROM receipts"


def head(db: Database, workspace_id: str) -> tuple[int, str]:
    """A chain's length and last hash, as kept apart from the chain."""
    row = db.one("SELECT length, head FROM receipt_chains WHERE workspace_id = ?", (workspace_id,))
    return (row[0], row[1]) if row else (0, "")


def heads(db: Database) -> list[tuple[str, str]]:
    """Each workspace's id, with the hash of its latest receipt."""
    return db.rows("SELECT workspace_id, head FROM receipt_chains ORDER BY workspace_id")


def chains(db: Database) -> list[str]:
    return db.column(
        "SELECT workspace_id FROM receipt_chains UNION SELECT workspace_id FROM receipts ORDER BY 1"
    )


def append(db: Database, rows: list[ReceiptRow]) -> None:
    """To one workspace's chain."""
    db.run_many("INSERT INTO receipts VALUES (?, ?, ?, ?, ?)", rows)
    last = rows[-1]
    chain = {"workspace_id": last.workspace_id, "length": last.sequence, "head": last.hash}
    db.insert("receipt_chains", chain, key="workspace_id")


def existing(db: Database, ids: Iterable[str]) -> dict[str, ReceiptRow]:
    return {row[2]: ReceiptRow(*row) for row in db.rows_in(f"{_SELECT} WHERE id IN ({{}})", ids)}


def latest(db: Database, workspace_id: str, limit: int) -> list[ReceiptRow]:
    sql = f"{_SELECT} WHERE workspace_id = ? ORDER BY sequence DESC LIMIT ?"
    return [ReceiptRow(*row) for row in db.rows(sql, (workspace_id, limit))]


def walk(db: Database, workspace_id: str) -> Iterator[ReceiptRow]:
    sql = f"{_SELECT} WHERE workspace_id = ? AND sequence > ? ORDER BY sequence LIMIT 5000"
    last = -(2**62)
    while rows := db.rows(sql, (workspace_id, last)):
        yield from (ReceiptRow(*row) for row in rows)
        last = rows[-1][1]


def mark_deliveries(db: Database, rows: list[tuple[str, str, str | None, float]]) -> None:
    """Each is a receipt's id, its workspace's and its repository's, and its time."""
    db.run_many("INSERT INTO deliveries VALUES (?, ?, ?, ?)", rows)


def delivery_payloads(db: Database, view: View, start: float, end: float) -> list[Row]:
    """Each delivery's workspace id, repository id and receipt payload, oldest first."""
    place, params = in_place(view)
    return db.rows(
        "SELECT d.workspace_id, d.repo_id, r.payload FROM"
        f" (SELECT * FROM deliveries WHERE {place} AND ts >= ? AND ts <= ?) d"
        " JOIN receipts r ON r.id = d.receipt_id ORDER BY d.ts",
        [*params, start, end],
    )


def add_audit(db: Database, rows: list[AuditRow]) -> None:
    db.run_many("INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", rows)


def has_audit(db: Database, entry_id: str) -> bool:
    return db.one("SELECT 1 FROM audit WHERE id = ?", (entry_id,)) is not None


def actions_on(db: Database, view: View, targets: Sequence[str]) -> list[tuple[str, str, float]]:
    """Each action's target, name and time."""
    place, params = in_place(view._replace(repo_id=None))
    sql = f"SELECT target, action, ts FROM audit WHERE target IN ({{}}) AND {place}"
    return db.rows_in(sql, targets, params)


def audit(
    db: Database, view: View, *, target: str | None = None, limit: int = 2**62
) -> list[AuditRow]:
    """Newest first."""
    place, params = in_place(view._replace(repo_id=None))
    if target is not None:
        place, params = f"{place} AND target = ?", [*params, target]
    sql = f"SELECT {', '.join(AuditRow._fields)} FROM audit WHERE {place}"
    rows = db.rows(f"{sql} ORDER BY ts DESC, id DESC LIMIT ?", [*params, limit])
    return [AuditRow(*row) for row in rows]
