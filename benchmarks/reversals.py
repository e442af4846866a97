"""How often a real commit is said to undo a fix or redo what was reverted, and how often it did.

    python -m benchmarks.reversals [--commits N] [--show] REPOSITORY...

Each commit is judged with only the history before it, and without its message. The messages give
the right answers: a commit that says that it reverts a fix, and one that repeats the subject of a
commit that was reverted. All others among the last N count as ordinary. The baseline warns if an
edit adds a line that a fix or revert removed, or removes one that it added.
"""

import argparse
import re
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.impact_quality import open_index
from benchmarks.impact_releases import Replayed
from forelore import git
from forelore.git import files
from forelore.git.patches import bare
from forelore.impact.history import replay
from forelore.impact.lines import LineHistory
from forelore.impact.reversals import decision_of, reversals


def known_reversals(root, commits):
    """By commit: what it is, and the commit that it goes back on."""
    log = git.text(root, "log", "--no-merges", "--grep=This reverts commit", "--format=%x00%H %B")
    subjects = {commit.id: re.sub(r" \(#\d+\)", "", commit.subject) for commit in commits}
    reverts = dict(re.findall(r"(?s)\0(\w+) [^\0]*?This reverts commit (\w{40})", log))
    known, reverted = {}, {}
    for commit in commits:
        undone = reverts.get(commit.id)
        if undone in reverts and undone in subjects:
            known[commit.id] = "re-land", undone
        elif undone in subjects:
            reverted[subjects[undone]] = commit.id
            if re.match(r"(?i)(\S+: )?fix", subjects[undone]):
                known[commit.id] = "reverted fix", undone
        elif subjects[commit.id] in reverted:
            known[commit.id] = "re-land", reverted.pop(subjects[commit.id])
    return known


def by_lines(history, after):
    old, new = (
        {*map(bare, text.decode(errors="replace").split("\n"))} for text in (history.content, after)
    )
    added, removed = (
        {line for line in lines if len(line) >= 16} for lines in (new - old, old - new)
    )
    commits = history.predictor.index.commits([patch.commit for patch in history.patches])
    decisions = {commit.id for commit in commits if decision_of(commit.subject)}
    return {
        patch.commit
        for patch in history.patches
        for hunk in patch.hunks
        if patch.commit in decisions
        and (added & {*map(bare, hunk.removed)} or removed & {*map(bare, hunk.added)})
    }


def judge(predictor, commit, times):
    """What Forelore finds in each of the commit's files, and what the baseline names."""
    paths = [path for status, path, _ in commit.changes if status != "D"]
    specs = [f"{commit.id}:{path}" for path in paths]
    contents = dict(zip(paths, files.read_objects(predictor.index.checkout, specs), strict=True))
    found, baseline = [], set()
    for path in (path for status, path, _ in commit.changes if status == "M" and contents[path]):
        history = LineHistory(predictor, path)
        baseline |= by_lines(history, contents[path])
        others = (content for other, content in contents.items() if other != path and content)
        started = time.perf_counter()
        found += [(path, one) for one in reversals(history, contents[path], others=others)]
        times.append(time.perf_counter() - started)
    return found, baseline


def measure(path, count, show, cache):
    totals, times = Counter(), []
    index = open_index(path, cache)
    commits = replay.read_commits(index)
    known = known_reversals(index.checkout.root, commits)
    ordinary = [one for one in commits[-count:] if decision_of(one.subject) != "revert"]
    chosen = [*ordinary, *(one for one in commits if one.id in known)]
    cases = {one.id: case for one in chosen if (case := replay.case_of(one, ()))}
    for timeline, case in replay.replay(index, commits, cases):
        found, baseline = judge(Replayed(index, timeline, case.commit.id), case.commit, times)
        kind, undone = known.get(case.commit.id, ("ordinary", None))
        named = {one.commit for _, one in found}
        totals[kind] += 1
        totals[kind, "ours"] += undone in named if undone else bool(named)
        totals[kind, "baseline"] += undone in baseline if undone else bool(baseline)
        if show and (undone not in named if undone else named):
            print("missed" if undone else "said", case.commit.id[:10], case.commit.subject[:90])
            if undone:
                print(f"    of {index.commits([undone])[0].subject[:90]}")
            for file, one in found:
                print(f"    {file} {one.description} {one.commit[:10]} {one.subject[:90]}")
    figures = "; ".join(
        f"{kind} {totals[kind, 'ours']} of {totals[kind]} (baseline {totals[kind, 'baseline']})"
        for kind in ("ordinary", "reverted fix", "re-land")
    )
    median, slow = (1000 * statistics.quantiles(times, n=20)[at] for at in (9, 18))
    print(f"{path.name}: {figures}; a file takes {median:.0f} ms, {slow:.0f} ms at p95", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=400)
    parser.add_argument("--cache", type=Path, help="Keeps the patches between runs.")
    parser.add_argument("--show", action="store_true", help="List the warnings and the misses.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for path in given.repositories:
            measure(path, given.commits, given.show, given.cache or Path(folder))


if __name__ == "__main__":
    main()
