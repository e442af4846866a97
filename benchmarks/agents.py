"""What Forelore costs an agent: bytes, tokens and waiting, over MCP.

    python -m benchmarks.agents REPOSITORY [--peer PATH/TO/engraphis-mcp]

The repository is cloned first, and left as it is. The store is encrypted, as `forelore init` makes
it. The embedding model must be cached already.
"""

import argparse
import itertools
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from types import SimpleNamespace

from benchmarks.impact_speed import git
from benchmarks.recall_data import cases
from forelore.models.counters import count_tokens

FORELORE = [sys.executable, "-P", "-m", "forelore"]
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SPAWNS, BUDGET = 3, 512
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "benchmark", "version": "1"},
}


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@contextmanager
def server(command, root):
    """Yields its `pid`, and `ask(method, params)`, which returns a result and its size in bytes."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    numbers = itertools.count()
    with subprocess.Popen(command, cwd=root, **pipes) as process:

        def send(**message):
            process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            process.stdin.flush()

        def ask(method, params):
            send(id=next(numbers), method=method, params=params)
            while "id" not in (reply := json.loads(line := process.stdout.readline())):
                pass
            if "error" in reply or reply["result"].get("isError"):
                raise SystemExit(f"{command[0]}: {line[:500]}")
            return reply["result"], len(line)

        ask("initialize", HELLO)
        send(method="notifications/initialized")
        yield SimpleNamespace(ask=ask, pid=process.pid)


def measure_mcp(command, prefix, root, facts, questions):
    def call(client, tool, **arguments):
        arguments |= {"workspace": "default"}
        result, size = client.ask("tools/call", {"name": prefix + tool, "arguments": arguments})
        return "".join(part["text"] for part in result["content"]), size

    with server(command, root) as client:
        listed = client.ask("tools/list", {})[1]
        for fact in facts:
            call(client, "remember", content=fact)
        replies = [call(client, "recall_context", query=q, token_budget=BUDGET) for q in questions]
    spawns = []
    for _ in range(SPAWNS):
        start, used = time.perf_counter(), children_cpu()
        with server(command, root) as client:
            greeted = time.perf_counter()
            text, _ = call(client, "recall_context", query=questions[0])
            answered = time.perf_counter()
        if "text search only" in text or '"degraded_mode":true' in text.replace(" ", ""):
            raise SystemExit(f"{command[0]} ran without its model")
        spawns.append((greeted - start, answered - start, children_cpu() - used))
    handshake, first, cpu = map(median, zip(*spawns, strict=True))
    tokens = [count_tokens(text) for text, _ in replies]
    return {
        "`tools/list`": f"{listed:,} B",
        "A recall's reply, median": f"{median(size for _, size in replies):,.0f} B",
        f"Its text at a budget of {BUDGET}, median / most": (
            f"{median(tokens):,.0f} / {max(tokens):,} tokens"
        ),
        "Spawn to handshake": f"{handshake:.2f} s",
        "Spawn to first recall (CPU to exit)": f"{first:.2f} s ({cpu:.2f} s)",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("repository", type=Path)
    parser.add_argument("--peer", type=Path, help="Engraphis's engraphis-mcp program")
    given = parser.parse_args()
    rows = [row for project in cases("answers-held-out").values() for row in project]
    facts, questions = [row[0] for row in rows], [row[1] for row in rows]
    with tempfile.TemporaryDirectory() as folder:
        home, root = Path(folder), Path(folder, "project")
        git(home, "clone", "--quiet", given.repository.resolve(), root)
        git(root, "remote", "set-url", "origin", "https://example.invalid/team/project.git")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.update(
            FORELORE_HOME=str(home / "forelore"),
            ENGRAPHIS_DB_PATH=str(home / "peer.db"),
            ENGRAPHIS_STATE_DIR=str(home / "peer"),
            ENGRAPHIS_EMBED_MODEL=MODEL,
            ENGRAPHIS_UPDATE_CHECK="0",
            HF_HUB_OFFLINE="1",
        )
        subprocess.run([*FORELORE, "init"], cwd=root, capture_output=True, check=True)
        columns = {"Forelore": measure_mcp([*FORELORE, "mcp"], "", root, facts, questions)}
        if given.peer:
            columns["Engraphis"] = measure_mcp([given.peer], "engraphis_", root, facts, questions)
    print(f"\n{len(facts)} memories\n\n| | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for name in columns["Forelore"]:
        print(f"| {name} | {' | '.join(column[name] for column in columns.values())} |")
    print(f"\nLoad average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
