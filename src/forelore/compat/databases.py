"""What importing from either product shares: reading its file safely, and the report."""

import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import apsw
from typing_extensions import TypedDict

from forelore import sqlite_file
from forelore.context import Context
from forelore.errors import NotFoundError, ValidationError
from forelore.guards import secrets
from forelore.store import erasure, memories
from forelore.sync.exports import import_records
from forelore.sync.records import Record, checked, redacted

Row = dict[str, Any]


class Migration(TypedDict):
    source: str
    dry_run: bool
    found: dict[str, int]
    """Records in the source, by type."""
    new: int
    """Memories that the store did not have."""
    workspaces: list[str]
    redacted: list[str]
    """Memories in which a credential was replaced."""
    skipped: list[str]
    """Rows that cannot be used, each with its cause."""


class ForeignDatabase:
    def __init__(self, connection: apsw.Connection) -> None:
        self._connection = connection
        self._tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_schema")}

    def columns(self, table: str) -> set[str]:
        return {
            row[0]
            for row in self._connection.execute("SELECT name FROM pragma_table_info(?)", (table,))
        }

    def rows(self, table: str) -> Iterator[Row]:
        """Older files lack later tables and columns, so a row has only those that are not null."""
        if table in self._tables:
            cursor = self._connection.execute(f"SELECT * FROM {table}")
            for values in cursor:
                names = (column[0] for column in cursor.get_description())
                yield {n: v for n, v in zip(names, values, strict=True) if v is not None}


@contextmanager
def opened(path: Path, key: str | None = None) -> Iterator[ForeignDatabase]:
    """A private copy: merely opening a SQLite file can write beside it, and to it."""
    if not path.is_file():
        raise NotFoundError(f"There is no database at {path}.")
    with tempfile.TemporaryDirectory() as folder:
        try:
            for suffix in ("", "-wal"):
                if Path(f"{path}{suffix}").exists():
                    shutil.copyfile(f"{path}{suffix}", Path(folder, f"copy.db{suffix}"))
            with closing(sqlite_file.connect(Path(folder, "copy.db"), key)) as connection:
                yield ForeignDatabase(connection)
        except OSError as error:
            raise ValidationError(f"Cannot read {path}: {error.strerror}.") from error
        except (apsw.NotADBError, apsw.CorruptError, UnicodeDecodeError) as error:
            raise ValidationError(
                f"{path} is not a database, is damaged, or needs its key."
            ) from error


def parsed(text: object, default: Any) -> Any:
    """A JSON column, if it holds what it should."""
    try:
        value = json.loads(text) if isinstance(text, str) else None
    except ValueError:
        return default
    return value if isinstance(value, type(default)) else default


def clock(moment: float) -> str:
    return f"{max(0, int(moment * 1e6)):017d}-import"


def plain_memory(moment: float) -> Row:
    """The fields of a memory record that a source may have nothing to say about."""
    texts = ("title", "subject_key", "claim_kind", "document", "kind", "citation", "review_reason")
    return dict.fromkeys(texts, "") | {
        "type": "memory",
        "session_id": None,
        "scope": "repo",
        "mtype": "semantic",
        "keywords": [],
        "metadata": {},
        "exact_value": None,
        "position": 0,
        "source": "agent",
        "author": "agent",
        "review_state": "approved",
        "sensitivity": "normal",
        "importance": 0.0,
        "pinned": False,
        "stability": 30.0,
        "access_count": 0,
        "last_access": moment,
        "valid_from": moment,
        "ingested_at": moment,
        "clocks": {},
        "endings": [],
        "anchors": [],
    }


def migrate(ctx: Context, source: Path, rows: Iterable[Row], *, dry_run: bool) -> Migration:
    records: list[Record] = []
    changed, skipped = [], []
    for row in rows:
        try:
            record = redacted(checked(row))
        except ValidationError as error:
            skipped.append(secrets.redact(f"{row['type']} {row.get('id', '')}: {error}"))
            continue
        records.append(record)
        if record["type"] == "memory" and record["content"] != row["content"]:
            changed.append(record["id"])
    ids = {record["id"] for record in records if record["type"] == "memory"}
    if ctx.has_store:
        # A note has another id in each workspace and repository that it is imported into.
        erased = {r["id"] for r in records if r["type"] == "memory" and _is_erased(ctx, r)}
        records = [record for record in records if record.get("id") not in erased]
        ids -= {
            *erased,
            *memories.by_ids(ctx.db, ids),
            *(t.id for t in erasure.tombstones_among(ctx.db, ids)),
        }
    if not dry_run:
        import_records(ctx, records)
    return {
        "source": str(source),
        "dry_run": dry_run,
        "found": dict(Counter(record["type"] for record in records)),
        "new": len(ids),
        "workspaces": sorted({str(record.get("workspace", "")) for record in records} - {""}),
        "redacted": changed,
        "skipped": skipped,
    }


def _is_erased(ctx: Context, record: Any) -> bool:
    return erasure.covering(ctx.db, None, record) is not None
