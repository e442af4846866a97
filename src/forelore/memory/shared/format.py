"""A note's file: a header that says what it is on, and then its text.

The header is written as YAML front matter, but not read as YAML, which refuses or misreads what
people type there: `files: *.py`, `files: [id]/page.tsx`, `files: a.py, b.py`, or no fences at all.
"""

import functools
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, cast, get_args

from forelore.errors import ValidationError
from forelore.limits import MAX_CONTENT, MAX_TITLE
from forelore.records import MemoryType

MAX_BYTES = 4 * MAX_CONTENT
MAX_NAMES, MAX_FIELD = 200, 20_000

_KEYS = {
    **dict.fromkeys(("files", "file", "paths", "path", "globs"), "files"),
    **dict.fromkeys(("symbols", "symbol"), "symbols"),
    **dict.fromkeys(("keywords", "tags"), "keywords"),
    **{key: key for key in ("rule", "pinned", "title", "confirmed", "type", "from")},
}
# Without fences, a text may well begin with one of these words and a colon.
_FENCED_ONLY = ("type", "from", "path")
_SWITCH = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)

_LINE = re.compile(r"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]++")
_FENCE = re.compile(r"-{3,}|\.\.\.")
_FIELD = re.compile(r"\s*+([A-Za-z][\w -]{0,40}?)\s*+:\s*+(.*)")
_FOREIGN = re.compile(r"[\w-]{1,40}+:(?: ++\S++){1,3}+\s*+")
_STRAY = re.compile(
    r"(?i)files?: *+[^\s.]*+[./]\S*\w(?:, .*)?|symbols?: *+\S++(?:(?<=,) .*)?|rule: *+true"
)
_COMMENTS_ABOVE = re.compile(r"(?:\s*+<!--(?>.*?-->)[ \t]*+\n)++", re.DOTALL)
_ITEM = re.compile(r"\s*+[-*](?:\s++|$)")
_HEADING = re.compile(r"#{1,3} ++(\S.*)")
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+'|“[^”]*+”"""
_VALUE = re.compile(rf"{_QUOTED}|#.*|(?:\{{[^{{}}]*+\}}|\([^()]*+\)|(?<!\s)#|[^,;#])++")
_COMMENT = re.compile(rf"({_QUOTED})|(?<!\S)#.*")
# What YAML too reads as this very text.
_PLAIN = re.compile(
    r"(?!(?i:[\d._:+xeo-]+|true|false|yes|no|on|off|null|\.inf|\.nan)$)"
    r"[\w./](?:[\w./@+*-]|:(?=\S)|(?<=\S) (?=\w))*+"
)


class MalformedError(ValidationError):
    def __init__(self, line: int, why: str) -> None:
        super().__init__(why)
        self.line = line


class Named(NamedTuple):
    line: int
    value: str


class Note(NamedTuple):
    text: str
    title: str = ""
    files: Sequence[Named] = ()
    symbols: Sequence[Named] = ()
    keywords: Sequence[str] = ()
    rule: bool = False
    pinned: bool = False
    mtype: MemoryType = "semantic"
    source: str = ""
    """The id of the memory or rule that it was shared from."""
    line: int = 1
    """Where its text begins."""


class _Header(NamedTuple):
    fields: dict[str, list[Named]]
    """By key, its own line and those that continue it."""
    end: int
    """The index of the line after its last field."""
    body: int


