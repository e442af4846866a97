"""Fifty clients, a proxy, two servers and one PostgreSQL: python -m benchmarks.team [SIZE ...]

It needs Linux, HAProxy and Python's documentation, and starts its database with scripts/postgres.
Each client is Forelore's own, with a token for one workspace. A call that fails is counted, and
the benchmark does not repeat it.
"""

import argparse
import itertools
import json
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.request import Request, urlopen

import numpy as np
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
        home = tempfile.mkdtemp(dir=os.environ["FORELORE_HOME"])
        settings = Settings({"DB": url, "API_TOKEN": token, "HOME": home})
        self.service = MemoryService(Context(settings))
        self.asked, self.texts = asked, texts
        self.chance = random.Random(token)
        self.acknowledged = {}
        self.session = self.service.start_session(workspace, force_new=True)["session_id"]

    def call(self, due):
        """Its time counts from when it was due, so a client that falls behind hides nothing."""
        kind, error = "write" if self.chance.random() < WRITES else "recall", ""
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

    def work(self, over, rate):
        """Calls come at random moments at this rate or, without one, back to back."""
        due, calls = time.monotonic(), []
        while True:
            due = due + self.chance.expovariate(rate) if rate else time.monotonic()
            if over.wait(due - time.monotonic()):
                return calls
            calls.append(self.call(due))


class Server:
    def __init__(self, stack, url):
        self.stack, self.url, self.port = stack, url, free_port()
        self.start()

    def start(self):
        command = [sys.executable, "-m", "forelore", "serve", "--port", str(self.port)]
        env = os.environ | {"FORELORE_DB": self.url}
        self.began, self.process = time.monotonic(), started(self.stack, command, env)

    def wait(self, path):
        """The seconds from its start until it says yes there."""
        while self.process.poll() is None:
            with suppress(OSError), urlopen(f"http://127.0.0.1:{self.port}{path}"):
                return time.monotonic() - self.began
            time.sleep(0.1)
        sys.exit("A server has stopped.")

    def kill(self):
        self.process.kill()
        self.process.wait()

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
    """All clients' calls for so long, or until what happens meanwhile is over, and their time."""
    began, over = time.monotonic(), threading.Event()
    with ThreadPoolExecutor(len(clients)) as pool:
        working = [pool.submit(client.work, over, rate / len(clients)) for client in clients]
        try:
            meanwhile()
            time.sleep(max(began + seconds - time.monotonic(), 0))
        finally:
            over.set()
        calls = [call for one in working for call in one.result()]
    return calls, time.monotonic() - began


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


def processor_seconds(servers):
    """Of the servers, of the clients and of the whole machine."""
    own = (Path(f"/proc/{one.process.pid}/stat").read_text().split()[13:15] for one in servers)
    user, nice, system = Path("/proc/stat").read_text().split()[1:4]
    ticks = [sum(map(int, itertools.chain(*own))), int(user) + int(nice) + int(system)]
    served, machine = np.array(ticks) / os.sysconf("SC_CLK_TCK")
    return np.array([served, time.process_time(), machine])


def restart(server, workspace):
    """Kill it without warning, and start it again."""
    time.sleep(3)
    server.kill()
    server.start()
    up = server.wait("/health")
    # By REST, since Forelore's own client would give up on a large workspace that is loading.
    asked = json.dumps({"query": "How do I read a file?", "workspace": workspace}).encode()
    headers = {"Authorization": f"Bearer {os.environ['FORELORE_API_TOKEN']}"}
    urlopen(Request(f"http://127.0.0.1:{server.port}/v1/recall", asked, headers)).close()
    first, warm = time.monotonic() - server.began, server.wait("/warm")
    print(
        f"Restarted: up in {up:.1f} s, a recall in {workspace} in {first:.1f}, warm in {warm:.1f}"
    )
    time.sleep(3)


def crash():
    time.sleep(2)
    postgres("crash")
    time.sleep(4)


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
    print("Seconds until both are warm:", round(max(one.wait("/warm") for one in servers)))
    addresses = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
    started(stack, ["haproxy", "-q", "-f", HERE / "team.cfg"], os.environ | addresses)
    time.sleep(1)
    asked, clients = questions(recall_data.PYTHON_DOCS, 1000), []
    for _, name in zip(range(CLIENTS), itertools.cycle(names)):
        token = owner.create_token(f"dev-{os.urandom(6).hex()}", workspaces=[name])["token"]
        clients.append(Client(f"http://{addresses['PROXY']}", token, name, asked, texts))
    together(clients, seconds / 3)

    show("alone", *alone(clients, seconds))
    before = processor_seconds(servers)
    most = show("back to back", *(busy := together(clients, seconds)))
    used = (processor_seconds(servers) - before) * 1e3 / len(busy[0])
    print("Processor ms a call: servers {:.1f}, clients {:.1f}, machine {:.1f}".format(*used))
    for share in SHARES:
        show(f"offered {share * most:.1f}/s", *together(clients, seconds, share * most))
    print("MB of each server, now and at most:", *(server.megabytes() for server in servers))
    calls = together(clients, seconds, most / 4, lambda: restart(servers[0], names[-1]))
    show(f"killed, offered {most / 4:.1f}/s", *calls)
    # Now every client has a call under way, and half of those die with the server.
    calls = together(clients, 8, meanwhile=lambda: (time.sleep(4), servers[1].kill()))
    show("killed, back to back", *calls)
    calls = together(clients, 0, most / 4, crash)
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
