"""Many processes on one store, some of them killed."""

import multiprocessing
import os
import random
import signal
import time

import pytest

from forelore import MemoryService, UnavailableError

# Children start from a process that has the tokenizer loaded, which is most of their cost.
processes = multiprocessing.get_context("forkserver" if os.name == "posix" else "spawn")
processes.set_forkserver_preload(["tests.store.preloaded"])


@pytest.fixture(autouse=True)
def importable_tests(request, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))


def start(function, *args):
    process = processes.Process(target=function, args=args)
    process.start()
    return process


def test_eight_writers_lose_nothing_while_another_holds_the_lock(store):
    from tests.store.preloaded import write_twenty

    # They set out together, so that all their writes contend.
    ready = processes.Barrier(9)
    with store._ctx.db.write():
        writers = [start(write_twenty, store._ctx.settings.db, n, ready) for n in range(8)]
        ready.wait(60)
        time.sleep(0.5)
    for writer in writers:
        writer.join(120)
    assert [writer.exitcode for writer in writers] == [0] * 8
    assert store.stats()["memories"] == 161
    assert store.verify_receipts() | {"head": ""} == {
        "valid": True,
        "count": 168,
        "head": "",
        "anchored": False,
        "errors": [],
    }


def test_processes_that_start_together_make_one_store(home):
    from tests.store.preloaded import write_one

    writers = [start(write_one, str(home / "new.db")) for _ in range(6)]
    for writer in writers:
        writer.join(120)
    with MemoryService.create(home / "new.db") as service:
        assert ([w.exitcode for w in writers], service.stats()["total_rows"]) == ([0] * 6, 1)


def test_fifty_kills_lose_no_acknowledged_write(service):
    from tests.store.preloaded import write_until_killed

    chance, acknowledged = random.Random(7), []
    for run in range(50):
        receiver, sender = processes.Pipe(duplex=False)
        writer = start(write_until_killed, service._ctx.settings.db, run, sender)
        sender.close()
        acknowledged.append(receiver.recv())
        time.sleep(chance.uniform(0, 0.02))
        writer.kill()
        writer.join()
        with pytest.raises((EOFError, OSError)):
            while True:
                acknowledged.append(receiver.recv())
    receipts = service.export_receipts(workspace="default")
    assert set(acknowledged) <= {entry["metadata"]["targets"][0] for entry in receipts["entries"]}
    assert receipts["verification"]["valid"]
    assert receipts["verification"]["count"] == service.stats()["total_rows"]
    assert all(service.get_memory(memory_id) for memory_id in acknowledged)
    service.close()  # The check reads a full-text index as this connection last saw it.
    assert service._ctx.db.value("PRAGMA integrity_check") == "ok"


def test_a_full_disk_gives_a_clear_error_and_an_intact_store(service):
    resource = pytest.importorskip("resource", reason="needs POSIX resource limits")
    first = service.remember("Use uv.")["id"]
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, before[1]))
    try:
        with pytest.raises(UnavailableError, match=r"full\. Nothing was changed"):
            service.remember_many(
                [f"Note {n} " + "-" * 90_000 for n in range(20)], mtype="episodic"
            )
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)
    assert [m["id"] for m in service.list_memories()["memories"]] == [first]
    assert service.remember("There is room again.")["op"] == "add"
    assert service._ctx.db.value("PRAGMA integrity_check") == "ok"
    assert service.verify_receipts()["valid"]
