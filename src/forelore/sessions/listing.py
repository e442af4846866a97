"""The list of sessions: those that the store has, with what was captured of them and of others."""

from typing import Annotated

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.repositories import named
from forelore.access.scope import read_view
from forelore.backend import Request, send
from forelore.context import Context
from forelore.limits import Between, FilePath, Name, RepoName
from forelore.operation import operation
from forelore.sessions import stints, threads
from forelore.sessions.handoffs import SessionInfo, describe
from forelore.sessions.outlook import Outlook, judge, line_of, outlook_at
from forelore.sessions.stints import Stint
from forelore.store import sessions
from forelore.store.captured import exchanges

_Limit = Annotated[int, Between(1, 1000)]
_TURNS_EACH = 50


class Captured(TypedDict):
    asked: str
    ended: str
    open_threads: list[str]


class Listed(SessionInfo):
    captured: Captured | None


class Sessions(TypedDict):
    sessions: list[Listed]


class Stored(TypedDict):
    session: SessionInfo
    stint: Stint


@operation(
    "read",
    reads_files=True,
    words="past earlier previous sessions handoffs what was done last time",
)
def list_sessions(
    ctx: Context,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    limit: _Limit = 50,
) -> Sessions:
    """List sessions with their branches and handoffs, last active first."""
    place = named(ctx, Place(workspace, repo, repo_root))
    outlook = outlook_at(ctx, place, line_of(ctx, place))
    found = send(ctx, Latest(place, limit))
    sittings = exchanges.sittings(outlook.captured, limit * _TURNS_EACH) if outlook.captured else []
    known = {one["stint"]["key"] for one in found}
    # Those that were read from transcripts, or ran in a folder that the store does not know.
    for sitting in sittings:
        if sitting.session not in known:
            known.add(sitting.session)
            stint = stints.outline(sitting)
            found.append({"session": _info(stint, sitting.started_at, place), "stint": stint})
    if sittings:
        ended = {one.session: one.ended_at for one in reversed(sittings)}
        found.sort(key=lambda one: -max(one["stint"]["at"], ended.get(one["stint"]["key"], 0)))
    return {"sessions": _with_captured(found[:limit], outlook)}


class Latest(Request[list[Stored]]):
    effect = "read"
    place: Place
    limit: _Limit = 50

    def answer(self, ctx: Context) -> list[Stored]:
        found = sessions.latest(ctx.db, read_view(ctx, self.place), self.limit)
        return [{"session": describe(ctx, one), "stint": stints.of_session(one)} for one in found]


def _with_captured(found: list[Stored], outlook: Outlook) -> list[Listed]:
    own, is_over, listed = outlook.captured, judge(outlook), []
    kept = stints.with_threads(own, threads.MOST_SEARCHED) if own else []
    for one in found:
        info, stint = one["session"], one["stint"].copy()
        stint["written"], stint["asked"], stint["summary"] = False, "", ""
        told = stints.told(own, stint) if own else stint
        still = [t["open_threads"][0] for t in kept if t["key"] == stint["key"] and not is_over(t)]
        captured = Captured(asked=told["asked"], ended=told["summary"], open_threads=still)
        info["files"] = info["files"] or told["files"]
        if info["open_threads"] and is_over(stint):
            info["closed_threads"] = info["open_threads"]
        listed.append(Listed(**info, captured=captured if any(captured.values()) else None))
    return listed


def _info(stint: Stint, started_at: float, place: Place) -> SessionInfo:
    return {
        "session_id": stint["session_id"],
        "workspace": "",
        "repo": place.repo,
        "agent": stint["agent"],
        "goal": "",
        "branch": stint["branch"],
        "package": stint["package"],
        "status": "captured",
        "started_at": started_at,
        "ended_at": None,
        "summary": "",
        "outcome": "",
        "open_threads": [],
        "closed_threads": [],
        "files": [],
    }
