"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice, takewhile
from typing import Any

from forelore.documents.formats import headers, tables
from forelore.documents.passages import Parsed, Section
from forelore.errors import ValidationError

_SEPARATORS = "\t,;|"
_HINT = re.compile(r'\s*"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)
_REMARK = re.compile(r"#+ ")
# A mark as it stands in a sentence or a number.
_IN_TEXT = {",": r"(?<=\S), |(?<=\d),(?=\d)", ";": r"(?<=\S); "}

# The file's own limit is the only one that a cell needs.
csv.field_size_limit(max(csv.field_size_limit(), 2**30))


def read(text: str) -> Parsed:
    hint = _HINT.match(text)
    text, given = (text[hint.end() :], hint[1]) if hint else (text, "")
    remarks = list(takewhile(_REMARK.match, io.StringIO(text)))
    rest = text[sum(map(len, remarks)) :]
    grid = _grid(rest, given)
    if remarks and not tables.has_names(grid):
        # The last of them may be the header.
        headed = _grid(remarks[-1] + rest, given)
        remarks, grid = (remarks[:-1], headed) if tables.has_names(headed) else (remarks, grid)
    return Parsed(
        [Section([*map(str.strip, remarks), *tables.row_lines(grid, is_ragged=True)], joint="\n")]
    )


def _grid(text: str, given: str) -> tables.Grid:
    separator = given or _separator(text[:1_000_000])
    rows = _rows(text, separator) if separator else _column(text)
    tables.check_size(sum(map(len, rows)))
    return tables.grid_of(rows)


def _separator(text: str) -> str:
    """None for a single column, whose cells may hold any mark."""
    samples = {mark: _sample(text, mark) for mark in _SEPARATORS}
    best = max(samples, key=lambda mark: _fit(samples[mark], mark, text))
    rows = samples[best]
    is_cut = [len(row) > 1 for row in rows]
    if not any(is_cut):
        return ""
    start = is_cut.index(True)
    if 2 * sum(is_cut) <= len(rows) - start:
        return ""
    # A first line without the mark is a table's title, or else the name of the only column.
    has_names = tables.has_names(tables.grid_of(rows[start:]))
    if _is_punctuation(best, text):
        if start:
            return (
                best if has_names and headers.opens_a_table(rows[start], rows[start + 1 :]) else ""
            )
        return best if has_names or (best == "," and len(set(map(len, rows))) == 1) else ""
    is_set_apart = re.match(r"\s*[^\n]+\n[ \t]*\n", text)
    return best if has_names or is_set_apart or best == "\t" or not start else ""


def _sample(text: str, mark: str) -> list[list[str]]:
    def rows(**dialect: Any) -> list[list[str]]:
        reader = csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True, **dialect)
        return list(islice((row for row in reader if any(map(str.strip, row))), headers.SAMPLE))

    try:
        return rows(strict=True)
    except csv.Error:
        loose = rows()
        is_swallowed = any("\n" in cell for row in loose for cell in row)
        return rows(quoting=csv.QUOTE_NONE) if is_swallowed else loose


def _fit(rows: list[list[str]], mark: str, text: str) -> tuple[int, bool, int, int]:
    """Best is what cuts the most rows, and cuts them alike."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    alike, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
    return alike + widths.total(), not _is_punctuation(mark, text), mark == "\t", width


def _is_punctuation(mark: str, text: str) -> bool:
    return mark in _IN_TEXT and mark not in re.sub(_IN_TEXT[mark], "", text[:10_000])


def _rows(text: str, separator: str) -> list[list[str]]:
    """By RFC 4180 or, failing that, as the programs that ignore it write their quotes."""

    def reader(text: str, **dialect: Any) -> Any:
        return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, **dialect)

    with suppress(csv.Error):
        return list(reader(text, strict=True))
    mark = re.escape(separator)
    for other in (
        re.sub(rf'(?m)" +(?={mark}|$)', '"', text),
        re.sub(r'\\[\\"]', lambda found: '""' if found[0][1] == '"' else found[0], text),
    ):
        with suppress(csv.Error):
            return list(reader(other, strict=True))
    if separator == "\t":
        return list(reader(text, quoting=csv.QUOTE_NONE))
    # A stray quote does no harm within its line. Beyond that it would swallow rows.
    rows, lines = list[list[str]](), text.split("\n")
    strict, start = reader(text, strict=True), 0
    while start < len(lines):
        try:
            rows.append(next(strict, []))
        except csv.Error as error:
            if strict.line_num > start + 1 or lines[start].count('"') % 2:
                cause = f"Line {start + 1} opens a quote that is never closed."
                raise ValidationError(cause) from error
            rows.append(next(reader(lines[start])))
        start = max(strict.line_num, start + 1)
    return rows


def _column(text: str) -> list[list[str]]:
    with suppress(csv.Error):
        return list(csv.reader(io.StringIO(text), delimiter="\x1f", strict=True))
    return [[line] for line in text.split("\n")]
