"""`recall`: ranked memories, and their text as context within a budget."""

from typing import Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from forelore.access.receipts import Receipt
from forelore.context import Context
from forelore.operation import operation
from forelore.recall import delivery, excerpts, packer
from forelore.recall.packer import PackingMode
from forelore.recall.results import (
    CompactMemory,
    Condition,
    Diagnostics,
    PackedSource,
    RecalledMemory,
    ResponseMode,
    Usage,
    compact,
)
from forelore.recall.selection import rank_memories
from forelore.records import MemoryType, When
from forelore.text import MAX_CONTENT, check_choice, check_range, check_text

Recipe = Literal["default", "conversation", "long_session"]

MAX_HISTORY = 10_000_000

Mode = Literal["history_bypass", "retrieval", "history_fallback"]

_REASONS: dict[Mode, str] = {
    "history_bypass": "The history fits the budget.",
    "retrieval": "The history is over the budget, and memory bears on the query.",
    "history_fallback": "Memory has too little on the query, so the end of the history is kept.",
}


class _Recipe(NamedTuple):
    k: int
    budget: int
    in_time_order: bool = False
    with_neighbours: bool = False


_RECIPES = {
    "default": _Recipe(8, 1_500),
    "conversation": _Recipe(20, 1_500, in_time_order=True, with_neighbours=True),
    "long_session": _Recipe(40, 4_096, in_time_order=True),
}


class Recall(Condition):
    query: str
    count: int
    context: str
    memories: list[RecalledMemory] | list[CompactMemory]
    packed_sources: list[PackedSource]
    usage: Usage
    valid_at: float | None
    known_at: float | None
    historical: bool
    effective_k: int
    packing_mode: PackingMode
    retrieval_recipe: Recipe
    response_mode: ResponseMode
    receipt: NotRequired[Receipt]
    note: NotRequired[str]
    diagnostics: NotRequired[Diagnostics]


class Decision(TypedDict):
    mode: Mode
    reason: str
    history_tokens: int
    context_tokens: int
    retrieved: bool
    """Whether memory was searched."""
    widened: bool
    """Whether the context went from the retrieval budget to the whole one."""


class AdaptiveContext(TypedDict):
    query: str
    context: str
    decision: Decision
    sources: list[PackedSource]
    usage: Usage
    receipt: Receipt
    diagnostics: NotRequired[Diagnostics]


@operation(
    "read",
    local=True,
    words="search find look up retrieve know what was true last week back then earlier as of date",
)
def recall(
    ctx: Context,
    query: str,
    *,
    workspace: str | None = None,
    repo: str | None = None,
    repo_root: str | None = None,
    session_id: str | None = None,
    mtypes: list[MemoryType] | None = None,
    k: int | None = None,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
    token_budget: int | None = None,
    packing_mode: PackingMode = "legacy",
    retrieval_recipe: Recipe = "default",
    response_mode: ResponseMode = "full",
    mtype_limits: dict[MemoryType, int] | None = None,
    exclude_ids: list[str] | None = None,
    min_support: float = 0.0,
    include_untrusted: bool = False,
    include_secret: bool = True,
    show_ids: bool = False,
    estimate_tokens: bool = False,
    diagnostics: bool = False,
    reinforce: bool = False,
    record_receipt: bool = True,
) -> Recall:
    """Find the memories that bear on a query, and quote them within a budget of tokens.

    `valid_at` asks what was true at a time, and `known_at` what had been recorded by then.
    `min_support=0.5` keeps only what clearly bears on the query. With `show_ids`, `context` is a
    whole reply for an agent, with ids and notices. `estimate_tokens` keeps to the budget by stored
    counts and loads no tokenizer.
    """
    retrieval_recipe = check_choice("retrieval_recipe", retrieval_recipe, Recipe)
    packing_mode = check_choice("packing_mode", packing_mode, PackingMode)
    response_mode = check_choice("response_mode", response_mode, ResponseMode)
    recipe = _RECIPES[retrieval_recipe]
    k = recipe.k if k is None else k
    budget = recipe.budget if token_budget is None else token_budget
    packer.check_budget("token_budget", budget)
    where = delivery.locate(ctx, workspace, repo, repo_root, session_id)
    ranking = rank_memories(
        ctx,
        query,
        **where.scope,
        mtypes=mtypes,
        k=k,
        as_of=as_of,
        valid_at=valid_at,
        known_at=known_at,
        include_untrusted=include_untrusted,
        include_secret=include_secret,
        mtype_limits=mtype_limits,
        exclude_ids=exclude_ids,
        min_support=min_support,
        with_neighbours=recipe.with_neighbours,
        diagnostics=diagnostics,
    )
    found = delivery.checked(ctx, where, ranking["memories"])
    notices = [ranking["note"], delivery.degraded_notice(ranking["condition"])]
    packed = packer.pack(
        found,
        query,
        budget,
        packer.meter(ctx, stored=estimate_tokens),
        packer.Style(packing_mode, show_ids, recipe.in_time_order, where.members),
        notices=notices if show_ids else None,
    )
    condition = ranking["condition"]
    result: Recall = {
        "query": query,
        "count": len(found),
        "context": packed.context,
        "memories": found if response_mode == "full" else [compact(memory) for memory in found],
        "packed_sources": packed.sources,
        "usage": packed.usage,
        "valid_at": ranking["valid_at"],
        "known_at": ranking["known_at"],
        "historical": ranking["valid_at"] is not None or ranking["known_at"] is not None,
        "effective_k": k,
        "packing_mode": packing_mode,
        "retrieval_recipe": retrieval_recipe,
        "response_mode": response_mode,
        "degraded_mode": condition["degraded_mode"],
        "degraded_reason": condition["degraded_reason"],
        "semantic_support": condition["semantic_support"],
        "embedding_mode": condition["embedding_mode"],
    }
    if ranking["note"]:
        result["note"] = ranking["note"]
    if "diagnostics" in ranking:
        result["diagnostics"] = ranking["diagnostics"]
    if record_receipt:
        whole = response_mode == "full" and not show_ids
        result["receipt"] = delivery.record(
            ctx,
            "recall",
            where,
            [item["id"] for item in (found if whole else packed.sources)],
            packed.usage,
            also_sent=packed.usage["source_tokens"] if whole else 0,
            reinforce=reinforce,
        )
    return result


