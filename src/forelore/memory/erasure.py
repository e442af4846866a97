"""Erasure within the store and its backups: the one change that keeps no history."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from forelore import atomic
from forelore.access import receipts
from forelore.context import Context
from forelore.errors import ForeloreError
from forelore.store import erasure, links, memories, meta
from forelore.store.database import Database
from forelore.store.engines import backups_of, migrated_copy
from forelore.store.erasure import Held, Tombstone
from forelore.store.limited import Limited
from forelore.store.migrations import is_outdated
from forelore.store.sqlite import SQLite, open_either

_SCRUBBED = "scrubbed"


@dataclass
class Plan:
    erased: list[Tombstone]
    other_versions: list[str]
    quoting: list[str]
    sources: list[str]
    """The files and commits that the passages among them were read from."""


@dataclass
class Reach:
    backups: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)
    """What another try may yet reach."""
    beyond: list[str] = field(default_factory=list)


def held_anywhere(ctx: Context, record_id: str) -> Held | None:
    """After a restore, or the deletion of its workspace, only a backup may have it."""
    for db in _stores(ctx):
        with suppress(ForeloreError):
            if found := erasure.held(db, record_id):
                return found
    return None


def is_foreign(ctx: Context, record_id: str) -> bool:
    """A backup may show it in the caller's workspace, though it has since moved out of reach."""
    own, anywhere = (
        bool(erasure.held(db, record_id) or erasure.tombstone(db, record_id))
        for db in (ctx.db, ctx.db.unlimited)
    )
    return anywhere and not own


def plan(ctx: Context, first: Tombstone, texts: list[str]) -> Plan:
    """A backup may hold copies that the store does not, and a copy may have copies elsewhere."""
    erased, count = [first], 0
    while count < len(erased):
        count = len(erased)
        for db in _stores(ctx):
            with _skipped_if_unreadable(ctx, db):
                erased = erasure.with_copies(db, erased)
    erased = [one for one in erased if not is_foreign(ctx, one.id)]
    ids = {one.id for one in erased}
    quoting: set[str] = set()
    for db in _stores(ctx):
        with _skipped_if_unreadable(ctx, db):
            # What is erased already, and only waits to be cleared from a backup, is not named.
            found = erasure.quoting(db, texts) if texts else set()
            quoting |= found - {one.id for one in erasure.tombstones_among(ctx.db, found)}
    versions = memories.by_ids(ctx.db, links.chain_of(ctx.db, ids) - ids).values()
    passages = memories.by_ids(ctx.db, [one.id for one in erased if one.origin]).values()
    return Plan(
        erased,
        sorted(stored.id for stored in versions),
        sorted(one for one in quoting - ids if not is_foreign(ctx, one)),
        sorted({stored.row["citation"] or "another program's database" for stored in passages}),
    )


def carry_out(ctx: Context, planned: Plan) -> list[str]:
    """Returns the ids, with those of copies that were made since the plan."""
    with ctx.db.write():
        erased = planned.erased
        if not erasure.tombstone(ctx.db, erased[0].id):
            clock = meta.tick(ctx.db)
            erased = [one._replace(clock=clock) for one in erased]
        erased = erasure.with_copies(ctx.db, erased)
        known = set(erasure.tombstones_among(ctx.db, [one.id for one in erased]))
        new = [one for one in erased if one not in known]
        here = {one.id: found for one in new if (found := erasure.held(ctx.db, one.id))}
        # A passage of knowledge has no row, and gets a receipt all the same.
        here |= {one.id: Held(one.workspace_id, []) for one in new if one.id.startswith("kno_")}
        # A link that quotes it may lead out of the caller's workspaces.
        erasure.bury(ctx.db.unlimited, new)
        for workspace_id in sorted({found.workspace_id for found in here.values()}):
            targets = [one for one, found in here.items() if found.workspace_id == workspace_id]
            receipts.record(ctx, "secure_erase", workspace_id, targets=targets)
    return [one.id for one in erased]


def scrub_is_due(ctx: Context) -> bool:
    """Also when an earlier one was killed, or did not reach everything."""
    return bool(erasure.tombstones(ctx.db, int(meta.get(ctx.db, _SCRUBBED) or 0)))


def scrub(ctx: Context, reach: Reach) -> None:
    """Clear erased text from the store's files and its backups."""
    counter, missed = meta.counter(ctx.db), len(reach.missed)
    try:
        left = ctx.whole_store.scrub()
    except ForeloreError as error:
        left = [f"the store's free space: {error}"]
    (reach.missed if ctx.db.engine == "sqlite" else reach.beyond).extend(left)
    tombstones = erasure.tombstones(ctx.db)
    if isinstance(ctx.db, SQLite):
        drafts = *atomic.leftovers(ctx.db.path), *ctx.db.backup_dir.glob(f"{atomic.DRAFTS}*")
        reach.missed += remove_drafts(drafts)
    for path in known_backups(ctx):
        reach.missed += remove_drafts(atomic.leftovers(path))
        try:
            if not path.is_file():
                reach.beyond.append(f"the backup {path}, if it was moved rather than deleted")
                continue
            with closing(open_either(path, ctx.settings.db_key)) as backup:
                # A backup that was cut short, by a release that allowed it, has no tables.
                if backup.tables():
                    reach.missed += erasure.carry_over(backup, tombstones)
            reach.backups.append(str(path))
        except ForeloreError as error:
            reach.missed.append(f"the backup {path}: {error}")
    if len(reach.missed) == missed:
        with suppress(ForeloreError):
            meta.put(ctx.db, _SCRUBBED, str(counter))


def remove_drafts(drafts: Iterable[Path]) -> list[str]:
    return [f"the unfinished file {path}" for path in atomic.remove(drafts)]


def known_backups(ctx: Context) -> list[Path]:
    """All that an erasure has to reach, whole or not."""
    return [] if ctx.settings.db == ":memory:" else backups_of(ctx.db.unlimited)


def _stores(ctx: Context) -> Iterator[Database]:
    yield ctx.db
    for path in (path for path in known_backups(ctx) if path.is_file()):
        with closing(open_either(path, ctx.settings.db_key)) as backup:
            if backup.is_readable() and "tombstones" in backup.tables():
                if (within := ctx.db.workspace_ids) is None:
                    yield backup
                    continue
                # The limit is written for the latest format.
                with closing(migrated_copy(backup) if is_outdated(backup) else backup) as latest:
                    yield Limited(latest, within)


@contextmanager
def _skipped_if_unreadable(ctx: Context, db: Database) -> Iterator[None]:
    """The scrub reports such a backup."""
    try:
        yield
    except ForeloreError:
        if db is ctx.db:
            raise
