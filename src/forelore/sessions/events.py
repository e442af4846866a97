"""A plain log of things that happened. Events are never recalled; episodes are."""

import time
from typing import Annotated

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.access.place import Place
from forelore.access.scope import at_place, destination, ensure_place, read_view
from forelore.context import Context
from forelore.limits import (
    MAX_CONTENT,
    MAX_NAME,
    Between,
    Filter,
    Name,
    RepoName,
    Text,
    promptable,
    storable,
)
from forelore.operation import operation
from forelore.store import sessions
from forelore.store.sessions import EventRow
from forelore.text import new_id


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
    kind: Annotated[str, Text(MAX_NAME, required=True, guard=promptable)],
    content: Annotated[str, Text(MAX_CONTENT, required=True, guard=promptable)],
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    session_id: Filter | None = None,
) -> EventInfo:
    """Append to the event log."""
    with ctx.db.write(at_place(ctx, Place(workspace, repo, session_id=session_id))):
        place = destination(ctx, Place(workspace, repo, session_id=session_id))
        workspace_id, repo_id = ensure_place(ctx, place)
        event = EventRow(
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
    workspace: Name | None = None,
    repo: RepoName | None = None,
    kind: Annotated[str, Text(MAX_NAME, guard=storable)] | None = None,
    limit: Annotated[int, Between(1, 1000)] = 100,
) -> Events:
    """List logged events, newest first."""
    view = read_view(ctx, Place(workspace, repo))
    found = sessions.latest_events(ctx.db, view, kind, limit)
    return {"events": [_info(event) for event in found]}


def _info(event: EventRow) -> EventInfo:
    return {
        "id": event.id,
        "kind": event.kind,
        "content": event.content,
        "author": event.author,
        "session_id": event.session_id,
        "ts": event.ts,
    }
