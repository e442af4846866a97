"""Writing a table so that each value keeps its column, in whichever passage it lands."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise, zip_longest
from typing import NamedTuple

from forelore.documents.formats import headers
from forelore.documents.passages import UNCUT, grouped
from forelore.errors import ValidationError

MAX_CELLS = 2_000_000
AT_THE_SIDE = -1
"""In place of a number of header rows: the names are in the first column."""

_REPEATED = 300
"""The longest text that is written again in each place that its cell spans."""
_MOST_HEADER_ROWS = 4
_TITLE = 60


class Cell(NamedTuple):
    text: str
    row: int
    column: int
    """Where it starts. A merged cell stands in each place that it covers."""


Row = Sequence[Cell]
Grid = Sequence[Row]


class _Parts(NamedTuple):
    above: list[str]
    """A title, and whatever else stands over the table."""
    first: list[str]
    verdict: headers.Verdict
    body: list[list[str]]


def grid_of(rows: Iterable[Iterable[str]]) -> Grid:
    return [
        [Cell(" ".join(text.split()), down, across) for across, text in enumerate(row)]
        for down, row in enumerate(rows)
    ]


def check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise ValidationError(f"It has a table of over {MAX_CELLS:,} cells. Split it up.")


def has_names(grid: Grid) -> bool:
    return _parts(grid, 0).verdict == "names"


def pipe_tables(grid: Grid, header_rows: int) -> list[str]:
    """A table in a page, in Markdown."""
    above, first, verdict, body = _parts(grid, header_rows)
    if verdict == "names" and max(map(len, map(_piped, body)), default=0) > UNCUT // 2:
        return [*above, *(_named(first, row) for row in body), *_unused(first, body)]
    return [*above, *_piped_blocks(first, verdict, body)]


def row_lines(grid: Grid, *, is_ragged: bool = False) -> list[str]:
    """A sheet, with each row on a line that names its columns, if they have names.

    In a file that `is_ragged`, a separator too many has moved the rest of its row.
    """
    lines = []
    for rows in _tables(grid):
        above, first, verdict, body = _parts(rows, 0)
        lines += above
        if verdict != "names" or not body:
            lines += _piped_blocks(first, verdict, body)
            continue
        body = [row for row in body if row != first]
        for row in body:
            if is_ragged and any(row[len(first) :]):
                lines.append(f"More values than columns ({', '.join(first)}): {_piped(row)}")
            else:
                lines.append(_named(first, row))
        lines += _unused(first, body)
    return lines


def inner_rows(grid: Grid, header_rows: int) -> list[str]:
    """A table in another's cell."""
    above, first, verdict, body = _parts(grid, header_rows)
    if verdict == "names" and body:
        return [*above, *(_named(first, row) for row in body), *_unused(first, body)]
    return [*above, *("; ".join(cell or "–" for cell in row) for row in (first, *body))]


def under_header(header: Sequence[str], rows: Sequence[str]) -> Iterator[str]:
    """Blocks of lines that each start with the header, and are short enough to stay whole."""
    size = sum(map(len, header)) + len(header)
    if size > UNCUT * 3 // 4:
        yield "\n".join([*header, *rows])
        return
    for run in grouped(rows or [""], UNCUT - size):
        yield "\n".join([*header, *run]).strip("\n")


def _tables(grid: Grid) -> list[list[Row]]:
    """A sheet may hold several, with empty rows between them."""
    found: list[list[Row]] = []
    titles: list[Row] = []
    for is_filled, run in groupby(grid, lambda row: any(cell.text for cell in row)):
        if not is_filled:
            continue
        rows = list(run)
        if all(_width(row) < 2 for row in rows):
            titles += rows
            continue
        _, first, _, body = _parts(rows[: headers.SAMPLE], 0)
        if not found or headers.opens_a_table(first, body):
            found.append([])
        found[-1] += [*titles, *rows]
        titles = []
    return [*found[:-1], [*(found[-1] if found else ()), *titles]]


def _parts(grid: Grid, header_rows: int) -> _Parts:
    marked = sum(any(cell.text for cell in row) for row in grid[: max(header_rows, 0)])
    rows = [row for row in grid if any(cell.text for cell in row)]
    if not rows:
        return _Parts([], [], "values", [])
    rows = _without_fillers(rows)
    at = _start(rows, marked)
    for top in (at - 1, at):
        if 0 <= top < len(rows) - 2 and _needs_groups(rows[top], rows[top + 1], top < at):
            at, rows[top] = top, _spread(rows[top])
            break
    above = [" ".join(cell.text for cell in dict.fromkeys(row) if cell.text) for row in rows[:at]]
    end = marked if at < marked < len(rows) else at + 1
    while end < min(len(rows) - 1, at + _MOST_HEADER_ROWS) and _divides(rows[end - 1], rows[end]):
        end += 1
    columns = zip_longest(*rows[at:end], fillvalue=Cell("", 0, 0))
    first = [" / ".join(cell.text for cell in dict.fromkeys(one) if cell.text) for one in columns]
    body = [_texts(row, above) for above, row in zip(rows[end - 1 :], rows[end:], strict=False)]
    verdict = "names" if at < marked else headers.judge(first, body)
    verdict = "unsure" if verdict == "names" and header_rows == AT_THE_SIDE else verdict
    if verdict != "names" and end > at + 1:
        first = [cell.text for cell in rows[at]]
        body = [_texts(row, above) for above, row in zip(rows[at:], rows[at + 1 :], strict=False)]
    if verdict != "names" and at and _width(rows[at - 1]) > 1:
        # What seemed to stand above the table is as likely a row of it, with gaps.
        return _Parts([], [cell.text for cell in rows[0]], verdict, [_texts(r) for r in rows[1:]])
    return _Parts(above, first, verdict, body)


