"""What a year of capture costs: the file's size, the hooks' time, and finding deliberate notes.

    python -m benchmarks.capture REPOSITORY [--days 365]

A day has five sessions of ten turns on one of twenty branches. A turn has a prompt of two
sentences, an answer of eight, and three files. One in ten leaves a thread open, and one in 500
states a rule. The sentences are those of Python's documentation, in order, so a session has a
subject. Hooks then run against that store and an empty one in turns, as in `benchmarks.hosts`,
with questions of the Python FAQ as prompts.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from unittest import mock

import forelore
from benchmarks import hosts
from benchmarks.agents import server
from benchmarks.impact_speed import git
from benchmarks.recall_data import cases, python_faq, sentences
from forelore.access.lines import Line
from forelore.access.place import Place
from forelore.capture import projects, vectors
from forelore.capture.recorder import Recorder
from forelore.context import Context
from forelore.git.checkout import open_checkout
from forelore.sessions.handoffs import Activity, track
from forelore.store.captured import exchanges

SESSIONS, TURNS = 5, 10
DAY = 86_400
CROWD = 10_000


def live(ctx: Context, root: Path, texts: Iterator[str], days: int, sessions: int) -> Iterator[int]:
    """Yields after each day."""
    own, rng = projects.at(ctx, Place(root=str(root)), create=True), random.Random(0)
    files, now, checkout = git(root, "ls-files").split("\n")[:600], time.time(), open_checkout(root)
    branches = [git(root, "branch", "--show-current"), *(f"work{n}" for n in range(19))]
    for day in range(days):
        for number in range(sessions):
            key, line = f"day{day}x{number}", Line(rng.choice(branches), str(root))
            recorder, at = Recorder(own, "claude", key), now - (days - day) * DAY + number * 400
            for turn in range(TURNS):
                prompt, answer = (" ".join(islice(texts, count)) for count in (2, 8))
                prompt += f" From now on, never import legacy{day}." * (rng.random() < 0.002)
                answer += f" test_case_{day}_{turn} still fails." * (rng.random() < 0.1)
                *seen, edited = rng.sample(files, 3)
                with mock.patch("time.time", return_value=(began := at + turn * 30)):
                    recorder.prompt(began, line, prompt)
                    recorder.touched(began, line, dict.fromkeys(seen, False))
                    recorder.answer(began, line, answer, {edited})
            track(ctx, checkout, Activity("claude", key, [edited], at, at, line=line))
        with mock.patch("time.time", return_value=at):
            exchanges.expire(own)
        yield day + 1


def megabytes(home: Path, name: str) -> float:
    return (home / name).stat().st_size / 1e6


@contextmanager
def at_home(home: Path) -> Iterator[None]:
    folders = {"FORELORE_HOME": str(home), "CLAUDE_CONFIG_DIR": str(home / "claude")}
    with mock.patch.dict(os.environ, folders):
        yield


class Bare(hosts.Project):
    """Connected, with no memories."""

    def __init__(self, root: Path, home: Path) -> None:
        self.root, self.home = root, home
        with at_home(home):
            self.forelore("init")
            self.connect()


def print_year(full: Bare, texts: list[str], days: int) -> None:
    print("| Day | Private file | Store |\n|---|---|---|")
    with at_home(full.home), Context() as ctx:
        for day in live(ctx, full.root, cycle(texts), days, SESSIONS):
            if day in (30, 90, 180, days):
                if day == days:  # A server makes them as it goes, and most would have expired.
                    vectors.fill(ctx, projects.every(ctx), sys.maxsize)
                ctx.close()
                sizes = (megabytes(full.home, f"forelore.db{end}") for end in (".capture", ""))
                print(f"| {day} | {' | '.join(f'{size:.1f} MB' for size in sizes)} |")


def print_hooks(both: Sequence[Bare], recent: list[str]) -> None:
    rng, root = random.Random(1), both[0].root
    names = [
        name for name in git(root, "ls-files").split("\n")[:600] if name.endswith((".py", ".ts"))
    ]
    asked = [question.text for question in python_faq().questions]
    chosen = zip(rng.sample(names, 2 * hosts.RUNS), rng.sample(asked, 2 * hosts.RUNS), strict=True)
    work = list(chosen)
    times: dict[str, dict[tuple[bool, int], list[float]]] = defaultdict(lambda: defaultdict(list))
    for warm in (True, False):
        with ExitStack() as running:
            for one in both if warm else ():
                with at_home(one.home):
                    running.enter_context(server(one.server, one.root))
            for path, question in work[warm::2]:
                for place, one in enumerate(both):
                    with at_home(one.home):
                        for step, (seconds, _) in hosts.session(one, path, question):
                            times[step][warm, place].append(seconds * 1000)
                        repeated = " ".join(recent[work.index((path, question)) * 20 :][:2])
                        one.send(f"{path} again", "SessionStart", source="startup")
                        seconds, _ = one.send(f"{path} again", "UserPromptSubmit", prompt=repeated)
                        times["A prompt that repeats a stored one"][warm, place].append(
                            seconds * 1000
                        )
    print("\n| | Empty | A year | Ratio | No server: empty | A year | Ratio |\n|" + "---|" * 7)
    for step, found in times.items():
        pairs = [[median(found[warm, place]) for place in (0, 1)] for warm in (True, False)]
        cells = (f"{empty:.0f} ms | {full:.0f} ms | {full / empty:.2f}" for empty, full in pairs)
        print(f"| {step} | {' | '.join(cells)} |")


def print_crowding(root: Path, texts: list[str]) -> None:
    """A twentieth of the exchanges hold a note's question, which is the hardest rival."""
    rows = [row for project in cases("answers-held-out").values() for row in project]
    rng = random.Random(2)
    crowd = (rng.choice(rows)[1] if rng.random() < 0.005 else text for text in cycle(texts))
    print("\n| Exchanges | The note is first | It is in the reply | Recall |\n|---|---|---|---|")
    with forelore.open(root) as memory, Context() as ctx:
        memory.remember_many([{"content": row[0], "resolve_conflicts": False} for row in rows])
        for count in (0, CROWD):
            list(live(ctx, root, crowd, count // (20 * TURNS), 20))
            vectors.fill(ctx, projects.every(ctx), sys.maxsize)
            first, held, seconds = 0, 0, []
            for fact, question, *_ in rows:
                start = time.perf_counter()
                context = memory.recall(question, token_budget=1024)["context"]
                seconds.append(time.perf_counter() - start)
                first, held = first + (fact in context.partition("\n")[0]), held + (fact in context)
            print(
                f"| {count:,} | {first} of {len(rows)} | {held} | {median(seconds) * 1000:.0f} ms |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("repository", type=Path)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--only", choices=("year", "crowding"))
    given = parser.parse_args()
    texts = [note.text for note in sentences(100_000)]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.update(CLAUDE_CODE_SESSION_ATTENDED="1", HF_HUB_OFFLINE="1")
    with tempfile.TemporaryDirectory() as name:
        folder, root = Path(name), Path(name, "project")
        git(folder, "clone", "--quiet", given.repository.resolve(), root)
        if given.only != "crowding":
            both = [Bare(root, folder / home) for home in ("empty", "year")]
            print_year(both[1], texts, given.days)
            first = (given.days - 5) * SESSIONS * TURNS * 10
            print_hooks(both, list(islice(cycle(texts), first, first + 1000)))
        if given.only != "year":
            with at_home(Bare(root, folder / "crowded").home):
                print_crowding(root, texts)
        if failures := list(folder.rglob("*.failure")):
            raise SystemExit("\n".join(path.read_text(encoding="utf-8") for path in failures))
    print(f"\nLoad average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
