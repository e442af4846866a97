"""From a path or URL to an open, up-to-date store."""

from contextlib import closing, suppress
from pathlib import Path

from forelore.errors import UnavailableError, ValidationError, missing_driver
from forelore.store import meta
from forelore.store.database import Store, marks
from forelore.store.migrations import is_outdated, migrate
from forelore.store.schema import PER_MEMORY, TABLES
from forelore.store.sqlite import InMemory, SQLite, Stopgap, open_either

_PAGE = 2000

BACKUP_ELSEWHERE = "backup:"


def is_remote(target: str) -> bool:
    return target.startswith(("http://", "https://"))


def is_postgres(target: str) -> bool:
    return target.startswith(("postgresql://", "postgres://"))


def store_exists(target: str) -> bool:
    return "://" in target or target == ":memory:" or Path(target).expanduser().exists()


def open_database(target: str, key: str | None, *, or_clear: bool = False) -> Store:
    """With `or_clear`, the key is not meant for a file that is in clear."""
    db = _database(target, key, or_clear)
    try:
        migrate(db)
    except BaseException as error:
        with closing(db):
            if isinstance(error, UnavailableError) and isinstance(db, SQLite) and is_outdated(db):
                with suppress(OSError, UnavailableError):
                    return migrated_copy(db, str(error))
        raise
    return db


def migrated_copy(db: SQLite, refusal: str = "This is a copy to read.") -> Store:
    """For reading a store of an earlier format while it stays as it is."""
    from tempfile import TemporaryDirectory

    with closing(Stopgap(db, TemporaryDirectory(prefix="forelore-"))) as copy:
        migrate(copy, back_up=False)
    copy.refusal = refusal
    return copy


def holds_anything(db: Store) -> bool:
    return any(
        db.one(f"SELECT 1 FROM {table} LIMIT 1") for table in ("workspaces", "repos", "tokens")
    )


def copy_all(source: Store, target: Store) -> dict[str, int]:
    """From one snapshot into one transaction. Returns the rows in each table."""
    from forelore.store import search_index

    with source.snapshot(), target.write():
        target.run("DELETE FROM meta")
        target.run("DELETE FROM counters")
        counts = {table: _copy_table(source, target, table, key) for table, key in TABLES.items()}
        for seq in source.column("SELECT seq FROM memories ORDER BY seq"):
            passages, spaces = search_index.read(source, seq)
            search_index.add_passages(target, seq, passages)
            for space, vectors in spaces.items():
                search_index.add_vectors(target, space, enumerate(vectors, seq * PER_MEMORY))
        meta.new_identity(target)
    if target.engine == "postgresql":
        target.run("ANALYZE")
    return counts


def backups_of(store: Store) -> list[Path]:
    beside = sorted(store.backup_dir.glob("*.db")) if isinstance(store, SQLite) else []
    return [*beside, *map(Path, meta.with_prefix(store, BACKUP_ELSEWHERE).values())]


def _database(target: str, key: str | None, or_clear: bool) -> Store:
    if is_postgres(target):
        try:
            from forelore.store.postgres import Postgres
        except ImportError as error:
            raise missing_driver("A store on PostgreSQL") from error
        return Postgres(target)
    if is_remote(target):
        raise UnavailableError("This needs the store itself, so run it on the team's server.")
    if "://" in target:
        raise ValidationError("The store must be a file path or a postgresql:// URL.")
    if target == ":memory:":
        return InMemory()
    return (open_either if or_clear else SQLite)(Path(target).expanduser().absolute(), key)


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


def store_label(target: str) -> str:
    """A URL may hold a password, in more than one place."""
    if not is_postgres(target) and not is_remote(target):
        return str(Path(target).expanduser())
    scheme, _, rest = target.partition("://")
    return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"
