"""The store's private part: what was captured, in a file of its own under the store's key.

No backup, export or sync opens that file, so nothing in it can travel by mistake. It is on this
machine even where the store is not, and a writer of the store never holds it up.
"""

import zlib
from contextlib import closing
from pathlib import Path

import apsw

from forelore import atomic
from forelore.errors import StoreError, UnavailableError
from forelore.settings import Settings
from forelore.store.sqlite import SQLite, open_either

# Every row belongs to an origin, a checkout on this machine, and through it to a project. So a
# project that is joined or split takes one change. A session is known by its journal's key.
_FIRST_SCHEMA = """
CREATE TABLE origins (
    seq INTEGER PRIMARY KEY,
    mark TEXT NOT NULL UNIQUE,
    project TEXT NOT NULL
);

-- used_at is when it was kept or last quoted; null for one that never expires.
CREATE TABLE exchanges (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    origin INTEGER NOT NULL REFERENCES origins,
    session TEXT NOT NULL,
    host TEXT NOT NULL,
    kind TEXT NOT NULL,
    at REAL NOT NULL,
    ended_at REAL NOT NULL,
    used_at REAL,
    branch TEXT NOT NULL,
    worktree TEXT NOT NULL,
    package TEXT NOT NULL,
    weight INTEGER NOT NULL,
    terms TEXT NOT NULL,
    prompt TEXT NOT NULL,
    answer TEXT NOT NULL
);
CREATE INDEX exchanges_by_time ON exchanges (origin, at);
CREATE INDEX exchanges_by_session ON exchanges (session, at);
CREATE INDEX exchanges_by_branch ON exchanges (origin, branch, at);
CREATE INDEX exchanges_by_use ON exchanges (used_at);
CREATE TABLE touched (
    exchange INTEGER NOT NULL REFERENCES exchanges ON DELETE CASCADE,
    path TEXT NOT NULL,
    edited INTEGER NOT NULL,
    PRIMARY KEY (exchange, path)
) WITHOUT ROWID;
CREATE INDEX touched_by_path ON touched (path, exchange);
CREATE TABLE vectors (
    exchange INTEGER PRIMARY KEY REFERENCES exchanges ON DELETE CASCADE,
    space TEXT NOT NULL,
    sentence BLOB NOT NULL
);
CREATE VIRTUAL TABLE exchange_terms USING fts5 (
    terms, content = '', contentless_delete = 1, detail = none,
    tokenize = "ascii tokenchars '-_./:@''>+#'"
);
CREATE TRIGGER exchange_gone AFTER DELETE ON exchanges BEGIN
    DELETE FROM exchange_terms WHERE rowid = old.seq;
END;

-- These outlive the exchange that they came from.
CREATE TABLE threads (
    seq INTEGER PRIMARY KEY,
    origin INTEGER NOT NULL REFERENCES origins,
    session TEXT NOT NULL,
    exchange TEXT NOT NULL,
    at REAL NOT NULL,
    ended_at REAL NOT NULL,
    branch TEXT NOT NULL,
    worktree TEXT NOT NULL,
    package TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX threads_by_time ON threads (origin, at);
-- A row for each time that a rule was said. memory is the one that it was promoted to.
CREATE TABLE rules (
    id TEXT NOT NULL,
    origin INTEGER NOT NULL REFERENCES origins,
    session TEXT NOT NULL,
    exchange TEXT NOT NULL,
    at REAL NOT NULL,
    ended_at REAL,
    sure INTEGER NOT NULL,
    rival TEXT NOT NULL,
    memory TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (id, exchange)
);
-- worked is empty while a failure waits for a variant.
CREATE TABLE attempts (
    seq INTEGER PRIMARY KEY,
    origin INTEGER NOT NULL REFERENCES origins,
    session TEXT NOT NULL,
    exchange TEXT NOT NULL,
    at REAL NOT NULL,
    used_at REAL NOT NULL,
    failed TEXT NOT NULL,
    error TEXT NOT NULL,
    worked TEXT NOT NULL
);
CREATE INDEX attempts_by_session ON attempts (session, worked);

-- These hold no text, and outlast an erasure. seen: what a transcript must not bring again, by its
-- time and 12 bits of its words. gaps: times that were paused or erased; one without an end is a
-- pause, and one without an origin or a session is of all. veils: see capture/veil.py.
CREATE TABLE seen (
    origin INTEGER NOT NULL REFERENCES origins,
    at REAL NOT NULL,
    mark INTEGER NOT NULL,
    live_session TEXT NOT NULL,
    PRIMARY KEY (origin, at, mark)
) WITHOUT ROWID;
CREATE TABLE gaps (
    origin INTEGER REFERENCES origins,
    session TEXT,
    since REAL NOT NULL,
    until REAL
);
CREATE TABLE veils (session TEXT PRIMARY KEY, marks BLOB NOT NULL, at REAL NOT NULL);
CREATE TABLE sources (path TEXT PRIMARY KEY, stamp TEXT NOT NULL);
"""
_ADVICE = """
-- wording is the user's later one, if any. rank is its place in the order that the user has set.
ALTER TABLE rules ADD COLUMN wording TEXT NOT NULL DEFAULT '';
ALTER TABLE rules ADD COLUMN rank INTEGER;

CREATE TABLE replies (
    seq INTEGER PRIMARY KEY,
    origin INTEGER NOT NULL REFERENCES origins,
    session TEXT NOT NULL,
    host TEXT NOT NULL,
    exchange TEXT NOT NULL,
    turn_at REAL NOT NULL,
    at REAL NOT NULL,
    occasion TEXT NOT NULL,
    paths TEXT NOT NULL,
    to_subagent INTEGER NOT NULL,
    size INTEGER NOT NULL,
    seconds REAL NOT NULL
);
CREATE INDEX replies_by_session ON replies (session, turn_at, origin, at);
CREATE INDEX replies_by_time ON replies (at);
CREATE INDEX exchanges_by_session_end ON exchanges (session, origin, kind, ended_at);
-- People are shown an item's seq, and a mute goes by it, so none is given twice.
CREATE TABLE items (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    reply INTEGER NOT NULL REFERENCES replies ON DELETE CASCADE,
    followed INTEGER NOT NULL,
    source TEXT NOT NULL,
    root TEXT NOT NULL,
    subject TEXT NOT NULL,
    place TEXT NOT NULL,
    chance REAL,
    size INTEGER NOT NULL,
    commits TEXT NOT NULL,
    why TEXT NOT NULL,
    heading TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX items_by_reply ON items (reply);
-- By these, an erasure finds the items that have its words.
CREATE TABLE quotes (
    id TEXT NOT NULL,
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    PRIMARY KEY (id, item)
) WITHOUT ROWID;
CREATE INDEX quotes_by_item ON quotes (item);
CREATE TABLE mutes (
    seq INTEGER PRIMARY KEY,
    origin INTEGER NOT NULL REFERENCES origins,
    source TEXT NOT NULL,
    subject TEXT NOT NULL,
    place TEXT NOT NULL,
    at REAL NOT NULL
);
"""
_ROOTS = """
-- Where it was last seen. The exchanges of a folder without git name no worktree.
ALTER TABLE origins ADD COLUMN root TEXT NOT NULL DEFAULT '';
"""
MIGRATIONS = (_FIRST_SCHEMA, _ADVICE, _ROOTS)
"""Append only."""


