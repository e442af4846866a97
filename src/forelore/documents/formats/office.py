"""Documents, slides and spreadsheets, from the converter's model of them."""

import re
import struct
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby, product
from typing import Any
from xml.etree import ElementTree

import anydoc

from forelore.documents.formats import (
    blocks,
    opendocument,
    packages,
    slides,
    tables,
    word,
    workbooks,
)
from forelore.documents.formats.blocks import Block, Box, Heading, Span
from forelore.documents.formats.legacy import doc, ppt, rtf, xls
from forelore.documents.formats.packages import CLOSE, OPEN, UNTITLED, LooseCell, Package, Prepared
from forelore.documents.passages import Parsed, Section
from forelore.errors import ValidationError

_REMARK = re.compile(f"{OPEN}([^{OPEN}{CLOSE}]*){CLOSE}")
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_NUMERALS = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}


def read(data: bytes, suffix: str) -> Parsed:
    """The format is told by the content, as a file saved under another extension is common."""
    with _explained(suffix):
        package = Package(data) if data.startswith(b"PK") else None
        kind = anydoc.format_from_bytes(data) or anydoc.format_from_extension(suffix)
        prepared = _prepared(data, package, kind)
        document = anydoc.to_document(prepared.data, kind)
    writer = _Writer(document, prepared)
    if kind == "doc" and data.startswith(_COMPOUND_FILE):
        return blocks.outlined(_with_stories(writer.whole(), prepared))
    if kind in ("xlsx", "ods"):
        return Parsed(list(_sheets(document, writer, prepared)))
    parsed = blocks.outlined(writer.whole())
    extra = [Section(texts, (name,)) for name, texts in prepared.asides.items() if texts]
    return parsed._replace(sections=parsed.sections + extra, warning=prepared.warning)


def _prepared(data: bytes, package: Package | None, kind: str | None) -> Prepared:
    if package and kind in ("odt", "ods", "odp"):
        return opendocument.prepared(package, kind)
    preparers = {"docx": word.prepared, "pptx": slides.prepared, "xlsx": workbooks.prepared}
    if package and kind in preparers:
        return preparers[kind](package)
    if data.lstrip().startswith(rb"{\rtf"):
        return rtf.prepared(data)
    binary = {"doc": doc.prepared, "ppt": ppt.prepared, "xlsx": xls.prepared}
    if kind in binary and data.startswith(_COMPOUND_FILE):
        try:
            return binary[kind](data)
        except (OSError, ValueError, struct.error, IndexError) as error:
            anydoc.to_document(data)  # It may know better what is wrong.
            raise ValidationError(
                "Its formatting is damaged, so deleted or raised text could be misread. "
                "Save it again, or in a newer format."
            ) from error
    return Prepared(data, {}, has_scripts=False)


def _with_stories(found: list[Block], prepared: Prepared) -> list[Block]:
    def letters(some: list[Block]) -> str:
        return "".join(re.findall(r"\w", re.sub(r"\[\^\d+\]", "", blocks.flat(some))))

    known, others = letters(found), dict[str, Block]()
    with suppress(anydoc.ConvertError, OSError):
        whole = _Writer(
            anydoc.to_document(doc.with_stories(prepared.data), "doc"), prepared
        ).whole()
        # No block of the body is split by what follows it, and each of its notes was a block.
        body = sum(not (isinstance(one, str) and one.startswith("[^")) for one in found)
        for block in whole[max(body - 1, 0) :]:
            if (own := letters([block])) not in known and not own.isdigit():
                others[own] = block.text if isinstance(block, Heading) else block
    return [*found, Heading(2, "Outside the main text"), *others.values()] if others else found


def _sheets(document: Any, writer: "_Writer", prepared: Prepared) -> Iterator[Section]:
    lines: dict[str, list[str]] = {}
    # The only sheet of a workbook comes without its name.
    sheet, is_alone = "", len(prepared.asides) == 1
    for block in document.blocks:
        if block.kind == "heading":
            sheet = writer.line(block.content)
        elif block.table:
            lines.setdefault(sheet, []).extend(tables.row_lines(writer.grid(block.table)))
        else:
            lines.setdefault(sheet, []).append(blocks.flat(writer.blocks([block])))
        lines.setdefault(sheet, []).extend(map(str, writer.remarks()))
    for name, texts in prepared.asides.items():
        lines.setdefault("" if is_alone else name, []).extend(texts)
    for name, texts in lines.items():
        shown = f"{name} (hidden)" if name in prepared.hidden else name
        yield Section(texts, (shown,) if name else (), name and f"sheet {shown}", "\n")


