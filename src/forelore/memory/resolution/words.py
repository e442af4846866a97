"""A text as a row of words, and where two such rows differ."""

import functools
import re
import tomllib
from collections.abc import Iterable
from importlib import resources
from typing import NamedTuple

from forelore import terms
from forelore.terms.folding import lowered

# A number, a character of a script without spaces, a word or identifier, or a sign.
_WORD = (
    rf"(?<![\w.])-?\d+(?:[.,:]\d+)*|[{terms.UNSPACED}]"
    rf"|[^\W\d{terms.UNSPACED}](?:[-./']?[^\W{terms.UNSPACED}])*|\d+|[^\s.,!'\"`。，]"
)


class Lexicon(NamedTuple):
    """`words.toml` describes these. Settings and units are stems."""

    settings: frozenset[str]
    defaults: frozenset[str]
    copulas: frozenset[str]
    bounds: list[list[str]]
    conditions: re.Pattern[str]
    now: re.Pattern[str]
    negations: frozenset[str]
    changes: re.Pattern[str]
    units: dict[str, str]


class Difference(NamedTuple):
    """Two texts around the one stretch that holds all their differences."""

    before: list[str]
    old: list[str]
    new: list[str]
    after: list[str]


def difference(old: str, new: str) -> Difference:
    ours, theirs = words_of(old), words_of(new)
    start = _shared(ours, theirs)
    end = _shared(ours[start:][::-1], theirs[start:][::-1])
    last, their_last = len(ours) - end, len(theirs) - end
    return Difference(ours[:start], ours[start:last], theirs[start:their_last], ours[last:])


@functools.lru_cache(maxsize=32)
def words_of(text: str) -> list[str]:
    """As they are spelled, but without those that only say "now"."""
    return re.findall(_WORD, lexicon().now.sub(" ", text.replace("’", "'")))


def is_number(word: str) -> bool:
    return word[-1].isdecimal() and word.lstrip("-")[:1].isdecimal()


def spoken(words: list[str]) -> str:
    return re.sub(
        rf"(?<=[{terms.UNSPACED}]) | (?=[{terms.UNSPACED}%])|(?<=[$€£#]) ", "", " ".join(words)
    )


def stems(words: Iterable[str]) -> set[str]:
    return terms.content_terms(spoken(list(words)))


@functools.cache
def lexicon() -> Lexicon:
    text = resources.files(__package__).joinpath("words.toml").read_text(encoding="utf-8")
    table = tomllib.loads(text)
    return Lexicon(
        settings=_telling(table["settings"]),
        defaults=_telling(table["defaults"]),
        copulas=frozenset(table["copulas"].split()),
        bounds=[phrase.split() for phrase in table["bounds"]],
        conditions=_any_of(table["conditions"].split()),
        now=_any_of(["from now on", *table["now"].split()]),
        negations=frozenset(table["negations"].split()),
        changes=_any_of(table["changes"]),
        units={one: kind for kind, listed in table["units"].items() for one in _telling(listed)},
    )


def _telling(words: str) -> frozenset[str]:
    """A word of several characters is known by its first two."""
    return frozenset(
        next(term.text for term in terms.split(word) if term.kind != "character")
        for word in words.split()
    )


def _any_of(phrases: list[str]) -> re.Pattern[str]:
    spaced = (
        p if re.match(f"[{terms.UNSPACED}]", p) else rf"(?<![\w.-]){p}(?![\w(-])" for p in phrases
    )
    return re.compile("|".join(spaced), re.IGNORECASE)


def _shared(ours: list[str], theirs: list[str]) -> int:
    pairs = enumerate(zip(ours, theirs, strict=False))
    return next((at for at, (a, b) in pairs if not _same(a, b)), min(len(ours), len(theirs)))


def _same(one: str, other: str) -> bool:
    """Only a first letter's case says nothing: "MB" is not "Mb", nor "-v" "-V"."""
    return one == other or (
        len(one) > 1 and one[1:] == other[1:] and lowered(one) == lowered(other)
    )
