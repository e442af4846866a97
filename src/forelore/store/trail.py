"""Reading the audit trail, newest first, a page at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from forelore.records import View
from forelore.store.database import Database, marks
from forelore.store.receipts import AuditRow

ONE_CHANGE = 0.0001
"""Seconds. The entries of one change lie within this, and two changes lie further apart."""

_COLUMNS = ", ".join(f"a.{name}" for name in AuditRow._fields)
_IS_FURTHER = (
    "EXISTS (SELECT 1 FROM audit o WHERE o.workspace_id = a.workspace_id"
    f" AND o.ts BETWEEN a.ts - {ONE_CHANGE:f} AND a.ts AND o.id < a.id"
    " AND o.action = a.action AND o.actor = a.actor)"
)
_QUOTED = " LEFT JOIN memories m ON m.id = a.target LEFT JOIN sessions s ON s.id = a.target"


class Entry(NamedTuple):
    row: AuditRow
    is_further: bool
    """Whether it is for another target of its change than the first."""


class Word(NamedTuple):
    """A word of a filter, with what it is known to match besides an entry's own texts."""

    text: str
    actions: Sequence[str] = ()
    workspace_ids: Sequence[str] = ()
    known_actions: Sequence[str] = ()
    """Any other action may match."""
    unquoted: bool = False
    """Entries whose memory may not be quoted."""


def page(
    db: Database,
    view: View,
    limit: int,
    *,
    after: tuple[float, str] | None = None,
    words: Sequence[Word] = (),
    target: str | None = None,
) -> list[Entry]:
    """Each has all of `words` somewhere, though maybe in a part of a text that is not shown."""
    terms: list[tuple[str, Sequence[Any]]] = [_having(db, word) for word in words]
    if view.workspace_ids is not None:
        # With a plus, SQLite reads several workspaces in order of time, and need not sort them.
        plus = "+" * (db.engine == "sqlite" and len(view.workspace_ids) > 1)
        terms.append((f"{plus}a.workspace_id IN ({marks(view.workspace_ids)})", view.workspace_ids))
    if after:
        terms.append(("a.ts <= ? AND (a.ts < ? OR a.id < ?)", (after[0], *after)))
    if target is not None:
        terms.append(("a.target = ?", (target,)))
    where = " AND ".join(sql for sql, _ in terms) or "TRUE"
    newest = "ORDER BY a.ts DESC, a.id DESC"
    found = f"SELECT {_COLUMNS} FROM audit a{_QUOTED * bool(words)} WHERE {where} {newest}"
    rows = db.rows(
        f"SELECT {_COLUMNS}, {_IS_FURTHER} FROM ({found} LIMIT {limit:d}) a {newest}",
        [value for _, values in terms for value in values],
    )
    return [Entry(AuditRow(*row[:-1]), bool(row[-1])) for row in rows]


def goals(db: Database, view: View, session_ids: Sequence[str]) -> dict[str, str]:
    rows = db.rows_in("SELECT id, goal, workspace_id FROM sessions WHERE id IN ({})", session_ids)
    within = view.workspace_ids
    return {one: goal for one, goal, place in rows if within is None or place in within}


def _having(db: Database, word: Word) -> tuple[str, list[Any]]:
    matches, pattern = _pattern(db, word.text)
    texts = ("a.actor", "a.detail", "m.content", "s.goal")
    terms = [f"{column} {matches}" for column in texts]
    params: list[Any] = [pattern] * len(texts)
    for column, values in (("action", word.actions), ("workspace_id", word.workspace_ids)):
        if values:
            terms.append(f"a.{column} IN ({marks(values)})")
            params += values
    if word.known_actions:
        terms.append(f"a.action NOT IN ({marks(word.known_actions)})")
        params += word.known_actions
    if word.unquoted:
        terms.append("m.id IS NULL OR m.review_state <> 'approved' OR m.sensitivity = 'secret'")
        terms.append("m.workspace_id <> a.workspace_id")
    return f"({' OR '.join(terms)})", params


def _pattern(db: Database, text: str) -> tuple[str, str]:
    """For a part of a text, in any case. Neither engine can be relied on to fold beyond ASCII."""
    if text.isascii():
        escaped = "".join(f"!{letter}" if letter in "!%_" else letter for letter in text)
        return f"{'LIKE' if db.engine == 'sqlite' else 'ILIKE'} ? ESCAPE '!'", f"%{escaped}%"
    any_one = "?" if db.engine == "sqlite" else "."
    letters = "".join(
        f"[{one}{one.upper()[0]}{one.upper().lower()[0]}]" if one.isalnum() else any_one
        for one in text
    )
    return ("GLOB ?", f"*{letters}*") if db.engine == "sqlite" else ("~ ?", letters)
