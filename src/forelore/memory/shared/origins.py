"""When each note was written, or last confirmed: the commit that first held its present content.

Going by content, a note that is renamed, or put back by a revert, is as old as it was before.
"""

import re
from typing import NamedTuple

from forelore import git
from forelore.git import files
from forelore.git.checkout import Checkout, shared_file
from forelore.git.ignore import NOTES_FOLDER
from forelore.git.revisions import leads_to

_SOURCE = re.compile(rb"(?m)^from: *((?:mem|rule)_\w+)")
_LOG = (
    *("log", "--format=%H %ct", "--full-history", "--no-notes"),
    *("--raw", "-c", "--no-abbrev", "--no-renames"),
)


class Origins(NamedTuple):
    head: str = ""
    shallow: str = ""
    """Where a shallow clone was cut, since deepening it brings earlier commits."""
    is_whole: bool = False
    commits: dict[str, tuple[str, float]] = {}  # noqa: RUF012 - never changed in place
    """By blob, the commit and its time."""
    sources: tuple[str, ...] = ()
    """The memories and rules that any of those was shared from."""


def origins_of(checkout: Checkout, known: Origins, seconds: float, *, hasty: bool) -> Origins:
    """`known` is from an earlier HEAD. If git runs out of time, old notes have no origin yet, and
    a caller that is not `hasty` tries again."""
    head, shallow = checkout.head or "", files.blob_id(shared_file(checkout, "shallow").encode())
    is_usable = known.shallow == shallow and (known.is_whole or hasty)
    if not head or (is_usable and known.head == head):
        return known if head else Origins()
    if not (is_usable and leads_to(checkout, known.head, head)):
        known = Origins(is_whole=True)
    span = f"{known.head}..{head}" if known.head else head
    output, finished = git.run_briefly(
        checkout.root, *_LOG, span, "--", NOTES_FOLDER, seconds=seconds
    )
    found: dict[str, tuple[str, float]] = {}
    commit = "", 0.0
    for row in output.decode(errors="replace").split("\n")[:-1]:
        words = row.partition("\t")[0].split()
        if not row.startswith(":"):
            commit = (words[0], float(words[-1])) if words[1:] else commit
        elif words[-2].strip("0"):
            found[words[-2]] = _earlier(commit, found.get(words[-2]))
    new = [blob for blob in found if blob not in known.commits]
    texts = filter(None, files.read_objects(checkout, new))
    sources = {*known.sources, *(one.decode() for text in texts for one in _SOURCE.findall(text))}
    commits = known.commits | {
        blob: _earlier(known.commits.get(blob, one), one) for blob, one in found.items()
    }
    return Origins(head, shallow, known.is_whole and finished, commits, tuple(sorted(sources)))


def _earlier(likelier: tuple[str, float], other: tuple[str, float] | None) -> tuple[str, float]:
    """By time, so that it does not matter in which order a clone has come by them."""
    return other if other and other[1] < likelier[1] else likelier
