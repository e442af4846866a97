"""Rows of `memories` and `endings`."""

import json
import math
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from forelore.records import Memory, View
from forelore.store import anchors, links, meta
from forelore.store.database import Database, changing, marks
from forelore.store.schema import PER_MEMORY
from forelore.store.visibility import visible

# What a write decides, and what an export carries besides the memory's place.
COLUMNS = (
    *("id", "session_id", "scope", "mtype", "review_state", "valid_from", "ingested_at"),
    *("document", "position", "importance", "pinned", "sensitivity", "stability", "access_count"),
    *("last_access", "tokens", "content_key", "subject_key", "claim_kind", "source", "author"),
    *("kind", "citation", "review_reason", "clocks", "title", "keywords", "exact_value"),
    *("metadata", "content"),
)
RESTORED = "restored"
"""The cause of an ending that takes the one before it back."""
WRITTEN, HIDDEN = "written", "hidden"
"""The clocks of the write itself, and of its being made secret afterwards."""
JSON_COLUMNS = ("clocks", "keywords", "exact_value", "metadata")
# Each group of mutable columns has one clock; between devices its latest change wins.
MUTABLE = {
    "title": ("title",),
    "mtype": ("mtype",),
    "importance": ("importance",),
    "pinned": ("pinned",),
    "key": ("subject_key", "claim_kind"),
    "review": ("review_state", "review_reason"),
    "document": ("document",),
    "position": ("position",),
    "place": ("workspace_id", "repo_id", "scope"),
}
_READ = (*COLUMNS, "seq", "workspace_id", "repo_id", "valid_to", "valid_to_recorded_at")
_SELECT = (
    f"SELECT {', '.join(f'm.{name}' for name in _READ)}, w.name, r.name FROM memories m"
    " JOIN workspaces w ON w.id = m.workspace_id LEFT JOIN repos r ON r.id = m.repo_id"
)
_SAME_NAME = [name for name in Memory.__annotations__ if name in (*_READ, "workspace", "repo")]
_OLDEST, _NEWEST = "m.valid_from, m.seq", "m.valid_from DESC, m.seq DESC"
_BATCH = 5_000
_START = "substr(m.content, 1, 2000)"


class Stored(NamedTuple):
    """A memory with what only this store knows it by."""

    seq: int
    id: str
    workspace_id: str
    repo_id: str | None
    memory: Memory
    row: dict[str, Any]


class Ending(NamedTuple):
    memory_id: str
    clock: str
    valid_to: float | None
    recorded_at: float
    cause: str
    successor: str
    reason: str


class Filter(NamedTuple):
    """What a listing asks for, within its view."""

    terms: Sequence[Sequence[str]] = ()
    """For each word, its forms as index terms. Some passage has one form of every word."""
    text: str = ""
    """Its id, or a part of its text."""
    pinned: bool | None = None
    anchored: bool = False
    only_for_repo: str = ""
    part: str = ""
    """Of its title or of the start of its text, in any case of the letters A to Z."""
    anchored_to: str = ""
    ids: Sequence[str] | None = None


class Opening(NamedTuple):
    """A memory, by the start of its text."""

    seq: int
    id: str
    repo_id: str | None
    title: str
    text: str


# Changes, and endings


def insert(db: Database, values: Mapping[str, Any]) -> int:
    changing("memory", values["id"])
    seq = meta.advance(db, "memories")
    db.insert("memories", _encoded(values) | {"seq": seq, "changed": meta.stamp(db, "memories")})
    return seq


def overwrite(db: Database, memory_id: str, values: Mapping[str, Any]) -> None:
    db.update("memories", memory_id, _encoded(values) | {"changed": meta.stamp(db, "memories")})


def change(db: Database, memory_id: str, values: Mapping[str, Any], *also: str) -> None:
    """Set mutable fields and their clocks. `also` names further clocks, such as `anchors`."""
    changing("memory", memory_id)
    clocks = json.loads(db.value("SELECT clocks FROM memories WHERE id = ?", (memory_id,)))
    groups = [group for group, columns in MUTABLE.items() if set(columns) & set(values)]
    clocks |= dict.fromkeys([*groups, *also], meta.tick(db))
    overwrite(db, memory_id, {**values, "clocks": clocks})


