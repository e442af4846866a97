"""Storing drafts: everything slow happens first, then one transaction holds all of them."""

import time
from typing import TYPE_CHECKING, Any, NamedTuple

from typing_extensions import TypedDict

from forelore.context import Context
from forelore.errors import ScopeError, ValidationError
from forelore.memory import duplicates, succession
from forelore.memory.drafts import Checked, Draft, check
from forelore.memory.scope import Destination, choose_place, ensure_place, fetch, read_view
from forelore.memory.succession import Outcome
from forelore.memory.written import Written, echoed, written
from forelore.operation import operation
from forelore.records import Anchor
from forelore.store import anchors, links, memories, meta
from forelore.store.memories import Stored
from forelore.text import new_id

if TYPE_CHECKING:
    from forelore.index.writing import Prepared

MAX_BATCH = 1000
_NAMED = "was named in replaces"
_CANDIDATES = 8
_UNSEEN_CANDIDATES = 30


class WrittenBatch(TypedDict):
    results: list[Written]


class Indexed(NamedTuple):
    """A text, ready for the indexes."""

    prepared: "Prepared"
    tokens: int


class _Pending(NamedTuple):
    draft: Draft
    checked: Checked
    indexed: Indexed
    candidates: dict[int, float | None]


@operation("write", internal=True)
def write_memories(
    ctx: Context,
    drafts: list[Draft],
    *,
    workspace: str | None = None,
    repo: str | None = None,
    session_id: str | None = None,
    embed: bool = True,
) -> WrittenBatch:
    """Store memories in one place, all or none. Without `embed`, vectors follow later."""
    checked = check_all(ctx, drafts)
    place = choose_place(ctx, workspace, repo, session_id)
    seen = meta.counter(ctx.db, "memories")
    batch = [
        _ready(ctx, place, draft, one, embed=embed) if one.values["content"] else None
        for draft, one in zip(drafts, checked, strict=True)
    ]
    with ctx.db.write():
        workspace_id, repo_id = ensure_place(ctx, place)
        where = {"workspace_id": workspace_id, "repo_id": repo_id, "session_id": place.session_id}
        results = [_write(ctx, place, where, one, seen) if one else echoed(place) for one in batch]
    return {"results": results}


def check_all(ctx: Context, drafts: list[Draft]) -> list[Checked]:
    if not 0 < len(drafts) <= MAX_BATCH:
        raise ValidationError(f"Give from 1 to {MAX_BATCH:,} facts at a time.")
    checked = []
    for number, draft in enumerate(drafts, 1):
        try:
            checked.append(check(ctx, draft))
        except ValidationError as error:
            if len(drafts) == 1:
                raise
            raise ValidationError(f"Fact {number}: {error} None of the facts was stored.") from None
    return checked


def index(ctx: Context, values: dict[str, Any], *, embed: bool = True) -> Indexed:
    """The slow part of a write. Call it outside the lock."""
    from forelore.index.writing import prepare
    from forelore.models.tokens import count_tokens

    prepared = prepare(ctx, values["title"], values["content"], values["keywords"], embed=embed)
    return Indexed(prepared, count_tokens(values["content"]))


def insert(ctx: Context, values: dict[str, Any], indexed: Indexed, tied: list[Anchor]) -> Stored:
    """Add a row, with its index entries and anchors."""
    from forelore.index.writing import add

    memory_id, now = new_id("mem"), values["ingested_at"]
    fresh: dict[str, Any] = {"id": memory_id, "author": ctx.caller.name, "tokens": indexed.tokens}
    fresh["clocks"] = {memories.WRITTEN: meta.tick(ctx.db)}
    add(
        ctx,
        memories.insert(ctx.db, values | fresh | {"access_count": 0, "last_access": now}),
        indexed.prepared,
    )
    if tied:
        anchors.put(ctx.db, memory_id, tied)
    return fetch(ctx, memory_id)


def reindex(ctx: Context, seq: int, indexed: Indexed) -> None:
    from forelore.index.writing import add, remove

    remove(ctx, seq)
    add(ctx, seq, indexed.prepared)


def settle_later(ctx: Context, stored: Stored, candidates: dict[int, float | None]) -> Outcome:
    """Resolve a memory that has only now reached its readers, by approval or promotion."""
    now = time.time()
    if stored.memory["valid_to"] is not None:
        return Outcome([], [], [])
    outcome = succession.settle(ctx, stored, candidates, now)
    for link in links.around(ctx.db, [stored.id]):
        if link.relation == links.WOULD_REPLACE and link.a == stored.id:
            links.remove(ctx.db, link)
            old = memories.by_ids(ctx.db, [link.b])[link.b]
            if old.memory["valid_to"] is None and old.workspace_id == stored.workspace_id:
                succession.replace(ctx.db, old, stored, _NAMED, now)
                outcome.superseded.append(succession.quoted(old, _NAMED))
    return outcome


