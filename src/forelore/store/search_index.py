"""Writing the search index, and finding what it lacks."""

import json
import struct
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from forelore.records import View
from forelore.store import meta
from forelore.store.database import Database, Row, marks
from forelore.store.schema import PER_MEMORY
from forelore.store.visibility import in_place, visible

_LACKING = (
    "FROM passages p WHERE p.id > ?"
    " AND NOT EXISTS (SELECT 1 FROM signs s WHERE s.passage = p.id AND s.space = ?)"
)

ENDLESS = 1e300
_DESCRIBED = (
    f"SELECT p.id, p.length, p.traits, p.subject, m.valid_from, COALESCE(m.valid_to, {ENDLESS}),"
    " m.position, CASE WHEN m.document <> '' THEN m.document ELSE m.session_id END,"
    " m.document <> '', m.mtype = 'episodic', s.bits, {terms}"
    " FROM memories m JOIN passages p ON p.memory_seq = m.seq"
    " LEFT JOIN signs s ON s.passage = p.id AND s.space = ?"
)


class Passage(NamedTuple):
    """`start` and `stop` are offsets in the memory's content."""

    start: int
    stop: int
    length: int
    traits: int
    subject: int
    terms: str


class Vectors(NamedTuple):
    bits: bytes
    """The signs of the sentence vector."""
    sentence: bytes
    """Little-endian half-precision floats."""
    words: bytes
    """The signs of each content word's vector."""


class Waiting(NamedTuple):
    passage: int
    title: str
    keywords: list[str]
    text: str


def add_passages(db: Database, seq: int, passages: Sequence[Passage]) -> None:
    numbered = list(enumerate(passages, seq * PER_MEMORY))
    db.run_many(
        "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(number, seq, *passage[:-1]) for number, passage in numbered],
    )
    _add_terms(db, [(number, passage.terms) for number, passage in numbered])


def reword(db: Database, passage: int, terms: str, more_traits: int) -> None:
    db.run("DELETE FROM passage_terms WHERE rowid = ?", (passage,))
    _add_terms(db, [(passage, terms)])
    db.run("UPDATE passages SET traits = traits | ? WHERE id = ?", (more_traits, passage))


def add_vectors(
    db: Database, space: str, vectors: Iterable[tuple[int, Vectors]], *, late: bool = False
) -> None:
    """`late` vectors follow their memory, so running processes must be told of them."""
    vectors = list(vectors)
    changed = meta.stamp(db, "signs") if late else 0
    db.run_many(
        "INSERT INTO signs VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        [(passage, space, vector.bits, changed) for passage, vector in vectors],
    )
    db.run_many(
        "INSERT INTO vectors VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        [(passage, space, encoded(db, v.sentence), v.words) for passage, v in vectors],
    )


def encoded(db: Database, sentence: bytes) -> bytes | str:
    if db.engine == "sqlite":
        return sentence
    values = struct.unpack(f"<{len(sentence) // 2}e", sentence)
    return f"[{','.join([f'{value:.5g}' for value in values])}]"


def remove(db: Database, seq: int) -> None:
    ids = db.column("SELECT id FROM passages WHERE memory_seq = ?", (seq,))
    db.rows_in("DELETE FROM passage_terms WHERE rowid IN ({})", ids)
    db.rows_in("DELETE FROM signs WHERE passage IN ({})", ids)
    db.rows_in("DELETE FROM vectors WHERE passage IN ({})", ids)
    db.run("DELETE FROM passages WHERE memory_seq = ?", (seq,))


def read(db: Database, seq: int) -> tuple[list[Passage], dict[str, list[Vectors]]]:
    """A memory's passages, and their vectors in each space that has them all."""
    sqlite = db.engine == "sqlite"
    rows = db.rows(
        f"SELECT p.start, p.stop, p.length, p.traits, p.subject, {_terms(db)} FROM passages p"
        " JOIN passage_terms t ON t.rowid = p.id WHERE p.memory_seq = ? ORDER BY p.id",
        (seq,),
    )
    spaces: dict[str, list[Vectors]] = {}
    for space, bits, sentence, words in db.rows(
        "SELECT s.space, s.bits, v.sentence, v.words FROM signs s JOIN vectors v"
        " USING (passage, space) WHERE s.passage >= ? AND s.passage < ? ORDER BY s.passage",
        (seq * PER_MEMORY, (seq + 1) * PER_MEMORY),
    ):
        if not sqlite:
            values = json.loads(sentence)
            sentence = struct.pack(f"<{len(values)}e", *values)
        spaces.setdefault(space, []).append(Vectors(bits, sentence, words))
    whole = {space: found for space, found in spaces.items() if len(found) == len(rows)}
    return [Passage(*row) for row in rows], whole