@functools.lru_cache(maxsize=8_192)
def parse(data: bytes) -> Note:
    lines = _bare(_lines(data)[0])
    _refuse_conflict(lines)
    heading, header = _heading_above(lines), _header(lines)
    fields, body = header.fields, lines[header.body :]
    for key, rows in fields.items():
        if sum(len(row.value) for row in rows) > MAX_FIELD:
            raise MalformedError(rows[0].line, f"'{key}' has over {MAX_FIELD:,} characters")
    first = next((at for at, line in enumerate(body) if line.strip()), len(body))
    if not heading and (found := _HEADING.fullmatch("".join(body[first : first + 1]).strip())):
        heading, body = found[1], body[first + 1 :]
    # What follows `rule:` is either a switch or the rule itself.
    rule, text = _scalar(fields, "rule"), re.sub(r"^\\(?=#)", "", "\n".join(body).strip())
    said = "" if rule.lower() in _SWITCH else rule
    # Hooks quote a note without its title, and a heading is often the very point.
    lead = heading + ":" * bool(heading and (said or text) and heading[-1] not in ".:!?")
    if not (text := "\n".join(filter(None, (lead, said, text)))):
        raise MalformedError(max(len(lines), 1), "it has no text below its header")
    if len(text) > MAX_CONTENT:
        raise MalformedError(header.body + 1, f"its text has over {MAX_CONTENT:,} characters")
    is_rule, mtype = _SWITCH.get(rule.lower(), bool(rule)), _scalar(fields, "type").lower()
    usual = "procedural" if is_rule else "semantic"
    return Note(
        text,
        (_scalar(fields, "title") or heading)[:MAX_TITLE],
        _names(fields, "files"),
        _names(fields, "symbols"),
        [one.value for one in _names(fields, "keywords")],
        is_rule,
        _switch(fields, "pinned"),
        cast("MemoryType", mtype if mtype in get_args(MemoryType) else usual),
        _scalar(fields, "from"),
        min(header.body + first + 1, len(lines)),
    )


def render(fields: Mapping[str, str | Sequence[str]], text: str) -> str:
    header = [line for key, value in fields.items() for line in _field(key, value)]
    # As in Markdown, a backslash keeps "# of retries" from being a heading.
    text = "\\" * bool(_HEADING.match(text)) + text
    return "\n".join(["---", *header, "---", *text.splitlines(), ""])


def edited(data: bytes, fields: Mapping[str, str | Sequence[str]]) -> bytes:
    """With these fields set, or left out if empty. All else stays as it was saved."""
    lines, encoding = _lines(data)
    ending = lines[0][len(lines[0].rstrip("\r\n")) :] or "\n"
    lines[-1] += "" if lines[-1].endswith(("\r", "\n")) else "\0"
    # A header without fences must not be left empty in between, so lines are added first.
    for key, value in sorted(fields.items(), key=lambda pair: not pair[1]):
        header = _header(_bare(lines))
        own = header.fields.get(key)
        start, end = (own[0].line - 1, own[-1].line) if own else (header.end, header.end)
        lines[start:end] = [line + ending for line in _field(key, value)]
    return "".join(lines).removesuffix("\0").replace("\0", ending).encode(encoding)


def _lines(data: bytes) -> tuple[list[str], str]:
    """With their endings, and the encoding."""
    if len(data) > MAX_BYTES:
        raise MalformedError(1, f"it has over {MAX_BYTES:,} bytes")
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise MalformedError(line, "it is not UTF-8 text. Save it as UTF-8") from None
    if "\0" in text:
        raise MalformedError(text.count("\n", 0, text.index("\0")) + 1, "it is not text")
    return _LINE.findall(text), encoding


def _bare(lines: list[str]) -> list[str]:
    """Without their endings. Comments at the top, such as a licence, count as empty lines."""
    bare = [line.rstrip("\r\n\0") for line in lines]
    comments = _COMMENTS_ABOVE.match("\n".join([*bare, ""]))
    count = comments[0].count("\n") if comments else 0
    return [""] * count + bare[count:]


def _refuse_stray(lines: list[str], start: int) -> None:
    """In a note without fences, a key that stands in the text would be lost without a word."""
    for at in range(start, len(lines)):
        if lines[at].startswith(("```", "~~~")):
            return
        if _STRAY.fullmatch(lines[at].strip()):
            raise MalformedError(at + 1, "this line belongs in the header, above the text")


