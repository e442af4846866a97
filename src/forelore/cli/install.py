"""update and completion."""

import click

from forelore.admin import updates
from forelore.cli import support


@click.command()
@click.option("--check", is_flag=True, help="Only say whether there is something newer.")
@click.option(
    "--extra",
    "extras",
    multiple=True,
    type=click.Choice(list(updates.EXTRAS)),
    help="Also add this.",
)
@support.json_option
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
        support.emit({**found, "updated": False}, as_json, lambda _: text)
        return
    updates.update(extras)
    support.emit({**found, "updated": True}, as_json, lambda _: f"Updated from {found['url']}")


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands in your shell.

    For bash, add this to ~/.bashrc: eval "$(forelore completion bash)"
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer is not None
    root = click.get_current_context().find_root().command
    click.echo(completer(root, {}, "forelore", "_FORELORE_COMPLETE").source())
