"""Which commits were made in a checkout, as opposed to those that a pull or a merge brought."""

import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from forelore import git
from forelore.git.checkout import Checkout, git_dirs

_MOST = 200
_FORMAT = "--format=%H%x00%P%x00%at %ae %s%x00%gd%x00%gs"
_MADE = re.compile(r"commit(?! \(cherry-pick)|revert")


class OwnCommit(NamedTuple):
    id: str
    parents: list[str]
    stamp: str
    """A hash of its author, date and subject, which a rebase leaves as they are."""


def position(checkout: Checkout) -> int:
    """How far the reflog has got, without asking git. It is 0 where there is no such file."""
    with suppress(OSError):
        return _file(checkout).stat().st_size
    return 0


def made_since(checkout: Checkout, moment: float, start: int) -> list[OwnCommit] | None:
    """Newest first, or `None` if no move of HEAD is on record.

    `start` is the `position` at that moment, since the reflog's times are whole seconds.
    """
    most = _MOST
    if 0 < start <= position(checkout):
        with suppress(OSError), _file(checkout).open("rb") as file:
            file.seek(start)
            most = min(file.read().count(b"\n"), most)
    moves = [
        (commit, action)
        for commit, at, action in (_log(checkout, "--walk-reflogs", f"-{most}") if most else ())
        if int(at.rpartition("{")[2].rstrip("}")) >= int(moment)
    ]
    return [commit for commit, action in moves if _MADE.match(action)] if moves else None


def latest(checkout: Checkout) -> list[OwnCommit]:
    """HEAD and what leads to it, newest first."""
    return [row[0] for row in _log(checkout, f"-{_MOST}", "HEAD")]


def on_other_branches(checkout: Checkout, stamps: set[str]) -> list[OwnCommit]:
    """Those of the commits that are on some branch, but not on this one."""
    rows = _log(checkout, f"-{_MOST}", "--branches", "^HEAD") if stamps else []
    found = [commit for commit, _, _ in rows if commit.stamp in stamps]
    here = {commit.stamp for commit in latest(checkout)} if found else set()
    return [commit for commit in found if commit.stamp not in here]


def files_of(checkout: Checkout, commits: list[OwnCommit]) -> set[str]:
    """Of a merge, only the files in which someone wrote what neither side had."""
    found: set[str] = set()
    options = ("diff-tree", "-r", "--no-renames", "--stdin", "--root", "--no-commit-id")
    if plain := "".join(f"{one.id}\n" for one in commits if len(one.parents) < 2).encode():
        found.update(git.fields(git.run(checkout.root, *options, "-z", "--name-only", stdin=plain)))
    if merges := "".join(f"{one.id}\n" for one in commits if len(one.parents) > 1).encode():
        with suppress(git.GitError):  # A partial clone may lack the contents.
            patch = git.run(checkout.root, *options, "--cc", stdin=merges).decode(errors="replace")
            found.update(
                re.findall(r'(?m)^diff --cc ([^"\n].*)\nindex .*\n(?:.*\n){2,3}@@@', patch)
            )
    return found


def _log(checkout: Checkout, *options: str) -> list[tuple[OwnCommit, str, str]]:
    listed = checkout.head and git.text(
        checkout.root, "log", "--date=unix", _FORMAT, *options, "--"
    )
    rows = (line.split("\0") for line in (listed or "").split("\n"))
    return [
        (OwnCommit(commit, parents.split(), f"{zlib.crc32(ascii(who).encode()):08x}"), at, action)
        for commit, parents, who, at, action in (row for row in rows if len(row) == 5)
    ]


def _file(checkout: Checkout) -> Path:
    return git_dirs(checkout.root)[0] / "logs" / "HEAD"
