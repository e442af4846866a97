"""The cost of syncing 100 changes, by the store's size: python -m benchmarks.sync [SIZE ...]

Both devices hold the same memories, which are short and without vectors. The baseline is a whole
export, which is what syncing by snapshot would write each time.

With `year` in place of the sizes: the cost of joining after 250 working days of hourly syncs, each
with one new memory and five changed ones. The baseline is the same year without compaction.
"""

import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from forelore import MemoryService
from forelore.access.place import Place
from forelore.memory.intake import Write
from forelore.sync import compaction

ROUNDS = 5
SYNCS_A_YEAR = 250 * 8


def write(service, numbers):
    drafts = [{"content": f"Job {n} wrote shard {n % 97}.", "mtype": "episodic"} for n in numbers]
    Write(drafts, Place("w"), embed=False).answer(service._ctx)


def timed(action):
    started = time.perf_counter()
    result = action()
    return 1000 * (time.perf_counter() - started), result


def measure(root, size):
    os.environ["FORELORE_HOME"] = str(root)
    one, other = (MemoryService.create(root / f"{name}.db", embed_model="") for name in "ab")
    for start in range(0, size, 1000):
        write(one, range(start, start + 1000))
    key = one.sync_init(str(root / "shared"), workspace="w")["key"]
    joining, _ = timed(lambda: other.sync_join(str(root / "shared"), key))
    sends, receipts = [], []
    for start in range(size, size + 100 * ROUNDS, 100):
        write(one, range(start, start + 100))
        sends.append(timed(one.sync)[0])
        took, result = timed(other.sync)
        assert result["folders"][0]["received"] == 100
        receipts.append(took)
    snapshot, _ = timed(lambda: one.export(str(root / "all.jsonl")))
    send, receive = map(statistics.median, (sends, receipts))
    print(f"{size:>9,}{send:>9.0f}{receive:>9.0f}{snapshot:>14.0f}{joining:>12.0f}", flush=True)


def year(root, label):
    os.environ["FORELORE_HOME"] = str(root)
    one, shared = MemoryService.create(root / "one.db", embed_model=""), root / "shared"
    key = one.sync_init(str(shared), workspace="w")["key"]
    chance, ids, sends = random.Random(0), [], []
    for number in range(SYNCS_A_YEAR):
        draft = {"content": f"Job {number} wrote shard {number % 97}.", "mtype": "episodic"}
        with one._ctx.db.write():
            ids.append(Write([draft], Place("w"), embed=False).answer(one._ctx)[0]["id"])
            for memory_id in chance.choices(ids, k=5):
                one.update_memory(memory_id, importance=chance.random())
        sends.append(timed(one.sync)[0])
    joins = []
    for number in range(3):
        with MemoryService.create(root / f"{number}.db", embed_model="") as late:
            joins.append(timed(lambda late=late: late.sync_join(str(shared), key))[0])
            assert late.stats()["memories"] == SYNCS_A_YEAR
    sizes = [path.stat().st_size for path in shared.rglob("*.sync")]
    join, send = statistics.median(joins), statistics.median(sends[-100:])
    figures = f"{len(sizes):>7,}{sum(sizes) / 1000:>8,.0f}{join:>11,.0f}{send:>16.0f}"
    print(f"{label:<12}{figures}", flush=True)


def main():
    if sys.argv[1:] == ["year"]:
        print("              files      kB  join (ms)  last syncs (ms)")
        for label, loose in (("compacted", compaction.LOOSE_FILES), ("uncompacted", 10**9)):
            with (
                tempfile.TemporaryDirectory() as folder,
                mock.patch.object(compaction, "LOOSE_FILES", loose),
            ):
                year(Path(folder), label)
        return
    print(" memories     send  receive  whole export  first join  (ms)")
    for size in map(int, sys.argv[1:] or (1_000, 100_000)):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), size)


if __name__ == "__main__":
    main()
