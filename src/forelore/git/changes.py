"""Which files a change touches: what is uncommitted or staged, a branch, or a range."""

import re
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from forelore import git
from forelore.git import files, reflog, revisions
from forelore.git.checkout import Checkout, git_dirs, is_partial
from forelore.git.log import Change, parse_changes
from forelore.git.revisions import Span

_DIFF = ("diff", "--name-status", "-z", "--no-ext-diff", "-l400")
_MOST_COMPARED = 200
_MOST_READ = 2_000
_MOST_SPANS = 5


class ChangeSet(NamedTuple):
    changes: list[Change]
    before: str | None
    """The commit that it starts from."""
    after: str | None
    """As in a `Span`."""

    @property
    def paths(self) -> list[str]:
        return [path for _, path, _ in self.changes]

    @property
    def spans(self) -> list[Span]:
        """None before the first commit."""
        return [Span(self.before, self.after)] if self.before else []


def status(checkout: Checkout, *, untracked: bool = True) -> list[str]:
    """Git's rows. It has to look at every file for them, and new files are slow to look for."""
    which = f"--untracked-files={'all' if untracked else 'no'}"
    return files.status_rows(checkout, which, _renames(checkout))


def uncommitted(checkout: Checkout, known: list[str] | None = None) -> ChangeSet:
    """Staged, unstaged and untracked files, from a `status` if one is known."""
    rows = iter(status(checkout) if known is None else known)
    changes = []
    for row in rows:
        state, path = row[:2], row[3:].removesuffix("/")
        earlier = next(rows) if "R" in state or "C" in state else ""
        if state != "AD":
            kind = "D" if "D" in state else "R" if "R" in state else "M"
            changes.append(("A" if state[0] in "A?" else kind, path, earlier))
    return ChangeSet(changes, checkout.head, None)


def staged(checkout: Checkout) -> ChangeSet:
    return ChangeSet(_diff(checkout, "--cached"), checkout.head, "")


def in_range(checkout: Checkout, spelled: str) -> ChangeSet:
    before, after = revisions.parse_range(checkout, spelled)
    return ChangeSet(_diff(checkout, before, str(after)), before, after)


def on_branch(
    checkout: Checkout,
    loose: ChangeSet,
    own: Collection[str] = (),
    earlier_own: Collection[str] = (),
) -> ChangeSet:
    """What is `loose`, together with the commits since the branch's base.

    The commits whose stamps are in `own` count even if they have been pushed or merged. Those in
    `earlier_own` count only where the branch has no base to go by.
    """
    if not (head := checkout.head):
        return loose
    fork = revisions.branch_start(checkout, head)
    stamps, base = {*own, *(() if fork else earlier_own)}, fork or head
    committed = _diff(checkout, base, head) if base != head else []
    if commits := _own(checkout, stamps):
        first = commits[-1].parents[0]
        if revisions.leads_to(checkout, first, base):
            # What lies between them and the base is other people's.
            ours = reflog.files_of(checkout, commits).union(path for _, path, _ in committed)
            base = first
            committed = [one for one in _diff(checkout, base, head) if one[1] in ours]
    if base == head:
        return loose
    changes = {change[1]: change for change in committed}
    twice = [path for _, path, _ in loose.changes if path in changes and not changes[path][2]]
    for kind, path, earlier in loose.changes:
        before = changes.get(earlier or path)
        changes[path] = (kind, path, before[2] or earlier if before else earlier)
    # The work tree may have taken back what a commit did.
    names = {path: path for path in twice[:_MOST_COMPARED]}
    for path, (old, new) in _sides(checkout, base, loose.after, names).items():
        if old == new:
            del changes[path]
    return ChangeSet(list(changes.values()), base, loose.after)


def own_spans(checkout: Checkout, stamps: Collection[str]) -> list[Span]:
    """The runs of the commits with these stamps, and the work tree unless a merge has filled it."""
    if not checkout.head:
        return []
    spans = [] if merging(checkout) else [Span(checkout.head, None)]
    for commit in _own(checkout, stamps):
        after = spans.pop().after if spans and spans[-1].before == commit.id else commit.id
        spans.append(Span(commit.parents[0], after))
    return spans[:_MOST_SPANS]


