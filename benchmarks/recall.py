"""Every figure about recall, each beside its baseline.

python -m benchmarks.recall LOCOMO.json.gz [--engraphis PYTHON] [--postgres URL] [--only PART ...]

Stores and embeddings stay in --work, and large stores on the PostgreSQL server, for the next run.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import recall_data as data
from benchmarks import recall_fit as fit
from benchmarks import recall_quality as quality
from benchmarks import recall_speed as speed
from forelore import MemoryService


def postgres_store(url: str, name: str, *, fresh: bool = False) -> MemoryService:
    import psycopg

    with psycopg.connect(url, autocommit=True) as admin:
        if fresh:
            admin.execute(f"DROP DATABASE IF EXISTS {name}")
        if not admin.execute("SELECT 1 FROM pg_database WHERE datname = %s", (name,)).fetchone():
            admin.execute(f"CREATE DATABASE {name}")
    return MemoryService.create(f"{url.rpartition('/')[0]}/{name}")


def ranking(options: argparse.Namespace) -> None:
    services = {
        "Forelore": MemoryService.create(":memory:"),
        "Forelore without a model": MemoryService.create(":memory:", embed_model=""),
    }
    on_both = dict(services)
    if options.postgres:
        on_both["Forelore on PostgreSQL"] = postgres_store(options.postgres, "recall", fresh=True)
    locomo, faq = data.locomo(options.locomo), [data.python_faq(options.docs)]
    quality.compare("LoCoMo recall@10", locomo, quality.recall_at_10, on_both, options.cache)
    quality.compare("Python FAQ hit@5", faq, quality.hit_at_5, services, options.cache)


def answers(options: argparse.Namespace) -> None:
    quality.abstention("Cases that the weights were fitted on", data.cases("answers-fit"))
    blind = quality.answer_cases(Path(__file__).with_name("recall_cases") / "answers-blind.jsonl")
    quality.abstention("Cases by an author who had not seen the product", blind)
    quality.abstention("Cases written after the fit", data.cases("answers-new"))
    quality.abstention("Held-out cases", data.cases("answers-held-out"))
    quality.abstention("Held-out cases, without a model", data.cases("answers-held-out"), "")
    if options.answers:
        quality.abstention(options.answers.name, quality.answer_cases(options.answers))


def ablations(options: argparse.Namespace) -> None:
    fit.report("words", fit.harvest(options.locomo, options.docs, options.cache)["words"])


def peer(options: argparse.Namespace) -> None:
    talks = data.locomo(options.locomo)
    turns = [(n.text, f"{talk.name} {n.session}", n.when) for talk in talks for n in talk.notes]
    given = {
        "turns": turns[:2_000],
        "facts": [note.text for note in data.projects("answers-fit")[0].notes],
        "questions": [question.text for talk in talks[:3] for question in talk.questions][::48],
    }
    products = {"engraphis.service": options.engraphis, "forelore": sys.executable}
    print("\nAt 2,000 memories: median wall time (CPU time) in ms")
    for module, python in products.items():
        if not python:
            continue
        with tempfile.TemporaryDirectory(dir=options.work) as folder:
            script = Path(__file__).with_name("recall_peer.py")
            done = subprocess.run(
                [python, "-P", script, module, Path(folder, "store.db")],
                input=json.dumps(given),
                stdout=subprocess.PIPE,
                encoding="utf-8",
                # Forelore embeds on one thread, and more only slow PyTorch down on short texts.
                env=os.environ | {"OMP_NUM_THREADS": "1"},
                check=True,
            )
        times = json.loads(done.stdout.splitlines()[-1])
        listed = (f"{kind} {wall:,.1f} ({cpu:,.1f})" for kind, (wall, cpu) in times.items())
        print(f"  {module.partition('.')[0]:<12}{'   '.join(listed)}", flush=True)


def scale(options: argparse.Namespace) -> None:
    asked = speed.questions(options.docs, 120)
    for size in options.sizes:
        with MemoryService.create(options.work / f"{size}.db") as service:
            speed.fill(service, size, options.docs, options.cache)
            speed.recall_times(service, "large", asked, f"SQLite, {size:,} memories")
            if size <= speed.DISTINCT:
                speed.agreement(service, asked[: options.exhaustive], size)


def team(options: argparse.Namespace) -> None:
    if options.postgres:
        asked = speed.questions(options.docs, 120)
        with postgres_store(options.postgres, "recall_100000") as service:
            if not service._ctx.db.value("SELECT COUNT(*) FROM memories"):
                with MemoryService.create(options.work / "100000.db") as source:
                    speed.fill(source, 100_000, options.docs, options.cache)
                    speed.copy_to_postgres(source, service)
            speed.recall_times(service, None, asked, "PostgreSQL, 100,000 memories")
            speed.recall_times(service, "small", asked, "PostgreSQL, a workspace with 2% of them")


def server(options: argparse.Namespace) -> None:
    path = options.work / "10000.db"
    with MemoryService.create(path) as service:
        speed.fill(service, 10_000, options.docs, options.cache)
    speed.server_memory(path, speed.questions(options.docs, 120))


PARTS = {part.__name__: part for part in (ranking, answers, ablations, peer, scale, team, server)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--docs", type=Path, default=data.PYTHON_DOCS)
    parser.add_argument("--answers", type=Path, help="more cases: memory, answerable, unanswerable")
    parser.add_argument("--engraphis", metavar="PYTHON", help="a Python that has it installed")
    parser.add_argument("--postgres", metavar="URL", help="a server on which to make databases")
    parser.add_argument("--sizes", nargs="+", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--exhaustive", type=int, default=40, help="questions to check that way")
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "forelore-recall"))
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    options.cache = options.work / "vectors.db"
    for name in options.only:
        PARTS[name](options)


if __name__ == "__main__":
    main()
