"""How well standing rules are found: python -m benchmarks.rules PROMPTS.jsonl ... [--show]

Each line has a `prompt`, and `rule`, which says whether it lays down a standing rule. A prompt
counts as found when any rule is taken from it. The baseline looks for three keywords.
"""

import argparse
import json
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from forelore.capture.dialogue.rules import rules_in

KEYWORDS = re.compile(r"\b(?:always|never|from now on)\b", re.IGNORECASE)


class Case(NamedTuple):
    prompt: str
    rule: bool


def read_cases(path: Path) -> list[Case]:
    lines = path.read_text(encoding="utf-8-sig").split("\n")
    found = (json.loads(line) for line in lines if line.strip())
    return [Case(one["prompt"], one["rule"]) for one in found]


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part}/{whole})" if whole else "none"


def report(name: str, finder: Callable[[str], object], cases: Sequence[Case]) -> list[Case]:
    """Prints the figures, and returns the cases that went wrong."""
    started = time.perf_counter()
    found = [bool(finder(case.prompt)) for case in cases]
    spent = (time.perf_counter() - started) / max(len(cases), 1)
    wrong = [case for case, said in zip(cases, found, strict=True) if said != case.rule]
    right = sum(found) - sum(not case.rule for case in wrong)
    print(
        f"  {name:<10}precision {share(right, sum(found))}"
        f"  recall {share(right, sum(case.rule for case in cases))}"
        f"  {spent * 1000:.2f} ms a prompt"
    )
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="list the prompts that went wrong")
    options = parser.parse_args()
    for path in options.files:
        cases = read_cases(path)
        print(f"{path.name}: {len(cases)} prompts")
        wrong = report("forelore", rules_in, cases)
        report("keywords", KEYWORDS.search, cases)
        for case in wrong if options.show else ():
            print(f"    {'missed' if case.rule else 'false '}  {case.prompt[:200]!r}")


if __name__ == "__main__":
    main()
