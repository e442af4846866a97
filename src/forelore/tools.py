"""What an MCP profile and its replies are made of, apart from the SDK that serves them."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from forelore.access.standpoint import Standpoint
from forelore.context import Context
from forelore.models.counters import byte_length, count_tokens
from forelore.records import Effect

_WHOLE = 10_000
_MOST_OF_A_CUT_LIST = 100
_LONGEST_TOKEN = 12
"""In characters, on average. A text that is longer than that allows need not be counted."""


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


def fitted(result: Any, budget: int, cut: Callable[[Any, int], str]) -> str:
    """The fullest JSON of a result within a token budget, or "" if there is none.

    `cut` writes the result with at most so many items in a list.
    """

    def is_over(text: str) -> bool:
        if byte_length(text) <= budget:  # Loading the tokenizer takes a quarter of a second.
            return False
        return len(text) > _LONGEST_TOKEN * budget or count_tokens(text) > budget

    if not is_over(whole := cut(result, _WHOLE)):
        return whole
    sizes = range(_MOST_OF_A_CUT_LIST + 1)
    too_many = bisect_left(sizes, True, key=lambda items: is_over(cut(result, items)))
    return cut(result, too_many - 1) if too_many else ""
