"""The browser of this machine's user, which alone over HTTP is shown what hooks have captured.

The owner's token will not do for that: programs hold it, and a team may share it. So
`forelore dashboard` signs a browser in with a token of its own, made from a key that never leaves
the user's config folder.
"""

import hmac
import time
from contextlib import suppress
from pathlib import Path

from starlette.types import Scope

from forelore.admin.projects import checkouts
from forelore.context import Context
from forelore.errors import ForeloreError
from forelore.web.config import Config, is_loopback

_FRESH_SECONDS = 2


def token_of(config: Config) -> str:
    """It outlasts a restart, and ends when the owner's token is changed."""
    if not config.dashboard_key:
        return config.token
    return (
        "fld_"
        + hmac.new(config.dashboard_key.encode(), config.token.encode(), "sha256").hexdigest()
    )


def is_local(scope: Scope, config: Config) -> bool:
    """For a request that has that token. Behind a proxy, the client is the one that it names."""
    address = (scope.get("client") or ("",))[0]
    return bool(config.dashboard_key) and is_loopback(address) and scope["path"].startswith("/v1/")


class Roots:
    """The server's folders and every checkout that is known, also one first seen since it began."""

    def __init__(self, ctx: Context, config: Config) -> None:
        self._ctx, self._given = ctx, config.roots
        self._found, self._until = config.roots, 0.0

    def __call__(self) -> tuple[Path, ...]:
        if time.monotonic() > self._until:
            with suppress(ForeloreError):
                self._found = tuple(dict.fromkeys([*self._given, *checkouts(self._ctx)]))
            self._until = time.monotonic() + _FRESH_SECONDS
        return self._found
