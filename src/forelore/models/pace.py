"""Whether someone is waiting for an embedding, which decides how long an endpoint is waited for."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_BULK = ContextVar("bulk", default=False)

is_bulk = _BULK.get


@contextmanager
def in_bulk() -> Iterator[None]:
    """For this thread alone, since a server answers recalls while it fills in vectors."""
    before = _BULK.set(True)
    try:
        yield
    finally:
        _BULK.reset(before)
