"""Copying every row from one store to another."""

from forelore.store import index_rows, meta
from forelore.store.database import Store, marks
from forelore.store.index_schema import PER_MEMORY
from forelore.store.schema import TABLES

_PAGE = 2000


def holds_anything(db: Store) -> bool:
    return any(
        db.one(f"SELECT 1 FROM {table} LIMIT 1") for table in ("workspaces", "repos", "tokens")
    )


def copy_all(source: Store, target: Store) -> dict[str, int]:
    """From one snapshot into one transaction. Returns the rows in each table."""
    with source.snapshot(), target.write():
        target.run("DELETE FROM meta")
        target.run("DELETE FROM counters")
        counts = {table: _copy_table(source, target, table, key) for table, key in TABLES.items()}
        for seq in source.column("SELECT seq FROM memories ORDER BY seq"):
            passages, spaces = index_rows.read(source, seq)
            index_rows.add_passages(target, seq, passages)
            for space, vectors in spaces.items():
                index_rows.add_vectors(target, space, enumerate(vectors, seq * PER_MEMORY))
        meta.new_identity(target)
    if target.engine == "postgresql":
        target.run("ANALYZE")
    return counts


def _copy_table(source: Store, target: Store, table: str, key: str) -> int:
    """Rows go in pages, by their key. Both stores have the same columns in the same order."""
    width, copied = key.count(",") + 1, 0
    places = ", ".join(str(place + 1) for place in range(width))
    select, order = f"SELECT {key}, t.* FROM {table} t", f"ORDER BY {places} LIMIT {_PAGE}"
    rows = source.rows(f"{select} {order}")
    while rows:
        target.run_many(
            f"INSERT INTO {table} VALUES ({marks(rows[0][width:])})", [row[width:] for row in rows]
        )
        copied += len(rows)
        last = rows[-1][:width]
        rows = source.rows(f"{select} WHERE ({key}) > ({marks(last)}) {order}", last)
    return copied
