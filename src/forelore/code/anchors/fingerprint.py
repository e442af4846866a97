"""A definition's syntax without its formatting: what must differ for it to count as changed.

The tree is flattened to node kinds and tokens. As the tree keeps the structure, the punctuation
that formatters add and remove can go: brackets, commas, quotes and optional semicolons.
"""

import ast
import re
import warnings
from contextlib import suppress
from typing import NamedTuple

from tree_sitter import Node

from forelore.code.grammars import GRAMMARS
from forelore.code.syntax import Definition, Syntax, docstring_of

OWN_NAME = "\0name"
MARK = "\0"
"""Starts each token that stands for structure rather than for text."""

_PUNCTUATION = {"(", ")", ",", "export", "string_start", "string_end", '"', "'"}
_TRANSPARENT = {
    "elif_clause",
    "export_statement",
    "formal_parameters",
    "parenthesized_expression",
    "parenthesized_type",
    "required_parameter",
}
_SAME_AS = {"expression_list": "tuple", "pattern_list": "tuple", "tuple_pattern": "tuple"}
_STRINGS = {"string", "concatenated_string"}
_NUMBERS = {"integer", "float", "number"}
_PYTHON_BLOCKS = {"function_definition", "class_definition"}


class Flattened(NamedTuple):
    name: str
    kind: str
    spans: list[tuple[int, int]]
    tokens: list[str]


def flatten(language: str, source: bytes) -> tuple[dict[str, Flattened], bool]:
    """Each definition by its full name, with overloads joined; and whether the file parses."""
    syntax = Syntax(language, source)
    walk = _Walk(syntax)
    found: dict[str, Flattened] = {}
    # Stored digests are of what stands outside Rust's macros, so nothing inside one may join it.
    outside = {each.qualname for each in syntax.definitions if not syntax.is_in_macro(each)}
    for each in syntax.definitions:
        if each.qualname in outside and syntax.is_in_macro(each):
            continue
        entry = found.setdefault(each.qualname, Flattened(each.name, each.kind, [], []))
        entry.spans.append(syntax.lines_of(each))
        entry.tokens.extend(walk.tokens_of(each))
    return found, not syntax.has_error


