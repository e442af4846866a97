"""Which project each checkout's rows belong to, and the times that are not to be captured."""

from typing import NamedTuple

from forelore.store.database import Store


class Project(NamedTuple):
    """One project's share of the file. Every read and write of it goes by this."""

    db: Store
    origins: tuple[int, ...]
    is_own: bool = False
    """Whether the first is the checkout at hand, which is the one written to."""
    until: float | None = None
    """For reading what had been captured by then."""

    def by_then(self, column: str) -> str:
        return "TRUE" if self.until is None else f"+{column} <= {self.until!r}"

    @property
    def within(self) -> str:
        return f"origin IN ({', '.join(f'{one:d}' for one in self.origins)})"


def project_name(db: Store, mark: str) -> str | None:
    name: str | None = db.value("SELECT project FROM origins WHERE mark = ?", (mark,))
    return name


def assign(db: Store, mark: str, name: str) -> None:
    db.insert("origins", {"mark": mark, "project": name}, key="mark")


def note_root(db: Store, mark: str, root: str) -> None:
    if db.one("SELECT 1 FROM origins WHERE mark = ? AND root <> ?", (mark, root)):
        db.run("UPDATE origins SET root = ? WHERE mark = ?", (root, mark))


def root_of(db: Store, origin: int) -> str:
    return str(db.value("SELECT root FROM origins WHERE seq = ?", (origin,)))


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


def has_gap(own: Project, session: str, since: float, until: float) -> bool:
    """Whether any of that time is paused, was, or has been erased."""
    sql = (
        f"SELECT 1 FROM gaps WHERE (origin IS NULL OR {own.within}) AND COALESCE(session, ?) = ?"
        " AND since <= ? AND COALESCE(until, 1e300) >= ?"
    )
    return own.db.one(sql, (session, session, until, since)) is not None


def is_erased(db: Store, session: str, until: float) -> bool:
    """Whether all of a session up to that time has been."""
    sql = "SELECT 1 FROM gaps WHERE session = ? AND since = 0 AND until >= ?"
    return db.one(sql, (session, until)) is not None


def add_gap(
    db: Store, origin: int | None, session: str | None, since: float, until: float | None
) -> None:
    db.insert("gaps", {"origin": origin, "session": session, "since": since, "until": until})


def count_gaps(db: Store) -> int:
    return int(db.value("SELECT COUNT(*) FROM gaps"))


def end_pause(own: Project, moment: float) -> None:
    own.db.run(f"UPDATE gaps SET until = ? WHERE {own.within} AND until IS NULL", (moment,))


def see(own: Project, at: float, mark: int, live_session: str = "") -> None:
    own.db.run("REPLACE INTO seen VALUES (?, ?, ?, ?)", (own.origins[0], at, mark, live_session))


def unsee(own: Project, at: float) -> None:
    own.db.run(f"DELETE FROM seen WHERE {own.within} AND at = ?", (at,))


def has_seen(own: Project, session: str, at: float, mark: int) -> bool:
    """A hook's time is only near the transcript's, and a forked session has another id."""
    sql = (
        f"SELECT 1 FROM seen WHERE {own.within} AND at BETWEEN ?1 - 120 AND ?1 + 120 AND"
        " IIF(live_session = '', at = ?1 AND mark = ?2,"
        " mark = ?2 OR (live_session = ?3 AND ABS(at - ?1) <= 5))"
    )
    return own.db.one(sql, (at, mark, session)) is not None


def from_transcripts(own: Project, origin: int, since: float, until: float) -> set[float]:
    """When the turns began that were read later, and not by a hook."""
    sql = "SELECT at FROM seen WHERE origin = ? AND at BETWEEN ? AND ? AND live_session = ''"
    return set(own.db.column(sql, (origin, since, until)))


def veil_of(db: Store, session: str) -> bytes:
    return bytes(db.value("SELECT marks FROM veils WHERE session = ?", (session,)) or b"")


def put_veil(db: Store, session: str, marks: bytes, at: float) -> None:
    db.insert("veils", {"session": session, "marks": marks, "at": at}, key="session")


def stamps(db: Store) -> dict[str, str]:
    """How each transcript was when it was last read."""
    return dict(db.rows("SELECT path, stamp FROM sources"))


def stamp(db: Store, path: str, value: str) -> None:
    db.insert("sources", {"path": path, "stamp": value}, key="path")
