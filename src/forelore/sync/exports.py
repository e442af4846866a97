"""The lossless export: JSON lines, a header first and a count last."""

import json
import os
import time
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from typing_extensions import TypedDict

from forelore import atomic
from forelore.access import receipts
from forelore.access.scope import everything, fetch_workspace, workspaces_in
from forelore.context import Context
from forelore.errors import NotFoundError, UnavailableError, ValidationError
from forelore.knowledge import erasure as indexes
from forelore.limits import FilePath, Name
from forelore.memory.erasure import Reach, remove_drafts, scrub, scrub_is_due
from forelore.operation import operation
from forelore.search.index import backfill, models
from forelore.sessions import erasure as told
from forelore.settings import Settings
from forelore.store import engines, meta
from forelore.store.engines import open_database, store_exists
from forelore.store.erasure import tombstones
from forelore.sync.merge import Merger
from forelore.sync.records import Reader, Record, checked

FORMAT = "forelore-export"
VERSION = 2
LONGEST_LINE = 4 * 2**20

_MADE = f"{meta.OUTSIDE}export:"


class Exported(TypedDict):
    path: str
    counts: dict[str, int]


class WorkspaceExport(TypedDict):
    format: str
    version: int
    workspace: str
    counts: dict[str, int]
    records: list[dict[str, Any]]


class Imported(TypedDict):
    changed: dict[str, int]
    unchanged: int
    erased: int
    """Memories that were left out, because they had been erased here."""


class Copied(TypedDict):
    rows: dict[str, int]


@operation("owner", reads_files=True)
def export(ctx: Context, path: FilePath, *, workspace: Name | None = None) -> Exported:
    """Write memories, history, sessions and the audit trail to a new file, in clear."""
    target, counts = ctx.path(path), Counter[str]()
    if workspace:
        fetch_workspace(ctx, workspace)
    if not os.path.lexists(target):
        # Remembered, so that a later erasure can name it. A full store can still be exported.
        with suppress(UnavailableError):
            meta.put(ctx.db, f"{_MADE}{target.as_uri()}", str(target))
        atomic.remove(atomic.leftovers(target))
    with atomic.create(target) as file, closing(lines(ctx, workspace, counts)) as chosen:
        file.writelines(chosen)
    return {"path": str(target), "counts": dict(counts)}


def find_in_exports(ctx: Context, ids: list[str], reach: Reach, *, dry_run: bool) -> None:
    """Name the exports that hold these records. They are their owner's files, and stay whole."""
    wanted = {f'"id": "{one}"'.encode() for one in ids}
    for path in map(Path, meta.with_prefix(ctx.db, _MADE).values()):
        reach.missed += [] if dry_run else remove_drafts(atomic.leftovers(path))
        try:
            with path.open("rb") as file:
                held = (line for line in file if not line.startswith(b'{"type": "tombstone"'))
                if any(one in line for line in held for one in wanted):
                    reach.beyond.append(f"the export {path}: delete it, or make it again")
        except OSError:
            reach.beyond.append(f"the export {path}, if it was moved rather than deleted")


def lines(
    ctx: Context, workspace: str | None, counts: Counter[str]
) -> Generator[bytes, None, None]:
    """The export, line by line. Its records are added up in `counts`, by type."""

    def line(value: object) -> bytes:
        return f"{json.dumps(value, ensure_ascii=False)}\n".encode()

    with ctx.db.snapshot():
        chosen = (
            [fetch_workspace(ctx, workspace)] if workspace else workspaces_in(ctx, everything(ctx))
        )
        yield line({"format": FORMAT, "version": VERSION, "exported_at": time.time()})
        for record in (r for found in chosen for r in Reader(ctx.db, found).everything()):
            counts[record["type"]] += 1
            yield line(record)
    yield line({"type": "end", "records": counts.total()})


