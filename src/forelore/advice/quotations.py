"""What may be quoted of a commit's message or a page: whole sentences, and nothing else."""

import re
from collections.abc import Collection

from forelore.capture.dialogue.prose import sentences, telling_terms

_LINK = re.compile(r"\[([^\]\n]{1,200})\]\([^)\s]{1,500}\)")
_FOOTNOTE = re.compile(r"(?m)^(\[\^?\d\]):? ")
_ADDRESS = re.compile(r"\bhttps?://")
_WRAPPED = re.compile(r"(?<=\S)[ \t]*+\n(?![ \t]*+(?:[-*+#|>\n]|\d+[.)] |```))[ \t]*+")
_CODE = re.compile(r"(?m)^(?: {4}|\t|>).*\n?")
_LEAST_WORDS = 4
_READ = 6_000


def passage(text: str, wanted: Collection[str], most: int) -> str:
    """A run of sentences of at most so many characters: from the start if that reaches the one
    with most of the wanted terms, and else from that one. Empty if no sentence is fit to quote."""
    prose = _WRAPPED.sub(" ", _LINK.sub(r"\1", _CODE.sub("\n", text[:_READ])))
    for mark in set(_FOOTNOTE.findall(text)):
        prose = prose.replace(f" {mark}", "").replace(mark, "")
    found = [one.text for one in sentences(prose) if _stands_alone(one.text)]
    found = [one + "." * one[-1].isalnum() for one in found if len(one) < most]
    if not found:
        return ""
    best = max(range(len(found)), key=lambda at: len(telling_terms(found[at]).intersection(wanted)))
    start = 0 if len(" ".join(found[: best + 1])) <= most else best
    end = next(n for n in range(len(found), start, -1) if len(" ".join(found[start:n])) <= most)
    return " ".join(found[start:end])


def _stands_alone(sentence: str) -> bool:
    """One that leads up to a list, code or an address says nothing without it."""
    is_long = len(sentence.split()) >= _LEAST_WORDS or not sentence.isascii()
    return is_long and not sentence.endswith(":") and not _ADDRESS.search(sentence)
