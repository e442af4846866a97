"""Parsing a file, and finding its definitions from what the language's query captures.

A query file uses these captures:

    @def.KIND with @name     a definition; optionally @owner, and its @type or initial @value
    @transparent             a definition whose name is no part of the names inside it
    @scope with @name        a block that adds members to a type, such as Rust's `impl`
    @closure                 an unnamed function, whose variables are local
    @local                   a parameter or local name; optionally its @type or @value. It holds
                             from the end of the last capture, which may be a mere @after
    @call, @base, @use       a reference; it may have a @receiver
    @access                  a call if a bracket follows it, or else a use
    @use.attribute           a C# attribute, whose name may lack its ending
    @mention                 as @access, unless another capture ends with it
    @skip                    holds no @mention, @access or @use, but for a @use.always
    @call.loose              a call whose receiver is read from the text, if it can be
    @import                  a module; with .name, .alias, .default, .all or .global
    @import.tree             a path whose last part is the imported name
    @import.file             a Rust module that is declared here, and written in another file
    @package                 the file's namespace
    @export                  a value exported as @export.alias, to @export.place, or by default
"""

import bisect
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

from tree_sitter import Node, QueryCursor

from forelore.code import macros, outline
from forelore.code.grammars import EMBEDDING, parser_for, query_for
from forelore.code.outline import FUNCTIONS, TYPES

Captures = dict[str, list[Node]]

TIME_LIMIT = 10.0
MAX_DEPTH = 300

# Nodes that belong to the definition inside them, and those that do when it is their only child.
_WRAPPERS = {"decorated_definition", "export_statement", "template_declaration"}
_HOLDERS = {
    "const_declaration",
    "expression_statement",
    "lexical_declaration",
    "statement",
    "type_declaration",
    "var_declaration",
    "variable_declaration",
}
_ATTACHED = {"attribute_item", "decorator"}
# Finding a parent is slow, so these get their extent only once they prove not to be local.
_MOSTLY_LOCAL = {"assignment", "variable_declarator"}
_UNNAMED = {"scope", "closure"}
_BODIES = FUNCTIONS | {"closure", "property"}

# Go's slices, maps and channels have no members, so each can stand for what it holds.
# A function stands for its first result.
_GO_CONTAINER = re.compile(
    r"(?:\bmap)?\[[^\[\]]*\]|\bchan\b|<-|\.\.\.|\{[^{}]*\}"
    r"|^func\([^()]*\) *(?:\(|(?=[^(]))|, *error\)$"
)


class Local(NamedTuple):
    declared: int
    since: int
    """The byte from which it holds."""
    type: str


@dataclass(slots=True, eq=False)
class Definition:
    kind: str
    name: str
    node: Node
    name_nodes: list[Node]
    owner: str = ""
    type: str = ""
    extent: list[Node] = field(default_factory=list)
    """The node with its decorators and attributes."""
    is_transparent: bool = False
    parent: "Definition | None" = None
    qualname: str = ""
    locals: dict[str, list[Local]] = field(default_factory=dict)


