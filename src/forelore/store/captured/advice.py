"""Rows of what hooks have said, and of what they are not to say again."""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from forelore.store.captured.exchanges import oldest
from forelore.store.captured.origins import Project
from forelore.store.database import Store


class Reply(NamedTuple):
    """One answer of a hook that reached the agent."""

    origin: int
    session: str
    host: str
    exchange: str
    turn_at: float
    """When its turn began. A session's start counts as a turn without a prompt."""
    at: float
    occasion: str
    paths: Sequence[str]
    """The files that the agent had just read or edited."""
    to_subagent: bool
    size: int
    """In bytes, with its headings and frame."""
    seconds: float
    seq: int | None = None


class Item(NamedTuple):
    source: str
    subject: str
    place: str
    """The file that brought it up, or a moment such as `@prompt`."""
    text: str
    """Empty once something that it quoted has been erased."""
    why: str
    heading: str = ""
    root: str = ""
    chance: float | None = None
    commits: Sequence[str] = ()
    quotes: Sequence[str] = ()
    """The ids of all whose words are in its text."""
    size: int = 0
    followed: bool = False
    reply: int = 0
    seq: int | None = None


class Mute(NamedTuple):
    seq: int
    """That of the item which it was set on, and which it outlives."""
    origin: int
    source: str
    subject: str
    place: str
    at: float


class Tally(NamedTuple):
    told: int = 0
    followed: int = 0
    size: int = 0


_ITEM = ", ".join(f"items.{name}" for name in Item._fields if name != "quotes")
_ITEMS = "items JOIN replies ON replies.seq = reply"


def add(own: Project, reply: Reply, items: Sequence[Item]) -> None:
    with own.db.write():
        own.db.insert("replies", reply._replace(paths=json.dumps(reply.paths))._asdict())
        seq = own.db.value("SELECT last_insert_rowid()")
        for item in items:
            row = item._replace(reply=seq, commits=json.dumps(item.commits))._asdict()
            del row["quotes"]
            own.db.insert("items", row)
            added = own.db.value("SELECT last_insert_rowid()")
            quotes = [(one, added) for one in {*item.quotes}]
            own.db.run_many("INSERT INTO quotes VALUES (?, ?)", quotes)


def replies(own: Project, session: str, since: float, until: float) -> list[Reply]:
    """Of the turns that began in that time, in order."""
    rows = own.db.rows(
        f"SELECT {', '.join(Reply._fields)} FROM replies WHERE session = ?"
        f" AND turn_at BETWEEN ? AND ? AND at > ? AND +{own.within} ORDER BY at",
        (session, since, until, oldest()),
    )
    return [one._replace(paths=json.loads(str(one.paths))) for one in map(Reply._make, rows)]


def turn_times(own: Project, session: str) -> list[float]:
    """When each of its turns began, whether a prompt or only a reply was kept of it."""
    mine = f"WHERE session = ?1 AND +{own.within}"
    return own.db.column(
        f"SELECT at FROM exchanges {mine} AND (used_at IS NULL OR +used_at > ?2)"
        f" UNION SELECT turn_at FROM replies {mine} AND +at > ?2 ORDER BY 1",
        (session, oldest()),
    )


def items_of(own: Project, replies: Collection[int | None]) -> list[Item]:
    found = own.db.rows_in(f"SELECT {_ITEM} FROM items WHERE reply IN ({{}})", replies)
    quotes: dict[int, list[str]] = {row[-1]: [] for row in found}
    for item, name in own.db.rows_in("SELECT item, id FROM quotes WHERE item IN ({})", quotes):
        quotes[item].append(name)
    at = Item._fields.index("commits")
    return [
        Item._make([*row[:at], json.loads(row[at]), quotes[row[-1]], *row[at + 1 :]])
        for row in sorted(found, key=lambda row: row[-1])
    ]


def tally(own: Project, session: str) -> Tally:
    mine = f"WHERE session = ?1 AND +at > ?2 AND +{own.within}"
    size = f"SELECT TOTAL(size) FROM replies {mine}"
    sql = f"SELECT COUNT(*), TOTAL(followed), ({size}) FROM {_ITEMS} {mine}"
    return Tally(*map(int, own.db.rows(sql, (session, oldest()))[0]))


def set_followed(own: Project, session: str, outcomes: Mapping[tuple[str, ...], bool]) -> None:
    """By source, checkout and subject. A session that is resumed after its journal is gone has
    other items too, which stay as they are."""
    sql = f"SELECT items.seq, followed, source, root, subject FROM {_ITEMS} WHERE session = ?"
    rows = own.db.rows(sql, (session,))
    changed = [(not was, seq) for seq, was, *key in rows if was != outcomes.get(tuple(key), was)]
    if changed:
        with own.db.write():
            own.db.run_many("UPDATE items SET followed = ? WHERE seq = ?", changed)


def quoted_commits(db: Store) -> dict[str, list[str]]:
    """By checkout, the ids that are as long as a commit's."""
    found = defaultdict(list)
    for root, commit in db.rows(
        "SELECT DISTINCT root, id FROM quotes JOIN items ON seq = item"
        " WHERE LENGTH(id) IN (40, 64) AND root <> ''"
    ):
        found[root].append(commit)
    return found


def blank(db: Store, ids: Collection[str]) -> int:
    """Take the text from the items that quote any of these. Returns how many there were."""
    with db.write():
        gone = db.rows_in("DELETE FROM quotes WHERE id IN ({}) RETURNING item", ids)
        db.rows_in("UPDATE items SET text = '' WHERE seq IN ({})", {item for (item,) in gone})
    return len(gone)


# Mutes


def mutes(own: Project) -> list[Mute]:
    """The latest first."""
    sql = f"SELECT {', '.join(Mute._fields)} FROM mutes WHERE {own.within} ORDER BY at DESC"
    return [Mute(*row) for row in own.db.rows(sql)]


def mute_for(db: Store, seq: int) -> Mute | None:
    """The one that an item has, or would get."""
    row = db.one(f"SELECT {', '.join(Mute._fields)} FROM mutes WHERE seq = ?", (seq,)) or db.one(
        f"SELECT items.seq, origin, source, subject, place, ? FROM {_ITEMS} WHERE items.seq = ?",
        (time.time(), seq),
    )
    return Mute(*row) if row else None


def add_mute(db: Store, mute: Mute) -> None:
    db.insert("mutes", mute._asdict(), key="seq")


def drop_mutes(db: Store, seqs: Collection[int]) -> None:
    db.rows_in("DELETE FROM mutes WHERE seq IN ({})", seqs)
