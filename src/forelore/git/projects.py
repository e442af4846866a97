"""Which project a folder lies in, and which repositories a project holds."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from forelore.git.checkout import Checkout, find_checkout, holder

MOST_MEMBERS = 100
_MOST_FOLDERS = 500
# Without git, one of these marks the top of a project that someone stands further down in.
_MANIFESTS = ("pyproject.toml", "package.json", "Cargo.toml", "go.mod", "pom.xml", "Gemfile")
_MARKERS = (".hg", ".jj", ".svn", ".sl", "settings.gradle", *_MANIFESTS)
_PACKAGES = (
    *_MANIFESTS,
    "setup.py",
    "build.gradle",
    "build.gradle.kts",
    "composer.json",
    "mix.exs",
)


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


def project_at(folder: Path) -> Checkout | None:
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


def package_of(root: Path, folder: Path) -> str:
    """The nearest folder with a manifest, from the checkout's root. Empty for the root itself."""
    inside = (one for one in (folder, *folder.parents) if root in one.parents)
    held = (one for one in inside if any(os.path.lexists(f"{one}/{name}") for name in _PACKAGES))
    return next((one.relative_to(root).as_posix() for one in held), "")


def _shared() -> set[Path]:
    """Folders that hold everything, and so are no project."""
    import tempfile

    home = Path.home().resolve()
    # On macOS each user has a temporary folder besides /tmp.
    return {home, *home.parents, *(Path(one).resolve() for one in (tempfile.gettempdir(), "/tmp"))}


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
