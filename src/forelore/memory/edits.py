"""Changes to a memory that leave its text alone: retire, undo, pin, edit and link."""

import time
from typing import Annotated, Literal

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.access.place import Place
from forelore.access.receipts import Receipt
from forelore.access.scope import at_memory, fetch
from forelore.context import Context
from forelore.errors import ScopeError, ValidationError
from forelore.limits import (
    MAX_NAME,
    MAX_TITLE,
    Fraction,
    Id,
    Name,
    Reason,
    RepoName,
    Text,
    promptable,
    storable,
)
from forelore.memory import disputes, reversals, rows
from forelore.memory.reversals import Recording, Undone
from forelore.operation import operation
from forelore.records import MemoryType, When
from forelore.store import links, memories
from forelore.store.database import Database
from forelore.store.memories import RESTORED, Ending, Stored, standing
from forelore.text import parse_time

Layer = Literal["temporal", "entity", "causal", "semantic"]

_LAYERS: dict[str, Layer] = {
    **dict.fromkeys(("causes", "caused_by", "fixes", "blocks", "depends_on", "because"), "causal"),
    **dict.fromkeys(("before", "after", "follows", "precedes"), "temporal"),
    **dict.fromkeys(("mentions", "about", "owns", "part_of"), "entity"),
}


class Retired(TypedDict):
    id: str
    status: Literal["retired"]
    reason: str
    receipt: Receipt


class Pinned(TypedDict):
    id: str
    pinned: bool
    receipt: Receipt


class Updated(TypedDict):
    id: str
    updated: list[str]
    receipt: Receipt


class Linked(TypedDict):
    a: str
    b: str
    relation: str
    layer: Layer
    reason: str
    linked: bool
    receipt: Receipt


@operation("write", words="forget remove delete drop obsolete no longer true invalidate")
def retire(
    ctx: Context,
    memory_id: Id,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    reason: Reason = "",
    at: When = None,
) -> Retired:
    """Mark a memory as no longer true, now or from `at`. It stays as history."""
    moment = parse_time("at", at)
    with ctx.db.write(at_memory(ctx, memory_id)), Recording(ctx.db) as recording:
        stored, now = fetch(ctx, memory_id, Place(workspace, repo)), time.time()
        start, end = stored.memory["valid_from"], stored.memory["valid_to"]
        if moment is not None and moment < start:
            raise ValidationError("at is before the memory became true.")
        moment = max(now, start) if moment is None else moment
        if end is None or moment < end:
            memories.end(ctx.db, stored.id, moment, "retired", now=now, reason=reason)
        if start > now and moment == start:
            # A change that is called off leaves in force what it was to replace.
            for ending in _replaced_by(ctx.db, stored.id):
                if ending.cause == "replaced":
                    _restore(ctx.db, ending, now)
        receipt = recording.keep(_record(ctx, "retire", stored, detail=reason), [stored.id])
    return {"id": stored.id, "status": "retired", "reason": reason, "receipt": receipt}


@operation("write", words="revert restore bring back unretire reverse replacement merge correction")
def undo(
    ctx: Context, memory_id: Id, *, workspace: Name | None = None, repo: RepoName | None = None
) -> Undone:
    """Take back a replacement, retirement, correction, merge or promotion.

    Give the memory that ended, or the one that took its place. After a replacement both are
    live; a correction, merge or promotion is withdrawn, and stays as history.

    Or give the id of a decision's receipt, for 30 days, to take back all that it did. That also
    covers a settled conflict or proposal, a confirmation, an approval and a rejection.
    """
    if memory_id.startswith(reversals.PREFIX):
        return reversals.reverse(ctx, memory_id, Place(workspace, repo))
    db = ctx.db
    with db.write(at_memory(ctx, memory_id)):
        stored, now = fetch(ctx, memory_id, Place(workspace, repo)), time.time()
        undone = _endings_to_undo(db, stored)
        made = {e.successor for e in undone if e.cause in ("corrected", "merged", "promoted")}
        withdrawn = list(memories.by_ids(db, made).values())
        for successor in withdrawn:
            if successor.memory["valid_to"] is not None:
                raise ValidationError(f"{successor.id} has ended since. Undo that first.")
            memories.end(db, successor.id, successor.memory["valid_from"], "withdrawn", now=now)
        for ending in undone:
            _restore(db, ending, now)
            if ending.cause == "withdrawn":
                _dispute_sources(db, stored)
        restored, gone = [e.memory_id for e in undone], [s.id for s in withdrawn]
        receipt = receipts.record(
            ctx, "undo", stored.workspace_id, repo_id=stored.repo_id, targets=restored + gone
        )
    return {"restored": restored, "withdrawn": gone, "receipt": receipt}


