"""Looking after repositories: which workspace each uses, and joining and splitting them."""

from pathlib import Path
from typing import Annotated

from typing_extensions import TypedDict

from forelore.access import bindings, receipts
from forelore.access.bindings import Register
from forelore.access.place import Place
from forelore.access.repositories import name_of, require_checkout, sighting_of
from forelore.access.scope import (
    Destination,
    destination,
    ensure_place,
    fetch_workspace,
    read_view,
    repo_name_of,
)
from forelore.admin.workspaces import relocate
from forelore.backend import Request, send
from forelore.capture import projects
from forelore.context import Context
from forelore.errors import NotFoundError, ScopeError, ValidationError
from forelore.git.identity import Sighting
from forelore.guards import secrets
from forelore.limits import Distinct, FilePath, Label, Name, RepoName
from forelore.operation import operation
from forelore.records import View
from forelore.store import memories, repos, sessions, workspaces
from forelore.store.repos import Repo
from forelore.store.workspaces import Workspace

_Ids = Annotated[list[Label], Distinct(10_000)]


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


class Regrouped(TypedDict):
    repo: str
    """The repository that the checkouts now have."""
    former: str
    memories: int
    sessions: int
    """How many have changed their repository."""


@operation("read", words="which repositories are known checkouts")
def list_repos(ctx: Context, *, workspace: Name | None = None) -> Repos:
    """List the known repositories, with the workspace that each uses."""
    view = read_view(ctx, Place(workspace))
    known = repos.every(ctx.db)
    if view.workspace_ids is not None:
        used = repos.used_in(ctx.db, list(view.workspace_ids))
        known = [repo for repo in known if repo.id in used]
    return {"repos": [_repo_info(ctx, repo) for repo in known]}


@operation("read", words="which workspace does this repository use mapping")
def get_workspace_routing(ctx: Context, repo: Name | None = None) -> Routing:
    """Say which workspace a call uses when it names none: in a repository, or outside any."""
    place = destination(ctx, Place(repo=repo))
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
    ctx: Context,
    workspace: Name,
    repo: Name,
    *,
    enabled: bool = True,
    move_from: Name | None = None,
) -> Routing:
    """Save which workspace a repository uses, or forget that with `enabled=false`.

    `move_from` is a workspace from which to bring its memories and sessions along.
    A token that is limited to workspaces chooses only for tokens with the same workspaces.
    """
    with ctx.db.write():
        workspace_id, repo_id = ensure_place(ctx, destination(ctx, Place(workspace, repo)))
        known = repos.by_id(ctx.db.unlimited, repo_id or "")
        if known is None or repos.is_foreign(ctx.db, known):
            raise ScopeError(f"'{repo}' belongs to a workspace that this token has no access to.")
        if enabled or repos.route(ctx.db, known) == workspace_id:
            repos.map_to(ctx.db, known.id, workspace_id if enabled else None)
        if move_from:
            source = fetch_workspace(ctx, move_from)
            _gather(ctx, source, destination(ctx, Place(repo=known.name)), known.id)
        receipts.record(
            ctx, "set_workspace_routing", workspace_id, repo_id=known.id, detail=known.name
        )
    return get_workspace_routing(ctx, repo)


@operation("destructive", words="same project combine unite repositories share notes renamed fork")
def join_repos(
    ctx: Context, repo: RepoName, target: RepoName, *, confirmed: bool = False
) -> Regrouped:
    """Make a repository part of another, with its memories, sessions, remotes and checkouts."""
    with ctx.db.write():
        old, new = _fetch(ctx, repo), _fetch(ctx, target)
        if old.id == new.id:
            raise ValidationError(f"This is '{new.name}' already.")
        if ctx.db.holder and repos.checkouts(ctx.db.unlimited, repo_id=old.id):
            raise ScopeError(f"The store's owner has checkouts of '{old.name}', and must join it.")
        ours, theirs = (destination(ctx, Place(repo=one.name)).workspace for one in (old, new))
        if ours != theirs and repos.is_used(ctx.db, old.id):
            raise ValidationError(
                f"'{old.name}' uses the workspace '{ours}' and '{new.name}' uses '{theirs}', so"
                " memories would be left behind. Move them and map it there first."
            )
        if not confirmed:
            raise ValidationError("Each would see all of the other's memories. Confirm it.")
        joined = _counted(new, old, bindings.join(ctx, old, new))
    projects.follow_join(ctx, old.name, new.name)
    return joined


@operation(
    "write", reads_files=True, words="separate different project wrongly joined template clone"
)
def split_repo(
    ctx: Context, repo_root: FilePath, *, name: RepoName | None = None, ids: _Ids | None = None
) -> Regrouped:
    """Make a checkout a repository of its own.

    It takes along the memories and sessions in `ids`, and those known to be written from it.
    """
    checkout = require_checkout(ctx, Place(root=repo_root))
    repo = name_of(ctx, checkout, register=True)
    split = send(ctx, Split(sighting_of(ctx, checkout), repo, name, ids or []))
    projects.of(ctx, checkout)  # What was captured in it follows.
    return split


class Split(Request[Regrouped]):
    """Give a checkout of `repo` a new repository."""

    effect = "write"
    sighting: Sighting
    repo: Name
    name: RepoName | None = None
    ids: _Ids | None = None

    def answer(self, ctx: Context) -> Regrouped:
        ids, git_dir = self.ids or [], self.sighting["git_dir"]
        with ctx.db.write():
            old = _fetch(ctx, self.repo)
            if len(repos.checkouts(ctx.db, repo_id=old.id)) < 2:
                raise ValidationError(f"'{old.name}' has no other checkout to be split from.")
            name = self.name or bindings.identify(ctx, self.sighting)["free_name"]
            if (taken := repos.named(ctx.db, name)) and repos.checkouts(ctx.db, repo_id=taken.id):
                raise ValidationError(f"A repository '{name}' exists. Pick another name.")
            held = bindings.written_from(ctx, old, git_dir, ids)
            if strangers := set(ids).difference(*held.values()):
                raise NotFoundError(f"'{old.name}' has no {secrets.redact(min(strangers))}.")
            new = _fetch(ctx, Register(self.sighting, name, git_dir).answer(ctx))
            bindings.give(ctx, "split_repo", held, new)
            return _counted(new, old, held)


def _elsewhere(ctx: Context, place: Destination) -> dict[str, int]:
    if not (repo := repos.named(ctx.db, place.repo) if place.repo else None):
        return {}
    counts = {
        other.name: memories.count(
            ctx.db, View((other.id,)), memories.Filter(only_for_repo=repo.id)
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
    place = destination(ctx, Place(repo=repo.name))
    roots = [known.root for known in repos.checkouts(ctx.db, repo_id=repo.id, machine=ctx.machine)]
    return {
        "name": repo.name,
        "workspace": place.workspace,
        "configured": place.workspace_source == "project",
        "apart_from": repo_name_of(ctx, repo.apart_from) or "",
        "remotes": repos.remotes(ctx.db, repo.id),
        "roots": [root for root in roots if ctx.may_read(Path(root)) and Path(root).is_dir()],
    }


def _fetch(ctx: Context, name: str) -> Repo:
    if found := repos.named(ctx.db, name):
        return found
    raise NotFoundError(f"There is no repository '{name}'. See: forelore workspace repos")


def _counted(new: Repo, old: Repo, held: bindings.Holdings) -> Regrouped:
    counts = len(held["memories"]), len(held["sessions"])
    return Regrouped(repo=new.name, former=old.name, memories=counts[0], sessions=counts[1])
