"""The portable form of what a store holds. Exports and sync files are lists of these records."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from forelore.records import Anchor, ExactValue, MemoryType, ReviewState, Scope, Sensitivity

GROWING = ("stability", "access_count", "last_access")
"""Of these fields of a memory, the greater value wins."""


class RepoRef(TypedDict):
    """Enough to find the same repository in another store."""

    id: str
    name: str
    remotes: list[str]


class WorkspaceRecord(TypedDict):
    type: Literal["workspace"]
    workspace: str
    description: str
    mapped_repos: list[RepoRef]


class EndingRecord(TypedDict):
    clock: str
    valid_to: float | None
    recorded_at: float
    cause: str
    successor: str
    reason: str


class MemoryRecord(TypedDict):
    type: Literal["memory"]
    id: str
    workspace: str
    repo: RepoRef | None
    session_id: str | None
    scope: Scope
    mtype: MemoryType
    title: str
    content: str
    keywords: list[str]
    metadata: dict[str, Any]
    exact_value: ExactValue | None
    subject_key: str
    claim_kind: str
    document: str
    position: int
    source: str
    author: str
    kind: str
    citation: str
    review_state: ReviewState
    review_reason: str
    sensitivity: Sensitivity
    importance: float
    pinned: bool
    stability: float
    access_count: int
    last_access: float
    valid_from: float
    ingested_at: float
    clocks: dict[str, str]
    endings: list[EndingRecord]
    anchors: list[Anchor]


class LinkRecord(TypedDict):
    type: Literal["link"]
    a: str
    b: str
    relation: str
    layer: str
    reason: str
    created_at: float
    removed_at: float | None
    clock: str


class SessionRecord(TypedDict):
    type: Literal["session"]
    id: str
    workspace: str
    repo: RepoRef | None
    agent: str
    author: str
    goal: str
    started_at: float
    active_at: float
    ended_at: float | None
    summary: str
    outcome: str
    open_threads: list[str]
    files: list[str]
    clock: str


class EventRecord(TypedDict):
    type: Literal["event"]
    id: str
    workspace: str
    repo: RepoRef | None
    session_id: str | None
    kind: str
    content: str
    author: str
    ts: float


class TombstoneRecord(TypedDict):
    type: Literal["tombstone"]
    id: str
    workspace: str
    erased_at: float
    clock: NotRequired[str]
    copied: NotRequired[bool]
    origin: NotRequired[str]
    marks: NotRequired[str]


class SecretRecord(TypedDict):
    """In a sync file, what is left of a memory that was made secret after it was sent."""

    type: Literal["secret"]
    id: str
    workspace: str
    clock: str
    endings: list[EndingRecord]


class AuditRecord(TypedDict):
    type: Literal["audit"]
    id: str
    workspace: str
    ts: float
    actor: str
    action: str
    target: str
    detail: str


Record = (
    WorkspaceRecord
    | MemoryRecord
    | LinkRecord
    | SessionRecord
    | EventRecord
    | TombstoneRecord
    | SecretRecord
    | AuditRecord
)


def fields(record_type: Any, source: Any) -> dict[str, Any]:
    """The entries of a mapping that a record type, or a named tuple, has a field for."""
    return {name: source[name] for name in record_type.__annotations__ if name in source}
