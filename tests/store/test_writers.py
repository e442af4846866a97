"""On PostgreSQL, writers in different workspaces work at once, and nobody misses what they did."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from forelore import BusyError, MemoryService
from forelore.access import receipts
from forelore.access.place import Place
from forelore.access.scope import at_place
from forelore.search.mirror import serve_many
from forelore.store import meta, workspaces
from tests.support import with_token

pytestmark = pytest.mark.parametrize("store", ["postgresql"], indirect=True)
COUNTED = ("memories", "links", "sessions", "events")


class Held:
    """A write that stays open, in a thread of its own, until it is ended."""

    def __init__(self, store, workspace):
        ctx, self._thread = store._ctx, ThreadPoolExecutor(1)
        self._write = ctx.db.write(workspace and at_place(ctx, Place(workspace)))
        self.do(self._write.__enter__)

    def do(self, call, *args, **options):
        return self._thread.submit(call, *args, **options).result()

    def end(self, *, commit=True):
        error = (None, None, None) if commit else (KeyError, KeyError(), None)
        self.do(self._write.__exit__, *error)
        self._thread.shutdown()


@contextmanager
def held(store, workspace):
    write = Held(store, workspace)
    try:
        yield write
    finally:
        write.end()


def waiting(store, count=1):
    """Returns once so many writers wait for a lock."""
    sql = (
        "SELECT COUNT(*) FROM pg_locks l JOIN pg_database d ON d.oid = l.database"
        " WHERE NOT granted AND datname = current_database()"
    )
    deadline = time.monotonic() + 10
    while store._ctx.db.value(sql) < count:
        assert time.monotonic() < deadline, "Nobody waits."
        time.sleep(0.005)


def test_an_open_write_holds_up_its_own_workspace_and_no_other(store):
    first, other = (store.remember("A note.", workspace=w, repo="api")["id"] for w in "ab")
    dev = with_token(store, store.create_token("dev", workspaces=["b"])["token"])
    with ThreadPoolExecutor() as pool:
        with held(store, "a") as write:
            write.do(store.remember, "The pool size is 8.", workspace="a", repo="api")
            # Any of these that waited would fail in the end, as busy.
            session = dev.start_session(repo="api")["session_id"]
            new = dev.remember("The pool size is 8.", session_id=session)["id"]
            dev.pin(new), dev.link(new, other), dev.update_memory(new, title="Pool")
            dev.recall("pool", workspace="b", reinforce=True)
            dev.retire(other), dev.undo(other), dev.promote(other, "workspace")
            dev.correct(new, "The pool size is 9."), dev.record_event("deploy", "Done.")
            dev.end_session(session, summary="Sized the pool.")
            assert dev.verify_receipts(workspace="b")["valid"]
            later = pool.submit(store.remember, "The pool size is 9.", workspace="a", repo="api")
            pinned = pool.submit(store.pin, first)
            waiting(store, 2)
        # It was judged before the first was committed, and is compared with it all the same.
        assert later.result()["op"] == "invalidate" and pinned.result()["pinned"]
    assert store.verify_receipts()["valid"]


def test_work_on_the_whole_store_is_alone(store):
    note = store.remember("A note.", workspace="a")["id"]
    store.remember("A note.", workspace="b"), store.remember("A note.", workspace="c")
    jobs = (
        lambda: store.move_memories([note], "b", dry_run=False),
        lambda: store.merge_workspaces("b", "a"),
        lambda: store.remember("A note in a new repository.", workspace="a", repo="new"),
        lambda: store.secure_erase(note, confirmed=True),
    )
    with ThreadPoolExecutor() as pool:
        for job in jobs:
            with held(store, "c"):
                done = pool.submit(job)
                waiting(store)
            done.result()
    with held(store, None), pytest.raises(BusyError):
        store._ctx.db.write(at_place(store._ctx, Place("c")), wait=False).__enter__()


def test_a_write_follows_a_memory_that_is_moved_while_it_waits(store):
    note = store.remember("A note.", workspace="a")["id"]
    with ThreadPoolExecutor() as pool:
        with held(store, None) as write:
            write.do(store.move_memories, [note], "b", dry_run=False)
            pinned = pool.submit(store.pin, note)
            waiting(store)
        receipt = pinned.result()["receipt"]
    assert store.receipt_log(workspace="b")["entries"][0]["id"] == receipt["id"]


def test_a_write_in_one_workspace_cannot_chain_a_receipt_in_another(store):
    store.remember("A note.", workspace="a"), store.remember("A note.", workspace="b")
    ctx = store._ctx
    with pytest.raises(BusyError), ctx.db.write(at_place(ctx, Place("a"))):
        receipts.record(ctx, "pin", workspaces.named(ctx.db, "b").id)


@pytest.mark.parametrize("seed", [1, 2])
def test_catching_up_by_the_counter_misses_no_late_commit(store, seed):
    chance, db = random.Random(seed), store._ctx.db
    live = {name: {store.remember("widget", workspace=name)["id"]} for name in "abc"}
    writes, known, since = {}, set(), 0

    def rows(after):
        found = (
            db.column(f"SELECT t::text FROM {t} t WHERE changed > ?", [after]) for t in COUNTED
        )
        return set().union(*found)

    def change(name, step, ids):
        action = chance.random()
        if action < 0.6 or len(ids) < 2:
            ids.add(store.remember(f"widget n{step}", workspace=name, mtype="episodic")["id"])
        elif action < 0.75:
            ids.remove(store.retire(chance.choice(sorted(ids)))["id"])
        else:
            store.link(*chance.sample(sorted(ids), 2))
            store.record_event("step", str(step), workspace=name)
            store.start_session(name, force_new=True)

    with MemoryService.create(store._ctx.settings.db) as reader:
        if seed % 2:
            serve_many(reader._ctx)
        for step in range(36):
            if (name := chance.choice("abc")) in writes and chance.random() < 0.6:
                (write, ids), commit = writes.pop(name), chance.random() < 0.8
                write.end(commit=commit)
                live[name] = ids if commit else live[name]
            else:
                write, ids = writes[name] = writes.get(name) or (Held(store, name), {*live[name]})
                write.do(change, name, step, ids)
            with db.snapshot():
                known |= rows(since)
                since = meta.counter(db)
                assert rows(0) <= known and not rows(since)
            asked = chance.choice([name, None])
            found = reader.recall("widget", workspace=asked, k=200, record_receipt=False)
            expected = live[name] if asked else set().union(*live.values())
            assert {memory["id"] for memory in found["memories"]} == expected
    for write, _ in writes.values():
        write.end()
    assert store.verify_receipts()["valid"]


def test_writers_and_movers_at_full_speed_neither_deadlock_nor_break_a_chain(store):
    notes = [store.remember("A note.", workspace=name)["id"] for name in "abc"]
    start = threading.Barrier(5)

    def work(number):
        chance = random.Random(number)
        start.wait()
        for step in range(8):
            name, note = chance.choice("abc"), chance.choice(notes)
            store.remember(f"Writer {number} did job {step}.", workspace=name, mtype="episodic")
            store.recall("job", workspace=name, k=1, reinforce=True)
            if number:
                store.pin(note)
            else:
                store.move_memories([note], name, dry_run=False)

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(work, range(5)))
    counts = store._ctx.db.column("SELECT changed FROM memories")
    assert len(set(counts)) == 43 and max(counts) <= meta.counter(store._ctx.db)
    assert store.verify_receipts()["valid"]
    assert store._ctx.db.value("SELECT COUNT(*) FROM deliveries") == 40
