"""What the word lists in `forelore.search` are worth to `ask` among memories.

python -m benchmarks.recall_lists LOCOMO.json.gz [--cache FILE]

Support is fitted again without each list, and measured on cases that nothing was fitted on.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks import recall_data as data
from benchmarks.recall_fit import Asked, Bench, fit_support, harvest
from benchmarks.recall_quality import answer_cases
from forelore.search import support, weights

_CLUES, _WHOLE = support.answer_clues, support._vocabulary()
_NONE = support._Vocabulary(set(), set(), {})
VARIANTS = {
    "all": (_WHOLE, True),
    "without forms of question": (_WHOLE, False),
    "without synonyms": (_WHOLE._replace(synonyms={}), True),
    "without kinds and light verbs": (_NONE._replace(synonyms=_WHOLE.synonyms), True),
    "without any": (_NONE, False),
}


def clues_of_each(*arguments: object) -> support.Clues:
    found = {}
    for variant, (vocabulary, has_forms) in VARIANTS.items():
        with mock.patch.object(support, "_vocabulary", lambda known=vocabulary: known):
            clues = _CLUES(*arguments)
        clues["wrong_form"] *= has_forms
        found |= {f"{variant}: {name}": values for name, values in clues.items()}
    return found


def new_cases(cache: Path) -> Iterator[tuple[str, Asked]]:
    bench, blind = Bench(cache), Path(__file__).with_name("recall_cases") / "answers-blind.jsonl"
    projects = data.cases("answers-new") | data.cases("answers-held-out") | answer_cases(blind)
    for name, rows in projects.items():
        bench.add(data.Collection(name, [data.Note(row[0]) for row in rows], []))
        for place, row in enumerate(rows):
            yield from bench.ask("new", name, data.Question(row[1], frozenset([place])))
            yield from bench.ask("new", name, data.Question(row[2], frozenset()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--docs", type=Path, default=data.PYTHON_DOCS)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "vectors.db"))
    options = parser.parse_args()
    with mock.patch.object(support, "answer_clues", clues_of_each):
        fitting = harvest(options.locomo, options.docs, options.cache)
        new = list(new_cases(options.cache))
    for mode in ("words", "text"):
        asked = [one for own, one in new if own == mode]
        expected, right = np.array([(one.expected > 0, one.right.any()) for one in asked]).T
        print(f"\n{mode}, {len(asked)} questions".ljust(33), "answered  refused      AUC")
        for variant in VARIANTS:
            names = [f"{variant}: {name}" for name in weights.ANSWERING[mode]]
            fitted = fit_support(fitting[mode], "ANSWERING", names)
            rows = (
                [a.clues["ANSWERING"][name] for name in names] if a.clues else [] for a in asked
            )
            odds = np.array([row @ fitted if row else -np.inf for row in rows])
            answers, others = np.where(right, odds, -np.inf)[expected], odds[~expected]
            figures = (answers > 0, others <= 0, answers[:, None] > others)
            print(f"{variant:<32}" + "".join(f"{one.mean():>9.3f}" for one in figures))


if __name__ == "__main__":
    main()
