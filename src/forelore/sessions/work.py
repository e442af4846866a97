"""A project's lines of work, each with the handoff that a session on it would get."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from typing_extensions import TypedDict

from forelore.access.lines import ANY_LINE, Line, line_at
from forelore.access.place import Place
from forelore.backend import send
from forelore.context import Context
from forelore.git import branches
from forelore.git.checkout import Checkout
from forelore.sessions import stints, threads
from forelore.sessions.browsing import agent_title
from forelore.sessions.listing import Latest
from forelore.sessions.outlook import Handoff, Outlook, choose_handoff, judge
from forelore.sessions.stints import Stint
from forelore.store.captured.origins import Project

MOST_LINES = 12
_MOST_JUDGED, _LATEST = 30, 200


class LineOfWork(TypedDict):
    branch: str
    package: str
    checked_out: bool
    active_at: float
    handoff: Handoff


def lines_of_work(
    ctx: Context, place: Place, checkout: Checkout | None, own: Project | None
) -> list[LineOfWork]:
    """The latest first, without those whose branch is merged or gone. A `place` without a
    repository has no sessions in the store."""
    stored = _stored(ctx, place) if place.repo and ctx.has_store else []
    here = line_at(checkout, checkout.root) if checkout else ANY_LINE
    every = [*stored, *(_captured(own) if own else ())]
    is_over, found = judge(Outlook(here, checkout)), list[LineOfWork]()
    for last in islice(_latest_of_each(every), _MOST_JUDGED):
        if len(found) == MOST_LINES or is_over(last):
            continue
        line = _line(last, here, checkout)
        # Of a branch in another clone, being absent from this one says nothing.
        beside = checkout if line.worktree == here.worktree else None
        handoff, _ = choose_handoff(stored, Outlook(line, beside, own), others=False)
        if handoff and not any(_is_same(handoff, one["handoff"]) for one in found):
            handoff["agent"] = agent_title(handoff["agent"])
            found.append(
                LineOfWork(
                    branch=line.branch,
                    package=handoff["package"],
                    checked_out=bool(beside and line.worktree and line.branch == here.branch),
                    active_at=last["at"],
                    handoff=handoff,
                )
            )
    return found


def _stored(ctx: Context, place: Place) -> list[Stint]:
    latest = (one["stint"] for one in send(ctx, Latest(place, _LATEST)))
    by_id = {one["session_id"]: one for one in (*send(ctx, threads.Threads(place)), *latest)}
    return [one for one in by_id.values() if one["written"] or one["files"]]


def _captured(own: Project) -> Iterator[Stint]:
    yield from map(stints.outline, stints.sittings(own, ANY_LINE))
    yield from stints.with_threads(own, threads.MOST_SEARCHED)


def _latest_of_each(every: list[Stint]) -> Iterator[Stint]:
    """Work that names no branch or worktree counts for every line, and is none by itself."""
    placed = [one for one in every if one["branch"] or one["worktree"]]
    latest: dict[tuple[str, str], Stint] = {}
    for one in sorted(placed or every, key=lambda one: -one["at"]):
        latest.setdefault((one["branch"] or one["worktree"], one["package"]), one)
    return iter(latest.values())


def _line(stint: Stint, here: Line, checkout: Checkout | None) -> Line:
    branch, package = stint["branch"], stint["package"]
    if branch and branch in (here.branch, *here.former):
        return replace(here, package=package)
    is_local = checkout and branch and stint["worktree"] == here.worktree
    since = branches.created_at(checkout, branch) if checkout and is_local else 0.0
    # A line without a worktree would take in every branch.
    return Line(branch, stint["worktree"] or branch, package, (), since)


def _is_same(one: Handoff, other: Handoff) -> bool:
    return (one["session_id"], one["branch"]) == (other["session_id"], other["branch"])
