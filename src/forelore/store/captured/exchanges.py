"""Rows of `exchanges`, with their files, terms and vectors."""

import json
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from forelore.store.captured.origins import Project
from forelore.store.database import Params, marks

KEPT_SECONDS = 90 * 86_400
_VEIL_SECONDS = 7 * 86_400
MOST_FILES = 100
_EXPIRED_AT_ONCE = 500

Kind = Literal["turn", "summary", "note"]
"""A prompt with its answer; a host's summary at a compaction; a note in a host's own memory."""


class Exchange(NamedTuple):
    id: str
    origin: int
    session: str
    host: str
    kind: Kind
    at: float
    ended_at: float
    used_at: float | None
    branch: str = ""
    worktree: str = ""
    package: str = ""
    weight: int = 0
    """How much it counts toward its session leaving a handoff."""
    terms: str = ""
    """Those that it is found by, since a search weighs dozens and cannot split them all again."""
    prompt: str = ""
    answer: str = ""
    seq: int | None = None


def put(own: Project, exchange: Exchange, *, reworded: bool) -> int:
    """Add or replace it."""
    row = exchange._asdict()
    del row["seq"]
    own.db.insert("exchanges", row, key="id")
    seq: int = own.db.value("SELECT seq FROM exchanges WHERE id = ?", (exchange.id,))
    if reworded:
        indexed = " ".join(_term(exchange.origin, term) for term in exchange.terms.split())
        own.db.run("REPLACE INTO exchange_terms (rowid, terms) VALUES (?, ?)", (seq, indexed))
        own.db.run("DELETE FROM vectors WHERE exchange = ?", (seq,))
    return seq


def get(own: Project, exchange_id: str) -> Exchange | None:
    return next(iter(_find(own, "id = ?", (exchange_id,))), None)


def by_seqs(own: Project, seqs: Collection[int]) -> list[Exchange]:
    return _find(own, f"seq IN ({marks(seqs)})", list(seqs))


def around(own: Project, one: Exchange, before: int, after: int) -> list[Exchange]:
    """With its neighbours in its session, in order."""
    where, params = "session = ? AND kind = ? AND at {} ?", (one.session, one.kind, one.at)
    earlier = _find(own, where.format("<"), params, f"at DESC LIMIT {before:d}")
    return [*earlier[::-1], one, *_find(own, where.format(">"), params, f"at LIMIT {after:d}")]


def of_session(own: Project, session: str, limit: int, *, first: bool = False) -> list[Exchange]:
    """Its last or its `first` ones, in order."""
    found = _find(own, "session = ?", (session,), f"at {'' if first else 'DESC'} LIMIT {limit:d}")
    return found if first else found[::-1]


def between(own: Project, session: str, since: float, until: float) -> list[Exchange]:
    return _find(own, "session = ? AND at BETWEEN ? AND ?", (session, since, until))


def on_branch(own: Project, session: str, branch: str, limit: int) -> list[Exchange]:
    """Its last ones there, in order."""
    where = "session = ? AND branch = ?"
    return _find(own, where, (session, branch), f"at DESC LIMIT {limit:d}")[::-1]


def last_summary(own: Project, session: str, branch: str) -> Exchange | None:
    where = "session = ? AND branch = ? AND kind = 'summary'"
    return next(iter(_find(own, where, (session, branch), "at DESC LIMIT 1")), None)


def latest_in(own: Project, worktree: str, before: float) -> Exchange | None:
    """Among the last few of the checkout at hand."""
    newest = "SELECT seq FROM exchanges WHERE origin = ? AND at < ? ORDER BY at DESC LIMIT 50"
    where, params = f"seq IN ({newest}) AND worktree = ?", (own.origins[0], before, worktree)
    return next(iter(_find(own, where, params, "at DESC LIMIT 1")), None)


