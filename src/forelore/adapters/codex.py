"""Codex."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from forelore.adapters import tails
from forelore.adapters.adapter import (
    Adapter,
    Files,
    Hook,
    Origin,
    Payload,
    Setting,
    as_text,
    inner,
    listed,
    text,
    user_folder,
)

_LONGEST_HEADER = 1_000_000
_PASSED_ON = ("HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ")
_COMPACTED = b'"type":"compacted","payload":{"message":'
_BEFORE_SUMMARY = "Another language model started to solve this problem"
_BEFORE_REQUEST = "## My request for Codex:"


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
    shows_messages = True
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

    def own_words(self, prompt: str) -> str:
        """Its editors put the open files and the selection before the request."""
        return super().own_words(prompt.rpartition(_BEFORE_REQUEST)[2])

    def summary(self, payload: Payload) -> str:
        """There is none to read where the provider compacts, since that result is encrypted."""
        with tails.mapped(text(payload, "transcript_path")) as rows:
            at = tails.last(rows, _COMPACTED)
            return summary_in(as_text(tails.value_at(rows, at + len(_COMPACTED)))) if at > 0 else ""

    def outcome(self, payload: Payload) -> tuple[str, bool | None]:
        failed = _has_failed(payload) if text(payload, "tool_name") == "Bash" else False
        return as_text(payload.get("tool_response")), failed


def summary_in(message: str) -> str:
    return (message.partition("\n")[2] if message.startswith(_BEFORE_SUMMARY) else message).strip()


def _has_failed(payload: Payload) -> bool | None:
    """A command's result comes without its exit code, which only the transcript has."""
    command = f'"type":"CommandExecution","id":{json.dumps(text(payload, "tool_use_id"))}'
    with tails.mapped(text(payload, "transcript_path")) as rows:
        row = tails.row_at(rows, tails.last(rows, command.encode()))
    code = inner(row, "payload", "item").get("exit_code")
    return code != 0 if isinstance(code, int) else None


def _is_under_exec(origin: Origin) -> bool:
    for program, *arguments in origin.commands():
        if Path(program).name.startswith("codex"):
            return not {"exec", "e"}.isdisjoint(arguments)
    return False


ADAPTER = Codex()
