"""What a change has left out, for a terminal or a pull request: check."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from forelore.cli.impact import check_lines, forgotten, from_here, task_option, wait_option
from forelore.cli.options import limit_option, scope_options
from forelore.cli.place import in_checkout, standpoint
from forelore.cli.terminal import emit
from forelore.errors import ForeloreError, UnavailableError
from forelore.git.checkout import Checkout, find_checkout, is_partial, open_checkout, shared_file
from forelore.git.files import status_rows
from forelore.git.ignore import NOTES_FOLDER
from forelore.impact.history.scores import LEVELS, Level, at_least

if TYPE_CHECKING:
    from forelore.advice.check import Check
    from forelore.advice.findings import Finding
    from forelore.cli.reports.github import Job

_WARNING = "warning"
_GATE_WAIT = 10.0
_FILE = click.Path(dir_okay=False, path_type=Path, readable=False)
_CLONE_WARNINGS = ("This is a shallow clone", "This is a partial clone")
_CURES = {
    "GITHUB_ACTIONS": "Give actions/checkout 'fetch-depth: 0', and no 'filter'.",
    "GITLAB_CI": "Set the job's variable 'GIT_DEPTH: 0', and fetch with no filter.",
}


@click.command()
@click.argument("files", nargs=-1, type=click.Path(readable=False))
@click.option("--staged", is_flag=True, help="Check only what is staged.")
@click.option("--range", metavar="A...B", help="Check what B adds to A.")
@task_option
@click.option("-v", "--verbose", is_flag=True, help="Also list the files that are less likely.")
@click.option("--markdown", is_flag=True, help="Print Markdown, or nothing if all is well.")
@click.option("--github", is_flag=True, help="In GitHub Actions: annotate the pull request.")
@click.option("--comment", is_flag=True, help="With --github: also keep one comment up to date.")
@click.option("--sarif", type=_FILE, metavar="FILE", help="Also write SARIF.")
@click.option("--code-quality", type=_FILE, metavar="FILE", help="Also write GitLab's report.")
@click.option(
    "--fail-on",
    type=click.Choice([*LEVELS, _WARNING], case_sensitive=False),
    help="Exit with status 1 on a forgotten file of at least this level, or on any warning.",
)
@limit_option(10)
@wait_option
@scope_options
def check(
    files: tuple[str, ...],
    markdown: bool,
    github: bool,
    comment: bool,
    sarif: Path | None,
    code_quality: Path | None,
    verbose: bool,
    fail_on: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Find what a change probably forgot, and the tests to run.

    The change is everything uncommitted, unless FILES, --staged or --range says otherwise.
    """
    if markdown + github + as_json > 1:
        raise click.UsageError("Choose one of --markdown, --github and --json.")
    if comment and not github:
        raise click.UsageError("--comment goes with --github.")
    # A gate must not pass or fail by how much history happened to be read in time.
    defaulted = click.get_current_context().get_parameter_source("wait")
    is_report = markdown or github or sarif or code_quality
    if (fail_on or is_report) and defaulted is click.core.ParameterSource.DEFAULT:
        options["wait"] = _GATE_WAIT
    least: Level = "Low" if verbose or fail_on == "Low" else "Medium"
    if github:
        results, warnings = _in_github(files, options, least, comment=comment)
    else:
        results, in_folder = _results(files, options, alone=bool(sarif or code_quality))
        warnings = _shortfall(results[0]) if results else []
        _show(results, least, as_json=as_json, markdown=markdown, in_folder=in_folder)
    findings = [finding for one in results for finding in one["findings"]]
    if sarif or code_quality:
        _write_files(findings, warnings, sarif, code_quality)
    # What could not be checked has not passed.
    if fail_on and (any(_fails(one, fail_on) for one in results) or (github and not results)):
        raise click.exceptions.Exit(1)


def _results(
    files: tuple[str, ...], options: dict[str, Any], *, alone: bool
) -> "tuple[list[Check], bool]":
    """And whether they are of the checkouts in a folder."""
    from forelore.advice.check import check

    root, paths = from_here(files, options["repo"])
    members = [] if alone or options["repo"] or files or options["range"] else _members_here()
    results = [
        in_checkout(check, root=each, files=paths if files else None, **options)
        for each in (_with_changes(members) if members else [root])
    ]
    return [one for one in results if one["changed"] or not members], bool(members)


