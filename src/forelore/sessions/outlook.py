"""The handoff that a session gets: its own line's, with one line about the others.

The store offers its sessions. What was captured, and which branches are merged, is known only
beside the checkout, so the choice is made there.
"""

import functools
import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from typing_extensions import TypedDict

from forelore.access.lines import ANY_LINE, Line, line_at
from forelore.access.place import Place
from forelore.access.repositories import checkout_of
from forelore.access.scope import destination
from forelore.capture import projects
from forelore.capture.mutes import START, Mutes
from forelore.context import Context
from forelore.errors import UnavailableError
from forelore.git.branches import Branches
from forelore.git.checkout import Checkout
from forelore.records import View
from forelore.sessions import stints
from forelore.sessions.stints import Stint
from forelore.store import sessions
from forelore.store.captured.origins import Project
from forelore.text import shorten

_RECENT = 14 * 86_400
_OTHERS, _LATER = 3, 2
_MOST_THREADS = 500


class Later(TypedDict):
    """A session that came after the written handoff, as it was captured."""

    agent: str
    ended_at: float
    asked: str
    summary: str


class Handoff(TypedDict, total=False):
    """Empty when no session has left one."""

    session_id: str
    agent: str
    ended_at: float
    branch: str
    package: str
    captured: bool
    """No agent wrote it. `summary` is then from the last answer, and `outcome` from the host's."""
    asked: str
    summary: str
    outcome: str
    open_threads: list[str]
    """All that the line's sessions have left open, the latest first."""
    files: list[str]
    edited_since: list[str]
    """The files of later sessions that wrote no handoff."""
    later: list[Later]
    """The latest first."""
    unanswered: bool
    """Its last turn was broken off, or is still going on."""


class OtherLine(TypedDict):
    branch: str
    package: str
    worktree: str
    """Only where nothing else tells it from the reader's own line."""
    at: float
    about: str


class Outlook(NamedTuple):
    """What is known beside the checkout."""

    line: Line
    checkout: Checkout | None = None
    captured: Project | None = None
    own_key: str = ""
    """The reader's session, which needs no handoff from itself."""
    until: float | None = None
    branches: Callable[[Checkout], Branches] | None = None
    """For one that is among several of the same moment, which need not each ask git."""

    def back_to(self, moment: float | None) -> "Outlook":
        captured = self.captured and self.captured._replace(until=moment)
        return self._replace(captured=captured, until=moment)


def line_of(ctx: Context, place: Place) -> Line:
    return line_at(checkout_of(ctx, place), ctx.path(place.root)) if place.root else ANY_LINE


def outlook_at(ctx: Context, place: Place, line: Line, own_key: str = "") -> Outlook:
    """What was captured is in no workspace, so naming another leaves it out."""
    checkout = checkout_of(ctx, place) if place.root else None
    own = None
    if not place.workspace or _is_own_workspace(ctx, place):
        # Memories are still worth having when that file cannot be read. `doctor` says why.
        with suppress(UnavailableError):
            own = projects.at(ctx, place)
    return Outlook(line, checkout, own, own_key)


def _is_own_workspace(ctx: Context, place: Place) -> bool:
    local = ctx.has_store and not ctx.remote and projects.is_at_hand(ctx)
    return local and destination(ctx, Place(repo=place.repo)).workspace == place.workspace


def offered(ctx: Context, view: View, line: Line, until: float | None = None) -> list[Stint]:
    latest = sessions.for_handoff(ctx.db, view, line.branches, line.package, until)
    found = list({one.id: one for one in latest}.values())
    if until is not None:
        found = [stints.as_it_stood(ctx.db, view, one, until) for one in found]
    return list(map(stints.of_session, found))


