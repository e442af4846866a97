"""A repository's cached history: opening it, and reading it ahead of the first question."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import apsw

from forelore import sqlite_file
from forelore.context import Context
from forelore.errors import UnavailableError
from forelore.repo.cache import discard, open_cache
from forelore.repo.checkout import Checkout
from forelore.repo.history.index import SCHEMA, Index
from forelore.repo.intents import reading


@contextmanager
def open_index(ctx: Context, checkout: Checkout) -> Iterator[Index]:
    schema = f"{SCHEMA}; {reading.SCHEMA}"
    cache = open_cache(checkout, ctx.settings.cache_dir, ctx.cache_key, "history", schema)
    path = cache.filename
    try:
        with closing(cache):
            yield Index(checkout, cache)
    except apsw.CorruptError as error:
        discard(path)
        raise UnavailableError("A cache was damaged and has been reset. Try again.") from error
    except apsw.Error as error:
        raise sqlite_file.explain(error, path) or error from error


def read_history(ctx: Context, checkout: Checkout, *, seconds: float) -> bool:
    """Read for about `seconds`, carrying on from earlier calls. True once nothing is left to read.

    Raises `UnavailableError` where git cannot give the history, as in a clone without trees.
    """
    if checkout.common_dir is None or checkout.head is None:
        return True
    deadline, reached = time.monotonic() + seconds, -1
    with open_index(ctx, checkout) as index:
        while not (history := index.load(checkout.head, deadline)).finished:
            # Where the cache cannot be written, another round would get no further.
            if time.monotonic() >= deadline or len(history.timeline) <= reached:
                return False
            reached = len(history.timeline)
    return True