def end(
    db: Database,
    memory_id: str,
    valid_to: float | None,
    cause: str,
    *,
    now: float,
    successor: str = "",
    reason: str = "",
) -> None:
    """Record when a memory stopped being true or, with `None`, that it never did."""
    add_endings(db, [Ending(memory_id, meta.tick(db), valid_to, now, cause, successor, reason)])


def add_endings(db: Database, added: Sequence[Ending]) -> None:
    """Add endings of one memory."""
    changing("memory", added[0].memory_id)
    for ending in added:
        db.insert("endings", ending._asdict(), key="memory_id, clock")
    last = endings(db, [added[0].memory_id])[-1]
    recorded_at = None if last.valid_to is None else last.recorded_at
    overwrite(db, last.memory_id, {"valid_to": last.valid_to, "valid_to_recorded_at": recorded_at})


def endings(db: Database, ids: Iterable[str]) -> list[Ending]:
    """Oldest first."""
    sql = f"SELECT {', '.join(Ending._fields)} FROM endings WHERE memory_id IN ({{}})"
    return sorted(Ending(*row) for row in db.rows_in(sql, ids))


def standing(found: list[Ending]) -> list[Ending]:
    """One memory's endings that have not been taken back, oldest first."""
    stack: list[Ending] = []
    for ending in found:
        stack = stack[:-1] if ending.cause == RESTORED else [*stack, ending]
    return stack


def in_force(db: Database, ids: Iterable[str]) -> dict[str, Ending]:
    """For those of these memories that have an end, the ending that gave it."""
    every: dict[str, list[Ending]] = {}
    for ending in endings(db, ids):
        every.setdefault(ending.memory_id, []).append(ending)
    return {
        memory_id: left[-1]
        for memory_id, found in every.items()
        if found[-1].valid_to is not None and (left := standing(found))
    }


def is_last_word(db: Database, ending: Ending) -> bool:
    """Whether nothing but a rule has followed it."""
    return endings(db, [ending.memory_id])[-1].clock <= meta.after(ending.clock, meta.ENDED_AGAIN)


def take_back(db: Database, ending: Ending, now: float) -> None:
    """Undo an ending by rule. Devices that each do so write the same row."""
    every, clock = endings(db, [ending.memory_id]), meta.after(ending.clock, meta.TAKEN_BACK)
    if is_last_word(db, ending) and all(one.clock != clock for one in every):
        before = standing([one for one in every if one.clock < ending.clock])
        until = before[-1].valid_to if before else None
        add_endings(db, [Ending(ending.memory_id, clock, until, now, RESTORED, "", "")])
        meta.observe(db, clock)


def written(row: Mapping[str, Any]) -> str:
    """When it was written, in an order that respects what its writer had seen."""
    return str(row["clocks"].get(WRITTEN) or meta.reading(row["ingested_at"]))


def hidden(db: Database) -> dict[str, str]:
    """The memories that were made secret after they were written, and when."""
    rows = db.rows("SELECT id, clocks FROM memories WHERE sensitivity = 'secret'")
    return {one: found for one, clocks in rows if (found := json.loads(clocks).get(HIDDEN))}


# Whatever their state


def load(db: Database, seqs: Iterable[int], known_at: float | None = None) -> dict[int, Memory]:
    rows = db.rows_in(f"{_SELECT} WHERE m.seq IN ({{}})", seqs)
    return {stored.seq: stored.memory for stored in _stored(db, rows, known_at)}


def statements(db: Database, seqs: Iterable[Any]) -> dict[Any, dict[str, Any]]:
    """Only what a verdict on two memories rests on, which is much cheaper than `load`."""
    names = ("content", "mtype", "subject_key", "document", "valid_from")
    sql = (
        f"SELECT m.seq, a.path, m.{', m.'.join(names)} FROM memories m"
        " LEFT JOIN anchors a ON a.memory_id = m.id WHERE m.seq IN ({})"
    )
    found: dict[int, dict[str, Any]] = {}
    for seq, path, *values in db.rows_in(sql, seqs):
        one = found.setdefault(seq, dict(zip(names, values, strict=True), anchors=[]))
        one["anchors"] += [{"path": path}] if path else []
    return found


def workspace_of(db: Database, memory_id: str) -> str | None:
    found: str | None = db.value("SELECT workspace_id FROM memories WHERE id = ?", (memory_id,))
    return found


def by_ids(db: Database, ids: Iterable[str], known_at: float | None = None) -> dict[str, Stored]:
    rows = db.rows_in(f"{_SELECT} WHERE m.id IN ({{}})", ids)
    return {stored.id: stored for stored in _stored(db, rows, known_at)}