def choose_handoff(
    stored: Sequence[Stint],
    outlook: Outlook,
    drawn_on: set[str] | None = None,
    *,
    others: bool = True,
    after: float = 0.0,
) -> tuple[Handoff, list[OtherLine]]:
    """A written handoff comes first, however many sessions have only been captured since.

    `drawn_on` gets the id and the key of each session that the result may have words of. The
    line's work is left out unless it ended `after` that time.
    """
    drawn_on = set() if drawn_on is None else drawn_on
    line, _, own, own_key, until, _ = outlook
    captured = [stints.outline(one) for one in stints.sittings(own, line)] if own else []
    # The store knows only a session's last line, and of its turns only that they edited files.
    keys, ids = {one["key"] for one in captured}, {one["key"]: one["session_id"] for one in stored}
    every = [*captured, *(one for one in stored if one["written"] or one["key"] not in keys)]
    every = [one for one in every if one["written"] or not own_key or one["key"] != own_key]
    every.sort(key=lambda one: -one["at"])
    mine, is_over = _of_line(line, every), judge(outlook)

    def tell(stint: Stint, since: float = 0.0) -> Stint:
        drawn_on.update(filter(None, (stint["session_id"], stint["key"])))
        return stints.told(own, stint, since) if own else stint

    # After a compaction, a session that is well under way is its own latest.
    wanted = [one for one in mine if (one["written"] or own_key not in keys) and one["at"] > after]
    handoff = _handoff(wanted, tell)
    line = replace(line, package=line.package or (mine[0]["package"] if mine else ""))
    threads = [*stored, *(stints.with_threads(own, _MOST_THREADS, line) if own else ())]
    if still := [one for one in _open_threads(line, threads, is_over) if one["at"] > after]:
        if not handoff:
            # Its session's exchanges have expired, or it is the reader's own.
            handoff = described(still[0]) | Handoff(summary="", asked="", files=[], captured=True)
        drawn_on.update(one["session_id"] for one in still)
        handoff["open_threads"] = list(dict.fromkeys(t for s in still for t in s["open_threads"]))
    if handoff:
        handoff["session_id"] = ids.get(handoff["session_id"], handoff["session_id"])
    if not others:
        return handoff, []
    since = min(time.time(), math.inf if until is None else until) - _RECENT
    rest = [one for one in every if one not in mine and one["at"] > since]
    return handoff, _others(line, rest, is_over, tell)


def unmuted_handoff(
    stored: Sequence[Stint], outlook: Outlook, mutes: Mutes, *, others: bool = True
) -> tuple[Handoff, list[OtherLine], set[str]]:
    """A muted handoff takes along what came before it, but not the work that has been done since.
    The last is what `choose_handoff` has drawn on."""
    after = 0.0
    while True:
        drawn_on: set[str] = set()
        handoff, rest = choose_handoff(stored, outlook, drawn_on, others=others, after=after)
        if not (handoff and mutes.has("handoff", key_of(handoff, stored), START)):
            return handoff, rest, drawn_on
        after = handoff["ended_at"]


def key_of(handoff: Handoff, stored: Sequence[Stint]) -> str:
    """A session's id changes once the store has a record of it, and its key does not."""
    given = handoff.get("session_id", "")
    return next((one["key"] for one in stored if one["session_id"] == given and one["key"]), given)


def described(stint: Stint) -> Handoff:
    return {
        "session_id": stint["session_id"],
        "agent": stint["agent"],
        "ended_at": stint["at"],
        "branch": stint["branch"],
        "package": stint["package"],
        "captured": not stint["written"],
        "asked": stint["asked"],
        "summary": stint["summary"],
        "outcome": stint["outcome"],
        "open_threads": stint["open_threads"],
        "files": stint["files"],
        "unanswered": stint.get("unanswered", False),
    }


def judge(outlook: Outlook) -> Callable[[Stint], bool]:
    """Whether a stint's branch is merged or gone. Git is asked only once that is in question."""
    checkout, line = outlook.checkout, outlook.line
    branches = outlook.branches or functools.cache(Branches)

    def is_over(stint: Stint) -> bool:
        if not (checkout and checkout.common_dir and stint["branch"]):
            return False
        # Of a branch in someone else's clone, being absent here says nothing.
        here = is_of_this_clone(line, stint)
        branch = line.branch if stint["branch"] in line.former else stint["branch"]
        return branches(checkout).is_over(branch, stint["at"], was_here=here)

    return is_over


def is_of_this_clone(line: Line, stint: Stint) -> bool:
    return stint["worktree"] == line.worktree or _is_gone_worktree(stint)


def _is_gone_worktree(stint: Stint) -> bool:
    folder = Path(stint["worktree"])
    return bool(stint["worktree"]) and folder.parent.is_dir() and not (folder / ".git").is_dir()


