"""From a path or URL to an open, up-to-date store."""

from pathlib import Path

from forelore.errors import UnavailableError, ValidationError, missing_extra
from forelore.store.database import Store
from forelore.store.migrations import migrate
from forelore.store.sqlite import InMemory, SQLite


def is_remote(target: str) -> bool:
    return target.startswith(("http://", "https://"))


def is_postgres(target: str) -> bool:
    return target.startswith(("postgresql://", "postgres://"))


def store_exists(target: str) -> bool:
    return "://" in target or target == ":memory:" or Path(target).expanduser().exists()


def open_database(target: str, key: str | None) -> Store:
    db = _database(target, key)
    try:
        migrate(db)
    except BaseException:
        db.close()
        raise
    return db


def _database(target: str, key: str | None) -> Store:
    if is_postgres(target):
        try:
            from forelore.store.postgres import Postgres
        except ImportError as error:
            raise missing_extra("A store on PostgreSQL", "postgres") from error
        return Postgres(target)
    if is_remote(target):
        raise UnavailableError("This needs the store itself, so run it on the team's server.")
    if "://" in target:
        raise ValidationError("The store must be a file path or a postgresql:// URL.")
    return InMemory() if target == ":memory:" else SQLite(Path(target).expanduser().absolute(), key)
