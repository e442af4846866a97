"""Exporting the graph, and letting git merge a graph that is committed."""

import html
import json
import re
import shlex
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

from typing_extensions import TypedDict

from forelore import atomic, git
from forelore.access.place import Place, Times
from forelore.access.repositories import require_checkout
from forelore.code.grammars import graph_language
from forelore.code.graph import Edge
from forelore.code.lookup import Node
from forelore.context import Context
from forelore.errors import UnavailableError, ValidationError
from forelore.graph import graph_json
from forelore.graph.graph_json import GraphDocument, GraphFile
from forelore.graph.view import CodeEdge, CodeNode, GraphView, code_edge, open_view
from forelore.guards import secrets
from forelore.limits import Between, FilePath, Name, RepoName
from forelore.operation import operation
from forelore.records import When
from forelore.text import counted

DEFAULT_FOLDER = "forelore-graph"
_DRIVER = "forelore-graph"

Level = Literal["symbols", "files"]

_LISTED = 20


class GraphExport(TypedDict):
    graph: GraphDocument
    report_markdown: str
    graph_html: str
    truncated: bool


class MergeDriver(TypedDict):
    graph_path: str
    attributes_file: str
    command: str


@operation(
    "read", reads_files=True, words="code graph json html report communities hotspots architecture"
)
def export_code_graph(
    ctx: Context,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    level: Level = "symbols",
    limit: Annotated[int, Between(1, 10_000_000)] | None = 5_000,
    html: bool = True,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
) -> GraphExport:
    """Export the code graph as nodes and edges, a report and a self-contained page.

    `level="files"` folds each symbol into its file. `limit` keeps the most connected nodes, and
    `None` keeps all; communities, hotspots and the report always cover the whole graph.
    """
    place, times = Place(workspace, repo, repo_root), Times.given(valid_at, known_at, as_of)
    with open_view(ctx, place, times) as view:
        whole = _document(view)
    name = repo or view.checkout.root.name
    folded = _by_file(whole) if level == "files" else whole
    graph = _most_connected(folded, limit or len(folded["nodes"]))
    return {
        "graph": graph,
        "report_markdown": markdown(name, whole),
        "graph_html": page(name, graph) if html else "",
        "truncated": graph is not folded,
    }


@operation("owner", reads_files=True, words="git merge driver graph.json conflicts gitattributes")
def install_merge_driver(
    ctx: Context,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    graph_path: FilePath = f"{DEFAULT_FOLDER}/graph.json",
) -> MergeDriver:
    """Have git merge a committed `graph.json` by union instead of stopping at a conflict.

    It adds one line to `.gitattributes`, and the driver to this clone's git config.
    """
    checkout = require_checkout(ctx, Place(repo=repo, root=repo_root))
    if checkout.common_dir is None:
        raise ValidationError(f"{checkout.root} is not in a git repository.")
    path = checkout.relative(graph_path)
    attributes = checkout.root / ".gitattributes"
    if attributes.is_symlink():
        raise ValidationError(f"{attributes} is a link, which git ignores. Make it a plain file.")
    pattern = re.sub(r"\s", "[[:space:]]", re.sub(r"[\\*?\[]", r"\\\g<0>", path))
    line = f"/{pattern} merge={_DRIVER}".encode(errors="surrogateescape")
    # -P keeps the repository, where git runs the driver, off Python's import path.
    python = shlex.quote(Path(sys.executable).as_posix()).replace("%", "%%")
    command = f"{python} -P -m forelore graph merge %O %A %B"
    git.run(checkout.root, "config", "--local", f"merge.{_DRIVER}.name", "Union of code graphs")
    git.run(checkout.root, "config", "--local", f"merge.{_DRIVER}.driver", command)
    try:
        old = attributes.read_bytes() if attributes.exists() else b""
        if line not in old.splitlines():
            ending = b"\r\n" if b"\r\n" in old else b"\n"
            gap = ending if old[-1:] not in (b"", b"\n") else b""
            atomic.rewrite(attributes, old + gap + line + ending, mode=atomic.SHARED)
    except OSError as error:
        raise UnavailableError(f"Cannot write {attributes}: {error.strerror}.") from error
    return {"graph_path": path, "attributes_file": str(attributes), "command": command}


