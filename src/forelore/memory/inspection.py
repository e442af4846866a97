"""Looking at memories without ranking them: one by its id, its versions, or a page of many."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any, Literal

from typing_extensions import TypedDict

from forelore import terms
from forelore.access.place import Place, Times
from forelore.access.receipts import AuditEntry, entries_about
from forelore.access.scope import everything, fetch, read_view, require_in
from forelore.context import Context
from forelore.errors import NotFoundError, ValidationError
from forelore.limits import MAX_TITLE, Between, Distinct, Id, Name, RepoName, Text
from forelore.memory import disputes
from forelore.memory.drafts import TEXTS
from forelore.operation import operation
from forelore.records import Memory, MemoryType, ReviewState, View, When
from forelore.store import links, memories
from forelore.store.memories import Ending, Stored
from forelore.store.visibility import ALL_STATES, ANY_SESSION
from forelore.text import parse_time, shorten

WITHHELD = "[withheld until the owner approves it]"
_MOST_LISTED = 5000


class Version(Memory):
    ended_by: str
    """Empty, or replaced, corrected, merged, promoted, retired, archived or withdrawn."""
    ended_reason: str
    successor: str


class LinkedMemory(TypedDict):
    id: str
    relation: str
    direction: Literal["out", "in"]
    layer: str
    reason: str
    excerpt: str


class Inspection(TypedDict):
    memory: Memory
    chain: list[Version]
    """Every version, oldest first."""
    links: list[LinkedMemory]
    audit: list[AuditEntry]


class Page(TypedDict):
    workspace: str | None
    count: int
    total_count: int
    memories: list[Memory]
    next_cursor: str


@operation("read", words="fetch read show one memory by id")
def get_memory(
    ctx: Context,
    memory_id: Id,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    known_at: When = None,
) -> Memory:
    """Get one memory by its id, whether it is live or history."""
    return _marked(ctx, memory_id, Place(workspace, repo), parse_time("known_at", known_at))


@operation("read", words="details versions history links provenance audit of a memory")
def inspect(
    ctx: Context,
    memory_id: Id,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
) -> Inspection:
    """Get a memory with all its versions, its links and its audit trail."""
    view = everything(ctx, Times.given(valid_at, known_at, as_of))
    with ctx.db.snapshot():
        memory = _marked(ctx, memory_id, Place(workspace, repo), view.known_at)
        return {
            "memory": memory,
            "chain": chain(ctx, view, [memory["id"]]),
            "links": _links(ctx, view, memory),
            "audit": entries_about(ctx, memory["id"]),
        }


@operation("read", words="browse page all memories filter pinned newest")
def list_memories(
    ctx: Context,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    q: Annotated[str, Text(MAX_TITLE)] = "",
    mtype: MemoryType | None = None,
    pinned: bool | None = None,
    anchored: bool = False,
    current_of: Annotated[list[Id], Distinct(1000)] | None = None,
    review_state: ReviewState | Literal["any"] = "approved",
    history: bool = False,
    limit: Annotated[int, Between(1, 1000)] = 200,
    cursor: str = "",
    as_of: When = None,
    valid_at: When = None,
    known_at: When = None,
) -> Page:
    """List memories, newest first. `q` keeps those with all its words; `history` adds the past.

    `current_of` keeps what these memories are now: each itself, or whatever has taken its place.
    """
    view = read_view(ctx, Place(workspace, repo), Times.given(valid_at, known_at, as_of))._replace(
        states=ALL_STATES if review_state == "any" else (review_state,),
        mtypes=(mtype,) if mtype else None,
        history=history,
    )
    if ctx.caller.may("owner"):
        view = view._replace(session_id=ANY_SESSION)
    words = [] if q.startswith("mem_") else terms.forms(q)
    wanted = memories.Filter(words, "" if words else q, pinned, anchored)
    with ctx.db.snapshot():
        if current_of is not None:
            wanted = wanted._replace(ids=_current(ctx, current_of))
        total = memories.count(ctx.db, view, wanted)
        found = memories.page(ctx.db, view, wanted, _after(cursor), limit + 1)
        live = memories.texts_among(ctx.db, view._replace(history=False), [s.id for s in found])
        disputes.mark(ctx.db, view, [one.memory for one in found if one.id in live])
    page = found[:limit]
    return {
        "workspace": workspace,
        "count": len(page),
        "total_count": total,
        "memories": [shown(ctx, stored.memory) for stored in page],
        "next_cursor": f"{page[-1].memory['valid_from']!r}:{page[-1].seq}" if found[limit:] else "",
    }


def shown(ctx: Context, memory: Memory) -> Memory:
    """Text that has not been approved is for the owner's eyes only."""
    if memory["provenance"]["trusted"] or ctx.caller.may("owner"):
        return memory
    blank: Any = {name: empty() for name, empty in TEXTS.items() if name in memory}
    provenance = memory["provenance"] | {"source": "withheld", "citation": "", "kind": ""}
    hidden: Memory = memory | blank
    return hidden | {
        "content": WITHHELD,
        "exact_value": None,
        "anchors": [],
        "provenance": provenance,
    }


