"""Briefs for an agent that has no question yet. Without a task, no model is needed."""

from typing import Annotated, NotRequired

from typing_extensions import TypedDict

from forelore.access.place import Place, Times
from forelore.access.receipts import Receipt
from forelore.capture.rules import RuleInfo, rule_info
from forelore.context import Context
from forelore.limits import MAX_CONTENT, Budget, FilePath, Filter, Name, RepoName, Text
from forelore.operation import operation
from forelore.recall import packer
from forelore.recall.budget import meter
from forelore.recall.delivery import Served, deliver
from forelore.recall.query import Count, Excluded, Query
from forelore.recall.results import (
    CompactMemory,
    PackedSource,
    RecalledMemory,
    ResponseMode,
    Usage,
    compact,
)
from forelore.recall.synthesis import OVER_BUDGET, synthesis
from forelore.records import When
from forelore.sessions.outlook import Handoff
from forelore.text import shorten

_TASK = (
    "Brief a coding agent from the numbered sources alone: what it must know before it starts,"
    " the most important first. If there is a question, that is its task."
)


class Proactive(TypedDict):
    memories: list[RecalledMemory]
    last_session: Handoff
    rules: list[RuleInfo]
    receipt: Receipt


class ProactiveContext(TypedDict):
    workspace: str | None
    repo: str | None
    task: str
    context_summary: str
    """The brief. The budget covers all of it."""
    suggested_memories: list[RecalledMemory] | list[CompactMemory]
    citations: list[PackedSource]
    suggested_queries: list[str]
    last_session: Handoff
    grounded: bool
    synthesized: bool
    synthesis_note: NotRequired[str]
    """Why `synthesize` gave the plain brief instead, or how many claims were dropped."""
    valid_at: float | None
    known_at: float | None
    reason: str
    usage: Usage
    receipt: NotRequired[Receipt]
    """There is none while a team's server is away."""


@operation(
    "read", reads_files=True, words="brief catch up start what should I know pinned important"
)
def recall_proactive(
    ctx: Context,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    k: Count = 10,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
    exclude_ids: Excluded | None = None,
) -> Proactive:
    """Get the last handoff and the memories most worth knowing, without a query."""
    asked = Query(
        "recall_proactive",
        "list",
        place=Place(workspace, repo, repo_root),
        times=Times.given(valid_at, known_at, as_of),
        k=k,
        exclude_ids=exclude_ids,
        secrets=False,
        estimate_tokens=True,
        whole=True,
    )
    _, found, _, receipt, around = deliver(ctx, asked)
    assert receipt
    return {
        "memories": found["memories"],
        "last_session": around.handoff,
        "rules": list(map(rule_info, around.rules)),
        "receipt": receipt,
    }


@operation("read", reads_files=True, words="brief briefing prepare onboard before starting a task")
def proactive_context(
    ctx: Context,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    session_id: Filter | None = None,
    task: Annotated[str, Text(MAX_CONTENT // 2)] = "",
    agent_state: Annotated[str, Text(MAX_CONTENT // 2 - 1)] = "",
    k: Count = 10,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
    token_budget: Budget | None = None,
    response_mode: ResponseMode = "full",
    exclude_ids: Excluded | None = None,
    show_ids: bool = False,
    estimate_tokens: bool = False,
    synthesize: bool = False,
) -> ProactiveContext:
    """Brief an agent within a budget: rules, the last handoff, pins, and what bears on its task.

    `valid_at` and `known_at` give the brief of an earlier time. With `synthesize`, the LLM provider
    writes the memories as cited prose. `estimate_tokens` keeps to the budget by stored counts and
    loads no tokenizer.
    """
    full = response_mode == "full"
    asked = Query(
        "proactive_context",
        "brief",
        f"{task}\n{agent_state}".strip(),
        Place(workspace, repo, repo_root, session_id),
        Times.given(valid_at, known_at, as_of),
        k=k,
        exclude_ids=exclude_ids,
        secrets=False,
        budget=1_024 if token_budget is None else token_budget,
        show_ids=show_ids,
        estimate_tokens=estimate_tokens,
        whole=full and not show_ids,
        knowledge=True,
    )
    asked, found, packed, receipt, around = served = deliver(ctx, asked)
    written, note = _synthesized(ctx, served) if synthesize else (None, None)
    packed = written or packed
    nothing = (
        "Nothing is stored here yet."
        if asked.times.moment is None
        else "There is nothing from that time."
    )
    memories, handoff = found["memories"], around.handoff
    result: ProactiveContext = {
        "workspace": workspace,
        "repo": asked.place.repo or None,
        "task": task,
        "context_summary": packed.context,
        "suggested_memories": memories if full else [compact(memory) for memory in memories],
        "citations": packed.sources,
        "suggested_queries": _suggestions(handoff, memories, packed.sources),
        "last_session": handoff,
        "grounded": bool(packed.context),
        "reason": "" if memories or handoff or packed.context else nothing,
        "synthesized": bool(written),
        "valid_at": asked.times.valid_at,
        "known_at": asked.times.known_at,
        "usage": packed.usage,
    }
    if note is not None:
        result["synthesis_note"] = note
    if receipt:
        result["receipt"] = receipt
    return result


def _synthesized(ctx: Context, served: Served) -> tuple[packer.Packed | None, str]:
    """Rules and the handoff may be from captured sessions, so they stay here, word for word."""
    query, memories, packed = served.query, served.found["memories"], served.packed
    if not packed.sources:
        return None, "Not synthesized: the brief quotes no memory."
    prose, note, cited = synthesis(ctx, "brief", _TASK, query.text, memories, packed)
    if not prose:
        return None, note
    lead, *parts = packer.blocks_of(packed)
    by_id, count = {memory["id"]: memory for memory in memories}, len(packed.sources)
    # It is not for the LLM to leave out a pin, or to reword a value that has to be exact.
    kept = [
        quotation
        for source, quotation in zip(packed.sources, parts, strict=False)
        for memory in [by_id[source["id"]]]
        if memory["exact_value"] or (memory["pinned"] and source["n"] not in cited)
    ]
    text = "\n".join(filter(None, (lead, prose, *kept, *parts[count:])))
    measure, plain = meter(ctx, stored=query.estimate_tokens), packed.usage
    if (size := measure.size(text)) > query.budget:
        return None, OVER_BUDGET
    usage = packer.usage(
        query.budget, size, plain["source_tokens"], measure, count, plain["omission_reasons"]
    )
    return packed._replace(context=text, usage=usage), note


def _suggestions(
    handoff: Handoff, found: list[RecalledMemory], packed: list[PackedSource]
) -> list[str]:
    """Queries for what the brief had no room for."""
    whole = {source["id"] for source in packed if not source["truncated"]}
    rest = [memory["title"] or memory["content"] for memory in found if memory["id"] not in whole]
    topics = (*handoff.get("open_threads", []), *rest)
    return list(dict.fromkeys(shorten(topic, 80) for topic in topics))[:5]
