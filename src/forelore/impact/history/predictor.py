"""Answering "what changes with these files?" for a checkout."""

import os
import time
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from forelore import git
from forelore.code.substance import is_respaced, is_same
from forelore.git.files import WorkTree
from forelore.git.ignore import excluded
from forelore.impact.history.features import Question, Scene
from forelore.impact.history.index import Index, older_commits
from forelore.impact.history.scores import Prediction, predict
from forelore.impact.history.versions import declared

MOST_ASKED = 100
"""Of a larger change, only the files with the most history are asked about."""
_BOUND = 0.8
_PATIENT = 5.0
_LARGEST = 400_000


class Forecast(NamedTuple):
    predictions: list[Prediction]
    commits: dict[str, int]
    """How many commits of each asked file have been read."""
    unsearched: list[str]
    """Asked files that may have more commits further back than there was time to look."""
    scene: Scene
    questions: list[Question]
    ruled_out: frozenset[int] = frozenset()
    """Files that only commits of another kind speak for."""


class Predictor:
    """`wait` is the seconds that may go to reading history, and again to searching beyond it."""

    def __init__(self, index: Index, head: str | None, wait: float) -> None:
        self.index, self.head, self.wait = index, head, wait
        self.history = index.load(head, time.monotonic() + wait)
        self.timeline = self.history.timeline
        self.work_tree = WorkTree(index.checkout.root)

    def forecast(self, paths: Sequence[str]) -> Forecast:
        timeline = self.timeline
        files = {timeline.enrol(path): path for path in paths}
        files.pop(-1, None)
        asked = sorted(files, key=lambda file: -timeline.counts[file])[:MOST_ASKED]
        deadline, patient = time.monotonic() + self.wait, self.wait >= _PATIENT
        older = {
            file: older_commits(self.index, self.history, file, deadline, patient=patient)
            for file in asked
        }
        scene = Scene(timeline, self._states_version)
        changes = {file: scene.changes(file, older[file][0]) for file in asked}
        questions = [Question(scene, file, changes[file]) for file in asked]
        found = predict(questions) if asked else []
        return Forecast(
            self.listable(p for p in found if p.candidate.file not in files),
            {files[file]: timeline.counts[file] + len(older[file][0]) for file in asked},
            [files[file] for file in asked if not older[file][1]],
            scene,
            questions,
        )

    def _states_version(self, path: str) -> bool:
        data = self.work_tree.read(path) or b""
        return len(data) > _LARGEST or bool(declared(data.decode(errors="replace")))

    def listable(self, predictions: Iterable[Prediction]) -> list[Prediction]:
        named = {self.path_of(prediction): prediction for prediction in predictions}
        kept = self.present(named) - excluded(self.index.checkout, named)
        return [prediction for path, prediction in named.items() if path in kept]

    def is_idle(self, forecast: Forecast, path: str, old: bytes, new: bytes) -> bool:
        """Whether an edit asks for no partner. Where a file has hardly ever changed alone, even its
        comments may be copied or read elsewhere, and only white space is sure not to matter."""
        file = self.timeline.number(path)
        is_bound = any(
            one.question.file == file and one.level != "Low" and one.share >= _BOUND
            for one in forecast.predictions
        )
        return is_respaced(old, new) or (not is_bound and is_same(path, old, new))

    def path_of(self, prediction: Prediction) -> str:
        return self.timeline.paths[prediction.candidate.file]

    def spelled_like(self, path: str) -> str | None:
        """A known path that differs from this one at most in case or in how accents are encoded."""
        return self._by_folded_path.get(_fold(path))

    @cached_property
    def _by_folded_path(self) -> dict[str, str]:
        return {_fold(path): path for path in self.timeline.paths}

    def present(self, paths: Iterable[str]) -> set[str]:
        """Those of the paths that exist. A merge or an uncommitted edit may have deleted some."""
        checkout, given = self.index.checkout, set(paths)
        if given and self.head and self.head != checkout.head:
            listed = git.run(checkout.root, "ls-tree", "-z", "--name-only", self.head, "--", *given)
            return given.intersection(git.fields(listed))
        absent = {path for path in given if not os.path.lexists(f"{checkout.root}/{path}")}
        if absent and self.index.sparse:
            listed = git.run(checkout.root, "ls-files", "-z", "-t", "--", *absent)
            absent -= {row[2:] for row in git.fields(listed) if row[0] == "S"}
        return given - absent


def _fold(path: str) -> str:
    return unicodedata.normalize("NFC", path).lower()
