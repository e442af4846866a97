"""Fifty clients, a proxy, two servers and one PostgreSQL: python -m benchmarks.team [SIZE ...]

It needs Linux, HAProxy and Python's documentation, and starts its database with scripts/postgres.
Each client is Forelore's own, with a token for one workspace. A call that fails is counted, and
the benchmark does not repeat it.
"""

import argparse
import itertools
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import psycopg

from benchmarks import recall_data, team_store
from benchmarks.recall_speed import DISTINCT, questions
from forelore import ForeloreError, MemoryService
from forelore.context import Context
from forelore.settings import Settings
from forelore.store import meta

HERE = Path(__file__).parent
PORT = os.environ.get("FORELORE_POSTGRES_PORT", "54331")
CLUSTER = f"postgresql://forelore@127.0.0.1:{PORT}"
OPTIONS = "-c fsync=on -c shared_buffers=4GB -c max_wal_size=8GB"
CLIENTS, WRITES = 50, 0.2
SHARES = (0.25, 0.5, 0.75)
"""The loads that are offered, as shares of the most that the machine carried."""


class Call(NamedTuple):
    kind: str
    seconds: float
    error: str


class Client:
    def __init__(self, url, token, workspace, asked, texts):
        self.service = MemoryService(Context(Settings({"DB": url, "API_TOKEN": token})))
        self.asked, self.texts = asked, texts
        self.chance = random.Random(token)
        self.acknowledged = {}
        self.session = self.service.start_session(workspace, force_new=True)["session_id"]

    def call(self, due, writes=WRITES):
        """Its time counts from when it was due, so a client that falls behind hides nothing."""
        time.sleep(max(due - time.monotonic(), 0))
        kind, error = "write" if self.chance.random() < writes else "recall", ""
        try:
            if kind == "write":
                self._write()
            else:
                self.recall()
        except ForeloreError as failure:
            error = str(failure)
        return Call(kind, time.monotonic() - due, error)

    def recall(self):
        found = self.service.recall(self.chance.choice(self.asked), session_id=self.session)
        if found["degraded_mode"]:
            raise ForeloreError(found["degraded_reason"])

    def _write(self):
        mark = f"(job {self.chance.randrange(10**12)})"
        written = self.service.remember(
            f"{self.chance.choice(self.texts)} {mark}",
            session_id=self.session,
            repo="repo0",
            redact_secrets=True,
        )
        if written["stored"]:
            self.acknowledged[mark] = written["id"]

    def work(self, seconds, rate):
        """Calls come at random moments at this rate or, without one, back to back."""
        due, calls = time.monotonic(), []
        end = due + seconds
        while (due := due + self.chance.expovariate(rate) if rate else time.monotonic()) < end:
            calls.append(self.call(due))
        return calls


class Server:
    def __init__(self, stack, url):
        self.stack, self.url, self.port = stack, url, free_port()
        self.start()

    def start(self):
        command = [sys.executable, "-m", "forelore", "serve", "--port", str(self.port)]
        env = os.environ | {"FORELORE_DB": self.url}
        self.process = started(self.stack, command, env)

    def wait(self, workspace):
        """Until it has answered a recall there."""
        with MemoryService.create(f"http://127.0.0.1:{self.port}") as service:
            while self.process.poll() is None:
                with suppress(ForeloreError):
                    return service.recall("warm up", workspace=workspace)
                time.sleep(0.05)
        sys.exit("A server has stopped.")

    def megabytes(self):
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        status = dict(line.split(":", 1) for line in lines)
        return [round(int(status[name].split()[0]) * 1024 / 1e6) for name in ("VmRSS", "VmHWM")]


def started(stack, command, env):
    process = stack.enter_context(subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL))
    stack.callback(process.kill)
    return process


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def postgres(action):
    env = os.environ | {"FORELORE_POSTGRES_PORT": PORT, "FORELORE_POSTGRES_OPTIONS": OPTIONS}
    subprocess.run(
        [HERE.parent / "scripts/postgres", action], env=env, capture_output=True, check=True
    )


def database(size, spread, texts, cache):
    """One that an earlier run has kept is used again. It gets its name once it is whole."""
    name = f"team_{size}_{spread}"
    with psycopg.connect(f"{CLUSTER}/postgres", autocommit=True) as admin:
        if not admin.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
            admin.execute("DROP DATABASE IF EXISTS loading")
            admin.execute("CREATE DATABASE loading")
            team_store.load(f"{CLUSTER}/loading", size, spread, texts, cache)
            admin.execute(f"ALTER DATABASE loading RENAME TO {name}")
    return f"{CLUSTER}/{name}"


def together(clients, seconds, rate=0.0, meanwhile=lambda: None):
    """All clients' calls, and the seconds until the last was answered."""
    began = time.monotonic()
    with ThreadPoolExecutor(len(clients)) as pool:
        working = [pool.submit(client.work, seconds, rate / len(clients)) for client in clients]
        meanwhile()
        calls = [call for one in working for call in one.result()]
    return calls, max(time.monotonic() - began, seconds)


def alone(clients, seconds):
    """One call at a time, by each client in turn, so that the same workspaces are asked."""
    began, turns, calls = time.monotonic(), itertools.cycle(clients), []
    while time.monotonic() < began + seconds:
        calls.append(next(turns).call(time.monotonic()))
    return calls, time.monotonic() - began


