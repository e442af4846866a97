"""Where a call reads and writes: the choice of workspace, and what the caller may reach."""

from collections.abc import Iterable, Sequence

from forelore.access.place import ANYWHERE, NOW, Place, Times
from forelore.context import Context
from forelore.errors import NotFoundError, ScopeError
from forelore.git.ignore import is_note_path
from forelore.guards import secrets
from forelore.limits import NAME
from forelore.records import View
from forelore.store import memories, repos, sessions, workspaces
from forelore.store.database import Within
from forelore.store.memories import Stored
from forelore.store.sessions import Session
from forelore.store.visibility import ALL_STATES, ANY_SESSION
from forelore.store.workspaces import Workspace
from forelore.text import shorten

DEFAULT_WORKSPACE = workspaces.DEFAULT_NAME


class Destination(Place):
    """A place whose workspace is decided. It has names, since a workspace or repository only
    comes to exist with its first write."""

    workspace: str = DEFAULT_WORKSPACE
    workspace_source: str = "default"


def destination(ctx: Context, place: Place) -> Destination:
    """The workspace is the one named, the session's, the repository's or else the default."""
    workspace, repo = place.workspace, place.repo or None
    # Engraphis's tools pass this name when they are given none.
    if workspace == DEFAULT_WORKSPACE and not workspaces.named(ctx.db, workspace):
        workspace = default.name if (default := workspaces.default(ctx.db)) else workspace
    if place.session_id:
        session = fetch_session(ctx, place.session_id)
        own, repo = (
            workspace_name(ctx, session.workspace_id),
            repo or repo_name_of(ctx, session.repo_id),
        )
        # Another workspace wins; the session then has no part in what happens there.
        if workspace in (None, own):
            source = "explicit" if workspace else "session"
            return Destination(
                workspace=own, repo=repo, session_id=session.id, workspace_source=source
            )
    if workspace:
        return Destination(workspace=workspace, repo=repo, workspace_source="explicit")
    known = repos.named(ctx.db, repo) if repo else None
    if known and (routed := repos.route(ctx.db, known)):
        name = workspace_name(ctx, routed)
        return Destination(workspace=name, repo=repo, workspace_source="project")
    reached = workspaces.every(ctx.db) if ctx.db.holder else []
    default = reached[0] if len(reached) == 1 else workspaces.default(ctx.db)
    name = default.name if default else DEFAULT_WORKSPACE
    return Destination(workspace=name, repo=repo, workspace_source="default")


def ensure_place(ctx: Context, place: Destination) -> tuple[str, str | None]:
    """The ids of a place, made if need be. Call it inside a write."""
    workspace = ensure_workspace(ctx, place.workspace)
    repo = repos.ensure(ctx.db, NAME.check("repo", place.repo)) if place.repo else None
    return workspace.id, repo.id if repo else None


def at_place(ctx: Context, place: Place) -> Within:
    """For a write there. Making a workspace or repository takes the whole store."""

    def find() -> str | None:
        own = place if isinstance(place, Destination) else destination(ctx, place)
        found = workspaces.named(ctx.db, own.workspace)
        is_ready = not own.repo or repos.named(ctx.db.unlimited, own.repo)
        return found.id if found and is_ready else None

    return find


def at_memory(ctx: Context, memory_id: str) -> Within:
    """For a write that keeps to this memory's workspace."""
    return lambda: memories.workspace_of(ctx.db, memory_id)


def at_session(ctx: Context, session_id: str) -> Within:
    return lambda: fetch_session(ctx, session_id).workspace_id


def ensure_workspace(ctx: Context, name: str) -> Workspace:
    # Names also come from sync folders and other products' databases, through no operation.
    name = NAME.check("workspace", name)
    return find_workspace(ctx, name) or workspaces.ensure(ctx.db, name)


def read_view(ctx: Context, place: Place, times: Times = NOW, members: Sequence[str] = ()) -> View:
    """What a read may see. With no workspace, repository or session, that is every workspace.

    `members` are the repositories that are part of the place's own.
    """
    view = everything(ctx, times)._replace(session_id=None, states=("approved",), history=False)
    if not (place.workspace or place.repo or place.session_id):
        return view
    view = _within(ctx, view, destination(ctx, place))
    for name in members:
        # Each is read as a call made inside it would be, in the workspace that it is mapped to.
        own = _within(ctx, view, destination(ctx, Place(place.workspace, name)))
        if own.repo_id:
            ids = dict.fromkeys((*(view.workspace_ids or ()), *(own.workspace_ids or ())))
            view = view._replace(
                workspace_ids=tuple(ids), member_ids=(*view.member_ids, own.repo_id)
            )
    return view


def everything(ctx: Context, times: Times = NOW) -> View:
    """All that the caller may reach, in any state, with what has ended."""
    allowed = ctx.caller.workspaces
    ids = None if allowed is None else tuple(sorted(allowed))
    return View(ids, None, ANY_SESSION, times.valid_at, times.known_at, ALL_STATES, history=True)


def workspaces_in(ctx: Context, view: View) -> list[Workspace]:
    ids = view.workspace_ids
    return [found for found in workspaces.every(ctx.db) if ids is None or found.id in ids]


def fetch(ctx: Context, memory_id: str, place: Place = ANYWHERE) -> Stored:
    """A memory in whatever state. A workspace or repository, if named, must be its own."""
    stored = memories.by_ids(ctx.db, [memory_id]).get(memory_id)
    if stored is None and is_note_path(memory_id):
        raise NotFoundError(
            f"{secrets.redact(memory_id)} is a shared note, and no store has it. To read, correct "
            "or retire it, open, edit or delete that file."
        )
    if stored is None:
        raise NotFoundError(f"There is no memory {secrets.redact(memory_id)}.")
    return require_in(stored, place)


def require_in(stored: Stored, place: Place) -> Stored:
    memory_id, memory = stored.id, stored.memory
    if place.workspace and place.workspace != memory["workspace"]:
        raise ScopeError(f"{memory_id} is not in the workspace '{place.workspace}'.")
    if place.repo and memory["scope"] != "workspace" and place.repo != memory["repo"]:
        raise ScopeError(f"{memory_id} is not in the repository '{place.repo}'.")
    return stored


def excerpts(
    ctx: Context, ids: Iterable[str], workspace_ids: tuple[str, ...] | None = None
) -> dict[str, str]:
    """The start of each one's text, for the approved ones in these workspaces, past or present."""
    view = everything(ctx)._replace(workspace_ids=workspace_ids, states=("approved",))
    return {
        one: shorten(text, 160) for one, text in memories.texts_among(ctx.db, view, ids).items()
    }


def fetch_session(ctx: Context, session_id: str) -> Session:
    session = sessions.get(ctx.db, session_id)
    if session is None:
        raise NotFoundError(f"There is no session {secrets.redact(session_id)}. Start one first.")
    return session


def find_workspace(ctx: Context, name: str) -> Workspace | None:
    found = workspaces.named(ctx.db, name)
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
    found = repos.by_id(ctx.db, repo_id) if repo_id else None
    return found.name if found else None


def _within(ctx: Context, view: View, place: Destination) -> View:
    found = find_workspace(ctx, place.workspace)
    repo = repos.named(ctx.db, place.repo) if place.repo else None
    return view._replace(
        workspace_ids=(found.id,) if found else (),
        repo_id=repo.id if repo else "" if place.repo else None,
        session_id=place.session_id,
    )
