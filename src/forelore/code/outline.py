"""What one source file defines and refers to. It depends on the file's content alone."""

import functools
import json
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Relation = Literal["calls", "inherits", "uses", "imports", "contains"]

FUNCTIONS = frozenset({"function", "method", "macro"})
TYPES = frozenset({"class", "struct", "interface", "trait", "enum", "type"})
VALUES = frozenset({"variable", "field", "property", "column"})
UNKNOWN = "?"
"""Heads a reference whose receiver is a value of no known type."""
FILE = -1
"""The owner of whatever lies outside every symbol."""
GLOBAL = "global using"
"""The scope of an import that holds in a whole C# project. The index files it under these words."""

FORM = 3
"""Goes up whenever the same file gives another outline, so that caches are built again."""
MAX_LENGTH = 300

_DOTTED = re.compile(r"[\w$#]+(?:\.[\w$#]+)*")
_SEPARATOR = re.compile(r"\s*(?:::|->|[?!]?\.)\s*")
_BRACKETS = re.compile(r"\([^()]*\)|(?:::)?<[^<>]*>")
_DECORATION = re.compile(
    r"""&'\w+|\b(?:new|await|mut|dyn|impl|const|struct|typeof)\s|[*&"'`]"""
    r"|\|\s*(?:None|null|undefined)\b|[?!]$"
)
_WRAPPER = re.compile(
    r"(?:\w+\.)*(?:Optional|Option|Result|Box|Rc|Arc|Promise|Task|type|Final|ClassVar"
    r"|unique_ptr|shared_ptr|make_unique|make_shared)[<\[]\s*([^,<>\[\]]+)"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")


class Symbol(NamedTuple):
    kind: str
    name: str
    qualname: str
    """Dotted, within the file: `Pager.next`."""
    line: int
    end_line: int
    signature: str
    doc: str
    type: str
    """What it returns or holds, as a dotted name to be resolved from where it stands."""


class Reference(NamedTuple):
    owner: int
    relation: Relation
    target: str
    """Dotted, with local variables replaced by their types: `self.ledger.post`, `Ledger.post`."""
    line: int
    arity: int = 0
    """Its type arguments, by whose number C# tells namesakes apart."""


class Import(NamedTuple):
    module: str
    name: str
    """One of the module's names, `*` for all of them, or empty for the module itself."""
    alias: str
    """The name that it has in this file, if any."""
    line: int
    scope: str = ""
    """Where it holds, if not in just this file: in one of its symbols, or `GLOBAL`."""


class Outline(NamedTuple):
    symbols: list[Symbol]
    references: list[Reference]
    imports: list[Import]
    packages: list[str]
    exports: dict[str, str]
    """What a JavaScript module exports under another name, such as `default`, by that name."""
    wrappers: dict[str, str]
    """Its variables that stand for one of its functions, as after `const Fast = memo(Row)`."""
    problem: Literal["", "syntax", "skipped"] = ""

    def dumps(self) -> str:
        return json.dumps(self, separators=(",", ":"))


SKIPPED = Outline([], [], [], [], {}, {}, problem="skipped")


def loads(stored: str) -> Outline:
    symbols, references, imports, *rest = json.loads(stored)
    return Outline(
        list(map(Symbol._make, symbols)),
        list(map(Reference._make, references)),
        list(map(Import._make, imports)),
        *rest,
    )


@functools.lru_cache(maxsize=8192)
def dotted(text: str) -> str:
    """`new a::B<T>(x)->c` as `a.B.c`, or nothing if the text is no chain of names."""
    if text.isidentifier():
        return text
    if text.endswith(("'", '"')) and not text.startswith(("'", '"')):
        return ""
    text = _DECORATION.sub("", text)
    count = 1
    while count:
        text, count = _BRACKETS.subn("", text)
    text = _SEPARATOR.sub(".", text).strip().removeprefix(".")
    return text if _DOTTED.fullmatch(text) else ""


@functools.lru_cache(maxsize=8192)
def type_name(text: str) -> str:
    """The type whose members a value offers: `Option<Box<Pager>>` gives `Pager`."""
    if text.isidentifier():
        return "" if text in ("var", "auto") else text
    inner = _DECORATION.sub("", text).replace("::", ".").strip()
    while wrapped := _WRAPPER.match(inner):
        rest = inner[wrapped.start(1) :]
        inner = rest if _WRAPPER.match(rest) else wrapped[1]
    return dotted(re.sub(r"\[.+\]$", "", inner))


def expand_import(text: str) -> Iterator[tuple[str, str, str]]:
    """The module, name and alias of each leaf of `a::{b, c::d as e}`, or of a plain `a.b.C`."""
    groups: list[list[str]] = [[]]
    path: list[str] = []
    alias, renaming = "", False
    for token in [*re.findall(r"\w+|[{},*]", re.sub(r"//.*|/\*[^*]*\*/|\br#", "", text)), ","]:
        if token == "{":
            groups.append(groups[-1] + path)
            path = []
        elif token in (",", "}"):
            whole = groups[-1] + (path if path != ["self"] or not groups[-1] else [])
            if path and whole:
                yield ".".join(whole[:-1]), whole[-1], alias or whole[-1].strip("*")
            path, alias, renaming = [], "", False
            if token == "}" and len(groups) > 1:
                groups.pop()
        elif renaming:
            alias = token
        elif token == "as":
            renaming = True
        else:
            path.append(token)


def words(text: str) -> list[str]:
    """`getUserByID` as get, user, by, id."""
    return " ".join(_WORD.findall(text)).lower().split()


def module_words(module: str) -> list[str]:
    """The parts of a module's name or path, under which the index files whoever imports it."""
    return [part for part in re.split(r"[./\\?#!<>]", module) if part]
