"""Fit the co-change model on real repositories, and validate it on each one left out.

    python -m benchmarks.impact_fit REPOSITORY... [--validate] [--write]

`--write` replaces the shipped weights with those fitted on all the repositories.
"""

import argparse
import json
import random
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.impact_quality import open_index, print_scores
from forelore.impact.history import replay
from forelore.impact.history.features import Question, Scene
from forelore.impact.history.scores import WEIGHTS, Model, Network, answer, candidates, join

RECENT_COMMITS = 1000
# A repository's first commits are included, or the model would never have seen a young one.
EARLY_COMMITS = 100
GROUP_COMMITS = 350
# Most candidates are hopeless. One in this many of those is kept, and counts as many times.
THINNING = 8
HIDDEN = 20
EPOCHS = 10
BATCH = 1024


def rows_of(examples, hopeless):
    """Features, then the label, then the weight."""
    dice = random.Random(0)
    rows = []
    for features, label in examples:
        if label or not hopeless(features):
            rows.append([*features, label, 1])
        elif dice.randrange(THINNING) == 0:
            rows.append([*features, label, THINNING])
    return np.array(rows, np.float32)


def single_examples(index, commits):
    cases = replay.last_cases(index, commits, RECENT_COMMITS)
    cases |= replay.last_cases(index, commits[:EARLY_COMMITS], EARLY_COMMITS)
    for timeline, case in replay.replay(index, commits, cases):
        scene, file = Scene(timeline), timeline.enrol(case.asked)
        truth = set(map(timeline.enrol, case.files))
        for candidate in candidates(Question(scene, file, scene.changes(file))):
            yield candidate.features, candidate.file in truth


def group_examples(index, commits, single):
    """For each file: given the commit's other files, was it in the commit too?"""
    cases = replay.last_cases(index, commits, GROUP_COMMITS)
    for timeline, case in replay.replay(index, commits, cases):
        files = list(dict.fromkeys(map(timeline.enrol, case.files)))
        if len(files) < 2:
            continue
        scene = Scene(timeline)
        questions = [Question(scene, file, scene.changes(file)) for file in files]
        answers = [answer(question, single) for question in questions]
        for _, features in join(questions, answers):
            yield features, False
        for at, file in enumerate(files if len(files) > 2 else ()):
            rest = questions[:at] + questions[at + 1 :], answers[:at] + answers[at + 1 :]
            for best, features in join(*rest):
                if best.candidate.file == file:
                    yield features, True


def fit(tables, units=HIDDEN, epochs=EPOCHS, decay=0.02):
    """Minimise the log loss with AdamW, from a fixed seed."""
    rows = np.vstack(list(tables))
    mean, spread = rows[:, :-2].mean(0), np.maximum(rows[:, :-2].std(0), 0.05)
    inputs = np.c_[(rows[:, :-2] - mean) / spread, np.ones(len(rows), np.float32)]
    dice = np.random.default_rng(0)
    width = inputs.shape[1]
    direct = np.r_[np.zeros(width - 1), -3].astype(np.float32)
    hidden = dice.normal(0, 0.15, (width, units)).astype(np.float32)
    output = dice.normal(0, 0.1, units).astype(np.float32)
    moments = [(w, np.zeros_like(w), np.zeros_like(w)) for w in (direct, hidden, output)]
    orders = (dice.permutation(len(rows)) for _ in range(epochs))
    batches = [b for order in orders for b in np.array_split(order, len(rows) // BATCH + 1)]
    for step, batch in enumerate(batches, 1):
        x = inputs[batch]
        active = np.maximum(x @ hidden, 0)
        predicted = 1 / (1 + np.exp(-(x @ direct + active @ output)))
        error = (predicted - rows[batch, -2]) * rows[batch, -1] / BATCH
        gradients = x.T @ error, x.T @ (np.outer(error, output) * (active > 0)), active.T @ error
        rate = 0.01 * (1 - step / len(batches))
        for (weights, first, second), gradient in zip(moments, gradients, strict=True):
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            weights -= rate * (
                first / (np.sqrt(second / (1 - 0.99**step)) + 1e-8) + decay * weights
            )

    def unscaled(row):
        scaled = row[:-1] / spread
        return [round(float(weight), 4) for weight in (*scaled, row[-1] - scaled @ mean)]

    outputs = [round(float(weight), 4) for weight in output]
    return Network(unscaled(direct), [unscaled(row) for row in hidden.T], outputs)


def without(tables, name):
    return (table for other, table in tables.items() if other != name)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--validate", action="store_true", help="leave each repository out")
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        indexes = {path.name: open_index(path, Path(cache)) for path in arguments.repositories}
        histories = {name: (index, replay.read_commits(index)) for name, index in indexes.items()}
    singles = {
        name: rows_of(single_examples(*history), lambda features: features[0] < -3)
        for name, history in histories.items()
    }
    single = fit(singles.values())
    # In validation, a repository's group examples come from a network that has not seen it.
    unseen = {
        name: fit(without(singles, name)) if arguments.validate else single for name in singles
    }
    groups = {
        name: rows_of(group_examples(*history, unseen[name]), lambda features: features[0] < -3.5)
        for name, history in histories.items()
    }
    if arguments.write:
        weights = {"single": single, "group": fit(groups.values())}
        WEIGHTS.write_text(json.dumps(weights).replace("], ", "],\n") + "\n", encoding="utf-8")
    if arguments.validate:
        scores = {}
        for name, (index, commits) in histories.items():
            model = Model(unseen[name], fit(without(groups, name)))
            cases = replay.replay(index, commits, replay.last_cases(index, commits, 300))
            scores[name] = replay.run(cases, {"left out": partial(replay.forelore, model=model)})
        print_scores(scores)


if __name__ == "__main__":
    main()
