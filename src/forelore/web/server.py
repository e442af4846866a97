"""Putting the server together."""

import functools
import logging
import socket
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import anyio
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from mcp.server.transport_security import TransportSecuritySettings
from starlette.exceptions import HTTPException

from forelore.context import Context
from forelore.errors import ForeloreError, UnavailableError
from forelore.mcp import server as mcp_server
from forelore.memory.consolidation import file_proposals
from forelore.records import AGENT, OWNER
from forelore.search.index import is_warm
from forelore.store import meta
from forelore.tools import Desk
from forelore.version import __version__
from forelore.web import dashboard, rest, warming
from forelore.web.config import Config
from forelore.web.guard import LARGEST_BODY, Guard, context_of
from forelore.web.protocol import WholeReplies
from forelore.web.responses import ErrorBody, as_json, for_error, refusal

log = logging.getLogger("forelore")

MOST_CONNECTIONS = 512
MOST_AT_WORK = 32
"""Calls that run at once. Each takes a connection to the store, and the others queue."""


def create_app(ctx: Context, config: Config, profile: str = "native") -> FastAPI:
    """`profile` is the set of tools at `/mcp`."""
    mcp = mcp_server.build(profile, mcp_server.Owner(_desk))
    mcp_app = mcp.streamable_http_app(
        stateless_http=True,
        json_response=True,
        max_request_body_size=LARGEST_BODY,
        # The guard checks Host and Origin, by one rule for every path.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )

    visited = threading.Event()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        anyio.to_thread.current_default_thread_limiter().total_tokens = MOST_AT_WORK
        warming.start(ctx, config, visited)
        async with mcp.session_manager.run(), anyio.create_task_group() as tasks:
            if config.consolidate_every and not config.read_only:
                tasks.start_soon(_propose_regularly, ctx, config.consolidate_every)
            yield
            tasks.cancel_scope.cancel()

    app = FastAPI(
        title="Forelore", version=__version__, lifespan=lifespan, docs_url=None, redoc_url=None
    )

    @app.get("/warm", operation_id="warm", responses={503: {"model": ErrorBody}})
    async def warm() -> Response:
        """Whether the model and the index are loaded, for a load balancer. This needs no token."""
        if is_warm(ctx):
            return as_json({"status": "warm"})
        return refusal(503, "unavailable", "The server is still loading.", {"Retry-After": "1"})

    app.get("/health", operation_id="health")(_health)
    app.get("/ready", operation_id="ready", dependencies=[rest.BEARER])(_ready)
    app.get("/api/health", include_in_schema=False)(_health)
    app.get("/api/ready", include_in_schema=False)(_ready)
    app.router.routes.extend(rest.routes(read_only=config.read_only))
    app.include_router(dashboard.router(ctx, config, visited))
    app.router.routes.extend(mcp_app.routes)
    for kind in (ForeloreError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, ctx=ctx, config=config, is_public=_is_public)

    @functools.cache
    def schema() -> dict[str, Any]:
        routes = [*app.routes, *rest.described(read_only=config.read_only).routes]
        return get_openapi(title=app.title, version=app.version, routes=routes)

    vars(app)["openapi"] = schema
    return app


def serve(
    ctx: Context, config: Config, announce: Callable[[str], None], profile: str = "native"
) -> None:
    """Serve until interrupted. `announce` gets the URL once connections are accepted."""
    _ = ctx.db  # A store that cannot be opened should stop the server now, not fail each request.
    with _listen(config.host, config.port) as listener:
        options = uvicorn.Config(
            create_app(ctx, config, profile),
            log_level="warning",
            http=WholeReplies,
            ws="none",
            server_header=False,
            limit_concurrency=MOST_CONNECTIONS,
            timeout_graceful_shutdown=5,
        )
        host = f"[{config.host}]" if ":" in config.host else config.host
        announce(f"http://{host}:{listener.getsockname()[1]}")
        uvicorn.Server(options).run([listener])


def _is_public(path: str) -> bool:
    return path in ("/health", "/api/health", "/warm") or dashboard.is_public(path)


async def _health() -> dict[str, str]:
    """Whether the process is up. This needs no token."""
    return {"status": "ok", "engine": "forelore"}


def _ready(request: Request) -> Response:
    """Whether the store answers."""
    db = context_of(request).db
    meta.identity(db)
    return as_json({"status": "ready", "engine": db.engine, "version": __version__})


def _desk(request: Any) -> Desk:
    """MCP callers are agents, whatever their token's role."""
    ctx = context_of(request.request)
    caller = ctx.caller.at_most("writer")
    caller = caller._replace(name=AGENT.name) if caller.name == OWNER.name else caller
    roots = caller.roots or ()
    # With one repository to serve, the agent need not name it.
    single = len(roots) == 1 and (roots[0] / ".git").exists() and ctx.may_read(roots[0])
    return Desk(ctx.acting_as(caller), str(roots[0]) if single else None)


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, ForeloreError):
        return for_error(error)
    if isinstance(error, RequestValidationError):
        return refusal(
            400, "invalid", "The body must be a JSON object with the fields that this route takes."
        )
    assert isinstance(error, HTTPException)
    code = "not_found" if error.status_code == 404 else "invalid"
    return refusal(error.status_code, code, error.detail, dict(error.headers or {}))


async def _propose_regularly(ctx: Context, hours: float) -> None:
    while True:
        try:
            await anyio.to_thread.run_sync(file_proposals, ctx, abandon_on_cancel=True)
        except ForeloreError as error:
            log.warning("No consolidation proposals were filed: %s", error)
        await anyio.sleep(hours * 3600)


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
