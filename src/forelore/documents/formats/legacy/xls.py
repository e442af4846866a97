"""Excel 97 to 2003, by Microsoft's [MS-XLS]."""

import io
import struct
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate, pairwise, takewhile

import olefile

from forelore.documents.formats import blocks
from forelore.documents.formats.blocks import Span
from forelore.documents.formats.packages import Prepared
from forelore.documents.formats.workbooks import signed

_SHEET, _ROW, _COLUMNS, _ENCRYPTION, _TEXT_BOX, _CONTINUED = 0x85, 0x208, 0x7D, 0x2F, 0x1B6, 0x3C
_FONT, _CELL_STYLE, _FORMAT, _STRINGS, _STRING_CELL, _NUMBER_CELL = (
    0x31,
    0xE0,
    0x41E,
    0xFC,
    0xFD,
    0x27E,
)
_HIDDEN = 1
_WIDE, _PHONETIC, _RICH = 1, 4, 8
_STAND_INS = -(2**29)
"""The least whole number that fits the record of a string."""
_Record = tuple[int, int, memoryview]
"""Its kind, its offset and its body."""
_Runs = list[tuple[int, int]]
"""Where each font starts in a string, and its number."""


def prepared(data: bytes) -> Prepared:
    """With its hidden sheets, rows and columns shown."""
    with olefile.OleFileIO(file := io.BytesIO(data), write_mode=True) as container:
        name = next(filter(container.exists, ("Workbook", "Book")), "")
        stream = bytearray(container.openstream(name).read() if name else b"")
        records = list(takewhile(lambda one: one[0] != _ENCRYPTION, _records(stream)))
        hidden, asides = _sheets(records) if name == "Workbook" else (frozenset[str](), {})
        for kind, _, body in records:
            if kind == _ROW and len(body) > 12:
                body[12] &= ~0x20
            elif kind == _COLUMNS and len(body) > 8:
                body[8] &= ~0x01
            elif kind == _SHEET and len(body) > 4 and body[4] == _HIDDEN:
                body[4] = 0
            elif kind == _FORMAT and name == "Workbook" and len(body) > 5:
                code = signed(_string(body[4:])).encode(_codec(body[4]), "replace")
                body[5:] = code if len(code) == len(body) - 5 else body[5:]
        stand_ins = dict(_stand_ins(stream, records))
        if name:
            container.write_stream(name, bytes(stream))
        return Prepared(file.getvalue(), asides, hidden, has_scripts=False, stand_ins=stand_ins)


def _records(stream: bytearray) -> Iterator[_Record]:
    at, whole = 0, memoryview(stream)
    read = {_SHEET, _ROW, _COLUMNS, _ENCRYPTION, _TEXT_BOX, _CONTINUED}
    read |= {_FONT, _CELL_STYLE, _FORMAT, _STRINGS, _STRING_CELL}
    while at + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, at)
        if kind in read:
            yield kind, at, whole[at + 4 : at + 4 + size]
        at += 4 + size


def _sheets(records: list[_Record]) -> tuple[frozenset[str], dict[str, list[str]]]:
    """The hidden ones, and the comments and text boxes of each."""
    sheets = sorted(
        (int.from_bytes(body[:4], "little"), body[4], _string(body[7:]))
        for kind, _, body in records
        if kind == _SHEET and len(body) > 8
    )
    texts: dict[str, list[str]] = {name: [] for _, state, name in sheets if state <= _HIDDEN}
    for (kind, at, body), (following, _, text) in pairwise(records):
        is_text = kind == _TEXT_BOX and following == _CONTINUED and any(body[10:12])
        if is_text and (number := bisect(sheets, (at,))):
            texts.get(sheets[number - 1][2], []).append(f"Note: {' '.join(_string(text).split())}")
    return frozenset(name for _, state, name in sheets if state == _HIDDEN), texts


def _stand_ins(stream: bytearray, records: list[_Record]) -> Iterator[tuple[str, str]]:
    """A string cannot grow in its place. So a cell with raised, lowered or struck text becomes a
    number of its own, which is exchanged again after the conversion."""
    fonts = [
        Span("", blocks.script(body[8] == 1, body[8] == 2), is_struck=bool(body[2] & 8))
        for kind, _, body in records
        if kind == _FONT and len(body) > 8
    ]
    start = next((at for at, (kind, *_) in enumerate(records) if kind == _STRINGS), None)
    if start is None or set(fonts) <= {Span("")}:
        return
    looks = {at + (at >= 4): font for at, font in enumerate(fonts)}  # No font has the number 4.
    styles = [body for kind, _, body in records if kind == _CELL_STYLE]
    general = next((at for at, body in enumerate(styles) if not any(body[2:4])), 0)
    more = takewhile(lambda one: one[0] == _CONTINUED, records[start + 1 :])
    strings = list(_strings([body for *_, body in (records[start], *more)]))
    cells = (one for one in records if one[0] == _STRING_CELL)
    for number, (_, at, body) in enumerate(cells, _STAND_INS):
        style, index = struct.unpack_from("<HI", body, 4)
        text, runs = strings[index] if index < len(strings) else (b"", [])
        own = struct.unpack_from("<H", styles[style])[0] if style < len(styles) else 0
        spans = [
            looks.get(font, Span(""))._replace(
                text=str(text[2 * a : 2 * b], "utf-16-le", "replace")
            )
            for (a, font), (b, _) in pairwise([(0, own), *runs, (len(text), 0)])
        ]
        if any(span.script or span.is_struck for span in spans):
            struct.pack_into("<H", stream, at, _NUMBER_CELL)
            struct.pack_into("<Hi", body, 4, general, number << 2 | 2)
            yield str(number), blocks.joined(spans)


def _strings(bodies: list[memoryview]) -> Iterator[tuple[bytes, _Runs]]:
    """In UTF-16. Where one goes on in the next record, a byte says again how wide it is."""
    ends, data = [0, *accumulate(map(len, bodies))], io.BytesIO(b"".join(bodies))

    def number(size: int) -> int:
        return int.from_bytes(data.read(size), "little")

    data.seek(8)
    while data.tell() < ends[-1]:
        left, flags, text = number(2), number(1), b""
        count, phonetic = number(2 * bool(flags & _RICH)), number(4 * bool(flags & _PHONETIC))
        while left and data.tell() < ends[-1]:
            after = bisect(ends, data.tell())
            flags = number(1) if ends[after - 1] == data.tell() else flags
            width = 2 if flags & _WIDE else 1
            piece = data.read(min(left * width, ends[after] - data.tell()))
            text += piece if width == 2 else piece.decode("latin-1").encode("utf-16-le")
            left -= len(piece) // width
        runs = data.read(4 * count)
        yield text, list(struct.iter_unpack("<HH", runs[: len(runs) // 4 * 4]))
        data.seek(phonetic, io.SEEK_CUR)


def _string(body: memoryview) -> str:
    return str(body[1:], _codec(sum(body[:1])), "replace")


def _codec(flags: int) -> str:
    return "utf-16-le" if flags & _WIDE else "latin-1"
