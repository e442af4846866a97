"""`impact`: which files are meant, and what usually changes with them."""

import os
from pathlib import Path
from typing import Annotated, NamedTuple

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.git.checkout import Checkout, open_checkout, relative_paths
from forelore.git.files import is_source
from forelore.git.ignore import IGNORE_FILE, IgnoreRules
from forelore.git.patches import Lines
from forelore.git.subjects import kind_of
from forelore.impact.asked import files_meant, likeliest_file, lines_meant
from forelore.impact.dependents import (
    SymbolLinks,
    calls_to,
    is_quick_to_search,
    mark_hidden,
    tests_among,
    tests_of_symbols,
    uses_of,
)
from forelore.impact.history.features import DEPTH
from forelore.impact.history.predictor import MOST_ASKED, Forecast
from forelore.impact.history.timeline import RECENT
from forelore.impact.radius import (
    WAIT,
    Coverage,
    Example,
    Listed,
    Partner,
    Radius,
    TestFile,
    Wait,
    coverage_of,
    git_checkout,
    open_radius,
)
from forelore.limits import MAX_CONTENT, FilePath, Files, Name, RepoName, Text
from forelore.memory.shared.folder import warnings_in
from forelore.operation import operation
from forelore.records import Memory
from forelore.text import shorten

_TEST_FILES = 5
_THIN = 3
_COMMITS, _LOOKED_AT = 3, 30
_WITH_DECISIONS = 10
_ONE_FILE = "Lines belong to one file. Name just that file."


class Asked(TypedDict):
    path: str
    commits: int
    """How many of its commits have been read. The answer rests on the last 200 at most."""


class Similar(Example):
    files: list[str]
    probability: float
    """That the task changes half of those files, and at least two."""


class Decision(TypedDict):
    id: str
    citation: str
    text: str


class Narrowed(NamedTuple):
    forecast: Forecast
    remarks: dict[str, str]
    precedents: list[Similar]
    reverts: list[Example]
    commits: list[Example]
    symbols: list[str]


class Span(TypedDict):
    line: int
    end_line: int
    symbols: list[str]
    """Those that the lines are in."""


class Impact(TypedDict):
    root: str
    """The checkout that all paths start from: a submodule's own, for files inside one."""
    asked: list[Asked]
    weak: bool
    """No asked file has a history, so the answer is a guess from folders and names."""
    files: list[Partner]
    precedents: list[Similar]
    """With a task: the one or two earlier commits that are most like it."""
    reverts: list[Example]
    """With a task: a revert of work like it, unless that was done again."""
    commits: list[Example]
    """The latest commits of the symbol or lines, or else the files' recent fixes and reverts."""
    decisions: list[Decision]
    """Passages of current decision records that name an asked file or one of its symbols."""
    tests: list[TestFile]
    test_file_count: int
    """How many were found, listed or not."""
    dependents: list[str] | None
    """The files that import or call an asked one; `None` if they were not looked for."""
    symbol: SymbolLinks | None
    lines: Span | None
    notes: list[Memory]
    """The notes on the asked files themselves."""
    history: Coverage
    warnings: list[str]


@operation(
    "read", reads_files=True, words="blast radius coupled co-change related files affected break"
)
def impact(
    ctx: Context,
    files: Files | None = None,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    symbol: Annotated[str, Text(500)] | None = None,
    lines: Annotated[str, Text(40)] | None = None,
    task: Annotated[str, Text(MAX_CONTENT)] | None = None,
    dependents: bool | None = None,
    limit: Listed = 10,
    wait: Wait = WAIT,
) -> Impact:
    """Before editing files: which others usually change with them, what their tests promise, and
    the notes on them.

    Paths are absolute or start from the repository's root. `symbol` narrows the answer to one
    function or class of a single file, and `lines`, such as `12-20`, to those. `task` says what is
    to be done, which sharpens the answer and adds earlier commits like it. With a symbol or a task,
    `files` may be left out. `dependents` searches the code for the files that use these, which by
    default is done only where history has little to say and the search is quick. `wait` is the
    seconds that may go to reading history that has not been read before.
    """
    if lines and symbol:
        raise ValidationError("Give lines or a symbol, not both.")
    if lines and len(files or ()) != 1:
        raise ValidationError(_ONE_FILE)
    place = Place(workspace, repo, repo_root)
    checkout = git_checkout(ctx, place)
    if given := relative_paths(checkout, files or []):
        checkout, given = _innermost(ctx, checkout, given)
    elif symbol:
        given = [_home_of(ctx, checkout, symbol)]
    elif not task:
        raise ValidationError("files is empty. Name at least one file, a symbol or a task.")
    with open_radius(ctx, checkout, checkout.head, wait, place) as radius:
        return _impact(radius, given, symbol, lines, task or "", dependents, limit)


