"""Replaying recent commits, each with only the history that came before it, and scoring that."""

import zlib
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from typing_extensions import TypedDict

from forelore.git import log
from forelore.impact.history.features import DEPTH, Question, Scene
from forelore.impact.history.index import WINDOW, Index
from forelore.impact.history.scores import LEVELS, Level, Model, predict
from forelore.impact.history.timeline import Timeline, is_noise

LARGEST_CASE = 20
"""A commit that touches more existing files than this is not asked about."""

TOP = 5
_LISTED = 10
_BINS = 10


class Case(NamedTuple):
    commit: log.Commit
    asked: str
    """One modified file."""
    forgotten: str
    """Another of `files`, if there is one."""
    files: list[str]
    """The existing files that the commit touched, under the names they had before it."""


class Guess(NamedTuple):
    path: str
    probability: float = 0.0
    level: Level = "Low"


Predictor = Callable[[Scene, Sequence[str]], Iterable[Guess]]


class Ranking(TypedDict):
    name: str
    recall_at_5: float
    """The share of a commit's other files that are among the first five answers."""
    mrr: float
    """The mean of 1 / the rank of the first right answer, among the first ten."""
    forgotten_at_5: float
    """Given all of a commit's files but one, how often that one is among the first five."""


class LevelScore(TypedDict):
    level: Level
    answers: int
    precision: float | None
    queries: float
    """The share of all questions that got an answer of this level."""


class Bin(TypedDict):
    low: float
    high: float
    answers: int
    predicted: float
    actual: float


class Score:
    """One predictor's results so far."""

    def __init__(self, name: str, predictor: Predictor) -> None:
        self.name, self._predictor = name, predictor
        self.queries = 0
        self.rankings: list[tuple[float, float, float]] = []
        self.answers: list[tuple[Guess, bool]] = []
        self.levels_given: Counter[Level] = Counter()

    def add(self, scene: Scene, case: Case, left_out: Container[str]) -> None:
        def ask(paths: Sequence[str]) -> list[Guess]:
            kept = (guess for guess in self._predictor(scene, paths) if guess.path not in left_out)
            return list(islice(kept, _LISTED))

        # A parallel branch may still call a file by its old name.
        timeline = scene.timeline
        now = {path: timeline.paths[timeline.enrol(path)] for path in case.files}
        truth = {now[path] for path in case.files if path != case.asked}
        guesses = ask([case.asked])
        hits = [guess.path in truth for guess in guesses]
        self.queries += 1
        self.answers += list(zip(guesses, hits, strict=True))[:TOP]
        self.levels_given.update({guess.level for guess in guesses[:TOP]})
        if truth:
            rest = [path for path in case.files if path != case.forgotten]
            reminded = (guesses if rest == [case.asked] else ask(rest))[:TOP]
            found = any(guess.path == now[case.forgotten] for guess in reminded)
            reciprocal = 1 / (hits.index(True) + 1) if any(hits) else 0
            self.rankings.append((sum(hits[:TOP]) / len(truth), reciprocal, found))

    def ranking(self) -> Ranking:
        recall, mrr, found = (
            round(_mean(column), 3) for column in zip(*self.rankings, strict=True)
        )
        return Ranking(name=self.name, recall_at_5=recall, mrr=mrr, forgotten_at_5=found)

    def levels(self) -> list[LevelScore]:
        rows = []
        for level in LEVELS:
            hits = [hit for guess, hit in self.answers if guess.level == level]
            precision = round(_mean(hits), 3) if hits else None
            share = round(self.levels_given[level] / self.queries, 3)
            rows.append(
                LevelScore(level=level, answers=len(hits), precision=precision, queries=share)
            )
        return rows

    def calibration(self) -> list[Bin]:
        bins: dict[int, list[tuple[float, bool]]] = {}
        for guess, hit in self.answers:
            at = min(int(guess.probability * _BINS), _BINS - 1)
            bins.setdefault(at, []).append((guess.probability, hit))
        return [
            Bin(
                low=at / _BINS,
                high=(at + 1) / _BINS,
                answers=len(pairs),
                predicted=round(_mean(probability for probability, _ in pairs), 4),
                actual=round(_mean(hit for _, hit in pairs), 4),
            )
            for at, pairs in sorted(bins.items())
        ]

    def calibration_error(self) -> float:
        gaps = (
            row["answers"] * abs(row["predicted"] - row["actual"]) for row in self.calibration()
        )
        return round(sum(gaps) / max(len(self.answers), 1), 3)


