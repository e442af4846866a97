"""The search index's tables. All of them can be rebuilt from `memories`.

A passage's id is its memory's `seq` times `PER_MEMORY`, plus its place in that memory.
`signs` is apart from `vectors` so that a process can read all of it quickly.
"""

from forelore.store.database import Store

PER_MEMORY = 1024

_SHARED = """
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
_SQLITE = """
CREATE VIRTUAL TABLE passage_terms USING fts5 (
    terms, detail = none, columnsize = 0, tokenize = "ascii tokenchars '-_./:@''>+#'"
);
INSERT INTO passage_terms (passage_terms, rank) VALUES ('secure-delete', 1);
"""
_POSTGRESQL = """
CREATE TABLE passage_terms (rowid INTEGER PRIMARY KEY, terms text[] COLLATE "C" NOT NULL);
CREATE INDEX passages_by_term ON passage_terms USING gin (terms) WITH (fastupdate = off);
ALTER TABLE vectors SET (toast_tuple_target = 8160);
"""

TABLES = ("passages", "passage_terms", "signs", "vectors")


def create(db: Store) -> None:
    if db.engine == "sqlite":
        db.create(_SHARED.format(vector="BLOB") + _SQLITE)
    else:
        db.run("CREATE EXTENSION IF NOT EXISTS vector")
        db.create(_SHARED.format(vector="halfvec") + _POSTGRESQL)
