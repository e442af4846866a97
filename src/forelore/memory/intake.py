"""A write, beside the store: everything slow happens first, and then one transaction holds all."""

import functools
import time
from collections.abc import Callable, Hashable
from itertools import chain
from typing import Annotated, Any, Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.access.bindings import note_origin
from forelore.access.place import Place
from forelore.access.receipts import Earlier, Receipt
from forelore.access.scope import Destination, at_place, destination, fetch
from forelore.backend import Request
from forelore.context import Context
from forelore.errors import ScopeError, ValidationError
from forelore.git.identity import Sighting
from forelore.limits import Between
from forelore.memory import disputes, rows, succession
from forelore.memory.drafts import Checked, Draft, check
from forelore.memory.rivals import Batch, Rivals, Statement, among_unseen, written_since
from forelore.memory.succession import NAMED, Conflict, Outcome
from forelore.records import (
    AnchorState,
    MemoryType,
    ReviewState,
    Scope,
)
from forelore.store import links, meta
from forelore.store.memories import Stored

MAX_BATCH = 1000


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
    outdated_note: NotRequired[str]
    """The shared note of a memory that this one replaces. It still has the old text."""
    unused: NotRequired[str]
    """Why sessions in its repository will not be told it."""
    receipt: Receipt


def is_judged(draft: Draft) -> bool:
    is_told = draft.get("replaces") or draft.get("keep_both")
    return draft.get("resolve_conflicts", True) and not is_told and draft.get("mtype") != "episodic"


