"""Word 97 to 2003, by Microsoft's [MS-DOC]. Each change leaves every offset as it is."""

import io
import struct
from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise

import olefile

from forelore.documents.formats.packages import Prepared
from forelore.documents.formats.word import LEAST_SHIFT, inherited

# Where the file's header counts the characters of its eight stories, and points to its tables.
_LENGTHS, _STYLES, _RUNS, _PARAGRAPHS, _PIECES = 0x4C, 0xA2, 0xFA, 0x102, 0x1A2
_ENCRYPTED, _SECOND_TABLE = 0x100, 0x200
_PAGE = 512
# Properties of characters.
_DELETED, _BOLD, _ITALIC, _STRUCK, _HIDDEN = 0x800, 0x835, 0x836, 0x837, 0x83C
_SCRIPT, _TWICE_STRUCK, _POSITION, _STYLE = 0x2A48, 0x2A53, 0x4845, 0x4A30
_ON, _UNLIKE_STYLE = 1, 0x81
_UNPRINTED = 0x1F
"""An optional hyphen."""
_Properties = dict[int, int]


def prepared(data: bytes) -> Prepared:
    """Without hidden and deleted text, and with bold for raised and italic for lowered."""
    with olefile.OleFileIO(file := io.BytesIO(data), write_mode=True) as container:
        main = memoryview(bytearray(container.openstream("WordDocument").read()))
        flags = _number(main, 0x0A, 2)
        name = "1Table" if flags & _SECOND_TABLE else "0Table"
        if flags & _ENCRYPTED or not container.exists(name):
            return Prepared(data, {}, has_scripts=False)
        table = memoryview(bytearray(container.openstream(name).read()))
        _rewrite(main, table)
        container.write_stream("WordDocument", bytes(main))
        container.write_stream(name, bytes(table))
        return Prepared(file.getvalue(), {})


def with_stories(data: bytes) -> bytes:
    """With the notes, headers, comments and text boxes as the end of the body."""
    with olefile.OleFileIO(file := io.BytesIO(data), write_mode=True) as container:
        stream = bytearray(container.openstream("WordDocument").read())
        total = sum(struct.unpack_from("<8I", stream, _LENGTHS))
        struct.pack_into("<8I", stream, _LENGTHS, total % 2**32, *[0] * 7)
        container.write_stream("WordDocument", bytes(stream))
        return file.getvalue()


def _rewrite(main: memoryview, table: memoryview) -> None:
    def part(pointer: int) -> memoryview:
        return table[_number(main, pointer, 4) :][: _number(main, pointer + 4, 4)]

    hidden = _hidden_styles(part(_STYLES))
    pieces = sorted(_pieces(part(_PIECES))) or [(0, 1)]
    paragraphs = [
        (start, _number(entry, 1 if entry[0] else 2, 2) if entry else 0)
        for start, _, entry in _stretches(main, part(_PARAGRAPHS), 13)
    ]
    runs = [
        (start, end, entry[1:][: _number(entry, 0, 1)])
        for start, end, entry in _stretches(main, part(_RUNS), 1)
    ]
    # Runs share their lists of properties, so all are read before any is changed.
    looks = [(_properties(listed), _restyled(listed)) for *_, listed in runs]
    for (start, end, listed), (look, restyled) in zip(runs, looks, strict=True):
        listed[:] = restyled
        if not (hidden or look.keys() & {_HIDDEN, _DELETED}):
            continue
        at = start
        while at < min(end, len(main)):
            width = pieces[max(bisect(pieces, (at, 2)) - 1, 0)][1]
            style = paragraphs[max(bisect(paragraphs, (at, 2**16)) - 1, 0)][1]
            by_style = (style in hidden) != (look.get(_STYLE) in hidden)
            is_hidden = _toggled(look.get(_HIDDEN), by_style)
            is_gone = is_hidden or _toggled(look.get(_DELETED), False)
            # What is below a space ends a paragraph, a cell or a field.
            if is_gone and _number(main, at, width) >= ord(" "):
                main[at : at + width] = _UNPRINTED.to_bytes(width, "little")
            at += width


