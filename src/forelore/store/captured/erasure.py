"""Erasing what was captured."""

from collections.abc import Iterator
from typing import NamedTuple

from forelore.store.captured import advice
from forelore.store.captured.origins import Project
from forelore.store.database import Params, Row, marks

TABLES = ("rules", "threads", "attempts", "replies", "exchanges")
"""An exchange goes last, since the others are found through it."""


class Selection(NamedTuple):
    """What is not given does not narrow it. An exchange takes along what was drawn from it."""

    session: str | None = None
    since: float = 0.0
    until: float = 1e300
    exchanges: tuple[str, ...] | None = None
    rule: str | None = None
    """Of those exchanges' rules, only this one."""


def counts(own: Project, chosen: Selection) -> dict[str, int]:
    return {
        table: own.db.value(f"SELECT COUNT(*) FROM {table} WHERE {where}", params)
        for table, where, params in _parts(own, chosen)
    }


def delete(own: Project, chosen: Selection) -> list[tuple[str, float]]:
    """Returns the session and the time of each exchange that went."""
    quoted: set[str] = set()
    for table, where, params in _parts(own, chosen):
        name = "id" if table in ("rules", "exchanges") else "exchange"
        sql = f"DELETE FROM {table} WHERE {where} RETURNING session, at, {name}"
        gone = own.db.rows(sql, params)
        # A handoff is known by its session, and may have words from any turn of it.
        quoted.update(one for session, _, name in gone for one in (session, name))
    advice.blank(own.db, quoted)
    return [(session, at) for session, at, _ in gone]


def scrub(own: Project) -> list[str]:
    """The index only marks a deleted row, until its parts are merged."""
    own.db.run("INSERT INTO exchange_terms (exchange_terms) VALUES ('optimize')")
    return own.db.scrub()


def sessions(own: Project) -> list[str]:
    each = (f"SELECT session FROM {table} WHERE {own.within}" for table in TABLES)
    return own.db.column(" UNION ".join(each))


def said_in(own: Project, rule_id: str) -> tuple[str, ...]:
    return tuple(own.db.column("SELECT exchange FROM rules WHERE id = ?", (rule_id,)))


def texts(own: Project) -> list[Row]:
    """Each id with the texts that erasing it would take."""
    return own.db.rows(
        "SELECT id, prompt, answer FROM exchanges UNION ALL SELECT id, text, wording FROM rules"
        " UNION ALL SELECT exchange, text, '' FROM threads"
        " UNION ALL SELECT exchange, failed || ' ' || error, worked FROM attempts"
    )


def _parts(own: Project, chosen: Selection) -> Iterator[tuple[str, str, Params]]:
    # A turn that reaches into the span goes whole.
    span, times = "ended_at >= ? AND at <= ?", [chosen.since, chosen.until]
    for table in TABLES:
        turn = "id" if table == "exchanges" else "exchange"
        drawn = f"(at BETWEEN ? AND ? OR exchange IN (SELECT id FROM exchanges WHERE {span}))"
        where: list[str] = [own.within, span if table == "exchanges" else drawn]
        params: list[object] = [*times] if table == "exchanges" else [*times, *times]
        if chosen.session is not None:
            where, params = [*where, "session = ?"], [*params, chosen.session]
        if chosen.exchanges is not None:
            where.append(f"{turn} IN ({marks(chosen.exchanges)})")
            params += chosen.exchanges
        if chosen.rule and table == "rules":
            where, params = [*where, "id = ?"], [*params, chosen.rule]
        yield table, " AND ".join(where), params
