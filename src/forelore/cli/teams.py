"""What `connect --server` and `disconnect --server` ask and say."""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click

from forelore import membership
from forelore.cli.place import standpoint
from forelore.cli.terminal import confirm, emit, read_text
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.git.checkout import holder
from forelore.records import Memory
from forelore.text import counted

if TYPE_CHECKING:
    from forelore.hosts.setup.joining import Joining

TOKEN_VARIABLE = "FORELORE_SERVER_TOKEN"

Command = TypeVar("Command", bound=Callable[..., Any])

_OPTIONS = (
    click.option("--server", metavar="URL", help="Have this repository join a team's server."),
    click.option(
        "-w", "--workspace", metavar="NAME", help="Its workspace there, if the token has several."
    ),
    click.option("--read-only", is_flag=True, help="Join with a token that may only read."),
    click.option(
        "--copy-memories", is_flag=True, help="Give the team your memories of this repository."
    ),
)


def options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


class Plan(NamedTuple):
    joining: "Joining"
    copied: list[Memory]
    notes: list[str]

    @property
    def is_change(self) -> bool:
        return self.joining.is_change or bool(self.copied)

    @property
    def summary(self) -> dict[str, object]:
        joining = self.joining
        place = {"url": joining.url, "workspace": joining.workspace, "repo": joining.repo}
        caller = {"name": joining.access["name"], "role": joining.access["role"]}
        return {**place, **caller, "copied": len(self.copied)}

    def lines(self) -> Iterator[str]:
        joining, access = self.joining, self.joining.access
        is_new = joining.former != joining.url
        yield (
            f"{joining.checkout.root} {'joins' if is_new else 'has joined'} {joining.url} "
            f"as {access['name']} ({access['role']}), in the workspace '{joining.workspace}'."
        )
        if is_new and joining.former:
            yield f"It leaves {joining.former}."
        if is_new:
            yield (
                "What you and your agents save here, and which files a session changed, goes to "
                "the team. The server searches by your prompts, and does not keep them. Your other "
                "projects keep to your own store."
            )
        if self.copied:
            yield f"The team is given {_memories(len(self.copied))} of yours:"
            yield from (f"  {' '.join(one['content'].split())[:100]}" for one in self.copied)


def prepare(
    own: Context, server: str | None, workspace: str | None, read_only: bool, copy_memories: bool
) -> Plan | None:
    if server is None:
        if workspace or read_only or copy_memories:
            raise click.UsageError("--workspace, --read-only and --copy-memories need --server.")
        return None
    from forelore.hosts.setup.joining import Joining

    joining = Joining(
        own,
        standpoint().project,
        server,
        given_token=os.environ.get(TOKEN_VARIABLE, ""),
        ask_token=_ask_token,
        workspace=workspace,
        read_only=read_only,
    )
    if copy_memories and joining.access["role"] == "reader":
        raise ValidationError("This token may only read, so it cannot copy memories.")
    is_new = joining.former != joining.url
    memories = joining.own_memories() if copy_memories or is_new else []
    if copy_memories:
        return Plan(joining, memories, [] if memories else ["You have no memories of it to copy."])
    left = (
        f"Your own store keeps {_memories(len(memories))} of this repository, unused until you "
        "leave the server. To give the team a copy, run this again with --copy-memories."
    )
    return Plan(joining, [], [left] if memories else [])


def leave(own: Context, dry_run: bool, yes: bool, as_json: bool) -> None:
    url, root = membership.server_of(own.settings, Path.cwd()), holder(Path.cwd())
    said = "This repository has joined no server."
    if url and root and dry_run:
        said = f"This repository would leave {url}. Nothing was changed."
    elif url and root:
        confirm(f"Leave {url}?", yes)
        membership.leave(own.settings, root)
        said = (
            f"Left {url}, which keeps what was saved there. This repository uses your own store "
            "again. Restart your agents."
        )
    emit({"server": url or None, "written": bool(url) and not dry_run}, as_json, lambda _: said)


def _ask_token(reason: str) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(f"{reason} Token".lstrip(), hide_input=True, err=True))
    if token := read_text(sys.stdin.buffer, 4096).strip():
        return token
    raise ValidationError(
        f"{reason} There is no terminal to ask for the token on. "
        f"Give it on standard input, or in {TOKEN_VARIABLE}.".lstrip()
    )


def _memories(count: int) -> str:
    return counted(count, "memory", "memories")
