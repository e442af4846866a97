"""What an operation runs with: the settings, the caller, and resources opened on first use."""

import copy
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from forelore import atomic, platforms
from forelore.errors import ForeloreError, OutageError, ScopeError, ValidationError
from forelore.records import OWNER, Caller
from forelore.settings import Settings
from forelore.store import meta
from forelore.store.database import Database, Store
from forelore.store.engines import is_remote, open_database, store_exists
from forelore.store.sqlite import SQLite

T = TypeVar("T")


class Patience:
    """The seconds that a hook may still spend waiting for a team's server, over all requests."""

    def __init__(self, seconds: float, deadline: float) -> None:
        self.seconds, self.deadline = seconds, deadline
        self.failure: OutageError | None = None
        """Why the hook's last request got no answer."""


class Context:
    """Safe to share between threads. Views for other callers share its resources."""

    def __init__(self, settings: Settings | None = None, caller: Caller = OWNER) -> None:
        self.settings = settings or Settings()
        self.caller = caller
        self.receipt_ids: Callable[[str], str] | None = None
        """For a request that may come twice: an action's next id, which is the same both times."""
        self.token_counter: Callable[[str], int] | None = None
        self.patience: Patience | None = None
        self._own: Context | None = None
        """For a joined server's context, that of the user's own store."""
        self._resources: dict[object, Any] = {}
        self._locks: dict[object, threading.Lock] = {}

    def acting_as(self, caller: Caller) -> Self:
        view = copy.copy(self)
        view.caller = caller
        return view

    def in_memory(self, *borrowed: "Callable[[Context], object]") -> "Context":
        """On an empty store of its own, with some resources of this one. Nothing closes it."""
        other = Context(Settings({"DB": ":memory:"}))
        other._resources = {make: self.once(make) for make in borrowed}
        other._resources[_open_database] = open_database(":memory:", None)
        return other

    def at(self, folder: Path | None) -> "Context":
        """For work on the project in `folder`: with the team's server that its repository has
        joined, or else with the user's own store. It is closed with the latter's context."""
        from forelore.membership import server_of

        own = found = self._own or self
        if folder and not own.settings.is_store_given and (url := server_of(own.settings, folder)):
            joined = Context(own.settings.joined_to(url), own.caller)
            joined._own = own
            found = own.once(_Joined).setdefault(url, joined)
        return found if found.caller == self.caller else found.acting_as(self.caller)

    def once(self, make: "Callable[[Context], T]") -> T:
        """The one result of `make` for this store. It is closed with the context, if it can be."""
        if make not in self._resources:
            with self._locks.setdefault(make, threading.Lock()):
                if make not in self._resources:
                    self._resources[make] = make(self)
        return cast("T", self._resources[make])

    @property
    def db(self) -> Database:
        """The store as far as the caller's workspaces reach."""
        store = self.once(_open_database)
        if self.caller.workspaces is None:
            return store
        from forelore.store.limited import Limited

        return Limited(store, self.caller.workspaces)

    @property
    def whole_store(self) -> Store:
        """For work on the store as such. A token that is limited to workspaces has none."""
        self.require_whole_store()
        return self.db.unlimited

    def require_whole_store(self) -> None:
        if self.caller.workspaces is not None:
            raise ScopeError("A token that is limited to workspaces may not do this.")

    @property
    def is_encrypted(self) -> bool:
        store = self.db.unlimited
        return isinstance(store, SQLite) and store.key is not None

    @property
    def machine(self) -> str:
        """Paths mean something on one machine only. A SQLite file never serves another one."""
        if "://" not in self.settings.db:
            return ""
        import socket

        if not platforms.IS_MAC:
            return socket.gethostname()
        # A Mac takes another name in each network that it joins, so the first one is kept.
        file = self.settings.data_dir / "machine"
        with suppress(OSError, ValueError):
            return file.read_text(encoding="utf-8")
        with suppress(ForeloreError):
            atomic.write(file, socket.gethostname(), replace=False)
        return socket.gethostname()

    @property
    def has_store(self) -> bool:
        """False until something is written, so that a mere look need not create a store."""
        return store_exists(self.settings.db)

    @property
    def remote(self) -> bool:
        """Whether a team's server holds the store, so that only the backend reaches it."""
        return is_remote(self.settings.db)

    @property
    def cache_key(self) -> str | None:
        """The raw key of the repository caches, which are encrypted whenever the store is."""
        return self.once(_cache_key)

    def path(self, given: str | Path) -> Path:
        """Resolve a path that the caller named, within the roots that the caller may read."""
        try:
            path = Path(given).expanduser().resolve()
            path.exists()
        except (OSError, RuntimeError, ValueError) as error:
            raise ValidationError(f"{str(given)[:200]!r} is not a usable path.") from error
        if not self.caller.is_in_roots(path):
            raise ScopeError(
                f"{given} is outside the folders that this server may read. "
                "Add it with --root or FORELORE_ROOTS."
            )
        if not self.may_read(path):
            raise ScopeError(
                f"{given} is, or holds, a project of another workspace. If it is not, the store's "
                "owner can run there: forelore workspace map NAME"
            )
        return path

    def may_read(self, path: Path) -> bool:
        """A project's files belong to the workspace that it is routed to."""
        if not self.caller.is_in_roots(path):
            return False
        if self.caller.workspaces is None:
            return True
        from forelore.ownership import owners_of
        from forelore.store.repos import is_within

        db = self.db
        return all(is_within(db, repo) for repo in owners_of(db.unlimited, path, self.machine))

    def refresh(self, now: SQLite) -> None:
        """Forget what was known of the store's former content. Other threads may be inside a
        transaction, which belongs to the store object, so that stays if it can serve `now`."""
        store = self._resources.get(_open_database)
        usable = type(store) is SQLite and store.key == now.key
        self._release(keep=_open_database if usable else None)

    def close(self) -> None:
        self._release()

    def _release(self, keep: object = None) -> None:
        for make, resource in reversed(self._resources.copy().items()):
            if make is not keep:
                self._resources.pop(make, None)
            if hasattr(resource, "close"):
                resource.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Joined(dict[str, Context]):
    def __init__(self, _: Context) -> None:
        super().__init__()

    def close(self) -> None:
        for ctx in self.values():
            ctx.close()


def _open_database(ctx: Context) -> Store:
    settings = ctx.settings
    settings.reread_key()
    return open_database(settings.db, settings.db_key, or_clear=not settings.is_key_given)


def _cache_key(ctx: Context) -> str | None:
    if ctx.remote or ctx.settings.db_key is None:
        return None
    return meta.get(ctx.db, "cache_key")
