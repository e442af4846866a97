"""Gemini CLI."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from forelore.adapters import packages, tails
from forelore.adapters.adapter import (
    HOOK_SECONDS,
    READING_TOOLS,
    SERVER,
    Adapter,
    Files,
    Hook,
    Origin,
    Payload,
    as_text,
    inner,
    listed,
    text,
    user_folder,
    within,
    without,
)
from forelore.adapters.event import Event

AFTER_SUMMARY = "Got it. Thanks for the additional context!"
"""The host writes this answer itself, after each summary that replaces the conversation."""

_WITHHELD = re.compile("TOKEN|SECRET|PASSWORD|KEY|AUTH|CREDENTIAL", re.IGNORECASE)
_AFTER_SUMMARY = f'"gemini","content":[{{"text":"{AFTER_SUMMARY}"}}]'.encode()
_PROMPT_ROW = b'"type":"user","content":[{"text":'
_ANSWER_ROW = b'"type":"gemini","content":'
_BLOCKED_ROW = b'"type":"warning","content":"Agent execution blocked: '
_FILES = "--- Content from referenced files ---"
_STEERING = "User steering update:"
_HOSTS_WORDS = (
    *("<session_context>", "Background execution update:", "System: "),
    "I ran the following shell command:",
)
_STATUS = r"(?m)^(?:Exit Code|Signal|Background PIDs|Process Group PGID): .*\n?"
_COMMAND_SECONDS = 60
"""How long a custom command may take to become a prompt."""


class Gemini(Adapter):
    """It gives no sign that a person is attending, so its turns are never prolonged."""

    name, title, client, rules_file = "gemini", "Gemini CLI", "gemini", "GEMINI.md"
    hooks = (
        Hook("SessionStart", "start"),
        Hook("BeforeAgent", "prompt"),
        Hook("AfterTool", "tool", "^(read_file|write_file|replace|run_shell_command)$"),
        # The automatic trigger comes before every request, whether or not anything is compressed.
        Hook("PreCompress", "compact", "manual"),
        Hook("AfterAgent", "stop"),
    )
    uses_powershell = True
    package_kind = "extension"
    shows_messages = True
    project_variable = "GEMINI_PROJECT_DIR"
    added_arguments = ("wait_for_previous",)
    reads = frozenset({"read_file"})
    edits = frozenset({"write_file", "replace"})
    shells = frozenset({"run_shell_command"})
    path_fields = ("file_path", "absolute_path")

    def files(self, project: Path | None) -> Files:
        path = (project or user_folder("GEMINI_CLI_HOME", Path.home())) / ".gemini/settings.json"
        return Files(path, path)

    def passed_on(self, entry: Payload, variables: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in variables.items() if not _WITHHELD.search(name)}

    def handler(self, command: Sequence[str]) -> dict[str, Any]:
        # Without a name, it shows the whole command line beside each notice.
        return super().handler(command) | {"name": SERVER, "timeout": HOOK_SECONDS * 1000}

    def policies(self, project: Path | None) -> dict[Path, str]:
        """It reads none of a project's. At priority 0, any rule of the user's own comes first."""
        rule = {"mcpName": SERVER, "toolName": READING_TOOLS, "decision": "allow", "priority": 0}
        lines = [f"{key} = {json.dumps(value)}" for key, value in rule.items()]
        path = self.own_folder() / f"policies/{SERVER}.toml"
        return {} if project else {path: "\n".join(["[[rule]]", *lines, ""])}

    def manifests(self) -> dict[str, Any]:
        """Under the name of an entry in its settings, the two would be merged, and then started
        once or twice, as a race decides."""
        servers = {f"{SERVER}-ext": packages.server_entry(self) | {"cwd": "${workspacePath}"}}
        folder = f"integrations/{self.name}"
        return {
            f"{folder}/gemini-extension.json": packages.ABOUT | {"mcpServers": servers},
            f"{folder}/hooks/hooks.json": packages.hooks(self),
        }

    def has_package(self, project: Path) -> bool:
        """The last rule that covers the folder decides, and one with `!` turns it off."""
        folder = self.own_folder() / "extensions"
        switches = next(packages.settings_in(folder / "extension-enablement.json"), {})
        rules = map(str, listed(inner(switches, SERVER).get("overrides")))
        covering = [one for one in rules if fnmatch(f"{project.as_posix()}/", one.lstrip("!"))]
        return (folder / SERVER).is_dir() and not (covering and covering[-1].startswith("!"))

    def hook_files(self, project: Path, variables: Mapping[str, str]) -> list[Path]:
        home = Path(variables.get("GEMINI_CLI_HOME") or packages.home_of(variables)).expanduser()
        return [self.files(one).hooks for one in (home, project)]

    def parse(self, payload: Payload, origin: Origin) -> Event:
        event = super().parse(payload, origin)
        if not (event.compaction and event.transcript):
            return event
        return event._replace(summary=_recent_summary(event.transcript, int(event.compaction)))

    def last_compaction(self, transcript: Path) -> str:
        with tails.mapped(transcript) as rows:
            return str(at) if (at := rows.rfind(_AFTER_SUMMARY)) > 0 else ""

    def prompt(self, payload: Payload, origin: Origin) -> str:
        """A custom command's text and a stop hook's reason come just as the user's words do."""
        words = super().prompt(payload, origin)
        typed = (_argument(origin) or _logged(payload)).strip()
        if typed.startswith("/") and typed.split()[0] not in words.split()[:1]:
            return typed
        # The host may respell a file's name.
        whole = text(payload, "prompt")
        return words if all(w in whole for w in typed.split()[:50] if "@" not in w) else ""

    def own_words(self, prompt: str) -> str:
        """With -p, what any hook said at the start stands before the first prompt."""
        words = super().own_words(without(prompt, "hook_context").partition(_FILES)[0])
        if words.startswith(_STEERING):
            return within(words, "user_input")
        return "" if words.startswith(_HOSTS_WORDS) else words

    def answer(self, payload: Payload) -> str:
        """The payload has all that was said in the turn. The transcript tells the last message."""
        said = text(payload, "prompt_response").strip()
        with tails.mapped(text(payload, "transcript_path")) as rows:
            final = words_of(tails.row_at(rows, tails.last(rows, _ANSWER_ROW)).get("content"))
        if final and said.endswith(final):
            return final
        return "" if said == "[no response text]" else said

    def outcome(self, payload: Payload) -> tuple[str, bool | None]:
        result = payload.get("tool_response")
        if not isinstance(result, dict):
            return as_text(result), False
        said, failed = as_text(result.get("llmContent")), bool(result.get("error"))
        if text(payload, "tool_name") not in self.shells:
            return said, failed
        output = within(said, "untrusted_context").removeprefix("Output: ")
        output, end = output[:-2000], output[-2000:]
        output = (output + re.sub(_STATUS, "", end)).rstrip()
        exited = re.search(r"(?m)^Exit Code: -?[1-9]", end)
        return "" if output == "(empty)" else output, failed or bool(exited)


