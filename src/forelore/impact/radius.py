"""What `impact` and `check` share: the partners of some files, their tests and their notes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Literal, TypeVar

from typing_extensions import TypedDict

from forelore import backend
from forelore.access.place import ANYWHERE, Place
from forelore.access.repositories import left_out, require_checkout
from forelore.code.intents import Intent
from forelore.code.paths import name_of
from forelore.code.runners import command_for
from forelore.code.tests import Intents, may_hold_tests, tests_named_after
from forelore.context import Context
from forelore.errors import NotFoundError
from forelore.git.checkout import Checkout
from forelore.git.ignore import excluded
from forelore.impact.history.features import DEPTH
from forelore.impact.history.index import open_index
from forelore.impact.history.predictor import MOST_ASKED, Forecast, Predictor
from forelore.impact.history.scores import Level, Prediction
from forelore.limits import Between
from forelore.memory.shared.listing import may_have_notes
from forelore.records import Memory
from forelore.text import counted, shorten

WAIT = 0.6
"""Seconds that a call spends reading new history before it answers from what it has."""
_EXAMPLES = 3
_IMPORTED = 3
_INTENTS = 40
_TASK_READ = 1_000
_PARTNER_INTENTS = 10
_LIKELY_TEST = 0.1

_T = TypeVar("_T")
FoundBy = Literal["changed", "inline", "name", "calls", "history"]
Listed = Annotated[int, Between(1, 50)]
Wait = Annotated[float, Between(0.0, 3600.0)]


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
    command: str
    """What runs them from the checkout's root, if the project's files make that evident."""


class Coverage(TypedDict):
    """How much history an answer rests on."""

    commits: int
    complete: bool
    shallow: bool


class Radius:
    """One request's view of a checkout's history, tests and notes."""

    def __init__(self, ctx: Context, place: Place, predictor: Predictor) -> None:
        self.ctx, self.place, self.predictor = ctx, place, predictor
        self.checkout = predictor.index.checkout
        self.intents = Intents(self.checkout.root, predictor.index.cache)
        self.timeline = predictor.timeline

    def partners(
        self, predictions: Sequence[Prediction], remarks: Mapping[str, str], *, details: bool = True
    ) -> list[Partner]:
        """`remarks` say, for an asked file, which of its commits were left out of the counts.
        Example commits and the titles of tests are `details`."""
        ids = sorted({commit for p in predictions for commit in p.candidate.commits[:_EXAMPLES]})
        examples = self.examples(ids if details else [])
        partners = [self._partner(prediction, examples, details) for prediction in predictions]
        for partner in partners:
            if partner["reason"].startswith("together") and partner["via"] in remarks:
                partner["reason"] += f", {remarks[partner['via']]}"
        return partners

    def examples(self, ids: Sequence[str]) -> dict[str, Example]:
        """Without those whose message was erased, or may not be shown."""
        from forelore.knowledge.commits import messages

        # Only the store knows which have been erased.
        said = self.if_reachable(lambda: messages(self.ctx, self.checkout, ids)) or {}
        return {
            c.id: Example(commit=c.id[:12], date=c.date, subject=shorten(c.subject, 120))
            for c in said.values()
        }

    def _partner(
        self, prediction: Prediction, examples: Mapping[str, Example], details: bool
    ) -> Partner:
        path, shared = self.predictor.path_of(prediction), prediction.candidate.commits
        promising = details and may_hold_tests(path) and prediction.probability >= _LIKELY_TEST
        intents = self.intents.of(path) if promising else []
        return Partner(
            path=path,
            probability=round(prediction.probability, 3),
            level=prediction.level,
            together=len(shared),
            of=len(prediction.question.changes),
            via=self.timeline.paths[prediction.question.file],
            reason=prediction.ground or _reason(prediction, self.predictor),
            examples=[examples[commit] for commit in shared[:_EXAMPLES] if commit in examples],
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

    def test_file(
        self, path: str, found_by: FoundBy, only: Sequence[Intent] | None = None, task: str = ""
    ) -> TestFile:
        """The titles that share most words with a `task` come first."""
        titles = [intent.title for intent in (self.intents.of(path) if only is None else only)]
        if task:
            from forelore.capture.dialogue.prose import telling_terms

            wanted = telling_terms(task[:_TASK_READ])
            titles.sort(key=lambda title: -len(wanted & telling_terms(title)))
        return TestFile(
            path=path,
            found_by=found_by,
            count=len(titles),
            intents=titles[:_INTENTS],
            command=command_for(self.checkout.root, path, only or ()),
        )

    def notes(
        self, paths: Sequence[str], partners: Sequence[Partner], symbol: str | None = None
    ) -> list[Memory]:
        """The notes on `paths`. Each partner is given its own.

        A busy file has dozens of imported commits and passages. Only the newest few on `paths`
        are listed; `recall` finds the rest.
        """
        if not self.has_notes:
            return []
        from forelore.memory.notes import notes_for

        def on(wanted: Sequence[str], only: str | None) -> dict[str, list[Memory]]:
            imported_on = [path for path in paths[:MOST_ASKED] if path.isprintable()]
            return notes_for(
                self.ctx,
                self.checkout,
                wanted,
                place=self.place,
                symbol=only,
                imported_on=imported_on,
            )

        every = [*paths, *(partner["path"] for partner in partners)]
        found = on(every, None)
        if symbol and found:
            own = on(paths, symbol)
            found |= {path: own.get(path, []) for path in paths}
        for partner in partners:
            partner["notes"] = [n for n in found.get(partner["path"], []) if not is_imported(n)]
        notes = {note["id"]: note for path in paths for note in found.get(path, [])}.values()
        imported = [n for n in notes if is_imported(n) and n["provenance"]["kind"] != "rules"]
        return [note for note in notes if not is_imported(note)] + imported[:_IMPORTED]

    def notes_within(self, path: str, symbols: Sequence[str]) -> list[Memory]:
        """For some lines of a file: the notes on their symbols, and then those on all of it."""
        if not self.has_notes:
            return []
        from forelore.memory.notes import notes_for

        def on(symbol: str | None) -> list[Memory]:
            ctx, checkout, place = self.ctx, self.checkout, self.place
            found = notes_for(ctx, checkout, [path], place=place, symbol=symbol, imported_on=[])
            return found.get(path, [])

        if not (every := on(None)):
            return []
        notes = [note for symbol in symbols for note in on(symbol)]
        notes += [
            note
            for note in every
            if not any(a["symbol"] and a["path"] == path for a in note["anchors"])
        ]
        return list({note["id"]: note for note in notes}.values())

    @property
    def has_notes(self) -> bool:
        """Whether there may be any, in a store or in the checkout."""
        return self.ctx.has_store or may_have_notes(self.ctx, self.checkout)

    def attach_notes(self, partners: Sequence[Partner]) -> None:
        if partners:
            self.notes([], partners)

    def if_reachable(self, read: Callable[[], _T]) -> _T | None:
        """History is local, so a team server that is down must not block every commit."""
        with backend.if_reachable():
            return read()
        return None

    @property
    def warnings(self) -> list[str]:
        return left_out(self.ctx, self.checkout)


def git_checkout(ctx: Context, place: Place) -> Checkout:
    checkout = require_checkout(ctx, place)
    if checkout.common_dir is None:
        raise NotFoundError(checkout.no_history)
    return checkout


@contextmanager
def open_radius(
    ctx: Context, checkout: Checkout, head: str | None, wait: float, place: Place = ANYWHERE
) -> Iterator[Radius]:
    """With the history up to `head`, and the notes of the place's workspace."""
    with open_index(ctx, checkout) as index:
        yield Radius(ctx, place, Predictor(index, head, wait))


