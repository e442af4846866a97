"""Data and code: JSON, JSON Lines, notebooks, XML, configuration and source files."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any
from xml.etree import ElementTree

from forelore.documents.formats import blocks, markup, scripts
from forelore.documents.passages import Parsed, Section, paragraphs
from forelore.errors import ValidationError
from forelore.text import counted

MAX_DEPTH = 100

_COMMENTED = re.compile(r"(?m)^[ \t]*(?:/[/*]|#)|[\s,]/[/*]\s")
_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[}\]])')
_OWN_SECTION = 400
_LONG_OUTPUT = 4_000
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


class _Fields(tuple[tuple[str, Any], ...]):
    """An object's names and values, in order. A name may come twice."""


def json_document(text: str) -> Parsed:
    try:
        value = _loads(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and not _COMMENTED.search(text[: error.pos + 200]):
            return json_lines(text)
        # A comment means the most beside its setting, so JSONC and JSON5 are kept as typed.
        if _COMMENTED.search(text) or re.match(r"\s*\{\s*(?:[A-Za-z_]\w*|'[^']*')\s*:", text):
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
            is_comment = line.lstrip().startswith(("//", "#"))
            records += [line if is_comment else _loads(line.rstrip(","))] if line.strip() else []
        except json.JSONDecodeError:
            bad.append(number)
    if bad and not records:
        raise ValidationError(f"Line {bad[0]} is not valid JSON, and neither is any other.")
    warning = (
        f"Left out {counted(len(bad), 'line')} of invalid JSON, first line {bad[0]}." if bad else ""
    )
    return _tree(records)._replace(warning=warning)


def notebook(text: str) -> Parsed:
    outline = blocks.Outline()
    try:
        book = json.loads(text, parse_int=str, strict=False)
        for cell in (one for sheet in book.get("worksheets", [book]) for one in sheet["cells"]):
            source = "".join(cell.get("source") or cell.get("input") or "")
            if cell["cell_type"] == "heading":
                outline.heading(int(cell["level"]), source)
            elif cell["cell_type"] == "markdown":
                markup.add_markdown(outline, source)
            else:
                outline.add(blocks.fenced(source), *map(_output, cell.get("outputs", ())))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValidationError("It is not a Jupyter notebook.") from error
    return outline.parsed()


def xml(text: str) -> Parsed:
    if "<!ENTITY" in text:
        raise ValidationError("It declares XML entities, which can unfold without limit.")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise ValidationError(f"It is not well-formed XML: {error}.") from error
    value = _element(root, 0)
    return _tree(value if isinstance(value, _Fields) else _Fields([(_local(root.tag), value)]))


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
    decoder = json.JSONDecoder(
        parse_float=str, parse_int=str, strict=False, object_pairs_hook=_Fields
    )
    try:
        return decoder.decode(text)
    except json.JSONDecodeError:
        return decoder.decode(_LAST_COMMA.sub(lambda found: found[1] or " ", text))


def _output(output: dict[str, Any]) -> str:
    """What a cell printed or gave. Of a long log, the start and the end say the most."""
    data = output.get("data", output)
    text = "".join(data.get("text/markdown") or data.get("text/plain") or data.get("text") or "")
    if "ename" in output:
        text = f"{output['ename']}: {output.get('evalue', '')}"
    text = re.sub(r"\x1b\[[\d;]*[A-Za-z]|\A<[\w.]+[^\n]*>\Z", "", text).replace("\r", "\n")
    if len(text) > _LONG_OUTPUT:
        start, end = text[: _LONG_OUTPUT // 2], text[-_LONG_OUTPUT // 2 :]
        # Only whole lines, so that no number or credential is cut in two.
        kept = start.rpartition("\n")[0], "[… more output …]", end.partition("\n")[2]
        text = "\n".join(kept if "PRIVATE KEY" not in text else kept[1:2])
    return f"Output:\n{blocks.fenced(text)}" if text.strip() else ""


def _tree(value: Any) -> Parsed:
    if not isinstance(value, _Fields):
        return Parsed([Section(_records(value, ""))])
    small: list[str] = []
    sections = []
    for key, item in value:
        records = _records(item, key)
        if sum(map(len, records)) >= _OWN_SECTION:
            sections.append(Section(records, (key,)))
        else:
            small += records
    return Parsed([Section(small, joint="\n"), *sections])


def _records(value: Any, name: str) -> list[str]:
    """One block for each record of a list, so that a passage never ends inside one."""
    is_listed = isinstance(value, list) and any(isinstance(item, _Fields) for item in value)
    records = ["\n".join(_leaves(item, name, 0)) for item in (value if is_listed else [value])]
    return [record.strip("\n") for record in records]


def _leaves(value: Any, name: str, depth: int) -> Iterator[str]:
    _check_depth(depth)
    if isinstance(value, _Fields) and value:
        for key, item in value:
            yield from _leaves(item, ".".join(filter(None, (name[-200:], key))), depth + 1)
    elif isinstance(value, list) and any(isinstance(item, _Fields | list) for item in value):
        for at, item in enumerate(value):
            # Else the fields of one record would run into those of the next.
            yield from [""] if at and isinstance(item, _Fields) and len(item) > 1 else []
            yield from _leaves(item, name, depth + 1)
    else:
        is_list = isinstance(value, list) and value
        text = ", ".join(_scalar(item, ", ") for item in value) if is_list else _scalar(value)
        yield f"{name}: {text}" if name else text


def _scalar(value: Any, separator: str = "") -> str:
    if isinstance(value, str) and value.strip():
        return f'"{value}"' if separator and separator in value else value
    return "{}" if isinstance(value, _Fields) else json.dumps(value)


def _element(element: ElementTree.Element, depth: int) -> Any:
    _check_depth(depth)
    fields: list[tuple[str, Any]] = [(_local(name), text) for name, text in element.items()]
    own = "".join(text or "" for text in (element.text, *(one.tail for one in element)))
    if re.search(r"\w" if len(element) else r"\S", own):
        text = " ".join("".join(_prose(element, depth)).split())
        return _Fields([*fields, ("text", text)]) if fields else text
    children = list(element)
    # In a property list, each key is followed by its value.
    if element.tag == "dict" and {key.tag for key in children[::2]} == {"key"}:
        pairs = zip(children[::2], children[1::2], strict=False)
        flags = ("true", "false")
        return _Fields(
            (key.text or "", one.tag if one.tag in flags else _element(one, depth + 1))
            for key, one in pairs
        )
    for name, run in groupby(children, lambda child: _local(child.tag)):
        values = [_element(child, depth + 1) for child in run]
        fields.append((name, values if len(values) > 1 else values[0]))
    return _Fields(fields) if fields else ""


def _prose(element: ElementTree.Element, depth: int) -> Iterator[str]:
    """Text with elements in it. Which of them end a word is not known, so all but a few do."""
    _check_depth(depth)
    yield element.text or ""
    for child in element:
        name, text = _local(child.tag).lower(), "".join(_prose(child, depth + 1))
        if name in ("sup", "superscript"):
            yield scripts.raised(text, "", child.tail or "")
        elif name in ("sub", "subscript"):
            yield scripts.lowered(text, child.tail or "")
        else:
            text = text if text.strip() else " ".join(child.attrib.values())
            is_inline = name in ("b", "i", "u", "em", "strong", "span", "emphasis")
            yield text if is_inline else f" {text}" + " " * (child.tail or "a")[0].isalnum()
        yield child.tail or ""


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValidationError(f"It is nested deeper than {MAX_DEPTH} levels.")