def chain(ctx: Context, view: View, ids: Iterable[str]) -> list[Version]:
    """All that these memories replaced or were replaced by, merges included, oldest first."""
    members = links.chain_of(ctx.db, ids)
    versions = _among(ctx, view._replace(history=True), members)
    known = [
        e
        for e in memories.endings(ctx.db, members)
        if view.known_at is None or e.recorded_at <= view.known_at
    ]
    last = {ending.memory_id: ending for ending in known}
    return [_version(shown(ctx, stored.memory), last.get(stored.id)) for stored in versions]


def _current(ctx: Context, ids: list[str]) -> list[str]:
    """A version that was withdrawn gives way again to those that it was made from."""
    seen, frontier, now = set(ids), set(ids), time.time()
    while frontier:
        ended = memories.in_force(ctx.db, frontier).values()
        withdrawn = [one.memory_id for one in ended if one.cause == "withdrawn"]
        made_from = (
            b for _, b, how in links.starting_at(ctx.db, withdrawn) if how in links.SUCCESSION
        )
        successors = (one.successor for one in ended if (one.valid_to or 0) <= now)
        frontier = {*successors, *made_from} - seen - {""}
        seen |= frontier
    return sorted(seen)


def _version(memory: Memory, ending: Ending | None) -> Version:
    if ending is None or ending.valid_to is None:
        return {**memory, "ended_by": "", "ended_reason": "", "successor": ""}
    return {
        **memory,
        "ended_by": ending.cause,
        "ended_reason": ending.reason,
        "successor": ending.successor,
    }


def _among(ctx: Context, view: View, ids: Iterable[str]) -> list[Stored]:
    return memories.visible_among(ctx.db, view, sorted(ids)[-_MOST_LISTED:])


def _marked(ctx: Context, memory_id: str, place: Place, known_at: float | None) -> Memory:
    memory = _as_known(ctx, memory_id, place, known_at)
    if memory["valid_to"] is None:
        # Asked from a repository, it says nothing of what other repositories have.
        own = Place(memory["workspace"], place.repo)
        disputes.mark(ctx.db, read_view(ctx, own, Times(known_at=known_at)), [memory])
    return memory


def _as_known(ctx: Context, memory_id: str, place: Place, known_at: float | None) -> Memory:
    view = everything(ctx, Times(known_at=known_at))
    if not (found := memories.visible_among(ctx.db, view, [memory_id])):
        fetch(ctx, memory_id, place)
        raise NotFoundError(f"{memory_id} had not been recorded by then.")
    return shown(ctx, require_in(found[0], place).memory)


def _links(ctx: Context, view: View, memory: Memory) -> list[LinkedMemory]:
    own = memory["id"]
    found = [
        link
        for link in links.around(ctx.db, [own])
        if link.relation not in links.SUCCESSION
        and (link.relation != links.CONFLICTS or {link.a, link.b} & set(memory["conflict_with"]))
    ]
    others = {
        s.id: shown(ctx, s.memory)
        for s in _among(ctx, view, {e for link in found for e in link[:2]} - {own})
    }
    return [
        {
            "id": other["id"],
            "relation": link.relation,
            "direction": "out" if link.a == own else "in",
            "layer": link.layer,
            "reason": link.reason,
            "excerpt": shorten(other["content"], 200),
        }
        for link in found
        if (other := others.get(link.b if link.a == own else link.a))
    ]


def _after(cursor: str) -> tuple[float, int] | None:
    if not cursor:
        return None
    moment, _, seq = cursor.partition(":")
    with suppress(ValueError):
        if 0 <= int(seq) <= 2**62:
            return float(moment), int(seq)
    raise ValidationError("cursor must be the next_cursor of an earlier page.")
