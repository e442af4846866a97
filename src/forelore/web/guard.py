"""What every request passes first: Host, Origin, token and size."""

import hmac
import ipaddress
import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import anyio
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from forelore import backend
from forelore.access.receipts import ids_for
from forelore.access.tokens import caller_for
from forelore.context import Context
from forelore.errors import ForeloreError
from forelore.records import OWNER, Caller
from forelore.text import local_offset
from forelore.web import browser
from forelore.web.config import Config
from forelore.web.responses import for_error, refusal

LARGEST_BODY = 8 * 2**20

_TOO_LARGE = f"The request is over the limit of {LARGEST_BODY // 2**20} MB."


class Guard:
    """`is_public` says which paths need no token; they must show nothing of the store."""

    def __init__(
        self, app: ASGIApp, ctx: Context, config: Config, is_public: Callable[[str], bool]
    ) -> None:
        self._app, self._ctx, self._config, self._is_public = app, ctx, config, is_public
        self._browser_token, self._local_roots = (
            browser.token_of(config),
            browser.Roots(ctx, config),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        refused = self._check_request(headers)
        # Clients of the first protocol sent this header to the REST routes.
        if not refused and "forelore-role" in headers and scope["path"] != backend.ROUTE:
            refused = for_error(backend.mismatch(client=1, server=backend.PROTOCOL))
        if not refused and not self._is_public(scope["path"]):
            refused = await self._sign_in(scope, headers)
        await (refused or self._app)(scope, _limited(receive), _hardened(send))

    def _check_request(self, headers: Headers) -> Response | None:
        host = headers.get("host", "").lower()
        if not self._knows(host):
            return refusal(421, "out_of_scope", "Unknown Host. Add it to FORELORE_ALLOWED_HOSTS.")
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return refusal(403, "out_of_scope", "Requests from other sites are refused.")
        length = headers.get("content-length", "")
        if length.isdigit() and int(length) > LARGEST_BODY:
            return refusal(413, "invalid", _TOO_LARGE)
        return None

    def _knows(self, host: str) -> bool:
        """DNS rebinding needs a name, so any address will do."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name not in ("localhost", *self._config.allowed_hosts):
                ipaddress.ip_address(name)
        except ValueError:
            return False
        return True

    async def _sign_in(self, scope: Scope, headers: Headers) -> Response | None:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        try:
            caller = (
                await self._caller(secret.strip(), scope) if scheme.lower() == "bearer" else None
            )
        except ForeloreError as error:
            return for_error(error)
        if caller is None:
            message = (
                "The token is missing, wrong or revoked. Send it as: Authorization: Bearer TOKEN"
            )
            return refusal(401, "out_of_scope", message, {"WWW-Authenticate": "Bearer"})
        caller = caller.at_most(
            "reader" if self._config.read_only else headers.get("forelore-role")
        )
        roots = self._config.roots
        roots = await anyio.to_thread.run_sync(self._local_roots) if caller.is_local else roots
        caller = caller._replace(roots=roots, utc_offset=_utc_offset(headers))
        ctx = self._ctx.acting_as(caller)
        if key := headers.get("idempotency-key"):
            ctx.receipt_ids = ids_for(caller.name, key)
        scope.setdefault("state", {})["ctx"] = ctx
        return None

    async def _caller(self, secret: str, scope: Scope) -> Caller | None:
        if hmac.compare_digest(secret.encode(), self._config.token.encode()):
            return OWNER
        if hmac.compare_digest(secret.encode(), self._browser_token.encode()):
            return OWNER._replace(is_local=browser.is_local(scope, self._config))
        return await anyio.to_thread.run_sync(caller_for, self._ctx, secret)


def context_of(request: HTTPConnection) -> Context:
    """The store as the request's caller may use it."""
    ctx: Context = request.state.ctx
    return ctx


def _utc_offset(headers: Headers) -> int | None:
    """A caller on this machine's time is taken to share its summer time too."""
    given = re.fullmatch(r"[+-]?[0-9]{1,5}", headers.get("forelore-utc-offset", ""))
    return int(given[0]) if given and int(given[0]) != local_offset(time.time()) else None


def _limited(receive: Receive) -> Receive:
    """A body sent in chunks has no length to check beforehand."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > LARGEST_BODY:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return counting


def _hardened(send: Send) -> Send:
    async def sending(message: Any) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.setdefault("Cache-Control", "no-store")
            headers.setdefault(
                "Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'"
            )
            headers.update({"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer"})
        await send(message)

    return sending
