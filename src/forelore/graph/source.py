"""`read_source`: a file's lines and symbols, for picking the ones to ask about."""

import stat
from typing import Literal

from typing_extensions import TypedDict

from forelore import git
from forelore.access.place import Place
from forelore.access.repositories import require_checkout
from forelore.context import Context
from forelore.errors import NotFoundError
from forelore.git import files
from forelore.git.changes import staged_renames
from forelore.git.checkout import Checkout
from forelore.git.ignore import IGNORE_FILE, IgnoreRules
from forelore.guards import secrets
from forelore.impact.asked import files_meant
from forelore.impact.radius import open_radius
from forelore.limits import FilePath, RepoName
from forelore.memory.anchors import open_snapshot
from forelore.operation import operation

State = Literal[
    "text", "binary", "large", "minified", "link", "folder", "ignored", "unreadable", "moved",
    "gone",
]  # fmt: skip

MOST_LINES = 100_000
_WAIT = 5.0


class Definition(TypedDict):
    name: str
    """Dotted, within the file: `Pager.next`."""
    line: int
    end_line: int


class SourceFile(TypedDict):
    path: str
    """For a file that has `moved`, its present one."""
    state: State
    reason: str
    """Why there are no lines, unless it is `text`."""
    lines: list[str]
    redacted: bool
    """Whether credentials were taken out. Every line keeps its number."""
    symbols: list[Definition]
    parsed: bool
    """Whether a grammar read the symbols. If they were told by indentation, `impact` knows them
    only by their lines."""


@operation("read", reads_files=True, words="show file text lines outline symbols")
def read_source(
    ctx: Context,
    file: FilePath,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
) -> SourceFile:
    """Get the lines and symbols of a file of the work tree, with credentials redacted.

    A file gives no lines, and says why, if git or `.foreloreignore` ignores it, or if it is a link,
    binary, minified, or over 2 MB or 100,000 lines.
    """
    from forelore.code.extents import extents_of
    from forelore.code.grammars import graph_language

    checkout = require_checkout(ctx, Place(repo=repo, root=repo_root))
    path = checkout.relative(file)
    with open_snapshot(ctx, checkout) as snapshot:
        if withheld := _withheld(ctx, checkout, snapshot.work_tree, path):
            return withheld
        if (content := snapshot.work_tree.read(path)) is None:
            return _without_lines(path, "unreadable", "cannot be read.")
        if not files.is_source(content):
            return _no_text(path, content)
        if len(files.lines_of(content)) > MOST_LINES:
            return _without_lines(path, "large", f"has over {MOST_LINES:,} lines, the most shown.")
        extents = extents_of(snapshot.index, path, content)
    text = content.decode("utf-8-sig", "replace")
    shown = secrets.redact(text, keep_lines=True)
    return SourceFile(
        path=path,
        state="text",
        reason="",
        lines=files.lines_of(shown.encode()),
        redacted=shown != text,
        symbols=[
            Definition(name=secrets.redact(one.qualname), line=one.first, end_line=one.last)
            for one in extents
        ],
        parsed=bool(graph_language(path)),
    )


def _withheld(
    ctx: Context, checkout: Checkout, tree: files.WorkTree, path: str
) -> SourceFile | None:
    if IgnoreRules(checkout.root, IGNORE_FILE).ignores(path):
        return _without_lines(path, "ignored", f"is left out by {IGNORE_FILE}.")
    if not (status := tree.status(path)):
        return _departed(ctx, checkout, path)
    if stat.S_ISLNK(status.st_mode):
        return _without_lines(path, "link", "is a link, and links are not followed.")
    if stat.S_ISDIR(status.st_mode):
        return _without_lines(path, "folder", "is a folder.")
    if not _is_listed(checkout, path):
        return _without_lines(path, "ignored", "is ignored by git, or is another repository's.")
    return None


def _is_listed(checkout: Checkout, path: str) -> bool:
    if not checkout.common_dir:
        return path in files.list_files(checkout)
    asked = "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", path
    return files.is_own(path) and path in git.fields(git.run(checkout.root, *asked))


def _no_text(path: str, content: bytes) -> SourceFile:
    if b"\0" in content[:8000]:
        return _without_lines(path, "binary", "is binary, so it has no lines to show.")
    if len(content) > files.MAX_BYTES:
        most = f"{files.MAX_BYTES // 1_000_000} MB"
        return _without_lines(path, "large", f"is over {most}, the most that is shown.")
    return _without_lines(path, "minified", "is minified, so it has no lines to show.")


def _departed(ctx: Context, checkout: Checkout, path: str) -> SourceFile:
    now = staged_renames(checkout).get(path, path) if checkout.common_dir else path
    if now == path and checkout.head and not (checkout.root / path).exists():
        with open_radius(ctx, checkout, checkout.head, _WAIT) as radius:
            try:
                (now, *_), _ = files_meant(radius.predictor, [path])
            except NotFoundError:
                return _without_lines(path, "gone", "is not in this checkout.")
        if now == path:
            return _without_lines(path, "gone", "has been deleted.")
    if now == path:
        return _without_lines(path, "gone", "is not in this checkout.")
    return _without_lines(path, "moved", f"is now {now}.") | {"path": now}


def _without_lines(path: str, state: State, why: str) -> SourceFile:
    return SourceFile(
        path=path,
        state=state,
        reason=f"{path} {why}",
        lines=[],
        redacted=False,
        symbols=[],
        parsed=False,
    )
