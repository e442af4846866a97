"""Which project each checkout's rows belong to, and the times that are not to be captured."""

from typing import NamedTuple

from forelore.store.database import Store


class Project(NamedTuple):
    """One project's share of the file. Every read and write of it goes by this."""

    db: Store
    origins: tuple[int, ...]
    is_own: bool = False
    """Whether the first is the checkout at hand, which is the one written to."""

    @property
    def within(self) -> str:
        return f"origin IN ({', '.join(f'{one:d}' for one in self.origins)})"


def project_name(db: Store, mark: str) -> str | None:
    name: str | None = db.value("SELECT project FROM origins WHERE mark = ?", (mark,))
    return name


def assign(db: Store, mark: str, name: str) -> None:
    db.insert("origins", {"mark": mark, "project": name}, key="mark")


def remark(db: Store, mark: str, new: str) -> None:
    db.run("UPDATE origins SET mark = ? WHERE mark = ?", (new, mark))


def rename(db: Store, name: str, new: str) -> None:
    db.run("UPDATE origins SET project = ? WHERE project = ?", (new, name))


def project(db: Store, name: str | None, mark: str = "") -> Project:
    """Without a name, all projects together."""
    sql = "SELECT mark <> ?, seq FROM origins WHERE project = COALESCE(?, project) ORDER BY 1, 2"
    rows = db.rows(sql, (mark, name))
    return Project(db, tuple(seq for _, seq in rows), bool(rows) and not rows[0][0])


def name_of(db: Store, origin: int) -> str:
    return str(db.value("SELECT project FROM origins WHERE seq = ?", (origin,)))


def paused_since(own: Project) -> float | None:
    sql = f"SELECT MIN(since) FROM gaps WHERE {own.within} AND until IS NULL"
    since: float | None = own.db.value(sql)
    return since


def has_gap(own: Project, since: float, until: float) -> bool:
    """Whether any of that time was paused, or has been erased."""
    sql = f"SELECT 1 FROM gaps WHERE (origin IS NULL OR {own.within}) AND since <= ? AND until >= ?"
    return own.db.one(sql, (until, since)) is not None


def add_gap(db: Store, origin: int | None, since: float, until: float | None) -> None:
    db.insert("gaps", {"origin": origin, "since": since, "until": until})


def end_pause(own: Project, moment: float) -> None:
    own.db.run(f"UPDATE gaps SET until = ? WHERE {own.within} AND until IS NULL", (moment,))


def cover(db: Store, session: str, since: float, until: float) -> None:
    db.run(
        "INSERT INTO covered VALUES (?, ?, ?) ON CONFLICT DO UPDATE"
        " SET since = MIN(since, excluded.since), until = MAX(until, excluded.until)",
        (session, since, until),
    )


def barred(own: Project, session: str) -> list[tuple[float, float]]:
    """The spans of a session that are not to be read from its transcript."""
    return own.db.rows(
        "SELECT since, until FROM covered WHERE session = ? UNION ALL"
        f" SELECT since, COALESCE(until, 1e300) FROM gaps WHERE origin IS NULL OR {own.within}",
        (session,),
    )


def stamps(db: Store) -> dict[str, str]:
    """How each transcript was when it was last read."""
    return dict(db.rows("SELECT path, stamp FROM sources"))


def stamp(db: Store, path: str, value: str) -> None:
    db.insert("sources", {"path": path, "stamp": value}, key="path")
