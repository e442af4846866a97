"""Backing up, restoring and encrypting a SQLite store."""

import os
import shutil
import time
from contextlib import closing, suppress
from pathlib import Path

from typing_extensions import TypedDict

from forelore.context import Context
from forelore.errors import NotFoundError, UnavailableError, ValidationError
from forelore.memory import receipts
from forelore.memory.scope import require_whole_store
from forelore.operation import operation
from forelore.settings import write_private
from forelore.store import erasure, meta, tokens, workspaces
from forelore.store.migrations import migrate
from forelore.store.sqlite import SQLite

_ELSEWHERE = "backup:"


class Backup(TypedDict):
    path: str
    bytes: int
    created_at: float


class Backups(TypedDict):
    backups: list[Backup]


class Restored(TypedDict):
    restored_from: str
    previous: str
    """Where the store's former content was put; empty if there was none."""


class Encrypted(TypedDict):
    path: str
    key_file: str
    """The file that now holds a new key; empty if the configured key was used."""
    backups_encrypted: int
    backups_in_clear: list[str]


@operation("owner", local=True)
def backup(ctx: Context, path: str | None = None) -> Backup:
    """Write a checked copy of the store, under the same key. By default it goes beside it."""
    _file(ctx).close()
    db = ctx.db
    assert isinstance(db, SQLite)
    receipts.flush(ctx)
    target = db.back_up(ctx.path(path) if path else None)
    if path:
        # Remembered, so that a later erasure can reach it.
        with suppress(UnavailableError):
            meta.put(db, f"{_ELSEWHERE}{target.as_uri()}", str(target))
    return _describe(target)


@operation("owner", local=True)
def list_backups(ctx: Context) -> Backups:
    """List the backups that Forelore made, newest first."""
    require_whole_store(ctx, "see the store's backups")
    found = [_describe(path) for path in known_backups(ctx) if path.is_file()]
    return {"backups": sorted(found, key=lambda one: -one["created_at"])}


@operation("owner", local=True)
def restore(ctx: Context, path: str, *, confirmed: bool = False) -> Restored:
    """Replace the store's content with a backup's. The present content is backed up first.

    What has been erased or revoked since stays so.
    """
    with closing(_file(ctx)) as store:
        own = Path(path).parent == store.backup_dir
        source = Path(path) if own else ctx.path(path)
        if not source.is_file():
            raise NotFoundError(f"There is no backup at {source}.")
        if not confirmed:
            raise ValidationError("A restore replaces all that is in the store. Confirm it.")
        staged = _stage(source, store)
        try:
            previous = _replace(store, staged)
        finally:
            staged.close()
            staged.path.unlink()
    ctx.close()
    with ctx.db.write():
        for workspace in workspaces.every(ctx.db):
            receipts.record(ctx, "restore", workspace.id)
    return {"restored_from": str(source), "previous": str(previous or "")}


@operation("owner", local=True)
def encrypt(ctx: Context) -> Encrypted:
    """Encrypt a store that is in clear, and its backups. With no key configured, one is made."""
    keyed = _file(ctx)
    if not keyed.path.exists():
        raise NotFoundError(f"There is no store at {keyed.path}. 'forelore init' makes one.")
    ctx.close()
    with closing(SQLite(keyed.path, None)) as store:
        if not store.is_readable():
            raise ValidationError(f"{store.path} is encrypted already, or is not a database.")
        migrate(store)
        backups = [path for path in _backups_of(store) if path.is_file()]
        store.check_alone()
        key_file = None if keyed.key else new_key_file(ctx)
        key = ctx.settings.db_key or ""
        try:
            store.rekey(key)
        except BaseException:
            ctx.settings.save({"DB_KEY_FILE": None} if key_file else {})
            raise
    in_clear = [str(path) for path in backups if not _rekeyed(path, key)]
    shutil.rmtree(ctx.settings.cache_dir / "repos", ignore_errors=True)
    return {
        "path": str(keyed.path),
        "key_file": str(key_file or ""),
        "backups_encrypted": len(backups) - len(in_clear),
        "backups_in_clear": in_clear,
    }


def new_key_file(ctx: Context) -> Path:
    """Put an owner-only key file in the config. One that is there already is never overwritten."""
    path = ctx.settings.config_dir / "store.key"
    if not path.exists():
        write_private(path, f"{os.urandom(32).hex()}\n")
    ctx.settings.save({"DB_KEY_FILE": str(path)})
    return path


def known_backups(ctx: Context) -> list[Path]:
    db = ctx.db
    return _backups_of(db) if isinstance(db, SQLite) and ctx.settings.db != ":memory:" else []


def back_up_first(ctx: Context) -> str:
    """Before something is destroyed. Returns where the copy is, if the store is a file."""
    store = ctx.db.unlimited
    is_file = isinstance(store, SQLite) and ctx.settings.db != ":memory:"
    return str(store.back_up()) if is_file and isinstance(store, SQLite) else ""


def _backups_of(db: SQLite) -> list[Path]:
    return [
        *sorted(db.backup_dir.glob("*.db")),
        *map(Path, meta.with_prefix(db, _ELSEWHERE).values()),
    ]


def _file(ctx: Context) -> SQLite:
    """The store's file, not yet opened: it may be corrupt, or under another key."""
    require_whole_store(ctx, "work on the store's file")
    target = ctx.settings.db
    if "://" in target or target == ":memory:":
        raise ValidationError(
            "This works on a store in a file. Use export, copy or pg_dump instead."
        )
    return SQLite(Path(target).expanduser().absolute(), ctx.settings.db_key)


def _describe(path: Path) -> Backup:
    status = path.stat()
    return {"path": str(path), "bytes": status.st_size, "created_at": status.st_mtime}


def _stage(source: Path, store: SQLite) -> SQLite:
    """A checked, up-to-date copy of a backup to work on, so that the backup stays as it is."""
    with closing(SQLite(source, store.key)) as original:
        if not original.is_readable() or "forelore_migrations" not in original.tables():
            raise ValidationError(f"{source} is no Forelore backup or export, or has another key.")
        staged = SQLite(original.back_up(store.new_backup_path()), store.key)
    try:
        migrate(staged)
    except BaseException:
        staged.close()
        staged.path.unlink()
        raise
    meta.new_identity(staged)
    return staged


def _replace(store: SQLite, staged: SQLite) -> Path | None:
    previous = None
    if store.path.exists():
        try:
            previous = store.back_up()
        except UnavailableError:
            if store.is_sound():
                raise
            previous = _set_aside(store)
        else:
            with closing(SQLite(previous, store.key)) as former:
                if "tombstones" in former.tables():
                    erasure.carry_over(staged, erasure.tombstones(former))
                    for token in (one for one in tokens.find(former) if one.revoked_at):
                        tokens.put(staged, token)
                    for name, value in meta.with_prefix(former, _ELSEWHERE).items():
                        meta.put(staged, f"{_ELSEWHERE}{name}", value)
    store.overwrite_from(staged)
    store.use_wal()
    return previous


def _set_aside(store: SQLite) -> Path:
    """Keep a store that cannot be read, with its log, in case more can be rescued from it."""
    store.close()
    target = store.backup_dir / f"corrupt_{int(time.time())}.db"
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            Path(f"{store.path}{suffix}").replace(f"{target}{suffix}")
    return target


def _rekeyed(path: Path, key: str) -> bool:
    try:
        with closing(SQLite(path, None)) as copy:
            copy.rekey(key, wal=False)
    except UnavailableError:
        return False
    return True
