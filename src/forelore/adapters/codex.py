"""Codex."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from forelore.adapters.adapter import (
    Adapter,
    Files,
    Hook,
    Origin,
    Payload,
    Setting,
    as_text,
    listed,
    text,
    user_folder,
)

_LONGEST_HEADER = 1_000_000
_PASSED_ON = ("HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ")


class Codex(Adapter):
    name, title, client = "codex", "Codex", "codex"
    # Trust is tied to a hash of each entry, so a change here makes every user trust it again.
    hooks = (
        Hook("SessionStart", "start"),
        Hook("UserPromptSubmit", "prompt"),
        Hook("PostToolUse", "tool", "Bash|Edit|Write"),
        Hook("PreCompact", "compact"),
        Hook("Stop", "stop"),
    )
    # Not `required`, with which Codex refuses to start if the server fails.
    settings = (
        Setting(
            "servers",
            ("mcp_optional_startup_grace_ms",),
            5000,
            "the first request waits for the tools",
        ),
    )
    servers_key = ("mcp_servers",)
    next_step = "Codex runs a hook only once you trust it: open /hooks there."
    uses_powershell = True
    edits = frozenset({"apply_patch"})

    def files(self, project: Path | None) -> Files:
        folder = (
            project / ".codex" if project else user_folder("CODEX_HOME", Path.home() / ".codex")
        )
        return Files(folder / "config.toml", folder / "hooks.json")

    def passed_on(self, entry: Payload, variables: Mapping[str, str]) -> dict[str, str]:
        """Hooks get every variable, but a server only a few. Windows' own are among them there."""
        names = [*_PASSED_ON, *listed(entry.get("env_vars"))]
        if os.name == "nt":
            names += [name for name in variables if not name.startswith(("FORELORE_", "XDG_"))]
        return {name: value for name, value in variables.items() if name in names}

    def is_attended(self, payload: Payload, origin: Origin) -> bool:
        """The transcript says how the session began, but a script may have resumed it since."""
        try:
            with Path(text(payload, "transcript_path")).open("rb") as file:
                began = json.loads(file.readline(_LONGEST_HEADER))["payload"]
            # The terminal's sessions share a source with every program that embeds Codex.
            in_terminal = began["source"] == "cli" or began["originator"] == "codex-tui"
            return in_terminal and not _is_under_exec(origin)
        except (OSError, ValueError, LookupError, TypeError):
            return False

    def outcome(self, payload: Payload) -> tuple[str, bool | None]:
        # A command's result comes without its exit code.
        failed = None if text(payload, "tool_name") == "Bash" else False
        return as_text(payload.get("tool_response")), failed


def _is_under_exec(origin: Origin) -> bool:
    for program, *arguments in filter(None, map(_command_of, origin.ancestors)):
        if Path(program).name.startswith("codex"):
            return not {"exec", "e"}.isdisjoint(arguments)
    return False


def _command_of(process: str) -> list[str]:
    if sys.platform == "linux":
        return Path(f"/proc/{process}/cmdline").read_text(errors="replace").split("\0")[:-1]
    asked = ["ps", "-o", "args=", "-p", process]
    return subprocess.run(asked, capture_output=True, text=True, errors="replace").stdout.split()


ADAPTER = Codex()
