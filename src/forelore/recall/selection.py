"""The half of recall that runs where the store is: which memories, in what order, and why."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, get_args

from forelore.access.scope import read_view
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.operation import operation
from forelore.recall.results import Arm, Diagnostics, Ranking, RecalledMemory, unranked
from forelore.records import Memory, MemoryType, View, When
from forelore.search.weights import WEIGHTS
from forelore.store import memories, search_index
from forelore.store.database import marks
from forelore.text import (
    LATEST_TIME,
    MAX_CONTENT,
    check_choice,
    check_range,
    check_text,
    check_texts,
    counted,
    day,
)

if TYPE_CHECKING:
    from forelore.search.ranker import Hit, Outcome, Search

MAX_K = 200
MAX_EXCLUDED = 5_000
NOTHING = "Nothing stored bears on this."

# Enough to order equal matches, and too little to bury an old fact that answers.
_TIE_BREAK = 0.02
_SPARE = 4
_ONE_CLAIM = 200


class _Wanted(NamedTuple):
    k: int
    limits: Mapping[str, int]
    min_support: float
    secrets: bool


@operation("read", internal=True)
def rank_memories(
    ctx: Context,
    query: str,
    *,
    workspace: str | None = None,
    repo: str | None = None,
    session_id: str | None = None,
    members: list[str] | None = None,
    mtypes: list[MemoryType] | None = None,
    k: int = 8,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
    include_untrusted: bool = False,
    include_secret: bool = True,
    mtype_limits: dict[MemoryType, int] | None = None,
    exclude_ids: list[str] | None = None,
    min_support: float = 0.0,
    with_neighbours: bool = False,
    with_answer_support: bool = False,
    diagnostics: bool = False,
) -> Ranking:
    """Rank the memories that bear on a query."""
    from forelore.search.ranker import Search

    query = check_text("query", query, MAX_CONTENT, required=True)
    wanted = _Wanted(
        check_range("k", k, 1, MAX_K),
        _check_limits(mtype_limits),
        check_range("min_support", min_support, 0.0, 1.0),
        include_secret,
    )
    excluded = check_texts("exclude_ids", exclude_ids, MAX_EXCLUDED, 64)
    view = read_view(
        ctx,
        workspace=workspace,
        repo=repo,
        session_id=session_id,
        members=members,
        as_of=as_of,
        valid_at=valid_at,
        known_at=known_at,
        mtypes=mtypes,
        include_untrusted=include_untrusted,
    )
    search = Search(ctx, query, view, judging=with_answer_support)
    without = search_index.seqs_of(ctx.db, excluded)
    outcome, chosen = _choose(ctx, search, view, wanted, without)
    found = _described(ctx, chosen, diagnostics)
    if with_neighbours:
        found += _neighbours(ctx, view, chosen)
    found = with_disputes(ctx, view, found)
    result: Ranking = {
        "memories": _within_limits(found, wanted, excluded),
        "condition": {
            "degraded_mode": bool(outcome.degraded_reason),
            "degraded_reason": outcome.degraded_reason,
            "semantic_support": outcome.mode != "text",
            "embedding_mode": "lexical" if outcome.mode == "text" else "semantic",
        },
        "valid_at": view.valid_at,
        "known_at": view.known_at,
        "note": "" if found else _why_nothing(ctx, search, view, workspace),
    }
    if diagnostics:
        result["diagnostics"] = _diagnostics(search, outcome, result["memories"])
    return result


def _check_limits(limits: object) -> dict[str, int]:
    if not isinstance(limits, Mapping | None):
        raise ValidationError('mtype_limits must map types to counts, such as {"episodic": 2}.')
    return {
        check_choice("A key of mtype_limits", kind, MemoryType): check_range(
            "A value of mtype_limits", count, 0, MAX_K
        )
        for kind, count in (limits or {}).items()
    }


def _choose(
    ctx: Context, search: "Search", view: View, wanted: _Wanted, without: set[int]
) -> "tuple[Outcome, list[tuple[Hit, Memory]]]":
    """The best `k`. Whatever a limit turns away is left out of another search, to make room."""
    from forelore.search.ranker import DEPTH

    chosen: list[tuple[Hit, Memory]] = []
    taken: Counter[str] = Counter()
    first = None
    for _ in range(8):
        kinds = view.mtypes or get_args(MemoryType)
        still = tuple(kind for kind in kinds if taken[kind] < wanted.limits.get(kind, math.inf))
        narrowed = view if still == kinds else view._replace(mtypes=still)
        limit = max(wanted.k + _SPARE, 20)
        outcome = search.rerank(
            search.run(narrowed, limit, without=without, depth=max(DEPTH, 2 * wanted.k))
        )
        first = first or outcome
        hits = [hit for hit in outcome.hits if hit.bearing >= wanted.min_support]
        offered = _load(ctx, view, hits[: wanted.k + _SPARE])
        refused = False
        for hit, memory in offered:
            full = taken[memory["mtype"]] >= wanted.limits.get(memory["mtype"], math.inf)
            if full or (memory["sensitivity"] == "secret" and not wanted.secrets):
                refused = True
            elif len(chosen) < wanted.k:
                chosen.append((hit, memory))
                taken[memory["mtype"]] += 1
        if len(chosen) == wanted.k or not refused:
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


def with_disputes(ctx: Context, view: View, found: list[RecalledMemory]) -> list[RecalledMemory]:
    """Both sides of an unsettled conflict stand together, the newer first.

    A longer text makes many claims, and the disputed one may not be the one asked about. It is
    marked, but keeps its rank and brings nothing along.
    """
    by_id = {memory["id"]: memory for memory in found}
    claims = {m["id"]: m["conflict_with"] for m in found if len(m["content"]) <= _ONE_CLAIM}
    missing = list({other for others in claims.values() for other in others} - by_id.keys())[:MAX_K]
    if missing:
        for stored in memories.find(ctx.db, view, f"m.id IN ({marks(missing)})", missing):
            by_id[stored.id] = unranked(stored.memory, "conflict", "disputes a match")
    ordered: dict[str, RecalledMemory] = {}
    for memory in found:
        others = claims.get(memory["id"], [])
        sides = [memory, *(by_id[other] for other in others if other in by_id)]
        for side in sorted(sides, key=lambda m: (m["valid_from"], m["id"]), reverse=True):
            ordered.setdefault(side["id"], side)
    return list(ordered.values())


def _within_limits(
    found: list[RecalledMemory], wanted: _Wanted, excluded: list[str]
) -> list[RecalledMemory]:
    """What came along with the matches keeps to the caller's limits too."""
    kept, skipped = [], set(excluded)
    taken: Counter[str] = Counter()
    for memory in found:
        hidden = memory["sensitivity"] == "secret" and not wanted.secrets
        full = taken[memory["mtype"]] >= wanted.limits.get(memory["mtype"], math.inf)
        if not (hidden or full or memory["id"] in skipped):
            kept.append(memory)
            taken[memory["mtype"]] += 1
    return kept[: wanted.k]


def _why_nothing(ctx: Context, search: "Search", view: View, workspace: str | None) -> str:
    if view.workspace_ids == ():
        return f"There is no workspace '{workspace}'." if workspace else "Nothing is stored yet."
    held = view._replace(states=("pending", "quarantined"))
    if memories.count(ctx.db, held) and (count := len(search.run(held, 50).hits)):
        matches = counted(count, "matching memory awaits", "matching memories await")
        return f"{matches} review. The owner can see them with: forelore review"
    return NOTHING


def _diagnostics(search: "Search", outcome: "Outcome", found: list[RecalledMemory]) -> Diagnostics:
    return {
        "terms": [word.text for word in search.query.words],
        "periods": [
            [day(min(max(moment, 0), LATEST_TIME)) for moment in (start, end - 1)]
            for start, end, _ in search.query.periods
        ],
        "passages_searched": outcome.searched,
        "passages_compared": outcome.compared,
        "weights": dict(WEIGHTS[outcome.mode]),
        "memories": {memory["id"]: memory["signals"] for memory in found},
    }