def markdown(name: str, graph: GraphDocument) -> str:
    references = [edge for edge in graph["edges"] if edge["relation"] != "contains"]
    guesses = sum(edge["guess"] for edge in references)
    languages = Counter(file["lang"] for file in graph["files"]).most_common()
    symbols = sum(file["symbols"] for file in graph["files"])
    communities = [
        [
            _code(community["name"]),
            str(len(community["files"])),
            ", ".join(map(_code, community["files"][:3])),
        ]
        for community in graph["analysis"]["communities"][:_LISTED]
    ]
    hotspots = [
        [_code(spot["id"]), str(spot["dependent_files"]), str(spot["test_files"])]
        for spot in graph["analysis"]["hotspots"]
    ]
    stale = [
        [_code(link["node"]), _code(link["memory_id"]), link["state"]]
        for link in graph["memory_links"]
        if link["state"] in ("changed", "gone")
    ]
    notes = len({link["memory_id"] for link in graph["memory_links"]})
    parts = [
        f"# Code graph of {_code(name)}",
        f"{counted(len(graph['files']), 'file')}, {counted(symbols, 'symbol')} and "
        f"{counted(len(references), 'reference')}, of which {guesses:,} match by name alone.",
        _table(["Language", "Files"], [[language, str(count)] for language, count in languages]),
        "## Communities",
        "Groups of files that refer mostly to each other, largest first.",
        _table(["Community", "Files", "Most used"], communities),
        "## Hotspots",
        "The symbols that most other files depend on.",
        _table(["Symbol", "Dependent files", "Test files"], hotspots),
        "## Notes",
        f"Memories anchored to this code: {notes}. Anchors that need a look:",
        _table(["Code", "Memory", "State"], stale[: 5 * _LISTED]),
    ]
    return "\n\n".join(parts) + "\n"


def page(name: str, graph: GraphDocument) -> str:
    numbers = {node["id"]: number for number, node in enumerate(graph["nodes"])}
    data = {
        "nodes": [
            [numbers[n["file"]], n["fqname"], n["kind"], n["span"], n["signature"], n["docstring"]]
            for n in graph["nodes"]
        ],
        "edges": [
            [numbers[e["source"]], numbers[e["target"]], e["relation"], int(e["guess"])]
            for e in graph["edges"]
            if e["relation"] != "contains"
        ],
        "communities": [
            [community["name"], [numbers[path] for path in community["files"] if path in numbers]]
            for community in graph["analysis"]["communities"]
        ],
        "hotspots": [numbers[s["id"]] for s in graph["analysis"]["hotspots"] if s["id"] in numbers],
        "notes": [
            [numbers[link["node"]], link["memory_id"], link["state"]]
            for link in graph["memory_links"]
            if link["node"] in numbers
        ],
    }
    # Without a `<`, nothing in the data can end its script element.
    embedded = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    values = {"name": html.escape(name), "data": embedded}
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    return re.sub(r"\{\{(name|data)\}\}", lambda found: values[found[1]], template)


def _document(view: GraphView) -> GraphDocument:
    graph = view.graph
    files: list[GraphFile] = []
    nodes: list[CodeNode] = []
    edges: list[Edge] = []
    for path in sorted(view.snapshot.paths):
        if view.snapshot.outline(path).problem == "skipped":
            continue
        members = graph.nodes_in(path)
        files.append(GraphFile(path=path, lang=str(graph_language(path)), symbols=len(members)))
        nodes += map(view.node, [Node(path), *members])
        edges += [Edge(graph.owner(node), node, "contains", 0) for node in members]
        edges += graph.edges_from(path)
    for node in nodes:
        # A default argument can hold a password, and exports get shared.
        if "=" in node["signature"]:
            node["signature"] = secrets.redact(node["signature"])
    ids = {node["id"] for node in nodes}
    return graph_json.assemble(
        {
            "files": files,
            "nodes": nodes,
            "edges": [
                e for e in map(code_edge, edges) if e["source"] in ids and e["target"] in ids
            ],
            "memory_links": view.memory_links(),
        }
    )


def _by_file(graph: GraphDocument) -> GraphDocument:
    file_of = {node["id"]: node["file"] for node in graph["nodes"]}
    edges: dict[tuple[str, str], CodeEdge] = {}
    for edge in sorted(graph["edges"], key=lambda e: (e["guess"], e["relation"] != "imports")):
        source, target = file_of[edge["source"]], file_of[edge["target"]]
        if source != target:
            edges.setdefault((source, target), {**edge, "source": source, "target": target})
    return {
        **graph,
        "nodes": [node for node in graph["nodes"] if node["id"] == node["file"]],
        "edges": [edge for _, edge in sorted(edges.items())],
        "memory_links": [
            {**link, "node": file_of.get(link["node"], link["node"].partition("::")[0])}
            for link in graph["memory_links"]
        ],
    }


def _most_connected(graph: GraphDocument, limit: int) -> GraphDocument:
    if len(graph["nodes"]) <= limit:
        return graph
    references = (edge for edge in graph["edges"] if edge["relation"] != "contains")
    degree = Counter(end for edge in references for end in (edge["source"], edge["target"]))
    noted = {link["node"] for link in graph["memory_links"]}
    kept: set[str] = set()
    for node in sorted(graph["nodes"], key=lambda n: (n["id"] not in noted, -degree[n["id"]])):
        if len(kept) + len({node["id"], node["file"]} - kept) <= limit:
            kept |= {node["id"], node["file"]}
    return {
        **graph,
        "files": [file for file in graph["files"] if file["path"] in kept],
        "nodes": [node for node in graph["nodes"] if node["id"] in kept],
        "edges": [e for e in graph["edges"] if e["source"] in kept and e["target"] in kept],
    }


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) if rows else "None."


def _code(text: str) -> str:
    """A name as a code span that it cannot break out of."""
    return "`" + re.sub(r"[`\\\x00-\x1f]", "?", text).replace("|", "\\|") + "`"
