"""Listing and reading a checkout's files, without following a link out of it."""

import hashlib
import os
import stat
from collections import deque
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from forelore import git
from forelore.errors import ValidationError
from forelore.git.checkout import Checkout
from forelore.git.ignore import IgnoreRules

MAX_BYTES = 2_000_000
MAX_FILES = 500_000
MAX_AVERAGE_LINE = 500

_NEVER = {"node_modules", "__pycache__", "site-packages"}


def list_files(checkout: Checkout) -> list[str]:
    """Tracked files, and the others that are not ignored. Some may have been deleted."""
    if checkout.common_dir is None:
        paths = _walk(checkout.root)
    else:
        options = ("-z", "--cached", "--others", "--exclude-standard")
        paths = git.fields(git.run(checkout.root, "ls-files", *options))
    return sorted({path for path in paths if is_own(path)})


def is_own(path: str) -> bool:
    """Whether a path is neither an installed package's nor one that JSON cannot carry."""
    return _NEVER.isdisjoint(path.split("/")) and (path.isascii() or _is_unicode(path))


def _is_unicode(path: str) -> bool:
    return not any("\ud800" <= character <= "\udfff" for character in path)


def _walk(root: Path) -> list[str]:
    found = list(islice(walk(root), MAX_FILES + 1))
    if len(found) > MAX_FILES:
        raise ValidationError(f"{root} has over {MAX_FILES:,} files. Name a project's folder.")
    return found


def walk(root: Path, *, without: Container[Path] = ()) -> Iterator[str]:
    """The files of a folder without git that are not ignored, the nearest first."""
    rules = IgnoreRules(root, ".gitignore")
    pending = deque([""])
    while pending:
        prefix = pending.popleft()
        if without and root / prefix in without:
            continue
        with suppress(OSError), os.scandir(f"{root}/{prefix}") as entries:
            for entry in entries:
                path, is_folder = prefix + entry.name, entry.is_dir(follow_symlinks=False)
                if rules.ignores(path, is_folder=is_folder):
                    continue
                if not is_folder:
                    yield path
                elif not entry.name.startswith(".") and entry.name not in _NEVER:
                    pending.append(f"{path}/")


class WorkTree:
    """The regular files under a root. Links are not followed, wherever they lead."""

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._real: dict[str, bool] = {"": True}
        self._seen: dict[str, os.stat_result | None] = {}

    def status(self, path: str) -> os.stat_result | None:
        if path not in self._seen:
            self._seen[path] = self._status(path)
        return self._seen[path]

    def _status(self, path: str) -> os.stat_result | None:
        if not self.is_folder(path.rpartition("/")[0]) or not _stays_inside(path):
            return None
        try:
            return os.lstat(f"{self._root}/{path}")
        except (OSError, ValueError):
            return None

    def read(self, path: str) -> bytes | None:
        """A file's bytes, with the line ends that git stores. A huge file is cut short."""
        status = self.status(path)
        if status is None or not stat.S_ISREG(status.st_mode):
            return None
        try:
            with Path(self._root, path).open("rb") as file:
                data = file.read(min(os.fstat(file.fileno()).st_size, MAX_BYTES) + 1)
        except OSError:
            return None
        return data if len(data) > MAX_BYTES else _with_newlines(data)

    def is_folder(self, folder: str) -> bool:
        if folder not in self._real:
            status = self.status(folder)
            # Windows reports a junction as a folder, with a reparse tag.
            linked = getattr(status, "st_reparse_tag", 0) == 0xA0000003
            self._real[folder] = bool(status and stat.S_ISDIR(status.st_mode) and not linked)
        return self._real[folder]


def _with_newlines(data: bytes) -> bytes:
    return data.replace(b"\r\n" if b"\n" in data else b"\r", b"\n")


def _stays_inside(path: str) -> bool:
    # An anchor's path may have come from another device.
    return ".." not in path or ".." not in path.replace("\\", "/").split("/")


def blob_id(data: bytes) -> str:
    """The id that git gives this content."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def is_source(data: bytes) -> bool:
    """Whether this is text that a person wrote: not huge, binary or minified."""
    if len(data) > MAX_BYTES or b"\0" in data[:8000]:
        return False
    return len(data) < 10_000 or len(data) < MAX_AVERAGE_LINE * data.count(b"\n")


def read_objects(checkout: Checkout, specs: list[str]) -> list[bytes | None]:
    """The blobs that ids or `commit:path` name; `None` for what git does not have."""
    if checkout.common_dir is None or not specs:
        return [None] * len(specs)
    asked = b"".join(b"%b\n" % os.fsencode("?" if "\n" in spec else spec) for spec in specs)
    try:
        output = git.run(checkout.root, "cat-file", "--batch", stdin=asked)
    except git.GitError:
        return [None] * len(specs)  # A partial clone lacks the blob, and git may not fetch it.
    found: list[bytes | None] = []
    position = 0
    for _ in specs:
        end = output.index(b"\n", position)
        header = output[position:end].split()
        size = int(header[-1]) if header[-1].isdigit() else -1
        is_blob = size >= 0 and header[-2] == b"blob"
        found.append(_with_newlines(output[end + 1 : end + 1 + size]) if is_blob else None)
        position = end + size + 2
    return found


def grep(checkout: Checkout, words: list[str], *, whole_words: bool = True) -> list[str]:
    """The work tree's text files that hold any of the words."""
    if checkout.common_dir is None:
        tree, needles = WorkTree(checkout.root), [word.encode() for word in words]
        contents = ((path, tree.read(path) or b"") for path in list_files(checkout))
        return [path for path, data in contents if any(needle in data for needle in needles)]
    patterns = [part for word in words for part in ("-e", word)]
    options = ["-lIFz", "--untracked", "--no-color", *(["-w"] if whole_words else [])]
    found = git.text(checkout.root, "grep", *options, *patterns, "--") if words else None
    return [path for path in (found or "").split("\0")[:-1] if is_own(path)]


def work_stamp(checkout: Checkout) -> str:
    """A value that changes whenever a commit is made or a file is saved, added or removed."""
    if checkout.common_dir is None:
        paths = list_files(checkout)
    else:
        options = (
            "--porcelain",
            "-z",
            "--untracked-files=all",
            "--no-renames",
            "--ignore-submodules",
        )
        paths = [entry[3:] for entry in git.fields(git.run(checkout.root, "status", *options))]
    tree = WorkTree(checkout.root)
    times = [(s.st_size, s.st_mtime_ns) if (s := tree.status(path)) else None for path in paths]
    return blob_id(ascii((checkout.head, paths, times)).encode())
