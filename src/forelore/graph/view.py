"""What the graph operations share: an up-to-date graph, the notes on it, and result shapes."""

import functools
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from typing_extensions import TypedDict

from forelore.access.place import NOW, Place, Times
from forelore.access.repositories import require_checkout
from forelore.code import lookup
from forelore.code.anchors.checker import Checker
from forelore.code.anchors.patterns import covers, pattern_of
from forelore.code.grammars import graph_language
from forelore.code.graph import Edge, Graph
from forelore.code.lookup import Node
from forelore.code.outline import Relation
from forelore.code.paths import looks_like_test
from forelore.context import Context
from forelore.errors import NotFoundError
from forelore.git import revisions
from forelore.git.checkout import Checkout
from forelore.memory.anchors import open_checker, open_snapshot
from forelore.memory.notes import Notes, notes_in
from forelore.records import Anchor, AnchorState, AnchorStatus
from forelore.text import shorten

PROGRESS: ContextVar[Callable[[int, int], None] | None] = ContextVar("progress", default=None)
"""Set by a surface that can show how far indexing has come."""

MAX_NEIGHBOURS = 20
_EXCERPT = 500


class CodeEdge(TypedDict):
    source: str
    target: str
    relation: Relation
    line: int
    guess: bool
    """Whether only the name matches."""


class Neighbour(TypedDict):
    id: str
    relation: Relation
    line: int
    """Of the reference, in the file that makes it."""
    guess: bool


class LinkedMemory(TypedDict):
    id: str
    title: str
    content: str
    relation: str
    anchor: AnchorState


class CodeNode(TypedDict):
    id: str
    """`path::name`, or the path for a file."""
    kind: str
    name: str
    fqname: str
    file: str
    span: str
    """Its first and last line, as `12-40`."""
    signature: str
    docstring: str
    lang: str


class CodeSymbol(CodeNode):
    called_by: list[Neighbour]
    caller_count: int
    linked_memories: list[LinkedMemory]


class MemoryLink(TypedDict):
    id: str
    memory_id: str
    node: str
    relation: str
    state: AnchorStatus


