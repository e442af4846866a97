"""Which commits last wrote some lines."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from forelore import git
from forelore.git.patches import Lines

# With git's own thresholds, any line that another one repeats would count as moved from there.
_MOVES = ("-M60", "-C80")
_ENTRY = re.compile(rb"(?ms)^([0-9a-f]{40,64}) (\d+) (\d+) (\d+)\n(.*?)^filename ([^\n]*)\n")
_KEPT = 32
_recent: dict[object, bytes] = {}
"""A server is asked about the same lines with each new task, and git takes most of the time."""


class Origin(NamedTuple):
    commit: str
    path: str
    """The file's name in that commit."""
    there: int
    here: int
    """The first line's number in that commit, and in the one that was asked about."""
    size: int

    @property
    def lines(self) -> range:
        return range(self.here, self.here + self.size)


def blame(
    root: Path,
    head: str,
    path: str,
    ranges: Sequence[Lines],
    *,
    seconds: float,
    since: int = 0,
    ignored: Collection[str] = (),
    reuse: str = "",
) -> list[Origin]:
    """The newest first, as far as git gets in time. It sees through white space and moves, and
    through the `ignored` commits. Lines from before `since`, or a shallow clone's start, are left
    out. A whole answer is used again under the same `reuse`, which has to change with a clone's
    depth."""
    options = [*(f"-L{first},{last}" for first, last in ranges)]
    options += [f"--ignore-rev={commit}" for commit in sorted(ignored)]
    options += [f"--max-age={since}"] if since > 0 else []
    asked = (
        *("blame", "--incremental", "--root", "--no-textconv", "--no-ignore-revs-file", "-w"),
        *(*_MOVES, *options, head, "--", path),
    )
    if (output := _recent.get(key := (root, reuse, asked))) is None:
        output, is_whole = git.run_briefly(root, *asked, seconds=seconds)
        if reuse and is_whole:
            _recent[key] = output
            for old in list(_recent)[:-_KEPT]:
                _recent.pop(old, None)
    entries = _ENTRY.findall(output)
    older = {entry[0] for entry in entries if b"\nboundary\n" in b"\n" + entry[4]}
    return [
        Origin(commit.decode(), git.decoded(name), int(there), int(here), int(size))
        for commit, there, here, size, _, name in entries
        if commit not in older
    ]
