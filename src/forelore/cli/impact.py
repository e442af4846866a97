"""What git history says of a change: impact, hotspots and backtest, and a check's lines."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from forelore.advice.text import evidence, untested_line
from forelore.cli.options import json_option, limit_option, repo_option, scope_options
from forelore.cli.place import in_checkout, standpoint
from forelore.cli.terminal import bold, dim, emit, one_line
from forelore.errors import ValidationError
from forelore.impact.history.scores import Level, at_least
from forelore.impact.radius import WAIT, Example, Partner, TestFile
from forelore.recall.budget import doubts
from forelore.records import Memory
from forelore.text import counted, day

if TYPE_CHECKING:
    from forelore.advice.check import Check
    from forelore.impact.backtest import Backtest
    from forelore.impact.hotspots import Hotspots
    from forelore.impact.report import Impact, Similar


wait_option = click.option(
    "--wait",
    type=float,
    default=WAIT,
    show_default=True,
    metavar="SECONDS",
    help="How long to read new history before answering.",
)

task_option = click.option("--task", metavar="TEXT", help="What the change is for, in a line.")

_COLOURS = {"Critical": "red", "High": "yellow", "Medium": "cyan", "Low": None}
_FOUND_BY = {
    "changed": "changed",
    "inline": "in the file itself",
    "name": "by name",
    "calls": "uses it",
    "history": "by history",
}
_BRIEF = 5
_NEGLIGIBLE = 0.05
_LONG = 4096


@click.command()
@click.argument("files", nargs=-1, type=click.Path(readable=False))
@click.option("--symbol", metavar="NAME", help="Narrow to one function's callers, tests and notes.")
@click.option("--lines", metavar="N-M", help="Narrow to these lines of the one file.")
@task_option
@click.option(
    "--dependents/--no-dependents",
    default=None,
    help="List the files that use these [default: if history is thin].",
)
@click.option("-v", "--verbose", is_flag=True, help="Show every file, example and test.")
@limit_option(10)
@wait_option
@scope_options
def impact(files: tuple[str, ...], verbose: bool, as_json: bool, **options: Any) -> None:
    """Show what usually changes with FILES, their tests, and the notes on them.

    With --symbol or --task, FILES may be left out.
    """
    from forelore.impact.report import impact

    if not (files or options["symbol"] or options["task"]):
        raise click.UsageError("Name FILES, or give --symbol or --task.")
    root, paths = from_here(files, options["repo"])
    result = in_checkout(impact, paths, root=root, **options)
    emit(result, as_json, lambda found: impact_lines(found, verbose))


@click.command()
@click.option("--commits", type=int, default=1000, show_default=True, help="How far back to count.")
@limit_option(10)
@repo_option
@json_option
def hotspots(as_json: bool, **options: Any) -> None:
    """List the most-changed files and the strongest couplings."""
    from forelore.impact.hotspots import hotspots

    emit(in_checkout(hotspots, **options), as_json, _hotspot_lines)


@click.command()
@click.option("--commits", type=int, default=300, show_default=True, help="How many to replay.")
@repo_option
@json_option
def backtest(as_json: bool, **options: Any) -> None:
    """Measure the predictions on this repository's own commits."""
    from forelore.impact.backtest import backtest

    emit(in_checkout(backtest, **options), as_json, _backtest_lines)


def impact_lines(result: "Impact", verbose: bool) -> Iterator[str]:
    if not (asked := result["asked"]):
        return _sections((None, _warnings(result["warnings"])), ("Notes", _notes(result["notes"])))
    subject = _plain(asked[0]["path"]) if len(asked) == 1 else f"these {len(asked)} files"
    files = [
        file
        for rank, file in enumerate(result["files"])
        if verbose
        or (rank < 3 and (result["weak"] or not file["weak"]))
        or file["probability"] >= _NEGLIGIBLE
    ]
    partners = list(_partners(files, len(asked) > 1, verbose))
    is_narrowed, unlisted = (
        result["symbol"] or result["lines"],
        result["test_file_count"] - len(result["tests"]),
    )
    more = [dim(f"  and {counted(unlisted, 'more test file')}")] if unlisted else []
    return _sections(
        (None, _warnings(result["warnings"])),
        (f"Notes on {subject}", _notes(result["notes"])),
        ("Decisions", _decisions(result)),
        ("Tried before, and reverted", _commits(result["reverts"])),
        ("Earlier commits like this task", _commits(result["precedents"])),
        (f"Changes with {subject}", partners) if files else (None, [_alone(result, subject)]),
        ("Its latest commits" if is_narrowed else "Recent fixes", _commits(result["commits"])),
        _users(result, verbose),
        ("Tests", [*_tests(result["tests"], _LONG if verbose else _BRIEF), *more]),
    )