class Syntax:
    """One parsed file. Raises `TimeoutError` for text that the parser cannot get through."""

    def __init__(self, language: str, source: bytes) -> None:
        self._lines: Sequence[int] = ()
        self._macros: list[tuple[int, int]] = []
        is_broken = False
        if language in EMBEDDING:
            from forelore.code.embedded import script_of

            language, source, self._lines, is_broken = script_of(language, source)
        self.language = language
        self.source = source
        self.root = self._parse()
        self.has_error = is_broken or self.root.has_error
        self.named: set[int] = set()
        """Where the names of definitions end."""
        self.matches: list[Captures] = []
        """Every match that is neither a definition nor a mention."""
        self.mentions: list[Node] = []
        self.definitions: list[Definition] = []
        """The named ones, in the order of the file."""
        self._edges: list[int] = [0]
        self._inside: list[Definition | None] = [None]
        self._nest(self._collect())

    def text(self, node: Node) -> str:
        """A short node's text; a long one is never a name."""
        start, end = node.start_byte, node.end_byte
        if end - start > outline.MAX_LENGTH:
            return ""
        return self.source[start:end].decode(errors="replace")

    def line(self, row: int) -> int:
        """The line of the file that holds a row of the tree."""
        return self._lines[min(row, len(self._lines) - 1)] if self._lines else row + 1

    def lines_of(self, definition: Definition) -> tuple[int, int]:
        row, column = definition.extent[-1].end_point
        return self.line(definition.extent[0].start_point[0]), self.line(row - (not column))

    def is_in_macro(self, definition: Definition) -> bool:
        return any(start <= definition.node.start_byte < end for start, end in self._macros)

    def scopes(self) -> set[Definition]:
        return set(filter(None, self._inside))

    def enclosing(self, position: int) -> Definition | None:
        return self._inside[bisect.bisect_right(self._edges, position) - 1]

    def spelling(self, node: Node) -> str:
        """The text of a type or a receiver."""
        text = self.text(node)
        is_plain = self.language != "go" or text.isidentifier()
        return text if is_plain else _GO_CONTAINER.sub("", text)

    def type_in(self, captures: Captures) -> str:
        declared = (
            outline.type_name(self.spelling(captures["type"][0])) if "type" in captures else ""
        )
        if declared or "value" not in captures:
            return declared
        return outline.type_name(self.spelling(captures["value"][0]))

    def _parse(self) -> Node:
        deadline = time.process_time() + TIME_LIMIT

        def parse(source: bytes) -> Node:
            # Error recovery is quadratic on some input. Ending the text early is how to stop it.
            def read(offset: int, _point: object) -> bytes:
                is_late = is_parsing and time.process_time() >= deadline
                return b"" if is_late else source[offset : offset + 4096]

            is_parsing = True
            root = parser_for(self.language).parse(read).root_node
            # A query reads the text of nodes in the same way, far too often to ask the clock.
            is_parsing = False
            if time.process_time() >= deadline:
                raise TimeoutError
            return root

        if self.language == "rust":
            root, self._macros = macros.with_items_unwrapped(self.source, parse)
            return root
        is_c = self.language in ("c", "cpp")
        return parse(macros.without_annotations(self.source) if is_c else self.source)

    def _collect(self) -> list[Definition]:
        query = query_for(self.language)
        cursor = QueryCursor(query, match_limit=4096)
        cursor.set_max_start_depth(MAX_DEPTH)
        found: dict[tuple[int, bool], Definition] = {}
        # Of two patterns that define one name, the earlier gives the kind.
        for pattern, captures in sorted(cursor.matches(self.root), key=itemgetter(0)):
            names = captures.get("name")
            if not names and "closure" not in captures:
                if "mention" in captures:
                    self.mentions += captures["mention"]
                else:
                    self.matches.append(captures)
                continue
            last = (names or captures["closure"])[-1]
            if kept := found.get(place := (last.start_byte, not names)):
                kept.type = kept.type or self.type_in(captures)
                if kept.kind == "variable" and "def.function" in captures:
                    kept.kind = "function"
                continue
            new = self._definition(captures, query.pattern_settings(pattern).get("prefix") or "")
            if new.name or not names:
                found[place] = new
            if names and new.kind != "scope":
                self.named.add(last.end_byte)
        return list(found.values())

    def _definition(self, captures: Captures, prefix: str) -> Definition:
        label = next(key for key in captures if key.startswith("def.") or key in _UNNAMED)
        node, kind = captures[label][0], label.removeprefix("def.")
        if kind == "closure":
            return Definition(kind, "", node, [], extent=[node])
        name_nodes = captures.get("name", [])
        owner = outline.type_name(self.text(captures["owner"][0])) if "owner" in captures else ""
        parts = [self.text(part).strip('"`[]') for part in name_nodes]
        name = prefix + ".".join(parts)
        if kind == "scope":
            name = outline.dotted(name).rpartition(".")[2]
        elif "::" in name:
            owner, _, name = name.rpartition("::")
            owner = outline.dotted(owner).rpartition(".")[2]
        if owner in ("exports", "module.exports", "module", "this"):
            owner = ""
        owner = owner.removesuffix(".prototype")
        is_deferred = kind == "variable" and node.type in _MOSTLY_LOCAL
        extent = [node] if kind in _UNNAMED or is_deferred else _extent(node)
        held, is_transparent = self.type_in(captures), "transparent" in captures
        return Definition(kind, name, node, name_nodes, owner, held, extent, is_transparent)

    def _nest(self, found: list[Definition]) -> None:
        found.sort(key=lambda each: (each.extent[0].start_byte, -each.extent[-1].end_byte))
        attributes: list[Definition] = []
        stack: list[Definition] = []
        for definition in found:
            start, end = definition.extent[0].start_byte, definition.extent[-1].end_byte
            # Two names of one declaration stand side by side, not one inside the other.
            while stack and (
                stack[-1].extent[-1].end_byte < end or stack[-1].node == definition.node
            ):
                self._leave(stack, start)
            parent = definition.parent = stack[-1] if stack else None
            if definition.kind == "attribute":
                attributes.append(definition)
            elif parent and parent.kind in _BODIES and definition.kind == "variable":
                local = Local(definition.name_nodes[0].start_byte, end, definition.type)
                if definition.node.type != "field_declaration":
                    parent.locals.setdefault(definition.name, []).append(local)
            else:
                if definition.node.type in _MOSTLY_LOCAL:
                    definition.extent = _extent(definition.node)
                    start = max(definition.extent[0].start_byte, self._edges[-1])
                self._name(definition, parent)
                stack.append(definition)
                self._edges.append(start)
                self._inside.append(definition)
        while stack:
            self._leave(stack, len(self.source))
        self._hoist(attributes)

    def _leave(self, stack: list[Definition], limit: int) -> None:
        self._edges.append(min(stack.pop().extent[-1].end_byte, limit))
        self._inside.append(stack[-1] if stack else None)

    def _name(self, definition: Definition, parent: Definition | None) -> None:
        parent = parent.parent if parent and parent.is_transparent else parent
        parts = (parent.qualname if parent else "", definition.owner, definition.name)
        definition.qualname = ".".join(filter(None, parts))
        if definition.owner or (parent and (parent.kind in TYPES or parent.kind == "scope")):
            members = {"function": "method", "variable": "field"}
            definition.kind = members.get(definition.kind, definition.kind)
        if definition.kind not in _UNNAMED:
            self.definitions.append(definition)

    def _hoist(self, attributes: list[Definition]) -> None:
        """Make what methods assign to `self` fields of their class."""
        taken = {definition.qualname: definition for definition in self.definitions}
        for attribute in attributes:
            holder = attribute.parent
            while holder and holder.kind not in TYPES:
                holder = holder.parent
            if holder:
                attribute.kind, attribute.qualname = "field", f"{holder.qualname}.{attribute.name}"
                if taken.setdefault(attribute.qualname, attribute) is attribute:
                    self.definitions.append(attribute)
        self.definitions.sort(key=lambda definition: definition.extent[0].start_byte)


def docstring_of(body: Node | None) -> Node | None:
    """The statement that is a Python block's docstring."""
    first = body.named_child(0) if body and body.named_child_count else None
    while first and first.is_extra:
        first = first.next_named_sibling
    if first and first.type == "expression_statement" and first.child_count == 1:
        return first if first.children[0].type in ("string", "concatenated_string") else None
    return None


def _extent(node: Node) -> list[Node]:
    while (parent := node.parent) and (
        parent.type in _WRAPPERS or (parent.type in _HOLDERS and parent.named_child_count == 1)
    ):
        node = parent
    extent = [node]
    while (before := extent[0].prev_named_sibling) and before.type in _ATTACHED:
        extent.insert(0, before)
    return extent
