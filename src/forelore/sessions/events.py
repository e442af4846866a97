"""A plain log of things that happened. Events are never recalled; episodes are."""

import time

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.access.scope import choose_place, ensure_place, read_view
from forelore.context import Context
from forelore.guards.fields import promptable, storable
from forelore.operation import operation
from forelore.store import sessions
from forelore.store.sessions import Event
from forelore.text import MAX_CONTENT, MAX_NAME, check_range, new_id


class EventInfo(TypedDict):
    id: str
    kind: str
    content: str
    author: str
    session_id: str | None
    ts: float


class Events(TypedDict):
    events: list[EventInfo]


@operation("write", words="log something that happened")
def record_event(
    ctx: Context,
    kind: str,
    content: str,
    *,
    workspace: str | None = None,
    repo: str | None = None,
    session_id: str | None = None,
) -> EventInfo:
    """Append to the event log."""
    kind = promptable("kind", kind, MAX_NAME, required=True)
    content = promptable("content", content, MAX_CONTENT, required=True)
    with ctx.db.write():
        place = choose_place(ctx, workspace, repo, session_id)
        workspace_id, repo_id = ensure_place(ctx, place)
        event = Event(
            new_id("evt"),
            workspace_id,
            repo_id,
            place.session_id,
            kind,
            content,
            ctx.caller.name,
            time.time(),
        )
        sessions.add_event(ctx.db, event)
        receipts.record(ctx, "record_event", workspace_id, repo_id=repo_id, targets=[event.id])
    return _info(event)


@operation("read", words="read event log")
def list_events(
    ctx: Context,
    *,
    workspace: str | None = None,
    repo: str | None = None,
    kind: str | None = None,
    limit: int = 100,
) -> Events:
    """List logged events, newest first."""
    view = read_view(ctx, workspace=workspace, repo=repo)
    where, params = ("kind = ?", [storable("kind", kind)]) if kind else ("TRUE", [])
    found = sessions.events(ctx.db, view, where, params, check_range("limit", limit, 1, 1000))
    return {"events": [_info(event) for event in found]}


def _info(event: Event) -> EventInfo:
    return {
        "id": event.id,
        "kind": event.kind,
        "content": event.content,
        "author": event.author,
        "session_id": event.session_id,
        "ts": event.ts,
    }