def check_lines(result: "Check", least: Level) -> Iterator[str]:
    if not result["changed"]:
        return iter(["Nothing has changed."])
    (files, summary), several = forgotten(result, least), len(result["changed"]) > 1
    return _sections(
        (None, [*_warnings(result["warnings"]), summary]),
        (
            "Probably forgotten",
            _partners([f for f in files if f["level"] != "Low"], several, False),
        ),
        ("Less likely", _partners([f for f in files if f["level"] == "Low"], several, False)),
        ("Goes back on earlier commits", _reversals(result)),
        ("Rules that may be broken", _broken_rules(result)),
        ("Notes that may be untrue now", _notes(result["stale"])),
        ("Notes on the changed files", _notes(result["notes"])),
        ("Tests to run", _tests(result["tests"], 0)),
    )


def from_here(files: Sequence[str], repo: str | None) -> tuple[str | None, list[str]]:
    """The files' repository, and their paths in it. With `-r`, they start from that one's root."""
    if repo or not files:
        return None, list(files)
    # Here a path that does not exist is a deleted file, and not one to look for elsewhere.
    first, *others = standpoint().shares(file.strip() and str(Path.cwd() / file) for file in files)
    if others:
        inner = max((first, *others), key=lambda share: len(str(share.root)))
        raise ValidationError(
            f"{inner.root} is a repository of its own. Ask about its files separately."
        )
    return first.root, first.files


def _alone(result: "Impact", subject: str) -> str:
    commits = sum(asked["commits"] for asked in result["asked"])
    return f"Nothing else usually changes with {subject} ({counted(commits, 'commit')})."


def _users(result: "Impact", verbose: bool) -> tuple[str, list[str]]:
    if symbol := result["symbol"]:
        title, most = f"Calls to {_plain(symbol['symbol'])}", 20
        rows = [
            _plain(f"{c['path']}:{c['line']} {c['symbol']}") + dim(" (by name only)") * c["guess"]
            for c in symbol["callers"]
        ] or [dim("none found")]
    else:
        title, most, rows = "Used by", _BRIEF, list(map(_plain, result["dependents"] or []))
    return title, [f"  {row}" for row in _first(rows, len(rows) if verbose else most)]


def forgotten(result: "Check", least: Level) -> tuple[list[Partner], str]:
    files = [file for file in result["files"] if at_least(file["level"], least)]
    likely, untested = sum(file["level"] != "Low" for file in files), result["untested"]
    verdict = f"; {likely} more may belong with it" if likely else "; nothing seems forgotten"
    verdict = f"{verdict * bool(likely)}. {untested_line(untested)}" if untested else f"{verdict}."
    return files, f"This change touches {counted(len(result['changed']), 'file')}{verdict}"


def _reversals(result: "Check") -> Iterator[str]:
    for one in result["reversals"]:
        commit = f"{one['commit'][:8]} ({one['date']})"
        yield f"  {_plain(one['path'])} {one['description']} {commit}: {_plain(one['subject'])}"


def _broken_rules(result: "Check") -> Iterator[str]:
    for one in (finding for finding in result["findings"] if finding["kind"] == "rule"):
        origin = dim(f"({_plain(one['subject'])})")
        yield f'  {_plain(one["path"])}:{one["line"]} "{_plain(one["quote"])}" {origin}'


def _hotspot_lines(result: "Hotspots") -> Iterator[str]:
    files = [
        f"  {file['commits']:>5}  {_plain(file['path'])}  {dim('last ' + file['last_changed'])}"
        for file in result["files"]
    ]
    couplings = [
        f"  {pair['together']:>5} of {pair['of']:<4} "
        + "  +  ".join(_first(list(map(_plain, pair["paths"])), 3))
        for pair in result["couplings"]
    ]
    return _sections(
        (None, _warnings(result["warnings"])),
        (f"Most changed in the last {counted(result['commits'], 'commit')}", files or ["  none"]),
        ("Changed together across folders", couplings),
    )


