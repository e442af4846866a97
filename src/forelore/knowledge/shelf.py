"""A repository's open index, level with what the store withholds."""

import json
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from forelore.access.repositories import name_of
from forelore.backend import send
from forelore.context import Context
from forelore.errors import OutageError, StoreError, UnreachableError
from forelore.git.cache import open_in_memory
from forelore.git.checkout import Checkout
from forelore.git.damage import rebuilding
from forelore.knowledge.cache import SCHEMA, Cache, Source
from forelore.knowledge.withheld import Entry, ReadWithheld, Screen, Withheld, is_private
from forelore.store import meta

if TYPE_CHECKING:
    from forelore.knowledge.erasure import Mark

_MOST_OPEN = 16
_NAME_SECONDS = 5.0


class Shelf:
    """One for each checkout that a process is asked about."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self.repo: str = json.loads(cache.get("withheld", '[""]'))[0]
        self.checkout: Checkout | None = None
        self.kept: dict[str, Any] = {}
        """What was last worked out, so that it need not be again."""
        self._named: tuple[object, float] = None, 0.0
        self._screen = -1, Screen("", [])

    def name(self, ctx: Context, checkout: Checkout) -> None:
        """Asked again only when the store or the checkout may have changed it."""
        self.checkout, state = checkout, ctx.has_store and not ctx.remote and meta.counter(ctx.db)
        if state != self._named[0] or time.monotonic() - self._named[1] > _NAME_SECONDS:
            self.repo, self._named = name_of(ctx, checkout), (state, time.monotonic())

    def level(self, ctx: Context, told: Withheld | None = None) -> None:
        """Take out what has been withheld since, and let back in what no longer is.

        `told` has just come with another request's reply, and saves asking.
        """
        server = ctx.settings.db if ctx.remote else ""
        while True:
            stamp = self.cache.get("stamp")
            found: Any = {"stamp": self.repo, "entries": None if stamp == self.repo else []}
            if told and _follows(told, stamp):
                found, told = told, None
            elif ctx.has_store:
                found = send(ctx, ReadWithheld(self.repo, stamp))
            is_level = found["stamp"] == stamp and found["entries"] is None
            if is_level and self.cache.get("server") == server:
                return
            with self.cache.writing():
                # Or else another process has asked meanwhile, and may have heard later news.
                if self.cache.get("stamp") != stamp:
                    continue
                self.cache.put("stamp", found["stamp"])
                self.cache.put("server", server)
                removed = found["entries"] is not None and self._withhold(found["entries"])
                if found["entries"] is not None:
                    self.cache.put("has_spares", found.get("has_spares", False))
                    if not 0 < (gaps := found.get("gaps", 0)) <= self.cache.get("gaps", 0):
                        self.cache.put("suspects", "")
                    self.cache.put("gaps", gaps)
            if removed:
                self.cache.empty_log()
            return

    def screen(self) -> tuple[int, Screen]:
        """With the count of removals, which `add` takes."""
        if self._screen[0] != (removals := self.cache.get("removals", 0)):
            repo, entries = json.loads(self.cache.get("withheld", '["", []]'))
            entries += [
                ("erased", one["origin"].partition(":")[0], one["marks"])
                for some in self.suspects().values()
                for one in some
            ]
            self._screen = removals, Screen(repo, [Entry(*one) for one in entries])
        return self._screen

    @property
    def has_open_gaps(self) -> bool:
        """Whether it is still unknown what was erased by a release that kept no marks."""
        return bool(self.cache.get("gaps", 0)) and not self.cache.get("suspects")

    def suspects(self) -> "dict[str, list[Mark]]":
        """By such an erasure's id, what it is taken to be of."""
        return dict(json.loads(self.cache.get("suspects") or "{}"))

    def suspect(self, found: "dict[str, list[Mark]]") -> None:
        """They stay out also for a caller who cannot record them in the store."""
        wanted = {mark for some in found.values() for one in some for mark in one["marks"].split()}
        with self.cache.writing():
            remove(self.cache, self.cache.holding(wanted))
            self.cache.put("suspects", json.dumps(found))
            self.cache.advance("removals")

    def add(self, sources: Sequence[Source], removals: int) -> None:
        """Unless something was withheld or removed while they were read: they are read again."""
        with self.cache.writing():
            if self.cache.get("removals", 0) == removals:
                for source in sources:
                    self.cache.add(source)
                self.cache.advance()

    def _withhold(self, entries: list[Entry]) -> bool:
        cache, now = self.cache, {Entry(*one) for one in entries}
        repo, listed = json.loads(cache.get("withheld", '["", []]'))
        before = {Entry(*one) for one in listed}
        if repo == self.repo and before == now:
            return False
        added = now - before if repo == self.repo else now
        stale = cache.holding({mark for entry in added for mark in entry.marks.split()})
        if any(entry.cause == "private" for entry in added):
            pages = cache.rows("SELECT number, key FROM sources WHERE key LIKE '% %'")
            stale += [one for one, key in pages if is_private(key.partition(" ")[2], added)]
        if before - now or repo != self.repo:
            stale += [one for (one,) in cache.rows("SELECT number FROM sources WHERE is_screened")]
        remove(cache, stale)
        cache.put("withheld", json.dumps([self.repo, sorted(now)]))
        cache.advance("removals")
        return bool(stale)