def show(label, calls, seconds):
    """Returns the calls that were answered in a second."""
    errors = Counter(call.error for call in calls if call.error)
    rate = (len(calls) - errors.total()) / seconds
    line = f"{label:<26}{len(calls):>6} calls {rate:6.1f}/s"
    for kind in ("recall", "write"):
        times = sorted(1e3 * call.seconds for call in calls if call.kind == kind) or [0]
        line += (
            f"  {kind} {statistics.median(times):5.0f} ms, p99 {times[len(times) * 99 // 100]:5.0f}"
        )
    print(f"{line}  errors {errors.total()}", flush=True)
    for error, count in errors.most_common(3):
        print(f"    {count} times: {error}")
    return rate


def kill_in_turn(servers, workspace, seconds, waits):
    """Without warning. One is killed only once the other answers again."""
    end = time.monotonic() + seconds
    for server in itertools.cycle(servers):
        time.sleep(seconds / 6)
        if time.monotonic() > end - seconds / 6:
            return
        server.process.kill()
        server.process.wait()
        began = time.monotonic()
        server.start()
        server.wait(workspace)
        waits.append(time.monotonic() - began)


def verify(owner, clients, last_seq):
    texts = owner._ctx.db.rows("SELECT content, id FROM memories WHERE seq > ?", (last_seq,))
    stored = [(text[text.rindex("(job ") :], memory_id) for text, memory_id in texts]
    acknowledged = {pair for client in clients for pair in client.acknowledged.items()}
    lost, doubled = len(acknowledged - set(stored)), len(stored) - len(dict(stored))
    chains = owner.verify_receipts()
    print(f"{len(acknowledged):,} acknowledged writes: {lost} lost, {doubled} doubled")
    print(f"{chains['count']:,} receipts: {'valid' if chains['valid'] else chains['errors']}")
    return not lost and not doubled and chains["valid"]


def measure(stack, url, spread, texts, seconds):
    owner = stack.enter_context(MemoryService.create(url, embed_model=""))
    last_seq = meta.counter(owner._ctx.db, "memories")
    servers, names = [Server(stack, url) for _ in range(2)], list(team_store.shares(spread))
    ports = {"PROXY": free_port(), "ONE": servers[0].port, "TWO": servers[1].port}
    for server, name in itertools.product(servers, names):
        server.wait(name)
    addresses = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
    started(stack, ["haproxy", "-q", "-f", HERE / "team.cfg"], os.environ | addresses)
    time.sleep(1)
    asked, clients = questions(recall_data.PYTHON_DOCS, 1000), []
    for _, name in zip(range(CLIENTS), itertools.cycle(names)):
        token = owner.create_token(f"dev-{os.urandom(6).hex()}", workspaces=[name])["token"]
        clients.append(Client(f"http://{addresses['PROXY']}", token, name, asked, texts))
    together(clients, seconds / 3)

    show("alone", *alone(clients, seconds))
    most = show("back to back", *together(clients, seconds))
    for share in SHARES:
        show(f"offered {share * most:.1f}/s", *together(clients, seconds, share * most))
    print("MB of each server, now and at most:", *(server.megabytes() for server in servers))
    waits = []
    calls = together(
        clients, 2 * seconds, most / 4, lambda: kill_in_turn(servers, names[0], 2 * seconds, waits)
    )
    show(f"killed, offered {most / 4:.1f}/s", *calls)
    print("Seconds from each restart to a recall:", *(f"{wait:.1f}" for wait in waits))
    # Now every client has a call under way, and half of those die with the server.
    calls = together(clients, 8, meanwhile=lambda: (time.sleep(4), servers[0].process.kill()))
    show("killed, back to back", *calls)
    calls = together(clients, 8, most / 4, lambda: (time.sleep(2), postgres("crash")))
    show("PostgreSQL crashed", *calls)
    return verify(owner, clients, last_seq)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--workspaces", type=int, default=20)
    parser.add_argument("--seconds", type=int, default=30, help="of each load; 0 only loads")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "vectors.db"))
    parser.add_argument("--keep", action="store_true", help="leave PostgreSQL for the next run")
    options, is_sound = parser.parse_args(), True
    texts = [note.text for note in recall_data.sentences(DISTINCT + 5_000)]
    with ExitStack() as outer:
        home = outer.enter_context(tempfile.TemporaryDirectory())
        os.environ.update(FORELORE_HOME=home, FORELORE_API_TOKEN=os.urandom(16).hex())
        try:
            psycopg.connect(f"{CLUSTER}/postgres").close()
        except psycopg.OperationalError:
            postgres("start")
        if not options.keep:
            outer.callback(postgres, "stop")
        for size in options.sizes:
            url = database(size, options.workspaces, texts[:DISTINCT], options.cache)
            print(f"\n{size:,} memories in {options.workspaces} workspaces", flush=True)
            if options.seconds:
                with ExitStack() as stack:
                    new = texts[DISTINCT:]
                    is_sound &= measure(stack, url, options.workspaces, new, options.seconds)
    sys.exit(not is_sound)


if __name__ == "__main__":
    main()
