"""Data and code: JSON, JSON Lines, notebooks, XML, configuration and source files."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

from forelore.documents.formats import markup
from forelore.documents.passages import Parsed, Section, paragraphs
from forelore.errors import ValidationError
from forelore.text import counted

MAX_DEPTH = 100

_OWN_SECTION = 400
_TABLE = re.compile(r"^\[+([^\]\n]+)\]+[ \t]*(?:[#;].*)?$", re.MULTILINE)
_TOP_KEY = re.compile(r"^([\w\"'][^\n:#]{0,100}):(?:\s|$)", re.MULTILINE)
_DEFINITION = re.compile(
    r"^(?:(?:export|default|pub(?:\(\w+\))?|public|private|internal|static|final|abstract|async"
    r"|data|sealed|open) )*(?:def|class|function|func|fn|fun|struct|enum|interface|trait|impl|type"
    r"|module|object|(?i:create (?:or replace )?(?:table|view|function)(?: if not exists)?))"
    r" (?:\([^()\n]*\) )?([\w.]+)",
    re.MULTILINE,
)
_LEAD_IN = ("#", "//", "/*", " *", "@", "--", ";")


def json_document(text: str) -> Parsed:
    try:
        value = _loads(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            return json_lines(text)
        # Settings files with comments or a comma too many are still worth reading, as text.
        if re.search(r"^\s*/[/*]|\s//\s|,\s*[}\]]", text, re.MULTILINE):
            return markup.plain(text)
        raise ValidationError(f"Line {error.lineno} is not valid JSON: {error.msg}.") from error
    return _tree(value)


def json_lines(text: str) -> Parsed:
    with suppress(json.JSONDecodeError):
        whole = _loads(text)  # One record, or an array that was saved under this extension.
        return _tree(whole if isinstance(whole, list) else [whole])
    records, bad = [], []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            records += [_loads(line.rstrip(","))] if line.strip() else []
        except json.JSONDecodeError:
            bad.append(number)
    if bad and not records:
        raise ValidationError(f"Line {bad[0]} is not valid JSON, and neither is any other.")
    warning = (
        f"Left out {counted(len(bad), 'line')} of invalid JSON, first line {bad[0]}." if bad else ""
    )
    return _tree(records)._replace(warning=warning)


def notebook(text: str) -> Parsed:
    try:
        cells = [(c["cell_type"], "".join(c["source"])) for c in _loads(text)["cells"]]
    except (ValueError, LookupError, TypeError) as error:
        raise ValidationError("It is not a Jupyter notebook of version 4.") from error
    blocks = (body if kind == "markdown" else f"````\n{body}\n````" for kind, body in cells if body)
    return markup.plain_markdown("\n\n".join(blocks))


def xml(text: str) -> Parsed:
    if "<!ENTITY" in text:
        raise ValidationError("It declares XML entities, which can unfold without limit.")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise ValidationError(f"It is not well-formed XML: {error}.") from error
    value = _element(root, 0)
    return _tree(value if isinstance(value, dict) else {_local(root.tag): value})


def ini(text: str) -> Parsed:
    return _split_at(_TABLE, text)


def yaml(text: str) -> Parsed:
    return _split_at(_TOP_KEY, text)


def code(text: str) -> Parsed:
    if len(text) > 5_000 and len(text) / (text.count("\n") + 1) > 500:
        return Parsed([], warning="Its lines are so long that it looks minified.")
    return _split_at(_DEFINITION, text)


def sql(text: str) -> Parsed:
    """One statement may well be a very long line."""
    return _split_at(_DEFINITION, text)


def _split_at(start: re.Pattern[str], text: str) -> Parsed:
    """Sections that begin where `start` matches, with the comments above. Short ones share."""
    parts: list[tuple[list[str], list[str]]] = [([], [])]
    for line in text.split("\n"):
        if found := start.match(line):
            names, lines = parts[-1]
            kept = len(lines)
            while kept and lines[kept - 1].startswith(_LEAD_IN):
                kept -= 1
            if sum(map(len, lines[:kept])) >= _OWN_SECTION:
                parts[-1:] = [(names, lines[:kept]), ([], lines[kept:])]
            parts[-1][0].append(found[1].strip("\"' "))
        parts[-1][1].append(line)
    return Parsed(
        [
            Section(paragraphs("\n".join(lines)), (", ".join(names[:4]),) if names else ())
            for names, lines in parts
        ]
    )


def _loads(text: str) -> Any:
    # Numbers stay as they were written.
    return json.loads(text, parse_float=str, parse_int=str, strict=False)


def _tree(value: Any) -> Parsed:
    if not isinstance(value, dict):
        return Parsed([Section(_records(value, ""))])
    small: list[str] = []
    sections = []
    for key, item in value.items():
        blocks = _records(item, key)
        if sum(map(len, blocks)) >= _OWN_SECTION:
            sections.append(Section(blocks, (key,)))
        else:
            small += blocks
    return Parsed([Section(small, joint="\n"), *sections])


def _records(value: Any, name: str) -> list[str]:
    """One block for each record of a list, so that a passage never ends inside one."""
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return ["\n".join(_leaves(item, name, 0)) for item in value]
    return ["\n".join(_leaves(value, name, 0))]


def _leaves(value: Any, name: str, depth: int) -> Iterator[str]:
    _check_depth(depth)
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, f"{name[-200:]}.{key}" if name else key, depth + 1)
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for item in value:
            yield from _leaves(item, name, depth + 1)
    elif text := ", ".join(map(_scalar, value)) if isinstance(value, list) else _scalar(value):
        yield f"{name}: {text}" if name else text


def _scalar(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _element(element: ElementTree.Element, depth: int) -> Any:
    _check_depth(depth)
    fields: dict[str, Any] = {_local(name): text for name, text in element.attrib.items()}
    own = [element.text, *(child.tail for child in element)]
    if any(text and text.strip() for text in own):
        text = " ".join("".join(element.itertext()).split())
        return fields | {"text": text} if fields else text
    children: dict[str, list[Any]] = {}
    for child in element:
        children.setdefault(_local(child.tag), []).append(_element(child, depth + 1))
    return fields | children


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValidationError(f"It is nested deeper than {MAX_DEPTH} levels.")
