"""Earlier commits that did much the same as a task asks for. Their files are its checklist."""

from collections import defaultdict
from collections.abc import Iterator
from math import log, log1p, sqrt
from typing import NamedTuple

from forelore.capture.dialogue.prose import telling_terms
from forelore.code.paths import is_code, name_of
from forelore.git.ignore import excluded
from forelore.git.subjects import is_revert, kind_of
from forelore.impact.estimates import chance
from forelore.impact.history.likeness import Likeness, Match
from forelore.impact.history.predictor import Predictor
from forelore.impact.setbacks import revert_of

_WORTH_NAMING, _LEAST_ALIKE = 0.2, 0.25
_CONSIDERED, _VOTERS = 12, 20
_MOST_FILES = 10
_HALF_LIFE, _OUT_OF_DATE = 2_000, 1_000


class Precedent(NamedTuple):
    commit: str
    subject: str
    files: list[str]
    """Those that still exist, under their present names."""
    likeness: float
    age: int
    """In commits."""
    features: list[float]

    @property
    def chance(self) -> float:
        """That the task changes half of its files, and at least two."""
        return chance("precedent", self.features)

    @property
    def merit(self) -> float:
        """As an example to follow. Many commits have the right files, and few do the same thing."""
        return float(self.chance * self.likeness**2 * (0.5 + 0.5 ** (self.age / _OUT_OF_DATE)))


def precedents(predictor: Predictor, likeness: Likeness) -> list[Precedent]:
    """One or two, the better first. One that repeats a better one's files is left out."""
    # One that only shares a folder's name may have the right files, but is no example to follow.
    alike = (one for one in candidates(likeness) if one.likeness >= _LEAST_ALIKE)
    # In a young repository even "add" is a rare word.
    wanted = telling_terms(likeness.task)
    alike = (one for one in alike if wanted & telling_terms(one.subject))
    found = [one for one in alike if one.chance >= _WORTH_NAMING and _stands(likeness, one)]
    found = sorted(found, key=lambda one: -one.merit)[:4]
    paths = {path for one in found for path in one.files}
    usable = predictor.present(paths) - excluded(predictor.index.checkout, paths)
    kept: list[Precedent] = []
    for one in found:
        files = [path for path in one.files if path in usable]
        named = {path for other in kept for path in other.files}
        if len(files) > 1 and 2 * len(named.intersection(files)) <= len(files):
            kept.append(one._replace(files=files))
    return kept[:2]


def _stands(likeness: Likeness, one: Precedent) -> bool:
    """What was taken back is no example, and neither is taking it back."""
    timeline = likeness.timeline
    return not is_revert(one.subject) and revert_of(timeline, len(timeline) - one.age) is None


def votes(likeness: Likeness) -> dict[int, float]:
    """Each file's share of the commits that are most like the task."""
    timeline, total = likeness.timeline, 0.03
    sums: dict[int, float] = defaultdict(float)
    for match in likeness.best[:_VOTERS]:
        age = len(timeline) - match.commit
        weight = match.likeness**3 * 0.5 ** (age / _HALF_LIFE) / sqrt(timeline.sizes[match.commit])
        total += weight
        for file in timeline.files_in(match.commit):
            sums[file] += weight
    return {file: weight / total for file, weight in sums.items()}


def candidates(likeness: Likeness) -> Iterator[Precedent]:
    timeline, shares = likeness.timeline, votes(likeness)
    for rank, match in enumerate(likeness.best[:_CONSIDERED]):
        files = [file for file in timeline.files_in(match.commit) if not timeline.is_gone(file)]
        if 1 < len(files) <= _MOST_FILES:
            files.sort(key=lambda file: -shares[file])
            yield Precedent(
                timeline.ids[match.commit],
                timeline.subjects[match.commit],
                [timeline.paths[file] for file in files],
                match.likeness,
                len(timeline) - match.commit,
                _features(likeness, match, rank, files, shares),
            )


def _features(
    likeness: Likeness, match: Match, rank: int, files: list[int], shares: dict[int, float]
) -> list[float]:
    timeline = likeness.timeline
    paths = [timeline.paths[file] for file in files]
    # The file that it takes for half of them to be right.
    middle = files[max(1, (len(files) - 1) // 2)]
    kind = kind_of(timeline.subjects[match.commit])
    return [
        match.likeness,
        match.of_task,
        match.of_subject,
        log1p(match.weight),
        log1p(match.shared),
        log1p(rank),
        log1p(len(timeline) - match.commit),
        log(len(files)),
        log(timeline.sizes[match.commit] / len(files)),
        sqrt(shares[files[0]]),
        sqrt(shares[middle]),
        log(sorted(map(timeline.activity, files))[-2] + 0.1),
        log(min(map(timeline.activity, files)) + 0.1),
        max(likeness.in_path(path) for path in paths),
        sorted(likeness.in_path(path) for path in paths)[-2],
        any(name_of(path).is_test for path in paths),
        sum(is_code(path) and not name_of(path).is_test for path in paths) / len(paths),
        kind == likeness.kind,
        likeness.kind in ("fix", "feature"),
        likeness.kind == "aside",
    ]
