"""Whether a change seems to break a rule, for a reader who will hold a wrong warning against it.

An agent is reminded of a rule at the slightest sign, since it can tell whether that applies.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from forelore.capture.dialogue.topics import concern
from forelore.code.paths import is_prose

# What these make an exception of cannot be seen in one file's lines.
_CONDITION = re.compile(
    r"(?i)\b(?:outside|except|unless|without|other than|apart from|by hand|manually|directly"
    r"|only|if|when|until|before|after)\b"
)
_PLACE = re.compile(r"(?i)\b(?:in|under|inside|within) +(?:the +)?`?([\w.*/-]*(?:/[\w.*-]*|\.\w+))")
_OF_A_FILE = re.compile(r"(?i)\b(?:edit|modif|chang|touch|commit|delet|remov|renam|add)\w* ")


class Breach(NamedTuple):
    line: int
    """0 if it is the file as such."""
    is_plain: bool
    """The rule has no condition under which this would be fine."""


def breach_of(rule: str, path: str, added: Mapping[int, str], *, is_placed: bool) -> Breach | None:
    """`added` are the new lines by number. A rule that `is_placed` is known to be on this file."""
    parts = re.split(r"(?<=[.!:;])\s", rule)
    is_plain = not any(_CONDITION.search(part) for part in parts if _is_ban(part))
    places = [place.strip("*/").removeprefix("./") for place in _PLACE.findall(rule)]
    is_here = is_placed or not places or any(place in path for place in places)
    if is_here and not is_prose(path) and _breaks(rule, "\n".join(added.values())):
        return Breach(next((at for at, line in added.items() if _breaks(rule, line)), 0), is_plain)
    if _OF_A_FILE.search(rule) and concern(rule, paths=[path]) == "breaks":
        return Breach(0, is_plain)
    return None


def _breaks(rule: str, written: str) -> bool:
    return concern(rule, written=written) == "breaks"


def _is_ban(sentence: str) -> bool:
    """The reasons that follow a rule have such words too."""
    return bool(re.search(r"(?i)\b(?:never|not|no|avoid)\b|n['’]t\b", sentence))
