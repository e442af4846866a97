"""Changes whose verdict no person has had yet: a script ran the agent, or it left the branch.

Only paths and hashes are kept. The change is judged again when someone is there to be told, so what
has been put right meanwhile is not brought up.
"""

import json
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from forelore import atomic
from forelore.advice.offers import Offer
from forelore.git.checkout import open_checkout
from forelore.sessions.occasion import Occasion

_KEPT_SECONDS = 7 * 86_400
_MOST_AT_ONCE = 3
_MOST_UNATTENDED = 2
"""Sessions of one host that hear of it without a sign of a person. Some hosts never give one."""
_HEADING = "Left open by the last change:"


class Work(NamedTuple):
    root: str
    paths: list[str]
    commits: list[str]
    """The stamps of those that it made."""
    project: str
    """Where its session began, which for a worktree that was entered midway is not `root`."""
    at: float
    logged: int
    """The reflog's position at the stop."""
    heard: Sequence[Sequence[str]] = ()
    """The host and the session of each unattended run that has been told."""
    absent_at: str | None = None
    """The commit that was checked out when the work was last found to be on another branch."""


def own_file(now: Occasion, root: Path) -> Path:
    mark = zlib.crc32(str(root).encode(errors="replace"))
    return now.journal.path.with_suffix(f".{mark:08x}.left")


def load(file: Path) -> Work | None:
    with suppress(OSError, ValueError, TypeError):
        work = Work(*json.loads(file.read_bytes()))
        return work if work.at > time.time() - _KEPT_SECONDS else None
    return None


def keep(file: Path, work: Work | None) -> None:
    if work:
        atomic.write(file, json.dumps(work), durable=False)
    else:
        file.unlink(missing_ok=True)


def still_open(now: Occasion, *, of_anyone: bool) -> list[Offer]:
    """A session's own come with its next turn. Those of others come only with a brief, so that
    two windows do not take each other's."""
    if not (of_anyone or now.journal.in_turn):
        return []
    found: list[list[Offer]] = []
    for file, work in _kept(now, "*" if of_anyone else now.journal.key):
        # A read changes no branch, and must not wait for git.
        if work.absent_at and not of_anyone and now.event.tool and not now.journal.turn_ran_writer:
            continue
        checkout = open_checkout(Path(work.root), need_git=False)
        if work.absent_at and work.absent_at == checkout.head:
            continue
        from forelore.advice.verdicts import again

        found.append(again(now, checkout, work, file))
        if len(found) == _MOST_AT_ONCE:
            break
    return [offer._replace(section=_HEADING) for some in found for offer in some]


def _kept(now: Occasion, key: str) -> Iterator[tuple[Path, Work]]:
    """Of this place, and yet to be heard here. The latest first."""
    files = now.journal.path.parent.glob(f"{key}.*.left")
    found = [(file, work) for file in files if (work := load(file))]
    for file, work in sorted(found, key=lambda one: -one[1].at):
        heard = [session for host, session in work.heard if host == now.event.host]
        if now.journal.key in heard or (len(heard) >= _MOST_UNATTENDED and not now.event.attended):
            continue
        here = not {Path(work.root), Path(work.project)}.isdisjoint(now.standpoint.roots)
        if here and Path(work.root).is_dir():
            yield file, work
