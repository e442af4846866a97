"""Telling a file's release commits from its others, so that a change is judged by its own kind.

A manifest changes with version files and changelogs when its version is bumped, and with quite
other files when a dependency is added. Counted together, the first kind speaks for the second.
Likewise, manifests that change together whenever a range that they all state is raised have nothing
to do with each other's other lines.
"""

import functools
import json
import re
import time
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from forelore.git import files
from forelore.impact.history.features import Question
from forelore.impact.history.predictor import Forecast, Predictor
from forelore.impact.history.scores import Level, Prediction, at_least, predict
from forelore.impact.history.versions import (
    HEADING,
    declared,
    differ_only_in_numbers,
    newest_entry,
    without_numbers,
)

_MOST_BYTES = 8_000_000
"""Of one file's earlier contents. A large file is judged by fewer commits."""
_LARGEST = 400_000
_TOP = 4_000
_SECONDS = 2.0
_DOTTED = re.compile(r"\d\.\d")
_PROSE = (".md", ".rst", ".txt", ".adoc")


class Edit(NamedTuple):
    bumped: list[str]
    """The places whose version it changed."""
    pure: bool
    """Whether it did no more than that."""
    raised: bool = False
    """Whether it changed some version, if only a dependency's, and nothing but numbers."""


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
    least: Level = "High",
) -> Sorted:
    """The forecast again, where a likely file rests on commits of another kind than this change.

    `edited` gives each edited file's present name by its earlier one. `after` is a commit, `""` for
    what is staged, or `None` for the work tree. The files in `done` need no warning.
    """
    checkout, tree = predictor.index.checkout, files.WorkTree(predictor.index.checkout.root)
    likely, asked = _at_stake(predictor, forecast, done, least)
    asked = {name: question for name, question in asked.items() if name in edited}
    olds = files.read_objects(checkout, [f"{predictor.head}:./{name}" for name in asked])
    if after is None:
        news = [tree.read(edited[name]) for name in asked]
    else:
        news = files.read_objects(checkout, [f"{after}:./{edited[name]}" for name in asked])
    sides = zip(asked.values(), olds, news, strict=True)
    changed = [(question, old, new) for question, old, new in sides if old and new and old != new]
    return _sort(predictor, forecast, likely, changed)


def without_releases(predictor: Predictor, forecast: Forecast, least: Level) -> Sorted:
    """The same for files that are yet to be changed, which is seldom done for a release."""
    tree = files.WorkTree(predictor.index.checkout.root)
    likely, asked = _at_stake(predictor, forecast, (), least)
    same = [(question, data, data) for name, question in asked.items() if (data := tree.read(name))]
    return _sort(predictor, forecast, likely, same)


def _at_stake(
    predictor: Predictor, forecast: Forecast, done: Container[str], least: Level
) -> tuple[list[Prediction], dict[str, Question]]:
    """The likely files, and by name the asked ones that they rest on."""
    likely = [
        prediction
        for prediction in forecast.predictions
        if at_least(prediction.level, least) and predictor.path_of(prediction) not in done
    ]
    return likely, {
        predictor.timeline.paths[question.file]: question
        for question in forecast.questions
        if any(_shared(question, p) > 1 for p in likely)
    }


