"""Lines of work. A handoff belongs to one, so that work elsewhere does not take its place."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated

from forelore.git import branches
from forelore.git.checkout import Checkout
from forelore.git.identity import storable
from forelore.git.projects import package_of
from forelore.limits import MAX_PATH, Distinct, Text
from forelore.records import Value

_Part = Annotated[str, Text(MAX_PATH, trimmed=False)]
_MOST_NAMES = 20


class Line(Value):
    """All of it is empty outside git, and for a caller that names no checkout."""

    branch: _Part = ""
    worktree: _Part = ""
    package: _Part = ""
    """In a monorepo, its folder."""
    former: Annotated[Sequence[_Part], Distinct(_MOST_NAMES)] = ()
    """What the branch was called before."""
    since: float = 0.0
    """When it was made. Work that ended before then was on another of its name."""

    @property
    def branches(self) -> list[str] | None:
        """Those that its work may be recorded under, or `None` for any."""
        return list(dict.fromkeys([self.branch, *self.former, ""])) if self.worktree else None

    def may_hold(self, branch: str, worktree: str, package: str) -> bool:
        """Whether work done there can be of this line. What is unknown rules nothing out."""
        if package and self.package and package != self.package:
            return False
        if not self.worktree or not (branch or worktree):
            return True
        return branch in (self.branch, *self.former) and bool(branch or worktree == self.worktree)


ANY_LINE = Line()


def line_at(checkout: Checkout | None, folder: Path, edited: Collection[str] = ()) -> Line:
    """Of someone who began in a folder. From the root, what they `edited` tells the package."""
    if not (checkout and checkout.common_dir):
        return ANY_LINE
    root, branch = checkout.root, branches.current(checkout)
    package = package_of(root, folder)
    if not package and edited:
        folders = {(root / path).parent for path in edited}
        # A lock file or a changelog at the root goes with the work in a package.
        packages = {package_of(root, one) for one in folders} - {""}
        package = packages.pop() if len(packages) == 1 else ""
    return line_on(checkout, branch, package)


def line_on(checkout: Checkout | None, branch: str, package: str) -> Line:
    """As it would be with that branch checked out."""
    if not (checkout and checkout.common_dir):
        # A line without a worktree would take in every branch.
        return Line(branch, branch, package)
    former = branches.former_names(checkout, branch)[-_MOST_NAMES:] if branch else []
    since = branches.created_at(checkout, branch) if branch else 0.0
    return Line(storable(branch), storable(checkout.root), storable(package), former, since)
