"""Which branch is checked out, and whether another one's work has reached a trunk."""

import re
from contextlib import suppress
from pathlib import Path

from forelore import git
from forelore.git.checkout import Checkout, first_line, git_dirs, shared_file
from forelore.git.revisions import TRUNKS, leads_to

_HEADS = "refs/heads/"
_MOST_COMPARED = 200


def current(checkout: Checkout) -> str:
    """Empty when no branch is checked out. A rebase does not count as leaving one."""
    own = git_dirs(checkout.root)[0]
    named = [first_line(own / "HEAD").removeprefix("ref: ")]
    if named == [f"{_HEADS}.invalid"]:  # The references are in a table that only git reads.
        named = [git.text(checkout.root, "symbolic-ref", "--quiet", "HEAD") or ""]
    named += [first_line(own / f"rebase-{kind}/head-name") for kind in ("merge", "apply")]
    return next((ref.removeprefix(_HEADS) for ref in named if ref.startswith(_HEADS)), "")


def former_names(checkout: Checkout, branch: str) -> list[str]:
    return re.findall(rf"\tBranch: renamed {_HEADS}(\S+) to ", _reflog(checkout, branch))


class Branches:
    """It asks git once for all of them, so make a new one for each question."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._tips: dict[str, str] = {}
        self._trunks: dict[str, float] = {}
        self._verdicts: dict[tuple[str, str], bool] = {}
        self._spared = set(TRUNKS)
        columns = "--format=%(refname) %(objectname) %(committerdate:unix) %(symref)"
        listed = git.text(checkout.root, "for-each-ref", columns, _HEADS, "refs/remotes/") or ""
        rows = [row.split(" ") for row in listed.splitlines()]
        self._spared |= {_short(target) for ref, _, _, target in rows if ref.endswith("/HEAD")}
        for ref, commit, committed, target in rows:
            self._tips.setdefault(_short(ref), commit)
            if _short(ref) in self._spared and not target:
                moved = max(float(committed or 0), self._logged(ref))
                self._trunks[commit] = max(moved, self._trunks.get(commit, 0))

    def is_over(self, branch: str, since: float, *, was_here: bool) -> bool:
        """Whether it has been merged after a time or, if it `was_here`, deleted."""
        if not branch or branch in self._spared:
            return False
        if branch not in self._tips:
            renamed = (name for one in self._tips for name in former_names(self._checkout, one))
            return was_here and bool(self._tips) and branch not in renamed
        # A trunk that has not moved since cannot have taken in what was done then.
        return any(self._is_in(branch, one) for one, at in self._trunks.items() if at >= since)

    def _is_in(self, branch: str, trunk: str) -> bool:
        if (branch, trunk) not in self._verdicts:
            self._verdicts[branch, trunk] = self._compare(branch, trunk)
        return self._verdicts[branch, trunk]

    def _compare(self, branch: str, trunk: str) -> bool:
        checkout, tip = self._checkout, self._tips[branch]
        if leads_to(checkout, tip, trunk):
            # So does a branch whose work is not committed yet.
            log = _reflog(checkout, branch)
            return "\tcommit" in log or (not log and tip != trunk)
        # After a squash or a rebase, the trunk has the branch's files but not its commits.
        names = ("diff-tree", "-r", "-z", "--name-only", "--no-renames")
        own = git.text(checkout.root, *names, "--merge-base", trunk, tip)
        paths = own.split("\0")[:-1][:_MOST_COMPARED] if own else []
        return bool(paths) and git.text(checkout.root, *names, trunk, tip, "--", *paths) == ""

    def _logged(self, ref: str) -> float:
        with suppress(OSError):
            return Path(self._checkout.common_dir or "", "logs", ref).stat().st_mtime
        return 0.0


def _short(ref: str) -> str:
    return ref.removeprefix(_HEADS) if ref.startswith(_HEADS) else ref.split("/", 3)[-1]


def _reflog(checkout: Checkout, branch: str) -> str:
    return shared_file(checkout, f"logs/{_HEADS}{branch}")