def _backtest_lines(result: "Backtest") -> Iterator[str]:
    rankings = [
        f"  {row['name']:<22}{row['recall_at_5']:>9.3f}{row['mrr']:>7.3f}"
        f"{row['forgotten_at_5']:>13.3f}"
        for row in (result["ranking"], *result["baselines"])
    ]
    levels = [
        f"  {row['level']:<10}{row['answers']:>7}{row['precision']:>16.0%}{row['queries']:>14.0%}"
        for row in result["levels"]
        if row["precision"] is not None
    ]
    bins = [
        f"  {row['low']:>4.0%} to {row['high']:>4.0%}{row['answers']:>9}"
        f"{row['predicted']:>11.0%}{row['actual']:>8.0%}"
        for row in result["calibration"]
    ]
    intro = (
        f"Replayed {counted(result['commits'], 'commit')} of several files since "
        f"{result['since']}, each with only the history before it."
    )
    return _sections(
        (None, [*_warnings(result["warnings"]), intro]),
        (f"{'Ranking':<24} recall@5    MRR  forgotten@5", rankings),
        (f"{'Level':<12}answers  really changed  of questions", levels),
        (
            f"{'Probability':<14}  answers  predicted  actual",
            [*bins, f"  Calibration error (ECE): {result['calibration_error']:.3f}"],
        ),
    )


def _sections(*sections: tuple[str | None, Iterable[str]]) -> Iterator[str]:
    filled = [(title, rows) for title, lines in sections if (rows := list(lines))]
    for at, (title, rows) in enumerate(filled):
        yield from [""] if at else []
        yield from [bold(title)] if title else []
        yield from rows


def _warnings(warnings: Iterable[str]) -> list[str]:
    return [click.style(_plain(warning), fg="yellow") for warning in warnings]


def _partners(files: Sequence[Partner], several: bool, verbose: bool) -> Iterator[str]:
    width, indent = min(max((len(file["path"]) for file in files), default=0), 56), " " * 17
    for file in files:
        level = click.style(f"{file['level']:<8}", fg=_COLOURS[file["level"]])
        path, why = _plain(file["path"]).ljust(width), dim(_plain(evidence(file, several)))
        yield f"  {level} {file['probability']:>4.0%}  {path}  {why}"
        shown = None if verbose else int(at_least(file["level"], "High"))
        for example in file["examples"][:shown]:
            subject = one_line(example["subject"], 60)
            yield indent + dim(f"{example['commit'][:8]} {example['date']} {subject}")
        yield from _notes(file["notes"], indent)


def _decisions(result: "Impact") -> Iterator[str]:
    for one in result["decisions"]:
        origin = dim(f"({_plain(one['citation'])})")
        yield f'  "{one_line(one["text"], 400)}" {origin}'


def _commits(commits: "Iterable[Example | Similar]") -> Iterator[str]:
    for one in commits:
        yield f"  {one['commit'][:8]} {dim(one['date'])} {one_line(one['subject'], 100)}"
        yield from (f"    {_plain(path)}" for path in cast("Similar", one).get("files", ()))


def _notes(notes: Iterable[Memory], indent: str = "  ") -> Iterator[str]:
    for note in notes:
        origin = dim(f"({day(note['valid_from'])}, {_plain(note['id'])})")
        yield f'{indent}"{one_line(note["content"], 400)}" {origin}'
        if caveat := "; ".join(doubts(note)):
            yield f"{indent}  {click.style(_plain(caveat), fg='yellow')}"


def _tests(files: Iterable[TestFile], most: int) -> Iterator[str]:
    for file in files:
        size = f"{counted(file['count'], 'test')}, " if file["count"] else ""
        yield f"  {_plain(file['path'])}  {dim(size + _FOUND_BY[file['found_by']])}"
        intents = [one_line(intent, 110) for intent in file["intents"]]
        yield from (f"    {row}" for row in _first(intents, most, file["count"]) if most)
        yield from [f"    {dim('$')} {_plain(file['command'])}"] if file["command"] else []


def _first(rows: list[str], most: int, total: int = 0) -> list[str]:
    rest = max(total, len(rows)) - len(rows[:most])
    return [*rows[:most], dim(f"and {rest} more")] if rest else rows


def _plain(text: str) -> str:
    return one_line(text, _LONG)
