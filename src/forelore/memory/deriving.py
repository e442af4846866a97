"""New memories made from old ones: corrections, merges, promotions and digests."""

import time
from collections.abc import Sequence
from typing import Any, get_args

from forelore.context import Context
from forelore.errors import ValidationError
from forelore.memory import drafts, writing
from forelore.memory.drafts import Draft
from forelore.memory.scope import ALL_STATES, fetch
from forelore.memory.succession import strictest
from forelore.records import Anchor, Scope
from forelore.store import anchors, links, memories
from forelore.store.memories import Stored

CAUSES = {"corrects": "corrected", "merges": "merged", "promotes": "promoted"}

_KEPT = (
    *("workspace_id", "repo_id", "session_id", "scope", "mtype", "document", "position"),
    *("subject_key", "claim_kind", "source", "kind", "citation", "title", "metadata"),
)


def inherit(ctx: Context, sources: Sequence[Stored], draft: Draft) -> dict[str, Any]:
    """Values for a new text: those of the first source, and the strictest or strongest of all."""
    own = drafts.check(ctx, draft).values
    if own["review_state"] == "quarantined":
        raise ValidationError(f"The new text {own['review_reason']}, so nothing was changed.")
    if not own["content"]:
        raise ValidationError("The new text is only context that Forelore itself supplied.")
    rows = [source.row for source in sources]
    least_trusted = max(rows, key=lambda row: ALL_STATES.index(row["review_state"]))
    return (
        own
        | {name: rows[0][name] for name in _KEPT if name not in draft}
        | {name: least_trusted[name] for name in ("review_state", "review_reason")}
        | {name: max(row[name] for row in rows) for name in ("importance", "pinned", "stability")}
        | {
            "sensitivity": strictest([row["sensitivity"] for row in rows]),
            "keywords": list(dict.fromkeys(k for row in rows for k in row["keywords"]))[:64],
        }
    )


def derive(
    ctx: Context,
    sources: Sequence[Stored],
    relation: str,
    values: dict[str, Any],
    indexed: writing.Indexed,
    reason: str,
    tied: list[Anchor] | None = None,
) -> Stored:
    """Write the new memory and link it. Unless it is a digest, its sources end where it begins.

    A source with readers that the new memory lacks stays, or they would lose the fact.
    """
    db, now = ctx.db, time.time()
    for source in sources:
        current = require_live(fetch(ctx, source.id))
        if current.row["clocks"] != source.row["clocks"]:
            raise ValidationError(f"{source.id} was changed just now. Look at it, and try again.")
    ids = [source.id for source in sources]
    if tied is None:
        tied = [anchor for found in anchors.of(db, ids).values() for anchor in found]
    start = max(now, *(source.memory["valid_from"] for source in sources))
    new = writing.insert(ctx, values | {"ingested_at": now, "valid_from": start}, indexed, tied)
    for source in sources:
        links.add(db, new.id, source.id, relation, "temporal", reason)
        if relation in CAUSES and width(source.memory["scope"]) <= width(new.memory["scope"]):
            memories.end(
                db, source.id, start, CAUSES[relation], now=now, successor=new.id, reason=reason
            )
    return new


def width(scope: Scope) -> int:
    return get_args(Scope).index(scope)


def require_live(stored: Stored) -> Stored:
    end = stored.memory["valid_to"]
    if end is not None and end <= time.time():
        raise ValidationError(
            f"{stored.id} is history already. Use the memory that followed it, or undo its ending."
        )
    return stored
