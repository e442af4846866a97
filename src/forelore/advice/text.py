"""Advice as short plain text for agents: each kind of item, and `impact` within a token budget.

No tokenizer is needed. A caller that has one loaded may pass `count`, and more will fit.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from forelore.advice.quotations import passage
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
    outdating,
)
from forelore.records import Memory
from forelore.text import counted, shorten

if TYPE_CHECKING:
    from forelore.advice.check import Untested
    from forelore.impact.report import Impact

Count = Callable[[str], int]

# What is given up last comes first.
_WARNING, _NOTE, _LIKELY, _THEIR_NOTE, _POSSIBLE, _TESTS, _CALLERS, _INTENT, _UNLIKELY = range(9)
_URGENCY = {"Critical": _LIKELY, "High": _LIKELY, "Medium": _POSSIBLE, "Low": _UNLIKELY}
SIMILAR = "Earlier commits like this task:"
REVERTED = "Tried before, and reverted:"
_LISTED = 5
_NEGLIGIBLE = 0.05
_INTENTS = 3
_LONGEST_COMMAND = 200
_CALLERS_SHOWN = 8
_LONGEST_NOTE = 150
_EXCERPT = 240


def impact_text(result: "Impact", budget: int, *, count: Count | None = None) -> str:
    """Empty if there is nothing to say."""
    paths = [asked["path"] for asked in result["asked"]]
    subject = inline(paths[0]) if len(paths) == 1 else "these files"
    lines = [
        *(Line(_WARNING, inline(warning)) for warning in result["warnings"]),
        *_notes(result["notes"], _heading(f"Notes on {subject}:")),
        *_decisions(result, _heading(f"Decisions on {subject}:")),
        *_commits(result, subject),
        *_partners(result["files"], f"Changes with {subject}:", len(paths) > 1),
        *_callers(result),
        *_tests(result),
    ]
    return _fitted(lines, budget, count)


def notes_text(notes: Sequence[Memory], subject: str, budget: int) -> str:
    """For files that have no history to ask."""
    return _fitted(list(_notes(notes, _heading(inline(f"Notes on {subject}:")))), budget)


def evidence(partner: Partner, several: bool) -> str:
    """Why a file is listed. With `several` asked files, it says which one is meant."""
    is_counted = partner["reason"].startswith("together")
    via = f" (with {partner['via']})" if several and is_counted else ""
    return f"{partner['reason']}{via}{'; hidden: no import or call' if partner['hidden'] else ''}"


def partner_line(partner: Partner, *, several: bool = False) -> str:
    return inline(f"{_rated(partner)}, {evidence(partner, several)}")


def note_line(note: Memory, indent: str = "") -> str:
    whole, short = _note_forms(note, indent)
    return short if note["tokens"] > _LONGEST_NOTE else whole


def commit_line(commit: str, date: str, subject: str, part: str = "", reason: str = "") -> str:
    """`part` is what it did to the code at stake, and `reason` some sentences of its message."""
    line = inline(f'- {commit[:8]} ({date}) "{_subject(subject)}" {part}'.rstrip())
    return f'{line}\n  "{inline(reason)}"' if reason else line


def changed_line(files: Sequence[str]) -> str:
    return f"  Changed: {inline(', '.join(files))}"


def tests_lines(file: TestFile) -> list[str]:
    """What some tests promise, and how to run them. Of many, a few titles would be a whim."""
    titles = [f'"{shorten(title, 100)}"' for title in file["intents"]]
    groups = {title.partition(" > ")[0] for title in file["intents"]}
    where = f', under "{shorten(groups.pop(), 60)}"' if len(groups) == 1 else ""
    said = (
        ", ".join(titles) if len(titles) <= _INTENTS else f"{file['count']} cover this code{where}"
    )
    is_short = 0 < len(file["command"]) <= _LONGEST_COMMAND
    return [inline(f"  Tests: {said}"), *([inline(f"  Run: {file['command']}")] * is_short)]


def untested_line(found: "Untested") -> str:
    kind = {"fix": "fixes", "feature": "features"}.get(found["kind"], "changes")
    record = f"{found['tested']} of the last {found['of']} {kind}"
    return f"No test was changed, though {record} to this code changed one."


def _subject(subject: str) -> str:
    """Without the number of its pull request, which an agent cannot open."""
    return shorten(re.sub(r" \(#\d+\)$", "", subject), 120)


def _rated(partner: Partner) -> str:
    return f"- {partner['path']}: {partner['level']} {partner['probability']:.0%}"


def _heading(text: str) -> Line:
    return Line(_WARNING, text)


def _partners(partners: Sequence[Partner], title: str, several: bool) -> Iterator[Line]:
    heading = _heading(title)
    for rank, partner in enumerate(partners):
        worth = partner["level"] != "Low" or (
            rank < _LISTED and partner["probability"] >= _NEGLIGIBLE
        )
        if worth:
            urgency, full = _URGENCY[partner["level"]], partner_line(partner, several=several)
            line = Line(urgency, full, heading, shorter=inline(_rated(partner)))
            yield line
            yield from _notes(partner["notes"], line, max(_THEIR_NOTE, line.urgency), "  ")


def _notes(
    notes: Iterable[Memory], under: Line, urgency: int = _NOTE, indent: str = ""
) -> Iterator[Line]:
    for note in notes:
        whole, short = _note_forms(note, indent)
        if note["tokens"] > _LONGEST_NOTE:
            yield Line(urgency, short, under)
        else:
            yield Line(urgency, whole, under, short, inline_saving(note))


def _note_forms(note: Memory, indent: str) -> tuple[str, str]:
    """Whole, and by its opening."""
    content, caveat = note["content"], "; ".join(caveats(note))
    symbols = ", ".join(anchor["symbol"] for anchor in note["anchors"] if anchor["symbol"])
    about = f"on {shorten(symbols, 60)}" if symbols and not caveat else ""
    start = f"{indent}- {label(note, note['provenance']['source'], about)}"
    # The id is what a correction or a full read needs, and is spent only on those.
    end = f" [{caveat}; {note['id']}]" if caveat else ""
    newer = f" [{said}]" if (said := outdating(note)) else ""
    cut = shorten(content, _EXCERPT)
    opening = "".join(cut.rpartition(". ")[:2]).rstrip() if cut.endswith("…") else ""
    short = f'{start} "{opening or cut}"' + (end or f" [{note['id']}]")
    return inline(f'{start} "{content}"{end}{newer}'), inline(short + newer)


def _decisions(result: "Impact", heading: Line) -> Iterator[Line]:
    for one in result["decisions"]:
        if quoted := passage(one["text"], (), 2 * _EXCERPT):
            yield Line(_NOTE, inline(f'- ({one["citation"]}) "{quoted}"'), heading)


def _commits(result: "Impact", subject: str) -> Iterator[Line]:
    similar, own = _heading(SIMILAR), _heading(f"History of {subject}:")
    for commit in result["reverts"]:
        text = commit_line(commit["commit"], commit["date"], commit["subject"])
        yield Line(_LIKELY, text, _heading(REVERTED))
    for one in result["precedents"]:
        text = commit_line(one["commit"], one["date"], one["subject"])
        yield Line(_LIKELY, f"{text}\n{changed_line(one['files'])}", similar)
    for commit in result["commits"]:
        yield Line(
            _POSSIBLE if result["symbol"] else _CALLERS,
            commit_line(commit["commit"], commit["date"], commit["subject"]),
            own,
        )


def _callers(result: "Impact") -> Iterator[Line]:
    if symbol := result["symbol"]:
        callers = symbol["callers"]
        heading = _heading(inline(f"Calls to {symbol['symbol']} ({len(callers)}):"))
        for caller in callers[:_CALLERS_SHOWN]:
            guess = " (by name only)" if caller["guess"] else ""
            text = f"- {caller['path']}:{caller['line']} {caller['symbol']}{guess}"
            yield Line(_LIKELY, inline(text), heading)
    elif dependents := result["dependents"]:
        more = f" and {len(dependents) - _LISTED} more" if len(dependents) > _LISTED else ""
        text = f"Used by: {', '.join(dependents[:_LISTED])}{more}"
        yield Line(_CALLERS, inline(text), shorter=f"Used by {counted(len(dependents), 'file')}")


def _tests(result: "Impact") -> Iterator[Line]:
    """Titles only where they are a symbol's, or all that there are."""
    heading = _heading("Tests:")
    for file in result["tests"]:
        size = f" ({counted(file['count'], 'test')})" if file["count"] else ""
        yield (line := Line(_TESTS, inline(f"- {file['path']}{size}"), heading))
        is_telling = result["symbol"] or file["count"] <= _LISTED
        for intent in file["intents"][: 2 * _LISTED] if is_telling else ():
            yield Line(_INTENT, f'  - "{inline(shorten(intent, 100))}"', line)
        if result["symbol"] and 0 < len(file["command"]) <= _LONGEST_COMMAND:
            yield Line(_TESTS, inline(f"  Run: {file['command']}"), line)


def _fitted(lines: Sequence[Line], budget: int, count: Count | None = None) -> str:
    return "\n".join(
        fit(lines, budget, Meter(Counter("given", count)) if count else BOUND).values()
    )