@operation("write", words="unpin keep always important never fade star")
def pin(
    ctx: Context,
    memory_id: Id,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    pinned: bool = True,
) -> Pinned:
    """Pin or unpin a memory. A pinned one opens each session, and is never archived."""
    with ctx.db.write(at_memory(ctx, memory_id)):
        stored = fetch(ctx, memory_id, Place(workspace, repo))
        memories.change(ctx.db, stored.id, {"pinned": pinned})
        receipt = _record(ctx, "pin" if pinned else "unpin", stored)
    return {"id": stored.id, "pinned": pinned, "receipt": receipt}


@operation("write", words="rename retitle change title type importance metadata")
def update_memory(
    ctx: Context,
    memory_id: Id,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    title: Annotated[str, Text(MAX_TITLE, guard=promptable)] | None = None,
    mtype: MemoryType | None = None,
    importance: Fraction | None = None,
) -> Updated:
    """Change a memory's title, type or importance. For its text, use `correct`."""
    given = {"title": title, "mtype": mtype, "importance": importance}
    values = {name: value for name, value in given.items() if value is not None}
    if not values:
        raise ValidationError("Nothing to change. Give a title, a type or an importance.")
    stored = fetch(ctx, memory_id, Place(workspace, repo))
    indexed = None if title is None else rows.index(ctx, stored.row | values)
    with ctx.db.write(at_memory(ctx, memory_id)):
        memories.change(ctx.db, fetch(ctx, stored.id).id, values)
        if indexed:
            rows.reindex(ctx, stored.seq, indexed)
        receipt = _record(
            ctx, "update_memory", stored, detail=", ".join(values).replace("mtype", "type")
        )
    return {"id": stored.id, "updated": list(values), "receipt": receipt}


@operation("write", words="connect relate associate two memories causes unlink")
def link(
    ctx: Context,
    a: Id,
    b: Id,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    relation: Annotated[str, Text(MAX_NAME, required=True, guard=storable)] = "related",
    layer: Layer | None = None,
    reason: Reason = "",
    linked: bool = True,
) -> Linked:
    """Link two memories, as in "a causes b", or take a link away with `linked=false`."""
    relation = "_".join(relation.lower().split())
    if relation in (*links.SUCCESSION, *links.COPIES, links.WOULD_REPLACE):
        raise ValidationError(f"Forelore keeps '{relation}' links itself. Use correct or merge.")
    chosen = layer or _LAYERS.get(relation, "semantic")
    with ctx.db.write(at_memory(ctx, a)):
        first, second = fetch(ctx, a, Place(workspace, repo)), fetch(ctx, b, Place(workspace))
        if first.id == second.id:
            raise ValidationError("A memory cannot be linked to itself.")
        if first.workspace_id != second.workspace_id:
            raise ScopeError("These memories are in different workspaces.")
        if linked:
            links.add(ctx.db, first.id, second.id, relation, chosen, reason)
        elif existing := links.get(ctx.db, first.id, second.id, relation):
            links.remove(ctx.db, existing)
        receipt = _record(ctx, "link" if linked else "unlink", first, second.id, detail=reason)
    return Linked(
        a=first.id,
        b=second.id,
        relation=relation,
        layer=chosen,
        reason=reason,
        linked=linked,
        receipt=receipt,
    )


def _record(ctx: Context, action: str, stored: Stored, *more: str, detail: str = "") -> Receipt:
    targets = [stored.id, *more]
    return receipts.record(
        ctx, action, stored.workspace_id, repo_id=stored.repo_id, targets=targets, detail=detail
    )


def _last_ending(db: Database, memory_id: str) -> Ending | None:
    return next(reversed(standing(memories.endings(db, [memory_id]))), None)


def _endings_to_undo(db: Database, stored: Stored) -> list[Ending]:
    own = _last_ending(db, stored.id)
    if own and own.cause != "merged":
        return [own]
    if found := _replaced_by(db, own.successor if own else stored.id) or ([own] if own else []):
        return found
    raise ValidationError(f"{stored.id} is live and replaced nothing, so there is nothing to undo.")


def _replaced_by(db: Database, successor: str) -> list[Ending]:
    earlier = {link.b for link in links.around(db, [successor]) if link.a == successor}
    endings = (_last_ending(db, memory_id) for memory_id in sorted(earlier))
    return [ending for ending in endings if ending and ending.successor == successor]


def _dispute_sources(db: Database, revision: Stored) -> None:
    """A withdrawn version that is brought back stands beside those that it was made from."""
    own = (one for one in links.around(db, [revision.id]) if one.a == revision.id)
    sources = memories.by_ids(db, (one.b for one in own if one.relation in links.SUCCESSION))
    for source in sources.values():
        if source.row["content_key"] != revision.row["content_key"]:
            disputes.raise_between(db, source, revision, links.CONFLICTS, disputes.BROUGHT_BACK)


def _restore(db: Database, ending: Ending, now: float) -> None:
    earlier = standing(memories.endings(db, [ending.memory_id]))[:-1]
    memories.end(db, ending.memory_id, earlier[-1].valid_to if earlier else None, RESTORED, now=now)
    if ending.cause == "replaced" and (
        link := links.get(db, ending.successor, ending.memory_id, "replaces")
    ):
        links.remove(db, link)
