"""The commands that change a memory."""

from collections.abc import Iterator
from typing import Any

import click

from forelore.admin import erasure
from forelore.cli import support
from forelore.cli.support import dim, emit, one_line, open_context, printable
from forelore.cli.write import TextCommand
from forelore.memory import consolidation, edits, revisions
from forelore.records import ExactType, MemoryType, Scope
from forelore.text import counted

_id = click.argument("memory_id", metavar="ID")
_reason = click.option("--reason", default="", help="Why, for the audit trail.")


@click.command(cls=TextCommand)
@_id
@click.argument("text")
@_reason
@click.option("--exact-value", help="A literal in the text that must be quoted exactly.")
@click.option("--exact-value-type", type=support.choice(ExactType), default="literal")
@click.option("--clear-exact-value", is_flag=True)
@click.option("--redact-secrets", is_flag=True, help="Redact credentials rather than refuse.")
@support.scope_options
def correct(memory_id: str, text: str, as_json: bool, **options: Any) -> None:
    """Replace a memory's text. The old text stays as history."""
    root = support.current_root(options["repo"])
    result = revisions.correct(
        open_context(), memory_id, support.text_argument(text), repo_root=root, **options
    )
    emit(result, as_json, lambda done: f"Corrected. It is now {done['id']}")


@click.command()
@_id
@_reason
@click.option("--at", metavar="WHEN", help="When it stopped being true [default: now].")
@support.scope_options
def retire(memory_id: str, as_json: bool, **options: Any) -> None:
    """Mark a memory as no longer true. It stays as history."""
    result = edits.retire(open_context(), memory_id, **options)
    emit(result, as_json, lambda done: f"Retired {done['id']}")


forget = click.Command(
    "forget", params=retire.params, callback=retire.callback, help="Another name for retire."
)


@click.command()
@_id
@support.scope_options
def undo(memory_id: str, as_json: bool, **place: Any) -> None:
    """Take back a replacement, retirement, correction, merge or promotion."""

    def render(result: edits.Undone) -> list[str]:
        return [
            f"{verb} {one}"
            for verb, ids in (("Restored", result["restored"]), ("Withdrew", result["withdrawn"]))
            for one in ids
        ]

    emit(edits.undo(open_context(), memory_id, **place), as_json, render)


@click.command()
@click.argument("source_ids", metavar="ID...", nargs=-1, required=True)
@click.option("--text", "--content", "text", required=True, help="The merged memory's text.")
@click.option("--title")
@click.option("-t", "--type", "--mtype", "mtype", type=support.choice(MemoryType))
@click.option("--scope", type=support.choice(Scope))
@_reason
@support.scope_options
def merge(source_ids: tuple[str, ...], text: str, as_json: bool, **options: Any) -> None:
    """Replace several memories with one."""
    result = revisions.merge(
        open_context(), list(source_ids), support.text_argument(text), **options
    )
    kept = "".join(f"\n{one} stays live, since its scope is wider" for one in result["kept"])
    emit(result, as_json, lambda done: f"Merged {done['count']} memories into {done['id']}{kept}")


@click.command()
@_id
@click.argument("target_scope", type=click.Choice(["repo", "workspace"]), default="workspace")
@_reason
@support.scope_options
def promote(memory_id: str, as_json: bool, **options: Any) -> None:
    """Widen a memory's scope."""
    result = revisions.promote(open_context(), memory_id, **options)
    emit(result, as_json, lambda done: f"Promoted to {done['scope']} scope. It is now {done['id']}")


@click.command()
@_id
@click.option("--off", is_flag=True, help="Unpin it.")
@support.scope_options
def pin(memory_id: str, off: bool, as_json: bool, **place: Any) -> None:
    """Show a memory at the start of each session, and never archive it."""
    result = edits.pin(open_context(), memory_id, pinned=not off, **place)
    emit(result, as_json, lambda done: f"{'Unpinned' if off else 'Pinned'} {done['id']}")


