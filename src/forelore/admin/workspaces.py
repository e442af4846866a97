"""Looking after workspaces."""

from typing import Annotated

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.access.place import Place
from forelore.access.scope import (
    Destination,
    destination,
    ensure_place,
    ensure_workspace,
    everything,
    excerpts,
    fetch,
    fetch_workspace,
    find_workspace,
    read_view,
    workspaces_in,
)
from forelore.admin.backups import back_up_first
from forelore.backend import check_effect
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.limits import Distinct, Label, Name, Reason, RepoName
from forelore.operation import operation
from forelore.records import View
from forelore.sessions import erasure as told
from forelore.store import erasure, links, memories, meta, repos, sessions, tokens, workspaces
from forelore.store.memories import Stored
from forelore.store.visibility import ANY_SESSION
from forelore.store.workspaces import Workspace
from forelore.text import counted

MAX_MOVED = 10_000


class Contents(TypedDict):
    """All that is in a workspace."""

    memories: int
    """With history, and those that await review."""
    sessions: int
    events: int


class WorkspaceInfo(TypedDict):
    name: str
    description: str
    memories: int
    """Live and approved."""
    repos: list[str]
    holds: Contents
    tokens: list[str]
    """Those that name it, for the store's owner."""


class Workspaces(TypedDict):
    workspaces: list[WorkspaceInfo]


class MovedMemory(TypedDict):
    id: str
    excerpt: str
    asked: bool
    """False for another version of a memory that was asked for; a chain moves whole."""


class Moved(TypedDict):
    dry_run: bool
    workspace: str
    count: int
    memories: list[MovedMemory]


class Deleted(TypedDict):
    workspace: str
    deleted: int
    backup: str
    """The copy of the store that was made first, for the store's owner."""


@operation("read", words="which workspaces exist namespaces projects")
def list_workspaces(ctx: Context) -> Workspaces:
    """List the workspaces, with their repositories and how many live memories each holds."""
    return {"workspaces": [_info(ctx, found) for found in workspaces_in(ctx, everything(ctx))]}


@operation("write", words="new workspace describe")
def create_workspace(
    ctx: Context, name: Name, *, description: Reason | None = None, exist_ok: bool = True
) -> WorkspaceInfo:
    """Make a workspace or, with `exist_ok`, set the description of one that exists."""
    if ctx.db.holder:
        check_effect(ctx, "create_workspace", "owner")
    with ctx.db.write():
        existed = find_workspace(ctx, name)
        if existed and not exist_ok:
            raise ValidationError(f"A workspace '{name}' exists. Pick another name.")
        workspace = ensure_workspace(ctx, name)
        if description is not None:
            workspace = workspace._replace(description=description)
            workspaces.save(ctx.db, workspace)
        if workspace != existed:
            action = "describe_workspace" if existed else "create_workspace"
            receipts.record(ctx, action, workspace.id, detail=workspace.name)
    return _info(ctx, workspace)


@operation("owner", whole_store=True)
def rename_workspace(
    ctx: Context, workspace: Name, new_name: Name, *, description: Reason | None = None
) -> WorkspaceInfo:
    """Rename a workspace, and describe it anew if asked. Routes and tokens follow it."""
    with ctx.db.write():
        found = fetch_workspace(ctx, workspace)
        if find_workspace(ctx, new_name):
            raise ValidationError(
                f"A workspace '{new_name}' exists. Merge them, or pick another name."
            )
        renamed = found._replace(name=new_name)
        if description is not None:
            renamed = renamed._replace(description=description)
        _pass_on_default(ctx, found, found)
        workspaces.save(ctx.db, renamed)
        receipts.record(ctx, "rename_workspace", found.id, detail=f"{found.name} to {new_name}")
    return _info(ctx, renamed)


@operation("owner")
def merge_workspaces(ctx: Context, source: Name, target: Name) -> WorkspaceInfo:
    """Move everything from one workspace into another, and remove the first, after a backup.

    Its routes and tokens follow, so those tokens then reach all of the other workspace.
    """
    with ctx.db.write():
        old, new = fetch_workspace(ctx, source), fetch_workspace(ctx, target)
        if old.id == new.id:
            raise ValidationError("A workspace cannot be merged into itself.")
        back_up_first(ctx)
        _pass_on_default(ctx, old, new)
        ids = workspaces.memory_ids(ctx.db, old.id)
        for memory_id in ids:
            memories.change(ctx.db, memory_id, {"workspace_id": new.id})
        links.touch(ctx.db, ids)
        workspaces.hand_over(ctx.db.unlimited, old.id, new.id)
        # Each chain gets a receipt. The first one's entry in the trail goes with its workspace.
        for workspace in (old, new):
            receipts.record(
                ctx, "merge_workspaces", workspace.id, detail=f"{old.name} into {new.name}"
            )
        workspaces.delete(ctx.db, old.id)
    return _info(ctx, new)


