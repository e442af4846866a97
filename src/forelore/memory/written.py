"""What a write reports, and its receipt."""

from typing import Any, Literal

from typing_extensions import TypedDict

from forelore.context import Context
from forelore.memory import receipts
from forelore.memory.receipts import Receipt
from forelore.memory.scope import Destination
from forelore.memory.succession import Conflict, Outcome
from forelore.records import AnchorState, MemoryType, ReviewState, Scope
from forelore.store.memories import Stored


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
