"""How well `impact` predicts each repository's last commits, beside Engram's formula.

    python -m benchmarks.impact_quality REPOSITORY...

The shipped weights are used. For a repository that they were fitted on, the honest figure is that
of `benchmarks.impact_fit --validate`.
"""

import argparse
import tempfile
from collections import Counter, deque
from pathlib import Path
from statistics import fmean

from forelore.git.cache import open_cache
from forelore.git.checkout import open_checkout
from forelore.impact.history import replay
from forelore.impact.history.index import SCHEMA, Index
from forelore.impact.history.timeline import is_noise


def open_index(path, cache):
    checkout = open_checkout(path)
    return Index(checkout, open_cache(checkout, cache, None, "history", SCHEMA))


class EngramFormula:
    """0.5 coupling + 0.3 churn + 0.2 recency over the last 1,000 commits, by literal path.

    It is spared the merge commits that Engram also counts.
    """

    def __init__(self):
        self.window = deque(maxlen=1000)

    def follow(self, commits, cases):
        """Pass the cases on, having read the commits before each."""
        unread = iter(commits)
        for timeline, case in cases:
            for commit in unread:
                if commit is case.commit:
                    break
                self.read(commit)
            self.churn = Counter(path for _, paths in self.window for path in paths)
            yield timeline, case
            self.read(case.commit)

    def read(self, commit):
        paths = {path for _, *names in commit.changes for path in names if path}
        self.window.append((commit.time, {path for path in paths if not is_noise(path)}))

    def __call__(self, _scene, asked):
        best = {}
        for path in asked:
            for other, score in self.scores(path):
                best[other] = max(score, best.get(other, 0))
        for path in sorted(best.keys() - set(asked), key=lambda path: (-best[path], path)):
            bars = (("Critical", 0.8), ("High", 0.6), ("Medium", 0.3), ("Low", 0))
            yield replay.Guess(path, best[path], next(n for n, bar in bars if best[path] >= bar))

    def scores(self, path):
        own = [(time, paths) for time, paths in self.window if path in paths]
        shared = Counter(other for _, paths in own for other in paths if other != path)
        latest = {other: time for time, paths in sorted(own, key=lambda c: c[0]) for other in paths}
        times = [time for time, _ in self.window]
        first, span = min(times, default=0), max(times, default=0) - min(times, default=0)
        most = max((self.churn[other] for other in shared), default=1)
        for other, count in shared.items():
            coupling = count / len(own)
            recency = (latest[other] - first) / span if span else 1
            score = 0.5 * coupling + 0.3 * self.churn[other] / most + 0.2 * recency
            yield other, 0.79 if score >= 0.8 and coupling < 0.5 else score


def print_scores(scores):
    """A row for each repository and predictor, then means of the rankings and pooled levels."""
    print(
        "| Repository | Predictor | Recall@5 | MRR | Forgotten@5 | Critical (given) | High | ECE |"
    )
    print("|---" * 8 + "|")
    for name, row in scores.items():
        for score in row:
            print_row(name, score, [score])
    for column in zip(*scores.values(), strict=True):
        pooled = replay.Score(column[0].name, None)
        for score in column:
            pooled.queries += score.queries
            pooled.answers += score.answers
            pooled.levels_given += score.levels_given
        print_row("**All**", pooled, column)


def print_row(name, pooled, scores):
    keys = ("recall_at_5", "mrr", "forgotten_at_5")
    cells = [f"{fmean(score.ranking()[key] for score in scores):.3f}" for key in keys]
    critical, high, *_ = pooled.levels()
    if any(guess.probability for guess, _ in pooled.answers):
        cells += [f"{critical['precision']} ({critical['queries']:.1%})", str(high["precision"])]
        cells.append(str(pooled.calibration_error()))
    print(f"| {name} | {pooled.name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=300)
    arguments = parser.parse_args()
    scores = {}
    with tempfile.TemporaryDirectory() as cache:
        for path in arguments.repositories:
            index, engram = open_index(path, Path(cache)), EngramFormula()
            commits = replay.read_commits(index)
            cases = replay.replay(
                index, commits, replay.last_cases(index, commits, arguments.commits)
            )
            predictors = {
                "Forelore": replay.forelore,
                "Engram's formula": engram,
                "Shared commits": replay.joint_commits,
            }
            scores[path.name] = replay.run(engram.follow(commits, cases), predictors)
    print_scores(scores)


if __name__ == "__main__":
    main()
