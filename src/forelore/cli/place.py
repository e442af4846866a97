"""The store that a command uses, and the place that it is about.

`-r` names a repository. Without it, a command about memories is about the project that it runs
in, and one about code is about the checkout, which in a submodule is not the same.
"""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import click

from forelore.access.place import Place
from forelore.access.repositories import named, project_root
from forelore.access.standpoint import Standpoint
from forelore.context import Context
from forelore.hosts.relay import working_folder

Result = TypeVar("Result")


def open_context() -> Context:
    """The owner's context for the project at hand, closed when the command ends."""
    command = click.get_current_context()
    if "forelore" not in command.meta:
        own, folder = command.find_root().with_resource(Context()), working_folder()
        command.meta["forelore"] = own.at(Path(folder) if folder else None)
    return cast("Context", command.meta["forelore"])


def standpoint() -> Standpoint:
    return Standpoint(Path.cwd())


def project(repo: str | None = None, *, new: bool = False) -> Place:
    """`new` lets a folder without git become a project, as its first note or session does."""
    return Place(
        repo=repo, root=None if repo else project_root(open_context(), standpoint(), new=new)
    )


def repo_name(repo: str | None = None, *, new: bool = False) -> str | None:
    return named(open_context(), project(repo, new=new), register=new).repo


def workspace_name(workspace: str | None) -> str:
    """The workspace that `-w` names, or else the one that the project uses."""
    from forelore.admin.repositories import get_workspace_routing

    return workspace or get_workspace_routing(open_context(), repo_name())["workspace"]


def in_project(
    operation: Callable[..., Result],
    /,
    *args: Any,
    repo: str | None,
    new: bool = False,
    in_package: bool = False,
    **given: Any,
) -> Result:
    """Call an operation with the project's root if it takes one, and else with its name.

    `in_package` gives it the package of a monorepo in place of the root.
    """
    if "repo_root" in inspect.signature(operation).parameters:
        root = project(repo, new=new).root
        given |= {
            "repo": repo,
            "repo_root": str(standpoint().folder) if root and in_package else root,
        }
    else:
        given["repo"] = repo_name(repo, new=new)
    return operation(open_context(), *args, **given)


def in_checkout(
    operation: Callable[..., Result],
    /,
    *args: Any,
    repo: str | None,
    root: str | None = None,
    **given: Any,
) -> Result:
    """Call an operation about the code at `root`, or else where the command runs."""
    root = root or (None if repo else str(Path.cwd()))
    return operation(open_context(), *args, repo=repo, repo_root=root, **given)