# What a view sees


def find(db: Database, view: View, limit: int | None = None) -> list[Stored]:
    """Oldest first, like the next five."""
    return _find(db, view, limit=limit)


def visible_among(db: Database, view: View, ids: Iterable[str]) -> list[Stored]:
    found = (
        stored
        for batch in _batches(ids)
        for stored in _find(db, view, f"m.id IN ({marks(batch)})", batch)
    )
    return sorted(found, key=lambda stored: (stored.row["valid_from"], stored.seq))


def with_seqs(db: Database, view: View, seqs: Collection[Any]) -> list[Stored]:
    return _find(db, view, f"m.seq IN ({marks(seqs)})", list(seqs))


def with_content(db: Database, view: View, content_key: str) -> list[Stored]:
    return _find(db, view, "m.content_key = ?", [content_key])


def claims_about(
    db: Database, view: View, subject_key: str, lasting_past: float | None = None
) -> list[Stored]:
    """Episodes claim nothing. With `lasting_past`, only those that hold at some time after it."""
    where, params = "m.subject_key = ? AND m.mtype <> 'episodic'", list[Any]([subject_key])
    if lasting_past is not None:
        where += " AND (m.valid_to IS NULL OR (m.valid_to > ? AND m.valid_to > m.valid_from))"
        params.append(lasting_past)
    return _find(db, view, where, params)


def unimported(db: Database, view: View) -> list[Stored]:
    return _find(db, view, "m.document = ''")


def first_written(db: Database, view: View, source: str | None, limit: int) -> list[Stored]:
    where, params = ("m.source = ?", [source]) if source else ("TRUE", [])
    # For the sake of a plain `seq`'s order, SQLite would read every memory.
    return _find(db, view, where, params, order="m.seq + 0", limit=limit)


def page(
    db: Database, view: View, wanted: Filter, after: tuple[float, int] | None, limit: int
) -> list[Stored]:
    """Newest first. `after` is the `valid_from` and `seq` of the previous page's last."""
    where, params = _condition(db, wanted)
    if where == "TRUE" and view.workspace_ids is None:
        # SQLite then reads only the newest of each workspace, where it would sort them all.
        where = "m.workspace_id IN (SELECT id FROM workspaces)"
    if after:
        where, params = f"{where} AND (m.valid_from, m.seq) < (?, ?)", [*params, *after]
    return _find(db, view, where, params, order=_NEWEST, limit=limit)


def texts_among(db: Database, view: View, ids: Iterable[str]) -> dict[str, str]:
    """Like `visible_among`, but only each one's text, by its id."""
    asked = (_met("m.id, m.content", view, f"m.id IN ({marks(b)})", b) for b in _batches(ids))
    return dict(row for sql, params in asked for row in db.rows(sql, params))


def openings(db: Database, view: View, wanted: Filter, limit: int) -> list[Opening]:
    """Of the memories that were written last, the newest first."""
    (seen, seen_params), (where, params) = visible(view), _condition(db, wanted)
    if wanted.terms or wanted.anchored_to or wanted.ids:
        sql, params = _met("m.seq", view, where, params)
    else:
        sql, params = f"SELECT m.seq FROM memories m WHERE {where} AND {seen}", params + seen_params
    seqs = db.column(f"{sql} ORDER BY m.seq DESC LIMIT {limit:d}", params)
    sql = f"SELECT m.seq, m.id, m.repo_id, m.title, {_START} FROM memories m WHERE m.seq IN ({{}})"
    return sorted((Opening(*row) for row in db.rows_in(sql, seqs)), reverse=True)


def outstanding(db: Database, view: View, limit: int, *, rules: bool) -> list[Stored]:
    """So many each of the pinned, the important, the newest facts and the newest of any type.

    A document's sections count only where someone has marked them.
    """
    kinds = (
        ("m.pinned = 1", f"m.importance DESC, {_NEWEST}"),
        ("m.importance > 0", f"m.importance DESC, {_NEWEST}"),
        ("m.document = '' AND m.mtype IN ('semantic', 'procedural')", _NEWEST),
        ("m.document = ''", _NEWEST),
    )
    wanted = "TRUE" if rules else "m.kind <> 'rules'"
    return [
        stored
        for where, order in kinds
        for stored in _find(db, view, f"{wanted} AND {where}", order=order, limit=limit)
    ]


