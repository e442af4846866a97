"""What a server reads while its agent works: each checkout's history, and its knowledge.

Indexing stands still while a hook is answered. They share the interpreter's lock, and a hook would
otherwise wait its turn after each of its many system calls.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from forelore.errors import ForeloreError

if TYPE_CHECKING:
    from forelore.context import Context
    from forelore.git.checkout import Checkout
    from forelore.knowledge.views import View

_HISTORY_SECONDS = 120
_INDEX_SECONDS = 600
_EMBEDDING_TURN = 5.0
"""After so many seconds, text that is still to be read has its turn."""
_MARGIN = 0.03
"""Before and after a hook's answer, while its request and its reply are under way."""


class Background:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[Path, Context] = {}
        self._is_working = False
        self._histories: set[Path] = set()
        self._embedded: dict[Path, View] = {}
        """By checkout, the view whose vectors were last made."""
        self._hooks = 0
        self._still_until = 0.0

    def follow(self, ctx: "Context", checkout: "Checkout") -> None:
        with self._lock:
            if checkout.root not in self._histories:
                self._histories.add(checkout.root)
                threading.Thread(target=_read_history, args=(ctx, checkout), daemon=True).start()
            self._waiting.setdefault(checkout.root, ctx)
            if not self._is_working:
                self._is_working = True
                threading.Thread(target=self._work, daemon=True).start()

    def follow_open(self, ctx: "Context") -> None:
        """The checkouts that were searched and are not fully indexed, for hosts without hooks."""
        from forelore.knowledge.shelf import open_shelves

        for shelf in open_shelves(ctx):
            _, view = shelf.kept.get("view", (None, None))
            if view and (not view.is_complete or self._lacks_vectors(ctx, view)):
                self.follow(ctx, view.checkout)

    def make_way(self) -> None:
        self._still_until = time.monotonic() + _MARGIN

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            self._hooks += 1
        try:
            yield
        finally:
            self.make_way()
            with self._lock:
                self._hooks -= 1

    def _pause(self) -> None:
        while self._hooks or time.monotonic() < self._still_until:
            time.sleep(_MARGIN)

    def _work(self) -> None:
        try:
            while True:
                self._pause()
                with self._lock:
                    if not self._waiting:
                        self._is_working = False
                        return
                    ctx = self._waiting.pop(root := next(iter(self._waiting)))
                with suppress(ForeloreError):
                    self._index(ctx, root)
        except BaseException:
            self._is_working = False
            raise

    def _index(self, ctx: "Context", root: Path) -> None:
        from forelore.git.checkout import open_checkout
        from forelore.knowledge.index import Indexer

        indexer = Indexer(ctx, open_checkout(root, need_git=False), pause=self._pause)
        # After each hook it starts afresh, since HEAD may have moved.
        view = indexer.run(_INDEX_SECONDS, lambda _: root in self._waiting)
        if view.is_complete and self._lacks_vectors(ctx, view):
            self._embed(ctx, view)

    def _lacks_vectors(self, ctx: "Context", view: "View") -> bool:
        """Hooks go by text, so the model is loaded only once a search has needed it."""
        from forelore.search.index import models

        is_wanted = models(ctx).was_needed and bool(models(ctx).embedding.name)
        return is_wanted and self._embedded.get(view.checkout.root) is not view

    def _embed(self, ctx: "Context", view: "View") -> None:
        from forelore.knowledge.vectors import backfill
        from forelore.search.index import models

        def goes_on() -> bool:
            self._pause()
            return time.monotonic() < until

        embedder, until = models(ctx).embedder(download=True), time.monotonic() + _EMBEDDING_TURN
        if embedder and backfill(ctx, view, threads=1, goes_on=goes_on) and not goes_on():
            self.follow(ctx, view.checkout)
        else:
            self._embedded[view.checkout.root] = view


def _read_history(ctx: "Context", checkout: "Checkout") -> None:
    """Once for each, so that a fresh clone is known in full by the time a file is opened."""
    from forelore.impact.history.index import read_history

    with suppress(ForeloreError):
        read_history(ctx, checkout, seconds=_HISTORY_SECONDS)
