"""Parsing a file, and finding its definitions from what the language's query captures.

A query file uses these captures:

    @def.KIND with @name     a definition; optionally @owner, and its @type or initial @value
    @scope with @name        a block that adds members to a type, such as Rust's `impl`
    @closure                 an unnamed function, whose variables are local
    @local                   a parameter or local name; optionally its @type or @value
    @call, @base, @use       a reference; a call may have a @receiver
    @call.loose              a call whose receiver cannot be seen
    @import                  a module; with .name, .alias, .default or .all
    @import.tree             a path whose last part is the imported name
    @package, @default       the file's namespace, and its default export
"""

import bisect
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node, QueryCursor

from forelore.code import outline
from forelore.code.grammars import parser_for, query_for
from forelore.code.outline import (
    FILE,
    FUNCTIONS,
    SKIPPED,
    TYPES,
    UNKNOWN,
    Import,
    Outline,
    Reference,
    Relation,
    Symbol,
)
from forelore.text import shorten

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
# The grammars cannot expand macros, and these would derail the declarations that they annotate.
_ANNOTATIONS = re.compile(
    rb"(?<!define )\b(?:[A-Z][A-Z0-9_]{0,40}_(?:EXPORT|API)(?= +[A-Za-z_])"
    rb"|[A-Z_]{0,20}(?:GUARDED_BY|LOCKS_REQUIRED|LOCKS_EXCLUDED|LOCK_FUNCTION)\([^()\n]{0,80}\))"
)
_UNNAMED = {"scope", "closure"}
_BODIES = FUNCTIONS | {"closure", "property"}

MAX_SIGNATURE = 200
MAX_DOC = 400

_RELATIONS: dict[str, Relation] = {
    "call": "calls",
    "call.loose": "calls",
    "base": "inherits",
    "use": "uses",
}
_SELF = {"self", "this", "cls", "Self"}
_COMMENT_MARKS = re.compile(
    r"^\s*(?:/\*+|//[/!]?|\*(?!/)|#|--)|\*/\s*$|</?summary>", flags=re.MULTILINE
)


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
    parent: "Definition | None" = None
    qualname: str = ""
    locals: dict[str, str] = field(default_factory=dict)


class Syntax:
    """One parsed file. Raises `TimeoutError` for text that the parser cannot get through."""

    def __init__(self, language: str, source: bytes) -> None:
        self.language = language
        self.source = source
        self.root = self._parse()
        self.matches: list[Captures] = []
        """Every match that is not a definition."""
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

    def enclosing(self, node: Node) -> Definition | None:
        return self._inside[bisect.bisect_right(self._edges, node.start_byte) - 1]

    def type_in(self, captures: Captures) -> str:
        declared = outline.type_name(self.text(captures["type"][0])) if "type" in captures else ""
        if declared or "value" not in captures:
            return declared
        return outline.type_name(self.text(captures["value"][0]))

    def _parse(self) -> Node:
        deadline = time.process_time() + TIME_LIMIT
        source = self.source
        if self.language in ("c", "cpp"):
            source = _ANNOTATIONS.sub(lambda found: b" " * len(found[0]), source)

        # Error recovery is quadratic on some input. Ending the text early is how to stop it.
        def read(offset: int, _point: object) -> bytes:
            return source[offset : offset + 4096] if time.process_time() < deadline else b""

        root = parser_for(self.language).parse(read).root_node
        if time.process_time() >= deadline:
            raise TimeoutError
        return root

    def _collect(self) -> list[Definition]:
        query = query_for(self.language)
        cursor = QueryCursor(query, match_limit=4096)
        cursor.set_max_start_depth(MAX_DEPTH)
        found: dict[tuple[int, bool], Definition] = {}
        # Of two patterns that define one name, the earlier gives the kind.
        for pattern, captures in sorted(cursor.matches(self.root), key=lambda match: match[0]):
            if "name" not in captures and "closure" not in captures:
                self.matches.append(captures)
                continue
            new = self._definition(captures, query.pattern_settings(pattern).get("prefix") or "")
            place = (new.name_nodes or [new.node])[-1].start_byte
            if new.name or new.kind == "closure":
                kept = found.setdefault((place, new.kind == "closure"), new)
                kept.type = kept.type or new.type
                if kept.kind == "variable" and new.kind == "function":
                    kept.kind = "function"
        return list(found.values())

    def _definition(self, captures: Captures, prefix: str) -> Definition:
        label = next(key for key in captures if key.startswith("def.") or key in _UNNAMED)
        node, kind = captures[label][0], label.removeprefix("def.")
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
        extent = [node] if kind in _UNNAMED else _extent(node)
        return Definition(kind, name, node, name_nodes, owner, self.type_in(captures), extent)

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
                parent.locals[definition.name] = definition.type or parent.locals.get(
                    definition.name, ""
                )
            else:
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


