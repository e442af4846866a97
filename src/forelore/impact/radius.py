"""What `impact` and `check` share: the partners of some files, their tests and their notes."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

import apsw
from typing_extensions import TypedDict

from forelore import sqlite_file
from forelore.access.place import Place
from forelore.access.repositories import require_checkout
from forelore.code.paths import name_of
from forelore.code.tests import SCHEMA, Intents, may_hold_tests, tests_named_after
from forelore.context import Context
from forelore.errors import NotFoundError, UnavailableError, ValidationError
from forelore.git.cache import discard, open_cache
from forelore.git.checkout import Checkout, open_checkout
from forelore.git.ignore import excluded
from forelore.impact.history import index as history_index
from forelore.impact.history.predictor import MOST_ASKED, Forecast, Predictor
from forelore.impact.history.scores import Level, Prediction
from forelore.impact.history.timeline import is_noise
from forelore.limits import check_range
from forelore.records import Memory
from forelore.text import LATEST_TIME, counted, day, shorten

WAIT = 0.6
"""Seconds that a call spends reading new history before it answers from what it has."""
MOST_LISTED = 50
_EXAMPLES = 3
_IMPORTED = 3
_INTENTS = 40
_PARTNER_INTENTS = 10
_LIKELY_TEST = 0.1

FoundBy = Literal["changed", "inline", "name", "calls", "history"]

MOST_FILES = 5_000
_FROM_FOLDER = 10


class Example(TypedDict):
    commit: str
    date: str
    subject: str


class Partner(TypedDict):
    """A file that may have to change too."""

    path: str
    probability: float
    level: Level
    together: int
    """How many of the last `of` commits of the file `via` touched this one too."""
    of: int
    via: str
    reason: str
    examples: list[Example]
    weak: bool
    """They have never changed together: it is a guess from names, folders and recent work."""
    hidden: bool
    """They change together although neither imports or calls the other."""
    tests: list[str]
    """What it promises, if it is a test."""
    notes: list[Memory]


class TestFile(TypedDict):
    path: str
    found_by: FoundBy
    count: int
    intents: list[str]


class Coverage(TypedDict):
    """How much history an answer rests on."""

    commits: int
    complete: bool
    shallow: bool


class Radius:
    def __init__(self, ctx: Context, predictor: Predictor, intents: Intents) -> None:
        self.warnings: list[str] = []
        self.ctx, self.predictor, self.intents = ctx, predictor, intents
        self.checkout = predictor.index.checkout
        self.timeline = predictor.timeline

    def partners(self, predictions: Sequence[Prediction]) -> list[Partner]:
        ids = sorted({commit for p in predictions for commit in p.candidate.commits[:_EXAMPLES]})
        examples = {
            c.id: Example(commit=c.id[:12], date=date_of(c.time), subject=shorten(c.subject, 120))
            for c in self.predictor.index.commits(ids)
        }
        return [self._partner(prediction, examples) for prediction in predictions]

    def _partner(self, prediction: Prediction, examples: Mapping[str, Example]) -> Partner:
        path, shared = self.predictor.path_of(prediction), prediction.candidate.commits
        promising = may_hold_tests(path) and prediction.probability >= _LIKELY_TEST
        intents = self.intents.of(path) if promising else []
        return Partner(
            path=path,
            probability=round(prediction.probability, 3),
            level=prediction.level,
            together=len(shared),
            of=len(prediction.question.changes),
            via=self.timeline.paths[prediction.question.file],
            reason=_reason(prediction, self.predictor.history.finished),
            examples=[examples[commit] for commit in shared[:_EXAMPLES]],
            weak=not shared,
            hidden=False,
            tests=[intent.title for intent in intents[:_PARTNER_INTENTS]],
            notes=[],
        )

    def tests(self, paths: Iterable[str], forecast: Forecast) -> dict[str, FoundBy]:
        """The test files of `paths`, surest first."""
        found: dict[str, FoundBy] = {}
        for path in paths:
            if path.endswith(".rs") and not name_of(path).is_test and self.intents.of(path):
                found[path] = "inline"
            word = max(name_of(path).words, key=len, default="")
            known = (self.timeline.paths[file] for file in forecast.scene.named(word, 500))
            for test in tests_named_after(self.checkout.root, path, known):
                # A namesake in a test folder with no test in it is a fixture.
                if test.rpartition("/")[2] != path.rpartition("/")[2] or self.intents.of(test):
                    found.setdefault(test, "name")
        for prediction in forecast.predictions:
            path = self.predictor.path_of(prediction)
            likely = (
                prediction.probability >= _LIKELY_TEST and len(prediction.candidate.commits) > 1
            )
            if likely and may_hold_tests(path):
                found.setdefault(path, "history")
        left_out = excluded(self.checkout, found)
        return {path: how for path, how in found.items() if path not in left_out}

    def test_file(self, path: str, found_by: FoundBy, naming: str | None = None) -> TestFile:
        titles = [intent.title for intent in self.intents.of(path, naming=naming)]
        return TestFile(path=path, found_by=found_by, count=len(titles), intents=titles[:_INTENTS])

    def notes(
        self,
        paths: Sequence[str],
        partners: Sequence[Partner],
        workspace: str | None,
        symbol: str | None = None,
    ) -> list[Memory]:
        """The notes on `paths`. Each partner is given its own.

        A busy file has dozens of imported commits and passages. Only the newest few on `paths`
        are listed; `recall` finds the rest.
        """
        if not self.ctx.has_store:
            return []
        from forelore.memory.notes import notes_for

        def on(wanted: Sequence[str], only: str | None) -> dict[str, list[Memory]]:
            imported_on = [path for path in paths[:MOST_ASKED] if path.isprintable()]
            return notes_for(
                self.ctx,
                self.checkout,
                wanted,
                place=Place(workspace),
                symbol=only,
                imported_on=imported_on,
            )

        found: dict[str, list[Memory]] = {}
        with self.without_memory_if_unreachable():
            found = on([*paths, *(partner["path"] for partner in partners)], None)
            if symbol and found:
                own = on(paths, symbol)
                found |= {path: own.get(path, []) for path in paths}
        for partner in partners:
            partner["notes"] = [n for n in found.get(partner["path"], []) if not _is_imported(n)]
        notes = {note["id"]: note for path in paths for note in found.get(path, [])}.values()
        imported = [n for n in notes if _is_imported(n) and n["provenance"]["kind"] != "rules"]
        return [note for note in notes if not _is_imported(note)] + imported[:_IMPORTED]

    @contextmanager
    def without_memory_if_unreachable(self) -> Iterator[None]:
        """History is local, so a team server that is down must not block every commit."""
        try:
            yield
        except UnavailableError as error:
            if not self.ctx.remote:
                raise
            self.warnings = [f"Notes are left out. {error}"]


def git_checkout(ctx: Context, place: Place) -> Checkout:
    checkout = require_checkout(ctx, place)
    if checkout.common_dir is None:
        raise NotFoundError(checkout.no_history)
    return checkout


@contextmanager
def open_index(ctx: Context, checkout: Checkout) -> Iterator[history_index.Index]:
    schema = f"{history_index.SCHEMA}; {SCHEMA}"
    cache = open_cache(checkout, ctx.settings.cache_dir, ctx.cache_key, "history", schema)
    path = cache.filename
    try:
        with closing(cache):
            yield history_index.Index(checkout, cache)
    except apsw.CorruptError as error:
        discard(path)
        raise UnavailableError("A cache was damaged and has been reset. Try again.") from error
    except apsw.Error as error:
        raise sqlite_file.explain(error, path) or error from error


@contextmanager
def open_radius(
    ctx: Context, checkout: Checkout, head: str | None, wait: float
) -> Iterator["Radius"]:
    check_range("wait", wait, 0.0, 3600.0)
    with open_index(ctx, checkout) as index:
        yield Radius(ctx, Predictor(index, head, wait), Intents(checkout.root, index.cache))


def coverage_of(predictor: Predictor, unsearched: Sequence[str] = ()) -> tuple[Coverage, list[str]]:
    """With the warnings that go with it."""
    commits, shallow, warnings = len(predictor.timeline), bool(predictor.index.cut), []
    if predictor.head is None:
        warnings.append("The repository has no commits yet, so there is no history to learn from.")
    if shallow:
        warnings.append(
            f"This is a shallow clone: its history is cut after {counted(commits, 'commit')}. "
            "Run 'git fetch --unshallow' for a full answer."
        )
    if not predictor.history.finished:
        warnings.append(
            f"Only the last {commits:,} commits are read so far; the next call goes on."
        )
    elif unsearched:
        warnings.append(
            f"Older history of {shorten(', '.join(unsearched), 200)} is still being searched; "
            "the next call goes on."
        )
    complete = predictor.history.finished and not unsearched and not shallow
    return Coverage(commits=commits, complete=complete, shallow=shallow), warnings


def date_of(moment: int) -> str:
    return day(min(max(moment, 0), LATEST_TIME))


def relative_paths(checkout: Checkout, files: Sequence[str]) -> list[str]:
    # File names need not be valid Unicode, so these are not checked as text.
    if not isinstance(files, list | tuple) or not all(isinstance(f, str | Path) for f in files):
        raise ValidationError("files must be a list of paths.")
    if len(files) > MOST_FILES:
        raise ValidationError(f"files has {len(files):,} items; the limit is {MOST_FILES:,}.")
    return list(dict.fromkeys(map(checkout.relative, files)))


def innermost(ctx: Context, checkout: Checkout, paths: list[str]) -> tuple[Checkout, list[str]]:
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


def resolve(predictor: Predictor, paths: Sequence[str]) -> tuple[list[str], list[str]]:
    """The files meant, and a warning for each path that was not simply a tracked file."""
    files, warnings = [], []
    for path in paths:
        meant, warning = _resolve(predictor, path)
        files += meant
        warnings += [warning] if warning else []
    files = list(dict.fromkeys(files))
    if len(files) > MOST_ASKED:
        warnings.append(f"Only {MOST_ASKED} of the {len(files):,} files were looked into.")
    return files, warnings


def _is_imported(note: Memory) -> bool:
    return bool(note["document"]) and not note["pinned"]


def _reason(prediction: Prediction, all_read: bool) -> str:
    together, of = len(prediction.candidate.commits), len(prediction.question.changes)
    whole = counted(of, "commit") if all_read else f"the {counted(of, 'commit')} read so far"
    return {
        "commits": f"together in {together} of {whole}",
        "test": "test and source by their names",
        "name": "similar name",
        "folder": "changes with other files of that folder",
        "partner": "changes with that file's usual partners",
        "recent": "changed often lately",
    }[prediction.candidate.link]


def _holder(root: Path, path: str) -> str:
    while path := path.rpartition("/")[0]:
        if os.path.lexists(f"{root}/{path}/.git"):
            break
    return path


def _resolve(predictor: Predictor, path: str) -> tuple[list[str], str]:
    timeline, place = predictor.timeline, f"{predictor.index.checkout.root}/{path}"
    file = timeline.number(path)
    if os.path.isdir(place) and (file is None or timeline.is_gone(file)):  # noqa: PTH112
        return _folder(predictor, path)
    exists = bool(predictor.present([path]))
    if file is None and not is_noise(path):
        return _unknown(predictor, path, exists)
    if file is None and not exists:
        raise _not_found(predictor, path)
    if file is None:
        return [path], f"{path} is a lock file or a binary, so its history is left out."
    if timeline.paths[file] != path:
        if not exists:
            return [timeline.paths[file]], f"{path} is now {timeline.paths[file]}."
        timeline.create(path)
    return [path], "" if exists else f"{path} has been deleted; this is what its history says."


def _unknown(predictor: Predictor, path: str, exists: bool) -> tuple[list[str], str]:
    """Where the file system ignores case or accents, a file has more names than git's."""
    root, other = predictor.index.checkout.root, predictor.spelled_like(path)
    if other and (root / other).exists() and (not exists or (root / other).samefile(root / path)):
        return [other], f"{path} is spelled {other} in the repository."
    if not exists:
        raise _not_found(predictor, path)
    return [path], ""


