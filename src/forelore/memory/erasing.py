"""Erasure: the one change that keeps no history."""

from contextlib import closing
from typing import Literal

from typing_extensions import TypedDict

from forelore.context import Context
from forelore.errors import ForeloreError, ValidationError
from forelore.memory import receipts
from forelore.memory.backups import known_backups
from forelore.memory.scope import everything, fetch, may_use
from forelore.operation import operation
from forelore.store import erasure, links, memories
from forelore.store.memories import Stored
from forelore.store.opening import open_database
from forelore.text import MAX_NAME, check_text

OUT_OF_REACH = (
    "exports, copies made by other programs, what agents were already sent, "
    "and other devices until they sync"
)


class Erased(TypedDict):
    id: str
    status: Literal["preview", "erased", "incomplete"]
    """`incomplete`: the memory is gone, but bytes of it may remain in the store's files."""
    erased: list[str]
    """The memory and its copies: promotions, merges, digests and versions with the same text."""
    other_versions: list[str]
    """Versions with another text. They stay, and the other sources of a merge are live again."""
    also_quoted_in: list[str]
    """Other memories, sessions and events that hold the whole text. They stay."""
    backups_erased: list[str]
    not_reached: list[str]


@operation("destructive", words="permanently delete wipe purge destroy leaked secret personal data")
def secure_erase(
    ctx: Context,
    memory_id: str,
    *,
    workspace: str | None = None,
    repo: str | None = None,
    confirmed: bool = False,
    dry_run: bool = False,
) -> Erased:
    """Erase a memory and its copies for good, from the store, its indexes and its backups.

    It needs `confirmed`; `dry_run` lists what would go. Repeat it to finish an incomplete one.
    """
    if not (confirmed or dry_run):
        raise ValidationError("Erasure cannot be undone. Preview it with dry_run, then confirm it.")
    db = ctx.db
    with db.snapshot() if dry_run else db.write():
        earlier = erasure.tombstone(db, check_text("memory_id", memory_id, MAX_NAME))
        if earlier and may_use(ctx, earlier.workspace_id):
            result = _result(earlier.id, [earlier.id], [], [])
        else:
            result = _plan(ctx, fetch(ctx, memory_id, workspace, repo))
            if not dry_run:
                _erase(ctx, result["erased"])
    if dry_run:
        return result
    erased, lingering, missed = scrub(ctx)
    result |= {
        "backups_erased": erased,
        "not_reached": [*lingering, *missed, *result["not_reached"]],
    }
    result["status"] = "incomplete" if missed else "erased"
    return result


def scrub(ctx: Context) -> tuple[list[str], list[str], list[str]]:
    """Clear erased text from the files.

    Returns the backups done, what is beyond reach, and what another try may yet reach.
    """
    try:
        left = ctx.db.unlimited.scrub()
    except ForeloreError as error:
        left = [f"the store's free space: {error}"]
    done: list[str] = []
    missed, lingering = (left, []) if ctx.db.engine == "sqlite" else ([], left)
    tombstones = erasure.tombstones(ctx.db)
    for path in known_backups(ctx):
        try:
            if not path.is_file():
                lingering.append(f"the backup {path}, if it was moved rather than deleted")
                continue
            with closing(open_database(str(path), ctx.settings.db_key)) as backup:
                missed += erasure.carry_over(backup, tombstones)
            done.append(str(path))
        except ForeloreError as error:
            missed.append(f"the backup {path}: {error}")
    if ctx.caller.workspaces is not None:
        return (
            [],
            lingering and ["the server's own files"],
            missed and ["the server's files: erase again later"],
        )
    return done, lingering, missed


def copies_of(ctx: Context, first: Stored) -> list[Stored]:
    found, frontier = {first.id: first}, [first]
    while frontier:
        stored = frontier.pop()
        made = [
            k.a
            for k in links.around(ctx.db, [stored.id], removed=True)
            if k.b == stored.id and k.relation in links.COPIES
        ]
        view = everything(ctx)._replace(workspace_ids=(stored.workspace_id,))
        same = memories.find(ctx.db, view, "m.content_key = ?", (stored.row["content_key"],))
        for copy in (*memories.by_ids(ctx.db, made).values(), *same):
            if copy.id not in found and may_use(ctx, copy.workspace_id):
                found[copy.id] = copy
                frontier.append(copy)
    return list(found.values())


def _plan(ctx: Context, stored: Stored) -> Erased:
    ids = [copy.id for copy in copies_of(ctx, stored)]
    versions = sorted(links.chain_of(ctx.db, ids) - set(ids))
    quoting = erasure.quoting(ctx.db, stored.workspace_id, stored.memory["content"])
    result = _result(stored.id, ids, versions, [found for found in quoting if found not in ids])
    if stored.memory["document"]:
        source = stored.memory["provenance"]["citation"]
        result["not_reached"].insert(
            0, f"its source, {source}: remove it there, or it may be imported again"
        )
    return result


def _result(memory_id: str, ids: list[str], versions: list[str], quoting: list[str]) -> Erased:
    return {
        "id": memory_id,
        "status": "preview",
        "erased": ids,
        "other_versions": versions,
        "also_quoted_in": quoting,
        "backups_erased": [],
        "not_reached": [OUT_OF_REACH],
    }


def _erase(ctx: Context, ids: list[str]) -> None:
    doomed = memories.by_ids(ctx.db, ids).values()
    erasure.spare_bystanders(ctx.db, ids)
    erasure.drop_reasons(ctx.db, ids)
    for stored in doomed:
        erasure.bury(ctx.db, stored.id, stored.workspace_id)
    for workspace_id in sorted({stored.workspace_id for stored in doomed}):
        targets = [stored.id for stored in doomed if stored.workspace_id == workspace_id]
        receipts.record(ctx, "secure_erase", workspace_id, targets=targets)
