"""A network namespace with loopback alone. No host is ever started outside one."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

# A socket stays in the namespace where it was made, so the tests' process can serve on these.
_HOLDER = """
import socket, subprocess
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
tests, listeners = socket.socket(fileno=0), [socket.create_server(("127.0.0.1", 0)) for _ in "ab"]
socket.send_fds(tests, [b"."], [one.fileno() for one in listeners])
tests.recv(1)
"""


class Network:
    """The namespace has no name, so it goes with its last process."""

    def __init__(self):
        self._line, theirs = socket.socketpair()
        with theirs:
            command = ["unshare", "--net", sys.executable, "-c", _HOLDER]
            self._holder = subprocess.Popen(command, stdin=theirs)
        _, descriptors, _, _ = socket.recv_fds(self._line, 1, 2)
        assert descriptors, "could not make a network namespace, which takes root and iproute2"
        self.listener, self.spare = (socket.socket(fileno=one) for one in descriptors)
        self._path = Path(f"/proc/{self._holder.pid}/ns/net")
        self._identity = self._path.readlink()
        assert self._identity != Path("/proc/self/ns/net").readlink()

    def inside(self, command, variables):
        """The command line that runs `command` in here, with no variables but these."""
        assignments = [f"{name}={value}" for name, value in variables.items()]
        return ["nsenter", f"--net={self._path}", "env", "-i", *assignments, *map(str, command)]

    def processes(self):
        """`{id: command line}` of all that was started in here and still runs."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (folder / "ns/net").readlink() == self._identity:
                    found[int(folder.name)] = (folder / "cmdline").read_text().replace("\0", " ")
        del found[self._holder.pid]
        return found

    def end_processes(self):
        while running := self.processes():
            for process in running:
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)

    def close(self):
        self.end_processes()
        self.spare.close()
        self._line.close()
        self._holder.wait()
