"""One node for each thing, however memories and code name it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Literal, NamedTuple

from typing_extensions import TypedDict

from forelore.backend import send
from forelore.code.lookup import Node
from forelore.code.paths import looks_like_test
from forelore.context import Context
from forelore.git.patterns import is_pattern
from forelore.graph.code_map import CodeMap, Link
from forelore.graph.sketches import Sketch, Sketches
from forelore.memory.anchors import open_checker
from forelore.memory.notes import ReadNotes

NodeKind = Literal["memory", "entity", "file", "symbol"]

_MOST_FOLLOWED = 500


class KnowledgeNode(TypedDict):
    id: str
    """A memory's id, or the kind and name of anything else, as in `file:src/app.py`. In a graph of
    several repositories, that of a file or symbol ends in `@` and its repository."""
    kind: NodeKind
    label: str
    repo: str
    path: str
    """A file's or symbol's, unless it is only a name in some text."""


class Spot(NamedTuple):
    """A file or symbol of a repository."""

    repo: str
    node: Node


class Atlas:
    """`maps` has the code of those of the `repos` that have a checkout."""

    def __init__(self, ctx: Context, repos: Sequence[str], maps: Mapping[str, CodeMap]) -> None:
        self._ctx, self._repos, self.maps = ctx, repos, maps
        self.nodes: dict[str, KnowledgeNode] = {}
        self.edges: dict[tuple[str, str], str] = {}
        self.renamed: dict[str, str] = {}
        """The node that an id stands for, if the code has moved or the id is a bare name's."""
        self._anchored: dict[str, set[Spot]] = defaultdict(set)
        self._meant = cache(self._find_meant)

    def add_code(self, spot: Spot) -> str:
        key, (repo, (path, symbol)) = self.id_of(spot), spot
        if key not in self.nodes:
            kind: NodeKind = "symbol" if symbol else "file"
            self.nodes[key] = KnowledgeNode(
                id=key, kind=kind, label=symbol or path, repo=repo, path=path
            )
        return key

    def add_links(self, repo: str, links: Iterable[Link]) -> None:
        """Those whose ends are both here."""
        nodes = self.maps[repo].nodes
        ids = cache(lambda at: self.id_of(Spot(repo, nodes[at])))
        for a, b, relation in links:
            if ids(a) in self.nodes and ids(b) in self.nodes:
                self.edges.setdefault((ids(a), ids(b)), relation)

    def add_memories(self, found: Sketches) -> None:
        sketches = found["memories"]
        for one in sketches:
            key, label, repo = one["id"], one["label"], one["repo"]
            self.nodes[key] = KnowledgeNode(id=key, kind="memory", label=label, repo=repo, path="")
        for a, b, relation in found["links"]:
            self.edges.setdefault((a, b), relation)
        present = self._follow(sketches)
        for one in sketches:
            for spot in filter(None, present[one["id"]].values()):
                self._tie(one["id"], spot, "about")
                self._anchored[_last_name(spot.node)].add(spot)
        for one in sketches:
            for name, kind in one["names"]:
                self._mention(one, name, kind, present[one["id"]])

    def id_of(self, spot: Spot) -> str:
        home = f"@{spot.repo}" if spot.repo and len(self._repos) > 1 else ""
        return f"{'symbol' if spot.node.qualname else 'file'}:{spot.node}{home}"

    def spot_of(self, key: str) -> Spot | None:
        """What the id of a file or symbol names, whether or not that exists."""
        kind, _, name = key.partition(":")
        repo = next((one for one in self._repos if name.endswith(f"@{one}")), "")
        path, _, symbol = (name.removesuffix(f"@{repo}") if repo else name).partition("::")
        if kind != ("symbol" if symbol else "file"):
            return None
        return self._placed(Spot(repo, Node(path, symbol)))

    def position(self, spot: Spot | None) -> int | None:
        found = self.maps.get(spot.repo) if spot else None
        return found.positions.get(spot.node) if spot and found else None

    def meant_by(self, name: str, repo: str = "") -> Spot | None:
        """The one file or symbol that a name stands for."""
        return self._meant(name, repo)

    def _tie(self, memory: str, spot: Spot, relation: str) -> None:
        target = self.add_code(spot)
        self.edges.setdefault((memory, target), relation)
        if spot.node.qualname:
            file = self.add_code(spot._replace(node=Node(spot.node.path)))
            self.edges.setdefault((file, target), "contains")

    def _mention(
        self, memory: Sketch, name: str, kind: str, anchors: Mapping[Node, Spot | None]
    ) -> None:
        is_code = kind in ("file", "symbol")
        # The text may still have the name from before a rename, which the anchor has followed.
        if own := [now for then, now in anchors.items() if _is_called(then, name)]:
            for spot in filter(None, own):
                self._tie(memory["id"], spot, "mentions")
            return
        key = f"{kind}:{name}" if is_code else f"entity:{name.casefold()}"
        # A person or a service may share its name with some class of another project.
        may_be_code = is_code or (kind == "name" and (memory["repo"] or name in self._anchored))
        if may_be_code and (meant := self._meant(name, memory["repo"])):
            self._tie(memory["id"], meant, "mentions")
            self.renamed[key] = self.id_of(meant)
            return
        if key not in self.nodes:
            plain: NodeKind = "file" if kind == "file" else "symbol" if is_code else "entity"
            self.nodes[key] = KnowledgeNode(id=key, kind=plain, label=name, repo="", path="")
        self.edges.setdefault((memory["id"], key), "mentions")

    def _find_meant(self, name: str, repo: str) -> Spot | None:
        """Of namesakes, the one that notes are on, or else the one outside the tests."""
        last = name.replace("::", ".").rpartition(".")[2]
        noted = self._anchored.get(name.rpartition("/")[2]) or self._anchored.get(last) or set()
        noted = {spot for spot in noted if _is_called(spot.node, name)}
        defined = {Spot(r, node) for r, found in self.maps.items() for node in found.named(name)}
        proper = {spot for spot in defined if not looks_like_test(spot.node.path)}
        for rivals in (noted | defined, noted, proper):
            if len(own := [spot for spot in rivals if not repo or spot.repo in ("", repo)]) == 1:
                return own[0]
        return None

    def _placed(self, spot: Spot) -> Spot:
        """What names no repository belongs to the only one that has it."""
        if spot.repo:
            return spot
        homes = [repo for repo, found in self.maps.items() if spot.node in found.positions]
        homes = homes or list(self._repos)
        return spot._replace(repo=homes[0]) if len(homes) == 1 else spot

    def _follow(self, sketches: list[Sketch]) -> dict[str, dict[Node, Spot | None]]:
        """By memory, where the code of each anchor is now, unless it is gone."""
        found: dict[str, dict[Node, Spot | None]] = {}
        lost: dict[str, list[tuple[str, Node]]] = defaultdict(list)
        for one in sketches:
            own = found[one["id"]] = {}
            for node in map(Node._make, one["anchors"]):
                own[node] = spot = self._placed(Spot(one["repo"], node))
                is_missing = spot.repo in self.maps and self.position(spot) is None
                if is_missing and one["repo"] and not is_pattern(node.path):
                    lost[spot.repo].append((one["id"], node))
        for repo, missing in lost.items():
            ids = list(dict.fromkeys(memory for memory, _ in missing[:_MOST_FOLLOWED]))
            stored = send(self._ctx, ReadNotes(ids=ids))["anchors"]
            anchors = {(m, Node(a["path"], a["symbol"])): a for m in stored for a in stored[m]}
            with open_checker(self._ctx, self.maps[repo].checkout) as checker:
                for memory, node in anchors.keys() & missing:
                    state = checker.check(anchors[memory, node])
                    now = Spot(repo, Node(state["path"], state["symbol"]))
                    found[memory][node] = None if state["state"] == "gone" else now
                    if state["state"] != "gone":
                        self.renamed[self.id_of(Spot(repo, node))] = self.id_of(now)
        return found


def _last_name(node: Node) -> str:
    return node.name or node.path.rpartition("/")[2]


def _is_called(node: Node, name: str) -> bool:
    is_file = f"/{node.path}".endswith(f"/{name}") and not node.qualname
    return is_file or f".{node.qualname}".endswith(f".{name.replace('::', '.')}")
