"""`grounded_recall`: an answer made of cited memories, or a refusal to answer."""

from typing import Annotated, NotRequired

from typing_extensions import TypedDict

from forelore.access.place import Place, Times
from forelore.access.receipts import Receipt
from forelore.context import Context
from forelore.limits import (
    Between,
    Budget,
    Content,
    FilePath,
    Filter,
    Fraction,
    Name,
    RepoName,
)
from forelore.operation import operation
from forelore.recall import delivery, packer
from forelore.recall.budget import meter
from forelore.recall.query import Count, Query, TypeLimits, Types
from forelore.recall.results import Condition, Diagnostics, RecalledMemory, ResponseMode, Usage
from forelore.recall.selection import NOTHING
from forelore.recall.synthesis import OVER_BUDGET, synthesis
from forelore.records import AnchorState, Provenance, When

MIN_SUPPORT = 0.25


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


@operation("read", reads_files=True, words="ask question answer cite citation evidence abstain")
def grounded_recall(
    ctx: Context,
    query: Content,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    session_id: Filter | None = None,
    mtypes: Types | None = None,
    k: Count = 8,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
    min_support: Fraction | None = None,
    max_citations: Annotated[int, Between(1, 50)] = 5,
    token_budget: Budget | None = None,
    response_mode: ResponseMode = "full",
    mtype_limits: TypeLimits | None = None,
    diagnostics: bool = False,
    record_receipt: bool = True,
    synthesize: bool = False,
) -> Answer:
    """Answer a question with citations from memory, or abstain when no memory answers it.

    The answer is the evidence itself or, with `synthesize`, the LLM provider's prose from it.
    """
    least = MIN_SUPPORT if min_support is None else min_support
    asked = Query(
        "grounded_recall",
        "answer",
        query,
        Place(workspace, repo, repo_root, session_id),
        Times.given(valid_at, known_at, as_of),
        k=k,
        mtypes=mtypes,
        mtype_limits=mtype_limits,
        min_support=least,
        diagnostics=diagnostics,
        budget=1_500 if token_budget is None else token_budget,
        max_citations=max_citations,
        receipt=record_receipt,
        whole=response_mode == "full",
        reinforce=True,
        knowledge=True,
    )
    _, found, packed, receipt, _ = delivery.deliver(ctx, asked)
    memories, ranking = found["memories"], found["ranking"]
    support = max((memory["answer_support"] or 0.0 for memory in memories), default=0.0)
    evidence = delivery.evidence(asked, memories)
    citations = _citations(evidence, packed, asked.whole)
    if citations:
        reason = ""
    elif evidence:
        reason = f"The evidence does not fit in {asked.budget} tokens."
    elif memories:
        reason = f"Nothing answers this: the best support is {support:.2f}, under {least:.2f}."
    else:
        reason = ranking["note"] or NOTHING
    prose, note = "", None
    if synthesize and citations:
        prose, note, _ = synthesis(ctx, "synthesis", _TASK, query, evidence, packed)
        if prose and meter(ctx).counter.count(prose) > asked.budget:
            prose, note = "", OVER_BUDGET
    result: Answer = {
        "query": query,
        "answer": prose or packed.context,
        "synthesized": bool(prose),
        "grounded": bool(citations),
        "abstained": not citations,
        "reason": reason,
        "support": support,
        "citations": citations,
        "answer_coverage": round(len(citations) / len(evidence), 4) if evidence else 0.0,
        "usage": packed.usage,
        "degraded_mode": ranking["degraded_mode"],
        "degraded_reason": ranking["degraded_reason"],
        "semantic_support": ranking["semantic_support"],
        "embedding_mode": ranking["embedding_mode"],
    }
    if note is not None:
        result["synthesis_note"] = note
    if receipt:
        result["receipt"] = receipt
    if "diagnostics" in ranking:
        result["diagnostics"] = ranking["diagnostics"]
    return result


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
