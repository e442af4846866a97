"""Embeddings of benchmark texts, kept on disk so that a rerun need not make them again.

python -m benchmarks.recall_cache FILE [COUNT] fills the cache for the speed benchmark.
"""

import hashlib
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from benchmarks.recall_data import sentences
from forelore.context import Context
from forelore.search import index
from forelore.settings import Settings
from forelore.store.search_index import Vectors


def prepared(ctx: Context, texts: Sequence[str], cache: Path) -> Iterator[index.Prepared]:
    space = index.current_space(ctx)
    if not space:
        sys.exit(f"No model: {index.models(ctx).embedding.reason}.")
    with closing(sqlite3.connect(cache, isolation_level=None, timeout=60)) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS"
            " made (key, place, bits, sentence, words, PRIMARY KEY (key, place))"
        )
        for text in texts:
            key = hashlib.sha256(f"{space}{text}".encode()).digest()[:16]
            plain = index.prepare(ctx, "", text, [], embed=False)
            sql = "SELECT bits, sentence, words FROM made WHERE key = ? ORDER BY place"
            vectors = [Vectors(*row) for row in db.execute(sql, (key,))]
            if len(vectors) != len(plain.passages):
                vectors = list(index.prepare(ctx, "", text, []).vectors)
                rows = [(key, place, *vector) for place, vector in enumerate(vectors)]
                db.executemany("INSERT OR REPLACE INTO made VALUES (?, ?, ?, ?, ?)", rows)
            yield plain._replace(space=space, vectors=vectors)


if __name__ == "__main__":
    notes = sentences(int(sys.argv[2]) if sys.argv[2:] else 100_000)
    with Context(Settings({"DB": ":memory:"})) as context:
        made = sum(1 for _ in prepared(context, [note.text for note in notes], Path(sys.argv[1])))
    print(f"{made:,} texts are in {sys.argv[1]}")
