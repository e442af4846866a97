"""Changing memories: correct, retire, undo, merge, promote, pin, link, edit, erase, consolidate."""

from collections.abc import Iterator
from typing import Any

import click

from forelore.admin import erasure
from forelore.capture import exchanges, mutes, rules
from forelore.capture.muting import mute_advice
from forelore.cli import capture
from forelore.cli.options import (
    TextCommand,
    choice,
    option_of,
    reason_option,
    scope_options,
    yes_option,
)
from forelore.cli.place import in_project, open_context, project
from forelore.cli.terminal import PARTIAL, confirm, dim, emit, one_line, printable, text_argument
from forelore.knowledge import edits as by_id
from forelore.knowledge import sharing
from forelore.memory import consolidation, edits, revisions
from forelore.memory.reversals import Undone
from forelore.memory.shared.problems import outdated
from forelore.records import ExactType, MemoryType, Scope
from forelore.text import counted

_id = click.argument("memory_id", metavar="ID")


@click.command(cls=TextCommand)
@_id
@click.argument("text")
@reason_option
@click.option("--exact-value", help="A literal in the text that must be quoted exactly.")
@click.option("--exact-value-type", type=choice(ExactType))
@click.option("--clear-exact-value", is_flag=True)
@click.option("--redact-secrets", is_flag=True, help="Redact credentials rather than refuse.")
@scope_options
def correct(memory_id: str, text: str, as_json: bool, **options: Any) -> None:
    """Replace a memory's text, which stays as history, or reword a standing rule."""
    if memory_id.lower().startswith(rules.PREFIX):
        rule = rules.edit_rule(open_context(), memory_id, text_argument(text))
        emit(rule, as_json, lambda one: f"Reworded {one['id']}: {one_line(one['text'])}")
        return
    result = in_project(by_id.correct, memory_id, text_argument(text), **options)
    emit(
        result, as_json, lambda done: [f"Corrected. It is now {done['id']}", *_note_left(memory_id)]
    )


@click.command()
@_id
@reason_option
@click.option("--at", metavar="WHEN", help="When it stopped being true [default: now].")
@scope_options
def retire(memory_id: str, as_json: bool, **options: Any) -> None:
    """Mark a memory as no longer true, which stays as history, drop a rule, or mute some advice."""
    if memory_id.lower().startswith(mutes.PREFIX):
        muted = mute_advice(open_context(), memory_id)
        emit(muted, as_json, lambda one: printable(f"It is not said again {one['where']}."))
        return
    if memory_id.lower().startswith(rules.PREFIX):
        dropped = rules.drop_rule(open_context(), memory_id)
        emit(dropped, as_json, _dropped)
        return
    _require_memory(memory_id)
    result = by_id.retire(open_context(), memory_id, **options)
    emit(result, as_json, lambda done: [f"Retired {done['id']}", *_note_left(memory_id)])


def _dropped(rule: rules.RuleInfo) -> list[str]:
    left = f"Its pinned memory still says it. To retire that: forelore forget {rule['memory_id']}"
    return [f"Dropped {rule['id']}: {one_line(rule['text'])}", *[left] * bool(rule["memory_id"])]


forget = click.Command(
    "forget", params=retire.params, callback=retire.callback, help="Another name for retire."
)


@click.command()
@_id
@scope_options
def undo(memory_id: str, as_json: bool, **place: Any) -> None:
    """Take back a replacement, retirement, correction, merge or promotion.

    With the id of a receipt, take back all that its decision did.
    """

    def render(result: Undone) -> list[str]:
        return [
            f"{verb} {one}"
            for verb, ids in (("Restored", result["restored"]), ("Withdrew", result["withdrawn"]))
            for one in ids
        ] or ["Undone"]

    if memory_id.lower().startswith(mutes.PREFIX):
        heard = mute_advice(open_context(), memory_id, undo=True)
        emit(heard, as_json, lambda one: printable(f"It may be said again {one['where']}."))
        return
    if memory_id.lower().startswith(rules.PREFIX):
        rule = rules.drop_rule(open_context(), memory_id, undo=True)
        emit(rule, as_json, lambda one: f"Restored {one['id']}")
        return
    emit(by_id.undo(open_context(), memory_id, **place), as_json, render)


@click.command()
@click.argument("source_ids", metavar="ID...", nargs=-1, required=True)
@click.option("--text", "--content", "text", required=True, help="The merged memory's text.")
@click.option("--title")
@click.option("-t", "--type", "--mtype", "mtype", type=choice(MemoryType))
@click.option("--scope", type=choice(Scope))
@reason_option
@scope_options
def merge(source_ids: tuple[str, ...], text: str, as_json: bool, **options: Any) -> None:
    """Replace several memories with one."""
    result = revisions.merge(open_context(), list(source_ids), text_argument(text), **options)
    kept = "".join(f"\n{one} stays live, since its scope is wider" for one in result["kept"])
    emit(result, as_json, lambda done: f"Merged {done['count']} memories into {done['id']}{kept}")


