"""Which paths Forelore leaves out: `.foreloreignore`, generated or vendored files, and its notes.

The syntax of `.gitignore` is read here and not by `pathspec`, which takes exponential time on a
line with many stars. Git itself cannot read these files in a folder that is no repository.
"""

import os
import re
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from forelore import git
from forelore.git import patterns
from forelore.git.checkout import Checkout

IGNORE_FILE = ".foreloreignore"
NOTES_FOLDER = ".forelore/notes"
"""A shared note changes with the code that it is on, but is neither its partner nor a page."""
_MEMBER = r"\[:[a-z]*+:\]|\\.|[^\]]"
# Brackets that are never closed take the rest of the line, so that it is read only once.
_PIECE = re.compile(rf"(\[([!^]?+)(\]?+(?:{_MEMBER})*+)(\]?)|\\.|\*+|.)", re.DOTALL)
_RANGE = re.compile(r"\[:([a-z]*+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
# The first and last character of each range.
_CLASSES = {
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "blank": "\t\t  ",
    "cntrl": "\0\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "\t\n\r\r  ",
    "upper": "AZ",
    "xdigit": "09AFaf",
}


def excluded(checkout: Checkout, paths: Iterable[str]) -> set[str]:
    """Those of `paths` (as git spells them; they need not exist) that the project excludes."""
    given = list(paths)
    rules = IgnoreRules(checkout.root, IGNORE_FILE)
    left_out = {path for path in given if is_note_path(path) or rules.ignores(path)}
    return left_out | _generated(checkout, given)


def is_note_path(path: str) -> bool:
    """A shared note's path is also its id."""
    return path.startswith(f"{NOTES_FOLDER}/")


class _Rule(NamedTuple):
    start: int | None
    """Where, in a path, the part below the rule's own folder begins. `None` for a rule without a
    slash, which is about the last name at any depth."""
    match: Callable[[str, int], object]
    folders_only: bool
    negated: bool


class IgnoreRules:
    """The files of one name, in `.gitignore` syntax, at every level of a folder."""

    def __init__(self, root: Path, file_name: str) -> None:
        self._root = root
        self._file_name = file_name
        self._folders: dict[str, list[_Rule] | None] = {}

    def ignores(self, path: str, *, is_folder: bool = False) -> bool:
        rules = self._rules(path.rpartition("/")[0])
        if rules is None:
            return True
        spelled, last_name = f"{path}/", path.rfind("/") + 1
        for start, match, folders_only, negated in reversed(rules):
            applies = is_folder or not folders_only
            if applies and match(spelled, last_name if start is None else start):
                return not negated
        return False

    def _rules(self, folder: str) -> list[_Rule] | None:
        """The rules in force inside a folder, or `None` if all of it is ignored."""
        if folder not in self._folders:
            if folder and self.ignores(folder, is_folder=True):
                self._folders[folder] = None
            else:
                above = self._folders[folder.rpartition("/")[0]] if folder else []
                text = _read(f"{self._root}/{folder}/{self._file_name}")
                lines = text.split("\n") if text else []
                own = [_parse(line, len(folder) + bool(folder)) for line in lines]
                self._folders[folder] = [*(above or []), *filter(None, own)]
        return self._folders[folder]


def _generated(checkout: Checkout, paths: list[str]) -> set[str]:
    if checkout.common_dir is None or not paths:
        return set()
    folders = {path.rpartition("/")[0] for path in paths}
    folders |= {folder[: cut.start()] for folder in folders for cut in re.finditer("^|/", folder)}
    files = [f"{checkout.root}/{folder}/.gitattributes" for folder in folders]
    files.append(f"{checkout.common_dir}/info/attributes")
    # Most repositories mark nothing, and looking spares them a git process.
    if not any("linguist-" in _read(file) for file in files):
        return set()
    names = b"".join(git.encoded(path) + b"\0" for path in paths)
    marks = ("linguist-generated", "linguist-vendored")
    found = git.fields(git.run(checkout.root, "check-attr", "--stdin", "-z", *marks, stdin=names))
    pairs = zip(found[::3], found[2::3], strict=True)
    return {path for path, value in pairs if value in ("set", "true")}


def _parse(line: str, start: int) -> _Rule | None:
    """Git, too, lets a malformed pattern match nothing."""
    pattern = line.rstrip(" ")
    if pattern != line and (len(pattern) - len(pattern.rstrip("\\"))) % 2:
        pattern += " "
    body = pattern.removeprefix("!").removesuffix("/")
    if not body or pattern.startswith("#"):
        return None
    pieces = [_piece(*found) for found in _PIECE.findall(body.removeprefix("/"))]
    if "" in pieces or ("/", "/") in pairwise(["/", *pieces, "/"]):
        return None
    # A folder's contents are not the folder.
    pieces += ["/", "*"] if pieces[-2:] == ["/", "**"] else []
    match = re.compile(patterns.expression(pieces, r"\Z"), re.DOTALL).match
    return _Rule(start if "/" in body else None, match, pattern[-1] == "/", pattern[0] == "!")


def _piece(written: str, negation: str, members: str, closing: str) -> str:
    """Empty for what is malformed."""
    if written[0] == "\\":
        return re.escape(written[1:])
    if written[0] != "[":
        return patterns.piece_of(written[:2])
    ranges: list[tuple[str, str]] = []
    for name, low, high in _RANGE.findall(members):
        if not low and name not in _CLASSES:
            return ""
        ends = low + max(low, high) if low else _CLASSES[name]
        ranges += zip(ends[::2], ends[1::2], strict=True)
    return patterns.one_of(ranges, negated=bool(negation)) if closing else ""


def _read(file: str) -> str:
    # Nearly every folder has no such file, and asking is cheaper than failing to open it.
    if not os.access(file, os.R_OK) or Path(file).is_symlink() or not Path(file).is_file():
        return ""
    return Path(file).read_text(encoding="utf-8-sig", errors="replace")
