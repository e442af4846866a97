"""Single-use codes, which sign a browser in without showing it the token in a URL.

A code is signed with the owner's token and the dashboard's key, so the command line makes one
without sending either to whatever listens on the port. It holds for one store, one address and one
purpose.
"""

import hmac
import secrets
import time
from typing import Literal

from forelore.web.config import Config

LIFETIME = 120

Purpose = Literal["sign-in", "hello"]


class Codes:
    def __init__(self, config: Config, store: str) -> None:
        self._key = f"{config.token}\0{config.dashboard_key}\0{store}".encode(errors="replace")
        # Used codes are forgotten at a restart, so none from before it is accepted.
        self._started = int(time.time() * 1000)
        self._used: dict[str, int] = {}

    def issue(self, purpose: Purpose, host: str) -> str:
        body = f"{int(time.time() * 1000)}.{secrets.token_hex(8)}"
        return f"{body}.{self._sign(purpose, host, body)}"

    def redeem(self, purpose: Purpose, host: str, code: str) -> bool:
        body, _, signature = code.rpartition(".")
        if not code.isascii() or not hmac.compare_digest(
            signature, self._sign(purpose, host, body)
        ):
            return False
        oldest = max(self._started, int((time.time() - LIFETIME) * 1000))
        self._used = {used: issued for used, issued in self._used.items() if issued >= oldest}
        issued = int(body.partition(".")[0])
        if issued < oldest or body in self._used:
            return False
        self._used[body] = issued
        return True

    def proof(self, code: str) -> str:
        """What only a server with the same token and store can answer to a hello."""
        return self._sign("proof", code)

    def _sign(self, *parts: str) -> str:
        return hmac.new(self._key, "\0".join(parts).encode(), "sha256").hexdigest()[:40]
