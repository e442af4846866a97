"""How much of what the hooks say would have helped with real commits. No LLM is involved.

    python -m benchmarks.advice REPOSITORY... [--commits 40] [--release FORELORE] [--show]

Each commit is made again from its parent, through Claude Code's hooks as processes: its subject is
the prompt, its main source file is read and edited, and the turn ends. Then the whole commit is
made in a new session, and `check` is run on it, and on it without one file. `--release` is the
program of another version. The plain baseline is `git blame` of the edited lines and then the
file's `git log`, cut to the length of what Forelore said for that commit.
"""

import argparse
import json
import os
import random
import re
import subprocess
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import fmean, median

from benchmarks.agents import FORELORE
from benchmarks.commits import DAY, Clone, is_test

RECENT = 180 * DAY
COLUMNS = {
    "helpful": "Items that help",
    "files": "Other files named",
    "tests": "Test files named",
    "cause": "Recent author named",
    "stop": "False stops",
    "length": "Characters, median",
    "warned": "`check` warns falsely",
    "caught": "Warns of a withheld file",
    "listed": "Has it in its first five",
}


class Agent:
    def __init__(self, clone, program, home):
        self.clone, self.program = clone, program
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("FORELORE_", "CLAUDE"))}
        self.variables = kept | {
            "FORELORE_HOME": str(home),
            "FORELORE_HOOK_SECONDS": "60",
            "CLAUDE_CONFIG_DIR": str(home / "claude"),
            "CLAUDE_CODE_SESSION_ATTENDED": "1",
        }
        self.run("init")

    def run(self, *arguments, given=""):
        options = {"cwd": self.clone.root, "env": self.variables, "input": given.encode()}
        done = subprocess.run([*self.program, *arguments], stdout=subprocess.PIPE, **options)
        return done.stdout.decode()

    def hook(self, session, name, **fields):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(self.clone.root)}
        reply = json.loads(self.run("hook", "claude", given=json.dumps(event | fields)) or "{}")
        return reply.get("reason") or reply.get("hookSpecificOutput", {}).get(
            "additionalContext", ""
        )

    def use(self, session, tool, path):
        given = {"file_path": str(self.clone.root / path)}
        return self.hook(session, "PostToolUse", tool_name=tool, tool_input=given)

    def work(self, task, session, paths):
        """What was said, other than the brief. The last is what the stop said."""
        self.clone.go_before(task)
        self.hook(session, "SessionStart", source="startup")
        said = [self.hook(session, "UserPromptSubmit", prompt=task.subject)]
        said.append(self.use(session, "Read", task.main))
        for path in paths:
            self.clone.apply(task, path)
            said += [self.use(session, "Edit", path)] if path in task.modified else []
        return [*said, self.hook(session, "Stop", stop_hook_active=False)]

    def check(self):
        """The files that it warns of, whether it warns of anything, and its first five."""
        found = json.loads(self.run("check", "--json", "--wait", "60"))
        warned = [file["path"] for file in found["files"] if file["level"] != "Low"]
        speaks = bool(warned or found.get("untested") or found.get("reversals"))
        return warned, speaks, [file["path"] for file in found["files"][:5]]

    def replay(self, task):
        self.clone.go_before(task)
        self.run("learn", "--yes")
        self.run("reindex")
        said = "\n".join(filter(None, self.work(task, task.commit, [task.main])))
        marks = marks_of(self.clone, task, said)
        marks["stop"] = [self.work(task, f"whole-{task.commit}", task.changes)[-1]]
        marks["warned"] = [self.check()[1]]
        if len(task.changes) > 1:
            withheld = random.Random(task.commit).choice(task.modified)
            self.clone.git("restore", "--", withheld)
            warned, _, first = self.check()
            marks |= {"caught": [withheld in warned], "listed": [withheld in first]}
        return said, marks


def plain_git(clone, task, length):
    blamed = sorted(clone.writers(task, 0).items(), key=lambda pair: -pair[1])
    rows = [clone.git("log", "-1", "--format=%h %cs %s", commit).strip() for commit, _ in blamed]
    options = "-20", "--no-merges", "--full-diff", "--name-only", "--format=%x00%h %cs %s"
    for entry in clone.git("log", *options, f"{task.commit}~", "--", task.main).split("\0")[1:]:
        rows.append("\n  ".join(filter(None, entry.split("\n"))))
    return "\n".join(rows)[: length + 1].rpartition("\n")[0]


def items_of(said):
    """An item is a line with the indented ones below it. Headings and tags are none."""
    found = re.split(r"\n(?![ \t])", said)
    return [one for one in found if one and not re.fullmatch(r"</?forelore>|[^\n]*:", one)]


def marks_of(clone, task, said):
    others, near = [path for path in task.modified if path != task.main], clone.writers(task, 3)

    def is_related(name):
        with suppress(subprocess.CalledProcessError):
            commit = clone.git("rev-parse", "--verify", f"{name}^{{commit}}").strip()
            return commit in near or clone.is_like(commit, task)
        return False

    def helps(item):
        ids = re.findall(r"\b[0-9a-f]{7,40}\b", item)
        return any(path in item for path in others) or any(map(is_related, ids))

    recent = [one for one, time in clone.writers(task, 0).items() if task.time - time < RECENT]
    return {
        "helpful": list(map(helps, items_of(said))),
        "files": [path in said for path in others],
        "tests": [path in said for path in others if is_test(path)],
        "cause": [any(commit[:7] in said for commit in recent)] * bool(recent),
        "length": [len(said)],
    }


def print_row(name, contender, marks):
    def cell(key):
        if not marks[key]:
            return ""
        if key == "length":
            return f"{median(marks[key]):,.0f}"
        return f"{fmean(map(bool, marks[key])):.0%} of {len(marks[key])}"

    print(f"| {name} | {contender} | {' | '.join(map(cell, COLUMNS))} |", flush=True)


def measure(repository, count, programs, show):
    found = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        clone = Clone(repository, Path(folder, "project"))
        agents = {
            name: Agent(clone, program, Path(folder, name)) for name, program in programs.items()
        }
        for task in clone.tasks(count):
            results = {name: agent.replay(task) for name, agent in agents.items()}
            said, own = results["Forelore"]
            plain = plain_git(clone, task, len(said))
            results["Plain git"] = plain, marks_of(clone, task, plain)
            for name, (_, marks) in results.items():
                for key, some in marks.items():
                    found[name][key] += some
            if show:
                print(f"\n{task.commit[:10]} {task.subject}\n{[*task.changes]}\n{said}\n{own}")
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=40)
    parser.add_argument("--release", help="the forelore program of another version")
    parser.add_argument("--show", action="store_true", help="print what was said")
    arguments = parser.parse_args()
    programs = {"Forelore": FORELORE} | (
        {"Release": [arguments.release]} if arguments.release else {}
    )
    print(f"| Repository | | {' | '.join(COLUMNS.values())} |\n{'|---' * (len(COLUMNS) + 2)}|")
    pooled = defaultdict(lambda: defaultdict(list))
    for path in arguments.repositories:
        for name, marks in measure(path, arguments.commits, programs, arguments.show).items():
            print_row(path.name, name, marks)
            for key, some in marks.items():
                pooled[name][key] += some
    for name, marks in pooled.items():
        print_row("All", name, marks)


if __name__ == "__main__":
    main()
