"""Starting a host's configured server and hook as the host would, for `doctor`."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

from forelore import platforms
from forelore.adapters.adapter import HOOK_SECONDS, Adapter, Payload
from forelore.errors import UnavailableError
from forelore.sessions import runs

_SERVER_SECONDS = 30
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "forelore-doctor", "version": "1"},
}
# Listing the tools opens nothing. This opens the store, and leaves no receipt.
_READING = {"name": "execute_read", "arguments": {"action": "list_workspaces"}}


class Trial(NamedTuple):
    """Seconds are `None` for a part that is not configured."""

    tools: int
    server_seconds: float | None
    hook_seconds: float | None
    stores: dict[str, str]
    """The store of the "server", and of a "hook" that did the work itself."""


def run_trial(
    host: Adapter, entry: Payload, hooks: Sequence[str | list[str]], folder: Path
) -> Trial:
    """It leaves no session, receipt or trace of having run. Raises what went wrong."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        probe = {runs.PROBE: scratch}
        server = _server(host, entry, probe, folder) if entry else nullcontext((0, None))
        with server as (tools, seconds):
            times = [_hook(host, hook, {**os.environ, **probe}, folder) for hook in hooks]
        return Trial(tools, seconds, max(times, default=None), runs.stores(Path(scratch)))


@contextmanager
def _server(
    host: Adapter, entry: Payload, probe: dict[str, str], folder: Path
) -> Iterator[tuple[int, float]]:
    def expanded(word: str) -> str:
        return word.replace(host.folder_word, str(folder)) if host.folder_word else word

    launch = host.launch_of(entry)
    command = list(map(expanded, launch.command))
    if platforms.IS_WINDOWS:  # It would try no other ending than .exe, such as .cmd.
        command[0] = shutil.which(command[0]) or command[0]
    given = {name: expanded(value) for name, value in launch.variables.items()}
    began = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=host.passed_on(entry, os.environ) | given | probe,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        except (OSError, ValueError) as error:
            raise UnavailableError(f"its server cannot be started: {error}") from error
        limit = threading.Timer(_SERVER_SECONDS, process.kill)
        limit.start()
        try:
            _ask(process, "initialize", _HELLO)
            _ask(process, "notifications/initialized")
            if not (tools := _ask(process, "tools/list", {}).get("tools")):
                log.seek(0)
                raise UnavailableError(f"its server listed no tools: {_last_line(log.read())}")
            seconds = time.perf_counter() - began
            if any(tool.get("name") == _READING["name"] for tool in tools):
                _read(process)
            yield len(tools), seconds
        finally:
            with suppress(OSError, ValueError):
                process.communicate()
            limit.cancel()


def _ask(process: subprocess.Popen[bytes], method: str, params: object = None) -> dict[str, Any]:
    """The result, if there is one. Without `params` it is a notification."""
    assert process.stdin and process.stdout
    asking = {} if params is None else {"id": method, "params": params}
    with suppress(OSError, ValueError, LookupError, TypeError):
        process.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **asking}).encode())
        process.stdin.write(b"\n")
        process.stdin.flush()
        return dict(json.loads(process.stdout.readline())["result"]) if asking else {}
    return {}


def _read(process: subprocess.Popen[bytes]) -> None:
    reply = _ask(process, "tools/call", _READING)
    if not reply or reply.get("isError"):
        said = "".join(part.get("text", "") for part in reply.get("content", ()))
        raise UnavailableError(f"its server cannot read the store: {_last_line(said.encode())}")


def _hook(
    host: Adapter, command: str | list[str], variables: dict[str, str], folder: Path
) -> float:
    scratch, began = Path(variables[runs.PROBE]), time.perf_counter()
    try:
        if isinstance(command, str) and platforms.IS_WINDOWS and host.uses_powershell:
            command = [platforms.program("powershell"), "-NoProfile", "-Command", command]
        done = subprocess.run(
            command,
            shell=isinstance(command, str),
            cwd=folder,
            env=variables,
            input=json.dumps(host.first_event("doctor", folder)).encode(),
            capture_output=True,
            timeout=HOOK_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise UnavailableError(f"its hook took over {HOOK_SECONDS} s") from None
    except (OSError, ValueError) as error:
        raise UnavailableError(f"its hook cannot be started: {error}") from error
    seconds = time.perf_counter() - began
    if done.returncode:
        raise UnavailableError(f"its hook exits with {done.returncode}: {_last_line(done.stderr)}")
    if failed := runs.failures(scratch, seconds + 60):
        raise UnavailableError(f"its hook failed: {failed[0].cause.partition(': ')[2]}")
    return seconds


def _last_line(output: bytes) -> str:
    from forelore.guards.secrets import redact

    return (
        redact(output.decode(errors="replace").strip().rpartition("\n")[2][:300])
        or "no cause given"
    )
