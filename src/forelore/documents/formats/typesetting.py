"""What the places of a PDF page's letters say: what is raised or lowered, and what is a table."""

import ctypes
import re
from bisect import bisect, bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

from pypdfium2 import raw

from forelore.documents.formats import blocks, tables
from forelore.documents.formats.blocks import Span
from forelore.documents.passages import Section, paragraphs

_BREAK = "\ufffe"
"""The library's sign for a hyphen at the end of a line. It has U+0002 for that too."""
_UNPRINTED = {2: _BREAK, 13: ""}
_WORD = re.compile(rf"[\w{_BREAK}-]+")
_ITEM = re.compile(r"\W{1,2}|[(\[]?(?:\d{1,3}(?:\.\d+)*|[a-zA-Z]|[ivx]+)[.)\]]?")
_PHRASE = 30
"""The length of a cell that is no line of running text."""
_MAY_BE_SHIFTED = re.compile(r"(?<=[\w)])(?: |\r\n)?([-−+]?\d|(?<=\d)[^\W\d])")
_MOST_LINES = 300
_GUTTER = 0.6
"""Of a line's height. No space between words is so wide."""


class _Place(NamedTuple):
    left: float
    right: float
    base: float
    size: float


class _Stretch(NamedTuple):
    """Words that stand together on a line."""

    start: int
    end: int
    left: float
    right: float
    base: float
    size: float


_Line = list[_Stretch]


class Page:
    def __init__(self, letters: Any) -> None:
        self._letters = letters
        self._text: str = letters.get_text_range()
        # The library counts in UTF-16.
        self._wide = [one.start() for one in re.finditer("[\U00010000-\U0010ffff]", self._text)]

    def blocks(self) -> list[str]:
        found, done = [], 0
        for lines, edges in _tables(self._lines()):
            places = _places(lines, edges)
            if not places or (len(edges) == 2 and not self._has_two_columns(lines)):
                continue
            rows = []
            for numbers in _rows(lines, places):
                rows.append(row := [""] * len(edges))
                for number in numbers:
                    for one, at in zip(lines[number], places[number], strict=True):
                        row[at] += f" {self._read(one.start, one.end)}"
            found += paragraphs(self._read(done, lines[0][0].start))
            found += tables.pipe_tables(tables.grid_of(rows), 0)
            done = lines[-1][-1].end
        return found + paragraphs(self._read(done, len(self._text)))

    def _has_two_columns(self, lines: Sequence[_Line]) -> bool:
        """A list has a gutter too, as has a page of two columns, and justified text by chance."""
        pairs = [line for line in lines if len(line) == 2]
        lefts = [self._text[left.start : left.end] for left, _ in pairs]
        if all(map(_ITEM.fullmatch, lefts)) or median(map(len, lefts)) > _PHRASE:
            return False
        gutter = min(right.left for _, right in pairs) - max(left.right for left, _ in pairs)
        is_flush = any(abs(a.left - b.left) < 0.5 for (_, a), (_, b) in pairwise(pairs))
        is_brief = all(right.end - right.start <= _PHRASE for _, right in pairs)
        return gutter > _GUTTER * pairs[0][0].size and (is_flush or is_brief)

    def _place(self, at: int) -> _Place:
        letters, before = self._letters, bisect_left(self._wide, at)
        index = raw.FPDFText_GetCharIndexFromTextIndex(letters, at + before)
        x, y, box = ctypes.c_double(), ctypes.c_double(), raw.FS_RECTF()
        raw.FPDFText_GetCharOrigin(letters, index, x, y)
        raw.FPDFText_GetLooseCharBox(letters, index, box)
        return _Place(x.value, box.right, y.value, box.top - box.bottom)

    def _lines(self) -> list[_Line]:
        lines: list[_Line] = []
        before = _Place(0, 0, 0, 0)
        for word in re.finditer(r"\S+", self._text):
            first, last = self._place(word.start()), self._place(word.end() - 1)
            size = max(first.size, before.size)
            own = _Stretch(
                *word.span(), first.left, max(first.right, last.right), first.base, first.size
            )
            if not lines or abs(first.base - before.base) > 0.6 * size or first.left < before.left:
                lines.append([own])
            elif first.left - before.right > _GUTTER * size:
                lines[-1].append(own)
            else:
                lines[-1][-1] = lines[-1][-1]._replace(end=own.end, right=own.right)
            before = last
        return lines

    def _read(self, start: int, end: int) -> str:
        return blocks.joined(self._spans(start, end)).translate(_UNPRINTED)

    def _spans(self, start: int, stop: int) -> Iterator[Span]:
        """A figure is raised or lowered if it is smaller than its neighbour, and off their line."""
        text, done = self._text, start
        for found in _MAY_BE_SHIFTED.finditer(text, start + 1, stop):
            if found.start() <= done:
                continue
            line, own = self._place(found.start() - 1), self._place(found.start(1))
            near, shift = 0.15 * line.size, abs(own.base - line.base) / (line.size or 1)
            if (
                abs(own.left - line.right) > near
                or not 0.08 < shift < 0.6
                or own.size > 0.9 * line.size
            ):
                continue
            end = found.end()
            while end < stop and text[end].strip() and _is_level(self._place(end), own):
                end += 1
            yield Span(text[done : found.start()])
            yield Span(text[found.start(1) : end], "raised" if own.base > line.base else "lowered")
            done = end
            # The library takes the way back to the line for a new one.
            if (
                end + 2 < stop
                and text.startswith("\r\n", end)
                and _is_level(self._place(end + 2), line)
            ):
                done += 2
                yield Span(" " * (self._place(done).left - self._place(end - 1).right > near))
        yield Span(text[done:stop])


