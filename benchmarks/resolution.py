"""Which older note a write names: python -m benchmarks.resolution [PROJECT ...] [--show]

A project in `note_cases` has a store of 500 notes, and pairs of an older and a newer note that are
labelled reversal, coexist or unrelated. All go through `remember`, the newer ones last. The
baseline names the two nearest notes by cosine, and is allowed as many needless lines.
"""

import argparse
import json
import random
from pathlib import Path
from typing import NamedTuple

import numpy as np

from forelore import MemoryService
from forelore.search.index import models

CASES = Path(__file__).with_name("note_cases")
FITTED = ("logistics", "database")
HELD_OUT = ("courses",)


class Project(NamedTuple):
    store: list[str]
    pairs: list[dict[str, str]]


class Figures(NamedTuple):
    lost: int
    """Notes that are still true, and were retired."""
    named: float
    """Of reversals, those whose reply names the older note."""
    replaced: float
    needless: float
    """Of unrelated writes, those whose reply names any note."""
    in_store: float
    """The same for the 500, which outdate nothing but share their topics."""
    coexisting: float
    inbox: int


def read_pairs(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line]


def project(name):
    store = (CASES / f"{name}-store.txt").read_text(encoding="utf-8").splitlines()
    return Project(store, read_pairs(CASES / f"{name}-pairs.jsonl"))


def named_in(written):
    return {*written["superseded"], *(one["id"] for one in written["conflicts"])}


def measure(service, case, show=False):
    earlier = [*case.store, *(pair["older"] for pair in case.pairs)]
    random.Random(1).shuffle(earlier)
    first = dict(zip(earlier, service.remember_many(earlier)["results"], strict=True))
    replies = {"reversal": [], "coexist": [], "unrelated": []}
    lost = sum(len(written["superseded"]) for written in first.values())
    for pair in case.pairs:
        older, written = first[pair["older"]]["id"], service.remember(pair["newer"])
        replies[label := pair["label"]].append((older, written))
        lost += len(
            set(written["superseded"]) - {older} if label == "reversal" else written["superseded"]
        )
        is_right = older in named_in(written) if label == "reversal" else not named_in(written)
        if show and not is_right and label != "coexist":
            print(f"    {label}: {pair['newer']} | {pair['older']}")
            print(
                "".join(f"      named: {one['content']}\n" for one in written["conflicts"]), end=""
            )

    def share(label, holds):
        return float(np.mean([holds(older, written) for older, written in replies[label]]))

    return Figures(
        lost=lost,
        named=share("reversal", lambda older, written: older in named_in(written)),
        replaced=share("reversal", lambda older, written: older in written["superseded"]),
        needless=share("unrelated", lambda _, written: bool(named_in(written))),
        in_store=float(np.mean([bool(named_in(first[text])) for text in case.store])),
        coexisting=share("coexist", lambda older, written: older in named_in(written)),
        inbox=service.review_inbox()["conflict_count"],
    )


def by_cosine(service, case, figures):
    """The share of reversals that it names, with no more needless lines of either kind."""
    earlier = [*case.store, *(pair["older"] for pair in case.pairs)]
    old, new = (
        np.array([one.sentence for one in models(service._ctx).embed(texts)[1]])
        for texts in (earlier, [pair["newer"] for pair in case.pairs])
    )
    labels, cosines = np.array([pair["label"] for pair in case.pairs]), new @ old.T
    order = np.random.default_rng(1).permutation(len(old))
    among = (old @ old.T * (order[:, None] > order))[: len(case.store)]
    bar = max(
        np.quantile(cosines[labels == "unrelated"].max(axis=1), 1 - figures.needless),
        np.quantile(among.max(axis=1), 1 - figures.in_store),
    )
    own = cosines[:, len(case.store) :].diagonal()
    is_named = (own > bar) & ((cosines > own[:, None]).sum(axis=1) < 2)
    return float(is_named[labels == "reversal"].mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", default=[*HELD_OUT, *FITTED])
    parser.add_argument("--show", action="store_true", help="list the pairs that went wrong")
    options = parser.parse_args()
    for name in options.projects:
        case = project(name)
        print(f"{name}: {'fitted on' if name in FITTED else 'held out'}")
        for title, model in (("Forelore", None), ("no model", "")):
            with MemoryService.create(embed_model=model) as service:
                figures = measure(service, case, options.show and model is None)
                found = figures._asdict()
                if model is None:
                    found["cosine alone"] = by_cosine(service, case, figures)
            shown = (
                f"{k} {v:.1%}" if isinstance(v, float) else f"{k} {v}" for k, v in found.items()
            )
            print(f"  {title:<10}{'  '.join(shown)}", flush=True)


if __name__ == "__main__":
    main()
