"""How writes are resolved: python -m benchmarks.resolution [PAIRS.jsonl ...] [--show]

Each line has `old`, `new` and a `label` of update, coexist or same. Both statements go through
`remember`, and what is live afterwards is read back. The baseline replaces whenever the two
embeddings are close, as many memory stores do.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from forelore import MemoryService
from forelore.search.index import models

OWN_PAIRS = Path(__file__).parent.parent / "tests" / "memory" / "data" / "pairs.jsonl"
LATER_PAIRS = Path(__file__).with_name("resolution_more.jsonl")
BASELINE_COSINE = 0.8


def read_pairs(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line]


def outcome(service, pair, workspace):
    old = service.remember(pair["old"], workspace=workspace)
    new = service.remember(pair["new"], workspace=workspace)
    live = {memory["id"] for memory in service.list_memories(workspace=workspace)["memories"]}
    if new["id"] == old["id"]:
        return "duplicate"
    if new["id"] not in live:
        return "dropped"
    if old["id"] not in live:
        return "replaced"
    return "flagged" if new["conflicts"] else "kept"


def baseline(service, pair):
    _, (old, new) = models(service._ctx).embed([pair["old"], pair["new"]])
    return "replaced" if old.sentence @ new.sentence >= BASELINE_COSINE else "kept"


def figures(pairs, outcomes):
    seen = Counter((pair["label"], result) for pair, result in zip(pairs, outcomes, strict=True))
    total = Counter(pair["label"] for pair in pairs)
    lost = sum(seen["coexist", result] for result in ("replaced", "duplicate", "dropped"))
    return {
        "lost": lost + seen["update", "duplicate"] + seen["update", "dropped"],
        "caught": (seen["update", "replaced"] + seen["update", "flagged"]) / total["update"],
        "replaced": seen["update", "replaced"] / total["update"],
        "false flags": seen["coexist", "flagged"] / total["coexist"],
        "repeats kept twice": total["same"] - seen["same", "duplicate"],
    }


def report(name, pairs, outcomes):
    found = figures(pairs, outcomes).items()
    print(
        f"  {name:<14}"
        + "  ".join(f"{k} {v:.0%}" if isinstance(v, float) else f"{k} {v}" for k, v in found)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=[OWN_PAIRS, LATER_PAIRS])
    parser.add_argument("--show", action="store_true", help="list the pairs that went wrong")
    options = parser.parse_args()
    right = {"update": ("replaced", "flagged"), "coexist": ("kept",), "same": ("duplicate",)}
    for path in options.files:
        pairs = read_pairs(path)
        print(f"{path.name}: {dict(Counter(pair['label'] for pair in pairs))}")
        for name, model in (("no model", ""), ("Forelore", None)):
            with MemoryService.create(embed_model=model) as service:
                outcomes = [outcome(service, pair, f"w{n}") for n, pair in enumerate(pairs)]
                report(name, pairs, outcomes)
                if model is None:
                    report("cosine alone", pairs, [baseline(service, pair) for pair in pairs])
        for pair, result in zip(pairs, outcomes, strict=True):
            if options.show and result not in right[pair["label"]]:
                print(f"    {pair['label']} {result}: {pair['old']} | {pair['new']}")


if __name__ == "__main__":
    main()
