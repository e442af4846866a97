"""Telling a file's release commits from its others, so that a change is judged by its own kind.

A manifest changes with version files and changelogs when its version is bumped, and with quite
other files when a dependency is added. Counted together, the first kind speaks for the second.
"""

import functools
import json
import time
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from forelore.repo.code import files
from forelore.repo.history import declarations
from forelore.repo.history.features import Question
from forelore.repo.history.predictor import Forecast, Predictor
from forelore.repo.history.scoring import Prediction, at_least, predict

_MOST_BYTES = 8_000_000
"""Of one file's earlier contents. A large file is judged by fewer commits."""
_LARGEST = 400_000
_SECONDS = 2.0
_PROSE = (".md", ".rst", ".txt", ".adoc")


class Edit(NamedTuple):
    bumped: list[str]
    """The places whose version it changed."""
    pure: bool
    """Whether it did no more than that."""


class Sorted(NamedTuple):
    forecast: Forecast
    remarks: dict[str, str]
    """By asked file: which of its commits the forecast leaves out."""


def by_kind(
    predictor: Predictor,
    forecast: Forecast,
    done: Container[str],
    edited: Mapping[str, str],
    after: str | None,
) -> Sorted:
    """The forecast again, where a likely file rests on commits of another kind than this change.

    `edited` gives each edited file's present name by its earlier one. `after` is a commit, `""` for
    what is staged, or `None` for the work tree. The files in `done` need no warning.
    """
    paths = predictor.timeline.paths
    likely = [
        prediction
        for prediction in forecast.predictions
        if at_least(prediction.level, "High") and predictor.path_of(prediction) not in done
    ]
    asked = [
        question
        for question in forecast.questions
        if paths[question.file] in edited and any(_shared(question, p) > 1 for p in likely)
    ]
    names = [paths[question.file] for question in asked]
    checkout, tree = predictor.index.checkout, files.WorkTree(predictor.index.checkout.root)
    olds = files.read_objects(checkout, [f"{predictor.head}:./{name}" for name in names])
    narrowed: dict[int, Question] = {}
    remarks: dict[str, str] = {}
    cleared: set[int] = set()
    deadline = time.monotonic() + _SECONDS
    for question, name, old in zip(asked, names, olds, strict=True):
        if not old or len(old) > _LARGEST or not _versions(name, old):
            continue
        spec = f"{after}:./{edited[name]}"
        new = tree.read(edited[name]) if after is None else files.read_objects(checkout, [spec])[0]
        if not new or new == old or time.monotonic() > deadline:
            continue
        now = _edit(name, old, new)
        edits = _edits(predictor, question, _MOST_BYTES // (2 * len(old)))
        if edits is None:
            cleared |= set() if now.bumped else _repeating(predictor, likely, question, old)
        elif kind := _of_kind(question, likely, edits, now):
            kept, remarks[name] = kind
            changes = [change for change in question.changes if change.id in kept]
            narrowed[question.file] = Question(forecast.scene, question.file, changes)
    found = forecast.predictions
    if narrowed:
        again = predict([narrowed.get(question.file, question) for question in forecast.questions])
        # What only the other kind of commit speaks for must not come back as a guess.
        before = {p.candidate.file: len(p.candidate.commits) for p in found}
        found = predictor.listable(
            p for p in again if len(p.candidate.commits) >= min(before.get(p.candidate.file, 1), 2)
        )
    found = [prediction for prediction in found if prediction.candidate.file not in cleared]
    return Sorted(forecast._replace(predictions=found), remarks)


def _shared(question: Question, prediction: Prediction) -> int:
    joint = question.joint.get(prediction.candidate.file)
    return len(joint.ids) if joint else 0


@functools.lru_cache(maxsize=4)  # One commit's old content is the new content of the one before.
def _versions(path: str, data: bytes) -> dict[str, str]:
    text = data.decode("utf-8-sig", errors="replace")
    is_prose = path.lower().endswith(_PROSE) or "." not in path.rpartition("/")[2]
    return (is_prose and declarations.newest_entry(text)) or declarations.declared(text)


def _edit(path: str, old: bytes, new: bytes) -> Edit:
    before, after = _versions(path, old), _versions(path, new)
    bumped = [place for place, version in before.items() if after.get(place, version) != version]
    texts = old.decode(errors="replace"), new.decode(errors="replace")
    is_entry = bumped == [declarations.HEADING]
    return Edit(bumped, is_entry or (bool(bumped) and declarations.differ_only_in_numbers(*texts)))


def _edits(predictor: Predictor, question: Question, most: int) -> dict[str, Edit] | None:
    """What the file's latest commits did to it. `None` if the clone lacks their contents."""
    index, timeline = predictor.index, predictor.timeline
    name = timeline.paths[question.file]
    keys = {change.id: f"edit 1 {change.id} {name!a}" for change in question.changes[:most]}
    query = "SELECT key, state FROM searches WHERE key IN (SELECT value FROM json_each(?))"
    stored = dict(index.rows(query, json.dumps([*keys.values()])))
    edits = {
        commit: Edit(*json.loads(stored[key])) for commit, key in keys.items() if key in stored
    }
    sides = {
        commit.id: (f"{commit.id}^:./{earlier or path}", f"{commit.id}:./{path}")
        for commit in index.commits([commit for commit in keys if commit not in edits])
        for status, path, earlier in commit.changes
        if status in "MR" and timeline.number(path) == question.file
    }
    contents = files.read_objects(index.checkout, [spec for two in sides.values() for spec in two])
    if index.partial and None in contents:
        return None
    for commit, old, new in zip(sides, contents[::2], contents[1::2], strict=True):
        edits[commit] = _edit(name, old or b"", new or b"")
    if rows := [(keys[commit], json.dumps(edits[commit])) for commit in sides]:
        index.save("INSERT OR REPLACE INTO searches VALUES (?, ?)", *rows)
    return {commit: edits.get(commit, Edit([], pure=False)) for commit in keys}


def _of_kind(
    question: Question, likely: Sequence[Prediction], edits: dict[str, Edit], now: Edit
) -> tuple[set[str], str] | None:
    """The commits that are like this change, and what to say of them; `None` if all count."""
    places = Counter(place for edit in edits.values() for place in edit.bumped)
    if not places:
        return None
    ((main, count),) = places.most_common(1)
    bumps = {commit: edit for commit, edit in edits.items() if main in edit.bumped}
    # Where the version goes up along with ordinary work, this change is expected to raise it too.
    if count < 2 or 2 * sum(edit.pure for edit in bumps.values()) <= count:
        return None
    if main in now.bumped:
        # One of the others is the commit that added the file.
        is_narrower = now.pure and len(edits) - count > 1
        return (set(bumps), "counting only version bumps") if is_narrower else None
    if any(place in edit.bumped for edit in bumps.values() for place in now.bumped):
        return None
    for prediction in likely:
        joint = question.joint.get(prediction.candidate.file)
        shared = [commit for commit in joint.ids if commit in edits] if joint else []
        if 2 * sum(commit in bumps for commit in shared) > len(shared):
            return edits.keys() - bumps.keys(), "not counting version bumps"
    return None


def _repeating(
    predictor: Predictor, likely: Sequence[Prediction], question: Question, old: bytes
) -> set[int]:
    """Without earlier contents, a version file shows itself by stating the same version."""
    versions = _versions(predictor.timeline.paths[question.file], old).values()
    own = next((version.encode() for version in versions if "." in version), None)
    tree = files.WorkTree(predictor.index.checkout.root)
    return {
        prediction.candidate.file
        for prediction in likely
        if own
        and prediction.question is question
        and own in (tree.read(predictor.path_of(prediction)) or b"")
    }
