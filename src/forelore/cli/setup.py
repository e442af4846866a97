"""Setting up, and finding what is wrong: init, doctor."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from forelore.cli.options import json_option
from forelore.cli.place import open_context
from forelore.cli.terminal import bold, dim, emit, printable

if TYPE_CHECKING:
    from forelore.hosts.setup.doctor import Diagnosis
    from forelore.hosts.setup.first_run import SetUp


_COLOURS = {"ok": "green", "note": "blue", "warning": "yellow", "error": "red"}


@click.command()
@click.option("--no-encryption", is_flag=True, help="Leave a new store in clear.")
@json_option
def init(no_encryption: bool, as_json: bool) -> None:
    """Make the config and an encrypted store, keeping any that exist."""
    from forelore.hosts.setup.first_run import set_up

    emit(set_up(open_context().at(None), encryption=not no_encryption), as_json, _set_up)


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the store, model, git, extras and hosts.

    Each fault comes with its fix. The exit code is 1 if there is an error.
    """
    from forelore.hosts.setup.doctor import diagnose

    diagnosis = diagnose(Path.cwd())
    emit(diagnosis, as_json, _diagnosis)
    click.get_current_context().exit(0 if diagnosis["ok"] else 1)


def _set_up(result: "SetUp") -> Iterator[str]:
    state = "created" if result["store_created"] else "kept"
    yield f"Config  {result['config_file']} ({'created' if result['config_created'] else 'kept'})"
    yield f"Store   {result['store']} ({state}, {'' if result['encrypted'] else 'not '}encrypted)"
    if result["key_file"]:
        yield f"Key     {result['key_file']}"
    if result["encrypted"]:
        warning = "Back up the key. Without it, nobody can read the store or its backups."
        yield f"\n{bold(warning)}"
    steps = [
        *((f"connect {host}", "add the server and hooks") for host in result["hosts"]),
        *([] if result["hosts"] else [("connect HOST", "add the server and hooks to your agent")]),
        ("learn", "in a repository: take in what it already says"),
        ("doctor", "check that everything works"),
    ]
    yield "\nNext:"
    for command, purpose in steps:
        yield f"  forelore {command:<21}{dim(purpose)}"


def _diagnosis(result: "Diagnosis") -> Iterator[str]:
    for found in result["findings"]:
        status = click.style(f"{found['status']:<8}", fg=_COLOURS[found["status"]])
        detail = printable(found["detail"]).replace("\n", f"\n{'':<20}")
        yield f"{status}{found['check']:<12}{detail}"
        if found["fix"]:
            yield f"{'':<20}{dim(found['fix'])}"
