"""The shared folder: `DEVICE/NUMBER-RANDOM.sync`.

A device adds and compacts files only under its own name. It rewrites another's only to take out
what was erased or made secret.
"""

import os
import re
import socket
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from forelore import atomic
from forelore.errors import UnavailableError
from forelore.sync import envelope
from forelore.sync.envelope import UnreadableError, UntriedError
from forelore.sync.state import State

_NUMBERED = re.compile(r"(device-\w+)/(\d{6,12})-\w{8}\.sync")
_FILE_BYTES = 4 * 2**20


def new_device() -> str:
    return f"device-{os.urandom(6).hex()}"


def listing(folder: Path) -> dict[str, list[int]]:
    """Each sync file's size and time, in the order written."""
    found = {}
    with _reaching(folder):
        for device in (path for path in folder.iterdir() if path.name.startswith("device-")):
            for path in device.glob("[!.]*.sync*"):
                # Its device may be compacting just now.
                with suppress(FileNotFoundError):
                    if path.is_file() and not path.is_symlink():
                        found[f"{device.name}/{path.name}"] = _stamp(path)
    return dict(sorted(found.items()))


def every_file(folder: Path) -> list[str]:
    """Also what is never read: drafts, and what a sync client copied or keeps as old versions."""
    with _reaching(folder):
        paths = [*folder.glob("*device-*/*"), *folder.glob("*/*device-*/*")]
        return sorted(
            path.relative_to(folder).as_posix()
            for path in paths
            if (".sync" in path.name or is_draft(path.name))
            and path.is_file()
            and not path.is_symlink()
        )


def bodies(state: State, names: list[str] | None = None) -> Iterator[dict[str, Any]]:
    """Whatever can be read, of these files or else of all."""
    with suppress(UnavailableError):
        for name in every_file(Path(state.folder)) if names is None else names:
            with suppress(UnreadableError):
                yield read(state, name)


def number(name: str) -> int:
    """0 for a copy that a sync client made."""
    return int(match[2]) if (match := _NUMBERED.fullmatch(name)) else 0


def numbers(state: State, names: Iterable[str]) -> dict[str, set[int]]:
    """The numbers that each device's files have, or stand in for."""
    found: dict[str, set[int]] = {}
    for match in filter(None, map(_NUMBERED.fullmatch, names)):
        first, last, _ = state.spans.get(match[0], (1, 0, 0))
        found.setdefault(match[1], set()).update([int(match[2])], range(first, last + 1))
    return found


def device_of(name: str) -> str:
    return name.partition("/")[0]


def is_own(state: State, name: str) -> bool:
    return device_of(name) == state.device


def is_draft(name: str) -> bool:
    return re.search(r"(?:^|/)\.[^/]*\.part\b[^/]*$", name) is not None


def read(state: State, name: str) -> dict[str, Any]:
    try:
        with Path(state.folder, name).open("rb") as file:
            data = file.read(envelope.LARGEST_FILE + 1)
    except OSError as error:
        raise UntriedError(f"cannot be read: {error.strerror}") from error
    if len(data) > envelope.LARGEST_FILE:
        raise UnreadableError(f"is over the limit of {envelope.LARGEST_FILE // 2**20} MB")
    return envelope.unseal(state.key, data)


def next_number(state: State) -> int:
    return max(numbers(state, state.files).get(state.device, {0})) + 1


def append(state: State, workspace: str, records: list[Any], **more: Any) -> str:
    # The random part keeps two copies of one home from ever writing the same file.
    name = f"{state.device}/{next_number(state):06d}-{os.urandom(4).hex()}.sync"
    write(state, name, content(state, name, workspace, records) | more)
    return name


def batches(records: Iterable[Any]) -> Iterator[list[Any]]:
    """As many as go in a file."""
    batch: list[Any] = []
    size = 0
    for record in records:
        batch.append(record)
        size += 1000 + len(record.get("content", "")) + len(record.get("summary", ""))
        if size > _FILE_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def content(state: State, name: str, workspace: str, records: list[Any]) -> dict[str, Any]:
    return {
        "name": name,
        "device": state.device,
        "device_name": socket.gethostname(),
        "written_at": time.time(),
        "workspace": workspace,
        "records": records,
        "cleaned": [],
    }


def write(state: State, name: str, body: dict[str, Any], *, known: bool = True) -> None:
    """A file that is not `known` has more in it than this device has merged."""
    path = Path(state.folder, name)
    with _reaching(path.parent):
        path.parent.mkdir(exist_ok=True)
        atomic.write(path, envelope.seal(state.key, body), mode=atomic.SHARED)
        if known:
            state.files[name] = _stamp(path)


def remove(state: State, name: str) -> None:
    path = Path(state.folder, name)
    with _reaching(path.parent):
        path.unlink(missing_ok=True)
    state.files.pop(name, None)
    state.spans.pop(name, None)


def remove_own_drafts(state: State) -> None:
    for path in Path(state.folder, state.device).glob(atomic.DRAFTS):
        remove(state, f"{state.device}/{path.name}")


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


@contextmanager
def _reaching(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(f"Cannot use the sync folder {folder}: {error.strerror}.") from error
