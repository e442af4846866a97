"""Sessions, and the handoff that one leaves for the next."""

import time
from contextlib import nullcontext
from typing import Literal

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.access.repositories import checkout_of, name_of, note_origin, repo_name
from forelore.access.scope import (
    choose_place,
    ensure_place,
    fetch_session,
    read_view,
    repo_name_of,
    workspace_name,
)
from forelore.adapters import NAMES, host_of
from forelore.context import Context
from forelore.errors import ScopeError
from forelore.git.checkout import Checkout
from forelore.guards import secrets
from forelore.guards.fields import promptable, storable
from forelore.operation import operation
from forelore.records import View
from forelore.store import repos, sessions
from forelore.store.sessions import Session
from forelore.text import (
    LATEST_TIME,
    MAX_NAME,
    MAX_REASON,
    check_choice,
    check_range,
    check_text,
    check_texts,
    new_id,
)

MAX_SUMMARY = 20_000
MAX_THREADS = 100

_WRITTEN = "(summary <> '' OR outcome <> '' OR open_threads <> '[]')"
_JOINABLE_SECONDS = 86_400

MAX_FILES = 500
_MAX_PATH = 4096


class Handoff(TypedDict, total=False):
    """Empty when no session has left one."""

    session_id: str
    agent: str
    ended_at: float
    summary: str
    outcome: str
    open_threads: list[str]
    files: list[str]
    edited_since: list[str]
    """The files of later sessions that wrote no handoff."""


class SessionInfo(TypedDict):
    session_id: str
    workspace: str
    repo: str | None
    agent: str
    goal: str
    status: Literal["active", "summarized"]
    started_at: float
    ended_at: float | None
    summary: str
    outcome: str
    open_threads: list[str]
    files: list[str]


class Started(SessionInfo):
    workspace_source: str
    reused: bool
    bootstrap: Handoff


class Sessions(TypedDict):
    sessions: list[SessionInfo]


class Tracked(TypedDict):
    session_id: str


@operation("write", local=True, words="begin resume continue work pick up handoff")
def start_session(
    ctx: Context,
    workspace: str | None = None,
    *,
    repo: str | None = None,
    repo_root: str | None = None,
    agent: str = "",
    goal: str = "",
    force_new: bool = False,
    resume_from_session_id: str | None = None,
    client: str = "",
) -> Started:
    """Start a session, and get the handoff of the last one in this repository.

    An open session of the same agent with the same goal is reused, unless `force_new` is set.
    `client` is an MCP client's name: the session that its hooks have opened is taken over.
    """
    started = open_session(
        ctx,
        workspace,
        repo=repo_name(ctx, repo, repo_root, register=True),
        agent=agent,
        goal=goal,
        force_new=force_new,
        resume_from_session_id=resume_from_session_id,
        client=client,
    )
    if repo_root and (checkout := checkout_of(ctx, None, repo_root)):
        note_origin(ctx, checkout, [started["session_id"]])
    return started


@operation("write", internal=True)
def open_session(
    ctx: Context,
    workspace: str | None = None,
    *,
    repo: str | None = None,
    agent: str = "",
    goal: str = "",
    force_new: bool = False,
    resume_from_session_id: str | None = None,
    client: str = "",
) -> Started:
    """Start a session in a repository that is known by name."""
    agent, goal = promptable("agent", agent, MAX_NAME), promptable("goal", goal, MAX_REASON)
    with ctx.db.write():
        place = choose_place(ctx, workspace, repo)
        workspace_id, repo_id = ensure_place(ctx, place)
        view, now = View((workspace_id,), repo_id), time.time()
        resumed = _resumed(ctx, resume_from_session_id, workspace_id)
        bootstrap = _handoff(resumed) if resumed else _last(ctx, view)
        where = "ended_at IS NULL AND agent = ? AND goal = ? AND author = ?"
        found = sessions.find(
            ctx.db, view, f"{where} AND {_own(view)}", (agent, goal, ctx.caller.name), 1
        )
        found += _opened_by_hooks(ctx, view, check_text("client", client, MAX_NAME))
        reused = bool(found) and not force_new
        fresh = Session(
            new_id("ses"), workspace_id, repo_id, agent, ctx.caller.name, goal, now, now
        )
        session = max(found, key=lambda one: one.active_at) if reused else fresh
        session = session._replace(agent=agent, goal=goal, active_at=now)
        sessions.save(ctx.db, session)
        receipts.record(ctx, "start_session", workspace_id, repo_id=repo_id, targets=[session.id])
    return {
        **describe(ctx, session),
        "workspace_source": place.workspace_source,
        "reused": reused,
        "bootstrap": bootstrap,
    }


