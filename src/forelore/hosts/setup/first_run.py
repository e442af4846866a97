"""The first run: a private config, a key and a store."""

from typing_extensions import TypedDict

from forelore import adapters, atomic
from forelore.admin.backups import new_key_file
from forelore.context import Context
from forelore.store import captured
from forelore.store.engines import store_label

_CONFIG = """\
# Forelore's settings. A variable in the environment, such as FORELORE_DB for db, comes first.
"""


class SetUp(TypedDict):
    config_file: str
    config_created: bool
    store: str
    store_created: bool
    encrypted: bool
    key_file: str
    hosts: list[str]
    """Those that seem to be installed."""


def set_up(ctx: Context, *, encryption: bool) -> SetUp:
    """Whatever exists already is kept as it is."""
    settings = ctx.settings
    new_config, new_store = not settings.config_file.exists(), not ctx.has_store
    if new_config:
        atomic.write(settings.config_file, _CONFIG)
    # What is captured stays on this machine, and needs a key here even where the store does not.
    if (new_store or "://" in settings.db) and encryption and settings.db_key is None:
        new_key_file(ctx)
    _ = ctx.remote or ctx.db
    if "://" in settings.db or ctx.is_encrypted:
        captured.encrypt(settings)
    encrypted = not ctx.remote and ctx.is_encrypted
    from_file = encrypted and not settings.get("DB_KEY")
    return {
        "config_file": str(settings.config_file),
        "config_created": new_config,
        "store": store_label(settings.db),
        "store_created": new_store,
        "encrypted": encrypted,
        "key_file": settings.get("DB_KEY_FILE") if from_file else "",
        "hosts": list(filter(adapters.is_installed, adapters.CONNECTABLE)),
    }
