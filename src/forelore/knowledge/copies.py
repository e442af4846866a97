"""The memories that are copies of a repository's pages and commits.

Earlier releases' `learn` made them, `import documents` does, and so does changing a passage by its
id. One that `learn` made and nobody touched is spare, since the index serves its text.
"""

import hashlib
import time
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from typing_extensions import TypedDict

from forelore.access import receipts
from forelore.backend import Request
from forelore.context import Context
from forelore.documents.revisions import BY_RULE, INDEXED
from forelore.documents.sources import source_id_of
from forelore.guards import injection
from forelore.limits import Between, Id, Name
from forelore.store import imports, links, memories, repos, workspaces
from forelore.store.database import Database
from forelore.store.links import Link
from forelore.store.memories import RESTORED, Ending, Stored

_AT_ONCE = 2_000
_UNNOTICED = {memories.WRITTEN, "position", "review"}
"""The clocks that an import moves by itself."""


class Copy(NamedTuple):
    stored: Stored
    is_commit: bool
    key: str
    """A page's path, or a commit's key."""
    endings: list[Ending]
    """Those that stand, oldest first."""
    was_ended: bool
    """By someone's choice, as opposed to a rule."""
    is_spare: bool
    is_wanted_back: bool
    """It was ended as spare here, while someone on another device was changing it."""


def source_ids(repo: str) -> tuple[str, str]:
    """Those of the copies of a repository's pages, and of its commits."""
    return source_id_of("documents", repo, None, ""), source_id_of("commits", repo, None, "")


def copies_of(db: Database, repo: str) -> list[Copy]:
    """In any state and workspace, oldest first."""
    known, own = repos.named(db, repo), source_ids(repo)
    found = [
        one
        for one in imports.of_repo(db, own, known.id if known else "")
        if one.row["document"].startswith((*own, *_under_its_former_name(one)))
    ]
    ids = {one.id for one in found}
    endings: dict[str, list[Ending]] = {}
    for ending in memories.endings(db, ids):
        endings.setdefault(ending.memory_id, []).append(ending)
    around = links.around(db, ids, removed=True)
    linked = {end for link in around if not _is_imported(link, ids) for end in link[:2]}
    # `import documents` leaves its options, and `learn` left none.
    by_learn = {
        (source.workspace_id, source.id)
        for workspace in (workspaces.every(db) if found else ())
        for source in imports.sources(db, workspace.id)
        if not source.options
    }
    return [_copy(one, endings.get(one.id, []), ids, linked, by_learn) for one in found]


def _copy(
    stored: Stored,
    endings: list[Ending],
    ids: set[str],
    linked: set[str],
    by_learn: set[tuple[str, str]],
) -> Copy:
    row, standing = stored.row, memories.standing(endings)
    source, _, key = row["document"].partition(":")
    is_commit = row["metadata"].get("importer") == "commits"
    is_learned = _is_dated(stored) or (stored.workspace_id, source) in by_learn
    is_touched = stored.id in linked or _is_changed(stored)
    was_ended = row["review_state"] == "rejected" or any(
        one.reason not in BY_RULE
        and one.cause not in ("archived", "withdrawn")
        and not (one.cause == "replaced" and one.successor in ids)
        for one in standing
    )
    is_wanted_back = is_touched and [one.reason for one in standing] == [INDEXED]
    is_spare = is_learned and not (is_touched or endings or was_ended)
    return Copy(stored, is_commit, key, standing, was_ended, is_spare, is_wanted_back)


def _is_dated(stored: Stored) -> bool:
    """Only `learn` dated a passage by its commit, so this tells it from an import for certain."""
    return bool(stored.row["valid_from"] < stored.row["ingested_at"])


def path_digest(path: str) -> str:
    return hashlib.sha256(ascii(path).encode()).hexdigest()[:16]


def _under_its_former_name(stored: Stored) -> tuple[str, ...]:
    """A repository may have been renamed, or joined with another."""
    label = stored.row["metadata"].get("source")
    return source_ids(label) if isinstance(label, str) else ()


def _is_imported(link: Link, ids: set[str]) -> bool:
    if link.relation == "replaces":
        return link.reason in BY_RULE
    is_revert = link.relation == "reverts" and not link.reason and link.removed_at is None
    return (is_revert or link.relation == links.WOULD_REPLACE) and {link.a, link.b} <= ids


def _is_changed(stored: Stored) -> bool:
    row = stored.row
    if row["pinned"] or row["importance"] or row["sensitivity"] != "normal":
        return True
    if row["clocks"].keys() - _UNNOTICED or "passage" in row["metadata"]:
        return True
    # The index never serves what the guard objects to, though the owner has let this one through.
    was_let_through = "review" in row["clocks"] and row["review_state"] == "approved"
    return was_let_through and bool(injection.objection(f"{row['title']}\n{row['content']}"))


class Ended(TypedDict):
    ended: list[str]
    left: int


class EndSpares(Request[Ended]):
    """End some of a repository's spare copies. They stay as history, and can be brought back."""

    effect = "write"
    repo: Name
    commits: bool
    """Whether the caller's checkout has all of the history."""
    pages: Annotated[list[Id], Between(0, 100_000)]
    """The digests of the paths of its pages. A copy that may be an import's needs its page here."""

    def answer(self, ctx: Context) -> Ended:
        pages = set(self.pages)

        def is_served(copy: Copy) -> bool:
            if copy.is_commit:
                return self.commits
            return _is_dated(copy.stored) or path_digest(copy.key) in pages

        with ctx.db.write():
            found, now = copies_of(ctx.db, self.repo), time.time()
            spare = [c.stored for c in found if c.is_spare and is_served(c)]
            ended, back = spare[:_AT_ONCE], [c.stored for c in found if c.is_wanted_back]
            for one in ended:
                moment = max(now, one.row["valid_from"])
                memories.end(ctx.db, one.id, moment, "retired", now=now, reason=INDEXED)
            for one in back:
                memories.end(ctx.db, one.id, None, RESTORED, now=now)
            _record(ctx, [*ended, *back])
        return {"ended": [one.id for one in ended], "left": len(spare) - len(ended)}


def _record(ctx: Context, changed: Sequence[Stored]) -> None:
    for workspace_id in sorted({one.workspace_id for one in changed}):
        targets = [one.id for one in changed if one.workspace_id == workspace_id]
        receipts.record(ctx, "import", workspace_id, targets=targets, audited=False)


class StandIn(Request[str]):
    """The id of the memory that was made of a passage, or nothing."""

    effect = "read"
    passage_id: Id
    repo: Name | None = None

    def answer(self, ctx: Context) -> str:
        found = imports.standing_for(ctx.db, self.passage_id)
        return next((one.id for one in found if self.repo in (None, one.memory["repo"])), "")
