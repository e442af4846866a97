"""Filling in where the agent works, so that it never has to name a workspace or repository."""

from collections.abc import Sequence
from typing import Any

from forelore.access.place import Place
from forelore.access.repositories import checkout_of, members_of, name_of, named
from forelore.access.standpoint import Share, Standpoint
from forelore.tools import Desk


def root_of(desk: Desk, *, whole_project: bool = True) -> str | None:
    """Of the project or else, in a folder of repositories, of the one that the agent is in."""
    if not (at := desk.standpoint):
        return None
    checkout = at.project if whole_project else at.here
    # In no project, naming no repository would write to all of them and read from all of them.
    return str(checkout.root if checkout else at.start)


def repo_at(desk: Desk, root: str | None) -> str | None:
    return named(desk.ctx, Place(root=root)).repo


def repository(desk: Desk, repo: str | None, root: str | None = None) -> dict[str, Any]:
    """As an operation's argument: the agent's checkout, unless it names another repository."""
    root = root or root_of(desk)
    here = root and (not repo or repo == repo_at(desk, root))
    return {"repo_root": root} if here else {"repo": repo}


def is_project(desk: Desk, root: str) -> bool:
    """Whether a checkout is the project's own, or another worktree of it."""
    own = root_of(desk)
    return root == own or repo_at(desk, root) == repo_at(desk, own)


def shares(
    desk: Desk, files: list[str], symbols: Sequence[str] = (), repo: str | None = None
) -> list[Share]:
    """Each file and symbol in its own repository, unless the agent names `repo`."""
    ctx, at, root = desk.ctx, desk.standpoint, root_of(desk, whole_project=False)
    if repo and repo != repo_at(desk, root):
        project = checkout_of(ctx, Place(root=root_of(desk))) if ctx.has_store else None
        inner = members_of(ctx, project) if project else []
        member = next((one.root for one in inner if name_of(ctx, one) == repo), None)
        at, root = (Standpoint(member), str(member)) if member else (None, None)
    # Over HTTP, the server's disk is searched only within a root that the caller may read.
    if not at or ctx.caller.roots is not None:
        return [Share(root, files, list(symbols))]
    return at.shares(files, symbols)
