"""The commands and entries that register this installation with a host."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typing_extensions import TypedDict

from forelore import adapters, locations
from forelore.adapters.adapter import SERVER, Launch
from forelore.context import Context
from forelore.operation import operation
from forelore.settings import Settings

if TYPE_CHECKING:
    from forelore.adapters.adapter import Adapter

INSTRUCTIONS = """\
## Project memory (Forelore)
- Start with `session` (action `start`, and your goal) to get the last handoff.
- Before editing files, call `impact` on them. Before a design choice, call `recall_context`.
- Save decisions, their reasons and pitfalls with `remember`, naming the `files` they are about.
- Fix a wrong or outdated memory with `update_memory`.
- Finish with `session` (action `end`): a summary and the open threads."""

# -P keeps the project's own modules, in the working directory, from being imported.
_MODULE = ("-P", "-m", "forelore")


class Snippet(TypedDict):
    name: str
    label: str
    command: str
    """The command that does it all."""
    file: str
    snippet: str
    """The server's entry, for adding it to `file` by hand."""
    rules_file: str


class Snippets(TypedDict):
    hosts: list[Snippet]
    instructions: str
    """For the project's rules file."""


@operation("owner", reads_files=True, words="connect set up register host editor configuration")
def connection_snippets(ctx: Context) -> Snippets:
    """Show how to connect each agent host to this installation."""
    return {
        "hosts": [
            {
                "name": host.name,
                "label": host.title,
                "command": f"forelore connect {host.name}",
                "file": str(host.files(None).servers),
                "snippet": _text(host, ctx.settings),
                "rules_file": host.rules_file,
            }
            for host in map(adapters.load, adapters.CONNECTABLE)
        ],
        "instructions": INSTRUCTIONS,
    }


def server_launch(settings: Settings) -> Launch:
    """It says where the store is, because a host may not pass on the shell's variables."""
    home = {"FORELORE_HOME": str(settings.data_dir)} if settings.get("HOME") else {}
    return Launch([sys.executable, *_MODULE, "mcp"], locations.chosen_paths() | home)


def hook_command(host: str, server: Launch) -> list[str]:
    """A hook that uses the same store as `server`."""
    words = [Path(sys.executable).as_posix(), *_MODULE, "hook", host]
    # Options, because no way of setting a variable works in every shell.
    for name in locations.PATH_VARIABLES:
        if (path := Path(server.variables.get(name, ""))).is_absolute():
            is_home, value = name == "FORELORE_HOME", path.as_posix()
            words += ["--home", value] if is_home else ["--env", f"{name}={value}"]
    return words


def _text(host: "Adapter", settings: Settings) -> str:
    document: dict[str, Any] = host.server_entry(server_launch(settings))
    for key in (SERVER, *reversed(host.servers_key)):
        document = {key: document}
    others = {one.keys[0]: one.value for one in host.settings if one.file == "servers"}
    if host.files(None).servers.suffix != ".toml":
        return json.dumps(others | document, indent=2)
    import tomlkit

    return tomlkit.dumps(others | document)
