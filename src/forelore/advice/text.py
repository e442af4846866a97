"""`impact` and `check` as short plain text for agents, within a token budget.

No tokenizer is needed. A note costs the count stored with it, and other text its length in bytes,
which no tokenizer exceeds. A caller that has one loaded may pass `count`, and more will fit.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from forelore.impact.history.scores import Level, at_least
from forelore.impact.radius import Partner, TestFile
from forelore.memory.anchors import describe
from forelore.records import Memory
from forelore.text import counted, day, shorten

if TYPE_CHECKING:
    from forelore.advice.check import Check
    from forelore.impact.partners import Impact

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
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


class _Line(NamedTuple):
    urgency: int
    text: str
    under: "_Line | None" = None
    """A heading, which is printed only above lines that fit."""
    saving: int = 0
    """How many fewer tokens than bytes it is known to have."""
    shorter: str = ""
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
    subject = _clean(paths[0]) if len(paths) == 1 else "these files"
    lines = [
        *(_Line(_WARNING, _clean(warning)) for warning in result["warnings"]),
        *_notes(result["notes"], _heading(f"Notes on {subject}:")),
        *_partners(result["files"], f"Changes with {subject}:", least, len(paths) > 1),
        *_callers(result),
        *(_tests(result["tests"], "Tests:", _INTENTS) if tests else ()),
    ]
    return _fit(lines, budget, count)


def notes_text(notes: Sequence[Memory], subject: str, budget: int) -> Report:
    """For files that have no history to ask."""
    return _fit(list(_notes(notes, _heading(_clean(f"Notes on {subject}:")))), budget, None)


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
        *(_Line(_WARNING, _clean(warning)) for warning in result["warnings"]),
        *_partners(result["files"], "Not changed, but often goes with this:", least, several),
        *_notes(result["stale"], stale),
        *_notes(result["notes"], _heading("Notes on the changed files:"), _THEIR_NOTE),
        *(_tests(result["tests"], "Tests to run:", 0) if tests else ()),
    ]
    return _fit(lines, budget, count)


def evidence(partner: Partner, several: bool) -> str:
    """Why a file is listed. With `several` asked files, it says which one is meant."""
    via = f" (with {partner['via']})" if several and partner["together"] else ""
    return f"{partner['reason']}{via}{'; hidden: no import or call' if partner['hidden'] else ''}"


def caveats(note: Memory) -> str:
    """What has happened to the code that a note is about."""
    return "; ".join(filter(None, map(describe, note["anchors"])))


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
            full = _clean(f"{text}, {evidence(partner, several)}")
            urgency = _URGENCY[partner["level"]]
            line = _Line(urgency, full, heading, shorter=_clean(text), partner=partner["path"])
            yield line
            yield from _notes(partner["notes"], line, max(_THEIR_NOTE, line.urgency), "  ")


def _notes(
    notes: Iterable[Memory], under: _Line, urgency: int = _NOTE, indent: str = ""
) -> Iterator[_Line]:
    for note in notes:
        content, caveat = note["content"], _clean(caveats(note))
        symbols = ", ".join(anchor["symbol"] for anchor in note["anchors"] if anchor["symbol"])
        about = f", on {shorten(symbols, 60)}" if symbols and not caveat else ""
        label = _clean(f"({day(note['valid_from'])}, {note['provenance']['source']}{about})")
        # The id is what a correction or a full read needs, and is spent only on those.
        end = f" [{caveat}; {note['id']}]" if caveat else ""
        excerpt = _clean(shorten(content, _EXCERPT))
        short = f'{indent}- {label} "{excerpt}"' + (end or f" [{note['id']}]")
        if note["tokens"] > _LONGEST_NOTE:
            yield _Line(urgency, short, under, note=note)
            continue
        quoted = _clean(content)
        # A changed character, and each edge, may split the tokens beside it.
        tokens = note["tokens"] + 4 * (len(_CONTROLS.findall(content)) + 2)
        saving = max(len(quoted.encode()) - tokens, 0)
        yield _Line(urgency, f'{indent}- {label} "{quoted}"{end}', under, saving, short, note)


def _callers(result: "Impact") -> Iterator[_Line]:
    if symbol := result["symbol"]:
        callers = symbol["callers"]
        heading = _heading(_clean(f"Calls to {symbol['symbol']} ({len(callers)}):"))
        for caller in callers[:_CALLERS_SHOWN]:
            guess = " (by name only)" if caller["guess"] else ""
            text = f"- {caller['path']}:{caller['line']} {caller['symbol']}{guess}"
            yield _Line(_LIKELY, _clean(text), heading)
    elif dependents := result["dependents"]:
        more = f" and {len(dependents) - _LISTED} more" if len(dependents) > _LISTED else ""
        text = f"Used by: {', '.join(dependents[:_LISTED])}{more}"
        yield _Line(_CALLERS, _clean(text), shorter=f"Used by {counted(len(dependents), 'file')}")


def _tests(files: Sequence[TestFile], title: str, intents: int) -> Iterator[_Line]:
    heading = _heading(title)
    for file in files:
        size = f" ({counted(file['count'], 'test')})" if file["count"] else ""
        line = _Line(_TESTS, _clean(f"- {file['path']}{size}"), heading, test=file["path"])
        yield line
        for intent in file["intents"][:intents]:
            yield _Line(_INTENT, f'  - "{_clean(shorten(intent, 100))}"', line)


def _clean(text: str) -> str:
    """On one line, so that nothing quoted can pass for a line of ours."""
    return _CONTROLS.sub(" ", text)


def _fit(lines: Sequence[_Line], budget: int, count: Count | None) -> Report:
    def cost(text: str, saving: int = 0) -> int:
        return 1 + (count(text) if count else len(text.encode()) - saving)

    chosen: dict[int, str] = {}
    for line in sorted(lines, key=lambda line: line.urgency):
        above = line.under if line.under and id(line.under) not in chosen else None
        if above and above.under:
            continue
        for text, saving in ((line.text, line.saving), (line.shorter, 0)):
            price = cost(text, saving) + (cost(above.text) if above else 0)
            if text and price <= budget:
                budget -= price
                chosen |= {id(line): text} | ({id(above): above.text} if above else {})
                break
    order = dict.fromkeys(id(part) for line in lines for part in (line.under, line))
    kept = [line for line in lines if id(line) in chosen]
    return Report(
        "\n".join(chosen[key] for key in order if key in chosen),
        [line.note for line in kept if line.note],
        [line.partner for line in kept if line.partner],
        [line.test for line in kept if line.test],
    )
