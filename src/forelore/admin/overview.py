"""The store as a whole: whether it has changed, its counts and its index."""

import hashlib
from typing import Annotated

from typing_extensions import TypedDict

from forelore.access.place import Place, Times
from forelore.access.scope import read_view, workspaces_in
from forelore.capture import projects, vectors
from forelore.context import Context
from forelore.errors import UnavailableError
from forelore.limits import Between, Name
from forelore.models.pace import in_bulk
from forelore.operation import operation
from forelore.records import When
from forelore.search import index
from forelore.search.index import IndexStatus
from forelore.store import (
    erasure,
    links,
    memories,
    meta,
    receipts,
    search_index,
    workspaces,
)
from forelore.store.migrations import MIGRATIONS
from forelore.store.visibility import ALL_STATES, ANY_SESSION


class Revision(TypedDict):
    revision: str
    erasures: int
    """How many there have been, so that a page can drop text that it still shows."""
    captured: str
    """The same for what hooks keep on this machine. Empty for those who may not see it."""


class Stats(TypedDict):
    workspace: str | None
    valid_at: float | None
    known_at: float | None
    memories: int
    """Live and approved."""
    by_type: dict[str, int]
    total_rows: int
    """History included."""
    prompt_eligibility: dict[str, int]
    """Live memories by review state."""
    conflicts: int
    workspaces: int
    sessions: int
    events: int
    audit: int
    operation_receipts: int
    schema_version: int
    engine: str
    encrypted: bool
    embedding: IndexStatus | None
    """On request, since it loads the model."""


class Reindexed(IndexStatus):
    embedded: int
    refused: int
    """Passages that an endpoint would not take. They are found by their text."""
    dropped: int
    """Vectors of other models, which are deleted once none is awaited."""


@operation("read", words="poll anything changed since revision live updates")
def store_revision(ctx: Context) -> Revision:
    """Get a value that differs after any change that the caller can see. It is cheap to poll."""
    with ctx.db.snapshot():
        heads = receipts.heads(ctx.db)
        # The counter would tell a limited token when other workspaces are busy.
        counter = meta.counter(ctx.db) if ctx.caller.workspaces is None else 0
        state = repr((meta.identity(ctx.db), counter, heads))
        erasures = erasure.count(ctx.db)
    captured, gaps = projects.revision(ctx)
    revision = hashlib.sha256(state.encode()).hexdigest()[:16]
    return {"revision": revision, "erasures": erasures + gaps, "captured": captured}


@operation("read", words="statistics counts how many total number size status health")
def stats(
    ctx: Context,
    *,
    workspace: Name | None = None,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
    embedding: bool = False,
) -> Stats:
    """Count memories by type and state, with sessions, conflicts and receipts.

    `valid_at` counts what was true at a time, and `known_at` what had been recorded by then.
    """
    times = Times.given(valid_at, known_at, as_of)
    db, view = ctx.db, read_view(ctx, Place(workspace), times)._replace(session_id=ANY_SESSION)
    with db.snapshot():
        ids = [found.id for found in workspaces_in(ctx, view)]
        rows = workspaces.row_counts(db, ids, times.moment)
        if times.moment is not None:
            ever = view._replace(states=ALL_STATES, history=True)
            held = memories.count_by(db, ever, "workspace_id")
            rows["memories"] = sum(held.values())
            # A fact may have been true before its workspace was made.
            ids = list({*held, *workspaces.made_by(db, times.moment)}.intersection(ids))
        by_type = memories.count_by(db, view, "mtype")
        waiting = memories.count_by(db, view._replace(states=ALL_STATES[1:]), "review_state")
        conflicts = len(links.open_conflicts(db, view))
    live = sum(by_type.values())
    return {
        "workspace": workspace,
        "valid_at": times.valid_at,
        "known_at": times.known_at,
        "memories": live,
        "by_type": by_type,
        "total_rows": rows["memories"],
        "prompt_eligibility": dict.fromkeys(ALL_STATES, 0) | waiting | {"approved": live},
        "conflicts": conflicts,
        "workspaces": len(ids),
        "sessions": rows["sessions"],
        "events": rows["events"],
        "audit": rows["audit"],
        "operation_receipts": rows["receipts"],
        "schema_version": len(MIGRATIONS),
        "engine": db.engine,
        "encrypted": ctx.is_encrypted,
        # Its counts span the store, so a token that is limited to workspaces does not get them.
        "embedding": index.status(ctx) if embedding and ctx.caller.workspaces is None else None,
    }


@operation("owner", whole_store=True)
def reindex(
    ctx: Context, *, limit: Annotated[int, Between(0, 1_000_000_000)] | None = None
) -> Reindexed:
    """Embed the passages that lack a vector of the configured model. This is resumable."""
    models = index.models(ctx)
    models.embedding.retry_now()
    models.embedder(download=True)
    with in_bulk():
        space = index.current_space(ctx)
    awaited = search_index.count_lacking(ctx.db, space)
    embedded = index.backfill(ctx, limit=limit) if space else 0
    if reason := models.embedding.reason:
        kept = f" The {embedded:,} that were made are kept." if embedded else ""
        raise UnavailableError(f"Cannot make vectors: {reason}.{kept}")
    if limit is None and (own := projects.every(ctx)):
        vectors.fill(ctx, own, 1_000_000)
    status = index.status(ctx, space)
    dropped = 0 if status["awaiting_vectors"] else search_index.drop_other_spaces(ctx.db, space)
    tried = models.remote and (limit is None or embedded < limit)
    refused = max(min(awaited - embedded, status["awaiting_vectors"]), 0) if tried else 0
    return {**status, "embedded": embedded, "refused": refused, "dropped": dropped}