def lacking(db: Database, space: str, after: int, limit: int) -> list[int]:
    return db.column(f"SELECT p.id {_LACKING} ORDER BY p.id LIMIT ?", (after, space, limit))


def count_lacking(db: Database, space: str) -> int:
    return int(db.value(f"SELECT COUNT(*) {_LACKING}", (-1, space)))


def count(db: Database) -> int:
    return int(db.value("SELECT COUNT(*) FROM passages"))


def texts(db: Database, ids: Iterable[int]) -> list[Waiting]:
    rows = db.rows_in(
        "SELECT p.id, m.title, m.keywords, substr(m.content, CAST(p.start + 1 AS INTEGER),"
        " CAST(p.stop - p.start AS INTEGER)) FROM passages p"
        " JOIN memories m ON m.seq = p.memory_seq WHERE p.id IN ({}) ORDER BY p.id",
        ids,
    )
    return [Waiting(id_, title, json.loads(words), text) for id_, title, words, text in rows]


def fullest_space(db: Database, prefix: str) -> str:
    sql = "SELECT space FROM signs WHERE space LIKE ? GROUP BY space ORDER BY COUNT(*) DESC LIMIT 1"
    return str(db.value(sql, (f"{prefix}/%",)) or "")


def drop_other_spaces(db: Database, space: str) -> int:
    with db.write():
        dropped = int(db.value("SELECT COUNT(*) FROM signs WHERE space <> ?", (space,)))
        if dropped:
            db.run("DELETE FROM signs WHERE space <> ?", (space,))
            db.run("DELETE FROM vectors WHERE space <> ?", (space,))
            meta.advance(db, "spaces")
    return dropped


def busiest_workspace(db: Database) -> tuple[str, ...]:
    """The workspace written to last, which is the one most likely to be asked about."""
    return tuple(db.column("SELECT workspace_id FROM memories ORDER BY seq DESC LIMIT 1"))


def version(db: Database) -> tuple[tuple[str, int], int]:
    """What changes when caches must start over, and the change counter."""
    counter = "(SELECT COALESCE(MAX(value), 0) FROM counters WHERE name = '{}')".format
    ((identity, spaces, changes),) = db.rows(
        "SELECT (SELECT value FROM meta WHERE name = 'identity'),"
        f" {counter('spaces')}, {counter('changes')}"
    )
    return (identity, spaces), changes


def changed_since(db: Database, counter: int) -> list[Row]:
    """Each `seq`, with its workspace's id if the memory may be new there."""
    sql = (
        "SELECT seq, workspace_id FROM memories WHERE changed > ? UNION ALL"
        " SELECT memory_seq, NULL FROM tombstones WHERE changed > ? AND memory_seq IS NOT NULL"
        f" UNION ALL SELECT passage / {PER_MEMORY}, NULL FROM signs"
        " WHERE changed > ? AND changed > 0"
    )
    return db.rows(sql, (counter,) * 3)


def seqs_in(db: Database, workspace_ids: tuple[str, ...] | None) -> str:
    """Whatever their state, joined by commas."""
    place, params = in_place(View(workspace_ids))
    sql = f"SELECT string_agg(CAST(seq AS TEXT), ',') FROM memories WHERE {place}"
    return str(db.value(sql, params) or "")


def seqs_in_session(db: Database, session_id: str) -> list[int]:
    return db.column("SELECT seq FROM memories WHERE session_id = ?", (session_id,))


def described(
    db: Database,
    workspace_ids: Sequence[str] | None,
    space: str,
    seqs: Collection[int] | range,
    *,
    terms: bool,
) -> list[Row]:
    """The passages of these memories, as the in-memory index needs them."""
    own = f"(SELECT {_terms(db)} FROM passage_terms t WHERE t.rowid = p.id)" if terms else "''"
    # The unary plus keeps the planner from reading a whole workspace for each range of memories.
    column = "+m.workspace_id" if db.engine == "sqlite" else "m.workspace_id"
    place = "TRUE" if workspace_ids is None else f"{column} IN ({marks(workspace_ids)})"
    params: list[Any] = [space, *(workspace_ids or ())]
    if isinstance(seqs, range):
        within, params = "m.seq >= ? AND m.seq < ?", [*params, seqs.start, seqs.stop]
    else:
        within, params = _among(db, "m.seq"), [*params, _listed(db, seqs)]
    return db.rows(f"{_DESCRIBED.format(terms=own)} WHERE {place} AND {within}", params)