def _toggled(value: int | None, by_style: bool) -> bool:
    return value == _ON if value in (0, _ON) else by_style != (value == _UNLIKE_STYLE)


def _hidden_styles(sheet: memoryview) -> set[int]:
    """Restyles them too."""
    hidden, bases = dict[int, bool](), {}
    at, fixed = 2 + _number(sheet, 0, 2), _number(sheet, 4, 2)
    for number in range(_number(sheet, 2, 2)):
        style = sheet[at + 2 :][: _number(sheet, at, 2)]
        at += 2 + len(style) + len(style) % 2
        bases[number], kind = divmod(_number(style, 2, 2), 16)
        rest = style[fixed + 4 + 2 * _number(style, fixed, 2) :]
        # Before those of its characters: a paragraph style has one list, and a table style two.
        for _ in range({1: 1, 2: 0, 3: 2}.get(kind, 3)):
            rest = rest[2 + (_number(rest, 0, 2) + 1) // 2 * 2 :]
        listed = rest[2:][: _number(rest, 0, 2)]
        if (value := _properties(listed).get(_HIDDEN)) is not None:
            hidden[number] = _toggled(value, False)
        listed[:] = _restyled(listed)
    return inherited(hidden, bases)


def _pieces(listing: memoryview) -> Iterator[tuple[int, int]]:
    """Where each piece of text starts, and the bytes that a character takes there."""
    while _number(listing, 0, 1) == 1:
        listing = listing[3 + _number(listing, 1, 2) :]
    count = (min(_number(listing, 1, 4), len(listing)) - 4) // 12
    for at in range(count):
        is_narrow, start = divmod(_number(listing, 9 + 4 * count + 8 * at + 2, 4), 2**30)
        yield (start // 2, 1) if is_narrow & 1 else (start, 2)


def _stretches(
    main: memoryview, listing: memoryview, size: int
) -> Iterator[tuple[int, int, memoryview]]:
    """The start, end and properties of runs or paragraphs, whose entries have this `size`."""
    count, done = (len(listing) - 4) // 8, 0
    for number in range(count):
        page = main[_number(listing, 4 * (count + 1 + number), 4) % 2**22 * _PAGE :][:_PAGE]
        bounds = struct.unpack_from(f"<{page[-1] + 1}I", page)
        for at, (start, end) in enumerate(pairwise(bounds)):
            offset = 2 * page[4 * len(bounds) + size * at]
            yield max(start, done), end, page[offset:] if offset else page[:0]
            done = max(done, end)


def _entries(listed: memoryview) -> Iterator[tuple[int, memoryview]]:
    """The code and the value of each property."""
    while len(listed) > 2:
        code = _number(listed, 0, 2)
        end = 2 + (1, 1, 2, 4, 2, 2, listed[2] + 1, 3)[code >> 13]
        yield code, listed[2:end]
        listed = listed[end:]


def _properties(listed: memoryview) -> _Properties:
    return {code: _number(value, 0, 2) for code, value in _entries(listed)}


def _restyled(listed: memoryview) -> bytes:
    """Never longer, and filled up with zeros, which are no property."""
    kept = b""
    for code, value in _entries(listed):
        if code in (_SCRIPT, _POSITION):
            given = int.from_bytes(value, "little", signed=True)
            shift = {1: 1, 2: -1}.get(given, 0) * LEAST_SHIFT if code == _SCRIPT else given
            flag = struct.pack("<HB", _BOLD if shift > 0 else _ITALIC, _ON)
            kept += flag * (abs(shift) >= LEAST_SHIFT)
        elif code == _TWICE_STRUCK and any(value):
            kept += struct.pack("<HB", _STRUCK, _ON)
        elif code not in (_BOLD, _ITALIC):
            kept += struct.pack("<H", code) + value
    return kept.ljust(len(listed), b"\0")[: len(listed)]


def _number(data: memoryview, at: int, size: int) -> int:
    return int.from_bytes(data[at : at + size], "little")