class _Writer:
    """A note or comment follows the paragraph, list or table that refers to it."""

    def __init__(self, document: Any, prepared: Prepared) -> None:
        self._document, self._prepared = document, prepared
        self._notes = {note.id: note for note in document.notes}
        self._numbers: dict[str, int] = {}
        self._remarks: list[Block] = []
        self._margins: dict[str, None] = {}

    def whole(self) -> list[Block]:
        found: list[Block] = []
        given, at = self._document.blocks, 0
        loose = _found_tables(given, self._prepared.tables)
        while at < len(given):
            own, at = (
                self._tabled(given, at, loose[at])
                if at in loose
                else (self.blocks([given[at]]), at + 1)
            )
            found += [*own, *self.remarks()]
        for note in list(self._notes):
            self._note(note)
        found += self.remarks()
        return [*found, Heading(2, packages.MARGINS), *self._margins] if self._margins else found

    def remarks(self) -> list[Block]:
        found, self._remarks = self._remarks, []
        return found

    def blocks(self, given: Iterable[Any], depth: int = 0) -> list[Block]:
        return [one for block in given for one in self._block(block, depth) if one]

    def line(self, inlines: Iterable[Any]) -> str:
        text = blocks.joined(self._spans(inlines))
        return "\n".join(" ".join(line.split()) for line in text.strip().split("\n"))

    def grid(self, table: Any) -> tables.Grid:
        boxes = self._boxes(table)
        own = {box[1:]: box for row in boxes for box in row}
        texts, exchanged = (
            ((at, blocks.flat(x.blocks)) for at, x in own.items()),
            self._prepared.stand_ins,
        )
        cells = {
            at: tables.Cell(" ".join(exchanged.get(text, text).split()), *at) for at, text in texts
        }
        return [[cells[box[1:]] for box in row] for row in boxes]

    def _tabled(
        self, given: list[Any], at: int, cells: Sequence[LooseCell]
    ) -> tuple[list[Block], int]:
        """The table whose paragraphs start here, and where they end."""
        height, width = max(c.rows.stop for c in cells), max(c.columns.stop for c in cells)
        tables.check_size(height * width)
        boxes: list[list[Box | None]] = [[None] * width for _ in range(height)]
        for lines, rows, columns in cells:
            box = Box(self.blocks(given[at : (at := at + len(lines))]), rows.start, columns.start)
            for down, across in product(rows, columns):
                boxes[down][across] = box if lines else boxes[down][across]
        return blocks.table(boxes, 0), at

    def _block(self, block: Any, depth: int) -> list[Block]:
        match block.kind:
            case "heading":
                name = self.line(block.content)
                return [Heading(block.level, name.replace(UNTITLED, ""))] if name else []
            case "paragraph":
                return [self.line(block.content)]
            case "list":
                return list(blocks.runs(self._items(block.list, depth)))
            case "table":
                return blocks.table(self._boxes(block.table), block.table.header_rows)
            case "block_quote":
                return blocks.quoted(self.blocks(block.blocks, depth))
            case "code_block":
                return [blocks.fenced(self._lifted(block.text))]
            case "math":
                return [f"$${block.text}$$"]
        return []

    def _items(self, listed: Any, depth: int) -> Iterator[Block]:
        style = _NUMERALS.get(listed.marker, "1")
        for number, one in enumerate(listed.items, listed.start):
            counted = "-" if listed.marker == "bullet" else f"{blocks.numeral(number, style)}."
            yield from blocks.item(
                one.marker_label or counted, self.blocks(one.blocks, depth + 1), depth
            )

    def _boxes(self, table: Any) -> list[list[Box]]:
        own: dict[tuple[int, int], Box] = {}
        boxes: list[list[Box]] = []
        for down, row in enumerate(table.grid):
            boxes.append([])
            for across, slot in enumerate(row):
                if cell := slot.cell:
                    own[down, across] = box = Box(self.blocks(cell.blocks), down, across)
                else:
                    box = own.get((slot.origin_row, slot.origin_col), Box([], down, across))
                boxes[-1].append(box)
        return boxes

    def _spans(self, inlines: Iterable[Any]) -> Iterator[Span]:
        # A stretch of one style may come in many pieces.
        for style, run in groupby(inlines, _style):
            if style is None:
                yield from self._objects(run)
            else:
                yield self._styled(self._lifted("".join(one.text for one in run)), *style)

    def _objects(self, inlines: Iterable[Any]) -> Iterator[Span]:
        for one in inlines:
            match one.kind:
                case "link":
                    label, address = list(self._spans(one.content)), one.target.value
                    text = blocks.joined(label).strip()
                    is_named = one.target.kind != "anchor" and _bare(text) != _bare(address)
                    shown = [Span("["), *label, Span(f"]({address})")] if is_named else label
                    yield from shown if text or one.target.kind == "anchor" else [Span(address)]
                case "note_ref":
                    yield Span(self._note(one.note_id))
                case "image":
                    yield Span(f" {one.alt} " if one.alt else "")
                case "checkbox":
                    yield Span("[x] " if one.checked else "[ ] ")
                case "math":
                    yield Span(f"${one.text}$")
                case "line_break":
                    yield Span("\n")

    def _styled(self, text: str, is_struck: bool, is_bold: bool, is_italic: bool) -> Span:
        if is_bold and is_italic and self._prepared.hides:
            return Span("")
        shift = blocks.script(is_bold, is_italic) if self._prepared.has_scripts else ""
        return Span(text, shift, is_struck)

    def _lifted(self, text: str) -> str:
        if OPEN not in text:
            return text
        self._remarks += filter(None, _REMARK.findall(text))
        return _REMARK.sub("", text)

    def _note(self, note_id: str) -> str:
        """The mark that stands for it in the text."""
        if note := self._notes.pop(note_id, None):
            before = self.remarks()
            text, labels = blocks.flat(self.blocks(note.blocks)), self.remarks()
            self._remarks = before
            # What was made a note starts with what it is.
            if labels and str(labels[0]).startswith("Page "):
                self._margins |= {text: None} if re.search(r"[^\W\d]", text) else {}
            elif labels and labels[0] == "Comment:":
                self._remarks.append(f"Comment: {text}")
            elif text:
                self._numbers[note_id] = len(self._numbers) + 1
                self._remarks += [f"[^{self._numbers[note_id]}]: {text}", *labels]
        return f"[^{self._numbers[note_id]}]" if note_id in self._numbers else ""


