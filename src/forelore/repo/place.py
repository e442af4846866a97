"""Where someone works. Hooks, MCP and the command line all decide it here."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from forelore.errors import ValidationError
from forelore.repo.checkout import Checkout, find_checkout, git_dirs, holder, worktrees
from forelore.repo.code.lookup import split_spec
from forelore.repo.patterns import is_pattern

MOST_MEMBERS = 100
_MOST_FOLDERS = 500
# Without git, one of these marks the top of a project that someone stands further down in.
_MARKERS = (
    *(".hg", ".jj", ".svn", ".sl", "pyproject.toml"),
    *("package.json", "Cargo.toml", "go.mod", "pom.xml", "settings.gradle", "Gemfile"),
)


class File(NamedTuple):
    checkout: Checkout
    path: str
    """From the checkout's root."""


class Share(NamedTuple):
    """The part of some named code that lies in one repository, with paths from its root."""

    root: str | None
    files: list[str]
    symbols: list[str]


class Place:
    """It looks at the disk once, so make a new one for each request.

    `start` is the folder that the session began in, and `visited` the checkouts that it has
    worked in since, the latest first.
    """

    def __init__(self, cwd: Path, start: Path | None = None, visited: Sequence[Path] = ()) -> None:
        self.cwd, self.start, self.visited = cwd.resolve(), (start or cwd).resolve(), visited

    @cached_property
    def project(self) -> Checkout | None:
        """What sessions and briefs belong to. There is none in a home or temporary folder."""
        first = _project_at(self.start)
        here = find_checkout(self.cwd) if self.cwd != self.start else None
        if not first or not here:
            return first or here or _project_at(self.cwd)
        # A look into a submodule or into some other clone does not change the project.
        return here if first.common_dir and here.common_dir == first.common_dir else first

    @cached_property
    def here(self) -> Checkout | None:
        """What a note without files is about: the project, or one of a folder's repositories."""
        project, own = self.project, find_checkout(self.cwd)
        in_member = project and own and not project.common_dir and project.root in own.root.parents
        return own if in_member else project

    @cached_property
    def roots(self) -> list[Path]:
        """Of every checkout that work done here may change."""
        own = [one.root for one in (self.project, find_checkout(self.cwd)) if one]
        inner = members(self.project) if self.project else []
        if self.project and self.project.common_dir and not self.cwd.is_relative_to(own[0]):
            trees = worktrees(self.project.common_dir)  # Beside a bare repository.
            inner += [tree for tree in trees if tree.parent == self.cwd]
        return list(dict.fromkeys([*own, *filter(Path.is_dir, self.visited), *inner]))

    def is_like(self, other: "Place") -> bool:
        """Whether both are in one project, if in different worktrees of it."""
        one, two = self.project, other.project
        if not (one and two):
            return self.start == other.start
        return (one.common_dir or one.root) == (two.common_dir or two.root) or (
            not two.common_dir and one.root in members(two)
        )

    def file(self, path: Path) -> File | None:
        """A path in its own repository, which need not be the one that the agent stands in."""
        path = Path(os.path.normpath(self.cwd / path))
        path = path.parent.resolve() / path.name
        found = find_checkout(path if path.is_dir() and not path.is_symlink() else path.parent)
        owner = found or self.project
        if not owner or not path.is_relative_to(owner.root):
            return None
        relative = path.relative_to(owner.root)
        return None if ".git" in relative.parts else File(owner, relative.as_posix())

    def named(self, given: str) -> File:
        """The file that someone here means by a path. Where it is, decides where it starts from."""
        if not given.strip() or "\0" in given or len(given) > 4096:
            raise ValidationError(f"{given[:200]!r} is not a file path.")
        found = next((base / given for base in self._bases() if _exists(base, given)), None)
        if file := self.file(found) if found else None:
            return file
        if (whole := Path(given).is_absolute()) and (file := self.file(Path(given))):
            return file
        if not self.here:
            advice = "Run this in its project's folder." if whole else "Give its whole path."
            raise ValidationError(f"{given} is not in a git repository. {advice}")
        return File(self.here, self.here.relative(given))

    def shares(self, files: Iterable[str], symbols: Iterable[str] = ()) -> list[Share]:
        """Files and symbols by repository. A symbol without a path goes with the first."""
        found: dict[Checkout, Share] = {}

        def share_of(checkout: Checkout) -> Share:
            return found.setdefault(checkout, Share(str(checkout.root), [], []))

        for checkout, path in map(self.named, files):
            share_of(checkout).files.append(path)
        bare = []
        for spec in symbols:
            given, name = split_spec(spec)
            if given:
                checkout, path = self.named(given)
                share_of(checkout).symbols.append(f"{path}::{name}")
            else:
                bare.append(spec)
        shares = list(found.values()) or [Share(str(self.here.root) if self.here else None, [], [])]
        shares[0].symbols.extend(bare)
        return shares

    def label(self, root: Path) -> str:
        """Paths start from a checkout's root, so one that the agent is not in needs a name."""
        own = find_checkout(self.cwd) or self.project
        if own and own.root == root:
            return ""
        name = os.path.relpath(root, self.cwd) if self.cwd.parent in root.parents else str(root)
        return f"In {name if name.isprintable() else ascii(name)}:\n"

    def _bases(self) -> Iterator[Path]:
        own = find_checkout(self.cwd)
        # Some hosts never change their folder, although every command names another worktree.
        for root in self.visited[:1] if self.cwd == self.start else ():
            if own and root != own.root and git_dirs(root)[1] == own.common_dir:
                yield root
        yield self.cwd
        yield from (one.root for one in (own, self.project) if one)
        yield from self.visited
        yield self.start
        if own and own.common_dir:
            yield from sorted(worktrees(own.common_dir), key=_last_used, reverse=True)