def _impact(
    radius: Radius,
    given: list[str],
    symbol: str | None,
    lines: str | None,
    task: str,
    dependents: bool | None,
    limit: int,
) -> Impact:
    ctx, checkout, predictor = radius.ctx, radius.checkout, radius.predictor
    paths, warnings = files_meant(predictor, given) if given else likeliest_file(predictor, task)
    rules = IgnoreRules(checkout.root, IGNORE_FILE)
    if ignored := [path for path in paths if rules.ignores(path)]:
        warnings.append(f"{shorten(', '.join(ignored), 200)}: left out by {IGNORE_FILE}.")
        paths, symbol, lines = [path for path in paths if path not in ignored], None, None
    if symbol and len(paths) > 1:
        raise ValidationError("A symbol belongs to one file. Name just that file.")
    span = _span(radius, paths, lines) if lines else None
    forecast = predictor.forecast(paths)
    if dependents is None:
        thin = max(forecast.commits.values(), default=_THIN) < _THIN
        dependents = thin and not symbol and is_quick_to_search(checkout)
    callers, users, truncated = uses_of(ctx, checkout, paths, symbol, dependents)
    narrowed = Narrowed(forecast, {}, [], [], [], [])
    if callers or span or task:
        name = callers["symbol"] if callers else ""
        narrowed = _narrowed(radius, forecast, paths, name, span, task)
    forecast = narrowed.forecast
    partners = radius.partners(forecast.predictions[:limit], narrowed.remarks)
    tests = radius.tests(paths[:MOST_ASKED], forecast)
    mark_hidden(ctx, checkout, partners)
    if truncated:
        warnings.append("There may be more callers: not all of the code was searched.")
    tests |= {path: "calls" for path in tests_among(users or []) if path not in tests}
    if symbols := narrowed.symbols:
        calls = callers["callers"] if callers else calls_to(ctx, checkout, paths[0], symbols)
        test_files = tests_of_symbols(radius, paths[0], symbols, calls, tests)
    else:
        test_files = [
            radius.test_file(*test, task=task) for test in list(tests.items())[:_TEST_FILES]
        ]
    notes = radius.notes([*paths, *ignored], partners, callers["symbol"] if callers else None)
    history, gaps = coverage_of(radius.predictor, forecast.unsearched)
    new = [path for path, count in forecast.commits.items() if not count]
    weak = bool(new) and len(new) == len(forecast.commits)
    if weak and checkout.head and not gaps:
        warnings.append("No history of its own yet: this is a weak guess from folder and name.")
    return Impact(
        root=str(checkout.root),
        asked=[Asked(path=path, commits=forecast.commits.get(path, 0)) for path in paths],
        weak=weak,
        files=partners,
        precedents=narrowed.precedents,
        reverts=narrowed.reverts,
        commits=narrowed.commits if callers or span else _recent_fixes(radius, forecast),
        decisions=radius.if_reachable(lambda: _decisions(radius, paths)) or [],
        tests=test_files,
        test_file_count=len(test_files if symbols else tests),
        dependents=users,
        symbol=callers,
        lines=Span(line=span[0], end_line=span[1], symbols=symbols) if span else None,
        notes=radius.notes_within(paths[0], symbols) if span else notes,
        history=history,
        warnings=warnings + gaps + warnings_in(ctx, checkout) + radius.warnings,
    )


