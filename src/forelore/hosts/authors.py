"""Whether a change that no tool has named can be this session's.

The checkout shows what changed, but not who changed it: the user's editor and other windows write
there too.
"""

import re
from contextlib import suppress
from pathlib import Path

from forelore import adapters
from forelore.adapters.event import ToolUse
from forelore.hosts import journal as journals
from forelore.hosts.occasion import Occasion

_READS = re.compile(r"(?i)forelore|read|view|grep|glob|search|find|list|fetch|todo|^ls$")
_WRITES = re.compile(r"(?i)write(?<!todowrite)|edit|replace|create|delete|move|rename")
_OTHER_SERVER = re.compile(rb'"(?:name|namespace)": ?"mcp_++(?!forelore)')
_MOST_SCANNED = 8_000_000


def may_write(use: ToolUse) -> bool:
    """For a tool that names no file and runs no command. Its name is all there is to go by."""
    return "forelore" not in use.name and bool(
        _WRITES.search(use.name) or not _READS.search(use.name)
    )


def transcript_length(now: Occasion) -> int:
    with suppress(OSError):
        return now.event.transcript.stat().st_size if now.event.transcript else 0
    return 0


def may_have_written(now: Occasion) -> bool:
    """Whether the turn ran something that can write any file, or may have done so unseen."""
    return now.journal.turn_ran_writer or _called_other_server(now) or _is_blind_to_shell(now)


def of_others(now: Occasion, root: Path) -> set[str]:
    """The files that other sessions' file tools have edited during this turn."""
    began, own = now.journal.turn_began or now.began, now.journal
    others = (one for one in journals.active_since(own.path.parent, began) if one.key != own.key)
    return {path for one in others for path in one.named(root, began)} - own.named(root, began)


def _called_other_server(now: Occasion) -> bool:
    """Most hosts run no hook for the tools of MCP servers."""
    start = max(now.journal.transcript_at_turn, transcript_length(now) - _MOST_SCANNED)
    if now.event.transcript and now.event.transcript.is_file():
        with suppress(OSError), now.event.transcript.open("rb") as file:
            file.seek(start)
            return bool(_OTHER_SERVER.search(file.read(_MOST_SCANNED)))
    return False


def _is_blind_to_shell(now: Occasion) -> bool:
    """Whether the hooks' entry matches other tools than those that `connect` writes."""
    adapter = adapters.load(now.event.host)
    if not (matchers := [h.matcher for h in adapter.hooks if h.moment == "tool" and h.matcher]):
        return False
    entries = []
    for project in (None, now.place.project.root if now.place.project else None):
        with suppress(OSError):
            entries.append(adapter.files(project).hooks.read_text("utf-8", "replace"))
    ours = [entry for entry in entries if "forelore" in entry]
    return bool(ours) and not any(matchers[0] in entry for entry in ours)
