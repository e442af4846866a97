"""What a host's own kind of package holds: the same server and hooks, run from PATH.

`scripts.reference` writes the manifests from here.
"""

import json
import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from forelore.adapters.adapter import SERVER, Adapter, Launch, Payload
from forelore.locations import PACKAGE
from forelore.version import __version__

ABOUT = {
    "name": SERVER,
    "version": __version__,
    "description": "Tells a coding agent what the project already knows, before it edits. "
    "Needs the forelore command on PATH.",
}


def server_entry(host: Adapter) -> dict[str, Any]:
    return host.server_entry(Launch([SERVER, "mcp"], {PACKAGE: host.name}))


def hook_line(host: Adapter, *, is_first: bool) -> str:
    """Without the program, the first hook says so, and the others say nothing."""
    missing = (
        f"The Forelore {host.package_kind} needs the forelore command, which is not on PATH. "
        f"Run `uv tool install .` in a clone of Forelore, and restart {host.title}."
    )
    said = f"echo {shlex.quote(json.dumps({'systemMessage': missing}))}" if is_first else "true"
    run = f"{PACKAGE}={host.name} exec {SERVER} hook {host.name}"
    return f"command -v {SERVER} >/dev/null && {run}; {said}"


def hooks(host: Adapter) -> dict[str, Any]:
    entries = {hook.event: host.hook_entry(hook, []) for hook in host.hooks}
    for at, entry in enumerate(entries.values()):
        entry["hooks"][0]["command"] = hook_line(host, is_first=not at)
    return {"hooks": {event: [entry] for event, entry in entries.items()}}


def home_of(variables: Mapping[str, str]) -> Path:
    return Path(variables.get("HOME") or Path.home())


def settings_in(*paths: Path) -> Iterator[Payload]:
    """Those of these files that hold a JSON object."""
    for path in filter(os.path.isfile, paths):
        with suppress(OSError, ValueError, RecursionError):
            if isinstance(found := json.loads(path.read_bytes()), dict):
                yield found
