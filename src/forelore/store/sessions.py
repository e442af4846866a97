"""Rows of `sessions` and `events`."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from forelore.records import View
from forelore.store import meta
from forelore.store.database import Database, marks
from forelore.store.visibility import in_place

_WRITTEN = "(summary <> '' OR outcome <> '' OR open_threads <> '[]')"
_LISTS = 3
"""The last fields of a session, which are stored as JSON."""


class Session(NamedTuple):
    id: str
    workspace_id: str
    repo_id: str | None
    agent: str
    author: str
    goal: str
    started_at: float
    active_at: float
    host_key: str = ""
    ended_at: float | None = None
    summary: str = ""
    outcome: str = ""
    clock: str = ""
    branch: str = ""
    worktree: str = ""
    package: str = ""
    open_threads: Sequence[str] = ()
    files: Sequence[str] = ()
    closed_threads: Sequence[int] = ()
    """Places in `open_threads`, which as part of the handoff is never changed."""

    @property
    def still_open(self) -> list[str]:
        return [one for at, one in enumerate(self.open_threads) if at not in self.closed_threads]

    @property
    def handoff(self) -> tuple[str, str, list[str]]:
        return self.summary, self.outcome, list(self.open_threads)


class EventRow(NamedTuple):
    id: str
    workspace_id: str
    repo_id: str | None
    session_id: str | None
    kind: str
    content: str
    author: str
    ts: float


def put(db: Database, session: Session) -> None:
    row = session._asdict()
    row |= {name: json.dumps(row[name], ensure_ascii=False) for name in Session._fields[-_LISTS:]}
    db.insert("sessions", row | {"changed": meta.stamp(db, "sessions")}, key="id")


def save(db: Database, session: Session) -> None:
    """Store a change made on this device."""
    put(db, session._replace(clock=meta.tick(db)))


def get(db: Database, session_id: str) -> Session | None:
    return next(iter(_find(db, View(None), "id = ?", (session_id,))), None)


def latest(db: Database, view: View, limit: int) -> list[Session]:
    return _find(db, view, limit=limit)


class Head(NamedTuple):
    id: str
    host_key: str
    active_at: float


def heads(db: Database, view: View, words: Sequence[str]) -> list[Head]:
    """Of all that have anything to show, and these words in it."""
    place, params = in_place(view)
    where = f"{place} AND (host_key = '' OR goal <> '' OR files <> '[]' OR {_WRITTEN})"
    text = "agent, branch, goal, summary, open_threads" if words else "''"
    rows = db.rows(f"SELECT id, host_key, active_at, {text} FROM sessions WHERE {where}", params)
    # The engines fold letter case differently.
    wanted = [word.casefold() for word in words]
    having = (row for row in rows if all(w in " ".join(row[3:]).casefold() for w in wanted))
    return [Head(*row[:3]) for row in having]


def known_as(db: Database, name: str) -> list[Session]:
    """By id, or all that one session of a host has left."""
    return _find(db, View(None), "host_key = ?" if ":" in name else "id = ?", (name,))


def last_active(db: Database, view: View) -> dict[str, float]:
    """By repository."""
    place, params = in_place(view)
    where = f"{place} AND repo_id IS NOT NULL"
    return dict(
        db.rows(f"SELECT repo_id, MAX(active_at) FROM sessions WHERE {where} GROUP BY 1", params)
    )


def changed_since(db: Database, view: View, since: int) -> list[Session]:
    return _find(db, view, "changed > ?", (since,))


def touch(db: Database, session: Session) -> None:
    """Other devices have no use for this, so it is not a change to sync."""
    values = {"host_key": session.host_key, "active_at": session.active_at}
    db.update("sessions", session.id, values)


def open_with_goal(db: Database, view: View, author: str, agent: str, goal: str) -> list[Session]:
    where = f"ended_at IS NULL AND agent = ? AND goal = ? AND author = ? AND {_own(view)}"
    return _find(db, view, where, (agent, goal, author), 20)


def unclaimed(db: Database, view: View, author: str, host: str, since: float) -> list[Session]:
    """Those that a host's hooks opened, as long as no agent has made them its own."""
    where = f"host_key <> '' AND ended_at IS NULL AND goal = '' AND {_own(view)}"
    mine = "agent = ? AND author = ? AND active_at > ?"
    return _find(db, view, f"{where} AND {mine}", (host, author, since), 20)


