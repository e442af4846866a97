"""Where a host has both Forelore's package and what `connect` wrote, the package stands back.

The entries come first because they are the user's own: they may name a store, or carry options.
"""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from forelore import adapters
from forelore.errors import ForeloreError
from forelore.locations import PACKAGE


def has_other_hooks(variables: Mapping[str, str]) -> bool:
    """For a hook with these variables."""
    if (name := variables.get(PACKAGE)) not in adapters.NAMES:
        return False
    host = adapters.load(name)
    project = Path(variables.get(host.project_variable) or variables.get("PWD", ""))
    for path in host.hook_files(project, variables):
        with suppress(OSError, ForeloreError):
            if f"hook {name}".encode() in path.read_bytes():
                from forelore.admin.wiring import hook_entries
                from forelore.admin.wiring.settings_file import Document

                if hook_entries.commands(Document(path)):
                    return True
    return False


def has_other_server(variables: Mapping[str, str], project: Path) -> bool:
    if (name := variables.get(PACKAGE)) not in adapters.NAMES:
        return False
    entry = (host := adapters.load(name)).own_entry(project, _read)
    # One that came with a clone may name a program of another machine.
    return host.has_address(entry) or bool(shutil.which(host.launch_of(entry).command[0]))


def _read(path: Path) -> Mapping[str, Any]:
    """Such a file can have megabytes, so the slower parser is only for one with comments."""
    from forelore.adapters.packages import settings_in

    for found in settings_in(path):
        return found
    if os.path.isfile(path):  # noqa: PTH113 - a folder above may be closed
        from forelore.admin.wiring.settings_file import Document

        with suppress(ForeloreError):
            return dict(Document(path).get(dict))
    return {}