def move(own: Project, session: str, branch: str, new: str, made: float) -> None:
    """A session's work on one branch, with its threads. It then counts as lasting until the new one
    was `made`, since what ended earlier is taken for that of a namesake."""
    for table in ("exchanges", "threads"):
        own.db.run(
            f"UPDATE {table} SET branch = ?, ended_at = MAX(ended_at, ?)"
            f" WHERE session = ? AND branch = ? AND {own.within}",
            (new, made, session, branch),
        )


class Sitting(NamedTuple):
    """What one session did on one branch."""

    session: str
    host: str
    branch: str
    worktree: str
    started_at: float
    ended_at: float
    prompted_at: float
    """When its last turn began."""
    weight: int
    package: str


def sittings(own: Project, depth: int, branches: Sequence[str] | None = None) -> list[Sitting]:
    """Of the last `depth` exchanges on these branches, or on any. The latest first."""
    newest = (
        "SELECT * FROM (SELECT session, host, branch, worktree, package, at, ended_at, weight"
        " FROM exchanges WHERE origin = ? {} AND kind <> 'note'"
        f" AND {own.by_then('ended_at')}"
        f" AND (used_at IS NULL OR +used_at > ?) ORDER BY at DESC LIMIT {depth:d})"
    ).format("" if branches is None else "AND branch = ?")
    each = [
        (origin, *branch, oldest())
        for origin in own.origins
        for branch in ([()] if branches is None else zip(branches))
    ]
    if not each:
        return []
    rows = own.db.rows(
        "SELECT session, host, branch, worktree, MIN(at), MAX(ended_at), MAX(at), SUM(weight),"
        " IIF(COUNT(DISTINCT NULLIF(package, '')) = 1, MAX(package), '')"
        f" FROM ({' UNION ALL '.join([newest] * len(each))})"
        " GROUP BY session, branch, worktree ORDER BY 6 DESC",
        [value for params in each for value in params],
    )
    return [Sitting(*row) for row in rows]


# Files


def touch(own: Project, seq: int, paths: Mapping[str, bool]) -> None:
    """Each path with whether it was edited. Edits come first where there is no room for all."""
    known = files(own, seq)
    merged = sorted({**known, **paths}.items(), key=lambda item: not item[1])[:MOST_FILES]
    if dict(merged) != known:
        own.db.run("DELETE FROM touched WHERE exchange = ?", (seq,))
        own.db.run_many("INSERT INTO touched VALUES (?, ?, ?)", [(seq, *one) for one in merged])


def files(own: Project, seq: int) -> dict[str, bool]:
    rows = own.db.rows("SELECT path, edited FROM touched WHERE exchange = ?", (seq,))
    return {path: bool(edited) for path, edited in rows}


def edited_in(own: Project, session: str, branch: str, since: float = 0) -> list[str]:
    return own.db.column(
        "SELECT path FROM touched JOIN exchanges ON seq = exchange"
        f" WHERE edited AND session = ? AND branch = ? AND at > ? AND +{own.within}"
        f" AND {own.by_then('ended_at')} GROUP BY path ORDER BY MIN(at), path LIMIT {MOST_FILES}",
        (session, branch, since),
    )


def touching(own: Project, path: str, limit: int) -> dict[int, str]:
    """The latest, each with its session."""
    rows = own.db.rows(
        "SELECT exchange, session FROM touched JOIN exchanges ON seq = exchange"
        f" WHERE path = ? AND +{own.within} ORDER BY exchange DESC LIMIT {limit:d}",
        (path,),
    )
    return dict(rows)


def next_on(own: Project, path: str, after: Exchange) -> list[int]:
    sql = "SELECT exchange FROM touched WHERE path = ? AND exchange > ? ORDER BY exchange LIMIT 3"
    return own.db.column(sql, (path, after.seq))


# Search


def count(own: Project) -> int:
    return int(own.db.value(f"SELECT COUNT(*) FROM exchanges WHERE {own.within}"))