class Captured(SQLite):
    def _connect(self) -> apsw.Connection:
        connection = super()._connect()
        # A host waits for each write. This way one still survives any process being killed.
        connection.pragma("synchronous", "NORMAL")
        return connection


def path_of(settings: Settings) -> Path | None:
    if (store := settings.own_db) == ":memory:":
        return None
    if "://" not in store:
        return Path(f"{Path(store).expanduser().absolute()}.capture")
    # Without the password, which may change.
    server = store.partition("://")[2].partition("?")[0].rpartition("@")[2].rstrip("/")
    return settings.data_dir / f"{zlib.crc32(server.encode()):08x}.capture"


def open_file(path: Path, key: str | None) -> Captured:
    db = Captured(path, key)
    if key and path.is_file() and not db.is_readable():
        db = Captured(path, None)
    try:
        _migrate(db)
    except BaseException as error:
        db.close()
        if isinstance(error.__cause__, apsw.NotADBError | apsw.CorruptError):
            raise StoreError(
                f"{path} is damaged or under another key, so nothing is captured. Delete it; "
                "'forelore learn' reads the sessions that your hosts still have."
            ) from error
        raise
    return db


def check_alone(settings: Settings) -> None:
    if (path := path_of(settings)) and path.is_file():
        with closing(open_either(path, settings.db_key)) as db:
            if not db.key and db.is_readable():
                try:
                    db.check_alone()
                finally:
                    db.use_wal()


def encrypt(settings: Settings) -> bool:
    """Put a file that is in clear under the key. False if there is none such."""
    if not ((path := path_of(settings)) and path.is_file() and (key := settings.db_key)):
        return False
    with closing(open_either(path, key)) as db:
        if db.key or not db.is_readable():
            return False
        try:
            db.encrypt(key, wal=True)
        finally:
            db.use_wal()
    atomic.remove(atomic.leftovers(path))
    return True


def _migrate(db: Captured) -> None:
    if db.value("PRAGMA user_version") == len(MIGRATIONS):
        return
    db.use_wal()
    with db.write():
        if (found := db.value("PRAGMA user_version")) > len(MIGRATIONS):
            raise UnavailableError(
                f"{db.path} has format {found}, and this Forelore reads up to {len(MIGRATIONS)}. "
                "It was left untouched. Run: forelore update"
            )
        for step in MIGRATIONS[found:]:
            db.create(step)
        db.run(f"PRAGMA user_version = {len(MIGRATIONS)}")
