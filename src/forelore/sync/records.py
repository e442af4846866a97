"""The portable form of what a store holds. Exports and sync files are lists of these records."""

import functools
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NotRequired

from typing_extensions import TypedDict

from forelore.errors import ValidationError
from forelore.guards import secrets
from forelore.limits import MAX_CONTENT, MAX_NAME, NAME, check_range, check_text
from forelore.records import Anchor, ExactValue, MemoryType, ReviewState, Scope, Sensitivity, View
from forelore.store import anchors, erasure, links, memories, receipts, repos, sessions
from forelore.store.database import Database
from forelore.store.workspaces import Workspace
from forelore.text import LATEST_TIME

GROWING = ("stability", "access_count", "last_access")
"""Of these fields of a memory, the greater value wins."""

_CLOCK = re.compile(r"\d{17}-[\w-]{1,64}")
_TIMES = (
    "valid_from",
    "valid_to",
    "ingested_at",
    "recorded_at",
    "last_access",
    "started_at",
    "ended_at",
    "ts",
)
_RANGES = {
    "stability": (0.01, 1e6),
    "importance": (0.0, 1.0),
    "position": (0, 2**31),
    "access_count": (0, 2**31),
}

_PAGE = 500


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
        for session in sessions.find(db, self._view, "changed > ?", (since,)):
            yield self._record("session", SessionRecord, session._asdict())
        for event in sessions.events(db, self._view, "changed > ?", (since,)):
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
    """A record with the right types and within the limits.

    Its text is not guarded again: a store has accepted it, perhaps by an earlier release's rules,
    and what was stored must arrive whole.
    """
    import pydantic

    try:
        record = _adapter().validate_python(given)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the record"
        raise ValidationError(secrets.redact(f"{where}: {first['msg']}.")) from None
    if record["type"] == "tombstone":
        if not re.fullmatch(r"(?:[0-9a-f]{4}:\d{1,9})?", record.get("origin", "")):
            raise ValidationError("origin does not name a passage.")
        if not record.get("clock"):
            record.pop("clock", None)  # The first format had none.
    _check_values(record)
    if "workspace" in record:
        record["workspace"] = NAME.check(
            "workspace", check_text("workspace", record["workspace"], MAX_NAME)
        )
    result: Record = record
    return result


def redacted(record: Record) -> Record:
    """For another program's records, which have passed no guard of ours."""
    screened: Any = secrets.screen_json("record", record, redacting=True)
    if record["type"] == "memory" and screened["content"] != record["content"]:
        screened["exact_value"] = None
    result: Record = screened
    return result


@functools.cache
def _adapter() -> Any:
    import pydantic

    tagged = Annotated[Record, pydantic.Field(discriminator="type")]
    return pydantic.TypeAdapter(tagged, config=pydantic.ConfigDict(allow_inf_nan=False))


def _check_values(node: dict[str, Any]) -> None:
    for name, value in node.items():
        if isinstance(value, str):
            check_text(name, value, MAX_CONTENT + 1000, required=name in ("id", "content"))
        if name in ("clock", "clocks"):
            clocks = value.values() if name == "clocks" else [value]
            if not all(map(_CLOCK.fullmatch, clocks)):
                raise ValidationError(f"{name} is not a logical clock reading.")
        elif name in _TIMES and value is not None:
            check_range(name, value, -2e9, LATEST_TIME)
        elif name in _RANGES:
            check_range(name, value, *_RANGES[name])
        elif name != "metadata" and name != "baseline":
            for item in value if isinstance(value, list) else [value]:
                _check_values(
                    item if isinstance(item, dict) else {} if item is value else {"item": item}
                )
