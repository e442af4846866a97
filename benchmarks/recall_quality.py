"""How often recall finds the evidence, beside plain baselines, and how well `ask` abstains."""

import json
import re
import sqlite3
import statistics
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks import recall_data as data
from benchmarks.recall_cache import prepared
from benchmarks.recall_store import remember_all
from forelore import MemoryService
from forelore.search import index
from forelore.terms import STOP_WORDS

Rankings = list[list[int]]
"""For each question, the places of the notes that were found, best first."""


def by_product(service: MemoryService, collection: data.Collection) -> Rankings:
    places = {id_: place for place, id_ in enumerate(remember_all(service, collection))}
    results = (
        service.recall(q.text, workspace=collection.name, k=10) for q in collection.questions
    )
    return [[places[memory["id"]] for memory in result["memories"]] for result in results]


def by_bm25(collection: data.Collection) -> Rankings:
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE notes USING fts5 (text, tokenize = 'porter unicode61')")
        rows = enumerate(note.text for note in collection.notes)
        db.executemany("INSERT INTO notes (rowid, text) VALUES (?, ?)", rows)

        def ranked(text: str) -> list[int]:
            words = [f'"{w}"' for w in re.findall(r"\w+", text.lower()) if w not in STOP_WORDS]
            sql = "SELECT rowid FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 100"
            return [place for (place,) in db.execute(sql, (" OR ".join(words) or '""',))]

        return [ranked(question.text) for question in collection.questions]


def by_vector(service: MemoryService, collection: data.Collection, cache: Path) -> Rankings:
    def vectors(items: Sequence[data.Note | data.Question]) -> np.ndarray:
        made = prepared(service._ctx, [item.text for item in items], cache)
        return np.array([np.frombuffer(m.vectors[0].sentence, "<f2") for m in made], np.float32)

    cosines = vectors(collection.questions) @ vectors(collection.notes).T
    return np.argsort(-cosines)[:, :100].tolist()


def fused(*rankings: Rankings) -> Rankings:
    """Reciprocal rank fusion."""
    results = []
    for lists in zip(*rankings, strict=True):
        scores: dict[int, float] = {}
        for ranked in lists:
            for rank, place in enumerate(ranked):
                scores[place] = scores.get(place, 0) + 1 / (60 + rank)
        results.append(sorted(scores, key=scores.__getitem__, reverse=True))
    return results


def recall_at_10(found: list[int], evidence: frozenset[int]) -> float:
    return len(evidence.intersection(found[:10])) / len(evidence)


def hit_at_5(found: list[int], evidence: frozenset[int]) -> float:
    return float(not evidence.isdisjoint(found[:5]))


def compare(
    title: str,
    collections: list[data.Collection],
    measure: Callable[[list[int], frozenset[int]], float],
    services: dict[str, MemoryService],
    cache: Path,
) -> None:
    embedding = next(s for s in services.values() if index.current_space(s._ctx))
    scores: dict[str, list[float]] = {}
    for collection in collections:
        text, vector = by_bm25(collection), by_vector(embedding, collection, cache)
        rankings = {name: by_product(service, collection) for name, service in services.items()}
        rankings |= {"BM25": text, "sentence vector": vector, "both, fused": fused(text, vector)}
        for name, found in rankings.items():
            evidence = (question.evidence for question in collection.questions)
            scores.setdefault(name, []).extend(map(measure, found, evidence))
    notes, questions = sum(len(c.notes) for c in collections), len(scores["BM25"])
    print(f"\n{title} ({notes:,} notes, {questions} questions)")
    for name, values in scores.items():
        print(f"  {name:<28}{statistics.mean(values):.3f}")


def answer_cases(path: Path) -> dict[str, list[list[str]]]:
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return {path.stem: [[r["memory"], r["answerable"], r["unanswerable"]] for r in rows]}


def abstention(title: str, projects: dict[str, list[list[str]]], model: str | None = None) -> None:
    """An answer counts only if it cites the right fact."""
    outcomes: dict[str, list[float]] = {}
    unrelated = [row[0] for row in data.cases("unrelated")["unrelated"]]
    for rows in projects.values():
        with MemoryService.create(":memory:", embed_model=model) as service:
            ids = [service.remember(row[0], resolve_conflicts=False)["id"] for row in rows]

            def note(name: str, value: float) -> None:
                outcomes.setdefault(name, []).append(value)

            for id_, (_, answerable, unanswerable, *tasks) in zip(ids, rows, strict=True):
                cited = [c["id"] for c in service.grounded_recall(answerable)["citations"]]
                note("answerable, answered", id_ in cited)
                note("unanswerable, refused", service.grounded_recall(unanswerable)["abstained"])
                found = [memory["id"] for memory in service.recall(answerable)["memories"]]
                note("recall has the fact", id_ in found)
                note("other memories in that recall", len(found) - (id_ in found))
                for task in tasks:
                    clear = [m["id"] for m in service.recall(task, min_support=0.5)["memories"]]
                    note("task gets its fact at 0.5", id_ in clear)
                    note("other memories for that task", len(clear) - (id_ in clear))
            for text in unrelated:
                note("unrelated query, nothing", not service.recall(text)["count"])
                note("the same at 0.5", not service.recall(text, min_support=0.5)["count"])
    print(f"\n{title} ({sum(map(len, projects.values()))} facts)")
    for name, values in outcomes.items():
        print(f"  {name:<32}{statistics.mean(values):.3f}")