def words_of(content: object) -> str:
    """A message's text, without the model's thoughts."""
    parts = [part for part in listed(content) if isinstance(part, dict) and not part.get("thought")]
    return (
        content if isinstance(content, str) else "".join(text(p, "text") for p in parts)
    ).strip()


def summary_in(message: str) -> str:
    return within(without(message, "scratchpad"), "state_snapshot")


def _recent_summary(transcript: Path, at: int) -> str:
    """That of the compaction at this byte, until the turn after the next has begun."""
    with tails.mapped(transcript) as rows:
        # The messages that were kept may be written again, up to the next row of this kind.
        since = rows.find(b'{"$set":', at)
        for _ in range(2):
            since = rows.find(_PROMPT_ROW, since + 1) if since > 0 else since
        if since > 0:
            return ""
        return summary_in(words_of(tails.row_at(rows, rows.rfind(b"\n", 0, at)).get("content")))


def _argument(origin: Origin) -> str:
    """The prompt on a script's command line."""
    for words in origin.commands():
        for at, word in enumerate(words[:-1]):
            if word in ("-p", "--prompt"):
                ours = any(Path(before).name.startswith("gemini") for before in words[:at])
                return words[at + 1] if ours else ""
    return ""


def _logged(payload: Payload) -> str:
    """What was last typed at the terminal, if there is a sign that the prompt is something else."""
    transcript = Path(text(payload, "transcript_path"))
    session = f'"sessionId": {json.dumps(text(payload, "session_id"))}'.encode()
    with tails.mapped(transcript.parent.parent / "logs.json") as log:
        at = tails.last(log, session)
        entry = tails.value_at(log, log.rfind(b"{", 0, at)) if at > 0 else None
    if not isinstance(entry, dict):
        return ""
    typed = text(entry, "message")
    with suppress(ValueError):
        age = time.time() - datetime.fromisoformat(text(entry, "timestamp")).timestamp()
        if typed.startswith("/") and age < _COMMAND_SECONDS:
            return typed
    with tails.mapped(transcript) as rows:
        return typed if tails.last(rows, _BLOCKED_ROW) > tails.last(rows, _ANSWER_ROW) else ""


ADAPTER = Gemini()
