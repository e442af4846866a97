"""What `check` gains and loses by telling release commits from a file's other commits.

    python -m benchmarks.impact_releases REPOSITORY...

Each of the last commits is checked with only the history before it. A High or Critical file that
the whole commit leaves alone is a false warning. Then each file of the commit is left out in turn
(at most four), and is caught if it is named at one of those levels.
"""

import argparse
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.impact_quality import open_index
from forelore.impact.history import releases, replay
from forelore.impact.history.predictor import Predictor
from forelore.impact.history.scores import at_least


class Replayed(Predictor):
    def __init__(self, index, timeline, commit):
        self.index, self.head, self.wait = index, f"{commit}^", 0.0
        self.timeline = timeline
        self.history = argparse.Namespace(timeline=timeline, frontier=[])

    def listable(self, predictions):
        return list(predictions)


def warnings(predictor, commit, paths, times):
    """The likely files without and with the distinction."""
    edited = {old or new: new for kind, new, old in commit.changes if kind in "MR"}
    plain = predictor.forecast(paths)
    started = time.perf_counter()
    found = releases.by_kind(predictor, plain, paths, edited, commit.id)
    if found.remarks:
        times.append(time.perf_counter() - started)
    return [
        {predictor.path_of(p) for p in each.predictions if at_least(p.level, "High")} - {*paths}
        for each in (plain, found.forecast)
    ]


def measure(path, count, verbose):
    totals, times = Counter(), []
    with tempfile.TemporaryDirectory() as cache:
        index = open_index(path, Path(cache))
        commits = replay.read_commits(index)
        cases = {c.id: case for c in commits[-count:] if (case := replay.case_of(c, ()))}
        for timeline, case in replay.replay(index, commits, cases):
            predictor, commit = Replayed(index, timeline.copy(), case.commit.id), case.commit
            before, after = warnings(predictor, commit, case.files, times)
            totals.update(commits=1, false_before=len(before), false_after=len(after))
            if verbose and after:
                print(
                    "false",
                    "old" if before >= after else "NEW",
                    commit.id[:8],
                    commit.subject,
                    after,
                )
            for hidden in case.files[:4] if len(case.files) > 1 else ():
                rest = [name for name in case.files if name != hidden]
                was, now = (hidden in each for each in warnings(predictor, commit, rest, times))
                totals.update(caught_before=was, lost=was > now, gained=now > was)
                if verbose and was > now:
                    print("lost", commit.id[:8], commit.subject, hidden, rest)
    median, most = (1000 * pick(times or [0]) for pick in (statistics.median, max))
    print(
        f"{path.name}: {totals['commits']} commits; false warnings {totals['false_before']} -> "
        f"{totals['false_after']}; of {totals['caught_before']} caught, {totals['lost']} lost and "
        f"{totals['gained']} gained; where it applied, {median:.0f} "
        f"ms at the median and {most:.0f} ms at most"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=1000)
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    for repository in arguments.repositories:
        measure(repository, arguments.commits, arguments.verbose)
