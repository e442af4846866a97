"""Memories, what they name and the code as one graph: a picture of part of it, and a search."""

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated

from typing_extensions import TypedDict

from forelore.access.bindings import Identify
from forelore.access.place import Place
from forelore.access.repositories import last_seen
from forelore.backend import send
from forelore.code.lookup import Node
from forelore.code.paths import looks_like_test
from forelore.context import Context
from forelore.errors import ForeloreError
from forelore.graph.atlas import Atlas, KnowledgeNode, NodeKind, Spot
from forelore.graph.code_map import CodeMap, code_map
from forelore.graph.sketches import MOST_DRAWN, ReadSketches, Sketches
from forelore.limits import MAX_PATH, MAX_TITLE, Between, Distinct, Name, RepoName, Text
from forelore.memory.notes import notes_for
from forelore.operation import operation

_MOST_CHECKOUTS = 16
_WITH_SYMBOLS = 1_000
"""A smaller picture has no room for them."""
_SEARCHED = 300


class KnowledgeGraph(TypedDict):
    nodes: list[KnowledgeNode]
    edges: list[tuple[int, int, str]]
    """Two positions in `nodes`, and the relation."""
    memories: int
    """How many are live, drawn or not."""
    truncated: bool
    """Whether memories were left out or, `around` some nodes, any of their neighbours."""
    code_left_out: int
    """How many files, and symbols if they are drawn, there was no room for."""
    centres: dict[str, str]
    """For each id of `around`, that of its node now: another after a correction or a rename, and
    none if it has ended."""
    warnings: list[str]


class GraphMatches(TypedDict):
    nodes: list[KnowledgeNode]
    truncated: bool
    warnings: list[str]


@operation("read", reads_files=True, words="knowledge graph entities nodes edges network map")
def memory_graph(
    ctx: Context,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    limit: Annotated[int, Between(1, MOST_DRAWN)] = 500,
    code: bool = False,
    around: Annotated[list[Annotated[str, Text(2 * MAX_PATH)]], Distinct(2)] | None = None,
) -> KnowledgeGraph:
    """Get the newest memories as a graph, with their links, entities, files and symbols.

    `code` adds as many of the checkouts' most connected files, and from a `limit` of 1,000 their
    symbols. `around` gives instead the neighbourhood of one or two nodes, however old they are.
    """
    place = Place(workspace, repo)
    found = send(ctx, ReadSketches(place, 0 if around else limit))
    atlas, warnings = _atlas(ctx, found, with_code=code)
    centres, left_out = dict[str, str](), 0
    if around:
        centres, is_cut = _add_around(ctx, atlas, place, around, limit)
    else:
        atlas.add_memories(found)
        left_out, is_cut = _add_busiest(atlas, limit), found["is_cut"]
    at = {key: position for position, key in enumerate(atlas.nodes)}
    return KnowledgeGraph(
        nodes=list(atlas.nodes.values()),
        edges=[(at[a], at[b], relation) for (a, b), relation in atlas.edges.items()],
        memories=found["total"],
        truncated=is_cut,
        code_left_out=left_out,
        centres=centres,
        warnings=warnings,
    )


@operation("read", reads_files=True, words="find node entity person service in knowledge graph")
def search_graph(
    ctx: Context,
    q: Annotated[str, Text(MAX_TITLE, required=True)],
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    kinds: list[NodeKind] | None = None,
    limit: Annotated[int, Between(1, _SEARCHED)] = 50,
) -> GraphMatches:
    """Find nodes of `memory_graph` by name, among all live memories and all the checkouts' code.

    Exact names come first, and memories last.
    """
    name = q.strip("`").removesuffix("()") or q
    found = send(ctx, ReadSketches(Place(workspace, repo), _SEARCHED, names=[name], q=name))
    atlas, warnings = _atlas(ctx, found, with_code=True)
    atlas.add_memories(found)
    words = name.casefold().replace("\\", "/").replace("::", " ").split()
    for home, code in atlas.maps.items():
        for node in code.nodes:
            if _holds(node.qualname or node.path, node.path, words):
                atlas.add_code(Spot(home, node))
    matches = [
        node
        for node in atlas.nodes.values()
        if kinds is None or node["kind"] in kinds
        if node["kind"] == "memory" or _holds(node["label"], node["path"], words)
    ]
    # Of equals, the newest memories stay first.
    best = heapq.nsmallest(limit, matches, key=lambda node: _rank(node, words))
    is_cut = len(matches) > limit or (found["is_cut"] and (kinds is None or "memory" in kinds))
    return GraphMatches(nodes=best, truncated=is_cut, warnings=warnings)


def _atlas(ctx: Context, found: Sketches, *, with_code: bool) -> tuple[Atlas, list[str]]:
    maps: dict[str, CodeMap] = {}
    warnings, names = [], found["repos"] if with_code else []
    known = send(ctx, Identify(repos=names, machine=ctx.machine))["checkouts"] if names else {}
    for name in names:
        try:
            if not (checkout := last_seen(ctx, known[name])):
                continue
            if len(maps) == _MOST_CHECKOUTS:
                warnings.append(f"Only {len(maps)} repositories' code is included. Pick one.")
                break
            maps[name] = code_map(ctx, checkout)
        except ForeloreError as error:
            warnings.append(f"The code of {name} is left out. {error}")
    return Atlas(ctx, found["repos"], maps), warnings