def unbroken(sections: list[Section]) -> list[Section]:
    """A hyphen at the end of a line may be the word's own. The rest of the document tells."""
    words = {w.lower() for one in sections for text in one.blocks for w in _WORD.findall(text)}
    hyphenates = any(_BREAK in word and word.replace(_BREAK, "") in words for word in words)

    def whole(found: re.Match[str]) -> str:
        joined, kept = found[0].replace(_BREAK, ""), found[0].replace(_BREAK, "-")
        is_plain = joined.isalpha() and joined[1:].islower() and kept.lower() not in words
        return joined if joined.lower() in words or (hyphenates and is_plain) else kept

    def mended(text: str) -> str:
        return _WORD.sub(whole, text) if _BREAK in text else text

    return [one._replace(blocks=list(map(mended, one.blocks))) for one in sections]


def _is_level(one: _Place, other: _Place) -> bool:
    return abs(one.base - other.base) < 0.02 * other.size


def _tables(lines: Sequence[_Line]) -> Iterator[tuple[Sequence[_Line], list[float]]]:
    """Runs of lines with gutters that go through them all, and where their columns start."""
    at = 0
    while at < len(lines):
        columns, end, edges = _merged([], lines[at]), at + 1, list[float]()
        for number in range(at + 1, min(at + _MOST_LINES, len(lines))) if len(columns) > 1 else ():
            wider = _merged(columns, lines[number])
            starts = [left for left, _ in wider]
            places = {bisect(starts, one.left) for one in lines[number]}
            olds = {bisect(starts, left) for left, _ in columns}
            # A line alone in its column may be a cell that wraps, but not many of them.
            if len(olds) < len(columns) or len(places) < len(lines[number]) or number > end + 5:
                break
            columns = wider
            if len(places) > 1 or (edges and starts == edges and places != {1}):
                end, edges = number + 1, starts
        if edges:
            yield lines[at:end], edges
        at = end


def _rows(lines: Sequence[_Line], places: list[list[int]]) -> list[list[int]]:
    """The lines of each row. Most programs write a cell that wraps to its end before the next."""
    bases = [line[0].base for line in lines]
    steps = [0, *(above - below for above, below in pairwise(bases))]
    openings = (
        n for n in range(1, len(lines)) if places[n][0] < places[n - 1][-1] and steps[n] > 0
    )
    pitch = min((steps[n] for n in openings), default=0)
    rows: list[list[int]] = []
    for number, base in enumerate(bases):
        row = [number]
        # What stands no higher than this line, in an earlier column, was of the same row.
        while (
            rows
            and places[rows[-1][-1]][-1] <= places[row[0]][0]
            and min(bases[n] for n in rows[-1]) < base + lines[number][0].size / 2
        ):
            row = rows.pop() + row
        goes_on = places[number][0] == places[number - 1][-1] and steps[number] < 0.9 * pitch
        rows.append(rows.pop() + row if rows and goes_on and row == [number] else row)
    return rows


def _places(lines: Sequence[_Line], edges: list[float]) -> list[list[int]] | None:
    """The column of each stretch, or `None` if it is not clear which name is over which."""
    first, *body = ([bisect(edges, one.left) - 1 for one in line] for line in lines)
    used = {at for line in body for at in line}
    if used.issuperset(first) or (used - {0}).issubset(first):
        return [first, *body]
    # A centred name may be clear of the short values below it.
    return [sorted(used), *body] if len(used) == len(first) else None


def _merged(columns: list[tuple[float, float]], line: _Line) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for left, right in sorted([*columns, *((one.left, one.right) for one in line)]):
        if merged and left <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(right, merged[-1][1])
        else:
            merged.append((left, right))
    return merged