def _found_tables(
    given: list[Any], loose: Sequence[Sequence[LooseCell]]
) -> dict[int, Sequence[LooseCell]]:
    """By the block that each starts at. Two with the same texts are taken in their order."""
    texts = [
        "".join("".join(x.text or "" for x in one.content or ()).split()) for one in given if loose
    ]
    starts: dict[str, list[int]] = {}
    for at, text in enumerate(texts):
        starts.setdefault(text, []).append(at)
    found: dict[int, Sequence[LooseCell]] = {}
    for cells in loose:
        lines = ["".join(line.split()) for cell in cells for line in cell.lines]
        for at in starts.get(lines[0], ()) if lines else ():
            if at not in found and texts[at : at + len(lines)] == lines:
                found[at] = cells
                break
    return found


def _bare(address: str) -> str:
    return re.sub(r"^(?:https?://|mailto:)?(?:www\.)?|/$", "", address)


def _style(inline: Any) -> tuple[bool, bool, bool] | None:
    style = inline.style if inline.kind == "text" else None
    return (style.strike, style.bold, style.italic) if style else None


@contextmanager
def _explained(suffix: str) -> Iterator[None]:
    try:
        yield
    except anydoc.EncryptedError as error:
        raise ValidationError("It is protected by a password.") from error
    except anydoc.ResourceLimitError as error:
        raise ValidationError(f"It unpacks beyond a safety limit ({error.limit}).") from error
    except (anydoc.ConvertError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise ValidationError(f"It is damaged, or is not a {suffix} file ({error}).") from error
