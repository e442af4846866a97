"""Listing, walking and reading a checkout's files, without following a link out of it."""

import hashlib
import os
import stat
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from forelore import git
from forelore.errors import ValidationError
from forelore.git.checkout import Checkout
from forelore.git.ignore import IgnoreRules

MAX_BYTES = 2_000_000
MAX_NOTEBOOK_BYTES = 30_000_000
MAX_FILES = 500_000
MAX_AVERAGE_LINE = 500

_NEVER = {"node_modules", "__pycache__", "site-packages", ".ipynb_checkpoints"}

Filter = Callable[[str, bool], bool]
"""From a path, and whether it is a folder's, to whether it is left out with all that is in it."""


class Entry(NamedTuple):
    path: str
    """From the root, with forward slashes."""
    is_link: bool = False
    unreadable: str = ""
    """For a folder: why it cannot be listed."""


def list_files(checkout: Checkout) -> list[str]:
    """Tracked files, and the others that are not ignored. Some may have been deleted."""
    if checkout.common_dir is None:
        found = at_most(MAX_FILES, walk(checkout.root, "", ignored(checkout.root)), checkout.root)
        paths = [entry.path for entry in found if not entry.unreadable]
    else:
        options = ("-z", "--cached", "--others", "--exclude-standard")
        paths = git.fields(git.run(checkout.root, "ls-files", *options))
    return sorted({path for path in paths if is_own(path)})


def present_files(checkout: Checkout) -> list[str]:
    """Like `list_files`, without the deleted ones."""
    asked = checkout.root, "ls-files", "-z", "--deleted"
    deleted = set(git.fields(git.run(*asked))) if checkout.common_dir else set()
    return [path for path in list_files(checkout) if path not in deleted]


def status_rows(checkout: Checkout, *options: str) -> list[str]:
    """The fields of `git status`."""
    return git.fields(git.run(checkout.root, "status", "--porcelain", "-z", *options))


def is_own(path: str) -> bool:
    """Whether a path is neither an installed package's nor one that JSON cannot carry."""
    return _NEVER.isdisjoint(path.split("/")) and (path.isascii() or _is_unicode(path))


def walk(root: Path, start: str, leave_out: Filter) -> Iterator[Entry]:
    """What lies under the folder `start` (`""` for the root), the nearest first.

    A link is listed and never followed. A folder is listed only if it cannot be read.
    """
    pending = deque([start])
    while pending:
        folder = pending.popleft()
        try:
            with os.scandir(f"{root}/{folder}") as entries:
                for entry in entries:
                    path = f"{folder}/{entry.name}" if folder else entry.name
                    is_folder = entry.is_dir(follow_symlinks=False)
                    if leave_out(path, is_folder):
                        continue
                    if is_folder and not (os.name == "nt" and _is_junction(os.lstat(entry))):
                        pending.append(path)
                    else:
                        yield Entry(path, is_link=is_folder or entry.is_symlink())
        except OSError as error:
            yield Entry(folder or ".", unreadable=error.strerror or "it is not known why")


def ignored(root: Path, start: str = "", ignore_files: Sequence[str] = (".gitignore",)) -> Filter:
    """Hidden folders, installed packages, and what the ignore files list."""
    every = (IgnoreRules(root, name) for name in ignore_files)
    # Whoever names a folder that is ignored means it.
    in_force = [rules for rules in every if not (start and rules.ignores(start, is_folder=True))]

    def leave_out(path: str, is_folder: bool) -> bool:
        if is_folder and ((name := path.rpartition("/")[2]) in _NEVER or name[0] == "."):
            return True
        return any(rules.ignores(path, is_folder=is_folder) for rules in in_force)

    return leave_out


