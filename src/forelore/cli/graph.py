"""The commands of the code graph."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from forelore import atomic
from forelore.cli import graph_views as views
from forelore.cli.support import (
    Command,
    emit,
    json_option,
    open_context,
    printable,
    repo_option,
    scope_options,
    time_options,
)
from forelore.graph import document, reach
from forelore.graph import export as graph_export
from forelore.graph.symbols import (
    code_path,
    explain_code,
    index_repo,
    link_symbol,
    query_code,
    search_code,
)
from forelore.graph.view import PROGRESS
from forelore.text import counted

root_option = click.option(
    "--root",
    type=click.Path(),
    metavar="FOLDER",
    help="The checkout [default: the one you are in].",
)


def place_options(command: Command) -> Command:
    return root_option(scope_options(command))


def limit_option(default: int) -> Callable[[Command], Command]:
    return click.option(
        "-n",
        "--limit",
        type=int,
        default=default,
        show_default=True,
        help="List at most this many.",
    )


def _call(operation: Callable[..., Any], *args: Any, root: str | None, **options: Any) -> Any:
    repo_root = root or (None if options["repo"] else str(Path.cwd()))
    token = PROGRESS.set(_show_progress)
    try:
        return operation(open_context(), *args, repo_root=repo_root, **options)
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


@click.group()
def graph() -> None:
    """Search and explore the code graph."""


@graph.command()
@click.argument("folder", required=False, type=click.Path())
@click.option("--languages", metavar="A,B", multiple=True, help="Only these [default: all].")
@place_options
def index(folder: str | None, languages: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Index the code. The other commands do this by themselves."""
    names = ",".join(languages).replace(",", " ").replace(";", " ").split()
    options["root"] = folder or options["root"]
    emit(_call(index_repo, languages=names, **options), as_json, views.indexed)


@graph.command()
@click.argument("words", nargs=-1, required=True)
@limit_option(20)
@time_options
@place_options
def search(words: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Find symbols by name or doc comment."""
    emit(_call(search_code, " ".join(words), **options), as_json, views.found)


@graph.command()
@click.argument("question", nargs=-1, required=True)
@limit_option(10)
@time_options
@place_options
def query(question: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Find the code and the memories that bear on a question."""
    emit(_call(query_code, " ".join(question), **options), as_json, views.answer)


@graph.command()
@click.argument("question", nargs=-1, required=True)
@limit_option(3)
@time_options
@place_options
def explain(question: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Describe code: its docs, callers, callees and memories."""
    result = _call(explain_code, " ".join(question), **options)
    emit(result, as_json, views.explanation)


@graph.command()
@click.argument("source")
@click.argument("target")
@click.option("--max-depth", type=int, default=8, show_default=True, help="The longest chain.")
@time_options
@place_options
def path(source: str, target: str, as_json: bool, **options: Any) -> None:
    """Find what joins two symbols or files."""
    emit(_call(code_path, source, target, **options), as_json, views.path)


@graph.command()
@click.argument("files", nargs=-1, type=click.Path(readable=False))
@click.option("--git-range", metavar="A..B", help="What a range of commits changed.")
@limit_option(100)
@time_options
@place_options
def impact(files: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show what depends on FILES, a range, or else the uncommitted change."""
    here = not options["root"] and not options["repo"]
    paths = [str(Path.cwd() / file) if here else file for file in files]
    emit(_call(reach.code_impact, paths, **options), as_json, views.impact)


@graph.command()
@click.option("--base", metavar="BRANCH", help="What it would merge into [default: main].")
@click.option("--head", metavar="BRANCH", default="HEAD", help="The branch [default: this one].")
@click.option("--conflicts-with", metavar="BRANCH", help="Another branch [default: the base].")
@limit_option(100)
@place_options
def prs(as_json: bool, **options: Any) -> None:
    """Show what a branch reaches, and its overlap with another."""
    emit(_call(reach.compare_branches, **options), as_json, views.comparison)


@graph.command()
@click.option(
    "-o",
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default=graph_export.DEFAULT_FOLDER,
    show_default=True,
    help="The folder to write to.",
)
@click.option(
    "--level",
    type=click.Choice(["symbols", "files"], case_sensitive=False),
    default="symbols",
    help="What a node is.",
)
@time_options
@place_options
def export(out: Path, as_json: bool, **options: Any) -> None:
    """Write graph.json, graph.html and GRAPH_REPORT.md."""
    result = _call(graph_export.export_code_graph, limit=None, **options)
    texts = {
        out / "graph.json": document.dumps(result["graph"]),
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
@click.option(
    "--graph-path",
    default=f"{graph_export.DEFAULT_FOLDER}/graph.json",
    show_default=True,
    help="The committed graph, from the repository's root.",
)
@root_option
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
    _write(current, document.dumps(document.merge(base, current, other)))


@graph.command()
@click.argument("symbol")
@click.argument("memory_id")
@click.option("--relation", default="mentions", show_default=True, help="How they are related.")
@click.option("--reason", default="", help="Why, for the audit trail.")
@place_options
def link(symbol: str, memory_id: str, as_json: bool, **options: Any) -> None:
    """Anchor a memory to a symbol."""
    result = _call(link_symbol, symbol, memory_id, **options)
    emit(result, as_json, lambda r: printable(f"Linked {r['memory_id']} to {r['symbol_id']}."))


def _write(file: Path, text: str) -> None:
    """Replace a file whole. A link of that name is replaced, not written through."""
    atomic.write(file, text.encode(errors="replace"), mode=atomic.SHARED)
