"""`recall` and `adaptive_context`: ranked memories, and their text within a budget."""

from typing import Annotated, Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from forelore.access.place import Place, Times
from forelore.access.receipts import Delivery, Receipt
from forelore.access.repositories import named
from forelore.backend import send
from forelore.context import Context
from forelore.limits import (
    Budget,
    Content,
    FilePath,
    Filter,
    Fraction,
    Name,
    RepoName,
    Text,
)
from forelore.operation import operation
from forelore.recall import delivery, excerpts, packer
from forelore.recall.budget import meter
from forelore.recall.query import Count, Excluded, Query, TypeLimits, Types
from forelore.recall.results import (
    CompactMemory,
    Condition,
    Diagnostics,
    PackedSource,
    Quoted,
    RecalledMemory,
    ResponseMode,
    Usage,
    compact,
)
from forelore.records import When

PackingMode = Literal["legacy", "coverage"]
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
    from_sessions: list[Quoted]
    """The open threads, rules and exchanges that `context` quotes below the memories."""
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
    reads_files=True,
    words="search find look up retrieve know what was true last week back then earlier as of date",
)
def recall(
    ctx: Context,
    query: Content,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    session_id: Filter | None = None,
    mtypes: Types | None = None,
    k: Count | None = None,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
    token_budget: Budget | None = None,
    packing_mode: PackingMode = "legacy",
    retrieval_recipe: Recipe = "default",
    response_mode: ResponseMode = "full",
    mtype_limits: TypeLimits | None = None,
    exclude_ids: Excluded | None = None,
    min_support: Fraction = 0.0,
    include_untrusted: bool = False,
    include_secret: bool = True,
    include_sessions: bool = True,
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
    counts and loads no tokenizer. Open threads, standing rules and earlier exchanges follow the
    memories, unless a type or a time is asked for or `include_sessions` is off.
    """
    recipe, full = _RECIPES[retrieval_recipe], response_mode == "full"
    asked = Query(
        "recall",
        text=query,
        place=Place(workspace, repo, repo_root, session_id),
        times=Times.given(valid_at, known_at, as_of),
        k=k or recipe.k,
        mtypes=mtypes,
        mtype_limits=mtype_limits,
        exclude_ids=exclude_ids,
        min_support=min_support,
        untrusted=include_untrusted,
        secrets=include_secret,
        neighbours=recipe.with_neighbours,
        diagnostics=diagnostics,
        conversations=include_sessions and not (mtypes or as_of or valid_at or known_at),
        budget=recipe.budget if token_budget is None else token_budget,
        coverage=packing_mode == "coverage",
        in_time_order=recipe.in_time_order,
        show_ids=show_ids,
        estimate_tokens=estimate_tokens,
        receipt=record_receipt,
        whole=full and not show_ids,
        reinforce=reinforce,
        knowledge=True,
    )
    _, found, packed, receipt, around = delivery.deliver(ctx, asked)
    memories, ranking = found["memories"], found["ranking"]
    result: Recall = {
        "query": query,
        "count": len(memories),
        "context": packed.context,
        "memories": memories if full else [compact(memory) for memory in memories],
        "packed_sources": packed.sources,
        "from_sessions": list(around.quoted),
        "usage": packed.usage,
        "valid_at": asked.times.valid_at,
        "known_at": asked.times.known_at,
        "historical": (asked.times.valid_at, asked.times.known_at) != (None, None),
        "effective_k": asked.k,
        "packing_mode": packing_mode,
        "retrieval_recipe": retrieval_recipe,
        "response_mode": response_mode,
        "degraded_mode": ranking["degraded_mode"],
        "degraded_reason": ranking["degraded_reason"],
        "semantic_support": ranking["semantic_support"],
        "embedding_mode": ranking["embedding_mode"],
    }
    if ranking["note"]:
        result["note"] = ranking["note"]
    if "diagnostics" in ranking:
        result["diagnostics"] = ranking["diagnostics"]
    if receipt:
        result["receipt"] = receipt
    return result


@operation(
    "read", reads_files=True, words="conversation history too long compress shrink fit window"
)
def adaptive_context(
    ctx: Context,
    query: Content,
    history: Annotated[str, Text(MAX_HISTORY, trimmed=False)],
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    session_id: Filter | None = None,
    mtypes: Types | None = None,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
    k: Count = 8,
    max_context_tokens: Budget = 4096,
    retrieval_token_budget: Budget | None = None,
    confidence_floor: Fraction = 0.25,
    mtype_limits: TypeLimits | None = None,
    diagnostics: bool = False,
) -> AdaptiveContext:
    """Choose a query's context: the history if it fits, else memory, else the history's end."""
    history, budget = history if history.strip() else "", max_context_tokens
    asked = Query(
        "adaptive_context",
        text=query,
        place=Place(workspace, repo, repo_root, session_id),
        times=Times.given(valid_at, known_at, as_of),
        k=k,
        mtypes=mtypes,
        mtype_limits=mtype_limits,
        diagnostics=diagnostics,
        budget=min(1_500 if retrieval_token_budget is None else retrieval_token_budget, budget),
        knowledge=True,
    )
    measure = meter(ctx)
    count = measure.counter.count
    history_tokens = count(history) if history else 0
    mode: Mode = "history_bypass"
    context, ranking = history, None
    sources: list[PackedSource] = []
    left_out: dict[str, int] = {}
    if history_tokens > budget:
        asked, found = delivery.look_up(ctx, asked)
        packed, ranking = delivery.pack(ctx, asked, found)[0], found["ranking"]
        if any(source["absolute_support"] >= confidence_floor for source in packed.sources):
            mode, context, sources = "retrieval", packed.context, packed.sources
            left_out = packed.usage["omission_reasons"]
        else:
            # No tokenizer makes one token of more than a few dozen characters of real text.
            recent = history[-64 * (budget + 1) :]
            mode = "history_fallback"
            context = excerpts.ending(recent, lambda text: count(text) <= budget)
    size = count(context) if context else 0
    usage = packer.usage(budget, size, history_tokens, measure, len(sources), left_out)
    ids = delivery.stored(source["id"] for source in sources)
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
        "receipt": send(
            ctx,
            Delivery(
                asked.operation, named(ctx, asked.place), ids, {**usage, "emitted_tokens": size}
            ),
        ),
    }
    if ranking and "diagnostics" in ranking:
        result["diagnostics"] = ranking["diagnostics"]
    return result