def at_most(most: int, entries: Iterator[Entry], folder: Path) -> list[Entry]:
    """All of a walk, which is refused as soon as it proves too long."""
    found = list(islice(entries, most + 1))
    if len(found) > most:
        raise ValidationError(f"{folder} holds over {most:,} files. Name a smaller folder.")
    return found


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

    def seen(self) -> list[str]:
        """Every path that has been asked about, and the folders above them."""
        return sorted(self._seen)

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
        most = most_bytes(path)
        try:
            with Path(self._root, path).open("rb") as file:
                data = file.read(min(os.fstat(file.fileno()).st_size, most) + 1)
        except OSError:
            return None
        return data if len(data) > most else _with_newlines(data)

    def is_folder(self, folder: str) -> bool:
        if folder not in self._real:
            status = self.status(folder)
            real = status and stat.S_ISDIR(status.st_mode) and not _is_junction(status)
            self._real[folder] = bool(real)
        return self._real[folder]


def blob_id(data: bytes) -> str:
    """The id that git gives this content."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def lines_of(content: bytes) -> list[str]:
    text = content.decode(errors="replace")
    return text.removesuffix("\n").split("\n") if text else []


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def most_bytes(path: str) -> int:
    return MAX_NOTEBOOK_BYTES if is_notebook(path) else MAX_BYTES


def is_source(data: bytes, path: str = "") -> bool:
    """Whether this is text that a person wrote: not huge, binary or minified."""
    if is_notebook(path):
        return len(data) <= MAX_NOTEBOOK_BYTES  # Most of one is pictures, each on a single line.
    if len(data) > MAX_BYTES or b"\0" in data[:8000]:
        return False
    if path.endswith((".vue", ".svelte", ".astro")):
        return True  # Nobody minifies these, and a picture in one is a single long line.
    return len(data) < 10_000 or len(data) < MAX_AVERAGE_LINE * data.count(b"\n")


def read_objects(checkout: Checkout, specs: list[str]) -> list[bytes | None]:
    """The blobs that ids or `commit:path` name; `None` for what git does not have."""
    if checkout.common_dir is None or not specs:
        return [None] * len(specs)
    asked = b"".join(b"%b\n" % git.encoded("?" if "\n" in spec else spec) for spec in specs)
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


def holders(
    checkout: Checkout, words: Collection[str], commit: str | None, seconds: float
) -> dict[str, set[str]]:
    """By word, the tracked files of a commit or the work tree that hold it whole. Nothing if git
    cannot search them all in time, since what it had found would depend on the paths' order."""
    # Not as arguments, which other users can list: some of the words are from a prompt.
    patterns = "".join(f"{word}\n" for word in sorted(words)).encode(errors="replace")
    options = ["-IFwoz", "--no-color", "--no-line-number", "--no-column", "--full-name", "-f-"]
    arguments = ["grep", *options, "--no-recurse-submodules", *filter(None, [commit]), "--"]
    found: dict[str, set[str]] = {}
    with suppress(git.GitError):  # Git fails where nothing is found.
        output, finished = git.run_briefly(
            checkout.root, *arguments, stdin=patterns, seconds=seconds
        )
        for row in set(output.split(b"\n")[:-1]) if finished else ():
            path, _, word = git.decoded(row).partition("\0")
            found.setdefault(word, set()).add(path.removeprefix(f"{commit}:"))
    return found


def work_stamp(checkout: Checkout) -> str:
    """A value that changes whenever a commit is made or a file is saved, added or removed."""
    if checkout.common_dir is None:
        paths = list_files(checkout)
    else:
        options = ("--untracked-files=all", "--no-renames", "--ignore-submodules")
        paths = [row[3:] for row in status_rows(checkout, *options)]
    tree = WorkTree(checkout.root)
    times = [(s.st_size, s.st_mtime_ns) if (s := tree.status(path)) else None for path in paths]
    return blob_id(ascii((checkout.head, paths, times)).encode())


def _is_unicode(path: str) -> bool:
    return not any("\ud800" <= character <= "\udfff" for character in path)


def _with_newlines(data: bytes) -> bytes:
    return data.replace(b"\r\n" if b"\n" in data else b"\r", b"\n")


def _stays_inside(path: str) -> bool:
    # An anchor's path may have come from another device.
    return ".." not in path or ".." not in path.replace("\\", "/").split("/")


def _is_junction(status: os.stat_result) -> bool:
    """Windows reports this kind of link as a folder, with a reparse tag."""
    return getattr(status, "st_reparse_tag", 0) == 0xA0000003
