"""What this machine's sessions were told unasked, and what followed."""

import functools
import os
import statistics
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import get_args

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.repositories import known_name
from forelore.admin.repositories import get_workspace_routing
from forelore.backend import send
from forelore.context import Context
from forelore.errors import ForeloreError
from forelore.git.checkout import open_checkout
from forelore.sessions.journal import KEPT_DAYS, Source, active_since
from forelore.sessions.outcomes import OF_NOTES, SIGNS, Outcome, outcomes
from forelore.sessions.reviews import GRACE, MOST_IDS, Reviews


class SourceHelp(TypedDict):
    source: Source
    told: int
    followed: int | None
    """`None` for advice that can be heeded without leaving a sign."""
    followed_means: str
    estimated: float
    """The mean chance of helping that its items were given when they were chosen."""
    bytes: int


class Help(TypedDict):
    sessions: int
    told: int
    observable: int
    """Those of the items on which anything can be seen to follow."""
    followed: int
    """That something followed does not show that the advice caused it."""
    bytes: int
    sources: list[SourceHelp]
    kept_days: int
    """How long a session's record is kept after its last event."""


def help_given(
    ctx: Context, place: Place, start: float | None, end: float | None, release: str
) -> Help | None:
    """`None` for anyone but this machine's user. Over HTTP that is only the owner's own token."""
    if not ctx.caller.is_own:
        return None
    is_there, sessions = _judge_of(ctx, place), []
    for journal in active_since(ctx.settings.cache_dir / "hooks", start or 0.0):
        home = str(journal.recall_place("start") or "")
        told = [
            one
            for one in outcomes(journal, release)
            if (start or 0) <= one.at and (end is None or one.at <= end)
            if is_there(one.told.root if os.path.isdir(one.told.root) else home)  # noqa: PTH112
        ]
        sessions += [(journal.active_at + GRACE, told)] if told else []
    every = list(_with_reviews(ctx, sessions))
    sources = [found for source in get_args(Source) if (found := _summary(source, every))]
    sources.sort(key=lambda one: (one["followed"] is None, -one["told"]))
    return Help(
        sessions=len(sessions),
        told=len(every),
        observable=sum(one.told.source in SIGNS for one in every),
        followed=sum(one.is_followed for one in every),
        bytes=sum(one.told.size for one in every),
        sources=sources,
        kept_days=KEPT_DAYS,
    )


def _judge_of(ctx: Context, place: Place) -> Callable[[str], bool]:
    """Whether a folder is of the place that was asked about, and the caller may know of it."""

    @functools.cache
    def is_there(folder: str) -> bool:
        if not ctx.may_read(Path(folder)):
            return False
        if not (place.repo or place.workspace):
            return True
        name = ""
        with suppress(ForeloreError):
            name = known_name(ctx, open_checkout(Path(folder), need_git=False)) if folder else ""
        if place.repo and name != place.repo:
            return False
        return place.workspace in (None, get_workspace_routing(ctx, name or None)["workspace"])

    return is_there


def _with_reviews(ctx: Context, sessions: list[tuple[float, list[Outcome]]]) -> Iterator[Outcome]:
    of_notes = (one.told for _, told in sessions for one in told if one.told.source in OF_NOTES)
    ids = sorted({told.subject for told in of_notes if told.subject.startswith("mem_")})
    reviews: dict[str, list[float]] = {}
    for at in range(0, len(ids) if ctx.has_store else 0, MOST_IDS):
        reviews |= send(ctx, Reviews(ids[at : at + MOST_IDS]))
    for ended, told in sessions:
        for one in told:
            is_reviewed = any(one.at < at <= ended for at in reviews.get(one.told.subject, ()))
            yield one._replace(is_followed=one.is_followed or is_reviewed)


def _summary(source: Source, every: list[Outcome]) -> SourceHelp | None:
    if not (own := [one for one in every if one.told.source == source]):
        return None
    return SourceHelp(
        source=source,
        told=len(own),
        followed=sum(one.is_followed for one in own) if source in SIGNS else None,
        followed_means=SIGNS.get(source, ""),
        estimated=round(statistics.fmean(one.told.chance for one in own), 3),
        bytes=sum(one.told.size for one in own),
    )
