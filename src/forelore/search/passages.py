"""Cutting a memory into passages that a sentence model can read whole, and describing each."""

import re
import zlib
from collections.abc import Sequence

from forelore import terms
from forelore.store.search_index import Passage

MAX_BYTES = 1_000

# What a passage holds, as bits. A question that asks "when" prefers one that tells a time.
ASKS, TELLS_TIME, TELLS_NUMBER, HAS_OWN_STEMS = 1, 2, 4, 8

_STATEMENT = 12
_BREAKS = tuple(
    re.compile(pattern) for pattern in (r"\n\s*\n", r"[.!?]\s+|[。！？]", r"\n", r"\s+")
)
_UNITS = "day|night|week|weekend|month|quarter|year|sprint|summer|winter|spring|autumn|fall"
_TIME = re.compile(
    rf"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:19|20)\d\d|\d\d?:\d\d"
    rf"|(?:last|next|this|past|every) (?:\w+ )?(?:{_UNITS})s?|(?:day|week|month|year)s"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)days?|january|february|march|april|june|july"
    r"|august|september|october|november|december)\b",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|twice|second|third|dozen)\b",
    re.IGNORECASE,
)


def passages(title: str, content: str, keywords: Sequence[str]) -> list[Passage]:
    return [_describe(title, content[a:z], keywords, a) for a, z in cut(content)]


def cut(text: str) -> list[tuple[int, int]]:
    """Spans that cover the text. They end at a paragraph or sentence, or else they overlap."""
    spans: list[tuple[int, int]] = []
    start = 0
    while True:
        window = text[start : start + MAX_BYTES].encode()[:MAX_BYTES].decode(errors="ignore")
        if start + len(window) >= len(text):
            return [*spans, (start, len(text))]
        size, clean = _break(window)
        spans.append((start, start + size))
        if not clean:
            overlap = size - size // 8
            size = window.find(" ", overlap, size - 1) + 1 or overlap
        start += size


def embedded_text(title: str, text: str, keywords: Sequence[str]) -> str:
    return "\n".join(filter(None, (title[:200], text, ", ".join(keywords)[:200])))


def subject_code(term: str) -> int:
    return zlib.crc32(term.encode())


def _break(window: str) -> tuple[int, bool]:
    for rank, pattern in enumerate(_BREAKS):
        if ends := [match.end() for match in pattern.finditer(window, len(window) // 2)]:
            return ends[-1], rank < 2
    return len(window), False


def _describe(title: str, text: str, keywords: Sequence[str], start: int) -> Passage:
    labels = " ".join([title, *keywords])
    found, stems = list(terms.split(text)), terms.own_stems(f"{labels} {text}")
    words = [term for term in found if term.kind != "stop"]
    traits = (
        ASKS * ("?" in text or "？" in text)
        | TELLS_TIME * bool(_TIME.search(text))
        | TELLS_NUMBER * bool(_NUMBER.search(text))
        | HAS_OWN_STEMS * bool(stems)
    )
    subject = 0
    # A short statement opens with what it is about, and a line of dialogue with who speaks.
    if words and words[0] in found[:2] and (len(words) <= _STATEMENT or ": " in text[:40]):
        subject = subject_code(words[0].text)
    indexed = terms.indexed(found, labels, stems)
    return Passage(start, start + len(text), len(words), traits, subject, indexed)
