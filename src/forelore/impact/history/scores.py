"""From evidence to ranked files, each with a probability and a level."""

import heapq
import json
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from math import exp, log, prod, sqrt
from operator import mul
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from forelore.impact.history.features import Candidate, Question

Level = Literal["Critical", "High", "Medium", "Low"]
LEVELS: tuple[Level, ...] = get_args(Level)

# The least probability, and the fewest shared commits, that earn each level.
_BARS: tuple[tuple[Level, float, int], ...] = (
    ("Critical", 0.65, 3),
    ("High", 0.45, 2),
    ("Medium", 0.2, 0),
)
# In a young repository every file is recent and close, so that says nothing about any of them.
MATURE = 100
_GROUP_SHORTLIST = 60

WEIGHTS = Path(__file__).with_name("weights.json")


class Odds(NamedTuple):
    """What one asked file says about one other."""

    probability: float
    question: Question
    candidate: Candidate


class Prediction(NamedTuple):
    probability: float
    level: Level
    question: Question
    """The asked file that speaks for it most."""
    candidate: Candidate
    ground: str = ""
    """What speaks for it in this task or these lines, beyond the file's record."""

    @property
    def share(self) -> float:
        """Of the asked file's commits, those that it was in. Recent ones count for more."""
        joint = self.question.joint.get(self.candidate.file)
        return joint.plain / (self.question.plain + 1) if joint else 0

    @property
    def is_grounded(self) -> bool:
        """Whether there is a reason to give for it that a person would accept."""
        return bool(self.ground) or len(self.candidate.commits) > 1 or self.candidate.link == "test"


class Network(NamedTuple):
    """Each row of weights ends with its bias."""

    direct: list[float]
    hidden: list[list[float]]
    output: list[float]

    def probability(self, features: Sequence[float]) -> float:
        inputs = [*map(float, features), 1.0]
        odds: float = sum(map(mul, self.direct, inputs))
        for row, weight in zip(self.hidden, self.output, strict=True):
            if (activation := sum(map(mul, row, inputs))) > 0:
                odds += weight * activation
        return 1 / (1 + exp(min(-odds, 50)))


class Model(NamedTuple):
    single: Network
    group: Network
    """Joins the answers for several files, which are far from independent."""


def at_least(level: Level, bar: Level) -> bool:
    return LEVELS.index(level) <= LEVELS.index(bar)


def level_of(probability: float, together: int) -> Level:
    earned = (
        level for level, least, shared in _BARS if probability >= least and together >= shared
    )
    return next(earned, "Low")


def predict(questions: Sequence[Question], model: Model | None = None) -> list[Prediction]:
    """The files that may change along with the asked ones, likeliest first."""
    model = model or shipped_model()
    answers = [answer(question, model.single) for question in questions]
    if len(answers) == 1:
        scored = answers[0]
    else:
        scored = [
            best._replace(probability=_probability(model.group, features, best.candidate))
            for best, features in join(questions, answers)
        ]
    return [
        Prediction(p, level_of(p, len(candidate.commits)), question, candidate)
        for p, question, candidate in sorted(scored, key=lambda found: -found.probability)
    ]


def answer(question: Question, network: Network) -> list[Odds]:
    return [Odds(_probability(network, c.features, c), question, c) for c in candidates(question)]


def candidates(question: Question) -> list[Candidate]:
    found = [question.candidate(file) for file in question.shortlist()]
    if len(question.scene.timeline) >= MATURE:
        return found
    grounds = ("commits", "test", "name", "" if question.changes else "folder")
    return [candidate for candidate in found if candidate.link in grounds]


def join(
    questions: Sequence[Question], answers: Sequence[list[Odds]]
) -> list[tuple[Odds, list[float]]]:
    """For each file outside the group: its best answer, and the evidence of the whole group."""
    asked = {question.file for question in questions}
    by_file = defaultdict(list)
    for found in (found for some in answers for found in some):
        if found.candidate.file not in asked:
            by_file[found.candidate.file].append(found)
    chances = {file: [found.probability for found in some] for file, some in by_file.items()}
    shares, closed = _similar_commits(questions)
    joined = []
    for file in heapq.nlargest(_GROUP_SHORTLIST, chances, key=lambda file: sum(chances[file])):
        best = max(by_file[file], key=lambda found: found.probability)
        features = [
            logit(best.probability),
            logit(1 - prod(1 - chance for chance in chances[file])),
            logit(sum(chances[file]) / len(asked)),
            logit(sorted([0, *chances[file]])[-2]),
            sum(bool(found.candidate.commits) for found in by_file[file]) / len(asked),
            sqrt(shares.get(file, 0)),
            closed,
            log(len(asked)),
        ]
        joined.append((best, features + best.candidate.features))
    return joined


@cache
def shipped_model() -> Model:
    weights = json.loads(WEIGHTS.read_bytes())
    return Model(Network(*weights["single"]), Network(*weights["group"]))


def _probability(network: Network, features: list[float], candidate: Candidate) -> float:
    # A network can stray on a history unlike any it was fitted on. Plain counting cannot.
    return max(network.probability(features), candidate.record)


def _similar_commits(questions: Sequence[Question]) -> tuple[dict[int, float], float]:
    """Each file's share of the commits most like this group, and the share with no other file."""
    asked = {question.file for question in questions}
    changes = {change.id: change for question in questions for change in question.changes}
    sums: dict[int, float] = defaultdict(float)
    total, closed = 0.05, 0.0
    for change in changes.values():
        shared = len(asked.intersection(change.files))
        weight = (shared / len(asked)) ** 2 * shared / change.size / (1 + change.age / 300)
        total += weight
        closed += weight * (shared == change.size)
        for file in change.files:
            sums[file] += weight
    return {file: value / total for file, value in sums.items()}, closed / total


def logit(probability: float) -> float:
    return log((probability + 0.002) / (1.002 - probability))
