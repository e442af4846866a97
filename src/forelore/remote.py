"""Posting to a team's server: within a time limit, to that server alone, and twice at most."""

import ipaddress
import ssl
import threading
import time
import urllib.request
from http.client import HTTPException
from typing import NamedTuple
from urllib.error import URLError
from urllib.parse import urlsplit

_GATEWAY_FAULTS = (502, 503, 504)
_BEFORE_RETRY = 0.02
_UNKNOWN_ISSUER = (2, 18, 19, 20, 21)
"""OpenSSL's codes for a chain that ends in nothing trusted."""
_NO_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")


class Response(NamedTuple):
    status: int
    """0 if there was none."""
    body: bytes = b""
    location: str = ""
    fault: str = ""
    """Why there was none."""
    is_late: bool = False
    has_left: bool = True
    """Whether the server may have got the request."""


class Wire:
    """The standard library's client, because hooks cannot afford to import another."""

    def __init__(self, url: str) -> None:
        self._url = url
        # No handler follows a redirect, which would take the request to another address.
        self._opener = urllib.request.OpenerDirector()
        is_secure = url.startswith("https:")
        kind = urllib.request.HTTPSHandler if is_secure else urllib.request.HTTPHandler
        self._opener.add_handler(kind())
        if not is_loopback(url):
            self._opener.add_handler(urllib.request.ProxyHandler())

    def post(
        self, body: bytes, headers: dict[str, str], seconds: float, *, repeatable: bool
    ) -> Response:
        """A request that may have arrived is sent again only if it is `repeatable`."""
        deadline = time.monotonic() + seconds
        first = self._within(seconds, body, headers)
        has_failed = first.status in _GATEWAY_FAULTS or not (first.status or first.is_late)
        left = deadline - time.monotonic() - _BEFORE_RETRY
        if not has_failed or (first.has_left and not repeatable) or left <= 0:
            return first
        time.sleep(_BEFORE_RETRY)
        second = self._within(left, body, headers)
        return second._replace(has_left=first.has_left or second.has_left)

    def _within(self, seconds: float, body: bytes, headers: dict[str, str]) -> Response:
        """A socket's timeout bounds neither looking up a name nor an answer that trickles in."""
        got: list[Response] = []
        thread = threading.Thread(
            target=lambda: got.append(self._exchange(seconds + 1, body, headers)), daemon=True
        )
        thread.start()
        thread.join(seconds)
        late = Response(0, fault=f"no answer within {seconds:.2g} s", is_late=True)
        return got[0] if got else late

    def _exchange(self, seconds: float, body: bytes, headers: dict[str, str]) -> Response:
        try:
            post = urllib.request.Request(self._url, body, headers)
            with self._opener.open(post, timeout=seconds) as reply:
                return Response(reply.status, reply.read(), reply.headers.get("Location", ""))
        except URLError as error:  # Raised only until the whole request has been sent.
            return Response(0, fault=_cause(error.reason), has_left=False)
        except ValueError:  # Its text might quote the token.
            return Response(0, fault="its address or its token is malformed", has_left=False)
        except (OSError, HTTPException):
            return Response(0, fault="the connection was dropped")


def _cause(reason: object) -> str:
    if isinstance(reason, ssl.SSLCertVerificationError):
        said = f"its certificate is refused ({reason.verify_message.rstrip('.')})"
        advice = ". If it is your team's own, add its issuer to the system's, or set SSL_CERT_FILE"
        return said + advice * (reason.verify_code in _UNKNOWN_ISSUER)
    if isinstance(reason, ssl.SSLError) and reason.reason in _NO_TLS:
        return "it does not speak https at that port"
    return getattr(reason, "strerror", None) or str(reason)


def is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
