"""From a document's structure to passages of a size that is worth recalling on its own."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from forelore.errors import ValidationError
from forelore.guards import secrets
from forelore.text import shorten

MAX_PASSAGES = 10_000

_SMALL, _LARGE = 700, 1_600
UNCUT = 2_200
"""A block, such as a listing or a part of a table, stays whole up to this size."""
_BREAKS = tuple(map(re.compile, (r"\n\s*\n", r"\n", r"[.!?;]\s+|[。！？]", r"\s+")))
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Section(NamedTuple):
    """Blocks that belong together: those under one heading, on one page or in one sheet."""

    blocks: Sequence[str]
    headings: tuple[str, ...] = ()
    place: str = ""
    """Where a reader finds it, if not under its heading: `page 3`, `sheet Prices`."""
    joint: str = "\n\n"


class Parsed(NamedTuple):
    sections: list[Section]
    title: str = ""
    tags: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    warning: str = ""
    """What part of the file could not be read."""


class Passage(NamedTuple):
    text: str
    section: Section
    redacted: bool

    def title(self, document_title: str) -> str:
        names = dict.fromkeys(filter(None, (document_title, *self.section.headings)))
        return shorten(storable(" › ".join(names)), 300)

    def citation(self, path: str) -> str:
        place, headings = self.section.place, self.section.headings
        where = f", {place}" if place else f" § {headings[-1]}" if headings else ""
        return shorten(storable(path + where), 900)


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def cut(sections: Iterable[Section]) -> list[Passage]:
    passages = []
    for section in sections:
        for passage in _pack(section):
            passages.append(passage)
            if len(passages) > MAX_PASSAGES:
                raise ValidationError(f"It has over {MAX_PASSAGES:,} passages. Split it up.")
    return passages


def paragraphs(text: str) -> list[str]:
    return [block.strip("\n") for block in re.split(r"\n[ \t]*\n", text) if block.strip()]


def grouped(blocks: Iterable[str], most: int = _LARGE) -> Iterator[list[str]]:
    """Runs of blocks. Their text chooses where a run ends, so that an edit moves few ends."""
    run: list[str] = []
    size = 0
    for block in blocks:
        if size + len(block) > min(most, _LARGE) and size > (_SMALL // 4 if most == _LARGE else 0):
            yield run
            run, size = [], 0
        run.append(block)
        size += len(block) + 1
        # A block that ends in a colon introduces the next one.
        chosen = zlib.crc32(block.encode(errors="replace")) % 500 < len(block)
        if size >= _SMALL and chosen and not block.endswith(":"):
            yield run
            run, size = [], 0
    if run:
        yield run


def _pack(section: Section) -> Iterator[Passage]:
    blocks = [storable(block) for block in section.blocks if block.strip()]
    # The guard recognises a credential only in one piece, so it goes before any cut.
    if any("PRIVATE KEY" in block for block in blocks):
        blocks = [section.joint.join(blocks)]
    safe = [secrets.redact(block) if len(block) > UNCUT else block for block in blocks]
    for run in grouped(piece for block in safe for piece in _pieces(block)):
        text = section.joint.join(run).strip()
        if any(map(str.isalnum, text)):
            yield Passage(text, section, safe != blocks and secrets.REDACTED in text)


def _pieces(block: str) -> Iterator[str]:
    start = 0
    while len(block) - start > UNCUT:
        window = start + _LARGE // 2, start + _LARGE
        ends = ([found.end() for found in mark.finditer(block, *window)] for mark in _BREAKS)
        end = next(filter(None, ends), window)[-1]
        yield block[start:end].rstrip()
        start = end
    yield block[start:]
