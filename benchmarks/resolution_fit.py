"""Fit the weights of `memory/resolution/subjects.py`: python -m benchmarks.resolution_fit [--write]

A logistic model tells the note that a write reverses from its other neighbours, in the whole store
and in a small one. Coexisting pairs are left out, since naming them is neither right nor wrong.
The bias is then set so that few of the writes which outdate nothing name a note.
"""

import argparse
import json
import random
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from benchmarks.resolution import FITTED, project
from forelore import MemoryService
from forelore.memory.resolution import MOST_NAMED, subjects, with_hints
from forelore.memory.rivals import NEAREST
from forelore.search import index, neighbours

NEEDLESS = 0.17
SMALL = (0, 3, 20)
PENALTY = 3.0


class Write(NamedTuple):
    label: str
    is_small: bool
    project: str
    clues: list[dict[str, float]]
    is_older: list[bool]


def samples_of(texts):
    with MemoryService.create() as service:
        prepared = (index.prepare(service._ctx, "", text, []) for text in texts)
        return {t: neighbours.opening("", t, [], p) for t, p in zip(texts, prepared, strict=True)}


def in_mode(sample, mode):
    return {"words": sample, "sentences": sample._replace(words=b"")}.get(
        mode, neighbours.Sample(sample.text)
    )


def harvest(name, samples, mode):
    case, chance = project(name), random.Random(1)
    samples = {text: with_hints(in_mode(sample, mode)) for text, sample in samples.items()}

    def write(label, text, older, pool, is_small=False):
        near = pool.nearest(samples[text], NEAREST)
        found = zip(near.samples, subjects.clues(samples[text], near), strict=True)
        own = {key: one.values for key, one in found if one.mode == mode}
        return Write(label, is_small, name, list(own.values()), [key == older for key in own])

    def in_both(label, text, older):
        """A small store holds its likest note too, so that few notes make no pair seem closer."""
        yield write(label, text, older, whole)
        small, likest = neighbours.Pool(), list(whole.nearest(samples[text], 1).samples)
        held = {*chance.sample(case.store, chance.choice(SMALL)), *([older] if older else likest)}
        for one in sorted(held - {text}):
            small.add(one, samples[one])
        yield write(label, text, older, small, is_small=True)

    earlier, whole = [*case.store, *(pair["older"] for pair in case.pairs)], neighbours.Pool()
    chance.shuffle(earlier)
    for text in earlier:
        if text in case.store:
            yield from in_both("store", text, None)
        whole.add(text, samples[text])
    for pair in (pair for pair in case.pairs if pair["label"] != "coexist"):
        older = pair["older"] if pair["label"] == "reversal" else None
        yield from in_both(pair["label"], pair["newer"], older)


def fit(writes, names):
    rows = np.array([[one[name] for name in names] for write in writes for one in write.clues])
    right = np.array([one for write in writes for one in write.is_older], float)
    counts = np.array([0.3 if w.is_small else 1.0 for w in writes for _ in w.clues]) * (
        1 + 2 * right
    )
    penalty, weights = PENALTY * rows.var(axis=0), np.zeros(len(names))
    for _ in range(12):
        chances = 0.5 + 0.5 * np.tanh(rows @ weights / 2)
        slope = rows.T @ (counts * (chances - right)) + penalty * weights
        curve = (rows.T * (counts * chances * (1 - chances))) @ rows + np.diag(penalty + 1e-6)
        weights -= np.linalg.solve(curve, slope)
    found = dict(zip(names, weights.tolist(), strict=True))
    tops = (
        [max(margins(w, found), default=-99) for w in writes if w.label == label and not w.is_small]
        for label in ("unrelated", "store")
    )
    found["bias"] -= max(np.quantile(some, 1 - NEEDLESS) for some in tops)
    return {name: round(weight, 3) for name, weight in found.items()}


def margins(write, weights):
    return [sum(weights[name] * one[name] for name in weights) for one in write.clues]


def shares(writes, weights):
    """Of reversals, those that name the older note; of other writes, those that name any."""
    found = {}
    for write in writes:
        ranked = sorted(zip(margins(write, weights), write.is_older, strict=True))[-MOST_NAMED:]
        named = [is_older for margin, is_older in ranked if margin >= 0]
        kind = write.label + " (small)" * write.is_small
        found.setdefault(kind, []).append(any(named) if write.label == "reversal" else bool(named))
    return {kind: round(float(np.mean(some)), 3) for kind, some in sorted(found.items())}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    options, fitted = parser.parse_args(), {}
    samples = {}
    for name in FITTED:
        case = project(name)
        pairs = (pair[side] for pair in case.pairs for side in ("older", "newer"))
        samples[name] = samples_of([*case.store, *pairs])
    for mode in get_args(subjects.Mode):
        writes = [write for name in FITTED for write in harvest(name, samples[name], mode)]
        names = list(next(write.clues[0] for write in writes if write.clues))
        fitted[mode] = fit(writes, names)
        print(mode, shares(writes, fitted[mode]))
        for name in FITTED if len(FITTED) > 1 else ():
            without = fit([write for write in writes if write.project != name], names)
            own = [write for write in writes if write.project == name]
            print(f"  {name}, left out of the fit", shares(own, without))
    if options.write:
        path = Path(subjects.__file__).with_name(subjects.WEIGHTS_FILE)
        path.write_text(json.dumps(fitted, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
