"""Briefs for an agent that has no question yet. Without a task, no model is needed."""

import math
import time
from collections.abc import Callable

from typing_extensions import TypedDict

from forelore.access.receipts import Receipt
from forelore.access.scope import read_view
from forelore.context import Context
from forelore.operation import operation
from forelore.recall import delivery, excerpts, packer
from forelore.recall.results import (
    CompactMemory,
    PackedSource,
    RecalledMemory,
    ResponseMode,
    Usage,
    compact,
    unranked,
)
from forelore.recall.selection import MAX_EXCLUDED, MAX_K, rank_memories, with_disputes
from forelore.records import Memory
from forelore.sessions.handoffs import Handoff, last_handoff
from forelore.store import memories
from forelore.text import (
    MAX_CONTENT,
    check_choice,
    check_range,
    check_text,
    check_texts,
    day,
    shorten,
)

# What a type is worth when old, and what it gains by being new.
_WORTH = {"procedural": (0.7, 0.2), "semantic": (0.7, 0.3), "episodic": (0, 0.6), "working": (0, 1)}
_BEARS_ON_TASK = 0.25


class KeyMemories(TypedDict):
    memories: list[RecalledMemory]


class Proactive(TypedDict):
    memories: list[RecalledMemory]
    last_session: Handoff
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
    reason: str
    usage: Usage
    receipt: Receipt


@operation("read", internal=True)
def key_memories(
    ctx: Context,
    *,
    workspace: str | None = None,
    repo: str | None = None,
    session_id: str | None = None,
    members: list[str] | None = None,
    k: int = 10,
    exclude_ids: list[str] | None = None,
) -> KeyMemories:
    """List what is worth knowing unasked: the pinned memories, then the important and the new."""
    excluded = set(check_texts("exclude_ids", exclude_ids, MAX_EXCLUDED, 64))
    depth = check_range("k", k, 1, MAX_K) + len(excluded)
    view = read_view(ctx, workspace=workspace, repo=repo, session_id=session_id, members=members)
    newest = "m.valid_from DESC, m.seq DESC"
    # A document's sections wait for a question, unless someone has marked them.
    kinds = (
        ("m.pinned = 1", f"m.importance DESC, {newest}"),
        ("m.importance > 0", f"m.importance DESC, {newest}"),
        ("m.document = '' AND m.mtype IN ('semantic', 'procedural')", newest),
        ("m.document = ''", newest),
    )
    with ctx.db.snapshot():
        found = {
            stored.id: stored.memory
            for where, order in kinds
            for stored in memories.find(
                ctx.db, view, f"m.sensitivity <> 'secret' AND {where}", order=order, limit=depth
            )
            if stored.id not in excluded
        }
        now = time.time()
        ranked = sorted((_key(memory, now) for memory in found.values()), key=lambda m: -m["score"])
        for memory in ranked:
            memory["relative_score"] = round(memory["score"] / (ranked[0]["score"] or 1), 4)
        sides = with_disputes(ctx, view, ranked[:k])
    kept = [m for m in sides if m["sensitivity"] != "secret" and m["id"] not in excluded]
    return {"memories": kept[:k]}


@operation("read", local=True, words="brief catch up start what should I know pinned important")
def recall_proactive(
    ctx: Context,
    *,
    workspace: str | None = None,
    repo: str | None = None,
    repo_root: str | None = None,
    k: int = 10,
    exclude_ids: list[str] | None = None,
) -> Proactive:
    """Get the last handoff and the memories most worth knowing, without a query."""
    where = delivery.locate(ctx, workspace, repo, repo_root)
    key = key_memories(ctx, **where.scope, k=k, exclude_ids=exclude_ids)
    found = delivery.checked(ctx, where, key["memories"])
    measure = packer.meter(ctx, stored=True)
    size = sum(map(measure.whole, found))
    usage = packer.usage(size, size, size, measure, len(found), {})
    return {
        "memories": found,
        "last_session": last_handoff(ctx, workspace=workspace, repo=where.repo),
        "receipt": delivery.record(ctx, "recall_proactive", where, [m["id"] for m in found], usage),
    }


