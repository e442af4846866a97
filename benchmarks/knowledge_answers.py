"""How often `ask` cites a right source first on real repositories, and refuses what has none.

python -m benchmarks.knowledge_answers CLONES [--cases NAME] [--home FOLDER] [--only NAME...]

It uses only the public library, so the last release's Python runs it as a baseline. `--home` keeps
what was learned between runs. With FORELORE_EMBED_MODEL empty, it measures search by text.
"""

import argparse
import os
import re
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.knowledge_data import Question, repositories
from benchmarks.recall_data import cases
from forelore import MemoryService
from forelore.terms import STOP_WORDS

Outcomes = dict[str, list[float]]


def is_right(question: Question, memory: dict) -> bool:
    citation = memory["provenance"]["citation"]
    origin = re.split(r" § |, ", citation.removeprefix("commit "))[0]
    return question.is_answered_by(origin, f"{memory['title']}\n{memory['content']}")


def by_product(
    service: MemoryService, root: Path, questions: list[Question]
) -> Iterator[tuple[str, float]]:
    for question in questions:
        began = time.process_time()
        answer = service.grounded_recall(question.text, repo_root=root)
        yield "CPU seconds an ask", time.process_time() - began
        if not question.sources:
            yield "refused", answer["abstained"]
            continue
        cited = [is_right(question, one) for one in answer["citations"]]
        memories = service.recall(question.text, repo_root=root)["memories"]
        found = [is_right(question, one) for one in memories]
        yield "ask: right first", any(cited[:1])
        yield "ask: right cited", any(cited)
        yield "ask: wrongly abstained", answer["abstained"]
        yield "recall: right first", any(found[:1])
        yield "recall: right in 8", any(found)


def with_notes(
    service: MemoryService, root: Path, questions: list[Question]
) -> Iterator[tuple[str, float]]:
    """A team's notes on the subjects of the manual must come first, and push nothing else out."""
    rows = cases("repositories-notes").get(root.name, [])
    ids = [service.remember(note, repo_root=root)["id"] for note, _, _ in rows]
    for own, (_, question, task) in zip(ids, rows, strict=True):
        cited = service.grounded_recall(question, repo_root=root)["citations"]
        yield "note: cited first", [one["id"] for one in cited[:1]] == [own]
        packed = service.recall(task, repo_root=root, token_budget=600)["packed_sources"]
        yield "note: in a task's context", own in [one["id"] for one in packed]
    for name, value in by_product(service, root, questions) if rows else ():
        if name.endswith(("first", "refused")):
            yield f"beside notes, {name}", value
    for own in ids:
        service.retire(own)


def by_bm25(root: Path, questions: list[Question]) -> Iterator[tuple[str, float]]:
    """FTS5 over every page, in runs of paragraphs, and every commit message."""

    def git(*arguments: str) -> list[str]:
        done = subprocess.run(["git", "-C", root, *arguments], capture_output=True, check=True)
        return done.stdout.decode(errors="replace").split("\0")[:-1]

    rows = [(one[:40], one[40:]) for one in git("log", "-z", "--no-merges", "--format=%H%B")]
    for path in git("ls-files", "-z", "*.md", "*.rst", "*.rdoc"):
        text = (root / path).read_text(encoding="utf-8", errors="replace")
        rows += [(path, run) for run in re.findall(r"(?s).{1,700}(?:(?!\n\n).){0,900}", text)]
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE t USING fts5 (origin UNINDEXED, text, tokenize = porter)")
        db.executemany("INSERT INTO t VALUES (?, ?)", rows)
        for question in (one for one in questions if one.sources):
            words = set(re.findall(r"\w+", question.text.lower())) - STOP_WORDS
            sql = "SELECT origin, text FROM t WHERE t MATCH ? ORDER BY rank LIMIT 1"
            best = db.execute(sql, (" OR ".join(f'"{word}"' for word in sorted(words)),))
            yield "BM25: right first", any(question.is_answered_by(*row) for row in best)


def show(title: str, outcomes: Outcomes) -> None:
    print(f"\n{title}")
    for name, values in sorted(outcomes.items()):
        print(f"  {name:<40}{statistics.mean(values):.3f} of {len(values)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--cases", default="repositories-held-out")
    parser.add_argument("--home", type=Path)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--notes", action="store_true", help="also with notes in the store")
    options = parser.parse_args()
    every: Outcomes = {}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FORELORE_HOME"] = str(home := options.home or Path(scratch))
        for root, questions in repositories(options.cases, options.clones).items():
            if options.only and root.name not in options.only:
                continue
            own: Outcomes = {}
            with MemoryService.create(home / "forelore.db") as service:
                began = time.process_time(), time.monotonic()
                service.learn(repo_root=root, confirmed=True)
                if os.environ.get("FORELORE_EMBED_MODEL") != "":
                    service.reindex()
                own["learn: CPU seconds"] = [time.process_time() - began[0]]
                own["learn: seconds"] = [time.monotonic() - began[1]]
                measured = [*by_product(service, root, questions), *by_bm25(root, questions)]
                measured += with_notes(service, root, questions) if options.notes else ()
            for name, value in measured:
                own.setdefault(name, []).append(value)
                every.setdefault(name, []).append(value)
            show(root.name, own)
    show("All", every)


if __name__ == "__main__":
    main()
