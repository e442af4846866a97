"""The record of what was done: each workspace's content-free hash chain, and the audit trail."""

import functools
import hashlib
import json
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

from typing_extensions import TypedDict

from forelore.access import deeds
from forelore.access.place import Place
from forelore.access.scope import (
    everything,
    excerpts,
    read_view,
    repo_name_of,
    workspaces_in,
)
from forelore.backend import Request
from forelore.context import Context
from forelore.errors import BusyError, UnavailableError, ValidationError
from forelore.guards import secrets
from forelore.limits import Distinct, Id, Label
from forelore.records import View
from forelore.store import memories, receipts, retention, trail, workspaces
from forelore.store.database import Database
from forelore.store.receipts import AuditRow, ReceiptRow
from forelore.text import ID_LETTERS, LATEST_TIME, id_at, new_id, shorten
from forelore.version import __version__

_LISTED_TARGETS = 100
_SPOOL_LENGTH = 200
_HARMLESS_TWICE = (
    *("pin", "unpin", "retire", "update_memory", "link", "unlink", "confirm", "link_symbol"),
    *("start_session", "track_session", "end_session", "close_thread", "import"),
)
_OWN_ID = re.compile(rf"[a-z]{{3,6}}_[{ID_LETTERS}]{{26}}")
_last_change = 0.0


class DeliveryEntry(TypedDict):
    operation: str
    workspace: str
    repo: str | None
    ts: float
    release_version: str
    usage: dict[str, Any]


class Receipt(TypedDict):
    id: str
    operation: str
    hash: str
    """Empty for a delivery, which the next writer chains."""


class Earlier(NamedTuple):
    """What the first attempt at a request did."""

    receipt: Receipt
    status: str
    targets: list[str]


class Deliveries(Request[list[DeliveryEntry]]):
    """The deliveries of context in a period, oldest first."""

    effect = "read"
    place: Place
    start: float | None = None
    end: float | None = None

    def answer(self, ctx: Context) -> list[DeliveryEntry]:
        view, end = read_view(ctx, self.place), LATEST_TIME if self.end is None else self.end
        ids = view.workspace_ids or ()
        flush(ctx, ids[0] if len(ids) == 1 else None)
        names = {found.id: found.name for found in workspaces_in(ctx, view)}
        rows = receipts.delivery_payloads(ctx.db, view, self.start or 0.0, end)
        repo_names = {repo_id: repo_name_of(ctx, repo_id) for repo_id in {row[1] for row in rows}}
        found: list[DeliveryEntry] = []
        for workspace_id, repo_id, text in rows:
            payload = json.loads(text)
            found.append(
                {
                    "operation": payload["operation"],
                    "workspace": names.get(workspace_id, ""),
                    "repo": repo_names[repo_id],
                    "ts": payload["ts_ms"] / 1000,
                    "release_version": payload["metadata"]["release_version"],
                    "usage": payload["metadata"]["usage"],
                }
            )
        return found


class AuditEntry(TypedDict):
    id: str
    ts: float
    workspace: str
    actor: str
    action: str
    deed: str
    """The action in words. For a memory, those that come before its text."""
    target: str
    excerpt: str
    """The start of an approved memory that still exists, or of a session's goal."""
    detail: str


def record(
    ctx: Context,
    action: str,
    workspace_id: str,
    *,
    repo_id: str | None = None,
    targets: Sequence[str] = (),
    status: str = "ok",
    detail: str = "",
    audited: bool = True,
    receipt_id: str = "",
) -> Receipt:
    """Chain a change's receipt, inside its transaction.

    `targets` are ids. `detail` may be user's text: it goes to the audit trail only, where an
    erasure can reach it. Unless `audited`, the trail gets one entry rather than one a target.
    A caller that can answer a repeated request gives the `receipt_id` that it has `claim`ed.
    """
    with ctx.db.write() as transaction:
        if transaction.workspace_id not in (None, workspace_id):
            raise BusyError("That has just been moved to another workspace. Try again.")
        if not receipt_id:
            receipt_id, earlier = claim(ctx, action)
            if earlier and action not in _HARMLESS_TWICE:
                raise ValidationError(
                    "A request with this Idempotency-Key was carried out already, so it was not "
                    f"done again. Its receipt is {receipt_id}."
                )
            receipt_id = new_id("rcpt") if earlier else receipt_id
        chain_spooled(ctx)
        receipts.add_audit(
            ctx.db, _entries(ctx, action, workspace_id, audited * [*targets], detail)
        )
        payload = _payload(ctx, action, workspace_id, repo_id, targets, status)
        (row,) = _chain(ctx.db, workspace_id, [payload | {"id": receipt_id}])
    return {"id": row.id, "operation": action, "hash": row.hash}


