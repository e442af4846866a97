"""How long a host waits for Forelore's server and hooks, and what they hold in memory.

    python -m benchmarks.hosts REPOSITORY [--files 50000]

The repository is cloned, learned and connected, and the commands that `connect` wrote are run as
Claude Code runs them. Each session has a new task and works on a new file, so no answer comes
from a cache that a real session would find empty. The second table is for a made-up repository of
`--files` files. It needs Linux, and the embedding model in its cache.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.agents import FORELORE, server
from benchmarks.impact_speed import git
from benchmarks.recall_data import cases
from forelore.models.counters import count_tokens

RUNS = 15
PAUSE = 0.3
"""Between two events. A model takes longer than this to answer."""
BARE = "`python -c pass`"
ANSWER = "I changed the file as asked, and its tests pass. The callers needed no change. " * 8
SDK = "import mcp.server.stdio, mcp.types; from mcp.server import Server; print(flush=True)"

Timings = dict[str, list[tuple[float, int]]]
"""By step: the seconds that it took, and the tokens that it added."""


class Project:
    def __init__(self, root: Path, facts: Sequence[str]) -> None:
        self.root = root
        self.forelore("init")
        self.forelore("remember-many", stdin=json.dumps([{"content": fact} for fact in facts]))
        self.forelore("learn", "--yes")
        self.connect()

    def connect(self) -> None:
        self.forelore("connect", "claude", "--yes")
        folder = Path(os.environ["CLAUDE_CONFIG_DIR"])
        entry = json.loads((folder / ".claude.json").read_bytes())["mcpServers"]["forelore"]
        hooks = json.loads((folder / "settings.json").read_bytes())["hooks"]
        self.server = [entry["command"], *entry["args"]]
        self.hook = shlex.split(hooks["Stop"][0]["hooks"][0]["command"])

    def forelore(self, *arguments: str, stdin: str = "") -> None:
        self.timed([*FORELORE, *arguments], stdin)

    def timed(self, command: Sequence[str], stdin: str = "") -> tuple[float, str]:
        start = time.perf_counter()
        done = subprocess.run(
            command, cwd=self.root, input=stdin, capture_output=True, check=True, encoding="utf-8"
        )
        return time.perf_counter() - start, done.stdout

    def send(self, session: str, name: str, **fields: object) -> tuple[float, int]:
        time.sleep(PAUSE)
        event = {"hook_event_name": name, "session_id": session, "cwd": str(self.root), **fields}
        seconds, output = self.timed(self.hook, json.dumps(event))
        said = json.loads(output or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")
        return seconds, count_tokens(said)

    def last_task(self, path: str) -> str:
        return git(self.root, "log", "-1", "--format=%s", "--", path).strip()

    def busy_files(self) -> Iterator[str]:
        """Source files with a note on each, the most often changed first."""
        names = git(self.root, "log", "-2000", "--format=", "--name-only").split("\n")
        for name, _ in Counter(names).most_common():
            if name.endswith((".py", ".js", ".ts", ".c", ".go")) and (self.root / name).is_file():
                note = f"Plug-ins import the public names of {name}, so keep them stable."
                self.forelore("remember", note, "--file", name, "--keep-both")
                yield name


def session(project: Project, path: str, question: str) -> Iterator[tuple[str, tuple[float, int]]]:
    def tool(name: str, **given: str) -> tuple[float, int]:
        return project.send(path, "PostToolUse", tool_name=name, tool_input=given)

    file = project.root / path
    yield BARE, (project.timed([sys.executable, "-c", "pass"])[0], 0)
    yield "`git status`", (project.timed(["git", "status", "--porcelain"])[0], 0)
    yield "Start", project.send(path, "SessionStart", source="startup")
    yield "Prompt", project.send(path, "UserPromptSubmit", prompt=question)
    yield "A file's first read", tool("Read", file_path=str(file))
    yield "Reading it again", tool("Read", file_path=str(file))
    yield "A command that only reads", tool("Bash", command=f"grep -n import {path}")
    lines = file.read_bytes().splitlines(keepends=True)
    statements = [at for at, line in enumerate(lines) if b" = " in line] or [0]
    middle = statements[len(statements) // 2]
    lines[middle] = lines[middle].replace(b" = ", b" = adjusted + ", 1)
    file.write_bytes(b"".join(lines))
    yield "An edit", tool("Edit", file_path=str(file))
    file.write_bytes(file.read_bytes() + b"\n")
    yield "A command that changed a file", tool("Bash", command="make format")
    yield "Stop, after a change", project.send(path, "Stop", last_assistant_message=ANSWER)
    project.send(path, "UserPromptSubmit", prompt="go on")
    yield "Stop, without one", project.send(path, "Stop", last_assistant_message=ANSWER)
    git(project.root, "checkout", "--", path)


def sessions(project: Project, work: Sequence[tuple[str, str]], *, warm: bool) -> Timings:
    found: Timings = defaultdict(list)
    with server(project.server, project.root) if warm else nullcontext():
        for path, question in work:
            for step, cost in session(project, path, question):
                found[step].append(cost)
    return found


def print_hooks(project: Project, questions: Sequence[str]) -> None:
    files = islice(project.busy_files(), 2 * RUNS)
    work = [
        (path, f"{project.last_task(path)}. {question}")
        for path, question in zip(files, questions, strict=False)
    ]
    warm, cold = sessions(project, work[::2], warm=True), sessions(project, work[1::2], warm=False)
    bare = median(seconds for seconds, _ in warm[BARE])
    print("\n| | Server running | Times Python | Slowest | No server | Tokens added |")
    print("|---|---|---|---|---|---|")
    for step, costs in warm.items():
        seconds, tokens = zip(*costs, strict=True)
        alone = median(seconds for seconds, _ in cold[step])
        print(
            f"| {step} | {median(seconds) * 1000:.0f} ms | {median(seconds) / bare:.1f} "
            f"| {max(seconds) * 1000:.0f} ms | {alone * 1000:.0f} ms | {median(tokens):.0f} |"
        )


def print_start(project: Project) -> None:
    def importing(code: str) -> float:
        start = time.perf_counter()
        with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            return time.perf_counter() - start

    def listing() -> float:
        start = time.perf_counter()
        with server(project.server, project.root) as client:
            client.ask("tools/list", {})
            return time.perf_counter() - start

    # The server collects less garbage than Python does by default, so a baseline gets that too.
    runs = [
        (listing(), importing(SDK), importing(f"import gc; gc.disable(); {SDK}"))
        for _ in range(RUNS)
    ]
    ours, *baselines = map(median, zip(*runs, strict=True))
    print(f"\nSpawn to tool list: {ours * 1000:.0f} ms")
    for how, seconds in zip(("", ", collecting no garbage"), baselines, strict=True):
        print(f"Importing the MCP SDK{how}: {seconds * 1000:.0f} ms (ratio {ours / seconds:.2f})")


def print_memory(project: Project, question: str) -> None:
    with server(project.server, project.root) as client:

        def show(moment: str) -> None:
            time.sleep(3)
            status = Path(f"/proc/{client.pid}/status").read_text(encoding="utf-8")
            kilobytes = int(status.partition("VmRSS:")[2].split()[0])
            print(f"Resident {moment}: {kilobytes * 1024 / 1e6:.0f} MB")

        client.ask("tools/list", {})
        show("when idle")
        file = {"file_path": str(project.root / next(project.busy_files()))}
        project.send("memory", "SessionStart", source="startup")
        project.send("memory", "PostToolUse", tool_name="Read", tool_input=file)
        show("after a start and a read")
        project.send("memory", "UserPromptSubmit", prompt=question)
        show("after a prompt, with the model")


def made_up(root: Path, files: int) -> Path:
    """Twenty files to a folder, and a history in which they change in pairs."""
    paths = [root / f"part{n // 1000}/unit{n // 20}/file{n}.py" for n in range(files)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"import os\n\nNAME = {path.stem!r}\n", encoding="utf-8")
    git(root, "init", "--quiet")
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--message", "Start")
    for n in range(10 * RUNS):
        pair = paths[n % (2 * RUNS) * 2 :][:2]
        for path in pair:
            path.write_bytes(path.read_bytes() + f"# {n}\n".encode())
        git(root, "commit", "--quiet", "--message", "Change", *pair)
    return root


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("repository", type=Path)
    parser.add_argument("--files", type=int, default=50_000, help="0 leaves that table out")
    given = parser.parse_args()
    rows = [row for project in cases("answers-held-out").values() for row in project]
    facts, questions = [row[0] for row in rows], [row[1] for row in rows]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as folder:
        home, root = Path(folder), Path(folder, "project")
        git(home, "clone", "--quiet", given.repository.resolve(), root)
        git(root, "remote", "set-url", "origin", "https://example.invalid/team/project.git")
        os.environ.update(
            FORELORE_HOME=str(home / "forelore"),
            CLAUDE_CONFIG_DIR=str(home / "claude"),
            CLAUDE_CODE_SESSION_ATTENDED="1",
            HF_HUB_OFFLINE="1",
        )
        project = Project(root, facts)
        print_start(project)
        print_memory(project, questions[0])
        print_hooks(project, questions)
        if given.files:
            print_hooks(Project(made_up(home / "large", given.files), facts), questions)
        if failures := list(home.rglob("*.failure")):
            raise SystemExit("\n".join(path.read_text(encoding="utf-8") for path in failures))
    print(f"\nLoad average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
