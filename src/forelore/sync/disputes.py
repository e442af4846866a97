"""Settling what two devices did without knowing of each other.

Equal statements become one, and rival ones both stay, as a conflict. Every device derives the same
rows, with clocks that any decision by a person overrules.
"""

import time
from collections.abc import Collection, Iterator
from itertools import combinations

from forelore.memory import disputes, succession
from forelore.memory.succession import carry_on, neighbourhood, same_place
from forelore.store import anchors, links, memories, meta
from forelore.store.database import Database
from forelore.store.links import Link
from forelore.store.memories import Ending, Stored, standing, written

# Older than any real reading, so that settling the conflict on any device wins on all of them.
_FIRST_CLOCK = f"{0:017d}-sync"
_MOST_RIVALS = 8
_DOUBTED = "was in doubt on another device"
_SAME = "was also written on another device"


def settle(db: Database, touched: Collection[str]) -> int:
    """Look among and around these memories. Returns the number of new conflicts."""
    marked = 0
    ids = sorted(touched)
    for start in range(0, len(ids), 500):
        page = ids[start : start + 500]
        with db.write():
            for twins in memories.same_words(db, page):
                _unite(db, twins)
            marked += _reopen_circles(db, page)
            for one, other in [*_rival_successors(db, page), *_rival_claims(db, page)]:
                marked += _dispute(db, one, other)
    return marked


def _unite(db: Database, ids: list[str]) -> None:
    """The one written last stays: an earlier one may have an ending that is still on its way."""
    now = time.time()
    found = [s for s in memories.by_ids(db, ids).values() if s.row["valid_from"] <= now]
    staying: list[Stored] = []
    for older in sorted(found, key=lambda stored: (written(stored.row), stored.id), reverse=True):
        newer = next((one for one in staying[-_MOST_RIVALS:] if _are_one(db, older, one)), None)
        if newer and not _has_more(older, newer):
            _absorb(db, newer, older)
            continue
        if newer and not _has_more(newer, older):
            _absorb(db, older, newer)
            staying.remove(newer)
        staying.append(older)


def _are_one(db: Database, one: Stored, other: Stored) -> bool:
    first, second = sorted((one.row, other.row), key=lambda row: row["valid_from"])
    writers = {row["clocks"].get(memories.WRITTEN, "")[18:] or row["id"] for row in (first, second)}
    return (
        len(writers) > 1
        and first["review_state"] == second["review_state"]
        and succession.is_twin(first, second)
        # Such a link, between two that are live, is a replacement that someone took back.
        and not links.get(db, one.id, other.id, "replaces")
        and not links.get(db, other.id, one.id, "replaces")
    )


def _has_more(one: Stored, other: Stored) -> bool:
    # A passage's metadata is about the import that read it, which differs on each device.
    return succession.adds_to(other, one.row | ({"metadata": {}} if one.row["document"] else {}))


def _absorb(db: Database, kept: Stored, twin: Stored) -> None:
    clocks = [ending.clock for ending in memories.endings(db, [twin.id])]
    clock = meta.after(max(written(kept.row), written(twin.row), *clocks), meta.SAME)
    since = max(one.row["valid_from"] for one in (kept, twin))
    learned = max(one.row["ingested_at"] for one in (kept, twin))
    meta.observe(db, clock)
    memories.add_endings(db, [Ending(twin.id, clock, since, learned, "replaced", kept.id, _SAME)])
    links.put(db, Link(kept.id, twin.id, "replaces", "temporal", _SAME, learned, None, clock))
    kept = memories.by_ids(db, [kept.id])[kept.id]
    tied = anchors.of(db, [kept.id, twin.id])
    places = {(anchor["path"], anchor["symbol"]) for anchor in tied.get(kept.id, [])}
    more = [a for a in tied.get(twin.id, []) if (a["path"], a["symbol"]) not in places]
    carry_on(db, twin, kept)
    _take_doubts(db, kept.id, twin.id)
    if more and places:
        anchors.put(db, kept.id, [*tied[kept.id], *more])
        memories.change(db, kept.id, {}, "anchors")
    if twin.row["importance"] > kept.row["importance"]:
        memories.change(db, kept.id, {"importance": twin.row["importance"]})


