"""Which branch is checked out, and whether another one's work has reached a trunk."""

import functools
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from forelore import git
from forelore.git.checkout import Checkout, first_line, git_dirs, shared_file
from forelore.git.revisions import TRUNKS, leads_to

_HEADS = "refs/heads/"
_MOST_COMPARED = 8


def current(checkout: Checkout) -> str:
    """Empty when no branch is checked out. A rebase does not count as leaving one."""
    own = git_dirs(checkout.root)[0]
    named = [first_line(own / "HEAD").removeprefix("ref: ")]
    if named == [f"{_HEADS}.invalid"]:  # The references are in a table that only git reads.
        named = [git.text(checkout.root, "symbolic-ref", "--quiet", "HEAD") or ""]
    named += [first_line(own / f"rebase-{kind}/head-name") for kind in ("merge", "apply")]
    return next((ref.removeprefix(_HEADS) for ref in named if ref.startswith(_HEADS)), "")


def local(checkout: Checkout) -> dict[str, bool]:
    """Each with whether one of the repository's worktrees has it checked out."""
    columns = "--format=%(refname) %(if)%(worktreepath)%(then)out%(end)"
    rows = (git.text(checkout.root, "for-each-ref", columns, _HEADS) or "").splitlines()
    return {row.partition(" ")[0].removeprefix(_HEADS): row.endswith(" out") for row in rows}


def former_names(checkout: Checkout, branch: str) -> list[str]:
    return re.findall(rf"\tBranch: renamed {_HEADS}(\S+) to ", _reflog(checkout, branch))


def created_at(checkout: Checkout, branch: str) -> float:
    """To the second, or 0 if that is no longer on record."""
    first = re.match(r".* (\d+) \S+\tbranch: Created", _reflog(checkout, branch))
    return float(first[1]) if first and branch not in TRUNKS else 0.0


def has_taken_along(checkout: Checkout, other: str, paths: list[str]) -> bool:
    """Whether this branch grew out of the other with changes to these files that it lacks."""
    ref = f"{_HEADS}{other}"
    differing = git.text(checkout.root, "diff", "--name-only", ref, "--", *paths)
    return bool(differing) and leads_to(checkout, ref, "HEAD")


class Branches:
    """It asks git once for all of them, so make a new one for each question."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._tips: dict[str, str] = {}
        self._trunks: dict[str, tuple[str, float]] = {}
        self._spared = set(TRUNKS)
        columns = "--format=%(refname) %(objectname) %(committerdate:unix) %(symref)"
        listed = git.text(checkout.root, "for-each-ref", columns, _HEADS, "refs/remotes/") or ""
        rows = [row.split(" ") for row in listed.splitlines()]
        self._spared |= {_short(target) for ref, _, _, target in rows if ref.endswith("/HEAD")}
        for ref, commit, committed, target in rows:
            self._tips.setdefault(_short(ref), commit)
            if _short(ref) in self._spared and not target:
                moved = max(float(committed or 0), self._logged(ref))
                self._trunks[ref] = commit, moved

    def is_over(self, branch: str, since: float, *, was_here: bool) -> bool:
        """Whether it has been merged after a time or, if it `was_here`, deleted."""
        if not branch or branch in self._spared:
            return False
        if branch not in self._tips:
            renamed = (name for one in self._tips for name in former_names(self._checkout, one))
            return was_here and bool(self._tips) and branch not in renamed
        if was_here and created_at(self._checkout, branch) > since:
            return True  # Its name has been given to another.
        # A trunk that has not moved since cannot have taken in what was done then.
        moved = [(ref, tip) for ref, (tip, at) in self._trunks.items() if at >= since]
        if not (merged := [ref for ref, tip in moved if self._is_in(branch, tip)]):
            return False
        # Work can go on after a merge.
        then = filter(None, (self._tip_at(ref, since) for ref in merged))
        return not any(self._is_in(branch, tip) for tip in then)

    def _tip_at(self, ref: str, moment: float) -> str:
        moves = re.findall(
            r"(?m)^\w+ (\w+) [^\t\n]* (\d+) [-+]\d+", shared_file(self._checkout, f"logs/{ref}")
        )
        return next((str(tip) for tip, at in reversed(moves) if int(at) < int(moment)), "")

    def _is_in(self, branch: str, trunk: str) -> bool:
        checkout, tip = self._checkout, self._tips[branch]
        if (how := _taken_in(checkout, tip, trunk)) == "reached":
            # So is a branch whose work is not committed yet.
            log = _reflog(checkout, branch)
            return "\tcommit" in log or (not log and tip != trunk)
        return how == "copied"

    def _logged(self, ref: str) -> float:
        with suppress(OSError):
            return Path(self._checkout.common_dir or "", "logs", ref).stat().st_mtime
        return 0.0


@functools.lru_cache(maxsize=2_000)
def _taken_in(checkout: Checkout, tip: str, trunk: str) -> Literal["reached", "copied", ""]:
    """It is of two commits, so it never changes, and a dashboard asks again at every hook."""
    if leads_to(checkout, tip, trunk):
        return "reached"
    # After a squash or a rebase, the trunk has had the branch's files but not its commits.
    raw = ("diff-tree", "-r", "-z", "--no-renames", "--diff-filter=d", "--merge-base")
    fields = (git.text(checkout.root, *raw, trunk, tip) or "").split("\0")
    changes = list(zip(fields[::2], fields[1::2], strict=False))[:_MOST_COMPARED]
    search = ("log", "-1", "--format=%h", trunk, f"^{tip}")
    is_copied = bool(changes) and all(
        git.text(checkout.root, *search, f"--find-object={about.split()[3]}", "--", path)
        for about, path in changes
    )
    return "copied" if is_copied else ""


def _short(ref: str) -> str:
    return ref.removeprefix(_HEADS) if ref.startswith(_HEADS) else ref.split("/", 3)[-1]


def _reflog(checkout: Checkout, branch: str) -> str:
    return shared_file(checkout, f"logs/{_HEADS}{branch}")