def coverage_of(predictor: Predictor, unsearched: Sequence[str] = ()) -> tuple[Coverage, list[str]]:
    """With the warnings that go with it."""
    commits, shallow, warnings = len(predictor.timeline), bool(predictor.index.cut), []
    if predictor.head is None:
        warnings.append("The repository has no commits yet, so there is no history to learn from.")
    if shallow:
        warnings.append(
            f"This is a shallow clone, with {counted(commits, 'commit')} to learn from. "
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


def left_unasked(count: int) -> list[str]:
    """The warning for a change of more files than history is asked about."""
    too_many = count > MOST_ASKED
    return [f"Only {MOST_ASKED} of the {count:,} files were looked into."] if too_many else []


def is_imported(note: Memory) -> bool:
    """A passage or a commit's message, unless someone has chosen it by pinning it."""
    return bool(note["document"]) and not note["pinned"]


def _reason(prediction: Prediction, predictor: Predictor) -> str:
    together, of = len(prediction.candidate.commits), len(prediction.question.changes)
    whole = counted(of, "commit")
    if not predictor.history.finished:
        whole = f"the {whole} read so far"
    elif predictor.timeline.counts[prediction.question.file] > DEPTH:
        whole = f"its last {whole}"
    return {
        "commits": f"together in {together} of {whole}",
        "test": "test and source by their names",
        "name": "similar name",
        "folder": "changes with other files of that folder",
        "partner": "changes with that file's usual partners",
        "recent": "changed often lately",
    }[prediction.candidate.link]