def _without_fillers(rows: list[Row]) -> list[Row]:
    """Without a margin of empty columns, and those that only widen the one before them."""
    starts = [at for row in rows for at, cell in enumerate(row) if cell.text and cell.column == at]
    margin, used = min(starts, default=0), set(starts)
    fillers = {at for row in rows for at, cell in enumerate(row) if cell.column < at} - used
    if not (margin or fillers):
        return rows
    return [[c for at, c in enumerate(row) if at >= margin and at not in fillers] for row in rows]


def _start(rows: Sequence[Row], marked: int) -> int:
    """The first row that is about as wide as the table. A header may leave its corner empty."""
    widths = [_width(row) for row in rows[: headers.SAMPLE]]
    widest = max(widths)
    if marked:
        return next((at for at, width in enumerate(widths) if width > 1 or not rows[at][0].text), 0)
    least = widest if widest <= 2 else max(widest * 2 // 3, 2 if widest == 3 else 3)
    for at, width in enumerate(widths):
        lacks_corner = width == widest - 1 and not rows[at][0].text
        is_caption = width < widest and rows[at][0].text.endswith(":")
        if (width >= least or lacks_corner) and not is_caption:
            full = widths.index(widest)
            first, *body = ([cell.text for cell in row] for row in rows[full : headers.SAMPLE])
            # The names may be in a fuller row just below.
            is_below = at < full <= at + 5 and not any(map(headers.is_figure, first))
            return full if is_below and headers.opens_a_table(first, body) else at
    return 0


def _width(row: Row) -> int:
    """A title that is merged across the table counts once."""
    filled = [cell for cell in row if cell.text]
    is_long = any(a == b and len(a.text) > _TITLE for a, b in pairwise(filled))
    return 1 if is_long or (len(set(filled)) == 1 and row[0].text) else len(filled)


def _needs_groups(upper: Row, lower: Row, is_header: bool) -> bool:
    """Names that repeat, under a row whose merged cells were saved as a text and then gaps."""
    names = [cell.text for cell in lower if cell.text]
    if not is_header and (lower[0].text or any(map(headers.is_figure, names))):
        return False
    gaps = sum(not cell.text for cell in upper[1:])
    return len(set(names)) < len(names) and _width(upper) > 1 and gaps > 1


def _spread(row: Row) -> Row:
    cells = list(row[:1])
    for cell in row[1:]:
        cells.append(cell if cell.text else cells[-1])
    return cells


def _divides(upper: Row, lower: Row) -> bool:
    """Whether a row names the columns that a merged cell above it groups."""
    pairs = list(zip(upper, upper[1:], lower, lower[1:], strict=False))
    is_split = any(a == b and a.text and c != d and c.text and d.text for a, b, c, d in pairs)
    return is_split and not any(headers.is_figure(cell.text) for cell in lower)


def _texts(row: Row, above: Row = ()) -> list[str]:
    own = {cell for cell in row if cell.text}
    if (
        len(row) > 1
        and len(own) == 1
        and (len(set(row)) == 1 or (row[0] == row[1] in own and len(row[0].text) > _TITLE))
    ):
        return [row[0].text]
    texts = [cell.text for cell in row]
    for at, cell in enumerate(row):
        if len(cell.text) > _REPEATED and at and cell == row[at - 1]:
            texts[at] = "(as to the left)"
        elif len(cell.text) > _REPEATED and cell in above[at : at + 1]:
            texts[at] = "(as above)"
    return texts


def _piped_blocks(first: list[str], verdict: headers.Verdict, body: list[list[str]]) -> list[str]:
    """A first row that may be a header is repeated as it stands, which is right either way."""
    rows = [first, *body]
    used = sorted({at for row in rows for at, text in enumerate(row) if text})
    if not used:
        return []
    rows = [[row[at] for at in used[: bisect_left(used, len(row))]] for row in rows]
    lines = [_piped(row) if len(used) > 1 else "".join(row) for row in rows]
    if verdict == "values":
        return ["\n".join(run) for run in grouped(lines)]
    rule = [_piped(["---"] * len(rows[0]))] if verdict == "names" and len(used) > 1 else []
    return list(under_header([lines[0], *rule], lines[1:]))


def _piped(row: Iterable[str]) -> str:
    return "| " + " | ".join(text.replace("|", "\\|") for text in row) + " |"


def _unused(names: Sequence[str], body: Iterable[Sequence[str]]) -> list[str]:
    """No row would name these."""
    rows = (row for row in body if len(row) > 1 or len(names) == 1)
    used = {at for row in rows for at, text in enumerate(row) if text}
    empty = [name for at, name in enumerate(names) if name and at not in used]
    return [f"Empty columns: {', '.join(empty)}"] if empty else []


def _named(names: Sequence[str], row: Sequence[str]) -> str:
    if len(row) == 1 < len(names):
        return row[0]
    pairs = enumerate(zip_longest(names, row, fillvalue=""), 1)
    return "; ".join(
        f"{name.removesuffix(':') or f'column {at}'}: {text}" if name or at > 1 else text
        for at, (name, text) in pairs
        if text
    )
