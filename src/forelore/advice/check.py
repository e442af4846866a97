"""Checking a change for what it has probably left out."""

from typing import Annotated

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.advice.findings import Finding, already_stale, findings_of
from forelore.code.subjects import tests_of
from forelore.code.tests import may_hold_tests
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.git import changes
from forelore.git.changes import ChangeSet
from forelore.git.checkout import Checkout, is_partial, relative_paths
from forelore.git.ignore import excluded
from forelore.git.revisions import Range, Span
from forelore.impact import dependents
from forelore.impact.gaps import Gaps
from forelore.impact.history.predictor import MOST_ASKED, Forecast
from forelore.impact.history.releases import Sorted, by_kind
from forelore.impact.history.scores import Prediction
from forelore.impact.radius import (
    WAIT,
    Coverage,
    Example,
    FoundBy,
    Listed,
    Partner,
    Radius,
    TestFile,
    Wait,
    coverage_of,
    git_checkout,
    left_unasked,
    open_radius,
)
from forelore.limits import MAX_CONTENT, FilePath, Files, Name, RepoName, Text
from forelore.memory.shared.folder import warnings_in
from forelore.operation import operation
from forelore.records import Memory

_LISTED = 10
_TEST_FILES = 20
_PARTIAL = "This is a partial clone, so lines are compared only where it has the earlier code."


class Untested(TypedDict):
    """Of the last `of` commits like the change, `tested` changed a test."""

    tested: int
    of: int
    kind: str
    probability: float


class Reversed(Example):
    """A fix or a revert that the change goes back on."""

    path: str
    description: str


class Check(TypedDict):
    root: str
    changed: list[str]
    files: list[Partner]
    """Files that the change leaves alone although they often go with it, likeliest first. Only
    those that are worth a warning have a level above Low."""
    untested: Untested | None
    """Set if the change has no test, where changes like it nearly always do."""
    reversals: list[Reversed]
    tests: list[TestFile]
    notes: list[Memory]
    """The other notes on the changed files."""
    stale: list[Memory]
    """Memories that the change may have made untrue. Their `anchors` say what it did."""
    findings: list[Finding]
    """What of all this a reviewer should hear, and rules that may be broken, by file and line."""
    history: Coverage
    warnings: list[str]


@operation(
    "read", reads_files=True, words="forgotten missed files before commit finish review diff pull"
)
def check(
    ctx: Context,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    staged: bool = False,
    range: Range | None = None,  # noqa: A002 - the option's name everywhere else
    files: Files | None = None,
    task: Annotated[str, Text(MAX_CONTENT)] | None = None,
    limit: Listed = _LISTED,
    wait: Wait = WAIT,
) -> Check:
    """Before finishing: which files the change probably forgot, the tests to run, the notes that
    apply, and the memories that it may have made untrue.

    The change is everything uncommitted, or only what is `staged`, or a `range` such as
    `main...HEAD`. With `files`, it is those files, whether or not they have been committed since;
    other uncommitted files are then not looked into, but are not called forgotten either. Nor is
    a file that an earlier commit of the branch has changed. `task` says what the change is for.
    """
    place = Place(workspace, repo, repo_root)
    checkout = git_checkout(ctx, place)
    asked = _change(checkout, staged, range)
    paths = relative_paths(checkout, files) if files is not None else asked.paths
    whole = asked if asked.after else changes.on_branch(checkout, asked)
    with open_radius(ctx, checkout, whole.before, wait, place) as radius:
        result = check_change(radius, whole, paths, asked.spans, task=task or "", limit=limit)
    known = {note["id"] for note in result["stale"]}
    result["stale"] += [
        one for one in already_stale(ctx, checkout, paths) if one["id"] not in known
    ]
    result["findings"] = findings_of(ctx, checkout, asked if files is None else whole, result)
    result["warnings"] += [_PARTIAL] if asked.after and is_partial(checkout) else []
    result["warnings"] += warnings_in(ctx, checkout, tying=paths)
    return result


