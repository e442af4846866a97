"""The way to the store, whether this process opens it or a team's server does.

Code that reads a checkout runs beside that checkout. What it needs of the store it asks in a
`Request`, which carries the whole of a job, so that one job is one round trip and one transaction.
"""

import dataclasses
import json
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar

from forelore import errors, membership, outages
from forelore.context import Context
from forelore.records import Effect, Value
from forelore.settings import Settings
from forelore.text import local_offset

if TYPE_CHECKING:
    from forelore.remote import Response

Reply = TypeVar("Reply", covariant=True)

PROTOCOL = 3
"""Raise it when a request or a reply changes so that the other side would misread it."""
ROUTE = "/backend"
TIME_LIMIT = 60.0
LOOK_LIMIT = 15.0
"""For a brief request, whose caller may have an answer of its own to fall back on."""

_LEAST_WAIT, _SLOW_FAILURE = 0.1, 0.5
_SPEAKS = "This Forelore speaks protocol"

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

    @property
    def is_repeatable(self) -> bool:
        """Whether to send it again when its answer was lost: twice must do what once does."""
        return self.effect == "read"

    @property
    def changes_memory(self) -> bool:
        return self.effect != "read"

    @property
    def is_brief(self) -> bool:
        return self.effect == "read"

    def on_the_wire(self) -> tuple[str, Mapping[str, Any]]:
        return type(self).__name__, vars(self)


_saved: ContextVar[list[Request[Any]] | None] = ContextVar("saved", default=None)
"""The requests of the write in hand that a team's server has carried out."""


class Backend(Protocol):
    def send(self, ctx: Context, request: Request[Reply]) -> Reply: ...


class Local:
    def send(self, ctx: Context, request: Request[Reply]) -> Reply:
        return request.answer(ctx)


class Remote:
    def __init__(self, settings: Settings) -> None:
        from forelore.remote import Wire

        self._settings, self._url = settings, settings.db.rstrip("/")
        self._record = outages.Record(settings.cache_dir, self._url)
        self._wire = Wire(f"{self._url}{ROUTE}")
        self.failure: errors.OutageError | None = None
        """Why the last request got no answer."""

    def send(self, ctx: Context, request: Request[Reply]) -> Reply:
        asker = ctx.patience or self
        try:
            reply = self._ask(ctx, request)
        except errors.ForeloreError as error:
            asker.failure = error if isinstance(error, errors.OutageError) else None
            raise
        asker.failure = None
        if request.changes_memory and (saved := _saved.get()) is not None:
            saved.append(request)
        return reply

    def _ask(self, ctx: Context, request: Request[Reply]) -> Reply:
        seconds, known = self._allowance(ctx, request), self._record.read()
        # Only a wait is worth sparing. A server that fails at once is tried at once.
        if known and known.is_fresh and known.waited >= (_LEAST_WAIT if ctx.patience else seconds):
            raise errors.UnreachableError(known.cause)
        if seconds <= 0:
            raise errors.UnreachableError(f"No time was left to ask {self._url}.")
        name, arguments = request.on_the_wire()
        message = {"protocol": PROTOCOL, "name": name, "arguments": arguments}
        headers = {
            "Content-Type": "application/json",
            "Authorization": f"Bearer {membership.token_for(self._settings)}",
            # The server lowers the token's role to this one, so an agent never acts as the owner.
            "Forelore-Role": ctx.caller.role,
            "Forelore-UTC-Offset": str(local_offset(time.time())),
            "Idempotency-Key": os.urandom(16).hex(),
        }
        body, began = json.dumps(message, default=_plain).encode(), time.monotonic()
        response = self._wire.post(body, headers, seconds, repeatable=request.is_repeatable)
        spent = time.monotonic() - began
        if ctx.patience:
            ctx.patience.seconds -= spent
        try:
            reply: Reply = self._read(response)
        except errors.OutageError as error:
            is_refused = not response.has_left or 300 <= response.status < 500
            error.may_have_arrived = request.changes_memory and not is_refused
            # A hook whose own work has left too little time proves nothing of the server.
            if not (response.is_late and ctx.patience and ctx.patience.seconds > _LEAST_WAIT):
                is_slow = response.is_late or spent >= _SLOW_FAILURE
                self._record.note(str(error), max(spent, _LEAST_WAIT) if is_slow else 0)
            raise
        if known:
            self._record.clear()
        return reply

    def _allowance(self, ctx: Context, request: Request[Reply]) -> float:
        if ctx.patience:
            return min(ctx.patience.seconds, ctx.patience.deadline - time.time(), TIME_LIMIT)
        return LOOK_LIMIT if request.is_brief else TIME_LIMIT

    def _read(self, response: "Response") -> Any:
        status, url = response.status, self._url
        if not status:
            raise errors.UnreachableError(f"Cannot reach {url}: {response.fault}.")
        if 300 <= status < 400:
            raise errors.UnreachableError(
                f"{url} redirects to {response.location[:200]!r}, which is not followed."
            )
        try:
            data = json.loads(response.body)
            if status == 200:
                return data
            kind, said = _ERRORS.get(data["error"]["code"]), str(data["error"]["message"])
        except (ValueError, KeyError, TypeError, RecursionError):
            raise errors.UnreachableError(
                f"{url} answered with HTTP status {status}, and not as Forelore does."
            ) from None
        if status == 401 and kind is errors.ScopeError:
            joined = f" To give another, run: forelore connect HOST --server {url}"
            raise errors.TokenError(
                f"{url} does not accept the token: it is missing, wrong or revoked."
                + joined * bool(self._settings.joined)
            )
        # A server of the first protocol has no such route.
        if (status, said) == (404, "Not Found"):
            raise mismatch(client=PROTOCOL, server=1)
        if status >= 500 or status in (401, 421):
            raise errors.UnreachableError(f"{url} cannot answer: {said}")
        if said.startswith(_SPEAKS):
            raise errors.UnreachableError(said)
        raise (kind or errors.UnavailableError)(said)