def remove(cache: Cache, sources: list[int]) -> None:
    """Inside a write. What a checkout still has of them is read again."""
    if sources:
        commits = "SELECT 1 FROM sources WHERE key NOT LIKE '% %' AND number IN"
        if cache.rows(f"{commits} (SELECT value FROM json_each(?)) LIMIT 1", json.dumps(sources)):
            cache.rows("DELETE FROM walks")
        cache.remove(sources)


class _Shelves:
    def __init__(self, _: Context) -> None:
        self.open: dict[tuple[Path, Path | None, frozenset[str] | None], Shelf] = {}
        self.lock = threading.Lock()

    def close(self) -> None:
        for shelf in self.open.values():
            shelf.cache.close()


def shelf_of(ctx: Context, checkout: Checkout, told: tuple[str, Withheld] | None = None) -> Shelf:
    """Raises `ScopeError` for a checkout that the caller may not read.

    `told` is its repository's name and what is withheld there, if the store has just said so.
    """
    shelf = _opened(ctx, checkout)
    try:
        return _levelled(ctx, checkout, shelf, told)
    except OutageError as error:
        # What the server last withheld stays out. Without a word from it, anything may be erased.
        if shelf.cache.get("server") != ctx.settings.db:
            raise UnreachableError(str(error)) from error
        return shelf


def _levelled(
    ctx: Context, checkout: Checkout, shelf: Shelf, told: tuple[str, Withheld] | None
) -> Shelf:
    if told:
        shelf.checkout, shelf.repo = checkout, told[0]
    else:
        shelf.name(ctx, checkout)
    try:
        shelf.level(ctx, told[1] if told else None)
    except StoreError:
        # On a full disk the file cannot drop what is withheld, so nothing is served from it.
        repo, shelf = shelf.repo, Shelf(Cache(open_in_memory(SCHEMA)))
        shelf.checkout, shelf.repo = checkout, repo
        shelf.level(ctx)
    return shelf


def last_stamp(ctx: Context, checkout: Checkout) -> str:
    return str(_opened(ctx, checkout).cache.get("stamp"))


def _follows(told: Withheld, stamp: str) -> bool:
    """Whether it is at least as late as what the cache has heard, and tells all since then."""
    (state, _, count), (had, _, reached) = told["stamp"].partition(":"), stamp.partition(":")
    if state != had or not reached.isdecimal():
        return told["entries"] is not None
    return int(count) >= int(reached)


@rebuilding
def _opened(ctx: Context, checkout: Checkout) -> Shelf:
    ctx.path(checkout.root)
    shelves, key = ctx.once(_Shelves), (*checkout[:2], ctx.caller.workspaces)
    with shelves.lock:
        shelf = shelves.open.pop(key, None)
        if shelf is None or shelf.cache.is_gone:
            if shelf:
                shelf.cache.close()
            shelf = Shelf(Cache.of(ctx, checkout))
        # One that is dropped closes once no thread uses it.
        shelves.open = dict([*shelves.open.items(), (key, shelf)][-_MOST_OPEN:])
    return shelf


def open_shelves(ctx: Context) -> list[Shelf]:
    """Those that this process has used for such a caller, the latest first."""
    shelves = ctx.once(_Shelves).open
    return [shelf for key, shelf in list(shelves.items())[::-1] if key[2] == ctx.caller.workspaces]