@click.command()
@_id
@click.argument("target_scope", type=click.Choice(["repo", "workspace"]), default="workspace")
@click.option("--text", help="For an exchange or a rule: the memory's own wording.")
@reason_option
@scope_options
def promote(memory_id: str, text: str | None, as_json: bool, **options: Any) -> None:
    """Widen a memory's scope, or make a memory of a captured exchange or rule."""
    if capture.is_captured(memory_id):
        root = project(new=True).root
        made = exchanges.promote_captured(
            open_context(), memory_id, text=text or "", repo_root=root
        )
        emit(
            made,
            as_json,
            lambda done: f"It is now the memory {done['id']}. {done['resolution']}".strip(),
        )
        return
    if text:
        raise click.UsageError("--text is for an exchange or a rule. Use 'forelore correct'.")
    result = revisions.promote(open_context(), memory_id, **options)
    emit(result, as_json, lambda done: f"Promoted to {done['scope']} scope. It is now {done['id']}")


@click.command()
@_id
@click.option("--off", is_flag=True, help="Unpin it.")
@scope_options
def pin(memory_id: str, off: bool, as_json: bool, **place: Any) -> None:
    """Show a memory at the start of each session, and never archive it."""
    result = by_id.pin(open_context(), memory_id, pinned=not off, **place)
    emit(result, as_json, lambda done: f"{'Unpinned' if off else 'Pinned'} {done['id']}")


@click.command()
@click.argument("a", metavar="ID")
@click.argument("b", metavar="OTHER_ID")
@option_of(by_id.link, "--relation", help="As in: ID causes OTHER_ID.")
@click.option("--layer", type=choice(edits.Layer))
@click.option("--remove", is_flag=True, help="Take the link away.")
@reason_option
@scope_options
def link(a: str, b: str, remove: bool, as_json: bool, **options: Any) -> None:
    """Link two memories."""
    result = by_id.link(open_context(), a, b, linked=not remove, **options)
    emit(result, as_json, lambda _: "Unlinked." if remove else "Linked.")


@click.command()
@_id
@click.option("--title")
@click.option("-t", "--type", "--mtype", "mtype", type=choice(MemoryType))
@click.option("--importance", type=float, help="From 0 to 1.")
@scope_options
def edit(memory_id: str, as_json: bool, **options: Any) -> None:
    """Change a memory's title, type or importance."""
    result = by_id.update_memory(open_context(), memory_id, **options)
    emit(result, as_json, lambda done: f"Updated {', '.join(done['updated'])}.")


@click.command()
@click.argument("memory_id", metavar="[ID]", required=False)
@click.option("--captured", is_flag=True, help="All that was captured in this project.")
@click.option("--session", "session_id", metavar="ID", help="Only what was captured in it.")
@click.option("--since", metavar="WHEN", help="Only what was captured from then on.")
@click.option("--until", metavar="WHEN", help="Only what was captured up to then.")
@click.option("--everywhere", is_flag=True, help="With --captured: in every project.")
@click.option("--dry-run", is_flag=True, help="Only list what would be erased.")
@yes_option
@scope_options
def erase(
    memory_id: str | None, captured: bool, dry_run: bool, yes: bool, as_json: bool, **given: Any
) -> None:
    """Erase a memory, handoff, event or exchange for good, or what was captured."""
    ctx, place = open_context(), {"workspace": given.pop("workspace"), "repo": given["repo"]}
    narrowed = any(given[name] not in (None, False) for name in given.keys() - {"repo"})
    if bool(memory_id) == captured or (memory_id and narrowed):
        raise click.UsageError("Give either an ID, or --captured with what narrows it.")
    if captured and "" in (*given.values(), *place.values()):
        raise click.UsageError("An option is empty. Leave it out to erase without that limit.")
    if captured and place["workspace"]:
        raise click.UsageError("What was captured is in no workspace. Name a project with --repo.")
    if not memory_id or capture.is_captured(memory_id):
        capture.erase(dry_run, yes, as_json, captured_id=memory_id, **given)
        return
    result = erasure.secure_erase(ctx, memory_id, dry_run=True, **place)
    if not dry_run:
        confirm(f"Erase {', '.join(result['erased'])} for good?", yes)
        result = erasure.secure_erase(ctx, memory_id, confirmed=True, **place)
    emit(result, as_json, _erased)
    if result["status"] == "incomplete":
        raise SystemExit(PARTIAL)


@click.command()
@click.option("--apply", is_flag=True, help="Carry it out [default: a dry run].")
@option_of(consolidation.consolidate, "--min-cluster", help="Episodes for a digest.")
@option_of(consolidation.consolidate, "--archive-below", help="Retention.")
@click.option("--llm", "use_llm", is_flag=True, help="Have the LLM provider write and advise.")
@scope_options
def consolidate(apply: bool, as_json: bool, **options: Any) -> None:
    """Digest related episodes and archive faded ones. Nothing is deleted."""
    result = in_project(consolidation.consolidate, dry_run=not apply, **options)
    emit(result, as_json, _consolidation)


def _note_left(memory_id: str) -> list[str]:
    path = sharing.note_of(open_context(), memory_id)
    return [click.style(printable(outdated(path)), fg="yellow")] if path else []


def _require_memory(given: str) -> None:
    if capture.is_captured(given):
        raise click.UsageError(f"An exchange has no history. Run: forelore erase {one_line(given)}")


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
