"""Bringing in what is written elsewhere: learn, import, ingest."""

import functools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from forelore.access.place import Place
from forelore.access.repositories import checkout_of
from forelore.admin import learning
from forelore.cli import capture
from forelore.cli.options import (
    Command,
    choice,
    json_option,
    scope_options,
    workspace_option,
    yes_option,
)
from forelore.cli.place import in_project, open_context, project
from forelore.cli.progress import status, watching
from forelore.cli.terminal import PARTIAL, bold, confirm, dim, emit, one_line, printable, read_text
from forelore.context import Context
from forelore.documents import texts
from forelore.documents.batches import OnConflict
from forelore.documents.folders import import_document_tree, import_obsidian_vault
from forelore.documents.jobs import fill_vectors
from forelore.documents.postgres import DSN_VARIABLE, import_postgres
from forelore.documents.run import Report
from forelore.documents.sources import Sources, list_sources
from forelore.errors import NotFoundError
from forelore.git.checkout import Checkout
from forelore.knowledge.walks import MAX_COMMITS
from forelore.records import MemoryType, Scope, Sensitivity
from forelore.search.index import models
from forelore.text import counted, day

if TYPE_CHECKING:
    from forelore.compat.databases import Migration


_FILES = {
    "rules": "rules file",
    "decision": "decision record",
    "document": "page",
    "changelog": "changelog",
}

_scope_option = click.option("--scope", type=choice(Scope), help="Who sees it.")
_session_option = click.option("--session", "session_id", metavar="ID", help="Its session.")
_sensitivity_option = click.option(
    "--sensitivity",
    type=choice(Sensitivity),
    default="normal",
    help="Anything but normal is never sent to an LLM.",
)
_label_option = click.option(
    "--source-label", "--vault-label", default="", metavar="NAME", help="What to call the source."
)

_dry_run_option = click.option("--dry-run", is_flag=True, help="Only say what would be imported.")
_conflict_option = click.option(
    "--on-conflict",
    type=choice(OnConflict),
    default="error",
    help="If a changed passage was corrected in memory: report it (default), let the source "
    "replace the correction, or keep both.",
)
_retire_option = click.option(
    "--retire-missing", is_flag=True, help="End the passages of what is gone from the source."
)
_vectors_option = click.option(
    "--no-vectors", is_flag=True, help="Leave the vectors to 'forelore reindex' or a server."
)

_COLOURS = {"failed": "red", "conflict": "red", "missing": "yellow"}
_PLANNED = {"imported": "new", "updated": "changed", "retired": "gone"}
_SHOWN = 12


