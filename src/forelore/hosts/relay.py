"""How a hook finds the MCP server that its host keeps running, and what the two say.

    hook:   who it is          server: whether it takes the event
    hook:   the event          server: the answer, or none if the hook is to do the work
    hook:   that the answer is out

The event is sent only once the server has agreed, so one that wakes up late repeats no work.
Every hook imports this module, so it imports only what the interpreter has built in.
"""

import marshal
import os
import stat
import sys
import zlib

from forelore.locations import PACKAGE, absolute, chosen_paths
from forelore.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket
    from typing import Any

DEADLINE = 4.0
MAX_PAYLOAD = 64_000_000
"""A payload carries the tool's result, which may be a whole file."""
if sys.platform == "win32":
    IS_POSSIBLE, FAMILY, _USER = False, 0, 0  # Python has no such sockets there.
else:
    from _socket import AF_UNIX

    IS_POSSIBLE, FAMILY, _USER = True, AF_UNIX, os.getuid()
_ANCESTORS = 6


def folder(*, make: bool = False) -> str | None:
    """Only if it is this user's alone. Hosts give servers and hooks different variables, and a
    socket's path is limited to about 100 bytes, so it is a fixed one."""
    path = f"/tmp/forelore-{_USER}"
    try:
        if make:
            os.makedirs(path, 0o700, exist_ok=True)
        status = os.lstat(path)
    except OSError:
        return None
    private = status.st_uid == _USER and not status.st_mode & 0o077
    return path if private and stat.S_ISDIR(status.st_mode) else None


def working_folder() -> str:
    """Empty if it has been deleted."""
    try:
        return os.getcwd()
    except OSError:
        return ""


def identity() -> str:
    """What a hook and a server must share for one to answer as the other would."""
    given = {name: value for name, value in os.environ.items() if name.startswith("FORELORE_")}
    for name in ("FORELORE_HOOK_SECONDS", "FORELORE_SERVER_TOKEN", PACKAGE):
        given.pop(name, None)
    given |= chosen_paths()
    if not given.get("FORELORE_HOME"):
        given |= {"FORELORE_HOME": "", "HOME": absolute("~")}
    # The time tells apart two builds of one version, as after an update from git.
    return ascii((__version__, __file__, os.stat(__file__).st_mtime, sorted(given.items())))


def own_name() -> str:
    """A server's socket is named for its identity, its host's process, its folder and itself."""
    return f"{_mark(identity())}-{os.getppid()}-{_mark(working_folder())}-{os.getpid()}"


def servers(who: str, hosts: list[str]) -> list[tuple[str, bool]]:
    """The sockets to try, each with whether it belongs to this hook's own host."""
    if not (IS_POSSIBLE and (sockets := folder())):
        return []
    wanted, here = _mark(who), _mark(working_folder())
    names = [name.split("-") for name in os.listdir(sockets)]
    names = [name for name in names if name[0] == wanted and len(name) == 4]
    names.sort(key=lambda name: ([*hosts, name[1]].index(name[1]), name[2] != here))
    return [(f"{sockets}/{'-'.join(name)}", name[1] in hosts) for name in names]


def send(connection: "socket", message: object) -> None:
    data = marshal.dumps(message)  # type: ignore[arg-type]
    connection.sendall(len(data).to_bytes(4) + data)


def receive(connection: "socket") -> "Any":
    """Both ends are this user's, and run the same code."""
    return marshal.loads(_read(connection, int.from_bytes(_read(connection, 4))))


def _read(connection: "socket", size: int) -> bytearray:
    if size > 2 * MAX_PAYLOAD:
        raise ConnectionError("The message is too long.")
    data = bytearray()
    while len(data) < size:
        if not (part := connection.recv(min(size - len(data), 1 << 20))):
            raise ConnectionError("The other end has gone.")
        data += part
    return data


def ancestors() -> list[str]:
    """Nearest first. Without /proc there is only the parent, which is the host wherever the shell
    has replaced itself with the hook."""
    found = [str(os.getppid())]
    while len(found) < _ANCESTORS:
        try:
            with open(f"/proc/{found[-1]}/stat", "rb") as file:
                found.append(file.read().rpartition(b")")[2].split()[1].decode())
        except (OSError, IndexError):
            break
    return found


def _mark(text: str) -> str:
    return f"{zlib.crc32(os.fsencode(text)):08x}"
