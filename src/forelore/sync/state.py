"""What this device knows of a sync folder. It is not in the store, which can be restored."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from forelore import atomic
from forelore.access.receipts import digest
from forelore.context import Context
from forelore.errors import BusyError, ForeloreError, UnavailableError
from forelore.settings import read_private
from forelore.store import meta
from forelore.store.sqlite import SQLite

VERSION = 2

_LEFT = f"{meta.OUTSIDE}left:"


@dataclass
class State:
    folder: str
    key: str
    device: str
    store: str = ""
    """The store's identity when the cursors were set."""
    workspaces: dict[str, str] = field(default_factory=dict)
    """The name that a workspace is shared under -> its id here; empty for one that is left out."""
    sent: dict[str, int] = field(default_factory=dict)
    """The change counter up to which each of them has been written to the folder."""
    files: dict[str, list[int]] = field(default_factory=dict)
    """The size and time of each file when it was read or written."""
    spans: dict[str, list[int]] = field(default_factory=dict)
    """For a compacted file: the first and last number that it replaces, and its last part's."""
    devices: dict[str, str] = field(default_factory=dict)
    """Each device's name."""
    cleaned: dict[str, list[str]] = field(default_factory=dict)
    """The erasures that each device has carried out."""
    swept: str = ""
    """A digest of all that had to leave the folder when its files were last searched for it."""
    synced_at: float | None = None
    problems: list[str] = field(default_factory=list)
    version: int = VERSION

    def start_over(self) -> None:
        """Read and send everything again. Merging is idempotent, so that only costs time."""
        self.files, self.sent = {}, {}


def load_all(ctx: Context) -> tuple[list[State], list[str]]:
    """The joined folders, and what is wrong with those whose state cannot be read."""
    states, damaged = [], []
    for path in sorted(_folder(ctx).glob("*.json")):
        try:
            states.append(_read(path))
        except ForeloreError as error:
            damaged.append(str(error))
    return states, damaged


def load(ctx: Context, folder: Path | str) -> State | None:
    path = _path(ctx, str(folder))
    return _read(path) if path.exists() else None


def save(ctx: Context, state: State) -> None:
    atomic.write(_path(ctx, state.folder), json.dumps(asdict(state) | {"version": VERSION}))


def left(ctx: Context) -> list[str]:
    """The folders that this device synced with once."""
    return [one for one in meta.with_prefix(ctx.db, _LEFT).values() if not _path(ctx, one).exists()]


def forget(ctx: Context, state: State) -> None:
    meta.put(ctx.db, f"{_LEFT}{Path(state.folder).as_uri()}", state.folder)
    _path(ctx, state.folder).unlink()


@contextmanager
def using(ctx: Context, known: State) -> Iterator[State]:
    """The state as it is now, for this process alone. It is saved if the block ends well."""
    # SQLite's lock works on every platform, and goes with a process that is killed.
    with closing(SQLite(_path(ctx, known.folder).with_suffix(".lock"), None)) as lock:
        try:
            with lock.write():
                state = load(ctx, known.folder) or known
                yield state
                save(ctx, state)
        except BusyError as error:
            raise BusyError(f"Another sync or write is still running. {error}") from error


def _read(path: Path) -> State:
    try:
        return State(**json.loads(read_private(path)))
    except (json.JSONDecodeError, TypeError) as error:
        raise UnavailableError(
            f"{path} is damaged. Delete it, and join the folder again."
        ) from error


def _folder(ctx: Context) -> Path:
    # The cache key is the one thing that a store keeps for life, through moves and restores.
    return ctx.settings.data_dir / "sync" / digest(f"sync {meta.get(ctx.db, 'cache_key')}", 16)


def _path(ctx: Context, folder: str) -> Path:
    return _folder(ctx) / f"{digest(ascii(folder), 16)}.json"
