"""How much the store holds."""

from typing_extensions import TypedDict

from forelore.context import Context
from forelore.index.writing import IndexStatus, status
from forelore.memory.scope import ALL_STATES, read_view, workspaces_in
from forelore.operation import operation
from forelore.store import links, memories, workspaces
from forelore.store.migrations import MIGRATIONS
from forelore.store.visibility import ANY_SESSION


class Stats(TypedDict):
    workspace: str | None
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


@operation("read", words="statistics counts how many total number size status health")
def stats(ctx: Context, *, workspace: str | None = None, embedding: bool = False) -> Stats:
    """Count memories by type and state, with sessions, conflicts and receipts."""
    db, view = ctx.db, read_view(ctx, workspace=workspace)._replace(session_id=ANY_SESSION)
    with db.snapshot():
        ids = [found.id for found in workspaces_in(ctx, view)]
        rows = workspaces.row_counts(db, ids)
        by_type = memories.count_by(db, view, "mtype")
        waiting = memories.count_by(db, view._replace(states=ALL_STATES[1:]), "review_state")
        conflicts = len(links.open_conflicts(db, view))
    live = sum(by_type.values())
    return {
        "workspace": workspace,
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
        "embedding": status(ctx) if embedding and ctx.caller.workspaces is None else None,
    }
