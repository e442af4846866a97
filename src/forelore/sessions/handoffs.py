"""Sessions, and the handoff that one leaves for the next."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

from typing_extensions import TypedDict

from forelore import adapters
from forelore.access import receipts
from forelore.access.bindings import note_origin
from forelore.access.lines import ANY_LINE, Line
from forelore.access.place import ANYWHERE, Place
from forelore.access.repositories import name_of, named, origin_of, sighting_of
from forelore.access.scope import (
    at_place,
    at_session,
    destination,
    ensure_place,
    fetch_session,
    repo_name_of,
    workspace_name,
)
from forelore.adapters import host_of
from forelore.backend import Request, send, together
from forelore.context import Context
from forelore.errors import ScopeError
from forelore.git.checkout import Checkout
from forelore.git.identity import Sighting
from forelore.guards import secrets
from forelore.limits import (
    MAX_NAME,
    MAX_REASON,
    Between,
    Distinct,
    FilePath,
    Id,
    Label,
    Name,
    RepoName,
    Text,
    promptable,
    storable,
)
from forelore.operation import operation
from forelore.records import View
from forelore.sessions import stints
from forelore.sessions.outlook import (
    Handoff,
    OtherLine,
    choose_handoff,
    described,
    line_of,
    offered,
    outlook_at,
)
from forelore.sessions.stints import Stint
from forelore.store import repos, sessions
from forelore.store.sessions import Session
from forelore.text import LATEST_TIME, new_id

MAX_SUMMARY = 20_000
MAX_THREADS = 100

_JOINABLE_SECONDS = 86_400

MAX_FILES = 500
_Agent = Annotated[str, Text(MAX_NAME, guard=promptable)]
_Sentence = Annotated[str, Text(MAX_REASON, guard=promptable)]
_Summary = Annotated[str, Text(MAX_SUMMARY, guard=promptable)]
_Threads = Annotated[list[_Sentence], Distinct(MAX_THREADS)]
_Moment = Annotated[float, Between(0.0, LATEST_TIME)]


class SessionInfo(TypedDict):
    session_id: str
    workspace: str
    repo: str | None
    agent: str
    goal: str
    branch: str
    package: str
    status: Literal["active", "summarized", "captured"]
    """The last is for one that only a list has, since the store has no record of it."""
    started_at: float
    ended_at: float | None
    summary: str
    outcome: str
    open_threads: list[str]
    """As they were written."""
    closed_threads: list[str]
    files: list[str]


class Started(SessionInfo):
    workspace_source: str
    reused: bool
    bootstrap: Handoff
    other_lines: list[OtherLine]


class Opened(TypedDict):
    session: Started
    offered: list[Stint]
    resumed: Stint | None


@operation("write", reads_files=True, words="begin resume continue work pick up handoff")
def start_session(
    ctx: Context,
    workspace: Name | None = None,
    *,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    agent: _Agent = "",
    goal: _Sentence = "",
    force_new: bool = False,
    resume_from_session_id: Label | None = None,
    client: Label = "",
) -> Started:
    """Start a session, and get the last handoff of this branch, worktree and package.

    An open session of the same agent with the same goal is reused, unless `force_new` is set.
    `client` is an MCP client's name: the session that its hooks have opened is taken over.
    """
    place = named(ctx, Place(workspace, repo, repo_root), register=True)
    outlook, resumed = outlook_at(ctx, place, line_of(ctx, place)), resume_from_session_id
    asked = Start(
        place, agent, goal, force_new, resumed, client, origin_of(ctx, place), outlook.line
    )
    opened = send(ctx, asked)
    started = opened["session"]
    handoff, started["other_lines"] = choose_handoff(opened["offered"], outlook)
    if resumed_stint := opened["resumed"]:
        own = outlook.captured
        handoff = described(stints.told(own, resumed_stint) if own else resumed_stint)
        kept = stints.with_threads(own, MAX_THREADS) if own else []
        same = (one for one in kept if one["key"] == resumed_stint["key"])
        handoff["open_threads"] += [text for one in same for text in one["open_threads"]]
    started["bootstrap"] = handoff
    return started


class Start(Request[Opened]):
    """`start_session`, once the repository is known by name."""

    effect = "write"
    place: Place
    agent: _Agent = ""
    goal: _Sentence = ""
    force_new: bool = False
    resumed_id: Label | None = None
    client: Label = ""
    origin: Sighting | None = None
    line: Line = ANY_LINE

    @property
    def is_repeatable(self) -> bool:
        return not self.force_new

    def answer(self, ctx: Context) -> Opened:
        agent, goal, author = self.agent, self.goal, ctx.caller.name
        with ctx.db.write(at_place(ctx, self.place)):
            place = destination(ctx, self.place)
            workspace_id, repo_id = ensure_place(ctx, place)
            view, now = View((workspace_id,), repo_id), time.time()
            resumed = _resumed(ctx, self.resumed_id, workspace_id)
            earlier = offered(ctx, view, self.line)
            found = sessions.open_with_goal(ctx.db, view, author, agent, goal)
            if host := host_of(self.client):
                found += sessions.unclaimed(ctx.db, view, author, host, now - _JOINABLE_SECONDS)
            found = [
                one
                for one in found
                if self.line.may_hold(one.branch, one.worktree, "")
                or (one.host_key and one.worktree == self.line.worktree)
            ]
            reused = bool(found) and not self.force_new
            fresh = Session(new_id("ses"), workspace_id, repo_id, agent, author, goal, now, now)
            session = max(found, key=lambda one: one.active_at) if reused else fresh
            session = _on(self.line, session._replace(agent=agent, goal=goal, active_at=now))
            sessions.save(ctx.db, session)
            note_origin(ctx, self.origin, [session.id])
            receipts.record(
                ctx, "start_session", workspace_id, repo_id=repo_id, targets=[session.id]
            )
        started: Started = {
            **describe(ctx, session),
            "workspace_source": place.workspace_source,
            "reused": reused,
            "bootstrap": {},
            "other_lines": [],
        }
        return {
            "session": started,
            "offered": earlier,
            "resumed": stints.of_session(resumed) if resumed else None,
        }


@operation(
    "write", reads_files=True, words="finish stop close wrap up leave handoff summary open threads"
)
def end_session(
    ctx: Context,
    session_id: Label,
    *,
    summary: _Summary = "",
    outcome: _Sentence = "",
    open_threads: _Threads | None = None,
    repo_root: FilePath | None = None,
) -> SessionInfo:
    """End a session with a handoff for whichever agent comes next.

    A handoff is never overwritten. Ending a session again leaves another, under a new id. Without
    a summary of its own, that one takes the parts that are not given from the first. With
    `repo_root`, it is for the branch that is checked out there now.
    """
    place = Place(root=repo_root)
    line = line_of(ctx, place)
    return send(ctx, End(session_id, summary, outcome, open_threads, named(ctx, place).repo, line))


class End(Request[SessionInfo]):
    """`end_session`. The `line` counts only if `repo` is the session's own."""

    effect, is_repeatable = "write", True
    session_id: Label
    summary: _Summary = ""
    outcome: _Sentence = ""
    open_threads: _Threads | None = None
    repo: RepoName | None = None
    line: Line = ANY_LINE

    def answer(self, ctx: Context) -> SessionInfo:
        summary, threads = self.summary, self.open_threads
        with ctx.db.write(at_session(ctx, self.session_id)):
            before, now = fetch_session(ctx, self.session_id), time.time()
            # Two windows may share a session, and neither speaks for the other.
            adding = summary in ("", before.summary)
            base = before if adding else before._replace(outcome="", open_threads=())
            session = base._replace(
                active_at=now,
                ended_at=now,
                summary=summary or base.summary,
                outcome=self.outcome or base.outcome,
                open_threads=base.open_threads if threads is None else threads,
                closed_threads=base.closed_threads if adding and threads is None else (),
            )
            if before.handoff == session.handoff and before.ended_at:
                return describe(ctx, before)
            if any(before.handoff):
                session = session._replace(id=new_id("ses"), started_at=before.ended_at or now)
            if self.repo and self.repo == repo_name_of(ctx, session.repo_id):
                line = replace(self.line, package=self.line.package or session.package)
                session = _on(line, session)
            sessions.save(ctx.db, session)
            repos.copy_origin(ctx.db, before.id, session.id)
            place = session.workspace_id
            receipts.record(
                ctx, "end_session", place, repo_id=session.repo_id, targets=[session.id]
            )
        return describe(ctx, session)


