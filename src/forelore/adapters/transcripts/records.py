"""A past session in no host's words, and how one is put together from rows."""

import os
import re
from collections import OrderedDict, deque
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from forelore.adapters.adapter import MOST_FILES

MOST_TEXT = 50_000
"""Characters of a prompt, an answer or a summary."""
MOST_TURNS = 5_000
"""Of a longer session the latest are kept, and the others count as skipped."""
_MOST_IDS = 100_000


class Turn(NamedTuple):
    at: float
    prompt: str
    """The user's own words."""
    answer: str
    """The final message, but not one that a stop hook has asked for. Empty if it was broken off."""
    read: tuple[str, ...]
    edited: tuple[str, ...]
    """Absolute paths."""
    cwd: str
    branch: str
    """Empty where the host does not say."""


class Transcript(NamedTuple):
    session: str
    """The `session_id` of its hooks."""
    turns: list[Turn]
    summary: str
    """That of the last compaction."""
    summary_at: float
    skipped: int
    """Rows that are malformed, too long or of an unknown kind."""


class Source(NamedTuple):
    host: str
    path: Path
    kind: Literal["transcript", "memory"]


class Seen:
    """The ids of the latest rows, since hosts write some rows again."""

    def __init__(self) -> None:
        self._ids: OrderedDict[int, None] = OrderedDict()

    def __contains__(self, name: str) -> bool:
        return bool(name) and hash(name) in self._ids

    def add(self, name: str) -> None:
        self._ids[hash(name)] = None
        if len(self._ids) > _MOST_IDS:
            self._ids.popitem(last=False)


class Conversation:
    """What happens while no turn is open belongs to none, and is dropped."""

    def __init__(self) -> None:
        self.session = self.cwd = self.branch = ""
        self.skipped = 0
        self._turns: deque[Turn] = deque(maxlen=MOST_TURNS)
        self._turn: Turn | None = None
        self._message, self._settled = "", False
        self._summary = "", 0.0

    def ask(self, at: float, prompt: str) -> None:
        if prompt:
            self.end_turn()
            self._turn = Turn(at, _kept(prompt), "", (), (), self.cwd, self.branch)

    def say(self, message: str, *, continued: bool = False) -> None:
        """It is the answer unless a tool call or another message follows."""
        if message.strip() and not self._settled:
            before = self._message if continued else ""
            self._message = _kept(f"{before}\n{message}".strip())

    def call(self) -> None:
        self._message = ""

    def settle(self) -> None:
        """The agent has answered. What it says next is to a hook."""
        if self._turn and self._message:
            self._turn, self._settled = self._turn._replace(answer=self._message), True

    def reopen(self) -> None:
        """Work that the turn left running has reported, so a better answer may follow."""
        self._settled = False

    def note_read(self, paths: Iterable[str]) -> None:
        if self._turn:
            self._turn = self._turn._replace(read=self._joined(self._turn.read, paths))

    def note_edited(self, paths: Iterable[str]) -> None:
        if self._turn:
            self._turn = self._turn._replace(edited=self._joined(self._turn.edited, paths))

    def summarise(self, at: float, summary: str) -> None:
        if summary:
            self._summary = _kept(summary), at

    def end_turn(self) -> None:
        self.settle()
        if self._turn:
            self.skipped += len(self._turns) == MOST_TURNS
            self._turns.append(self._turn)
        self._turn, self._message, self._settled = None, "", False

    def transcript(self) -> Transcript:
        self.end_turn()
        return Transcript(self.session, list(self._turns), *self._summary, self.skipped)

    def _joined(self, known: tuple[str, ...], paths: Iterable[str]) -> tuple[str, ...]:
        new = (_kept(os.path.normpath(Path(self.cwd, path))) for path in paths if path)
        return tuple(dict.fromkeys([*known, *new]))[:MOST_FILES]


def _kept(words: str) -> str:
    """Hosts cut text in the middle of a surrogate pair, and such a half cannot be stored."""
    if len(words) > MOST_TEXT:
        # The tags stay, so that what is left of a private part is still known for one.
        half = MOST_TEXT // 2
        tags = re.findall(r"(?i)</?private>", words[half - 9 : 9 - half])[:100]
        words = "\n".join([words[: half - 9], *tags, words[9 - half :]])
    return words.encode(errors="replace").decode()
