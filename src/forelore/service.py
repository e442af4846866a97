"""The library's entry point."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from forelore.access.place import Place
from forelore.access.repositories import named, project_root
from forelore.access.standpoint import Standpoint
from forelore.arguments import checked, parameters
from forelore.catalog import Operations
from forelore.context import Context
from forelore.errors import NotFoundError, ValidationError
from forelore.operation import Operation
from forelore.records import OWNER
from forelore.settings import Settings


class MemoryService(Operations):
    """A store, with every operation as a method. Safe to share between threads."""

    @classmethod
    def create(
        cls,
        db_path: str | os.PathLike[str] = ":memory:",
        *,
        embed_model: str | None = None,
        embed_revision: str | None = None,
        rerank_model: str | None = None,
        token_counter: Callable[[str], int] | None = None,
        db_key: str | None = None,
        read_only: bool = False,
    ) -> Self:
        """Open a store, making it if need be.

        `db_path` is a file, `:memory:`, a `postgresql://` URL or a team server's URL.
        `embed_model=""` turns the embedding model off. Other arguments that are left out come
        from the `FORELORE_` settings. No repository is inferred; `forelore.open` does that.
        """
        settings = Settings(
            {
                "DB": os.fspath(db_path),
                "DB_KEY": db_key,
                "EMBED_MODEL": embed_model,
                "EMBED_REVISION": embed_revision,
                "RERANK_MODEL": rerank_model,
            }
        )
        ctx = _opened(settings, read_only)
        ctx.token_counter = token_counter
        return cls(ctx)

    def close(self) -> None:
        self._ctx.at(None).close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _InFolder(MemoryService):
    """A call that names no repository is about the one that the folder lies in."""

    def __init__(self, ctx: Context, folder: Path) -> None:
        super().__init__(ctx)
        self._folder = folder

    def _filled(self, found: Operation, given: dict[str, Any]) -> dict[str, Any]:
        takes, writing = parameters(found.call), found.effect == "write"
        is_placed = any(map(given.get, ("repo", "repo_root", "root_path")))
        if is_placed or not takes.keys() & {"repo", "repo_root"}:
            return given
        standpoint = Standpoint(self._folder)
        if given.get("files") or given.get("symbols"):
            return _beside_its_code(standpoint, checked(found.call, given))
        root = project_root(self._ctx, standpoint, new=writing)
        if "repo_root" in takes:
            return given | {"repo_root": root}
        if found.is_by_id:
            return given
        return given | {"repo": named(self._ctx, Place(root=root), register=writing).repo}


def open(folder: str | os.PathLike[str] = ".", *, read_only: bool = False) -> MemoryService:  # noqa: A001
    """Open the store, with the key and the repository that the command line would use in `folder`.

    A call may still name another `repo` or `repo_root`. Files are named from `folder` or from
    their repository's root.
    """
    path = Path(folder).expanduser().resolve()
    if not path.is_dir():
        raise NotFoundError(f"There is no folder {path}.")
    return _InFolder(_opened(Settings(), read_only, path), path)


def _beside_its_code(standpoint: Standpoint, given: dict[str, Any]) -> dict[str, Any]:
    """A file may lie in a submodule, or in one of a folder's repositories."""
    share, *others = standpoint.shares(given.get("files", ()), given.get("symbols", ()))
    if others:
        raise ValidationError("These files are in several repositories. Make a call for each.")
    code = {"files": share.files, "symbols": share.symbols}
    return given | {"repo_root": share.root} | {name: code[name] for name in code if name in given}


def _opened(settings: Settings, read_only: bool, folder: Path | None = None) -> Context:
    ctx = Context(settings, OWNER._replace(role="reader") if read_only else OWNER).at(folder)
    _ = ctx.remote or ctx.db  # A store that cannot be opened says so now.
    return ctx
