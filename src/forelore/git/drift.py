"""What has changed in a checkout since a moment, whichever program changed it.

Git's view of the tree is compared with the one taken at that moment, so work that was there
already does not count, and neither does a file that ends up as it began. Nor does what
git brought: by a pull, a merge or the like, or out of an earlier stash. Where no view was taken,
as in a worktree that is entered later, the files' own times stand in for it.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from forelore import git
from forelore.git import changes, files, reflog
from forelore.git.checkout import Checkout, git_dirs
from forelore.git.projects import members
from forelore.platforms import changed_at

_MOST_HASHED = 20_000_000
"""Bytes of uncommitted files. The rest are told apart by size and time alone."""
_MOST_WALKED = 10_000
_MOST_COMPARED = 5_000
_MOST_STASHES = 5
_UNKNOWN = ("?", "")


class Tree(NamedTuple):
    head: str | None
    marks: dict[str, tuple[str, str]]
    """For each file that differs from `head`: its size and time, and a hash of its content."""
    seconds: float
    """How long git took to say."""
    logged: int = 0
    """The reflog's position."""
    stashes: Sequence[str] = ()


class Drift(NamedTuple):
    paths: list[str]
    commits: list[str]
    """The stamps of those that were made here."""


def view(checkout: Checkout, moment: float) -> Tree:
    """The tree as it was at `moment`, which may be just past, so that nothing waits for this."""
    began, tree = time.monotonic(), files.WorkTree(checkout.root)
    logged, stashes = reflog.position(checkout), _stashes(checkout)
    paths = _uncommitted(files.status_rows(checkout, "--untracked-files=all", "--no-renames"))
    marks, room = {}, _MOST_HASHED
    for path in sorted(paths, key=lambda path: paths[path] == "?"):
        status = tree.status(path)
        room -= min(status.st_size + 20_000, files.MAX_BYTES) if status else 0
        late = status and moment < changed_at(status) <= time.time()
        marks[path] = _UNKNOWN if late else _mark(tree, path, hashed=room > 0)
    return Tree(checkout.head, marks, time.monotonic() - began, logged, stashes)


def changed(
    checkout: Checkout,
    before: Tree | None,
    moment: float,
    *,
    named: Collection[str] = (),
    familiar: Collection[str] = (),
    status: list[str] | None = None,
) -> Drift:
    """`named` are files known to have been written since, and `familiar` those that the same
    author has ever written, and so may have stashed. `status` spares asking git again."""
    tree = files.WorkTree(checkout.root)
    if not checkout.common_dir:
        walked = islice(_plain_files(checkout), _MOST_WALKED)
        return Drift(sorted({*named, *(p for p in walked if _written(tree, p, moment))}), [])
    loose = set(_uncommitted(changes.status(checkout) if status is None else status))
    marks, found, away = before.marks if before else {}, set(loose), set()
    made = reflog.made_since(checkout, moment, before.logged if before else 0)
    if before is None or before.head != checkout.head:
        found |= _committed(checkout, before, made, named)
        # A commit or a reset changes what git says of a file without changing the file.
        found = {path for path in found if path in named or _written(tree, path, moment)}
    if elsewhere := reflog.on_other_branches(checkout, {commit.stamp for commit in made or ()}):
        away = {p for p in reflog.files_of(checkout, elsewhere) if p in named or p not in marks}
    found.difference_update(marks)
    found.update(path for path in marks if _differs(tree, path, marks[path]))
    found -= _as_in(checkout, tree, (found & loose).difference(named), changes.merging(checkout))
    if before and (strange := found.difference(familiar)):
        earlier = [f"{stash}{part}" for stash in before.stashes for part in ("", "^3")]
        # A stash also lacks every file that is younger than it, so a deletion shows nothing.
        found -= _as_in(checkout, tree, set(filter(tree.status, strange & loose)), earlier)
        found -= _put_aside(checkout, before, strange - loose)
    return Drift(sorted(found | away), [one.stamp for one in made or () if len(one.parents) < 2])


def _plain_files(checkout: Checkout) -> Iterator[str]:
    """Of a folder without git, apart from the repositories in it."""
    root, ignored = checkout.root, files.ignored(checkout.root)
    inner = {member.relative_to(root).as_posix() for member in members(checkout)}
    found = files.walk(root, "", lambda path, is_folder: path in inner or ignored(path, is_folder))
    return (entry.path for entry in found if not entry.unreadable)


def _uncommitted(status: list[str]) -> dict[str, str]:
    rows, found = iter(status), {}
    for row in rows:
        earlier = next(rows) if "R" in row[:2] or "C" in row[:2] else ""
        if "R" in row[:2]:
            found[earlier] = "D"
        # What ends in a slash is a repository of its own.
        if row[-1] != "/" and row[:2] not in ("AD", "RD"):
            found[row[3:]] = row[0]
    return found


def _committed(
    checkout: Checkout,
    before: Tree | None,
    made: list[reflog.OwnCommit] | None,
    named: Collection[str],
) -> set[str]:
    """The files of commits made here since, but not those that a pull or a checkout brought."""
    own = reflog.files_of(checkout, made or [])
    if not (before and before.head and checkout.head):
        return own
    options = ("diff-tree", "-r", "-z", "--name-only", "--no-renames")
    net = set(git.fields(git.run(checkout.root, *options, before.head, checkout.head)))
    return net if made is None else net & own.union(named)


def _as_in(checkout: Checkout, tree: files.WorkTree, paths: set[str], trees: list[str]) -> set[str]:
    """Those of the paths that are just as one of the trees has them."""
    pairs = list(islice(((name, path) for name in trees for path in paths), _MOST_COMPARED))
    stored = files.read_objects(checkout, [f"{name}:{path}" for name, path in pairs])
    return {
        path for (name, path), data in zip(pairs, stored, strict=True) if data == tree.read(path)
    }


def _put_aside(checkout: Checkout, before: Tree, paths: set[str]) -> set[str]:
    """Those whose earlier edits have gone into a new stash as they were."""
    new = [stash for stash in _stashes(checkout) if stash not in before.stashes]
    pairs = [(f"{one}{part}", p) for one in new for part in ("", "^3") for p in paths]
    pairs = [pair for pair in pairs if pair[1] in before.marks][:_MOST_COMPARED]
    stored = files.read_objects(checkout, [f"{name}:{path}" for name, path in pairs])
    return {
        path
        for (_, path), data in zip(pairs, stored, strict=True)
        if data is not None and files.blob_id(data)[:16] == before.marks[path][1]
    }


def _stashes(checkout: Checkout) -> list[str]:
    """The latest first."""
    with suppress(OSError, IndexError):
        rows = (git_dirs(checkout.root)[1] / "logs/refs/stash").read_bytes().splitlines()
        return [row.split()[1].decode(errors="replace") for row in rows[::-1][:_MOST_STASHES]]
    return []


def _written(tree: files.WorkTree, path: str, moment: float) -> bool:
    """A file that is gone has left its mark on the nearest folder that is not."""
    while path and tree.status(path) is None:
        path = path.rpartition("/")[0]
    status = tree.status(path)
    return bool(status and changed_at(status) >= moment)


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
