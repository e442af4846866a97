"""Agent hosts: connect, disconnect, hook."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from forelore import adapters
from forelore.admin.connections import INSTRUCTIONS
from forelore.capture.projects import is_off
from forelore.cli import teams
from forelore.cli.options import json_option, yes_option
from forelore.cli.place import open_context, project, standpoint
from forelore.cli.terminal import bold, confirm, emit, printable
from forelore.context import Context
from forelore.errors import ForeloreError, ValidationError
from forelore.locations import chosen_paths

if TYPE_CHECKING:
    from forelore.admin.wiring.connection import Connection
    from forelore.admin.wiring.settings_file import TextFile

_HISTORY_SECONDS = 60

_HOSTS = click.Choice(adapters.CONNECTABLE, case_sensitive=False)
_project_option = click.option(
    "--project/--user", help="For the repository you are in, or for all your projects [default]."
)
_dry_run_option = click.option("--dry-run", is_flag=True, help="Only show the change.")


@click.command()
@click.argument("host", type=_HOSTS)
@_project_option
@click.option("--no-hooks", is_flag=True, help="Register only the MCP server.")
@teams.options
@_dry_run_option
@yes_option
@json_option
def connect(
    host: str, project: bool, no_hooks: bool, dry_run: bool, yes: bool, as_json: bool, **team: Any
) -> None:
    """Add the MCP server and the hooks to an agent host.

    With --server, the repository you are in also joins a team's server. Its token is asked for, or
    read from FORELORE_SERVER_TOKEN or standard input.
    """
    from forelore.admin.wiring.connection import Connection

    own = open_context().at(None)
    wanted = Connection(host, _project_folder(project))
    wanted.add(own.settings, hooks=not no_hooks)
    if team["server"] and wanted.names_a_store:
        raise ValidationError(
            f"The entry in {wanted.servers.path} names a store or a server of its own, which would "
            "be used in place of the team's. Take that out first."
        )
    joining = teams.prepare(own, **team)
    result = _apply(wanted, dry_run, yes, as_json, joining)
    if not dry_run:
        _read_history(own.at(Path.cwd()))
    notes = [*(joining.notes if joining else ()), *_notes(wanted, no_hooks, own.has_store)]

    def render(_: object) -> Iterator[str]:
        title = adapters.load(host).title
        if not (result["changes"] or (joining and joining.is_change)):
            yield f"{title} is connected already."
        elif dry_run:
            yield "Nothing was changed."
        else:
            yield f"Connected. Restart {title} to load the change."
        yield from notes
        yield f"\nFor the project's {adapters.load(host).rules_file}:\n\n{INSTRUCTIONS}"

    emit(result | {"notes": notes, "instructions": INSTRUCTIONS}, as_json, render)


@click.command()
@click.argument("host", type=_HOSTS, required=False)
@_project_option
@click.option("--server", is_flag=True, help="Have this repository leave its team's server.")
@_dry_run_option
@yes_option
@json_option
def disconnect(
    host: str | None, project: bool, server: bool, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Take out what connect added to a host, or leave a team's server. Memories are kept."""
    from forelore.admin.wiring.connection import Connection

    if bool(host) == server:
        raise click.UsageError("Give either a host, or --server to leave the team's server.")
    if not host:
        teams.leave(open_context().at(None), dry_run, yes, as_json)
        return
    wanted = Connection(host, _project_folder(project))
    wanted.remove()
    result = _apply(wanted, dry_run, yes, as_json)
    where = "for this project" if project else "for your user"
    said = "Nothing was changed." if dry_run else "Disconnected."
    nothing = f"{adapters.load(host).title} is not connected {where}."
    lines = [said if result["changes"] else nothing]
    if url := open_context().settings.joined:
        lines.append(f"This repository still uses {url}. To leave: forelore disconnect --server")
    if wanted.host.has_package(Path.cwd()):
        lines.append(f"{wanted.host.title} still loads Forelore's {wanted.host.package_kind}.")
    emit(result, as_json, lambda _: lines)


@click.command()
@click.argument("host")
@click.option("--home", metavar="FOLDER", help="In place of FORELORE_HOME.")
@click.option("--env", metavar="NAME=PATH", multiple=True, help="Another variable with a path.")
def hook(host: str, home: str | None, env: tuple[str, ...]) -> None:
    """Answer a host's hook event, read from standard input.

    Hosts run this once they are connected. It always exits with 0.
    """
    from forelore.hosts.hook import run

    options = [word for one in env for word in ("--env", one)]
    run([host, *(("--home", home) if home else ()), *options])


def _project_folder(wanted: bool) -> Path | None:
    return Path(project(new=True).root or Path.cwd()) if wanted else None


def _read_history(ctx: Context) -> None:
    """Of the project at hand, so that the agent's first answers rest on all of it."""
    from forelore.impact.history.index import read_history

    with suppress(ForeloreError):  # `doctor` and `impact` say what is wrong with a repository.
        if checkout := standpoint().project:
            read_history(ctx, checkout, seconds=_HISTORY_SECONDS)


def _apply(
    wanted: "Connection", dry_run: bool, yes: bool, as_json: bool, team: teams.Plan | None = None
) -> dict[str, Any]:
    changes = [{"file": str(file.path), "diff": _diff(file)} for file in wanted.changes]
    for change in changes if not as_json or not (yes or dry_run) else ():
        click.echo(bold(change["file"]), err=as_json)
        for line in printable(change["diff"]).split("\n"):
            click.secho(line, fg={"+": "green", "-": "red"}.get(line[:1]), err=as_json)
        click.echo(err=as_json)
    for line in team.lines() if team else ():
        click.echo(printable(line), err=as_json)
    if written := bool(changes or (team and team.is_change)) and not dry_run:
        confirm("Make this change?", yes)
        wanted.check_unchanged()
        if team:
            team.joining.save()
        wanted.save()
        if team and team.copied:
            team.joining.copy(team.copied)
    result = {"host": wanted.host.name, "changes": changes, "written": written}
    return result | ({"server": team.summary} if team else {})


def _diff(file: "TextFile") -> str:
    import difflib

    from forelore.guards.secrets import redact

    # No lines around the change: other servers' entries hold their keys.
    lines = difflib.unified_diff(
        file.before.splitlines(), file.after.splitlines(), n=0, lineterm=""
    )
    return redact("\n".join(list(lines)[2:]))


def _notes(wanted: "Connection", no_hooks: bool, has_store: bool) -> Iterator[str]:
    if wanted.is_remote:
        yield (
            "Its entry for a remote server was kept. Hooks read the store that `db` in config.toml "
            "names, so name the same server there."
        )
    if not (no_hooks or is_off(open_context())):
        yield (
            "Forelore will keep your prompts and the agent's final answers, on this machine only, "
            "until you run 'forelore pause' in a project."
        )
    if wanted.host.has_package(Path.cwd()):
        yield f"Forelore's {wanted.host.package_kind} stands back where these entries do its work."
    if wanted.host.next_step and not no_hooks:
        yield wanted.host.next_step
    if wanted.project:
        yield "The entries name this machine's paths, so keep them out of commits."
    if not has_store:
        yield "There is no store yet. To have it encrypted from the start, run: forelore init"
    unseen = os.environ.keys() - chosen_paths() - {teams.TOKEN_VARIABLE}
    if names := sorted(name for name in unseen if name.startswith("FORELORE_")):
        yield f"The host may not see {', '.join(names)}. Settings in config.toml always reach it."
