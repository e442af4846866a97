"""The blast radius of some files."""

from collections.abc import Callable
from typing import Annotated

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.git.checkout import Checkout
from forelore.impact.dependents import (
    SymbolLinks,
    is_quick_to_search,
    mark_hidden,
    tests_among,
    tests_of_symbol,
    uses_of,
)
from forelore.impact.history.predictor import MOST_ASKED, Forecast, Predictor
from forelore.impact.history.releases import Sorted
from forelore.impact.radius import (
    MOST_LISTED,
    WAIT,
    Coverage,
    Partner,
    TestFile,
    coverage_of,
    git_checkout,
    innermost,
    open_radius,
    relative_paths,
    resolve,
)
from forelore.limits import Between, FilePath, Name, RepoName, Text
from forelore.operation import operation
from forelore.records import Memory

_TEST_FILES = 5
_THIN = 3


class Asked(TypedDict):
    path: str
    commits: int
    """How many of its commits have been read. The answer rests on the last 200 at most."""


class Impact(TypedDict):
    root: str
    """The checkout that all paths start from: a submodule's own, for files inside one."""
    asked: list[Asked]
    weak: bool
    """No asked file has a history, so the answer is a guess from folders and names."""
    files: list[Partner]
    tests: list[TestFile]
    dependents: list[str] | None
    """The files that import or call an asked one; `None` if they were not looked for."""
    symbol: SymbolLinks | None
    notes: list[Memory]
    """The notes on the asked files themselves."""
    history: Coverage
    warnings: list[str]


@operation("read", local=True, words="blast radius coupled co-change related files affected break")
def impact(
    ctx: Context,
    files: list[FilePath],
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    symbol: Annotated[str, Text(500)] | None = None,
    dependents: bool | None = None,
    limit: Annotated[int, Between(1, MOST_LISTED)] = 10,
    wait: float = WAIT,
) -> Impact:
    """Before editing files: which others usually change with them, what their tests promise, and
    the notes on them.

    Paths are absolute or start from the repository's root. `symbol` narrows the answer to one
    function or class of a single file. `dependents` searches the code for the files that use these,
    which by default is done only where history has little to say and the search is quick.
    `wait` is the seconds that may go to reading history that has not been read before.
    """
    symbol = symbol or ""
    checkout = git_checkout(ctx, Place(repo=repo, root=repo_root))
    if not (given := relative_paths(checkout, files)):
        raise ValidationError("files is empty. Name at least one file.")
    checkout, given = innermost(ctx, checkout, given)
    return impact_in(
        ctx,
        checkout,
        given,
        workspace=workspace,
        symbol=symbol,
        dependents=dependents,
        limit=limit,
        wait=wait,
    )


def impact_in(
    ctx: Context,
    checkout: Checkout,
    given: list[str],
    *,
    head: str | None = None,
    narrow: Callable[[Predictor, Forecast], Sorted] | None = None,
    workspace: str | None = None,
    symbol: str = "",
    dependents: bool | None,
    limit: int,
    wait: float,
) -> Impact:
    """History is read up to `head`, and `narrow` leaves some of its commits out."""
    with open_radius(ctx, checkout, head or checkout.head, wait) as radius:
        paths, warnings = resolve(radius.predictor, given)
        if symbol and len(paths) > 1:
            raise ValidationError("A symbol belongs to one file. Name just that file.")
        forecast = radius.predictor.forecast(paths)
        forecast, remarks = narrow(radius.predictor, forecast) if narrow else Sorted(forecast, {})
        partners = radius.partners(forecast.predictions[:limit])
        add_remarks(partners, remarks)
        tests = radius.tests(paths[:MOST_ASKED], forecast)
        if dependents is None:
            thin = max(forecast.commits.values(), default=_THIN) < _THIN
            dependents = thin and not symbol and is_quick_to_search(checkout)
        mark_hidden(ctx, checkout, partners)
        callers, users, truncated = uses_of(ctx, checkout, paths, symbol, dependents)
        if truncated:
            warnings.append("There may be more callers: not all of the code was searched.")
        tests |= {path: "calls" for path in tests_among(users or []) if path not in tests}
        if callers:
            test_files = tests_of_symbol(radius, callers, tests)
        else:
            test_files = [radius.test_file(*test) for test in list(tests.items())[:_TEST_FILES]]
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
            tests=test_files,
            dependents=users,
            symbol=callers,
            notes=radius.notes(paths, partners, workspace, callers["symbol"] if callers else None),
            history=history,
            warnings=warnings + gaps + radius.warnings,
        )


def add_remarks(partners: list[Partner], remarks: dict[str, str]) -> None:
    """Say which commits were left out of the counts."""
    for partner in partners:
        if partner["together"] and partner["via"] in remarks:
            partner["reason"] += f", {remarks[partner['via']]}"