@operation("write", words="finish stop close wrap up leave handoff summary open threads")
def end_session(
    ctx: Context,
    session_id: str,
    *,
    summary: str = "",
    outcome: str = "",
    open_threads: list[str] | None = None,
) -> SessionInfo:
    """End a session with a handoff for whichever agent comes next.

    A handoff is never overwritten. Ending a session again leaves another, under a new id. Without
    a summary of its own, that one takes the parts that are not given from the first.
    """
    summary = promptable("summary", summary, MAX_SUMMARY)
    outcome = promptable("outcome", outcome, MAX_REASON)
    threads = check_texts("open_threads", open_threads, MAX_THREADS, MAX_REASON)
    threads = [promptable("open_threads", thread, MAX_REASON) for thread in threads]
    with ctx.db.write():
        before, now = fetch_session(ctx, session_id), time.time()
        # Two windows may share a session, and neither speaks for the other.
        base = (
            before
            if summary in ("", before.summary)
            else before._replace(outcome="", open_threads=())
        )
        session = base._replace(
            active_at=now,
            ended_at=now,
            summary=summary or base.summary,
            outcome=outcome or base.outcome,
            open_threads=base.open_threads if open_threads is None else threads,
        )
        if before.handoff == session.handoff and before.ended_at:
            return describe(ctx, before)
        if any(before.handoff):
            session = session._replace(id=new_id("ses"), started_at=before.ended_at or now)
        sessions.save(ctx.db, session)
        repos.copy_origin(ctx.db, before.id, session.id)
        receipts.record(
            ctx, "end_session", session.workspace_id, repo_id=session.repo_id, targets=[session.id]
        )
    return describe(ctx, session)


@operation("read", internal=True)
def last_handoff(ctx: Context, *, workspace: str | None = None, repo: str | None = None) -> Handoff:
    """Get the handoff that the next session here would start with."""
    return _last(ctx, read_view(ctx, workspace=workspace, repo=repo))


@operation("read", words="past earlier previous sessions handoffs what was done last time")
def list_sessions(
    ctx: Context, *, workspace: str | None = None, repo: str | None = None, limit: int = 50
) -> Sessions:
    """List sessions with their handoffs, last active first."""
    view = read_view(ctx, workspace=workspace, repo=repo)
    found = sessions.find(ctx.db, view, limit=check_range("limit", limit, 1, 1000))
    return {"sessions": [describe(ctx, session) for session in found]}


def describe(ctx: Context, session: Session) -> SessionInfo:
    return {
        "session_id": session.id,
        "workspace": workspace_name(ctx, session.workspace_id),
        "repo": repo_name_of(ctx, session.repo_id),
        "agent": session.agent,
        "goal": session.goal,
        "status": "active" if session.ended_at is None else "summarized",
        "started_at": session.started_at,
        "ended_at": session.ended_at,
        "summary": session.summary,
        "outcome": session.outcome,
        "open_threads": list(session.open_threads),
        "files": list(session.files),
    }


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


def _own(view: View) -> str:
    """Work outside any repository has its own sessions, rather than those of all of them."""
    return "repo_id IS NULL" if view.repo_id is None else "TRUE"


def _opened_by_hooks(ctx: Context, view: View, client: str) -> list[Session]:
    """The host's last active session, as long as no agent has made it its own."""
    if not (host := host_of(client)):
        return []
    where = f"host_key <> '' AND ended_at IS NULL AND goal = '' AND {_own(view)}"
    mine = (host, ctx.caller.name, time.time() - _JOINABLE_SECONDS)
    return sessions.find(
        ctx.db, view, f"{where} AND agent = ? AND author = ? AND active_at > ?", mine, 1
    )


def _last(ctx: Context, view: View) -> Handoff:
    """A written handoff comes first, however many sessions have only edited files since."""
    written = sessions.find(ctx.db, view, f"{_WRITTEN} AND {_own(view)}", limit=1)
    where = f"NOT {_WRITTEN} AND files <> '[]' AND {_own(view)} AND active_at > ?"
    later = sessions.find(ctx.db, view, where, (written[0].active_at if written else 0.0,), 5)
    if not written:
        return _handoff(later[0]._replace(summary="No handoff was written.")) if later else {}
    handoff = _handoff(written[0])
    if later:
        handoff["edited_since"] = list(dict.fromkeys(path for one in later for path in one.files))
    return handoff


def _resumed(ctx: Context, session_id: str | None, workspace_id: str) -> Session | None:
    session = fetch_session(ctx, storable("session_id", session_id)) if session_id else None
    if session and session.workspace_id != workspace_id:
        raise ScopeError(f"{session.id} belongs to another workspace.")
    return session


def _handoff(session: Session) -> Handoff:
    return {
        "session_id": session.id,
        "agent": session.agent,
        "ended_at": session.ended_at or session.active_at,
        "summary": session.summary,
        "outcome": session.outcome,
        "open_threads": list(session.open_threads),
        "files": list(session.files),
    }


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