def members(project: Checkout) -> list[Path]:
    """The roots of a checkout's submodules, or of the repositories in a folder without git."""
    plain = not (project.common_dir or project.closed_dir)
    if plain and project.root in _shared():
        return []
    found = _repositories(project.root) if plain else _submodules(project.root, 4)
    return list(islice(found, MOST_MEMBERS))


def outermost(folder: Path) -> Path:
    """The superproject of a folder in a submodule; any other folder as it is."""
    while (own := holder(folder)) and own != own.parent and (outer := holder(own.parent)):
        if own not in _submodules(outer, 1):
            break
        folder = outer
    return folder


def _project_at(folder: Path) -> Checkout | None:
    if checkout := find_checkout(folder):
        return checkout
    shared = {*_shared(), Path(folder.anchor)}
    if folder in shared or not folder.is_dir():
        return None
    for above in (folder, *folder.parents):
        if above in shared:
            break
        if any(os.path.lexists(f"{above}/{marker}") for marker in _MARKERS):
            # A folder of repositories holds separate projects, whatever else lies in it.
            return Checkout(folder if any(_repositories(above)) else above, None, None)
    return Checkout(folder, None, None)


def _shared() -> set[Path]:
    """Folders that hold everything, and so are no project."""
    home = Path.home().resolve()
    return {home, *home.parents, Path(tempfile.gettempdir()).resolve()}


def _submodules(root: Path, depth: int) -> Iterator[Path]:
    try:
        listed = (root / ".gitmodules").read_text(encoding="utf-8", errors="replace")
    except OSError:
        return
    for name in re.findall(r"(?m)^[ \t]*path[ \t]*=(.*)", listed):
        path = Path(os.path.normpath(root / name.strip().strip('"')))
        inside = root in path.parents and "\0" not in name and path.resolve() == path
        if inside and (path / ".git").exists():
            yield path
            yield from _submodules(path, depth - 1) if depth > 1 else ()


def _repositories(folder: Path) -> Iterator[Path]:
    """Two levels down, as in `services/billing`."""
    plain = []
    for child in _folders(folder):
        if os.path.lexists(f"{child}/.git"):
            yield child
        else:
            plain.append(child)
    below = islice((inner for child in plain for inner in _folders(child)), _MOST_FOLDERS)
    yield from (inner for inner in below if os.path.lexists(f"{inner}/.git"))


def _folders(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            listed = islice(entries, 10 * _MOST_FOLDERS)
            names = [entry.name for entry in listed if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []
    wanted = (name for name in sorted(names) if name[0] != "." and name != "node_modules")
    return [folder / name for name in islice(wanted, _MOST_FOLDERS)]


def _exists(base: Path, given: str) -> bool:
    """For a pattern, whether the folder that it looks in does."""
    fixed = takewhile(lambda part: not is_pattern(part), Path(given).parts)
    return os.path.lexists(base / given) or (
        os.path.lexists(base.joinpath(*fixed)) and is_pattern(given)
    )


def _last_used(root: Path) -> float:
    return root.stat().st_mtime
