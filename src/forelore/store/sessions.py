"""Rows of `sessions` and `events`."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from forelore.records import View
from forelore.store import meta
from forelore.store.database import Database, marks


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
    open_threads: Sequence[str] = ()
    files: Sequence[str] = ()

    @property
    def handoff(self) -> tuple[str, str, list[str]]:
        return self.summary, self.outcome, list(self.open_threads)


class Event(NamedTuple):
    id: str
    workspace_id: str
    repo_id: str | None
    session_id: str | None
    kind: str
    content: str
    author: str
    ts: float


def put(db: Database, session: Session) -> None:
    lists = {"open_threads": session.open_threads, "files": session.files}
    row = session._asdict() | {k: json.dumps(v, ensure_ascii=False) for k, v in lists.items()}
    db.insert("sessions", row | {"changed": meta.advance(db)}, key="id")


def save(db: Database, session: Session) -> None:
    """Store a change made on this device."""
    put(db, session._replace(clock=meta.tick(db)))


def get(db: Database, session_id: str) -> Session | None:
    return next(iter(find(db, View(None), "id = ?", (session_id,))), None)


def find(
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
    return [Session._make([*row[:-2], *map(json.loads, row[-2:])]) for row in rows]


def add_event(db: Database, event: Event) -> None:
    db.insert("events", event._asdict() | {"changed": meta.advance(db)})


def events(
    db: Database,
    view: View,
    where: str = "TRUE",
    params: Sequence[Any] = (),
    limit: int | None = None,
) -> list[Event]:
    """Newest first."""
    place, place_params = in_place(view)
    rows = db.rows(
        f"SELECT {', '.join(Event._fields)} FROM events WHERE {place} AND {where}"
        f" ORDER BY ts DESC, id DESC{'' if limit is None else f' LIMIT {limit:d}'}",
        [*place_params, *params],
    )
    return [Event(*row) for row in rows]


def in_place(view: View) -> tuple[str, list[Any]]:
    """A view's workspaces and repository as a condition, for tables other than `memories`."""
    terms = ["TRUE"]
    params: list[Any] = []
    if view.workspace_ids is not None:
        terms.append(f"workspace_id IN ({marks(view.workspace_ids)})")
        params += view.workspace_ids
    if view.repo_id is not None:
        terms.append("repo_id = ?")
        params.append(view.repo_id)
    return " AND ".join(terms), params
