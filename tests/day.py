"""An ordinary day, run inside a new network namespace. It prints what tried to leave.

Every address is routed to the namespace's own loopback, where each packet is seen, whichever
process or native library sent it.
"""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tests.dashboard.test_serving import started
from tests.hosts.sessions import Session
from tests.hosts.test_relay import serving
from tests.support import run_cli

OWN_ADDRESS = "192.0.2.1"
_IPV4, _IPV6, _ALL, _SO_RCVBUFFORCE = 0x0800, 0x86DD, 3, 33


def listen():
    assert [name for _, name in socket.if_nameindex() if name[:2] in ("et", "en", "wl")] == []
    for words in (
        "link set lo up",
        f"address add {OWN_ADDRESS} dev lo",
        "route add default dev lo",
    ):
        subprocess.run(["ip", *words.split()], check=True)
    packets = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(_ALL))
    packets.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, 200_000_000)
    packets.setblocking(False)
    return packets


def leaving(packets):
    found = set()
    with suppress(BlockingIOError):
        while True:
            data, (_, kind, *_) = packets.recvfrom(128)
            if kind == _IPV4:
                local, protocol, rest = data[16] == 127, data[9], data[(data[0] & 15) * 4 :]
            elif kind == _IPV6:
                local, protocol, rest = int.from_bytes(data[24:40]) == 1, data[6], data[40:]
            else:
                continue
            if protocol in (socket.IPPROTO_TCP, socket.IPPROTO_UDP):
                if int.from_bytes(rest[2:4]) == 53:
                    found.add("a name")
                elif not local:
                    found.add("an address")
    return sorted(found)


def live(root):
    def forelore(*arguments):
        done = run_cli(*arguments, cwd=root)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    for command in ("init", "connect claude --yes"):
        forelore(*command.split())
    with ThreadPoolExecutor() as beside:
        # The watch sees every process alike, so what needs no order goes on at once.
        others = [beside.submit(forelore, *words) for words in (("learn", "--yes"), ("doctor",))]
        work(root)
        others.append(recalled := beside.submit(forelore, "recall", "staging"))
        assert "wiped" in Session(root, "alone", spawn=True).start()
        with started("dashboard", "--port", "0", cwd=root) as client:
            assert client.get("/").status_code == 200
            assert not client.post("/v1/recall", json={"query": "staging"}).json()["degraded_mode"]
    assert all(one.result() for one in others) and "wiped" in recalled.result()


def work(root):
    with serving(root) as server:
        assert "Saved" in server.call("remember", content="The staging database is wiped nightly.")
        assert "text search only" not in server.call("recall_context", query="staging")
        agent = Session(root, spawn=True)
        agent.start(), agent.prompt("Why are prices kept in cents?")
        assert "schema.sql" in agent.edit("price.py")
        agent.stop()


if __name__ == "__main__":
    os.environ.update(FORELORE_HOOK_SECONDS="60", RES_OPTIONS="timeout:1 attempts:1")
    # Importing the helpers has switched telemetry off here. Each process must do that itself.
    for name in [name for name in os.environ if "TELEMETRY" in name]:
        del os.environ[name]
    with listen() as packets:
        live(Path(sys.argv[1]))
        day = leaving(packets)
        # The watch must be able to fail. Neither of these gets past the namespace.
        for host in ("name.invalid", OWN_ADDRESS):
            with suppress(OSError):
                socket.create_connection((host, 9), timeout=1)
        print(json.dumps({"day": day, "trial": leaving(packets)}))
