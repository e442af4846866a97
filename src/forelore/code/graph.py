"""The edges of a snapshot. They are resolved on demand, so an edit invalidates only its file."""

import functools
from collections.abc import Callable, Iterable, Iterator, Set
from typing import NamedTuple

from forelore.code.ecosystems.base import Ecosystem, Module
from forelore.code.grammars import family_of
from forelore.code.lookup import Node
from forelore.code.outline import (
    FUNCTIONS,
    TYPES,
    UNKNOWN,
    Import,
    Reference,
    Relation,
    Symbol,
    module_words,
)
from forelore.code.paths import looks_like_test
from forelore.code.resolver import Resolver
from forelore.code.snapshot import Snapshot

MAX_GUESSES = 3

# Every standard library has these, so a match by name alone says nothing.
_COMMONPLACE = frozenset(
    """
    add all and_then any append apply as_bytes as_ref as_str assign at begin bind call catch clear
    clone close collect compare concat contains copy count decode default delete empty encode end
    endswith entries equals err error errorf exec exists extend filter find first flush fmt
    foreach format from get group has hashcode includes index indexof insert into is_empty isempty
    items iter join json keys last len length list lock log lower map match max min new next now
    of ok on open parse pop print push put read reduce remove replace resolve reverse run search
    select send set size slice some sort split start startswith string strip test then to_string
    tolist tostring trim unlock unwrap update upper value values wait where write
    """.split()  # noqa: SIM905
)
_MAX_RENAMES = 4
# For more files than this, resolving each import is quicker than asking about each file.
_FEW = 10

Choice = Callable[[list[str]], list[str]]


class Edge(NamedTuple):
    source: Node
    target: Node
    relation: Relation
    line: int
    guess: bool = False
    """Whether only the name matches."""


