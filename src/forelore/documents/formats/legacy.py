"""RTF and the binary Office formats, changed as `packages` changes the newer ones."""

import io
import re
import struct
from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise, takewhile

import olefile

from forelore.documents.formats.packages import CLOSE, OPEN, Prepared

_RTF_WORD = re.compile(
    rb"\\[\\{}]|\\bin(?=\d)|\{(?:\\\*\s*)?\\(annotation|(?:head|foot)er[lrf]?)(?![a-z]) ?"
    rb"|\\(b|i|super|sub|nosupersub|up|dn)(?![a-z])(-?\d+)? ?"
)
_RTF_SHIFTS = {b"super": rb"\b\i0 ", b"sub": rb"\b0\i ", b"nosupersub": rb"\b0\i0 "}

# Of Word's character properties: bold and italic become outline, and the position bold or italic.
_DOC_CHANGES = (
    (rb"[\x35\x36]\x08(?=[\x00\x01\x80\x81])", b"\x38\x08"),
    (rb"\x48\x2a\x01", b"\x35\x08\x01"),
    (rb"\x48\x2a\x02", b"\x36\x08\x01"),
)
_DOC_LENGTHS = 0x4C
"""Where a Word file counts the characters of its body, and of the seven stories after that."""
_SHEET, _ROW, _COLUMNS, _ENCRYPTION, _TEXT_BOX, _CONTINUED = 0x85, 0x208, 0x7D, 0x2F, 0x1B6, 0x3C
_HIDDEN = 1
_Record = tuple[int, int, memoryview]
"""Of an Excel file: its kind, its offset and its body."""


def rtf(data: bytes) -> Prepared:
    def replace(found: re.Match[bytes]) -> bytes:
        if found[1]:
            label = "Comment" if found[1] == b"annotation" else f"Page {found[1][:6].decode()}"
            return rb"{\footnote\plain " + _rtf_text(f"{OPEN}{label}:{CLOSE} ")
        if found[2]:
            name = b"nosupersub" if found[3] == b"0" and found[2][:2] == b"su" else found[2]
            return _RTF_SHIFTS.get(name, rb"\outl0 ")
        return found[0]

    parts, at = [], 0
    while found := _RTF_WORD.search(data, at):
        parts += [data[at : found.start()], replace(found)]
        at = found.end()
        if found[0] == rb"\bin" and (size := re.match(rb"(\d{1,10}) ?", data[at : at + 11])):
            parts.append(data[at : (at := at + size.end() + int(size[1]))])
    return Prepared(b"".join([*parts, data[at:]]), {})


def doc_with_scripts(data: bytes) -> bytes:
    """The same bytes may mean something else elsewhere, so compare the text with the original's."""
    for before, after in _DOC_CHANGES:
        data = re.sub(before, after, data)
    return data


def doc_with_stories(data: bytes) -> bytes:
    """With the notes, headers, comments and text boxes as the end of the body."""

    with olefile.OleFileIO(file := io.BytesIO(data), write_mode=True) as container:
        stream = bytearray(container.openstream("WordDocument").read())
        total = sum(struct.unpack_from("<8I", stream, _DOC_LENGTHS))
        struct.pack_into("<8I", stream, _DOC_LENGTHS, total % 2**32, *[0] * 7)
        container.write_stream("WordDocument", bytes(stream))
        return file.getvalue()


def xls(data: bytes) -> Prepared:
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
        if name:
            container.write_stream(name, bytes(stream))
        return Prepared(file.getvalue(), asides, hidden, has_scripts=False)


def _records(stream: bytearray) -> Iterator[_Record]:
    at, whole = 0, memoryview(stream)
    while at + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, at)
        if kind in (_SHEET, _ROW, _COLUMNS, _ENCRYPTION, _TEXT_BOX, _CONTINUED):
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


def _string(body: memoryview) -> str:
    return str(body[1:], "utf-16-le" if any(body[:1]) else "latin-1", "replace")


def _rtf_text(text: str) -> bytes:
    units = struct.iter_unpack("<h", text.encode("utf-16-le"))
    return rb"{\uc0" + b"".join(rb"\u%d " % unit for (unit,) in units) + b"}"
