"""Fit the weights in `forelore.search.weights`, and show what each signal adds.

python -m benchmarks.recall_fit LOCOMO.json.gz [--cache FILE] [--write]
"""

import argparse
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import recall_data as data
from benchmarks.recall_cache import prepared
from benchmarks.recall_store import insert_all
from forelore import MemoryService
from forelore.access.place import Place
from forelore.access.scope import read_view
from forelore.search import mirror, signals, support, weights
from forelore.search.matches import Matcher
from forelore.search.ranker import DEPTH, Search
from forelore.store.schema import PER_MEMORY

MODES = ("words", "sentences", "text")
# How much each kind of question counts, and at what rank it is judged.
KINDS = {"locomo": (1.0, 10), "faq": (3.0, 5), "facts": (1.0, 1), "hops": (6.0, 3)}
SUPPORT = {
    "BEARING": {
        "facts": 1,
        "task": 2,
        "long": 2,
        "unrelated": 2,
        "foreign": 1,
        "faq": 0.3,
        "locomo": 0.05,
    },
    "ANSWERING": {
        "facts": 1,
        "unanswerable": 1,
        "unrelated": 0.2,
        "foreign": 0.3,
        "faq": 0.15,
        "hops": 0.3,
        "locomo": 0.02,
    },
}


class Asked(NamedTuple):
    """The candidates for one question: a value for each in every array."""

    kind: str
    collection: str
    signals: dict[str, np.ndarray]
    clues: dict[str, dict[str, float]]
    right: np.ndarray
    expected: int


