"""What has changed in a checkout since a moment, whichever program changed it.

Git's view of the tree is compared with the one taken at that moment, so work that was there
already does not count, and neither does a file that ends up as it began. Where no view was taken,
as in a worktree that is entered later, the files' own times stand in for it.
"""

import os
import re
import time
from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

from forelore.repo import changes, git
from forelore.repo.checkout import Checkout
from forelore.repo.code import files
from forelore.repo.place import members

_MOST_HASHED = 20_000_000
"""Bytes of uncommitted files. The rest are told apart by size and time alone."""
_MOST_WALKED = 10_000
_MOST_MOVES = 200
_UNKNOWN = ("?", "")


class Tree(NamedTuple):
    head: str | None
    marks: dict[str, tuple[str, str]]
    """For each file that differs from `head`: its size and time, and a hash of its content."""
    seconds: float
    """How long git took to say."""


def view(checkout: Checkout, moment: float) -> Tree:
    """The tree as it was at `moment`, which may be just past, so that nothing waits for this."""
    began, tree = time.monotonic(), files.WorkTree(checkout.root)
    paths = _uncommitted(checkout, untracked=True)
    marks, room = {}, _MOST_HASHED
    for path in sorted(paths, key=lambda path: paths[path] == "?"):
        status = tree.status(path)
        room -= min(status.st_size + 20_000, files.MAX_BYTES) if status else 0
        late = status and moment < status.st_ctime <= time.time()
        marks[path] = _UNKNOWN if late else _mark(tree, path, hashed=room > 0)
    return Tree(checkout.head, marks, time.monotonic() - began)


def changed(
    checkout: Checkout,
    before: Tree | None,
    moment: float,
    *,
    named: Collection[str] = (),
    untracked: bool = True,
) -> list[str]:
    """`named` are files known to have been written. New files are slow to look for."""
    tree = files.WorkTree(checkout.root)
    if not checkout.common_dir:
        walked = islice(files.walk(checkout.root, without=members(checkout)), _MOST_WALKED)
        return sorted({*named, *(path for path in walked if _written(tree, path, moment))})
    found = set(_uncommitted(checkout, untracked=untracked))
    if before is None or before.head != checkout.head:
        found |= _committed(checkout, before, moment)
        # A commit or a reset changes what git says of a file without changing the file.
        found = {path for path in found if path in named or _written(tree, path, moment)}
    marks = before.marks if before else {}
    found.difference_update(marks)
    return sorted(found.union(path for path in marks if _differs(tree, path, marks[path])))


def _uncommitted(checkout: Checkout, *, untracked: bool) -> dict[str, str]:
    which = f"--untracked-files={'all' if untracked else 'no'}"
    rows = changes.status(checkout, which, "--no-renames")
    # What ends in a slash is a repository of its own.
    return {row[3:]: row[0] for row in rows if row[-1] != "/" and row[:2] != "AD"}


def _committed(checkout: Checkout, before: Tree | None, moment: float) -> set[str]:
    """The files of commits made here since, but not those that a pull or a checkout brought."""
    if not checkout.head:
        return set()
    log = ("log", "--walk-reflogs", f"-{_MOST_MOVES}", "--date=unix", "--format=%H %gd %gs")
    rows = re.findall(r"(?m)^(\w+) HEAD@\{(\d+)\} (.*)", git.text(checkout.root, *log) or "")
    moves = [(commit, action) for commit, at, action in rows if int(at) >= int(moment)]
    own = [
        commit for commit, action in moves if re.match(r"commit(?! \(merge)|revert|cherry", action)
    ]
    options = ("diff-tree", "-r", "-z", "--name-only", "--no-renames")
    made = set()
    if own:
        asked = "".join(f"{commit}\n" for commit in own).encode()
        each = ("--stdin", "--root", "--no-commit-id")
        made = set(git.fields(git.run(checkout.root, *options, *each, stdin=asked)))
    if not (before and before.head):
        return made
    net = set(git.fields(git.run(checkout.root, *options, before.head, checkout.head)))
    return net & made if moves else net


def _written(tree: files.WorkTree, path: str, moment: float) -> bool:
    """A file that is gone has left its mark on the nearest folder that is not."""
    while path and tree.status(path) is None:
        path = path.rpartition("/")[0]
    status = tree.status(path)
    # Windows keeps the time of creation in the place of the last change.
    return bool(status and (status.st_mtime if os.name == "nt" else status.st_ctime) >= moment)


def _mark(tree: files.WorkTree, path: str, *, hashed: bool) -> tuple[str, str]:
    if not (status := tree.status(path)):
        return "", ""
    data = tree.read(path) if hashed and status.st_size <= files.MAX_BYTES else None
    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return stamp, "" if data is None else files.blob_id(data)[:16]


def _differs(tree: files.WorkTree, path: str, mark: tuple[str, str]) -> bool:
    stamp, content = mark
    if _mark(tree, path, hashed=False)[0] == stamp:
        return False
    return not content or _mark(tree, path, hashed=True)[1] != content
