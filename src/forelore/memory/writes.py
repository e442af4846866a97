"""Storing drafts: everything slow happens first, then one transaction holds all of them."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.access.bindings import note_origin
from forelore.access.place import Place
from forelore.access.receipts import Receipt
from forelore.access.scope import Destination, destination, ensure_place, fetch, read_view
from forelore.backend import Request
from forelore.context import Context
from forelore.errors import ScopeError, ValidationError
from forelore.git.identity import Sighting
from forelore.limits import Between
from forelore.memory import succession
from forelore.memory.drafts import Checked, Draft, check
from forelore.memory.succession import Conflict, Outcome
from forelore.records import Anchor, AnchorState, MemoryType, ReviewState, Scope
from forelore.store import anchors, links, memories, meta
from forelore.store.memories import Stored
from forelore.text import new_id

if TYPE_CHECKING:
    from forelore.search.index import Prepared


MAX_BATCH = 1000
_NAMED = "was named in replaces"
_CANDIDATES = 8
_UNSEEN_CANDIDATES = 30


class Written(TypedDict):
    id: str
    op: Literal["add", "noop", "invalidate", "relate", "quarantined"]
    """Added; a duplicate, reinforced; replaced others; kept beside others; or held back."""
    stored: bool
    workspace: str
    repo: str | None
    workspace_source: str
    scope: Scope
    mtype: MemoryType
    review_state: ReviewState
    prompt_eligible: bool
    resolution: str
    superseded: list[str]
    superseded_detail: list[Conflict]
    conflicts: list[Conflict]
    anchors: list[AnchorState]
    redacted: bool
    receipt: Receipt


class Indexed(NamedTuple):
    """A text, ready for the indexes."""

    prepared: "Prepared"
    tokens: int


class _Pending(NamedTuple):
    draft: Draft
    checked: Checked
    indexed: Indexed
    candidates: dict[int, float | None]


@dataclass(frozen=True)
class Write(Request[list[Written]]):
    """Store memories in one place, all or none."""

    effect = "write"
    drafts: Annotated[list[Draft], Between(1, MAX_BATCH)]
    place: Place
    origin: Sighting | None = None
    embed: bool = True
    """Without it, vectors follow later."""

    def answer(self, ctx: Context) -> list[Written]:
        checked, place = check_all(ctx, self.drafts), destination(ctx, self.place)
        seen = meta.counter(ctx.db, "memories")
        batch = [
            _ready(ctx, place, draft, one, embed=self.embed) if one.values["content"] else None
            for draft, one in zip(self.drafts, checked, strict=True)
        ]
        with ctx.db.write():
            workspace_id, repo_id = ensure_place(ctx, place)
            ids = {"workspace_id": workspace_id, "repo_id": repo_id, "session_id": place.session_id}
            results = [
                _write(ctx, place, ids, one, seen) if one else echoed(place) for one in batch
            ]
            note_origin(ctx, self.origin, [one["id"] for one in results if one["op"] != "noop"])
        return results


def check_all(ctx: Context, drafts: list[Draft]) -> list[Checked]:
    checked = []
    for number, draft in enumerate(drafts, 1):
        try:
            checked.append(check(ctx, draft))
        except ValidationError as error:
            if len(drafts) == 1:
                raise
            raise ValidationError(f"Item {number} of facts: {error} None was stored.") from None
    return checked


def index(ctx: Context, values: dict[str, Any], *, embed: bool = True) -> Indexed:
    """The slow part of a write. Call it outside the lock."""
    from forelore.models.tokens import count_tokens
    from forelore.search.index import prepare

    prepared = prepare(ctx, values["title"], values["content"], values["keywords"], embed=embed)
    return Indexed(prepared, count_tokens(values["content"]))


def insert(ctx: Context, values: dict[str, Any], indexed: Indexed, tied: list[Anchor]) -> Stored:
    """Add a row, with its index entries and anchors."""
    from forelore.search.index import add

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
    from forelore.search.index import add, remove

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


def candidates_for(ctx: Context, indexed: Indexed, place: Place) -> dict[int, float | None]:
    from forelore.search.mirror import similar

    view = read_view(ctx, place)
    view = view._replace(repo_id=view.repo_id or "", mtypes=("working", "semantic", "procedural"))
    return dict(similar(ctx, indexed.prepared, view, _CANDIDATES)) if view.workspace_ids else {}


def echoed(place: Destination) -> Written:
    return {
        "id": "",
        "op": "noop",
        "stored": False,
        "workspace": place.workspace,
        "repo": place.repo,
        "workspace_source": place.workspace_source,
        "scope": "repo" if place.repo else "workspace",
        "mtype": "semantic",
        "review_state": "approved",
        "prompt_eligible": False,
        "resolution": "It is context that Forelore itself supplied, so it was not stored again.",
        "superseded": [],
        "superseded_detail": [],
        "conflicts": [],
        "anchors": [],
        "redacted": False,
        "receipt": {"id": "", "operation": "remember", "hash": ""},
    }


def written(
    ctx: Context,
    place: Destination,
    stored: Stored,
    outcome: Outcome,
    *,
    repeated: bool,
    redacted: bool,
) -> Written:
    memory, state = stored.memory, stored.memory["provenance"]["review_state"]
    op: Any = "noop" if repeated and not outcome.superseded else outcome.op
    op = "quarantined" if state == "quarantined" else op
    replaced = [old["id"] for old in outcome.superseded]
    receipt = receipts.record(
        ctx,
        "remember",
        stored.workspace_id,
        repo_id=stored.repo_id,
        targets=[stored.id, *replaced],
        status=op,
    )
    return {
        "id": stored.id,
        "op": op,
        "stored": True,
        "workspace": memory["workspace"],
        "repo": memory["repo"],
        "workspace_source": place.workspace_source,
        "scope": memory["scope"],
        "mtype": memory["mtype"],
        "review_state": state,
        "prompt_eligible": state == "approved",
        "resolution": _resolution(stored, outcome, repeated=repeated),
        "superseded": replaced,
        "superseded_detail": outcome.superseded,
        "conflicts": outcome.conflicts,
        "anchors": memory["anchors"],
        "redacted": redacted,
        "receipt": receipt,
    }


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
    twin = succession.find_twin(db, values) if draft.get("resolve_conflicts", True) else None
    approved = values["review_state"] == "approved"
    outcome = Outcome([], [], [])
    if twin and not (approved and succession.adds_to(twin, values)):
        new = twin
        if approved:
            succession.reinforce(db, twin, values, pending.checked.anchors)
    else:
        values = succession.combined(twin, values) if twin else values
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


def _resolution(stored: Stored, outcome: Outcome, *, repeated: bool) -> str:
    provenance = stored.memory["provenance"]
    if not provenance["trusted"]:
        return (
            f"It {provenance['review_reason']}, so it is not recalled until the owner approves it."
        )
    if outcome.conflicts:
        return "It may conflict with an older memory. Both are kept until that is settled."
    if outcome.superseded:
        return f"It replaces an older memory ({outcome.superseded[0]['reason']})."
    if repeated:
        return "It was known already, and is reinforced."
    return (
        "" if stored.memory["valid_to"] is None else "A later memory follows it, so it is history."
    )
