"""Fit the weights that find standing rules, and validate them on each author left out.

    python -m benchmarks.rules_fit [--real PROMPTS.jsonl] [--validate] [--write]

The cases in rule_cases/ are model-written and model-labelled. A file's name starts with its author.
Each line is a prompt, with \\n for a line break and each rule in ⟦ ⟧. `--real` adds prompts that
people typed, as lines of JSON with `rule` and a `prompt` marked in the same way. They change
weights, but add no feature, so that none of their words is shipped. The shipped weights were fitted
with about 2,400 public ones, which are not in this repository. Without them, more prompts fire.
"""

import argparse
import json
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.rules import KEYWORDS, Case, read_cases, report
from forelore.capture.dialogue.features import damping
from forelore.capture.dialogue.rules import WEIGHTS, rules_in, sentences_of
from forelore.capture.dialogue.sentences import own_text

CASES = Path(__file__).with_name("rule_cases")
# A feature needs this many sentences, and a weight this size, to be kept.
RAREST = 3
LEAST = 0.03
LASSO = 0.08
RIDGE = 3.0
# Prompts that people typed are fewer and harder than written ones.
REAL_WEIGHT = 4.0
STEPS = 100
Vector = NDArray[np.float64]
_MARKED = re.compile(r"⟦(.*?)⟧", re.DOTALL)


class Example(NamedTuple):
    """The sentences of one rule, of which one at least must score, or a sentence that is none."""

    sentences: list[set[str]]
    rule: bool


def read_authors() -> dict[str, list[str]]:
    authors: dict[str, list[str]] = defaultdict(list)
    for path in sorted(CASES.glob("*.txt")):
        lines = path.read_text(encoding="utf-8").split("\n")
        authors[path.stem.partition("_")[0]] += [one.replace("\\n", "\n") for one in lines if one]
    return authors


def case_of(marked: str) -> Case:
    return Case(_MARKED.sub(r"\1", marked), "⟦" in marked)


def examples_of(prompts: Iterable[str]) -> Iterator[Example]:
    for marked in prompts:
        text = own_text(case_of(marked).prompt)
        spans = [
            (at, at + len(one)) for one in _MARKED.findall(marked) if (at := text.find(one)) >= 0
        ]
        if "⟦" in marked and not spans:
            continue
        rules = defaultdict(list)
        for one in sentences_of(text):
            span = next((s for s in spans if s[0] < one.end and one.start < s[1]), None)
            if span:
                rules[span].append(one.features)
            elif one.verdict is None:
                yield Example([one.features], False)
        yield from (Example(sentences, True) for sentences in rules.values())


def fit(written: Sequence[Example], real: Sequence[Example]) -> dict[str, float]:
    """Minimise the log loss with an elastic net, and drop the weights that hardly count."""
    counts = Counter(name for one in written for found in one.sentences for name in found)
    names = sorted(name for name, count in counts.items() if count >= RAREST)
    index = {name: at for at, name in enumerate(names)}
    examples = [*written, *real]
    table = [
        sorted(index[n] for n in found if n in index) for e in examples for found in e.sentences
    ]
    rows, columns = np.repeat(np.arange(len(table)), list(map(len, table))), np.concatenate(table)
    owners = np.repeat(np.arange(len(examples)), [len(one.sentences) for one in examples])
    labels = np.array([one.rule for one in examples])
    shares = np.r_[np.ones(len(written)), np.full(len(real), REAL_WEIGHT)]

    damped = np.array([damping(found) for one in examples for found in one.sentences])
    # A feature that leans clearly to one side is held back less than one that is found in both.
    ruled = labels[owners][rows]
    inside, outside = np.bincount(columns, ruled) + 1, np.bincount(columns, ~ruled) + 1
    ridge = RIDGE / (0.2 + np.log(inside / inside.sum() / outside * outside.sum()) ** 2)
    ridge[index["bias"]] = 0.01

    def loss(weights: Vector) -> tuple[float, Vector]:
        odds = np.exp((damped * np.bincount(rows, weights[columns])).clip(-50, 50))
        total = np.bincount(owners, odds)
        error = (shares * (total / (1 + total) - labels) / total)[owners] * odds * damped
        size = np.sqrt(weights**2 + 1e-4)
        penalty = ridge @ weights**2 / 2 + LASSO * size.sum()
        slope = np.bincount(columns, error[rows]) + ridge * weights + LASSO * weights / size
        return shares @ (np.log1p(total) - labels * np.log(total)) + penalty, slope

    weights = minimum(loss, 1 / (ridge + 0.05 * np.bincount(columns)))
    return {n: round(float(w), 2) for n, w in zip(names, weights, strict=True) if abs(w) >= LEAST}


def minimum(loss: Callable[[Vector], tuple[float, Vector]], scale: Vector) -> Vector:
    """L-BFGS from zero. `scale` is a guess at the inverse of each weight's curvature."""
    at = np.zeros(len(scale))
    value, slope = loss(at)
    past: deque[tuple[Vector, Vector]] = deque(maxlen=12)
    for _ in range(STEPS):
        step, parts = -slope, []
        for moved, bent in reversed(past):
            parts.append(moved @ step / (moved @ bent))
            step = step - parts[-1] * bent
        step = step * scale
        if past:
            moved, bent = past[-1]
            step *= moved @ bent / (bent @ (scale * bent))
        for (moved, bent), part in zip(past, reversed(parts), strict=True):
            step = step + (part - bent @ step / (moved @ bent)) * moved
        while (tried := loss(at + step))[0] > value:
            step = step / 2
        if step @ (tried[1] - slope) > 0:
            past.append((step, tried[1] - slope))
        at, (value, slope) = at + step, tried
    return at


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--real", type=Path, help="more prompts, which add no feature")
    parser.add_argument("--validate", action="store_true", help="leave each author out")
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    options = parser.parse_args()
    authors = read_authors()
    written = {author: list(examples_of(prompts)) for author, prompts in authors.items()}
    real = (
        list(examples_of(case.prompt for case in read_cases(options.real))) if options.real else []
    )
    for author, prompts in authors.items() if options.validate else ():
        weights = fit([one for other in written if other != author for one in written[other]], real)
        cases = list(map(case_of, prompts))
        print(f"{author}, left out: {len(cases)} prompts")
        report("forelore", partial(rules_in, weights=weights), cases)
        report("keywords", KEYWORDS.search, cases)
    if options.write:
        weights = fit([one for examples in written.values() for one in examples], real)
        text = json.dumps(weights, indent=0, separators=(",", ":"))
        WEIGHTS.write_text(text + "\n", encoding="utf-8")
        print(f"{len(weights)} weights, {len(text) // 1000} kB")


if __name__ == "__main__":
    main()
