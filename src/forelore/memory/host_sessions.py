"""The sessions that hosts' hooks keep, which leave a handoff even where the agent writes none."""

import time
from contextlib import nullcontext

from typing_extensions import TypedDict

from forelore.adapters import NAMES, host_of
from forelore.context import Context
from forelore.memory import receipts, secrets
from forelore.memory.guards import storable
from forelore.memory.repos import name_of, note_origin
from forelore.memory.scope import choose_place, ensure_place
from forelore.operation import operation
from forelore.records import View
from forelore.repo.checkout import Checkout
from forelore.store import sessions
from forelore.store.sessions import Session
from forelore.text import LATEST_TIME, MAX_NAME, check_choice, check_range, check_texts, new_id

MAX_FILES = 500
_MAX_PATH = 4096


class Tracked(TypedDict):
    session_id: str


def track_checkout(
    ctx: Context,
    checkout: Checkout,
    host: str,
    key: str,
    *,
    files: list[str],
    since: float,
    at: float | None,
) -> None:
    """Raises `BusyError` at once if another process is writing."""
    paths = [path.encode(errors="replace").decode() for path in files[:MAX_FILES]]
    name_of(ctx, checkout)  # Whatever git has to be asked is asked before the lock is taken.
    with nullcontext() if ctx.remote else ctx.db.write(wait=False):
        repo = name_of(ctx, checkout, register=True)
        tracked = track_host_session(ctx, host, key, repo=repo, files=paths, since=since, at=at)
        note_origin(ctx, checkout, [tracked["session_id"]])


@operation("write", internal=True)
def track_host_session(
    ctx: Context,
    host: str,
    key: str,
    *,
    repo: str,
    files: list[str] | None = None,
    since: float = 0.0,
    at: float | None = None,
) -> Tracked:
    """Note that a host's session, begun at `since`, was active `at` a time and edited `files`."""
    host, now = check_choice("host", host, NAMES), time.time()
    host_key = f"{host}:{storable('key', key, MAX_NAME, required=True)}"
    paths = [secrets.redact(path) for path in check_texts("files", files, MAX_FILES, _MAX_PATH)]
    at = min(check_range("at", now if at is None else at, 0.0, LATEST_TIME), now)
    check_range("since", since, 0.0, LATEST_TIME)
    with ctx.db.write(wait=False):
        workspace_id, repo_id = ensure_place(ctx, choose_place(ctx, None, repo))
        known = _current(ctx, View((workspace_id,), repo_id), host_key, since)
        before = known or Session(
            new_id("ses"), workspace_id, repo_id, host, ctx.caller.name, "", at, at
        )
        session = before._replace(
            host_key=host_key,
            files=list(dict.fromkeys([*before.files, *paths]))[:MAX_FILES],
            # Handoffs are ranked by this, and an old one must not pass for the latest.
            active_at=before.active_at if before.ended_at else max(at, before.active_at),
        )
        if known and list(session.files) == list(known.files):
            # Other devices have no use for this, so it is not a change to sync.
            ctx.db.update(
                "sessions", known.id, {"host_key": host_key, "active_at": session.active_at}
            )
        else:
            sessions.save(ctx.db, session)
            receipts.record(
                ctx, "track_session", workspace_id, repo_id=repo_id, targets=[session.id]
            )
    return {"session_id": session.id}


def _current(ctx: Context, view: View, host_key: str, since: float) -> Session | None:
    """The host session's own, unless that has ended and its agent has started another."""
    mine = (ctx.caller.name, host_key)
    keyed = sessions.find(ctx.db, view, "author = ? AND host_key = ?", mine)
    own = max(keyed, key=lambda session: session.started_at, default=None)
    if own and own.ended_at is None:
        return own
    where = "author = ? AND host_key = '' AND started_at >= ?"
    later = sessions.find(
        ctx.db, view, where, (ctx.caller.name, own.ended_at if own else since), 20
    )
    host = host_key.partition(":")[0]
    return next((session for session in later if host_of(session.agent) == host), own)