class Bench:
    def __init__(self, cache: Path) -> None:
        self.service = MemoryService.create(":memory:")
        self._cache = cache
        self._seqs: dict[str, list[int]] = {}

    def add(self, collection: data.Collection) -> None:
        made = prepared(self.service._ctx, [note.text for note in collection.notes], self._cache)
        pairs = zip(collection.notes, made, strict=True)
        self._seqs[collection.name] = insert_all(self.service, collection.name, pairs)

    def ask(self, kind: str, name: str, question: data.Question) -> Iterator[tuple[str, Asked]]:
        ctx = self.service._ctx
        view = read_view(ctx, Place(name))
        search = Search(ctx, question.text, view)
        full = search.embedding
        bare = full._replace(tokens=full.tokens[:0], spans=[])
        wanted = [self._seqs[name][place] for place in question.evidence]
        for mode, embedding in zip(MODES, (full, bare, None), strict=True):
            with mirror.current(ctx, view, search.space) as index:
                matcher = Matcher(
                    ctx.db, index, index.visible(ctx.db, view), search.query, embedding
                )
                evidence = signals.gather(matcher, DEPTH)
                right = np.isin(index["id"][evidence.rows] // PER_MEMORY, wanted)
                clues = {}
                if len(right):
                    # Support is fitted on the best right passage or, with none, on the best.
                    best = np.argmax(signals.score(matcher, evidence.signals) + 1e3 * right)
                    every = support.bearing_clues(matcher, evidence)
                    one = support.answer_clues(matcher, evidence, np.array([best]))
                    clues["BEARING"] = {clue: values[best] for clue, values in every.items()}
                    clues["ANSWERING"] = {clue: values[0] for clue, values in one.items()}
            yield mode, Asked(kind, name, evidence.signals, clues, right, len(wanted))


def harvest(locomo: Path, docs: Path, cache: Path) -> dict[str, list[Asked]]:
    bench = Bench(cache)
    sets = [("locomo", conversation) for conversation in data.locomo(locomo)]
    sets += [("faq", data.python_faq(docs)), ("hops", data.two_hops())]
    sets += [("facts", project) for project in data.projects("answers-fit")]
    asked = [(kind, c.name, question) for kind, c in sets for question in c.questions]
    unrelated = [data.Question(row[0], frozenset()) for row in data.cases("unrelated")["unrelated"]]
    for project, rows in data.cases("answers-fit").items():
        asked += [("unanswerable", project, data.Question(row[2], frozenset())) for row in rows]
        asked += [
            ("task", project, data.Question(r[3], frozenset([i]))) for i, r in enumerate(rows)
        ]
        asked += [("unrelated", project, question) for question in unrelated]
    # A large store has a near miss for everything.
    asked += [("foreign", "faq", question) for question in sets[0][1].questions[:60]]
    asked += [("foreign", "faq", question) for question in sets[-1][1].questions + unrelated[:12]]
    asked += [("foreign", sets[0][1].name, question) for question in sets[-2][1].questions]
    asked += long_prompts(sets[0][1], next(c for kind, c in sets if kind == "faq"), unrelated)
    for _, collection in sets:
        bench.add(collection)
    found: dict[str, list[Asked]] = {mode: [] for mode in MODES}
    for item in asked:
        for mode, result in bench.ask(*item):
            found[mode].append(result)
    return found


def long_prompts(
    talk: data.Collection, faq: data.Collection, unrelated: list[data.Question]
) -> Iterator[tuple[str, str, data.Question]]:
    """A long prompt shares words with anything, and its subject is a small part of it."""
    chance, none = random.Random(0), frozenset[int]()
    for note in chance.sample(talk.notes, 30):
        yield "long", faq.name, data.Question(note.text, none)
    for project, rows in data.cases("answers-fit").items():
        for note in chance.sample(faq.notes, 12):
            yield "long", project, data.Question(note.text, none)
        for place, row in list(enumerate(rows))[::3]:
            before, after, *rest = (question.text for question in chance.sample(unrelated[12:], 5))
            yield "long", project, data.Question(f"{before}. {row[3]}. {after}", frozenset([place]))
            yield "long", project, data.Question(". ".join(rest), none)


def matrix(values: dict[str, np.ndarray], names: list[str]) -> np.ndarray:
    return np.array([values[name] for name in names], np.float64).T


def fit_ranking(asked: list[Asked], names: list[str]) -> np.ndarray:
    """Newton's method on the softmax loss of each question's right passages."""
    usable = [a for a in asked if a.kind in KINDS and a.right.any()]
    values = np.concatenate([matrix(a.signals, names) for a in usable])
    sizes = [len(a.right) for a in usable]
    starts, group = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(usable)), sizes)
    target = np.concatenate([a.right * KINDS[a.kind][0] / a.right.sum() for a in usable])
    mass, right = np.add.reduceat(target, starts), target > 0
    # Any paragraph of an answer will do, so each is aimed at as far as it is already preferred.
    any_one = np.array([a.kind == "faq" for a in usable])[group]
    fitted, ridge = np.zeros(len(names)), 0.05
    for step in range(12):
        scores = values @ fitted
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[group])
        share = odds / np.add.reduceat(odds, starts)[group]
        preferred = share * right / np.add.reduceat(share * right, starts)[group]
        target = np.where(any_one, preferred * mass[group], target)
        centred = values - np.add.reduceat(values * share[:, None], starts)[group]
        gradient = (share * mass[group] - target) @ values + ridge * fitted
        curvature = (centred.T * (share * mass[group])) @ centred + ridge * np.eye(len(names))
        fitted -= np.linalg.solve(curvature, gradient) * (0.5 if step < 4 else 1)
    return fitted


def quality(asked: list[Asked], names: list[str], fitted: np.ndarray) -> dict[str, float]:
    results: dict[str, list[float]] = {kind: [] for kind in KINDS}
    for a in (a for a in asked if a.kind in KINDS):
        found = a.right[np.argsort(-matrix(a.signals, names) @ fitted)[: KINDS[a.kind][1]]].sum()
        results[a.kind].append(min(found, 1) if a.kind == "faq" else found / a.expected)
    return {kind: float(np.mean(values or [np.nan])) for kind, values in results.items()}


def loss(asked: list[Asked], names: list[str], fitted: np.ndarray) -> float:
    """What the fit lowers. It moves for signals whose gain is lost in the noise of a recall."""
    losses, masses = [], []
    for a in (a for a in asked if a.kind in KINDS and a.right.any()):
        scores = matrix(a.signals, names) @ fitted
        right = np.logaddexp.reduce(scores[a.right]) if a.kind == "faq" else scores[a.right].mean()
        losses.append(np.logaddexp.reduce(scores) - right)
        masses.append(KINDS[a.kind][0])
    return float(np.average(losses, weights=masses))