def candidates_for(ctx: Context, indexed: Indexed, place: Destination) -> dict[int, float | None]:
    from forelore.index.similar import similar

    view = read_view(ctx, workspace=place.workspace, repo=place.repo, session_id=place.session_id)
    view = view._replace(repo_id=view.repo_id or "", mtypes=("working", "semantic", "procedural"))
    return dict(similar(ctx, indexed.prepared, view, _CANDIDATES)) if view.workspace_ids else {}


def _ready(
    ctx: Context, place: Destination, draft: Draft, checked: Checked, *, embed: bool
) -> _Pending:
    values = checked.values
    values["scope"] = values["scope"] or ("repo" if place.repo else "workspace")
    if values["scope"] == "repo" and not place.repo:
        raise ValidationError("The scope 'repo' needs a repository. Name one, or use 'workspace'.")
    if values["scope"] == "session" and not place.session_id:
        raise ValidationError("The scope 'session' needs the session_id of a session here.")
    indexed = index(ctx, values, embed=embed)
    wanted = _resolves(draft, values) and not draft.get("keep_both")
    return _Pending(draft, checked, indexed, candidates_for(ctx, indexed, place) if wanted else {})


def _resolves(draft: Draft, values: dict[str, Any]) -> bool:
    lasting = values["mtype"] != "episodic" and values["review_state"] == "approved"
    return lasting and draft.get("resolve_conflicts", True) and not draft.get("replaces")


def _write(
    ctx: Context, place: Destination, where: dict[str, Any], pending: _Pending, seen: int
) -> Written:
    db, draft, now = ctx.db, pending.draft, time.time()
    values = pending.checked.values | where | {"ingested_at": now}
    if values["valid_from"] is None:
        values["valid_from"] = now
    twin = duplicates.find_twin(db, values) if draft.get("resolve_conflicts", True) else None
    approved = values["review_state"] == "approved"
    outcome = Outcome([], [], [])
    if twin and not (approved and duplicates.adds_to(twin, values)):
        new = twin
        if approved:
            duplicates.reinforce(db, twin, values, pending.checked.anchors)
    else:
        values = duplicates.combined(twin, values) if twin else values
        new = insert(ctx, values, pending.indexed, pending.checked.anchors)
        if twin:
            succession.replace(db, twin, new, "says the same, with more detail", now)
        if approved:
            outcome = succession.settle(ctx, new, _candidates(ctx, pending, seen), now)
    _settle_as_told(ctx, draft, new, approved, now, outcome)
    return written(
        ctx,
        place,
        fetch(ctx, new.id),
        outcome,
        repeated=new is twin,
        redacted=pending.checked.redacted,
    )


def _candidates(ctx: Context, pending: _Pending, seen: int) -> dict[int, float | None]:
    """The similar memories, and those written since they were looked for: by another process,
    or earlier in this batch."""
    if not _resolves(pending.draft, pending.checked.values) or pending.draft.get("keep_both"):
        return {}
    newest = meta.counter(ctx.db, "memories")
    unseen = range(max(seen + 1, newest - _UNSEEN_CANDIDATES), newest)
    return dict.fromkeys(unseen) | pending.candidates


def _settle_as_told(
    ctx: Context, draft: Draft, new: Stored, approved: bool, now: float, outcome: Outcome
) -> None:
    if draft.get("keep_both") and approved:
        for link in links.around(ctx.db, [new.id]):
            if link.relation == links.CONFLICTS:
                links.remove(ctx.db, link)
        outcome.conflicts.clear()
    if not (target := draft.get("replaces")):
        return
    old = fetch(ctx, target)
    if old.workspace_id != new.workspace_id:
        raise ScopeError(f"{old.id} is in the workspace '{old.memory['workspace']}'. Write there.")
    if old.id == new.id or any(done["id"] == old.id for done in outcome.superseded):
        return
    if old.memory["valid_to"] is not None and old.memory["valid_to"] <= now:
        if links.get(ctx.db, new.id, old.id, "replaces"):
            return
        raise ValidationError(f"{old.id} has ended already. Replace the memory that is live now.")
    if not approved and old.memory["provenance"]["trusted"]:
        links.add(ctx.db, new.id, old.id, links.WOULD_REPLACE, "temporal")
        return
    succession.replace_as_told(ctx.db, old, new, _NAMED, now)
    outcome.superseded.append(succession.quoted(old, _NAMED))
