"""The end of a transcript that a host is still writing, for what its payloads leave out.

Rows are found by a piece of their JSON. A quote in anybody's text is escaped there, so no text can
pass for such a piece.
"""

import json
import mmap
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

TAIL = 4_000_000
"""In bytes: how far back a row is looked for, and how long it may be."""

Content = mmap.mmap | bytes


@contextmanager
def mapped(path: Path | str) -> Iterator[Content]:
    """Only what is looked at is read. A file that cannot be read is empty."""
    with ExitStack() as stack:
        content: Content = b""
        with suppress(OSError, ValueError):
            file = stack.enter_context(Path(path).open("rb"))
            content = stack.enter_context(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        yield content


def last(content: Content, piece: bytes) -> int:
    """Where the piece last stands in the tail, or -1."""
    return content.rfind(piece, max(0, len(content) - TAIL))


def row_at(content: Content, at: int) -> dict[str, Any]:
    """The row that holds this byte."""
    if at < 0:
        return {}
    earliest = max(0, at - TAIL)
    row = value_at(content, max(earliest, content.rfind(b"\n", earliest, at) + 1))
    return row if isinstance(row, dict) else {}


def value_at(content: Content, at: int) -> Any:
    """The JSON that begins at this byte, whatever follows it."""
    for length in (TAIL // 64, TAIL):
        with suppress(ValueError, RecursionError):
            piece = content[at : at + length].decode(errors="replace")
            return json.JSONDecoder().raw_decode(piece)[0]
    return None
