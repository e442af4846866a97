"""HTTP in which a reply's head and body leave together.

Otherwise a server that is killed between the two has begun an answer, and a proxy can no longer
give the request to another.
"""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.h11_impl import H11Protocol


class WholeReplies(H11Protocol):
    def connection_made(self, transport: Any) -> None:
        super().connection_made(cast("asyncio.Transport", _Gathering(transport)))


class _Gathering:
    """Sends what is written in one turn of the event loop at its end."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._gathered: list[bytes] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._gathered:
            asyncio.get_running_loop().call_soon(self._send)
        self._gathered.append(data)

    def close(self) -> None:
        self._send()
        self._transport.close()

    def _send(self) -> None:
        gathered, self._gathered = self._gathered, []
        if gathered and not self._transport.is_closing():
            self._transport.write(b"".join(gathered))
