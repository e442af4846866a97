"""The pull-request check on merged changes: python -m benchmarks.pull_requests REPOSITORY...

Each of the last changes on the first-parent line is checked as it was merged, with its title, and
again with one of its modified files withheld. The baseline names every file that followed a changed
one in 60% of that one's commits, and in three or more. No store or model is used.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.commits import Clone
from forelore.advice.check import Check, check
from forelore.context import Context
from forelore.settings import Settings

_COLD_RUNS = 5
_IDENTITY = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")


def merged(clone: Clone, count: int) -> list[tuple[str, str]]:
    """Commits and titles, oldest first. GitHub puts the title of a merge in its body."""
    log = clone.git("log", "--first-parent", f"-{count}", "--reverse", "--format=%H%n%s%n%b%x00")
    rows = (row.strip().split("\n") for row in log.split("\0")[:-1])
    return [
        (commit, body[0] if subject.startswith("Merge pull request") and body else subject)
        for commit, subject, *body in rows
    ]


def checked(ctx: Context, clone: Clone, base: str, title: str) -> Check:
    return check(ctx, repo_root=str(clone.root), range=f"{base}...HEAD", task=title, wait=60)


def by_counts(result: Check) -> set[str]:
    return {f["path"] for f in result["files"] if f["together"] >= max(3, 0.6 * f["of"])}


def withhold(clone: Clone, base: str, path: str) -> None:
    clone.git("restore", f"--source={base}", "--staged", "--worktree", "--", f":(literal){path}")
    tree = clone.git("write-tree").strip()
    commit = clone.git(*_IDENTITY, "commit-tree", tree, "-p", base, "-m", "Change").strip()
    clone.git("checkout", "--quiet", "--detach", commit)


def replay(source: Path, scratch: Path, count: int, *, show: bool) -> Counter[str]:
    clone, counts = Clone(source, scratch / "clone"), Counter[str]()
    with Context(Settings({"HOME": str(scratch / "home"), "EMBED_MODEL": ""})) as ctx:
        for commit, title in merged(clone, count):
            clone.git("checkout", "--quiet", "--force", "--detach", commit)
            base = clone.git("rev-parse", "HEAD^1").strip()
            whole = checked(ctx, clone, base, title)
            counts.update({"changes", *(one["kind"] for one in whole["findings"])})
            counts.update(speaks=bool(whole["findings"]), counted=bool(by_counts(whole)))
            for one in whole["findings"] if show else ():
                print(
                    f"  {commit[:8]} {title[:60]}\n    {one['path']}: {one['message']}",
                    one["quote"],
                )
            listed = clone.git("diff", "--name-only", "-z", "--no-renames", "--diff-filter=M", base)
            if len(whole["changed"]) < 2 or not (modified := listed.split("\0")[:-1]):
                continue
            withhold(clone, base, path := random.Random(commit).choice(modified))
            partial = checked(ctx, clone, base, title)
            counts.update(
                withheld=1,
                named=any(one["subject"] == path for one in partial["findings"]),
                ranked=any(one["path"] == path for one in partial["files"][:5]),
                named_by_counts=path in by_counts(partial),
            )
    return counts


def cold(source: Path, scratch: Path) -> tuple[list[float], list[float]]:
    """Seconds for a new process in a new clone without a cache, and for git to list its history."""
    ours, gits = [], []
    for run in range(_COLD_RUNS):
        root = scratch / f"cold{run}"
        subprocess.run(["git", "clone", "--quiet", source, root], check=True)
        subprocess.run(["git", "-C", root, "checkout", "--quiet", f"HEAD~{run}"], check=True)
        env = os.environ | {"FORELORE_HOME": str(scratch / f"home{run}")}
        ours_command = [sys.executable, "-m", "forelore", "check", "--github", "--range", "HEAD^"]
        for command, times in ((ours_command, ours), (["git", "log", "--name-status"], gits)):
            began = time.perf_counter()
            said = subprocess.run(command, cwd=root, env=env, check=True, capture_output=True)
            times.append(time.perf_counter() - began)
            assert command[0] == "git" or b"::warning title=Forelore::" not in said.stdout, said
    return ours, gits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--changes", type=int, default=200)
    parser.add_argument("--show", action="store_true", help="print what is said of whole changes")
    options = parser.parse_args()
    for source in options.repositories:
        with tempfile.TemporaryDirectory() as folder:
            ours, gits = cold(source.resolve(), Path(folder))
            n = replay(source.resolve(), Path(folder), options.changes, show=options.show)
        changes, withheld = n["changes"] or 1, n["withheld"] or 1
        print(
            f"{source.name}: speaks on {n['speaks']} of {n['changes']} "
            f"({n['speaks'] / changes:.1%}; forgotten {n['forgotten']}, reversal {n['reversal']}), "
            f"baseline {n['counted'] / changes:.1%}\n"
            f"  names {n['named']} of {n['withheld']} withheld ({n['named'] / withheld:.0%}), "
            f"baseline {n['named_by_counts'] / withheld:.0%}; "
            f"in the first five {n['ranked'] / withheld:.0%}\n"
            f"  cold: median {statistics.median(ours):.1f} s, most {max(ours):.1f} s; "
            f"git log --name-status {statistics.median(gits):.1f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
