"""Doubts between two live memories: raising them, handing them on, and marking the older side.

A conflict waits in the inbox. Two notes that are merely on one subject do not, since most such
pairs are both true; the older one is only marked wherever it is served.
"""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import TypeVar

from forelore.memory.resolution import by_wording
from forelore.records import Follower, Memory, View
from forelore.store import links, memories
from forelore.store.database import Database
from forelore.store.links import Link
from forelore.store.memories import Stored
from forelore.text import shorten

_Served = TypeVar("_Served", bound=Memory)

RESTATED = "was said again after it"
HANDED_ON = "was in doubt before one of the two was changed"
BROUGHT_BACK = "is another version of it that was brought back"

_QUOTED = 160
_RESPELLED = 0.9


def age(stored: Stored) -> tuple[float, str]:
    return stored.memory["valid_from"], stored.id


def raise_between(db: Database, one: Stored, other: Stored, relation: str, reason: str) -> None:
    older, newer = sorted((one, other), key=age)
    _point(db, newer.id, older.id, relation, reason)


def turn_round(db: Database, restated: Stored, view: View, moment: float) -> list[Stored]:
    """Make it the newer side of its doubts with those in view. Returns these, the latest first."""
    doubts, turned = of(db, restated.id), []
    for other in sorted(memories.visible_among(db, view, doubts), key=age, reverse=True):
        link = doubts[other.id][0]
        if sides(link, restated, other)[0] is restated and other.memory["valid_from"] <= moment:
            _point(db, restated.id, other.id, link.relation, RESTATED)
            turned.append(other)
    return turned


def _point(db: Database, newer: str, older: str, relation: str, reason: str) -> None:
    """Two memories cannot each outdate the other."""
    for kind in links.DOUBTS:
        if (back := links.get(db, older, newer, kind)) and back.removed_at is None:
            links.remove(db, back)
    links.add(db, newer, older, relation, "temporal", reason)


def of(db: Database, memory_id: str) -> dict[str, list[Link]]:
    """Its open doubts, by the other side. They lie dormant while that is not live."""
    found: dict[str, list[Link]] = {}
    for link in links.around(db, [memory_id]):
        if link.relation in links.DOUBTS:
            found.setdefault(link.b if link.a == memory_id else link.a, []).append(link)
    return found


def hand_on(db: Database, old: Stored, new: Stored) -> None:
    """What a memory may have outdated stays so under its next version. That it may be outdated
    itself stays only while the next version says much the same."""
    if not (doubts := of(db, old.id)):
        return
    known = links.ever_around(db, [new.id])
    settled = {new.id, *(end for one in known if one.relation in links.DOUBTS for end in one[:2])}
    others = memories.by_ids(db, doubts.keys() - settled)
    for other_id, (link, *_) in doubts.items():
        other = others.get(other_id)
        if other_id in settled or (other and other.memory["valid_to"] is not None):
            continue
        # A reason may quote its two ends, and is erased with them. So none is passed on.
        verdict = other and by_wording(other.memory["content"], new.memory["content"])
        if not other or sides(link, old, other)[1] is old:
            links.add(db, new.id, other_id, link.relation, "temporal", HANDED_ON)
        elif is_respelled(old.memory["content"], new.memory["content"]):
            links.add(db, other_id, new.id, link.relation, "temporal", HANDED_ON)
        elif verdict and verdict.kind != "related":
            raise_between(db, other, new, links.CONFLICTS, verdict.reason)


def mark(db: Database, view: View, found: Sequence[Memory]) -> None:
    """Give each the newer memories, of those in view, that may outdate it."""
    newer = followers(db, view, {memory["id"]: memory["valid_from"] for memory in found})
    for memory in found:
        if memory["id"] in newer:
            memory["followed_by"] = newer[memory["id"]]


def newer_first(found: list[_Served]) -> list[_Served]:
    """The last step, so that no limit cuts a match for the sake of what follows it."""
    waiting, ordered = dict(enumerate(found)), list[_Served]()
    places = {memory["id"]: at for at, memory in waiting.items()}

    def place(memory: _Served) -> None:
        own: Memory = memory
        for newer in own.get("followed_by", ()):
            if (at := places.get(newer["id"], -1)) in waiting:
                place(waiting.pop(at))
        ordered.append(memory)

    while waiting:
        place(waiting.pop(next(iter(waiting))))
    return ordered


def followers(db: Database, view: View, since: dict[str, float]) -> dict[str, list[Follower]]:
    """`since` has the time from which each holds. Conflicts come first, and then the latest."""
    doubts = list(links.doubts(db, since, view.known_at))
    ends: Iterable[str] = {end for link in doubts for end in link[:2]}
    seen = memories.visible_among(db, view._replace(mtypes=None, history=False), ends)
    live, found = {stored.id: stored.memory for stored in seen}, dict[str, dict[str, Follower]]()
    for link in sorted(doubts, key=lambda one: (one.relation != links.CONFLICTS, -one.created_at)):
        for own, other in (link[1::-1], link[:2]):
            if own in since and (newer := live.get(other)):
                is_newer = (
                    other == link.a if _is_directed(link) else newer["valid_from"] > since[own]
                )
                if is_newer:
                    found.setdefault(own, {}).setdefault(other, _follower(newer))
    return {own: list(some.values()) for own, some in found.items()}


def _follower(memory: Memory) -> Follower:
    """Nobody asked for its text, so that of a sensitive or secret one is withheld."""
    text = shorten(memory["content"], _QUOTED) if memory["sensitivity"] == "normal" else ""
    return {"id": memory["id"], "content": text}


def _is_directed(link: Link) -> bool:
    """A corrected typo does not make a statement the newer one, so our links record which that is.
    One that was made by hand, or imported, goes by the times."""
    return link.layer == "temporal"


def sides(link: Link, one: Stored, other: Stored) -> list[Stored]:
    """The older first."""
    return sorted((one, other), key=(lambda s: (s.id == link.a, "")) if _is_directed(link) else age)


def is_respelled(old: str, new: str) -> bool:
    if re.findall(r"\d+", old) != re.findall(r"\d+", new):
        return False
    return SequenceMatcher(None, old[:1000], new[:1000], autojunk=False).ratio() >= _RESPELLED
