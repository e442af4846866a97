"""What the child processes of `test_processes` run."""

import itertools

from forelore import MemoryService

with MemoryService.create(embed_model="") as warm:
    warm.remember("All that a write needs is loaded once, before the children are forked.")


def write_one(target):
    MemoryService.create(target, embed_model="").remember("Everyone writes this.")


def write_twenty(target, writer, ready):
    service = MemoryService.create(target, embed_model="")
    ready.wait()
    write_one(target)
    for number in range(20):
        service.remember(f"Writer {writer} finished job {number}.", mtype="episodic")


def write_until_killed(target, run, sender):
    service = MemoryService.create(target, embed_model="")
    for number in itertools.count():
        sender.send(service.remember(f"Run {run} finished job {number}.", mtype="episodic")["id"])
