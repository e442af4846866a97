"""Fit the weights in `forelore.knowledge.weights`, and show what each signal adds.

python -m benchmarks.knowledge_fit CLONES [--cache FOLDER] [--write]

CLONES holds the repositories of `recall_cases/repositories-fit.txt`. Figures are for each
repository with weights that were fitted without it.
"""

import argparse
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import recall_data as data
from benchmarks import recall_fit
from benchmarks.knowledge_data import Question, repositories
from benchmarks.recall_fit import MODES, fit_logistic, matrix, named
from forelore.context import Context
from forelore.git.checkout import open_checkout
from forelore.knowledge import index, search, vectors, weights
from forelore.knowledge.candidates import Finder, Reach
from forelore.knowledge.views import View
from forelore.search.index import models
from forelore.search.question import parse
from forelore.settings import Settings

# How much each kind of question counts. `few` asks a handful of a repository's pages, and `facts`
# a repository of thirty short commits, so that the weights also hold for a young project.
SUPPORT = {
    "BEARING": {"whole": 1, "few": 0.5, "facts": 0.2, "task": 0.5, "long": 1, "unrelated": 1},
    "ANSWERING": {"whole": 1, "few": 0.5, "facts": 0.25, "unrelated": 0.2},
}
# A question that nothing answers is on the project's subject, so it says little of bearing.
UNANSWERABLE = {"BEARING": 0.3, "ANSWERING": 1.2}


class Asked(NamedTuple):
    """The candidates for one question: a value for each in every array."""

    kind: str
    collection: str
    text: str
    signals: dict[str, np.ndarray]
    right: np.ndarray
    expected: bool


def ask(ctx: Context, view: View, kind: str, question: Question) -> Iterator[tuple[str, Asked]]:
    finder = Finder(view, parse(question.text, time.time()), Reach())
    space, (full,) = models(ctx).embed([finder.query.text], query=True)
    bare = full._replace(tokens=full.tokens[:0], spans=[])
    for mode, embedding in zip(MODES, (full, bare, None), strict=True):
        comparison = embedding and vectors.Comparison(ctx, finder, space, embedding)
        nearest = comparison.nearest(0) if comparison else []
        if candidates := finder.candidates(finder.likeliest(0) + nearest):
            if comparison:
                comparison.add_signals(candidates, 60)
            clues = [search.clues(finder, one) for one in candidates]
            signals = {name: np.array([one[name] for one in clues], float) for name in clues[0]}
            right = [
                question.is_answered_by(p.path or p.commit, f"{p.title}\n{p.text}")
                for p, *_ in candidates
            ]
            name, expected = view.checkout.root.name, bool(question.sources)
            yield mode, Asked(kind, name, question.text, signals, np.array(right), expected)


def indexed(ctx: Context, root: Path) -> View:
    view = index.view(ctx, open_checkout(root), seconds=600)
    vectors.backfill(ctx, view)
    return view


def few_of(view: View, question: Question, chance: random.Random) -> View | None:
    """The page that answers, and three others. None if a commit is needed."""
    paths = [path for path, page in view.pages.items() if page.kind != "changelog"]
    own = [p for p in paths for one in question.sources if p.endswith(one.partition(":")[0])]
    pages = {path: view.pages[path] for path in (*own[:1], *chance.sample(paths, 3))}
    walk = view.walk._replace(commits=[], passages=[])
    few = View(view.cache, view.checkout, view.repo, view.listing, pages, walk)
    return few if own or not question.sources else None


