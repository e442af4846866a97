"""Whether a table's first row names its columns. Few formats say, and a wrong guess misreads it."""

import re
from collections.abc import Sequence
from typing import Literal

Verdict = Literal["names", "values", "unsure"]

SAMPLE = 50

_NOTHING = re.compile(r"\W*|n/?a|null|none|nan|tbd|unknown|#\S+", re.IGNORECASE)
_KINDS = {
    "year": r"(?:19|20)\d\d",
    "date": r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}(?:[T ][\d:.+Z -]+(?:[AP]M)?)?|(?:19|20)\d\d-\d\d",
    "number": r"(?:[A-Z]{3} )?[^\w]{0,3}\d[\d\W]*(?:[eE][-+]?\d+)?(?: ?[^\W\d]{1,3})?\W?",
    "address": r"[\w.+-]+@[\w.-]+|\w+://\S+|/[\w./-]+",
    "flag": r"(?i:true|false|yes|no)",
}
_KIND = re.compile("|".join(f"(?P<{name}>{source})" for name, source in _KINDS.items()))
# What columns are commonly called, and values seldom are.
_NAMES = re.compile(
    r"\b(?:id|name|title|type|kind|key|value|description|note|comment|remark|status|state|date|time"
    r"|owner|role|email|url|path|host(?:name)?|service|category|label|tag|code|field|column|col"
    r"|header|item|term|definition|meaning|question|answer|user(?:name)?|password|country|city"
    r"|region|address|product|price|amount|total|count|version|setting|option|parameter|default"
    r"|summary|text|fact|rule|step|task|decision|reason|source|target|env(?:ironment)?|department"
    r"|company|language|author|group|contact|phone|feature|component|command|purpose|result"
    r"|nom|nombre|nome|naam|beschreibung|wert|typ|datum|имя|название|описание)(?:e?s)?\b"
    r"|名称|名前|氏名|姓名|項目|说明|説明|이름"
)


def judge(first: Sequence[str], body: Sequence[Sequence[str]]) -> Verdict:
    votes = _votes(first, body)
    names, values = votes.count("names"), votes.count("values")
    # `name,Forelore` over `port,80` is a setting, like the rest.
    if names > values and len(first) == 2 and first[0][:1].islower() and first[1].istitle():
        return "unsure"
    if names != values:
        return "names" if names > values else "values"
    if values:
        return "unsure"
    return "names" if body and _reads_as_names(first, body) else "unsure"


def opens_a_table(first: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """After an empty row, which may as well be a gap in one table, it takes more."""
    votes, cells = _votes(first, body), list(filter(None, first))
    if not body or len(cells) < 2 or "values" in votes or any(map(_NOTHING.fullmatch, cells)):
        return False
    return "names" in votes or 2 * sum(map(_is_common, cells)) > len(cells)


def is_figure(cell: str) -> bool:
    return _kind(cell) == "number"


def _votes(first: Sequence[str], body: Sequence[Sequence[str]]) -> list[Verdict]:
    return [_vote(cell, _column(body, at)) for at, cell in enumerate(first) if cell]


def _vote(cell: str, column: list[str]) -> Verdict:
    kind, kinds = _kind(cell), [_kind(one) for one in column]
    if not column or _NOTHING.fullmatch(cell):
        return "unsure"
    if kind in ("year", "date") and 2 * kinds.count(kind) < len(kinds):
        # Periods head the columns of a report.
        return "names" if {"year", "date"}.isdisjoint(kinds) else "unsure"
    if kind:
        return "values" if any(kinds) else "unsure"
    if 3 * sum(map(bool, kinds)) >= 2 * len(kinds):
        return "names"
    shapes = [re.sub(r"\d+", "0", one) for one in column]
    is_alike = re.sub(r"\d+", "0", cell) in shapes
    return "values" if is_alike and not _is_common(cell) else "unsure"


def _reads_as_names(first: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Among words alone, names are the usual ones, or are written unlike what is below them."""
    pairs = [(cell, _column(body, at)) for at, cell in enumerate(first) if cell]
    if not pairs or any(len(cell) > 60 or cell.endswith(".") for cell, _ in pairs):
        return False
    usual = [
        _is_common(cell) and 2 * sum(map(_is_common, column)) <= len(column)
        for cell, column in pairs
    ]
    unlike = [
        len(column) > 1
        and (_case(cell) not in map(_case, column) or min(map(len, column)) > 2 * len(cell) + 5)
        for cell, column in pairs
    ]
    telling = sum(map(max, usual, unlike))
    has_plain_name = any(
        is_usual and " " not in cell for is_usual, (cell, _) in zip(usual, pairs, strict=True)
    )
    return telling > 1 or (has_plain_name and len(pairs) <= 3)


def _column(body: Sequence[Sequence[str]], at: int) -> list[str]:
    cells = (row[at][:100] for row in body[:SAMPLE] if at < len(row))
    return [cell for cell in cells if not _NOTHING.fullmatch(cell)]


def _kind(cell: str) -> str:
    found = _KIND.fullmatch(cell[:100])
    return found.lastgroup or "" if found else ""


def _is_common(cell: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_\d]", " ", cell[:100]).lower()
    return len(words.split()) <= 2 and bool(_NAMES.search(words))


def _case(cell: str) -> tuple[bool, bool]:
    return cell[:1].isupper(), cell.isupper()
