"""Which memories a query gets, in what order, and why. This runs where the store is."""

import math
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, get_args

from forelore.context import Context
from forelore.memory import disputes
from forelore.recall.query import MAX_K, Query
from forelore.recall.results import Arm, Diagnostics, Ranking, RecalledMemory, unranked
from forelore.records import Memory, MemoryType, View
from forelore.search.weights import WEIGHTS
from forelore.store import memories, search_index
from forelore.store.visibility import world_time
from forelore.text import (
    LATEST_TIME,
    counted,
    day,
)

if TYPE_CHECKING:
    from forelore.search.ranker import Hit, Hits, Search

# What a type is worth when old, and what it gains by being new.
_WORTH = {"procedural": (0.7, 0.2), "semantic": (0.7, 0.3), "episodic": (0, 0.6), "working": (0, 1)}
BEARS_ON_TASK = 0.25
NOTHING, NOTHING_YET = "Nothing stored bears on this.", "Nothing is stored yet."
_REVIEW = "review. The owner can see them with: forelore review"

# Enough to order equal matches, and too little to bury an old fact that answers.
_TIE_BREAK = 0.02
_SPARE = 4
_ONE_CLAIM = 200


def matches(ctx: Context, query: Query, view: View) -> tuple[list[RecalledMemory], Ranking]:
    """The memories that bear on a query's text."""
    from forelore.search.ranker import Search

    search = Search(ctx, query.text, view, judging=query.form == "answer" or query.knowledge)
    outcome, chosen = _choose(ctx, search, view, query)
    found = _described(ctx, chosen, query.diagnostics)
    if query.neighbours:
        found += _neighbours(ctx, view, chosen)
    found = _with_disputes(ctx, view, found)
    kept = within_limits(found, query)
    ranking: Ranking = {
        "degraded_mode": bool(outcome.degraded_reason),
        "degraded_reason": outcome.degraded_reason,
        "semantic_support": outcome.mode != "text",
        "embedding_mode": "lexical" if outcome.mode == "text" else "semantic",
        "note": "" if found else _why_nothing(ctx, search, view, query.place.workspace),
    }
    if query.diagnostics:
        ranking["diagnostics"] = _diagnostics(search, outcome, kept)
    return kept, ranking


