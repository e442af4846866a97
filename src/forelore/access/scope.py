"""Where a call reads and writes: the choice of workspace, and what the caller may reach."""

from collections.abc import Sequence
from typing import NamedTuple

from forelore.context import Context
from forelore.errors import NotFoundError, ScopeError, ValidationError
from forelore.git.projects import MOST_MEMBERS
from forelore.guards import secrets
from forelore.records import MemoryType, ReviewState, View, When
from forelore.store import memories, repos, sessions, workspaces
from forelore.store.memories import Stored
from forelore.store.repos import Repo
from forelore.store.sessions import Session
from forelore.store.visibility import ANY_SESSION
from forelore.store.workspaces import Workspace
from forelore.text import MAX_NAME, check_choice, check_name, check_text, check_texts, parse_time

DEFAULT_WORKSPACE = workspaces.DEFAULT_NAME
ALL_STATES: tuple[ReviewState, ...] = ("approved", "pending", "quarantined", "rejected")


class Destination(NamedTuple):
    """Names, since a workspace or repository only comes to exist with its first write."""

    workspace: str
    repo: str | None
    session_id: str | None
    workspace_source: str


def choose_place(
    ctx: Context, workspace: str | None, repo: str | None, session_id: str | None = None
) -> Destination:
    """The workspace is the argument, the session's, the repository's or else the default."""
    workspace = None if workspace is None else _name("workspace", workspace)
    repo = _name("repo", repo) if repo else None
    # Engraphis's tools pass this name when they are given none.
    if workspace == DEFAULT_WORKSPACE and not workspaces.named(ctx.db, workspace):
        workspace = default.name if (default := workspaces.default(ctx.db)) else workspace
    if session_id:
        return _place_of_session(ctx, fetch_session(ctx, session_id), workspace, repo)
    if workspace:
        return Destination(workspace, repo, None, "explicit")
    known = repos.named(ctx.db, repo) if repo else None
    if known and (routed := repos.route(ctx.db, known)):
        return Destination(workspace_name(ctx, routed), repo, None, "project")
    own = workspaces.every(ctx.db) if ctx.db.holder else []
    default = own[0] if len(own) == 1 else workspaces.default(ctx.db)
    return Destination(default.name if default else DEFAULT_WORKSPACE, repo, None, "default")


def ensure_place(ctx: Context, place: Destination) -> tuple[str, str | None]:
    """The ids of a place, made if need be. Call it inside a write."""
    workspace = ensure_workspace(ctx, place.workspace)
    return workspace.id, repos.ensure(ctx.db, place.repo).id if place.repo else None


def ensure_workspace(ctx: Context, name: str) -> Workspace:
    return find_workspace(ctx, name) or workspaces.ensure(ctx.db, _name("workspace", name))


def read_view(
    ctx: Context,
    *,
    workspace: str | None = None,
    repo: str | None = None,
    session_id: str | None = None,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
    mtypes: Sequence[str] | None = None,
    include_untrusted: bool = False,
    members: Sequence[str] | None = None,
) -> View:
    """What a read may see. With no workspace, repository or session, that is every workspace."""
    world, alias = parse_time("valid_at", valid_at), parse_time("as_of", as_of)
    if world is not None and alias is not None and world != alias:
        raise ValidationError("as_of is another name for valid_at, and they differ. Give only one.")
    if include_untrusted and ctx.caller.role != "owner":
        raise ScopeError("Only the owner may read memories that await review.")
    kinds = [
        check_choice("mtypes", kind, MemoryType) for kind in check_texts("mtypes", mtypes, 8, 20)
    ]
    view = everything(ctx)._replace(
        session_id=None,
        valid_at=alias if world is None else world,
        known_at=parse_time("known_at", known_at),
        states=("approved", "pending") if include_untrusted else ("approved",),
        mtypes=tuple(kinds) or None,
        history=False,
    )
    if workspace is None and not repo and not session_id:
        return view
    view = _within(ctx, view, choose_place(ctx, workspace, repo, session_id))
    for name in check_texts("members", members, MOST_MEMBERS, MAX_NAME):
        # Each is read as a call made inside it would be, in the workspace that it is mapped to.
        own = _within(ctx, view, choose_place(ctx, workspace, name))
        if own.repo_id:
            ids = dict.fromkeys((*(view.workspace_ids or ()), *(own.workspace_ids or ())))
            view = view._replace(
                workspace_ids=tuple(ids), member_ids=(*view.member_ids, own.repo_id)
            )
    return view


