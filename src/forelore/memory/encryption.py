"""Encrypting a store that is in clear, with its backups."""

import os
import shutil
from contextlib import closing
from pathlib import Path

from typing_extensions import TypedDict

from forelore import atomic
from forelore.context import Context
from forelore.errors import NotFoundError, UnavailableError, ValidationError
from forelore.memory.backups import backups_of, store_file
from forelore.operation import operation
from forelore.store.migrations import migrate
from forelore.store.sqlite import SQLite, open_either


class Encrypted(TypedDict):
    path: str
    key_file: str
    """The file that now holds a new key; empty if the configured key was used."""
    backups_encrypted: int
    backups_in_clear: list[str]


@operation("owner", local=True, whole_store=True)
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
            key_file = None if ctx.settings.db_key else new_key_file(ctx)
            # The caches go first: nothing would show later that they had been left in clear.
            shutil.rmtree(ctx.settings.cache_dir / "repos", ignore_errors=True)
            try:
                store.encrypt(ctx.settings.db_key or "")
            finally:
                store.use_wal()
        left = [path for path in backups if _is_clear(path, store)]
        in_clear = [str(path) for path in left if not _encrypted(path, store.key or "")]
        drafts = [one for path in (store.path, *backups) for one in atomic.leftovers(path)]
        drafts += store.backup_dir.glob(f"{atomic.DRAFTS}*")
    if not (was_clear or left or drafts):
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
