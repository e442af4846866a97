"""When hooks and servers last ran, and why a hook failed. `doctor` reads it here."""

import os
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from forelore import adapters
from forelore.errors import ForeloreError
from forelore.settings import Settings, folders

if TYPE_CHECKING:
    from forelore.adapters.adapter import Adapter

_IDLE_START = 3 * 86_400
"""A host may be opened, and its server started, for days without a prompt."""
PROBE = "FORELORE_PROBE"
"""Set by `doctor` to a scratch folder, so that its trial is not taken for a session."""

Part = Literal["hook", "server"]


class Failure(NamedTuple):
    at: float
    cause: str


def folder(settings: Settings | None = None) -> Path:
    """It needs no config, so that a broken one can be reported."""
    if settings:
        return settings.cache_dir / "hooks"
    return Path(os.environ.get(PROBE) or folders(os.environ.get("FORELORE_HOME"))[1] / "hooks")


def note_run(host: str, part: Part) -> None:
    with suppress(OSError):
        _file(f"{host}-{part}.ran").touch(0o600)


def last_run(host: str, part: Part, within: Path | None = None) -> float | None:
    try:
        return ((within or folder()) / f"{host}-{part}.ran").stat().st_mtime
    except OSError:
        return None


def is_recent(ran: float | None) -> bool:
    return bool(ran and ran > time.time() - 600)


def has_stalled(started: float | None, ran: float | None) -> bool:
    """Whether its server has been started long after its last hook, or without any."""
    return bool(started and not (ran and started < ran + _IDLE_START))


def next_step(host: "Adapter") -> str:
    """For one that has hooks turned off or does not trust them, or else has had no prompt yet."""
    return host.next_step or f"See that hooks are turned on in {host.title}."


def store_of(settings: Settings) -> str:
    """One spelling for each store, without a password."""
    if "://" not in settings.db:
        return os.path.realpath(Path(settings.db).expanduser())
    from forelore.store.engines import store_label

    return store_label(settings.db)


def note_store(part: Part, settings: Settings) -> None:
    """Only in a trial. A hook that a server has answered notes none."""
    if os.environ.get(PROBE):
        _file(f"{part}.store").write_bytes(os.fsencode(store_of(settings)))


def stores(within: Path) -> dict[str, str]:
    return {path.stem: os.fsdecode(path.read_bytes()) for path in within.glob("*.store")}


def note_failure(host: str, cause: BaseException | str) -> None:
    said = str(cause) if isinstance(cause, str | ForeloreError) else _described(cause)
    data = f"{host if host in adapters.NAMES else 'hook'}: {said}".encode(errors="replace")[:1000]
    with suppress(OSError):
        _file(f"{zlib.crc32(data):08x}.failure").write_bytes(data)


def failures(within: Path, seconds: float) -> list[Failure]:
    """Each cause once, the latest first."""
    found = []
    for path in within.glob("*.failure"):
        with suppress(OSError):
            found.append(Failure(path.stat().st_mtime, path.read_bytes().decode(errors="replace")))
    return sorted((one for one in found if one.at > time.time() - seconds), reverse=True)


def _described(error: BaseException) -> str:
    """Without its text, which might quote a prompt or a memory."""
    place, step = "", error.__traceback__
    while step:
        if (module := step.tb_frame.f_globals.get("__name__", "")).startswith("forelore."):
            place = f" in {module}.{step.tb_frame.f_code.co_name}"
        step = step.tb_next
    reason = f": {os.strerror(error.errno)}" if isinstance(error, OSError) and error.errno else ""
    return f"{type(error).__name__}{place}{reason}."


def _file(name: str) -> Path:
    (within := folder()).mkdir(mode=0o700, parents=True, exist_ok=True)
    return within / name
