"""The `forelore` command and its help. A command's module is imported only when it is needed."""

import importlib
import keyword
from typing import Any

import click

from forelore.errors import ForeloreError
from forelore.version import __version__

# Written out, so that showing it imports no command. With a prompt it fits 24 lines of 80 columns.
FRONT_DOOR = """\
Usage: forelore COMMAND [ARGS]...

  Tell a coding agent what the project already knows, before it edits.

Set up:
  init       Make an encrypted store for what your agents learn.
  connect    Add Forelore to your agent, as in: forelore connect claude
  learn      Index this repository's docs and commits; read past sessions.
  doctor     Check that it all works, and say how to fix what does not.

Day to day:
  ask        Answer a question about the project, with sources.
  remember   Save a fact, a decision or a note on a file.
  impact     Before an edit: what changes with a file, its tests and notes.
  check      Before a commit: what the change forgot, and the tests to run.
  stale      List the notes whose code has changed.
  dashboard  See, search and correct it all in the browser.

Example:
  forelore remember "Prices are in cents." --file shop/cart.py
  forelore impact shop/cart.py

More: 'forelore help COMMAND', 'forelore help all', or try 'forelore demo'.
"""

# Section of `help all` -> module under `forelore.cli` -> its commands.
SECTIONS = {
    "Setting up": {
        "demo": "demo",
        "setup": "init doctor",
        "hosts": "connect disconnect",
        "update": "update",
    },
    "Memory": {
        "recall": "ask recall brief",
        "memories": "remember remember-many list inspect why timeline",
        "sharing": "share",
        "sessions": "session event",
        "capture": "rules pause resume",
        "imports": "learn import ingest",
    },
    "Code": {
        "impact": "impact hotspots backtest",
        "check": "check",
        "stale": "stale",
        "graph": "graph",
    },
    "Upkeep": {
        "edits": "correct retire forget undo merge promote pin link edit erase consolidate",
        "review": "review conflicts",
        "workspaces": "workspace",
    },
    "Store": {
        "audit": "stats audit receipts savings",
        "store": "backup restore export encrypt copy reindex",
        "sync": "sync",
    },
    "Servers": {"servers": "dashboard serve token", "mcp": "mcp", "hosts": "hook"},
    "Help": {"main": "help completion"},
}
MODULES = {
    name: module
    for section in SECTIONS.values()
    for module, names in section.items()
    for name in names.split()
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in MODULES else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not (ctx.resilient_parsing or args[0].startswith("-")):
            _subcommand(ctx, args[0])
        return super().resolve_command(ctx, args)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(FRONT_DOOR)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ForeloreError as error:
            from forelore.cli.terminal import printable

            raise click.ClickException(printable(str(error))) from error


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="forelore", message="%(prog)s %(version)s")
def main() -> None:
    """Tell a coding agent what the project already knows, before it edits."""


def _topics(ctx: click.Context, _: click.Parameter, begun: str) -> list[str]:
    """What may follow the words that `help` has so far."""
    names = ["all", *MODULES]
    if words := ctx.params["words"]:
        group = _load(words[0]) if len(words) == 1 and words[0] in MODULES else None
        names = group.list_commands(ctx) if isinstance(group, click.Group) else []
    return [name for name in names if name.startswith(begun)]


@click.command("help")
@click.argument("words", metavar="[all | COMMAND [SUBCOMMAND]]", nargs=-1, shell_complete=_topics)
def help_(words: tuple[str, ...]) -> None:
    """Show a command's help, or with 'all' list every command."""
    ctx = click.get_current_context().find_root()
    if words == ("all",):
        click.echo(every_command(ctx))
        return
    for word in words:
        ctx = click.Context(_subcommand(ctx, word), ctx, word)
    click.echo(ctx.get_help())


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands in your shell.

    For bash, add this to ~/.bashrc: eval "$(forelore completion bash)"
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(main, {}, "forelore", "_FORELORE_COMPLETE").source())


def every_command(ctx: click.Context) -> str:
    formatter, width = ctx.make_formatter(), max(map(len, MODULES))
    main.format_usage(ctx, formatter)
    for title, section in SECTIONS.items():
        names = " ".join(section.values()).split()
        with formatter.section(title):
            formatter.write_dl([(n.ljust(width), _load(n).get_short_help_str(200)) for n in names])
    click.Command.format_options(main, ctx, formatter)
    return formatter.getvalue().rstrip()


def _load(name: str) -> click.Command:
    module = importlib.import_module(f"forelore.cli.{MODULES[name]}")
    shadows = keyword.iskeyword(name) or name in ("list", "help")
    command: click.Command = getattr(module, name.replace("-", "_") + "_" * shadows)
    return command


def _subcommand(ctx: click.Context, name: str) -> click.Command:
    group = ctx.command
    if not isinstance(group, click.Group):
        raise click.UsageError(f"'{ctx.command_path}' has no subcommands.", ctx)
    if command := group.get_command(ctx, name):
        return command
    from difflib import get_close_matches

    near = " or ".join(map(repr, get_close_matches(name.lower(), group.list_commands(ctx), 2, 0.7)))
    listing = " ".join(["forelore help", *(ctx.command_path.split()[1:] or ["all"])])
    hint = f"Did you mean {near}?" if near else f"See '{listing}'."
    raise click.UsageError(f"No such command {name!r}. {hint}", ctx)
