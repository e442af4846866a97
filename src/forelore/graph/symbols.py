"""Symbols: indexing, finding and explaining them, the chain between two, and linking a memory."""

from collections import Counter
from dataclasses import replace
from itertools import combinations, zip_longest
from typing import Annotated

from typing_extensions import TypedDict

from forelore.access import repositories
from forelore.access.place import Place, Times
from forelore.access.receipts import Receipt
from forelore.access.repositories import require_checkout
from forelore.backend import send
from forelore.code import analysis, search
from forelore.code.grammars import graph_language, language_named
from forelore.code.lookup import Node
from forelore.context import Context
from forelore.graph.view import (
    PROGRESS,
    CodeEdge,
    CodeNode,
    CodeSymbol,
    GraphView,
    Neighbour,
    code_edge,
    neighbours,
    open_view,
)
from forelore.limits import (
    MAX_PATH,
    Between,
    Distinct,
    FilePath,
    Fraction,
    Id,
    Name,
    Reason,
    RepoName,
    Text,
    storable,
)
from forelore.memory.anchors import location, make_anchors, open_snapshot
from forelore.memory.stale import Reanchor
from forelore.operation import operation
from forelore.records import When

_Words = Annotated[str, Text(2_000, required=True)]
_Spec = Annotated[str, Text(MAX_PATH, required=True)]
"""A symbol or a file, in any spelling that `code.lookup` knows."""

_CHAIN_DEPTH = 6


class Indexed(TypedDict):
    root_path: str
    files_scanned: int
    files_indexed: int
    files_unchanged: int
    files_removed: int
    files_failed: int
    """Files with a syntax error. What could be read of them is indexed."""
    files_skipped: int
    """Binary, minified or huge files."""
    problems: dict[str, str]
    """The first of the failed and skipped files: `syntax` or `skipped`."""
    symbols: int
    edges: int
    """References and imports as written, including those that lead out of the repository."""
    languages: dict[str, int]


class FoundSymbols(TypedDict):
    query: str
    symbols: list[CodeSymbol]


class CodePath(TypedDict):
    found: bool
    source: str
    target: str
    path: list[CodeNode]
    edges: list[CodeEdge]
    """Each joins two neighbours in `path`, and keeps its own direction."""
    reason: str
    truncated: bool


class SymbolLink(TypedDict):
    link_id: str
    symbol_id: str
    memory_id: str
    relation: str
    receipt: Receipt


class Remembered(TypedDict):
    query: str
    memory_ids: list[str]
    context: str
    """The memories that bear on the question, quoted, with a warning where code has changed."""


class CodeAnswer(Remembered):
    symbols: list[CodeSymbol]
    edges: list[CodeEdge]
    """Among the symbols."""


class ExplainedSymbol(CodeSymbol):
    calls: list[Neighbour]
    members: list[str]


class Explanation(Remembered):
    symbols: list[ExplainedSymbol]
    chain: list[CodeEdge]
    """If the question names two symbols, what joins them."""


@operation(
    "write", reads_files=True, words="build code graph parse scan repository symbols reindex"
)
def index_repo(
    ctx: Context,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    root_path: FilePath | None = None,
    languages: Annotated[list[Annotated[str, Text(50)]], Distinct(50)] | None = None,
) -> Indexed:
    """Index a repository's symbols, calls and imports. Only new content is parsed.

    Every graph read does this by itself. `languages` limits the graph until the next call.
    `root_path` is another name for `repo_root`. The index is the same in every `workspace`.
    """
    wanted = {language_named(name) for name in languages or ()}
    checkout = require_checkout(ctx, Place(workspace, repo, repo_root or root_path))
    if repo:
        repositories.name_of(ctx, checkout, repo, register=True)
    with open_snapshot(ctx, checkout) as snapshot:
        snapshot.index.save_answer("languages", "", sorted(wanted))
        update = snapshot.update(wanted, PROGRESS.get())
        known = snapshot.index.entries()
    entries = {path: known[key] for path, key in sorted(snapshot.keys.items()) if key in known}
    problems = {path: entry.problem for path, entry in entries.items() if entry.problem}
    sources = {path for path in entries if problems.get(path) != "skipped"}
    indexed = len(sources.intersection(update.changed))
    return {
        "root_path": str(checkout.root),
        "files_scanned": len(entries),
        "files_indexed": indexed,
        "files_unchanged": len(sources) - indexed,
        "files_removed": len(update.removed),
        "files_failed": len(sources.intersection(problems)),
        "files_skipped": len(entries) - len(sources),
        "problems": dict(list(problems.items())[:50]),
        "symbols": sum(entry.symbols for entry in entries.values()),
        "edges": sum(entry.edges for entry in entries.values()),
        "languages": dict(Counter(str(graph_language(p)) for p in sorted(sources)).most_common()),
    }


@operation(
    "read", reads_files=True, words="find function class definition symbol callers who calls"
)
def search_code(
    ctx: Context,
    query: _Words,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    limit: Annotated[int, Between(1, 200)] = 20,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
) -> FoundSymbols:
    """Find functions, classes and other symbols by name or doc comment, with callers and notes."""
    place, times = Place(workspace, repo, repo_root), Times.given(valid_at, known_at, as_of)
    with open_view(ctx, place, times) as view:
        nodes = search.search(view.snapshot, query, limit)
        return {"query": query, "symbols": view.symbols(nodes)}