class _Walk:
    def __init__(self, syntax: Syntax) -> None:
        self._source = syntax.source
        self._python = syntax.language == "python"
        self._dropped = _PUNCTUATION | (
            {";"} if GRAMMARS[syntax.language].optional_semicolons else set()
        )
        self._wanted = {n.id for d in syntax.definitions for n in (*d.extent, *d.name_nodes)}
        self._spans: dict[int, tuple[int, int]] = {}
        self._docstrings: set[int] = set()
        self._tokens: list[str] = []
        self._walk(syntax.root)

    def tokens_of(self, definition: Definition) -> list[str]:
        spans = [self._spans[node.id] for node in definition.extent if node.id in self._spans]
        if not spans:
            return []
        start, end = spans[0][0], spans[-1][1]
        first, last = self._spans.get(definition.name_nodes[-1].id, (start, start))
        return [*self._tokens[start:first], OWN_NAME, *self._tokens[last:end]]

    def _walk(self, root: Node) -> None:
        # An explicit stack, because a long chain of operators is a very deep tree.
        pending: list[Node | str | tuple[int, int]] = [root]
        while pending:
            item = pending.pop()
            if isinstance(item, str):
                self._tokens.append(item)
            elif isinstance(item, tuple):
                self._spans[item[0]] = (item[1], len(self._tokens))
            elif (not item.is_extra or item.is_error) and item.id not in self._docstrings:
                if item.id in self._wanted:
                    pending.append((item.id, len(self._tokens)))
                pending.extend(reversed(self._parts(item)))

    def _parts(self, node: Node) -> list[Node | str]:
        kind = node.type
        if kind in _STRINGS:
            return self._python_string(node) if self._python else [self._unquoted(node)]
        if not node.child_count:
            return self._leaf(node, kind)
        if self._python and kind in _PYTHON_BLOCKS:
            docstring = docstring_of(node.child_by_field_name("body"))
            self._docstrings.add(docstring.id if docstring else 0)
        parts = self._children(node)
        if self._python and (plain := self._python_spelling(node, parts)) is not None:
            return plain
        return parts if kind in _TRANSPARENT else [MARK + _SAME_AS.get(kind, kind), *parts, MARK]

    def _python_spelling(self, node: Node, parts: list[Node | str]) -> list[Node | str] | None:
        """One form for what Python can write in two ways."""
        if node.type == "subscript":
            return [f"{MARK}subscript", *_subscript(node, parts), MARK]
        if node.type == "argument_list":
            inner = [child.type for child in _code(node)]
            is_bare_class = not inner and node.parent and node.parent.type == "class_definition"
            return parts if is_bare_class or inner == ["generator_expression"] else None
        if node.type == "else_clause" and node.parent and node.parent.type == "if_statement":
            body = [statement for block in _code(node) for statement in _code(block)]
            if [statement.type for statement in body] == ["if_statement"]:
                return ["elif", *self._children(body[0])[1:]]
        return None

    def _children(self, node: Node) -> list[Node | str]:
        """The children, and any text between them that the grammar gives no node."""
        parts: list[Node | str] = []
        position = node.start_byte
        for child in node.children:
            if child.start_byte > position:
                parts += self._gap(position, child.start_byte)
            parts.append(child)
            position = child.end_byte
        return parts + self._gap(position, node.end_byte) if position < node.end_byte else parts

    def _gap(self, start: int, end: int) -> list[Node | str]:
        text = self._source[start:end].strip(b" \t\r\n\f\\")
        return [text.decode(errors="replace")] if text else []

    def _leaf(self, node: Node, kind: str) -> list[Node | str]:
        if kind in self._dropped or node.is_missing:
            return []
        text = self._text(node)
        if kind in _NUMBERS:
            text = _number(text)
        elif kind.startswith("keyword_"):
            text = text.lower()
        elif kind in ("jsx_text", "preproc_arg"):
            text = " ".join(text.replace("\\\n", " ").split())
        return [text] if text and text != "\n" else []

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")

    def _unquoted(self, node: Node) -> str:
        return '"' + re.sub(r"""\\(["'])""", r"\1", self._text(node)[1:-1])

    def _python_string(self, node: Node) -> list[Node | str]:
        """A literal's value, however it is quoted or split over lines."""
        strings = [node] if node.type == "string" else node.named_children
        parts: list[Node | str] = []
        value = ['"']
        for string in strings:
            if string.type != "string":
                continue
            opening = self._text(string.children[0]).lower()
            value[0] = 'b"' if "b" in opening else '"'
            # By position, as the grammar gives no node to some backslashes of a raw string.
            start = string.children[0].end_byte
            for field in (child for child in string.children if child.type == "interpolation"):
                value.append(_evaluated(opening, self._source[start : field.start_byte]))
                parts += ["".join(value), field]
                value, start = ['"'], field.end_byte
            end = string.end_byte - len(opening.lstrip("bfrut"))
            value.append(_evaluated(opening, self._source[start:end]))
        return [*parts, "".join(value)]


def _code(node: Node) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra]


def _number(text: str) -> str:
    with suppress(ValueError):
        is_float = re.fullmatch(r"[\d_]*[.eE][\d_eE+-]*", text)
        return repr(float(text)) if is_float else hex(int(text, 0))
    return text.lower()


def _subscript(node: Node, parts: list[Node | str]) -> list[Node | str]:
    """`x[a,]` indexes by a tuple, as `x[a, b]` and `x[(a, b)]` do alike."""
    if all(child.type != "," for child in node.children):
        return parts
    start = next((n + 1 for n, part in enumerate(parts) if getattr(part, "type", "") == "["), 0)
    return [*parts[:start], f"{MARK}tuple", *parts[start:-1], MARK, parts[-1]]


def _evaluated(opening: str, written: bytes) -> str:
    content = written.decode(errors="replace")
    if "f" in opening:
        content = content.replace("{{", "{").replace("}}", "}")
    if "r" in opening or "\\" not in content:
        return content
    quote = opening.lstrip("bfut")
    try:
        with warnings.catch_warnings(action="ignore"):
            return str(ast.literal_eval(f"{quote}{content} {quote}"))[:-1]
    except (SyntaxError, ValueError):
        return content
