"""Changes whose verdict could not be given at their stop, as when a script ran the agent.

Only the paths are kept. The change is judged again when someone is there to be told, so what has
been put right meanwhile is not brought up.
"""

import functools
import json
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from forelore.hosts.occasion import Occasion
from forelore.repo.checkout import open_checkout

_KEPT_SECONDS = 7 * 86_400
_MOST_AT_ONCE = 3
_HEADING = "Left open by the last change:"


class Work(NamedTuple):
    root: str
    paths: list[str]
    first_head: str | None


def keep(now: Occasion, work: Work) -> Path:
    mark = zlib.crc32(work.root.encode(errors="replace"))
    path = now.journal.path.with_suffix(f".{mark:08x}.left")
    path.write_text(json.dumps(work), encoding="utf-8")
    return path


def still_open(now: Occasion, *, of_anyone: bool) -> str:
    """A session's own come with its next turn. Those of others come only with a brief, so that
    two windows do not take each other's."""
    if not (of_anyone or now.journal.in_turn):
        return ""
    texts = []
    for path, work in list(_kept(now, "*" if of_anyone else now.journal.key))[:_MOST_AT_ONCE]:
        from forelore.hosts import verdicts

        checkout = open_checkout(Path(work.root), need_git=False)
        texts.append(verdicts.say(now, checkout, verdicts.judge(now, checkout, work)))
        now.once_delivered.append(functools.partial(path.unlink, missing_ok=True))
    return "\n".join([_HEADING, *filter(None, texts)]) if any(texts) else ""


def _kept(now: Occasion, key: str) -> Iterator[tuple[Path, Work]]:
    """Of this place, the latest first."""
    found = []
    for path in now.journal.path.parent.glob(f"{key}.*.left"):
        with suppress(OSError, ValueError, TypeError):
            found.append((path.stat().st_mtime, path, Work(*json.loads(path.read_bytes()))))
    for at, path, work in sorted(found, key=lambda one: -one[0]):
        if at > time.time() - _KEPT_SECONDS and Path(work.root) in now.place.roots:
            yield path, work
