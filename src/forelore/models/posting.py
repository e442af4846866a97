"""Posting JSON to a model's provider: within a time limit, and again while a failure may pass."""

import json
import re
import ssl
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any, NamedTuple

import httpx2
import tenacity

from forelore.errors import UnavailableError
from forelore.remote import is_loopback

sleep = time.sleep

_BACKOFF = tenacity.wait_exponential(0.4, max=20) + tenacity.wait_random(0, 0.2)
_PASSING = (408, 409, 429, 500, 502, 503, 504, *range(520, 530))
_TRIES_OF_500 = 3
"""It is also what local servers answer to an input that they will never take."""
_DROPPED = (httpx2.ReadError, httpx2.WriteError, httpx2.RemoteProtocolError)
# OpenAI says this with 429 and Anthropic with 400. Google says the next with 400.
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low", re.IGNORECASE)
_BAD_KEY = re.compile(r"API_KEY_INVALID|valid API key|API key expired", re.IGNORECASE)


class Persistence(NamedTuple):
    seconds: float
    """For all tries, and the waits between them."""
    tries: int
    longest_wait: float


class NoReplyError(UnavailableError):
    """Its message follows the name of whoever was asked, and holds no address or text."""


class LateError(NoReplyError):
    pass


class _DroppedError(NoReplyError):
    pass


class Reply(NamedTuple):
    status: int
    value: Any
    """`None` unless it is JSON."""
    complaint: str = ""
    """The start of an error's body, to be searched. It may quote a key or a memory."""
    wait: float | None = None
    """The seconds after which the provider wants to be asked again."""
    is_final: bool = False

    @property
    def is_unpaid(self) -> bool:
        return self.status == 402 or bool(_NO_CREDIT.search(self.complaint))

    @property
    def is_key_refused(self) -> bool:
        is_said = self.status == 400 and _BAD_KEY.search(self.complaint)
        return self.status in (401, 403) or bool(is_said)

    @property
    def may_pass(self) -> bool:
        return self.status in _PASSING and not (self.is_final or self.is_unpaid)

    @property
    def fault(self) -> str:
        """To follow the name of whoever was asked."""
        if self.is_unpaid:
            said = "says that the account has no credit left"
        elif self.is_key_refused:
            said = "refused the key"
        elif self.status == 429:
            said = "says that its rate limit was reached"
        elif self.status in (503, 529):
            said = "is overloaded or not ready"
        else:
            is_address = 300 <= self.status < 400 or self.status in (404, 405)
            return f"answered HTTP {self.status}{'; check the model name and the URL' * is_address}"
        later = f"; it asks for a wait of {self.wait:,.0f} s" if (self.wait or 0) >= 1 else ""
        return f"{said} (HTTP {self.status}){later}"


def _trusted(url: str) -> ssl.SSLContext | bool:
    """Nobody for plain HTTP, since loading the usual certificates takes 30 ms."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if url.startswith("http:") else True


class Poster:
    """Redirects are not followed, so a key goes to the configured address only."""

    def __init__(self, url: str, headers: dict[str, str], most_bytes: int) -> None:
        self._url, self._most_bytes = url, most_bytes
        try:
            # With a transport of its own, a client passes over the environment's proxies.
            direct = httpx2.HTTPTransport(verify=_trusted(url)) if is_loopback(url) else None
            self._client = httpx2.Client(headers=headers, transport=direct)
        except (ImportError, OSError, ValueError, httpx2.InvalidURL):
            raise NoReplyError(
                "cannot be reached with this proxy or these certificates "
                "(ALL_PROXY, HTTPS_PROXY, SSL_CERT_FILE)"
            ) from None

    def post(self, body: Any, persistence: Persistence) -> Reply:
        """The last reply, whatever its status."""
        deadline = time.monotonic() + persistence.seconds

        def wait(state: tenacity.RetryCallState) -> float:
            asked = reply.wait if (reply := _reply_of(state)) else None
            return _BACKOFF(state) if asked is None else asked

        def stop(state: tenacity.RetryCallState) -> bool:
            is_500 = (reply := _reply_of(state)) and reply.status == 500
            tries = min(persistence.tries, _TRIES_OF_500) if is_500 else persistence.tries
            room = min(persistence.longest_wait, deadline - time.monotonic())
            return state.attempt_number >= tries or state.upcoming_sleep > room

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_DroppedError)
            | tenacity.retry_if_result(lambda reply: reply.may_pass),
            wait=wait,
            stop=stop,
            sleep=sleep,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        return retrying(self._once, json.dumps(body).encode(), deadline)

    def close(self) -> None:
        self._client.close()

    def _once(self, body: bytes, deadline: float) -> Reply:
        late, received = LateError("did not answer in time"), bytearray()
        if (left := deadline - time.monotonic()) <= 0:
            raise late
        headers = {"Content-Type": "application/json"}
        try:
            with self._client.stream(
                "POST", self._url, content=body, headers=headers, timeout=left
            ) as response:
                for chunk in response.iter_bytes():
                    received += chunk
                    if time.monotonic() > deadline:
                        raise late
                    if len(received) > self._most_bytes:
                        raise NoReplyError("sent a reply that was far too long")
        except httpx2.TimeoutException:
            raise late from None
        except _DROPPED:
            raise _DroppedError("dropped the connection") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise NoReplyError(f"is unreachable ({type(error).__name__})") from None
        return _read(response, received)


def _reply_of(state: tenacity.RetryCallState) -> Reply | None:
    return state.outcome.result() if state.outcome and not state.outcome.failed else None


def _read(response: httpx2.Response, body: bytearray) -> Reply:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        value = None
    status = _status_within(value) if response.is_success else response.status_code
    if status == 200:
        return Reply(status, value)
    complaint = body.strip()[:8_000].decode(errors="replace")
    is_final = response.headers.get("x-should-retry") == "false"
    return Reply(status, value, complaint, _wait(response.headers, complaint), is_final)


def _status_within(value: Any) -> int:
    """A gateway such as OpenRouter has sent its 200 by the time that the model fails."""
    error = value.get("error") if isinstance(value, dict) else None
    with suppress(LookupError, TypeError):
        error = error or value["choices"][0]["error"]
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return 200 if not error else int(code) if re.fullmatch("[45][0-9][0-9]", code) else 500


def _wait(headers: httpx2.Headers, complaint: str) -> float | None:
    number, after = r"[0-9]{1,9}(?:\.[0-9]+)?", headers.get("retry-after", "")
    if re.fullmatch(number, milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if re.fullmatch(number, after):
        return float(after)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(after):
            return max(mktime_tz(date) - time.time(), 0)
    # Google sends no header.
    said = re.search(rf'"retryDelay":\s*"({number})s"', complaint)
    return float(said[1]) if said else None
