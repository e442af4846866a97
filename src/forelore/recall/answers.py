"""`grounded_recall`: an answer made of cited memories, or a refusal to answer."""

from collections.abc import Sequence
from typing import NamedTuple, NotRequired

from typing_extensions import TypedDict

from forelore.access.receipts import Receipt
from forelore.context import Context
from forelore.llm.claims import Evidence, claims_from
from forelore.memory.anchors import describe
from forelore.operation import operation
from forelore.recall import delivery, packer
from forelore.recall.results import Condition, Diagnostics, RecalledMemory, ResponseMode, Usage
from forelore.recall.selection import NOTHING, rank_memories
from forelore.records import AnchorState, MemoryType, Provenance, When
from forelore.text import check_choice, check_range, counted

MIN_SUPPORT = 0.25

# A further citation must be nearly as good a match as the first.
_CLOSE = 0.6

_TASK = (
    "Answer the question from the numbered sources alone. If they do not answer it, claim nothing."
)


class Citation(TypedDict):
    n: int
    id: str
    title: str
    content: NotRequired[str]
    """What was quoted. A compact response leaves it out."""
    score: float
    support: float
    valid_from: float
    provenance: Provenance
    anchors: list[AnchorState]


class Answer(Condition):
    query: str
    answer: str
    grounded: bool
    abstained: bool
    reason: str
    support: float
    synthesized: bool
    synthesis_note: NotRequired[str]
    """Why `synthesize` gave the evidence instead, or how many claims were dropped."""
    citations: list[Citation]
    answer_coverage: float
    """The share of the supporting memories that fitted into the answer."""
    usage: Usage
    receipt: NotRequired[Receipt]
    diagnostics: NotRequired[Diagnostics]


class Synthesis(NamedTuple):
    text: str
    """Empty where the evidence itself has to serve."""
    note: str


@operation("read", local=True, words="ask question answer cite citation evidence abstain")
def grounded_recall(
    ctx: Context,
    query: str,
    *,
    workspace: str | None = None,
    repo: str | None = None,
    repo_root: str | None = None,
    session_id: str | None = None,
    mtypes: list[MemoryType] | None = None,
    k: int = 8,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
    min_support: float | None = None,
    max_citations: int = 5,
    token_budget: int | None = None,
    response_mode: ResponseMode = "full",
    mtype_limits: dict[MemoryType, int] | None = None,
    diagnostics: bool = False,
    record_receipt: bool = True,
    synthesize: bool = False,
) -> Answer:
    """Answer a question with citations from memory, or abstain when no memory answers it.

    The answer is the evidence itself or, with `synthesize`, the LLM provider's prose from it.
    """
    least = check_range(
        "min_support", MIN_SUPPORT if min_support is None else min_support, 0.0, 1.0
    )
    check_range("max_citations", max_citations, 1, 50)
    budget = packer.check_budget("token_budget", 1_500 if token_budget is None else token_budget)
    full = check_choice("response_mode", response_mode, ResponseMode) == "full"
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
        mtype_limits=mtype_limits,
        with_answer_support=True,
        diagnostics=diagnostics,
    )
    ranking["memories"] = delivery.checked(ctx, where, ranking["memories"])
    support = max((memory["answer_support"] or 0.0 for memory in ranking["memories"]), default=0.0)
    evidence = _evidence(ranking["memories"], least)[:max_citations]
    packed = packer.pack(evidence, query, budget, packer.meter(ctx), packer.Style())
    citations = _citations(evidence, packed, full)
    if citations:
        reason = ""
    elif evidence:
        reason = f"The evidence does not fit in {budget} tokens."
    elif ranking["memories"]:
        reason = f"No memory answers this: the best support is {support:.2f}, under {least:.2f}."
    else:
        reason = ranking["note"] or NOTHING
    cited = [citation["id"] for citation in citations]
    again = packed.usage["context_tokens"] if full else 0
    condition = ranking["condition"]
    result: Answer = {
        "query": query,
        "answer": packed.context,
        "synthesized": False,
        "grounded": bool(citations),
        "abstained": not citations,
        "reason": reason,
        "support": support,
        "citations": citations,
        "answer_coverage": round(len(citations) / len(evidence), 4) if evidence else 0.0,
        "usage": packed.usage,
        "degraded_mode": condition["degraded_mode"],
        "degraded_reason": condition["degraded_reason"],
        "semantic_support": condition["semantic_support"],
        "embedding_mode": condition["embedding_mode"],
    }
    if synthesize and citations:
        prose, result["synthesis_note"] = write(ctx, query, evidence, packed, budget)
        result["answer"], result["synthesized"] = prose or packed.context, bool(prose)
    if record_receipt:
        result["receipt"] = delivery.record(
            ctx, "grounded_recall", where, cited, packed.usage, also_sent=again, reinforce=True
        )
    if "diagnostics" in ranking:
        result["diagnostics"] = ranking["diagnostics"]
    return result


def write(
    ctx: Context,
    question: str,
    evidence: Sequence[RecalledMemory],
    packed: packer.Packed,
    budget: int,
) -> Synthesis:
    by_id = {memory["id"]: memory for memory in evidence}
    quoted = zip(packed.sources, packed.texts, strict=True)
    sources = {source["n"]: Evidence(by_id[source["id"]], text) for source, text in quoted}
    claims = claims_from(ctx, "synthesis", _TASK, sources, question)
    if not claims.kept:
        return Synthesis("", f"Not synthesized: {claims.problem}.")
    lines = [f"{claim.text} {''.join(f'[{n}]' for n in claim.sources)}" for claim in claims.kept]
    # The prose must not hide what the evidence would have warned of.
    for n in sorted({n for claim in claims.kept for n in claim.sources}):
        memory = sources[n].memory
        warnings = [*filter(None, map(describe, memory["anchors"]))]
        warnings += ["is disputed by another memory"] if memory["conflict_with"] else []
        lines += [f"Note: [{n}] {warning}" for warning in warnings]
    if packer.meter(ctx).counter.count(text := "\n".join(lines)) > budget:
        return Synthesis("", "Not synthesized: the LLM's answer is over the token budget.")
    dropped = f"Dropped {counted(claims.dropped, 'claim')} without a valid citation."
    return Synthesis(text, dropped if claims.dropped else "")


def _evidence(found: list[RecalledMemory], least: float) -> list[RecalledMemory]:
    """The memories that answer, with what they are linked to and what disputes them."""
    answers = [memory for memory in found if (memory["answer_support"] or 0.0) >= least]
    if not answers:
        return []
    bar = _CLOSE * max(memory["relative_score"] for memory in answers)
    ids = {memory["id"] for memory in answers if memory["relative_score"] >= bar}
    linked = [memory for memory in answers if memory["arm"] == "graph"]
    if linked:
        ids |= {found[0]["id"], linked[0]["id"]}
    return [m for m in found if m["id"] in ids or ids.intersection(m["conflict_with"])]


def _citations(evidence: list[RecalledMemory], packed: packer.Packed, full: bool) -> list[Citation]:
    by_id = {memory["id"]: memory for memory in evidence}
    citations = []
    for source, text in zip(packed.sources, packed.texts, strict=True):
        memory = by_id[source["id"]]
        citation: Citation = {
            "n": source["n"],
            "id": memory["id"],
            "title": memory["title"],
            "score": memory["score"],
            "support": memory["answer_support"] or 0.0,
            "valid_from": memory["valid_from"],
            "provenance": memory["provenance"],
            "anchors": memory["anchors"],
        }
        if full:
            citation["content"] = text
        citations.append(citation)
    return citations