def of_host(db: Database, view: View, author: str, host_key: str) -> list[Session]:
    return _find(db, view, "author = ? AND host_key = ?", (author, host_key))


def of_no_host(db: Database, view: View, author: str, since: float) -> list[Session]:
    return _find(db, view, "author = ? AND host_key = '' AND started_at >= ?", (author, since), 20)


def for_handoff(
    db: Database, view: View, branches: Sequence[str] | None, package: str, until: float | None
) -> list[Session]:
    """The latest of each sort that may be of a line of work, and the latest of any line."""
    own, times = _own(view), list[Any]()
    if until is not None:
        # The files of a session without a handoff go on growing.
        last = f"CASE WHEN {_WRITTEN} THEN COALESCE(ended_at, active_at) ELSE active_at END"
        own, times = f"{own} AND {last} <= ?", [until]
    line, params = own, times
    if branches is not None:
        line, params = f"{line} AND branch IN ({marks(branches)})", [*params, *branches]
    if package:
        line, params = f"{line} AND package IN ('', ?)", [*params, package]
    return [
        *_find(db, view, f"{_WRITTEN} AND {line}", params, 10),
        *_find(db, view, f"NOT {_WRITTEN} AND files <> '[]' AND {line}", params, 10),
        *_find(db, view, f"open_threads <> '[]' AND {line}", params, 50),
        *_find(db, view, f"({_WRITTEN} OR files <> '[]') AND {own}", times, 15),
    ]


def with_threads(db: Database, view: View, limit: int) -> list[Session]:
    """Those that left any, which may have been closed since."""
    return _find(db, view, "open_threads <> '[]'", limit=limit)


def add_event(db: Database, event: EventRow) -> None:
    db.insert("events", event._asdict() | {"changed": meta.stamp(db, "events")})


def has_event(db: Database, event_id: str) -> bool:
    return db.one("SELECT 1 FROM events WHERE id = ?", (event_id,)) is not None


def latest_events(db: Database, view: View, kind: str | None, limit: int) -> list[EventRow]:
    where, params = ("kind = ?", [kind]) if kind else ("TRUE", [])
    return _events(db, view, where, params, limit)


def events_changed_since(db: Database, view: View, since: int) -> list[EventRow]:
    return _events(db, view, "changed > ?", (since,))


def _find(
    db: Database,
    view: View,
    where: str = "TRUE",
    params: Sequence[Any] = (),
    limit: int | None = None,
) -> list[Session]:
    """The sessions in a view's workspaces and repository, last active first."""
    place, place_params = in_place(view)
    rows = db.rows(
        f"SELECT {', '.join(Session._fields)} FROM sessions WHERE {place} AND {where}"
        f" ORDER BY active_at DESC, id DESC{'' if limit is None else f' LIMIT {limit:d}'}",
        [*place_params, *params],
    )
    return [Session._make([*row[:-_LISTS], *map(json.loads, row[-_LISTS:])]) for row in rows]


def _events(
    db: Database,
    view: View,
    where: str = "TRUE",
    params: Sequence[Any] = (),
    limit: int | None = None,
) -> list[EventRow]:
    """Newest first."""
    place, place_params = in_place(view)
    rows = db.rows(
        f"SELECT {', '.join(EventRow._fields)} FROM events WHERE {place} AND {where}"
        f" ORDER BY ts DESC, id DESC{'' if limit is None else f' LIMIT {limit:d}'}",
        [*place_params, *params],
    )
    return [EventRow(*row) for row in rows]


def _own(view: View) -> str:
    """Work outside any repository has its own sessions, rather than those of all of them."""
    return "repo_id IS NULL" if view.repo_id is None else "TRUE"
