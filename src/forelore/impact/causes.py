"""The commits that explain a piece of code, each with the chance that it bears on the work."""

from collections.abc import Iterator, Sequence
from itertools import islice
from math import log, log1p
from typing import Literal, NamedTuple

from forelore.git.subjects import kind_of
from forelore.impact.estimates import chance
from forelore.impact.focus import Focus, span_of
from forelore.impact.history.features import DEPTH
from forelore.impact.history.likeness import Likeness
from forelore.impact.history.timeline import BULK
from forelore.impact.setbacks import revert_of

DAY = 86_400
_BLAMED_DAYS, _BLAMED_COMMITS = 400, 1_000
"""Git's time grows with how far back it looks. The file's own patches reach further."""
_LATEST, _LIKEST = 4, 4


Tie = Literal["replaced", "beside", "wrote", "lines", "symbol", "file"]
"""It wrote lines that an edit has replaced, or added to, or that are being read; it changed them
earlier; it changed their function; or only their file."""


class Cause(NamedTuple):
    commit: str
    time: int
    tie: Tie
    wrote: int
    """How many of the lines in focus."""
    is_first: bool
    """Whether it is the repository's first commit, which wrote everything."""
    likeness: float = 0.0
    """To the task."""
    features: Sequence[float] = ()

    @property
    def chance(self) -> float:
        """That it wrote what is going to be changed, or changed the same files. Of the lines that
        have been changed, that is known."""
        return chance("commit", self.features) if self.features else 1.0


def causes(focus: Focus, likeness: Likeness | None, seconds: float) -> Iterator[Cause]:
    """Those that have been there, and the file's latest and those most like the task."""
    history, timeline = focus.history, focus.history.predictor.timeline
    earliest = timeline.times[-_BLAMED_COMMITS] if len(timeline) > _BLAMED_COMMITS else 0
    since = min(timeline.latest - _BLAMED_DAYS * DAY, earliest)
    authors = history.authors(focus.lines, seconds=seconds, since=since) if focus.lines else {}
    if focus.hunks:
        yield from _of_edit(focus, authors)
    if (file := timeline.number(focus.path)) is None:
        return
    own = list(islice(timeline.commits_of(file), DEPTH))
    shares = likeness.shares if likeness else {}
    likest = sorted((at for at in own if at in shares), key=lambda at: -shares[at])[:_LIKEST]
    visits, size = focus.commits, sum(last - first + 1 for first, last in focus.lines)
    for rank, at in enumerate(own):
        commit = timeline.ids[at]
        is_near = commit in visits or commit in authors or rank < _LATEST or at in likest
        if not is_near or (focus.hunks and commit in authors):
            continue
        if at in likest and commit not in authors and revert_of(timeline, at) is not None:
            continue  # Its revert is as like the task, and tells how it ended.
        match, wrote = likeness.match(at) if likeness else None, len(authors.get(commit, ()))
        features = [
            log1p(max(timeline.latest - timeline.times[at], 0) / DAY),
            log1p(rank),
            log1p(len(own)),
            log(timeline.sizes[at]),
            bool(match),
            match.likeness if match else 0,
            log1p(match.weight) if match else 0,
            likest[:1] == [at],
            kind_of(timeline.subjects[at]) == "fix",
            bool(likeness and likeness.kind == "fix"),
            bool(focus.hunks),
            log1p(size),
            commit in visits,
            commit in focus.close_commits,
            log1p(visits.index(commit)) if commit in visits else 0,
            log1p(wrote),
            wrote / (size + 1),
        ]
        alike = match.likeness if match and match.shared > 1 else 0
        tie = "wrote" if wrote else _tie(focus, commit)
        yield Cause(commit, timeline.times[at], tie, wrote, not at, alike, features)


def _of_edit(focus: Focus, authors: dict[str, set[int]]) -> Iterator[Cause]:
    predictor = focus.history.predictor
    replaced = [span_of(hunk) for hunk in focus.hunks if hunk.removed]
    for commit in predictor.index.commits(list(authors)):
        wrote = sum(a <= line <= b for a, b in replaced for line in authors[commit.id])
        is_import = len(commit.changes) > BULK and all(one[0] == "A" for one in commit.changes)
        is_first = is_import or [commit.id] == predictor.timeline.ids[:1]
        yield Cause(commit.id, commit.time, "replaced" if wrote else "beside", wrote, is_first)


def _tie(focus: Focus, commit: str) -> Tie:
    if commit in focus.close_commits:
        return "lines"
    return "symbol" if commit in focus.symbol_commits else "file"
