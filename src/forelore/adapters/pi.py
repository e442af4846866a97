"""Pi, through the extension in `integrations/pi`, which chooses what the payloads hold."""

from forelore.adapters.adapter import Adapter, Hook, Origin, Payload, text


class Pi(Adapter):
    name, title, client = "pi", "Pi", "picodingagent"
    hooks = (
        Hook("SessionStart", "start"),
        Hook("UserPromptSubmit", "prompt"),
        Hook("PostToolUse", "tool"),
        Hook("Stop", "stop"),
    )
    shells = frozenset({"bash", "powershell"})

    def is_attended(self, payload: Payload, origin: Origin) -> bool:
        return payload.get("attended") is True

    def outcome(self, payload: Payload) -> tuple[str, bool | None]:
        return text(payload, "tool_response"), payload.get("failed") is True


ADAPTER = Pi()
