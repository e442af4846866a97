"""The records that pass between packages."""

import dataclasses
from pathlib import Path
from typing import Any, Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict, dataclass_transform

MemoryType = Literal["working", "episodic", "semantic", "procedural"]
Scope = Literal["session", "repo", "workspace"]
ReviewState = Literal["approved", "pending", "quarantined", "rejected"]
Sensitivity = Literal["normal", "sensitive", "secret"]
Role = Literal["reader", "writer", "owner"]
ExactType = Literal["literal", "string", "identifier", "path", "number", "date", "enum", "json"]
AnchorStatus = Literal["fresh", "moved", "changed", "gone", "unchecked"]
When = float | str | None
"""Unix time or an ISO date."""

Effect = Literal["read", "write", "destructive", "owner"]


ALLOWED: dict[Role, set[Effect]] = {
    "reader": {"read"},
    "writer": {"read", "write", "destructive"},
    "owner": {"read", "write", "destructive", "owner"},
}
"""`write` keeps history and `destructive` does not, so an agent needs its user's consent for it."""


@dataclass_transform(frozen_default=True)
class Value:
    """Its subclasses are dataclasses with only an `__init__`, and the type checker keeps them
    frozen. Every method more is compiled at each start of a command or a hook."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclasses.dataclass(cls, repr=False, eq=False, match_args=False)


class Caller(NamedTuple):
    """Who makes a call. `None` for `workspaces` or `roots` means no restriction."""

    name: str
    role: Role
    workspaces: frozenset[str] | None = None
    """Ids of the workspaces that a team token is limited to."""
    roots: tuple[Path, ...] | None = None
    """The folders that a caller over HTTP may have the server read."""
    unasked: bool = False
    """A hook, which speaks without being asked, and so is shown no secrets."""
    utc_offset: int | None = None
    """In seconds, for a caller whose clock differs from this machine's."""
    is_local: bool = False
    """A caller over HTTP that is this machine's user, in their own browser."""

    def may(self, effect: Effect) -> bool:
        return effect in ALLOWED[self.role]

    @property
    def is_own(self) -> bool:
        """Whether it is the store's owner or their agent. No team token is, whatever its role."""
        return self.name in (OWNER.name, AGENT.name) and self.workspaces is None

    def at_most(self, role: str | None) -> "Caller":
        """In that role, if it is one and allows nothing more."""
        lower = (one for one in ALLOWED if one == role and ALLOWED[one] <= ALLOWED[self.role])
        return self._replace(role=next(lower, self.role))

    def is_in_roots(self, path: Path) -> bool:
        return self.roots is None or any(path.is_relative_to(root) for root in self.roots)


OWNER = Caller("owner", "owner")
AGENT = Caller("agent", "writer")


class ExactValue(TypedDict):
    """A literal, and where it stands in its memory's text."""

    value: str
    type: ExactType
    start: int
    end: int


class Anchor(TypedDict):
    """A memory's tie to code, as stored. `symbol` is empty for a whole file."""

    path: str
    symbol: str
    baseline: dict[str, Any]
    """What the code was like when it was anchored; only `code.anchors` reads this."""


class AnchorState(TypedDict):
    """An anchor, checked against a work tree. `path` and `symbol` are where the code is now."""

    path: str
    symbol: str
    state: AnchorStatus
    detail: str


class Provenance(TypedDict):
    source: str
    author: str
    citation: str
    kind: str
    trusted: bool
    review_state: ReviewState
    review_reason: str


class Follower(TypedDict):
    """A newer memory on the same subject, by the start of its text."""

    id: str
    content: str


class Memory(TypedDict):
    """A memory as every operation returns it. Its text never changes."""

    id: str
    title: str
    content: str
    tokens: int
    """Tokens of `content` under the default counter, so that hooks need no tokenizer."""
    mtype: MemoryType
    scope: Scope
    workspace: str
    repo: str | None
    session_id: str | None
    document: str
    """Groups the passages of one imported source; `position` orders them."""
    position: int
    keywords: list[str]
    metadata: dict[str, Any]
    importance: float
    pinned: bool
    sensitivity: Sensitivity
    subject_key: str
    claim_kind: str
    exact_value: ExactValue | None
    valid_from: float
    valid_to: float | None
    valid_to_recorded_at: float | None
    ingested_at: float
    retention: float
    provenance: Provenance
    anchors: list[AnchorState]
    """`unchecked` until `memory.anchors.check_anchors` has compared them with a work tree."""
    conflict_with: list[str]
    """Ids of the memories that it has an unsettled conflict with."""
    followed_by: NotRequired[list[Follower]]
    """Where it is recalled or told: the newer memories that may have outdated it."""


class View(NamedTuple):
    """What one read may see. `store.visibility.visible` turns it into SQL."""

    workspace_ids: tuple[str, ...] | None
    """`None` is every workspace."""
    repo_id: str | None = None
    """`None` is every repository; an unknown repository is `""` and sees workspace scope only."""
    session_id: str | None = None
    valid_at: float | None = None
    """`None` is now, or `known_at` where that is given."""
    known_at: float | None = None
    states: tuple[ReviewState, ...] = ("approved",)
    mtypes: tuple[MemoryType, ...] | None = None
    history: bool = False
    """Also memories that had ended by `valid_at`."""
    member_ids: tuple[str, ...] = ()
    """Repositories that are part of `repo_id`'s project, such as its submodules."""
    secrets: bool = True
    """Also memories whose sensitivity is `secret`."""
    upcoming: bool = False
    """Also memories that only begin after `valid_at`."""
