"""Reading a changelog into its entries, each with its version.

Changelogs are Markdown, reStructuredText, AsciiDoc, RDoc or plain text, often mixed, and they are a
repository's longest pages. Their few forms are read line by line, which is quick for all of them.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import NamedTuple

from forelore.documents.passages import Section, cut
from forelore.knowledge.passages import Part

MAX_ENTRIES = 3_000
"""Of one file, the newest."""

_SHORT_SECTION = 300
_NUMBER = r"\d{1,4}(?:\.(?:\d{1,8}|x)){1,3}(?:[-.+]?(?:[a-zA-Z]{1,10}\.?\d{0,4}))?"
_VERSION = re.compile(
    rf"(?<![\w.])[vV]?({_NUMBER})(?!\w)|\b(?i:v|version |release )(\d{{1,4}})\b(?!\.\w)"
)
_UNRELEASED = re.compile(r"\W*(?:version )?(?:unreleased|upcoming|next|main|master)\W*", re.I)
_DATE = re.compile(r"\b((?:19|20)\d\d)[-/](\d\d?)[-/](\d\d?)\b")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH, _DAY = rf"((?:{'|'.join(_MONTHS)})[a-z]{{0,6}})\.?", r"(\d\d?)(?:st|nd|rd|th)?"
_WRITTEN_DATE = re.compile(rf"\b(?:{_DAY} {_MONTH}|{_MONTH} {_DAY}),? ((?:19|20)\d\d)\b", re.I)
_MARKED = re.compile(r"(#{1,6}|={1,6})\s+(\S.*)")
_RULED = re.compile(r"([-=~^*+#_])\1{2,}")
_BARE = re.compile(rf"(?i:version |release |changes (?:in|with) \S* ?)?\[?v?{_NUMBER}\b.{{0,60}}")
_ITEM = re.compile(r"(\s{0,4})(?:[-*+•]|\d{1,3}[.)])\s+")
_FENCE = re.compile(r"\s*(?:```|~~~(?!~))")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)|`([^`<>]*?) <[^`<>]*>`__?")
_NOISE = re.compile(r"\[(?!\^)[^\[\]]+\]:\s+\S+$|\.\. (?:_|\w+::)|<!--.*-->$|<a [^<>]*></a>$")
_MARKUP = re.compile(r"</?\w{1,10}(?: [^<>]*)?>|[\[\]`*]|\s#+$")


class _Heading(NamedTuple):
    level: int
    text: str
    version: str


def entries(path: str, text: str) -> list[Part] | None:
    """`None` for a page whose headings are mostly not releases, such as a release policy."""
    name = PurePosixPath(path)
    version = _version(name.stem)
    above: list[_Heading] = [_Heading(0, "", version)] if version else []
    parts: list[Part] = []
    time, has_headings = 0.0, False
    for heading, lines in _sections(text):
        if heading:
            has_headings = True
            if heading.version and not _is_release(heading, above):
                heading = heading._replace(version="")
            # A patch release often has a smaller heading than the release below it.
            kept = (one for one in above if not (one.version and heading.version))
            above = [*(one for one in kept if one.level < heading.level), heading]
        release = next((one for one in reversed(above) if one.version), None)
        blocks = list(_blocks(lines))
        if release is None or release is heading:
            dated = blocks.pop(0) if blocks and _is_date_line(blocks[0]) else ""
            time = _date(f"{release.text} {dated}") if release else 0.0
        version = release.version if release else ""
        topic = above[-1].text if above and above[-1] is not release else ""
        where = f", version {version}" if version else f" § {topic}" if topic else ""
        where = ", unreleased" if version == "unreleased" else where
        title = " › ".join(filter(None, (name.stem, version, topic)))
        if sum(map(len, blocks)) <= _SHORT_SECTION:
            blocks = ["\n".join(blocks)]
        for passage in cut(Section([block]) for block in blocks[:MAX_ENTRIES]):
            if not _UNRELEASED.fullmatch(passage.text):
                parts.append(Part(passage.text, title, path + where, version, time))
    if has_headings and 2 * sum(bool(part.version) for part in parts) < len(parts):
        return None
    times = [part.time for part in parts if part.time]
    return parts[-MAX_ENTRIES:] if times and times[0] < times[-1] else parts[:MAX_ENTRIES]


def _is_date_line(block: str) -> bool:
    """`Released 2024-05-01`, or `_(May 1, 2024)_`."""
    if len(block) > 80 or "\n" in block or not _date(block):
        return False
    words = re.findall(r"[^\W\d_]+", _WRITTEN_DATE.sub("", block.replace("_", " ")))
    return not words or words[0].lower() in ("released", "release", "date")


def _is_release(heading: _Heading, above: list[_Heading]) -> bool:
    """Under a release, "Drop Python 3.8" is a topic."""
    within = any(one.version and one.level < heading.level for one in above)
    return not within or bool(_BARE.fullmatch(heading.text) or _DATE.search(heading.text))


def _sections(text: str) -> Iterator[tuple[_Heading | None, list[str]]]:
    lines = [_LINK.sub(r"\1\2", line.rstrip()) for line in text.splitlines()]
    heading: _Heading | None = None
    body: list[str] = []
    rules: list[str] = []
    is_fenced = False
    for at, line in enumerate(lines):
        before, after = lines[at - 1] if at else "", "".join(lines[at + 1 : at + 2])
        is_underline = bool(_RULED.fullmatch(line) and before and not body)
        is_fenced ^= bool(_FENCE.match(line)) and not is_underline
        level, name = 0, line
        if is_fenced or not line or line[0].isspace():
            pass
        elif _RULED.fullmatch(line) or _NOISE.match(line):
            continue
        elif marked := _MARKED.fullmatch(line):
            level, name = len(marked[1]), marked[2]
        elif _RULED.fullmatch(after) and not _ITEM.match(line) and _may_follow(before):
            rules += [] if after[0] in rules else [after[0]]
            level = rules.index(after[0]) + 1
        elif _BARE.fullmatch(line) and not before and not line.endswith("."):
            level = 2
        if level:
            yield heading, body
            name = " ".join(_MARKUP.sub("", name[:300]).split())
            heading, body = _Heading(level, name, _version(name)), []
        else:
            body.append(line)
    yield heading, body


def _may_follow(line: str) -> bool:
    return not line or bool(_RULED.fullmatch(line) or _NOISE.match(line))


def _blocks(lines: list[str]) -> Iterator[str]:
    """Each item of a list with what is indented under it, and each paragraph."""
    block: list[str] = []
    depth: int | None = None
    is_fenced = False
    for line in lines:
        item = None if is_fenced else _ITEM.match(line)
        is_entry = item is not None and (depth is None or len(item[1]) <= depth)
        is_apart = bool(block) and not block[-1] and line[:1].strip() and not _FENCE.match(line)
        if is_entry or (is_apart and not is_fenced):
            if joined := "\n".join(block).strip():
                yield joined
            block, depth = [], len(item[1]) if item else None
        is_fenced ^= bool(_FENCE.match(line))
        block.append(line)
    if joined := "\n".join(block).strip():
        yield joined


def _version(heading: str) -> str:
    if found := _VERSION.search(heading):
        return found[1] or found[2]
    return "unreleased" if _UNRELEASED.fullmatch(heading) else ""


def _date(text: str) -> float:
    text = text.replace("_", " ")
    if written := _WRITTEN_DATE.search(text):
        month = _MONTHS.index((written[2] or written[3])[:3].lower()) + 1
        text = f"{written[5]}-{month}-{written[1] or written[4]}"
    with suppress(ValueError):
        if found := _DATE.search(text):
            year, month, day = map(int, found.groups())
            return datetime(year, month, day, tzinfo=UTC).timestamp()
    return 0.0