def lines_of(definition: Definition) -> tuple[int, int]:
    row, column = definition.extent[-1].end_point
    return definition.extent[0].start_point[0] + 1, row + bool(column)


def docstring_of(body: Node | None) -> Node | None:
    """The statement that is a Python block's docstring."""
    first = body.named_child(0) if body and body.named_child_count else None
    while first and first.is_extra:
        first = first.next_named_sibling
    if first and first.type == "expression_statement" and first.child_count == 1:
        return first if first.children[0].type in ("string", "concatenated_string") else None
    return None


def extract(language: str, source: bytes) -> Outline:
    try:
        syntax = Syntax(language, source)
    except TimeoutError:
        return SKIPPED
    imports: list[Import] = []
    marks: dict[str, list[str]] = {"package": [], "default": []}
    for captures in syntax.matches:
        if "local" in captures:
            _bind(syntax, captures)
        elif "import" in captures or "import.tree" in captures:
            imports += _imports(syntax, captures)
        elif mark := next((name for name in marks if name in captures), None):
            marks[mark].append(outline.dotted(syntax.text(captures[mark][0])))
    # `const pager = require("./pager")` is an import, not a variable that hides one.
    imported = {(each.alias, each.line) for each in imports}
    definitions = [
        each
        for each in syntax.definitions
        if each.kind != "variable" or (each.name, lines_of(each)[0]) not in imported
    ]
    return Outline(
        [_symbol(syntax, definition) for definition in definitions],
        _references(syntax, definitions),
        sorted(set(imports), key=lambda each: (each.line, each)),
        sorted(set(marks["package"])),
        next(iter(marks["default"]), ""),
        "syntax" if syntax.root.has_error else "",
    )


def _extent(node: Node) -> list[Node]:
    while (parent := node.parent) and (
        parent.type in _WRAPPERS or (parent.type in _HOLDERS and parent.named_child_count == 1)
    ):
        node = parent
    extent = [node]
    while (before := extent[0].prev_named_sibling) and before.type in _ATTACHED:
        extent.insert(0, before)
    return extent


def _bind(syntax: Syntax, captures: Captures) -> None:
    for node in captures["local"]:
        if (scope := syntax.enclosing(node)) and (name := syntax.text(node)) not in _SELF:
            scope.locals[name] = syntax.type_in(captures) or scope.locals.get(name, "")


def _imports(syntax: Syntax, captures: Captures) -> Iterator[Import]:
    if "import.tree" in captures:
        node = captures["import.tree"][0]
        text = syntax.source[node.start_byte : node.end_byte].decode(errors="replace")
        # In a module written inline, such as Rust's `mod tests`, `super` is the file itself.
        if (scope := syntax.enclosing(node)) and scope.kind == "module":
            text = re.sub(r"^super\b", "self", text)
        for leaf in outline.expand_import(text):
            yield Import(*leaf, node.start_point[0] + 1)
        return
    found = {key: syntax.text(nodes[0]).strip("\"'`<>") for key, nodes in captures.items()}
    name = "*" if "import.all" in found else found.get("import.name", "")
    alias = found.get("import.alias", name.strip("*"))
    if "import.default" in found:
        name, alias = "default", found["import.default"]
    # Go names a package after the end of its path, leaving out a major version.
    alias = re.sub(r"[/.]v\d+$", "", alias).rpartition("/")[2] if "/" in alias else alias
    yield Import(found["import"], name, alias, captures["import"][0].start_point[0] + 1)


