"""What a page is made of, whatever its format, and how that becomes sections of Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from forelore.documents.formats import scripts, tables
from forelore.documents.formats.tables import Cell
from forelore.documents.passages import Parsed, Section

_LONG_HEADING = 200
_LONG_CELL = 1_500
_DEEPEST_INDENT = 8


class Heading(NamedTuple):
    level: int
    text: str


class Table(NamedTuple):
    grid: tables.Grid
    header_rows: int
    """0 if the format does not say."""


Block = str | Heading | Table
Script = Literal["", "raised", "lowered"]


class Span(NamedTuple):
    """A stretch of a paragraph."""

    text: str
    script: Script = ""
    is_struck: bool = False


class Box(NamedTuple):
    """A table's cell as the format gives it."""

    blocks: list[Block]
    row: int
    column: int


class Outline:
    """Collects blocks under the headings that they follow."""

    def __init__(self) -> None:
        self._levels: dict[int, str] = {}
        self._blocks: list[str] = []
        self._sections: list[Section] = []
        self._title = ""

    def heading(self, level: int, text: str) -> None:
        self._close(level)
        name = " ".join(text.split())
        if level == 1 and not (self._title or self._levels):
            self._title = name[:1_000]
        above = {n: one for n, one in self._levels.items() if n < level}
        self._levels = above | {level: name[:1_000]}
        # A title is cut short, and a paragraph may have been styled as a heading.
        if len(name) > _LONG_HEADING:
            self._blocks.append(name)

    def add(self, *blocks: Block) -> None:
        for block in blocks:
            if isinstance(block, Heading):
                self.heading(*block)
            elif isinstance(block, Table):
                self._blocks += tables.pipe_tables(*block)
            elif block.strip():
                self._blocks.append(block)

    def parsed(self) -> Parsed:
        self._close(0)
        return Parsed(self._sections, self._title)

    def _close(self, next_level: int) -> None:
        headings = tuple(filter(None, self._levels.values()))
        # A heading with nothing under it, as on a slide, is itself what the document says.
        if not self._blocks and headings and next_level <= max(self._levels):
            self._blocks.append(headings[-1])
        if self._blocks:
            self._sections.append(Section(self._blocks, headings))
        self._blocks = []


def outlined(blocks: Iterable[Block]) -> Parsed:
    outline = Outline()
    outline.add(*blocks)
    return outline.parsed()


def script(is_raised: object, is_lowered: object) -> Script:
    return "raised" if is_raised else "lowered" if is_lowered else ""


def joined(spans: Iterable[Span]) -> str:
    runs = groupby((span for span in spans if span.text), lambda span: span.is_struck)
    marked: list[Span] = []
    for is_struck, run in runs:
        own = list(run)
        if is_struck and (core := (text := _scripted(own)).strip()):
            is_shifted = len({span.script for span in own}) == 1
            own = [Span(text.replace(core, f"~~{core}~~", 1), own[0].script if is_shifted else "")]
        marked += own
    return _scripted(marked)


def _scripted(spans: Iterable[Span]) -> str:
    runs = groupby((span for span in spans if span.text), lambda span: span.script)
    merged = [Span("".join(span.text for span in run), shift) for shift, run in runs]
    # With nothing on the line beside it, it is only small print.
    if sum(bool(span.text.strip()) for span in merged) < 2:
        return "".join(span.text for span in merged)
    parts = [""]
    for at, (text, shift, _) in enumerate(merged, 1):
        after = merged[at].text if at < len(merged) else ""
        if shift == "raised":
            text = scripts.raised(text, parts[-1], after)
        parts.append(scripts.lowered(text, after) if shift == "lowered" else text)
    return "".join(parts)


def flat(blocks: Iterable[Block]) -> str:
    """On one line, as in a table's cell."""
    texts = (
        f"({' / '.join(tables.inner_rows(*block))})" if isinstance(block, Table) else _text(block)
        for block in blocks
    )
    return " ".join(" ".join(texts).split())


def table(boxes: Sequence[Sequence[Box | None]], header_rows: int) -> list[Block]:
    """A box stands in each place that it spans. What only lays out a page gives its contents."""
    own = {box[1:]: box for row in boxes for box in row if box}
    cells = {place: Cell(flat(box.blocks), *place) for place, box in own.items()}
    filled = [cell for cell in cells.values() if cell.text]
    is_layout = not header_rows and (
        len({cell.column for cell in filled}) < 2
        or (len({cell.row for cell in filled}) < 2 and len(boxes) < 2)
        or (len(filled) < 10 and any(len(cell.text) > _LONG_CELL for cell in filled))
        or any(isinstance(b, Heading) and len(x.blocks) > 2 for x in own.values() for b in x.blocks)
    )
    if is_layout or not filled:
        return [block for box in own.values() for block in box.blocks]
    grid = [
        [cells[box[1:]] if box else Cell("", down, across) for across, box in enumerate(row)]
        for down, row in enumerate(boxes)
    ]
    return [Table(grid, header_rows)]


def item(marker: str, blocks: Sequence[Block], depth: int) -> list[Block]:
    """An item of a list. Tables and headings in it stay what they are."""
    indent = "\n  " if depth < _DEEPEST_INDENT else "\n"
    found = list(runs(blocks))
    lead = [f"{marker} {found.pop(0)}"] if found and isinstance(found[0], str) else []
    return [*(text.replace("\n", indent) for text in lead), *found]


def runs(blocks: Iterable[Block]) -> Iterator[Block]:
    """With texts that follow each other as the lines of one."""
    for is_text, run in groupby(blocks, lambda block: isinstance(block, str)):
        found = list(run)
        yield from ["\n".join(map(str, found))] if is_text else found


def quoted(blocks: Iterable[Block]) -> list[Block]:
    return [re.sub(r"(?m)^(?!> )", "> ", b) if isinstance(b, str) else b for b in blocks]


def fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
    lines = code.rstrip().lstrip("\n")
    return f"{fence}\n{lines}\n{fence}" if lines else ""


def numeral(number: int, style: str) -> str:
    """`style` is that of HTML's lists: 1, a, A, i or I."""
    text = ""
    if style in ("a", "A") and 0 < number < 4_000:
        while number:
            number, rest = divmod(number - 1, 26)
            text = chr(ord("a") + rest) + text
    elif style in ("i", "I") and 0 < number < 4_000:
        worths = (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1)
        signs = ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i")
        for worth, sign in zip(worths, signs, strict=True):
            times, number = divmod(number, worth)
            text += sign * times
    return (text.upper() if style.isupper() else text) or str(number)


def _text(block: str | Heading) -> str:
    return block.text if isinstance(block, Heading) else block
