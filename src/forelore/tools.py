"""What an MCP profile is made of, apart from the SDK that serves it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from forelore.access.standpoint import Standpoint
from forelore.backend import Effect
from forelore.context import Context


class Desk:
    """What a server knows of the agent that it serves."""

    def __init__(self, ctx: Context, folder: str | None = None) -> None:
        """`folder` is where the agent started, if that is known."""
        self.ctx = ctx
        self._last = Standpoint(Path(folder)) if folder else None
        self.session_id: str | None = None
        self.ended_id: str | None = None
        """The session that it ended last, which an ending without a summary adds to."""
        self.client = ""

    @property
    def standpoint(self) -> Standpoint | None:
        """Where the agent stands now."""
        last = self._last
        return (
            Standpoint(last.cwd if last.cwd.is_dir() else last.start, last.start, last.visited)
            if last
            else None
        )

    def follow(self, standpoint: Standpoint) -> None:
        """A host tells only its hooks when the agent moves."""
        self._last = standpoint


class Reply(NamedTuple):
    text: str
    is_error: bool = False
    structured: dict[str, Any] | None = None


class Tool(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]
    effect: Effect
    call: Callable[[Desk, dict[str, Any]], Reply]
    """It may raise a `ForeloreError`, whose message the agent then gets as an error."""


class Profile(NamedTuple):
    name: str
    instructions: str
    tools: Sequence[Tool]
