"""The one way into `memories`, for what is remembered, imported, revised or synced.

A write has its draft checked by `drafts.check`, gets its `scope_in` its place and is `index`ed.
Only then does it take the lock, to be `placed` and `insert`ed.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from forelore.access.place import Place
from forelore.access.scope import Destination, ensure_place
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.memory.drafts import content_key
from forelore.records import Anchor, Scope
from forelore.store import anchors, memories, meta, search_index
from forelore.text import new_id

if TYPE_CHECKING:
    from forelore.search.index import Prepared


class Indexed(NamedTuple):
    """A text, ready for the indexes."""

    prepared: "Prepared"
    tokens: int


class Home(NamedTuple):
    """A place, by its ids."""

    workspace_id: str
    repo_id: str | None
    session_id: str | None


def scope_in(place: Place, asked: Scope | None, *, of: str = "") -> Scope:
    """The scope that a memory gets there. `of` is the memory that the place is taken from."""
    scope = asked or ("repo" if place.repo else "workspace")
    if scope == "workspace" or (place.repo if scope == "repo" else place.session_id):
        return scope
    if of:
        raise ValidationError(f"{of} belongs to no {scope}, so that cannot be the scope.")
    if scope == "repo":
        raise ValidationError("The scope 'repo' needs a repository. Name one, or use 'workspace'.")
    raise ValidationError("The scope 'session' needs the session_id of a session here.")


def index(ctx: Context, values: Mapping[str, Any], *, embed: bool = True) -> Indexed:
    """The slow part of a write. Without `embed`, vectors follow later."""
    from forelore.models.counters import count_tokens
    from forelore.search.index import prepare

    prepared = prepare(ctx, values["title"], values["content"], values["keywords"], embed=embed)
    return Indexed(prepared, count_tokens(values["content"]))


def home_in(ctx: Context, place: Destination) -> Home:
    return Home(*ensure_place(ctx, place), place.session_id)


def placed(values: Mapping[str, Any], home: Home, now: float) -> dict[str, Any]:
    """With its place and its times. Unless it says since when, it holds from now."""
    since = now if values["valid_from"] is None else values["valid_from"]
    return {**values, **home._asdict(), "ingested_at": now, "valid_from": since}


def insert(
    ctx: Context, values: Mapping[str, Any], indexed: Indexed, tied: Sequence[Anchor]
) -> str:
    """Add a row, with its index entries and anchors. One from another store has its id already."""
    from forelore.search.index import add

    row = {**values, "content_key": content_key(values["content"]), "tokens": indexed.tokens}
    if "id" not in row:
        row |= {"id": new_id("mem"), "author": ctx.caller.name, "access_count": 0}
        row |= {"last_access": row["ingested_at"], "clocks": {memories.WRITTEN: meta.tick(ctx.db)}}
    add(ctx, memories.insert(ctx.db, row), indexed.prepared)
    if tied:
        anchors.put(ctx.db, row["id"], tied)
    return str(row["id"])


def reindex(ctx: Context, seq: int, indexed: Indexed) -> None:
    from forelore.search.index import add

    search_index.remove(ctx.db, seq)
    add(ctx, seq, indexed.prepared)
