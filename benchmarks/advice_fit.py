"""Fit the chances that advice is right on real commits, and validate on each repository left out.

    python -m benchmarks.advice_fit REPOSITORY... [--commits 400] [--examples FOLDER] [--write]

Each commit is asked about from its parent, as a read, a read of a range, an edit and a finished
change. `--examples` keeps what was gathered for the next run. `--write` replaces the weights.
"""

import argparse
import json
import pickle
import random
import re
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.commits import Clone
from benchmarks.impact_fit import fit
from forelore.context import Context
from forelore.git import patches
from forelore.git.checkout import open_checkout
from forelore.impact import precedents
from forelore.impact.causes import causes
from forelore.impact.estimates import WEIGHTS
from forelore.impact.focus import Focus, span_of
from forelore.impact.history.index import open_index
from forelore.impact.history.likeness import Likeness
from forelore.impact.history.predictor import Predictor
from forelore.impact.lines import LineHistory
from forelore.impact.untested import habit_of, has_tests
from forelore.impact.work import MOST_FOCUSED, Work
from forelore.settings import Settings

# Hidden units, passes and weight decay. The rarer examples bear a smaller network.
SHAPES = {
    "underway": (16, 6, 1.0),
    "finished": (12, 12, 1.0),
    "precedent": (4, 40, 0.05),
    "commit": (8, 15, 0.05),
    "untested": (1, 1000, 0.2),
}
MOST_WITHHELD = 3
YOUNG = 90


def worded(clone, task, dice):
    """People do not write a commit's prefix, and often write more than a line."""
    plain = re.sub(r"^(?:\w+\(([^)]*)\)!?|\w+!?): ", r"\1 ", task.subject).strip()
    body = clone.git("log", "-1", "--format=%b", task.commit)
    return dice.choices([task.subject, plain, f"{plain}\n{body}"], [5, 3, 2])[0]


def examples_of(ctx, clone, task, predictor):
    """Each has its estimate, its question, its features and whether it is right."""
    dice = random.Random(task.commit)
    likeness = Likeness(predictor.timeline, worded(clone, task, dice))
    hunks = patches.of_change(clone.root, f"{task.commit}~", task.commit, task.modified, 10)
    edits = {
        path: Focus(ctx, LineHistory(predictor, path), hunks=hunks.get(path, []))
        for path in task.modified
    }
    for one in precedents.candidates(likeness):
        shared = len(task.changes.keys() & one.files)
        yield "precedent", "prompt", one.features, shared >= max(2, len(one.files) / 2)
    yield from underway(ctx, clone, task, edits[task.main], likeness, dice)
    yield from finished(task, predictor, edits, likeness, dice)


def underway(ctx, clone, task, edit, likeness, dice):
    history, predictor = edit.history, edit.history.predictor
    middle = span_of(dice.choice(edit.hunks))[0] if edit.hunks else 1
    seen = max(middle - dice.randrange(5, 60), 1), middle + dice.randrange(5, 60)
    moments = {
        "read": (Focus(ctx, history).named_in(likeness.task), likeness),
        "range": (Focus(ctx, history, lines=[seen]), dice.choice([likeness, None])),
        "edit": (edit, likeness),
        "bare edit": (edit, None),
    }
    forecast, near = predictor.forecast([task.main]), clone.writers(task, 3)
    related = {}
    for moment, (focus, known) in moments.items() if forecast.questions else ():
        quick = not focus.hunks and dice.random() < 0.5
        work = Work(predictor, forecast, [focus], known, quick=quick)
        for prediction, features in work.candidates():
            yield "underway", moment, features, predictor.path_of(prediction) in task.changes
        for cause in causes(focus, known, 5) if moment != "bare edit" else ():
            if cause.features:
                if cause.commit not in related:
                    related[cause.commit] = cause.commit in near or clone.is_like(
                        cause.commit, task
                    )
                yield "commit", moment, cause.features, related[cause.commit]


