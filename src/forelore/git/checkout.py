"""Finding the checkout that a path lies in, and naming files within it."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from forelore import git, platforms
from forelore.errors import NotFoundError, ValidationError
from forelore.limits import MAX_PATH

# One answer asks for its checkout several times, and each git process costs milliseconds. These
# are the checkouts that git has opened, each with the state of its config at the time.
_opened: dict[Path, object] = {}


class Checkout(NamedTuple):
    root: Path
    common_dir: Path | None
    """The git directory that all its worktrees share; `None` for a folder without git."""
    head: str | None
    """The commit checked out; `None` before the first one."""
    closed_dir: Path | None = None
    """A git directory that git will not open here. It still says which repository this is, but
    otherwise the folder is treated as one without git."""
    why_closed: str = ""

    @property
    def no_history(self) -> str:
        """Why there is none, for a checkout without a `common_dir`."""
        return self.why_closed or f"{self.root} is not in a git repository, so it has no history."

    def relative(self, given: str | Path) -> str:
        """A path as git spells it. One that is not absolute starts from the root."""
        spelled = str(given)
        if not spelled.strip() or "\0" in spelled or len(spelled) > MAX_PATH:
            raise ValidationError(f"{spelled[:200]!r} is not a file path.")
        if "\\" in spelled and not os.path.lexists(self.root / spelled):
            spelled = spelled.replace("\\", "/")
        path = Path(os.path.normpath(self.root / spelled))
        if not path.is_relative_to(self.root):
            # The root may have been reached through a link, as /tmp is on macOS.
            path = platforms.resolved(path.parent) / path.name
        if not path.is_relative_to(self.root):
            raise ValidationError(f"{given} is outside the repository at {self.root}.")
        return platforms.as_listed(self.root, path.relative_to(self.root).as_posix())


def holder(start: Path) -> Path | None:
    """The nearest folder with a `.git`, without asking git."""
    return next((one for one in (start, *start.parents) if os.path.exists(f"{one}/.git")), None)  # noqa: PTH110


def find_checkout(start: Path) -> Checkout | None:
    """The git checkout that holds `start`, if there is one.

    The folder of a bare repository stands for its main worktree.
    """
    # Looking first spares a git process outside repositories, and works where git is missing.
    if not (top := holder(start := platforms.resolved(start))) or _is_beside_dotfiles(start, top):
        return None
    own, common = git_dirs(top)
    stamp = tuple(map(_stamp, (own / "config.worktree", common / "config")))
    if _opened.get(top) == stamp and ((head := _loose_head(own, common)) or _is_new(own, common)):
        return Checkout(top, common, head)
    try:
        checkout = _ask_git(top)
    except git.GitError as error:
        return _refused(top, common, str(error))
    if checkout[:2] == (top, common):
        _opened[top] = stamp
    return checkout


def open_checkout(start: Path, *, need_git: bool = True) -> Checkout:
    if not start.exists():
        raise NotFoundError(f"{start} does not exist.")
    checkout = find_checkout(start)
    if checkout and need_git and not checkout.common_dir:
        raise NotFoundError(checkout.no_history)
    if checkout:
        return checkout
    if need_git or not start.is_dir():
        raise NotFoundError(f"{start} is not in a git repository. Run this inside one.")
    return Checkout(start, None, None)


def git_dirs(root: Path) -> tuple[Path, Path]:
    """A checkout's own git directory and the shared one, as its files name them."""
    own = (root / (first_line(root / ".git").removeprefix("gitdir: ") or ".git")).resolve()
    shared = first_line(own / "commondir")
    return own, (own / shared).resolve() if shared else own


def worktrees(common_dir: Path) -> list[Path]:
    """The linked worktrees that still exist, first the one on the repository's own branch."""
    listed = sorted(common_dir.glob("worktrees/*"))
    listed.sort(key=lambda entry: first_line(entry / "HEAD") != first_line(common_dir / "HEAD"))
    links = (entry / link for entry in listed if (link := first_line(entry / "gitdir")))
    return [link.parent.resolve() for link in links if link.exists()]


def shared_file(checkout: Checkout, name: str) -> str:
    """A file of the git directory that all worktrees share, or nothing if it cannot be read."""
    path = Path(checkout.common_dir or checkout.root, name)
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def is_partial(checkout: Checkout) -> bool:
    """Whether the clone left out objects, which git would want to fetch when they are needed."""
    config = shared_file(checkout, "config")
    return bool(re.search(r"(?im)^\s*(promisor\s*=\s*true|partialclone\s*=)", config))


def relative_paths(checkout: Checkout, files: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(checkout.relative, files)))


def _is_beside_dotfiles(path: Path, top: Path) -> bool:
    """A repository of the home folder ignores the projects that lie in it."""
    if path == top or top != Path.home().resolve():
        return False
    folder = path.relative_to(top).parts[0]
    ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return git.text(top, *ignored, "--", folder) == f"{folder}/\0"


def _ask_git(top: Path) -> Checkout:
    places = ("rev-parse", "--show-toplevel", "--git-common-dir")
    if found := git.text(top, *places, "--verify", "--quiet", "HEAD"):
        root, common, head = found.split("\n")
        return Checkout(platforms.resolved(Path(root)), (top / common).resolve(), head)
    root, common = git.decoded(git.run(top, *places)).removesuffix("\n").split("\n")
    return Checkout(platforms.resolved(Path(root)), (top / common).resolve(), None)


def _refused(top: Path, common: Path, cause: str) -> Checkout:
    if "dubious ownership" in cause or "unsafe repository" in cause:
        why = (
            f"Git will not read the history of {top}, which belongs to another user. "
            "If you trust it, run: "
            f"git config --global --add safe.directory {shlex.quote(str(top))}"
        )
    elif git.text(top, "rev-parse", "--is-bare-repository") != "true":
        why = cause
    elif others := worktrees(common):
        return find_checkout(others[0]) or Checkout(top, None, None)
    else:
        why = f"{top} is a bare repository without a worktree. Run: git worktree add FOLDER"
    return Checkout(top, None, None, common if common.is_dir() else None, why)


def _loose_head(own: Path, common: Path) -> str | None:
    """The commit checked out, unless it takes git to find it: it may be packed, or in a table."""
    head = first_line(own / "HEAD")
    head = first_line(common / head[5:]) if head.startswith("ref: refs/heads/") else head
    return head if re.fullmatch(r"[0-9a-f]{40,64}", head) else None


def _is_new(own: Path, common: Path) -> bool:
    """Whether the branch plainly has no commit yet."""
    head = first_line(own / "HEAD")
    # That name means that the branches are kept in a table, which only git reads.
    if not head.startswith("ref: refs/heads/") or head.endswith("/.invalid"):
        return False
    return not any(os.path.lexists(common / name) for name in (head[5:], "packed-refs"))


def first_line(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return git.decoded(file.readline(4096)).strip()
    except (OSError, ValueError):
        return ""


def _stamp(path: Path) -> tuple[int, float] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, platforms.changed_at(status)
