"""Sources: the folders, vaults, histories and databases that were imported."""

import hashlib
import json
import re
import time
from typing import Any, Literal, get_args

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.scope import (
    destination,
    ensure_place,
    find_workspace,
    read_view,
    workspaces_in,
)
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.guards import secrets
from forelore.limits import MAX_NAME, Label, Name, RepoName, check_choice, check_text
from forelore.operation import operation
from forelore.store import imports, memories
from forelore.store.imports import SourceRow
from forelore.store.workspaces import Workspace
from forelore.text import id_at

SourceKind = Literal["documents", "obsidian", "commits", "postgres", "text"]
State = Literal["preview", "running", "completed", "partial", "cancelled", "failed"]

_MAX_OPTIONS = 16_384


class Origin(TypedDict):
    """A source, as the machine that reads it describes it."""

    id: str
    kind: SourceKind
    label: str
    machine: str
    root: str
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


class Holdings(TypedDict):
    workspace: str
    repo: str | None
    paths: dict[str, str]


class Noted(TypedDict):
    id: str


def source_id_of(*parts: str | None) -> str:
    return id_at("src", 0, hashlib.sha256(json.dumps(parts).encode()).digest())


def check_source_id(given: object) -> str:
    if not isinstance(given, str) or not re.fullmatch("src_[0-9A-Z]{26}", given):
        raise ValidationError("source_id is not a source's id. See: forelore import sources")
    return given


@operation("read", words="imported folders vaults documents")
def list_sources(ctx: Context, *, workspace: Name | None = None) -> Sources:
    """List what was imported, and how much of each source is live."""
    view = read_view(ctx, Place(workspace))
    found = [source for one in workspaces_in(ctx, view) for source in _sources(ctx, one)]
    return {"sources": sorted(found, key=lambda source: -source["updated_at"])}


@operation("read", internal=True)
def source_holdings(
    ctx: Context,
    source_id: str,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    session_id: Label | None = None,
) -> Holdings:
    """Say where a source's memories go, and which of its documents are live there."""
    place = destination(ctx, Place(workspace, repo, session_id=session_id))
    found = find_workspace(ctx, place.workspace)
    paths = imports.live_paths(ctx.db, found.id, check_source_id(source_id)) if found else {}
    return {"workspace": place.workspace, "repo": place.repo, "paths": paths}


@operation("write", internal=True)
def note_source(
    ctx: Context, origin: Origin, state: State, *, workspace: Name | None = None
) -> Noted:
    """Record a source, and how its latest run stands."""
    if not isinstance(origin, dict) or origin.keys() != Origin.__annotations__.keys():
        raise ValidationError("origin does not describe a source.")
    if len(json.dumps(origin["options"])) > _MAX_OPTIONS:
        raise ValidationError(f"The options have over {_MAX_OPTIONS:,} characters.")
    row = SourceRow(
        "",
        check_source_id(origin["id"]),
        check_choice("kind", origin["kind"], SourceKind),
        secrets.screen("source_label", check_text("source_label", origin["label"], MAX_NAME)),
        check_text("machine", origin["machine"], 4096),
        secrets.redact(check_text("root", origin["root"], 4096)),
        secrets.screen_json("options", origin["options"], redacting=True),
        state,
        time.time(),
    )
    with ctx.db.write():
        workspace_id, _ = ensure_place(ctx, destination(ctx, Place(workspace)))
        imports.put(ctx.db, row._replace(workspace_id=workspace_id))
    return {"id": row.id}


def _sources(ctx: Context, workspace: Workspace) -> list[Source]:
    rows = {row.id: row for row in imports.sources(ctx.db, workspace.id)}
    counts = {}
    for source_id, documents, passages, latest, seq in imports.sizes(ctx.db, workspace.id):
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
