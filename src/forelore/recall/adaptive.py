"""`adaptive_context`: the conversation itself while it fits, and memory once it does not."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from forelore.context import Context
from forelore.memory.receipts import Receipt
from forelore.operation import operation
from forelore.recall import delivery, excerpts, packing
from forelore.recall.ranking import rank_memories
from forelore.recall.results import Diagnostics, Source, Usage
from forelore.records import MemoryType, When
from forelore.text import MAX_CONTENT, check_range, check_text

MAX_HISTORY = 10_000_000

Mode = Literal["history_bypass", "retrieval", "history_fallback"]

_REASONS: dict[Mode, str] = {
    "history_bypass": "The history fits the budget.",
    "retrieval": "The history is over the budget, and memory bears on the query.",
    "history_fallback": "Memory has too little on the query, so the end of the history is kept.",
}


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
    sources: list[Source]
    usage: Usage
    receipt: Receipt
    diagnostics: NotRequired[Diagnostics]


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
    budget = packing.check_budget("max_context_tokens", max_context_tokens)
    share = 1_500 if retrieval_token_budget is None else retrieval_token_budget
    share = min(packing.check_budget("retrieval_token_budget", share), budget)
    check_range("confidence_floor", confidence_floor, 0.0, 1.0)
    where = delivery.locate(ctx, workspace, repo, repo_root, session_id)
    measure = packing.meter(ctx)
    count = measure.counter.count
    history_tokens = count(history) if history else 0
    mode: Mode = "history_bypass"
    context, ranking = history, None
    sources: list[Source] = []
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
        packed = packing.pack(ranking["memories"], query, share, measure, packing.Style())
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
    usage = packing.usage(budget, size, history_tokens, measure, len(sources), left_out)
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
