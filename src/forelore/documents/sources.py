"""Sources: the folders, vaults, histories and databases that were imported."""

import hashlib
import json
import re
import time
from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.scope import (
    destination,
    ensure_workspace,
    find_workspace,
    read_view,
    workspaces_in,
)
from forelore.backend import Request
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.guards import secrets
from forelore.limits import (
    MAX_NAME,
    MAX_PATH,
    Label,
    Name,
    Text,
)
from forelore.operation import operation
from forelore.records import View
from forelore.store import erasure, imports, memories
from forelore.store.imports import SourceRow
from forelore.store.visibility import ALL_STATES, ANY_SESSION
from forelore.store.workspaces import Workspace
from forelore.text import id_at, time_of

SourceKind = Literal["documents", "obsidian", "commits", "postgres", "text"]
State = Literal["preview", "running", "completed", "partial", "cancelled", "failed"]

_MAX_OPTIONS = 16_384
_SAME_BATCH = 2.0


def _source_id(field: str, text: str) -> str:
    if not re.fullmatch("src_[0-9A-Z]{26}", text):
        raise ValidationError(f"{field} is not a source's id. See: forelore import sources")
    return text


SourceId = Annotated[str, Text(MAX_NAME, required=True, guard=_source_id)]
KnownSource = Annotated[str, Text(MAX_NAME, guard=_source_id)]
"""Empty is none."""


class Origin(TypedDict):
    """A source, as the machine that reads it describes it."""

    id: SourceId
    kind: SourceKind
    label: Label
    machine: Annotated[str, Text(MAX_PATH)]
    root: Annotated[str, Text(MAX_PATH, trimmed=False)]
    options: dict[str, Any]
    """The arguments of `start_import` that run it again."""


class Source(Origin):
    workspace: str
    state: State
    """Of the last run. One that was killed stays `running` until it is run again."""
    updated_at: float
    documents: int
    passages: int


class Sources(TypedDict):
    sources: list[Source]


class Hole(TypedDict):
    """Where the first release erased a passage. It kept only the id, which tells when the passage
    was made, and so which files were stored just before and after it."""

    made_at: float
    before: str
    after: str
    is_in_after: bool
    """Whether that file has lost its start."""


class Held(TypedDict):
    workspace: str
    repo: str | None
    paths: dict[str, str]
    """Each live document, with the stamp of the file that was last approved."""
    holes: list[Hole]


def source_id_of(*parts: str | None) -> str:
    return id_at("src", 0, hashlib.sha256(json.dumps(parts).encode()).digest())


@operation("read", words="imported folders vaults documents")
def list_sources(ctx: Context, *, workspace: Name | None = None) -> Sources:
    """List what was imported, and how much of each source is live."""
    view = read_view(ctx, Place(workspace))
    found = [source for one in workspaces_in(ctx, view) for source in _sources(ctx, one)]
    return {"sources": sorted(found, key=lambda source: -source["updated_at"])}


class Holdings(Request[Held]):
    """Where a source's memories go, and which of its documents are live there."""

    effect = "read"
    source_id: SourceId
    place: Place

    def answer(self, ctx: Context) -> Held:
        place = destination(ctx, self.place)
        found = find_workspace(ctx, place.workspace)
        paths = imports.live_paths(ctx.db, found.id, self.source_id) if found else {}
        holes = list(self._holes(ctx, found.id)) if found and paths else []
        return {"workspace": place.workspace, "repo": place.repo, "paths": paths, "holes": holes}

    def _holes(self, ctx: Context, workspace_id: str) -> Iterator[Hole]:
        for erased in (one for one in erasure.unmarked(ctx.db) if one.workspace_id == workspace_id):
            made_at = time_of(erased.id)
            before, after = (
                one if one and abs(time_of(one[0]) - made_at) < _SAME_BATCH else None
                for one in imports.around(ctx.db, workspace_id, self.source_id, erased.id)
            )
            if before or after:
                yield {
                    "made_at": made_at,
                    "before": before[1] if before else "",
                    "after": after[1] if after else "",
                    "is_in_after": bool(after and after[2]),
                }


def note(ctx: Context, workspace: str, origin: Origin, state: State) -> None:
    """Record a source, and how its latest run stands. Call it inside a write."""
    if len(json.dumps(origin["options"])) > _MAX_OPTIONS:
        raise ValidationError(f"The options have over {_MAX_OPTIONS:,} characters.")
    row = SourceRow(
        ensure_workspace(ctx, workspace).id,
        origin["id"],
        origin["kind"],
        secrets.screen("source_label", origin["label"]),
        origin["machine"],
        secrets.redact(origin["root"]),
        secrets.screen_json("options", origin["options"], redacting=True),
        state,
        time.time(),
    )
    imports.put(ctx.db, row)


def _sources(ctx: Context, workspace: Workspace) -> list[Source]:
    rows = {row.id: row for row in imports.sources(ctx.db, workspace.id)}
    counts = {}
    live = View((workspace.id,), session_id=ANY_SESSION, states=ALL_STATES, upcoming=True)
    for source_id, documents, passages, latest, seq in imports.sizes(ctx.db, live):
        counts[source_id] = documents, passages
        # It was imported on another device, or came with an export.
        if source_id not in rows and (newest := memories.load(ctx.db, [seq]).get(seq)):
            label, kind = (str(newest["metadata"].get(key, "")) for key in ("source", "importer"))
            kind = kind if kind in get_args(SourceKind) else "documents"
            rows[source_id] = SourceRow("", source_id, kind, label, "", "", {}, "completed", latest)
    listed: list[Any] = [
        dict(zip(row._fields[1:], row[1:], strict=True))
        | dict(zip(("documents", "passages"), counts.get(row.id, (0, 0)), strict=True))
        | {"workspace": workspace.name}
        for row in rows.values()
    ]
    return listed
