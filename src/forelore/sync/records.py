"""The portable form of what a store holds. Exports and sync files are lists of these records."""

import functools
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NotRequired, get_args

from typing_extensions import TypedDict

from forelore.errors import ValidationError
from forelore.guards import secrets
from forelore.limits import MAX_CONTENT, Between, Fraction, Guard, Name, Text
from forelore.records import Anchor, ExactValue, MemoryType, ReviewState, Scope, Sensitivity, View
from forelore.store import anchors, erasure, links, memories, receipts, repos, sessions
from forelore.store.database import Database
from forelore.store.workspaces import Workspace
from forelore.text import LATEST_TIME

GROWING = ("stability", "access_count", "last_access")
"""Of these fields of a memory, the greater value wins."""

_PAGE = 500


def _shaped(pattern: str, problem: str) -> Guard:
    def guard(field: str, text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValidationError(f"{field} {problem}.")
        return text

    return guard


# Redacting a secret can make a text longer than a write may be.
_TEXT = Text(MAX_CONTENT + 1000, trimmed=False)
_CLOCK = _TEXT._replace(guard=_shaped(r"\d{17}-[\w-]{1,64}", "is not a logical clock reading"))
_ORIGIN = _TEXT._replace(guard=_shaped(r"[0-9a-f]{4}:\d{1,9}", "does not name a passage"))

_Long = Annotated[str, _TEXT]
_Filled = Annotated[str, _TEXT._replace(required=True)]
_Clock = Annotated[str, _CLOCK._replace(required=True)]
_Time = Annotated[float, Between(-2e9, LATEST_TIME)]
_Count = Annotated[int, Between(0, 2**31)]


class RepoRef(TypedDict):
    """Enough to find the same repository in another store."""

    id: _Filled
    name: str
    remotes: list[str]


class WorkspaceRecord(TypedDict):
    type: Literal["workspace"]
    workspace: Name
    description: str
    mapped_repos: list[RepoRef]


class EndingRecord(TypedDict):
    clock: _Clock
    valid_to: _Time | None
    recorded_at: _Time
    cause: str
    successor: str
    reason: _Long


class MemoryRecord(TypedDict):
    type: Literal["memory"]
    id: _Filled
    workspace: Name
    repo: RepoRef | None
    session_id: str | None
    scope: Scope
    mtype: MemoryType
    title: _Long
    content: _Filled
    keywords: list[str]
    metadata: dict[Any, Any]
    exact_value: ExactValue | None
    subject_key: str
    claim_kind: str
    document: str
    position: _Count
    source: str
    author: str
    kind: str
    citation: str
    review_state: ReviewState
    review_reason: str
    sensitivity: Sensitivity
    importance: Fraction
    pinned: bool
    stability: Annotated[float, Between(0.01, 1e6)]
    access_count: _Count
    last_access: _Time
    valid_from: _Time
    ingested_at: _Time
    clocks: dict[str, _Clock]
    endings: list[EndingRecord]
    anchors: list[Anchor]


class LinkRecord(TypedDict):
    type: Literal["link"]
    a: str
    b: str
    relation: str
    layer: str
    reason: _Long
    created_at: float
    removed_at: float | None
    clock: _Clock


class SessionRecord(TypedDict):
    type: Literal["session"]
    id: _Filled
    workspace: Name
    repo: RepoRef | None
    agent: str
    author: str
    goal: str
    started_at: _Time
    active_at: float
    ended_at: _Time | None
    summary: _Long
    outcome: str
    open_threads: list[str]
    files: list[str]
    clock: _Clock
    branch: NotRequired[str]
    package: NotRequired[str]
    closed_threads: NotRequired[list[int]]


class EventRecord(TypedDict):
    type: Literal["event"]
    id: _Filled
    workspace: Name
    repo: RepoRef | None
    session_id: str | None
    kind: str
    content: _Filled
    author: str
    ts: _Time


class TombstoneRecord(TypedDict):
    type: Literal["tombstone"]
    id: _Filled
    workspace: Name
    erased_at: float
    clock: NotRequired[Annotated[str, _CLOCK]]
    """The first format had none."""
    copied: NotRequired[bool]
    origin: NotRequired[Annotated[str, _ORIGIN]]
    marks: NotRequired[str]


class SecretRecord(TypedDict):
    """In a sync file, what is left of a memory that was made secret after it was sent."""

    type: Literal["secret"]
    id: _Filled
    workspace: Name
    clock: _Clock
    endings: list[EndingRecord]


class AuditRecord(TypedDict):
    type: Literal["audit"]
    id: _Filled
    workspace: Name
    ts: _Time
    actor: str
    action: str
    target: str
    detail: _Long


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


_KINDS = {get_args(kind.__annotations__["type"])[0]: kind for kind in get_args(Record)}


class Reader:
    """Use it within one snapshot. `since` is a value of the change counter."""

    def __init__(self, db: Database, workspace: Workspace, since: int = 0) -> None:
        self._db, self.workspace, self._since = db, workspace, since
        self._view = View((workspace.id,))
        self._repo = functools.cache(self._find_repo)

    def changes(self) -> Iterator[Record]:
        """Erasures first, so that a reader never stores what it would have to erase."""
        db, since = self._db, self._since
        yield from self.erasures()
        yield from self._memories()
        for link in links.changed_since(db, self.workspace.id, since):
            yield self._record("link", LinkRecord, link._asdict())
        for session in sessions.changed_since(db, self._view, since):
            yield self._record("session", SessionRecord, session._asdict())
        for event in sessions.events_changed_since(db, self._view, since):
            yield self._record("event", EventRecord, event._asdict())

    def erasures(self) -> Iterator[Record]:
        for tombstone in erasure.tombstones(self._db, self._since):
            if tombstone.workspace_id == self.workspace.id:
                yield self._record("tombstone", TombstoneRecord, tombstone._asdict())

    def about(self) -> Record:
        mapped = [
            self._repo(r.id) for r in repos.every(self._db) if r.workspace_id == self.workspace.id
        ]
        about = {"description": self.workspace.description, "mapped_repos": mapped}
        record: Record = self._record("workspace", WorkspaceRecord, about)
        return record

    def everything(self) -> Iterator[Record]:
        yield self.about()
        yield from self.changes()
        for row in reversed(receipts.audit(self._db, self._view)):
            yield self._record("audit", AuditRecord, row._asdict())

    def _memories(self) -> Iterator[Record]:
        ids = memories.changed_since(self._db, self.workspace.id, self._since)
        for start in range(0, len(ids), _PAGE):
            page = ids[start : start + _PAGE]
            found, tied = memories.by_ids(self._db, page), anchors.of(self._db, page)
            ended: dict[str, list[dict[str, Any]]] = {memory_id: [] for memory_id in page}
            for ending in memories.endings(self._db, page):
                ended[ending.memory_id].append(fields(EndingRecord, ending._asdict()))
            for memory_id in page:
                more = {"endings": ended[memory_id], "anchors": tied.get(memory_id, [])}
                yield self._record("memory", MemoryRecord, found[memory_id].row | more)

    def _record(self, kind: str, record_type: Any, row: dict[str, Any]) -> Any:
        place = {
            "type": kind,
            "workspace": self.workspace.name,
            "repo": self._repo(row.get("repo_id")),
        }
        return fields(record_type, row | place)

    def _find_repo(self, repo_id: str | None) -> RepoRef | None:
        repo = repos.by_id(self._db, repo_id) if repo_id else None
        return repo and {
            "id": repo.id,
            "name": repo.name,
            "remotes": repos.remotes(self._db, repo.id),
        }


def fields(record_type: Any, source: Any) -> dict[str, Any]:
    """The entries of a mapping that a record type, or a named tuple, has a field for."""
    return {name: source[name] for name in record_type.__annotations__ if name in source}


def checked(given: Any) -> Record:
    """A record with the right types and within the limits. Entries of other names are left out.

    Its text is not guarded again: a store has accepted it, perhaps by an earlier release's rules,
    and what was stored must arrive whole.
    """
    from forelore import arguments

    if not (kind := _KINDS.get(str(given.get("type"))) if isinstance(given, dict) else None):
        raise ValidationError(f"type must be one of: {', '.join(_KINDS)}.")
    known = fields(kind, given)
    if isinstance(known.get("exact_value"), dict):
        known["exact_value"] = fields(ExactValue, known["exact_value"])
    record: Any = arguments.checked(kind, known)
    if record.get("clock") == "":
        del record["clock"]
    result: Record = record
    return result


def redacted(record: Record) -> Record:
    """For another program's records, which have passed no guard of ours."""
    screened: Any = secrets.screen_json("record", record, redacting=True)
    if record["type"] == "memory" and screened["content"] != record["content"]:
        screened["exact_value"] = None
    result: Record = screened
    return result
