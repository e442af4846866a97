"""Filling in where the agent works, so that it never has to name a workspace or repository."""

from collections.abc import Sequence
from typing import Any

from forelore.access.repositories import member_roots, repo_name
from forelore.access.standpoint import Share, Standpoint
from forelore.impact.radius import MOST_FILES
from forelore.text import check_texts
from forelore.tools import Desk


def root_of(desk: Desk, *, whole_project: bool = True) -> str | None:
    """Of the project or else, in a folder of repositories, of the one that the agent is in."""
    if not (at := desk.place):
        return None
    checkout = at.project if whole_project else at.here
    # In no project, naming no repository would write to all of them and read from all of them.
    return str(checkout.root if checkout else at.start)


def place(
    desk: Desk, workspace: str | None, repo: str | None, root: str | None = None
) -> dict[str, Any]:
    """For operations that take `repo_root`. Naming another repository leaves this checkout out."""
    root = root or root_of(desk)
    here = not repo or repo == repo_name(desk.ctx, None, root)
    return {
        "workspace": workspace,
        "repo": None if here and root else repo,
        "repo_root": root if here else None,
    }


def named_place(desk: Desk, workspace: str | None, repo: str | None) -> dict[str, Any]:
    """For operations that know a repository only by name."""
    return {"workspace": workspace, "repo": repo_name(desk.ctx, repo, root_of(desk))}


def is_project(desk: Desk, root: str) -> bool:
    """Whether a checkout is the project's own, or another worktree of it."""
    own = root_of(desk)
    return root == own or repo_name(desk.ctx, None, root) == repo_name(desk.ctx, None, own)


def shares(
    desk: Desk, files: list[str], symbols: Sequence[str] = (), repo: str | None = None
) -> list[Share]:
    """Each file and symbol in its own repository, unless the agent names `repo`."""
    at, root = desk.place, root_of(desk, whole_project=False)
    if repo and repo != repo_name(desk.ctx, None, root):
        member = member_roots(desk.ctx, root_of(desk)).get(repo)
        at, root = (Standpoint(member), str(member)) if member else (None, None)
    # Over HTTP, the server's disk is searched only within a root that the caller may read.
    if not at or desk.ctx.caller.roots is not None:
        return [Share(root, files, list(symbols))]
    return at.shares(
        check_texts("files", files, MOST_FILES, 4096),
        check_texts("symbols", symbols, MOST_FILES, 4096),
    )