def visible_seqs(db: Database, view: View, among: Collection[int] | None = None) -> str:
    """Numbers joined by commas, which is many times cheaper than a row for each."""
    seen, params = visible(view)
    source = "memories m"
    if among is not None:
        seen, params = f"{seen} AND {_among(db, 'm.seq')}", [*params, _listed(db, among)]
        source += " NOT INDEXED" if db.engine == "sqlite" else ""
    sql = f"SELECT string_agg(CAST(m.seq AS TEXT), ',') FROM {source} WHERE {seen}"
    return str(db.value(sql, params) or "")


def postings(db: Database, terms: Sequence[str]) -> list[str]:
    """For each term, the ids of the passages that have it, joined by commas."""
    if db.engine == "sqlite":
        sql = "SELECT group_concat(rowid) FROM passage_terms WHERE passage_terms MATCH ?"
        quoted = (term.replace('"', '""') for term in terms)
        return [db.value(sql, (f'"{term}"',)) or "" for term in quoted]
    found = db.column(
        "SELECT (SELECT string_agg(rowid::text, ',') FROM passage_terms WHERE terms @> ARRAY[term])"
        " FROM unnest(?::text[]) WITH ORDINALITY AS asked (term, place) ORDER BY place",
        (list(terms),),
    )
    return [ids or "" for ids in found]


def vectors(db: Database, space: str, ids: Collection[int], sentence: bytes) -> list[Row]:
    """Each passage's id, word signs, and its sentence vector or (by pgvector) its cosine."""
    where = f"FROM vectors WHERE {_among(db, 'passage')} AND space = ?"
    if db.engine == "sqlite":
        return db.rows(f"SELECT passage, words, sentence {where}", (_listed(db, ids), space))
    return db.rows(
        f"SELECT passage, words, -(sentence <#> ?::halfvec) {where}",
        (encoded(db, sentence), _listed(db, ids), space),
    )


def whole_vectors(db: Database, space: str, ids: Collection[int]) -> list[Row]:
    """Each passage's id, word signs, sentence vector, and the NumPy type of that."""
    # pgvector sends a header of four bytes, and then the values in network order.
    sent = (
        "sentence, '<f2'" if db.engine == "sqlite" else "substr(halfvec_send(sentence), 5), '>f2'"
    )
    sql = f"SELECT passage, words, {sent} FROM vectors WHERE {_among(db, 'passage')} AND space = ?"
    return db.rows(sql, (_listed(db, ids), space))


def spans(db: Database, ids: Collection[int]) -> dict[int, tuple[int, int]]:
    sql = f"SELECT id, start, stop FROM passages WHERE {_among(db, 'id')}"
    return {id_: (start, stop) for id_, start, stop in db.rows(sql, (_listed(db, ids),))}


def containing(db: Database, view: View, text: str, limit: int) -> list[int]:
    """The newest memories that hold this very text, for a query that has no words."""
    seen, params = visible(view)
    find = "instr" if db.engine == "sqlite" else "strpos"
    return db.column(
        f"SELECT m.seq FROM memories m WHERE {seen} AND {find}(m.title || ' ' || m.content, ?) > 0"
        " ORDER BY m.valid_from DESC LIMIT ?",
        [*params, text, limit],
    )


def seqs_of(db: Database, ids: Collection[str]) -> set[int]:
    return {seq for (seq,) in db.rows_in("SELECT seq FROM memories WHERE id IN ({})", ids)}


def _add_terms(db: Database, numbered: list[tuple[int, str]]) -> None:
    terms = "?" if db.engine == "sqlite" else "string_to_array(?, ' ')"
    db.run_many(f"INSERT INTO passage_terms (rowid, terms) VALUES (?, {terms})", numbered)


def _terms(db: Database) -> str:
    return "t.terms" if db.engine == "sqlite" else "array_to_string(t.terms, ' ')"


def _among(db: Database, column: str) -> str:
    """One parameter for any number of values, so that the statement is prepared only once."""
    if db.engine == "sqlite":
        return f"{column} IN (SELECT value FROM json_each(?))"
    return f"{column} = ANY(?::bigint[])"


def _listed(db: Database, numbers: Collection[int]) -> str:
    joined = ",".join(map(str, numbers))
    return f"[{joined}]" if db.engine == "sqlite" else f"{{{joined}}}"
