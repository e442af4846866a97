"""An offer: one thing that could be said, with the chance that it helps."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from forelore.capture.mutes import PROMPT
from forelore.records import Memory
from forelore.sessions.journal import Source
from forelore.store.captured.advice import Item

LEAST = 0.2
"""An offer with a lower chance is never said."""
WRITTEN = 0.9
"""The chance of what someone wrote down for this very place or action. History has no such notes
to fit it on."""
MATCHED = 0.6
"""The same, of a stored text that has cleared its own source's test of bearing on the task."""

Claim = tuple[str, str]
"""A kind of thing that the journal counts as told, and its name."""


class Offer(NamedTuple):
    source: Source
    subjects: Sequence[str]
    """The paths or ids that it is about. There is one, unless it quotes several texts together."""
    text: str
    chance: float
    claims: Sequence[Claim] = ()
    """It is said only if the first is new. All of them then count as told."""
    heading: str = ""
    root: Path | None = None
    """The checkout that its paths start from."""
    files: Sequence[str] = ()
    notes: Sequence[Memory] = ()
    """Those that it quotes, for the receipt."""
    once_delivered: Callable[[], object] | None = None
    section: str = ""
    """A heading above several checkouts."""
    place: str = PROMPT
    """The file or the moment that has brought it up, which is where it can be muted."""
    why: str = ""
    """For the user, who may ask later. It quotes nothing."""
    commits: Sequence[str] = ()
    """Those that bear it out."""
    quotes: Sequence[str] = ()
    """The ids of all whose words it has, besides its subjects and notes."""
    parts: Sequence[Item] = ()
    """For the record, where it is made of several things that can each be muted."""


def is_tellable(memory: Memory) -> bool:
    """Hosts load rules files by themselves."""
    return memory["provenance"]["kind"] != "rules"


def quoted_ids(memory: Memory) -> list[str]:
    """A memory is said with the words of the one that may outdate it."""
    return [memory["id"], *(one["id"] for one in memory.get("followed_by", ()))]