def note(ctx: Context, action: str, detail: str) -> None:
    """Put a change in the audit trail that no workspace's part of it could hold."""
    receipts.add_audit(ctx.db.unlimited, _entries(ctx, action, None, [], detail))


def ids_for(caller: str, key: str) -> Callable[[str], str]:
    """A change and its receipt commit together, so the receipt shows whether a request was done."""
    taken: Counter[str] = Counter()

    def next_id(action: str) -> str:
        taken[action] += 1
        return id_at("rcpt", 0, bytes.fromhex(digest(ascii((caller, key, action, taken[action])))))

    return next_id


def claim(ctx: Context, action: str) -> tuple[str, Earlier | None]:
    """The id of a change's receipt, and what came of it if the request is a repeat.

    Call it inside the write, which waits for a first attempt that is still under way.
    """
    if not ctx.receipt_ids:
        return new_id("rcpt"), None
    receipt_id = ctx.receipt_ids(action)
    if not (row := receipts.existing(ctx.db.unlimited, [receipt_id]).get(receipt_id)):
        return receipt_id, None
    payload, receipt = json.loads(row.payload), Receipt(id=row.id, operation=action, hash=row.hash)
    return receipt_id, Earlier(receipt, payload["status"], payload["metadata"]["targets"])


class Delivery(Request[Receipt]):
    """Note that context was handed out. This never waits for a writer."""

    effect, is_repeatable = "read", False
    operation: Label
    place: Place
    memory_ids: Annotated[list[Id], Distinct(10_000)]
    usage: Mapping[str, Any]
    reinforce: bool = False

    def answer(self, ctx: Context) -> Receipt:
        ids, view = self.memory_ids, read_view(ctx, self.place)
        candidates = [found.id for found in workspaces_in(ctx, view)]
        if len(candidates) > 1:
            first = memories.by_ids(ctx.db, ids[:1]).values()
            candidates = [s.workspace_id for s in first] or candidates
        if not candidates:
            return {"id": "", "operation": self.operation, "hash": ""}
        action = _label(self.operation)
        payload = _payload(ctx, action, candidates[0], view.repo_id, ids, "delivered")
        payload["metadata"] |= {"usage": _figures(self.usage), "release_version": __version__}
        entry = {
            "workspace_id": candidates[0],
            "repo_id": view.repo_id or None,
            "payload": payload,
            "reinforce": ids if self.reinforce and ctx.caller.may("write") else [],
        }
        ctx.db.unlimited.spool(candidates[0], payload["id"], json.dumps(entry))
        # Where nobody writes for a long time, readers keep the spool short between them.
        if entry["reinforce"] or random.randrange(_SPOOL_LENGTH) == 0:
            flush(ctx, candidates[0], wait=False)
        return {"id": payload["id"], "operation": self.operation, "hash": ""}


def flush(ctx: Context, workspace_id: str | None = None, *, wait: bool = True) -> None:
    """Chain the spooled receipts, at least this workspace's, if they can be written just now."""
    with suppress(BusyError, UnavailableError), ctx.db.write(lambda: workspace_id, wait=wait):
        chain_spooled(ctx)


def chain_spooled(ctx: Context) -> None:
    with ctx.db.write() as transaction:
        if transaction.spool_taken:
            return
        transaction.spool_taken = True
        # Whoever has the whole store chains the deliveries of every workspace.
        spooled: dict[str, dict[str, Any]] = {}
        for text in ctx.db.unlimited.take_spooled():
            # The spool is not synced to disk, so a power cut can leave an empty entry.
            with suppress(json.JSONDecodeError):
                entry = json.loads(text)
                spooled.setdefault(entry["workspace_id"], {})[entry["payload"]["id"]] = entry
        for workspace_id, entries in spooled.items():
            _chain_deliveries(ctx.db.unlimited, workspace_id, entries)


