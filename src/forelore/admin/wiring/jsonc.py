"""Editing JSON, with comments and trailing commas, so that every other byte stays as it is."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Keys = Sequence[str | int]

_DEEPEST = 100
_GAP = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_DECODER = json.JSONDecoder()


class _Node(NamedTuple):
    value: Any
    start: int
    end: int
    items: "Sequence[_Item]" = ()


class _Item(NamedTuple):
    key: str | int
    start: int
    node: _Node
    comma: int | None


def loads(text: str) -> Any:
    """Raises `json.JSONDecodeError`."""
    return _root(text).value


def is_blank(text: str) -> bool:
    """Whether it holds nothing but comments."""
    return _skip(text, 0) == len(text)


def put(text: str, keys: Keys, value: Any) -> str:
    """Set a value, making the objects above it. An index that is not there appends to a list."""
    node, depth = _root(text), 0
    while depth < len(keys) and (item := _item(node, keys[depth])):
        node, depth = item.node, depth + 1
    if depth == len(keys):
        written = _written(text, value, _indent_at(text, node.start))
        return text if node.value == value else text[: node.start] + written + text[node.end :]
    for key in reversed(keys[depth + 1 :]):
        value = {key: value} if isinstance(key, str) else [value]
    return _appended(text, node, keys[depth], value)


def remove(text: str, keys: Keys) -> str:
    """Take out a value that is there, and the objects and lists that this leaves empty."""
    parent = _root(text)
    for key in keys[:-1]:
        parent = _required(parent, key).node
    item = _required(parent, keys[-1])
    place = parent.items.index(item)
    before, after = text[: item.start], text[item.node.end :]
    if item.comma is not None:
        after = text[item.node.end : item.comma] + text[item.comma + 1 :]
    elif place and (comma := parent.items[place - 1].comma):
        before = before[:comma] + before[comma + 1 :]
    rest = text[parent.start + 1 : item.start] + after[: len(after) - len(text) + parent.end - 1]
    if not rest.strip():
        emptied = text[: parent.start + 1] + text[parent.end - 1 :]
        return remove(text, keys[:-1]) if len(keys) > 1 else emptied
    # The line break before the item may be what ends a comment.
    gap = text[parent.items[place - 1].node.end if place else parent.start : item.start]
    ends_comment = "//" in gap.rstrip().rpartition("\n")[2]
    keep_break = ends_comment and not after.lstrip(" \t").startswith(("\r", "\n"))
    return (before if keep_break else before.rstrip()) + after


def _appended(text: str, parent: _Node, key: str | int, value: Any) -> str:
    outer, last = _indent_at(text, parent.start), parent.items[-1] if parent.items else None
    own_line = last and "\n" in text[parent.start : last.start]
    indent = _indent_at(text, last.start) if last and own_line else outer + _unit(text)
    label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    added = f"{_newline(text)}{indent}{label}{_written(text, value, indent)}"
    before = text[: parent.end - 1].rstrip()
    after = text[len(before) :]
    if last is None:
        open_already = "\n" in text[len(before) : parent.end]
        return before + added + ("" if open_already else _newline(text) + outer) + after
    if last.comma is not None:
        return f"{before}{added},{after}"
    return f"{before[: last.node.end]},{before[last.node.end :]}{added}{after}"


def _written(text: str, value: Any, indent: str) -> str:
    written = json.dumps(value, indent=_unit(text), ensure_ascii=False)
    return written.replace("\n", _newline(text) + indent)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _unit(text: str) -> str:
    found = re.search(r'\n([ \t]+)"', text)
    return found[1] if found else "  "


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _item(node: _Node, key: str | int) -> _Item | None:
    # Of two equal keys, hosts read the last.
    return next((item for item in reversed(node.items) if item.key == key), None)


def _required(node: _Node, key: str | int) -> _Item:
    if item := _item(node, key):
        return item
    raise KeyError(key)


def _root(text: str) -> _Node:
    node = _parse(text, _skip(text, 0), 0)
    if (end := _skip(text, node.end)) < len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    return node


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _parse(text: str, start: int, depth: int) -> _Node:
    closing = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if closing is None:
        value, end = _DECODER.raw_decode(text, start)
        return _Node(value, start, end)
    if depth > _DEEPEST:
        raise json.JSONDecodeError(f"Nested over {_DEEPEST} deep", text, start)
    items: list[_Item] = []
    at = _skip(text, start + 1)
    while not text.startswith(closing, at):
        if items and items[-1].comma is None:
            raise json.JSONDecodeError(f"Expecting ',' or '{closing}'", text, at)
        key, value_at = _key(text, at) if closing == "}" else (len(items), at)
        node = _parse(text, value_at, depth + 1)
        end = _skip(text, node.end)
        items.append(_Item(key, at, node, end if text.startswith(",", end) else None))
        at = end if items[-1].comma is None else _skip(text, end + 1)
    members = {item.key: item.node.value for item in items}
    return _Node(members if closing == "}" else list(members.values()), start, at + 1, items)


def _key(text: str, start: int) -> tuple[str | int, int]:
    if not text.startswith('"', start):
        raise json.JSONDecodeError("Expecting a name in double quotes", text, start)
    key, end = _DECODER.raw_decode(text, start)
    if not text.startswith(":", colon := _skip(text, end)):
        raise json.JSONDecodeError("Expecting ':'", text, colon)
    return key, _skip(text, colon + 1)
