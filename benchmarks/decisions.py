"""Whether a decision from an earlier chat reaches the agent before it edits. No LLM is involved.

    python -m benchmarks.decisions BOLTONS_CLONE TASKS.json.gz

TASKS holds conversation tasks of sde-bench (vectorize-io, MIT) under `conversation`, each with its
`module`, `report`, `policy` and `chats`, and unrelated chats under `decoys`. All chats pass through
Claude Code's hooks, amendments last. A new session then gets each bug report and reads the file.
The decision is delivered if the hooks' text has 80% of its key words: those of the policy that the
chats have and the report lacks. The baseline is the end of the last chat that opened the file.
"""

import argparse
import gzip
import json
import os
import random
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.agents import FORELORE
from benchmarks.impact_speed import git
from forelore.terms import STOP_WORDS

BASELINE_LENGTH = 2_500
Chat = list[dict[str, str]]


def stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]+|\d+", text.lower()) if word not in STOP_WORDS}


def spoken(chats: list[Chat]) -> str:
    return " ".join(message["text"] for chat in chats for message in chat)


def hook(root: Path, session: str, name: str, **fields: object) -> str:
    event = {"hook_event_name": name, "session_id": session, "cwd": str(root), **fields}
    command = [*FORELORE, "hook", "claude"]
    done = subprocess.run(command, input=json.dumps(event), capture_output=True, encoding="utf-8")
    return (
        json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")
    )


def read(root: Path, session: str, path: str) -> str:
    return hook(root, session, "PostToolUse", tool_name="Read", tool_input={"file_path": path})


def play(root: Path, session: str, chat: Chat, path: str) -> list[str]:
    """What was said at each prompt."""
    said = []
    hook(root, session, "SessionStart", source="startup")
    for number, message in enumerate(chat):
        if message["role"] == "user":
            said.append(hook(root, session, "UserPromptSubmit", prompt=message["text"]))
        else:
            hook(root, session, "Stop", last_assistant_message=message["text"])
        if path and not number:
            read(root, session, path)
    return said


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("boltons", type=Path)
    parser.add_argument("tasks", type=Path)
    given = parser.parse_args()
    data = json.loads(gzip.decompress(given.tasks.read_bytes()))
    tasks = data["conversation"]
    named = (re.search(r"\w+utils\.py", spoken([chat])) for chat in data["decoys"])
    chats = [
        (c, f"boltons/{n[0]}" if n else "") for c, n in zip(data["decoys"], named, strict=True)
    ]
    chats += [(task["chats"][0], task["module"]) for task in tasks]
    random.Random(1).shuffle(chats)
    chats += [(chat, task["module"]) for task in tasks for chat in task["chats"][1:]]
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "boltons")
        git(Path(folder), "clone", "--quiet", given.boltons.resolve(), root)
        for task in tasks:
            (root / task["module"]).parent.mkdir(exist_ok=True)
            (root / task["module"]).touch()
        git(root, "add", "--all")
        git(root, "commit", "--quiet", "--message", "Add modules")
        os.environ.update(FORELORE_HOME=f"{folder}/home", FORELORE_HOOK_SECONDS="60")
        subprocess.run([*FORELORE, "init"], cwd=root, capture_output=True, check=True)
        meanwhile = [said for n, one in enumerate(chats) for said in play(root, f"chat{n}", *one)]
        texts: dict[str, list[str]] = {"By the prompt": [], "By the first read": [], "Baseline": []}
        for task in tasks:
            name = task["name"]
            early = hook(root, name, "SessionStart", source="startup")
            early += hook(root, name, "UserPromptSubmit", prompt=task["report"])
            last = [chat for chat, path in chats if path == task["module"]][-1:]
            found = early, early + read(root, name, task["module"]), spoken(last)[-BASELINE_LENGTH:]
            for column, text in zip(texts.values(), found, strict=True):
                column.append(text)
    keys = [stems(t["policy"]) & stems(spoken(t["chats"])) - stems(t["report"]) for t in tasks]
    print("| | Delivered | Median characters |\n|---|---|---|")
    for label, column in texts.items():
        pairs = zip(keys, column, strict=True)
        delivered = sum(len(key & stems(text)) >= 0.8 * len(key) for key, text in pairs)
        print(f"| {label} | {delivered} of {len(tasks)} | {median(map(len, column)):,.0f} |")
    quoting = sum("Earlier session" in said for said in meanwhile)
    print(f"\nPrompts of the chats themselves that brought one up: {quoting} of {len(meanwhile)}")


if __name__ == "__main__":
    main()
