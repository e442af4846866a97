"""The store's format: an append-only list of steps. Never edit one that has been released."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress

from forelore import terms
from forelore.errors import UnavailableError
from forelore.store import meta, schema, search_index
from forelore.store.database import Store, holder_of, marks
from forelore.store.sqlite import SQLite


def _first_schema(db: Store) -> None:
    schema.create(db)
    meta.new_identity(db)
    meta.put(db, "cache_key", os.urandom(32).hex())


# A holder is empty for the store's owner. `origin` is the checkout that a row was written from,
# where that is not its repository's first.
_BINDINGS = """
ALTER TABLE repos ADD COLUMN apart_from TEXT;
ALTER TABLE memories ADD COLUMN origin TEXT NOT NULL DEFAULT '';
ALTER TABLE sessions ADD COLUMN origin TEXT NOT NULL DEFAULT '';
CREATE INDEX memories_by_repo ON memories (repo_id, workspace_id);

DROP TABLE repo_remotes;
DROP TABLE checkouts;
CREATE TABLE repo_remotes (
    holder TEXT NOT NULL,
    url TEXT NOT NULL,
    repo_id TEXT NOT NULL REFERENCES repos,
    PRIMARY KEY (holder, url)
);
CREATE TABLE checkouts (
    holder TEXT NOT NULL,
    machine TEXT NOT NULL,
    git_dir TEXT NOT NULL,
    repo_id TEXT NOT NULL REFERENCES repos,
    root TEXT NOT NULL,
    remote TEXT NOT NULL,
    known_commit TEXT NOT NULL,
    seen_at DOUBLE PRECISION NOT NULL,
    since DOUBLE PRECISION NOT NULL,
    birth TEXT NOT NULL DEFAULT '',
    root_birth TEXT NOT NULL DEFAULT '',
    former_remote TEXT NOT NULL DEFAULT '',
    cloned_from TEXT,
    PRIMARY KEY (holder, machine, git_dir)
);
CREATE TABLE routes (
    holder TEXT NOT NULL,
    repo_id TEXT NOT NULL REFERENCES repos,
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    PRIMARY KEY (holder, repo_id)
);
"""


def _second_schema(db: Store) -> None:
    _give_bindings_holders(db)
    _let_tombstones_know_their_passage(db)


def _give_bindings_holders(db: Store) -> None:
    """Nobody knows who made them, so tokens get a copy for the repositories that they wrote in."""
    remotes = db.rows("SELECT repo_id, url FROM repo_remotes")
    columns = "repo_id, machine, git_dir, root, remote, known_commit, seen_at"
    checkouts = db.rows(f"SELECT {columns}, seen_at FROM checkouts")
    held = {"": set(db.column("SELECT id FROM repos"))}
    for name, listed in db.rows("SELECT name, workspace_ids FROM tokens"):
        if (ids := json.loads(listed)) is not None:
            sql = "SELECT repo_id FROM {} WHERE author = ?"
            used = db.column(f"{sql.format('memories')} UNION {sql.format('sessions')}", [name] * 2)
            held.setdefault(holder_of(ids), set()).update(used)
    db.create(_BINDINGS)
    for holder, repo_ids in held.items():
        db.run_many(
            "INSERT INTO repo_remotes (holder, repo_id, url) VALUES (?, ?, ?)",
            [(holder, *row) for row in remotes if row[0] in repo_ids],
        )
        db.run_many(
            f"INSERT INTO checkouts (holder, {columns}, since) VALUES ({marks(range(9))})",
            [(holder, *row) for row in checkouts if row[0] in repo_ids],
        )


def _let_tombstones_know_their_passage(db: Store) -> None:
    db.create(
        """
        ALTER TABLE tombstones ADD COLUMN clock TEXT NOT NULL DEFAULT '';
        ALTER TABLE tombstones ADD COLUMN copied INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE tombstones ADD COLUMN origin TEXT NOT NULL DEFAULT '';
        ALTER TABLE tombstones ADD COLUMN marks TEXT NOT NULL DEFAULT '';
        CREATE INDEX tombstones_by_origin ON tombstones (origin) WHERE origin <> '';
        CREATE INDEX endings_by_successor ON endings (successor);
        CREATE INDEX memories_secret ON memories (id) WHERE sensitivity = 'secret';
        """
    )


def _give_sessions_lines(db: Store) -> None:
    db.create(
        """
        ALTER TABLE sessions ADD COLUMN branch TEXT NOT NULL DEFAULT '';
        ALTER TABLE sessions ADD COLUMN worktree TEXT NOT NULL DEFAULT '';
        ALTER TABLE sessions ADD COLUMN package TEXT NOT NULL DEFAULT '';
        ALTER TABLE sessions ADD COLUMN closed_threads TEXT NOT NULL DEFAULT '[]';
        CREATE INDEX sessions_by_host ON sessions (host_key);
        """
    )
    # Until now a handoff took the place of the one before it, open threads and all.
    written = "summary <> '' OR outcome <> '' OR open_threads <> '[]'"
    sql = f"SELECT workspace_id, repo_id, id, open_threads FROM sessions WHERE {written}"
    places = set()
    for *place, session_id, threads in db.rows(f"{sql} ORDER BY active_at DESC, id DESC"):
        if tuple(place) in places:
            closed = list(range(len(json.loads(threads))))
            db.update("sessions", session_id, {"closed_threads": json.dumps(closed)})
        places.add(tuple(place))


def _stem_other_languages(db: Store) -> None:
    """Plain English has the terms that it had. The trait 8 marks a passage with its own stems."""
    after = -1
    while ids := db.column("SELECT id FROM passages WHERE id > ? ORDER BY id LIMIT 2000", (after,)):
        for passage, title, keywords, text in search_index.texts(db, ids):
            labels = " ".join([title, *keywords])
            stems = terms.own_stems(f"{labels} {text}")
            if stems or not (labels + text).isascii():
                indexed = terms.indexed(terms.split(text), labels, stems)
                search_index.reword(db, passage, indexed, 8 * bool(stems))
        after = ids[-1]


def _let_the_trail_outlive_workspaces(db: Store) -> None:
    """An entry may belong to no workspace, and all of them can be read in order of time."""
    db.create(
        """
        ALTER TABLE audit ALTER COLUMN workspace_id DROP NOT NULL;
        """
        if db.engine == "postgresql"
        else """
        ALTER TABLE audit RENAME TO earlier_audit;
        CREATE TABLE audit (
            id TEXT PRIMARY KEY,
            workspace_id TEXT REFERENCES workspaces ON DELETE CASCADE,
            ts DOUBLE PRECISION NOT NULL,
            actor TEXT NOT NULL,
            action TEXT NOT NULL,
            target TEXT NOT NULL,
            detail TEXT NOT NULL
        );
        INSERT INTO audit SELECT * FROM earlier_audit;
        DROP TABLE earlier_audit;
        CREATE INDEX audit_by_time ON audit (workspace_id, ts);
        CREATE INDEX audit_by_target ON audit (target);
        """
    )
    db.create("CREATE INDEX audit_by_moment ON audit (ts);")


def _keep_reversals(db: Store) -> None:
    db.create(
        """
        CREATE TABLE reversals (
            receipt_id TEXT NOT NULL,
            memory_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
            workspace_id TEXT NOT NULL,
            effect TEXT NOT NULL,
            changes TEXT NOT NULL,
            made_at DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (receipt_id, memory_id)
        );
        CREATE INDEX reversals_by_memory ON reversals (memory_id);
        CREATE INDEX reversals_by_age ON reversals (workspace_id, made_at);
        """
    )


MIGRATIONS: list[Callable[[Store], None]] = [
    _first_schema,
    _second_schema,
    _give_sessions_lines,
    _stem_other_languages,
    _let_the_trail_outlive_workspaces,
    _keep_reversals,
]


def migrate(db: Store, *, back_up: bool = True) -> None:
    found = _version(db)
    if found == len(MIGRATIONS):
        return
    if isinstance(db, SQLite):
        db.use_wal()
    with db.write():
        # Another process may have done the work while this one waited for the lock.
        found = _version(db)
        if back_up and 0 < found < len(MIGRATIONS) and isinstance(db, SQLite):
            db.back_up()
        db.create(
            "CREATE TABLE IF NOT EXISTS forelore_migrations"
            " (version INTEGER PRIMARY KEY, applied_at DOUBLE PRECISION NOT NULL);"
        )
        for version, step in enumerate(MIGRATIONS[found:], found + 1):
            step(db)
            db.insert("forelore_migrations", {"version": version, "applied_at": time.time()})


def is_outdated(db: SQLite) -> bool:
    with suppress(UnavailableError):
        return 0 < _version(db) < len(MIGRATIONS)
    return False


def _version(db: Store) -> int:
    tables = db.tables()
    if "forelore_migrations" not in tables:
        if "memories" in tables or (tables and db.engine == "sqlite"):
            raise UnavailableError(
                "That database belongs to another program and was left untouched. "
                "Give Forelore its own; 'forelore import' reads Engraphis's and Engram's."
            )
        return 0
    version: int = db.value("SELECT MAX(version) FROM forelore_migrations")
    if version > len(MIGRATIONS):
        raise UnavailableError(
            f"The store has format {version}, and this Forelore reads up to {len(MIGRATIONS)}. "
            "It was left untouched. Run: forelore update"
        )
    return version