class GraphView:
    """One request's view of a repository's code and notes."""

    def __init__(self, graph: Graph, checker: Checker, notes: Notes) -> None:
        self.graph = graph
        self.snapshot = graph.snapshot
        self.checkout = graph.snapshot.checkout
        self.checker = checker
        self._notes = notes

    def find(self, spec: str) -> Node:
        """The file or symbol that a caller names."""
        path, _ = lookup.split_spec(spec)
        if not path and ("/" in spec or "\\" in spec):
            return Node(lookup.find_file(self.snapshot, spec))
        try:
            return lookup.find_symbol(self.snapshot, spec)
        except NotFoundError:
            if path or not graph_language(spec):
                raise
            return Node(lookup.find_file(self.snapshot, spec))

    def node(self, node: Node) -> CodeNode:
        symbol = self.graph.symbol(node)
        return {
            "id": str(node),
            "kind": symbol.kind if symbol else "file",
            "name": symbol.name if symbol else node.path.rpartition("/")[2],
            "fqname": node.qualname or node.path,
            "file": node.path,
            "span": f"{symbol.line}-{symbol.end_line}" if symbol else "",
            "signature": symbol.signature if symbol else "",
            "docstring": symbol.doc if symbol else "",
            "lang": graph_language(node.path) or "",
        }

    def symbols(self, nodes: list[Node]) -> list[CodeSymbol]:
        callers: dict[Node, list[Edge]] = {node: [] for node in nodes}
        for edge in self.graph.incoming(nodes):
            callers[edge.target].append(edge)
        notes = self.notes_on(nodes)
        return [
            {
                **self.node(node),
                "called_by": neighbours(callers[node], lambda edge: edge.source),
                "caller_count": len(callers[node]),
                "linked_memories": notes.get(node, []),
            }
            for node in nodes
        ]

    def notes_on(self, nodes: Iterable[Node]) -> dict[Node, list[LinkedMemory]]:
        wanted = set(nodes)
        paths = sorted(node.path for node in wanted if not node.qualname)
        found = [each for each in self._spread(paths) if each[0] in wanted]
        ids = dict.fromkeys(memory_id for _, memory_id, _, _ in found)
        memories = {memory["id"]: memory for memory in self._notes.checked(self.checker, ids)}
        linked: dict[Node, list[LinkedMemory]] = {}
        for node, memory_id, anchor, state in found:
            if memory := memories.get(memory_id):
                linked.setdefault(node, []).append(
                    {
                        "id": memory_id,
                        "title": memory["title"],
                        "content": shorten(memory["content"], _EXCERPT),
                        "relation": _relation(anchor),
                        "anchor": state,
                    }
                )
        return linked

    def memory_links(self) -> list[MemoryLink]:
        """Which memory is on which node, without any memory's text."""
        return [
            MemoryLink(
                id=f"{node} {memory_id}",
                memory_id=memory_id,
                node=str(node),
                relation=_relation(anchor),
                state=state["state"],
            )
            for node, memory_id, anchor, state in self._spread(sorted(self.snapshot.paths))
        ]

    def anchored_nodes(self, memory_ids: Iterable[str]) -> list[Node]:
        """The symbols that some memories are on, in the order of the memories."""
        order = {memory_id: position for position, memory_id in enumerate(memory_ids)}
        found = sorted((order[i], node) for node, i, _, _ in self._anchored if i in order)
        return [node for _, node in found if self.graph.symbol(node)]

    def _spread(self, paths: list[str]) -> Iterator[tuple[Node, str, Anchor, AnchorState]]:
        """Every anchor, with one on a pattern or folder on each of `paths` that it covers."""
        for node, memory_id, anchor, state in self._anchored:
            now = anchor | {"path": node.path}
            wide = pattern_of(now) or self.snapshot.work_tree.is_folder(node.path)
            covered = [Node(path) for path in paths if covers(now, path)] if wide else []
            for each in covered or [node]:
                yield each, memory_id, anchor, state

    @functools.cached_property
    def _anchored(self) -> list[tuple[Node, str, Anchor, AnchorState]]:
        found = []
        for memory_id, anchors in self._notes.anchors.items():
            for anchor in anchors:
                state = self.checker.check(anchor)
                then, now = (Node(each["path"], each["symbol"]) for each in (anchor, state))
                # In a past graph, the code may not have moved yet.
                exists = (
                    self.graph.symbol(then) if then.qualname else then.path in self.snapshot.paths
                )
                found.append(
                    (then if self.snapshot.commit and exists else now, memory_id, anchor, state)
                )
        return found


def _relation(anchor: Anchor) -> str:
    link = anchor["baseline"].get("link")
    return str(link.get("relation", "about")) if isinstance(link, dict) else "about"


def neighbours(edges: list[Edge], end: Callable[[Edge], Node]) -> list[Neighbour]:
    ranked = sorted(
        edges, key=lambda e: (e.guess, looks_like_test(end(e).path), end(e).path, e.line)
    )
    return [
        Neighbour(id=str(end(edge)), relation=edge.relation, line=edge.line, guess=edge.guess)
        for edge in ranked[:MAX_NEIGHBOURS]
    ]


def code_edge(edge: Edge) -> CodeEdge:
    return {
        "source": str(edge.source),
        "target": str(edge.target),
        "relation": edge.relation,
        "line": edge.line,
        "guess": edge.guess,
    }


@contextmanager
def open_graph(ctx: Context, checkout: Checkout, commit: str | None = None) -> Iterator[Graph]:
    """The graph of the work tree or a commit, after indexing whatever is new in it."""
    with open_snapshot(ctx, checkout, commit) as snapshot:
        snapshot.update(set(snapshot.index.answer("languages", "") or ()), PROGRESS.get())
        yield Graph(snapshot)


@contextmanager
def open_view(
    ctx: Context,
    place: Place,
    times: Times = NOW,
    *,
    checkout: Checkout | None = None,
    commit: str | None = None,
) -> Iterator[GraphView]:
    """The code at a past time is that of the commit which the branch was at.

    A caller that has found the place's `checkout` already passes it on.
    """
    checkout = checkout or require_checkout(ctx, place)
    moments = [moment for moment in (times.valid_at, times.known_at) if moment is not None]
    if commit is None and moments and min(moments) < time.time():
        commit = revisions.commit_at(checkout, min(moments))
    with open_graph(ctx, checkout, commit) as graph, open_checker(ctx, checkout) as checker:
        yield GraphView(graph, checker, notes_in(ctx, checkout, place, times))
