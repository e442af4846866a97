"""Commands about what git history says of a change."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from forelore.cli import impact_views as views
from forelore.cli.support import (
    current_place,
    emit,
    json_option,
    open_context,
    repo_option,
    scope_options,
)
from forelore.errors import ValidationError
from forelore.git.checkout import Checkout, find_checkout
from forelore.git.files import status_rows
from forelore.impact.history.scores import LEVELS, Level, at_least
from forelore.impact.radius import WAIT

if TYPE_CHECKING:
    from forelore.advice.check import Check

limit_option = click.option(
    "-n", "--limit", type=int, default=10, show_default=True, help="List at most this many."
)
wait_option = click.option(
    "--wait",
    type=float,
    default=WAIT,
    show_default=True,
    metavar="SECONDS",
    help="How long to read new history before answering.",
)


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--symbol", metavar="NAME", help="Narrow to one function's callers, tests and notes.")
@click.option(
    "--dependents/--no-dependents",
    default=None,
    help="List the files that use these [default: if history is thin].",
)
@click.option("-v", "--verbose", is_flag=True, help="Show every file, example and test.")
@limit_option
@wait_option
@scope_options
def impact(
    files: tuple[str, ...],
    symbol: str | None,
    dependents: bool | None,
    verbose: bool,
    limit: int,
    wait: float,
    workspace: str | None,
    repo: str | None,
    as_json: bool,
) -> None:
    """Show what usually changes with FILES, their tests, and the notes on them."""
    from forelore.impact.partners import impact as operation

    root, paths = _from_here(files, repo)
    result = operation(
        open_context(),
        paths,
        repo_root=root,
        repo=repo,
        workspace=workspace,
        symbol=symbol,
        dependents=dependents,
        limit=limit,
        wait=wait,
    )
    emit(result, as_json, lambda found: views.impact_lines(found, verbose))


@click.command()
@click.argument("files", nargs=-1, type=click.Path(readable=False))
@click.option("--staged", is_flag=True, help="Check only what is staged.")
@click.option("--range", "commits", metavar="A...B", help="Check what B adds to A.")
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@click.option(
    "--fail-on",
    type=click.Choice(LEVELS, case_sensitive=False),
    help="Exit with status 1 if a forgotten file has this level or a higher one.",
)
@limit_option
@wait_option
@scope_options
def check(
    files: tuple[str, ...],
    staged: bool,
    commits: str | None,
    markdown: bool,
    fail_on: str | None,
    limit: int,
    wait: float,
    workspace: str | None,
    repo: str | None,
    as_json: bool,
) -> None:
    """Find what a change probably forgot, and the tests to run.

    The change is everything uncommitted, unless FILES, --staged or --range says otherwise.
    """
    from forelore.advice.check import check as operation

    if markdown and as_json:
        raise click.UsageError("Choose --markdown or --json, not both.")
    bar = cast("Level | None", fail_on)
    # A gate must not pass or fail by how much history happened to be read in time.
    defaulted = click.get_current_context().get_parameter_source("wait")
    patient = (bar or markdown) and defaulted is click.core.ParameterSource.DEFAULT
    root, paths = _from_here(files, repo)
    members = [] if repo or files or commits else _members_here()
    results = [
        operation(
            open_context(),
            repo_root=each,
            repo=repo,
            workspace=workspace,
            staged=staged,
            range=commits,
            files=paths if files else None,
            limit=limit,
            wait=10.0 if patient else wait,
        )
        for each in (_with_changes(members) if members else [root])
    ]
    least: Level = "Low" if bar == "Low" else "Medium"
    view = views.check_markdown if markdown else views.check_lines

    def each_member(found: "list[Check]") -> Iterator[str]:
        for at, one in enumerate(found):
            yield from [""] * bool(at)
            yield from (current_place().label(Path(one["root"])), *view(one, least))
        yield from [] if found else ["Nothing has changed."]

    if members:
        results = [result for result in results if result["changed"]]
        emit(results, as_json, each_member)
    else:
        emit(results[0], as_json, lambda found: view(found, least))
    if bar and any(at_least(file["level"], bar) for one in results for file in one["files"]):
        raise click.exceptions.Exit(1)


@click.command()
@click.option("--commits", type=int, default=1000, show_default=True, help="How far back to count.")
@limit_option
@repo_option
@json_option
def hotspots(commits: int, limit: int, repo: str | None, as_json: bool) -> None:
    """List the most-changed files and the strongest couplings."""
    from forelore.impact.hotspots import hotspots as operation

    ctx = open_context()
    result = operation(ctx, repo_root=_here(repo), repo=repo, commits=commits, limit=limit)
    emit(result, as_json, views.hotspot_lines)


@click.command()
@click.option("--commits", type=int, default=300, show_default=True, help="How many to replay.")
@repo_option
@json_option
def backtest(commits: int, repo: str | None, as_json: bool) -> None:
    """Measure the predictions on this repository's own commits."""
    from forelore.impact.backtest import backtest as operation

    result = operation(open_context(), repo_root=_here(repo), repo=repo, commits=commits)
    emit(result, as_json, views.backtest_lines)


def _members_here() -> list[Checkout]:
    """The checkouts below a folder that is in none, such as one beside a bare repository."""
    place = current_place()
    if (own := find_checkout(place.cwd)) and place.cwd.is_relative_to(own.root):
        return []
    below = (find_checkout(root) for root in place.roots if place.cwd in root.parents)
    return [checkout for checkout in below if checkout and checkout.common_dir]


def _with_changes(checkouts: list[Checkout]) -> list[str | None]:
    """Their roots. The others' history need not be read."""
    return [str(one.root) for one in checkouts if status_rows(one, "--untracked-files=normal")]


def _here(repo: str | None) -> str | None:
    return None if repo else str(Path.cwd())


def _from_here(files: Sequence[str], repo: str | None) -> tuple[str | None, list[str]]:
    """The files' repository, and their paths in it. With `-r`, they start from that one's root."""
    if repo or not files:
        return _here(repo), list(files)
    # Here a path that does not exist is a deleted file, and not one to look for elsewhere.
    first, *others = current_place().shares(
        file.strip() and str(Path.cwd() / file) for file in files
    )
    if others:
        inner = max((first, *others), key=lambda share: len(str(share.root)))
        raise ValidationError(
            f"{inner.root} is a repository of its own. Ask about its files separately."
        )
    return first.root, first.files
