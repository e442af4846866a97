"""A project's lines of work, each with the handoff that a session on it would get."""

from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice

from typing_extensions import TypedDict

from forelore.access.lines import ANY_LINE, Line, line_at, line_on
from forelore.access.place import Place
from forelore.backend import send
from forelore.capture.mutes import Mutes
from forelore.context import Context
from forelore.git import branches
from forelore.git.checkout import Checkout
from forelore.sessions import stints, threads
from forelore.sessions.browsing import agent_title
from forelore.sessions.listing import Latest
from forelore.sessions.outlook import (
    Handoff,
    Outlook,
    choose_handoff,
    is_of_this_clone,
    judge,
    key_of,
    unmuted_handoff,
)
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
    is_private: bool
    """Its handoff is from what was captured, and not from the store."""
    muted: bool


def lines_of_work(
    ctx: Context, place: Place, checkout: Checkout | None, own: Project | None
) -> list[LineOfWork]:
    """The latest first, without those whose branch is merged or gone. A `place` without a
    repository has no sessions in the store."""
    stored = _stored(ctx, place) if place.repo and ctx.has_store else []
    here = line_at(checkout, checkout.root) if checkout else ANY_LINE
    captured = list(_captured(own)) if own else []
    every, keys = [*stored, *captured], {one["key"] for one in captured}
    known = cache(branches.Branches)
    is_over, mutes = judge(Outlook(here, checkout, branches=known)), Mutes(own)
    names, found = _Names(checkout), list[LineOfWork]()
    for last in islice(_latest_of_each(every), _MOST_JUDGED):
        if len(found) == MOST_LINES or is_over(last):
            continue
        outlook = _outlook(last, here, names, own)._replace(branches=known)
        # A handoff that names no branch goes to every line. It is shown once, and hides none.
        offered = [one for one in stored if _is_placed(one)] if found else stored
        told = unmuted_handoff(offered, outlook, mutes, others=False)[0]
        handoff = told or choose_handoff(offered, outlook, others=False)[0]
        if not handoff or any(_is_same(handoff, one["handoff"]) for one in found):
            continue
        handoff["agent"], branch = agent_title(handoff["agent"]), outlook.line.branch
        found.append(
            LineOfWork(
                branch=branch,
                package=handoff["package"],
                checked_out=bool(outlook.checkout and names.local.get(branch)),
                active_at=last["at"],
                handoff=handoff,
                is_private=handoff["captured"] and key_of(handoff, stored) in keys,
                muted=not told,
            )
        )
    return found


class _Names:
    """What a checkout's branches are called now."""

    def __init__(self, checkout: Checkout | None) -> None:
        self.checkout = checkout
        self.local = branches.local(checkout) if checkout and checkout.common_dir else {}

    def of(self, branch: str) -> str:
        return branch if not branch or branch in self.local else self._renamed.get(branch, branch)

    @cached_property
    def _renamed(self) -> dict[str, str]:
        if not (checkout := self.checkout):
            return {}
        return {old: new for new in self.local for old in branches.former_names(checkout, new)}


def _stored(ctx: Context, place: Place) -> list[Stint]:
    latest = (one["stint"] for one in send(ctx, Latest(place, _LATEST)))
    by_id = {one["session_id"]: one for one in (*send(ctx, threads.Threads(place)), *latest)}
    return [one for one in by_id.values() if one["written"] or one["files"]]


def _captured(own: Project) -> Iterator[Stint]:
    yield from map(stints.outline, stints.sittings(own, ANY_LINE))
    yield from stints.with_threads(own, threads.MOST_SEARCHED)


def _latest_of_each(every: list[Stint]) -> Iterator[Stint]:
    """Work that names no branch or worktree counts for every line, and is none by itself."""
    placed = [one for one in every if _is_placed(one)]
    latest: dict[tuple[str, str], Stint] = {}
    for one in sorted(placed or every, key=lambda one: -one["at"]):
        latest.setdefault((one["branch"] or one["worktree"], one["package"]), one)
    return iter(latest.values())


def _is_placed(stint: Stint) -> bool:
    return bool(stint["branch"] or stint["worktree"])


def _outlook(stint: Stint, here: Line, names: _Names, own: Project | None) -> Outlook:
    branch, worktree, package = stint["branch"], stint["worktree"], stint["package"]
    if here.worktree and branch and (branch == here.branch or is_of_this_clone(here, stint)):
        return Outlook(line_on(names.checkout, names.of(branch), package), names.checkout, own)
    # Of a branch in another clone, being absent from this one says nothing.
    return Outlook(Line(branch, worktree or branch, package), None, own)


def _is_same(one: Handoff, other: Handoff) -> bool:
    return (one["session_id"], one["branch"]) == (other["session_id"], other["branch"])
