"""Notes that travel in git: share."""

from collections.abc import Iterator
from typing import Any

import click

from forelore.cli.options import scope_options
from forelore.cli.place import in_checkout
from forelore.cli.terminal import PARTIAL, dim, emit, one_line, printable
from forelore.git.ignore import NOTES_FOLDER
from forelore.knowledge import sharing
from forelore.memory.anchors import describe, location
from forelore.memory.shared.problems import described


@click.command()
@click.argument("memory_id", metavar="[ID]", required=False)
@click.option("--rule", is_flag=True, help="Make it a standing rule of the project.")
@click.option("--dry-run", is_flag=True, help="Only show the file.")
@scope_options
def share(memory_id: str | None, rule: bool, dry_run: bool, as_json: bool, **place: Any) -> None:
    """Write a memory or rule as a file to commit, or list those that are shared.

    Everyone who clones the repository is told them, with nothing to set up.
    """
    if memory_id is not None:
        result = in_checkout(sharing.share, memory_id, rule=rule, dry_run=dry_run, **place)
        emit(result, as_json, _preview_lines if dry_run else shared_lines)
        return
    if rule or dry_run:
        raise click.UsageError("Name the memory or rule to share by its ID.")
    listed = in_checkout(sharing.list_shared, repo=place["repo"])
    emit(listed, as_json, _listed_lines)
    if listed["problems"]:
        raise SystemExit(PARTIAL)


def shared_lines(result: sharing.Shared) -> Iterator[str]:
    yield printable(f"{'Wrote' if result['written'] else 'Already shared as'} {result['id']}")
    yield dim(result["next_step"])


def _preview_lines(result: sharing.Shared) -> Iterator[str]:
    yield dim(printable(result["id"]))
    yield printable(result["content"].rstrip())


def _listed_lines(result: sharing.SharedNotes) -> Iterator[str]:
    for note in result["notes"]:
        places = one_line(", ".join(map(location, note["anchors"])), 200)
        kind = "rule " * (note["provenance"]["kind"] == "rule")
        yield dim(f"{printable(note['id'])}  {kind}{places and f'on {places}'}".rstrip())
        yield f"  {one_line(note['content'], 200)}"
        for warning in filter(None, map(describe, note["anchors"])):
            yield f"  {click.style(printable(warning), fg='yellow')}"
    for problem in result["problems"]:
        yield click.style(printable(described(problem)), fg="red")
    if not (result["notes"] or result["problems"]):
        yield f"There are no notes in {NOTES_FOLDER}. Share a memory with: forelore share ID"
