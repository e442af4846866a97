"""The status of a decision record, in the ways that people write it."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from forelore.knowledge.passages import Status

_HEAD_LINES = 40
_WORDS: dict[Status, str] = {
    "superseded": "super[sc]eded|replaced|obsoleted",
    "deprecated": "deprecated|obsolete|retired|outdated|inactive|rever[st]ed|revoked|no longer",
    "rejected": "rejected|declined|withdrawn|abandoned|cancell?ed|won['’]?t ?(?:do|fix)"
    "|not (?:accepted|approved|adopted)",
    "proposed": "proposed|proposal|draft|pending|(?:in|under) (?:review|discussion)|deferred"
    "|postponed|on hold|wip|not (?:yet|decided|implemented|active|final|done)",
    "accepted": "accepted|approved|adopted|decided|implemented|active|final|done",
}
_STATUS = re.compile("|".join(rf"\b(?P<{name}>{words})\b" for name, words in _WORDS.items()), re.I)
_DECORATION = re.compile(r"~~[^~]*~~|<!--.*|</?\w{1,10}>|[*`]|(?<!\w)_+|_+(?!\w)|^[\s>#=|:+-]+")
_CELLS = re.compile(r"[|·•]")
_LABEL = re.compile(
    r"(?:\d[\d.]* )?(?:\W{1,3} )?(?:(?:adr|rfc|decision) (?=status))?(?:status|state)"
    r"\s*(?:$|[:：|=–—-]+\s*(.*))",
    re.IGNORECASE,
)
_THEN = re.compile(r"(?:[-=]>|→|\b(?:now|later|then)\b|(?<=[\d)])[,;])\s*", re.IGNORECASE)
_IN_TITLE = re.compile(r"[\[(]([\w ]{3,40})[\])]")
_THIS_RECORD = re.compile(
    r"(?:\w+: )?This (?:adr|rfc|decision|record|proposal|document) (?:is|was|has been) (?:now )?"
    r"(?=super[sc]eded|replaced by|obsolete|deprecated|rejected|withdrawn)",
    re.IGNORECASE,
)
_RELATION = re.compile(
    r"\b(?:(?P<by>(?:super[sc]eded|replaced|obsoleted)[ _-]?by)|super[sc]edes|replaces|obsoletes)"
    r"\b[\s:|]*(?P<what>.*)",
    re.IGNORECASE,
)
_PARTLY = re.compile(r"\b(?:partly|partially|in part|parts? of)\b", re.IGNORECASE)
_TARGET = re.compile(r"[\w.-]{1,200}\.(?:md|markdown|mdx|rst|adoc)\b")
_NUMBER = re.compile(r"\W*(?:[a-z]{2,10}\W{0,3})?0*(\d{1,8})(?!\d|-\d\d-)", re.IGNORECASE)
_TEMPLATE = re.compile(r"\w ?[|/] ?\w")


class Standing(NamedTuple):
    status: Status = ""
    successor: str = ""
    """As the record names it."""
    replaces: str = ""


def standing_of(text: str) -> Standing:
    status: Status = ""
    successor = replaces = ""
    for line, is_status in _statements(text):
        relation = _RELATION.search(line) if is_status else _RELATION.match(line)
        if relation and _PARTLY.search(line):
            line = line[: relation.start()]
        elif relation and (named := _reference(relation["what"])):
            if not relation["by"]:
                replaces, line = named, line[: relation.start()]
            elif is_status or _TARGET.search(named) or _NUMBER.match(named):
                successor = named
        found = [one.lastgroup for one in _STATUS.finditer(line[:80])] if is_status else []
        # A template's line lists all the choices.
        if len(set(found)) > 2 and _TEMPLATE.search(line):
            successor = ""
        elif found:
            # A record that keeps its earlier statuses has gone furthest in this order.
            order = ("", "proposed", "accepted", "rejected", "deprecated", "superseded")
            later = (_STATUS.match(step) for step in _THEN.split(line[:80])[1:])
            said = {found[0], *(one.lastgroup for one in later if one)}
            status = max(status, *(one for one in _WORDS if one in said), key=order.index)
    return Standing("superseded" if successor else status, successor, replaces)


def resolve(reference: str, own: str, records: Iterable[str]) -> str:
    """The record in the same folder that another one names, or nothing."""
    folder, number = PurePosixPath(own).parent, _NUMBER.match(reference)
    others = [p for p in map(PurePosixPath, records) if p.parent == folder and str(p) != own]
    found = [path for path in others if path.name == reference] or [
        path
        for path in others
        if number and (theirs := _NUMBER.match(path.name)) and theirs[1] == number[1]
    ]
    return str(found[0]) if len(found) == 1 else ""


def _statements(text: str) -> list[tuple[str, bool]]:
    """The lines that may tell a status, and whether each stands under that label."""
    found: list[tuple[str, bool, int]] = []
    under = labels = 0
    column, is_fenced = None, False
    for at, written in enumerate(text.lstrip("\ufeff").splitlines()):
        is_fenced ^= written.lstrip().startswith("```")
        cells = [_DECORATION.sub("", one.strip()).strip() for one in _CELLS.split(written[:500])]
        line = _DECORATION.sub("", written[:500].strip()).strip()
        if is_fenced or not any(map(str.isalnum, line)):
            continue
        at_label = next((n for n, cell in enumerate(cells) if _LABEL.fullmatch(cell)), None)
        if column is not None:
            found.append(("".join(cells[column : column + 1]), True, labels))
            column = None
        elif at_label is not None:
            labels += 1
            said = _LABEL.sub(r"\1", " | ".join(cells[at_label:]).strip(" |"))
            is_header = written.lstrip().startswith("|") and not _STATUS.match(said)
            column, under = at_label if is_header else None, 0 if said or is_header else 4
            found.append(("" if is_header else said, True, labels))
        elif under and not written.startswith(("#", "=")) and _goes_on(line, is_first=under == 4):
            under -= 1
            found.append((line, True, labels))
        else:
            under = 0
            if at < _HEAD_LINES:
                found.append((*_unlabelled(line, is_title=written.startswith(("# ", "= "))), 0))
    # Front matter and a heading may say the same.
    own = 1 + text.lstrip("\ufeff").startswith(("---", "+++"))
    # A page with several statuses is a log of decisions. A table's column of HTTP codes is none.
    if any(label > own and _STATUS.search(line, 0, 80) for line, _, label in found):
        return []
    return [(line, is_status) for line, is_status, label in found if label <= own]


def _unlabelled(line: str, *, is_title: bool) -> tuple[str, bool]:
    """`# Use Redis (superseded)` and "This ADR was rejected" tell a status too."""
    if notice := _THIS_RECORD.match(line):
        return line[notice.end() :], True
    for tag in _IN_TITLE.findall(line) if is_title else ():
        if _STATUS.fullmatch(tag) or _RELATION.match(tag):
            return tag, True
    return line, False


def _goes_on(line: str, *, is_first: bool) -> bool:
    """After its first line, a section on the status may turn to the reasons."""
    opening = line if is_first else re.sub(r"^[\W\d]+", "", line)
    status = _STATUS.search(opening, 0, 80) if is_first else _STATUS.match(opening)
    return bool(status or _RELATION.match(opening) or opening.startswith("Amend"))


def _reference(text: str) -> str:
    if target := _TARGET.search(text):
        return target[0]
    name = re.sub(r"\]\(.*|[\[\]\"'|]", "", text).strip(" .()")[:80]
    is_empty = name.lower() in ("none", "n/a", "na", "null", "nothing", "tbd")
    return name if any(map(str.isalnum, name)) and not is_empty else ""
