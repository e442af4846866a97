"""The tables as the first format made them. `migrations` has what was changed since.

`changed` is the store's change counter at a row's last change: caches and sync catch up by it.
`clock` is a hybrid logical clock, which orders changes made on different devices.
"""

from forelore.store.database import Store

PER_MEMORY = 1024
"""A passage's id is its memory's `seq` times this, plus its place in that memory."""

INDEX_TABLES = ("passages", "passage_terms", "signs", "vectors")
# Each other table of the latest format with its key, in an order that satisfies their references.
TABLES = {
    "meta": "name",
    "counters": "name",
    "workspaces": "id",
    "repos": "id",
    "repo_remotes": "holder, url",
    "checkouts": "holder, machine, git_dir",
    "routes": "holder, repo_id",
    "sessions": "id",
    "memories": "seq",
    "endings": "memory_id, clock",
    "anchors": "memory_id, path, symbol",
    "reversals": "receipt_id, memory_id",
    "links": "a, b, relation",
    "tombstones": "id",
    "events": "id",
    "audit": "id",
    "receipt_chains": "workspace_id",
    "receipts": "workspace_id, sequence",
    "deliveries": "receipt_id",
    "spool": "id",
    "proposals": "id",
    "import_sources": "workspace_id, id",
    "tokens": "id",
}

SCHEMA = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL);

CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    description TEXT NOT NULL DEFAULT '',
    created_at DOUBLE PRECISION NOT NULL
);

-- workspace_id is the saved mapping.
CREATE TABLE repos (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    workspace_id TEXT REFERENCES workspaces ON DELETE SET NULL,
    created_at DOUBLE PRECISION NOT NULL
);
CREATE TABLE repo_remotes (url TEXT PRIMARY KEY, repo_id TEXT NOT NULL REFERENCES repos);
-- known_commit recognises a checkout that has moved.
CREATE TABLE checkouts (
    machine TEXT NOT NULL,
    git_dir TEXT NOT NULL,
    repo_id TEXT NOT NULL REFERENCES repos,
    root TEXT NOT NULL,
    remote TEXT NOT NULL,
    known_commit TEXT NOT NULL,
    seen_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (machine, git_dir)
);

-- host_key names the agent host's own session; files are those that it edited.
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    repo_id TEXT REFERENCES repos,
    agent TEXT NOT NULL,
    author TEXT NOT NULL,
    goal TEXT NOT NULL,
    host_key TEXT NOT NULL DEFAULT '',
    started_at DOUBLE PRECISION NOT NULL,
    active_at DOUBLE PRECISION NOT NULL,
    ended_at DOUBLE PRECISION,
    summary TEXT NOT NULL DEFAULT '',
    outcome TEXT NOT NULL DEFAULT '',
    open_threads TEXT NOT NULL DEFAULT '[]',
    files TEXT NOT NULL DEFAULT '[]',
    clock TEXT NOT NULL,
    changed INTEGER NOT NULL
);
CREATE INDEX sessions_by_place ON sessions (workspace_id, repo_id, active_at);
CREATE INDEX sessions_by_change ON sessions (changed);

-- valid_to repeats the latest ending. clocks has an entry for each field changed since the write.
CREATE TABLE memories (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    repo_id TEXT REFERENCES repos,
    session_id TEXT,
    scope TEXT NOT NULL,
    mtype TEXT NOT NULL,
    review_state TEXT NOT NULL,
    valid_from DOUBLE PRECISION NOT NULL,
    valid_to DOUBLE PRECISION,
    valid_to_recorded_at DOUBLE PRECISION,
    ingested_at DOUBLE PRECISION NOT NULL,
    changed INTEGER NOT NULL,
    document TEXT NOT NULL,
    position INTEGER NOT NULL,
    importance DOUBLE PRECISION NOT NULL,
    pinned INTEGER NOT NULL,
    sensitivity TEXT NOT NULL,
    stability DOUBLE PRECISION NOT NULL,
    access_count INTEGER NOT NULL,
    last_access DOUBLE PRECISION NOT NULL,
    tokens INTEGER NOT NULL,
    content_key TEXT NOT NULL,
    subject_key TEXT NOT NULL,
    claim_kind TEXT NOT NULL,
    source TEXT NOT NULL,
    author TEXT NOT NULL,
    kind TEXT NOT NULL,
    citation TEXT NOT NULL,
    review_reason TEXT NOT NULL,
    clocks TEXT NOT NULL,
    title TEXT NOT NULL,
    keywords TEXT NOT NULL,
    exact_value TEXT NOT NULL,
    metadata TEXT NOT NULL,
    content TEXT NOT NULL
);
CREATE INDEX memories_by_change ON memories (changed);
CREATE INDEX memories_by_content ON memories (content_key);
CREATE INDEX memories_by_time ON memories
    (workspace_id, valid_from, seq, valid_to, review_state, scope, repo_id, session_id, mtype);
CREATE INDEX memories_by_subject ON memories (subject_key);
CREATE INDEX memories_by_session ON memories (session_id) WHERE session_id IS NOT NULL;
CREATE INDEX memories_by_document ON memories (document, position) WHERE document <> '';
CREATE INDEX memories_in_review ON memories
    (workspace_id, valid_from, seq, valid_to, review_state, scope, repo_id, session_id, mtype)
    WHERE review_state <> 'approved';
CREATE INDEX memories_pinned ON memories (workspace_id, importance, valid_from) WHERE pinned = 1;
CREATE INDEX memories_important ON memories (workspace_id, importance, valid_from)
    WHERE importance > 0;

