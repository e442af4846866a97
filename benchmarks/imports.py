"""The code graph's file-to-file dependencies, against each language's own tool.

    python -m benchmarks.imports [--truth FOLDER] [--show N] LANGUAGE:REPOSITORY...

LANGUAGE is python, js, go, rust, java, csharp or c. `imports_truth` says what each needs.
With --truth, the tools' answers are kept in FOLDER. --show lists N misses and N wrong edges.
"""

import argparse
import json
import random
import subprocess
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from benchmarks.imports_truth import TOOLS
from forelore.code.graph import Graph
from forelore.code.index import Index
from forelore.code.snapshot import Snapshot
from forelore.git import ignore
from forelore.git.checkout import Checkout
from forelore.impact.dependents import Links

# Their tools resolve imports, and say nothing of which method a call reaches.
IMPORTS_ONLY = ("python", "js", "c")


def git(root, *args):
    return subprocess.check_output(["git", "-C", root, *args], text=True)


def truth_of(language, root, commit, folder):
    """By kind of row, the lines at which each file depends on each other."""
    kept = Path(folder, f"{language}-{root.name}-{commit}.json")
    if not kept.exists():
        tracked = set(git(root, "ls-files", "-z").split("\0"))
        rows = TOOLS[language](root, sorted(path for path in tracked if (root / path).is_file()))
        own = {row for row in rows if row[1] in tracked and row[3] in tracked and row[1] != row[3]}
        kept.write_text(json.dumps(sorted(own)), encoding="utf-8")
    truth = defaultdict(dict)
    rows = json.loads(kept.read_text(encoding="utf-8"))
    # The graph leaves out what the repository marks as generated or vendored.
    named = {path for row in rows for path in row[1::2] if path}
    left_out = ignore.excluded(Checkout(root, root / ".git", commit), sorted(named))
    for kind, source, line, target in rows:
        if (target or kind in ("read", "blind")) and left_out.isdisjoint((source, target)):
            truth[kind].setdefault((source, target), set()).add(line)
    return truth


def edges_of(graph, language, truth):
    """The graph's dependencies that the tool can judge, and how many it cannot."""
    read = {source for source, _ in truth["read"]}
    judged, others = {}, set()
    for path in sorted(read & graph.snapshot.paths):
        blind = truth["blind"].get((path, ""), ())
        for edge in graph.edges_from(path):
            pair = (path, edge.target.path)
            if edge.guess or path == pair[1]:
                continue
            if edge.relation == "imports" or language not in IMPORTS_ONLY:
                known = any(pair in truth[kind] for kind in ("name", "member", "also"))
                if known or (edge.line not in blind and pair[1] in read):
                    judged.setdefault(pair, set()).add(edge.line)
                else:
                    others.add(pair)
    return judged, len(others - judged.keys())


def dependents_found(checkout, index, wanted, count):
    """`impact` searches backwards from one file, without a full index."""
    targets = sorted({target for _, target in wanted})
    found = total = 0
    for target in random.Random(0).sample(targets, min(count, len(targets))):
        users = Links(Snapshot(checkout, index, budget=float("inf"))).dependents(target)
        right = {source for source, other in wanted if other == target}
        found, total = found + len(right.intersection(users)), total + len(right)
    return share(found, total)


def share(part, whole):
    return f"{100 * part / whole:.1f}%" if whole else ""


def show(label, root, pairs, count):
    for source, target in sorted(random.Random(0).sample(sorted(pairs), min(count, len(pairs)))):
        line = min(pairs[source, target])
        text = (root / source).read_text(encoding="utf-8", errors="replace").split("\n")[line - 1]
        print(f"  {label} {source}:{line} -> {target}   {text.strip()[:110]}")


def measure(language, root, scratch, options):
    commit = git(root, "rev-parse", "--short=8", "HEAD").strip()
    truth = truth_of(language, root, commit, options.truth or scratch)
    checkout = Checkout(root, root / ".git", commit)
    with closing(Index(checkout, Path(scratch), None)) as index:
        snapshot = Snapshot(checkout, index)
        snapshot.update()
        ours, unjudged = edges_of(Graph(snapshot), language, truth)
        named, every = truth["name"], truth["member"] | truth["name"]
        backwards = dependents_found(checkout, index, named, options.dependents)
    right = every | truth["also"]
    wrong = {pair: at for pair, at in ours.items() if pair not in right}
    with_members = share(len(every.keys() & ours), len(every)) if truth["member"] else ""
    print(
        f"| {language} | {root.name} `{commit}` | {len(named):,} "
        f"| {share(len(named.keys() & ours), len(named))} | {with_members} "
        f"| {share(len(ours) - len(wrong), len(ours))} | {unjudged} | {backwards} |",
        flush=True,
    )
    show("missed", root, {p: at for p, at in named.items() if p not in ours}, options.show)
    members = {p: at for p, at in every.items() if p not in ours and p not in named}
    show("member", root, members, options.show)
    show("wrong ", root, wrong, options.show)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("repositories", nargs="+")
    parser.add_argument("--truth")
    parser.add_argument("--show", type=int, default=0)
    parser.add_argument("--dependents", type=int, default=20, help="files to ask `impact` about")
    options = parser.parse_args()
    print("| | Repository | Edges | Found | With members | Precision | Unjudged | By `impact` |")
    for given in options.repositories:
        language, _, folder = given.partition(":")
        with tempfile.TemporaryDirectory() as scratch:
            measure(language, Path(folder).resolve(), scratch, options)


if __name__ == "__main__":
    main()
