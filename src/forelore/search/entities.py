"""The people, services, files and symbols that a text names.

The entity graph is not stored: an entity's memories are the ones that hold its terms, so the
graph follows visibility and erasure without any upkeep.
"""

import re
from typing import Literal, NamedTuple

from forelore.terms import STOP_WORDS

Kind = Literal["name", "service", "file", "symbol"]

_SERVICES = "service|module|team|cluster|queue|database|table|package|server|worker|job|topic|api"
_ENDINGS = "py|[cm]?[jt]sx?|go|rs|java|kt|rb|c|h|cpp|cs|sh|sql|tf|md|json|toml|ya?ml"
_ENTITY = re.compile(
    rf"""(?<![\w./-])(?:
      (?P<file>(?:[\w.-]{{1,80}}/){{1,12}}[\w-]{{1,80}}\.[A-Za-z]\w{{0,9}}
        | [\w-]{{2,80}}\.(?:{_ENDINGS}))
    | (?P<symbol>[A-Za-z_]\w{{0,80}}(?:(?:\.|::)\w{{1,80}}){{0,6}}(?=\(\))
        | _{{0,2}}[A-Za-z][A-Za-z0-9]{{0,40}}(?:(?:_|::)[A-Za-z0-9]{{1,40}}){{1,12}}
        | [A-Za-z][a-z0-9]{{1,40}}(?:[A-Z][a-z0-9]{{1,40}}){{1,12}})
    | (?P<service>[a-z][a-z0-9]{{0,40}}(?:-[a-z0-9]{{1,40}}){{0,6}}
          (?:-(?:\d{{1,4}}|svc|db|{_SERVICES})(?:\.[a-z]{{2,20}}){{0,4}} | (?=\ (?:{_SERVICES})\b)))
    | (?P<name>[A-ZÀ-ÖØ-ÞА-Я][^\W_]{{1,40}})
    )(?![\w-])""",
    re.VERBOSE,
)
_SENTENCE_START = re.compile(r"(?:^|[.!?:\n][\s\"'(*-]*)$")
# What follows a name that opens a sentence, and seldom follows another opening word.
_AS_SUBJECT = re.compile(r"['’]s\b|:| (?!(?:is|was|has)\b)[a-z]{2,}(?:s|ed)\b")
_CALENDAR = re.compile(
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?|january|february|march|april|may|june|july"
    r"|august|september|october|november|december"
)


class Entity(NamedTuple):
    name: str
    kind: Kind
    start: int


def extract(text: str) -> list[Entity]:
    """Each entity once, in the order of the text."""
    found: dict[str, Entity] = {}
    for match in _ENTITY.finditer(text):
        name, start = match.group(), match.start()
        key = name.casefold()
        if key in found or key in STOP_WORDS or _CALENDAR.fullmatch(key):
            continue
        kind: Kind = match.lastgroup  # type: ignore[assignment]
        opens = kind == "name" and _SENTENCE_START.search(text[max(0, start - 6) : start])
        if not opens or name.isupper() or _AS_SUBJECT.match(text, match.end()):
            found[key] = Entity(name, kind, start)
    return list(found.values())
