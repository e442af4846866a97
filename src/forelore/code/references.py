"""The names that a parsed file refers to, with local variables replaced by what they hold."""

import bisect
import re
from collections.abc import Iterator
from itertools import accumulate
from operator import attrgetter

from tree_sitter import Node

from forelore.code import outline
from forelore.code.grammars import GRAMMARS
from forelore.code.outline import FILE, TYPES, UNKNOWN, Reference, Relation
from forelore.code.syntax import Captures, Definition, Local, Syntax

_RELATIONS: dict[str, Relation | None] = {
    "access": None,
    "call": "calls",
    "call.loose": "calls",
    "base": "inherits",
    "use": "uses",
    "use.attribute": "uses",
    "use.always": "uses",
}
_SELF = {"self", "this", "cls", "Self"}
# These are a good part of all mentions, and never lead anywhere.
_BUILT_IN = {
    "go": {b"_", b"any", b"append", b"bool", b"byte", b"error", b"int", b"len", b"string"},
    "rust": {b"Err", b"None", b"Ok", b"Option", b"Some", b"String", b"Vec"},
    "java": {b"Object", b"Override", b"String", b"var"},
}
_IGNORED = {name.encode() for name in _SELF}
# Where one pattern finds both calls and other uses, what follows a name tells them apart.
_CALLS = {"go": re.compile(rb"\("), "rust": re.compile(rb"\(|! ?[(\[{]")}
_MAX_STEPS = 8
# Both are matched against reversed text.
_CHAIN = re.compile(rb"(?:(?:::|\.(?!\.))\w+\$?)*+")
_MEMBER = re.compile(rb"::|\.(?!\.)|\$")
_SINCE = attrgetter("since")

_Found = tuple[Node, Definition | None, Relation, str]


class Scopes:
    """The local names of each function."""

    def __init__(self, syntax: Syntax) -> None:
        self._is_ordered = GRAMMARS[syntax.language].ordered_locals
        self.declared: set[int] = set()
        """Where their declarations end."""
        for captures in syntax.matches:
            for node in captures.get("local", ()):
                self._bind(syntax, captures, node)
        for scope in syntax.scopes():
            self._settle(scope)

    def _bind(self, syntax: Syntax, captures: Captures, node: Node) -> None:
        start, end = node.byte_range
        self.declared.add(end)
        if (scope := syntax.enclosing(start)) and (name := syntax.text(node)) not in _SELF:
            if self._is_ordered:
                end = max([nodes[-1].end_byte for nodes in captures.values()])
            held = syntax.type_in(captures) if len(captures) > 1 else ""
            scope.locals.setdefault(name, []).append(Local(start, end, held))

    def _settle(self, scope: Definition) -> None:
        """Put them in order, with one for each declaration, which several patterns may find."""
        for name, found in scope.locals.items():
            if len(found) > 1:
                merged: dict[int, Local] = {}
                for each in found:
                    known = merged.get(key := each.declared * self._is_ordered, each)
                    since = max(each.since, known.since)
                    merged[key] = Local(each.declared, since, each.type or known.type)
                scope.locals[name] = sorted(merged.values(), key=_SINCE)

    def local(self, scope: Definition | None, name: str, position: int) -> Local | None:
        while scope:
            if name in scope.locals:
                found = scope.locals[name]
                count = bisect.bisect_right(found, position, key=_SINCE) if self._is_ordered else 1
                if count:
                    return None if found[count - 1].type == "require" else found[count - 1]
            scope = scope.parent
        return None

    def substitute(self, name: str, scope: Definition | None, position: int) -> str:
        """Replace a local variable at the head of a dotted name by what it is known to hold."""
        seen: list[Local] = []
        while True:
            head, dot, rest = name.partition(".")
            if head in _SELF:
                return f"self{dot}{rest}"
            held = self.local(scope, head, position)
            if held is None:
                return name
            if not held.type or held in seen or len(seen) > _MAX_STEPS:
                return f"{UNKNOWN}.{name.rpartition('.')[2]}" if dot else ""
            seen.append(held)
            name, position = f"{held.type}{dot}{rest}", held.declared


