"""An agent's session as hooks and tools see it, with real edits and real shell commands."""

import json
import subprocess
import time
from contextlib import nullcontext
from pathlib import Path

import anyio
from mcp import Client, types

from forelore.context import Context
from forelore.hosts.answers import HookCall, answer
from forelore.mcp import server
from forelore.records import AGENT
from tests.support import desk_of, run_cli

NOTE = "Prices are whole cents, never floats."


class Session:
    """Claude Code's payloads, unless `host` is given. With `spawn`, each hook is a process."""

    server = None
    """A context that answers every hook, as a running server's does. Else each has a new one."""

    def __init__(self, cwd, name="one", *, host="claude", attended=True, spawn=False):
        self.cwd, self.name, self.host, self.spawn = Path(cwd), name, host, spawn
        self.variables = {"CLAUDE_CODE_SESSION_ATTENDED": str(int(attended))}

    def reply(self, event, *, delivered=True, **fields):
        """The whole answer, or `None` for silence."""
        where = {"session_id": self.name, "cwd": str(self.cwd)}
        if self.host == "cursor":
            where = {"conversation_id": self.name, "workspace_roots": [str(self.cwd)]}
        payload = json.dumps({"hook_event_name": event, **where, **fields})
        if self.spawn:
            done = run_cli("hook", self.host, stdin=payload, env=self.variables)
            assert (done.returncode, done.stderr) == (0, "")
            return json.loads(done.stdout or "null")
        now = time.time()
        with nullcontext(self.server) if self.server else Context(caller=AGENT) as ctx:
            found = answer(
                ctx, HookCall(self.host, payload.encode(), self.variables, [], now, now + 60)
            )
            found.settle(delivered=delivered)
        assert not found.failed, [p.read_text() for p in ctx.settings.cache_dir.rglob("*.failure")]
        # A file's time lags the clock by up to a tick, and the next edit must be dated after `now`.
        time.sleep(max(0, now + 0.011 - time.time()))
        return json.loads(found.output or "null")

    def said(self, event, **fields):
        reply = self.reply(event, **fields) or {}
        return reply.get("reason") or reply.get("hookSpecificOutput", {}).get(
            "additionalContext", ""
        )

    def start(self, source="startup"):
        return self.said("SessionStart", source=source)

    def prompt(self, text="go on", **fields):
        return self.said("UserPromptSubmit", prompt=text, **fields)

    def read(self, path, **fields):
        return self._file_tool("Read", path, **fields)

    def edit(self, path, text=None, **fields):
        file = self.cwd / path
        before = file.read_text() if file.exists() else ""
        file.write_text(f"{before}# edited\n" if text is None else text)
        return self._file_tool("Edit", path, **fields)

    def shell(self, command, **fields):
        done = subprocess.run(["bash", "-c", command], cwd=self.cwd, capture_output=True)
        event = "PostToolUseFailure" if done.returncode else "PostToolUse"
        output = (done.stdout + done.stderr).decode(errors="replace")
        result = {"error": output} if done.returncode else {"tool_response": {"stdout": output}}
        return self.said(
            event, tool_name="Bash", tool_input={"command": command}, **result | fields
        )

    def turn(self, prompt, answer, *edits):
        """What the prompt brought."""
        said = self.prompt(prompt)
        for path in edits:
            self.edit(path)
        self.stop(last_assistant_message=answer)
        return said

    def stop(self, **fields):
        return self.said("Stop", **{"stop_hook_active": False} | fields)

    def _file_tool(self, tool, path, **fields):
        given = {"file_path": str(self.cwd / path)}
        return self.said("PostToolUse", tool_name=tool, tool_input=given, **fields)


def tools(service, folder):
    """`call(tool, **arguments)` of a server that was started in `folder`."""
    desk = desk_of(service, str(folder))
    built = server.build("native", server.Owner(lambda _: desk))
    name = types.Implementation(name="claude-code", version="2")

    def call(tool, **arguments):
        async def run():
            async with Client(built, client_info=name) as client:
                return await client.call_tool(tool, arguments)

        result = anyio.run(run)
        assert not result.is_error, result.content[0].text
        return result.content[0].text

    return call