-- Each time the end of a memory's validity was learned. A null valid_to takes an ending back.
CREATE TABLE endings (
    memory_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    clock TEXT NOT NULL,
    valid_to DOUBLE PRECISION,
    recorded_at DOUBLE PRECISION NOT NULL,
    cause TEXT NOT NULL,
    successor TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (memory_id, clock)
);

CREATE TABLE anchors (
    memory_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    path TEXT NOT NULL,
    symbol TEXT NOT NULL,
    baseline TEXT NOT NULL,
    PRIMARY KEY (memory_id, path, symbol)
);
CREATE INDEX anchors_by_path ON anchors (path);

-- No foreign keys: in sync a link may arrive before its memories.
CREATE TABLE links (
    a TEXT NOT NULL,
    b TEXT NOT NULL,
    relation TEXT NOT NULL,
    layer TEXT NOT NULL,
    reason TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    removed_at DOUBLE PRECISION,
    clock TEXT NOT NULL,
    changed INTEGER NOT NULL,
    PRIMARY KEY (a, b, relation)
);
CREATE INDEX links_by_target ON links (b);
CREATE INDEX links_by_change ON links (changed);
CREATE INDEX links_in_conflict ON links (created_at)
    WHERE relation = 'conflicts' AND removed_at IS NULL;

CREATE TABLE tombstones (
    id TEXT PRIMARY KEY,
    memory_seq INTEGER,
    workspace_id TEXT NOT NULL,
    erased_at DOUBLE PRECISION NOT NULL,
    changed INTEGER NOT NULL
);
CREATE INDEX tombstones_by_change ON tombstones (changed);

CREATE TABLE events (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    repo_id TEXT REFERENCES repos,
    session_id TEXT,
    kind TEXT NOT NULL,
    content TEXT NOT NULL,
    author TEXT NOT NULL,
    ts DOUBLE PRECISION NOT NULL,
    changed INTEGER NOT NULL
);
CREATE INDEX events_by_change ON events (changed);

CREATE TABLE audit (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    ts DOUBLE PRECISION NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    target TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX audit_by_time ON audit (workspace_id, ts);
CREATE INDEX audit_by_target ON audit (target);

-- A chain outlives its workspace, so that the deletion has a receipt too.
CREATE TABLE receipt_chains (
    workspace_id TEXT PRIMARY KEY,
    length INTEGER NOT NULL,
    head TEXT NOT NULL
);
CREATE TABLE receipts (
    workspace_id TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    id TEXT NOT NULL UNIQUE,
    payload TEXT NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (workspace_id, sequence)
);
-- Which receipts are deliveries of context, for adding them up.
CREATE TABLE deliveries (
    receipt_id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    repo_id TEXT,
    ts DOUBLE PRECISION NOT NULL
);
CREATE INDEX deliveries_by_time ON deliveries (workspace_id, ts);
CREATE TABLE spool (id TEXT PRIMARY KEY, entry TEXT NOT NULL);

CREATE TABLE proposals (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    kind TEXT NOT NULL,
    memory_ids TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    settled INTEGER NOT NULL
);

-- How to run an import again. What it holds is known from the memories' `document`.
CREATE TABLE import_sources (
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    label TEXT NOT NULL,
    machine TEXT NOT NULL,
    root TEXT NOT NULL,
    options TEXT NOT NULL,
    state TEXT NOT NULL,
    updated_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (workspace_id, id)
);

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    hash TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL,
    workspace_ids TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    revoked_at DOUBLE PRECISION
);
"""


# All of the search index can be rebuilt from `memories`. `signs` is apart from `vectors` so that a
# process can read all of it quickly.
_INDEX = """
CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    memory_seq INTEGER NOT NULL,
    start INTEGER NOT NULL,
    stop INTEGER NOT NULL,
    length INTEGER NOT NULL,
    traits INTEGER NOT NULL,
    subject INTEGER NOT NULL
);
CREATE INDEX passages_by_memory ON passages (memory_seq);

-- changed is 0 for a vector that was written with its memory.
CREATE TABLE signs (
    passage INTEGER NOT NULL,
    space TEXT NOT NULL,
    bits BLOB NOT NULL,
    changed INTEGER NOT NULL,
    PRIMARY KEY (passage, space)
) WITHOUT ROWID;
CREATE INDEX signs_by_change ON signs (changed) WHERE changed > 0;

CREATE TABLE vectors (
    passage INTEGER NOT NULL,
    space TEXT NOT NULL,
    sentence {vector} NOT NULL,
    words BLOB NOT NULL,
    PRIMARY KEY (passage, space)
);
"""
# Terms arrive ready made, so the tokenizer must only split at spaces.
_INDEX_ON_SQLITE = """
CREATE VIRTUAL TABLE passage_terms USING fts5 (
    terms, detail = none, columnsize = 0, tokenize = "ascii tokenchars '-_./:@''>+#'"
);
INSERT INTO passage_terms (passage_terms, rank) VALUES ('secure-delete', 1);
"""
_INDEX_ON_POSTGRESQL = """
CREATE TABLE passage_terms (rowid INTEGER PRIMARY KEY, terms text[] COLLATE "C" NOT NULL);
CREATE INDEX passages_by_term ON passage_terms USING gin (terms) WITH (fastupdate = off);
ALTER TABLE vectors SET (toast_tuple_target = 8160);
"""


def create(db: Store) -> None:
    db.make_ready()
    db.create(SCHEMA)
    if db.engine == "sqlite":
        db.create(_INDEX.format(vector="BLOB") + _INDEX_ON_SQLITE)
    else:
        db.create(_INDEX.format(vector="halfvec") + _INDEX_ON_POSTGRESQL)
