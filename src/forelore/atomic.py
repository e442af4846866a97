"""Writing a file so that it appears whole or not at all, whatever fails or is killed."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from forelore import platforms
from forelore.errors import UnavailableError, ValidationError

PRIVATE, SHARED = 0o600, 0o666
"""The umask applies to both."""
DRAFTS = ".*.part"
"""What a process that was killed may have left in a folder."""
_NAME = 40
"""A long name would leave no room for more."""
_PAUSES = (0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)
_FAR = 2**31 - 2


@contextmanager
def scratch(beside: Path, mode: int = PRIVATE) -> Iterator[Path]:
    """An empty file that is gone afterwards, with the logs that SQLite may have given it."""
    path = beside.with_name(f".{beside.name[:_NAME]}.{os.urandom(4).hex()}.part")
    try:
        path.parent.mkdir(mode=0o700 if mode == PRIVATE else 0o777, parents=True, exist_ok=True)
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))
        yield path
    except OSError as error:
        raise UnavailableError(f"Cannot write {beside}: {error.strerror or error}.") from error
    finally:
        remove(Path(f"{path}{suffix}") for suffix in ("", "-journal", "-wal", "-shm"))


@contextmanager
def draft(
    path: Path, *, mode: int = PRIVATE, replace: bool = True, durable: bool = True
) -> Iterator[Path]:
    """An empty file to fill, which becomes `path` if the block ends well.

    A cache need not be `durable`, which waits for the disk.
    """
    if not replace and os.path.lexists(path):
        raise ValidationError(f"{path} exists already. Choose another name.")
    with scratch(path, mode) as unfinished:
        yield unfinished
        if durable:
            _flush(unfinished, os.O_RDWR)
        if not replace and os.path.lexists(path):
            raise ValidationError(f"{path} has just been made by another process.")
        _once_free(lambda: unfinished.replace(path))
    if durable:
        with suppress(OSError):  # Windows and some network drives cannot flush a folder.
            _flush(path.parent, os.O_RDONLY)


def write(
    path: Path,
    content: str | bytes,
    *,
    mode: int = PRIVATE,
    replace: bool = True,
    durable: bool = True,
) -> None:
    with draft(path, mode=mode, replace=replace, durable=durable) as unfinished:
        unfinished.write_bytes(content.encode() if isinstance(content, str) else content)


def rewrite(path: Path, content: str | bytes, *, mode: int = PRIVATE) -> None:
    """For a file of the user's: it keeps its mode, and a link to it stays a link."""
    path = Path(os.path.realpath(path))
    with draft(path, mode=mode) as unfinished:
        unfinished.write_bytes(content.encode() if isinstance(content, str) else content)
        with suppress(FileNotFoundError):
            unfinished.chmod(path.stat().st_mode & 0o7777)


def append(path: Path, data: bytes) -> None:
    """In one piece, among the appends of other processes."""
    with path.open("ab", buffering=0) as file, _turn_at(file.fileno()):
        file.write(data)


def leftovers(path: Path) -> list[Path]:
    """What killed writers of a file have left beside it."""
    found = path.parent.glob(f"{DRAFTS}*")
    return [one for one in found if one.name.startswith(f".{path.name[:_NAME]}.")]


def remove(paths: Iterable[Path]) -> list[str]:
    """Returns those that could not be removed."""
    left = []
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except OSError:
            left.append(str(path))
    return left


@contextmanager
def create(path: Path) -> Iterator[BinaryIO]:
    """A new private file to stream into. On Linux it has no name until it is whole, so that not
    even a kill leaves a draft."""
    with ExitStack() as stack:
        try:
            folder = os.open(path.parent, os.O_RDONLY)
            stack.callback(os.close, folder)
            Path("/proc/self/fd").stat()
            handle = os.open(".", getattr(os, "O_TMPFILE") | os.O_WRONLY, PRIVATE, dir_fd=folder)  # noqa: B009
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


def _once_free(step: Callable[[], object]) -> None:
    """Windows refuses while a reader or a virus scanner has the file, which is seldom for long."""
    for pause in _PAUSES if platforms.IS_WINDOWS else ():
        with suppress(PermissionError):
            step()
            return
        time.sleep(pause)
    step()


@contextmanager
def _turn_at(handle: int) -> Iterator[None]:
    """Windows appends by seeking and then writing. Its locks stop readers too, so the byte that is
    locked lies far past the end."""
    if sys.platform == "win32":
        import msvcrt

        os.lseek(handle, _FAR, os.SEEK_SET)
        _once_free(lambda: msvcrt.locking(handle, msvcrt.LK_NBLCK, 1))
        try:
            yield
        finally:
            os.lseek(handle, _FAR, os.SEEK_SET)
            msvcrt.locking(handle, msvcrt.LK_UNLCK, 1)
    else:
        yield


def _flush(path: Path, flags: int) -> None:
    handle = os.open(path, flags)
    try:
        os.fsync(handle)
        if sys.platform == "darwin":
            import fcntl

            # There, fsync leaves it in the drive's cache. Network drives lack this call.
            with suppress(OSError):
                fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
    finally:
        os.close(handle)
