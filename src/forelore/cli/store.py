"""The store as a whole: backup, restore, export, encrypt, copy, reindex."""

import sys
from collections import Counter
from collections.abc import Iterator

import click

from forelore.admin import backups
from forelore.cli.options import any_workspace_option, json_option, yes_option
from forelore.cli.place import open_context
from forelore.cli.terminal import confirm, dim, emit, printable
from forelore.sync import exports
from forelore.text import counted, day

_VECTORS_A_STEP = 1_000


@click.command()
@click.argument("path", required=False)
@click.option("--list", "listing", is_flag=True, help="List the backups instead.")
@json_option
def backup(path: str | None, listing: bool, as_json: bool) -> None:
    """Write a checked copy of the store, beside it or to PATH."""

    def line(found: backups.Backup) -> str:
        about = f"{day(found['created_at'])}, {found['bytes'] / 1e6:.1f} MB"
        return f"{printable(found['path'])}  {dim(about)}"

    if listing:
        emit(
            backups.list_backups(open_context()),
            as_json,
            lambda found: list(map(line, found["backups"])) or "No backups.",
        )
    else:
        emit(backups.backup(open_context(), path), as_json, line)


@click.command()
@click.argument("path")
@yes_option
@json_option
def restore(path: str, yes: bool, as_json: bool) -> None:
    """Replace the store with a backup, or add the content of an export."""
    ctx = open_context()
    if exports.is_export(ctx.path(path)):
        emit(exports.import_export(ctx, path), as_json, _imported)
        return

    def render(result: backups.Restored) -> Iterator[str]:
        yield printable(f"Restored {result['restored_from']}")
        if result["previous"]:
            yield dim(printable(f"What was there is in {result['previous']}"))

    confirm("Replace all that is in the store? It is backed up first.", yes)
    emit(backups.restore(ctx, path, confirmed=True), as_json, render)


@click.command()
@click.argument("path", default="-")
@any_workspace_option
@json_option
def export(path: str, workspace: str | None, as_json: bool) -> None:
    """Write everything, history included, as JSON lines that `restore` reads. Not encrypted."""
    if path == "-":
        sys.stdout.buffer.writelines(exports.lines(open_context(), workspace, Counter()))
        return
    result = exports.export(open_context(), path, workspace=workspace)
    emit(
        result,
        as_json,
        lambda done: printable(f"Wrote {_counts(done['counts'])} to {done['path']}"),
    )


@click.command()
@json_option
def encrypt(as_json: bool) -> None:
    """Encrypt the store and its backups."""

    def render(result: backups.Encrypted) -> Iterator[str]:
        yield printable(
            f"Encrypted {result['path']} and {counted(result['backups_encrypted'], 'backup')}."
        )
        yield from (printable(f"Not encrypted: {path}") for path in result["backups_in_clear"])
        if result["key_file"]:
            yield printable(
                f"The key is in {result['key_file']}. Back it up: without it the store is lost."
            )

    emit(backups.encrypt(open_context()), as_json, render)


@click.command()
@click.argument("places", metavar="[SOURCE] TARGET", nargs=-1, required=True)
@json_option
def copy(places: tuple[str, ...], as_json: bool) -> None:
    """Copy a whole store to a new one, between a file and PostgreSQL in either direction."""
    if len(places) > 2:
        raise click.UsageError("Give a target, or a source and a target.")
    result = exports.copy_store(
        open_context(), places[-1], source=places[0] if places[1:] else None
    )
    emit(
        result,
        as_json,
        lambda done: (
            f"Copied {counted(done['rows']['memories'], 'memory', 'memories')}, "
            "with all that belongs to them."
        ),
    )


@click.command()
@json_option
def reindex(as_json: bool) -> None:
    """Make the vectors that are missing, as after a change of model."""
    from forelore.admin import overview

    ctx = open_context()
    step = overview.reindex(ctx, limit=0)
    embedded, dropped = 0, step["dropped"]
    hidden = not (step["awaiting_vectors"] and sys.stderr.isatty())
    with click.progressbar(
        length=step["awaiting_vectors"], label="Embedding", file=sys.stderr, hidden=hidden
    ) as bar:
        while step["awaiting_vectors"]:
            step = overview.reindex(ctx, limit=max(_VECTORS_A_STEP, step["passages"] // 100))
            embedded, dropped = embedded + step["embedded"], dropped + step["dropped"]
            bar.update(step["embedded"])
            if not step["embedded"]:
                break
    step["embedded"], step["dropped"] = embedded, dropped
    done = f"Embedded {counted(embedded, 'passage')} of {step['passages']:,} with {step['model']}."
    if refused := step["refused"]:
        done += f" The endpoint refused {refused:,}, which can still be found by text."
    emit(step, as_json, lambda _: printable(done))


def _imported(result: exports.Imported) -> str:
    skipped = f" Left out {result['erased']} that had been erased." if result["erased"] else ""
    return (
        f"Added or updated {_counts(result['changed'])}; {result['unchanged']:,} "
        f"records were there already.{skipped}"
    )


def _counts(counts: dict[str, int]) -> str:
    plural = {"memory": "memories", "audit": "audit entries"}
    return (
        ", ".join(counted(n, kind, plural.get(kind, "")) for kind, n in counts.items()) or "nothing"
    )
