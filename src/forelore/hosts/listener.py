"""The server's end of the relay: it answers hooks from the process in which everything is warm."""

import os
import socket
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from forelore.hosts import relay

if TYPE_CHECKING:
    from forelore.hosts.answers import HookAnswer, HookCall

_PATIENCE = 10.0
_MOST_AT_ONCE = 16
"""More hooks than this do the work themselves."""


class Answerer(Protocol):
    def is_current(self) -> bool:
        """Whether a process started now would open the same store, and could do no more."""

    def answer(self, request: "HookCall", own: bool) -> "HookAnswer": ...

    def after_hook(self, found: "HookAnswer") -> None: ...


def listen(answerer: Answerer) -> Path | None:
    """Returns the socket. Where none can be had, hooks work by themselves."""
    if not (relay.IS_POSSIBLE and (folder := relay.folder(make=True))):
        return None
    server = socket.socket(relay.FAMILY)
    try:
        path = Path(folder, relay.own_name())
        # A hook takes a socket that is not listening yet for a dead one.
        Path(unready := f"{folder}/{os.getpid()}").unlink(missing_ok=True)
        server.bind(unready)
        os.chmod(unready, 0o600)  # noqa: PTH101
        server.listen()
        Path(unready).replace(path)
    except OSError:
        server.close()
        return None
    threading.Thread(target=_accept, args=(server, answerer), daemon=True).start()
    return path


def sweep() -> None:
    """Remove the sockets of servers that were killed."""
    folder = relay.folder() if relay.IS_POSSIBLE else None
    for path in Path(folder).glob("*-*") if folder else ():
        with suppress(OSError), socket.socket(relay.FAMILY) as trial:
            trial.settimeout(0.1)
            try:
                trial.connect(str(path))
            except ConnectionRefusedError:
                path.unlink()


def _accept(server: socket.socket, answerer: Answerer) -> None:
    who, room = relay.identity(), threading.Semaphore(_MOST_AT_ONCE)

    def serve(connection: socket.socket) -> None:
        with closing(connection), suppress(OSError, EOFError, ValueError, TypeError):
            connection.settimeout(_PATIENCE)
            theirs, own = relay.receive(connection)
            if not (theirs == who and answerer.is_current() and room.acquire(blocking=False)):
                relay.send(connection, False)
                return
            try:
                relay.send(connection, True)
                _answer(connection, answerer, own)
            finally:
                room.release()

    with closing(server), suppress(OSError):
        while True:
            threading.Thread(target=serve, args=(server.accept()[0],), daemon=True).start()


def _answer(connection: socket.socket, answerer: Answerer, own: bool) -> None:
    from forelore.hosts.answers import HookCall

    found, delivered = answerer.answer(HookCall(*relay.receive(connection)), own), False
    if found.failed and not own:
        # The fault may lie in what another host gave its server. The claims are given up first.
        found.settle(delivered=False)
        relay.send(connection, None)
        return
    with suppress(OSError):
        relay.send(connection, found.output)
        delivered = relay.receive(connection)
    found.settle(delivered=delivered)
    answerer.after_hook(found)
