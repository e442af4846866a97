"""PowerPoint 97 to 2003, by Microsoft's [MS-PPT]."""

import io
import struct
from bisect import bisect_left
from collections.abc import Iterator

import olefile

from forelore.documents.formats.packages import LooseCell, Prepared

_STREAM = "PowerPoint Document"
_WIDE_TEXT, _TEXT_STYLES, _MASTER_STYLES, _NARROW_TEXT = 0xFA0, 0xFA1, 0xFA3, 0xFA8
_CONTAINER, _GROUP, _SHAPE, _FRAME, _MORE_PROPERTIES = 0xF, 0xF003, 0xF004, 0xF00F, 0xF122
_IS_TABLE = 0x39F
# A mask says which fields follow it. Each of these groups of its bits stands for two bytes.
_BEFORE_TABS = (0xF, 0x80, 0x10, 0x40, 0x20, 0x20, 0x800, 0x1000, 0x2000, 0x4000, 0x100, 0x400)
_DEFAULT_TAB, _TABS, _AFTER_TABS = 0x8000, 0x100000, (0x10000, 0xE0000, 0x200000)
_FLAGS, _POSITION = 0xFFFF, 0x80000
_OF_LETTERS = (_FLAGS, 0x10000, 0x200000, 0x400000, 0x800000, 0x20000, 0x40000, 0x40000, _POSITION)
_BOLD, _ITALIC = 1, 2


def prepared(data: bytes) -> Prepared:
    """With bold for raised and italic for lowered."""
    with olefile.OleFileIO(file := io.BytesIO(data), write_mode=True) as container:
        stream, length = bytearray(container.openstream(_STREAM).read()), 0
        for kind, instance, body in _records(memoryview(stream)):
            if kind in (_WIDE_TEXT, _NARROW_TEXT):
                length = len(body) // (2 if kind == _WIDE_TEXT else 1)
            elif kind == _TEXT_STYLES:
                _restyle_text(body, length)
                length = 0
            elif kind == _MASTER_STYLES:
                _restyle_master(body, is_numbered=instance >= 5)
        container.write_stream(_STREAM, bytes(stream))
        return Prepared(file.getvalue(), {}, tables=list(_tables(memoryview(stream))))


def _records(stream: memoryview, *, descend: bool = True) -> Iterator[tuple[int, int, memoryview]]:
    """The kind, instance and body of each."""
    at = 0
    while at + 8 <= len(stream):
        version, kind, size = struct.unpack_from("<HHI", stream, at)
        yield kind, version >> 4, stream[at + 8 : at + 8 + size]
        at += 8 if descend and version & 0xF == _CONTAINER else 8 + size


def _tables(stream: memoryview) -> Iterator[list[LooseCell]]:
    """A table is a group of boxes and lines, and only their frames tell its rows and columns."""
    for group in (body for kind, _, body in _records(stream) if kind == _GROUP):
        shapes = (body for kind, _, body in _records(group, descend=False) if kind == _SHAPE)
        own, *parts = [{kind: body for kind, _, body in _records(one)} for one in shapes] or [{}]
        listed = own.get(_MORE_PROPERTIES, group[:0])
        if not any(_number(listed[at : at + 2]) == _IS_TABLE for at in range(0, len(listed), 6)):
            continue
        framed = ((struct.unpack_from("<4i", one[_FRAME]), one) for one in parts if _FRAME in one)
        boxes = [
            (frame, one) for frame, one in framed if frame[0] < frame[2] and frame[1] < frame[3]
        ]
        lefts, tops = (sorted({frame[side] for frame, _ in boxes}) for side in (0, 1))
        yield [
            LooseCell(
                [line.strip() for line in _text(one).split("\r") if line.strip()],
                _covered(tops, top, bottom),
                _covered(lefts, left, right),
            )
            for (left, top, right, bottom), one in boxes
        ]


def _covered(edges: list[int], start: int, end: int) -> range:
    # Frames may overlap by a rounding error.
    return range(bisect_left(edges, start), bisect_left(edges, max(end - 4, start + 1)))


def _text(shape: dict[int, memoryview]) -> str:
    wide, narrow = shape.get(_WIDE_TEXT, b""), shape.get(_NARROW_TEXT, b"")
    return str(wide, "utf-16-le", "replace") + str(narrow, "latin-1")


def _restyle_text(rest: memoryview, length: int) -> None:
    """The runs of paragraphs come first, and cover one more character than the text has."""
    while length >= 0 and len(rest) >= 10:
        length -= _number(rest[:4])
        rest = _past_paragraph(rest[6:])
    while len(rest) >= 8:
        rest = _past_restyled(rest[4:])


def _restyle_master(body: memoryview, *, is_numbered: bool) -> None:
    rest = body[2:]
    for _ in range(min(_number(body[:2]), 5)):
        rest = _past_restyled(_past_paragraph(rest[2 * is_numbered :]))


def _past_paragraph(rest: memoryview) -> memoryview:
    mask = _number(rest[:4])
    rest = rest[4 + _size(mask, (*_BEFORE_TABS, _DEFAULT_TAB)) :]
    rest = rest[2 + 4 * _number(rest[:2]) :] if mask & _TABS else rest
    return rest[_size(mask, _AFTER_TABS) :]


def _past_restyled(rest: memoryview) -> memoryview:
    mask = _number(rest[:4])
    end = 4 + _size(mask, _OF_LETTERS)
    if end > len(rest) or not mask & (_FLAGS | _POSITION):
        return rest[end:]
    shift = struct.unpack_from("<h", rest, end - 2)[0] if mask & _POSITION else 0
    if not mask & _FLAGS:
        # The flags, which come first, take the room of the position, which comes last.
        rest[6:end], mask = bytes(rest[4 : end - 2]), mask & ~_POSITION
    flags = _BOLD * (shift > 0) | _ITALIC * (shift < 0)
    struct.pack_into("<IH", rest, 0, mask | _BOLD | _ITALIC, flags)
    return rest[end:]


def _size(mask: int, fields: tuple[int, ...]) -> int:
    return 2 * sum(bool(mask & bits) for bits in fields)


def _number(data: memoryview) -> int:
    return int.from_bytes(data, "little")
