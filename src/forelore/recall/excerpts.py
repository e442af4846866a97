"""The part of a text that best matches a query, for when the whole does not fit.

It is apart from `budget` because it reads words, which a file's hook has no need to load.
"""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise

from forelore import terms

Span = tuple[int, int]

_SENTENCE_END = r"[.!?]\s+|[。！？]\s*|\n\s*"
_WORD_END = rf"\s+|[{terms.UNSPACED}]|\S{{40}}"


def excerpt(
    text: str, within: Span, wanted: set[str], fits: Callable[[Span], bool], *, mid_sentence: bool
) -> Span | None:
    """Whole sentences around the best one, as a cut can turn a statement into its opposite.

    With `mid_sentence`, words around the best match if not even that sentence fits.
    """
    sentences = _pieces(text, within, _SENTENCE_END)
    best = _best(text, sentences, wanted, reach=0)
    if found := _widest(sentences, best, fits):
        return found
    if not mid_sentence:
        return None
    words = _pieces(text, sentences[best], _WORD_END)
    return _widest(words, _best(text, words, wanted, reach=6), fits)


def _pieces(text: str, within: Span, ends: str) -> list[Span]:
    start, stop = within
    found = re.compile(ends).finditer(text, start, stop)
    return list(pairwise(sorted({start, stop, *(match.end() for match in found)}))) or [within]


def _best(text: str, pieces: list[Span], wanted: set[str], reach: int) -> int:
    """The piece that has, with those within reach, most of the wanted terms that are rare here."""
    if not wanted:
        return 0
    held = [terms.content_terms(text[start:stop]) & wanted for start, stop in pieces]
    spread = Counter(term for found in held for term in found)

    def worth(place: int) -> tuple[float, float]:
        near = set().union(*held[max(place - reach, 0) : place + reach + 1])
        own = sum(1 / spread[term] for term in held[place])
        return sum(1 / spread[term] for term in sorted(near)) * bool(own), own

    return max(range(len(pieces)), key=worth)


def _widest(pieces: list[Span], centre: int, fits: Callable[[Span], bool]) -> Span | None:
    def span(count: int) -> Span:
        first = min(max(centre - (count - 1) // 2, 0), len(pieces) - count)
        return pieces[first][0], pieces[first + count - 1][1]

    low, high = 0, len(pieces)
    while low < high:
        count = (low + high + 1) // 2
        low, high = (count, high) if fits(span(count)) else (low, count - 1)
    return span(low) if low else None


def opening(text: str, fits: Callable[[str], bool]) -> str:
    """As many words from the start as fit."""
    if fits(text):
        return text
    words = _pieces(text, (0, len(text)), _WORD_END)
    span = _widest(words, 0, lambda span: fits(f"{text[: span[1]].rstrip()}…"))
    return f"{text[: span[1]].rstrip()}…" if span else ""


def ending(text: str, fits: Callable[[str], bool]) -> str:
    """As many words from the end as fit."""
    words = _pieces(text, (0, len(text)), _WORD_END)
    span = _widest(words, len(words) - 1, lambda span: fits(text[span[0] :]))
    return text[span[0] :] if span else ""
