"""What the graph's shape says: the route between two nodes, and communities of files."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from forelore.code.graph import Edge, Graph
from forelore.code.lookup import Node
from forelore.code.paths import looks_like_test

MAX_VISITED = 50_000

Weights = dict[int, dict[int, float]]


class Route(NamedTuple):
    nodes: list[Node]
    edges: list[Edge]
    truncated: bool = False


def find_route(graph: Graph, start: Node, goal: Node, max_depth: int) -> Route:
    """The shortest chain by which `start` depends on `goal`, or `goal` on it, or any chain.

    A chain of resolved edges wins over a shorter one with a guess.
    """
    truncated = False
    for guesses in (False, True):
        for a, b in ((start, goal), (goal, start)):
            route = _search(_Steps(graph, guesses, None), a, b, max_depth)
            truncated |= route.truncated
            if route.nodes:
                return route if a == start else Route(route.nodes[::-1], route.edges[::-1])
    backwards: dict[Node, list[Edge]] = defaultdict(list)
    for path in sorted(graph.snapshot.paths):
        for edge in graph.edges_from(path):
            backwards[edge.target].append(edge)
    route = _search(_Steps(graph, False, backwards), start, goal, max_depth)
    return route if route.nodes else Route([], [], truncated or route.truncated)


class _Steps:
    def __init__(
        self, graph: Graph, guesses: bool, backwards: dict[Node, list[Edge]] | None
    ) -> None:
        self._graph = graph
        self._guesses = guesses
        self._backwards = backwards
        self._forwards: dict[Node, list[Edge]] = defaultdict(list)
        self._loaded: set[str] = set()

    def leaving(self, node: Node, *, into_members: bool) -> Iterator[tuple[Edge, Node]]:
        if node.path not in self._loaded:
            self._loaded.add(node.path)
            members = self._graph.nodes_in(node.path)
            contains = [Edge(self._graph.owner(each), each, "contains", 0) for each in members]
            for edge in (*self._graph.edges_from(node.path), *contains):
                self._forwards[edge.source].append(edge)
        loose = self._backwards is not None
        for edge in self._forwards[node]:
            if edge.relation == "contains":
                # Calling a class runs its constructor, but not every method that it has.
                if loose or into_members or is_constructor(edge.target.qualname):
                    yield edge, edge.target
            elif self._guesses or not edge.guess:
                yield edge, edge.target
        if self._backwards is not None:
            yield from ((e, e.source) for e in self._backwards.get(node, []) if not e.guess)
            if node.qualname:
                yield Edge(self._graph.owner(node), node, "contains", 0), self._graph.owner(node)


def _search(steps: _Steps, start: Node, goal: Node, max_depth: int) -> Route:
    came: dict[Node, tuple[Edge, Node] | None] = {start: None}
    frontier = [start]
    for _ in range(max_depth + 1):
        for node in frontier:
            # Reaching a member reaches its class or file, unless the search began in there.
            if node == goal or (_is_within(node, goal) and not _is_within(start, goal)):
                return _trace(came, node)
        if not frontier or len(came) > MAX_VISITED:
            break
        current, frontier = frontier, []
        for node in current:
            for edge, other in steps.leaving(node, into_members=_is_within(node, start)):
                if other not in came:
                    came[other] = (edge, node)
                    frontier.append(other)
    return Route([], [], bool(frontier))


def is_constructor(qualname: str) -> bool:
    holder, _, name = qualname.rpartition(".")
    return bool(holder) and name in ("__init__", "constructor", holder.rpartition(".")[2])


def _is_within(node: Node, holder: Node) -> bool:
    inside = not holder.qualname or f"{node.qualname}.".startswith(f"{holder.qualname}.")
    return node.path == holder.path and inside


def _trace(came: dict[Node, tuple[Edge, Node] | None], end: Node) -> Route:
    nodes, edges = [end], []
    while step := came[nodes[-1]]:
        edges.append(step[0])
        nodes.append(step[1])
    return Route(nodes[::-1], edges[::-1])


def communities(links: Iterable[tuple[str, str]]) -> list[list[str]]:
    """Groups of files that refer mostly to each other, by the Louvain method.

    The largest group comes first, and in each the most used file.
    """
    counts = Counter((a, b) for a, b in links if a != b)
    names = sorted({name for pair in counts for name in pair})
    numbers = {name: number for number, name in enumerate(names)}
    weights: Weights = {number: {} for number in numbers.values()}
    for (a, b), count in sorted(counts.items()):
        # Fifty calls between two files do not bind them fifty times as tightly as one.
        _connect(weights, numbers[a], numbers[b], count**0.5)
        _connect(weights, numbers[b], numbers[a], count**0.5)
    members = {number: [name] for name, number in numbers.items()}
    while len(set((group := _move_nodes(weights)).values())) < len(weights):
        merged: Weights = {number: {} for number in sorted(set(group.values()))}
        joined: dict[int, list[str]] = defaultdict(list)
        for node, neighbours in weights.items():
            joined[group[node]] += members[node]
            for other, weight in neighbours.items():
                _connect(merged, group[node], group[other], weight)
        weights, members = merged, joined
    users = Counter(b for _, b in counts)
    groups = [sorted(files, key=lambda f: (-users[f], f)) for files in members.values()]
    return sorted(groups, key=lambda files: (-len(files), files))


def _connect(weights: Weights, a: int, b: int, weight: float) -> None:
    weights[a][b] = weights[a].get(b, 0) + weight


def _move_nodes(weights: Weights) -> dict[int, int]:
    """Move each node to the neighbouring group that gains most modularity, until none moves."""
    degree = {node: sum(neighbours.values()) for node, neighbours in weights.items()}
    total = sum(degree.values())
    group = {node: node for node in weights}
    group_degree = dict(degree)
    for _ in range(20):
        before = dict(group)
        for node, neighbours in weights.items():
            group_degree[group[node]] -= degree[node]
            ties = {group[node]: 1e-9}
            for other, weight in neighbours.items():
                if other != node:
                    ties[group[other]] = ties.get(group[other], 0) + weight
            gains = {g: tie - group_degree[g] * degree[node] / total for g, tie in ties.items()}
            group[node] = max(gains, key=gains.__getitem__)
            group_degree[group[node]] += degree[node]
        if group == before:
            break
    return group


def labelled(groups: list[list[str]]) -> dict[str, list[str]]:
    """Name each community after its main folder or, if that is not its alone, its main file."""
    folders = [_main_folder(files) for files in groups]
    counts = Counter(folders)
    return {
        f"{folder}/" if folder and counts[folder] == 1 else files[0]: files
        for folder, files in zip(folders, groups, strict=True)
    }


def _main_folder(files: list[str]) -> str:
    code = [file for file in files if not looks_like_test(file)] or files
    folders = Counter(
        "/".join(parts[:depth])
        for parts in (file.split("/") for file in code)
        for depth in range(1, len(parts))
    )
    common = [folder for folder, count in folders.items() if count > len(code) / 2]
    return max(common, key=len, default="")