def describe(ctx: Context, session: Session) -> SessionInfo:
    return {
        "session_id": session.id,
        "workspace": workspace_name(ctx, session.workspace_id),
        "repo": repo_name_of(ctx, session.repo_id),
        "agent": session.agent,
        "goal": session.goal,
        "branch": session.branch,
        "package": session.package,
        "status": "active" if session.ended_at is None else "summarized",
        "started_at": session.started_at,
        "ended_at": session.ended_at,
        "summary": session.summary,
        "outcome": session.outcome,
        "open_threads": list(session.open_threads),
        "closed_threads": [one for one in session.open_threads if one not in session.still_open],
        "files": list(session.files),
    }


def track(ctx: Context, checkout: Checkout, activity: "Activity") -> None:
    """Raises `BusyError` at once if another process is writing."""
    name_of(ctx, checkout)  # Whatever git has to be asked is asked before the lock is taken.
    with together(ctx, wait=False):
        place = Place(repo=name_of(ctx, checkout, register=True))
        send(ctx, replace(activity, place=place, origin=sighting_of(ctx, checkout)))


class Activity(Request[str]):
    """Note that a host's session, begun at `since`, was active `at` a time and edited `files`.

    It leaves a handoff even where the agent writes none. The reply is the session's id.
    """

    effect, is_repeatable = "write", True
    host: Id
    key: Id
    files: Annotated[Sequence[FilePath], Distinct(MAX_FILES)] = ()
    since: _Moment = 0.0
    at: _Moment | None = None
    place: Place = ANYWHERE
    origin: Sighting | None = None
    line: Line = ANY_LINE

    def answer(self, ctx: Context) -> str:
        host, now = adapters.load(self.host).name, time.time()
        host_key, at = f"{host}:{storable('key', self.key)}", min(self.at or now, now)
        paths = [secrets.redact(path.encode(errors="replace").decode()) for path in self.files]
        with ctx.db.write(at_place(ctx, self.place), wait=False):
            workspace_id, repo_id = ensure_place(ctx, destination(ctx, self.place))
            known = _current(ctx, View((workspace_id,), repo_id), host_key, self.since)
            before = known or Session(
                new_id("ses"), workspace_id, repo_id, host, ctx.caller.name, "", at, at
            )
            session = before._replace(
                host_key=host_key,
                files=list(dict.fromkeys([*before.files, *paths]))[:MAX_FILES],
                # Handoffs are ranked by this, and an old one must not pass for the latest.
                active_at=before.active_at if before.ended_at else max(at, before.active_at),
            )
            # A handoff that has been written stays with its line.
            session = session if before.ended_at else _on(self.line, session)
            if (
                known
                and session._replace(host_key=known.host_key, active_at=known.active_at) == known
            ):
                sessions.touch(ctx.db, session)
            else:
                sessions.save(ctx.db, session)
                receipts.record(
                    ctx, "track_session", workspace_id, repo_id=repo_id, targets=[session.id]
                )
            note_origin(ctx, self.origin, [session.id])
        return session.id


def _resumed(ctx: Context, session_id: str | None, workspace_id: str) -> Session | None:
    session = fetch_session(ctx, session_id) if session_id else None
    if session and session.workspace_id != workspace_id:
        raise ScopeError(f"{session.id} belongs to another workspace.")
    return session


def _on(line: Line, session: Session) -> Session:
    if not line.worktree:
        return session
    branch, worktree, package = map(secrets.redact, (line.branch, line.worktree, line.package))
    return session._replace(branch=branch, worktree=worktree, package=package)


def _current(ctx: Context, view: View, host_key: str, since: float) -> Session | None:
    """The host session's own, unless that has ended and its agent has started another."""
    keyed = sessions.of_host(ctx.db, view, ctx.caller.name, host_key)
    own = max(keyed, key=lambda session: session.started_at, default=None)
    if own and own.ended_at is None:
        return own
    later = sessions.of_no_host(ctx.db, view, ctx.caller.name, (own and own.ended_at) or since)
    host = host_key.partition(":")[0]
    return next((session for session in later if host_of(session.agent) == host), own)
