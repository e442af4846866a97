"""Rows of `import_sources`, and the memories that came from each source.

A memory's `document` is its source's id, a colon and a path. That is all the state an import has,
so it survives sync and export. A source's row only says how to run it again.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from forelore.records import View
from forelore.store import memories
from forelore.store.database import Database, marks
from forelore.store.memories import Stored
from forelore.store.visibility import visible

ID_LENGTH = 30

_OF_SOURCE = f"document <> '' AND substr(document, 1, {ID_LENGTH}) = ? AND workspace_id = ?"


class SourceRow(NamedTuple):
    workspace_id: str
    id: str
    kind: str
    label: str
    machine: str
    root: str
    options: dict[str, Any]
    state: str
    updated_at: float


def put(db: Database, row: SourceRow) -> None:
    values = row._asdict() | {"options": json.dumps(row.options)}
    db.insert("import_sources", values, key="workspace_id, id")


def sources(db: Database, workspace_id: str) -> list[SourceRow]:
    sql = f"SELECT {', '.join(SourceRow._fields)} FROM import_sources WHERE workspace_id = ?"
    rows = (SourceRow(*row) for row in db.rows(sql, (workspace_id,)))
    return [row._replace(options=json.loads(str(row.options))) for row in rows]


def hand_over(db: Database, source_id: str, target_id: str) -> None:
    db.run(
        "UPDATE import_sources SET workspace_id = ? WHERE workspace_id = ?"
        " AND id NOT IN (SELECT id FROM import_sources WHERE workspace_id = ?)",
        (target_id, source_id, target_id),
    )


def sizes(db: Database, view: View) -> list[tuple[str, int, int, float, int]]:
    """Each source's id, documents and passages, time of last addition and newest `seq`."""
    seen, params = visible(view)
    return db.rows(
        # First, or SQLite reads every memory of the workspace to find them.
        "WITH imported AS MATERIALIZED (SELECT seq FROM memories"
        " WHERE document <> '' AND substr(document, 1, 4) = 'src_')"
        f" SELECT substr(document, 1, {ID_LENGTH}), COUNT(DISTINCT document), COUNT(*),"
        " MAX(ingested_at), MAX(m.seq) FROM imported CROSS JOIN memories m"
        f" WHERE m.seq = imported.seq AND {seen} GROUP BY 1",
        params,
    )


def live_paths(db: Database, workspace_id: str, source_id: str) -> dict[str, str]:
    """The source's documents, each with the stamp of the file that was last approved, if any."""
    rows = db.rows(
        "SELECT document, MAX(CASE WHEN review_state = 'approved' AND metadata LIKE ? THEN seq END)"
        f" FROM memories WHERE {_OF_SOURCE} AND valid_to IS NULL GROUP BY document",
        ('%"stamp"%', source_id, workspace_id),
    )
    stamped = (seq for _, seq in rows if seq is not None)
    sql = "SELECT seq, metadata FROM memories WHERE seq IN ({})"
    stamps = {seq: json.loads(text).get("stamp", "") for seq, text in db.rows_in(sql, stamped)}
    return {document[ID_LENGTH + 1 :]: str(stamps.get(seq, "")) for document, seq in rows}


def around(
    db: Database, workspace_id: str, source_id: str, memory_id: str
) -> list[tuple[str, str, int] | None]:
    """The id, path and position of the source's passage before this id, and of the one after it."""
    sql = (
        f"SELECT id, document, position FROM memories m WHERE {_OF_SOURCE} AND NOT EXISTS"
        " (SELECT 1 FROM links WHERE a = m.id AND relation = 'corrects') AND id {} LIMIT 1"
    )
    found = (
        db.rows(sql.format(side), (source_id, workspace_id, memory_id))
        for side in ("< ? ORDER BY id DESC", "> ? ORDER BY id")
    )
    return [
        next(((one, name[ID_LENGTH + 1 :], at) for one, name, at in rows), None) for rows in found
    ]


def passages(db: Database, workspace_id: str, documents: Iterable[str]) -> dict[str, list[Stored]]:
    """What these documents have ever held, oldest first."""
    sql = "SELECT id FROM memories WHERE document <> '' AND document IN ({}) AND workspace_id = ?"
    ids = [memory_id for (memory_id,) in db.rows_in(sql, documents, (workspace_id,))]
    found: dict[str, list[Stored]] = {}
    for stored in sorted(memories.by_ids(db, ids).values(), key=lambda stored: stored.id):
        found.setdefault(stored.memory["document"], []).append(stored)
    return found


def live_ids(db: Database, workspace_id: str, documents: Iterable[str]) -> dict[Any, str]:
    """The newest live memory at each document and position."""
    sql = (
        "SELECT document, position, id FROM memories WHERE document <> '' AND document IN ({})"
        " AND workspace_id = ? AND valid_to IS NULL ORDER BY id"
    )
    return {row[:2]: row[2] for row in db.rows_in(sql, documents, (workspace_id,))}


def text_holding(db: Database, workspace_id: str, key: str) -> str | None:
    """The ingested text that has a live passage with this content key."""
    document: str | None = db.value(
        "SELECT document FROM memories WHERE content_key = ? AND workspace_id = ?"
        " AND substr(document, 1, 4) = 'txt_' AND valid_to IS NULL",
        (key, workspace_id),
    )
    return document


def holders(db: Database, workspace_id: str, keys: Iterable[str]) -> dict[str, dict[str, str]]:
    """For each document that holds approved passages with these content keys, their ids."""
    sql = (
        "SELECT document, content_key, id FROM memories WHERE content_key IN ({})"
        " AND workspace_id = ? AND valid_to IS NULL AND review_state = 'approved'"
    )
    found: dict[str, dict[str, str]] = {}
    for document, key, memory_id in db.rows_in(sql, keys, (workspace_id,)):
        found.setdefault(document, {})[key] = memory_id
    return found


def of_repo(db: Database, source_ids: Sequence[str], repo_id: str) -> list[Stored]:
    """All that these sources have ever held, and all else that was imported into the repository."""
    own = f"substr(document, 1, {ID_LENGTH}) IN ({marks(source_ids)}) OR repo_id = ?"
    imported = "document <> '' AND substr(document, 1, 4) = 'src_'"
    sql = f"SELECT id FROM memories WHERE {imported} AND ({own})"
    found = memories.by_ids(db, db.column(sql, (*source_ids, repo_id)))
    return sorted(found.values(), key=lambda stored: stored.id)


def standing_for(db: Database, passage_id: str) -> list[Stored]:
    """The memories made of a passage of knowledge, and their corrections, oldest first."""
    sql = "SELECT id FROM memories WHERE document <> '' AND metadata LIKE ?"
    found = memories.by_ids(db, db.column(sql, (f'%"{passage_id}"%',))).values()
    own = (one for one in found if one.row["metadata"].get("passage") == passage_id)
    return sorted(own, key=lambda stored: stored.id)


def has_changed(db: Database, since: int) -> bool:
    """Whether any imported passage has changed, or anything was erased, after that count."""
    passages = "SELECT 1 FROM memories WHERE changed > ? AND substr(document, 1, 4) = 'src_'"
    erased = "SELECT 1 FROM tombstones WHERE changed > ?"
    return any(db.one(f"{sql} LIMIT 1", (since,)) for sql in (passages, erased))
