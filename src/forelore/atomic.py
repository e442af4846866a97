"""Writing a file so that it appears whole or not at all, whatever fails or is killed."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from forelore.errors import UnavailableError, ValidationError

PRIVATE, SHARED = 0o600, 0o666
"""The umask applies to both."""
DRAFTS = ".*.part"
"""What a process that was killed may have left in a folder."""


@contextmanager
def draft(
    path: Path, *, mode: int = PRIVATE, replace: bool = True, durable: bool = True
) -> Iterator[Path]:
    """An empty file to fill, which becomes `path` if the block ends well.

    A cache need not be `durable`, which waits for the disk.
    """
    # A long name leaves no room for more, and the draft only has to be unique.
    unfinished = path.with_name(f".{path.name[:40]}.{os.urandom(4).hex()}.part")
    try:
        if not replace and os.path.lexists(path):
            raise ValidationError(f"{path} exists already. Choose another name.")
        os.close(os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))
        yield unfinished
        if durable:
            _flush(unfinished, os.O_RDWR)
        unfinished.replace(path)
    except OSError as error:
        raise UnavailableError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            unfinished.unlink()
    if durable:
        with suppress(OSError):  # Windows and some network drives cannot flush a folder.
            _flush(path.parent, os.O_RDONLY)


def write(path: Path, content: str | bytes, *, mode: int = PRIVATE, durable: bool = True) -> None:
    with draft(path, mode=mode, durable=durable) as unfinished:
        unfinished.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def create(path: Path) -> Iterator[BinaryIO]:
    """A new private file to stream into. On Linux it has no name until it is whole, so that not
    even a kill leaves a draft."""
    with ExitStack() as stack:
        try:
            folder = os.open(path.parent, os.O_RDONLY)
            stack.callback(os.close, folder)
            Path("/proc/self/fd").stat()
            handle = os.open(".", os.O_TMPFILE | os.O_WRONLY, PRIVATE, dir_fd=folder)
        except (AttributeError, OSError):
            with draft(path, replace=False) as unfinished, unfinished.open("wb") as file:
                yield file
            return
        try:
            with os.fdopen(handle, "wb") as file:
                if os.path.lexists(path):
                    raise ValidationError(f"{path} exists already. Choose another name.")
                yield file
                file.flush()
                os.fsync(handle)
                os.link(f"/proc/self/fd/{handle}", path.name, dst_dir_fd=folder)
        except OSError as error:
            raise UnavailableError(f"Cannot write {path}: {error.strerror or error}.") from error
        with suppress(OSError):
            os.fsync(folder)


def _flush(path: Path, flags: int) -> None:
    handle = os.open(path, flags)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