def _type_option(name: str) -> Callable[[Command], Command]:
    return click.option(
        "--type",
        "--memory-type",
        name,
        type=choice(MemoryType),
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
        _conflict_option,
        _retire_option,
        _vectors_option,
        _dry_run_option,
        yes_option,
        scope_options,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.argument("path", required=False, metavar="[FOLDER]")
@click.option(
    "--depth", default=MAX_COMMITS, show_default=True, help="How many commits to read now."
)
@click.option(
    "--on-conflict",
    type=choice(OnConflict),
    default="error",
    help="It changes nothing here: a correction stays.",
)
@click.option(
    "--retire-missing", is_flag=True, help="End the memories made of pages that are gone."
)
@_vectors_option
@click.option("--no-sessions", is_flag=True, help="Do not read your agents' past sessions.")
@_dry_run_option
@yes_option
@scope_options
def learn(
    path: str | None,
    no_vectors: bool,
    no_sessions: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Index this repository's docs and commits now, and read your past sessions."""
    ctx, root = open_context(), path or project().root
    if not root:
        raise NotFoundError(f"{Path.cwd()} is not in a git repository. Run this inside one.")
    with watching() as watch, watch.attached():
        result = learning.learn(
            ctx, repo_root=root, confirmed=True, dry_run=dry_run, vectors=False, **given
        )
    reports, past = [one for one in (result["documents"], result["commits"]) if one], None
    if not as_json:
        emit(result, as_json, _learned_lines)
    if not (no_sessions or watch.cancelled.is_set()):
        place = Place(root=root)
        past = capture.read_past(ctx, place, dry_run=dry_run, yes=yes, embed=not no_vectors)
    if as_json:
        emit({**result, "past_sessions": past}, as_json, str)
    elif past:
        click.echo("\n".join(["", *capture.past_lines(past)]))
    if not (no_vectors or dry_run or watch.cancelled.is_set()):
        _embed(ctx, checkout_of(ctx, Place(repo=result["repo"], root=root)))
    if any(map(_is_partial, reports)):
        raise SystemExit(PARTIAL)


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
@_conflict_option
@_retire_option
@_vectors_option
@_dry_run_option
@yes_option
@scope_options
def postgres(schemas: tuple[str, ...], **given: Any) -> None:
    """Import a PostgreSQL database's tables, keys and comments."""
    flags = {name: given.pop(name) for name in ("dry_run", "yes", "as_json", "no_vectors")}
    ctx = open_context()
    given["schemas"] = [name for listed in schemas for name in listed.split(",")]
    given["repo_root"] = project(given["repo"]).root
    _run(ctx, lambda dry: import_postgres(ctx, confirmed=True, dry_run=dry, **given), flags)


@import_.command()
@workspace_option
@json_option
def sources(workspace: str | None, as_json: bool) -> None:
    """List what was imported."""
    ctx = open_context()
    found: Sources = list_sources(ctx, workspace=workspace) if ctx.has_store else {"sources": []}
    emit(found, as_json, _source_lines)


@import_.command()
@click.argument("path", metavar="DB")
@_dry_run_option
@yes_option
@json_option
def engraphis(path: str, **flags: bool) -> None:
    """Import an Engraphis database. It is only read."""
    from forelore.compat.engraphis.database import import_engraphis

    _migrate(functools.partial(import_engraphis, open_context(), path), **flags)


@import_.command()
@click.argument("path", metavar="DB_OR_REPO", default=".")
@_dry_run_option
@yes_option
@scope_options
def engram(path: str, workspace: str | None, repo: str | None, **flags: bool) -> None:
    """Import Engram's notes. Its database is only read."""
    from forelore.compat.engram.database import import_engram

    root = project(repo).root
    if not (root or repo or flags["as_json"]) and ".engram" not in path and Path(path).is_file():
        click.echo("No repository is named, so the notes will belong to none. See -r.", err=True)
    place: dict[str, Any] = {"workspace": workspace, "repo": repo, "repo_root": root}
    _migrate(functools.partial(import_engram, open_context(), path, **place), **flags)


@click.command()
@click.argument("content", metavar="TEXT")
@click.option("--name", "--key", default="", help="Ingesting under it again replaces the text.")
@click.option(
    "--format",
    "text_format",
    type=choice(texts.TextFormat),
    default="markdown",
    help="How to split it [default: markdown].",
)
@click.option("--extract", is_flag=True, help="Have the LLM provider turn it into single facts.")
@_type_option("mtype")
@_scope_option
@_session_option
@_sensitivity_option
@scope_options
def ingest(content: str, as_json: bool, **given: Any) -> None:
    """Split a long text into passages and store them. - reads standard input."""
    if content == "-":
        content = read_text(sys.stdin.buffer, 4 * texts.MAX_TEXT)
    emit(in_project(texts.ingest, content, new=True, **given), as_json, _ingested_lines)


def _learned_lines(result: learning.Learned) -> Iterator[str]:
    found, pages = result["found"], result["documents"]
    files = ", ".join(counted(found[kind], noun) for kind, noun in _FILES.items() if kind in found)
    yield bold(f"Documents of {printable(result['repo'])}: {files or 'none'}")
    yield from _file_lines(pages | {"files": [one for one in pages["files"] if one["reason"]]})
    yield pages["summary"]
    if commits := result["commits"]:
        read = f"{'the last ' * (result['commits_read'] >= MAX_COMMITS)}{result['commits_read']:,}"
        explaining = sum(count for kind, count in found.items() if kind not in _FILES)
        share = f", {explaining:,} with a reason" * (not commits["dry_run"])
        yield bold(f"\nCommits: {read}{share}")
        yield commits["summary"]
    if ended := result["copies_ended"]:
        copies = counted(ended, "memory", "memories")
        yield f"\nThe index takes over from {copies} of an earlier 'learn', now kept as history."
    if pages["state"] == "cancelled":
        yield "Stopped. Run the same command to go on."
    elif pages["counts"]["added"] or (commits and commits["counts"]["added"]):
        yield '\nIt follows your checkout from now on. Try: forelore ask "why did we ...?"'


def _import_folder(operation: Callable[..., Report], given: dict[str, Any]) -> None:
    flags = {name: given.pop(name) for name in ("dry_run", "yes", "as_json", "no_vectors")}
    ctx, root = open_context(), project(given["repo"]).root

    def run(dry: bool) -> Report:
        with watching() as watch, watch.attached():
            return operation(ctx, repo_root=root, confirmed=True, dry_run=dry, **given)

    _run(ctx, run, flags)


def _run(ctx: Context, run: Callable[[bool], Report], flags: dict[str, Any]) -> None:
    asking = not (flags["dry_run"] or flags["yes"])
    report = run(asking or flags["dry_run"])
    if asking and report["state"] != "cancelled" and _has_changes(report):
        click.echo("\n".join(_report_lines(report)), err=True)
        confirm("Import it?", False)
        report = run(False)
    emit(report, flags["as_json"], _report_lines)
    if not (flags["no_vectors"] or report["dry_run"] or report["state"] == "cancelled"):
        _embed(ctx)
    if _is_partial(report):
        raise SystemExit(PARTIAL)


def _source_lines(result: Sources) -> Iterator[str]:
    for source in result["sources"]:
        size = f"{counted(source['passages'], 'passage')} in {source['workspace']}"
        state = "" if source["state"] == "completed" else f", {source['state']}"
        yield one_line(f"{source['label']} ({source['kind']}): {size}{state}", 200)
        yield dim(f"  {source['id']}  {day(source['updated_at'])}  {one_line(source['root'], 200)}")
    if not result["sources"]:
        yield "Nothing was imported yet. See: forelore import --help"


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


def _migrate(migrate: Callable[..., "Migration"], dry_run: bool, yes: bool, as_json: bool) -> None:
    if not (dry_run or yes):
        click.echo("\n".join(_migration_lines(migrate(dry_run=True))), err=True)
        confirm("Import it?", yes)
    result = migrate(dry_run=dry_run)
    emit(result, as_json, _migration_lines)
    if result["skipped"]:
        raise SystemExit(PARTIAL)


def _migration_lines(result: "Migration") -> Iterator[str]:
    found = result["found"]
    held = [counted(found.get("memory", 0), "memory", "memories")]
    held += [counted(found[kind], kind) for kind in ("link", "session", "event") if kind in found]
    yield printable(f"{result['source']} has {', '.join(held)}.")
    verb = "Would import" if result["dry_run"] else "Imported"
    yield printable(
        f"{verb} {counted(result['new'], 'new memory', 'new memories')} into: "
        f"{', '.join(result['workspaces'])}"
    )
    yield from (f"A credential in {memory_id} is redacted." for memory_id in result["redacted"])
    yield from (printable(f"Skipped {cause}") for cause in result["skipped"])


def _file_lines(report: Report) -> Iterator[str]:
    """Every problem, then a sample of the rest."""
    room = _SHOWN
    for file in report["files"]:
        state, notable = file["status"], file["reason"] and file["status"] != "skipped"
        room -= not notable
        if notable or room >= 0:
            word = _PLANNED.get(state, state) if report["dry_run"] else state
            reason = f"  {dim(printable(file['reason']))}" if file["reason"] else ""
            label = click.style(f"{word:<9}", fg=_COLOURS.get(state), dim=state == "skipped")
            yield f"  {label} {one_line(file['path'])}{reason}"
    if room < 0 or (report["truncated"] and len(report["files"]) > _SHOWN):
        yield dim("  …")


def _report_lines(report: Report) -> Iterator[str]:
    yield from _file_lines(report)
    yield report["summary"]
    if report["state"] == "cancelled":
        yield "Stopped. Run the same command to go on."
    elif not report["dry_run"] and (report["counts"]["pending"] or report["counts"]["quarantined"]):
        yield "See what is held back with: forelore review list"


def _has_changes(report: Report) -> bool:
    return any(report["counts"][name] for name in ("imported", "updated", "retired", "missing"))


def _is_partial(report: Report) -> bool:
    counts = report["counts"]
    trouble = counts["failed"] or counts["conflict"] or counts["incomplete"]
    return bool(trouble) or report["state"] == "cancelled"


def _embed(ctx: Context, checkout: Checkout | None = None) -> None:
    def show(done: int, total: int) -> None:
        status(f"Vectors {done:,}/{total:,} (searchable already; Ctrl-C leaves the rest for later)")

    with watching() as watch:
        fill_vectors(ctx, watch, show)
        if checkout and models(ctx).embedding.name:
            from forelore.knowledge import index, vectors

            view = index.view(ctx, checkout, seconds=0)
            vectors.backfill(ctx, view, show, goes_on=lambda: not watch.cancelled.is_set())
