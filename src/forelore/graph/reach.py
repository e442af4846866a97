"""What a change reaches in the graph, and where two branches get in each other's way."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Annotated, Literal, NamedTuple

from typing_extensions import TypedDict

from forelore.access.place import Place, Times
from forelore.access.repositories import require_checkout
from forelore.code import analysis
from forelore.code.anchors.versions import Versions
from forelore.code.graph import Edge, Graph
from forelore.code.lookup import Node
from forelore.code.outline import TYPES
from forelore.code.paths import looks_like_test
from forelore.context import Context
from forelore.errors import NotFoundError
from forelore.git import changes, revisions
from forelore.git.checkout import relative_paths
from forelore.git.revisions import Range, Revision, Span
from forelore.graph.view import (
    CodeEdge,
    CodeNode,
    GraphView,
    LinkedMemory,
    code_edge,
    open_graph,
    open_view,
)
from forelore.limits import Between, FilePath, Files, Name, RepoName
from forelore.operation import operation
from forelore.records import When

_Limit = Annotated[int, Between(1, 100_000)]

# Past this many source files, a range counts every symbol of each as changed.
_MAX_COMPARED = 300
_CROWDED = 3


class Risk(TypedDict):
    score: int
    """0 to 100: it grows with the dependent files, communities and broken references."""
    level: Literal["low", "medium", "high"]


class Zone(TypedDict):
    id: str
    dependent_files: int


class CodeImpact(TypedDict):
    changed_files: list[str]
    risk: Risk
    metrics: dict[str, int]
    """Counts, which `limit` does not cut."""
    symbols: list[CodeNode]
    removed_symbols: list[str]
    inbound: list[CodeEdge]
    broken: list[CodeEdge]
    """References to removed symbols that the change has left in place."""
    dependent_files: list[str]
    test_files: list[str]
    memory_mentions: list[LinkedMemory]
    communities_affected: list[str]
    potential_conflict_zones: list[Zone]
    """The changed symbols that most other files use."""
    truncated: bool


class Overlap(TypedDict):
    other: str
    files: list[str]
    symbols: list[str]
    """Changed on both sides."""
    crossings: list[CodeEdge]
    """Code changed on one side that uses a symbol changed on the other. Git merges it silently."""


class BranchComparison(TypedDict):
    base: str
    head: str
    impact: CodeImpact
    overlap: Overlap


class _Changed(NamedTuple):
    paths: list[str]
    nodes: list[Node]
    removed: list[Node]


@operation(
    "read", reads_files=True, words="what breaks depends on blast radius callers of changed files"
)
def code_impact(
    ctx: Context,
    changed_files: Files | None = None,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    git_range: Range | None = None,
    limit: _Limit = 100,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
) -> CodeImpact:
    """List the code, tests and notes that depend on some files, or on what a git range changed.

    A range counts only the symbols that it changed. With neither, the change is what is
    uncommitted. With both, the files narrow the range. A lone `A` means `A...HEAD`.
    """
    place, times = Place(workspace, repo, repo_root), Times.given(valid_at, known_at, as_of)
    checkout = require_checkout(ctx, place)
    named = relative_paths(checkout, changed_files or ())
    span = revisions.parse_range(checkout, git_range) if git_range else None
    if not (span or named):
        span = revisions.uncommitted(checkout)
    tip = span.after if span else None
    with open_view(ctx, place, times, checkout=checkout, commit=tip) as view:
        if not span:
            return _impact(ctx, view, _whole_files(view, named), checkout.head, limit)
        changed = _changed_in(view.graph, view.checker.versions, span, named)
        return _impact(ctx, view, changed, span.before, limit)


@operation("read", reads_files=True, words="pull request branch overlap merge conflict review prs")
def compare_branches(
    ctx: Context,
    *,
    base: Revision | None = None,
    head: Revision = "HEAD",
    conflicts_with: Revision | None = None,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    limit: _Limit = 100,
) -> BranchComparison:
    """Show what a branch changes and reaches, and where it overlaps with another branch.

    `base` defaults to the main branch. The other branch is `conflicts_with`, or else `base`.
    """
    place = Place(workspace, repo, repo_root)
    checkout = require_checkout(ctx, place)
    base = base or revisions.main_branch(checkout)
    other = conflicts_with or base
    span = revisions.since_fork(checkout, base, head)
    with open_view(ctx, place, checkout=checkout, commit=span.after) as view:
        changed = _changed_in(view.graph, view.checker.versions, span)
        impact = _impact(ctx, view, changed, span.before, limit)
        overlap = _overlap(ctx, view, base, head, other)
    return {"base": base, "head": head, "impact": impact, "overlap": overlap}


def _within(paths: list[str], places: Sequence[str]) -> list[str]:
    prefixes = tuple("" if place == "." else f"{place}/" for place in places)
    return [path for path in paths if f"{path}/".startswith(prefixes)]


def _whole_files(view: GraphView, named: list[str]) -> _Changed:
    versions = view.checker.versions
    paths = _within(view.snapshot.all_paths, named)
    known = {path[:cut] for path in paths for cut, c in enumerate(f"{path}/") if c == "/"}
    for name in set(named) - known - {"."}:
        if not versions.work_tree.status(name) and not versions.at("HEAD", name):
            raise NotFoundError(f"There is no file {name} in {view.checkout.root}.")
        paths.append(name)
    nodes = [node for path in paths for node in view.graph.file_and_nodes(path)]
    deleted = [] if view.snapshot.commit else [p for p in paths if not versions.work_tree.status(p)]
    olds = filter(None, (versions.at("HEAD", path) for path in deleted))
    removed = [Node(old.path, name) for old in olds for name in ("", *old.shapes)]
    return _Changed(sorted(paths), nodes, removed)


def _changed_in(
    graph: Graph, versions: Versions, span: Span, named: Sequence[str] = ()
) -> _Changed:
    """`named` narrows it to some files or folders."""
    paths = _within(changes.paths_in(versions.checkout, span), named or ["."])
    nodes: list[Node] = []
    removed: list[Node] = []
    for number, path in enumerate(paths):
        if number >= _MAX_COMPARED:
            nodes += graph.file_and_nodes(path)
            continue
        old, new = versions.at(span.before, path), versions.at(span.after, path)
        before, after = (version.shapes if version else {} for version in (old, new))
        differ = [name for name in after if not old or old.digest(name) != after[name].digest]
        gone = [name for name in before if name not in after]
        # A class differs whenever a member does, and then it is the member that changed.
        holders = {name.rpartition(".")[0] for name in (*differ, *gone)}.intersection(before)
        own = [name for name in differ if name not in holders or after[name].kind not in TYPES]
        nodes += [Node(path, name) for name in own]
        # A constructor is called by the name of its class.
        nodes += [Node(path, n.rpartition(".")[0]) for n in own if analysis.is_constructor(n)]
        removed += [Node(path, name) for name in ([*gone, ""] if new is None else gone)]
        if new and not own and not gone and not (old and after):
            nodes.append(Node(path))
    return _Changed(paths, list(dict.fromkeys(nodes)), removed)


def _impact(
    ctx: Context, view: GraphView, changed: _Changed, before: str | None, limit: int
) -> CodeImpact:
    graph, touched = view.graph, {*changed.nodes}
    inbound = [edge for edge in graph.incoming(changed.nodes) if edge.source not in touched]
    broken = []
    if changed.removed and before:
        with open_graph(ctx, view.checkout, before) as earlier:
            broken = [e for e in earlier.incoming(changed.removed) if _dangles(graph, earlier, e)]
    inbound.sort(key=lambda edge: (edge.guess, looks_like_test(edge.source.path), edge))
    paths = set(changed.paths)
    uses = {(e.target, e.source.path) for e in (*inbound, *broken) if not e.guess}
    users = Counter(path for _, path in sorted(uses) if path not in paths)
    dependents = [path for path, _ in users.most_common()]
    crowded = Counter(node for node, path in sorted(uses) if node.qualname and path != node.path)
    holders = {graph.owner(node) for node in changed.nodes}
    notes = view.notes_on({*touched, *holders, *changed.removed, *map(Node, paths)})
    mentions = list({m["id"]: m for on_node in notes.values() for m in on_node}.values())
    groups = _communities(graph)
    affected = list(dict.fromkeys(groups[p] for p in (*changed.paths, *dependents) if p in groups))
    symbols = [node for node in changed.nodes if node.qualname]
    tests = [path for path in dependents if looks_like_test(path)]
    metrics = {
        "changed_files": len(paths),
        "symbols": len(symbols),
        "inbound": len(inbound),
        "broken": len(broken),
        "dependent_files": len(dependents),
        "test_files": len(tests),
        "memory_mentions": len(mentions),
        "communities": len(affected),
    }
    return {
        "changed_files": changed.paths,
        "risk": _risk(metrics),
        "metrics": metrics,
        "symbols": [view.node(node) for node in symbols[:limit]],
        "removed_symbols": [str(node) for node in changed.removed if node.qualname][:limit],
        "inbound": [code_edge(edge) for edge in inbound[:limit]],
        "broken": [code_edge(edge) for edge in broken[:limit]],
        "dependent_files": dependents[:limit],
        "test_files": tests[:limit],
        "memory_mentions": mentions[:limit],
        "communities_affected": affected[:limit],
        "potential_conflict_zones": [
            Zone(id=str(node), dependent_files=count)
            for node, count in crowded.most_common(10)
            if count >= _CROWDED
        ],
        "truncated": any(count > limit for count in metrics.values()),
    }


def _dangles(graph: Graph, earlier: Graph, edge: Edge) -> bool:
    """Whether a reference to removed code is still written as it was, and now leads nowhere."""
    path = edge.source.path
    if edge.guess or (edge.source.qualname and not graph.symbol(edge.source)):
        return False
    then, now = earlier.snapshot.outline(path), graph.snapshot.outline(path)
    if edge.relation == "imports":
        written = {each[:3] for each in then.imports if each.line == edge.line}
        lines = {each.line for each in now.imports if each[:3] in written}
    else:
        names = {r.target for r in then.references if r.line == edge.line}
        exact = {name for name in names if name.rpartition(".")[2] == edge.target.name}
        lines = {r.line for r in now.references if r.target in (exact or names)}
    return bool(lines) and not any(
        e.line in lines and not e.guess and e.target.name == edge.target.name
        for e in graph.edges_from(path)
    )


def _risk(metrics: dict[str, int]) -> Risk:
    reach = metrics["dependent_files"] - metrics["test_files"]
    score = 14 * math.log2(1 + reach) + 4 * min(5, max(0, metrics["communities"] - 1))
    score += 10 * (reach > 0 and not metrics["test_files"]) + 60 * bool(metrics["broken"])
    level: Literal["low", "medium", "high"] = (
        "high" if score >= 60 else "medium" if score >= 30 else "low"
    )
    return {"score": min(100, round(score)), "level": level}


def _communities(graph: Graph) -> dict[str, str]:
    """Each file's community. They shift slowly, so they are worked out once for each commit."""
    snapshot = graph.snapshot
    stamp = snapshot.commit or snapshot.checkout.head or snapshot.stamp()
    groups = snapshot.index.answer("communities", stamp)
    if groups is None:
        edges = (edge for path in sorted(snapshot.paths) for edge in graph.edges_from(path))
        groups = analysis.communities((e.source.path, e.target.path) for e in edges if not e.guess)
        snapshot.index.save_answer("communities", stamp, groups)
    return {path: name for name, group in analysis.labelled(groups).items() for path in group}


def _overlap(ctx: Context, ours: GraphView, base: str, head: str, other: str) -> Overlap:
    checkout = ours.checkout
    sides: list[tuple[Graph, _Changed]] = []
    with ExitStack() as stack:
        for tip, rival in ((head, other), (other, head)):
            span = revisions.own_work(checkout, tip, rival, base)
            graph = stack.enter_context(open_graph(ctx, checkout, span.after))
            sides.append((graph, _changed_in(graph, ours.checker.versions, span)))
        nodes = [{n for n in (*c.nodes, *c.removed) if n.qualname} for _, c in sides]
        crossings = [
            edge
            for (graph, changed), own, theirs in zip(sides, nodes, nodes[::-1], strict=True)
            for path in changed.paths
            for edge in graph.edges_from(path)
            if edge.source in own and edge.target in theirs and edge.source != edge.target
        ]
    return {
        "other": other,
        "files": sorted(set(sides[0][1].paths).intersection(sides[1][1].paths)),
        "symbols": sorted(map(str, nodes[0] & nodes[1])),
        "crossings": [code_edge(edge) for edge in sorted(set(crossings))],
    }
