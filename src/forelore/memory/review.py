"""What waits for a decision: conflicts, and memories that are pending or quarantined."""

import time
from typing import Annotated, Literal, NotRequired

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.access.place import Place, Times
from forelore.access.receipts import Receipt
from forelore.access.scope import at_memory, fetch, read_view
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.limits import (
    MAX_NAME,
    Between,
    Distinct,
    Id,
    Label,
    Name,
    Reason,
    RepoName,
    Text,
    storable,
)
from forelore.memory import disputes, explanations, rows, succession
from forelore.memory.inspection import shown
from forelore.memory.reversals import Recording
from forelore.memory.rivals import of_stored
from forelore.operation import operation
from forelore.records import Memory, View, When
from forelore.store import links, memories
from forelore.store.memories import Stored
from forelore.store.visibility import ANY_SESSION

MAX_DECIDED = 10_000
_Ids = Annotated[list[Label], Distinct(MAX_DECIDED)]
_Source = Annotated[str, Text(MAX_NAME, guard=storable, narrows=True)]
Keep = Literal["this", "other", "both"]


class Dispute(TypedDict):
    newer: Memory
    older: Memory
    reason: str
    explanation: str
    """The reason, as a sentence for a person."""


class Inbox(TypedDict):
    conflicts: list[Dispute]
    items: list[Memory]
    """Pending and quarantined memories. Only the owner sees their text."""
    conflict_count: int
    pending_count: int
    quarantined_count: int
    truncated: bool


class Settled(TypedDict):
    kept: list[str]
    superseded: list[str]
    receipt: Receipt


class Decided(TypedDict):
    dry_run: bool
    count: int
    memories: list[Memory]
    superseded: list[str]
    conflicts: list[succession.Conflict]
    receipt: NotRequired[Receipt]
    """If anything was decided: the one that undoes it all."""


@operation("read", words="conflicts contradictions disputed pending quarantined awaiting review")
def review_inbox(
    ctx: Context,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    source: _Source | None = None,
    limit: Annotated[int, Between(1, 1000)] = 50,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
) -> Inbox:
    """List unsettled conflicts, and the memories that await the owner's approval."""
    view = read_view(ctx, Place(workspace, repo), Times.given(valid_at, known_at, as_of))
    view = view._replace(session_id=ANY_SESSION)
    with ctx.db.snapshot():
        disputed = links.open_conflicts(ctx.db, view)
        sides = memories.by_ids(ctx.db, [end for link in disputed[:limit] for end in link[:2]])
        waiting = view._replace(states=("pending", "quarantined"))
        counts = memories.count_by(ctx.db, waiting, "review_state")
        items = _waiting(ctx, waiting, source, limit + 1)
    pairs = [disputes.sides(link, sides[link.a], sides[link.b]) for link in disputed[:limit]]
    return {
        "conflicts": [
            {
                "newer": newer.memory,
                "older": older.memory,
                "reason": link.reason,
                "explanation": explanations.of_conflict(link.reason),
            }
            for link, (older, newer) in zip(disputed, pairs, strict=False)
        ],
        "items": [shown(ctx, stored.memory) for stored in items[:limit]],
        "conflict_count": len(disputed),
        "pending_count": counts.get("pending", 0),
        "quarantined_count": counts.get("quarantined", 0),
        "truncated": max(len(disputed), len(items)) > limit,
    }