def _take_doubts(db: Database, kept: str, twin: str) -> None:
    """Only the device that wrote the twin may have seen what it outdates, or what outdates it."""
    own = (one for one in links.ever_around(db, [kept]) if one.relation in links.DOUBTS)
    known = {kept, *(end for link in own for end in link[:2])}
    for other, (link, *_) in disputes.of(db, twin).items():
        if other not in known:
            a, b = (kept if end == twin else end for end in link[:2])
            links.put(db, link._replace(a=a, b=b, reason=_DOUBTED, clock=_FIRST_CLOCK))


def _reopen_circles(db: Database, ids: list[str]) -> int:
    """Two devices settled a conflict in opposite ways, which would leave neither side live."""
    last, marked = memories.in_force(db, links.chain_of(db, ids)), 0
    for start in sorted(last):
        path: list[str] = []
        at = start
        while at in last and at not in path:
            path.append(at)
            at = last[at].successor
        if not path or at != start:
            continue
        circle = [last.pop(one) for one in path]
        found = memories.by_ids(db, path)
        agreed = len({stored.row["content_key"] for stored in found.values()}) == 1
        reopened = [ending for ending in circle if ending.cause == "replaced"]
        for ending in reopened[:1] if agreed else reopened:
            memories.take_back(db, ending, ending.recorded_at)
        for one, other in _pairs([found[ending.memory_id] for ending in reopened]):
            marked += _dispute(db, one, other, again=True)
    return marked


def _dispute(db: Database, one: Stored, other: Stored, *, again: bool = False) -> bool:
    older, newer = sorted((one.id, other.id))
    known = links.get(db, newer, older, links.CONFLICTS) or links.get(
        db, older, newer, links.CONFLICTS
    )
    if known is None:
        since = min(one.memory["ingested_at"], other.memory["ingested_at"])
        reason = "was changed on two devices at once"
        links.put(
            db, Link(newer, older, links.CONFLICTS, "temporal", reason, since, None, _FIRST_CLOCK)
        )
    elif again and known.removed_at is not None:
        clock = meta.after(known.clock, meta.TAKEN_BACK)
        links.put(db, known._replace(removed_at=None, clock=clock))
        meta.observe(db, clock)
    else:
        return False
    return True


def _rival_successors(db: Database, ids: list[str]) -> Iterator[tuple[Stored, Stored]]:
    endings: dict[str, list[Ending]] = {}
    for ending in memories.endings(db, links.chain_of(db, ids)):
        endings.setdefault(ending.memory_id, []).append(ending)
    successors = {
        one: [e.successor for e in standing(found) if e.successor] for one, found in endings.items()
    }
    for forks in (found for found in successors.values() if len(set(found)) > 1):
        heads = memories.by_ids(db, {_head(successors, fork) for fork in forks}).values()
        yield from _pairs([head for head in heads if head.memory["valid_to"] is None])


def _head(successors: dict[str, list[str]], memory_id: str) -> str:
    passed = set()
    while successors.get(memory_id) and memory_id not in passed:
        passed.add(memory_id)
        memory_id = successors[memory_id][-1]
    return memory_id


def _rival_claims(db: Database, ids: list[str]) -> Iterator[tuple[Stored, Stored]]:
    for stored in memories.by_ids(db, ids).values():
        memory = stored.memory
        if memory["subject_key"] and memory["valid_to"] is None:
            view = neighbourhood(stored.workspace_id, stored.repo_id, None)
            found = memories.claims_about(db, view, memory["subject_key"])
            found = [other for other in found if other.row["claim_kind"] == memory["claim_kind"]]
            yield from _pairs([other for other in found if same_place(other.row, stored.row)])


def _pairs(rivals: list[Stored]) -> Iterator[tuple[Stored, Stored]]:
    for one, other in combinations(sorted(rivals, key=lambda s: s.id)[-_MOST_RIVALS:], 2):
        if one.row["content_key"] != other.row["content_key"]:
            yield one, other