def _add_busiest(atlas: Atlas, limit: int) -> int:
    """Returns how much code is left out."""
    by_symbol = limit >= _WITH_SYMBOLS
    links = {r: code.edges if by_symbol else code.between_files for r, code in atlas.maps.items()}
    degrees = Counter((r, end) for r, some in links.items() for link in some for end in link[:2])
    spots = [Spot(repo, atlas.maps[repo].nodes[at]) for (repo, at), _ in degrees.most_common()]
    for spot in spots[:limit]:
        atlas.add_code(spot)
    for repo, some in links.items():
        atlas.add_links(repo, some)
    return sum(atlas.id_of(spot) not in atlas.nodes for spot in spots[limit:])


def _add_around(
    ctx: Context, atlas: Atlas, place: Place, keys: Sequence[str], limit: int
) -> tuple[dict[str, str], bool]:
    """Returns the centres, and whether any has more neighbours."""
    spots = {key: _code_meant(atlas, key) for key in keys}
    names = {key: _name_in(key, spot) for key, spot in spots.items() if not key.startswith("mem_")}
    ids = [key for key in keys if key not in names]
    ids += [one for spot in spots.values() for one in _notes_on(ctx, atlas, place, spot)]
    paths = [spot.node.path for spot in spots.values() if spot]
    found = send(ctx, ReadSketches(place, limit, ids, paths, list(names.values())))
    atlas.add_memories(found)
    centres = {}
    for key, spot in spots.items():
        if spot and atlas.position(spot) is not None:
            atlas.add_code(spot)
        later = found["successors"].get(key), atlas.renamed.get(key), spot and atlas.id_of(spot)
        centres[key] = next((one for one in (key, *later) if one and one in atlas.nodes), "")
    is_cut = _add_code_near(atlas, list(filter(None, centres.values())), limit)
    _keep_near(atlas, centres.values())
    return centres, found["is_cut"] or is_cut


def _code_meant(atlas: Atlas, key: str) -> Spot | None:
    """A bare name that several definitions share is a node of its own."""
    (kind, _, name), spot = key.partition(":"), atlas.spot_of(key)
    if atlas.position(spot) is None and kind in ("file", "symbol"):
        return atlas.meant_by(name) or spot
    return spot


def _name_in(key: str, spot: Spot | None) -> str:
    """What a text that mentions it would hold."""
    name = spot.node.name or spot.node.path.rpartition("/")[2] if spot else key.partition(":")[2]
    return name[:MAX_TITLE]


def _notes_on(ctx: Context, atlas: Atlas, place: Place, spot: Spot | None) -> list[str]:
    """Also those that were anchored to it under an earlier name."""
    if not spot or atlas.position(spot) is None:
        return []
    checkout, (path, symbol) = atlas.maps[spot.repo].checkout, spot.node
    found = notes_for(ctx, checkout, [path], place=place, symbol=symbol or None, imported_on=[])
    return [note["id"] for note in found.get(path, []) if note["id"].startswith("mem_")]


def _add_code_near(atlas: Atlas, centres: Sequence[str], limit: int) -> bool:
    """What lies one step from each, two if there is room, and the code between them."""
    is_cut = False
    spots = [atlas.spot_of(key) for key in centres]
    for repo, code in atlas.maps.items():
        own = [atlas.position(spot) for spot in spots if spot and spot.repo == repo]
        starts = [at for at in own if at is not None]
        folded = [link for link in code.between_files if link[0] in starts or link[1] in starts]
        chosen = code.chain(*starts) if len(starts) == 2 else []
        for start in starts:
            near = [end for link in folded if start in link[:2] for end in link[:2] if end != start]
            near = list(dict.fromkeys([*code.neighbours(start), *near]))
            further = list(dict.fromkeys(one for at in near for one in code.neighbours(at)))
            chosen += near[:limit] + further[: max(limit - len(near), 0)]
            is_cut |= len(near) > limit
        for at in chosen:
            atlas.add_code(Spot(repo, code.nodes[at]))
        shown = (Spot(node["repo"], _code_of(node)) for node in list(atlas.nodes.values()))
        here = (atlas.position(spot) for spot in shown if spot.repo == repo)
        links = [link for at in here if at is not None for link in code.around[at]]
        atlas.add_links(repo, links + folded)
    return is_cut


def _keep_near(atlas: Atlas, centres: Iterable[str]) -> None:
    """A memory that merely holds a name's words may have nothing to do with that node."""
    around: dict[str, list[str]] = {key: [] for key in atlas.nodes}
    for a, b in atlas.edges:
        around[a].append(b)
        around[b].append(a)
    rim = [key for key in centres if key]
    kept = set(rim)
    for key in rim:
        rim += (new := set(around[key]) - kept)
        kept |= new
    atlas.nodes = {key: node for key, node in atlas.nodes.items() if key in kept}
    atlas.edges = {ends: how for ends, how in atlas.edges.items() if ends[0] in kept}


def _code_of(node: KnowledgeNode) -> Node:
    return Node(node["path"], node["label"] if node["kind"] == "symbol" else "")


def _holds(label: str, path: str, words: Sequence[str]) -> bool:
    """The last word names the thing itself. Those before it may say where it is."""
    label = label.casefold()
    return (
        bool(words) and words[-1] in label and all(w in f"{path.casefold()} {label}" for w in words)
    )


def _rank(node: KnowledgeNode, words: Sequence[str]) -> tuple[int, ...]:
    label = node["label"].casefold()
    if node["kind"] == "memory":
        return 4, f" {' '.join(words)} " not in f" {label} ", " ".join(words) not in label
    word = words[-1]
    name = label.rpartition("." if node["kind"] == "symbol" else "/")[2]
    is_exact = word in (label, name, name.partition(".")[0])
    closeness = 0 if is_exact else 1 if name.startswith(word) else 2 if word in name else 3
    return closeness, looks_like_test(node["path"]), len(label)
