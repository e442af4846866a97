"""What waits for the owner's judgement: review, conflicts."""

from collections.abc import Callable, Iterator
from typing import Any

import click

from forelore.cli.options import choice, limit_option, reason_option, scope_options
from forelore.cli.place import open_context
from forelore.cli.terminal import dim, emit, memory_line, one_line
from forelore.memory.review import (
    Decided,
    Inbox,
    Keep,
    approve,
    reject,
    resolve_conflict,
    review_inbox,
)
from forelore.text import counted

_source = click.option("--source", help="Only memories from this source.")


@click.group()
def review() -> None:
    """Approve or reject outside and quarantined content."""


@review.command("list")
@_source
@limit_option(50)
@scope_options
def list_(as_json: bool, **options: Any) -> None:
    """List what awaits review, in every workspace unless one is named."""

    def render(inbox: Inbox) -> Iterator[str]:
        for memory in inbox["items"]:
            about = memory["provenance"]
            yield memory_line(memory)
            yield dim(
                f"  {about['review_state']}, from {one_line(about['source'])}: "
                f"it {about['review_reason']}"
            )
        yield f"{inbox['pending_count']} pending, {inbox['quarantined_count']} quarantined."
        if inbox["conflict_count"]:
            yield dim(
                f"Also {counted(inbox['conflict_count'], 'conflict')}. See: forelore conflicts"
            )

    emit(review_inbox(open_context(), **options), as_json, render)


def _add_decision(decide: Callable[..., Decided], verb: str, done: str, summary: str) -> None:
    @review.command(verb, help=f"{summary} A dry run, unless --apply is given.")
    @click.argument("ids", metavar="[ID]...", nargs=-1)
    @click.option("--all", "everything", is_flag=True, help="All that the filters leave.")
    @_source
    @reason_option
    @click.option("--apply", "--yes", "-y", "apply", is_flag=True, help="Carry it out.")
    @scope_options
    def command(
        ids: tuple[str, ...], everything: bool, apply: bool, as_json: bool, **options: Any
    ) -> None:
        if bool(ids) == everything:
            raise click.UsageError("Give ids, or --all.")

        def render(result: Decided) -> Iterator[str]:
            yield from map(memory_line, result["memories"])
            count = counted(result["count"], "memory", "memories")
            yield f"{done} {count}." if apply else f"Would {verb} {count}. Add --apply to do so."
            if result["superseded"] or result["conflicts"]:
                yield (
                    f"They replaced {len(result['superseded'])}, and may conflict "
                    f"with {len(result['conflicts'])}."
                )

        emit(
            decide(open_context(), list(ids) or None, dry_run=not apply, **options), as_json, render
        )


_add_decision(
    approve, "approve", "Approved", "Let memories reach prompts; quarantined ones only by id."
)
_add_decision(reject, "reject", "Rejected", "Keep memories out of prompts.")


@click.command()
@click.argument("memory_id", metavar="[ID]", required=False)
@click.option("--keep", type=choice(Keep), help="Settle ID's conflict.")
@click.option("--other", "other_id", metavar="ID", help="Which conflict, if ID is in several.")
@limit_option(50)
@scope_options
def conflicts(
    memory_id: str | None, keep: Keep | None, other_id: str | None, as_json: bool, **options: Any
) -> None:
    """List memories that may contradict each other, or settle one."""
    ctx = open_context()
    if bool(memory_id) != bool(keep):
        raise click.UsageError("To settle a conflict, give both ID and --keep.")
    if memory_id and keep:
        settled = resolve_conflict(ctx, memory_id, keep, other_id=other_id)
        emit(
            settled,
            as_json,
            lambda done: [
                f"Kept {', '.join(done['kept'])}",
                *(f"{one} is now history." for one in done["superseded"]),
            ],
        )
    else:
        emit(review_inbox(ctx, **options), as_json, _disputes)


def _disputes(inbox: Inbox) -> Iterator[str]:
    for dispute in inbox["conflicts"]:
        yield from (memory_line(dispute["newer"]), memory_line(dispute["older"]))
        yield dim(f"  {one_line(dispute['reason'])}\n")
    if inbox["conflicts"]:
        yield (
            f"{counted(inbox['conflict_count'], 'conflict')}. Settle one: forelore "
            "conflicts ID --keep this|other|both"
        )
    else:
        yield "No open conflicts."