@operation("write", words="settle conflict contradiction dispute keep both choose")
def resolve_conflict(
    ctx: Context, memory_id: Id, keep: Keep, *, other_id: Label | None = None
) -> Settled:
    """Settle a conflict: keep `this` memory, the `other` one, or `both`.

    `other_id` is needed only to keep one side when the memory is in several conflicts.
    """
    with ctx.db.write(at_memory(ctx, memory_id)), Recording(ctx.db) as recording:
        this = fetch(ctx, memory_id)
        doubts = disputes.of(ctx.db, this.id)
        view = View((this.workspace_id,), session_id=ANY_SESSION, upcoming=True)
        live = [one.id for one in memories.visible_among(ctx.db, view, [this.id, *doubts])]
        # Where it has a conflict, that is what is meant.
        ids = this.memory["conflict_with"] if other_id is None and keep != "both" else []
        ids = ids or [
            one for one in doubts if {one, this.id} <= {*live} and other_id in (None, one)
        ]
        if not ids:
            raise ValidationError(f"{this.id} is in no such conflict. It may have been settled.")
        if len(ids) > 1 and keep != "both":
            raise ValidationError(f"{this.id} conflicts with {', '.join(ids)}. Give other_id.")
        kept, ended = [this.id, *ids], []
        if keep == "both":
            for link in (link for one in ids for link in doubts[one]):
                links.remove(ctx.db, link)
        else:
            # Their link stays, so that the conflict is open again if this is undone.
            winner, loser = (this, fetch(ctx, ids[0]))[:: 1 if keep == "this" else -1]
            succession.replace_as_told(ctx.db, loser, winner, "lost a conflict", time.time())
            kept, ended = [winner.id], [loser.id]
        receipt = receipts.record(
            ctx,
            "resolve_conflict",
            this.workspace_id,
            repo_id=this.repo_id,
            targets=kept + ended,
            status=keep,
        )
        recording.keep(receipt, kept + ended)
    return {"kept": kept, "superseded": ended, "receipt": receipt}


@operation("owner", words="trust accept pending")
def approve(
    ctx: Context,
    memory_ids: _Ids | None = None,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    source: _Source | None = None,
    reason: Reason = "",
    dry_run: bool = True,
) -> Decided:
    """Let memories reach prompts: those named, or else all pending ones that the filters leave.

    A quarantined memory is approved only by its id.
    """
    view = read_view(ctx, Place(workspace, repo))._replace(states=("pending",))
    chosen = _chosen(ctx, memory_ids, view, source)
    result = _preview(chosen, dry_run)
    if dry_run or not chosen:
        return result
    rivals = {s.id: of_stored(ctx, s.memory, rows.index(ctx, s.row).prepared) for s in chosen}
    with ctx.db.write(), Recording(ctx.db) as recording:
        for stored in chosen:
            receipt = _decide(ctx, "approve", stored, "approved", reason)
            outcome = succession.settle_later(ctx.db, fetch(ctx, stored.id), rivals[stored.id])
            result["superseded"] += [old["id"] for old in outcome.superseded]
            result["conflicts"] += outcome.conflicts
        result["receipt"] = recording.keep(receipt, rivals, "owner")
    return result


@operation("owner", words="refuse decline pending quarantined")
def reject(
    ctx: Context,
    memory_ids: _Ids | None = None,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    source: _Source | None = None,
    reason: Reason = "",
    dry_run: bool = True,
) -> Decided:
    """Turn memories down: those named, or else all that await review. Nothing is deleted."""
    view = read_view(ctx, Place(workspace, repo))._replace(states=("pending", "quarantined"))
    chosen = _chosen(ctx, memory_ids, view, source)
    result = _preview(chosen, dry_run)
    if dry_run or not chosen:
        return result
    with ctx.db.write(), Recording(ctx.db) as recording:
        for stored in chosen:
            receipt = _decide(ctx, "reject", stored, "rejected", reason)
        result["receipt"] = recording.keep(receipt, {stored.id for stored in chosen}, "owner")
    return result


def _waiting(ctx: Context, view: View, source: str | None, limit: int) -> list[Stored]:
    return memories.first_written(ctx.db, view._replace(session_id=ANY_SESSION), source, limit)


def _chosen(ctx: Context, ids: list[str] | None, view: View, source: str | None) -> list[Stored]:
    if ids is None:
        return _waiting(ctx, view, source, MAX_DECIDED)
    chosen = [fetch(ctx, one) for one in ids]
    if approved := [stored.id for stored in chosen if stored.memory["provenance"]["trusted"]]:
        raise ValidationError(f"{approved[0]} is approved already, so nothing was changed.")
    return chosen


def _preview(chosen: list[Stored], dry_run: bool) -> Decided:
    listed = [stored.memory for stored in chosen]
    return {
        "dry_run": dry_run,
        "count": len(chosen),
        "memories": listed,
        "superseded": [],
        "conflicts": [],
    }


def _decide(ctx: Context, action: str, stored: Stored, state: str, reason: str) -> Receipt:
    why = "" if state == "approved" else "was rejected"
    memories.change(ctx.db, stored.id, {"review_state": state, "review_reason": why})
    return receipts.record(
        ctx, action, stored.workspace_id, repo_id=stored.repo_id, targets=[stored.id], detail=reason
    )
