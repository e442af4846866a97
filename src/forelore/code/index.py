"""The symbol index: outlines by content hash, and the names that lead to them."""

import functools
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import apsw

from forelore.code import outline
from forelore.code.outline import Outline
from forelore.git.cache import DAMAGE, discard, open_cache, open_in_memory
from forelore.git.checkout import Checkout
from forelore.sqlite_file import explain
from forelore.version import __version__

# A release may extract differently, so its version is part of the schema and so of the file's name.
_SCHEMA = f"""
-- {__version__}, outlines of form {outline.FORM}
CREATE TABLE outlines (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE,
    symbols INTEGER NOT NULL, edges INTEGER NOT NULL, problem TEXT NOT NULL, data TEXT NOT NULL
);
CREATE TABLE names (
    name TEXT, defines INTEGER, outline INTEGER, PRIMARY KEY (name, defines, outline)
) WITHOUT ROWID;
CREATE VIRTUAL TABLE search USING fts5 (
    name, owner, about, content = '', contentless_delete = 1, tokenize = 'porter unicode61'
);
CREATE TABLE files (
    root TEXT, path TEXT, stamp TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (root, path)
) WITHOUT ROWID;
CREATE TABLE answers (question TEXT PRIMARY KEY, stamp TEXT NOT NULL, answer TEXT NOT NULL)
"""
# A search row's id is its outline's id, followed by this many bits for the symbol's number.
_BITS = 20
_SPARE_OUTLINES = 2_000
# A damaged full-text index is reported as a fault of the statement.
_DAMAGE = (*DAMAGE, apsw.SQLError)

T = TypeVar("T")


class IndexedFile(NamedTuple):
    symbols: int
    edges: int
    problem: str


