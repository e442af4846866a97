"""Claude Code."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from forelore.adapters import packages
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
    inner,
    listed,
    text,
    user_folder,
    within,
    without,
)
from forelore.adapters.event import Event

_SHELLS = "Bash|PowerShell"
_REPORTS = ("<task-notification>", "<teammate-message", "<cross-session-message", "<channel ")
"""What background tasks, other agents and servers have to say arrives as a prompt."""
_INSERTED = ("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics")


class Claude(Adapter):
    name, title, client, rules_file = "claude", "Claude Code", "claude", "CLAUDE.md"
    # Context from before a tool call reaches the model with the result anyway. Afterwards, an
    # edit is also known to have happened.
    hooks = (
        Hook("SessionStart", "start"),
        Hook("UserPromptSubmit", "prompt"),
        Hook("PostToolUse", "tool", f"Read|Edit|MultiEdit|Write|NotebookEdit|{_SHELLS}"),
        Hook("PostToolUseFailure", "tool", _SHELLS),
        Hook("PostCompact", "summary"),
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
    package_kind = "plugin"
    shows_messages = True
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

    def manifests(self) -> dict[str, Any]:
        folder, maker = f"integrations/{self.name}", {"name": "Forelore"}
        name, about = packages.ABOUT["name"], packages.ABOUT["description"]
        listing = [{"name": name, "source": f"./{folder}", "description": about}]
        market = {"name": name, "owner": maker, "description": about, "plugins": listing}
        return {
            ".claude-plugin/marketplace.json": market,
            f"{folder}/.claude-plugin/plugin.json": packages.ABOUT | {"author": maker},
            f"{folder}/.mcp.json": {"mcpServers": {SERVER: packages.server_entry(self)}},
            f"{folder}/hooks/hooks.json": packages.hooks(self),
        }

    def has_package(self, project: Path) -> bool:
        switches: dict[str, Any] = {}
        for settings in packages.settings_in(*self.hook_files(project, os.environ)):
            switches |= inner(settings, "enabledPlugins")
        return any(on is True for name, on in switches.items() if name.startswith(f"{SERVER}@"))

    def hook_files(self, project: Path, variables: Mapping[str, str]) -> list[Path]:
        own = Path(variables.get("CLAUDE_CONFIG_DIR") or packages.home_of(variables) / ".claude")
        shared = project / ".claude/settings.json"
        return [own.expanduser() / "settings.json", shared, self.files(project).hooks]

    def own_entry(self, project: Path, read: Callable[[Path], Payload]) -> Payload:
        user, folders = read(self.files(None).servers), (project, *project.parents)
        here = next(filter(None, (inner(user, "projects", one.as_posix()) for one in folders)), {})
        if SERVER in listed(here.get("disabledMcpServers")):
            return {}
        choices = here, *map(read, self.hook_files(project, os.environ))
        is_declined = any(SERVER in listed(one.get("disabledMcpjsonServers")) for one in choices)
        shared = [] if is_declined else [read(self.files(one).servers) for one in folders]
        entries = (inner(one, *self.servers_key, SERVER) for one in (here, *shared, user))
        return next(filter(None, entries), {})

    def reply(self, event: Event, said: str) -> dict[str, Any]:
        # At a stop, `decision` would show the user an error, and reach the model twice.
        return added_context(event, said)

    def is_attended(self, payload: Payload, origin: Origin) -> bool:
        return origin.variables.get("CLAUDE_CODE_SESSION_ATTENDED") == "1"

    def own_words(self, prompt: str) -> str:
        words = super().own_words(without(prompt, *_INSERTED))
        return "" if words.startswith(_REPORTS) else words

    def summary(self, payload: Payload) -> str:
        return within(without(super().summary(payload), "analysis"), "summary")

    def outcome(self, payload: Payload) -> tuple[str, bool | None]:
        if payload.get("hook_event_name") == "PostToolUseFailure":
            # How a command would have ended, had the user not broken it off, is not known.
            failed = None if payload.get("is_interrupt") else True
            return re.sub(r"^Exit code \d+\n?", "", text(payload, "error")), failed
        result = payload.get("tool_response")
        if isinstance(result, dict) and "stdout" in result:
            return "\n".join(filter(None, (text(result, "stdout"), text(result, "stderr")))), False
        return super().outcome(payload)


ADAPTER = Claude()
