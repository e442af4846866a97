"""What this machine remembers of a team's server that has failed to answer.

It is in a file, because each hook may be a process of its own, and none should wait again.
"""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from forelore import atomic

AWAY = "The team's server is not answering, so its memories are left out and none can be saved."
"""What an agent is told."""

_SHORTEST_PAUSE, _LONGEST_PAUSE = 30.0, 120.0


class Outage(NamedTuple):
    since: float
    at: float
    """When the server was last tried."""
    cause: str
    waited: float
    """The seconds that it was given in vain. Nothing, if it failed by itself."""

    @property
    def is_fresh(self) -> bool:
        """The longer it has lasted, the less often is it worth a wait."""
        pause = min(max(self.at - self.since, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        return 0 <= time.time() - self.at < pause


class Record:
    """Where it cannot be written, each process finds out for itself."""

    def __init__(self, cache_dir: Path, url: str) -> None:
        name = hashlib.sha256(url.rstrip("/").encode(errors="replace")).hexdigest()[:16]
        self._file = cache_dir / "outages" / f"{name}.json"
        self._told = self._file.with_suffix(".told")

    def read(self) -> Outage | None:
        with suppress(OSError, ValueError, TypeError):
            return Outage(*json.loads(self._file.read_bytes()))
        return None

    def note(self, cause: str, waited: float) -> None:
        now, known = time.time(), self.read()
        with suppress(OSError):
            outage = Outage(known.since if known else now, now, cause, waited)
            atomic.write(self._file, json.dumps(outage), durable=False)

    def expire(self) -> None:
        """Have the next request try the server."""
        if known := self.read():
            self.note(known.cause, 0)

    def clear(self) -> None:
        for file in (self._file, self._told):
            with suppress(OSError):
                file.unlink()

    @property
    def is_told(self) -> bool:
        """Whether a person knows of this outage."""
        return self._told.exists()

    def mark_told(self) -> None:
        with suppress(OSError):
            self._told.touch(0o600)