def _references(syntax: Syntax, definitions: list[Definition]) -> list[Reference]:
    numbers = {definition: number for number, definition in enumerate(definitions)}
    types = {each.qualname: number for each, number in numbers.items() if each.kind in TYPES}
    first_lines: dict[tuple[int, Relation, str], int] = {}
    for captures in syntax.matches:
        label = next((key for key in captures if key in _RELATIONS), None)
        if label is None:
            continue
        node = captures[label][0]
        scope = syntax.enclosing(node)
        if target := _target(syntax, captures, label, scope):
            while scope and scope not in numbers and scope.qualname not in types:
                scope = scope.parent
            owner = numbers.get(scope, types.get(scope.qualname, FILE)) if scope else FILE
            key, line = (owner, _RELATIONS[label], target), node.start_point[0] + 1
            first_lines[key] = min(line, first_lines.get(key, line))
    references = [Reference(*key, line) for key, line in first_lines.items()]
    return sorted(references, key=lambda reference: (reference.line, reference))


def _target(syntax: Syntax, captures: Captures, label: str, scope: Definition | None) -> str:
    written = "".join(map(syntax.text, captures[label]))
    name = written if syntax.language == "terraform" else outline.type_name(written)
    if not name:
        return ""
    if "receiver" in captures:
        name = f"{outline.dotted(syntax.text(captures['receiver'][0])) or UNKNOWN}.{name}"
    elif label == "call.loose":
        start = captures[label][0].start_byte
        if syntax.source[max(start - 1, 0) : start] in (b".", b":"):
            return f"{UNKNOWN}.{name}"
    elif "." not in name and _local(scope, name) not in (None, "require"):
        # In Java and C#, methods and variables have separate names.
        return name if syntax.language in ("java", "csharp") else ""
    return _substitute(name, scope)


def _local(scope: Definition | None, name: str) -> str | None:
    while scope:
        if name in scope.locals:
            return scope.locals[name]
        scope = scope.parent
    return None


def _substitute(name: str, scope: Definition | None) -> str:
    """Replace a local variable at the head of a dotted name by what it is known to hold."""
    seen: set[str] = set()
    while True:
        head, dot, rest = name.partition(".")
        if head in _SELF:
            return f"self{dot}{rest}"
        held = _local(scope, head)
        if held is None or held == "require":
            return name
        if not held or head in seen or len(seen) > 4:
            return f"{UNKNOWN}.{name.rpartition('.')[2]}" if dot else ""
        seen.add(head)
        name = f"{held}{dot}{rest}"


def _symbol(syntax: Syntax, definition: Definition) -> Symbol:
    node = definition.node
    value = node.child_by_field_name("value") or node.child_by_field_name("right") or node
    body = node.child_by_field_name("body") or value.child_by_field_name("body")
    end = min(body.start_byte if body else node.end_byte, node.start_byte + 4 * MAX_SIGNATURE)
    head = syntax.source[node.start_byte : end].decode(errors="replace")
    if body is None:
        head = head.partition("\n")[0]
        if definition.kind in ("variable", "field"):
            # A value may be a secret, and signatures are exported.
            head = definition.name if head.startswith("#") else head.partition("=")[0]
    elif syntax.language == "python":
        head = re.sub(r"\s#.*", "", head)
    held = _substitute(definition.type, definition.parent) if definition.type else ""
    return Symbol(
        definition.kind,
        definition.name,
        definition.qualname,
        *lines_of(definition),
        re.sub(r"(?<=\() |,? (?=\))", "", " ".join(head.split())).rstrip(" :{(;")[:MAX_SIGNATURE],
        shorten(_doc(syntax, definition, body), MAX_DOC),
        held,
    )


def _doc(syntax: Syntax, definition: Definition, body: Node | None) -> str:
    if syntax.language == "python" and (found := docstring_of(body)):
        text = syntax.source[found.start_byte : found.end_byte].decode(errors="replace")
        return text.lstrip("rRuU").strip("\"'")
    node = definition.extent[0]
    row = node.start_point[0]
    # A comment above the first statement of a block belongs, in the tree, to the block's parent.
    if node.prev_sibling is None and node.parent:
        node = node.parent
    comments: list[str] = []
    before = node.prev_named_sibling
    while before and before.is_extra and before.end_point[0] >= row - 1 and len(comments) < 50:
        row, column = before.start_point
        if syntax.source[before.start_byte - column : before.start_byte].strip(b" \t\xef\xbb\xbf"):
            break  # It trails the code of an earlier line.
        comments.append(syntax.source[before.start_byte : before.end_byte].decode(errors="replace"))
        before = before.prev_named_sibling
    return _COMMENT_MARKS.sub("", "\n".join(reversed(comments)))