@operation("owner")
def delete_workspace(ctx: Context, workspace: Name, *, confirmed: bool = False) -> Deleted:
    """Delete a workspace with all that is in it, after a backup. Other devices keep theirs."""
    with ctx.db.write():
        found = fetch_workspace(ctx, workspace)
        ids = workspaces.memory_ids(ctx.db, found.id)
        handoffs = [one.id for one in sessions.heads(ctx.db, View((found.id,)), ())]
        if not confirmed:
            held = describe_contents(_info(ctx, found)["holds"])
            raise ValidationError(f"This would delete '{found.name}', with {held}. Confirm it.")
        backup = back_up_first(ctx)
        receipts.record(ctx, "delete_workspace", found.id)
        held = counted(len(ids), "memory", "memories")
        receipts.note(ctx, "delete_workspace", f"{found.name}, with {held}")
        for memory_id in ids:
            erasure.delete(ctx.db, memory_id)
        workspaces.delete(ctx.db, found.id)
        meta.new_identity(ctx.db)
    told.follow(ctx, [*ids, *handoffs])
    return {"workspace": found.name, "deleted": len(ids), "backup": "" if ctx.db.holder else backup}


@operation("write", words="transfer relocate memories to another workspace or repository")
def move_memories(
    ctx: Context,
    memory_ids: Annotated[list[Label], Distinct(MAX_MOVED)],
    target_workspace: Name,
    *,
    target_repo: RepoName | None = None,
    dry_run: bool = True,
) -> Moved:
    """Move memories, with all their versions, to another workspace. By default, only a preview.

    With `target_repo`, those of a whole workspace become that repository's alone.
    """
    asked = set(memory_ids)
    place = destination(ctx, Place(target_workspace, target_repo))
    find_workspace(ctx, place.workspace)
    with ctx.db.snapshot() if dry_run else ctx.db.write():
        ids = _versions(ctx, [fetch(ctx, memory_id).id for memory_id in memory_ids])
        moving = list(memories.by_ids(ctx.db, ids).values())
        if bound := [
            stored.id
            for stored in moving
            if stored.id in asked and stored.memory["scope"] == "session"
        ]:
            raise ValidationError(f"{bound[0]} belongs to its session. Promote it first.")
        quoted = excerpts(ctx, ids)
        if not dry_run:
            relocate(ctx, moving, place)
            for stored in moving if target_repo else ():
                if stored.memory["scope"] == "workspace":
                    memories.change(ctx.db, stored.id, {"scope": "repo"})
    listed = [
        MovedMemory(id=one, excerpt=quoted.get(one, ""), asked=one in asked)
        for one in sorted(stored.id for stored in moving)
    ]
    return {
        "dry_run": dry_run,
        "workspace": place.workspace,
        "count": len(listed),
        "memories": listed,
    }


def describe_contents(held: Contents) -> str:
    memories = counted(held["memories"], "memory", "memories")
    others = f"{counted(held['sessions'], 'session')} and {counted(held['events'], 'event')}"
    return f"{memories} (counting history and those that await review), {others}"


def _versions(ctx: Context, ids: list[str]) -> set[str]:
    """A merge ties its sources together only while they are ended by it."""

    def holds(link: links.Link) -> bool:
        if link.relation != "merges":
            return True
        ending = memories.in_force(ctx.db, [link.b]).get(link.b)
        return ending is not None and ending.successor == link.a

    return links.chain_of(ctx.db, ids, holds)


def _pass_on_default(ctx: Context, workspace: Workspace, successor: Workspace) -> None:
    if workspaces.default(ctx.db) == workspace:
        workspaces.make_default(ctx.db, successor.id)


def relocate(ctx: Context, moving: list[Stored], place: Destination) -> None:
    workspace_id, repo_id = ensure_place(ctx, place)
    for stored in moving:
        values = {"workspace_id": workspace_id, "repo_id": repo_id or stored.repo_id}
        memories.change(ctx.db, stored.id, values)
    links.touch(ctx.db, [stored.id for stored in moving])
    for touched in sorted({workspace_id, *(stored.workspace_id for stored in moving)}):
        ids = [s.id for s in moving if touched in (workspace_id, s.workspace_id)]
        receipts.record(ctx, "move_memories", touched, targets=ids)


def _info(ctx: Context, workspace: Workspace) -> WorkspaceInfo:
    view = read_view(ctx, Place(workspace.name))._replace(session_id=ANY_SESSION)
    used, rows = (
        repos.used_in(ctx.db, [workspace.id]),
        workspaces.row_counts(ctx.db, [workspace.id], only=Contents.__annotations__),
    )
    issued = tokens.find(ctx.db) if ctx.caller.may("owner") else []
    return {
        "name": workspace.name,
        "description": workspace.description,
        "memories": memories.count(ctx.db, view),
        "repos": [repo.name for repo in repos.every(ctx.db) if repo.id in used],
        "holds": Contents(
            memories=rows["memories"], sessions=rows["sessions"], events=rows["events"]
        ),
        "tokens": [
            t.name for t in issued if workspace.id in (t.workspace_ids or ()) and not t.revoked_at
        ],
    }
