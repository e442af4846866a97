"""Two sessions in the dashboard's demo. The agent is scripted, and what it is told is not."""

import json
import os
import time
from pathlib import Path
from unittest import mock

from forelore import git
from forelore.adapters import CONNECTABLE
from forelore.context import Context
from forelore.hosts.answers import HookCall, answer
from forelore.records import AGENT

_GATEWAY, _ALERTS = "payments/gateway.py", "deploy/alerts.yaml"


def play(ctx: Context, root: Path) -> None:
    git.run(root, "checkout", "--quiet", "-b", "payment-retries")
    # Hooks find their folder by the variable alone.
    with mock.patch.dict(os.environ, FORELORE_HOME=str(ctx.settings.data_dir)):
        first = _Agent(ctx, root, "first")
        first.ask("From now on, never log a card number or an idempotency key.")
        first.finish("Understood.")
        first.ask("Always run the gateway tests before you finish. Why do subscriptions fail more?")
        first.use("Read", _GATEWAY)
        first.finish("Renewals run at night, when the provider is slow, and three tries are few.")
        second = _Agent(ctx, root, "second")
        second.ask("Retry payments for subscriptions five times")
        second.use("Read", _GATEWAY)
        second.change(_GATEWAY, "range(3)", "range(5)")
        second.change(_ALERTS, "alerts: []", "alerts: [{latency_seconds: 50}]")
        second.finish(
            "charge_card() now tries five times, and the latency alert allows for that. "
            "The gateway test still needs a case for the fifth try."
        )


class _Agent:
    def __init__(self, ctx: Context, root: Path, session: str) -> None:
        self._ctx, self._root, self._session = ctx.acting_as(AGENT), root, session
        self._event("SessionStart", source="startup")

    def ask(self, prompt: str) -> None:
        self._event("UserPromptSubmit", prompt=prompt)

    def use(self, tool: str, path: str) -> None:
        self._event("PostToolUse", tool_name=tool, tool_input={"file_path": str(self._root / path)})

    def change(self, path: str, old: str, new: str) -> None:
        file = self._root / path
        file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))
        self.use("Edit", path)

    def finish(self, said: str) -> None:
        self._event("Stop", last_assistant_message=said, stop_hook_active=False)

    def _event(self, name: str, **fields: object) -> None:
        event = {"hook_event_name": name, "session_id": self._session, "cwd": str(self._root)}
        payload, now = json.dumps(event | fields).encode(), time.time()
        call = HookCall(CONNECTABLE[0], payload, {}, [], now, now + 60)
        answer(self._ctx, call).settle(delivered=True)