@operation("owner")
def export_workspace(ctx: Context, *, workspace: Name) -> WorkspaceExport:
    """Get all of a workspace as the records that an export holds."""
    found = fetch_workspace(ctx, workspace)
    with ctx.db.snapshot():
        listed = [dict(record) for record in Reader(ctx.db, found).everything()]
    counts = dict(Counter(str(record["type"]) for record in listed))
    return {
        "format": FORMAT,
        "version": VERSION,
        "workspace": found.name,
        "counts": counts,
        "records": listed,
    }


@operation("owner", reads_files=True)
def import_export(ctx: Context, path: FilePath) -> Imported:
    """Add an export's content to the store. Doing so again changes nothing."""
    source = ctx.path(path)
    for _ in _read(source):
        pass  # A bad line anywhere is found before anything is stored.
    return import_records(ctx, _read(source))


def import_records(ctx: Context, checked_records: Iterable[Record]) -> Imported:
    ctx.require_whole_store()
    merger = Merger(ctx, "import")
    merger.merge(checked_records)
    finish(ctx, merger)
    return {"changed": dict(merger.changed), "unchanged": merger.unchanged, "erased": merger.erased}


def finish(ctx: Context, merger: Merger) -> list[str]:
    """Scrub what was erased and embed what was added. Returns what an erasure has yet to reach."""
    reach = Reach()
    if scrub_is_due(ctx):
        scrub(ctx, reach)
        reach.missed += indexes.scrub(ctx)
        reach.missed += told.follow(ctx, [one.id for one in tombstones(ctx.db)])
    embed(ctx, merger)
    return reach.missed


def embed(ctx: Context, merger: Merger) -> None:
    if merger.changed["memory"] and models(ctx).embedder(download=False):
        backfill(ctx)


def is_export(path: Path) -> bool:
    """Rather than a backup, which is a database."""
    try:
        with path.open("rb") as file:
            return FORMAT.encode() in file.read(400).replace(b"\0", b"")
    except OSError:
        return False


@operation("owner", reads_files=True, whole_store=True)
def copy_store(ctx: Context, target: str, *, source: str | None = None) -> Copied:
    """Copy a store whole, with its vectors, receipts and tokens, into an empty one.

    Each is a file or a `postgresql://` URL; the source is this store unless given. The configured
    key applies to whichever is a file.
    """
    if ctx.caller.roots is not None:
        raise ValidationError("A store is copied from the command line, not through a server.")
    source, key = source or ctx.settings.db, ctx.settings.db_key
    if not store_exists(source):
        raise NotFoundError(f"There is no store at {source}.")
    with (
        Context(Settings({"DB": source, "DB_KEY": key})) as origin,
        closing(open_database(target, key)) as new,
    ):
        receipts.flush(origin)
        if engines.holds_anything(new):
            raise ValidationError(
                "The target holds data already. Copy into a new file or database."
            )
        return {"rows": engines.copy_all(origin.whole_store, new)}


def _read(path: Path) -> Iterator[Record]:
    lines = _lines(path)
    _, header = next(lines, (0, {}))
    if header.get("format") != FORMAT:
        raise ValidationError(f"{path} is not a Forelore export.")
    if str(header.get("version")) not in map(str, range(1, VERSION + 1)):
        raise ValidationError(f"{path} was exported by a newer Forelore. Run: forelore update")
    for count, (number, given) in enumerate(lines):
        if given.get("type") == "end":
            if given.get("records") != count or next(lines, None):
                raise ValidationError(f"{path} has had records added or removed: its count is off.")
            return
        try:
            yield checked(given)
        except ValidationError as error:
            raise ValidationError(f"{path}, line {number}: {error} Nothing was imported.") from None
    raise ValidationError(f"{path} is cut short: its last line is missing. Nothing was imported.")


def _lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    number = 0
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), 1):
                if line.strip():
                    yield number, dict(json.loads(line))
    except OSError as error:
        raise ValidationError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ValidationError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise ValidationError(f"{path}, line {number}: it is not one JSON object.") from error