def _of_line(line: Line, every: Sequence[Stint]) -> list[Stint]:
    """Another clone's, or the whole repository's, will do while there is none of its very own."""
    found = [one for one in every if line.may_hold(one["branch"], one["worktree"], one["package"])]
    found = [one for one in found if not _is_of_namesake(line, one)]
    if placed := [
        one["at"] for one in found if line.worktree and (one["branch"] or one["worktree"])
    ]:
        found = [one for one in found if one["branch"] or one["worktree"] or one["at"] > placed[0]]
    if any(one["worktree"] == line.worktree for one in found if line.worktree):
        found = [one for one in found if not _is_other_clone(line, one)]
    if not line.package and line.worktree and found:
        # From the root, the package that was worked on last is the one at hand.
        return [
            one
            for one in found
            if one["package"] in ("", found[0]["package"]) or not found[0]["package"]
        ]
    return [one for one in found if line.package and one["package"] == line.package] or found


def _is_of_namesake(line: Line, stint: Stint) -> bool:
    """A branch that was fetched is older than its checkout here, so only local work tells."""
    here = is_of_this_clone(line, stint)
    return here and stint["branch"] == line.branch and stint["at"] < line.since


def _is_other_clone(line: Line, stint: Stint) -> bool:
    """A branch can move between worktrees, but two clones each have their own."""
    return stint["worktree"] not in ("", line.worktree) and not _is_gone_worktree(stint)


def _handoff(mine: list[Stint], tell: Callable[[Stint, float], Stint]) -> Handoff:
    if not mine:
        return {}
    written = next((one for one in mine if one["written"]), None)
    if not written:
        return described(tell(mine[0], 0))
    handoff = described(tell(written, 0)) | Handoff(open_threads=[])
    # The answer that follows the writing of a handoff adds nothing to it.
    since = [one for one in mine[: mine.index(written)] if one["prompted_at"] > written["at"]]
    # What its own session went on to do most likely corrects it.
    sequel = [one for one in since[_LATER:] if one["key"] and one["key"] == written["key"]]
    later = [tell(one, written["at"]) for one in (*since[:_LATER], *sequel)]
    files = (path for one in (*later, *since[:5]) for path in one["files"])
    if edited := list(dict.fromkeys(files)):
        handoff["edited_since"] = edited
    if said := [one for one in later if one["asked"] or one["summary"]]:
        handoff["later"] = [
            Later(
                agent=one["agent"], ended_at=one["at"], asked=one["asked"], summary=one["summary"]
            )
            for one in said
        ]
    return handoff


def _open_threads(line: Line, every: list[Stint], is_over: Callable[[Stint], bool]) -> list[Stint]:
    """Where the agent has listed them, its answers until then are not asked."""
    listed = {one["key"]: one["at"] for one in every if one["written"] and one["open_threads"]}
    found = [
        one
        for one in every
        if one["open_threads"]
        and line.may_hold(one["branch"], one["worktree"], one["package"])
        and (one["written"] or one["prompted_at"] > listed.get(one["key"], 0))
        and not is_over(one)
    ]
    return sorted(found, key=lambda one: -one["at"])


def _others(
    line: Line, rest: list[Stint], is_over: Callable[[Stint], bool], tell: Callable[[Stint], Stint]
) -> list[OtherLine]:
    groups: dict[tuple[str, str, str], list[Stint]] = {}
    for one in rest:
        alike = line.may_hold(one["branch"], one["worktree"], one["package"])
        tree = (
            one["worktree"] if not one["branch"] or (alike and _is_other_clone(line, one)) else ""
        )
        package = one["package"] if one["branch"] == line.branch else ""
        groups.setdefault((one["branch"], package, tree), []).append(one)
    found: list[OtherLine] = []
    for (branch, package, tree), group in list(groups.items())[: 2 * _OTHERS]:
        if len(found) < _OTHERS and not is_over(group[0]):
            last = tell(next((one for one in group if one["written"]), group[0]))
            said = (last["summary"], last["asked"]) if last["written"] else (last["asked"],)
            about = next(filter(None, (*said, last["summary"], ", ".join(last["files"]))), "")
            at, about = group[0]["at"], shorten(about, 60)
            found.append(
                OtherLine(branch=branch, package=package, worktree=tree, at=at, about=about)
            )
    return found
