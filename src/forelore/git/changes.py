"""Which files a change touches: what is uncommitted or staged, a branch, or a range."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from forelore import git
from forelore.errors import NotFoundError, ValidationError
from forelore.git import files, reflog
from forelore.git.checkout import Checkout, git_dirs
from forelore.git.files import is_own
from forelore.git.log import Change, ancestry, parse_changes
from forelore.limits import check_text

_DIFF = ("diff", "--name-status", "-z", "--no-ext-diff", "-l400")
_TRUNKS = ("main", "master", "develop", "dev", "trunk")
_LONGEST = 100
"""A branch of more commits is a line of releases, and not one change."""
_MOST_COMPARED = 200
_MOST_RESPACED = 2_000
_MOST_SPANS = 5


class ChangeSet(NamedTuple):
    changes: list[Change]
    before: str | None
    """The commit that it starts from."""
    after: str | None
    """Its last commit, `""` for what is staged, or `None` for the work tree."""


class Span(NamedTuple):
    """Two ends, named as those of a `ChangeSet`."""

    before: str
    after: str | None


class Lines(NamedTuple):
    before: str
    after: str | None
    """`None` is the work tree."""


def status(checkout: Checkout, *options: str) -> list[str]:
    """The fields of `git status`. Hooks ask this in any folder that an agent enters."""
    plain = ("status", "--porcelain", "-z")
    return git.fields(git.run(checkout.root, *plain, *options))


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


def on_branch(
    checkout: Checkout,
    loose: ChangeSet,
    own: Collection[str] = (),
    earlier_own: Collection[str] = (),
    *,
    partial: bool,
) -> ChangeSet:
    """What is `loose`, together with the commits since the branch's base.

    The commits whose stamps are in `own` count even if they have been pushed or merged. Those in
    `earlier_own` count only where the branch has no base to go by.
    """
    if not (head := checkout.head):
        return loose
    fork = _base(checkout, head)
    stamps, base = {*own, *(() if fork else earlier_own)}, fork or head
    committed = _diff(checkout, partial, base, head) if base != head else []
    if commits := _own(checkout, stamps):
        first = commits[-1].parents[0]
        if git.text(checkout.root, "merge-base", "--is-ancestor", first, base) is not None:
            # What lies between them and the base is other people's.
            ours = reflog.files_of(checkout, commits).union(path for _, path, _ in committed)
            base = first
            committed = [one for one in _diff(checkout, partial, base, head) if one[1] in ours]
    if base == head:
        return loose
    changes = {change[1]: change for change in committed}
    twice = [path for _, path, _ in loose.changes if path in changes and not changes[path][2]]
    for kind, path, earlier in loose.changes:
        before = changes.get(earlier or path)
        changes[path] = (kind, path, before[2] or earlier if before else earlier)
    # The work tree may have taken back what a commit did.
    for path, (old, new) in _sides(checkout, base, loose.after, twice[:_MOST_COMPARED]).items():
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


def respaced(checkout: Checkout, change: ChangeSet, paths: Collection[str]) -> set[str]:
    """Those of the paths in which the change has altered nothing but white space."""
    edited = [path for kind, path, _ in change.changes if kind == "M" and path in paths]
    if not change.before:
        return set()
    sides = _sides(checkout, change.before, change.after, edited[:_MOST_RESPACED])
    return {
        path
        for path, (old, new) in sides.items()
        if old and new and old != new and b"".join(old.split()) == b"".join(new.split())
    }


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


def commit_of(checkout: Checkout, revision: str) -> str:
    name = check_text("revision", revision, 500, required=True)
    _require_git(checkout, "A revision")
    found = git.text(
        checkout.root, "rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}"
    )
    if not found or not found.isalnum():
        raise NotFoundError(f"{checkout.root.name} has no revision '{name}'. See: git branch --all")
    return found


def since_fork(checkout: Checkout, base: str, head: str) -> Lines:
    """What `head` has done since it left `base`."""
    tips = commit_of(checkout, base), commit_of(checkout, head)
    if not (fork := git.text(checkout.root, "merge-base", *tips)):
        raise ValidationError(
            f"'{base}' and '{head}' share no history. "
            "Is the clone shallow? Run: git fetch --unshallow"
        )
    return Lines(fork, tips[1])


def parse_range(checkout: Checkout, text: str) -> Lines:
    """`A..B` and `A...B` are B's changes since the two forked; `A` is A against the work tree."""
    base, dots, head = check_text("git_range", text, 1000).replace("...", "..").partition("..")
    if dots:
        return since_fork(checkout, base or "HEAD", head or "HEAD")
    return Lines(commit_of(checkout, base), None)


