"""How fast a clone is indexed and followed: python -m benchmarks.knowledge REPOSITORY...

`--commits N` adds a made-up repository with that many commits.
"""

import argparse
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.agents import server
from forelore.context import Context
from forelore.git.checkout import open_checkout
from forelore.knowledge import index

AUTHOR = "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"


def git(root, *words, **more):
    return subprocess.run(
        ["git", *AUTHOR, "-C", root, *words], capture_output=True, check=True, **more
    ).stdout.decode(errors="replace")


def forelore(root, *words):
    command = [sys.executable, "-m", "forelore", *words]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stdout


def timed(work, times=1, before=lambda _: None):
    """The median."""
    seconds = []
    for turn in range(times):
        before(turn)
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def bare_index(root, paths, commits, target):
    """The least that makes the same text searchable: no passages, guards, branches or erasure."""
    texts = git(root, "log", "-z", f"-{commits}", "--format=%B").split("\0")
    texts += [(root / path).read_text("utf-8", "replace") for path in paths]
    with closing(sqlite3.connect(target)) as db, db:
        db.execute("CREATE VIRTUAL TABLE texts USING fts5(text)")
        db.executemany("INSERT INTO texts VALUES (?)", ([text] for text in texts))


def made_up(root, count):
    git(root.parent, "init", "--quiet", "--initial-branch=main", root.name)
    head = "commit refs/heads/main\ncommitter A <a@example.invalid> {} +0000\ndata <<END\n{}\nEND\n"
    said = "Raise limit {0} of the pager\n\nIt was too low for customer {0}, so exports failed."
    page = "M 644 inline README.md\ndata <<END\nA pager.\nEND\n"
    steps = (head.format(10**9 + n, said.format(n)) + page * (not n) for n in range(count))
    git(root, "fast-import", "--quiet", input="".join(steps).encode())
    return root


def in_the_background(root, ctx):
    """A server's time to index it all, and its hooks' times meanwhile and afterwards."""
    hook = [sys.executable, "-m", "forelore", "hook", "claude"]
    event = {"hook_event_name": "PostToolUse", "cwd": str(root), "tool_name": "Read"}
    event["tool_input"] = {"file_path": str(root / "README.md")}

    def read():
        time.sleep(0.5)
        payload = json.dumps(event | {"session_id": str(time.time())}).encode()
        return timed(lambda: subprocess.run(hook, input=payload, capture_output=True, check=True))

    with server([sys.executable, "-m", "forelore", "mcp"], root) as client:
        client.ask("tools/list", {})
        started, meanwhile = time.perf_counter(), [read()]
        while not index.view(ctx, open_checkout(root), seconds=0).is_complete:
            meanwhile.append(read())
        whole = time.perf_counter() - started
        time.sleep(3)
        return whole, statistics.median(meanwhile), statistics.median(read() for _ in range(15))


def measure(source, scratch):
    root, home = scratch / "clone", scratch / "home"
    git(scratch, "clone", "--quiet", "--shared", source, root)
    os.environ["FORELORE_HOME"] = str(home)
    forelore(root, "init")
    print(f"{source.name}; load average {os.getloadavg()[0]:.1f}")

    def row(label, own, baseline, other):
        print(
            f"  {label:<34} {own * 1000:9,.0f} ms   {baseline}: {other * 1000:,.0f} ms", flush=True
        )

    # An old commit, which reading newest first would not reach in time.
    subjects = git(root, "log", "-3000", "--no-merges", "--format=%s").splitlines()
    subject, said = max(subjects[-20:], key=len), []
    before = sum(os.times()[2:4])
    first = timed(lambda: said.append(forelore(root, "recall", subject)))
    print(f"  The first recall takes {sum(os.times()[2:4]) - before:.1f} s of CPU")
    # A changelog's entry may stand for it, without the subject's type.
    is_found = subject.rpartition(": ")[2][:40] in said[0]
    print(f"  The first recall {'finds' if is_found else 'misses'}: {subject}")
    row(
        "First recall, in a new process",
        first,
        "git log --grep",
        timed(lambda: git(root, "log", "-F", f"--grep={subject}")),
    )
    for cache in home.rglob("knowledge-*"):
        cache.unlink()
    with Context() as ctx:

        def look(seconds=None):
            return index.view(ctx, open_checkout(root), seconds=seconds)

        whole, view = timed(lambda: look(3600)), look()
        assert view.is_complete
        bare = timed(lambda: bare_index(root, view.pages, len(view.walk.commits), scratch / "bare"))
        row("All of it indexed", whole, "bare FTS5", bare)
        view.cache.empty_log()
        sizes = (Path(one).stat().st_size / 1e6 for one in (view.cache.path, scratch / "bare"))
        print(f"  {len(view.pages):,} pages, {len(view.walk.commits):,} commits,", end=" ")
        print(f"{len(view.numbers):,} passages;", "{:.0f} MB, bare {:.0f} MB".format(*sizes))
        status = timed(lambda: git(root, "status", "--porcelain"), 11)
        row("Nothing has changed", timed(look, 21), "git status", status)

        def commit(turn):
            (root / "changed.py").write_text(f"x = {turn}\n", "utf-8")
            git(root, "add", "changed.py")
            git(root, "commit", "--quiet", "-m", f"Step {turn}")

        row("One new commit", timed(look, 11, commit), "git status", status)
        assert look(0).is_complete and len(look(0).numbers) == len(view.numbers) + 11
    shutil.rmtree(home / "cache" / "repos")
    with Context() as ctx:
        whole, meanwhile, afterwards = in_the_background(root, ctx)
    row("All of it, by a server with hooks", whole, "bare FTS5", bare)
    row("A read's hook meanwhile", meanwhile, "afterwards", afterwards)
    quick = "learn", "--yes", "--no-vectors"
    forelore(root, *quick)
    again = timed(lambda: forelore(root, *quick), 3, lambda turn: commit(turn + 100))
    row("`learn` after one new commit", again, "--help", timed(lambda: forelore(root, "--help"), 3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*", type=Path)
    parser.add_argument("--commits", type=int)
    given = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for one in (*given.repositories, *[None] * bool(given.commits)):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name).resolve()
            measure(one.resolve() if one else made_up(folder / "made-up", given.commits), folder)
