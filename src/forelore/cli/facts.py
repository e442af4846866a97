"""The input of `remember-many`: JSON as people and models write it, or a fact on each line."""

import json
import re
from bisect import bisect
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from forelore.errors import ValidationError

_MOST_DIGITS = 300
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = r"//[^\n]*+|#[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
_TOKEN = re.compile(rf'{_STRING}|"[^\n]*+|{_COMMENT}|[\[\]{{}},]|[^\s"\[\]{{}},/#]++|/')
# `[api] Use v2.` and `{name} is filled in.` are sentences.
_OPENS_JSON = re.compile(
    r"""[\[{][\[ \t]*+(?:["'“{]|//|/\*|#\s|$)|\{\s*\w+\s*:|\[\]$|\{\}$|\[[\d\s,.-]+\]$"""
)
_FRAGMENT = re.compile(
    rf'[\]}}][\]}},;\s]*$|"\w+"\s*:\s*(?:{_STRING}|[\[{{]|[\d.]+|true|false|null)[\]}},\s]*$'
)
_ASSIGNED = re.compile(r"[\w ]{1,40}[=:]\s*[\[{]$")
_BLOCK_COMMENT = re.compile(r"[ \t]*/\*(?:[^*]|\*(?!/)){0,5000}+\*/[ \t]*$", re.MULTILINE)
_FENCE = re.compile(r"(?:`{3,}|~{3,})\s*[\w-]*")
_ON_ONE_LINE = re.compile(r"(`++)(?:json)? *+([\[{].*[\]}]) *+\1")
_RULE = re.compile(r"-{3,}|={3,}|\*{3,}")
_OTHER_FORMAT = re.compile(r"- +content: |content(?:[,;\t]\w+)+$")


class _Entry(NamedTuple):
    line: int
    kind: Literal["text", "comment", "fence", "fact", "batch"]
    value: Any


def parse(text: str) -> list[Any]:
    fenced = _ON_ONE_LINE.fullmatch(text.strip())
    entries = list(_entries(fenced[2] if fenced else text))
    kinds = {entry.kind for entry in entries}
    fences = [entry.line for entry in entries if entry.kind == "fence"]
    if len(fences) % 2:
        raise _refusal(f"Line {fences[-1]} opens a code fence that is never closed")
    # Among sentences, a line that starts with `#` is one more.
    has_comments = "text" not in kinds and not kinds.isdisjoint(("fact", "batch"))
    facts: list[Any] = []
    for line, kind, value in entries:
        if kind == "fence" or (kind == "comment" and has_comments):
            continue
        if fences and not bisect(fences, line) % 2:
            raise _refusal(f"Line {line} stands outside the code fence. Remove it, or move it in")
        if kind == "text" and "batch" in kinds:
            raise _refusal(
                f"Line {line} is text beside the JSON. Remove it, or move it into the list"
            )
        facts += value if kind == "batch" else [value]
    return facts


def _entries(text: str) -> Iterator[_Entry]:
    at, number, had_json = 0, 1, False
    while at < len(text):
        end = _line_end(text, at)
        line = text[at:end].strip()
        if _OPENS_JSON.match(line) and (found := _json(text, at, number)):
            value, end = found
            yield _unwrapped(value, number, is_one_line="\n" not in text[at:end])
            had_json = True
        elif block := _BLOCK_COMMENT.match(text, at):
            yield _Entry(number, "comment", text[at : (end := block.end())].strip())
        elif line and not _RULE.fullmatch(line):
            yield (entry := _line(line, number, had_json))
            had_json |= entry.kind == "fact"
        number += text.count("\n", at, end + 1)
        at = end + (text[end : end + 1] == "\n")


def _line(line: str, number: int, had_json: bool) -> _Entry:
    if _FENCE.fullmatch(line):
        return _Entry(number, "fence", line)
    if line.startswith(("//", "#")):
        return _Entry(number, "comment", line)
    if (
        _FRAGMENT.match(line)
        or _ASSIGNED.match(line)
        or ('":' in line and line.rstrip(",]").endswith("}") and line.count("}") > line.count("{"))
        or (had_json and re.fullmatch('"[^"]*', line))
    ):
        raise _refusal(f"Line {number} is a piece of JSON, whose start or end is missing")
    if _OTHER_FORMAT.match(line):
        raise _refusal(f"Line {number} is YAML or CSV. Give JSON, or one fact a line")
    if re.fullmatch(f"{_STRING},?", line):
        try:
            return _Entry(number, "fact", json.loads(line.rstrip(","), strict=False))
        except json.JSONDecodeError:
            pass  # Such as a Windows path in quotes.
    return _Entry(number, "text", line)


def _json(text: str, start: int, number: int) -> tuple[Any, int] | None:
    """The value and its end. `None` for a sentence that only starts like JSON."""
    depth, kept, done = 0, list[str](), start
    comma: int | None = None
    for token in _TOKEN.finditer(text, start):
        word, is_comment = token[0], token[0].startswith(("//", "/*", "#"))
        kept += [text[done : token.start()], "\n" * word.count("\n") if is_comment else word]
        done = token.end()
        if comma is not None and word in ("]", "}"):
            kept[comma] = ""
        comma = len(kept) - 1 if word == "," else comma if is_comment else None
        depth += (word in ("[", "{")) - (word in ("]", "}"))
        if not depth:
            break
    rest = re.compile(rf"[ \t]*+[,;]?[ \t]*+(?:(?={_COMMENT})[^\n]*+)?").match(text, done)
    end = rest.end() if rest else done
    if not depth and text[end : end + 1] not in ("", "\n", "[", "{"):
        if "\n" not in text[start:done] and not re.match(r'\s*\[?\{\s*"content"', text[start:done]):
            return None
        raise _refusal(f"Line {number + text.count(chr(10), start, done)} has text after the JSON")
    try:
        return json.loads(
            "".join(kept), parse_int=_whole, object_pairs_hook=_object, strict=False
        ), end
    except json.JSONDecodeError as error:
        cause = re.sub(" (?:starting )?at$", "", error.msg)
        where = f"Line {number + error.lineno - 1} is not valid JSON: {cause}"
        cut = f". What line {number} opens is never closed, so the input may be cut short"
        raise _refusal(where + cut * bool(depth)) from error
    except RecursionError as error:
        raise _refusal("The JSON is nested too deeply") from error


def _unwrapped(value: Any, number: int, *, is_one_line: bool) -> _Entry:
    """`{"facts": [...]}` is its list."""
    while isinstance(value, dict) and "content" not in value:
        inner = [key for key, item in value.items() if isinstance(item, list | dict)]
        if (len(value) > 1 and inner and not is_one_line) or (len(value) > 1 and "facts" in value):
            raise _refusal(
                f"The object at line {number} is neither a fact, which has `content`, nor only a "
                "list of facts. Give the list alone, and the place with --workspace and --repo"
            )
        if len(value) > 1 or not inner or inner[0] in ("keywords", "files", "symbols", "metadata"):
            break
        value = value[inner[0]]
    return _Entry(number, "batch" if isinstance(value, list) else "fact", value)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise _refusal("An object has the same key twice, so one value would be lost")
    return found


def _whole(digits: str) -> int:
    if len(digits) > _MOST_DIGITS:
        raise _refusal(f"A number has {len(digits):,} digits. Put it in quotes to keep it as text")
    return int(digits)


def _line_end(text: str, at: int) -> int:
    return end if (end := text.find("\n", at)) >= 0 else len(text)


def _refusal(cause: str) -> ValidationError:
    return ValidationError(f"{cause}. Nothing was stored.")
