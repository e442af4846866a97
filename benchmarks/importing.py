"""How fast documents are imported: python -m benchmarks.importing [--pages 1000 10000]"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from pydoc_data.topics import topics

# The least that makes the pages searchable: no passages, guards, history or receipt.
BARE_INDEX = """
import pathlib, sqlite3, sys
with sqlite3.connect(sys.argv[2]) as db:
    db.execute("CREATE VIRTUAL TABLE pages USING fts5(text)")
    db.executemany("INSERT INTO pages VALUES (?)",
                   ([path.read_text("utf-8")] for path in pathlib.Path(sys.argv[1]).rglob("*.md")))
"""


def write_pages(folder, count):
    """Pages of four sections, with prose from Python's own reference."""
    prose = [" ".join(block.split()) for text in topics.values() for block in text.split("\n\n")]
    prose, rng = [block for block in prose if 200 < len(block) < 700], random.Random(0)
    for number in range(count):
        sections = [f"## Part {n}\n\n" + "\n\n".join(rng.sample(prose, 2)) for n in range(4)]
        path = folder / f"{number // 100}" / f"page-{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n\n".join([f"# Page {number}", *sections]) + f" zq{number}x", "utf-8")
    return sum(path.stat().st_size for path in folder.rglob("*.md"))


def timed(label, home, *arguments):
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=home,
        env=os.environ | {"FORELORE_HOME": str(home), "FORELORE_DB": str(home / "forelore.db")},
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, label
    wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    megabytes = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    print(f"  {label:<16} {wall:6.1f} s  {cpu:6.1f} s CPU  {megabytes:4} MB", flush=True)


def speed(counts):
    for count in counts:
        with tempfile.TemporaryDirectory() as name:
            home, pages = Path(name), Path(name) / "pages"
            size = write_pages(pages, count)
            print(f"{count:,} pages, {size / 1e6:.1f} MB; load average {os.getloadavg()[0]:.1f}")
            command = ("-m", "forelore", "import", "documents", pages, "--yes", "--no-vectors")
            timed("import", home, *command)
            timed("again", home, *command)
            timed("bare FTS5 index", home, "-c", BARE_INDEX, pages, home / "bare.db")
            # In a process of its own: a child's peak memory starts from that of its parent.
            search = [sys.executable, "-m", "forelore", "recall", f"zq{count - 1}x"]
            own = {"FORELORE_HOME": name, "FORELORE_DB": "", "FORELORE_EMBED_MODEL": ""}
            found = subprocess.run(search, cwd=home, env=os.environ | own, capture_output=True)
            assert f"page-{count - 1}.md".encode() in found.stdout


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", nargs="+", type=int, default=[1_000, 10_000])
    given = parser.parse_args()
    speed(given.pages)
