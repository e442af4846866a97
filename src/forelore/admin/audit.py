"""Reading the receipts, and verifying their chains."""

import json
from typing import Annotated, Any

from typing_extensions import TypedDict

from forelore.access.receipts import digest, flush
from forelore.access.scope import everything, fetch_workspace
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.limits import Between, Name
from forelore.operation import operation
from forelore.store import receipts
from forelore.store.receipts import ReceiptRow

FORMAT = "forelore-receipts/1"
_MOST_ERRORS = 20


class ReceiptLog(TypedDict):
    format: str
    workspace_digest: str
    entries: list[dict[str, Any]]
    """Each is the hashed payload, with its `sequence` and `hash`."""


class Verification(TypedDict):
    valid: bool
    count: int
    head: str
    anchored: bool
    """Whether it was checked against a head or count that was saved elsewhere."""
    errors: list[str]


class ReceiptExport(ReceiptLog):
    verification: Verification


@operation("read", words="receipts hash chain list")
def receipt_log(
    ctx: Context, *, workspace: Name, limit: Annotated[int, Between(1, 10_000)] = 100
) -> ReceiptLog:
    """List a workspace's receipts, newest first. They hold no content."""
    workspace_id = fetch_workspace(ctx, workspace).id
    flush(ctx, workspace_id)
    rows = receipts.latest(ctx.db, workspace_id, limit)
    return _log(workspace_id, rows)


@operation("read", words="download save whole receipt chain evidence")
def export_receipts(ctx: Context, *, workspace: Name) -> ReceiptExport:
    """Get a workspace's whole receipt chain, oldest first, with its verification."""
    workspace_id = fetch_workspace(ctx, workspace).id
    flush(ctx, workspace_id)
    with ctx.db.snapshot():
        log = _log(workspace_id, list(receipts.walk(ctx.db, workspace_id)))
        return {**log, "verification": _verify(ctx, workspace_id)}


@operation("read", words="check integrity tampering tampered audit chain")
def verify_receipts(
    ctx: Context,
    *,
    workspace: Name | None = None,
    expected_head: str | None = None,
    expected_count: Annotated[int, Between(0, 2**62)] | None = None,
) -> Verification:
    """Check that no receipt was edited, removed or cut off, in one workspace or in all.

    A head and count saved earlier also reveal a chain that was rewritten whole. It may have
    grown since.
    """
    if not workspace and (expected_head or expected_count is not None):
        raise ValidationError("A saved head or count belongs to one workspace. Name it.")
    named = fetch_workspace(ctx, workspace).id if workspace else None
    flush(ctx, named)
    with ctx.db.snapshot():
        if named:
            return _verify(ctx, named, expected_head, expected_count)
        allowed = everything(ctx).workspace_ids
        chains = [one for one in receipts.chains(ctx.db) if allowed is None or one in allowed]
        results = [_verify(ctx, workspace_id) for workspace_id in chains]
    return {
        "valid": all(result["valid"] for result in results),
        "count": sum(result["count"] for result in results),
        "head": results[0]["head"] if len(results) == 1 else "",
        "anchored": False,
        "errors": [error for result in results for error in result["errors"]],
    }


def _log(workspace_id: str, rows: list[ReceiptRow]) -> ReceiptLog:
    entries = [_parsed(row) | {"sequence": row.sequence, "hash": row.hash} for row in rows]
    return {"format": FORMAT, "workspace_digest": digest(workspace_id, 24), "entries": entries}


def _parsed(row: ReceiptRow) -> dict[str, Any]:
    try:
        payload = json.loads(row.payload)
    except ValueError:
        return {}
    return payload if isinstance(payload, dict) else {}


def _verify(
    ctx: Context, workspace_id: str, saved_head: str | None = None, saved_count: int | None = None
) -> Verification:
    errors: list[str] = []
    count, sequence, head, saved_at = 0, 0, "", None
    for count, row in enumerate(receipts.walk(ctx.db, workspace_id), 1):
        payload = _parsed(row)
        if digest(row.payload) != row.hash or payload.get("id") != row.id:
            errors.append(f"Receipt {row.sequence} was edited.")
        elif row.sequence != sequence + 1:
            errors.append(f"Receipts before number {row.sequence} are missing.")
        elif payload.get("prev_hash") != head:
            errors.append(f"Receipt {row.sequence} does not follow from the one before it.")
        sequence, head = row.sequence, row.hash
        saved_at = count if head == saved_head else saved_at
    length, recorded_head = receipts.head(ctx.db, workspace_id)
    if (sequence, head) != (length, recorded_head):
        errors.append(f"The chain's end was cut or changed: it should have {length} receipts.")
    if saved_head and (saved_at is None or saved_count not in (None, saved_at)):
        errors.append("The saved head is not in its place in this chain.")
    if saved_count is not None and count < saved_count:
        errors.append(f"The chain has {count} receipts, fewer than the {saved_count} saved.")
    anchored = bool(saved_head) or saved_count is not None
    return {
        "valid": not errors,
        "count": count,
        "head": head,
        "anchored": anchored,
        "errors": errors[:_MOST_ERRORS],
    }
