"""Workspaces, and the repositories in them: workspace."""

import shlex
from collections.abc import Iterator

import click

from forelore.admin import repositories, workspaces
from forelore.admin.workspaces import Moved, WorkspaceInfo
from forelore.capture import projects
from forelore.cli.options import json_option, repo_option, yes_option
from forelore.cli.place import open_context, project, repo_name
from forelore.cli.terminal import bold, confirm, dim, emit, one_line
from forelore.errors import NotFoundError, ValidationError
from forelore.text import counted


@click.group()
def workspace() -> None:
    """Manage workspaces, and which repository uses which."""


@workspace.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the workspaces."""
    found = workspaces.list_workspaces(open_context())
    emit(
        found,
        as_json,
        lambda result: list(map(_line, result["workspaces"])) or "No workspaces yet.",
    )


@workspace.command()
@json_option
def repos(as_json: bool) -> None:
    """List the known repositories."""

    def render(result: repositories.Repos) -> list[str]:
        return [
            (
                f"{bold(one_line(repo['name']))}  in {one_line(repo['workspace'])}  "
                f"{dim(one_line(' '.join(repo['roots'] or repo['remotes'])))}"
                + (
                    f"  kept apart from {one_line(repo['apart_from'])}"
                    if repo["apart_from"]
                    else ""
                )
            )
            for repo in result["repos"]
        ] or ["No repositories yet."]

    emit(repositories.list_repos(open_context()), as_json, render)


@workspace.command()
@click.argument("name")
@click.option("--description")
@json_option
def create(name: str, description: str | None, as_json: bool) -> None:
    """Make a workspace, or describe one."""
    emit(workspaces.create_workspace(open_context(), name, description=description), as_json, _line)


@workspace.command()
@click.argument("name")
@click.argument("new_name")
@json_option
def rename(name: str, new_name: str, as_json: bool) -> None:
    """Rename a workspace."""
    emit(workspaces.rename_workspace(open_context(), name, new_name), as_json, _line)


@workspace.command()
@click.argument("source")
@click.argument("target")
@yes_option
@json_option
def merge(source: str, target: str, yes: bool, as_json: bool) -> None:
    """Move all of SOURCE into TARGET, and remove SOURCE."""
    found = _find(source)
    held = workspaces.describe_contents(found["holds"])
    reach = f" These tokens will reach all of it: {', '.join(found['tokens'])}." * bool(
        found["tokens"]
    )
    confirm(f"Merge '{source}', with {held}, into '{target}'?{reach}", yes)
    emit(workspaces.merge_workspaces(open_context(), source, target), as_json, _line)


@workspace.command()
@click.argument("name")
@yes_option
@json_option
def delete(name: str, yes: bool, as_json: bool) -> None:
    """Delete a workspace with all that is in it."""
    held = workspaces.describe_contents(_find(name)["holds"])
    confirm(f"Delete '{name}', with {held}?", yes)

    def render(done: workspaces.Deleted) -> Iterator[str]:
        yield f"Deleted '{one_line(done['workspace'])}'."
        if done["backup"]:
            yield f"The store as it was: {done['backup']}"

    emit(workspaces.delete_workspace(open_context(), name, confirmed=True), as_json, render)


@workspace.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--to", "target", required=True, metavar="WORKSPACE")
@click.option("--to-repo", metavar="NAME", help="Also give them to this repository.")
@click.option(
    "--apply", "--yes", "-y", "apply", is_flag=True, help="Carry it out [default: a preview]."
)
@json_option
def move(
    ids: tuple[str, ...], target: str, to_repo: str | None, apply: bool, as_json: bool
) -> None:
    """Move memories, with all their versions, to another workspace."""
    result = workspaces.move_memories(
        open_context(), list(ids), target, target_repo=to_repo, dry_run=not apply
    )
    emit(result, as_json, _moved)


@workspace.command("map")
@click.argument("name", required=False)
@click.option("--remove", is_flag=True, help="Forget the mapping.")
@click.option("--move-from", metavar="WORKSPACE", help="Bring its memories along from there.")
@repo_option
@json_option
def map_(
    name: str | None, remove: bool, move_from: str | None, repo: str | None, as_json: bool
) -> None:
    """Make this repository use the workspace NAME, or show which one it uses."""
    ctx = open_context()
    repo = _required_repo(repo, new=bool(name))
    routing = repositories.get_workspace_routing(ctx, repo)
    if name or move_from or (remove and routing["configured"]):
        routing = repositories.set_workspace_routing(
            ctx, name or routing["workspace"], repo, enabled=not remove, move_from=move_from
        )

    def render(found: repositories.Routing) -> Iterator[str]:
        yield one_line(f"{found['repo']} uses the workspace '{found['workspace']}'.")
        for other, count in found["elsewhere"].items():
            held = counted(count, "memory", "memories")
            yield f"Agents here do not see its {held} in '{one_line(other)}'."
            again = f"forelore workspace map --move-from {shlex.quote(one_line(other))}"
            yield dim(f"To bring them along: {again}")

    emit(routing, as_json, render)


@workspace.command()
@click.argument("target", metavar="REPOSITORY")
@repo_option
@yes_option
@json_option
def join(target: str, repo: str | None, yes: bool, as_json: bool) -> None:
    """Say that this repository is the same project as REPOSITORY, and share their memories."""
    ctx = open_context()
    repo = _required_repo(repo, new=True)
    confirm(f"Make '{repo}' part of '{target}'? Each will see the other's memories.", yes)
    joined = repositories.join_repos(ctx, repo, target, confirmed=True)
    if ctx.remote:
        projects.follow_join(ctx, joined["former"], joined["repo"])
    emit(joined, as_json, _regrouped)


@workspace.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--name", help="Of the new repository [default: the folder's].")
@json_option
def split(ids: tuple[str, ...], name: str | None, as_json: bool) -> None:
    """Make this checkout a project of its own, which takes the named memories and sessions."""
    if not (root := project().root):
        raise ValidationError("Run this inside the checkout that is to be split off.")
    done = repositories.split_repo(open_context(), root, name=name, ids=list(ids))
    emit(done, as_json, lambda result: [*_regrouped(result), _more_to_move(result)])


def _required_repo(repo: str | None, *, new: bool) -> str:
    if not (name := repo_name(repo, new=new)):
        raise ValidationError("Run this inside a repository, or name one with -r.")
    return name


def _find(name: str) -> WorkspaceInfo:
    for found in workspaces.list_workspaces(open_context())["workspaces"]:
        if found["name"] == name:
            return found
    raise NotFoundError(f"There is no workspace '{name}'. See: forelore workspace list")


def _regrouped(done: repositories.Regrouped) -> list[str]:
    moved = counted(done["memories"], "memory", "memories"), counted(done["sessions"], "session")
    return [
        f"This is now '{one_line(done['repo'])}'. "
        f"It took {' and '.join(moved)} from '{one_line(done['former'])}'."
    ]


def _more_to_move(done: repositories.Regrouped) -> str:
    former, new = (shlex.quote(one_line(done[key])) for key in ("former", "repo"))
    return dim(
        f"See what stayed with 'forelore list -r {former}', and bring more with "
        f"'forelore workspace move ID... --to WORKSPACE --to-repo {new}'."
    )


def _line(found: WorkspaceInfo) -> str:
    about = " ".join(filter(None, (found["description"], ", ".join(found["repos"]))))
    return (
        f"{bold(one_line(found['name']))}  "
        f"{counted(found['memories'], 'memory', 'memories')}  {dim(one_line(about))}"
    )


def _moved(result: Moved) -> Iterator[str]:
    for memory in result["memories"]:
        yield (
            f"{dim(memory['id'])}  "
            f"{one_line(memory['excerpt'])}{'' if memory['asked'] else dim('  [another version]')}"
        )
    what = f"{counted(result['count'], 'memory', 'memories')} to '{one_line(result['workspace'])}'"
    yield f"Would move {what}. Add --apply to do so." if result["dry_run"] else f"Moved {what}."