def of_facts(folder: Path, rows: list[list[str]]) -> Path:
    """A repository in which every other fact is a commit, and the rest are pages."""
    if not folder.exists():
        (folder / "docs").mkdir(parents=True)
        git = ["git", "-C", folder, "-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
        subprocess.run([*git, "init", "-q"], check=True)
        for place, (fact, *_) in enumerate(rows):
            if place % 2:
                (folder / "docs" / f"n{place}.md").write_text(f"{fact}\n", encoding="utf-8")
            else:
                subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", fact], check=True)
    return folder


def questions(ctx: Context, clones: Path, cache: Path) -> Iterator[tuple[View, str, Question]]:
    chance, projects = random.Random(0), data.cases("answers-fit")
    unrelated = [row[0] for row in data.cases("unrelated")["unrelated"]]
    for root, some in repositories("repositories-fit", clones).items():
        view = indexed(ctx, root)
        for question in some:
            yield view, "whole", question
            if few := few_of(view, question, chance):
                yield few, "few", question
        # A long prompt shares words with anything, and its subject is a small part of it.
        for question in [one for one in some if one.sources][::4]:
            before, after, *rest = chance.sample(unrelated[12:], 5)
            yield view, "long", question._replace(text=f"{before}. {question.text} {after}")
            yield view, "long", Question(". ".join(rest), [])
        tasks = [row[3] for rows in projects.values() for row in rows]
        for text in chance.sample(unrelated[:12], 6) + chance.sample(tasks, 20):
            yield view, "unrelated", Question(text, [])
    for project, rows in projects.items():
        view = indexed(ctx, of_facts(cache / "facts" / project, rows))
        for fact, answerable, unanswerable, task in rows:
            source = ["*:" + "".join(c if c.isalnum() else "." for c in fact)]
            yield view, "facts", Question(answerable, source)
            yield view, "facts", Question(unanswerable, [])
            yield view, "task", Question(task, source)
        for text in chance.sample(unrelated, 10):
            yield view, "unrelated", Question(text, [])


def harvest(clones: Path, cache: Path) -> dict[str, list[Asked]]:
    found: dict[str, list[Asked]] = {mode: [] for mode in MODES}
    with Context(Settings({"HOME": str(cache)})) as ctx:
        for item in questions(ctx, clones, cache):
            for mode, asked in ask(ctx, *item):
                found[mode].append(asked)
    return found


def fit_ranking(asked: list[Asked], names: list[str]) -> np.ndarray:
    """Any right passage will do, as for the FAQ among memories."""
    usable = [
        recall_fit.Asked("faq", a.collection, a.signals, {}, a.right, 1)
        for a in asked
        if a.kind == "whole"
    ]
    return recall_fit.fit_ranking(usable, names)


def best(asked: Asked, ranking: dict[str, float], *, right: bool = False) -> int:
    scores = matrix(asked.signals, list(ranking)) @ list(ranking.values())
    return int(np.argmax(scores + 1e3 * right * asked.right))


def fit_support(
    asked: list[Asked], ranking: dict[str, float], table: str, names: list[str]
) -> np.ndarray:
    """On the best passage: for a question with an answer, only if that is a right one."""
    examples = []
    for a in (a for a in asked if a.kind in SUPPORT[table]):
        at, mass = best(a, ranking), SUPPORT[table][a.kind]
        if not a.expected and a.kind in ("whole", "few", "facts"):
            mass *= UNANSWERABLE[table]
        if a.right[at] or not a.expected:
            examples.append((matrix(a.signals, names)[at], a.expected, mass))
    return fit_logistic(examples, 0.02)


def fitted(asked: list[Asked], names: dict[str, list[str]]) -> dict[str, dict[str, float]]:
    tables = {"WEIGHTS": named(names["WEIGHTS"], fit_ranking(asked, names["WEIGHTS"]))}
    for table in SUPPORT:
        found = fit_support(asked, tables["WEIGHTS"], table, names[table])
        tables[table] = named(names[table], found)
    return tables


def cross_validated(asked: list[Asked], names: dict[str, list[str]]) -> dict[str, float]:
    outcomes: dict[str, list[bool]] = {}
    collections = list(dict.fromkeys(a.collection for a in asked))
    for left_out in (collections[start::5] for start in range(5)):
        tables = fitted([a for a in asked if a.collection not in left_out], names)
        for a in (a for a in asked if a.collection in left_out):
            at = best(a, tables["WEIGHTS"])
            bears, answers = (
                sum(weight * a.signals[name][at] for name, weight in tables[table].items()) > 0
                for table in SUPPORT
            )
            if a.kind in ("task", "long", "unrelated"):
                found = {"bears": bears} if a.expected else {"silent": not bears}
            elif a.expected:
                found = {f"{a.kind} cited": answers and a.right[at]}
                found |= {"whole first": a.right[at]} if a.kind == "whole" else {}
            else:
                found = {f"{a.kind} refused": not answers}
            for name, value in found.items():
                outcomes.setdefault(name, []).append(value)
    return {name: float(np.mean(values)) for name, values in sorted(outcomes.items())}


def report(mode: str, asked: list[Asked], names: dict[str, list[str]]) -> None:
    def line(label: str, figures: dict[str, float]) -> None:
        print(f"{label:<32}" + "".join(f"{figure:>14.3f}" for figure in figures.values()))

    figures = cross_validated(asked, names)
    print(f"\n{mode:<32}" + "".join(f"{title:>14}" for title in figures))
    line("all", figures)
    for table, own in names.items() if mode == "words" else ():
        for name in (one for one in own if one != "bias"):
            fewer = names | {table: [other for other in own if other != name]}
            line(f"  {table.lower()} without {name}", cross_validated(asked, fewer))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "knowledge"))
    parser.add_argument("--write", action="store_true", help="replace weights.py; then format it")
    options = parser.parse_args()
    tables: dict[str, dict[str, dict[str, float]]] = {"WEIGHTS": {}, "BEARING": {}, "ANSWERING": {}}
    for mode, asked in harvest(options.clones, options.cache).items():
        names = {table: list(getattr(weights, table)[mode]) for table in tables}
        report(mode, asked, names)
        for table, found in fitted(asked, names).items():
            tables[table][mode] = found
    if options.write:
        body = "".join(f"\n{name} = {table!r}\n" for name, table in tables.items())
        Path(weights.__file__).write_text(f'"""{weights.__doc__}"""\n{body}', encoding="utf-8")


if __name__ == "__main__":
    main()
