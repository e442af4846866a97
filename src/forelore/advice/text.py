"""`impact` and `check` as short plain text for agents, within a token budget.

No tokenizer is needed. A caller that has one loaded may pass `count`, and more will fit.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from forelore.impact.history.scores import Level, at_least
from forelore.impact.radius import Partner, TestFile
from forelore.models.counters import Counter
from forelore.recall.budget import (
    BOUND,
    Line,
    Meter,
    caveats,
    fit,
    inline,
    inline_saving,
    label,
)
from forelore.records import Memory
from forelore.text import counted, shorten

if TYPE_CHECKING:
    from forelore.advice.check import Check
    from forelore.impact.report import Impact

Count = Callable[[str], int]

# What is given up last comes first.
_WARNING, _NOTE, _LIKELY, _THEIR_NOTE, _POSSIBLE, _TESTS, _CALLERS, _INTENT, _UNLIKELY = range(9)
_URGENCY = {"Critical": _LIKELY, "High": _LIKELY, "Medium": _POSSIBLE, "Low": _UNLIKELY}
_LISTED = 5
_NEGLIGIBLE = 0.05
_INTENTS = 4
_CALLERS_SHOWN = 8
_LONGEST_NOTE = 150
_EXCERPT = 240


class _Line(Line):
    """With what it tells of."""

    note: Memory | None = None
    partner: str = ""
    test: str = ""


class Report(NamedTuple):
    """Text, and what there was room for in it."""

    text: str
    notes: list[Memory]
    partners: list[str]
    tests: list[str]


def impact_text(
    result: "Impact",
    budget: int,
    *,
    least: Level = "Low",
    tests: bool = True,
    count: Count | None = None,
) -> Report:
    """Empty if there is nothing to say. Files below the level `least` are left out."""
    paths = [asked["path"] for asked in result["asked"]]
    subject = inline(paths[0]) if len(paths) == 1 else "these files"
    lines = [
        *(_Line(_WARNING, inline(warning)) for warning in result["warnings"]),
        *_notes(result["notes"], _heading(f"Notes on {subject}:")),
        *_partners(result["files"], f"Changes with {subject}:", least, len(paths) > 1),
        *_callers(result),
        *(_tests(result["tests"], "Tests:", _INTENTS) if tests else ()),
    ]
    return _report(lines, budget, count)


def notes_text(notes: Sequence[Memory], subject: str, budget: int) -> Report:
    """For files that have no history to ask."""
    return _report(list(_notes(notes, _heading(inline(f"Notes on {subject}:")))), budget)


def check_text(
    result: "Check",
    budget: int,
    *,
    least: Level = "Medium",
    tests: bool = True,
    count: Count | None = None,
) -> Report:
    """Empty if there is nothing to say. Files below the level `least` are left out."""
    several = len(result["changed"]) > 1
    stale = _heading("May be untrue now (confirm, correct or retire each):")
    lines = [
        *(_Line(_WARNING, inline(warning)) for warning in result["warnings"]),
        *_partners(result["files"], "Not changed, but often goes with this:", least, several),
        *_notes(result["stale"], stale),
        *_notes(result["notes"], _heading("Notes on the changed files:"), _THEIR_NOTE),
        *(_tests(result["tests"], "Tests to run:", 0) if tests else ()),
    ]
    return _report(lines, budget, count)


def evidence(partner: Partner, several: bool) -> str:
    """Why a file is listed. With `several` asked files, it says which one is meant."""
    via = f" (with {partner['via']})" if several and partner["together"] else ""
    return f"{partner['reason']}{via}{'; hidden: no import or call' if partner['hidden'] else ''}"


def _heading(text: str) -> _Line:
    return _Line(_WARNING, text)


def _partners(
    partners: Sequence[Partner], title: str, least: Level, several: bool
) -> Iterator[_Line]:
    heading = _heading(title)
    for rank, partner in enumerate(partners):
        worth = partner["level"] != "Low" or (
            rank < _LISTED and partner["probability"] >= _NEGLIGIBLE
        )
        if worth and at_least(partner["level"], least):
            text = f"- {partner['path']}: {partner['level']} {partner['probability']:.0%}"
            full = inline(f"{text}, {evidence(partner, several)}")
            urgency = _URGENCY[partner["level"]]
            line = _Line(urgency, full, heading, shorter=inline(text), partner=partner["path"])
            yield line
            yield from _notes(partner["notes"], line, max(_THEIR_NOTE, line.urgency), "  ")


def _notes(
    notes: Iterable[Memory], under: _Line, urgency: int = _NOTE, indent: str = ""
) -> Iterator[_Line]:
    for note in notes:
        content, caveat = note["content"], "; ".join(caveats(note))
        symbols = ", ".join(anchor["symbol"] for anchor in note["anchors"] if anchor["symbol"])
        about = f"on {shorten(symbols, 60)}" if symbols and not caveat else ""
        start = f"{indent}- {label(note, note['provenance']['source'], about)}"
        # The id is what a correction or a full read needs, and is spent only on those.
        end = f" [{caveat}; {note['id']}]" if caveat else ""
        short = inline(f'{start} "{shorten(content, _EXCERPT)}"' + (end or f" [{note['id']}]"))
        if note["tokens"] > _LONGEST_NOTE:
            yield _Line(urgency, short, under, note=note)
        else:
            whole = inline(f'{start} "{content}"{end}')
            yield _Line(urgency, whole, under, short, inline_saving(note), note)


def _callers(result: "Impact") -> Iterator[_Line]:
    if symbol := result["symbol"]:
        callers = symbol["callers"]
        heading = _heading(inline(f"Calls to {symbol['symbol']} ({len(callers)}):"))
        for caller in callers[:_CALLERS_SHOWN]:
            guess = " (by name only)" if caller["guess"] else ""
            text = f"- {caller['path']}:{caller['line']} {caller['symbol']}{guess}"
            yield _Line(_LIKELY, inline(text), heading)
    elif dependents := result["dependents"]:
        more = f" and {len(dependents) - _LISTED} more" if len(dependents) > _LISTED else ""
        text = f"Used by: {', '.join(dependents[:_LISTED])}{more}"
        yield _Line(_CALLERS, inline(text), shorter=f"Used by {counted(len(dependents), 'file')}")


def _tests(files: Sequence[TestFile], title: str, intents: int) -> Iterator[_Line]:
    heading = _heading(title)
    for file in files:
        size = f" ({counted(file['count'], 'test')})" if file["count"] else ""
        line = _Line(_TESTS, inline(f"- {file['path']}{size}"), heading, test=file["path"])
        yield line
        for intent in file["intents"][:intents]:
            yield _Line(_INTENT, f'  - "{inline(shorten(intent, 100))}"', line)


def _report(lines: Sequence[_Line], budget: int, count: Count | None = None) -> Report:
    chosen = fit(lines, budget, Meter(Counter("given", count)) if count else BOUND)
    kept = [line for line in lines if line in chosen]
    return Report(
        "\n".join(chosen.values()),
        [line.note for line in kept if line.note],
        [line.partner for line in kept if line.partner],
        [line.test for line in kept if line.test],
    )
