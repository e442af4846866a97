"""The options that commands share.

An option that is left out is `None`, for which an operation takes its own default. So a command
states a default only where it differs, and leaves ranges to the operation.
"""

import inspect
import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any, Literal, TypeVar, get_args, get_origin

import click

Command = TypeVar("Command", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")
reason_option = click.option("--reason", help="Why, for the audit trail.")
workspace_option = click.option(
    "-w", "--workspace", metavar="NAME", help="Workspace [default: the repository's]."
)
any_workspace_option = click.option(
    "-w", "--workspace", metavar="NAME", help="Workspace [default: all]."
)
repo_option = click.option(
    "-r", "--repo", metavar="NAME", help="Repository [default: the one you are in]."
)


def scope_options(command: Command) -> Command:
    return workspace_option(repo_option(json_option(command)))


def time_options(command: Command) -> Command:
    valid = click.option("--valid-at", "--as-of", metavar="WHEN", help="What was true then.")
    known = click.option("--known-at", metavar="WHEN", help="What had been recorded by then.")
    return valid(known(command))


def limit_option(default: int) -> Callable[[Command], Command]:
    return click.option(
        "-n", "--limit", default=default, show_default=True, help="List at most this many."
    )


def option_of(
    operation: Callable[..., Any],
    *flags: str,
    help: str,  # noqa: A002
) -> Callable[[Command], Command]:
    """An option with the default, and the type or choices, of the operation's own parameter."""
    found = inspect.signature(operation).parameters[str(click.Option(flags).name)]
    kind = choice(found.annotation) if get_origin(found.annotation) is Literal else None
    return click.option(*flags, type=kind, default=found.default, show_default=True, help=help)


def choice(literal: Any) -> click.Choice[str]:
    return click.Choice(get_args(literal), case_sensitive=False)


class TextCommand(click.Command):
    """A note may well start with a dash, as in "--force is never safe here" or "- use uv"."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        valued = {flag for p in self.params if not getattr(p, "is_flag", False) for flag in p.opts}
        texts = [
            place
            for place, (before, given) in enumerate(pairwise(["", *args]))
            if re.match(r"-[^=]*\s", given) and before not in valued
        ]
        if texts and "--" not in args:
            args = [*args[: texts[0]], *args[texts[0] + 1 :], "--", args[texts[0]]]
        return super().parse_args(ctx, args)