def read_commits(index: Index) -> list[log.Commit]:
    """Oldest first, without merges."""
    head = index.checkout.head
    rows = log.ancestry(index.checkout.root, [head], WINDOW) if head else []
    return index.commits(log.walk(rows, []).ids)[::-1]


def case_of(commit: log.Commit, left_out: Container[str]) -> Case | None:
    touched = [(status, old or path) for status, path, old in commit.changes if status != "A"]
    files = [path for _, path in touched if not is_noise(path) and path not in left_out]
    modified = [path for status, path in touched if status == "M" and path in files[:LARGEST_CASE]]
    if not modified or len(files) > LARGEST_CASE:
        return None
    # The choice is arbitrary, and the same on every run.
    dice = zlib.crc32(commit.id.encode())
    asked = modified[dice % len(modified)]
    others = [path for path in files if path != asked] or [""]
    return Case(commit, asked, others[(dice >> 8) % len(others)], files)


def last_cases(
    index: Index, commits: Sequence[log.Commit], count: int, left_out: Container[str] = ()
) -> dict[str, Case]:
    """The last `count` commits of several files, and those of one file among them, by id."""
    cases = {}
    for commit in reversed(commits):
        if count and commit.id not in index.ignored and (case := case_of(commit, left_out)):
            cases[commit.id] = case
            count -= len(case.files) > 1
    return cases


def replay(
    index: Index, commits: Sequence[log.Commit], cases: dict[str, Case]
) -> Iterator[tuple[Timeline, Case]]:
    """Each case, with a timeline that ends just before it and moves on with the next."""
    timeline = Timeline()
    for commit in commits:
        if commit.id in cases:
            yield timeline, cases[commit.id]
        index.extend(timeline, commit)


def run(
    cases: Iterable[tuple[Timeline, Case]],
    predictors: Mapping[str, Predictor],
    left_out: Container[str] = (),
) -> list[Score]:
    scores = [Score(name, predictor) for name, predictor in predictors.items()]
    for timeline, case in cases:
        scene = Scene(timeline)
        for score in scores:
            score.add(scene, case, left_out)
    return scores


def forelore(scene: Scene, paths: Sequence[str], model: Model | None = None) -> Iterable[Guess]:
    files = dict.fromkeys(map(scene.timeline.enrol, paths))
    for found in predict([Question(scene, file, scene.changes(file)) for file in files], model):
        yield Guess(scene.timeline.paths[found.candidate.file], found.probability, found.level)


def joint_commits(scene: Scene, paths: Sequence[str]) -> Iterable[Guess]:
    """The plain baseline: count the commits that each file shares with the asked ones."""
    timeline = scene.timeline
    commits = (
        c for path in paths for c in islice(timeline.commits_of(timeline.enrol(path)), DEPTH)
    )
    return _by_count(timeline, commits, paths)


def busiest_files(scene: Scene, paths: Sequence[str]) -> Iterable[Guess]:
    """The baseline that ignores the question: what changed most in the last hundred commits."""
    count = len(scene.timeline)
    return _by_count(scene.timeline, reversed(range(max(count - 100, 0), count)), paths)


def _mean(values: Iterable[float]) -> float:
    given = list(values)
    return sum(given) / len(given)


def _by_count(timeline: Timeline, commits: Iterable[int], asked: Sequence[str]) -> Iterable[Guess]:
    counts = Counter(file for commit in commits for file in timeline.files_in(commit))
    own = set(map(timeline.enrol, asked))
    for file, _ in counts.most_common():
        if file not in own and not timeline.is_gone(file):
            yield Guess(timeline.paths[file])
