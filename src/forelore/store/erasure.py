"""Erasing rows with their copies, in a store or a backup of any format.

Every store that learns of an erasure runs the same rules on what it holds itself, so copies that
the erasing one never saw go too.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from forelore.store import links, marks, memories, meta, search_index
from forelore.store.database import Database
from forelore.store.memories import Ending, Stored

# What may quote a text: the id that erases it, then plain and JSON columns.
_TEXTS = (
    "SELECT id, title, content, citation, keywords, metadata FROM memories",
    "SELECT id, goal, summary, outcome, open_threads FROM sessions",
    "SELECT id, content FROM events",
    "SELECT m.id, e.reason FROM endings e"
    " JOIN memories m ON m.id = e.memory_id WHERE e.reason <> ''",
    "SELECT m.id, l.reason FROM links l JOIN memories m ON m.id = l.a WHERE l.reason <> ''",
    "SELECT m.id, a.detail FROM audit a JOIN memories m ON m.id = a.target WHERE a.detail <> ''",
)


class Tombstone(NamedTuple):
    """That a memory, session or event was erased, and nothing of what it said."""

    id: str
    workspace_id: str
    erased_at: float
    clock: str = ""
    copied: bool = False
    """It went only because it held the text of another."""
    origin: str = ""
    marks: str = ""
    """With `origin`, what an import knows the passage by."""


class Held(NamedTuple):
    workspace_id: str
    texts: list[str]


def held(db: Database, record_id: str) -> Held | None:
    """What a memory, session or event says."""
    for table in ("memories", "events"):
        if row := db.one(f"SELECT workspace_id, content FROM {table} WHERE id = ?", (record_id,)):
            return Held(row[0], [row[1]])
    sql = "SELECT workspace_id, open_threads, goal, summary FROM sessions WHERE id = ?"
    row = db.one(sql, (record_id,))
    return Held(row[0], [text for text in (*json.loads(row[1]), *row[2:]) if text]) if row else None


def with_copies(db: Database, erased: Iterable[Tombstone]) -> list[Tombstone]:
    """These, and one for each of their copies. Nothing is changed."""
    found = {one.id: one for one in erased}
    frontier = list(found.values())
    while frontier:
        one = frontier.pop()
        for copy in _copies(db, one):
            if copy.id not in found:
                found[copy.id] = Tombstone(copy.id, copy.workspace_id, one.erased_at, one.clock)
                frontier.append(found[copy.id])
    around = links.around(db, found, removed=True)
    copied = {link.a for link in around if link.relation in links.COPIES and link.b in found}
    corrections = {link.a for link in around if link.relation == "corrects"}
    for stored in memories.by_ids(db, found.keys() - corrections).values():
        if origin := marks.origin(stored.row):
            text = stored.row["content"]
            found[stored.id] = found[stored.id]._replace(origin=origin, marks=marks.of(text))
    return [one._replace(copied=one.copied or one.id in copied) for one in found.values()]


def bury(db: Database, erased: list[Tombstone]) -> None:
    """Delete whichever of these are here, and keep them from ever coming back."""
    ids = [one.id for one in erased]
    fates = _fates(db, memories.by_ids(db, ids))
    _drop_reasons(db, ids)
    _free_corrections(db, ids)
    columns = Tombstone._fields if _version(db) > 1 else Tombstone._fields[:3]
    for one in erased:
        row = {name: getattr(one, name) for name in columns} | {
            "changed": meta.stamp(db, "tombstones")
        }
        if "copied" in row:
            row["copied"] = int(one.copied)
        if (seq := delete(db, one.id)) is not None:
            row["memory_seq"] = seq
        db.run("DELETE FROM sessions WHERE id = ?", (one.id,))
        db.run("DELETE FROM events WHERE id = ?", (one.id,))
        db.insert("tombstones", row, key="id")
        if one.clock:
            meta.observe(db, one.clock)
    spare_bystanders(db, erased, fates)


def carry_over(db: Database, erased: list[Tombstone]) -> list[str]:
    """Repeat erasures in another copy of the store. Returns what could not be reached."""
    with db.write():
        known = {found.id for found in tombstones(db)}
        bury(db, with_copies(db, [found for found in erased if found.id not in known]))
    return db.unlimited.scrub()


def delete(db: Database, memory_id: str) -> int | None:
    """Returns the `seq` that it had."""
    seq: int | None = db.value("SELECT seq FROM memories WHERE id = ?", (memory_id,))
    db.run("DELETE FROM links WHERE a = ? OR b = ?", (memory_id, memory_id))
    if seq is not None:
        search_index.remove(db, seq)
        db.run("DELETE FROM memories WHERE seq = ?", (seq,))
    return seq


def spare_bystanders(
    db: Database, erased: list[Tombstone], fates: Mapping[str, Ending] | None = None
) -> None:
    """A memory that lived on in an erased one takes its own place again, and shares its fate.

    That is another source of a merge that had to go, or the same sentence from another device.
    If the merge had been corrected or retired, the source is outdated and ends in the same way.
    """
    by_id = {one.id: one for one in erased}
    sql = f"SELECT {', '.join(Ending._fields)} FROM endings WHERE successor IN ({{}})"
    for ending in sorted(Ending(*row) for row in db.rows_in(sql, by_id)):
        merged = ending.cause == "merged" and by_id[ending.successor].copied
        if not (merged or ending.clock.endswith(meta.SAME)):
            continue
        memories.take_back(db, ending, by_id[ending.successor].erased_at)
        if (fate := (fates or {}).get(ending.successor)) and memories.is_last_word(db, ending):
            clock = meta.after(ending.clock, meta.ENDED_AGAIN)
            cause = "replaced" if fate.successor else "retired"
            again = fate._replace(memory_id=ending.memory_id, clock=clock, cause=cause, reason="")
            memories.add_endings(db, [again])
            meta.observe(db, clock)
            if memories.by_ids(db, [fate.successor]):
                links.add(db, fate.successor, ending.memory_id, "replaces", "temporal")


def tombstone(db: Database, memory_id: str) -> Tombstone | None:
    return next(iter(tombstones_among(db, [memory_id])), None)


def tombstones_among(db: Database, memory_ids: Iterable[str]) -> list[Tombstone]:
    return _read(db.rows_in("SELECT * FROM tombstones WHERE id IN ({})", memory_ids))


def tombstones(db: Database, since: int = 0) -> list[Tombstone]:
    sql = "SELECT * FROM tombstones WHERE changed > ? ORDER BY changed"
    return _read(db.rows(sql, (since,)))


def count(db: Database) -> int:
    return int(db.value("SELECT COUNT(*) FROM tombstones"))


def passages(db: Database, workspace_id: str | None, origin: str = "") -> list[Tombstone]:
    """The imported ones of a workspace, and of those that are gone and may be made again."""
    sql, params = "SELECT * FROM tombstones WHERE origin <> ''", []
    if workspace_id is not None:
        sql += " AND (workspace_id = ? OR workspace_id NOT IN (SELECT id FROM workspaces))"
        params.append(workspace_id)
    if origin:
        sql += " AND origin = ?"
        params.append(origin)
    return _read(db.rows(sql, params))


def unmarked(db: Database) -> list[Tombstone]:
    """Those of the first format, which do not say whether a passage was erased, or which."""
    return _read(db.rows("SELECT * FROM tombstones WHERE clock = '' AND origin = '' ORDER BY id"))


def passages_elsewhere(db: Database, workspace_id: str) -> list[Tombstone]:
    """Those of other workspaces, unless a limited token erased them, which has no say here."""
    if db.workspace_ids is not None:
        return []
    limited = "SELECT name FROM tokens WHERE workspace_ids <> 'null'"
    theirs = f"SELECT 1 FROM audit a WHERE a.target = t.id AND a.actor IN ({limited})"
    where = f"origin <> '' AND workspace_id <> ? AND NOT EXISTS ({theirs})"
    return _read(db.rows(f"SELECT * FROM tombstones t WHERE {where}", (workspace_id,)))


def covering(db: Database, workspace_id: str | None, row: Mapping[str, Any]) -> Tombstone | None:
    """The erasure of this very passage, which had another id then."""
    found = passages(db, workspace_id, origin) if (origin := marks.origin(row)) else []
    return next((one for one in found if one.marks == marks.of(row["content"])), None)


def quoting(db: Database, texts: list[str]) -> set[str]:
    """The memories, sessions and events that hold one of these texts."""
    return holding((row for sql in _TEXTS for row in db.rows(sql)), texts)


def holding(rows: Iterable[tuple[Any, ...]], texts: list[str]) -> set[str]:
    """The ids that start the rows which hold one of these texts, in any case or spacing."""
    wanted = {folded for text in texts if (folded := _folded(text).rstrip(".。! "))}
    # In a JSON column, quotes and backslashes are escaped.
    wanted |= {json.dumps(text, ensure_ascii=False)[1:-1] for text in wanted}
    whole = [re.compile(rf"(?<![a-z0-9]){re.escape(text)}(?![a-z0-9])") for text in wanted]
    found = set()
    for record_id, *columns in rows:
        said = _folded("\n".join(columns))
        if any(text in said for text in wanted) and any(one.search(said) for one in whole):
            found.add(record_id)
    return found


def _copies(db: Database, erased: Tombstone) -> Iterator[Stored]:
    around = links.around(db, [erased.id], removed=True)
    made = [link.a for link in around if link.b == erased.id and link.relation in links.COPIES]
    yield from memories.by_ids(db, made).values()
    stored = memories.by_ids(db, [erased.id]).get(erased.id)
    if stored is None:
        yield from _same_passage(db, erased)
        return
    # Whoever made one of these had the memory at hand, and so had not heard of its erasure.
    direct = {
        end
        for link in around
        if link.relation in links.SUCCESSION and not link.clock.endswith(meta.SAME)
        for end in (link.a, link.b)
    }
    for version in memories.by_ids(db, links.chain_of(db, [stored.id])).values():
        said_again = version.id not in direct and memories.written(version.row) > _clock(erased)
        kept_secret = _born_secret(version) and not _born_secret(stored)
        if version.row["content_key"] == stored.row["content_key"] and not (
            said_again or kept_secret
        ):
            yield version


def _same_passage(db: Database, erased: Tombstone) -> Iterator[Stored]:
    """What this store imported for itself, from where the erased passage came."""
    if not erased.origin:
        return
    sql = (
        "SELECT id, document FROM memories WHERE document <> '' AND position = ?"
        " AND workspace_id = ?"
    )
    name, _, position = erased.origin.partition(":")
    rows = db.rows(sql, (int(position), erased.workspace_id))
    for stored in memories.by_ids(db, [one for one, at in rows if marks.name(at) == name]).values():
        if marks.of(stored.row["content"]) == erased.marks:
            yield stored


def _born_secret(stored: Stored) -> bool:
    return stored.row["sensitivity"] == "secret" and memories.HIDDEN not in stored.row["clocks"]


def _clock(erased: Tombstone) -> str:
    return erased.clock or meta.reading(erased.erased_at)


def _fates(db: Database, doomed: Mapping[str, Stored]) -> dict[str, Ending]:
    """How each of these ended, past the copies of it that go too. One that lives on has none."""
    last = memories.in_force(db, doomed)
    fates = {}
    for memory_id, first in last.items():
        ending: Ending | None = first
        for _ in doomed:
            if ending is None or ending.successor not in doomed:
                break
            keys = {doomed[one].row["content_key"] for one in (ending.memory_id, ending.successor)}
            if ending.cause != "merged" and len(keys) > 1:
                break
            ending = last.get(ending.successor)
        if ending:
            fates[memory_id] = ending
    return fates


def _drop_reasons(db: Database, memory_ids: list[str]) -> None:
    """A reason may quote the memory that it is about."""
    db.rows_in("UPDATE endings SET reason = '' WHERE successor IN ({})", memory_ids)
    about = (
        "SELECT DISTINCT workspace_id, action, detail FROM audit"
        " WHERE target IN ({}) AND detail <> ''"
    )
    db.run_many(
        "UPDATE audit SET detail = '' WHERE workspace_id = ? AND action = ? AND detail = ?",
        db.rows_in(about, memory_ids),
    )


def _free_corrections(db: Database, ids: list[str]) -> None:
    """With its passage gone, an import would take a correction for text that left the file."""
    made = {link.a for link in links.around(db, ids) if link.relation == "corrects"} - set(ids)
    for stored in memories.by_ids(db, sorted(made)).values():
        if stored.row["document"]:
            memories.change(db, stored.id, {"document": ""})


def _version(db: Database) -> int:
    """A backup keeps its format, so that the release that made it can still open it."""
    return int(db.value("SELECT MAX(version) FROM forelore_migrations"))


def _read(rows: list[tuple[Any, ...]]) -> list[Tombstone]:
    found = (Tombstone(row[0], *row[2:4], *row[5:]) for row in rows)
    return [one._replace(copied=bool(one.copied)) for one in found]


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().replace("\\n", " ").split())
