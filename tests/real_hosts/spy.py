"""Stands in for `forelore hook HOST`, to keep each event as it was when the hook ran."""

import json
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

from forelore import adapters
from forelore.adapters.adapter import Origin
from forelore.hosts import relay

NOTICE = "A line for the user."


def connect(host):
    host.prepare()
    host.desk.forelore("connect", host.name, "--yes")
    for name in host.desk.run("grep", "-rlF", sys.executable, host.desk.home).splitlines():
        entries = Path(name).read_text("utf-8")
        Path(name).write_text(re.sub(r"-m\W+forelore\W+hook", __file__, entries), "utf-8")
    host.approve()


def events(desk):
    lines = (desk.home / "events").read_text().split()
    return [pickle.loads(bytes.fromhex(line)) for line in lines]


if __name__ == "__main__":
    adapter, payload = adapters.load(sys.argv[1]), sys.stdin.buffer.read()
    event = adapter.parse(json.loads(payload), Origin(os.environ, relay.ancestors()))
    with (Path.home() / "events").open("a") as kept:
        print(pickle.dumps(event).hex(), file=kept)
    hook = [sys.executable, "-P", "-m", "forelore", "hook", *sys.argv[1:]]
    reply = json.loads(subprocess.run(hook, input=payload, capture_output=True).stdout or "{}")
    reply |= adapter.notice(event, NOTICE) if event.prompt else {}
    sys.stdout.write(json.dumps(reply) if reply else "")
