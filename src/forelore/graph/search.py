"""Indexing the code, finding symbols and paths in it, and linking a symbol to a memory."""

from collections import Counter
from itertools import combinations, zip_longest
from typing import Annotated

from typing_extensions import TypedDict

from forelore.access import repositories
from forelore.access.place import Place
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
    Neighbour,
    Reading,
    code_edge,
    neighbours,
    open_reading,
)
from forelore.guards import secrets
from forelore.limits import (
    MAX_PATH,
    Between,
    FilePath,
    Fraction,
    Id,
    Name,
    RepoName,
    Text,
    check_texts,
)
from forelore.memory.anchors import location, make_anchors, open_snapshot
from forelore.memory.notes import Reanchor
from forelore.operation import operation
from forelore.recall.context import recall
from forelore.records import When

MAX_QUERY = 2_000

_MEMORIES = 5
_MEMORY_TOKENS = 600
_LEAST_SUPPORT = 0.3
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
    backend: str
    scan_complete: bool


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


@operation("write", local=True, words="build code graph parse scan repository symbols reindex")
def index_repo(
    ctx: Context,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    root_path: FilePath | None = None,
    languages: list[str] | None = None,
) -> Indexed:
    """Index a repository's symbols, calls and imports. Only new content is parsed.

    Every graph read does this by itself. `languages` limits the graph until the next call.
    `root_path` is another name for `repo_root`. The index is the same in every `workspace`.
    """
    wanted = {language_named(name) for name in check_texts("languages", languages or [], 50, 50)}
    checkout = require_checkout(ctx, Place(repo=repo, root=repo_root or root_path))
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
        "backend": "tree-sitter",
        "scan_complete": True,
    }


