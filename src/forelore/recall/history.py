"""How what is believed about a subject came to be: `why` and `timeline`."""

from dataclasses import replace
from typing import Annotated, Any

from typing_extensions import TypedDict

from forelore.access.place import Place, Times
from forelore.access.repositories import named
from forelore.access.scope import fetch, read_view
from forelore.backend import Request, send
from forelore.context import Context
from forelore.knowledge.passages import is_passage_id
from forelore.limits import Between, Content, FilePath, Filter, Name, RepoName
from forelore.memory import disputes
from forelore.memory.inspection import Version, chain
from forelore.operation import operation
from forelore.recall.delivery import look_up
from forelore.recall.query import Query
from forelore.recall.results import CLEAR
from forelore.records import Memory, View, When
from forelore.store import memories
from forelore.store.visibility import world_time

# Scores are log odds. A chain is long, so only matches near the best one bring theirs along.
_SPREAD = 3.0

_Subjects = Annotated[int, Between(1, 50)]


class Why(TypedDict):
    query: str
    answer: list[Version]
    supersedes: list[Version]


class Timeline(TypedDict):
    query: str
    history: list[Version]


class Beliefs(Request[Why]):
    """The store's side of `why`."""

    effect = "read"
    query: Content
    place: Place
    times: Times
    k: _Subjects

    def answer(self, ctx: Context) -> Why:
        view = read_view(ctx, self.place, self.times)
        chains = _chains(ctx, view, self.query, self.k)
        versions = {version["id"]: version for found in chains for version in reversed(found)}
        then = view._replace(valid_at=world_time(view))
        holding = memories.texts_among(ctx.db, then, versions)
        begun = memories.texts_among(ctx.db, then._replace(history=True), versions)
        answer = [version for one, version in versions.items() if one in holding]
        disputes.mark(ctx.db, then, answer)
        return {
            "query": self.query,
            "answer": disputes.newer_first(answer),
            "supersedes": [
                version for one, version in versions.items() if one in begun and one not in holding
            ],
        }


@operation(
    "read",
    reads_files=True,
    words="reason explain what did it replace superseded previous belief changed",
)
def why(
    ctx: Context,
    query: Content,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    session_id: Filter | None = None,
    k: _Subjects = 5,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
) -> Why:
    """Get what holds on a subject, and all that it replaced. `query` may be a memory's id.

    The checkout's pages and commits that clearly bear on it follow the memories.
    """
    place = Place(workspace, repo, repo_root, session_id)
    times = Times.given(valid_at, known_at, as_of)
    found = send(ctx, Beliefs(query, replace(named(ctx, place), root=None), times, k))
    if _is_id(query):
        return found
    asked = Query("why", "matches", query, place, times, k=2 * k, min_support=CLEAR, knowledge=True)
    passages = [m for m in look_up(ctx, asked)[1]["memories"] if is_passage_id(m["id"])]
    for memory in passages[:k]:
        status = memory["metadata"].get("status", "")
        holds = status in ("", "accepted")
        version: Any = {name: memory.get(name) for name in Memory.__required_keys__}
        version |= {"ended_by": "" if holds else "replaced" if " by " in status else "withdrawn"}
        version |= {"ended_reason": "" if holds else status, "successor": ""}
        (found["answer"] if holds else found["supersedes"]).append(version)
    return found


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
    if _is_id(query):
        return [fetch(ctx, query).id]
    from forelore.search.ranker import Search

    hits = Search(ctx, query, view).run(view, 3 * most).hits
    seqs = [hit.seq for hit in hits if hit.score >= hits[0].score - _SPREAD]
    found = memories.load(ctx.db, seqs)
    return [found[seq]["id"] for seq in seqs if seq in found]


def _is_id(query: str) -> bool:
    return query.startswith("mem_") and len(query) == 30