def _span(radius: Radius, paths: list[str], lines: str) -> Lines:
    if len(paths) > 1:
        raise ValidationError(_ONE_FILE)
    content = radius.predictor.work_tree.read(paths[0])
    if content is None or not is_source(content):
        raise ValidationError(f"{paths[0]} is no text file of up to 2 MB, so it has no lines.")
    return lines_meant(paths[0], content, lines)


def _narrowed(
    radius: Radius, forecast: Forecast, paths: list[str], symbol: str, span: Lines | None, task: str
) -> Narrowed:
    from forelore.impact.focus import Focus
    from forelore.impact.history.likeness import Likeness
    from forelore.impact.lines import LineHistory
    from forelore.impact.precedents import precedents
    from forelore.impact.setbacks import setbacks
    from forelore.impact.work import MOST_FOCUSED, Work

    predictor = radius.predictor
    foci = [Focus(radius.ctx, LineHistory(predictor, path, DEPTH)) for path in paths[:MOST_FOCUSED]]
    if span:
        foci = [foci[0].on_present(span)]
    else:
        foci = [one.on_symbol(symbol) if symbol else one.named_in(task) for one in foci]
    likeness = Likeness(radius.timeline, task) if task else None
    work, remarks = Work(predictor, forecast, foci, likeness), {}
    forecast = work.forecast_for("underway")
    if (symbol or span) and (own := work.by_own_commits(forecast)):
        where = f"to {symbol}" if symbol else "around these lines"
        forecast, remarks = own, {paths[0]: f"counting only those {where}"}
    similar = precedents(predictor, likeness) if likeness else []
    latest = foci[0].commits[:_COMMITS] if symbol or span else []
    reverts = [radius.timeline.ids[at] for at in setbacks(likeness)][:1] if likeness else []
    said = radius.examples([*(one.commit for one in similar), *reverts, *latest])
    return Narrowed(
        forecast,
        remarks,
        [
            Similar(**said[one.commit], files=one.files, probability=round(one.chance, 3))
            for one in similar
            if one.commit in said
        ],
        [said[commit] for commit in reverts if commit in said],
        [said[commit] for commit in latest if commit in said],
        [one.qualname for one in foci[0].symbols] if span else list(filter(None, [symbol])),
    )


def _recent_fixes(radius: Radius, forecast: Forecast) -> list[Example]:
    timeline = radius.timeline
    latest = timeline.commits_of_any((one.file for one in forecast.questions), _LOOKED_AT)
    ids = [
        timeline.ids[at]
        for at in latest
        if timeline.latest - timeline.times[at] < RECENT and kind_of(timeline.subjects[at]) == "fix"
    ]
    return list(radius.examples(ids[:_COMMITS]).values())


def _decisions(radius: Radius, paths: list[str]) -> list[Decision]:
    """One passage of each record."""
    from forelore.knowledge.decisions import decisions_on

    found: dict[str, Decision] = {}
    for path in paths[:_WITH_DECISIONS]:
        for one in decisions_on(radius.ctx, radius.checkout, path):
            found.setdefault(one.path, Decision(id=one.id, citation=one.citation, text=one.text))
    return list(found.values())[:_COMMITS]


def _home_of(ctx: Context, checkout: Checkout, symbol: str) -> str:
    from forelore.code.lookup import find_symbol
    from forelore.memory.anchors import open_snapshot

    with open_snapshot(ctx, checkout) as snapshot:
        return find_symbol(snapshot, symbol).path


def _innermost(ctx: Context, checkout: Checkout, paths: list[str]) -> tuple[Checkout, list[str]]:
    """A file in a submodule has its history there, so that is where the question goes."""
    roots = {_holder(checkout.root, path) for path in paths}
    if len(roots) > 1:
        inner = max(roots, key=len)
        raise ValidationError(
            f"{inner} is a repository of its own. Ask about its files separately."
        )
    if folder := roots.pop():
        nested = open_checkout(ctx.path(checkout.root / folder))
        return nested, [path.removeprefix(f"{folder}/") for path in paths]
    return checkout, paths


def _holder(root: Path, path: str) -> str:
    while path := path.rpartition("/")[0]:
        if os.path.lexists(f"{root}/{path}/.git"):
            break
    return path
