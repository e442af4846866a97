"""Real commits, as tasks that are to be done again from their parents."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

DAY = 86_400
_SOURCE = (".py", ".ts", ".js", ".go", ".rs", ".java", ".c", ".rb")
_TEST_WORDS = {"test", "tests", "spec", "playground"}
_CHORE = re.compile(r"\b(?:deps|bump|release|typos?|lint|format|pre-commit|start version)\b", re.I)


class Task(NamedTuple):
    commit: str
    time: int
    subject: str
    changes: dict[str, str]
    """Git's status letter for each path."""
    main: str
    """The modified file with the largest change, a source file if there is one."""

    @property
    def modified(self) -> list[str]:
        return [path for path, status in self.changes.items() if status == "M"]


class Clone:
    """A scratch clone without branches or tags, so that nothing later can be seen."""

    def __init__(self, source: Path, root: Path) -> None:
        self.root = root
        subprocess.run(["git", "clone", "--quiet", "--shared", source, root], check=True)
        self.git("checkout", "--quiet", "--detach")
        refs = self.git("for-each-ref", "--format=delete %(refname)").encode()
        subprocess.run(["git", "-C", root, "update-ref", "--no-deref", "--stdin"], input=refs)

    def git(self, *arguments: str) -> str:
        command = ["git", "-C", self.root, "-c", "core.quotePath=false", *arguments]
        return subprocess.run(command, capture_output=True, check=True).stdout.decode(
            errors="replace"
        )

    def go_before(self, task: Task) -> None:
        self.git("checkout", "--quiet", "--force", "--detach", f"{task.commit}~")
        self.git("clean", "--quiet", "--force", "-d")

    def apply(self, task: Task, *paths: str) -> None:
        self.git("restore", f"--source={task.commit}", "--", *paths)

    def changes(self, commit: str) -> dict[str, str]:
        words = self.git("diff-tree", "-r", "-z", "--root", "--name-status", commit)
        fields = words.split("\0")[1:-1]
        return dict(zip(fields[1::2], fields[::2], strict=True))

    def tasks(self, count: int, *, source_only: bool = True, tip: str = "HEAD") -> list[Task]:
        """The last that modify a file and touch at most twelve, other than chores. Oldest first."""
        found: list[Task] = []
        for row in self.git("log", "--no-merges", "--topo-order", "--format=%H %ct %s", tip).split(
            "\n"
        ):
            if len(found) == count or not row:
                break
            commit, moment, subject = row.split(" ", 2)
            if _CHORE.search(subject) or len(changes := self.changes(commit)) > 12:
                continue
            modified = [path for path, status in changes.items() if status == "M"]
            sources = [path for path in modified if path.endswith(_SOURCE) and not is_test(path)]
            if mains := sources or ([] if source_only else modified):
                sizes = {p: len(self.git("diff", f"{commit}~", commit, "--", p)) for p in mains}
                subject = re.sub(r" \(#\d+\)", "", subject)
                found.append(Task(commit, int(moment), subject, changes, max(mains, key=sizes.get)))
        return found[::-1]

    def writers(self, task: Task, margin: int) -> dict[str, int]:
        """By plain blame: who wrote the lines around the main edit, and when."""
        parent = f"{task.commit}~"
        patch = self.git("diff", f"--unified={margin}", parent, task.commit, "--", task.main)
        spans = re.findall(r"^@@ -(\d+),?(\d*) ", patch, re.MULTILINE)
        ranges = [f"-L{first},+{size or 1}" for first, size in spans if size != "0"]
        blamed = (
            self.git("blame", "--incremental", *ranges, parent, "--", task.main) if ranges else ""
        )
        entries = (entry.split("\n") for entry in re.split(r"(?m)^filename .*\n", blamed))
        return {
            rows[0].split()[0]: int(row.split()[1])
            for rows in entries
            for row in rows
            if row.startswith("committer-time ")
        }

    def is_like(self, commit: str, task: Task) -> bool:
        """Whether half of its files, and at least two, are the task's."""
        theirs = self.changes(commit)
        return len(theirs.keys() & task.changes.keys()) >= max(2, len(theirs) / 2)


def is_test(path: str) -> bool:
    return not _TEST_WORDS.isdisjoint(re.split(r"[/_.-]", path.lower()))
