"""The commits that explain a piece of code, each with the chance that it bears on the work."""

from collections.abc import Iterator
from itertools import islice
from math import log, log1p
from typing import NamedTuple

from forelore.impact.estimates import chance
from forelore.impact.focus import Focus, span_of
from forelore.impact.history.kinds import kind_of
from forelore.impact.history.likeness import Likeness

DAY = 86_400
_BLAMED_DAYS = 400
"""Git's time grows with how far back it looks. The file's own patches reach further."""
_LATEST, _LIKEST = 4, 4
_CLOSE = 3


class Cause(NamedTuple):
    commit: str
    time: int
    subject: str
    wrote: int
    """How many of the lines in focus. Of an edit, those that it replaces."""
    is_beside: bool
    """Whether it wrote a line that an edit adds to."""
    features: list[float]
    is_first: bool
    """Whether it is the repository's first commit, which wrote everything."""
    is_there: bool = True
    """Whether it changed the code in focus, and not just the file."""
    likeness: float = 0.0
    """To the task."""

    @property
    def chance(self) -> float:
        """That it wrote what is going to be changed, or changed the same files. Of the lines that
        have been changed, that is known."""
        return 1.0 if not self.features else chance("commit", self.features)


def causes(focus: Focus, likeness: Likeness | None, now: int, seconds: float) -> Iterator[Cause]:
    """`now` is the time of the repository's last commit."""
    history, timeline = focus.history, focus.history.predictor.timeline
    authors = (
        history.authors(focus.lines, seconds=seconds, since=now - _BLAMED_DAYS * DAY)
        if focus.lines
        else {}
    )
    spans = [span_of(hunk) for hunk in focus.hunks if hunk.removed]
    commits = history.predictor.index.commits(list(authors)) if focus.hunks else []
    for commit in commits:
        wrote = sum(a <= line <= b for a, b in spans for line in authors[commit.id])
        is_first = len(timeline) < 2 or commit.time <= timeline.times[0]
        yield Cause(commit.id, commit.time, commit.subject, wrote, not wrote, [], is_first)
    if (file := timeline.number(focus.path)) is None:
        return
    own = list(islice(timeline.commits_of(file), 200))
    shares = likeness.shares if likeness else {}
    likest = sorted((at for at in own if at in shares), key=lambda at: -shares[at])[:_LIKEST]
    visits = focus.commits
    close = (
        set(history.visits([(a - _CLOSE, b + _CLOSE) for a, b in focus.lines])) if visits else ()
    )
    size = sum(last - first + 1 for first, last in focus.lines)
    for rank, at in enumerate(own):
        commit_id, subject = timeline.ids[at], timeline.subjects[at]
        is_there = commit_id in visits or commit_id in authors
        if (focus.hunks and commit_id in authors) or not (
            is_there or rank < _LATEST or at in likest
        ):
            continue
        match = likeness.match(at) if likeness else None
        wrote = len(authors.get(commit_id, ()))
        features = [
            log1p(max(now - timeline.times[at], 0) / DAY),
            log1p(rank),
            log1p(len(own)),
            log(timeline.sizes[at]),
            bool(match),
            match.likeness if match else 0,
            log1p(match.weight) if match else 0,
            likest.index(at) == 0 if at in likest else 0,
            kind_of(subject) == "fix",
            bool(likeness and likeness.kind == "fix"),
            bool(focus.hunks),
            log1p(size),
            commit_id in visits,
            commit_id in close,
            log1p(visits.index(commit_id)) if commit_id in visits else 0,
            log1p(wrote),
            wrote / (size + 1),
        ]
        yield Cause(
            commit_id,
            timeline.times[at],
            subject,
            wrote,
            False,
            features,
            not at,
            is_there,
            match.likeness if match and match.shared > 1 else 0,
        )