def count(db: Database, view: View, wanted: Filter | None = None) -> int:
    (seen, seen_params), (where, params) = visible(view), _condition(db, wanted or Filter())
    sql = f"SELECT COUNT(*) FROM memories m WHERE {seen} AND {where}"
    return int(db.value(sql, [*seen_params, *params]))


def count_by(
    db: Database, view: View, column: Literal["mtype", "review_state", "workspace_id"]
) -> dict[Any, int]:
    seen, params = visible(view)
    sql = f"SELECT m.{column}, COUNT(*) FROM memories m WHERE {seen} GROUP BY m.{column}"
    return dict(db.rows(sql, params))


def latest_changed(db: Database, workspace_id: str, since: int, limit: int) -> list[int]:
    """The `seq`s of those that have not ended, among the ones changed after that count."""
    # Joining a text keeps the planner to the change index, so the cost follows the changes.
    return db.column(
        "SELECT seq FROM memories WHERE changed > ? AND workspace_id || '' = ?"
        f" AND (valid_to IS NULL OR valid_to > ?) ORDER BY changed DESC LIMIT {limit:d}",
        (since, workspace_id, time.time()),
    )


# For sync


def changed_since(db: Database, workspace_id: str, since: int) -> list[str]:
    """Ids in the order written. Only the change index is used, so the cost follows the changes."""
    rows = db.rows("SELECT seq, id, workspace_id FROM memories WHERE changed > ?", (since,))
    return [memory_id for _, memory_id, place in sorted(rows) if place == workspace_id]


def travels(row: Mapping[str, Any]) -> bool:
    """Whether it goes to the other devices when its workspace is synced."""
    return bool(row["scope"] != "session" and row["sensitivity"] != "secret")


def private_among(db: Database, ids: Iterable[str], workspace_ids: Sequence[str]) -> set[str]:
    """Those that never leave the device with these workspaces."""
    sql = (
        "SELECT id FROM memories WHERE id IN ({}) AND (scope = 'session'"
        f" OR sensitivity = 'secret' OR workspace_id NOT IN ({marks(workspace_ids)}))"
    )
    return {memory_id for (memory_id,) in db.rows_in(sql, ids, workspace_ids)}


def same_words(db: Database, ids: Iterable[str]) -> list[list[str]]:
    """Around these memories, the groups that travel, have no end and say the same in one place."""
    sql = (
        "SELECT DISTINCT o.content_key, o.workspace_id, o.document, o.id"
        " FROM memories m JOIN memories o ON o.content_key = m.content_key WHERE m.id IN ({})"
        " AND o.valid_to IS NULL AND o.sensitivity <> 'secret' AND o.scope <> 'session'"
    )
    groups: dict[object, list[str]] = {}
    for *key, memory_id in db.rows_in(sql, ids):
        groups.setdefault(tuple(key), []).append(memory_id)
    return [group for group in groups.values() if len(group) > 1]


def _retention(stability: float, last_access: float, now: float) -> float:
    """Ebbinghaus's curve; `stability` is in days."""
    return math.exp(-max(0.0, now - last_access) / 86_400 / stability)


def _find(
    db: Database,
    view: View,
    where: str = "TRUE",
    params: Sequence[Any] = (),
    *,
    order: str = _OLDEST,
    limit: int | None = None,
) -> list[Stored]:
    """The visible memories that also meet a condition on `m`."""
    if limit is None:
        sql, params = _met("m.seq", view, where, params)
        sql += f" ORDER BY {order}"
    else:
        seen, seen_params = visible(view)
        sql = f"SELECT m.seq FROM memories m WHERE {where} AND {seen} ORDER BY {order}"
        sql, params = f"{sql} LIMIT {limit:d}", [*params, *seen_params]
    seqs = db.column(sql, params)
    rows = db.rows_in(f"{_SELECT} WHERE m.seq IN ({{}})", seqs)
    found = {stored.seq: stored for stored in _stored(db, rows, view.known_at)}
    return [found[seq] for seq in seqs if seq in found]


def _met(columns: str, view: View, where: str, params: Sequence[Any]) -> tuple[str, list[Any]]:
    """The condition goes first. Left to itself, SQLite walks the whole workspace in order."""
    seen, seen_params = visible(view)
    return (
        f"WITH met AS MATERIALIZED (SELECT m.seq FROM memories m WHERE {where})"
        f" SELECT {columns} FROM met CROSS JOIN memories m WHERE m.seq = met.seq AND {seen}"
    ), [*params, *seen_params]


