"""Running the server."""

import socket
from collections.abc import Callable

import uvicorn

from forelore.context import Context
from forelore.errors import UnavailableError
from forelore.web.app import create_app
from forelore.web.config import Config

MOST_CONNECTIONS = 512


def serve(
    ctx: Context, config: Config, announce: Callable[[str], None], profile: str = "native"
) -> None:
    """Serve until interrupted. `announce` gets the URL once connections are accepted."""
    _ = ctx.db  # A store that cannot be opened should stop the server now, not fail each request.
    with _listen(config.host, config.port) as listener:
        options = uvicorn.Config(
            create_app(ctx, config, profile),
            log_level="warning",
            ws="none",
            server_header=False,
            limit_concurrency=MOST_CONNECTIONS,
            timeout_graceful_shutdown=5,
        )
        host = f"[{config.host}]" if ":" in config.host else config.host
        announce(f"http://{host}:{listener.getsockname()[1]}")
        uvicorn.Server(options).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=MOST_CONNECTIONS)
    except OSError as error:
        raise UnavailableError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try --port."
        ) from error
    # Accepted connections inherit this. Without it, each reply on a kept-alive one waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
