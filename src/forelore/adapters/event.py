"""What happens in a session, in no host's words."""

from pathlib import Path
from typing import Literal, NamedTuple

Moment = Literal["start", "prompt", "turn", "tool", "compact", "summary", "answer", "stop"]
"""`turn` stands in for `prompt` in a host that has none: the agent is about to act. `summary` and
`answer` only bring those texts, in a host that has an event of its own for them."""


class ToolUse(NamedTuple):
    name: str
    read: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    """Paths as the agent wrote them, which may start from the event's `cwd`."""
    command: str = ""
    folder: str = ""
    """Where the command ran, if the agent chose."""
    result: str = ""
    failed: bool | None = False
    """`None` where the host does not say."""
    written: str = ""
    """The text that an edit has put in."""
    lines: tuple[int, int] | None = None
    """The first and the last that were read, if the agent chose."""


class Event(NamedTuple):
    host: str
    name: str
    """The host's own, which its reply may have to repeat."""
    moment: Moment
    session: str
    cwd: Path
    project: Path | None = None
    """The folder that the session was started in, where the host says."""
    transcript: Path | None = None
    reader: str = ""
    """A sub-agent, which has a context of its own."""
    fresh: bool = False
    """The context has just been emptied or compacted."""
    compaction: str = ""
    """Tells the latest compaction from the one before, in a host that has no event for them."""
    midway: bool = False
    """A start in the middle of a turn, as after a compaction."""
    prompt: str = ""
    """The user's own words, without what hooks or the host have added."""
    tool: ToolUse | None = None
    answer: str = ""
    """At a stop, the agent's last message."""
    summary: str = ""
    """What the host has put in the conversation's place, at a compaction. A host that has no event
    for one repeats it for a turn or two, under the same `compaction`."""
    attended: bool = False
    """The host gave a sign that a person is there, rather than a script."""
    may_prolong: bool = False
    """At a stop: it is attended, was not broken off, and has not been prolonged already."""
    heard: bool = True
    """Whether a reply reaches the model. Where it does not, nothing may count as told."""
    dialect: str = ""
    """For a host that has more than one."""
