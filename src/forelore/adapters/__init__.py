"""One adapter for each agent host. Nothing outside this package knows a host by name."""

import functools
import importlib
from typing import TYPE_CHECKING

from forelore.errors import ValidationError

if TYPE_CHECKING:
    from forelore.adapters.adapter import Adapter

CONNECTABLE = ("claude", "codex", "cursor", "gemini", "opencode", "vscode", "commandcode")
NAMES = (*CONNECTABLE, "pi")


@functools.cache
def load(name: str) -> "Adapter":
    if name not in NAMES:
        raise ValidationError(f"The host must be one of {', '.join(NAMES)}.")
    adapter: Adapter = importlib.import_module(f"{__name__}.{name}").ADAPTER
    return adapter


def every() -> "list[Adapter]":
    return [load(name) for name in NAMES]


def host_of(client: str) -> str | None:
    """The host that an MCP client's name, or an agent's, stands for."""
    name = "".join(filter(str.isalpha, client.lower()))
    return next((one.name for one in every() if one.client in name or one.name == name), None)


def is_installed(name: str) -> bool:
    import shutil

    host = load(name)
    return host.own_folder().is_dir() or shutil.which(host.program or name) is not None
