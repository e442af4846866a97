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
    """When it was last said."""
    ended_at: float | None
    sure: bool
    """Its wording left little doubt that it is a rule, or it was said twice."""
    rival: str
    """An earlier rule that it may contradict."""
    memory: str
    text: str
    rank: int | None = None
    """Its place, once the user has put the rules in order."""


class Thread(NamedTuple):
    origin: int
    session: str
    exchange: str
    at: float
    ended_at: float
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
    """Each as it was last said, and the last said first."""
    columns = ", ".join(Rule._fields).replace(" at,", " MAX(at),")
    columns = columns.replace(" text,", " IIF(wording = '', text, wording),")
    where = f"{own.within} AND {own.by_then('at')}"
    where += "" if ended else f" AND (ended_at IS NULL OR NOT {own.by_then('ended_at')})"
    sql = f"SELECT {columns} FROM rules WHERE {where} GROUP BY id ORDER BY 5 DESC, rowid"
    found = [Rule(*row) for row in own.db.rows(sql)]
    return found if ended else [one._replace(ended_at=None) for one in found]


def in_order(rules: Sequence[Rule]) -> list[Rule]:
    """As agents get them. A plainly worded one that is new comes before the user's order, so that
    it is not the first to be left out, and a doubtful one comes after it."""
    return sorted(rules, key=lambda one: (one.rank is None and not one.sure, one.rank or 0))


def add_rule(own: Project, rule: Rule) -> None:
    own.db.insert("rules", rule._asdict(), key="id, exchange")


def say_again(own: Project, rule_id: str, saying: Rule) -> None:
    """It keeps all that the user has decided of it, its wording too."""
    own.db.run(
        "REPLACE INTO rules (origin, session, exchange, at, text, sure,"
        " id, ended_at, rival, memory, wording, rank) SELECT ?, ?, ?, ?, ?, TRUE,"
        " id, ended_at, rival, memory, wording, rank FROM rules WHERE id = ? LIMIT 1",
        (saying.origin, saying.session, saying.exchange, saying.at, saying.text, rule_id),
    )


def reworded(own: Project) -> dict[str, str]:
    """By id, how each rule that the user has worded anew was said."""
    return dict(own.db.rows(f"SELECT id, text FROM rules WHERE {own.within} AND wording <> ''"))


def change_rule(own: Project, rule_id: str, **values: object) -> None:
    own.db.update("rules", rule_id, values)


def sayings(own: Project) -> dict[str, list[str]]:
    """By exchange, the words of the rules that were said in it, also of those that were dropped."""
    found: dict[str, list[str]] = {}
    for exchange, text in own.db.rows(f"SELECT exchange, text FROM rules WHERE {own.within}"):
        found.setdefault(exchange, []).append(text)
    return found


def threads(own: Project, limit: int, branches: Sequence[str] | None = None) -> list[Thread]:
    """The open ones, the latest first. One that is closed is gone, but for its exchange."""
    where = own.within if branches is None else f"{own.within} AND branch IN ({marks(branches)})"
    where += f" AND {own.by_then('ended_at')}"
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