def digest(text: str, length: int = 64) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def entries_about(ctx: Context, memory_id: str) -> list[AuditEntry]:
    view = everything(ctx)
    return audit_entries(ctx, view, trail.page(ctx.db, view, 200, target=memory_id))


def audit_entries(ctx: Context, view: View, found: list[trail.Entry]) -> list[AuditEntry]:
    names = {workspace.id: workspace.name for workspace in workspaces_in(ctx, view)}
    targets = {row.target for row, _ in found}
    quoted = excerpts(ctx, targets, view.workspace_ids)
    goals = trail.goals(ctx.db, view, [one for one in targets if one.startswith("ses_")])
    quoted |= {one: shorten(goal, 160) for one, goal in goals.items()}
    return [
        {
            "id": row.id,
            "ts": row.ts,
            "workspace": names.get(row.workspace_id or "", ""),
            "actor": row.actor,
            "action": row.action,
            "deed": deeds.deed(row.action, row.target, is_further=is_further),
            "target": row.target,
            "excerpt": quoted.get(row.target, ""),
            "detail": row.detail,
        }
        for row, is_further in found
    ]


def _entries(
    ctx: Context, action: str, workspace_id: str | None, targets: Sequence[str], detail: str
) -> list[AuditRow]:
    """They share a moment, which keeps clear of the last change's even where clocks are coarse."""
    global _last_change
    now, earliest = time.time(), _last_change + 2 * trail.ONE_CHANGE
    _last_change = moment = earliest if 0 < earliest - now < 1 else now
    return [
        AuditRow(new_id("aud"), workspace_id, moment, ctx.caller.name, action, target, detail)
        for target in targets or [""]
    ]


def _chain_deliveries(db: Database, workspace_id: str, by_id: dict[str, Any]) -> None:
    chained = receipts.existing(db, by_id)
    entries = [entry for receipt_id, entry in by_id.items() if receipt_id not in chained]
    if not (entries and workspaces.by_id(db, workspace_id)):
        return
    _chain(db, workspace_id, [entry["payload"] for entry in entries])
    marks = []
    for entry in entries:
        moment = entry["payload"]["ts_ms"] / 1000
        marks.append((entry["payload"]["id"], workspace_id, entry["repo_id"], moment))
        for stored in memories.by_ids(db, entry["reinforce"]).values():
            if stored.workspace_id == workspace_id:
                retention.reinforce(db, stored, retention.CITED, moment)
    receipts.mark_deliveries(db, marks)


def _payload(
    ctx: Context,
    action: str,
    workspace_id: str,
    repo_id: str | None,
    targets: Sequence[str],
    status: str,
) -> dict[str, Any]:
    return {
        "version": 1,
        "id": new_id("rcpt"),
        "ts_ms": time.time_ns() // 1_000_000,
        "operation": action,
        "scope_digest": digest(f"{workspace_id}\0{repo_id or ''}", 24),
        "actor_digest": digest(ctx.caller.name, 16),
        "target_count": len(targets),
        "status": status,
        "metadata": {"targets": [_label(target) for target in targets[:_LISTED_TARGETS]]},
    }


def _chain(db: Database, workspace_id: str, payloads: list[dict[str, Any]]) -> list[ReceiptRow]:
    (length, head), rows = receipts.head(db, workspace_id), []
    for sequence, payload in enumerate(payloads, length + 1):
        text = json.dumps(payload | {"prev_hash": head}, sort_keys=True, separators=(",", ":"))
        head = digest(text)
        rows.append(ReceiptRow(workspace_id, sequence, payload["id"], text, head))
    receipts.append(db, rows)
    return rows


def _label(text: str) -> str:
    """A name or an id as it is; anything that could be someone's words as a digest."""
    is_name = re.fullmatch(r"[\w.:/-]{0,64}", text, re.ASCII) and (
        _OWN_ID.fullmatch(text) or not _is_credential(text)
    )
    return text if is_name else f"sha256:{digest(ascii(text), 16)}"


@functools.lru_cache(maxsize=256)
def _is_credential(word: str) -> bool:
    return bool(secrets.find(word))


def _figures(usage: Mapping[str, Any]) -> dict[str, Any]:
    if len(usage) > 32:
        raise ValidationError("usage has more than 32 entries.")
    return {
        _label(name): _label(value) if isinstance(value, str) else value
        for name, value in usage.items()
        if isinstance(value, str) or (isinstance(value, int | float) and abs(value) < 1e15)
    }