def _refuse_conflict(lines: list[str]) -> None:
    marks = [at for at, line in enumerate(lines, 1) if line.startswith(("<<<<<<< ", ">>>>>>> "))]
    if len(marks) > 1:
        raise MalformedError(marks[0], "it has an unresolved merge conflict")


def _filled(lines: list[str], start: int) -> int:
    """The index of the next line that is not empty."""
    return next((at for at in range(start, len(lines)) if lines[at].strip()), len(lines))


def _heading_above(lines: list[str]) -> str:
    """A title that stands above the header."""
    first = _filled(lines, 0)
    found = _HEADING.fullmatch("".join(lines[first : first + 1]).strip())
    below = [line.strip() for line in lines[_filled(lines, first + 1) :][:2]]
    below = below[1:] if below and _FENCE.fullmatch(below[0]) else below
    return found[1] if found and below and _key_of(below[0], fenced=False) else ""


def _header(lines: list[str]) -> _Header:
    start = _filled(lines, 0)
    start = _filled(lines, start + 1) if _heading_above(lines) else start
    if start < len(lines) and _FENCE.fullmatch(lines[start].strip()):
        return _fenced(lines, start)
    fields: dict[str, list[Named]] = {}
    at = end = start
    last: list[Named] = []
    while at < len(lines):
        line = lines[at]
        if key := _key_of(line, fenced=False):
            last = _add(fields, key, at, line)
        elif last and _continues(last, line, is_adjacent=at == end):
            last.append(Named(at + 1, line))
        elif _is_foreign(lines, at):
            _refuse_misspelled(line.partition(":")[0], at + 1)
            last = []
        elif line.strip():
            break
        at, end = at + 1, at + 1 if line.strip() else end
    is_closed = bool(fields) and at < len(lines) and _FENCE.fullmatch(lines[at].strip())
    _refuse_stray(lines, at)
    return _Header(fields, end, at + 1 if is_closed else end)


def _is_foreign(lines: list[str], at: int) -> bool:
    """Whether it is another tool's key, such as `author: bob`, with one of ours still to come."""
    rest = itertools.dropwhile(
        lambda line: _FOREIGN.fullmatch(line) and not _key_of(line, fenced=False),
        lines[at : at + 20],
    )
    return bool(_FOREIGN.fullmatch(lines[at]) and _key_of(next(rest, ""), fenced=False))


def _continues(field: list[Named], line: str, *, is_adjacent: bool) -> bool:
    """Without fences, a list in the text must not be taken for more of the header."""
    is_listed = bool(line.strip() and (_ITEM.match(line) or line[0].isspace()))
    is_open = not field[0].value or field[0].value.endswith((",", "["))
    is_first_item = len(field) == 1 and not field[0].value
    return (is_listed or line.strip() == "]") and is_open and (is_adjacent or is_first_item)


def _fenced(lines: list[str], start: int) -> _Header:
    closing = (at for at in range(start + 1, len(lines)) if _FENCE.fullmatch(lines[at].strip()))
    if (end := next(closing, None)) is None:
        raise MalformedError(start + 1, "its header is never closed. End it with a line of ---")
    fields: dict[str, list[Named]] = {}
    last: list[Named] | None = None
    margin = 0
    for at in range(start + 1, end):
        line = lines[at]
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        indent = len(line) - len(line.lstrip())
        if last is not None and (indent > margin or _ITEM.match(line)):
            last.append(Named(at + 1, line))
        elif key := _key_of(line, fenced=True):
            last, margin = _add(fields, key, at, line), indent
        elif found := _FIELD.fullmatch(line):
            _refuse_misspelled(found[1], at + 1)
            last, margin = [], indent
        else:
            raise MalformedError(at + 1, "a line of the header must look like 'files: pay.py'")
    return _Header(fields, end, end + 1)


