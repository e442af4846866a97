"""Links between memories. `a` is the subject: a replaces b, a causes b."""

import math
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from forelore.records import View
from forelore.store import meta
from forelore.store.database import Database, changing
from forelore.store.visibility import ALL_STATES, ANY_SESSION, visible

CONFLICTS = "conflicts"
SAME_SUBJECT = "same_subject"
DOUBTS = (CONFLICTS, SAME_SUBJECT)
"""`a` may have outdated `b`, until somebody says that both hold."""
WOULD_REPLACE = "would_replace"
"""A replacement that waits for `a` to be approved."""
SUCCESSION = ("replaces", "corrects", "merges", "promotes")
"""`a` took the place of `b`."""
COPIES = ("merges", "promotes", "digests")
"""`a` holds text of `b`, so erasing `b` takes `a` along."""


class Link(NamedTuple):
    a: str
    b: str
    relation: str
    layer: str
    reason: str
    created_at: float
    removed_at: float | None
    clock: str

    @property
    def is_withdrawn(self) -> bool:
        """Made by a decision that was undone. Unlike a removed doubt, nobody has settled it."""
        return self.removed_at == self.created_at


_SELECT = f"SELECT {', '.join(f'l.{name}' for name in Link._fields)} FROM links l"


def put(db: Database, link: Link) -> None:
    changing("link", *link[:3])
    db.insert("links", link._asdict() | {"changed": meta.stamp(db, "links")}, key="a, b, relation")


def add(db: Database, a: str, b: str, relation: str, layer: str, reason: str = "") -> None:
    put(db, Link(a, b, relation, layer, reason, time.time(), None, meta.tick(db)))


def remove(db: Database, link: Link) -> None:
    """The row stays, so that sync carries the removal."""
    # A coarse clock may not have moved since the link was made, which would read as withdrawn.
    moment = max(time.time(), math.nextafter(link.created_at, math.inf))
    put(db, link._replace(removed_at=moment, clock=meta.tick(db)))


def withdraw(db: Database, link: Link) -> None:
    put(db, link._replace(removed_at=link.created_at, clock=meta.tick(db)))


def reopen(db: Database, link: Link) -> None:
    put(db, link._replace(removed_at=None, clock=meta.tick(db)))


def touch(db: Database, ids: Iterable[str]) -> None:
    """Count these memories' links as changed, so that they follow them to a shared workspace."""
    for link in around(db, ids, removed=True):
        put(db, link)


def get(db: Database, a: str, b: str, relation: str) -> Link | None:
    row = db.one(f"{_SELECT} WHERE a = ? AND b = ? AND relation = ?", (a, b, relation))
    return Link(*row) if row else None


def around(db: Database, ids: Iterable[str], *, removed: bool = False) -> list[Link]:
    """The links with either end among `ids`."""
    ids = list(ids)
    rows = {
        Link(*row) for end in "ab" for row in db.rows_in(f"{_SELECT} WHERE {end} IN ({{}})", ids)
    }
    kept = (link for link in rows if removed or link.removed_at is None)
    return sorted(kept, key=lambda link: (link.created_at, link[:3]))


def ever_around(db: Database, ids: Iterable[str]) -> list[Link]:
    """With those that held once and were removed."""
    return [link for link in around(db, ids, removed=True) if not link.is_withdrawn]


def starting_at(db: Database, ids: Iterable[str]) -> list[tuple[str, str, str]]:
    """Only the ends and the relation, which is cheap enough for a whole store."""
    sql = "SELECT a, b, relation FROM links WHERE removed_at IS NULL AND a IN ({})"
    return db.rows_in(sql, ids)


def chain_of(db: Database, ids: Iterable[str], holds: Callable[[Link], bool] = bool) -> set[str]:
    """These memories, and all that they replaced or were replaced by."""
    members = frontier = set(ids)
    while frontier:
        found = [link for link in around(db, frontier) if link.relation in SUCCESSION]
        frontier = {end for link in filter(holds, found) for end in (link.a, link.b)} - members
        members = members | frontier
    return members


def disputes(db: Database, ids: Iterable[str], moment: float) -> list[tuple[str, str]]:
    """Each memory with the live ones that it was in unsettled conflict with at `moment`."""
    ids, live = list(ids), View(None, session_id=ANY_SESSION, valid_at=moment, upcoming=True)
    own, own_params = visible(live._replace(states=ALL_STATES))
    rival, rival_params = visible(live, "o")
    return [
        (one, other)
        for near, far in ("ab", "ba")
        for one, other in db.rows_in(
            f"SELECT l.{near}, l.{far} FROM links l JOIN memories o ON o.id = l.{far}"
            f" JOIN memories m ON m.id = l.{near} WHERE l.{near} IN ({{}})"
            " AND l.relation = 'conflicts' AND l.created_at <= ?"
            " AND (l.removed_at IS NULL OR l.removed_at > ?)"
            f" AND o.workspace_id = m.workspace_id AND {own} AND {rival}",
            ids,
            (moment, moment, *own_params, *rival_params),
        )
    ]


def doubts(db: Database, ids: Iterable[str], known_at: float | None) -> list[Link]:
    """Those with either end among `ids` that are open, or were then."""
    moment = time.time() if known_at is None else known_at
    return [
        link
        for link in around(db, ids, removed=True)
        if link.relation in DOUBTS and link.created_at <= moment < (link.removed_at or math.inf)
    ]


def open_conflicts(db: Database, view: View) -> list[Link]:
    """Unsettled conflicts with both sides in view, newest first."""
    seen, params = visible(view)
    sides = (f"EXISTS (SELECT 1 FROM memories m WHERE m.id = l.{end} AND {seen})" for end in "ab")
    is_open, times = "l.removed_at IS NULL", []
    if past := [one for one in (view.known_at, view.valid_at) if one is not None]:
        is_open = "l.created_at <= ? AND (l.removed_at IS NULL OR l.removed_at > ?)"
        times = [time.time() if view.known_at is None else view.known_at, past[0]]
    rows = db.rows(
        f"{_SELECT} WHERE l.relation = 'conflicts' AND {is_open}"
        f" AND {' AND '.join(sides)} ORDER BY l.created_at DESC",
        [*times, *params * 2],
    )
    return [Link(*row) for row in rows]


def changed_since(db: Database, workspace_id: str, since: int) -> list[Link]:
    rows = db.rows(
        f"{_SELECT} WHERE l.changed > ?"
        " AND (SELECT m.workspace_id FROM memories m WHERE m.id = l.a) = ? ORDER BY l.changed",
        (since, workspace_id),
    )
    return [Link(*row) for row in rows]
