"""Which paths Forelore leaves out: `.foreloreignore`, and generated or vendored files."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from forelore import git
from forelore.git.checkout import Checkout

IGNORE_FILE = ".foreloreignore"
_PIECE = re.compile(r"\\.|\*+|\?|\[[!^]?+\]?+[^\]]*\]|.", re.DOTALL)


def excluded(checkout: Checkout, paths: Iterable[str]) -> set[str]:
    """Those of `paths` (as git spells them; they need not exist) that the project excludes."""
    given = list(paths)
    rules = IgnoreRules(checkout.root, IGNORE_FILE)
    return {path for path in given if rules.ignores(path)} | _generated(checkout, given)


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
    names = b"".join(os.fsencode(path) + b"\0" for path in paths)
    marks = ("linguist-generated", "linguist-vendored")
    found = git.fields(git.run(checkout.root, "check-attr", "--stdin", "-z", *marks, stdin=names))
    pairs = zip(found[::3], found[2::3], strict=True)
    return {path for path, value in pairs if value in ("set", "true")}


class _Rule(NamedTuple):
    start: int
    """Where, in a path, the part below the rule's own folder begins."""
    parts: list[re.Pattern[str] | None]
    """One pattern per path segment; `None` stands for `**`."""
    anchored: bool
    folders_only: bool
    negated: bool

    def matches(self, path: str) -> bool:
        names = path[self.start :].split("/") if self.anchored else [path.rpartition("/")[2]]
        reached = {0}
        for part in self.parts:
            if part is None:
                reached = set(range(min(reached), len(names) + 1))
            else:
                reached = {n + 1 for n in reached if n < len(names) and part.fullmatch(names[n])}
            if not reached:
                return False
        return len(names) in reached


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
        for rule in reversed(rules):
            if (is_folder or not rule.folders_only) and rule.matches(path):
                return not rule.negated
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


def _parse(line: str, start: int) -> _Rule | None:
    pattern = line.rstrip(" ")
    if pattern.endswith("\\") and pattern != line:
        pattern += " "
    body = pattern.removeprefix("!").removesuffix("/")
    if not body or pattern.startswith("#"):
        return None
    names = body.removeprefix("/").split("/")
    if names[-1] == "**":
        names.append("*")
    try:
        parts = [None if name == "**" else re.compile(_translate(name)) for name in names]
    except re.error:
        return None  # Git, too, lets a malformed pattern match nothing.
    return _Rule(start, parts, "/" in body, pattern.endswith("/"), pattern.startswith("!"))


def _translate(glob: str) -> str:
    runs = [""]
    for piece in _PIECE.findall(glob):
        if piece[0] == "*":
            runs.append("")
        elif piece[0] == "[" and len(piece) > 1:
            members = re.sub(r"[\[&|~]", r"\\\g<0>", piece[1:-1])
            runs[-1] += f"[{re.sub('^!', '^', members)}]"
        else:
            runs[-1] += "." if piece == "?" else re.escape(piece[-1])
    # Atomic groups keep a pattern with many stars from backtracking.
    middle = "".join(f"(?>.*?{run})" for run in runs[1:-1])
    return f"(?s){runs[0]}{middle}.*{runs[-1]}" if len(runs) > 1 else f"(?s){runs[0]}"


def _read(file: str) -> str:
    # Nearly every folder has no such file, and asking is cheaper than failing to open it.
    if not os.access(file, os.R_OK) or Path(file).is_symlink() or not Path(file).is_file():
        return ""
    return Path(file).read_text(encoding="utf-8-sig", errors="replace")