def merging(checkout: Checkout) -> list[str]:
    """During a merge, a rebase or a cherry-pick: the names of what git has brought."""
    own = git_dirs(checkout.root)[0]
    names = [name for name in ("MERGE_HEAD", "CHERRY_PICK_HEAD") if (own / name).exists()]
    # Unlike the others, this name can outlast its operation.
    if any((own / name).exists() for name in ("rebase-merge", "rebase-apply")):
        names += ["REBASE_HEAD"] if (own / "REBASE_HEAD").exists() else []
    with suppress(OSError):
        message = (own / "SQUASH_MSG").read_text(encoding="utf-8", errors="replace")
        names += re.findall(r"(?m)^commit ([0-9a-f]{40,64})", message)[:1]
    return ["AUTO_MERGE"] if names and (own / "AUTO_MERGE").exists() else names


def contents(
    checkout: Checkout, change: ChangeSet, paths: Collection[str]
) -> dict[str, tuple[bytes, bytes]]:
    """Before and after, by the earlier name, of those of the paths that were edited or moved."""
    edited = {old or new: new for kind, new, old in change.changes if kind in "MR" and new in paths}
    names = dict(islice(edited.items(), _MOST_READ))
    sides = _sides(checkout, change.before, change.after, names) if change.before else {}
    return {path: (old, new) for path, (old, new) in sides.items() if old and new}


def subjects(checkout: Checkout, change: ChangeSet, path: str) -> list[str]:
    """Of the change's commits to a file."""
    span = f"{change.before}..{change.after or 'HEAD'}"
    return git.fields(git.run(checkout.root, "log", "-z", "--format=%s", span, "--", path))


def unstaged(checkout: Checkout, paths: list[str]) -> set[str]:
    """Those of the paths that differ from what is staged."""
    listed = git.run(checkout.root, "ls-files", "--modified", "-z", "--", *paths)
    return set(git.fields(listed))


def paths_in(checkout: Checkout, span: Span) -> list[str]:
    """The project's own files, with both names of a renamed one."""
    options = ("-z", "--name-only", "--no-renames", "--ignore-submodules")
    paths = git.fields(git.run(checkout.root, "diff", *options, *filter(None, span), "--"))
    if span.after is None:
        paths += git.fields(git.run(checkout.root, "ls-files", "-z", "-o", "--exclude-standard"))
    return sorted(set(filter(files.is_own, paths)))


def _own(checkout: Checkout, stamps: Collection[str]) -> list[reflog.OwnCommit]:
    """Those that lead to HEAD, newest first."""
    commits = reflog.latest(checkout) if stamps else []
    return [commit for commit in commits if commit.stamp in stamps and commit.parents]


def _sides(
    checkout: Checkout, before: str, after: str | None, names: dict[str, str]
) -> dict[str, tuple[bytes | None, bytes | None]]:
    """`names` has each file's later name by its earlier one."""
    olds, paths = files.read_objects(checkout, [f"{before}:{old}" for old in names]), names.values()
    if after is None:
        news = list(map(files.WorkTree(checkout.root).read, paths))
    else:
        news = files.read_objects(checkout, [f"{after}:./{path}" for path in paths])
    return dict(zip(names, zip(olds, news, strict=True), strict=True))


def _diff(checkout: Checkout, *sides: str) -> list[Change]:
    return parse_changes(git.run(checkout.root, *_DIFF, _renames(checkout), *sides, "--"))


def _renames(checkout: Checkout) -> str:
    """A partial clone lacks the contents by which a file that was also edited is recognised."""
    return "--find-renames=100%" if is_partial(checkout) else "--find-renames"


def staged_renames(checkout: Checkout) -> dict[str, str]:
    """From the old path to the new, after a `git mv` that is not committed yet."""
    asked = ("diff", "--cached", "--no-ext-diff", "-M", "--diff-filter=R", "--name-status", "-z")
    names = (git.text(checkout.root, *asked) or "").split("\0")
    return dict(zip(names[1::3], names[2::3], strict=False))