class Write(Request[list[Written]]):
    """Store memories in one place, all or none."""

    effect = "write"
    drafts: Annotated[list[Draft], Between(1, MAX_BATCH)]
    place: Place
    origin: Sighting | None = None
    embed: bool = True
    """Without it, vectors follow later."""

    @property
    def is_repeatable(self) -> bool:
        """The same text is recognised."""
        return all(draft.get("resolve_conflicts", True) for draft in self.drafts)

    def answer(self, ctx: Context) -> list[Written]:
        checked, place = check_all(ctx, self.drafts), destination(ctx, self.place)
        seen, judged = meta.counter(ctx.db), functools.cache(lambda: Batch(ctx, place))
        batch = [
            _ready(ctx, place, draft, one, judged, str(at), embed=self.embed)
            if one.values["content"]
            else None
            for at, (draft, one) in enumerate(zip(self.drafts, checked, strict=True))
        ]
        with ctx.db.write(at_place(ctx, place)):
            home, seqs = rows.home_in(ctx, place), dict[Hashable, int]()
            unseen = written_since(ctx.db, home.workspace_id, seen)
            for one in batch if unseen else ():
                if one and one.rivals is not None:
                    one.rivals.update(among_unseen(unseen, one.statement))
            results = [
                _store(ctx, place, home, one, seqs) if one else _echoed(place) for one in batch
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


class _Pending(NamedTuple):
    draft: Draft
    checked: Checked
    indexed: rows.Indexed
    name: str
    """What later facts of the batch know it by, until it has a `seq`."""
    statement: Statement
    rivals: Rivals | None
    """`None` where it is not to be judged."""


def _ready(
    ctx: Context,
    place: Destination,
    draft: Draft,
    checked: Checked,
    judged: Callable[[], Batch],
    name: str,
    *,
    embed: bool,
) -> _Pending:
    values, rivals = checked.values, None
    values["scope"] = rows.scope_in(place, values["scope"])
    indexed, statement = rows.index(ctx, values, embed=embed), values | {"anchors": checked.anchors}
    if values["review_state"] == "approved" and is_judged(draft):
        rivals = judged().rivals(statement, indexed.prepared)
        judged().add(name, statement, indexed.prepared)
    return _Pending(draft, checked, indexed, name, statement, rivals)


def _store(
    ctx: Context, place: Destination, home: rows.Home, pending: _Pending, seqs: dict[Hashable, int]
) -> Written:
    db, (draft, checked, indexed, name, _, rivals), now = ctx.db, pending, time.time()
    receipt_id, earlier = receipts.claim(ctx, "remember")
    if earlier:
        return _as_before(ctx, place, home, checked, earlier)
    values = rows.placed(checked.values, home, now)
    twin = succession.find_twin(db, values) if draft.get("resolve_conflicts", True) else None
    approved = values["review_state"] == "approved"
    outcome = Outcome([], [])
    if twin and not (approved and succession.adds_to(twin, values)):
        new = twin
        if approved:
            succession.reinforce(db, twin, values, checked.anchors)
    else:
        values = succession.combined(twin, values) if twin else values
        new = fetch(ctx, rows.insert(ctx, values, indexed, checked.anchors))
        if twin:
            succession.replace(db, twin, new, "says the same, with more detail", now)
        if approved:
            known: Rivals = {seqs.get(key, key): one for key, one in (rivals or {}).items()}
            outcome = succession.settle(db, new, known, now)
    _settle_as_told(ctx, draft, new, approved, now, outcome)
    is_changed = twin or outcome.superseded or rivals or values["subject_key"]
    stored, seqs[name] = fetch(ctx, new.id) if is_changed else new, new.seq
    op: str = "noop" if new is twin and not outcome.superseded else outcome.op
    op = "quarantined" if stored.row["review_state"] == "quarantined" else op
    receipt = receipts.record(
        ctx,
        "remember",
        stored.workspace_id,
        repo_id=stored.repo_id,
        targets=[stored.id, *(old["id"] for old in outcome.superseded)],
        status=op,
        receipt_id=receipt_id,
    )
    return _written(place, stored, outcome, op, receipt, redacted=checked.redacted)


def _as_before(
    ctx: Context, place: Destination, home: rows.Home, checked: Checked, earlier: Earlier
) -> Written:
    """The reply to a repeated request. Nothing is written, whatever has happened since."""
    stored = fetch(ctx, earlier.targets[0])
    is_same = stored.row["content_key"] == checked.values["content_key"]
    if not (is_same and stored.workspace_id == home.workspace_id):
        raise ValidationError("That Idempotency-Key was used for another write. Use a new one.")
    outcome = succession.outcome_of(ctx.db, stored, earlier.targets[1:])
    op, receipt = earlier.status, earlier.receipt
    return _written(place, stored, outcome, op, receipt, redacted=checked.redacted)


def _settle_as_told(
    ctx: Context, draft: Draft, new: Stored, approved: bool, now: float, outcome: Outcome
) -> None:
    if draft.get("keep_both") and approved:
        for link in chain.from_iterable(disputes.of(ctx.db, new.id).values()):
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
    succession.replace_as_told(ctx.db, old, new, NAMED, now)
    outcome.superseded.append(succession.quoted(old, NAMED))


def _written(
    place: Destination,
    stored: Stored,
    outcome: Outcome,
    op: Any,
    receipt: Receipt,
    *,
    redacted: bool,
) -> Written:
    memory, state = stored.memory, stored.memory["provenance"]["review_state"]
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
        "resolution": _resolution(stored, outcome, repeated=op == "noop"),
        "superseded": [old["id"] for old in outcome.superseded],
        "superseded_detail": outcome.superseded,
        "conflicts": outcome.conflicts,
        "anchors": memory["anchors"],
        "redacted": redacted,
        "receipt": receipt,
    }


def _echoed(place: Destination) -> Written:
    return {
        "id": "",
        "op": "noop",
        "stored": False,
        "workspace": place.workspace,
        "repo": place.repo,
        "workspace_source": place.workspace_source,
        "scope": rows.scope_in(place, None),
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


def _resolution(stored: Stored, outcome: Outcome, *, repeated: bool) -> str:
    provenance = stored.memory["provenance"]
    if not provenance["trusted"]:
        return (
            f"It {provenance['review_reason']}, so it is not recalled until the owner approves it."
        )
    if outcome.conflicts:
        return "It may outdate a memory on the same subject. Both are kept until that is settled."
    if outcome.superseded:
        return f"It replaces an older memory ({outcome.superseded[0]['reason']})."
    if repeated:
        return "It was known already, and is reinforced."
    return (
        "" if stored.memory["valid_to"] is None else "A later memory follows it, so it is history."
    )
