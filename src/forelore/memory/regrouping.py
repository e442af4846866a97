"""Giving what one repository holds to another, when they prove to be one project or two."""

from collections.abc import Mapping, Sequence

from forelore.context import Context
from forelore.memory import receipts
from forelore.store import links, memories, repos, sessions
from forelore.store.repos import Repo

Holdings = Mapping[str, Sequence[str]]
"""Ids, by table."""


def join(ctx: Context, repo: Repo, target: Repo) -> Holdings:
    """Call it inside a write, like the others here."""
    held = repos.holdings(ctx.db, repo.id)
    give(ctx, "join_repos", held, target)
    repos.give_bindings(ctx.db, repo.id, target.id)
    for one, other in ((repo, target), (target, repo)):
        if one.apart_from == other.id:
            repos.set_apart(ctx.db, one.id, None)
    return held


def take_along(ctx: Context, repo: Repo, target: Repo, origin: str) -> None:
    give(ctx, "split_repo", written_from(ctx, repo, origin), target)


def written_from(ctx: Context, repo: Repo, origin: str, also: Sequence[str] = ()) -> Holdings:
    """Each memory with all its versions."""
    held, own = repos.holdings(ctx.db, repo.id), repos.holdings(ctx.db, repo.id, origin)
    wanted = links.chain_of(ctx.db, [*own["memories"], *also]).union(own["sessions"])
    return {table: [one for one in ids if one in wanted] for table, ids in held.items()}


def give(ctx: Context, action: str, held: Holdings, target: Repo) -> None:
    db, moved = ctx.db, memories.by_ids(ctx.db, held["memories"]).values()
    for stored in moved:
        memories.change(db, stored.id, {"repo_id": target.id})
    for session in filter(None, (sessions.get(db, one) for one in held["sessions"])):
        sessions.save(db, session._replace(repo_id=target.id))
    repos.give_events(db, held["events"], target.id)
    for workspace_id in sorted({stored.workspace_id for stored in moved}):
        ids = [stored.id for stored in moved if stored.workspace_id == workspace_id]
        receipts.record(ctx, action, workspace_id, repo_id=target.id, targets=ids, audited=False)
