"""Claude Code."""

from pathlib import Path
from typing import Any

from forelore.adapters.adapter import (
    READING_TOOLS,
    SERVER,
    Adapter,
    Files,
    Hook,
    Launch,
    Origin,
    Payload,
    Setting,
    added_context,
    text,
    user_folder,
)
from forelore.adapters.event import Event

_SHELLS = "Bash|PowerShell"


class Claude(Adapter):
    name, title, client, rules_file = "claude", "Claude Code", "claude", "CLAUDE.md"
    # Context from before a tool call reaches the model with the result anyway. Afterwards, an
    # edit is also known to have happened.
    hooks = (
        Hook("SessionStart", "start"),
        Hook("UserPromptSubmit", "prompt"),
        Hook("PostToolUse", "tool", f"Read|Edit|MultiEdit|Write|NotebookEdit|{_SHELLS}"),
        Hook("PostToolUseFailure", "tool", _SHELLS),
        Hook("Stop", "stop"),
    )
    settings = (
        Setting(
            "hooks",
            ("permissions", "allow"),
            [f"mcp__{SERVER}__{tool}" for tool in READING_TOOLS],
            "the reading tools run without a question",
        ),
    )
    project_variable = "CLAUDE_PROJECT_DIR"
    edits = frozenset({"edit", "multiedit", "write", "notebookedit"})
    shells = frozenset({"bash", "powershell"})
    path_fields = ("file_path", "notebook_path")

    def files(self, project: Path | None) -> Files:
        if project:
            return Files(project / ".mcp.json", project / ".claude/settings.local.json")
        return Files(
            user_folder("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json",
            user_folder("CLAUDE_CONFIG_DIR", Path.home() / ".claude") / "settings.json",
        )

    def server_entry(self, launch: Launch) -> dict[str, Any]:
        # With `alwaysLoad` it waits up to 5 s for the tools, and starts without them after that.
        return {"type": "stdio", **super().server_entry(launch), "alwaysLoad": True}

    def reply(self, event: Event, said: str) -> dict[str, Any]:
        # At a stop, `decision` would show the user an error, and reach the model twice.
        return added_context(event, said)

    def is_attended(self, payload: Payload, origin: Origin) -> bool:
        return origin.variables.get("CLAUDE_CODE_SESSION_ATTENDED") == "1"

    def own_words(self, prompt: str) -> str:
        # A background task's report arrives as a prompt.
        return "" if prompt.startswith("<task-notification>") else super().own_words(prompt)

    def outcome(self, payload: Payload) -> tuple[str, bool | None]:
        if payload.get("hook_event_name") == "PostToolUseFailure":
            return text(payload, "error"), True
        result = payload.get("tool_response")
        if isinstance(result, dict) and "stdout" in result:
            return "\n".join(filter(None, (text(result, "stdout"), text(result, "stderr")))), False
        return super().outcome(payload)


ADAPTER = Claude()
