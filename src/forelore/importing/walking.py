"""Finding the files of a folder, without ever leaving it."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from forelore.errors import ValidationError
from forelore.repo.ignore import IGNORE_FILE, IgnoreRules

MAX_FILES = 200_000

_NEVER = frozenset(
    {"node_modules", "__pycache__", "site-packages", "__MACOSX", "package-lock.json"}
)


class Found(NamedTuple):
    name: str
    """The path from the root, with forward slashes."""
    problem: str = ""


def walk(root: Path, start: Path) -> list[Found]:
    """The files under `start`, apart from hidden and ignored ones, in a fixed order."""
    name = start.relative_to(root).as_posix()
    if start != root and IgnoreRules(root, IGNORE_FILE).ignores(name, is_folder=start.is_dir()):
        raise ValidationError(f"{name} is listed in {IGNORE_FILE}, so it is not imported.")
    if not start.is_dir():
        return [Found(name)]
    found = []
    for entry in _entries(root, start):
        found.append(entry)
        if len(found) > MAX_FILES:
            raise ValidationError(f"{start} holds over {MAX_FILES:,} files. Name a smaller folder.")
    return found


def objection(root: Path, name: str) -> str:
    """Why a file may not be opened, or nothing."""
    try:
        target = (root / name).resolve(strict=True)
        if not target.is_relative_to(root):
            return "It is a link out of the imported folder."
        return "" if stat.S_ISREG(target.stat().st_mode) else "It is not a regular file."
    except (OSError, RuntimeError):
        return "It is gone, or is a link to nothing."


def _entries(root: Path, start: Path) -> Iterator[Found]:
    rules = [IgnoreRules(root, name) for name in (".gitignore", IGNORE_FILE)]
    # Whoever names a folder that git ignores means it.
    inside = start.relative_to(root).as_posix()
    rules = [rule for rule in rules if start == root or not rule.ignores(inside, is_folder=True)]
    folders = [start]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            cause = f"The folder cannot be read: {error.strerror}."
            yield Found(folder.relative_to(root).as_posix(), cause)
            continue
        below = []
        for entry in entries:
            path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
            name = path.relative_to(root).as_posix()
            hidden = entry.name.startswith((".", "~$")) or entry.name in _NEVER
            if hidden or any(rule.ignores(name, is_folder=is_folder) for rule in rules):
                continue
            if is_folder:
                below.append(path)
            elif not entry.is_symlink():
                yield Found(name)
            elif not Path(os.path.realpath(path)).is_relative_to(start) or not path.exists():
                yield Found(name, objection(root, name) or "It is a link out of the folder.")
        folders += reversed(below)
