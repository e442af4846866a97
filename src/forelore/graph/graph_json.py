"""`graph.json`: its form, its analysis, and the merge of two versions of it."""

import json
from collections import Counter
from pathlib import Path
from typing import Any, cast

from typing_extensions import TypedDict

from forelore.code import analysis
from forelore.code.paths import looks_like_test
from forelore.errors import ValidationError
from forelore.graph.view import CodeEdge, CodeNode, MemoryLink

FORMAT = "forelore-code-graph/1"
MAX_HOTSPOTS = 25
MAX_BYTES = 1_000_000_000

# The fields that identify a record of each list.
_IDENTITY = {
    "files": ("path",),
    "nodes": ("id",),
    "edges": ("source", "target", "relation"),
    "memory_links": ("id",),
}


class GraphFile(TypedDict):
    path: str
    lang: str
    symbols: int


class Community(TypedDict):
    name: str
    files: list[str]


class Hotspot(TypedDict):
    id: str
    dependent_files: int
    """Other files that refer to it, leaving out tests and guesses."""
    test_files: int


class Analysis(TypedDict):
    communities: list[Community]
    hotspots: list[Hotspot]


class GraphDocument(TypedDict):
    """It holds no time, absolute path or memory text, so one commit always gives one document."""

    format: str
    files: list[GraphFile]
    nodes: list[CodeNode]
    edges: list[CodeEdge]
    memory_links: list[MemoryLink]
    analysis: Analysis


def assemble(lists: dict[str, list[Any]]) -> GraphDocument:
    """Put the records in order, and analyse them."""
    ordered = {
        name: [r for _, r in sorted(_by_identity(name, lists[name]).items())] for name in _IDENTITY
    }
    whole = {"format": FORMAT, **ordered, "analysis": _analyse(ordered["nodes"], ordered["edges"])}
    return cast("GraphDocument", whole)


def _analyse(nodes: list[CodeNode], edges: list[CodeEdge]) -> Analysis:
    file_of = {node["id"]: node["file"] for node in nodes}
    sure = [edge for edge in edges if not edge["guess"] and edge["relation"] != "contains"]
    groups = analysis.communities((file_of[e["source"]], file_of[e["target"]]) for e in sure)
    uses = {(edge["target"], file_of[edge["source"]]) for edge in sure}
    uses = {(target, path) for target, path in uses if file_of[target] not in (path, target)}
    tests = {path for path in set(file_of.values()) if looks_like_test(path)}
    by_tests = Counter(target for target, path in uses if path in tests)
    by_code = Counter(target for target, path in uses if path not in tests)
    ranked = sorted(by_code, key=lambda target: (-by_code[target], -by_tests[target], target))
    return {
        "communities": [
            Community(name=n, files=files) for n, files in analysis.labelled(groups).items()
        ],
        "hotspots": [
            Hotspot(id=target, dependent_files=by_code[target], test_files=by_tests[target])
            for target in ranked[:MAX_HOTSPOTS]
        ],
    }


def dumps(document: GraphDocument) -> str:
    """One record to a line, so that a committed graph has small diffs."""
    return _spread(document, depth=0) + "\n"


def _spread(value: Any, depth: int) -> str:
    if isinstance(value, dict) and depth < 2:
        members = (f"{json.dumps(key)}: {_spread(each, depth + 1)}" for key, each in value.items())
        return "{\n" + ",\n".join(members) + "\n}"
    if isinstance(value, list) and value:
        return "[\n" + ",\n".join(json.dumps(each, sort_keys=True) for each in value) + "\n]"
    return json.dumps(value)


def merge(base: Path, ours: Path, theirs: Path) -> GraphDocument:
    """The union of two graphs, less what either has removed since their common ancestor.

    The result does not depend on which side is which.
    """
    versions = [_read(path) for path in (base, ours, theirs)]
    lists = {name: _merged(*(version[name] for version in versions)) for name in _IDENTITY}
    ids = {node["id"] for node in lists["nodes"]}
    lists["edges"] = [e for e in lists["edges"] if e["source"] in ids and e["target"] in ids]
    counts = Counter(node["file"] for node in lists["nodes"] if node["id"] != node["file"])
    lists["files"] = [file | {"symbols": counts[file["path"]]} for file in lists["files"]]
    return assemble(lists)


Records = dict[tuple[str, ...], Any]


def _merged(base: Records, ours: Records, theirs: Records) -> list[Any]:
    merged = []
    for key in ours.keys() | theirs.keys():
        sides = [side[key] for side in (ours, theirs) if key in side]
        edited = [record for record in sides if record != base.get(key)]
        if edited or len(sides) == 2:
            merged.append(max(edited or sides, key=lambda r: json.dumps(r, sort_keys=True)))
    return merged


def _by_identity(name: str, records: list[Any]) -> Records:
    return {tuple(str(record[field]) for field in _IDENTITY[name]): record for record in records}


def _read(path: Path) -> dict[str, Records]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValidationError(f"{path} is over {MAX_BYTES // 10**6} MB, too large to merge.")
        data = path.read_bytes()
        # Git passes an empty ancestor when both sides added the file.
        document: Any = json.loads(data) if data.strip() else dict.fromkeys(_IDENTITY, ())
        if document.get("format", FORMAT) != FORMAT:
            raise ValueError
        records = {name: _by_identity(name, document[name]) for name in _IDENTITY}
        texts = [node[field] for node in document["nodes"] for field in ("id", "file")]
        texts += [edge[end] for edge in document["edges"] for end in ("source", "target")]
        texts += [file["path"] for file in document["files"]]
        if {type(each) for each in texts} - {str} or any(
            "guess" not in e for e in document["edges"]
        ):
            raise ValueError
    except OSError as error:
        raise ValidationError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValidationError(
            f"{path} is not a graph in the format {FORMAT}. Run: forelore graph export"
        ) from error
    return records
