"""A year of captured sessions for the dashboard's store, written by the recorder that hooks use.

None of it has expired, which in real use three quarters would have.
"""

import os
import random
import subprocess
import time
from pathlib import Path

from forelore import MemoryService
from forelore.access.lines import Line
from forelore.capture import projects
from forelore.capture.recorder import Recorder, Said
from forelore.git.checkout import open_checkout
from forelore.sessions.handoffs import Activity, track
from forelore.store.captured.advice import Item
from forelore.text import session_key

LONGEST = "longest"
"""The latest session, which has 300 turns."""
_YEAR = 365 * 86_400
_TURNS, _SESSIONS_A_BRANCH, _OPEN_BRANCHES = 10, 8, 10
_WORDS = ("latency", "retries", "caching", "billing", "rollout", "quota", "backfill", "alerts")


def captured_sessions(service: MemoryService, root: Path, count: int) -> None:
    """For 100,000 memories there are 2,000, or eight on each working day."""
    ctx, checkout, chance = service._ctx, open_checkout(root), random.Random(5)
    own, total = projects.of(ctx, checkout, create=True), max(count // 50, 3)
    files, commits = _git(root, "ls-files").split(), _git(root, "rev-list", "-500", "HEAD").split()
    notes = [one["id"] for one in service.list_memories(limit=200)["memories"]]
    branches = [f"work-{at // _SESSIONS_A_BRANCH}" for at in range(total)]
    for branch in list(dict.fromkeys(branches))[-_OPEN_BRANCHES:]:
        blob = _git(root, "hash-object", "-w", "--stdin", given=branch)
        listing = f"{_git(root, 'ls-tree', 'HEAD~3')}\n100644 blob {blob}\t{branch}.txt\n"
        tree = _git(root, "mktree", given=listing)
        tip = _git(root, "commit-tree", tree, "-p", "HEAD~3", "-m", branch)
        _git(root, "branch", "--force", branch, tip)
    end = time.time() + 1

    def items(path: str) -> list[Item]:
        other, note, commit = map(chance.choice, (files, notes, commits))
        text = f"- {other}: High 45%, together in 9 of 20 commits; hidden: no import or call"
        shared = chance.sample(commits, min(3, len(commits)))
        return [
            Item("partner", other, path, text, "Why.", "Changes with:", str(root), 0.45, shared),
            chance.choice(
                [
                    Item("note", note, path, text * 2, "Why.", quotes=[note]),
                    Item("commit", commit, path, text * 2, "Why.", root=str(root), quotes=[commit]),
                ]
            ),
        ]

    for number, branch in enumerate(branches):
        is_last = number == total - 1
        key, line = session_key(LONGEST if is_last else str(number)), Line(branch, str(root))
        recorder, turns = Recorder(own, "claude", key), 30 * _TURNS if is_last else _TURNS
        began = end - _YEAR * (1 - (number + 1) / total) - 20 * turns
        with own.db.write():
            for turn in range(turns):
                at, topic, paths = began + 20 * turn, chance.choice(_WORDS), chance.sample(files, 3)
                rule = f"From now on, never call step{number}() in svc{number}. " * (
                    not turn and number % 25 == 0
                )
                recorder.prompt(at, line, f"{rule}Change the {topic} of svc-{number}, part {turn}.")
                for step, path in enumerate(paths):
                    said = Said(at + step, "edit", [path], False, "x" * 400, 0.1)
                    recorder.reply(at, said, items(path))
                answer = f"The {topic} of svc-{number} now follows case {turn}. " * 25
                answer += f"test_{topic}_{number} still fails." * (turn == 5 and number % 3 == 0)
                recorder.answer(at, line, answer, set(paths), at + 19)
        track(ctx, checkout, Activity("claude", key, paths, began, at + 19, line=line))


def _git(root: Path, *words: str, given: str = "") -> str:
    author = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
    # A branch that is younger than the work on it would be taken for a namesake.
    env = os.environ | {"GIT_COMMITTER_DATE": f"{time.time() - _YEAR:.0f} +0000"}
    return subprocess.check_output(
        ["git", *author, *words], cwd=root, env=env, input=given, text=True
    ).strip()