def _sort(
    predictor: Predictor,
    forecast: Forecast,
    likely: list[Prediction],
    sides: list[tuple[Question, bytes, bytes]],
) -> Sorted:
    narrowed: dict[int, Question] = {}
    remarks: dict[str, str] = {}
    cleared: set[int] = set()
    unrelated: set[tuple[int, int]] = set()
    touched, deadline = _touched(sides), time.monotonic() + _SECONDS
    for question, old, new in sides:
        name = predictor.timeline.paths[question.file]
        if len(old) > _LARGEST or time.monotonic() > deadline:
            continue
        twins = _twins(predictor, forecast, question, old, touched)
        if not (twins or _versions(name, old)):
            continue
        now = _edit(name, old, new)
        edits = _edits(predictor, question, _MOST_BYTES // (2 * len(old)))
        if edits is None:
            cleared |= set() if now.bumped else _repeating(predictor, likely, question, old)
            continue
        unrelated.update(
            (question.file, one) for one in twins if _only_raised(question, one, edits)
        )
        if kind := _of_kind(question, likely, edits, now):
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
    found = [
        p
        for p in found
        if p.candidate.file not in cleared and (p.question.file, p.candidate.file) not in unrelated
    ]
    every = frozenset(p.candidate.file for p in forecast.predictions)
    ruled_out = every - {p.candidate.file for p in found}
    questions = [narrowed.get(question.file, question) for question in forecast.questions]
    found_now = forecast._replace(predictions=found, questions=questions, ruled_out=ruled_out)
    return Sorted(found_now, remarks)


def _shared(question: Question, prediction: Prediction) -> int:
    joint = question.joint.get(prediction.candidate.file)
    return len(joint.ids) if joint else 0


def _twins(
    predictor: Predictor, forecast: Forecast, question: Question, old: bytes, touched: set[str]
) -> list[int]:
    """The partners that state a version in a line like one of the file's, but have none of the
    lines that the change touches. So is a doubtful changelog, unless those lines hold a version."""
    if not (touched and (stated := _forms(filter(_DOTTED.search, _lines(old))))):
        return []
    partners = {
        predictor.path_of(p): p
        for p in forecast.predictions
        if p.level != "Low" and _shared(question, p) > 1
    }
    specs = [f"{predictor.head}:./{path}" for path in partners]
    found = []
    for path, data in zip(
        partners, files.read_objects(predictor.index.checkout, specs), strict=True
    ):
        if data and HEADING in _versions(path, data[:_TOP]):
            keeps = touched & stated or at_least(partners[path].level, "High")
            found += [] if keeps else [partners[path].candidate.file]
        elif data and len(data) <= _LARGEST and stated & (own := _forms(_lines(data))):
            found += [] if touched & own else [partners[path].candidate.file]
    return found


def _touched(sides: list[tuple[Question, bytes, bytes]]) -> set[str]:
    """The forms of the changed lines, other than bare brackets and numbers."""
    lines = (
        _lines(old) ^ _lines(new) for _, old, new in sides if old != new and len(old) <= _LARGEST
    )
    return {form for some in lines for form in _forms(some) if re.search(r"[^\W\d]", form)}


def _only_raised(question: Question, twin: int, edits: dict[str, Edit]) -> bool:
    """Whether most of the shared commits did nothing to the file but raise versions."""
    shared = [edits[commit] for commit in question.joint[twin].ids if commit in edits]
    return 2 * sum(edit.raised for edit in shared) > len(shared)


def _lines(data: bytes) -> set[str]:
    """An item that is added to a list gives its neighbour a comma."""
    return {line.strip().rstrip(",") for line in data.decode(errors="replace").split("\n")}


def _forms(lines: Iterable[str]) -> set[str]:
    """What lines have in common that differ only in their numbers, or in case."""
    return {" ".join(without_numbers(line.lower())) for line in lines}


@functools.lru_cache(maxsize=4)  # One commit's old content is the new content of the one before.
def _versions(path: str, data: bytes) -> dict[str, str]:
    text = data.decode("utf-8-sig", errors="replace")
    is_prose = path.lower().endswith(_PROSE) or "." not in path.rpartition("/")[2]
    return (is_prose and newest_entry(text)) or declared(text)


def _edit(path: str, old: bytes, new: bytes) -> Edit:
    before, after = _versions(path, old), _versions(path, new)
    bumped = [place for place, version in before.items() if after.get(place, version) != version]
    texts = old.decode(errors="replace"), new.decode(errors="replace")
    is_entry = bumped == [HEADING]
    may_be = (bool(bumped) and not is_entry) or old.count(b"\n") == new.count(b"\n")
    numeric = may_be and differ_only_in_numbers(*texts)
    raised = numeric and any(map(_DOTTED.search, _lines(old) - _lines(new)))
    return Edit(bumped, is_entry or (bool(bumped) and numeric), raised)


def _edits(predictor: Predictor, question: Question, most: int) -> dict[str, Edit] | None:
    """What the file's latest commits did to it. `None` if the clone lacks their contents."""
    index, timeline = predictor.index, predictor.timeline
    name = timeline.paths[question.file]
    keys = {change.id: f"edit 2 {change.id} {name!a}" for change in question.changes[:most]}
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
