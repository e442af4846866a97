"""The store as a file: backing it up, restoring it and encrypting it."""

import os
import shutil
import time
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from typing_extensions import TypedDict

from forelore import atomic
from forelore.access import receipts
from forelore.context import Context
from forelore.errors import NotFoundError, UnavailableError, ValidationError
from forelore.limits import FilePath
from forelore.memory.erasure import known_backups
from forelore.operation import operation
from forelore.store import captured, engines, erasure, meta, repos, tokens, workspaces
from forelore.store.database import Store
from forelore.store.engines import BACKUP_ELSEWHERE, backups_of, open_database
from forelore.store.migrations import is_outdated, migrate
from forelore.store.receipts import chains
from forelore.store.sqlite import SQLite, open_either
from forelore.text import new_id

_SET_ASIDE = "corrupt_"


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


@operation("owner", reads_files=True, whole_store=True)
def backup(ctx: Context, path: FilePath | None = None) -> Backup:
    """Write a checked copy of the store, under the same key. By default it goes beside it."""
    store_file(ctx).close()
    store = ctx.whole_store
    assert isinstance(store, SQLite)
    receipts.flush(ctx)
    if not path:
        return _describe(store.back_up())
    if not (target := ctx.path(path)).exists():
        # First, so that an erasure also finds what a kill leaves of it.
        with suppress(UnavailableError):
            _remember(store, target)
        atomic.remove(atomic.leftovers(target))
    return _describe(store.back_up(target))


@operation("owner", reads_files=True, whole_store=True)
def list_backups(ctx: Context) -> Backups:
    """List the backups that Forelore made, newest first."""
    found = [_describe(path) for path in known_backups(ctx) if _is_restorable(ctx, path)]
    return {"backups": sorted(found, key=lambda one: -one["created_at"])}


@operation("owner", reads_files=True, whole_store=True)
def restore(ctx: Context, path: FilePath, *, confirmed: bool = False) -> Restored:
    """Replace the store's content with a backup's. The present content is backed up first.

    What has been erased or revoked since stays so, and tokens that were issued since still work.
    """
    with closing(store_file(ctx)) as store:
        own = Path(path).parent == store.backup_dir
        source = Path(path) if own else ctx.path(path)
        if not source.is_file():
            raise NotFoundError(f"There is no backup at {source}.")
        if not confirmed:
            raise ValidationError("A restore replaces all that is in the store. Confirm it.")
        with (
            atomic.scratch(store.new_backup_path()) as scratch,
            closing(_stage(source, scratch, store.key)) as staged,
        ):
            previous = _replace(store, staged)
    ctx.refresh(store)
    with ctx.db.write():
        for workspace in workspaces.every(ctx.db):
            receipts.record(ctx, "restore", workspace.id)
    return {"restored_from": str(source), "previous": str(previous or "")}


def back_up_first(ctx: Context) -> str:
    """Before something is destroyed. Returns where the copy is."""
    store = ctx.db.unlimited
    if isinstance(store, SQLite):
        return "" if ctx.settings.db == ":memory:" else str(store.back_up())
    # `forelore copy` makes a store on PostgreSQL of it again.
    target = ctx.settings.data_dir / "backups" / f"{new_id('backup')}.db"
    with (
        atomic.draft(target) as draft,
        closing(open_database(str(draft), ctx.settings.db_key)) as copy,
    ):
        engines.copy_all(store, copy)
    _remember(store, target)
    return str(target)


def store_file(ctx: Context) -> SQLite:
    """It may be corrupt, under another key, or not there."""
    target = ctx.settings.db
    if "://" in target or target == ":memory:":
        raise ValidationError(
            "This works on a store in a file. Use export, copy or pg_dump instead."
        )
    return open_either(Path(target).expanduser().absolute(), ctx.settings.db_key)


@operation("owner", reads_files=True, whole_store=True)
def encrypt(ctx: Context) -> Encrypted:
    """Encrypt a store that is in clear, and its backups. With no key configured, one is made.

    If it is cut short, running it again finishes it.
    """
    if ctx.caller.roots is not None:
        # Its other requests would go on with the file that is being replaced.
        raise ValidationError("Stop the server, and run 'forelore encrypt' on its machine.")
    ctx.close()
    with closing(store_file(ctx)) as store:
        if not store.path.exists():
            raise NotFoundError(f"There is no store at {store.path}. 'forelore init' makes one.")
        if not store.is_readable():
            raise ValidationError(f"{store.path} is under another key, or is not a database.")
        migrate(store)
        backups = [path for path in backups_of(store) if path.is_file()]
        key_file, was_clear = None, store.key is None
        if was_clear:
            store.check_alone()
            captured.check_alone(ctx.settings)
            key_file = None if ctx.settings.db_key else new_key_file(ctx)
            # The caches go first: nothing would show later that they had been left in clear.
            shutil.rmtree(ctx.settings.cache_dir / "repos", ignore_errors=True)
            try:
                store.encrypt(ctx.settings.db_key or "", wal=True)
            finally:
                store.use_wal()
        left = [path for path in backups if _is_clear(path, store)]
        in_clear = [str(path) for path in left if not _encrypted(path, store.key or "")]
        drafts = [one for path in (store.path, *backups) for one in atomic.leftovers(path)]
        drafts += store.backup_dir.glob(f"{atomic.DRAFTS}*")
    if not (captured.encrypt(ctx.settings) or was_clear or left or drafts):
        raise ValidationError(f"{store.path} is encrypted already.")
    return {
        "path": str(store.path),
        "key_file": str(key_file or ""),
        "backups_encrypted": len(left) - len(in_clear),
        "backups_in_clear": in_clear + atomic.remove(drafts),
    }


