"""Telling a file that was deleted from one that only cannot be had just now."""

import functools
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from forelore import git
from forelore.git.checkout import Checkout, git_dirs

SPARSE = "it is outside the sparse checkout"
UNMERGED = "it has a merge conflict"

_UNDER_WAY = (
    *("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG"),
    *("rebase-merge", "rebase-apply"),
)
_LEFT_BEHIND = {".git", "lost+found", ".DS_Store"}
_SUBMODULE = "160000"


class Presence:
    """Each answer is a reason to leave alone what is known of a file, or nothing.

    Paths start at `root`, which may be any folder. Git is asked once, so use one for a request.
    """

    def __init__(self, root: Path, checkout: Checkout | None) -> None:
        self._root = root
        self._checkout = checkout if checkout and checkout.common_dir else None

    def unavailable(self, path: str) -> str:
        """Why what the disk has there, or lacks, is not the file."""
        try:
            (self._root / path).lstat()
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return self._not_checked_out(path)
        except OSError:
            return "its folder cannot be read"
        if os.access(self._root / path, os.R_OK) or (self._root / path).is_symlink():
            return ""
        return "it cannot be read"

    def may_return(self, path: str, known: Collection[str] = ()) -> str:
        """Why something that is missing may soon be back. `known` are files that were there."""
        if self._checkout:
            own = git_dirs(self._checkout.root)[0]
            if path in self.unmerged or any((own / name).exists() for name in _UNDER_WAY):
                return "a merge or rebase is in progress"
        if os.path.lexists(self._root / path):
            return ""
        folder = next(
            (one for one in Path(path).parents if os.path.lexists(self._root / one)), None
        )
        try:
            if folder and set(os.listdir(self._root / folder)) - _LEFT_BEHIND:  # noqa: PTH208
                return ""
        except NotADirectoryError:
            return ""
        except OSError:
            return "its folder cannot be read"
        # Deleting a folder's only file empties it too, and git knows what was deleted for good.
        prefix = f"{folder.as_posix()}/" if folder and folder.parts else ""
        tracked = self._git("log", "-1", "--format=%H", "--", prefix or ".")
        held = self._index if tracked else known
        several = sum(name.startswith(prefix) for name in held) > 1
        unsure = several or not (tracked or known)
        return "its folder is empty, as if it were not mounted" if unsure else ""

    def hides(self, word: str) -> bool:
        """Whether a file outside the sparse checkout holds the word."""
        if not self.outside:
            return False
        found = self._git("grep", "--cached", "-lwFz", "-e", word).split("\0")
        return not self.outside.isdisjoint(found)

    @property
    def unmerged(self) -> set[str]:
        return self._listing.unmerged

    def _not_checked_out(self, path: str) -> str:
        if path in self.outside or any(name.startswith(f"{path}/") for name in self.outside):
            return SPARSE
        for folder in (Path(path), *Path(path).parents):
            tag, mode = self._index.get(folder.as_posix(), ("", ""))
            if mode == _SUBMODULE and not (self._root / folder / ".git").exists():
                return SPARSE if tag == "S" else "its submodule is not checked out"
        return ""

    @property
    def outside(self) -> set[str]:
        """The files that a sparse checkout does not put on the disk."""
        return self._listing.outside

    @property
    def _index(self) -> dict[str, tuple[str, str]]:
        return self._listing.files

    @functools.cached_property
    def _listing(self) -> "_Listing":
        if self._checkout:
            with suppress(OSError):
                status = (git_dirs(self._checkout.root)[0] / "index").stat()
                return _listed(self._root, (status.st_ino, status.st_size, status.st_mtime_ns))
        return _Listing({}, set(), set())

    def _git(self, *arguments: str) -> str:
        return (git.text(self._root, *arguments) if self._checkout else None) or ""


class _Listing(NamedTuple):
    files: dict[str, tuple[str, str]]
    """Each tracked file's tag and mode."""
    unmerged: set[str]
    outside: set[str]


@functools.lru_cache(maxsize=1)
def _listed(root: Path, _index_stamp: tuple[int, int, int]) -> _Listing:
    """Kept while git's index stays the same, since every recall of a gone note asks."""
    rows = (git.text(root, "ls-files", "-z", "-t", "--stage") or "").split("\0")[:-1]
    entries = [(path, head) for row in rows for head, _, path in [row.partition("\t")]]
    return _Listing(
        {path: (head[0], head[2:8]) for path, head in entries},
        {path for path, head in entries if not head.endswith(" 0")},
        {path for path, head in entries if head[0] == "S"},
    )
