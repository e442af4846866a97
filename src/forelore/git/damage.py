"""Damage to a cache shows only when its page is read, so the work in hand has to start again."""

import functools
import json
import zlib
from collections.abc import Callable
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

from forelore.errors import UnavailableError

P = ParamSpec("P")
T = TypeVar("T")

UNREADABLE = (json.JSONDecodeError, UnicodeDecodeError, zlib.error)
"""SQLite does not check the bytes of a value, so damage may show only when one is decoded."""

_MOST_RUNS = 4
_resets: ContextVar[list[bool] | None] = ContextVar("resets", default=None)


def was_reset() -> UnavailableError:
    """The error to raise once a damaged cache is deleted. `rebuilding` hears of it regardless."""
    if (resets := _resets.get()) is not None:
        resets.append(True)
    return UnavailableError("A cache was damaged and has been reset. Try again.")


def rebuilding(work: Callable[P, T]) -> Callable[P, T]:
    """For work that is safe to repeat. It is, even if it has answered without the cache."""

    @functools.wraps(work)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        for _ in range(_MOST_RUNS - 1):
            resets: list[bool] = []
            token = _resets.set(resets)
            try:
                result = work(*args, **kwargs)
                if not resets:
                    return result
            except UnavailableError:
                if not resets:
                    raise
            finally:
                _resets.reset(token)
        return work(*args, **kwargs)

    return run
