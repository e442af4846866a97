"""The way to the store, whether this process opens it or a team's server does.

Code that reads a checkout runs beside that checkout. What it needs of the store it asks in a
`Request`, which carries the whole of a job, so that one job is one round trip and one transaction.
"""

import dataclasses
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from forelore import errors
from forelore.context import Context
from forelore.records import Effect, Value

Reply = TypeVar("Reply", covariant=True)

PROTOCOL = 3
"""Raise it when a request or a reply changes so that the other side would misread it."""
ROUTE = "/backend"
TIME_LIMIT = 60.0

_ERRORS: dict[str, type[errors.ForeloreError]] = {
    kind.code: kind
    for kind in (errors.ValidationError, errors.NotFoundError, errors.ScopeError, errors.BusyError)
}


class Request(Value, ABC, Generic[Reply]):
    """It is listed in `catalog.REQUESTS`, and its reply is plain JSON data."""

    effect: ClassVar[Effect]

    @abstractmethod
    def answer(self, ctx: Context) -> Reply:
        """Runs where the store is."""

    def on_the_wire(self) -> tuple[str, Mapping[str, Any]]:
        return type(self).__name__, vars(self)


class Backend(Protocol):
    def send(self, ctx: Context, request: Request[Reply]) -> Reply: ...


class Local:
    def send(self, ctx: Context, request: Request[Reply]) -> Reply:
        return request.answer(ctx)


class Remote:
    def __init__(self, url: str, token: str) -> None:
        self._url = url.rstrip("/")
        self._token = token

    def send(self, ctx: Context, request: Request[Reply]) -> Reply:
        # The standard library's client, because hooks cannot afford to import another.
        import urllib.request
        from http.client import HTTPException
        from urllib.error import HTTPError

        name, arguments = request.on_the_wire()
        body = json.dumps(
            {"protocol": PROTOCOL, "name": name, "arguments": arguments}, default=_plain
        )
        # The server lowers the token's role to this one, so an agent never acts as the owner.
        headers = {"Content-Type": "application/json", "Forelore-Role": ctx.caller.role}
        post = urllib.request.Request(f"{self._url}{ROUTE}", body.encode(), headers)
        post.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with urllib.request.urlopen(post, timeout=TIME_LIMIT) as response:
                reply: Reply = json.load(response)
                return reply
        except HTTPError as error:
            with error:
                raise self._refusal(error.code, error.read()) from None
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", type(error).__name__)
            raise errors.UnavailableError(f"Cannot reach {self._url}: {cause}.") from error

    def _refusal(self, status: int, body: bytes) -> errors.ForeloreError:
        if status == 401:
            return errors.ScopeError(
                f"{self._url} does not accept FORELORE_API_TOKEN: it is missing, wrong or revoked."
            )
        try:
            error = json.loads(body)["error"]
            # A server of the first protocol has no such route.
            if (status, error["message"]) == (404, "Not Found"):
                return mismatch(client=PROTOCOL, server=1)
            return _ERRORS.get(error["code"], errors.UnavailableError)(error["message"])
        except (ValueError, KeyError, TypeError):
            return errors.UnavailableError(f"{self._url} answered with HTTP status {status}.")


def send(ctx: Context, request: Request[Reply]) -> Reply:
    if not ctx.caller.may(request.effect):
        raise errors.ScopeError("That changes the store, and this access is read-only.")
    return ctx.once(_backend).send(ctx, request)


def together(ctx: Context, *, wait: bool = True) -> AbstractContextManager[object]:
    """Several requests in one transaction. On a team's server each is its own, and waits."""
    return nullcontext() if ctx.remote else ctx.db.write(wait=wait)


def mismatch(*, client: int, server: int) -> errors.UnavailableError:
    where = "here" if client < server else "on the server"
    return errors.UnavailableError(
        f"This Forelore speaks protocol {client} and the team's server speaks {server}, so "
        f"nothing was done. Run 'forelore update' {where}."
    )


def check_effect(ctx: Context, name: str, effect: Effect) -> None:
    if ctx.caller.may(effect):
        return
    if not ctx.caller.may("write"):
        raise errors.ScopeError(f"'{name}' changes the store, and this access is read-only.")
    raise errors.ScopeError(
        f"Only the owner may use '{name}', from the command line or the dashboard."
    )


def _plain(value: Any) -> object:
    return vars(value) if dataclasses.is_dataclass(value) else str(value)


def _backend(ctx: Context) -> Backend:
    return Remote(ctx.settings.db, ctx.settings.get("API_TOKEN")) if ctx.remote else Local()
