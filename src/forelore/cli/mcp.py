"""The MCP server: mcp. Hosts do not wait long, so it imports nothing of the other commands."""

import click

from forelore.mcp import profiles

profile_option = click.option(
    "--profile",
    type=click.Choice(profiles.NAMES),
    default="native",
    show_default=True,
    help="Whose MCP tools to offer.",
)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--root", metavar="FOLDER", help="The project [default: the one you are in].")
@click.option("--read-only", is_flag=True, help="Offer only what changes nothing.")
@profile_option
def mcp(root: str | None, read_only: bool, profile: str) -> None:
    """Serve agents over MCP on standard input and output."""
    from forelore.hosts.server import run

    run(profile, root, read_only=read_only)
