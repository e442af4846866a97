"""VS Code. Its Local and Copilot harnesses read one file of hooks, but speak differently."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from forelore.adapters.adapter import (
    Adapter,
    Files,
    Hook,
    Launch,
    Origin,
    Payload,
    as_text,
    listed,
    text,
)
from forelore.adapters.event import Event

_COPILOT_FIELDS = ("tool_result", "stop_reason", "initial_prompt")


class VSCode(Adapter):
    name, title, client, program = "vscode", "VS Code", "visualstudiocode", "code"
    rules_file = ".github/copilot-instructions.md"
    hooks = (
        Hook("SessionStart", "start"),
        Hook("UserPromptSubmit", "prompt", heard=False),
        Hook("PostToolUse", "tool"),
        Hook("PreCompact", "compact"),
        Hook("Stop", "stop"),
    )
    servers_key = ("servers",)
    uses_powershell = True
    shows_messages = True
    folder_word = "${workspaceFolder}"
    reads = frozenset({"read", "read_file", "readfile", "view"})
    edits = frozenset(
        {
            *("edit", "write", "create", "create_file", "editfiles", "apply_patch"),
            *("insert_edit_into_file", "edit_notebook_file"),
            *("replace_string_in_file", "multi_replace_string_in_file"),
        }
    )
    shells = frozenset({"bash", "powershell", "run_in_terminal"})

    def files(self, project: Path | None) -> Files:
        if project:
            return Files(project / ".vscode/mcp.json", project / ".github/hooks/forelore.json")
        return Files(self.own_folder() / "mcp.json", Path.home() / ".copilot/hooks/forelore.json")

    def own_folder(self) -> Path:
        from platformdirs import user_config_path

        return user_config_path(roaming=True) / "Code/User"

    def server_entry(self, launch: Launch) -> dict[str, Any]:
        return {"type": "stdio", **super().server_entry(launch)}

    def hook_entry(self, hook: Hook, command: Sequence[str]) -> dict[str, Any]:
        return self.handler(command)

    def parse(self, payload: Payload, origin: Origin) -> Event:
        return super().parse(payload, origin)._replace(dialect=_harness(payload))

    def is_attended(self, payload: Payload, origin: Origin) -> bool:
        """Local runs only in the editor's chat. Copilot is also a command that scripts run."""
        return _harness(payload) == "local"

    def paths(self, given: Payload) -> list[str]:
        parts = [*listed(given.get("replacements")), *listed(given.get("files"))]
        named = (text(p, *self.path_fields) if isinstance(p, dict) else str(p) for p in parts)
        return [*super().paths(given), *filter(None, named)]

    def outcome(self, payload: Payload) -> tuple[str, bool | None]:
        result = payload.get("tool_result")
        if not isinstance(result, dict):
            return super().outcome(payload)
        failed = result.get("result_type", "success") != "success"
        return as_text(result.get("text_result_for_llm")), failed

    def reply(self, event: Event, said: str) -> dict[str, Any]:
        if event.moment == "stop":
            go_on = super().reply(event, said)
            return {"hookSpecificOutput": {"hookEventName": event.name, **go_on}}
        # Where the event does not tell them apart, each finds the shape that it reads.
        local = {} if event.dialect == "copilot" else super().reply(event, said)
        return local | ({} if event.dialect == "local" else {"additionalContext": said})


def _harness(payload: Payload) -> str:
    if any(field in payload for field in _COPILOT_FIELDS):
        return "copilot"
    return "local" if "tool_response" in payload or "stop_hook_active" in payload else ""


ADAPTER = VSCode()