def _key_of(line: str, *, fenced: bool) -> str:
    word = found[1].lower() if (found := _FIELD.fullmatch(line)) else ""
    return _KEYS.get(word, "") if fenced or word not in _FENCED_ONLY else ""


def _add(fields: dict[str, list[Named]], key: str, at: int, line: str) -> list[Named]:
    if key in fields:
        raise MalformedError(at + 1, f"'{key}' is given twice. Put its values together")
    fields[key] = [Named(at + 1, line.partition(":")[2].strip())]
    return fields[key]


def _refuse_misspelled(word: str, line: int) -> None:
    """Keys of other tools are passed over, but a slip would tie the note to nothing."""
    from difflib import get_close_matches

    if near := get_close_matches(word.lower(), ("files", "symbols", "rule", "pinned"), 1, 0.75):
        raise MalformedError(line, f"there is no key '{word}'. Did you mean '{near[0]}'?")


def _scalar(fields: Mapping[str, list[Named]], key: str) -> str:
    text = " ".join(one.value.strip() for one in fields.get(key, ())).strip()
    text = re.sub(r"^[|>][+-]? ", "", text)
    bare = _COMMENT.sub(lambda found: found[1] or "", text).strip()
    # In a sentence, `#` is more likely an issue's number than a comment.
    return _unquoted(bare) if re.fullmatch(rf"{_QUOTED}|\S*", bare) else text


def _switch(fields: Mapping[str, list[Named]], key: str) -> bool:
    if (value := _scalar(fields, key).lower()) and value not in _SWITCH:
        raise MalformedError(fields[key][0].line, f"'{key}' must be true or false")
    return _SWITCH.get(value, False)


def _names(fields: Mapping[str, list[Named]], key: str) -> list[Named]:
    rows = [
        Named(line, text)
        for line, value in fields.get(key, ())
        if (text := _COMMENT.sub(lambda found: found[1] or "", value).strip())
    ]
    whole = re.sub(_QUOTED, "_", " ".join(row.value for row in rows))
    if whole.count("[") > whole.count("]"):
        raise MalformedError(rows[0].line, f"the list of {key} is never closed. End it with ]")
    if whole.startswith("[") and whole.endswith("]"):
        rows[0] = Named(rows[0].line, rows[0].value[1:])
        rows[-1] = Named(rows[-1].line, rows[-1].value[:-1])
    names = [Named(line, value) for line, text in rows for value in _values(line, text)]
    if len(names) > MAX_NAMES:
        raise MalformedError(rows[0].line, f"it has over {MAX_NAMES} {key}. Use a pattern")
    return names


def _values(line: int, text: str) -> Iterator[str]:
    text = text[item.end() :] if (item := _ITEM.match(text)) else text
    while text := text.lstrip(",; \t"):
        if not (found := _VALUE.match(text)) or re.match(rf"(?!{_QUOTED})[\"']", text):
            raise MalformedError(line, "a quote is never closed")
        if value := _unquoted(found[0].strip().strip("`")):
            yield value
        text = text[found.end() :]


def _unquoted(value: str) -> str:
    if not re.fullmatch(_QUOTED, value):
        return value
    # Other escapes are left alone, since a backslash is most likely Windows's separator.
    inner = value[1:-1]
    return inner.replace("''", "'") if value[0] == "'" else re.sub(r'\\(["\\])', r"\1", inner)


def _field(key: str, value: str | Sequence[str]) -> list[str]:
    values = [value] * bool(value) if isinstance(value, str) else value
    is_switch = key in ("rule", "pinned")
    spelled = [one if is_switch or _PLAIN.fullmatch(one) else _quoted(one) for one in values]
    if len(spelled) > 1:
        return [f"{key}:", *(f"  - {one}" for one in spelled)]
    return [f"{key}: {one}" for one in spelled]


def _quoted(value: str) -> str:
    return "'{}'".format(" ".join(value.splitlines()).replace("'", "''"))