def _folder(predictor: Predictor, folder: str) -> tuple[list[str], str]:
    timeline = predictor.timeline
    if folder == ".":
        raise ValidationError("That is the whole repository. Name a file, or see 'hotspots'.")
    inside = [file for file, path in enumerate(timeline.paths) if path.startswith(f"{folder}/")]
    live = [file for file in inside if not timeline.is_gone(file)]
    busiest = sorted(live, key=timeline.activity, reverse=True)[:_FROM_FOLDER]
    if not busiest:
        raise NotFoundError(f"{folder} is a folder without files that have a history. Name a file.")
    which = counted(len(busiest), "busiest file" if len(live) > len(busiest) else "file")
    return [
        timeline.paths[file] for file in busiest
    ], f"{folder} is a folder: this is for its {which}."


def _not_found(predictor: Predictor, path: str) -> NotFoundError:
    from difflib import get_close_matches

    paths, (folder, _, name) = predictor.timeline.paths, path.rpartition("/")
    namesakes = [other for other in paths if other.rpartition("/")[2] == name]
    siblings = [other for other in paths if other.rpartition("/")[0] == folder]
    close = namesakes[:50] or get_close_matches(path[:300], siblings[:2000], 1, 0.8)
    meant = sorted(predictor.present(close))[:3]
    hint = f" Did you mean {' or '.join(meant)}?" if meant else ""
    return NotFoundError(f"{path} does not exist in {predictor.index.checkout.root}.{hint}")
