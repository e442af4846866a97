"""Whether a change has left out tests where the repository's changes of its kind have them."""

import re
from collections.abc import Collection, Sequence
from math import log1p
from typing import NamedTuple

from forelore.code.paths import is_code, name_of
from forelore.git.subjects import WORK, Kind, kind_of
from forelore.impact.estimates import chance
from forelore.impact.focus import Focus
from forelore.impact.history.timeline import Timeline

_LOOKED_AT, _COUNTED, _UNBROKEN = 100, 20, 8
_INLINE_TEST = re.compile(r"\s*(?:#\[(?:\w+::)*\w*test|assert\w*!|test \")")


class Habit(NamedTuple):
    """Of the latest commits like a change, how many changed a test."""

    tested: int
    of: int
    kind: Kind
    """Theirs, if the task has one that enough of them share."""
    features: list[float]

    @property
    def chance(self) -> float:
        """An unbroken record is a lower bound, since few of the fitted repositories have one."""
        record = self.of / (self.of + 1) * (self.tested == self.of >= _UNBROKEN)
        return max(chance("untested", self.features), record)


def has_tests(paths: Collection[str], foci: Sequence[Focus]) -> bool:
    added = (line for focus in foci for hunk in focus.hunks for line in hunk.added)
    return any(name_of(path).is_test for path in paths) or any(map(_INLINE_TEST.match, added))


def habit_of(timeline: Timeline, foci: Sequence[Focus], kind: Kind) -> Habit | None:
    """`None` if the change has not touched the code of a file with a history."""
    edited = [one for one in foci if is_code(one.path) and not name_of(one.path).is_test]
    edited = [one for one in edited if any(one.size)]
    files = {file for one in edited if (file := timeline.number(one.path)) is not None}
    own = [at for at in timeline.commits_of_any(files, _LOOKED_AT) if timeline.routines[at] == WORK]
    if not own:
        return None

    def count(commits: Sequence[int]) -> tuple[int, int]:
        changed = (map(timeline.paths.__getitem__, timeline.files_in(at)) for at in commits)
        return sum(any(name_of(path).is_test for path in paths) for paths in changed), len(commits)

    alike = count([at for at in own if kind_of(timeline.subjects[at]) == kind][:_COUNTED])
    every = count(own[:_COUNTED])
    features = [
        *((tested + 0.5) / (of + 1) for tested, of in (every, alike if kind else every)),
        log1p(every[1]),
        log1p(sum(one.size[0] for one in edited)),
        log1p(sum(one.size[1] for one in edited)),
        log1p(len(edited)),
        *(kind == one for one in ("fix", "feature", "tidying", "removal", "aside")),
    ]
    is_known = bool(kind) and alike[1] >= _COUNTED // 4
    return Habit(*alike, kind, features) if is_known else Habit(*every, "", features)
