"""import and ingest."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import click

from forelore.cli import import_views, support, switching
from forelore.cli.support import Command, dim, one_line
from forelore.context import Context
from forelore.documents import texts
from forelore.documents.folders import import_document_tree, import_obsidian_vault
from forelore.documents.postgres import DSN_VARIABLE, import_postgres
from forelore.documents.run import Report
from forelore.documents.sources import Sources, list_sources
from forelore.records import MemoryType, Scope, Sensitivity
from forelore.text import counted, day

_scope_option = click.option("--scope", type=support.choice(Scope), help="Who sees it.")
_session_option = click.option("--session", "session_id", metavar="ID", help="Its session.")
_sensitivity_option = click.option(
    "--sensitivity",
    type=support.choice(Sensitivity),
    default="normal",
    help="Anything but normal is never sent to an LLM.",
)
_label_option = click.option(
    "--source-label", "--vault-label", default="", metavar="NAME", help="What to call the source."
)


def _type_option(name: str) -> Callable[[Command], Command]:
    return click.option(
        "--type",
        "--memory-type",
        name,
        type=support.choice(MemoryType),
        default="semantic",
        help="The memories' type.",
    )


def _folder_options(command: Command) -> Command:
    options = [
        _label_option,
        click.option(
            "--source-id", "--vault-id", metavar="ID", help="Continue a source that has moved."
        ),
        click.option(
            "--encoding", default="", metavar="NAME", help="Of files that are not Unicode: cp1252."
        ),
        _type_option("memory_type"),
        _scope_option,
        _session_option,
        _sensitivity_option,
        import_views.conflict_option,
        import_views.retire_option,
        import_views.vectors_option,
        import_views.dry_run_option,
        support.yes_option,
        support.scope_options,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.group("import")
def import_() -> None:
    """Import documents, a vault, a schema or another tool's memories."""


@import_.command()
@click.argument("path")
@_folder_options
def documents(**given: Any) -> None:
    """Import a file, or a folder of documents."""
    _import_folder(import_document_tree, given)


@import_.command()
@click.argument("path", metavar="VAULT")
@_folder_options
def obsidian(**given: Any) -> None:
    """Import an Obsidian vault, with its tags and links."""
    _import_folder(import_obsidian_vault, given)


@import_.command()
@click.option(
    "--dsn-env",
    default=DSN_VARIABLE,
    show_default=True,
    metavar="VARIABLE",
    help="The variable that holds the database's URL.",
)
@click.option(
    "--schema", "--schemas", "schemas", multiple=True, metavar="NAME", help="Only these schemas."
)
@_label_option
@import_views.conflict_option
@import_views.retire_option
@import_views.vectors_option
@import_views.dry_run_option
@support.yes_option
@support.scope_options
def postgres(schemas: tuple[str, ...], **given: Any) -> None:
    """Import a PostgreSQL database's tables, keys and comments."""
    flags = {name: given.pop(name) for name in ("dry_run", "yes", "as_json", "no_vectors")}
    ctx = support.open_context()
    given["schemas"] = [name for listed in schemas for name in listed.split(",")]
    given["repo_root"] = support.current_root(given["repo"])
    _run(ctx, lambda dry: import_postgres(ctx, confirmed=True, dry_run=dry, **given), flags)


@import_.command()
@support.workspace_option
@support.json_option
def sources(workspace: str | None, as_json: bool) -> None:
    """List what was imported."""
    ctx = support.open_context()
    found: Sources = list_sources(ctx, workspace=workspace) if ctx.has_store else {"sources": []}
    support.emit(found, as_json, _source_lines)


import_.add_command(switching.engraphis)
import_.add_command(switching.engram)


@click.command()
@click.argument("content", metavar="TEXT")
@click.option("--name", "--key", default="", help="Ingesting under it again replaces the text.")
@click.option(
    "--format",
    "text_format",
    type=support.choice(texts.TextFormat),
    default="markdown",
    help="How to split it [default: markdown].",
)
@click.option("--extract", is_flag=True, help="Have the LLM provider turn it into single facts.")
@_type_option("mtype")
@_scope_option
@_session_option
@_sensitivity_option
@support.scope_options
def ingest(content: str, repo: str | None, as_json: bool, **given: Any) -> None:
    """Split a long text into passages and store them. - reads standard input."""
    if content == "-":
        content = support.read_text(sys.stdin.buffer, 4 * texts.MAX_TEXT)
    ctx = support.open_context()
    repo = support.current_repo(ctx, repo, register=True)
    support.emit(texts.ingest(ctx, content, repo=repo, **given), as_json, _ingested_lines)


def _import_folder(operation: Callable[..., Report], given: dict[str, Any]) -> None:
    flags = {name: given.pop(name) for name in ("dry_run", "yes", "as_json", "no_vectors")}
    ctx, root = support.open_context(), support.current_root(given["repo"])

    def run(dry: bool) -> Report:
        with import_views.watching() as watch, watch.attached():
            return operation(ctx, repo_root=root, confirmed=True, dry_run=dry, **given)

    _run(ctx, run, flags)


def _run(ctx: Context, run: Callable[[bool], Report], flags: dict[str, Any]) -> None:
    asking = not (flags["dry_run"] or flags["yes"])
    report = run(asking or flags["dry_run"])
    if asking and report["state"] != "cancelled" and import_views.has_changes(report):
        click.echo("\n".join(import_views.report_lines(report)), err=True)
        support.confirm("Import it?", False)
        report = run(False)
    support.emit(report, flags["as_json"], import_views.report_lines)
    if not (flags["no_vectors"] or report["dry_run"] or report["state"] == "cancelled"):
        import_views.embed(ctx)
    if import_views.is_partial(report):
        raise SystemExit(support.PARTIAL)


def _source_lines(result: Sources) -> Iterator[str]:
    for source in result["sources"]:
        size = f"{counted(source['passages'], 'passage')} in {source['workspace']}"
        state = "" if source["state"] == "completed" else f", {source['state']}"
        yield one_line(f"{source['label']} ({source['kind']}): {size}{state}", 200)
        yield dim(f"  {source['id']}  {day(source['updated_at'])}  {one_line(source['root'], 200)}")
    if not result["sources"]:
        yield "Nothing was imported yet. Start with: forelore learn"


def _ingested_lines(result: texts.Ingested) -> Iterator[str]:
    facts, noun = result["facts"], "fact" if result["extracted"] else "passage"
    new = [fact for fact in facts if fact["op"] != "noop"]
    known = f"; {len(facts) - len(new):,} known already" if len(new) < len(facts) else ""
    yield f"Stored {counted(len(new), noun)}{known}."
    if held := sum(fact["review_state"] != "approved" for fact in facts):
        yield f"{held:,} held back. See: forelore review list"
    if result["redacted"]:
        yield "A secret was redacted."
    if result["note"]:
        yield result["note"]
