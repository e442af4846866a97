"""The code graph: graph."""

import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from forelore import atomic
from forelore.cli.options import (
    Command,
    json_option,
    limit_option,
    option_of,
    reason_option,
    repo_option,
    scope_options,
    time_options,
)
from forelore.cli.place import in_checkout
from forelore.cli.terminal import bold, dim, emit, one_line, printable
from forelore.graph import export as graph_export
from forelore.graph import graph_json, reach
from forelore.graph.reach import BranchComparison, CodeImpact
from forelore.graph.symbols import (
    CodeAnswer,
    CodePath,
    Explanation,
    FoundSymbols,
    Indexed,
    code_path,
    explain_code,
    index_repo,
    link_symbol,
    query_code,
    search_code,
)
from forelore.graph.view import PROGRESS, CodeEdge, CodeSymbol, LinkedMemory, Neighbour
from forelore.memory.anchors import describe
from forelore.text import counted

_root_option = click.option(
    "--root",
    type=click.Path(),
    metavar="FOLDER",
    help="The checkout [default: the one you are in].",
)

_SHOWN = 12
_RISK_COLOURS = {"low": "green", "medium": "yellow", "high": "red"}
_PROBLEMS = {"syntax": "syntax error, read in part", "skipped": "binary, minified or huge"}
_PASSIVE = {
    "calls": "is called by",
    "imports": "is imported by",
    "inherits": "is a base of",
    "uses": "is used by",
    "contains": "is in",
}


@click.group()
def graph() -> None:
    """Search and explore the code graph."""


def _place_options(command: Command) -> Command:
    return _root_option(scope_options(command))


