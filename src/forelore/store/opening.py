"""From a path or URL to an open, up-to-date store."""

from contextlib import closing, suppress
from pathlib import Path

from forelore.errors import UnavailableError, ValidationError, missing_extra
from forelore.store.database import Store
from forelore.store.migrations import is_outdated, migrate
from forelore.store.sqlite import InMemory, SQLite, Stopgap, open_either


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


def _database(target: str, key: str | None, or_clear: bool) -> Store:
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
    if target == ":memory:":
        return InMemory()
    return (open_either if or_clear else SQLite)(Path(target).expanduser().absolute(), key)
