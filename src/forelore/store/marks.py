"""Knowing an erased passage again, from what cannot give its text away.

A full hash would confirm a guess, and a PIN in a known sentence takes 10,000 guesses. So a mark
holds only the lengths of a sentence's words and one byte of their letters: one in 256 of all
sentences of that shape has it. The byte is a sum over the words, so that every mark that covers a
word tells the same about it. Being so weak, a mark counts only together with where it is found.
"""

import re
import unicodedata
import zlib
from collections.abc import Container, Iterator, Mapping
from typing import Any, NamedTuple

ENGRAM_ID = "engram_id"
"""The entry of `metadata` that names the note that a memory was imported from."""

_MOST_MARKS = 2000
_WORD = re.compile(r"\w+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n[ \t]*\n\s*")
_LINE_END = re.compile(r"\n")


class Piece(NamedTuple):
    """A sentence or a line. Sentences survive rewrapping; lists, tables and code have lines."""

    start: int
    stop: int
    words: int
    mark: str


def pieces(text: str) -> Iterator[Piece]:
    for boundary in (_SENTENCE_END, _LINE_END):
        start = 0
        for stop in (*(found.end() for found in boundary.finditer(text)), len(text)):
            if words := _WORD.findall(unicodedata.normalize("NFC", text[start:stop]).casefold()):
                shape = zlib.crc32(repr([len(word) for word in words]).encode()) & 0xFFFFFF
                letters = sum(zlib.crc32(word.encode()) for word in words) & 0xFF
                yield Piece(start, stop, len(words), f"{shape:06x}{letters:02x}")
            start = stop


def of(text: str) -> str:
    return " ".join(sorted({piece.mark for piece in pieces(text)})[:_MOST_MARKS])


def without(text: str, marks: Container[str]) -> str:
    kept, reached = [], 0
    for piece in sorted(piece for piece in pieces(text) if piece.mark in marks):
        kept.append(text[reached : piece.start])
        reached = max(reached, piece.stop)
    left = "".join([*kept, text[reached:]]).strip()
    return left if _WORD.search(left) else ""


def origin(row: Mapping[str, Any]) -> str:
    """Where an imported memory came from, as `NAME:POSITION`. Empty for what someone said."""
    if row["document"].startswith("src_"):
        return f"{name(row['document'])}:{row['position']}"
    if ENGRAM_ID in row["metadata"]:
        return f"{name(ascii((row['metadata'][ENGRAM_ID], row['valid_from'])))}:0"
    return ""


def name(document: str) -> str:
    """Two bytes, since a file's name may be as private as its text."""
    return f"{zlib.crc32(document.encode()) & 0xFFFF:04x}"
