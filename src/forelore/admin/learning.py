"""`learn`: reading at once what would otherwise be read in the background."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typing_extensions import TypedDict

from forelore import git
from forelore.access.place import Place
from forelore.access.repositories import checkout_of, name_of
from forelore.context import Context
from forelore.documents import files
from forelore.documents.batches import OnConflict
from forelore.documents.passages import storable
from forelore.documents.run import FileStatus, Options, Report, Run
from forelore.documents.sources import Origin, SourceKind, source_id_of
from forelore.errors import UnavailableError, ValidationError
from forelore.git.checkout import Checkout
from forelore.impact.history.index import read_history
from forelore.knowledge.index import Indexer
from forelore.knowledge.listing import MAX_PAGES
from forelore.knowledge.upkeep import take_over
from forelore.knowledge.walks import MAX_COMMITS
from forelore.limits import Between, FilePath, Name, RepoName
from forelore.operation import operation
from forelore.search.index import models
from forelore.text import counted

if TYPE_CHECKING:
    from forelore.knowledge.views import View

_INDEX_SECONDS = 3_600.0
_HISTORY_SECONDS = 600.0


class Learned(TypedDict):
    repo: str
    found: dict[str, int]
    """Files by kind (`rules`, `decision`, `document`, `changelog`), and commits by what they
    explain."""
    commits_read: int
    documents: Report
    commits: Report | None
    """None for a folder without git history."""
    copies_ended: int
    """Memories that an earlier release had learned, and whose place the index has now taken."""


@operation(
    "write",
    reads_files=True,
    repeatable=True,
    words="bootstrap onboard import git history commits docs adr rules",
)
def learn(
    ctx: Context,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    depth: Annotated[int, Between(0, 1_000_000)] = MAX_COMMITS,
    on_conflict: OnConflict = "error",
    retire_missing: bool = False,
    confirmed: bool = False,
    dry_run: bool = False,
    vectors: bool = True,
) -> Learned:
    """Index a checkout's rules files, decision records, docs, changelogs and commits at once.

    Searches and hooks do the same a little at a time. `depth` is how many commits to read now.
    With `retire_missing`, which the owner has `confirmed`, memories that were made of a page end
    if the page is gone. A correction always stays, whatever `on_conflict` says. Without
    `vectors`, those are left to later searches.
    """
    place = Place(workspace, repo, repo_root)
    checkout = checkout_of(ctx, place)
    if checkout is None:
        raise ValidationError("Give repo_root, the folder of the repository to learn from.")
    name, depth = name_of(ctx, checkout, repo, register=not dry_run), min(depth, MAX_COMMITS)
    options = Options(replace(place, repo=name), on_conflict, retire_missing, confirmed, dry_run)
    indexer = Indexer(ctx, checkout, depth=depth)
    ended = 0 if dry_run else len(take_over(ctx, indexer.shelf, checkout))
    pages, commits = (Run(ctx, _origin(ctx, checkout, name, kind), options) for kind in _SOURCES)
    watch = pages.watch
    newest_source, newest = indexer.shelf.cache.newest()
    before = after = indexer.run(0)
    total = _count(checkout, depth) if not before.walk.is_finished(depth) else 0

    def step(now: "View") -> bool:
        done, whole = len(now.pages) + len(now.walk.commits), len(now.listing.pages) + total
        watch.step(done, max(done, whole), next(iter(now.unread), "commits"))
        return watch.cancelled.is_set()

    if not dry_run:
        # The source that this records is how a search that names no repository comes to this one.
        with commits.running():
            after = indexer.run(_INDEX_SECONDS, step)
    _report_pages(pages, before, after, newest)
    if not pages.cancelled:
        files.settle(pages, checkout.root, checkout.root, retire=retire_missing)
    read = max(total, len(after.walk.commits)) if dry_run else len(after.walk.commits)
    known = sum(number <= newest_source for number in after.walk.commits)
    commits.counts["imported"], commits.counts["unchanged"] = read - known, known
    commits.counts["added"] = sum(number > newest for number in after.walk.passages)
    if not (dry_run or pages.cancelled):
        # So that the first `impact` rests on all of it. If git cannot give it, `impact` says why.
        with suppress(UnavailableError):
            read_history(ctx, checkout, seconds=_HISTORY_SECONDS)
        if vectors and models(ctx).embedding.name:
            from forelore.knowledge.vectors import backfill

            backfill(ctx, after, goes_on=lambda: not watch.cancelled.is_set())
    if not pages.cancelled:
        watch.step(watch.total, watch.total, "")
    return {
        "repo": name,
        "found": after.census(),
        "commits_read": read,
        "documents": _report(pages, "file"),
        "commits": _report(commits, "commit") if checkout.head else None,
        "copies_ended": ended,
    }


_SOURCES: tuple[SourceKind, ...] = ("documents", "commits")


def _origin(ctx: Context, checkout: Checkout, name: str, kind: SourceKind) -> Origin:
    return Origin(
        id=source_id_of(kind, name, None, ""),
        kind=kind,
        label=name,
        machine=ctx.machine,
        root=storable(str(checkout.root)),
        options={},
    )


def _count(checkout: Checkout, depth: int) -> int:
    asked = "rev-list", "--count", f"--max-count={depth}", str(checkout.head), "--"
    return int(git.text(checkout.root, *asked) or 0)


def _report_pages(run: Run, before: "View", after: "View", newest: int) -> None:
    for path in after.listing.pages:
        page = after.pages.get(path)
        if page is None and run.options.dry_run:
            run.report_file(path, "imported")
        elif page and page.problem:
            run.report_file(path, "failed", page.problem)
        elif page:
            added = sum(number > newest for number in page.numbers)
            is_new = path not in before.pages
            note = f"{counted(page.held, 'passage')} left out, as instructions to a model."
            status: FileStatus = "updated" if added < len(page.numbers) else "imported"
            run.report_file(path, status if is_new else "unchanged", note * bool(page.held), added)
            run.counts["added"] += added
            run.counts["quarantined"] += page.held * is_new
    for path in after.listing.unmerged:
        run.report_file(path, "skipped", "It has a merge conflict.")
    if left := after.listing.left_out:
        limit = f"An index takes {MAX_PAGES:,} pages. List some in .foreloreignore."
        run.report_file(counted(left, "more page"), "failed", limit)


def _report(run: Run, noun: str) -> Report:
    counts = run.counts
    new = counted(changed := counts["imported"] + counts["updated"], noun)
    passages = f"{counted(counts['added'], 'passage')} from {new}"
    first = f"Would index {new}" if run.options.dry_run else f"Indexed {passages}"
    others = ("unchanged", "moved", "missing", "retired", "skipped", "failed")
    rest = ", ".join(f"{counted(counts[name], noun)} {name}" for name in others if counts[name])
    summary = "; ".join(filter(None, (first if changed else "Nothing new", rest)))
    return run.report(noun) | {"summary": f"{summary}."}