def references_in(syntax: Syntax, scopes: Scopes, definitions: list[Definition]) -> list[Reference]:
    numbers = {definition: number for number, definition in enumerate(definitions)}
    types = {each.qualname: number for each, number in numbers.items() if each.kind in TYPES}
    has_arity = syntax.language == "csharp"
    first_rows: dict[tuple[int, Relation, str, int], int] = {}
    for node, scope, relation, target in _Reader(syntax, scopes).targets():
        if relation == "uses" and target.startswith(UNKNOWN):
            continue
        while scope and scope not in numbers and scope.qualname not in types:
            scope = scope.parent
        owner = numbers.get(scope, types.get(scope.qualname, FILE)) if scope else FILE
        key, row = (owner, relation, target, _arity(node) if has_arity else 0), node.start_point[0]
        if row < first_rows.get(key, row + 1):
            first_rows[key] = row
    ordered = sorted((row, key) for key, row in first_rows.items())
    return [
        Reference(owner, relation, target, syntax.line(row), arity)
        for row, (owner, relation, target, arity) in ordered
        if relation != "uses"
        or not (
            (owner, "calls", target, arity) in first_rows
            or (owner, "inherits", target, arity) in first_rows
        )
    ]


class _Reader:
    def __init__(self, syntax: Syntax, scopes: Scopes) -> None:
        self._syntax = syntax
        self._scopes = scopes
        self._call = _CALLS.get(syntax.language)
        skipped = sorted(
            node.byte_range for each in syntax.matches for node in each.get("skip", ())
        )
        self._skip_starts = [start for start, _ in skipped]
        self._skip_ends = list(accumulate((end for _, end in skipped), max))

    def targets(self) -> Iterator[_Found]:
        syntax = self._syntax
        taken = syntax.named | self._scopes.declared
        for captures in syntax.matches:
            for label, nodes in captures.items():
                if label in _RELATIONS:
                    start, end = nodes[0].byte_range
                    if label in ("access", "use") and self._is_skipped(start, end):
                        continue
                    taken.add(end)
                    scope = syntax.enclosing(start)
                    if target := self._target(captures, label, scope, start):
                        yield nodes[0], scope, _RELATIONS[label] or self._relation_at(end), target
                        if label == "use.attribute":
                            yield nodes[0], scope, "uses", f"{target}Attribute"
        yield from self._mentioned(taken)

    def _mentioned(self, taken: set[int]) -> Iterator[_Found]:
        syntax = self._syntax
        source, ignored = syntax.source, _IGNORED | _BUILT_IN.get(syntax.language, set())
        for node in syntax.mentions:
            start, end = node.byte_range
            written = source[start:end]
            if end in taken or written in ignored or self._is_skipped(start, end):
                continue
            scope, name = syntax.enclosing(start), written.decode(errors="replace")
            if source[start - 1] in b".:$":
                name = self._with_receiver(name, start)
            if "." in name:
                name = self._scopes.substitute(name, scope, start)
            elif self._scopes.local(scope, name, start):
                continue
            yield node, scope, self._relation_at(end), name

    def _is_skipped(self, start: int, end: int) -> bool:
        count = bisect.bisect_right(self._skip_starts, start)
        return bool(count) and end <= self._skip_ends[count - 1]

    def _relation_at(self, end: int) -> Relation:
        return "calls" if self._call and self._call.match(self._syntax.source, end) else "uses"

    def _target(self, captures: Captures, label: str, scope: Definition | None, start: int) -> str:
        syntax = self._syntax
        if syntax.language == "terraform":
            return "".join(map(syntax.text, captures[label]))
        if not (name := outline.type_name(syntax.text(captures[label][0]))):
            return ""
        if "receiver" in captures:
            name = f"{outline.dotted(syntax.spelling(captures['receiver'][0])) or UNKNOWN}.{name}"
        elif label == "call.loose":
            name = self._with_receiver(name, start)
        if "." not in name and self._scopes.local(scope, name, start):
            # In Java and C#, methods and variables have separate names.
            return name if syntax.language in ("java", "csharp") else ""
        return self._scopes.substitute(name, scope, start)

    def _with_receiver(self, name: str, start: int) -> str:
        """A name among bare tokens, with the `a::b.` before it."""
        before = self._syntax.source[max(start - outline.MAX_LENGTH, 0) : start][::-1]
        chain = found[0] if (found := _CHAIN.match(before)) else b""
        if _MEMBER.match(before, len(chain)):
            return f"{UNKNOWN}.{name}"
        return chain[::-1].decode().replace("::", ".") + name


def _arity(node: Node) -> int:
    name = node.child_by_field_name("name") if node.type == "qualified_name" else node
    return name.children[-1].named_child_count if name and name.type == "generic_name" else 0