def _batches(ids: Iterable[str]) -> list[list[str]]:
    ids = list(dict.fromkeys(ids))
    return [ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH)]


def _condition(db: Database, wanted: Filter) -> tuple[str, list[Any]]:
    terms: dict[str, list[Any]] = {}
    indexed = f"m.seq IN (SELECT rowid / {PER_MEMORY} FROM passage_terms WHERE"
    if wanted.terms and db.engine == "postgresql":
        each = " AND ".join(["terms && ?::text[]"] * len(wanted.terms))
        terms[f"{indexed} {each})"] = list(map(list, wanted.terms))
    elif wanted.terms:
        quoted = (['"{}"'.format(one.replace('"', '""')) for one in some] for some in wanted.terms)
        phrases = " AND ".join(f"({' OR '.join(forms)})" for forms in quoted)
        terms[f"{indexed} passage_terms MATCH ?)"] = [phrases]
    if wanted.text:
        # `replace` finds a text on both engines, and gives no character a special meaning.
        terms["(m.id = ? OR replace(m.content, ?, '') <> m.content)"] = [wanted.text] * 2
    if wanted.part:
        find = "strpos" if db.engine == "postgresql" else "instr"
        terms[f"{find}(lower(m.title || ' ' || {_START}), lower(?)) > 0"] = [wanted.part]
    if wanted.anchored_to:
        terms["m.id IN (SELECT memory_id FROM anchors WHERE path = ?)"] = [wanted.anchored_to]
    if wanted.pinned is not None:
        terms[f"m.pinned = {wanted.pinned:d}"] = []
    if wanted.anchored:
        terms["m.id IN (SELECT memory_id FROM anchors)"] = []
    if wanted.ids is not None:
        terms[f"m.id IN ({marks(wanted.ids) or 'NULL'})"] = list(wanted.ids)
    if wanted.only_for_repo:
        terms["m.repo_id = ? AND m.scope = 'repo'"] = [wanted.only_for_repo]
    return " AND ".join(terms) or "TRUE", [value for values in terms.values() for value in values]


def _encoded(values: Mapping[str, Any]) -> dict[str, Any]:
    encoded = dict(values)
    for name in encoded.keys() & JSON_COLUMNS:
        encoded[name] = json.dumps(encoded[name], ensure_ascii=False)
    if "pinned" in encoded:
        encoded["pinned"] = int(encoded["pinned"])
    return encoded


def _stored(db: Database, rows: list[tuple[Any, ...]], known_at: float | None) -> list[Stored]:
    if not rows:
        return []
    now = time.time()
    found = {}
    for values in rows:
        row = dict(zip((*_READ, "workspace", "repo"), values, strict=True))
        row |= {name: json.loads(row[name]) for name in JSON_COLUMNS}
        row["pinned"] = bool(row["pinned"])
        found[row["id"]] = Stored(
            row["seq"], row["id"], row["workspace_id"], row["repo_id"], _memory(row, now), row
        )
    for memory_id, path, symbol in anchors.locations(db, found):
        found[memory_id].memory["anchors"].append(
            {"path": path, "symbol": symbol, "state": "unchecked", "detail": ""}
        )
    # Someone may have linked a pair in both directions.
    for memory_id, other in dict.fromkeys(links.disputes(db, found, known_at or now)):
        found[memory_id].memory["conflict_with"].append(other)
    if known_at is not None:
        _as_known(db, found, known_at)
    return list(found.values())


def _memory(row: dict[str, Any], now: float) -> Memory:
    memory: Any = {name: row[name] for name in _SAME_NAME}
    memory["retention"] = _retention(row["stability"], row["last_access"], now)
    memory["provenance"] = {
        name: row[name]
        for name in ("source", "author", "citation", "kind", "review_state", "review_reason")
    } | {"trusted": row["review_state"] == "approved"}
    result: Memory = memory | {"anchors": [], "conflict_with": []}
    return result


def _as_known(db: Database, found: dict[str, Stored], known_at: float) -> None:
    known = {e.memory_id: e for e in endings(db, found) if e.recorded_at <= known_at}
    for stored in found.values():
        ending = known.get(stored.id)
        ended = ending is not None and ending.valid_to is not None
        stored.memory["valid_to"] = ending.valid_to if ending else None
        stored.memory["valid_to_recorded_at"] = ending.recorded_at if ending and ended else None