@operation("read", local=True, words="brief briefing prepare onboard before starting a task")
def proactive_context(
    ctx: Context,
    *,
    workspace: str | None = None,
    repo: str | None = None,
    repo_root: str | None = None,
    session_id: str | None = None,
    task: str = "",
    agent_state: str = "",
    k: int = 10,
    token_budget: int | None = None,
    response_mode: ResponseMode = "full",
    exclude_ids: list[str] | None = None,
    show_ids: bool = False,
    estimate_tokens: bool = False,
) -> ProactiveContext:
    """Brief an agent within a budget: the last handoff, what is pinned, and what bears on its task.

    `estimate_tokens` keeps to the budget by stored counts and loads no tokenizer.
    """
    task = check_text("task", task, MAX_CONTENT // 2)
    query = f"{task}\n{check_text('agent_state', agent_state, MAX_CONTENT // 2 - 1)}".strip()
    budget = packer.check_budget("token_budget", 1_024 if token_budget is None else token_budget)
    full = check_choice("response_mode", response_mode, ResponseMode) == "full"
    where = delivery.locate(ctx, workspace, repo, repo_root, session_id)
    found = _worth_knowing(ctx, where, query, k, exclude_ids)
    found = delivery.checked(ctx, where, found)
    handoff = last_handoff(ctx, workspace=workspace, repo=where.repo)
    measure = packer.meter(ctx, stored=estimate_tokens)
    style = packer.Style(show_ids=show_ids, named_repos=where.members)
    packed = pack_brief(handoff, found, query, budget, measure, style)
    whole = full and not show_ids
    return {
        "workspace": workspace,
        "repo": where.repo,
        "task": task,
        "context_summary": packed.context,
        "suggested_memories": found if full else [compact(memory) for memory in found],
        "citations": packed.sources,
        "suggested_queries": _suggestions(handoff, found, packed.sources),
        "last_session": handoff,
        "grounded": bool(packed.context),
        "synthesized": False,
        "reason": "" if found or handoff else "Nothing is stored here yet.",
        "usage": packed.usage,
        "receipt": delivery.record(
            ctx,
            "proactive_context",
            where,
            [item["id"] for item in (found if whole else packed.sources)],
            packed.usage,
            also_sent=packed.usage["source_tokens"] if whole else 0,
        ),
    }


def pack_brief(
    handoff: Handoff,
    found: list[RecalledMemory],
    query: str,
    budget: int,
    measure: packer.Meter,
    style: packer.Style,
) -> packer.Packed:
    # By bytes, a share holds a quarter of the text that it would by tokens.
    share = budget if not found else budget * 2 // 3 if measure.stored else budget // 2
    opening = _handoff_text(handoff, lambda text: measure.counter.count(text) < share)
    return packer.pack(found, query, budget, measure, style, opening=opening)


def _key(memory: Memory, now: float) -> RecalledMemory:
    lasting, fresh = _WORTH[memory["mtype"]]
    newness = math.exp(-max(now - memory["valid_from"], 0) / (30 * 86_400))
    why = "pinned" if memory["pinned"] else "important" if memory["importance"] >= 0.5 else "recent"
    recalled = unranked(memory, "proactive", why)
    standing = 10 * memory["pinned"] + 2 * memory["importance"] + 0.2 * memory["retention"]
    recalled["score"] = round(standing + lasting + fresh * newness, 4)
    return recalled


def _worth_knowing(
    ctx: Context, where: delivery.Where, query: str, k: int, exclude_ids: list[str] | None
) -> list[RecalledMemory]:
    key = key_memories(ctx, **where.scope, k=k, exclude_ids=exclude_ids)["memories"]
    if not query:
        return key
    matches = rank_memories(
        ctx,
        query,
        **where.scope,
        k=k,
        exclude_ids=exclude_ids,
        include_secret=False,
        min_support=_BEARS_ON_TASK,
    )["memories"]
    # With a task in hand, being recent is no longer reason enough.
    marked = [m for m in key if m["pinned"] or m["importance"] >= 0.5 or not matches]
    first = [memory for memory in marked if memory["pinned"]][: k // 2]
    matched = {memory["id"]: memory for memory in matches}
    ordered = {m["id"]: matched.get(m["id"], m) for m in (*first, *matches, *marked)}
    return list(ordered.values())[:k]


def _handoff_text(handoff: Handoff, fits: Callable[[str], bool]) -> str:
    """Open threads are what the next agent acts on, so a long summary gives way to them."""
    if not handoff:
        return ""
    label = ", ".join(filter(None, (day(handoff["ended_at"]), shorten(handoff["agent"], 40))))
    details = [("Open", thread) for thread in handoff["open_threads"]]
    details += [("Outcome", handoff["outcome"]), ("Edited", ", ".join(handoff["files"][:8]))]
    details.append(("Edited since", ", ".join(handoff.get("edited_since", [])[:8])))

    def written(summary: str, lines: list[str]) -> str:
        return "\n".join([f"Last session ({label}): {packer.quote(summary)}", *lines])

    lines: list[str] = []
    least = shorten(handoff["summary"], 80)
    for name, text in details:
        line = f"  {name}: {packer.quote(shorten(text, 300))}"
        if text and fits(written(least, [*lines, line])):
            lines.append(line)
    summary = excerpts.opening(handoff["summary"], lambda text: fits(written(text, lines)))
    return written(summary, lines) if summary or lines else ""


def _suggestions(
    handoff: Handoff, found: list[RecalledMemory], packed: list[PackedSource]
) -> list[str]:
    """Queries for what the brief had no room for."""
    whole = {source["id"] for source in packed if not source["truncated"]}
    rest = [memory["title"] or memory["content"] for memory in found if memory["id"] not in whole]
    topics = (*handoff.get("open_threads", []), *rest)
    return list(dict.fromkeys(shorten(topic, 80) for topic in topics))[:5]
