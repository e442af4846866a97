"""Upgrading this installation: update."""

import click

from forelore.admin import updates
from forelore.cli.options import json_option
from forelore.cli.terminal import emit


@click.command()
@click.option("--check", is_flag=True, help="Only say whether there is something newer.")
@click.option(
    "--extra",
    "extras",
    multiple=True,
    type=click.Choice(list(updates.EXTRAS)),
    help="Also add this.",
)
@json_option
def update(check: bool, extras: tuple[str, ...], as_json: bool) -> None:
    """Upgrade from where Forelore was installed, keeping its extras."""
    found = updates.check()
    if check or (found["update_available"] is False and set(extras) <= set(found["extras"])):
        verdicts = {
            True: f"{found['latest']} is available. Run: forelore update",
            False: "It is up to date.",
            None: "To take what is there now, run: forelore update",
        }
        text = (
            f"Forelore {found['current']} came from "
            f"{found['url']}\n{verdicts[found['update_available']]}"
        )
        emit({**found, "updated": False}, as_json, lambda _: text)
        return
    updates.update(extras)
    emit({**found, "updated": True}, as_json, lambda _: f"Updated from {found['url']}")
