"""How a server is set up, and its own token."""

import ipaddress
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from forelore import atomic
from forelore.access.tokens import new_secret
from forelore.errors import UnavailableError, ValidationError
from forelore.settings import Settings, read_private

HOST = "127.0.0.1"
PORT = 8700
SHORTEST_TOKEN = 16


class Config(NamedTuple):
    token: str
    """The owner's. Team tokens are in the store."""
    host: str = HOST
    port: int = PORT
    read_only: bool = False
    roots: tuple[Path, ...] = ()
    """The folders that callers may have the server read."""
    allowed_hosts: tuple[str, ...] = ()
    """Names that the server is reached by, besides `localhost` and any IP address."""
    consolidate_every: float = 0.0
    """Hours between filings of consolidation proposals; 0 is never."""
    dashboard_key: str = ""
    """See `browser.py`. Empty where the config folder cannot hold one."""
    is_personal: bool = False
    """It serves one person's dashboard, so it gets ready for that and not for a team's load."""


def configure(
    settings: Settings,
    *,
    host: str | None = None,
    port: int | None = None,
    read_only: bool = False,
    roots: tuple[str, ...] = (),
    consolidate_every: float | None = None,
) -> Config:
    """Arguments come before settings; roots from both are added up."""
    host = host or settings.get("HOST") or HOST
    folders = [*roots, *filter(None, settings.get("ROOTS").split(os.pathsep))]
    names = settings.get("ALLOWED_HOSTS").lower().replace(",", " ").split()
    return Config(
        token=_token(settings, host),
        host=host,
        port=int(_number(settings, "PORT", PORT, 65_535)) if port is None else port,
        read_only=read_only,
        roots=tuple(Path(folder).expanduser().resolve() for folder in folders),
        allowed_hosts=(*names, host.lower()),
        consolidate_every=consolidate_every or _number(settings, "CONSOLIDATE_EVERY", 0, 10_000),
        dashboard_key=_dashboard_key(settings),
    )


def token_file(settings: Settings) -> Path:
    return settings.config_dir / "api-token"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _token(settings: Settings, host: str) -> str:
    if given := settings.get("API_TOKEN").strip():
        if len(given) < SHORTEST_TOKEN and not is_loopback(host):
            raise ValidationError(
                f"FORELORE_API_TOKEN must have at least {SHORTEST_TOKEN} characters."
            )
        return given
    if not is_loopback(host):
        raise ValidationError(
            f"Other machines could reach {host}. Set FORELORE_API_TOKEN to serve there."
        )
    return _kept_secret(token_file(settings))


def _dashboard_key(settings: Settings) -> str:
    with suppress(UnavailableError):
        return _kept_secret(settings.config_dir / "dashboard-key")
    return ""


def _kept_secret(path: Path) -> str:
    if not (path.exists() and read_private(path).strip()):
        atomic.write(path, f"{new_secret()}\n")
    return read_private(path).strip()


def _number(settings: Settings, name: str, default: float, most: float) -> float:
    try:
        value = float(settings.get(name) or default)
    except ValueError:
        value = -1
    if not 0 <= value <= most:
        raise ValidationError(f"FORELORE_{name} must be a number from 0 to {most:,}.")
    return value
