"""Copying a whole store to a new one, on either engine."""

from contextlib import closing

from typing_extensions import TypedDict

from forelore.context import Context
from forelore.errors import NotFoundError, ValidationError
from forelore.memory import receipts
from forelore.operation import operation
from forelore.settings import Settings
from forelore.store import copying
from forelore.store.opening import open_database, store_exists


class Copied(TypedDict):
    rows: dict[str, int]


@operation("owner", local=True, whole_store=True)
def copy_store(ctx: Context, target: str, *, source: str | None = None) -> Copied:
    """Copy a store whole, with its vectors, receipts and tokens, into an empty one.

    Each is a file or a `postgresql://` URL; the source is this store unless given. The configured
    key applies to whichever is a file.
    """
    if ctx.caller.roots is not None:
        raise ValidationError("A store is copied from the command line, not through a server.")
    source, key = source or ctx.settings.db, ctx.settings.db_key
    if not store_exists(source):
        raise NotFoundError(f"There is no store at {source}.")
    with (
        Context(Settings({"DB": source, "DB_KEY": key})) as origin,
        closing(open_database(target, key)) as new,
    ):
        receipts.flush(origin)
        if copying.holds_anything(new):
            raise ValidationError(
                "The target holds data already. Copy into a new file or database."
            )
        return {"rows": copying.copy_all(origin.whole_store, new)}
