"""What a checkout shows of which project it is."""

import functools
import os
import re
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NotRequired

from typing_extensions import TypedDict

from forelore import git, platforms
from forelore.git.checkout import Checkout, git_dirs
from forelore.limits import MAX_NAME

_URL = re.compile(
    r"(?:[a-z+]+://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+)?|(?:[^/]*@)?(?P<scp>[^/:\\]{2,}):)"
    r"/*(?P<path>[^?#]+)",
    re.IGNORECASE,
)
_BORROWED = re.compile("upstream|template|starter|boilerplate|skeleton", re.IGNORECASE)
_AT_FDCWD, _STATX_BTIME = -100, 0x800


class Sighting(TypedDict):
    """A checkout as its own machine describes it."""

    machine: str
    git_dir: str
    root: str
    name: str
    remote: str
    cloned_from: str
    """A remote that is a folder."""
    commit: str
    birth: NotRequired[str]
    """Tells this folder from any other, wherever it is moved. Not every file system has it."""
    root_birth: NotRequired[str]


def sight(checkout: Checkout, machine: str) -> Sighting:
    git_dir = checkout.common_dir or checkout.closed_dir
    common = git_dir or checkout.root
    # A linked worktree is known by its main checkout, which outlives it, or by the folder that
    # holds a bare repository and its worktrees.
    held = common.name == ".git" or (git_dir and git_dirs(common.parent)[0] == common)
    root = common.parent if held else checkout.root
    url = _remote_url(common, _modified(common / "config")) if git_dir else ""
    remote = normal_remote(url)
    folder = re.sub("^file://(?:/(?=[A-Za-z]:))?", "", url) if not remote else ""
    return {
        "machine": machine,
        "git_dir": storable(common),
        "root": storable(root),
        "name": " ".join(storable(root.name).split())[: MAX_NAME - 10] or "repository",
        "remote": remote,
        "cloned_from": folder and storable(os.path.realpath(root / folder)),
        "commit": checkout.head or "",
        "birth": birth_of(common),
        "root_birth": birth_of(root),
    }


def normal_remote(url: str) -> str:
    """`host/path` for every spelling of a remote, without credentials; empty for a folder."""
    found = _URL.match(url.strip())
    if not found or url.startswith("file:"):
        return ""
    path = found["path"].rstrip("/").removesuffix(".git")
    return f"{found['host'] or found['scp']}/{path}".lower()


def has_commit(checkout: Checkout, commit: str) -> bool:
    asked = ("cat-file", "-e", "--end-of-options", f"{commit}^{{commit}}")
    return bool(commit and checkout.common_dir) and git.text(checkout.root, *asked) is not None


def birth_of(folder: Path) -> str:
    """An inode's number is given out again at once, so it counts only with its time of creation."""
    try:
        status = folder.stat()
    except OSError:
        return ""
    born = _linux_birth(folder) if sys.platform == "linux" else getattr(status, "st_birthtime", 0)
    if platforms.IS_WINDOWS:
        born = born or status.st_ctime  # Its name there before Python 3.12.
    return f"{status.st_ino}-{born:.6f}" if born else ""


def time_of(birth: str) -> float:
    return float(birth.partition("-")[2] or 0)


def storable(path: Path | str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def _linux_birth(folder: Path) -> float:
    """`os.stat` does not give it; see statx(2) for the layout."""
    import ctypes

    statx, found = _statx(), ctypes.create_string_buffer(256)
    if not statx or statx(_AT_FDCWD, os.fsencode(folder), 0, _STATX_BTIME, found):
        return 0
    mask, seconds, nanoseconds = struct.unpack_from("=I76xqI", found)
    return float(seconds + nanoseconds / 1e9) if mask & _STATX_BTIME else 0


@functools.cache
def _statx() -> Callable[..., int] | None:
    import ctypes

    return getattr(ctypes.CDLL(None), "statx", None)


@functools.lru_cache(maxsize=256)
def _remote_url(common_dir: Path, _config_modified: int) -> str:
    with suppress(OSError):
        if b"remote" not in (common_dir / "config").read_bytes().lower():
            return ""
    found = git.text(common_dir, "config", "--file", "config", "--get-regexp", r"^remote\..*\.url$")
    urls = dict(line.partition(" ")[::2] for line in (found or "").splitlines())
    own = (url for name, url in urls.items() if not _BORROWED.search(name))
    return urls.get("remote.origin.url") or next(own, next(iter(urls.values()), ""))


def _modified(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0
