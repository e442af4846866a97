"""The pages that a work tree has now, and telling without git that they are still the same."""

import os
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from forelore import git
from forelore.git import files, ignore
from forelore.git.checkout import Checkout, git_dirs
from forelore.git.presence import Presence
from forelore.knowledge.passages import Kind

MAX_PAGES = 5_000
"""Rules and decision records come first, and then the pages nearest the root."""

_MOST_FOLDERS = 1_000
_UNWATCHED_SECONDS = 60.0
_RULE_FILES = (ignore.IGNORE_FILE, ".gitignore", ".gitattributes")
_ORDER = ("rules", "decision", "document", "changelog")


class Listed(NamedTuple):
    kind: Kind
    blob: str
    size: int
    """-1 for a page outside a sparse checkout, which git has but the disk has not."""


class Listing(NamedTuple):
    pages: dict[str, Listed]
    """In the order in which they are to be read."""
    stamps: dict[str, int]
    """Of each file and folder whose change may change the pages."""
    until: float
    """Past this time it is made again, since the stamps may not tell of every change."""
    left_out: int = 0
    """The pages past the limit."""
    unmerged: Sequence[str] = ()

    def is_current(self, root: Path) -> bool:
        same = (_stamp(root, path) == stamp for path, stamp in self.stamps.items())
        return time.time() < self.until and all(same)


def list_pages(checkout: Checkout, earlier: Listing | None = None) -> Listing:
    from forelore.knowledge.kinds import kind_of

    began, root = time.time_ns(), checkout.root
    paths = files.list_files(checkout)
    presence, tree = Presence(root, checkout), files.WorkTree(root)
    kinds = {path: kind for path in paths if (kind := kind_of(path))}
    if not checkout.common_dir:
        # A repository in this folder has an index of its own, and its own say in what is withheld.
        inner = tuple(f"{one}/" for one in _folders(kinds) if one and tree.status(f"{one}/.git"))
        kinds = {path: kind for path, kind in kinds.items() if not path.startswith(inner)}
    excluded = ignore.excluded(checkout, kinds)
    wanted = sorted(
        kinds.keys() - excluded, key=lambda path: (_ORDER.index(kinds[path]), *_depth(path))
    )
    homes = _folders(kinds)
    others = sorted(_folders(paths) - homes, key=_depth)
    watched = [*wanted[:MAX_PAGES], *homes, *others[:_MOST_FOLDERS], *_hollow(root, homes, others)]
    # One that is ignored by git is not listed, and still counts.
    possible = (f"{folder}/{name}".lstrip("/") for folder in homes for name in _RULE_FILES)
    watched += filter(tree.status, possible)
    if checkout.common_dir:
        own = [git_dirs(root)[0] / "index"]
        own += [checkout.common_dir / "info" / name for name in ("exclude", "attributes")]
        watched += map(str, [*own, *_personal_rules(checkout.root, checkout.common_dir)])
    stamps = {path: _stamp(root, path) for path in watched}
    outside = _blobs(checkout) if not presence.outside.isdisjoint(wanted) else {}
    pages, known = {}, earlier.pages if earlier else {}
    for path in wanted[:MAX_PAGES]:
        if path in presence.unmerged:
            continue
        if (status := tree.status(path)) is None:
            if path in presence.outside and path in outside:
                pages[path] = Listed(kinds[path], outside[path], -1)
        elif earlier and path in known and earlier.stamps.get(path) == stamps[path]:
            pages[path] = known[path]
        # CLAUDE.md is often a link to AGENTS.md, and once is enough.
        elif stat.S_ISREG(status.st_mode) and (data := _read(tree, root, path)) is not None:
            pages[path] = Listed(kinds[path], files.blob_id(data), len(data))
    # What changed within a tick of the file system's clock may change again and look the same.
    stamps |= {path: -1 for path, stamp in stamps.items() if _is_recent(stamp, began)}
    until = time.time() + _UNWATCHED_SECONDS if others[_MOST_FOLDERS:] else float("inf")
    return Listing(
        pages, stamps, until, len(wanted[MAX_PAGES:]), sorted(presence.unmerged & {*wanted})
    )


def key_of(path: str, listed: Listed) -> str:
    """Its name among the cache's sources. How a blob is read and cited depends on its path."""
    return f"{listed.blob} {path}"


def content(checkout: Checkout, path: str, listed: Listed) -> bytes | None:
    """Nothing if the page has changed since it was listed. A partial clone may lack the blob."""
    if listed.size < 0:
        return files.read_objects(checkout, [listed.blob])[0]
    data = _read(files.WorkTree(checkout.root), checkout.root, path)
    return data if data is not None and files.blob_id(data) == listed.blob else None


def _read(tree: files.WorkTree, root: Path, path: str) -> bytes | None:
    data = tree.read(path)
    # Changing the line ends byte by byte may damage UTF-16.
    if data and b"\0" in data[:1000] and len(data) <= files.MAX_BYTES:
        with suppress(OSError):
            return (root / path).read_bytes()
    return data


def _personal_rules(root: Path, common_dir: Path) -> list[Path]:
    """The user's own list of what git ignores, and the settings that may name another."""
    home = Path.home()
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "git")
    named = git.text(root, "config", "--path", "core.excludesFile")
    rules = root / named if named else folder / "ignore"
    settings = common_dir / "config", home / ".gitconfig", folder / "config"
    # Dotfiles are often links, which stay as they are when their target is edited.
    return [Path(os.path.realpath(path)) for path in (rules, *settings)]


def _blobs(checkout: Checkout) -> dict[str, str]:
    rows = git.fields(git.run(checkout.root, "ls-files", "-z", "--stage"))
    entries = (row.partition("\t") for row in rows if row.startswith("100"))
    return {path: head.split()[1] for head, _, path in entries}


def _folders(paths: Iterable[str]) -> set[str]:
    found = {""}
    for path in paths:
        folder = path
        while (folder := folder.rpartition("/")[0]) not in found:
            found.add(folder)
    return found


def _hollow(root: Path, homes: set[str], others: list[str]) -> list[str]:
    """The folders that git does not list, since they have no file yet."""
    known = homes.union(others)

    def below(folder: str) -> Iterator[str]:
        with suppress(OSError), os.scandir(f"{root}/{folder}") as listed:
            entries = list(islice(listed, _MOST_FOLDERS))
            inner = [one.name for one in entries if one.is_dir(follow_symlinks=False)]
            if folder not in known and len(inner) < len(entries):
                return
            yield from [] if folder in known else [folder]
            for path in (f"{folder}/{name}".lstrip("/") for name in inner):
                if path not in known and files.is_own(path):
                    yield from below(path)

    return list(islice((path for folder in homes for path in below(folder)), _MOST_FOLDERS))


def _depth(path: str) -> tuple[int, str]:
    return path.count("/"), path


def _stamp(root: Path, path: str) -> int:
    """The time of the last change, which no program can set back, or 0 for what is not there."""
    try:
        status = os.lstat(os.path.join(root, path))  # noqa: PTH118
    except (OSError, ValueError):
        return 0
    # On Windows, ctime is the time of creation.
    return status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns


def _is_recent(stamp: int, began: int) -> bool:
    tick = 2_000_000_000 if stamp % 1_000_000_000 == 0 else 16_000_000
    return began - tick < stamp <= time.time_ns() + tick
