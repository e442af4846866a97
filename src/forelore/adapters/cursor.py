"""Cursor."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from forelore.adapters.adapter import (
    Adapter,
    Files,
    Hook,
    Payload,
    as_text,
    listed,
    text,
)
from forelore.adapters.event import Event


class Cursor(Adapter):
    """Its editor, its command line and its cloud agents send the same events, so no turn is
    prolonged."""

    name, title, client = "cursor", "Cursor", "cursor"
    hooks = (
        Hook("sessionStart", "start"),
        Hook("beforeSubmitPrompt", "prompt", heard=False),
        Hook("postToolUse", "tool", "Read|Write|Delete|Shell"),
        Hook("preCompact", "compact"),
        Hook("afterAgentResponse", "answer"),
        Hook("stop", "stop"),
    )
    hooks_header = {"version": 1}  # noqa: RUF012 - a Mapping
    uses_powershell = True
    folder_word = "${workspaceFolder}"
    project_variable = "CURSOR_PROJECT_DIR"
    edits = frozenset({"write", "delete"})
    shells = frozenset({"shell"})

    def files(self, project: Path | None) -> Files:
        folder = (project or Path.home()) / ".cursor"
        return Files(folder / "mcp.json", folder / "hooks.json")

    def hook_entry(self, hook: Hook, command: Sequence[str]) -> dict[str, Any]:
        entry = {key: value for key, value in self.handler(command).items() if key != "type"}
        return entry | ({"matcher": hook.matcher} if hook.matcher else {})

    def recognises(self, payload: Payload) -> bool:
        """It also runs the hooks in Claude Code's settings."""
        return "conversation_id" in payload and "workspace_roots" in payload

    def folder(self, payload: Payload) -> str:
        root = str(next(iter(listed(payload.get("workspace_roots"))), ""))
        # It spells a Windows root as a URL's path: /c:/work.
        return text(payload, "cwd") or re.sub(r"^/(?=\w:/)", "", root)

    def answer(self, payload: Payload) -> str:
        return text(payload, "text")

    def outcome(self, payload: Payload) -> tuple[str, bool | None]:
        said = as_text(payload.get("tool_output"))
        with suppress(ValueError, RecursionError):
            if isinstance(result := json.loads(said), dict) and "exitCode" in result:
                streams = (text(result, name) for name in ("output", "stdout", "stderr"))
                return "\n".join(filter(None, streams)), bool(result["exitCode"])
        return said, False

    def reply(self, event: Event, said: str) -> dict[str, Any]:
        return {"additional_context": said}


ADAPTER = Cursor()