def postings(own: Project, terms: Iterable[str], limit: int) -> dict[str, list[int]]:
    """For each term, the latest exchanges that have it."""
    spelled = {term: term.replace('"', '""') for term in terms}
    asked = [
        " OR ".join(f'"{_term(origin, term)}"' for origin in own.origins)
        for term in spelled.values()
    ]
    found = own.db.column(
        "SELECT (SELECT json_group_array(rowid) FROM (SELECT rowid FROM exchange_terms"
        f" WHERE exchange_terms MATCH value ORDER BY rowid DESC LIMIT {limit:d}))"
        " FROM json_each(?) ORDER BY key",
        (json.dumps(asked),),
    )
    return dict(zip(spelled, map(json.loads, found), strict=True))


def span(own: Project) -> tuple[int, int]:
    """The first and the last `seq` in the file."""
    edge = "(SELECT COALESCE({}(seq), 0) FROM exchanges)".format
    ((first, last),) = own.db.rows(f"SELECT {edge('MIN')}, {edge('MAX')}")
    return first, last


def vectors(own: Project, space: str) -> list[tuple[int, bytes]]:
    mine = f"SELECT seq FROM exchanges WHERE {own.within}"
    sql = f"SELECT exchange, sentence FROM vectors WHERE space = ? AND +exchange IN ({mine})"
    return own.db.rows(sql, (space,))


def lacking(own: Project, space: str, limit: int) -> list[Exchange]:
    # By the indexes first, since nearly all have one and their rows are long.
    mine = f"SELECT seq FROM exchanges WHERE {own.within}"
    where = f"seq IN ({mine} EXCEPT SELECT exchange FROM vectors WHERE space = ?)"
    return _find(own, where, (space,), f"seq DESC LIMIT {limit:d}")


def add_vectors(own: Project, space: str, made: Iterable[tuple[Exchange, bytes]]) -> None:
    """Not for one that has changed or gone meanwhile."""
    own.db.run_many(
        "REPLACE INTO vectors SELECT seq, ?, ? FROM exchanges WHERE id = ? AND answer = ?",
        [(space, sentence, one.id, one.answer) for one, sentence in made],
    )


# Ageing


def mark_used(own: Project, ids: Collection[str], moment: float | None) -> None:
    """Without a moment they never expire."""
    sql = f"UPDATE exchanges SET used_at = ? WHERE used_at IS NOT NULL AND id IN ({marks(ids)})"
    own.db.run(sql, [moment, *ids])


def expire(own: Project) -> None:
    """Of every project, since one that nobody works on has no session to do it."""
    with own.db.write(wait=False):
        old = f"SELECT seq FROM exchanges WHERE used_at <= ? LIMIT {_EXPIRED_AT_ONCE}"
        own.db.run(f"DELETE FROM exchanges WHERE seq IN ({old})", (oldest(),))
        old = f"SELECT seq FROM replies WHERE at <= ? LIMIT {_EXPIRED_AT_ONCE}"
        own.db.run(f"DELETE FROM replies WHERE seq IN ({old})", (oldest(),))
        own.db.run("DELETE FROM veils WHERE at <= ?", (time.time() - _VEIL_SECONDS,))
        own.db.run(
            "DELETE FROM attempts WHERE used_at <= IIF(worked = '', ?, ?)",
            (time.time() - 86_400, oldest()),
        )


def oldest() -> float:
    """What was last used by then has expired, even before a hook has come to delete it."""
    return time.time() - KEPT_SECONDS


def _term(origin: int, term: str) -> str:
    """Each origin has terms of its own, so that other projects cost a search nothing."""
    return f"{origin:d}@{term}"


def _find(own: Project, where: str, params: Params, order: str = "at") -> list[Exchange]:
    rows = own.db.rows(
        f"SELECT {', '.join(Exchange._fields)} FROM exchanges WHERE {where} AND +{own.within}"
        f" AND {own.by_then('ended_at')} AND (used_at IS NULL OR +used_at > ?) ORDER BY {order}",
        [*params, oldest()],
    )
    return [Exchange(*row) for row in rows]
