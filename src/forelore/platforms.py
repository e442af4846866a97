"""Where Windows and macOS differ from Linux in finding programs and in naming files."""

import errno
import os
import re
import sys
import unicodedata
from pathlib import Path

IS_WINDOWS, IS_MAC = sys.platform == "win32", sys.platform == "darwin"


def program(name: str) -> str:
    """What to start. Windows would look in the working folder first, which a clone can fill."""
    if not IS_WINDOWS:
        return name
    for folder in os.get_exec_path():
        if (path := Path(folder.strip('"'), f"{name}.exe")).is_absolute() and path.is_file():
            return str(path)
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)


def as_listed(root: Path, relative: str) -> str:
    """A path as git lists it, where the file system also takes it in other cases and accents."""
    if not (IS_WINDOWS or IS_MAC) or relative == ".":
        return relative
    listed = "/".join(_on_disk(root, relative.split("/")))
    return unicodedata.normalize("NFC", listed) if IS_MAC else listed


def resolved(path: Path) -> Path:
    """Without links, and in the case that it has on disk, which `resolve` gives on Windows only."""
    path = path.resolve()
    return Path(path.anchor, *_on_disk(Path(path.anchor), path.parts[1:])) if IS_MAC else path


def from_shell(word: str) -> str:
    """Git Bash and Cygwin spell C:/x as /c/x and /cygdrive/c/x."""
    return re.sub(r"^(?:/cygdrive)?/([a-zA-Z])(?:/|$)", r"\1:/", word) if IS_WINDOWS else word


def changed_at(status: os.stat_result) -> float:
    """Windows keeps the time of creation in the place of the last change."""
    return status.st_mtime if IS_WINDOWS else status.st_ctime


def _on_disk(folder: Path, names: "list[str] | tuple[str, ...]") -> list[str]:
    found = []
    for name in names:
        try:
            entries = os.listdir(folder) if os.path.lexists(folder / name) else []  # noqa: PTH208
        except OSError:
            entries = []
        alike = (one for one in entries if _folded(one) == _folded(name))
        found.append(name if name in entries else next(alike, name))
        folder /= found[-1]
    return found


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
