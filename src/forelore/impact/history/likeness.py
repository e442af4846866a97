"""How much each commit's subject is like a task."""

import copy
import heapq
import re
from collections import defaultdict
from functools import lru_cache
from itertools import accumulate, pairwise
from math import log, sqrt
from typing import NamedTuple

from forelore import terms
from forelore.code.paths import name_of
from forelore.git.subjects import WORK, kind_of
from forelore.impact.history.timeline import Timeline

READ = 1_000
"""Characters of a task. What follows in a longer one is mostly pasted output."""
_MOST_TERMS, _WEIGHED_TERMS = 40, 10
_COMMON = 1_500
_SHORTLIST = 40
_SHORT, _TOPICS = 4, 4
_FAMILY = re.compile(
    r"(?<![\w-])-{0,2}((?:[A-Za-z\d]{1,30}+[_-]){2}(?=[A-Za-z])"
    r"|[A-Za-z][a-z\d]{1,30}+[A-Z][a-z\d]{1,30}+(?=[A-Z]))"
)
"""The first two words of a longer name. `LOG_FILE_SIZE` is added much as `LOG_FILE_MODE` was."""
ALIKE = 0.3
"""From this likeness on, a person would mostly agree that a commit is on the same subject."""


class Match(NamedTuple):
    commit: int
    likeness: float
    of_task: float
    of_subject: float
    """How much of each the other repeats."""
    weight: float
    """The rarity of the shared words, added up."""
    shared: int


class Likeness:
    """Subjects are searched as one string, which is quicker than keeping an index of them."""

    def __init__(self, timeline: Timeline, task: str) -> None:
        self.timeline, self.task = timeline, task[:READ]
        self.kind = kind_of(task)
        self._subjects = "\n".join(timeline.subjects).lower()
        self._rarest = log(len(timeline) + 20)
        self.rarity: dict[str, float] = {}
        self._holders: dict[str, set[int]] = {}
        for term in list(dict.fromkeys(terms_of(self.task)))[:_MOST_TERMS]:
            self._look_up(term)
        # A word that no commit has is what is new in the task, and so counts for less.
        weights = (r if self._holders.get(t, True) else r / 2 for t, r in self.rarity.items())
        self._whole = sum(heapq.nlargest(_WEIGHED_TERMS, weights)) + 1
        self.shares = self._shares()
        """By commit, roughly how much of the task it repeats."""
        self.best = self._best()
        """The likest first."""

    def _shares(self) -> dict[int, float]:
        shares: dict[int, float] = defaultdict(float)
        for term, commits in self._holders.items():
            for commit in commits:
                shares[commit] += self.rarity[term] / self._whole
        return shares

    def _best(self) -> list[Match]:
        shares, routines = self.shares, self.timeline.routines
        ordinary = (commit for commit in shares if routines[commit] == WORK)
        shortlist = heapq.nlargest(_SHORTLIST, ordinary, key=lambda at: (shares[at], at))
        found = filter(lambda one: one.shared, map(self.match, shortlist))
        return sorted(found, key=lambda one: (-one.likeness, -one.commit))

    def match(self, commit: int) -> Match:
        own = set(terms_of(self.timeline.subjects[commit]))
        shared = sorted(own.intersection(self.rarity))
        weight = sum(self.rarity[term] for term in shared)
        of_task = min(weight / self._whole, 1)
        of_subject = weight / (weight + self._rarest / 2 * (len(own) - len(shared)) + 1)
        return Match(commit, sqrt(of_task * of_subject), of_task, of_subject, weight, len(shared))

    def topics(self) -> set[str]:
        """Its few rarest plain words, as they are written."""
        words = [one for one in terms.split(self.task) if one.text in self.rarity]
        words.sort(key=lambda one: -self.rarity[one.text])
        written = dict.fromkeys(self.task[one.start : one.end] for one in words)
        return set([word for word in written if len(word) > _SHORT and word.isalpha()][:_TOPICS])

    def in_path(self, path: str) -> float:
        """How far the task names a file, by the rarity of the words that it has of its path."""
        name, folders = _path_terms(path)
        named = sum(self.rarity.get(term, 0) for term in name) / sqrt(len(name) or 1)
        return (named + sum(self.rarity.get(term, 0) for term in folders) / 2) / self._rarest

    def _commits_at(self, places: list[int]) -> set[int]:
        breaks = (self._subjects.count("\n", *span) for span in pairwise([0, *places]))
        return set(accumulate(breaks))

    def _look_up(self, term: str) -> None:
        # The stem of "priority" ends in a letter that the word does not have there.
        needle = term.removesuffix("i") if len(term) > _SHORT else term
        is_word = len(needle) < _SHORT and needle.isascii()
        edges = f"(?![a-z]{{4}})(?<![a-z]{re.escape(needle)})" if is_word else ""
        if (count := self._subjects.count(needle)) <= _COMMON or is_word:
            found = [hit.start() for hit in re.finditer(re.escape(needle) + edges, self._subjects)]
            if (count := len(found)) <= _COMMON:
                self._holders[term] = self._commits_at(found)
        self.rarity[term] = max(self._rarest - log(count + 1), 0.1)


def likeness_of(timeline: Timeline, task: str) -> Likeness:
    """A server is asked about one task at each of its files."""
    if (found := _last.get(task)) is None or found.timeline.ids != timeline.ids:
        _last.clear()
        found = _last[task] = Likeness(timeline, task)
    # Files are numbered as they are met, so each request has its own timeline.
    own = copy.copy(found)
    own.timeline = timeline
    return own


_last: dict[str, Likeness] = {}


@lru_cache(maxsize=5_000)
def _path_terms(path: str) -> tuple[list[str], list[str]]:
    name = name_of(path)
    own = {term for word in name.words for term in terms_of(word)}
    folders = {term for word in name.folder_words for term in terms_of(word)}
    return sorted(own), sorted(folders - own)


def terms_of(text: str) -> list[str]:
    found = (term.text for term in terms.split(text) if term.kind not in ("stop", "character"))
    families = (name.lower() for name in _FAMILY.findall(text))
    return [term for term in (*found, *families) if len(term) > 1 and not term.isdigit()]
