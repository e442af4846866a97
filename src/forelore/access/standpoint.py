"""Where someone stands on the disk. Hooks, MCP and the command line all decide it here."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from forelore.code.lookup import split_spec
from forelore.errors import ValidationError
from forelore.git.checkout import Checkout, find_checkout, git_dirs, holder, worktrees
from forelore.git.patterns import is_pattern
from forelore.git.projects import members, package_of, project_at
from forelore.platforms import as_listed, resolved


class File(NamedTuple):
    checkout: Checkout
    path: str
    """From the checkout's root."""


class Share(NamedTuple):
    """The part of some named code that lies in one repository, with paths from its root."""

    root: str | None
    files: list[str]
    symbols: list[str]


class Standpoint:
    """It looks at the disk once, so make a new one for each request.

    `start` is the folder that the session began in, and `visited` the checkouts that it has
    worked in since, the latest first.
    """

    def __init__(self, cwd: Path, start: Path | None = None, visited: Sequence[Path] = ()) -> None:
        self.cwd, self.start, self.visited = resolved(cwd), resolved(start or cwd), visited

    @cached_property
    def project(self) -> Checkout | None:
        """What sessions and briefs belong to. There is none in a home or temporary folder."""
        first = project_at(self.start)
        here = find_checkout(self.cwd) if self.cwd != self.start else None
        if not first or not here:
            return first or here or project_at(self.cwd)
        # A look into a submodule or into some other clone does not change the project.
        return here if first.common_dir and here.common_dir == first.common_dir else first

    @cached_property
    def folder(self) -> Path | None:
        """The project's root or, in a monorepo, the package that the session began in."""
        if not (project := self.project):
            return None
        own = project.common_dir and holder(self.start) == project.root
        return project.root / package_of(project.root, self.start) if own else project.root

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

    def is_like(self, other: "Standpoint") -> bool:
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
        path = resolved(path.parent) / path.name
        found = find_checkout(path if path.is_dir() and not path.is_symlink() else path.parent)
        owner = found or self.project
        if not owner or not path.is_relative_to(owner.root):
            return None
        relative = path.relative_to(owner.root)
        listed = as_listed(owner.root, relative.as_posix())
        return None if ".git" in listed.split("/") else File(owner, listed)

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


def _exists(base: Path, given: str) -> bool:
    """For a pattern, whether the folder that it looks in does."""
    fixed = takewhile(lambda part: not is_pattern(part), Path(given).parts)
    return os.path.lexists(base / given) or (
        os.path.lexists(base.joinpath(*fixed)) and is_pattern(given)
    )


def _last_used(root: Path) -> float:
    return root.stat().st_mtime
