"""Erasing what was captured."""

from collections.abc import Iterator
from typing import NamedTuple

from forelore.store.captured.origins import Project
from forelore.store.database import Params, Row

TABLES = ("exchanges", "rules", "threads", "attempts")


class Selection(NamedTuple):
    """What is not given does not narrow it."""

    session: str | None = None
    since: float = 0.0
    until: float = 1e300
    exchange: str | None = None
    """It takes along what was drawn from it."""
    rule: str | None = None
    """Of that exchange's rules, only this one."""


def counts(own: Project, chosen: Selection) -> dict[str, int]:
    return {
        table: own.db.value(f"SELECT COUNT(*) FROM {table} WHERE {where}", params)
        for table, where, params in _parts(own, chosen)
    }


def delete(own: Project, chosen: Selection) -> None:
    for table, where, params in _parts(own, chosen):
        own.db.run(f"DELETE FROM {table} WHERE {where}", params)


def scrub(own: Project) -> list[str]:
    """The index only marks a deleted row, until its parts are merged."""
    own.db.run("INSERT INTO exchange_terms (exchange_terms) VALUES ('optimize')")
    return own.db.scrub()


def sessions(own: Project) -> list[str]:
    each = (f"SELECT session FROM {table} WHERE {own.within}" for table in TABLES)
    return own.db.column(" UNION ".join(each))


def texts(own: Project) -> list[Row]:
    """Each id with the texts that erasing it would take."""
    return own.db.rows(
        "SELECT id, prompt, answer FROM exchanges UNION ALL SELECT id, text, '' FROM rules"
        " UNION ALL SELECT exchange, text, '' FROM threads"
        " UNION ALL SELECT exchange, failed || ' ' || error, worked FROM attempts"
    )


def _parts(own: Project, chosen: Selection) -> Iterator[tuple[str, str, Params]]:
    for table in TABLES:
        # A turn that reaches into the span goes whole.
        end = "ended_at" if table == "exchanges" else "at"
        equal = {
            "session": chosen.session,
            "id" if table == "exchanges" else "exchange": chosen.exchange,
        }
        given = {name: value for name, value in equal.items() if value is not None}
        if chosen.rule and table == "rules":
            given["id"] = chosen.rule
        where = [own.within, f"{end} >= ?", "at <= ?", *(f"{name} = ?" for name in given)]
        yield table, " AND ".join(where), [chosen.since, chosen.until, *given.values()]
