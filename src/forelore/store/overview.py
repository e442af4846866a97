"""Wide, shallow reads for people who look at the whole store."""

from collections.abc import Iterable
from typing import NamedTuple

from forelore.records import View
from forelore.store.database import Database, Row
from forelore.store.visibility import visible


class Opening(NamedTuple):
    """A memory, by the start of its text."""

    id: str
    title: str
    text: str
    repo: str | None


def chain_heads(db: Database) -> list[Row]:
    """Each workspace's id, with the hash of its latest receipt."""
    return db.rows("SELECT workspace_id, head FROM receipt_chains ORDER BY workspace_id")


def erasures(db: Database) -> int:
    return int(db.value("SELECT COUNT(*) FROM tombstones"))


def newest(db: Database, view: View, limit: int, characters: int) -> list[Opening]:
    seen, params = visible(view)
    seqs = db.column(
        f"SELECT m.seq FROM memories m WHERE {seen} ORDER BY m.seq DESC LIMIT {limit:d}", params
    )
    sql = (
        f"SELECT m.id, m.title, substr(m.content, 1, {characters:d}), r.name FROM memories m"
        " LEFT JOIN repos r ON r.id = m.repo_id WHERE m.seq IN ({})"
    )
    return [Opening(*row) for row in sorted(db.rows_in(sql, seqs))]


def anchors_from(db: Database, ids: Iterable[str]) -> list[Row]:
    return db.rows_in("SELECT memory_id, path, symbol FROM anchors WHERE memory_id IN ({})", ids)


def links_from(db: Database, ids: Iterable[str]) -> list[Row]:
    return db.rows_in(
        "SELECT a, b, relation FROM links WHERE removed_at IS NULL AND a IN ({})", ids
    )
