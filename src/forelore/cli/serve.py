"""serve and token."""

from contextlib import suppress
from typing import Any

import click

from forelore.access import tokens
from forelore.cli import support
from forelore.cli.mcp import profile_option
from forelore.cli.support import bold, dim, emit, json_option, one_line, open_context
from forelore.records import Role
from forelore.text import day
from forelore.web import config


@click.command()
@click.option("--host", help=f"[default: {config.HOST}] Any other needs FORELORE_API_TOKEN.")
@click.option("--port", type=click.IntRange(0, 65_535), help=f"[default: {config.PORT}]")
@click.option("--read-only", is_flag=True, help="Offer only what changes nothing.")
@click.option(
    "--root",
    "roots",
    multiple=True,
    type=click.Path(exists=True, file_okay=False),
    help="A folder that callers may have read [default: the repository you are in].",
)
@click.option(
    "--consolidate-every",
    type=click.FloatRange(0.001, 10_000),
    metavar="HOURS",
    help="File consolidation proposals for review this often.",
)
@profile_option
def serve(roots: tuple[str, ...], profile: str, **options: Any) -> None:
    """Serve REST, MCP over HTTP and the dashboard."""
    from forelore.web.server import serve as run

    ctx = open_context()
    if not roots and not ctx.settings.get("ROOTS"):
        roots = tuple(filter(None, [support.current_checkout()]))
    chosen = config.configure(ctx.settings, roots=roots, **options)

    def announce(url: str) -> None:
        given = ctx.settings.get("API_TOKEN")
        where = "FORELORE_API_TOKEN" if given else config.token_file(ctx.settings)
        click.echo(f"Serving on {url}\n{dim(f'The token is in {where}')}")

    with suppress(KeyboardInterrupt):
        run(ctx, chosen, announce, profile)


@click.group()
def token() -> None:
    """Issue and revoke a team's tokens."""


@token.command()
@click.argument("name")
@click.option("--role", type=support.choice(Role), default="writer", show_default=True)
@click.option(
    "-w", "--workspace", "workspaces", multiple=True, metavar="NAME", help="May be repeated."
)
@click.option("--all-workspaces", is_flag=True, help="Do not limit it to workspaces.")
@json_option
def create(
    name: str, role: Role, workspaces: tuple[str, ...], all_workspaces: bool, as_json: bool
) -> None:
    """Issue a token, and print it this once."""
    if bool(workspaces) == all_workspaces:
        raise click.UsageError("Name its workspaces with -w, or give --all-workspaces.")
    result = tokens.create_token(
        open_context(), name, role=role, workspaces=list(workspaces) or None
    )
    emit(result, as_json, lambda new: [_line(new), new["token"]])


@token.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the tokens."""
    emit(
        tokens.list_tokens(open_context()),
        as_json,
        lambda found: list(map(_line, found["tokens"])) or "No tokens.",
    )


@token.command()
@click.argument("name")
@json_option
def revoke(name: str, as_json: bool) -> None:
    """Stop a token from working."""
    emit(tokens.revoke_token(open_context(), name), as_json, _line)


def _line(found: tokens.TokenInfo) -> str:
    places = "every workspace" if found["workspaces"] is None else ", ".join(found["workspaces"])
    when = (
        f"revoked {day(found['revoked_at'])}"
        if found["revoked_at"]
        else f"issued {day(found['created_at'])}"
    )
    return f"{bold(one_line(found['name']))}  {found['role']} of {one_line(places)}  {dim(when)}"
