"""A team's store on PostgreSQL, loaded in bulk with the rows that `remember` would have written."""

import json
import os
import random
import struct
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import psycopg

from benchmarks.recall_cache import prepared
from benchmarks.recall_speed import DISTINCT
from forelore import MemoryService
from forelore.access import receipts
from forelore.memory import drafts
from forelore.models.counters import count_tokens
from forelore.store import memories, meta, repos, workspaces
from forelore.store.schema import INDEX_TABLES, PER_MEMORY
from forelore.text import id_at

REPOS = 10
_TABLES = ("memories", *INDEX_TABLES, "audit", "receipts")
_BATCH = 20_000
_YEAR = 365 * 86_400


def shares(count: int) -> dict[str, float]:
    """The nth workspace has an nth of the first one's memories."""
    total = sum(1 / rank for rank in range(1, count + 1))
    return {f"team{rank}": 1 / rank / total for rank in range(1, count + 1)}


def load(url: str, size: int, spread: int, texts: Sequence[str], cache: Path) -> None:
    """Each pass through the texts goes to another repository, where they are new."""
    with MemoryService.create(url) as service, psycopg.connect(url) as connection:
        db = service._ctx.db
        made = list(prepared(service._ctx, texts[: min(size, DISTINCT)], cache))
        connection.execute("SET maintenance_work_mem = '1GB'")
        # Building an index at the end is many times quicker than keeping it up.
        indexes = connection.execute(
            "SELECT indexname, indexdef FROM pg_indexes WHERE tablename = ANY(%s)"
            " AND indexdef NOT LIKE 'CREATE UNIQUE%%'",
            [list(_TABLES)],
        ).fetchall()
        for name, _ in indexes:
            connection.execute(f"DROP INDEX {name}")
        connection.commit()
        heads: dict[str, tuple[int, str]] = {}
        for batch in _rows(service, size, spread, list(zip(texts, made, strict=False)), heads):
            for table, rows in batch.items():
                _copy(connection, table, rows)
        for _, definition in indexes:
            connection.execute(definition)
        connection.commit()
        db.run_many("INSERT INTO receipt_chains VALUES (?, ?, ?)", [(w, *heads[w]) for w in heads])
        for counter in ("memories", "changes"):
            meta.advance(db, counter, at_least=size)
        meta.tick(db)
        db.run("VACUUM ANALYZE")
        db.run("CHECKPOINT")


def _rows(service, size, spread, texts, heads) -> Iterator[dict[str, list[dict]]]:
    """As written over a year, with the workspaces taking turns at random."""
    ctx, sizes = service._ctx, shares(spread)
    ids = [workspaces.ensure(ctx.db, name).id for name in sizes]
    repo_ids = [repos.ensure(ctx.db, f"repo{number}").id for number in range(REPOS)]
    template = drafts.check(ctx, {"content": "text", "scope": "repo"}).values
    homes = random.Random(0).choices(ids, list(sizes.values()), k=size)
    identity, now = meta.identity(ctx.db), time.time()
    own = [
        {"content": text, "content_key": drafts.content_key(text), "tokens": count_tokens(text)}
        for text, _ in texts
    ]
    for start in range(0, size, _BATCH):
        batch: dict[str, list[dict]] = {table: [] for table in _TABLES}
        for at in range(start, min(start + _BATCH, size)):
            seq, home, moment = at + 1, homes[at], now - _YEAR * (size - at) / size
            copy, place = divmod(at, len(texts))
            row = template | own[place] | {"seq": seq, "changed": seq, "access_count": 0}
            row |= dict.fromkeys(("valid_from", "ingested_at", "last_access"), moment)
            row |= {"id": _id("mem", moment), "workspace_id": home, "repo_id": repo_ids[copy]}
            clock = f"{int(moment * 1e6):017d}-{identity}"
            row |= {"author": ctx.caller.name, "clocks": {memories.WRITTEN: clock}}
            batch["memories"].append(memories._encoded(row))
            _index(batch, seq, texts[place][1])
            _receipt(ctx, batch, row, heads)
        yield batch


def _index(batch, seq, made) -> None:
    pairs = zip(made.passages, made.vectors, strict=True)
    for number, (passage, vectors) in enumerate(pairs, seq * PER_MEMORY):
        described = passage._asdict() | {"id": number, "memory_seq": seq}
        batch["passage_terms"].append({"rowid": number, "terms": described.pop("terms").split()})
        batch["passages"].append(described)
        key, halves = (
            {"passage": number, "space": made.space},
            np.frombuffer(vectors.sentence, "<f2"),
        )
        batch["signs"].append(key | {"bits": vectors.bits, "changed": 0})
        sentence = struct.pack(">HH", len(halves), 0) + halves.astype(">f2").tobytes()
        batch["vectors"].append(key | {"sentence": sentence, "words": vectors.words})


def _receipt(ctx, batch, row, heads) -> None:
    home, moment = row["workspace_id"], row["ingested_at"]
    entry = {"id": _id("aud", moment), "workspace_id": home, "ts": moment, "detail": ""}
    batch["audit"].append(
        entry | {"actor": row["author"], "action": "remember", "target": row["id"]}
    )
    payload = receipts._payload(ctx, "remember", home, row["repo_id"], [row["id"]], "add")
    length, head = heads.get(home, (0, ""))
    payload |= {"id": _id("rcpt", moment), "ts_ms": int(moment * 1000), "prev_hash": head}
    text = json.dumps(payload, sort_keys=True, separators=(",", ":"))
    heads[home] = length + 1, receipts.digest(text)
    receipt = {"workspace_id": home, "sequence": length + 1, "id": payload["id"], "payload": text}
    batch["receipts"].append(receipt | {"hash": heads[home][1]})


def _id(prefix: str, moment: float) -> str:
    return id_at(prefix, moment, os.urandom(10))


def _copy(connection: psycopg.Connection, table: str, rows: list[dict]) -> None:
    names = ", ".join(rows[0])
    columns = connection.execute(f"SELECT {names} FROM {table} LIMIT 0").description
    with connection.cursor().copy(f"COPY {table} ({names}) FROM STDIN BINARY") as copy:
        copy.set_types(["bytea" if one.name == "sentence" else one.type_code for one in columns])
        for row in rows:
            copy.write_row(list(row.values()))
