"""The shapes that recall's operations share."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from forelore.records import Memory, MemoryType, Provenance, Scope

CLEAR = 0.5
"""The `absolute_support` from which something clearly bears on a query."""

ResponseMode = Literal["full", "compact"]
Arm = Literal["lexical", "semantic", "graph", "neighbour", "time", "conflict", "proactive"]


class Scores(TypedDict):
    score: float
    relative_score: float
    """1 for the best match of this query."""
    absolute_support: float
    """From 0 to 1 for any query: from 0.5 up, the memory clearly bears on it."""
    answer_support: float | None
    """In answers only. From 0 to 1: from 0.25 up, the memory is taken to answer the question."""
    arm: Arm
    why_recalled: str
    span: list[int]
    """Where the best passage starts and stops in `content`."""
    signals: dict[str, float]
    """With `diagnostics`: the parts that add up to `score`."""


class RecalledMemory(Memory, Scores):
    pass


class CompactMemory(TypedDict):
    """A match without its text, which is in `context`."""

    id: str
    title: str
    scope: Scope
    mtype: MemoryType
    score: float
    relative_score: float
    absolute_support: float


class PackedSource(TypedDict):
    """An item of `context`."""

    n: int
    id: str
    title: str
    tokens: int
    truncated: bool
    relative_score: float
    absolute_support: float
    provenance: Provenance


class Quoted(TypedDict):
    """An item of `context` that is no memory."""

    kind: Literal["thread", "rule", "fix", "exchange"]
    id: str
    """A thread's is that of its session, and a fix's that of its exchange."""
    at: float
    text: str


class Usage(TypedDict):
    budget_tokens: int
    context_tokens: int
    source_tokens: int
    """The whole text of everything that matched, packed or not."""
    saved_tokens: int
    savings_ratio: float
    packed_count: int
    omitted_count: int
    token_counter: str
    omission_reasons: dict[str, int]


class Diagnostics(TypedDict):
    terms: list[str]
    periods: list[list[str]]
    passages_searched: int
    passages_compared: int
    weights: dict[str, float]
    memories: dict[str, dict[str, float]]
    """By id, what each signal added to the score."""


class Condition(TypedDict):
    degraded_mode: bool
    degraded_reason: str
    semantic_support: bool
    embedding_mode: Literal["semantic", "lexical"]


class Ranking(Condition):
    """How a search went."""

    note: str
    diagnostics: NotRequired[Diagnostics]


def compact(memory: RecalledMemory) -> CompactMemory:
    return {
        "id": memory["id"],
        "title": memory["title"],
        "scope": memory["scope"],
        "mtype": memory["mtype"],
        "score": memory["score"],
        "relative_score": memory["relative_score"],
        "absolute_support": memory["absolute_support"],
    }


def unranked(memory: Memory, arm: Arm, why: str) -> RecalledMemory:
    """A memory that is there for another reason than its own match."""
    return {
        **memory,
        "score": 0.0,
        "relative_score": 0.0,
        "absolute_support": 0.0,
        "answer_support": None,
        "arm": arm,
        "why_recalled": why,
        "span": [0, len(memory["content"])],
        "signals": {},
    }
