"""A check as the text of a comment."""

import re
from collections.abc import Iterator, Sequence

from forelore.advice.check import Check
from forelore.advice.findings import Finding
from forelore.advice.text import evidence
from forelore.cli.reports import LONGEST, TITLES, confirmation
from forelore.cli.terminal import one_line
from forelore.impact.radius import Partner
from forelore.text import counted

HEADING = "### Forelore check"
_ROWS = 15
_MOST_CHARACTERS = 60_000
"""GitHub refuses a comment of over 65,536."""


def summary(result: Check, files: Sequence[Partner], verdict: str, warnings: Sequence[str]) -> str:
    """Empty if there is nothing to say. `files` are the forgotten ones that are to be listed."""
    if not (files or result["findings"] or warnings):
        return ""
    lines = [HEADING, "", escaped(verdict)]
    lines += (line for warning in warnings for line in ("", f"> {escaped(warning)}"))
    lines += _table(files, several=len(result["changed"]) > 1)
    for kind, title in TITLES.items():
        if kind != "forgotten":
            rows = [_row(one) for one in result["findings"] if one["kind"] == kind]
            lines += _section(title, rows)
    lines += _section("Tests to run", [f"- {_code(test['path'])}" for test in result["tests"]])
    text = "\n".join(lines)
    return text if len(text) < _MOST_CHARACTERS else text[: text.rindex("\n", 0, _MOST_CHARACTERS)]


def escaped(text: str) -> str:
    """In which nothing becomes markup, a link or a mention."""
    text = re.sub(r"([\\`*_\[\]<>|&~#$])", r"\\\1", one_line(text, LONGEST))
    return re.sub(r"(?i)@|:(?=//|\w+:)|\bwww(?=\.)|\bGH(?=-\d)", "\\g<0>\u2060", text)


def _table(files: Sequence[Partner], *, several: bool) -> Iterator[str]:
    if files:
        yield from (
            "",
            "| Probably forgotten | Level | Chance | Why | Examples |",
            "|---" * 5 + "|",
        )
    for file in files:
        why = escaped(evidence(file, several))
        examples = " ".join(example["commit"] for example in file["examples"])
        path = _code(file["path"]).replace("|", "\\|")
        yield f"| {path} | {file['level']} | {file['probability']:.0%} | {why} | {examples} |"


def _section(title: str, rows: list[str]) -> list[str]:
    more = [f"- And {counted(len(rows) - _ROWS, 'other')}."] if len(rows) > _ROWS else []
    return ["", f"**{title}**", "", *rows[:_ROWS], *more] if rows else []


def _row(finding: Finding) -> str:
    place = _code(f"{finding['path']}:{finding['line']}")
    quote = f" {_code(finding['quote'])}" if finding["quote"] else ""
    source = f" ({_code(finding['subject'])})" if finding["kind"] in ("rule", "note") else ""
    if finding["kind"] == "stale":
        source = f" If it still holds: {_code(confirmation(finding))}"
    return f"- {place} {escaped(finding['message'])}{quote}{source}"


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " if "`" in text else ""
    return f"{fence}{pad}{one_line(text, LONGEST)}{pad}{fence}"