def cross_validated(asked: list[Asked], names: list[str]) -> float:
    """LoCoMo recall on each conversation, with weights that were fitted without it."""
    total, count = 0.0, 0
    for name in sorted({a.collection for a in asked if a.kind == "locomo"}):
        own = [a for a in asked if a.collection == name and a.kind == "locomo"]
        fitted = fit_ranking([a for a in asked if a.collection != name], names)
        total, count = total + quality(own, names, fitted)["locomo"] * len(own), count + len(own)
    return total / count


def fit_logistic(examples: list[tuple[np.ndarray, bool, float]], ridge: float) -> np.ndarray:
    values, labels, mass = (np.array(column, float) for column in zip(*examples, strict=True))
    fitted = np.zeros(values.shape[1])
    for _ in range(30):
        chance = 1 / (1 + np.exp(-values @ fitted))
        gradient = (mass * (chance - labels)) @ values + ridge * fitted
        curvature = (values.T * (mass * chance * (1 - chance))) @ values
        fitted -= np.linalg.solve(curvature + ridge * np.eye(len(fitted)), gradient)
    return fitted


def fit_support(asked: list[Asked], table: str, names: list[str]) -> np.ndarray:
    examples = [
        ([a.clues[table][name] for name in names], a.right.any(), SUPPORT[table][a.kind])
        for a in asked
        if a.kind in SUPPORT[table] and a.clues and (a.right.any() or not a.expected)
    ]
    return fit_logistic(examples, 0.01)


def named(names: list[str], fitted: np.ndarray) -> dict[str, float]:
    return {name: round(float(weight), 2) for name, weight in zip(names, fitted, strict=True)}


def signals_of(mode: str, asked: list[Asked]) -> list[str]:
    """Those that the mode has a weight for, and any that is new."""
    fitted = {name for table in weights.WEIGHTS.values() for name in table}
    new = {name: None for one in asked for name in one.signals if name not in fitted}
    return [*weights.WEIGHTS[mode], *new]


def report(mode: str, asked: list[Asked]) -> None:
    def line(label: str, names: list[str]) -> None:
        fitted = fit_ranking(asked, names)
        figures = [*quality(asked, names, fitted).values(), loss(asked, names, fitted)]
        print(f"{label:<24}" + "".join(f"{figure:>11.3f}" for figure in figures))

    names = signals_of(mode, asked)
    titles = [*(f"{kind}@{k}" for kind, (_, k) in KINDS.items()), "loss"]
    print(f"\n{mode:<24}" + "".join(f"{title:>11}" for title in titles))
    line("all signals", names)
    for name in names if mode == "words" else ():
        line(f"  without {name}", [other for other in names if other != name])
    print(f"LoCoMo, each conversation left out of the fit: {cross_validated(asked, names):.3f}")


def source(found: dict[str, list[Asked]]) -> str:
    tables: dict[str, dict[str, dict[str, float]]] = {"WEIGHTS": {}, "BEARING": {}, "ANSWERING": {}}
    for mode, asked in found.items():
        names = signals_of(mode, asked)
        tables["WEIGHTS"][mode] = named(names, fit_ranking(asked, names))
        for table in SUPPORT:
            clues = list(getattr(weights, table)[mode])
            tables[table][mode] = named(clues, fit_support(asked, table, clues))
    body = "".join(f"\n{name} = {table!r}\n" for name, table in tables.items())
    return f'"""{weights.__doc__}"""\n{body}'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--docs", type=Path, default=data.PYTHON_DOCS)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "vectors.db"))
    parser.add_argument("--write", action="store_true", help="replace weights.py; then format it")
    options = parser.parse_args()
    found = harvest(options.locomo, options.docs, options.cache)
    for mode, asked in found.items():
        report(mode, asked)
    if options.write:
        Path(weights.__file__).write_text(source(found), encoding="utf-8")


if __name__ == "__main__":
    main()
