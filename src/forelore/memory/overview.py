"""The store as a whole: whether it has changed, and the graph of what it knows."""

import hashlib
from typing import Literal

from typing_extensions import TypedDict

from forelore.context import Context
from forelore.memory.scope import read_view
from forelore.operation import operation
from forelore.store import memories, meta, overview
from forelore.text import check_range, shorten

MOST_DRAWN = 50_000
_CHARACTERS_READ = 2_000

NodeKind = Literal["memory", "entity", "file", "symbol"]


class Revision(TypedDict):
    revision: str
    erasures: int
    """How many there have been, so that a page can drop text that it still shows."""


class KnowledgeNode(TypedDict):
    id: str
    """A memory's id, or the kind and name of anything else, as in `file:src/app.py`."""
    kind: NodeKind
    label: str


class KnowledgeGraph(TypedDict):
    nodes: list[KnowledgeNode]
    edges: list[tuple[int, int, str]]
    """Two positions in `nodes`, and the relation."""
    memories: int
    """How many are live, drawn or not."""
    truncated: bool


@operation("read", words="poll anything changed since revision live updates")
def store_revision(ctx: Context) -> Revision:
    """Get a value that differs after any change that the caller can see. It is cheap to poll."""
    with ctx.db.snapshot():
        heads = overview.chain_heads(ctx.db)
        # The counter would tell a limited token when other workspaces are busy.
        counter = meta.counter(ctx.db) if ctx.caller.workspaces is None else 0
        state = repr((meta.identity(ctx.db), counter, heads))
        erasures = overview.erasures(ctx.db)
    return {"revision": hashlib.sha256(state.encode()).hexdigest()[:16], "erasures": erasures}


@operation("read", words="knowledge graph entities nodes edges network map")
def memory_graph(
    ctx: Context, *, workspace: str | None = None, repo: str | None = None, limit: int = 500
) -> KnowledgeGraph:
    """Get the newest memories as a graph, with their links, entities, files and symbols."""
    from forelore.index.entities import extract

    view = read_view(ctx, workspace=workspace, repo=repo)
    limit = check_range("limit", limit, 1, MOST_DRAWN)
    with ctx.db.snapshot():
        total = memories.count(ctx.db, view)
        found = overview.newest(ctx.db, view, limit, _CHARACTERS_READ)
        ids = [memory.id for memory in found]
        anchors, links = overview.anchors_from(ctx.db, ids), overview.links_from(ctx.db, ids)
    graph = _Builder()
    at = {m.id: graph.node(m.id, "memory", shorten(m.title or m.text, 120)) for m in found}
    for a, b, relation in links:
        if b in at:
            graph.edge(at[a], at[b], relation)
    for memory_id, path, symbol in anchors:
        graph.anchor(at[memory_id], path, symbol)
    for memory in found:
        for entity in extract(memory.text):
            graph.mention(at[memory.id], entity.name, entity.kind)
    return {
        "nodes": graph.nodes,
        "edges": [(a, b, relation) for (a, b), relation in graph.edges.items()],
        "memories": total,
        "truncated": total > len(found),
    }


class _Builder:
    def __init__(self) -> None:
        self.nodes: list[KnowledgeNode] = []
        self.edges: dict[tuple[int, int], str] = {}
        self._positions: dict[str, int] = {}
        self._anchored: dict[str, int] = {}

    def node(self, key: str, kind: NodeKind, label: str) -> int:
        if key not in self._positions:
            self._positions[key] = len(self.nodes)
            self.nodes.append({"id": key, "kind": kind, "label": label})
        return self._positions[key]

    def edge(self, a: int, b: int, relation: str) -> None:
        self.edges.setdefault((a, b), relation)

    def anchor(self, memory: int, path: str, symbol: str) -> None:
        target = file = self.node(f"file:{path}", "file", path)
        if symbol:
            target = self.node(f"symbol:{path}::{symbol}", "symbol", symbol)
            self.edge(file, target, "contains")
        self.edge(memory, target, "about")
        self._anchored[symbol or path.rpartition("/")[2]] = target

    def mention(self, memory: int, name: str, kind: str) -> None:
        # A bare name means the code that some note is anchored to, and not a second node.
        if name in self._anchored:
            target = self._anchored[name]
        elif kind == "file":
            target = self.node(f"file:{name}", "file", name)
        elif kind == "symbol":
            target = self.node(f"symbol:{name}", "symbol", name)
        else:
            target = self.node(f"entity:{name.casefold()}", "entity", name)
        self.edge(memory, target, "mentions")
