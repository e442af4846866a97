"""learn."""

import functools
from collections.abc import Iterator
from pathlib import Path

import click

from forelore.access.place import Place
from forelore.access.repositories import checkout_of
from forelore.cli import import_views, support
from forelore.cli.support import bold, printable
from forelore.documents.batches import OnConflict
from forelore.documents.run import Report
from forelore.errors import NotFoundError
from forelore.knowledge import repository
from forelore.knowledge.repository import DEFAULT_DEPTH, Learned, finish_history
from forelore.text import counted

_FILES = {"rules": "rules file", "decision": "decision record", "document": "page"}


@click.command()
@click.argument("path", required=False, metavar="[FOLDER]")
@click.option(
    "--depth", default=DEFAULT_DEPTH, show_default=True, help="How many commits to look through."
)
@import_views.conflict_option
@import_views.retire_option
@import_views.vectors_option
@import_views.dry_run_option
@support.yes_option
@support.scope_options
def learn(
    path: str | None,
    depth: int,
    on_conflict: OnConflict,
    retire_missing: bool,
    no_vectors: bool,
    dry_run: bool,
    yes: bool,
    workspace: str | None,
    repo: str | None,
    as_json: bool,
) -> None:
    """Import this repository's docs, rules files and the commits that explain."""
    ctx, root = support.open_context(), path or support.current_root()
    if not root:
        raise NotFoundError(f"{Path.cwd()} is not in a git repository. Run this inside one.")

    def run(dry: bool) -> Learned:
        with import_views.watching() as watch, watch.attached():
            return repository.learn(
                ctx,
                repo_root=root,
                repo=repo,
                workspace=workspace,
                depth=depth,
                on_conflict=on_conflict,
                retire_missing=retire_missing,
                confirmed=True,
                dry_run=dry,
            )

    lines = functools.partial(_lines, depth=depth)
    result = run(dry_run or not yes)
    stopped = any(report["state"] == "cancelled" for report in _reports(result))
    if not (dry_run or yes or stopped) and any(map(import_views.has_changes, _reports(result))):
        click.echo("\n".join(lines(result)), err=True)
        support.confirm("Import it?", yes)
        result = run(False)
    elif not (dry_run or yes or stopped) and (
        checkout := checkout_of(ctx, Place(repo=repo, root=root))
    ):
        finish_history(ctx, checkout)  # The preview found nothing to import, and was all that ran.
    support.emit(result, as_json, lines)
    reports = _reports(result)
    if not (no_vectors or any(r["dry_run"] or r["state"] == "cancelled" for r in reports)):
        import_views.embed(ctx)
    if any(map(import_views.is_partial, reports)):
        raise SystemExit(support.PARTIAL)


def _reports(result: Learned) -> list[Report]:
    return [report for report in (result["documents"], result["commits"]) if report]


def _lines(result: Learned, depth: int) -> Iterator[str]:
    found = result["found"]
    files = ", ".join(counted(found[kind], noun) for kind, noun in _FILES.items() if kind in found)
    yield bold(f"Documents of {printable(result['repo'])}: {files or 'none'}")
    yield from import_views.report_lines(result["documents"])
    if commits := result["commits"]:
        explaining = sum(count for kind, count in found.items() if kind not in _FILES)
        read = f"{'the last ' * (result['commits_read'] >= depth)}{result['commits_read']:,}"
        yield bold(f"\nCommits that explain: {explaining:,} of {read}")
        yield from import_views.report_lines(commits)
    if any(report["counts"]["added"] and not report["dry_run"] for report in _reports(result)):
        yield '\nTry: forelore ask "why did we ...?"'