@operation("read", reads_files=True, words="call chain trace route between functions how reaches")
def code_path(
    ctx: Context,
    source: _Spec,
    target: _Spec,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    max_depth: Annotated[int, Between(1, 32)] = 8,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
) -> CodePath:
    """Find the shortest chain of calls, imports or inheritance between two symbols or files."""
    place, times = Place(workspace, repo, repo_root), Times.given(valid_at, known_at, as_of)
    with open_view(ctx, place, times) as view:
        start, goal = view.find(source), view.find(target)
        route = analysis.find_route(view.graph, start, goal, max_depth)
        reason = (
            f"No chain of up to {max_depth} steps joins them."
            if route.truncated
            else "Nothing joins them."
        )
        return {
            "found": bool(route.nodes),
            "source": str(start),
            "target": str(goal),
            "path": [view.node(node) for node in route.nodes],
            "edges": [code_edge(edge) for edge in route.edges],
            "reason": "" if route.nodes else reason,
            "truncated": route.truncated,
        }


@operation("write", reads_files=True, words="attach anchor memory note to function symbol code")
def link_symbol(
    ctx: Context,
    symbol_id: _Spec,
    memory_id: Id,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    relation: Annotated[str, Text(64, required=True, guard=storable)] = "mentions",
    confidence: Fraction | None = None,
    reason: Reason = "",
) -> SymbolLink:
    """Anchor an existing memory to a symbol, so that it turns up there and notices changes.

    `symbol_id` is an id from `search_code`, or any name that is unambiguous.
    """
    place = Place(workspace, repo, repo_root)
    checkout = require_checkout(ctx, place)
    (anchor,) = make_anchors(ctx, checkout, "", [], [symbol_id])
    anchor["baseline"]["link"] = {"relation": relation}
    if confidence is not None:
        anchor["baseline"]["link"]["confidence"] = confidence
    name = repositories.name_of(ctx, checkout, repo, register=True)
    place = replace(place, repo=name, root=None)
    receipt = send(ctx, Reanchor("link_symbol", memory_id, place, [], [anchor], reason))
    return {
        "link_id": f"{location(anchor)} {memory_id}",
        "symbol_id": location(anchor),
        "memory_id": memory_id,
        "relation": relation,
        "receipt": receipt,
    }


@operation("read", reads_files=True, words="ask question about the code where is how does work")
def query_code(
    ctx: Context,
    query: _Words,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    limit: Annotated[int, Between(1, 200)] = 10,
    valid_at: When = None,
    known_at: When = None,
) -> CodeAnswer:
    """Find the symbols and the memories that bear on a question in plain words."""
    place, times = Place(workspace, repo, repo_root), Times.given(valid_at, known_at)
    with open_view(ctx, place, times) as view:
        remembered = _remembered(ctx, view, query, place, times)
        nodes = _blend(view, remembered, limit)
        edges = [e for node in nodes for e in view.graph.outgoing(node) if e.target in nodes]
        return {**remembered, "symbols": view.symbols(nodes), "edges": [*map(code_edge, edges)]}


@operation(
    "read", reads_files=True, words="explain function class what does it do why callers callees"
)
def explain_code(
    ctx: Context,
    query: _Words,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    limit: Annotated[int, Between(1, 50)] = 3,
    valid_at: When = None,
    known_at: When = None,
) -> Explanation:
    """Describe the code that a question is about: its docs, callers, callees and memories."""
    place, times = Place(workspace, repo, repo_root), Times.given(valid_at, known_at)
    with open_view(ctx, place, times) as view:
        remembered = _remembered(ctx, view, query, place, times)
        named = search.named_in(view.snapshot, query)
        nodes = named[:limit] or _blend(view, remembered, limit)
        pairs = [(a, b) for a, b in combinations(named, 2) if a.name != b.name][:1]
        routes = [analysis.find_route(view.graph, a, b, _CHAIN_DEPTH) for a, b in pairs]
        symbols = zip(nodes, view.symbols(nodes), strict=True)
        return {
            **remembered,
            "symbols": [_explained(view, node, symbol) for node, symbol in symbols],
            "chain": [code_edge(edge) for route in routes for edge in route.edges],
        }


def _remembered(
    ctx: Context, view: GraphView, query: str, place: Place, times: Times
) -> Remembered:
    from forelore.recall.delivery import deliver
    from forelore.recall.query import Query

    if not ctx.has_store:
        return {"query": query, "memory_ids": [], "context": ""}
    here = replace(place, repo=None, root=str(view.checkout.root))
    asked = Query(
        "recall", "matches", query, here, times, k=5, min_support=0.3, budget=600, whole=True
    )
    _, found, packed, *_ = deliver(ctx, asked)
    ids = [memory["id"] for memory in found["memories"]]
    return {"query": query, "memory_ids": ids, "context": packed.context}


def _blend(view: GraphView, remembered: Remembered, limit: int) -> list[Node]:
    """Matches by name, in turn with the code that the memories are on, whatever it is called."""
    matched = search.search(view.snapshot, remembered["query"], limit)
    noted = view.anchored_nodes(remembered["memory_ids"])
    both = [node for node in matched if node in noted]
    in_turn = (node for pair in zip_longest(matched, noted) for node in pair if node)
    named = search.named_in(view.snapshot, remembered["query"])
    return list(dict.fromkeys([*named, *both, *in_turn]))[:limit]


def _explained(view: GraphView, node: Node, symbol: CodeSymbol) -> ExplainedSymbol:
    graph = view.graph
    members = [each.name for each in graph.nodes_in(node.path) if graph.owner(each) == node]
    calls = neighbours(graph.outgoing(node), lambda edge: edge.target)
    return {**symbol, "calls": calls, "members": members[:100]}
