"""Rows of what is drawn from exchanges: standing rules, open threads, and commands that failed."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from forelore.store.captured.origins import Project
from forelore.store.database import marks


class Rule(NamedTuple):
    id: str
    origin: int
    session: str
    exchange: str
    at: float
    repeated_at: float
    ended_at: float | None
    sure: bool
    """Its wording left little doubt that it is a rule, or it was said twice."""
    rival: str
    """An earlier rule that it may contradict."""
    text: str


class Thread(NamedTuple):
    origin: int
    session: str
    exchange: str
    at: float
    branch: str
    worktree: str
    package: str
    text: str
    seq: int | None = None


class Attempt(NamedTuple):
    origin: int
    session: str
    exchange: str
    at: float
    used_at: float
    failed: str
    error: str
    worked: str = ""
    seq: int | None = None


def rules(own: Project, *, ended: bool = False) -> list[Rule]:
    """Last said first."""
    where = own.within if ended else f"{own.within} AND ended_at IS NULL"
    sql = f"SELECT {', '.join(Rule._fields)} FROM rules WHERE {where}"
    return [Rule(*row) for row in own.db.rows(f"{sql} ORDER BY repeated_at DESC, rowid")]


def put_rule(own: Project, rule: Rule) -> None:
    own.db.insert("rules", rule._asdict(), key="id")


def threads(own: Project, limit: int, branches: Sequence[str] | None = None) -> list[Thread]:
    """The open ones, the latest first. One that is closed is gone, but for its exchange."""
    where = own.within if branches is None else f"{own.within} AND branch IN ({marks(branches)})"
    sql = f"SELECT {', '.join(Thread._fields)} FROM threads WHERE {where} ORDER BY at DESC, seq"
    return [Thread(*row) for row in own.db.rows(f"{sql} LIMIT {limit:d}", branches or ())]


def add_thread(own: Project, thread: Thread) -> None:
    own.db.insert("threads", thread._asdict())


def close_threads(own: Project, seqs: Collection[int | None]) -> None:
    own.db.rows_in("DELETE FROM threads WHERE seq IN ({})", seqs)


def waiting(own: Project, session: str) -> list[Attempt]:
    """A session's failures that no variant has followed yet, the latest first."""
    return _attempts(own, "session = ? AND worked = ''", session)


def fixes(own: Project) -> list[Attempt]:
    return _attempts(own, "worked <> ?", "")


def put_attempt(own: Project, attempt: Attempt) -> None:
    own.db.insert("attempts", attempt._asdict(), key="seq")


def renew(own: Project, attempt: Attempt, moment: float) -> None:
    own.db.run("UPDATE attempts SET used_at = ? WHERE seq = ?", (moment, attempt.seq))


def drop_attempts(own: Project, attempts: Sequence[Attempt]) -> None:
    own.db.rows_in("DELETE FROM attempts WHERE seq IN ({})", [one.seq for one in attempts])


def _attempts(own: Project, where: str, value: str) -> list[Attempt]:
    sql = f"SELECT {', '.join(Attempt._fields)} FROM attempts WHERE {own.within} AND {where}"
    return [Attempt(*row) for row in own.db.rows(f"{sql} ORDER BY at DESC LIMIT 500", (value,))]
