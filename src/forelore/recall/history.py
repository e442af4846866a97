"""How what is believed about a subject came to be: `why` and `timeline`."""

from typing import Annotated

from typing_extensions import TypedDict

from forelore.access.place import Place, Times
from forelore.access.scope import fetch, read_view
from forelore.context import Context
from forelore.limits import Between, Content, Filter, Name, RepoName
from forelore.memory.inspection import Version, chain
from forelore.operation import operation
from forelore.records import View, When
from forelore.store import memories
from forelore.store.visibility import world_time

# Scores are log odds. A chain is long, so only matches near the best one bring theirs along.
_SPREAD = 3.0


class Why(TypedDict):
    query: str
    answer: list[Version]
    supersedes: list[Version]


class Timeline(TypedDict):
    query: str
    history: list[Version]


@operation("read", words="reason explain what did it replace superseded previous belief changed")
def why(
    ctx: Context,
    query: Content,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    session_id: Filter | None = None,
    k: Annotated[int, Between(1, 50)] = 5,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
) -> Why:
    """Get what holds on a subject, and all that it replaced. `query` may be a memory's id."""
    view = read_view(
        ctx, Place(workspace, repo, session_id=session_id), Times.given(valid_at, known_at, as_of)
    )
    chains = _chains(ctx, view, query, k)
    versions = {version["id"]: version for found in chains for version in reversed(found)}
    then = view._replace(valid_at=world_time(view))
    holding = memories.texts_among(ctx.db, then, versions)
    begun = memories.texts_among(ctx.db, then._replace(history=True), versions)
    return {
        "query": query,
        "answer": [version for one, version in versions.items() if one in holding],
        "supersedes": [
            version for one, version in versions.items() if one in begun and one not in holding
        ],
    }


@operation("read", words="history over time how did it change evolve chronological versions")
def timeline(
    ctx: Context,
    query: Content,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    session_id: Filter | None = None,
    limit: Annotated[int, Between(1, 1000)] = 20,
    closed_only: bool = False,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
) -> Timeline:
    """Get every version on a subject, oldest first. `query` may be a memory's id."""
    view = read_view(
        ctx, Place(workspace, repo, session_id=session_id), Times.given(valid_at, known_at, as_of)
    )
    chains = _chains(ctx, view, query, min(limit, 50))
    versions = [
        v
        for found in chains
        for v in reversed(found)
        if v["valid_to"] is not None or not closed_only
    ]
    history = sorted(versions[:limit], key=lambda v: (v["valid_from"], v["id"]))
    return {"query": query, "history": history}


def _chains(ctx: Context, view: View, query: str, most: int) -> list[list[Version]]:
    """The chains of the best matches, past or present, best first."""
    chains: list[list[Version]] = []
    seen: set[str] = set()
    for memory_id in _matches(ctx, view._replace(history=True), query, most):
        if memory_id not in seen and len(chains) < most:
            chains.append([v for v in chain(ctx, view, [memory_id]) if v["id"] not in seen])
            seen |= {version["id"] for version in chains[-1]}
    return chains


def _matches(ctx: Context, view: View, query: str, most: int) -> list[str]:
    if query.startswith("mem_") and len(query) == 30:
        return [fetch(ctx, query).id]
    from forelore.search.ranker import Search

    hits = Search(ctx, query, view).run(view, 3 * most).hits
    seqs = [hit.seq for hit in hits if hit.score >= hits[0].score - _SPREAD]
    found = memories.load(ctx.db, seqs)
    return [found[seq]["id"] for seq in seqs if seq in found]
