"""Filling stores for the benchmarks: through `remember`, or in bulk from cached embeddings."""

import time
from collections.abc import Iterable
from itertools import islice

from benchmarks.recall_data import Collection, Note
from forelore import MemoryService
from forelore.memory import drafts
from forelore.models.counters import count_tokens
from forelore.search import index
from forelore.store import memories, workspaces
from forelore.text import new_id


def remember_all(service: MemoryService, collection: Collection) -> list[str]:
    """Store each note as a user would, and return their ids."""
    ids, sessions = [], {"": None}
    for note in collection.notes:
        if note.session not in sessions:
            started = service.start_session(collection.name, force_new=True)
            sessions[note.session] = started["session_id"]
        written = service.remember(
            note.text,
            workspace=collection.name,
            mtype="episodic" if note.session else "semantic",
            scope="workspace",
            session_id=sessions[note.session],
            valid_from=note.when,
            redact_secrets=True,
        )
        ids.append(written["id"])
    return ids


def insert_all(
    service: MemoryService, workspace: str, notes: Iterable[tuple[Note, index.Prepared]]
) -> list[int]:
    """Add rows without guards, conflict checks or receipts, and return their `seq`s."""
    db, seqs, notes = service._ctx.db, [], iter(notes)
    template = drafts.check(service._ctx, {"content": "text", "scope": "workspace"}).values
    now = time.time()
    while batch := list(islice(notes, 5_000)):
        with db.write():
            workspace_id = workspaces.ensure(db, workspace).id
            for note, prepared in batch:
                values = template | {
                    "id": new_id("mem"),
                    "workspace_id": workspace_id,
                    "session_id": f"{workspace} {note.session}" if note.session else None,
                    "mtype": "episodic" if note.session else "semantic",
                    "content": note.text,
                    "content_key": drafts.content_key(note.text),
                    "tokens": count_tokens(note.text),
                    "valid_from": note.when or now,
                    "author": "benchmark",
                    "clocks": {},
                    "access_count": 0,
                    "last_access": now,
                    "ingested_at": now,
                }
                seqs.append(memories.insert(db, values))
                index.add(service._ctx, seqs[-1], prepared)
    return seqs
