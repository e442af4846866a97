"""Editing TOML so that everything else in the file, comments above all, stays as it is.

To tomlkit, a table owns the comments that follow it, although people write them for the next one.
So tables are added and removed as lines, and tomlkit only changes values.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import tomlkit

_OURS = " # Added by forelore connect"


def put(text: str, keys: Sequence[str], value: Any) -> str:
    """`keys` name a value at the top, or a table within a table."""
    if len(keys) == 1:
        # At the very top, because any later line may be a table's comment. It is marked, so that
        # the same setting is never removed if the user made it.
        at = text.find("\n") + 1 if text.startswith("#:schema") else 0
        return f"{text[:at]}{tomlkit.dumps({keys[0]: value}).strip()}{_OURS}\n{text[at:]}"
    section, name = keys
    inline = any(path == [section] and line.lstrip()[0] != "[" for line, path in _statements(text))
    if not inline and name not in tomllib.loads(text).get(section, ()):
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        return text + gap + tomlkit.dumps({section: {name: value}})
    document = tomlkit.parse(text)
    _merge(document[section], {name: value})
    return tomlkit.dumps(document)


def remove(text: str, keys: Sequence[str]) -> str:
    if len(keys) == 1:
        return re.sub(rf"(?m)^{re.escape(keys[0])} *=.*{_OURS}\n", "", text)
    (section, name), kept = keys, list[str]()
    for statement, path in _statements(text):
        if path[:2] == [section, name]:
            if statement.lstrip()[0] == "[" and kept[-1:] == ["\n"]:
                kept.pop()
        elif path == [section] and name in tomllib.loads(statement)[section]:
            inline: Any = tomlkit.parse(statement)
            del inline[section][name]
            kept.append(tomlkit.dumps(inline))
        else:
            kept.append(statement)
    return "".join(kept)


def _statements(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each header, value, comment and blank line of a valid file, with the keys that it sets."""
    table: list[str] = []
    statement = ""
    for line in re.findall(r".*\n|.+", text):
        statement += line
        # A value of several lines can end only on a line that closes something.
        if statement != line and not re.search(r"\]|\}|'''|\"\"\"", line):
            continue
        try:
            is_blank = not tomllib.loads(statement)
        except tomllib.TOMLDecodeError:
            continue
        if is_blank:
            yield statement, []
        elif statement.lstrip()[0] == "[":
            yield statement, (table := _keys(statement))
        else:
            key = re.match(r"""(?:[^="']|"(?:[^"\\]|\\.)*"|'[^']*')*""", statement)
            yield statement, table + _keys(f"{key[0] if key else ''}= 0")
        statement = ""


def _keys(statement: str) -> list[str]:
    keys, value = [], tomllib.loads(statement)
    while isinstance(value, dict) and value:
        ((key, value),) = value.items()
        keys.append(key)
    return keys


def _merge(table: Any, values: Mapping[str, Any]) -> None:
    for key, value in values.items():
        if isinstance(value, Mapping) and isinstance(table.get(key), Mapping):
            _merge(table[key], value)
        elif table.get(key) != value:
            table[key] = value
