"""Briefs for an agent that has no question yet. Without a task, no model is needed."""

from typing import Annotated, NotRequired

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.receipts import Receipt
from forelore.capture.rules import RuleInfo, rule_info
from forelore.context import Context
from forelore.limits import MAX_CONTENT, Budget, FilePath, Filter, Name, RepoName, Text
from forelore.operation import operation
from forelore.recall.delivery import deliver
from forelore.recall.query import Count, Excluded, Query
from forelore.recall.results import (
    CompactMemory,
    PackedSource,
    RecalledMemory,
    ResponseMode,
    Usage,
    compact,
)
from forelore.sessions.outlook import Handoff
from forelore.text import shorten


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
    exclude_ids: Excluded | None = None,
) -> Proactive:
    """Get the last handoff and the memories most worth knowing, without a query."""
    asked = Query(
        "recall_proactive",
        "list",
        place=Place(workspace, repo, repo_root),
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
    token_budget: Budget | None = None,
    response_mode: ResponseMode = "full",
    exclude_ids: Excluded | None = None,
    show_ids: bool = False,
    estimate_tokens: bool = False,
) -> ProactiveContext:
    """Brief an agent within a budget: rules, the last handoff, pins, and what bears on its task.

    `estimate_tokens` keeps to the budget by stored counts and loads no tokenizer.
    """
    full = response_mode == "full"
    asked = Query(
        "proactive_context",
        "brief",
        f"{task}\n{agent_state}".strip(),
        Place(workspace, repo, repo_root, session_id),
        k=k,
        exclude_ids=exclude_ids,
        secrets=False,
        budget=1_024 if token_budget is None else token_budget,
        show_ids=show_ids,
        estimate_tokens=estimate_tokens,
        whole=full and not show_ids,
        knowledge=True,
    )
    asked, found, packed, receipt, around = deliver(ctx, asked)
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
        "reason": "" if memories or handoff or packed.context else "Nothing is stored here yet.",
        "usage": packed.usage,
    }
    if receipt:
        result["receipt"] = receipt
    return result


def _suggestions(
    handoff: Handoff, found: list[RecalledMemory], packed: list[PackedSource]
) -> list[str]:
    """Queries for what the brief had no room for."""
    whole = {source["id"] for source in packed if not source["truncated"]}
    rest = [memory["title"] or memory["content"] for memory in found if memory["id"] not in whole]
    topics = (*handoff.get("open_threads", []), *rest)
    return list(dict.fromkeys(shorten(topic, 80) for topic in topics))[:5]
