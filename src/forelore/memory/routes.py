"""Which repository uses which workspace."""

from pathlib import Path

from typing_extensions import TypedDict

from forelore.context import Context
from forelore.errors import ScopeError
from forelore.memory import receipts
from forelore.memory.scope import (
    Destination,
    choose_place,
    ensure_place,
    fetch_workspace,
    read_view,
    repo_name_of,
)
from forelore.memory.workspaces import relocate
from forelore.operation import operation
from forelore.records import View
from forelore.store import memories, repos, sessions, workspaces
from forelore.store.workspaces import Workspace
from forelore.text import check_name


class RepoInfo(TypedDict):
    name: str
    workspace: str
    configured: bool
    """Whether the workspace comes from a saved mapping."""
    apart_from: str
    """A repository that it was kept apart from, although the two may be one project."""
    remotes: list[str]
    roots: list[str]
    """Its checkouts on the store's machine, within what the caller may read."""


class Repos(TypedDict):
    repos: list[RepoInfo]


class Routing(TypedDict):
    repo: str | None
    workspace: str
    configured: bool
    source: str
    elsewhere: dict[str, int]
    """By workspace, the repository's live memories that such a call does not see."""


@operation("read", words="which repositories are known checkouts")
def list_repos(ctx: Context, *, workspace: str | None = None) -> Repos:
    """List the known repositories, with the workspace that each uses."""
    view = read_view(ctx, workspace=workspace)
    known = repos.every(ctx.db)
    if view.workspace_ids is not None:
        used = repos.used_in(ctx.db, list(view.workspace_ids))
        known = [repo for repo in known if repo.id in used]
    return {"repos": [_repo_info(ctx, repo) for repo in known]}


@operation("read", words="which workspace does this repository use mapping")
def get_workspace_routing(ctx: Context, repo: str | None = None) -> Routing:
    """Say which workspace a call uses when it names none: in a repository, or outside any."""
    place = choose_place(ctx, None, None if repo is None else check_name("repo", repo))
    source = place.workspace_source
    return {
        "repo": repo,
        "workspace": place.workspace,
        "configured": source == "project",
        "source": source,
        "elsewhere": _elsewhere(ctx, place),
    }


@operation("write", words="map assign repository to workspace default")
def set_workspace_routing(
    ctx: Context, workspace: str, repo: str, *, enabled: bool = True, move_from: str | None = None
) -> Routing:
    """Save which workspace a repository uses, or forget that with `enabled=false`.

    `move_from` is a workspace from which to bring its memories and sessions along.
    A token that is limited to workspaces chooses only for tokens with the same workspaces.
    """
    with ctx.db.write():
        workspace_id, repo_id = ensure_place(
            ctx, choose_place(ctx, workspace, check_name("repo", repo))
        )
        known = repos.by_id(ctx.db.unlimited, repo_id or "")
        if known is None or repos.is_foreign(ctx.db, known):
            raise ScopeError(f"'{repo}' belongs to a workspace that this token has no access to.")
        if enabled or repos.route(ctx.db, known) == workspace_id:
            repos.map_to(ctx.db, known.id, workspace_id if enabled else None)
        if move_from:
            source = fetch_workspace(ctx, move_from)
            _gather(ctx, source, choose_place(ctx, None, known.name), known.id)
        receipts.record(
            ctx, "set_workspace_routing", workspace_id, repo_id=known.id, detail=known.name
        )
    return get_workspace_routing(ctx, repo)


def _elsewhere(ctx: Context, place: Destination) -> dict[str, int]:
    if not (repo := repos.named(ctx.db, place.repo) if place.repo else None):
        return {}
    counts = {
        other.name: memories.count(
            ctx.db, View((other.id,)), "m.repo_id = ? AND m.scope = 'repo'", (repo.id,)
        )
        for other in workspaces.every(ctx.db)
        if other.name != place.workspace
    }
    return {name: count for name, count in counts.items() if count}


def _gather(ctx: Context, source: Workspace, place: Destination, repo_id: str) -> None:
    workspace_id, held = ensure_place(ctx, place)[0], repos.holdings(ctx.db, repo_id)
    found = memories.by_ids(ctx.db, held["memories"]).values()
    moving = [s for s in found if s.workspace_id == source.id and s.memory["scope"] != "workspace"]
    if moving:
        relocate(ctx, moving, place)
    for session in filter(None, (sessions.get(ctx.db, one) for one in held["sessions"])):
        if session.workspace_id == source.id:
            sessions.save(ctx.db, session._replace(workspace_id=workspace_id))


def _repo_info(ctx: Context, repo: repos.Repo) -> RepoInfo:
    place = choose_place(ctx, None, repo.name)
    roots = [known.root for known in repos.checkouts(ctx.db, repo_id=repo.id, machine=ctx.machine)]
    return {
        "name": repo.name,
        "workspace": place.workspace,
        "configured": place.workspace_source == "project",
        "apart_from": repo_name_of(ctx, repo.apart_from) or "",
        "remotes": repos.remotes(ctx.db, repo.id),
        "roots": [root for root in roots if ctx.may_read(Path(root)) and Path(root).is_dir()],
    }
