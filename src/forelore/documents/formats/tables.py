"""Tables, as one line for each row that names its columns."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice, zip_longest

from forelore.documents.passages import Parsed, Section
from forelore.errors import ValidationError

_SEPARATORS = ",;\t|"
_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_SAMPLE = 50


def delimited(text: str) -> Parsed:
    hint = _HINT.match(text)
    text = text[hint.end() :] if hint else text
    separator = hint[1] if hint else max(_SEPARATORS, key=lambda mark: _fit(text, mark))
    # A quote that is never closed would swallow the rest without an error, and this last row too.
    reader = csv.reader(io.StringIO(f"{text}\nend"), delimiter=separator, skipinitialspace=True)
    try:
        *rows, last = reader
    except csv.Error as error:
        raise ValidationError(f"Line {reader.line_num} is not valid CSV: {error}.") from error
    if last != ["end"]:
        raise ValidationError(f"Row {len(rows) + 1} opens a quote that is never closed.")
    return Parsed([Section(row_lines(rows), joint="\n")])


def row_lines(grid: Iterable[Iterable[str]]) -> list[str]:
    """Rows above the header, such as a title, are kept as they are."""
    rows = [cells for row in grid if any(cells := [" ".join(cell.split()) for cell in row])]
    if not rows:
        return []
    at = _header_index(rows)
    above = [" ".join(filter(None, row)) for row in rows[:at]]
    header, body = rows[at], [row for row in rows[at + 1 :] if row != rows[at]]
    # A first row with figures in it and no words is data, and then there are no names.
    if not body or not any(letter.isalpha() for cell in header for letter in cell):
        return above + ["; ".join(filter(None, row)) for row in rows[at:]]
    return above + [_line(header, row) for row in body]


def _line(header: list[str], row: list[str]) -> str:
    pairs = zip_longest(header, row, fillvalue="")
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)


def _header_index(rows: list[list[str]]) -> int:
    """The first row that is about as wide as the table. A header may leave its corner empty."""
    widths = [sum(map(bool, row)) for row in rows[:_SAMPLE]]
    widest = max(widths)
    least = widest if widest <= 2 else max(widest * 2 // 3, 2 if widest == 3 else 3)
    at = next(at for at, width in enumerate(widths) if width >= least)
    is_caption = widths[at] < widest and rows[at][0].endswith(":")
    return widths.index(widest) if is_caption else at


def _fit(text: str, separator: str) -> tuple[int, int]:
    """How many rows this separator cuts into the same number of cells, and that number."""
    reader = csv.reader(io.StringIO(text[:100_000]), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in islice(reader, _SAMPLE) if len(row) > 1)
    return max(((rows, width) for width, rows in widths.items()), default=(0, 0))
