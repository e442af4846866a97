"""Notes whose code has changed: stale."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from forelore.backend import outage
from forelore.cli.options import limit_option, scope_options
from forelore.cli.place import in_checkout, open_context
from forelore.cli.terminal import PARTIAL, dim, emit, memory_line, printable
from forelore.git.ignore import is_note_path
from forelore.memory.anchors import describe, location
from forelore.text import counted

if TYPE_CHECKING:
    from forelore.memory.stale import Confirmed, StaleNotes

_COLOURS = {"+": "green", "-": "red"}


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@click.option("-d", "--diff", is_flag=True, help="Show how the code has changed.")
@click.option("--moved", is_flag=True, help="Also list notes whose code has only moved.")
@click.option("--confirm", "memory_id", metavar="ID", help="Say that this note is still true.")
@click.option(
    "--symbol", "symbols", multiple=True, metavar="NAME", help="With --confirm: anchor it here too."
)
@click.option("--exit-code", is_flag=True, help="Exit with 1 if any note needs a look.")
@limit_option(50)
@scope_options
def stale(
    paths: tuple[str, ...],
    diff: bool,
    moved: bool,
    memory_id: str | None,
    symbols: tuple[str, ...],
    exit_code: bool,
    limit: int,
    as_json: bool,
    **place: Any,
) -> None:
    """List the notes whose code has changed or is gone."""
    from forelore.memory import stale as operations

    if (memory_id and paths) or (symbols and not memory_id):
        raise click.UsageError("--confirm takes one id and no paths, and --symbol goes with it.")
    if memory_id:
        memory_id = str(Path(memory_id).absolute()) if os.path.lexists(memory_id) else memory_id
        confirmed = in_checkout(operations.confirm, memory_id, symbols=symbols, **place)
        emit(confirmed, as_json, _confirmed_lines)
        return
    given = [path if place["repo"] else str(Path.cwd() / path) for path in paths]
    result = in_checkout(
        operations.stale, paths=given, diff=diff, include_moved=moved, limit=limit, **place
    )
    emit(result, as_json, _stale_lines)
    if exit_code and result["count"]:
        raise SystemExit(1)
    if outage(open_context()):
        raise SystemExit(PARTIAL)


def _stale_lines(result: "StaleNotes") -> Iterator[str]:
    for note in result["notes"]:
        yield memory_line(note["memory"])
        for state in note["memory"]["anchors"]:
            if warning := describe(state):
                yield f"  {click.style(printable(warning), fg='yellow')}"
            for line in printable(note["diffs"].get(location(state), "")).splitlines():
                yield f"    {click.style(line, fg=_COLOURS.get(line[:1]))}"
        yield ""
    yield from (click.style(printable(one), fg="red") for one in result["warnings"])
    checked = counted(result["checked"], "anchored note")
    if not result["count"]:
        yield f"Nothing needs a look ({checked})."
        return
    shown = f", {len(result['notes'])} shown" if result["count"] > len(result["notes"]) else ""
    yield f"To look at: {result['count']} of {checked}{shown}."
    yield dim("  Still true:      forelore stale --confirm ID")
    shared = [is_note_path(note["memory"]["id"]) for note in result["notes"]]
    if not all(shared):
        yield dim('  Partly true:     forelore correct ID "new text"')
        yield dim("  No longer true:  forelore retire ID")
    if any(shared):
        yield dim(
            "  A shared note's ID is its path. To correct or retire it, edit or delete the file."
        )


def _confirmed_lines(result: "Confirmed") -> Iterator[str]:
    step = " Commit it, so that it holds for everyone." * is_note_path(result["id"])
    yield f"Confirmed {printable(result['id'])}.{step}"
    yield from (f"  on {printable(location(state))}" for state in result["anchors"])
    yield from (f"  no longer on {printable(name)}, which is gone" for name in result["dropped"])