@graph.command()
@click.argument("folder", required=False, type=click.Path())
@click.option("--languages", metavar="A,B", multiple=True, help="Only these [default: all].")
@_place_options
def index(folder: str | None, languages: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Index the code. The other commands do this by themselves."""
    names = ",".join(languages).replace(",", " ").replace(";", " ").split()
    options["root"] = folder or options["root"]
    emit(_call(index_repo, languages=names, **options), as_json, _indexed_lines)


@graph.command()
@click.argument("words", nargs=-1, required=True)
@limit_option(20)
@time_options
@_place_options
def search(words: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Find symbols by name or doc comment."""
    emit(_call(search_code, " ".join(words), **options), as_json, _found_lines)


@graph.command()
@click.argument("question", nargs=-1, required=True)
@limit_option(10)
@time_options
@_place_options
def query(question: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Find the code and the memories that bear on a question."""
    emit(_call(query_code, " ".join(question), **options), as_json, _answer_lines)


@graph.command()
@click.argument("question", nargs=-1, required=True)
@limit_option(3)
@time_options
@_place_options
def explain(question: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Describe code: its docs, callers, callees and memories."""
    result = _call(explain_code, " ".join(question), **options)
    emit(result, as_json, _explanation_lines)


@graph.command()
@click.argument("source")
@click.argument("target")
@option_of(code_path, "--max-depth", help="The longest chain.")
@time_options
@_place_options
def path(source: str, target: str, as_json: bool, **options: Any) -> None:
    """Find what joins two symbols or files."""
    emit(_call(code_path, source, target, **options), as_json, _path_lines)


@graph.command()
@click.argument("files", nargs=-1, type=click.Path(readable=False))
@click.option("--git-range", metavar="A..B", help="What a range of commits changed.")
@limit_option(100)
@time_options
@_place_options
def impact(files: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show what depends on FILES, a range, or else the uncommitted change."""
    here = not options["root"] and not options["repo"]
    paths = [str(Path.cwd() / file) if here else file for file in files]
    emit(_call(reach.code_impact, paths, **options), as_json, _impact_lines)


@graph.command()
@click.option("--base", metavar="BRANCH", help="What it would merge into [default: main].")
@click.option("--head", metavar="BRANCH", help="The branch [default: this one].")
@click.option("--conflicts-with", metavar="BRANCH", help="Another branch [default: the base].")
@limit_option(100)
@_place_options
def prs(as_json: bool, **options: Any) -> None:
    """Show what a branch reaches, and its overlap with another."""
    emit(_call(reach.compare_branches, **options), as_json, _comparison_lines)


@graph.command()
@click.option(
    "-o",
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default=graph_export.DEFAULT_FOLDER,
    show_default=True,
    help="The folder to write to.",
)
@option_of(graph_export.export_code_graph, "--level", help="What a node is.")
@time_options
@_place_options
def export(out: Path, as_json: bool, **options: Any) -> None:
    """Write graph.json, graph.html and GRAPH_REPORT.md."""
    result = _call(graph_export.export_code_graph, limit=None, **options)
    texts = {
        out / "graph.json": graph_json.dumps(result["graph"]),
        out / "graph.html": result["graph_html"],
        out / "GRAPH_REPORT.md": result["report_markdown"],
    }
    for file, text in texts.items():
        _write(file, text)
    nodes, edges = (len(result["graph"][name]) for name in ("nodes", "edges"))
    lines = [f"Exported {counted(nodes, 'node')} and {counted(edges, 'edge')}:"]
    lines += [f"  {printable(str(file))}" for file in texts]
    emit({"files": list(map(str, texts)), "nodes": nodes, "edges": edges}, as_json, lambda _: lines)


@graph.command("install-merge-driver")
@option_of(
    graph_export.install_merge_driver,
    "--graph-path",
    help="The committed graph, from the repository's root.",
)
@_root_option
@repo_option
@json_option
def install_merge_driver(as_json: bool, **options: Any) -> None:
    """Have git merge a committed graph.json without conflicts."""
    result = _call(graph_export.install_merge_driver, **options)
    line = f"Git now merges {result['graph_path']} by union."
    line += " Commit .gitattributes, and run this in each clone."
    emit(result, as_json, lambda _: printable(line))


@graph.command()
@click.argument("base", type=click.Path(path_type=Path))
@click.argument("current", type=click.Path(path_type=Path))
@click.argument("other", type=click.Path(path_type=Path))
def merge(base: Path, current: Path, other: Path) -> None:
    """Merge OTHER into CURRENT. Git runs this as the merge driver."""
    _write(current, graph_json.dumps(graph_json.merge(base, current, other)))


@graph.command()
@click.argument("symbol")
@click.argument("memory_id")
@option_of(link_symbol, "--relation", help="How they are related.")
@reason_option
@_place_options
def link(symbol: str, memory_id: str, as_json: bool, **options: Any) -> None:
    """Anchor a memory to a symbol."""
    result = _call(link_symbol, symbol, memory_id, **options)
    emit(result, as_json, lambda r: printable(f"Linked {r['memory_id']} to {r['symbol_id']}."))


def _call(operation: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Any of them may have to index first."""
    token = PROGRESS.set(_show_progress)
    try:
        return in_checkout(operation, *args, **options)
    finally:
        PROGRESS.reset(token)


def _show_progress(done: int, total: int) -> None:
    if total < 100:
        return
    line = f"Indexing: {done:,} of {total:,} files"
    if sys.stderr.isatty():
        click.echo(f"\r{line if done < total else ' ' * len(line)}\r", nl=False, err=True)
    elif done % 1000 == 0 or done == total:
        click.echo(line, err=True)


def _write(file: Path, text: str) -> None:
    """Replace a file whole. A link of that name is replaced, not written through."""
    atomic.write(file, text.encode(errors="replace"), mode=atomic.SHARED)


def _indexed_lines(result: Indexed) -> Iterator[str]:
    if not result["files_scanned"]:
        yield f"There is no source in a supported language in {printable(result['root_path'])}."
        return
    files = counted(sum(result["languages"].values()), "file")
    symbols, edges = counted(result["symbols"], "symbol"), counted(result["edges"], "reference")
    yield f"{files}, {symbols}, {edges}"
    yield dim(", ".join(f"{name} {count:,}" for name, count in result["languages"].items()))
    yield (
        f"{result['files_indexed']:,} new or changed, {result['files_unchanged']:,} unchanged, "
        f"{result['files_removed']:,} removed"
    )
    problems = [f"{path}: {_PROBLEMS[kind]}" for path, kind in result["problems"].items()]
    yield from _section(
        "Not fully read", problems, result["files_failed"] + result["files_skipped"]
    )


def _found_lines(result: FoundSymbols | CodeAnswer) -> Iterator[str]:
    if not result["symbols"]:
        yield "No symbol matches."
    for symbol in result["symbols"]:
        yield _heading(symbol)
        if symbol["docstring"]:
            yield f"  {one_line(symbol['docstring'])}"
        if callers := symbol["called_by"][:3]:
            more = symbol["caller_count"] - len(callers)
            names = ", ".join(c["id"].rpartition("::")[2] + _guess(c) for c in callers)
            yield dim(printable(f"  used by {names}" + (f" and {more:,} more" if more else "")))
        yield from (f"  note {_note(memory)}" for memory in symbol["linked_memories"][:3])


def _answer_lines(result: CodeAnswer) -> Iterator[str]:
    yield from _found_lines(result)
    yield from _section("Among these", map(_edge, result["edges"]))
    yield from _memories(result["context"])


def _explanation_lines(result: Explanation) -> Iterator[str]:
    if not result["symbols"]:
        yield "No symbol matches."
    for number, symbol in enumerate(result["symbols"]):
        yield ("\n" if number else "") + _heading(symbol)
        yield from (
            f"  {printable(text)}" for text in (symbol["signature"], symbol["docstring"]) if text
        )
        if symbol["members"]:
            yield f"  members: {one_line(', '.join(symbol['members']), 300)}"
        yield from _section("Used by", map(_neighbour, symbol["called_by"]), symbol["caller_count"])
        yield from _section("Uses", map(_neighbour, symbol["calls"]))
        yield from _section("Notes", map(_note, symbol["linked_memories"]))
    yield from _section("What joins them", map(_edge, result["chain"]))
    yield from _memories(result["context"])


def _path_lines(result: CodePath) -> Iterator[str]:
    if not result["found"]:
        yield result["reason"]
        return
    yield bold(printable(result["path"][0]["id"]))
    for edge, node in zip(result["edges"], result["path"][1:], strict=True):
        verb = edge["relation"] if edge["target"] == node["id"] else _PASSIVE[edge["relation"]]
        line = dim(f"  line {edge['line']}") if edge["line"] else ""
        yield f"  {verb} {printable(node['id'])}{_guess(edge)}{line}"


def _impact_lines(result: CodeImpact) -> Iterator[str]:
    if not result["changed_files"]:
        yield "Nothing has changed."
        return
    risk, counts = result["risk"], result["metrics"]
    level = click.style(f"Risk {risk['level']}", fg=_RISK_COLOURS[risk["level"]], bold=True)
    yield (
        f"{level} ({risk['score']}): {counted(counts['symbols'], 'symbol')} in "
        f"{counted(counts['changed_files'], 'file')}, "
        f"used by {counted(counts['dependent_files'], 'other')}"
    )
    tests = set(result["test_files"])
    code = [file for file in result["dependent_files"] if file not in tests]
    zones = [
        f"{z['id']} ({z['dependent_files']} files)" for z in result["potential_conflict_zones"]
    ]
    yield from _section("Refers to removed code", map(_edge, result["broken"]), counts["broken"])
    yield from _section("Symbols", (s["id"] for s in result["symbols"]), counts["symbols"])
    yield from _section("Most used", zones)
    yield from _section("Dependent files", code, counts["dependent_files"] - counts["test_files"])
    yield from _section("Tests", result["test_files"], counts["test_files"])
    yield from _section("Notes", map(_note, result["memory_mentions"]), counts["memory_mentions"])
    if counts["communities"] > 1:
        yield from _section("Communities", result["communities_affected"], counts["communities"])


def _comparison_lines(result: BranchComparison) -> Iterator[str]:
    yield from _impact_lines(result["impact"])
    overlap = result["overlap"]
    other = printable(overlap["other"])
    if not overlap["files"] and not overlap["crossings"]:
        yield f"\nNo overlap with {other}."
    yield from _section(f"Files that {other} changes too", overlap["files"])
    yield from _section(f"Symbols that {other} changes too", overlap["symbols"])
    yield from _section("One side changes what the other uses", map(_edge, overlap["crossings"]))


def _section(title: str, items: Iterable[str], total: int = 0) -> Iterator[str]:
    lines = list(items)
    if lines:
        yield f"\n{bold(title)}"
        yield from (f"  {one_line(line, 300)}" for line in lines[:_SHOWN])
        if more := max(total, len(lines)) - len(lines[:_SHOWN]):
            yield dim(f"  and {more:,} more")


def _memories(context: str) -> list[str]:
    return [f"\n{bold('Memories')}", printable(context)] if context else []


def _heading(symbol: CodeSymbol) -> str:
    place = printable(f"{symbol['file']}:{symbol['span'].partition('-')[0]}")
    return f"{bold(printable(symbol['fqname']))}  {dim(symbol['kind'])}  {place}"


def _note(memory: LinkedMemory) -> str:
    warning = describe(memory["anchor"])
    return f'{memory["id"]} "{one_line(memory["content"])}"' + (
        f" [{printable(warning)}]" if warning else ""
    )


def _guess(link: CodeEdge | Neighbour) -> str:
    return " (guess)" if link["guess"] else ""


def _neighbour(neighbour: Neighbour) -> str:
    how = "" if neighbour["relation"] == "calls" else f" ({neighbour['relation']})"
    return f"{neighbour['id']}{how}{_guess(neighbour)}"


def _edge(edge: CodeEdge) -> str:
    return f"{edge['source']} {edge['relation']} {edge['target']}{_guess(edge)}"
