"""Lists for choosing a file: in a repository, or in the folders that a server may read."""

import heapq
from pathlib import Path
from typing import Annotated

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.repositories import checkout_of
from forelore.context import Context
from forelore.errors import NotFoundError, ValidationError
from forelore.git import files
from forelore.git.ignore import IGNORE_FILE, IgnoreRules
from forelore.limits import MAX_TITLE, Between, FilePath, RepoName, Text
from forelore.operation import operation

MOST_ENTRIES = 1_000


class Files(TypedDict):
    files: list[str]
    total_count: int


class FolderEntry(TypedDict):
    name: str
    path: str
    is_folder: bool


class Folder(TypedDict):
    path: str
    parent: str
    """Empty where the caller may go no higher."""
    entries: list[FolderEntry]
    truncated: bool


@operation("read", reads_files=True, words="find file by name tracked paths")
def list_files(
    ctx: Context,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    q: Annotated[str, Text(MAX_TITLE)] = "",
    limit: Annotated[int, Between(1, MOST_ENTRIES)] = 50,
) -> Files:
    """List a repository's files whose paths hold every word of `q`, best match first.

    Those that git or `.foreloreignore` ignores are left out, and so are deleted ones.
    """
    words = q.casefold().replace("\\", "/").split()
    checkout = checkout_of(ctx, Place(repo=repo, root=repo_root))
    if checkout is None:
        raise ValidationError("No checkout of that repository is known here. Give repo_root.")
    rules, paths = IgnoreRules(checkout.root, IGNORE_FILE), files.present_files(checkout)
    named = (path for path in paths if all(word in path.casefold() for word in words))
    found = [path for path in named if not rules.ignores(path)]

    def rank(path: str) -> tuple[int, int, bool, str]:
        name = path.rpartition("/")[2].casefold()
        missing = sum(word not in name for word in words)
        return missing, len(path) if words else 0, path.startswith("."), path

    return {"files": heapq.nsmallest(limit, found, key=rank), "total_count": len(found)}


@operation("owner", reads_files=True)
def list_folder(ctx: Context, path: FilePath | None = None) -> Folder:
    """List a folder, without its hidden entries; with no path, the folders that may be read."""
    if not path:
        roots = (Path.home(),) if ctx.caller.roots is None else ctx.caller.roots
        entries = [_entry(root) for root in roots if ctx.may_read(root)]
        return {"path": "", "parent": "", "entries": entries, "truncated": False}
    folder = ctx.path(path)
    try:
        entries = [_entry(one) for one in folder.iterdir() if not one.name.startswith(".")]
    except OSError as error:
        raise NotFoundError(f"Cannot list {path}: {error.strerror}.") from error
    entries.sort(key=lambda entry: (not entry["is_folder"], entry["name"].casefold()))
    higher = folder.parent != folder and ctx.may_read(folder.parent)
    return {
        "path": str(folder),
        "parent": str(folder.parent) if higher else "",
        "entries": entries[:MOST_ENTRIES],
        "truncated": len(entries) > MOST_ENTRIES,
    }


def _entry(path: Path) -> FolderEntry:
    return {"name": path.name or str(path), "path": str(path), "is_folder": path.is_dir()}
