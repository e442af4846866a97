"""Forelore tells a coding agent what the project already knows, before it edits."""

from forelore import telemetry
from forelore.errors import (
    BusyError,
    ForeloreError,
    NotFoundError,
    ScopeError,
    UnavailableError,
    ValidationError,
)
from forelore.version import __version__

TYPE_CHECKING = False  # Importing it from `typing` would add a fifth to a hook's time.
if TYPE_CHECKING:
    from forelore.service import MemoryService
    from forelore.service import open as open  # noqa: A004

# Without `open`, which would hide the built-in one after `from forelore import *`.
__all__ = [
    "BusyError",
    "ForeloreError",
    "MemoryService",
    "NotFoundError",
    "ScopeError",
    "UnavailableError",
    "ValidationError",
    "__version__",
]

telemetry.switch_off()


def __getattr__(name: str) -> object:
    # Hooks import this package too, and cannot afford to load every operation.
    if name in ("MemoryService", "open"):
        from forelore import service

        return getattr(service, name)
    raise AttributeError(f"module 'forelore' has no attribute {name!r}")