def _show(
    results: "list[Check]", least: Level, *, as_json: bool, markdown: bool, in_folder: bool
) -> None:
    def lines(found: "Check") -> list[str]:
        if markdown:
            return list(filter(None, [_summary(found, least)]))
        return [*check_lines(found | {"warnings": _warnings(found)}, least)]

    def each_member(found: "list[Check]") -> Iterator[str]:
        said = [(one, some) for one in found if (some := lines(one))]
        for at, (one, some) in enumerate(said):
            yield from [""] * bool(at)
            yield from (standpoint().label(Path(one["root"])), *some)
        yield from [] if found or markdown else ["Nothing has changed."]

    if in_folder:
        emit(results, as_json, each_member)
    else:
        emit(results[0], as_json, lines)


def _in_github(
    files: tuple[str, ...], options: dict[str, Any], least: Level, *, comment: bool
) -> "tuple[list[Check], list[str]]":
    """It prints only workflow commands. What keeps it from checking is a warning too."""
    from forelore.cli.reports import github, markdown

    job, checkout = github.Job(), None
    try:
        checkout = open_checkout(Path.cwd())
        is_named = files or options["range"] or options["staged"]
        found = {} if is_named else {"range": job.range_in(checkout)}
        task = {"task": options["task"] or job.title or None}
        (result,), _ = _results(files, options | found | task, alone=True)
    except ForeloreError as error:
        said = f"Nothing was checked. {(checkout and _lack_of(checkout)) or error}"
        click.echo(github.command("warning", said))
        job.summarise(f"{markdown.HEADING}\n\n{markdown.escaped(said)}")
        return [], [said]
    for warning in (warnings := _shortfall(result)):
        click.echo(github.command("warning", warning))
    for finding in result["findings"]:
        click.echo(github.annotation(finding))
    job.summarise(text := _summary(result, least))
    if comment:
        _comment(job, text)
    return [result], warnings


def _comment(job: "Job", text: str) -> None:
    from forelore.cli.reports import github

    try:
        job.comment(text)
    except UnavailableError as error:
        click.echo(github.command("notice", str(error)))


def _summary(result: "Check", least: Level) -> str:
    from forelore.cli.reports.markdown import summary

    files, verdict = forgotten(result, least)
    is_said = files or result["findings"] or _shortfall(result)
    # Each note that the change has broken is a finding.
    others = [one for one in _warnings(result) if f"{NOTES_FOLDER}/" not in one]
    return summary(result, files, verdict, others) if is_said else ""


def _warnings(result: "Check") -> list[str]:
    """In CI, a clone is made whole by a setting, and not by a command."""
    lack = _lack_of(open_checkout(Path(result["root"])))
    others = [one for one in result["warnings"] if not one.startswith(_CLONE_WARNINGS)]
    return [lack, *others] if lack else result["warnings"]


def _shortfall(result: "Check") -> list[str]:
    """That history is missing is worth saying even if nothing else is. That the change is large,
    or that someone else has broken a note, is not."""
    is_short = not result["history"]["complete"] or _lack_of(open_checkout(Path(result["root"])))
    return _warnings(result)[:1] if is_short else []


def _lack_of(checkout: Checkout) -> str:
    cure = next((text for name, text in _CURES.items() if os.environ.get(name)), "")
    if cure and shared_file(checkout, "shallow"):
        return f"This is a shallow clone, which lacks the history to judge a change by. {cure}"
    if cure and is_partial(checkout):
        return f"This is a partial clone, which lacks the earlier code to compare with. {cure}"
    return ""


def _write_files(
    findings: "list[Finding]", warnings: list[str], sarif: Path | None, quality: Path | None
) -> None:
    from forelore import atomic
    from forelore.cli.reports import files

    reports = (sarif, files.sarif(findings, warnings)), (quality, files.code_quality(findings))
    for path, report in reports:
        if path:
            # A link that the pull request has put there is replaced, and not followed.
            atomic.write(path.absolute(), json.dumps(report, indent=2) + "\n", mode=0o644)


def _fails(result: "Check", fail_on: Any) -> bool:
    if fail_on == _WARNING:
        return any(finding["kind"] != "note" for finding in result["findings"])
    return any(at_least(file["level"], fail_on) for file in result["files"])


def _members_here() -> list[Checkout]:
    """The checkouts below a folder that is in none, such as one beside a bare repository."""
    place = standpoint()
    if (own := find_checkout(place.cwd)) and place.cwd.is_relative_to(own.root):
        return []
    below = (find_checkout(root) for root in place.roots if place.cwd in root.parents)
    return [checkout for checkout in below if checkout and checkout.common_dir]


def _with_changes(checkouts: list[Checkout]) -> list[str | None]:
    """Their roots. The others' history need not be read."""
    return [str(one.root) for one in checkouts if status_rows(one, "--untracked-files=normal")]
