"""Naming commits: a revision, a range, and where a branch began.

`A..B` and `A...B` both mean what B has added since it left A, as in a pull request. An end that is
left out is HEAD, so a lone `A` means `A...HEAD`.
"""

import re
from typing import Annotated, NamedTuple

from forelore import git
from forelore.errors import NotFoundError, ValidationError
from forelore.git.checkout import Checkout, shared_file
from forelore.git.log import ancestry
from forelore.limits import Text

Revision = Annotated[str, Text(500)]
Range = Annotated[str, Text(1_000)]

_MAIN = ("main", "master")
_OTHER_TRUNKS = ("trunk", "develop", "dev")
TRUNKS = (*_MAIN, *_OTHER_TRUNKS)
_SHALLOW = "In a shallow clone, run 'git fetch --unshallow' first."
_LONGEST = 100
"""A branch of more commits is a line of releases, and not one change."""


class Span(NamedTuple):
    """The two ends of a change."""

    before: str
    after: str | None
    """A commit, `""` for what is staged, or `None` for the work tree."""


def commit_of(checkout: Checkout, revision: str) -> str:
    _require_git(checkout, "A revision")
    if commit := _find(checkout, revision):
        return commit
    hint = _SHALLOW if shared_file(checkout, "shallow") else "Has it been fetched?"
    raise NotFoundError(f"{revision!r} is not a commit, branch or tag here. {hint}")


def commit_at(checkout: Checkout, moment: float) -> str:
    """The commit that the current branch was at, or the empty tree before its first."""
    _require_git(checkout, "Reading the code at a past time")
    options = ("-1", "--first-parent", f"--min-age={max(0, int(moment))}", "HEAD", "--")
    found = git.text(checkout.root, "rev-list", *options)
    return found or _empty_tree(checkout)


def uncommitted(checkout: Checkout) -> Span:
    """Before the first commit, that is everything."""
    _require_git(checkout, "Finding the uncommitted change")
    return Span(checkout.head or _empty_tree(checkout), None)


def parse_range(checkout: Checkout, spelled: str) -> Span:
    base, *rest = re.split(r"\.\.\.?", spelled)
    if len(rest) > 1:
        raise ValidationError(f"{spelled!r} is not a range. Write it as main...HEAD.")
    return since_fork(checkout, base or "HEAD", "".join(rest) or "HEAD")


def since_fork(checkout: Checkout, base: str, head: str) -> Span:
    """What `head` has done since it left `base`."""
    first, last = commit_of(checkout, base), commit_of(checkout, head)
    if not (fork := git.text(checkout.root, "merge-base", first, last)):
        raise ValidationError(f"{base!r} and {head!r} have no common commit. {_SHALLOW}")
    return Span(fork, last)


def own_work(checkout: Checkout, tip: str, rival: str, base: str) -> Span:
    """What `tip` has that `rival` lacks. A branch is not credited with what came from `base`."""
    span = since_fork(checkout, rival, tip)
    if tip == base:
        return span
    from_base = since_fork(checkout, base, tip)
    return from_base if leads_to(checkout, span.before, from_base.before) else span


def leads_to(checkout: Checkout, earlier: str, later: str) -> bool:
    return git.text(checkout.root, "merge-base", "--is-ancestor", earlier, later) is not None


def main_branch(checkout: Checkout) -> str:
    _require_git(checkout, "Comparing branches")
    for name in (*_MAIN, "origin/HEAD", *_OTHER_TRUNKS):
        if _find(checkout, name):
            return name
    raise ValidationError("There is no branch main or master. Name the base branch.")


def branch_start(checkout: Checkout, head: str) -> str | None:
    """Where the branch that is checked out left the nearest trunk, if that was not long ago."""
    root = checkout.root
    names = [f"refs/{where}/{name}" for name in TRUNKS for where in ("heads", "remotes/*")]
    listed = git.run(
        root, "for-each-ref", "--format=%(HEAD) %(refname)", *names, "refs/remotes/*/HEAD"
    )
    refs = {row[2:]: row[0] == "*" for row in listed.decode(errors="replace").splitlines()}
    if own := next((ref.rpartition("/")[2] for ref, current in refs.items() if current), None):
        # On a trunk, the change is what has not been pushed.
        refs = {ref: False for ref in refs if re.fullmatch(f"refs/remotes/[^/]+/{own}", ref)}
    base = git.text(root, "merge-base", head, *refs) if refs else None
    if base and base != head and len(ancestry(root, [head, f"^{base}"], _LONGEST + 1)) > _LONGEST:
        return None
    return base


def _empty_tree(checkout: Checkout) -> str:
    return str(git.text(checkout.root, "hash-object", "-t", "tree", "--stdin"))


def _find(checkout: Checkout, revision: str) -> str | None:
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
    found = git.text(checkout.root, *verify, f"{revision}^{{commit}}")
    # Git also verifies `^main`, which stands for all that is not in a commit.
    return found if found and found.isalnum() else None


def _require_git(checkout: Checkout, purpose: str) -> None:
    if checkout.common_dir is None:
        raise ValidationError(f"{purpose} needs git, and {checkout.root} is not in a repository.")