def everything(ctx: Context) -> View:
    """All that the caller may reach, in any state and at any time."""
    allowed = ctx.caller.workspaces
    ids = None if allowed is None else tuple(sorted(allowed))
    return View(ids, session_id=ANY_SESSION, states=ALL_STATES, history=True)


def workspaces_in(ctx: Context, view: View) -> list[Workspace]:
    ids = view.workspace_ids
    return [found for found in workspaces.every(ctx.db) if ids is None or found.id in ids]


def fetch(
    ctx: Context, memory_id: str, workspace: str | None = None, repo: str | None = None
) -> Stored:
    """A memory by its id alone. A workspace or repository, if given, must be its own."""
    memory_id = check_text("memory_id", memory_id, MAX_NAME, required=True)
    stored = memories.by_ids(ctx.db, [memory_id]).get(memory_id)
    if stored is None:
        raise NotFoundError(f"There is no memory {secrets.redact(memory_id)}.")
    memory = stored.memory
    if workspace and _name("workspace", workspace) != memory["workspace"]:
        raise ScopeError(f"{memory_id} is not in the workspace '{workspace}'.")
    if repo and memory["scope"] != "workspace" and _name("repo", repo) != memory["repo"]:
        raise ScopeError(f"{memory_id} is not in the repository '{repo}'.")
    return stored


def fetch_session(ctx: Context, session_id: str) -> Session:
    session = sessions.get(ctx.db, check_text("session_id", session_id, MAX_NAME, required=True))
    if session is None:
        raise NotFoundError(f"There is no session {secrets.redact(session_id)}. Start one first.")
    return session


def find_workspace(ctx: Context, name: str) -> Workspace | None:
    found = workspaces.named(ctx.db, _name("workspace", name))
    # The same answer whether or not it exists, so that a token learns nothing of other names.
    if ctx.db.holder and not found:
        raise ScopeError(f"This token has no access to a workspace '{name}'. Name one that it has.")
    return found


def fetch_workspace(ctx: Context, name: str) -> Workspace:
    if found := find_workspace(ctx, name):
        return found
    raise NotFoundError(f"There is no workspace '{name}'. See: forelore workspace list")


def workspace_name(ctx: Context, workspace_id: str) -> str:
    found = workspaces.by_id(ctx.db, workspace_id)
    return found.name if found else DEFAULT_WORKSPACE


def repo_name_of(ctx: Context, repo_id: str | None) -> str | None:
    found: Repo | None = repos.by_id(ctx.db, repo_id) if repo_id else None
    return found.name if found else None


def _within(ctx: Context, view: View, place: Destination) -> View:
    found = find_workspace(ctx, place.workspace)
    repo = repos.named(ctx.db, place.repo) if place.repo else None
    return view._replace(
        workspace_ids=(found.id,) if found else (),
        repo_id=repo.id if repo else "" if place.repo else None,
        session_id=place.session_id,
    )


def _place_of_session(
    ctx: Context, session: Session, workspace: str | None, repo: str | None
) -> Destination:
    own = workspace_name(ctx, session.workspace_id)
    repo = repo or repo_name_of(ctx, session.repo_id)
    if workspace and workspace != own:
        # The argument wins; the session then has no part in what happens elsewhere.
        return Destination(workspace, repo, None, "explicit")
    return Destination(own, repo, session.id, "explicit" if workspace else "session")


def _name(field: str, value: str) -> str:
    return secrets.screen(field, check_name(field, value))
