"""Whole sessions, as their exchanges and replies show them."""

from typing import NamedTuple

from forelore.store.captured.origins import Project

_PLACED = "AND worktree <> ''"


class Span(NamedTuple):
    session: str
    origin: int
    active_at: float
    turns: int


class Outline(NamedTuple):
    host: str
    started_at: float
    branch: str
    worktree: str


def spans(own: Project, session: str | None = None) -> list[Span]:
    """Of one session or of all, read from the indexes alone. A host's own notes are none."""
    mine = f"+{own.within}" + " AND session = ?1" * (session is not None)
    rows = own.db.rows(
        "SELECT session, origin, MAX(at), SUM(turns) FROM ("
        " SELECT session, origin, MAX(ended_at) AS at, SUM(kind = 'turn') AS turns"
        f" FROM exchanges WHERE {mine} AND kind <> 'note' GROUP BY session"
        f" UNION ALL SELECT session, origin, MAX(at), 0 FROM replies WHERE {mine} GROUP BY session"
        ") GROUP BY session",
        () if session is None else (session,),
    )
    return [Span(*row) for row in rows]


def outline(own: Project, session: str) -> Outline:
    """The branch and the worktree are those of its last turn."""
    mine = f"WHERE session = ?1 AND +{own.within}"
    ((host, started_at),) = own.db.rows(
        f"SELECT host, MIN(at) FROM (SELECT host, at FROM exchanges {mine}"
        f" UNION ALL SELECT host, turn_at FROM replies {mine})",
        (session,),
    )
    sql = f"SELECT branch, worktree FROM exchanges {mine} ORDER BY at DESC LIMIT 1"
    return Outline(host or "", started_at or 0.0, *(own.db.one(sql, (session,)) or ("", "")))


def holding(own: Project, seqs: list[int]) -> set[str]:
    return {
        one for (one,) in own.db.rows_in("SELECT session FROM exchanges WHERE seq IN ({})", seqs)
    }


class Known(NamedTuple):
    """One project of the file."""

    name: str
    origin: int
    active_at: float
    worktree: str


def projects(own: Project) -> list[Known]:
    """Each by its checkout that was worked in last."""
    last = (
        "(SELECT {} FROM exchanges WHERE origin = origins.seq {} ORDER BY at DESC LIMIT 1)".format
    )
    rows = own.db.rows(
        f"SELECT project, seq, MAX(COALESCE({last('ended_at', '')}, 0)),"
        f" COALESCE({last('worktree', _PLACED)}, '') FROM origins GROUP BY project"
    )
    return [Known(*row) for row in rows]