def worth_knowing(ctx: Context, query: Query, view: View) -> list[RecalledMemory]:
    """For a brief: what is pinned, what bears on the task if there is one, and the important."""
    key = _key_memories(ctx, query, view)
    if not query.text:
        return key
    bearing, _ = matches(ctx, replace(query, min_support=BEARS_ON_TASK), view)
    # With a task in hand, being recent is no longer reason enough.
    marked = [m for m in key if m["pinned"] or m["importance"] >= 0.5 or not bearing]
    first = [memory for memory in marked if memory["pinned"]][: query.k // 2]
    matched = {memory["id"]: memory for memory in bearing}
    ordered = {m["id"]: matched.get(m["id"], m) for m in (*first, *bearing, *marked)}
    return list(ordered.values())[: query.k]


def _key_memories(ctx: Context, query: Query, view: View) -> list[RecalledMemory]:
    excluded, now = set(query.exclude_ids or ()), world_time(view)
    with ctx.db.snapshot():
        offered = memories.outstanding(
            ctx.db, view, query.k + len(excluded), rules=not query.unasked
        )
        found = {stored.id: stored.memory for stored in offered if stored.id not in excluded}
        ranked = sorted((_key(memory, now) for memory in found.values()), key=lambda m: -m["score"])
        for memory in ranked:
            memory["relative_score"] = round(memory["score"] / (ranked[0]["score"] or 1), 4)
        return within_limits(_with_disputes(ctx, view, ranked[: query.k]), query)


def _key(memory: Memory, now: float) -> RecalledMemory:
    lasting, fresh = _WORTH[memory["mtype"]]
    newness = math.exp(-max(now - memory["valid_from"], 0) / (30 * 86_400))
    why = "pinned" if memory["pinned"] else "important" if memory["importance"] >= 0.5 else "recent"
    recalled = unranked(memory, "proactive", why)
    standing = 10 * memory["pinned"] + 2 * memory["importance"] + 0.2 * memory["retention"]
    recalled["score"] = round(standing + lasting + fresh * newness, 4)
    return recalled


def _choose(
    ctx: Context, search: "Search", view: View, query: Query
) -> "tuple[Hits, list[tuple[Hit, Memory]]]":
    """The best `k`. Whatever a limit turns away is left out of another search, to make room."""
    from forelore.search.ranker import DEPTH

    chosen: list[tuple[Hit, Memory]] = []
    taken: Counter[str] = Counter()
    first, limits = None, query.mtype_limits or {}
    least = 0.0 if query.form == "answer" else query.min_support
    without = search_index.seqs_of(ctx.db, query.exclude_ids or [])
    for _ in range(8):
        kinds = view.mtypes or get_args(MemoryType)
        still = tuple(kind for kind in kinds if taken[kind] < limits.get(kind, math.inf))
        narrowed = view if still == kinds else view._replace(mtypes=still)
        limit = max(query.k + _SPARE, 20)
        outcome = search.rerank(
            search.run(narrowed, limit, without=without, depth=max(DEPTH, 2 * query.k))
        )
        first = first or outcome
        hits = [hit for hit in outcome.hits if hit.bearing >= least]
        offered = _load(ctx, view, hits[: query.k + _SPARE])
        refused = False
        for hit, memory in offered:
            if taken[memory["mtype"]] >= limits.get(memory["mtype"], math.inf):
                refused = True
            elif len(chosen) < query.k:
                chosen.append((hit, memory))
                taken[memory["mtype"]] += 1
        if len(chosen) == query.k or not refused:
            break
        without = without | {hit.seq for hit, _ in offered}
    return first or outcome, sorted(chosen, key=lambda pair: -pair[0].score)


def _load(ctx: Context, view: View, hits: "list[Hit]") -> "list[tuple[Hit, Memory]]":
    loaded = memories.load(ctx.db, [hit.seq for hit in hits], view.known_at)
    pairs = []
    for hit in hits:
        if memory := loaded.get(hit.seq):
            standing = _TIE_BREAK * (memory["retention"] + memory["importance"] + memory["pinned"])
            parts = hit.parts | {"standing": standing}
            pairs.append((hit._replace(score=hit.score + standing, parts=parts), memory))
    return sorted(pairs, key=lambda pair: -pair[0].score)


def _described(
    ctx: Context, chosen: "list[tuple[Hit, Memory]]", diagnostics: bool
) -> list[RecalledMemory]:
    spans = search_index.spans(ctx.db, [hit.passage for hit, _ in chosen]) if chosen else {}
    described = []
    for hit, memory in chosen:
        recalled = unranked(memory, *_why(hit))
        recalled["score"] = round(hit.score, 4)
        recalled["relative_score"] = round(math.exp((hit.score - chosen[0][0].score) / 4), 4)
        recalled["absolute_support"] = round(hit.bearing, 4)
        recalled["answer_support"] = round(hit.answering, 4) if hit.answering else None
        recalled["span"] = list(spans.get(hit.passage, recalled["span"]))
        if diagnostics:
            recalled["signals"] = {name: round(part, 4) for name, part in hit.parts.items() if part}
        described.append(recalled)
    return described


def _why(hit: "Hit") -> tuple[Arm, str]:
    part = hit.parts.get
    reasons: dict[Arm, str] = {}
    if part("link", 0) > 0.5:
        reasons["graph"] = f"linked to a better match through {hit.link}"
    if hit.words:
        reasons["lexical"] = f"has {', '.join(hit.words[:6])}"
    if "gist" in hit.parts and hit.bearing >= 0.25:
        reasons["semantic"] = "close in meaning"
    if part("reply", 0) + part("nearby", 0) + part("earlier", 0) > 1:
        reasons["neighbour"] = "next to a match in its session or document"
    if part("date", 0) > 1:
        reasons["time"] = "from the time that the query names"
    return next(iter(reasons), "semantic"), "; ".join(reasons.values()) or "loosely related"


def _neighbours(
    ctx: Context, view: View, chosen: "list[tuple[Hit, Memory]]"
) -> list[RecalledMemory]:
    have = {hit.seq for hit, _ in chosen}
    seqs = dict.fromkeys(seq for hit, _ in chosen for seq in hit.neighbours if seq not in have)
    loaded = memories.load(ctx.db, seqs, view.known_at)
    why = "next to a match in its session or document"
    return [unranked(loaded[seq], "neighbour", why) for seq in seqs if seq in loaded]


def _with_disputes(ctx: Context, view: View, found: list[RecalledMemory]) -> list[RecalledMemory]:
    """Each is marked if a newer one may outdate it, and followed by those that dispute it.

    A longer text makes many claims, and the disputed one may not be the one asked about, so it
    brings nothing along.
    """
    by_id = {memory["id"]: memory for memory in found}
    claims = {m["id"]: m["conflict_with"] for m in found if len(m["content"]) <= _ONE_CLAIM}
    missing = list({other for others in claims.values() for other in others} - by_id.keys())[:MAX_K]
    if missing:
        for stored in memories.visible_among(ctx.db, view, missing):
            by_id[stored.id] = unranked(stored.memory, "conflict", "disputes a match")
    ordered: dict[str, RecalledMemory] = {}
    for memory in found:
        others = claims.get(memory["id"], [])
        for side in (memory, *(by_id[other] for other in others if other in by_id)):
            ordered.setdefault(side["id"], side)
    disputes.mark(ctx.db, view, list(ordered.values()))
    return list(ordered.values())


def within_limits(found: list[RecalledMemory], query: Query) -> list[RecalledMemory]:
    """What came along with the matches keeps to the caller's limits too."""
    kept, skipped, limits = [], set(query.exclude_ids or ()), query.mtype_limits or {}
    taken: Counter[str] = Counter()
    for memory in found:
        full = taken[memory["mtype"]] >= limits.get(memory["mtype"], math.inf)
        unwanted = memory["provenance"]["kind"] == "rules" and query.unasked
        if not (full or unwanted or memory["id"] in skipped):
            kept.append(memory)
            taken[memory["mtype"]] += 1
    return kept[: query.k]


def _why_nothing(ctx: Context, search: "Search", view: View, workspace: str | None) -> str:
    if view.workspace_ids == ():
        return f"There is no workspace '{workspace}'." if workspace else NOTHING_YET
    held = view._replace(states=("pending", "quarantined"))
    if memories.count(ctx.db, held) and (count := len(search.run(held, 50).hits)):
        matches = counted(count, "matching memory awaits", "matching memories await")
        return f"{matches} {_REVIEW}"
    return NOTHING


def awaits_review(note: str) -> bool:
    return note.endswith(_REVIEW)


def _diagnostics(search: "Search", outcome: "Hits", found: list[RecalledMemory]) -> Diagnostics:
    return {
        "terms": [word.text for word in search.query.words],
        "periods": [
            [day(min(max(moment, 0), LATEST_TIME)) for moment in (start, end - 86_400)]
            for start, end, _ in search.query.periods
        ],
        "passages_searched": outcome.searched,
        "passages_compared": outcome.compared,
        "weights": dict(WEIGHTS[outcome.mode]),
        "memories": {memory["id"]: memory["signals"] for memory in found},
    }