def send(ctx: Context, request: Request[Reply]) -> Reply:
    if not ctx.caller.may(request.effect):
        raise errors.ScopeError("That changes the store, and this access is read-only.")
    return ctx.once(_backend).send(ctx, request)


def if_reachable() -> suppress:
    """Around the store's part of a source: while a team's server is away, that part is skipped.

    An answer that was asked for must then say what `outage` gives. Hooks tell the user themselves.
    """
    return suppress(errors.OutageError)


def outage(ctx: Context) -> errors.OutageError | None:
    """Why the team's server did not answer the last request of this hook or process."""
    if ctx.patience:
        return ctx.patience.failure
    backend = ctx.once(_backend)
    return backend.failure if isinstance(backend, Remote) else None


@contextmanager
def accounted() -> Iterator[None]:
    """Around a write: if the team's server fails it, the error says what has become of it."""
    saved = _saved.get()
    token = _saved.set(saved := [] if saved is None else saved)
    try:
        yield
    except errors.OutageError as error:
        if error.is_explained:
            raise
        if error.may_have_arrived:
            fate = "It is not known whether this was saved, so look once the server answers."
        else:
            fate = "Only a part was saved." if saved else "Nothing was saved."
        told = type(error)(f"{fate} {error}")
        told.is_explained = True
        raise told from error
    finally:
        _saved.reset(token)


def together(ctx: Context, *, wait: bool = True) -> AbstractContextManager[object]:
    """Several requests in one transaction. On a team's server each is its own, and waits."""
    return nullcontext() if ctx.remote else ctx.db.write(wait=wait)


def mismatch(*, client: int, server: int) -> errors.UnreachableError:
    where = "here" if client < server else "on the server"
    return errors.UnreachableError(
        f"{_SPEAKS} {client} and the team's server speaks {server}, so "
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
    return Remote(ctx.settings) if ctx.remote else Local()