@operation("read", local=True, words="find function class definition symbol callers who calls")
def search_code(
    ctx: Context,
    query: Annotated[str, Text(MAX_QUERY, required=True)],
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
    checkout = require_checkout(ctx, Place(repo=repo, root=repo_root))
    with open_reading(ctx, checkout, workspace, valid_at, known_at, as_of) as reading:
        nodes = search.search(reading.snapshot, query, limit)
        return {"query": query, "symbols": reading.symbols(nodes)}


@operation("read", local=True, words="call chain trace route between functions how reaches")
def code_path(
    ctx: Context,
    source: str,
    target: str,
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
    checkout = require_checkout(ctx, Place(repo=repo, root=repo_root))
    with open_reading(ctx, checkout, workspace, valid_at, known_at, as_of) as reading:
        start, goal = reading.find("source", source), reading.find("target", target)
        route = analysis.find_route(reading.graph, start, goal, max_depth)
        reason = (
            f"No chain of up to {max_depth} steps joins them."
            if route.truncated
            else "Nothing joins them."
        )
        return {
            "found": bool(route.nodes),
            "source": str(start),
            "target": str(goal),
            "path": [reading.node(node) for node in route.nodes],
            "edges": [code_edge(edge) for edge in route.edges],
            "reason": "" if route.nodes else reason,
            "truncated": route.truncated,
        }


@operation("write", local=True, words="attach anchor memory note to function symbol code")
def link_symbol(
    ctx: Context,
    symbol_id: Annotated[str, Text(MAX_PATH, required=True)],
    memory_id: Id,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    relation: Annotated[str, Text(64, required=True)] = "mentions",
    confidence: Fraction = 1.0,
    reason: str = "",
) -> SymbolLink:
    """Anchor an existing memory to a symbol, so that it turns up there and notices changes.

    `symbol_id` is an id from `search_code`, or any name that is unambiguous.
    """
    spec = symbol_id
    relation = secrets.screen("relation", relation)
    checkout = require_checkout(ctx, Place(repo=repo, root=repo_root))
    (anchor,) = make_anchors(ctx, checkout, "", [], [spec])
    anchor["baseline"]["link"] = {"relation": relation, "confidence": confidence}
    name = repositories.name_of(ctx, checkout, repo, register=True)
    receipt = send(
        ctx, Reanchor("link_symbol", memory_id, Place(workspace, name), [], [anchor], reason)
    )
    return {
        "link_id": f"{location(anchor)} {memory_id}",
        "symbol_id": location(anchor),
        "memory_id": memory_id,
        "relation": relation,
        "receipt": receipt,
    }


@operation("read", local=True, words="ask question about the code where is how does work")
def query_code(
    ctx: Context,
    query: Annotated[str, Text(MAX_QUERY, required=True)],
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    limit: Annotated[int, Between(1, 200)] = 10,
    valid_at: When = None,
    known_at: When = None,
) -> CodeAnswer:
    """Find the symbols and the memories that bear on a question in plain words."""
    checkout = require_checkout(ctx, Place(repo=repo, root=repo_root))
    with open_reading(ctx, checkout, workspace, valid_at, known_at) as reading:
        remembered = _remembered(ctx, reading, query, workspace, valid_at, known_at)
        nodes = _blend(reading, remembered, limit)
        edges = [e for node in nodes for e in reading.graph.outgoing(node) if e.target in nodes]
        return {**remembered, "symbols": reading.symbols(nodes), "edges": [*map(code_edge, edges)]}


@operation("read", local=True, words="explain function class what does it do why callers callees")
def explain_code(
    ctx: Context,
    query: Annotated[str, Text(MAX_QUERY, required=True)],
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    limit: Annotated[int, Between(1, 50)] = 3,
    valid_at: When = None,
    known_at: When = None,
) -> Explanation:
    """Describe the code that a question is about: its docs, callers, callees and memories."""
    checkout = require_checkout(ctx, Place(repo=repo, root=repo_root))
    with open_reading(ctx, checkout, workspace, valid_at, known_at) as reading:
        remembered = _remembered(ctx, reading, query, workspace, valid_at, known_at)
        named = search.named_in(reading.snapshot, query)
        nodes = named[:limit] or _blend(reading, remembered, limit)
        pairs = [(a, b) for a, b in combinations(named, 2) if a.name != b.name][:1]
        routes = [analysis.find_route(reading.graph, a, b, _CHAIN_DEPTH) for a, b in pairs]
        symbols = zip(nodes, reading.symbols(nodes), strict=True)
        return {
            **remembered,
            "symbols": [_explained(reading, node, symbol) for node, symbol in symbols],
            "chain": [code_edge(edge) for route in routes for edge in route.edges],
        }


def _remembered(
    ctx: Context,
    reading: Reading,
    query: str,
    workspace: str | None,
    valid_at: When,
    known_at: When,
) -> Remembered:
    if not ctx.has_store:
        return {"query": query, "memory_ids": [], "context": ""}
    found = recall(
        ctx,
        query,
        workspace=workspace,
        repo_root=str(reading.checkout.root),
        k=_MEMORIES,
        token_budget=_MEMORY_TOKENS,
        min_support=_LEAST_SUPPORT,
        valid_at=valid_at,
        known_at=known_at,
    )
    ids = [memory["id"] for memory in found["memories"]]
    return {"query": query, "memory_ids": ids, "context": found["context"]}


def _blend(reading: Reading, remembered: Remembered, limit: int) -> list[Node]:
    """Matches by name, in turn with the code that the memories are on, whatever it is called."""
    matched = search.search(reading.snapshot, remembered["query"], limit)
    noted = reading.anchored_nodes(remembered["memory_ids"])
    both = [node for node in matched if node in noted]
    in_turn = (node for pair in zip_longest(matched, noted) for node in pair if node)
    named = search.named_in(reading.snapshot, remembered["query"])
    return list(dict.fromkeys([*named, *both, *in_turn]))[:limit]


def _explained(reading: Reading, node: Node, symbol: CodeSymbol) -> ExplainedSymbol:
    graph = reading.graph
    members = [each.name for each in graph.nodes_in(node.path) if graph.owner(each) == node]
    calls = neighbours(graph.outgoing(node), lambda edge: edge.target)
    return {**symbol, "calls": calls, "members": members[:100]}
