"""Starting a host's configured server and hook as the host would, for `doctor`."""

import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from forelore.adapters.adapter import HOOK_SECONDS, Adapter, Launch
from forelore.errors import UnavailableError
from forelore.hosts import activity

_SERVER_SECONDS = 30
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "forelore-doctor", "version": "1"},
}


class Trial(NamedTuple):
    """Seconds are `None` for a part that is not configured."""

    tools: int
    server_seconds: float | None
    hook_seconds: float | None


def run_trial(host: Adapter, server: Launch | None, hook: str | list[str], folder: Path) -> Trial:
    """It leaves no session, receipt or trace of having run. Raises what went wrong."""
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        variables = {**os.environ, activity.PROBE: scratch}
        tools, seconds = (
            stack.enter_context(_server(server, variables, folder)) if server else (0, None)
        )
        return Trial(tools, seconds, _hook(host, hook, variables, folder) if hook else None)


@contextmanager
def _server(launch: Launch, variables: dict[str, str], folder: Path) -> Iterator[tuple[int, float]]:
    command = [word.replace("${workspaceFolder}", str(folder)) for word in launch.command]
    began = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=variables | launch.variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        except (OSError, ValueError) as error:
            raise UnavailableError(f"its server cannot be started: {error}") from error
        limit = threading.Timer(_SERVER_SECONDS, process.kill)
        limit.start()
        try:
            if (tools := _tools(process)) is None:
                log.seek(0)
                raise UnavailableError(f"its server listed no tools: {_last_line(log.read())}")
            yield len(tools), time.perf_counter() - began
        finally:
            with suppress(OSError, ValueError):
                process.communicate()
            limit.cancel()


def _tools(process: subprocess.Popen[bytes]) -> list[Any] | None:
    assert process.stdin and process.stdout
    messages: list[dict[str, Any]] = [
        {"id": 1, "method": "initialize", "params": _HELLO},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    with suppress(OSError, ValueError, LookupError, TypeError):
        for message in messages:
            process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            process.stdin.flush()
            reply = json.loads(process.stdout.readline()) if "id" in message else {}
        return list(reply["result"]["tools"])
    return None


def _hook(
    host: Adapter, command: str | list[str], variables: dict[str, str], folder: Path
) -> float:
    if isinstance(command, str) and os.name == "nt" and host.uses_powershell:
        command = ["powershell", "-NoProfile", "-Command", command]
    scratch, began = Path(variables[activity.PROBE]), time.perf_counter()
    try:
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
    if failed := activity.failures(scratch, seconds + 60):
        raise UnavailableError(f"its hook failed: {failed[0].cause.partition(': ')[2]}")
    return seconds


def _last_line(output: bytes) -> str:
    from forelore.memory.secrets import redact

    return (
        redact(output.decode(errors="replace").strip().rpartition("\n")[2][:300])
        or "no cause given"
    )