@click.command()
@click.argument("a", metavar="ID")
@click.argument("b", metavar="OTHER_ID")
@click.option("--relation", default="related", show_default=True, help="As in: ID causes OTHER_ID.")
@click.option("--layer", type=support.choice(edits.Layer))
@click.option("--remove", is_flag=True, help="Take the link away.")
@_reason
@support.scope_options
def link(a: str, b: str, remove: bool, as_json: bool, **options: Any) -> None:
    """Link two memories."""
    result = edits.link(open_context(), a, b, linked=not remove, **options)
    emit(result, as_json, lambda _: "Unlinked." if remove else "Linked.")


@click.command()
@_id
@click.option("--title")
@click.option("-t", "--type", "--mtype", "mtype", type=support.choice(MemoryType))
@click.option("--importance", type=float, help="From 0 to 1.")
@support.scope_options
def edit(memory_id: str, as_json: bool, **options: Any) -> None:
    """Change a memory's title, type or importance."""
    result = edits.update_memory(open_context(), memory_id, **options)
    emit(result, as_json, lambda done: f"Updated {', '.join(done['updated'])}.")


@click.command()
@_id
@click.option("--dry-run", is_flag=True, help="Only list what would be erased.")
@support.yes_option
@support.scope_options
def erase(memory_id: str, dry_run: bool, yes: bool, as_json: bool, **place: Any) -> None:
    """Erase a memory, handoff or event for good, with its copies."""
    ctx = open_context()
    result = erasure.secure_erase(ctx, memory_id, dry_run=True, **place)
    if not dry_run:
        support.confirm(f"Erase {', '.join(result['erased'])} for good?", yes)
        result = erasure.secure_erase(ctx, memory_id, confirmed=True, **place)
    emit(result, as_json, _erased)
    if result["status"] == "incomplete":
        raise SystemExit(support.PARTIAL)


@click.command()
@click.option("--apply", is_flag=True, help="Carry it out [default: a dry run].")
@click.option(
    "--min-cluster", type=int, default=3, show_default=True, help="Episodes for a digest."
)
@click.option("--archive-below", type=float, default=0.05, show_default=True, help="Retention.")
@click.option("--llm", "use_llm", is_flag=True, help="Have the LLM provider write and advise.")
@support.scope_options
def consolidate(apply: bool, repo: str | None, as_json: bool, **options: Any) -> None:
    """Digest related episodes and archive faded ones. Nothing is deleted."""
    ctx = open_context()
    result = consolidation.consolidate(
        ctx, repo=support.current_repo(ctx, repo), dry_run=not apply, **options
    )
    emit(result, as_json, _consolidation)


def _erased(result: erasure.Erased) -> Iterator[str]:
    verb = "Would erase" if result["status"] == "preview" else "Erased"
    lists = {
        verb: result["erased"],
        "Also erased from": result["backups_erased"] + result["folders_erased"],
        "Another version stays:": result["other_versions"],
        "The text is also in": result["also_quoted_in"],
        "Not reached:": result["not_reached"],
    }
    return (printable(f"{label} {item}") for label, items in lists.items() for item in items)


def _consolidation(result: consolidation.Consolidation) -> Iterator[str]:
    for proposal in result["proposals"]:
        if proposal["kind"] == "digest":
            yield f"Digest: {printable(proposal['content'])}"
        else:
            yield f"Archive {dim(proposal['memory_ids'][0])}  {one_line(proposal['content'])}"
    for memory_id, reason in result.get("kept", {}).items():
        yield f"Keep {dim(memory_id)}  {one_line(reason)}"
    if note := result.get("llm_note"):
        yield printable(note)
    if not result["proposals"]:
        yield "Nothing to consolidate."
    elif result["dry_run"]:
        yield dim("A dry run. Add --apply to carry it out.")
    else:
        yield (
            f"Wrote {counted(len(result['digests_created']), 'digest')} and "
            f"archived {len(result['archived'])}."
        )
