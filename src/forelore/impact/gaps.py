"""What a finished change lacks, and which of that is worth a warning.

A warning that is often wrong teaches people to ignore the rest. So the estimate must be high, and
the repository's own commits must bear it out: after changes like this one, the file did follow.
"""

from functools import cached_property

from forelore.code.paths import name_of
from forelore.context import Context
from forelore.git import changes, files, patches
from forelore.git.changes import ChangeSet
from forelore.git.subjects import is_revert, kind_of
from forelore.impact.focus import Focus
from forelore.impact.history.likeness import likeness_of
from forelore.impact.history.predictor import Forecast, Predictor
from forelore.impact.history.scores import Prediction
from forelore.impact.lines import LineHistory
from forelore.impact.reversals import Reversal, reversals
from forelore.impact.untested import Habit, habit_of, has_tests
from forelore.impact.work import MOST_FOCUSED, Work

LIKELY, STEADY, STEADIER = 0.6, 0.5, 0.6
"""The least estimate, and the least share of like commits in which the file followed: for a
warning, and for one that costs an agent a turn."""
TESTED, TESTED_OF = 0.85, 6
_SHARED = 3
_ON_RECORD = 0.3
"""A file that has followed less often than this, whatever was changed, is never warned of."""
_MOST_COMPARED = 100
_DIFF_SECONDS = 2.0


class Gaps:
    def __init__(
        self, ctx: Context, predictor: Predictor, forecast: Forecast, change: ChangeSet, task: str
    ) -> None:
        self._ctx, self._predictor, self._forecast = ctx, predictor, forecast
        self._change, self._task = change, task
        self._done = {name for _, *names in change.changes for name in names}

    def ranked(self) -> list[Prediction]:
        """The likeliest first. Those that are not worth a warning are Low."""
        found = self._work.forecast_for("finished", self._done).predictions
        found = [one for one in found if self._predictor.path_of(one) not in self._done]
        rated = (one if self._is_trusted(one) else one._replace(level="Low") for one in found)
        return sorted(rated, key=lambda one: one.level == "Low")

    def warnings(self) -> list[Prediction]:
        """The surest. Most changes have no partner with such a record, and then nothing more need
        be looked into."""
        path_of = self._predictor.path_of
        missed = (one for one in self._forecast.predictions if path_of(one) not in self._done)
        if not any(map(self._is_sure, missed)):
            return []
        return [one for one in self.ranked() if one.level != "Low" and self._is_sure(one)]

    def missing_tests(self) -> Habit | None:
        """Unless a test file is warned of, which says more."""
        timeline, kind = self._predictor.timeline, kind_of(self._task)
        if has_tests(self._done, []) or has_tests([], self.foci):
            return None
        habit = habit_of(timeline, self.foci, kind)
        if not habit or habit.of < TESTED_OF or habit.tested < TESTED * habit.of:
            return None
        is_named = has_tests([self._predictor.path_of(one) for one in self.warnings()], [])
        return habit if habit.chance >= TESTED and not is_named else None

    def reversals(self) -> list[tuple[str, Reversal]]:
        """By the file's present name. They are looked for in the files that are in focus."""
        change, checkout = self._change, self._predictor.index.checkout
        paths = [path for kind, path, _ in change.changes if kind != "D"][:_MOST_COMPARED]
        names = {earlier or path: path for _, path, earlier in change.changes}
        foci = [one for one in self.foci if any(one.size) and names[one.path] in paths]
        if change.after is None or not foci:
            contents = list(map(self._predictor.work_tree.read, paths if foci else ()))
        else:
            contents = files.read_objects(checkout, [f"{change.after}:./{path}" for path in paths])
        now = {path: data or b"" for path, data in zip(paths, contents, strict=False)}
        return [
            (path, found)
            for focus in foci
            for path in [names[focus.path]]
            for found in reversals(
                focus.history, now[path], None, (now[p] for p in now if p != path)
            )
            # Whoever commits a revert knows what it does.
            if not any(map(is_revert, changes.subjects(checkout, change, path)))
        ]

    @cached_property
    def foci(self) -> list[Focus]:
        """On the edits to those of the asked files that have most history."""
        predictor, change = self._predictor, self._change
        names = {earlier or path: path for kind, path, earlier in change.changes if kind in "MR"}
        asked = (predictor.timeline.paths[one.file] for one in self._forecast.questions)
        edited = [path for path in asked if path in names][:MOST_FOCUSED]
        if not (edited and change.before):
            return []
        both, root = (
            sorted({*edited, *map(names.__getitem__, edited)}),
            predictor.index.checkout.root,
        )
        hunks = patches.of_change(root, change.before, change.after, both, _DIFF_SECONDS)
        return [
            Focus(self._ctx, LineHistory(predictor, path), hunks=hunks[path])
            for path in edited
            if path in hunks
        ]

    @cached_property
    def _work(self) -> Work:
        likeness = likeness_of(self._predictor.timeline, self._task) if self._task else None
        return Work(self._predictor, self._forecast, self.foci, likeness)

    def _is_trusted(self, one: Prediction) -> bool:
        return one.probability >= LIKELY and self._is_borne_out(one, STEADY)

    def _is_sure(self, one: Prediction) -> bool:
        """Whether one test or snapshot needs another is seen by running them."""
        return not one.question.name.is_test and self._is_borne_out(one, STEADIER)

    def _is_borne_out(self, one: Prediction, least: float) -> bool:
        # Tests are often written for code that needs no change.
        if one.question.name.is_test and not name_of(self._predictor.path_of(one)).is_test:
            return False
        is_on_record = len(one.candidate.commits) >= _SHARED and one.share >= _ON_RECORD
        return is_on_record and self._work.steadiness(one) >= least
