"""A checkout's whole code graph by its names alone, which is small enough to keep at hand."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from forelore.code.lookup import Node
from forelore.context import Context
from forelore.git import files, ignore
from forelore.git.checkout import Checkout
from forelore.memory.anchors import open_snapshot

if TYPE_CHECKING:
    from forelore.code.snapshot import Snapshot

Link = tuple[int, int, str]
"""Two positions among the nodes, and the relation."""

_KEPT = 16
_QUESTION = "map"


class CodeMap:
    """Every file, source or not, and every symbol."""

    def __init__(self, checkout: Checkout, nodes: list[Node], edges: list[Link]) -> None:
        self.checkout, self.nodes, self.edges = checkout, nodes, edges
        self.positions = {node: at for at, node in enumerate(nodes)}
        self.around: list[list[Link]] = [[] for _ in nodes]
        for edge in edges:
            self.around[edge[0]].append(edge)
            self.around[edge[1]].append(edge)

    def neighbours(self, at: int) -> Iterator[int]:
        return (b if a == at else a for a, b, _ in self.around[at])

    def named(self, name: str) -> list[Node]:
        """The files whose path ends in `name`, or the symbols whose full name does."""
        if files := [n for n in self._by_name.get(name.rpartition("/")[2], ()) if not n.qualname]:
            ending = [node for node in files if f"/{node.path}".endswith(f"/{name}")]
            return [node for node in ending if node.path == name] or ending
        dotted = name.replace("::", ".")
        namesakes = self._by_name.get(dotted.rpartition(".")[2], ())
        return [node for node in namesakes if node.qualname and _spells(node, dotted)]

    def chain(self, start: int, end: int) -> list[int]:
        """A shortest one, or nothing."""
        before, rim = {start: start}, [start]
        for at in rim:
            new = [one for one in dict.fromkeys(self.neighbours(at)) if one not in before]
            before |= dict.fromkeys(new, at)
            rim += new
        found = [end] if end in before else []
        while found and found[-1] != start:
            found.append(before[found[-1]])
        return found

    @cached_property
    def between_files(self) -> list[Link]:
        """With each symbol folded into its file."""
        file_of = [self.positions[Node(node.path)] for node in self.nodes]
        folded: dict[tuple[int, int], str] = {}
        for a, b, relation in sorted(self.edges, key=lambda edge: edge[2] != "imports"):
            if file_of[a] != file_of[b]:
                folded.setdefault((file_of[a], file_of[b]), relation)
        return [(a, b, relation) for (a, b), relation in folded.items()]

    @cached_property
    def _by_name(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for node in self.nodes:
            found[node.name or node.path.rpartition("/")[2]].append(node)
        return found


def code_map(ctx: Context, checkout: Checkout) -> CodeMap:
    """As the work tree is now. Calls that come together wait for one of them to make it."""
    shelf = ctx.once(_Shelf)
    with open_snapshot(ctx, checkout) as snapshot:
        languages = set(snapshot.index.answer("languages", "") or ())
        stamp = f"{snapshot.stamp()} {sorted(languages)}"
        with shelf.locks.setdefault(checkout.root, threading.Lock()):
            known, found = shelf.maps.pop(checkout.root, ("", None))
            if not found or known != stamp:
                if not (saved := snapshot.index.answer(_QUESTION, stamp)):
                    snapshot.update(languages)
                    snapshot.index.save_answer(_QUESTION, stamp, saved := _survey(snapshot))
                nodes, edges = [Node(*node) for node in saved[0]], list(map(tuple, saved[1]))
                found = CodeMap(checkout, nodes, edges)
            shelf.maps[checkout.root] = stamp, found
    for root in list(shelf.maps)[:-_KEPT]:
        shelf.maps.pop(root, None)
    return found


class _Shelf:
    def __init__(self, _: Context) -> None:
        self.maps: dict[Path, tuple[str, CodeMap | None]] = {}
        self.locks: dict[Path, threading.Lock] = {}


def _survey(snapshot: "Snapshot") -> tuple[list[Node], list[Link]]:
    from forelore.code.graph import Graph

    graph, paths = Graph(snapshot), files.present_files(snapshot.checkout)
    nodes = [Node(path) for path in sorted(set(paths) - ignore.excluded(snapshot.checkout, paths))]
    edges: list[tuple[Node, Node, str]] = []
    for path in sorted(snapshot.paths.intersection(paths)):
        nodes += (members := graph.nodes_in(path))
        edges += [(graph.owner(node), node, "contains") for node in members]
        edges += [edge[:3] for edge in graph.edges_from(path) if not edge.guess]
    at = {node: position for position, node in enumerate(nodes)}
    return nodes, [(at[a], at[b], how) for a, b, how in edges if a != b and a in at and b in at]


def _spells(node: Node, dotted: str) -> bool:
    """A name may start with its module's, or with its package's."""
    module, folder = node.path.rpartition(".")[0], node.path.rpartition("/")[0]
    full = (f".{home.replace('/', '.')}.{node.qualname}" for home in (module, folder))
    return any(one.endswith(f".{dotted}") for one in full)
