"""Knowing a line again after another reader has written it differently."""

import re
import unicodedata
from collections.abc import Iterable

_RULE = re.compile(r"\|[-|: ]*-[-|: ]*")
# An address, a tag, a note's mark or an item's number.
_MARKUP = re.compile(r"\]\([^()]*\)|</?(?:a|br)\b[^<>]*>|\[\^\d+\]|^\W*\w{1,4}\\?[.)] ")


class Lines:
    """Those of some passages."""

    def __init__(self, texts: Iterable[str]) -> None:
        passages = [text.split("\n") for text in texts]
        lines = [line for own in passages for line in own]
        self._whole = set(map(_letters, lines))
        self._run = "".join(map(_letters, lines))
        self._rows = list(filter(None, map(_cells, lines)))
        self._words = [{word for line in own for word in _words(line)} for own in passages]

    def fit(self, line: str) -> int:
        """From 4 for the same line, over a part of one and a row with other cells, to 1 for a
        passage that has all its words."""
        if not (letters := _letters(line)):
            return 0
        if letters in self._whole:
            return 4
        if len(letters) > 15 and letters in self._run:
            return 3
        cells, words = _cells(line), set(_words(line))
        if len(cells) > 1 and any(
            cells <= row or (len(row) > 1 and row <= cells) for row in self._rows
        ):
            return 2
        return int(any(words <= own for own in self._words))


def without(text: str, gone: Lines, kept: Lines) -> str:
    """Without the lines that are more like those which are gone. A header follows its rows."""

    def stays(line: str) -> bool:
        return not (fit := gone.fit(line)) or kept.fit(line) >= fit

    blocks = []
    for block in text.split("\n\n"):
        lines = block.split("\n")
        start = 2 if len(lines) > 2 and _RULE.fullmatch(lines[1]) else 0
        rest = list(filter(stays, lines[start:]))
        if len(rest) == len(lines) - start or re.search(r"\w", "".join(rest)):
            blocks.append("\n".join([*lines[:start], *rest]))
    left = "\n\n".join(blocks).strip()
    return left if re.search(r"\w", left) else ""


def _words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", _MARKUP.sub("", text)).casefold()
    return re.findall(r"[^\W_]+", re.sub(r"[\^_]\(?", "", plain))


def _letters(text: str) -> str:
    return "".join(_words(text))


def _cells(line: str) -> set[str]:
    """The values of a table's row, without the names that a line may give them."""
    if line.startswith("|"):
        return set(map(_letters, line.split("|"))) - {""}
    cells = line.split("; ")
    return {_letters(cell.split(": ", 1)[-1]) for cell in cells} - {""} if cells[1:] else set()
