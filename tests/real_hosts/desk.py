"""A developer's machine in small: a new home, a project, and a network that holds only a model."""

import subprocess
import sys
import time

from tests.real_hosts.model import Model
from tests.real_hosts.network import Network


class Desk:
    def __init__(self, folder, hosts):
        self.home, self.project, self.scratch = folder / "home", folder / "shop", folder / "tmp"
        for made in (self.home, self.project, self.scratch):
            made.mkdir()
        self.packages = hosts / "npm/node_modules"
        self.variables = {
            "HOME": self.home,
            "TMPDIR": self.scratch,
            "PATH": f"{hosts}/node/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "DO_NOT_TRACK": "1",
            "ORT_DISABLE_TELEMETRY": "1",
        }
        self.network = Network()
        self.model = Model(self.network.listener)

    def inside(self, command, variables=None):
        return self.network.inside(command, self.variables | (variables or {}))

    def run(self, *command, stdin=""):
        done = subprocess.run(
            self.inside(command),
            cwd=self.project,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=60,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def forelore(self, *arguments, stdin=""):
        return self.run(sys.executable, "-m", "forelore", *arguments, stdin=stdin)

    def close(self):
        self.model.close()
        self.network.close()


def eventually(condition, seconds=30):
    """Whether the condition came true in time."""
    end = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > end:
            return False
        time.sleep(0.05)
    return True
