"""Which files a change touches: what is uncommitted or staged, a branch, or a range."""

import re
from pathlib import Path
from typing import NamedTuple

from forelore.errors import NotFoundError, ValidationError
from forelore.repo import git
from forelore.repo.checkout import Checkout
from forelore.repo.code import files
from forelore.repo.history.log import Change, ancestry, parse_changes

_DIFF = ("diff", "--name-status", "-z", "--no-ext-diff", "-l400", "--ignore-submodules=dirty")
_TRUNKS = ("main", "master", "develop", "dev", "trunk")
_LONGEST = 100
"""A branch of more commits is a line of releases, and not one change."""
_MOST_COMPARED = 200


class ChangeSet(NamedTuple):
    changes: list[Change]
    before: str | None
    """The commit that it starts from."""
    after: str | None
    """Its last commit, `""` for what is staged, or `None` for the work tree."""


def status(checkout: Checkout, *options: str) -> list[str]:
    """The fields of `git status`. Hooks ask this in any folder that an agent enters."""
    plain = ("status", "--porcelain", "-z", "--ignore-submodules=dirty")
    return git.fields(git.run(checkout.root, *plain, *options, blanked=_own_filters(checkout)))


def uncommitted(checkout: Checkout, *, partial: bool) -> ChangeSet:
    """Staged, unstaged and untracked files."""
    renames = "--find-renames=100%" if partial else "--find-renames"
    rows = iter(status(checkout, "--untracked-files=all", renames))
    changes = []
    for row in rows:
        state, path = row[:2], row[3:].removesuffix("/")
        earlier = next(rows) if "R" in state or "C" in state else ""
        if state != "AD":
            kind = "D" if "D" in state else "R" if "R" in state else "M"
            changes.append(("A" if state[0] in "A?" else kind, path, earlier))
    return ChangeSet(changes, checkout.head, None)


def on_branch(checkout: Checkout, first_head: str | None, *, partial: bool) -> ChangeSet:
    """The work tree and the commits since the branch's base, or since `first_head` if earlier."""
    loose = uncommitted(checkout, partial=partial)
    base = _base(checkout, first_head)
    if not (base and checkout.head) or base == checkout.head:
        return loose
    changes = {change[1]: change for change in _diff(checkout, partial, base, checkout.head)}
    twice = [path for _, path, _ in loose.changes if path in changes and not changes[path][2]]
    for kind, path, earlier in loose.changes:
        before = changes.get(earlier or path)
        changes[path] = (kind, path, before[2] or earlier if before else earlier)
    # The work tree may have taken back what a commit did.
    tree, twice = files.WorkTree(checkout.root), twice[:_MOST_COMPARED]
    originals = files.read_objects(checkout, [f"{base}:{path}" for path in twice])
    for path, original in zip(twice, originals, strict=True):
        if original == tree.read(path):
            del changes[path]
    return ChangeSet(list(changes.values()), base, None)


def staged(checkout: Checkout, *, partial: bool) -> ChangeSet:
    return ChangeSet(_diff(checkout, partial, "--cached"), checkout.head, "")


def unstaged(checkout: Checkout, paths: list[str]) -> set[str]:
    """Those of the paths that differ from what is staged."""
    listed = git.run(checkout.root, "ls-files", "--modified", "-z", "--", *paths)
    return set(git.fields(listed))


def in_range(checkout: Checkout, spelled: str, *, partial: bool) -> ChangeSet:
    """What `B` adds since it left `A`, as in a pull request. A lone `A` means `A...HEAD`."""
    ends = re.split(r"\.\.\.?", spelled)
    if len(ends) > 2:
        raise ValidationError(f"{spelled!r} is not a range. Write it as main...HEAD.")
    first, last = (_commit(checkout, end or "HEAD") for end in [*ends, ""][:2])
    if not (base := git.text(checkout.root, "merge-base", first, last)):
        raise ValidationError(
            f"The two ends of {spelled} have no common commit. "
            "In a shallow clone, run 'git fetch --unshallow' first."
        )
    return ChangeSet(_diff(checkout, partial, base, last), base, last)


def _base(checkout: Checkout, first_head: str | None) -> str | None:
    root, head = checkout.root, checkout.head
    if not head:
        return None
    names = [f"refs/{where}/{name}" for name in _TRUNKS for where in ("heads", "remotes/*")]
    listed = git.run(
        root, "for-each-ref", "--format=%(HEAD) %(refname)", *names, "refs/remotes/*/HEAD"
    )
    refs = {row[2:]: row[0] == "*" for row in listed.decode(errors="replace").splitlines()}
    if own := next((ref.rpartition("/")[2] for ref, current in refs.items() if current), None):
        # On a trunk, the change is what has not been pushed.
        refs = {ref: False for ref in refs if re.fullmatch(f"refs/remotes/[^/]+/{own}", ref)}
    base = (git.text(root, "merge-base", head, *refs) if refs else None) or head
    if base != head and len(ancestry(root, [head, f"^{base}"], _LONGEST + 1)) > _LONGEST:
        base = head
    if first_head and first_head != base:
        earlier = git.text(root, "merge-base", "--is-ancestor", first_head, base) is not None
        return first_head if earlier else base
    return base


def _own_filters(checkout: Checkout) -> list[str]:
    """The programs that the repository's own config names for reading a file that was touched."""
    try:
        config = Path(checkout.common_dir or checkout.root, "config").read_bytes()
    except OSError:
        return []
    if not re.search(rb"(?i)filter|include|worktreeconfig", config):
        return []
    listed = git.text(
        checkout.root, "config", "-z", "--show-scope", "--name-only", "--get-regexp", r"^filter\."
    )
    words = (listed or "").split("\0")[:-1]
    pairs = zip(words[::2], words[1::2], strict=True)
    drivers = {name.rpartition(".")[0] for scope, name in pairs if scope in ("local", "worktree")}
    return [f"{driver}.{key}" for driver in drivers for key in ("clean", "process", "required")]


def _commit(checkout: Checkout, name: str) -> str:
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
    if commit := git.text(checkout.root, *verify, f"{name}^{{commit}}"):
        return commit
    raise NotFoundError(f"{name!r} is not a commit, branch or tag here. Has it been fetched?")


def _diff(checkout: Checkout, partial: bool, *sides: str) -> list[Change]:
    return parse_changes(
        git.run(checkout.root, *_DIFF, "-M100%" if partial else "-M", *sides, "--")
    )
