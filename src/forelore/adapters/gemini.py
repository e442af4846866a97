"""Gemini CLI."""

import json
import mmap
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from forelore.adapters.adapter import (
    HOOK_SECONDS,
    READING_TOOLS,
    SERVER,
    Adapter,
    Files,
    Hook,
    Payload,
    as_text,
    text,
    user_folder,
)

_OPENING, _CLOSING = "<hook_context>", "</hook_context>"
_WITHHELD = re.compile("TOKEN|SECRET|PASSWORD|KEY|AUTH|CREDENTIAL", re.IGNORECASE)
# The host writes this row itself, after each summary that it puts in the conversation's place.
_AFTER_SUMMARY = b'"gemini","content":[{"text":"Got it. Thanks for the additional context!"}]'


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
        return super().handler(command) | {"timeout": HOOK_SECONDS * 1000}

    def policies(self, project: Path | None) -> dict[Path, str]:
        """It reads none of a project's. At priority 0, any rule of the user's own comes first."""
        rule = {"mcpName": SERVER, "toolName": READING_TOOLS, "decision": "allow", "priority": 0}
        lines = [f"{key} = {json.dumps(value)}" for key, value in rule.items()]
        path = self.own_folder() / f"policies/{SERVER}.toml"
        return {} if project else {path: "\n".join(["[[rule]]", *lines, ""])}

    def last_compaction(self, transcript: Path) -> str:
        with (
            suppress(OSError, ValueError),
            transcript.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as rows,
        ):
            return str(at) if (at := rows.rfind(_AFTER_SUMMARY)) > 0 else ""
        return ""

    def own_words(self, prompt: str) -> str:
        """With -p, what any hook said at the start stands before the first prompt."""
        kept, *blocks = prompt.split(_OPENING)
        return super().own_words(kept + "".join(b.partition(_CLOSING)[2] for b in blocks))

    def answer(self, payload: Payload) -> str:
        return text(payload, "prompt_response")

    def outcome(self, payload: Payload) -> tuple[str, bool | None]:
        result = payload.get("tool_response")
        if not isinstance(result, dict):
            return as_text(result), False
        said = as_text(result.get("llmContent"))
        shell = text(payload, "tool_name") in self.shells
        exited = shell and re.search(r"(?m)^Exit Code: [1-9]", said[-2000:])
        return said, bool(result.get("error") or exited)


ADAPTER = Gemini()
