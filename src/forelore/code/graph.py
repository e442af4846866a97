"""The edges of a snapshot. They are resolved on demand, so an edit invalidates only its file."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from forelore.code.grammars import family_of
from forelore.code.lookup import Node
from forelore.code.modules import folder_of, stem_of
from forelore.code.outline import FUNCTIONS, TYPES, UNKNOWN, Import, Reference, Relation, Symbol
from forelore.code.paths import looks_like_test
from forelore.code.resolver import Module, Resolver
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
_FOLDER_FILES = ("__init__", "index", "mod", "lib")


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

    def incoming(self, nodes: Iterable[Node], among: Iterable[str] | None = None) -> list[Edge]:
        """The edges that end at any of the nodes, from the files `among` if those are given."""
        targets = set(nodes)
        names = {name for node in targets for name in self.names_for(node)}
        if among is None:
            among = sorted({*self.snapshot.mentioning(names), *(node.path for node in targets)})
        return [
            edge
            for path in among
            for edge in self._edges.get(path) or self._resolve(path, names)
            if edge.target in targets and edge.source != edge.target
        ]

    def names_for(self, node: Node) -> set[str]:
        """The words, one of which a file must hold to refer to a node."""
        outline = self.snapshot.outline(node.path)
        if node.qualname not in ("", "default", outline.default):
            return {node.name}
        stem, folder = stem_of(node.path), stem_of(folder_of(node.path))
        by_folder = stem in _FOLDER_FILES or family_of(node.path) in ("go", "terraform")
        names = {node.name, folder if by_folder else stem}
        if not node.qualname:
            names |= {s.name.rpartition(".")[2] for s in outline.symbols if s.name == s.qualname}
        return names - {""}

    def _resolve(self, path: str, names: set[str] | None) -> list[Edge]:
        """A file's edges or, given names, at least those that could end at one of them."""
        outline = self.snapshot.outline(path)
        if names is not None:
            names = names | {
                each.alias
                for each in outline.imports
                if each.name in names or (each.name in ("", "default") and family_of(path) == "js")
            }
        found: dict[tuple[Node, Node, Relation], Edge] = {}
        for statement in outline.imports:
            if names is None or not names.isdisjoint(
                [statement.name, *re.split(r"[./]", statement.module)]
            ):
                for edge in self._import_edges(path, statement):
                    found.setdefault(edge[:3], edge)
        for each in outline.references:
            if names is None or each.target.rpartition(".")[2] in names:
                source = Node(path, outline.symbols[each.owner].qualname if each.owner >= 0 else "")
                for edge in self._reference_edges(source, each):
                    if edge[:3] not in found or (found[edge[:3]].guess and not edge.guess):
                        found[edge[:3]] = edge
        return list(found.values())

    def _import_edges(self, path: str, statement: Import) -> Iterator[Edge]:
        meaning = self._resolver.imported(path, statement)
        module = meaning if isinstance(meaning, Module) else Module(path, statement.module)
        targets = self._resolver.modules.files(*module)
        # The file that a package is named after stands for it. Calls lead to the others.
        named = [p for p in targets if stem_of(p) in ("main", stem_of(folder_of(p)))]
        for target in [
            *(named or targets)[:1],
            *([meaning.path] if isinstance(meaning, Node) else []),
        ]:
            if target != path:
                yield Edge(Node(path), Node(target), "imports", statement.line)

    def _reference_edges(self, source: Node, reference: Reference) -> Iterator[Edge]:
        scope = source
        if reference.relation == "inherits":
            scope = Node(source.path, source.qualname.rpartition(".")[0])
        found = self._resolver.resolve(scope, reference.target)
        if isinstance(found, Node):
            if self.symbol(found) and (found != source or reference.relation == "calls"):
                yield Edge(source, found, reference.relation, reference.line)
        elif found is None and reference.relation != "uses":
            for node in self._guesses(source, reference):
                yield Edge(source, node, reference.relation, reference.line, guess=True)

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
