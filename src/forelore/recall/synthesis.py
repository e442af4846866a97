"""Packed memories as the LLM provider's prose, in which each claim cites them."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from forelore.context import Context
from forelore.knowledge.passages import is_passage_id
from forelore.llm.claims import Evidence, claims_from
from forelore.recall.budget import caveats, inline, outdating
from forelore.recall.packer import Packed
from forelore.records import Memory
from forelore.text import counted, shorten

OVER_BUDGET = "Not synthesized: the LLM's answer is over the token budget."


class Synthesis(NamedTuple):
    text: str
    """Empty where the evidence itself has to serve."""
    note: str
    cited: Collection[int] = ()


def synthesis(
    ctx: Context, feature: str, task: str, question: str, found: Sequence[Memory], packed: Packed
) -> Synthesis:
    """Only the numbered quotations are sent, and nothing that stands around them."""
    by_id = {memory["id"]: memory for memory in found}
    quoted = zip(packed.sources, packed.texts, strict=True)
    sources = {source["n"]: Evidence(by_id[source["id"]], text) for source, text in quoted}
    claims = claims_from(ctx, feature, task, sources, question)
    if not claims.kept:
        return Synthesis("", f"Not synthesized: {claims.problem}.")
    lines = [f"{claim.text} {''.join(f'[{n}]' for n in claim.sources)}" for claim in claims.kept]
    cited = sorted({n for claim in claims.kept for n in claim.sources})
    numbers = {source["id"]: source["n"] for source in packed.sources}
    for n in cited:
        lines += [inline(f"Note: [{n}] {said}") for said in _warnings(sources[n].memory, numbers)]
    dropped = f"Dropped {counted(claims.dropped, 'claim')} without a valid citation."
    return Synthesis("\n".join(lines), dropped if claims.dropped else "", cited)


def _warnings(memory: Memory, numbers: Mapping[str, int]) -> list[str]:
    """The prose must not hide what the evidence would have warned of."""
    status = memory["metadata"].get("status") if is_passage_id(memory["id"]) else None
    return [
        *caveats(memory),
        *["is disputed by another memory"] * bool(memory["conflict_with"]),
        *filter(None, [outdating(memory, numbers)]),
        *([f"has the status: {shorten(status, 140)}"] if status else []),
    ]
