"""OpenCode 2. Its hooks are a plugin, `opencode.js`, which chooses what the payloads hold."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from forelore.adapters.adapter import (
    Adapter,
    Files,
    Hook,
    Launch,
    Payload,
    listed,
    text,
    texts,
    user_folder,
)
from forelore.adapters.event import Event

_COMMAND = re.compile(r"(?m)^const FORELORE = (\[.*\]);\r?$")
_ENTRY = re.compile(rb'"forelore"\s*:\s*\{')
_QUOTED = re.compile(r'"((?:\\"|[^"])*+)"')


class OpenCode(Adapter):
    """Its terminal and its scripts share one service, and a plugin cannot tell them apart, so its
    turns are never prolonged."""

    name, title, client = "opencode", "OpenCode", "opencode"
    hooks = (
        Hook("SessionStart", "start"),
        Hook("UserPromptSubmit", "prompt"),
        Hook("PostToolUse", "tool"),
        Hook("Stop", "stop"),
    )
    servers_key = ("mcp", "servers")
    edits = frozenset({"edit", "write", "patch"})
    shells = frozenset({"shell"})
    path_fields = ("path",)

    def files(self, project: Path | None) -> Files:
        usual = user_folder("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"
        folder = project or user_folder("OPENCODE_CONFIG_DIR", usual)
        commented, plain = folder / "opencode.jsonc", folder / "opencode.json"
        # It reads both, so the entry stays in the one that has it.
        usable = commented if commented.exists() else plain
        servers = next(filter(_has_entry, (commented, plain)), usable)
        plugins = folder / (".opencode/plugins" if project else "plugins")
        return Files(servers, plugins / "forelore.js")

    def own_folder(self) -> Path:
        return self.files(None).servers.parent

    def server_entry(self, launch: Launch) -> dict[str, Any]:
        variables = {"environment": launch.variables} if launch.variables else {}
        # In Code Mode the model would have to write a program around each call.
        return {"type": "local", "command": launch.command, **variables, "codemode": False}

    def launch_of(self, entry: Payload) -> Launch:
        return Launch(list(map(str, listed(entry.get("command")))), texts(entry.get("environment")))

    def plugin(self, command: Sequence[str]) -> str:
        source = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
        return _COMMAND.sub(lambda _: f"const FORELORE = {json.dumps(command)};", source)

    def plugin_command(self, source: str) -> list[str]:
        found = _COMMAND.search(source)
        return json.loads(found[1]) if found else []

    def reply(self, event: Event, said: str) -> dict[str, Any]:
        return {"context": said}

    def own_words(self, prompt: str) -> str:
        """`opencode run` puts quotes around an argument that has a space in it."""
        quoted = _QUOTED.fullmatch(prompt)
        return super().own_words(quoted[1].replace('\\"', '"') if quoted else prompt)

    def outcome(self, payload: Payload) -> tuple[str, bool | None]:
        result = re.sub(r"Exited with code \d+$", "", text(payload, "tool_response"))
        return result.rstrip(), bool(payload.get("exit_code"))


def _has_entry(path: Path) -> bool:
    try:
        return path.is_file() and bool(_ENTRY.search(path.read_bytes()))
    except OSError:
        return False


ADAPTER = OpenCode()
