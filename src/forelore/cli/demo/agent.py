"""The demo's agent, which only sends its host's events to the real hook."""

import json
import os
import subprocess
import sys
from pathlib import Path

from forelore.adapters import CONNECTABLE
from forelore.settings import PREFIX


def told(root: Path, settings: dict[str, str], name: str, **fields: object) -> str:
    """What the hook answers to one event."""
    # The first host's events have the form that most share. The demo may be run from inside it.
    host = CONNECTABLE[0]
    variables = {key: value for key, value in os.environ.items() if host.upper() not in key}
    variables |= {PREFIX + key: value for key, value in settings.items()}
    variables[f"{PREFIX}HOOK_SECONDS"] = "60"
    event = {"hook_event_name": name, "session_id": "demo", "cwd": str(root), **fields}
    done = subprocess.run(
        [sys.executable, "-P", "-m", "forelore", "hook", host],
        input=json.dumps(event).encode(),
        stdout=subprocess.PIPE,
        env=variables,
        cwd=root,
        check=True,
    )
    reply = json.loads(done.stdout or "{}")
    return str(reply.get("hookSpecificOutput", {}).get("additionalContext", ""))
