"""The store's format: an append-only list of steps. Never edit one that has been released."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from forelore.errors import UnavailableError
from forelore.store import meta
from forelore.store.database import Store
from forelore.store.sqlite import SQLite


def _first_schema(db: Store) -> None:
    from forelore.store import index_schema
    from forelore.store.schema import SCHEMA

    db.create(SCHEMA)
    index_schema.create(db)
    meta.new_identity(db)
    meta.put(db, "cache_key", os.urandom(32).hex())


def _second_schema(db: Store) -> None:
    from forelore.store import format2

    format2.upgrade(db)


MIGRATIONS: list[Callable[[Store], None]] = [_first_schema, _second_schema]


def migrate(db: Store, *, back_up: bool = True) -> None:
    found = _version(db)
    if found == len(MIGRATIONS):
        return
    if isinstance(db, SQLite):
        db.use_wal()
    with db.write():
        # Another process may have done the work while this one waited for the lock.
        found = _version(db)
        if back_up and 0 < found < len(MIGRATIONS) and isinstance(db, SQLite):
            db.back_up()
        db.create(
            "CREATE TABLE IF NOT EXISTS forelore_migrations"
            " (version INTEGER PRIMARY KEY, applied_at DOUBLE PRECISION NOT NULL);"
        )
        for version, step in enumerate(MIGRATIONS[found:], found + 1):
            step(db)
            db.insert("forelore_migrations", {"version": version, "applied_at": time.time()})


def is_outdated(db: SQLite) -> bool:
    with suppress(UnavailableError):
        return 0 < _version(db) < len(MIGRATIONS)
    return False


def _version(db: Store) -> int:
    tables = db.tables()
    if "forelore_migrations" not in tables:
        if "memories" in tables or (tables and db.engine == "sqlite"):
            raise UnavailableError(
                "That database belongs to another program and was left untouched. "
                "Give Forelore its own; 'forelore import' reads Engraphis's and Engram's."
            )
        return 0
    version: int = db.value("SELECT MAX(version) FROM forelore_migrations")
    if version > len(MIGRATIONS):
        raise UnavailableError(
            f"The store has format {version}, and this Forelore reads up to {len(MIGRATIONS)}. "
            "It was left untouched. Run: forelore update"
        )
    return version
