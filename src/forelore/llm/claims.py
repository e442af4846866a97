"""What an LLM may write about memories: claims that cite them, and advice on keeping them."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from typing_extensions import TypedDict

from forelore import terms
from forelore.context import Context
from forelore.guards import injection, secrets
from forelore.llm.assistant import NOT_SENT, consult
from forelore.records import Memory
from forelore.text import day, shorten

MOST_ADVISED = 50

_MOST_CLAIMS = 12
_LONGEST_CLAIM = 1_000
_CITING = (
    " Write short claims, each one sentence in the words and language of its sources, with the"
    " numbers of the sources that state it. Add nothing that they do not state."
)
_RETAINING = (
    "These notes of a software project have not been used for a long time. For each, say whether to"
    " keep it (a lasting decision, lesson or constraint) or archive it (passing detail), and why."
)
_MARK = re.compile(r"\s*\[\d+(?:, *\d+)*\]")
_LITERAL = re.compile(r"https?://[^\s)>\]]*\w|\d+(?:[.,]\d+)*")


class Claim(NamedTuple):
    text: str
    sources: list[int]


class Claims(NamedTuple):
    kept: list[Claim]
    dropped: int = 0
    problem: str = ""
    """Why there are none."""
    failed: bool = False
    """The provider itself failed, so asking again at once is pointless."""


class Evidence(NamedTuple):
    memory: Memory
    text: str
    """The part of it to show."""


class _Cited(TypedDict):
    text: str
    sources: list[int]


class _ClaimsReply(TypedDict):
    claims: list[_Cited]


class _Verdict(TypedDict):
    n: int
    verdict: Literal["keep", "archive"]
    reason: str


class _AdviceReply(TypedDict):
    advice: list[_Verdict]


def claims_from(
    ctx: Context, feature: str, task: str, sources: Mapping[int, Evidence], question: str = ""
) -> Claims:
    if any(source.memory["sensitivity"] != "normal" for source in sources.values()):
        return Claims([], problem=NOT_SENT)
    shown = [
        {"n": n, "date": day(memory["valid_from"]), "title": memory["title"], "text": text}
        for n, (memory, text) in sources.items()
    ]
    data = {"sources": shown} | ({"question": question} if question else {})
    reply = consult(ctx, feature, task + _CITING, data, _ClaimsReply)
    if reply.value is None:
        return Claims(
            [], problem=reply.problem, failed=reply.outcome not in ("cut_off", "declined")
        )
    texts = {n: f"{day(m['valid_from'])} {m['title']}\n{text}" for n, (m, text) in sources.items()}
    offered, kept = reply.value["claims"], {}
    for claim in offered[:_MOST_CLAIMS]:
        text = " ".join(_MARK.sub("", claim["text"][: 2 * _LONGEST_CLAIM]).split())
        cited = sorted(texts.keys() & claim["sources"])
        if is_backed(text, "\n".join(texts[n] for n in cited)):
            kept[text] = Claim(text, cited)
    problem = "" if kept else "none of the LLM's claims had a valid citation"
    return Claims(list(kept.values()), len(offered) - len(kept), problem)


def is_backed(claim: str, source: str) -> bool:
    """Whether a source has half of a claim's words, and all of its figures and addresses.

    This catches invention and a wrong citation. It does not prove that the claim follows.
    """
    if len(claim) > _LONGEST_CLAIM or injection.objection(claim) or secrets.find(claim):
        return False
    words = terms.content_terms(claim)
    enough = bool(words) and 2 * len(words & terms.content_terms(source)) >= len(words)
    return enough and set(_LITERAL.findall(claim)) <= set(_LITERAL.findall(source))


def worth_keeping(ctx: Context, faded: Sequence[Memory]) -> tuple[dict[str, str], str]:
    """The ids that the LLM advises to keep, with its reasons, and what went wrong, if anything."""
    shown = [memory for memory in faded if memory["sensitivity"] == "normal"][:MOST_ADVISED]
    if not shown:
        return {}, NOT_SENT if faded else ""
    notes = [
        {"n": n, "date": day(memory["valid_from"]), "text": shorten(memory["content"], 600)}
        for n, memory in enumerate(shown, 1)
    ]
    reply = consult(ctx, "retention", _RETAINING, {"notes": notes}, _AdviceReply)
    return {
        shown[one["n"] - 1]["id"]: safe_reason(one["reason"])
        for one in (reply.value["advice"] if reply.value else [])
        if one["verdict"] == "keep" and 1 <= one["n"] <= len(shown)
    }, reply.problem


def opinion(verdicts: Sequence[str]) -> type:
    """The shape of a reply that gives its reason, and then one of the verdicts."""

    class Opinion(TypedDict):
        reason: str
        verdict: Literal[tuple(verdicts)]  # type: ignore[valid-type]

    return Opinion


def safe_reason(text: str) -> str:
    """An LLM's own words, fit to be shown to an agent."""
    text = secrets.redact(shorten(text, 300))
    return "" if injection.objection(text) else text
