"""The other names of a JavaScript file's functions: as exports, and inside wrappers."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from forelore.code.grammars import GRAMMARS
from forelore.code.outline import FUNCTIONS
from forelore.code.syntax import Captures, Syntax

_AROUND_VALUES = {
    "arguments",
    "as_expression",
    "await_expression",
    "instantiation_expression",
    "non_null_expression",
    "parenthesized_expression",
    "satisfies_expression",
    "type_assertion",
}
_HELD_IN = {
    "assignment_expression": ("right",),
    "class": ("name",),
    "function_expression": ("name",),
    "new_expression": ("constructor",),
    "ternary_expression": ("consequence", "alternative"),
}
_COMPONENT = re.compile(r"[A-Z].*[a-z]")
_MAX_NESTING = 30


class Exports:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._is_script = GRAMMARS[syntax.language].family == "js"
        outermost = (each for each in syntax.definitions if each.name == each.qualname)
        self._defined = {each.name: each for each in outermost} if self._is_script else {}

    def renamed(self) -> dict[str, str]:
        """By the name under which it is exported, the name that something has in the file."""
        found: dict[str, str] = {}
        for captures in self._syntax.matches if self._is_script else ():
            for alias, name in self._exported(captures) if "export" in captures else ():
                if name:
                    found.setdefault(alias, name)
        return {alias: name for alias, name in found.items() if alias != name}

    def wrappers(self) -> dict[str, str]:
        """From `const Fast = memo(Row)`: that calling `Fast` calls `Row`."""
        return {
            name: inner
            for name, each in self._defined.items()
            if each.kind == "variable"
            and (inner := self._wrapped(each.node.child_by_field_name("value"))) != name
            and inner in self._defined
            and (self._is_callable(inner) or _COMPONENT.match(inner))
        }

    def _exported(self, captures: Captures) -> Iterator[tuple[str, str]]:
        text, value = self._syntax.text, captures["export"][0]
        named = captures.get("export.alias") or captures.get("export.place")
        alias = text(named[0]).rpartition(".")[2] if named else "default"
        if not named or text(named[0]) != "module.exports":
            name = self._wrapped(value)
            # `exports.total = sum(prices)` is no other name for `prices`.
            if alias == "default" or value.type == "identifier" or _COMPONENT.match(name):
                yield alias, name
            return
        # A function that is assigned is known by the place that it is assigned to.
        is_function = value.type in ("arrow_function", "function_expression")
        yield "default", "exports" if is_function else self._wrapped(value)
        for pair in (each for each in value.named_children if each.type == "pair"):
            if (parts := pair.named_children)[-1].type == "identifier":
                yield text(parts[0]).strip("\"'"), text(parts[-1])

    def _wrapped(self, value: Node | None) -> str:
        """`Row`, of `memo(Row, same)`, `connect(state)(Row) as Page` or `themed(options, Row)`."""
        names = [self._syntax.text(node) for node in _names_in(value, 0)]
        likeliest = (*filter(_COMPONENT.match, names), *filter(self._is_callable, names), *names)
        return next(iter(likeliest), "")

    def _is_callable(self, name: str) -> bool:
        return name in self._defined and self._defined[name].kind in (*FUNCTIONS, "class")


def _names_in(node: Node | None, depth: int) -> Iterator[Node]:
    if node is None or depth > _MAX_NESTING:
        return
    if node.type.endswith("identifier"):
        yield node
    for inner in _held_by(node):
        yield from _names_in(inner, depth + 1)


def _held_by(node: Node) -> list[Node | None]:
    if node.type in _AROUND_VALUES:
        return [child for child in node.named_children if child.type != "type_identifier"]
    if node.type != "call_expression":
        return list(map(node.child_by_field_name, _HELD_IN.get(node.type, ())))
    callee, arguments = map(node.child_by_field_name, ("function", "arguments"))
    if arguments and arguments.type == "template_string":
        return [callee] if callee and callee.type == "call_expression" else []
    method = callee and callee.child_by_field_name("property")
    if callee and method and method.text in (b"bind", b"attrs"):
        return [callee.child_by_field_name("object")]
    return [arguments]