class Index:
    """An outline's key is its language and blob id, so checkouts and commits share outlines."""

    def __init__(self, checkout: Checkout, folder: Path, key: str | None) -> None:
        self._place = (checkout, folder, key)
        self._root = ascii(str(checkout.root))
        self._is_replaced = False
        self.refill: Callable[[], object] = lambda: None
        """Puts back what its user counts on, once a damaged file has been replaced."""

    @functools.cached_property
    def _db(self) -> apsw.Connection:
        return open_cache(*self._place, "symbols", _SCHEMA)

    def close(self) -> None:
        if "_db" in vars(self):
            self._db.close()

    def entries(self) -> dict[str, IndexedFile]:
        rows = self._rows("SELECT key, symbols, edges, problem FROM outlines")
        return {key: IndexedFile(*rest) for key, *rest in rows}

    def outline(self, key: str) -> Outline | None:
        sql = "SELECT data FROM outlines WHERE key = ?"
        return self._value(outline.loads, sql, key)

    def add(self, outlines: dict[str, Outline]) -> None:
        def write() -> None:
            for key, each in outlines.items():
                if not self._db.execute("SELECT 1 FROM outlines WHERE key = ?", (key,)).get:
                    self._add(key, each)

        self._write(write)

    def _add(self, key: str, new: Outline) -> None:
        edges = len(new.references) + len({each.module for each in new.imports})
        row = (key, len(new.symbols), edges, new.problem, new.dumps())
        self._db.execute("INSERT INTO outlines VALUES (NULL, ?, ?, ?, ?, ?)", row)
        number = self._db.last_insert_rowid()
        used = {part for each in new.references for part in each.target.split(".")}
        for each in new.imports:
            used |= {each.name or each.alias, *outline.module_words(each.module)}
            used |= {each.scope} & {outline.GLOBAL}
        defined = {symbol.name for symbol in new.symbols}
        rows = [(name, 0, number) for name in used] + [(name, 1, number) for name in defined]
        self._db.executemany("INSERT INTO names VALUES (?, ?, ?)", rows)
        self._db.executemany(
            "INSERT INTO search (rowid, name, owner, about) VALUES (?, ?, ?, ?)",
            [
                (
                    number << _BITS | position,
                    " ".join(outline.words(symbol.name)),
                    " ".join(outline.words(symbol.qualname.removesuffix(symbol.name))),
                    " ".join(outline.words(f"{symbol.signature} {symbol.doc}")),
                )
                for position, symbol in enumerate(new.symbols)
            ],
        )

    def keys_with(self, name: str, *, defines: bool) -> list[str]:
        sql = "SELECT key FROM names JOIN outlines ON id = outline WHERE name = ? AND defines = ?"
        return [key for (key,) in self._rows(sql, name, defines)]

    def search(self, words: list[str]) -> Iterator[tuple[str, int, float]]:
        """The outline, number and score of symbols that hold any of the words, best first."""
        sql = f"""
            SELECT key, search.rowid & {(1 << _BITS) - 1}, -bm25(search, 8, 3, 1) AS score
            FROM search JOIN outlines ON id = search.rowid >> {_BITS}
            WHERE search MATCH ? ORDER BY score DESC
        """
        terms = [f'"{word}"' for word in words]
        if len(words) == 1 and len(words[0]) > 2:
            terms.append(f'name : "{words[0]}"*')
        return iter(self._rows(sql, " OR ".join(terms)) if words else [])

    def files(self) -> dict[str, tuple[str, str]]:
        """The stamp and key that each file of this checkout had when it was last looked at."""
        rows = self._rows("SELECT path, stamp, key FROM files WHERE root = ?", self._root)
        return {path: (stamp, key) for path, stamp, key in rows}

    def save_files(self, changed: dict[str, tuple[str, str]], removed: Iterable[str]) -> None:
        def write() -> None:
            rows = [(self._root, path, *seen) for path, seen in changed.items()]
            self._db.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", rows)
            gone = [(self._root, path) for path in removed]
            self._db.executemany("DELETE FROM files WHERE root = ? AND path = ?", gone)

        self._write(write)

    def prune(self, live: int) -> None:
        """Drop the oldest outlines that no checkout uses, once they far outnumber the rest."""
        keep = max(live, _SPARE_OUTLINES)
        if self._rows("SELECT COUNT(*) FROM outlines")[0][0] <= live + 2 * keep:
            return
        unused = """
            SELECT id FROM outlines WHERE key NOT IN (SELECT key FROM files)
            ORDER BY id DESC LIMIT -1 OFFSET ?
        """

        def write() -> None:
            ids: list[Any] = self._db.execute(unused, (keep,)).fetchall()
            self._db.executemany("DELETE FROM outlines WHERE id = ?", ids)
            spans = [(number << _BITS, (number + 1 << _BITS) - 1) for (number,) in ids]
            self._db.executemany("DELETE FROM search WHERE rowid BETWEEN ? AND ?", spans)
            self._db.execute("DELETE FROM names WHERE outline NOT IN (SELECT id FROM outlines)")

        self._write(write)

    def answer(self, question: str, stamp: str) -> Any:
        """What was last worked out for a question, if it was under the same circumstances."""
        sql = "SELECT answer FROM answers WHERE question = ? AND stamp = ?"
        return self._value(json.loads, sql, self._root + question, stamp)

    def save_answer(self, question: str, stamp: str, answer: object) -> None:
        row = (self._root + question, stamp, json.dumps(answer))
        self._write(
            lambda: self._db.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", row)
        )

    def _rows(self, sql: str, *params: Any) -> list[Any]:
        return self._mending(lambda: self._db.execute(sql, params).fetchall())

    def _value(self, loads: Callable[[str], T], sql: str, *params: Any) -> T | None:
        def read() -> T | None:
            rows: list[Any] = self._db.execute(sql, params).fetchall()
            return loads(rows[0][0]) if rows else None

        return self._mending(read)

    def _write(self, write: Callable[[], object]) -> None:
        def transaction() -> None:
            try:
                self._db.execute("BEGIN IMMEDIATE")
                write()
                self._db.execute("COMMIT")
            finally:
                if self._db.in_transaction:
                    self._db.execute("ROLLBACK")

        self._mending(transaction)

    def _mending(self, use: Callable[[], T]) -> T:
        """Damage shows only when its page is read, so any use may have to start the file anew."""
        try:
            try:
                return use()
            except _DAMAGE:
                if self._is_replaced or not (path := self._db.filename):
                    raise
                self._is_replaced = True
                vars(self).pop("_db").close()
                try:
                    discard(path)
                except OSError:
                    self._db = open_in_memory(_SCHEMA)
                self.refill()
                return use()
        except apsw.Error as error:
            raise explain(error, self._db.filename) or error from error