def new_key_file(ctx: Context) -> Path:
    """Put an owner-only key file in the config. One that is there already is never overwritten."""
    path = ctx.settings.config_dir / "store.key"
    if not path.exists():
        atomic.write(path, f"{os.urandom(32).hex()}\n", replace=False)
    ctx.settings.save({"DB_KEY_FILE": str(path)})
    return path


def _remember(store: Store, backup: Path) -> None:
    meta.put(store, f"{BACKUP_ELSEWHERE}{backup.as_uri()}", str(backup))


def _describe(path: Path) -> Backup:
    status = path.stat()
    return {"path": str(path), "bytes": status.st_size, "created_at": status.st_mtime}


def _is_restorable(ctx: Context, path: Path) -> bool:
    if not path.is_file() or path.name.startswith(_SET_ASIDE):
        return False
    with closing(open_either(path, ctx.settings.db_key)) as copy:
        return _is_whole(copy)


def _is_whole(copy: SQLite) -> bool:
    """Backups of the first format could be cut short. An erasure then made an empty store of one,
    which has a tombstone of that format, without a clock, but no receipt."""
    if not copy.is_readable() or "forelore_migrations" not in copy.tables():
        return False
    return bool(chains(copy)) or all(one.clock for one in erasure.tombstones(copy))


def _stage(source: Path, scratch: Path, key: str | None) -> SQLite:
    """A checked, up-to-date copy of a backup to work on, so that the backup stays as it is."""
    with closing(open_either(source, key)) as original:
        if not _is_whole(original):
            raise ValidationError(
                f"{source} is no Forelore backup or export, is unfinished, or has another key."
            )
        original.copy_to(scratch, key)
    staged = SQLite(scratch, key)
    with closing(staged):
        migrate(staged, back_up=False)
        meta.new_identity(staged)
    return staged


def _replace(store: SQLite, staged: SQLite) -> Path | None:
    previous = None
    if store.path.exists():
        try:
            # What is written while the copy is being made would be in neither.
            with store.write():
                previous = store.back_up()
                if "tombstones" in store.tables():
                    _carry_over(store, staged)
        except UnavailableError:
            if store.is_sound() or store.is_write_protected:
                raise
            previous = _set_aside(store)
    store.overwrite_from(staged)
    store.use_wal()
    return previous


def _carry_over(store: SQLite, staged: SQLite) -> None:
    erasure.carry_over(staged, erasure.tombstones(store))
    for prefix in (BACKUP_ELSEWHERE, meta.OUTSIDE):
        for name, value in meta.with_prefix(store, prefix).items():
            meta.put(staged, f"{prefix}{name}", value)
    _keep_tokens(store, staged)
    _keep_routes(store, staged)


def _keep_tokens(store: SQLite, staged: SQLite) -> None:
    then = {token.name: token for token in tokens.find(staged)}
    for token in tokens.find(store):
        if (earlier := then.get(token.name)) and earlier.id == token.id:
            tokens.put(staged, earlier._replace(revoked_at=token.revoked_at))
        else:
            for workspace_id in token.workspace_ids or ():
                _keep_workspace(store, staged, workspace_id)
            tokens.put(staged, token._replace(id=(earlier or token).id))


def _keep_routes(store: SQLite, staged: SQLite) -> None:
    """Without them, a repository's next notes would go where other tokens read."""
    if is_outdated(store):
        return
    for repo in (one for one in repos.every(store) if one.workspace_id):
        then = repos.by_id(staged, repo.id) or repos.ensure(staged, repo.name, repo.id)
        if not then.workspace_id:
            _keep_workspace(store, staged, repo.workspace_id or "")
            repos.map_to(staged, then.id, repo.workspace_id)
            for checkout in repos.checkouts(store, repo_id=repo.id):
                repos.put_checkout(staged, checkout._replace(repo_id=then.id))
            for url in repos.remotes(store, repo.id):
                repos.add_remote(staged, then.id, url)


def _keep_workspace(store: SQLite, staged: SQLite, workspace_id: str) -> None:
    """By its id, since the backup may have another workspace under its name."""
    if (own := workspaces.by_id(store, workspace_id)) and not workspaces.by_id(staged, own.id):
        names = (own.name if n == 1 else f"{own.name}-{n}" for n in count(1))
        free = next(name for name in names if not workspaces.named(staged, name))
        workspaces.add(staged, own._replace(name=free))


def _set_aside(store: SQLite) -> Path:
    """Keep a store that cannot be read, with its log, in case more can be rescued from it."""
    store.close()
    target = store.backup_dir / f"{_SET_ASIDE}{int(time.time())}.db"
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            Path(f"{store.path}{suffix}").replace(f"{target}{suffix}")
    return target


def _is_clear(backup: Path, store: SQLite) -> bool:
    with closing(open_either(backup, store.key)) as copy:
        return copy.key is None or not copy.is_readable()


def _encrypted(backup: Path, key: str) -> bool:
    try:
        with closing(SQLite(backup, None)) as copy:
            copy.encrypt(key)
    except UnavailableError:
        return False
    return True
