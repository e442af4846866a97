"""Pi, through the extension in `integrations/pi`, which chooses what the payloads hold."""

import re

from forelore.adapters.adapter import Adapter, Hook, Origin, Payload, text, without


class Pi(Adapter):
    name, title, client = "pi", "Pi", "picodingagent"
    hooks = (
        Hook("SessionStart", "start"),
        Hook("UserPromptSubmit", "prompt"),
        Hook("PostToolUse", "tool"),
        Hook("Stop", "stop"),
    )
    shows_messages = True
    shells = frozenset({"bash", "powershell"})

    def is_attended(self, payload: Payload, origin: Origin) -> bool:
        return payload.get("attended") is True

    def summary(self, payload: Payload) -> str:
        return without(super().summary(payload), "read-files", "modified-files")

    def outcome(self, payload: Payload) -> tuple[str, bool | None]:
        result = re.sub(r"Command exited with code \d+$", "", text(payload, "tool_response"))
        return result.rstrip(), payload.get("failed") is True


ADAPTER = Pi()