def finished(task, predictor, edits, likeness, dice):
    """Given a commit's other files: was this one in it too?"""
    known, paths = dice.choice([likeness, None]), list(task.changes)
    foci = list(edits.values())[:MOST_FOCUSED]
    if not (forecast := predictor.forecast(paths)).questions:
        return
    whole = Work(predictor, forecast, foci, known)
    for prediction, features in whole.candidates():
        yield "finished", ("whole", whole.steadiness(prediction)), features, False
    several = task.modified if len(paths) > 1 else []
    for withheld in dice.sample(several, min(len(several), MOST_WITHHELD)):
        rest = predictor.forecast([path for path in paths if path != withheld])
        others = [focus for focus in foci if focus.path != withheld]
        work = Work(predictor, rest, others, known)
        work.mentions = whole.mentions
        yield "finished", ("asked", withheld), None, False
        for prediction, features in work.candidates() if rest.questions else ():
            is_it = predictor.path_of(prediction) == withheld
            yield "finished", ("short", withheld, work.steadiness(prediction)), features, is_it
    if habit := habit_of(predictor.timeline, foci, known.kind if known else ""):
        yield "untested", habit[:2], habit.features, has_tests(paths, foci)


def gather(repository, count):
    with tempfile.TemporaryDirectory() as folder:
        clone, found = Clone(repository, Path(folder, "project")), []
        # Some are among the first, or the networks would never have seen a young repository.
        young = clone.git("rev-list", "--reverse", "HEAD").split()[:YOUNG][-1]
        tasks = clone.tasks(count // 8, source_only=False, tip=young)
        tasks += clone.tasks(count, source_only=False)
        with Context(Settings({"HOME": folder})) as ctx:
            for task in tasks:
                clone.go_before(task)
                checkout = open_checkout(clone.root)
                with open_index(ctx, checkout) as index:
                    predictor = Predictor(index, checkout.head, 30)
                    found.append((task, list(examples_of(ctx, clone, task, predictor))))
        return found


def table(gathered, estimate):
    """Features, label and weight. Of a change that lacks a file, only that file is an example."""
    rows = [
        [*features, label, 1]
        for _, examples in gathered
        for name, question, features, label in examples
        if name == estimate and features and (label or question[0] != "short")
    ]
    return np.array(rows, np.float32)


def chances(network, rows):
    inputs = np.c_[rows, np.ones(len(rows))]
    hidden = np.maximum(inputs @ np.array(network.hidden).T, 0)
    return 1 / (1 + np.exp(-(inputs @ network.direct + hidden @ network.output)))


def calibration_error(predicted, actual):
    bins = np.minimum(predicted * 10, 9).astype(int)
    return sum(abs((predicted - actual)[bins == at].sum()) for at in range(10)) / len(bins)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=400)
    parser.add_argument("--examples", type=Path, default=Path(tempfile.mkdtemp()))
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    arguments = parser.parse_args()
    gathered = {}
    for path in arguments.repositories:
        if not (kept := arguments.examples / f"{path.name}.pickle").exists():
            kept.write_bytes(pickle.dumps(gather(path, arguments.commits)))
        gathered[path.name] = pickle.loads(kept.read_bytes())
    weights, unseen = {}, defaultdict(list)
    print(
        "| Estimate | Examples | Right | Said at 30% or more | Of those, right | Estimated | ECE |"
    )
    print("|---" * 7 + "|")
    for estimate, shape in SHAPES.items() if len(gathered) > 1 else ():
        tables = {name: table(some, estimate) for name, some in gathered.items()}
        weights[estimate] = fit(tables.values(), *shape)
        for name, rows in tables.items():
            network = fit((rows for other, rows in tables.items() if other != name), *shape)
            unseen[estimate].append(np.c_[chances(network, rows[:, :-2]), rows[:, -2]])
        predicted, actual = np.vstack(unseen[estimate]).T
        said, worth = predicted >= 0.3, predicted >= 0.05
        print(
            f"| {estimate} | {len(actual):,} | {int(actual.sum()):,} | {said.sum():,} "
            f"| {actual[said].mean():.0%} | {predicted[said].mean():.0%} "
            f"| {calibration_error(predicted[worth], actual[worth]):.3f} |"
        )
    if arguments.write:
        WEIGHTS.write_text(json.dumps(weights).replace("], ", "],\n") + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