def changed_paths(checkout: Checkout, span: Lines) -> list[str]:
    options = (
        "-z",
        "--name-only",
        "--no-renames",
        "--ignore-submodules",
        *filter(None, span),
        "--",
    )
    paths = git.fields(git.run(checkout.root, "diff", *options))
    if span.after is None:
        paths += git.fields(git.run(checkout.root, "ls-files", "-z", "-o", "--exclude-standard"))
    return sorted(set(filter(is_own, paths)))


def commit_at(checkout: Checkout, moment: float) -> str:
    """The commit that the current branch was at, or the empty tree before its first."""
    _require_git(checkout, "Reading the code at a past time")
    options = ("-1", "--first-parent", f"--min-age={max(0, int(moment))}", "HEAD", "--")
    found = git.text(checkout.root, "rev-list", *options)
    return found or str(git.text(checkout.root, "hash-object", "-t", "tree", "--stdin"))


def own_work(checkout: Checkout, tip: str, rival: str, base: str) -> Lines:
    """What `tip` has that `rival` lacks. A branch is not credited with what came from `base`."""
    span = since_fork(checkout, rival, tip)
    if tip == base:
        return span
    from_base = since_fork(checkout, base, tip)
    later = git.text(checkout.root, "merge-base", "--is-ancestor", span.before, from_base.before)
    return span if later is None else from_base


def main_branch(checkout: Checkout) -> str:
    _require_git(checkout, "Comparing branches")
    for name in ("main", "master", "origin/HEAD", "trunk"):
        if git.text(checkout.root, "rev-parse", "--verify", "-q", name):
            return name
    raise ValidationError("There is no branch main or master. Name the base branch.")


def _own(checkout: Checkout, stamps: Collection[str]) -> list[reflog.Commit]:
    """Those that lead to HEAD, newest first."""
    commits = reflog.latest(checkout) if stamps else []
    return [commit for commit in commits if commit.stamp in stamps and commit.parents]


def _sides(
    checkout: Checkout, before: str, after: str | None, paths: list[str]
) -> dict[str, tuple[bytes | None, bytes | None]]:
    olds = files.read_objects(checkout, [f"{before}:{path}" for path in paths])
    if after is None:
        news = list(map(files.WorkTree(checkout.root).read, paths))
    else:
        news = files.read_objects(checkout, [f"{after}:./{path}" for path in paths])
    return dict(zip(paths, zip(olds, news, strict=True), strict=True))


def _base(checkout: Checkout, head: str) -> str | None:
    root = checkout.root
    names = [f"refs/{where}/{name}" for name in _TRUNKS for where in ("heads", "remotes/*")]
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


def _commit(checkout: Checkout, name: str) -> str:
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
    if commit := git.text(checkout.root, *verify, f"{name}^{{commit}}"):
        return commit
    raise NotFoundError(f"{name!r} is not a commit, branch or tag here. Has it been fetched?")


def _diff(checkout: Checkout, partial: bool, *sides: str) -> list[Change]:
    return parse_changes(
        git.run(checkout.root, *_DIFF, "-M100%" if partial else "-M", *sides, "--")
    )


def _require_git(checkout: Checkout, purpose: str) -> None:
    if checkout.common_dir is None:
        raise ValidationError(f"{purpose} needs git, and {checkout.root} is not in a repository.")
