"""Which lines of a file each function and class takes up, in any language."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from forelore.code.grammars import graph_language
from forelore.code.index import Index
from forelore.code.outline import VALUES
from forelore.code.paths import is_code
from forelore.code.snapshot import outline_of
from forelore.git.patches import Lines

_DEFINITION = re.compile(
    r"([ \t]*+)(?:[a-z]++ ){0,3}?(?:def|defp|fun|func|function|sub|proc|class|module|defmodule"
    r"|object|struct|trait|interface|enum|extension) (?:self\.)?([^\W\d]\w*)"
)
_CLOSING = re.compile(r"[ \t]*(?:end\b|[})\]{])")


class Extent(NamedTuple):
    qualname: str
    first: int
    last: int

    @property
    def name(self) -> str:
        return self.qualname.rpartition(".")[2]


def extents_of(index: Index, path: str, data: bytes) -> list[Extent]:
    """In the file's order. Of values, only those at the top count."""
    if not graph_language(path):
        return _by_indentation(data.decode(errors="replace").split("\n")) if is_code(path) else []
    symbols = outline_of(index, path, data).symbols
    kept = (one for one in symbols if one.kind not in VALUES or "." not in one.qualname)
    return [Extent(one.qualname, one.line, one.end_line) for one in kept]


def holding(extents: Sequence[Extent], ranges: Iterable[Lines]) -> list[Extent]:
    """The innermost ones that the lines lie in or reach into."""
    found: dict[Extent, None] = {}
    for first, last in ranges:
        met = [one for one in extents if one.first <= last and first <= one.last]
        owners = {one.qualname.rpartition(".")[0] for one in met}
        found |= {one: None for one in met if one.qualname not in owners}
    return list(found)


def _by_indentation(lines: list[str]) -> list[Extent]:
    """For a language without a grammar."""
    extents: list[Extent] = []
    unclosed: list[tuple[int, int]] = []
    written = 0
    for number, line in enumerate([*lines, "."], 1):
        if not line.strip():
            continue
        depth = len(line) - len(line.lstrip())
        while unclosed and depth <= unclosed[-1][0] and not _CLOSING.match(line):
            at = unclosed.pop()[1]
            extents[at] = extents[at]._replace(last=written)
        if found := _DEFINITION.match(line):
            owner = f"{extents[unclosed[-1][1]].qualname}." if unclosed else ""
            unclosed.append((depth, len(extents)))
            extents.append(Extent(owner + found[2], number, number))
        written = number
    return extents
