"""Facts about the store itself: its identity, its counters and its logical clock."""

import os
import time

from forelore.store.database import Database

OUTSIDE = "outside:"
"""Starts the name of an entry about files outside the store, which a restore does not undo."""
TAKEN_BACK, ENDED_AGAIN, SAME = "--a", "--b", "--same"
"""What stands in place of a device in a derived reading. Each sorts before any device."""


def get(db: Database, name: str) -> str | None:
    value: str | None = db.value("SELECT value FROM meta WHERE name = ?", (name,))
    return value


def put(db: Database, name: str, value: str) -> None:
    db.insert("meta", {"name": name, "value": value}, key="name")


def remove(db: Database, name: str) -> None:
    db.run("DELETE FROM meta WHERE name = ?", (name,))


def with_prefix(db: Database, prefix: str) -> dict[str, str]:
    rows = db.rows(
        "SELECT name, value FROM meta WHERE name >= ? AND name < ?", (prefix, f"{prefix}\x7f")
    )
    return {name.removeprefix(prefix): value for name, value in rows}


def identity(db: Database) -> str:
    """Changes when the store's content is replaced by a restore: caches must then start over."""
    return get(db, "identity") or ""


def new_identity(db: Database) -> None:
    put(db, "identity", os.urandom(8).hex())


def counter(db: Database, name: str = "changes") -> int:
    return db.value("SELECT value FROM counters WHERE name = ?", (name,)) or 0


def stamp(db: Database, table: str) -> int:
    """What to put in the column `changed` of a row that is being written."""
    return db.unlimited.stamp(table) or advance(db, "changes")


def advance(db: Database, name: str, *, at_least: int = 1) -> int:
    """The counter's next value. Call it inside a write, which may use it up even if it fails."""
    return db.unlimited.count(
        "INSERT INTO counters (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value ="
        " CASE WHEN excluded.value > counters.value THEN excluded.value ELSE counters.value + 1 END"
        " RETURNING value",
        (name, at_least),
    )


def tick(db: Database) -> str:
    """A hybrid logical clock reading: microseconds, but later than any this store has seen."""
    return f"{advance(db, 'clock', at_least=time.time_ns() // 1000):017d}-{identity(db)}"


def reading(moment: float) -> str:
    """A reading for something that has only a time."""
    return f"{max(0, int(moment * 1e6)):017d}-time"


def after(clock: str, tag: str) -> str:
    """The reading for what follows from a change by rule, and so is the same on every device.

    It comes before anything that was done in knowledge of that change.
    """
    return f"{int(clock.partition('-')[0]) + 1:017d}{tag}"


def observe(db: Database, clock: str) -> None:
    """Make later readings follow one that came from another device."""
    advance(db, "clock", at_least=int(clock.partition("-")[0]))
