"""Whole sessions, as their exchanges and replies show them."""

from typing import NamedTuple

from forelore.store.captured.exchanges import oldest
from forelore.store.captured.origins import Project, root_of


class Span(NamedTuple):
    session: str
    origin: int
    active_at: float
    turns: int


class Outline(NamedTuple):
    host: str
    started_at: float
    branch: str
    root: str
    """Its worktree, or its folder."""


def spans(own: Project, session: str | None = None) -> list[Span]:
    """Of one session or of all. A host's own notes are none."""
    mine = f"+{own.within}" + " AND session = ?2" * (session is not None)
    # The index has `ended_at`, so only an old one's row is read.
    kept = "kind <> 'note' AND (+ended_at > ?1 OR used_at IS NULL OR +used_at > ?1)"
    rows = own.db.rows(
        "SELECT session, origin, MAX(at), SUM(turns) FROM ("
        " SELECT session, origin, MAX(ended_at) AS at, SUM(kind = 'turn') AS turns"
        f" FROM exchanges WHERE {mine} AND {kept} GROUP BY session"
        " UNION ALL SELECT session, origin, MAX(at), 0 FROM replies"
        f" WHERE {mine} AND +at > ?1 GROUP BY session"
        ") GROUP BY session",
        (oldest(),) if session is None else (oldest(), session),
    )
    return [Span(*row) for row in rows]


def outline(own: Project, session: str) -> Outline:
    """The branch and the worktree are those of its last turn."""
    mine = f"WHERE session = ?1 AND +{own.within}"
    ((host, started_at, origin),) = own.db.rows(
        f"SELECT host, MIN(at), origin FROM (SELECT host, at, origin FROM exchanges {mine}"
        f" UNION ALL SELECT host, turn_at, origin FROM replies {mine})",
        (session,),
    )
    sql = f"SELECT branch, worktree FROM exchanges {mine} ORDER BY at DESC LIMIT 1"
    branch, worktree = own.db.one(sql, (session,)) or ("", "")
    root = worktree or (root_of(own.db, origin) if origin else "")
    return Outline(host or "", started_at or 0.0, branch, root)


def holding(own: Project, seqs: list[int]) -> set[str]:
    return {
        one for (one,) in own.db.rows_in("SELECT session FROM exchanges WHERE seq IN ({})", seqs)
    }


class Known(NamedTuple):
    """One project of the file."""

    name: str
    origin: int
    active_at: float
    root: str


def projects(own: Project) -> list[Known]:
    """Each by its checkout that was worked in last."""
    last = "(SELECT {} FROM exchanges WHERE origin = origins.seq ORDER BY at DESC LIMIT 1)".format
    rows = own.db.rows(
        f"SELECT project, seq, MAX(COALESCE({last('ended_at')}, 0)),"
        f" COALESCE(NULLIF(root, ''), {last('worktree')}, '') FROM origins GROUP BY project"
    )
    return [Known(*row) for row in rows]