def check_change(
    radius: Radius,
    change: ChangeSet,
    paths: list[str],
    spans: list[Span],
    *,
    task: str = "",
    limit: int = _LISTED,
    brief: bool = False,
) -> Check:
    """Look into `paths`. Nothing in the change counts as forgotten, and only its parts in `spans`
    are asked what notes they have made untrue. A `brief` check, as at an agent's stop, has only
    what is missing or stale."""
    ctx, checkout, predictor = radius.ctx, radius.checkout, radius.predictor
    touched = {path: earlier for _, path, earlier in change.changes}
    left_out = excluded(checkout, paths)
    # History knows a renamed file by its old name.
    known_as = [touched.get(path) or path for path in paths if path not in left_out]
    done = {*touched, *touched.values()}

    def judge(asked: list[str]) -> tuple[Sorted, Gaps, list[Prediction]]:
        found = _by_kind(radius, predictor.forecast(asked), change, done)
        gaps = Gaps(ctx, predictor, found.forecast, change, task)
        return found, gaps, gaps.warnings() if brief else gaps.ranked()

    (forecast, remarks), gaps, missed = judge(known_as)
    # Comparing contents takes time, which is spent only to take a warning back.
    if any(one.level != "Low" for one in missed):
        sides = changes.contents(checkout, change, set(paths))
        if idle := {p for p, both in sides.items() if predictor.is_idle(forecast, p, *both)}:
            (forecast, remarks), gaps, missed = judge([p for p in known_as if p not in idle])
    partners = radius.partners(missed[:limit], remarks, details=not brief)
    dependents.mark_hidden(ctx, checkout, partners)
    kept = [] if brief else [path for path in paths if path not in left_out][:MOST_ASKED]
    tests = _changed_tests(radius, kept)
    tests |= {p: how for p, how in radius.tests(kept, forecast).items() if kept and p not in tests}
    stale = _stale(radius, [*paths, *known_as], change, spans)
    notes, shown = radius.notes([] if brief else paths, partners), {note["id"] for note in stale}
    history, warnings = coverage_of(predictor, forecast.unsearched)
    warnings += left_unasked(len(known_as))
    if len(tests) > _TEST_FILES:
        warnings.append(f"Only {_TEST_FILES} of {len(tests)} test files are listed.")
    if change.after == "" and partners:
        _mark_unstaged(checkout, partners)
    return Check(
        root=str(checkout.root),
        changed=paths,
        files=partners,
        untested=_untested(gaps),
        reversals=[] if brief else _reversed(radius, gaps),
        tests=[_to_run(radius, gaps, *test) for test in list(tests.items())[:_TEST_FILES]],
        notes=[note for note in notes if note["id"] not in shown],
        stale=stale,
        findings=[],
        history=history,
        warnings=warnings + radius.warnings,
    )


def _change(checkout: Checkout, staged: bool, spelled: str | None) -> ChangeSet:
    if staged and spelled:
        raise ValidationError("Check either what is staged or a range, not both.")
    if spelled:
        return changes.in_range(checkout, spelled)
    return changes.staged(checkout) if staged else changes.uncommitted(checkout)


def _by_kind(radius: Radius, forecast: Forecast, change: ChangeSet, done: set[str]) -> Sorted:
    names = {earlier or path: path for kind, path, earlier in change.changes if kind in "MR"}
    return by_kind(radius.predictor, forecast, done, names, change.after)


def _untested(gaps: Gaps) -> Untested | None:
    if not (habit := gaps.missing_tests()):
        return None
    return Untested(
        tested=habit.tested, of=habit.of, kind=habit.kind, probability=round(habit.chance, 3)
    )


def _reversed(radius: Radius, gaps: Gaps) -> list[Reversed]:
    found = gaps.reversals()
    said = radius.examples([one.commit for _, one in found])
    return [
        Reversed(**said[one.commit], path=path, description=one.description)
        for path, one in found
        if one.commit in said
    ]


def _to_run(radius: Radius, gaps: Gaps, path: str, found_by: FoundBy) -> TestFile:
    """Those of the changed symbols, if the file has any and was not changed itself."""
    about = [
        found.test
        for focus in (gaps.foci if found_by != "changed" else ())
        for found in tests_of(radius.intents, path, [s.qualname for s in focus.symbols], focus.path)
    ]
    return radius.test_file(path, found_by, list(dict.fromkeys(about)) or None)


def _changed_tests(radius: Radius, paths: list[str]) -> dict[str, FoundBy]:
    root = radius.checkout.root
    return {path: "changed" for path in paths if may_hold_tests(path) and (root / path).is_file()}


def _mark_unstaged(checkout: Checkout, partners: list[Partner]) -> None:
    edited = changes.unstaged(checkout, [partner["path"] for partner in partners])
    for partner in partners:
        if partner["path"] in edited:
            partner["reason"] += "; edited, but not staged"


def _stale(radius: Radius, paths: list[str], change: ChangeSet, spans: list[Span]) -> list[Memory]:
    if not paths or not radius.has_notes:
        return []
    from forelore.memory.stale import affected_by

    renames = {earlier: path for kind, path, earlier in change.changes if kind == "R"}
    found = {
        note["id"]: note
        for span in reversed(spans)
        for note in affected_by(radius.ctx, radius.checkout, radius.place, span, paths, renames)
    }
    # A commit's message is history, which no later change makes untrue.
    return [note for note in found.values() if note["provenance"]["kind"] != "commit"]
