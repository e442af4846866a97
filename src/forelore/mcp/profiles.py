"""The sets of tools that a server can offer.

Working out their schemas means importing every operation, which takes longer than some hosts
wait. So each set's listing is kept as a file, which `scripts/reference.py` writes.
"""

import functools
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from forelore.tools import Profile

NAMES = ("native", "engraphis", "engraphis-classic", "engram")


@functools.cache
def load(name: str) -> "Profile":
    if name == "native":
        from forelore.mcp import native

        return native.profile()
    if name == "engram":
        from forelore.compat.engram import tools

        return tools.profile()
    from forelore.compat.engraphis import servers

    return {"engraphis": servers.smart, "engraphis-classic": servers.classic}[name]()


def listing(name: str) -> dict[str, Any]:
    found: dict[str, Any] = json.loads(listing_file(name).read_bytes())
    return found


def listing_file(name: str) -> Path:
    return Path(__file__).parent / "listings" / f"{name}.json"


def fresh_listing(name: str) -> str:
    """What that file should hold: a line for each tool."""
    profile = load(name)
    fields = ("name", "effect", "description", "schema")
    tools = [
        json.dumps({field: getattr(tool, field) for field in fields}) for tool in profile.tools
    ]
    head = json.dumps({"name": profile.name, "instructions": profile.instructions})
    return f'{head[:-1]}, "tools": [\n' + ",\n".join(tools) + "\n]}\n"