@operation("read", local=True, words="conversation history too long compress shrink fit window")
def adaptive_context(
    ctx: Context,
    query: str,
    history: str,
    *,
    workspace: str | None = None,
    repo: str | None = None,
    repo_root: str | None = None,
    session_id: str | None = None,
    mtypes: list[MemoryType] | None = None,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
    k: int = 8,
    max_context_tokens: int = 4096,
    retrieval_token_budget: int | None = None,
    confidence_floor: float = 0.25,
    mtype_limits: dict[MemoryType, int] | None = None,
    diagnostics: bool = False,
) -> AdaptiveContext:
    """Choose a query's context: the history if it fits, else memory, else the history's end."""
    check_text("query", query, MAX_CONTENT, required=True)
    history = history if check_text("history", history, MAX_HISTORY) else ""
    budget = packer.check_budget("max_context_tokens", max_context_tokens)
    share = 1_500 if retrieval_token_budget is None else retrieval_token_budget
    share = min(packer.check_budget("retrieval_token_budget", share), budget)
    check_range("confidence_floor", confidence_floor, 0.0, 1.0)
    where = delivery.locate(ctx, workspace, repo, repo_root, session_id)
    measure = packer.meter(ctx)
    count = measure.counter.count
    history_tokens = count(history) if history else 0
    mode: Mode = "history_bypass"
    context, ranking = history, None
    sources: list[PackedSource] = []
    left_out: dict[str, int] = {}
    if history_tokens > budget:
        ranking = rank_memories(
            ctx,
            query,
            **where.scope,
            mtypes=mtypes,
            k=k,
            as_of=as_of,
            valid_at=valid_at,
            known_at=known_at,
            mtype_limits=mtype_limits,
            diagnostics=diagnostics,
        )
        ranking["memories"] = delivery.checked(ctx, where, ranking["memories"])
        packed = packer.pack(ranking["memories"], query, share, measure, packer.Style())
        if any(source["absolute_support"] >= confidence_floor for source in packed.sources):
            mode, context, sources = "retrieval", packed.context, packed.sources
            left_out = packed.usage["omission_reasons"]
        else:
            # No tokenizer makes one token of more than a few dozen characters of real text.
            recent = history[-64 * (budget + 1) :]
            mode, context = (
                "history_fallback",
                excerpts.ending(recent, lambda t: count(t) <= budget),
            )
    size = count(context) if context else 0
    usage = packer.usage(budget, size, history_tokens, measure, len(sources), left_out)
    result: AdaptiveContext = {
        "query": query,
        "context": context,
        "decision": {
            "mode": mode,
            "reason": _REASONS[mode],
            "history_tokens": history_tokens,
            "context_tokens": size,
            "retrieved": ranking is not None,
            "widened": mode == "history_fallback",
        },
        "sources": sources,
        "usage": usage,
        "receipt": delivery.record(
            ctx, "adaptive_context", where, [s["id"] for s in sources], usage
        ),
    }
    if ranking and "diagnostics" in ranking:
        result["diagnostics"] = ranking["diagnostics"]
    return result
