"""What the commands share: options, the context, and printing."""

import io
import json
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, Any, TypeVar, cast, get_args

import click

from forelore.access.place import Place
from forelore.access.repositories import named, project_root
from forelore.access.standpoint import Standpoint
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.git.checkout import find_checkout
from forelore.limits import MAX_CONTENT
from forelore.records import Memory
from forelore.text import day, shorten

Result = TypeVar("Result")
Command = TypeVar("Command", bound=Callable[..., Any])

PARTIAL = 3
"""The exit code when only part of the work could be done."""

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")
workspace_option = click.option(
    "-w", "--workspace", metavar="NAME", help="Workspace [default: the repository's]."
)
repo_option = click.option(
    "-r", "--repo", metavar="NAME", help="Repository [default: the one you are in]."
)

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def choice(literal: Any) -> click.Choice[str]:
    return click.Choice(get_args(literal), case_sensitive=False)


def scope_options(command: Command) -> Command:
    return workspace_option(repo_option(json_option(command)))


def time_options(command: Command) -> Command:
    valid = click.option("--valid-at", "--as-of", metavar="WHEN", help="What was true then.")
    known = click.option("--known-at", metavar="WHEN", help="What had been recorded by then.")
    return valid(known(command))


def open_context() -> Context:
    """The owner's context, closed when the command ends."""
    command = click.get_current_context()
    if "forelore" not in command.meta:
        command.meta["forelore"] = command.find_root().with_resource(Context())
    return cast("Context", command.meta["forelore"])


def current_place() -> Standpoint:
    return Standpoint(Path.cwd())


def current_root(repo: str | None = None, *, new: bool = False) -> str | None:
    """The root of the project that the command runs in, unless `-r` names a repository."""
    return None if repo else project_root(open_context(), current_place(), new=new)


def current_checkout() -> str | None:
    """The root of the git checkout that the command runs in."""
    checkout = find_checkout(Path.cwd())
    return str(checkout.root) if checkout else None


def current_repo(ctx: Context, repo: str | None, *, register: bool = False) -> str | None:
    """The repository that `-r` names, or else the one that the command runs in."""
    return named(
        ctx, Place(repo=repo, root=current_root(repo, new=register)), register=register
    ).repo


def current_workspace(ctx: Context, workspace: str | None) -> str:
    """The workspace that `-w` names, or else the one that this repository uses."""
    from forelore.admin.repositories import get_workspace_routing

    return workspace or get_workspace_routing(ctx, current_repo(ctx, None))["workspace"]


def text_argument(given: str) -> str:
    """An argument's text, or standard input for `-`."""
    return read_text(sys.stdin.buffer, 4 * MAX_CONTENT) if given == "-" else given


def read_text(file: IO[bytes], most_bytes: int) -> str:
    data = file.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise ValidationError(f"The input is over the limit of {most_bytes:,} bytes.")
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise ValidationError("The input is not UTF-8 text. Save it as UTF-8.") from error


def emit(result: Result, as_json: bool, render: Callable[[Result], Iterable[str] | str]) -> None:
    """Print a result as JSON, or as the lines that `render` gives. Styles are dropped in a pipe."""
    if as_json:
        click.echo(json.dumps(result, indent=2))
        return
    lines = render(result)
    for line in [lines] if isinstance(lines, str) else lines:
        click.echo(line)


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise ValidationError("Nothing was changed: there is no terminal to ask on. Add --yes.")
    click.confirm(question, abort=True, err=True)


def printable(text: str) -> str:
    """Stored text and file names, without the characters that would drive a terminal."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 100) -> str:
    return printable(shorten(text, width))


def dim(text: str) -> str:
    return click.style(text, dim=True)


def bold(text: str) -> str:
    return click.style(text, bold=True)


def memory_line(memory: Memory) -> str:
    return f"{dim(memory['id'])}  {dim(day(memory['valid_from']))}  {one_line(memory['content'])}"
