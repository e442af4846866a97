"""Credentials that are known by the name of their column in a table."""

from collections.abc import Iterator

from forelore.guards.secrets import names, values
from forelore.guards.secrets.values import Finding, Value, pattern

_PIPED = r"(?m)(?:^[^\n|]*+\|[^\n]*+\n?(?:^[ \t]*+\+[-=+]++\n)?){2,}+"
_PIPED_CELL = r"(?:\\.|[^|\n])*+(?:\||$)"
_TAGGED_CELL = r"(?i)<t[dh]\b[^<>]*+>((?:[^<]|<(?!/?t[dhr]\b|/table))*+)"
_NAMED_CELL = r"(?m)(?:^|; )([^:;\n]{1,60}+): ((?:[^;\n]|;(?! ))++)"
"""As a sheet's row is imported: `User: bob; Password: ...`."""
_DRESSED = r"\s*+(?:[`*\"']|<(?:code|b|tt|kbd|strong)>)*+"
_TRAILING = r"(?:[`*\"']|</\w{1,6}>){1,4}$"


def find(text: str, lowered: str) -> Iterator[Finding]:
    if not names.is_hinted(lowered):
        return
    for table in pattern(_PIPED).finditer(text) if "|" in text else ():
        lines = pattern(r"[^\n]++").finditer(text, *table.span())
        yield from _in_rows([_piped(text, *line.span()) for line in lines if "|" in line[0]])
    for cell in pattern(_NAMED_CELL).finditer(text) if "; " in text else ():
        is_in_row = cell[0].startswith(";") or text.startswith("; ", cell.end())
        if is_in_row and (role := names.role_of_label(cell[1])):
            yield from _judged(_bare(text, *cell.span(2)), cell[1], role)
    if "<td" in lowered:
        starts = [row.start() for row in pattern(r"(?i)<tr\b|</table").finditer(text)]
        spans = zip(starts, [*starts[1:], len(text)], strict=False)
        rows = [pattern(_TAGGED_CELL).finditer(text, *span) for span in spans]
        yield from _in_rows([[_bare(text, *cell.span(1)) for cell in row] for row in rows])


def _in_rows(rows: list[list[Value]]) -> Iterator[Finding]:
    """A header is the first row, or the one above a rule. An empty row ends a table."""
    header: dict[int, tuple[str, names.Role]] = {}
    for at, row in enumerate(rows):
        is_ruled = at + 1 < len(rows) and _is_rule(rows[at + 1])
        is_first = not (at and rows[at - 1])
        # Two columns without a rule may be settings, each with its name at the side.
        if is_first and not is_ruled and len(row) == 2 and names.role_of_label(row[0].text):
            header = {}
        elif is_ruled or is_first:
            roles = ((n, cell.text, names.role_of_label(cell.text)) for n, cell in enumerate(row))
            header = {n: (label, role) for n, label, role in roles if role}
            continue
        for number, cell in enumerate(row):
            yield from _judged(cell, *header[number]) if number in header else ()


def _judged(cell: Value, label: str, role: names.Role) -> Iterator[Finding]:
    if value := names.in_cell(cell, label, role):
        kind = "a password" if role == "password" else "a secret key or token"
        yield Finding(kind, value.start, value.end)


def _piped(text: str, start: int, end: int) -> list[Value]:
    opening = pattern(r"[ \t>]*+\|?").match(text, start, end)
    cells = pattern(_PIPED_CELL).finditer(text, opening.end() if opening else start, end)
    return [_bare(text, one.start(), one.end() - one[0].endswith("|")) for one in cells if one[0]]


def _bare(text: str, start: int, end: int) -> Value:
    dress = pattern(_DRESSED).match(text, start, end)
    start = dress.end() if dress else start
    value = text[start:end].rstrip()
    if dress and dress[0].strip() and (tail := pattern(_TRAILING).search(value[-values.WINDOW :])):
        value = value.removesuffix(tail[0])
    return Value(value, start, quoted=False)


def _is_rule(row: list[Value]) -> bool:
    return (
        bool(row)
        and all(pattern(r":?-++:?|").fullmatch(cell.text) for cell in row)
        and bool(row[0].text)
    )
