"""The steps by which a process with a checkout reaches stored anchors, perhaps on a server."""

import json
import time
from typing import Literal

from typing_extensions import TypedDict

from forelore.context import Context
from forelore.errors import ScopeError, ValidationError
from forelore.memory import receipts, secrets
from forelore.memory.scope import fetch, read_view
from forelore.operation import operation
from forelore.records import Anchor, Memory, When
from forelore.store import anchors as stored_anchors
from forelore.store import memories
from forelore.store.database import marks
from forelore.text import check_choice, check_text, check_texts

Change = Literal["confirm", "link_symbol"]

_MAX_BASELINE = 2_000


class AnchorsByMemory(TypedDict):
    anchors: dict[str, list[Anchor]]


class AnchoredMemories(TypedDict):
    memories: list[Memory]


class Reanchored(TypedDict):
    receipt: receipts.Receipt


@operation("read", internal=True)
def anchors_of(ctx: Context, memory_ids: list[str]) -> AnchorsByMemory:
    """The stored anchors of some memories."""
    return {"anchors": stored_anchors.of(ctx.db, memory_ids)}


@operation("read", internal=True)
def live_anchors(
    ctx: Context,
    workspace: str | None = None,
    repo: str | None = None,
    valid_at: When = None,
    known_at: When = None,
    imported_on: list[str] | None = None,
) -> AnchorsByMemory:
    """The stored anchors of a repository's live memories."""
    view = read_view(ctx, workspace=workspace, repo=repo, valid_at=valid_at, known_at=known_at)
    found: dict[str, list[Anchor]] = {}
    paths = None if imported_on is None else check_texts("imported_on", imported_on, 1000, 4096)
    for memory_id, anchor in stored_anchors.live(ctx.db, view, paths):
        found.setdefault(memory_id, []).append(anchor)
    return {"anchors": found}


@operation("read", internal=True)
def anchored_memories(
    ctx: Context,
    memory_ids: list[str],
    workspace: str | None = None,
    repo: str | None = None,
    valid_at: When = None,
    known_at: When = None,
) -> AnchoredMemories:
    """Those of the memories that are visible, in the order given."""
    view = read_view(ctx, workspace=workspace, repo=repo, valid_at=valid_at, known_at=known_at)
    found: dict[str, Memory] = {}
    for start in range(0, len(memory_ids), 5_000):
        batch = memory_ids[start : start + 5_000]
        rows = memories.find(ctx.db, view, f"m.id IN ({marks(batch)})", batch)
        found |= {stored.id: stored.memory for stored in rows}
    return {"memories": [found[memory_id] for memory_id in memory_ids if memory_id in found]}


@operation("write", internal=True)
def change_anchors(
    ctx: Context,
    memory_id: str,
    change: Change,
    remove: list[Anchor],
    add: list[Anchor],
    workspace: str | None = None,
    repo: str | None = None,
    reason: str = "",
) -> Reanchored:
    """Exchange some of a live memory's anchors, and leave the others as they are."""
    from forelore.memory.drafts import MAX_ANCHORS

    change = check_choice("change", change, Change)
    reason = secrets.screen("reason", check_text("reason", reason, 1_000))
    for anchor in add:
        check_text("path", anchor["path"], 4096, required=True)
        check_text("symbol", anchor["symbol"], 4096)
        check_text("baseline", json.dumps(anchor["baseline"]), _MAX_BASELINE)
    with ctx.db.write():
        stored = fetch(ctx, memory_id, workspace, repo)
        if repo and stored.memory["repo"] not in (None, repo):
            raise ScopeError(f"{stored.id} is about the repository '{stored.memory['repo']}'.")
        if (ended := stored.memory["valid_to"]) is not None and ended <= time.time():
            raise ValidationError(
                f"{stored.id} is no longer live. Use the memory that replaced it."
            )
        before = stored_anchors.of(ctx.db, [stored.id]).get(stored.id, [])
        kept = [anchor for anchor in before if anchor not in remove]
        if len({(a["path"], a["symbol"]) for a in (*kept, *add)}) > MAX_ANCHORS:
            raise ValidationError(f"A memory can have at most {MAX_ANCHORS} anchors.")
        stored_anchors.put(ctx.db, stored.id, [*kept, *add])
        memories.change(ctx.db, stored.id, {}, "anchors")
        receipt = receipts.record(
            ctx,
            change,
            stored.workspace_id,
            repo_id=stored.repo_id,
            targets=[stored.id],
            detail=reason,
        )
    return {"receipt": receipt}
