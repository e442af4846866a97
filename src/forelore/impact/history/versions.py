"""The versions that a file states as its own."""

import re
from collections import Counter
from collections.abc import Iterator

HEADING = "heading"
"""The place of a changelog's newest version."""

_LONGEST_LINE = 2_000
_WORD = re.compile(r"(?i:version|release|revision|vsn)")
_NUMBER = r"\d[\w.+-]*+(?:, ?\d++)*+"
# A bare space will do before the number only after capitals, or prose would count.
_VALUE = rf"(?!::| ++v?\d)(?:: ?&?[a-zA-Z]++ ?(?==))?[ \t\"':=>(,]{{1,12}}+v?({_NUMBER})"
_STATED = re.compile(rf"(?<![\w.-])([\w.-]++)(?:(?<=[A-Z]) ++({_NUMBER})|{_VALUE})")
_HINT = re.compile(rf"{_WORD.pattern}[\w.-]{{0,40}}+(?:(?<=[A-Z]) {{1,40}}\d|{_VALUE})")
_HEADING = re.compile(r"(?i)(?:#+ ?(?:<\w+>)?|(?=.{0,60}\n[-=~]{3}))(?:version )?\[?v?(\d+\.\d\S*)")
_SECTION = re.compile(r"\[.*\]")
_OTHERS = re.compile(r"(?i)dependenc|<plugin|<\w*reference\b")


def declared(text: str) -> dict[str, str]:
    """Each version by its place: its indentation, its name, and how many alike come before it."""
    found: dict[str, str] = {}
    seen: Counter[str] = Counter()
    for indent, line in _own_lines(text) if _HINT.search(text) else ():
        for stated in _STATED.finditer(line):
            if _WORD.search(stated[1]):
                seen[name := f"{indent} {stated[1]}"] += 1
                found[f"{name} {seen[name]}"] = stated[2] or stated[3]
    return found


def newest_entry(text: str) -> dict[str, str]:
    """The same for a changelog, where only the first heading with a version counts."""
    top = text[:4_000]
    headings = (_HEADING.match(top, line.start()) for line in re.finditer(r"(?m)^\S", top))
    return next(({HEADING: found[1]} for found in headings if found), {})


def differ_only_in_numbers(one: str, other: str) -> bool:
    return without_numbers(one) == without_numbers(other)


def without_numbers(text: str) -> list[str]:
    return re.sub(r"\d[\w.+-]*", "0", text).split()


def _own_lines(text: str) -> Iterator[tuple[int, str]]:
    """Those that may name a version, outside the sections and blocks that list dependencies."""
    in_section, block = False, None
    for whole in text.split("\n"):
        line = whole.lstrip()[:_LONGEST_LINE]
        indent = len(whole) - len(whole.lstrip())
        if not line or (block is not None and indent > block):
            continue
        others = _OTHERS.search(line)
        block = indent if others else None
        if not indent and _SECTION.match(line):
            in_section = bool(others)
        elif not in_section and _WORD.search(line):
            yield indent, line[: others.start() if others else None]
