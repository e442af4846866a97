"""Warm recall in large stores, on SQLite or PostgreSQL, and the MCP server's memory."""

import asyncio
import os
import random
import statistics
import struct
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from benchmarks import recall_data as data
from benchmarks.recall_cache import prepared
from benchmarks.recall_store import insert_all
from forelore import MemoryService
from forelore.access.place import Place
from forelore.access.scope import read_view
from forelore.search.ranker import Search
from forelore.store import meta, workspaces
from forelore.store.schema import INDEX_TABLES, PER_MEMORY

DISTINCT = 100_000


def timed(call: Callable[[str], object], texts: Iterable[str]) -> tuple[float, float, float]:
    """The median and 95th percentile of wall time, and the median CPU time, in milliseconds."""
    wall, cpu = [], []
    for text in texts:
        began, used = time.perf_counter(), time.process_time()
        call(text)
        wall.append(1e3 * (time.perf_counter() - began))
        cpu.append(1e3 * (time.process_time() - used))
    return statistics.median(wall), sorted(wall)[len(wall) * 95 // 100], statistics.median(cpu)


def show(label: str, times: tuple[float, float, float]) -> None:
    load = f", load {os.getloadavg()[0]:.1f}" if hasattr(os, "getloadavg") else ""
    print("{:<44} median {:.1f} ms, p95 {:.1f} ms, CPU {:.1f} ms{}".format(label, *times, load))


def questions(docs: Path, count: int) -> list[str]:
    asked = sorted(question.text for question in data.python_faq(docs).questions)
    return random.Random(0).sample(asked, min(count, len(asked)))


def fill(service: MemoryService, size: int, docs: Path, cache: Path) -> None:
    """Past 100,000, texts and vectors repeat."""
    count = service._ctx.db.value("SELECT COUNT(*) FROM memories")
    if count < min(size, DISTINCT):
        notes = data.sentences(min(size, DISTINCT), docs)[count:]
        made = prepared(service._ctx, [note.text for note in notes], cache)
        insert_all(service, "large", zip(notes, made, strict=True))
    for copy in range(max(count // DISTINCT, 1), size // DISTINCT):
        repeat(service, copy)


def copy_to_postgres(source: MemoryService, target: MemoryService) -> None:
    """In bulk, with every fiftieth memory moved to the workspace `small`."""
    import psycopg

    def sent(name: str, value: object) -> object:
        if name == "sentence":
            halves = np.frombuffer(value, "<f2")
            return struct.pack(">HH", len(halves), 0) + halves.astype(">f2").tobytes()
        return value.split() if name == "terms" else value

    types = {"INTEGER": "int8", "TEXT": "text", "BLOB": "bytea", "DOUBLE PRECISION": "float8"}
    with psycopg.connect(target._ctx.settings.db) as connection:
        for table in ("workspaces", "memories", *INDEX_TABLES):
            described = source._ctx.db.rows("SELECT name, type FROM pragma_table_info(?)", (table,))
            columns = {name: types.get(kind, "text[]") for name, kind in described}
            columns |= {"rowid": "int8"} if table == "passage_terms" else {}
            names = ", ".join(columns)
            with connection.cursor().copy(f"COPY {table} ({names}) FROM STDIN BINARY") as copy:
                copy.set_types(list(columns.values()))
                for row in source._ctx.db.rows(f"SELECT {names} FROM {table}"):
                    copy.write_row(list(map(sent, columns, row)))
    small = workspaces.ensure(target._ctx.db, "small").id
    target._ctx.db.run("UPDATE memories SET workspace_id = ? WHERE seq % 50 = 0", (small,))
    meta.advance(target._ctx.db, "changes", at_least=meta.counter(source._ctx.db))
    target._ctx.db.run("VACUUM ANALYZE")


def repeat(service: MemoryService, copy: int) -> None:
    """Add the first 100,000 memories again, in sessions of their own. For SQLite only."""
    db, shift, last = service._ctx.db, copy * DISTINCT, (DISTINCT + 1) * PER_MEMORY
    moved = {"seq": f"seq + {shift}", "memory_seq": f"memory_seq + {shift}"}
    moved |= {name: f"{name} + {shift * PER_MEMORY}" for name in ("id", "passage", "rowid")}
    renamed = moved | {name: f"{name} || '.{copy}'" for name in ("id", "session_id")}
    with db.write():
        for table, changes, where in (
            ("memories", renamed, f"seq <= {DISTINCT}"),
            ("passages", moved, f"id < {last}"),
            ("signs", moved, f"passage < {last}"),
            ("vectors", moved, f"passage < {last}"),
            ("passage_terms", moved, f"rowid < {last}"),
        ):
            names = db.column("SELECT name FROM pragma_table_info(?)", (table,))
            names += ["rowid"] * (table == "passage_terms")
            values = ", ".join(changes.get(name, name) for name in names)
            into = f"{table} ({', '.join(names)})"
            db.run(f"INSERT INTO {into} SELECT {values} FROM {table} WHERE {where}")
        meta.advance(db, "memories", at_least=shift + DISTINCT)


def recall_times(
    service: MemoryService, workspace: str | None, asked: list[str], label: str
) -> None:
    began = time.perf_counter()
    service.recall("warm up", workspace=workspace)
    first = time.perf_counter() - began
    show(label, timed(lambda text: service.recall(text, workspace=workspace, k=10), asked))
    print(f"{'':<44} the first, which loads the index: {first:.2f} s")


def agreement(service: MemoryService, asked: list[str], size: int) -> None:
    """Against the same scoring of every passage."""
    view, shares, seconds = read_view(service._ctx, Place()), [], []
    for text in asked:
        search = Search(service._ctx, text, view)
        began = time.perf_counter()
        truth = {hit.seq for hit in search.run(view, 10, depth=2 * size).hits}
        seconds.append(time.perf_counter() - began)
        if truth:
            shares.append(len(truth & {hit.seq for hit in search.run(view, 10).hits}) / len(truth))
    print(
        f"{'':<44} {statistics.mean(shares):.1%} of the exhaustive top ten on {len(shares)} "
        f"questions; an exhaustive search takes {statistics.median(seconds):.1f} s"
    )


def server_memory(path: Path, asked: list[str]) -> None:
    """Through the official client. The resident size is read from /proc."""
    from mcp import Client, StdioServerParameters

    home = str(path.with_suffix(".home"))
    env = os.environ | {"FORELORE_DB": str(path), "FORELORE_HOME": home}
    server = StdioServerParameters(command=sys.executable, args=["-m", "forelore", "mcp"], env=env)

    async def run() -> None:
        began, first = time.perf_counter(), 0.0
        async with Client(server) as client:
            for text in asked:
                reply = await client.call_tool(
                    "recall_context", {"query": text, "workspace": "large"}
                )
                if reply.is_error:
                    sys.exit(f"recall_context failed: {reply.content}")
                first = first or time.perf_counter() - began
            tasks = Path("/proc/self/task").glob("*/children")
            (child,) = {pid for task in tasks for pid in task.read_text().split()}
            lines = Path(f"/proc/{child}/status").read_text().splitlines()
            status = dict(line.split(":", 1) for line in lines)
        now, peak = (int(status[name].split()[0]) * 1024 / 1e6 for name in ("VmRSS", "VmHWM"))
        print(f"MCP server, 10,000 memories: {now:.0f} MB resident (peak {peak:.0f} MB)")
        print(f"MCP server, first recall: {first:.2f} s after spawning")

    asyncio.run(run())