class Graph:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._resolver = Resolver(snapshot)
        self._edges: dict[str, list[Edge]] = {}
        self._namesakes = functools.cache(self._find_namesakes)
        self._near = functools.cache(self._find_near)

    def symbol(self, node: Node) -> Symbol | None:
        return self._resolver.symbol(node)

    def nodes_in(self, path: str) -> list[Node]:
        symbols = self.snapshot.outline(path).symbols
        return list(dict.fromkeys(Node(path, symbol.qualname) for symbol in symbols))

    def file_and_nodes(self, path: str) -> list[Node]:
        return [Node(path), *self.nodes_in(path)]

    def owner(self, node: Node) -> Node:
        """The type or function that holds a symbol, or else its file."""
        symbol = self.symbol(node)
        outer = node.qualname.removesuffix(symbol.name if symbol else "").removesuffix(".")
        if not outer or self.symbol(Node(node.path, outer)):
            return Node(node.path, outer)
        found = self._resolver.resolve(Node(node.path), outer)
        return found if isinstance(found, Node) else Node(node.path)

    def edges_from(self, path: str) -> list[Edge]:
        if path not in self._edges:
            self._edges[path] = self._resolve(path, None)
        return self._edges[path]

    def outgoing(self, node: Node) -> list[Edge]:
        return [edge for edge in self.edges_from(node.path) if edge.source == node]

    def incoming(self, nodes: Iterable[Node], choose: Choice | None = None) -> list[Edge]:
        """The edges that end at any of the nodes. `choose` narrows the files that are read."""
        wanted = set(nodes)
        targets = wanted | self._wrappers_of(wanted)
        whole = {node.path for node in targets if not node.qualname}
        leads = {
            w for node in targets if self._is_known_by_file(node) for w in self.leads(node.path)
        }
        names = leads | {name for node in targets for name in self._names_for(node)}
        near = {other for path in whole for other in self._ecosystem(path).neighbours(path)}
        near |= {node.path for node in targets}
        families = set(map(family_of, near))
        # Without an index each word costs a search, and a type's users nearly always name it.
        apart = (
            targets
            if self.snapshot.is_indexed
            else [n for n in targets if self._is_apart(n, targets)]
        )
        others = {name for node in apart for name in self._names_for(node)}
        sought, found = [*sorted(leads - {""}), *sorted(others - leads)], dict[str, list[Edge]]()
        # What one file imports under another name, others may import from it by that name.
        for _ in range(_MAX_RENAMES):
            paths = {p for p in self.snapshot.mentioning(sought) if family_of(p) in families} | near
            renamed: set[str] = set()
            for path in choose(sorted(paths)) if choose else sorted(paths):
                found[path] = self._edges.get(path) or self._resolve(path, names, whole)
                renamed |= self._passed_on(path, names, targets)
            if not (sought := sorted(renamed - names)):
                break
            names, near = names | renamed, set()
        edges = (edge for path in sorted(found) for edge in found[path])
        return [edge for edge in edges if edge.target in wanted and edge.source != edge.target]

    def reaches(self, source: str, target: str) -> bool:
        """Whether one file has an edge to another."""
        names = {name for node in self.file_and_nodes(target) for name in self._names_for(node)}
        return any(edge.target.path == target for edge in self._resolve(source, names, {target}))

    def _wrappers_of(self, nodes: set[Node]) -> set[Node]:
        return {
            Node(path, wrapper)
            for path in {node.path for node in nodes}
            for wrapper, inner in self.snapshot.outline(path).wrappers.items()
            if Node(path, inner) in nodes
        }

    def _names_for(self, node: Node) -> set[str]:
        exports = self.snapshot.outline(node.path).exports
        names = {node.name, *(alias for alias, name in exports.items() if name == node.qualname)}
        names |= {node.name.removesuffix("Attribute")} if node.path.endswith(".cs") else set()
        return (names if node.qualname else set(exports)) - {"", "default"}

    def _is_known_by_file(self, node: Node) -> bool:
        """Whether others may refer to it without its name, as to a default export."""
        return node.qualname in (
            "",
            "default",
            self.snapshot.outline(node.path).exports.get("default"),
        )

    def _is_apart(self, node: Node, targets: set[Node]) -> bool:
        """Whether it can be used by a file that names no other of the targets."""
        symbol = self.symbol(node)
        if not symbol or not node.outer.qualname or node.outer not in targets:
            return True
        return self._ecosystem(node.path).is_used_unqualified(node, symbol)

    def leads(self, path: str) -> set[str]:
        """The words by which imports name a file."""
        return self._ecosystem(path).leads(path)

    def _ecosystem(self, path: str) -> Ecosystem:
        return self._resolver.ecosystem(path)

    def _passed_on(self, path: str, names: set[str], targets: set[Node]) -> set[str]:
        """The other names under which a file may offer the targets, having imported them."""
        outline, ecosystem = self.snapshot.outline(path), self._ecosystem(path)
        found: set[str] = set()
        for each in outline.imports:
            is_renamed = each.alias not in names or each.alias in outline.exports.values()
            if is_renamed and _is_among(each, names) and ecosystem.passes_on(path, each):
                meaning = ecosystem.imported(path, each)
                if isinstance(meaning, Module):
                    files = ecosystem.targets(path, each)
                    is_target = any(Node(file) in targets for file in files)
                else:
                    is_target = meaning in targets
                if is_target:
                    found |= {
                        each.alias,
                        *(a for a, n in outline.exports.items() if n == each.alias),
                    }
        return (found | ecosystem.leads(path) if "default" in found else found) - {"", "default"}

    def _resolve(
        self, path: str, names: set[str] | None, whole: Set[str] = frozenset()
    ) -> list[Edge]:
        """A file's edges or, given names, at least those that could end at one of them or at one
        of the files `whole`."""
        outline, ecosystem = self.snapshot.outline(path), self._ecosystem(path)
        found: dict[tuple[Node, Node, Relation], Edge] = {}
        aliases = set()
        for each in outline.imports:
            if (
                names is None
                or _is_among(each, names)
                or (len(whole) > _FEW or any(ecosystem.may_import(path, each, o) for o in whole))
            ):
                aliases.add(each.alias)
                for edge in self._import_edges(path, each):
                    found.setdefault(edge[:3], edge)
        for reference in outline.references:
            name = reference.target.rpartition(".")[2]
            if names is None or name in names or name in aliases:
                owner = outline.symbols[reference.owner].qualname if reference.owner >= 0 else ""
                for edge in self._reference_edges(Node(path, owner), reference):
                    if edge[:3] not in found or (found[edge[:3]].guess and not edge.guess):
                        found[edge[:3]] = edge
        return list(found.values())

    def _import_edges(self, path: str, statement: Import) -> Iterator[Edge]:
        for target in sorted(set(self._ecosystem(path).targets(path, statement)) - {path}):
            yield Edge(Node(path), Node(target), "imports", statement.line)

    def _reference_edges(self, source: Node, reference: Reference) -> Iterator[Edge]:
        relation, line = reference.relation, reference.line
        scope = source.outer if relation == "inherits" else source
        found = self._resolver.resolve(scope, reference.target)
        nodes = self._ecosystem(source.path).variants(source, reference, found)
        for node in nodes:
            # A component is its file.
            if (self.symbol(node) or not node.qualname) and (node != source or relation == "calls"):
                yield Edge(source, node, relation, line)
        if found is None and not nodes and relation != "uses":
            for node in self._guesses(source, reference):
                yield Edge(source, node, relation, line, guess=True)

    def _guesses(self, source: Node, reference: Reference) -> list[Node]:
        receiver, _, name = reference.target.rpartition(".")
        family = family_of(source.path)
        # In these a bare name that is neither in scope nor imported is built in.
        if name.lower() in _COMMONPLACE or (not receiver and family in ("python", "go", "java")):
            return []
        if name.startswith("__") or (receiver and self._is_standard(source, receiver)):
            return []
        found = self._namesakes(name, family, bool(receiver), looks_like_test(source.path))
        if len(found) > MAX_GUESSES:
            near = self._near(source.path)
            found = [node for node in found if node.path in near]
        return [node for node in found if node != source] if len(found) <= MAX_GUESSES else []

    def _find_near(self, path: str) -> set[str]:
        imports = self.snapshot.outline(path).imports
        return {path, *(e.target.path for each in imports for e in self._import_edges(path, each))}

    def _is_standard(self, source: Node, receiver: str) -> bool:
        """Whether a receiver is one that needs no import, such as `Math`, `std` or a crate."""
        head = receiver.partition(".")[0]
        is_crate = family_of(source.path) == "rust" and head not in (UNKNOWN, "self")
        likely = head[0].isupper() or head in ("std", "console") or is_crate
        return likely and self._resolver.resolve(source, head) is None

    def _find_namesakes(self, name: str, family: str, member: bool, in_test: bool) -> list[Node]:
        return [
            node
            for path in self._resolver.definers(name, family)
            if in_test or not looks_like_test(path)
            for node in dict.fromkeys(
                Node(path, symbol.qualname)
                for symbol in self.snapshot.outline(path).symbols
                if symbol.name == name
                and (symbol.kind in FUNCTIONS or symbol.kind in TYPES)
                and (symbol.kind == "method" if member else symbol.qualname == name)
            )
        ]


def _is_among(statement: Import, names: set[str]) -> bool:
    own = statement.name or statement.alias
    return (
        own in names
        or statement.alias in names
        or not names.isdisjoint(module_words(statement.module))
    )
