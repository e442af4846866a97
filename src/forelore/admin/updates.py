"""Updating from wherever this copy was installed. The name is not ours on any package index, so
Forelore is never fetched by name."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from typing_extensions import TypedDict

from forelore import platforms
from forelore.errors import UnavailableError
from forelore.version import __version__

EXTRAS = {
    "postgres": ("psycopg", "A store on PostgreSQL"),
    "ocr": ("PIL", "Reading scans"),
    "transcribe": ("faster_whisper", "Transcribing audio"),
}
"""Each extra, a module that it brings, and what needs it."""


class UpdateCheck(TypedDict):
    current: str
    latest: str
    update_available: bool | None
    """`None` where the source cannot be compared without installing it."""
    url: str
    extras: list[str]
    checked_at: float


def installed_extras() -> list[str]:
    return [extra for extra, (module, _) in EXTRAS.items() if find_spec(module)]


def check() -> UpdateCheck:
    """This contacts the source only if that is a git URL."""
    origin = _origin()
    current, latest = _versions(origin)
    address = urlsplit(origin["url"])
    return {
        "current": current,
        "latest": latest,
        "update_available": current != latest if latest else None,
        "url": address._replace(netloc=address.netloc.rpartition("@")[2]).geturl(),
        "extras": installed_extras(),
        "checked_at": time.time(),
    }


def update(more_extras: Iterable[str] = ()) -> None:
    for command in commands(_origin(), sorted({*installed_extras(), *more_extras})):
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode:
            said = "The installer failed; its output above has the cause."
            if platforms.IS_WINDOWS:
                said += (
                    " Windows cannot replace files that are in use, as this command's are. If that"
                    f" is it, stop your agents and run: {subprocess.list2cmdline(command)}"
                )
            raise UnavailableError(said)


def commands(origin: dict[str, Any], extras: list[str]) -> list[list[str]]:
    wanted = f"[{','.join(extras)}]" if extras else ""
    if origin.get("dir_info", {}).get("editable"):
        target = ["--editable", f"{_local_path(origin)}{wanted}"]
    else:
        target = [f"forelore{wanted} @ {_url(origin)}"]
    anew = ["--reinstall-package", "forelore", "--upgrade-package", "forelore"]
    if Path(sys.prefix, "uv-receipt.toml").exists():
        return [[_uv(), "tool", "install", *anew, *target]]
    if not find_spec("pip"):
        return [[_uv(), "pip", "install", "--python", sys.executable, *anew, *target]]
    # pip keeps a package whose version is unchanged, and forcing it would also reinstall the rest.
    pip = [sys.executable, "-m", "pip", "install"]
    return [[*pip, "--force-reinstall", "--no-deps", *target], [*pip, *target]]


def _origin() -> dict[str, Any]:
    """Where the installer says that the package came from (PEP 610)."""
    try:
        recorded = metadata.distribution("forelore").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        recorded = None
    if not recorded:
        raise UnavailableError(
            "It is not known where this copy came from. Install it again "
            "from its git URL or a wheel."
        )
    origin = dict(json.loads(recorded))
    if (
        origin["url"].startswith("file:")
        and not _local_path(origin).exists()
        and not _wheels(origin)
    ):
        raise UnavailableError(f"Forelore was installed from {_local_path(origin)}, which is gone.")
    return origin


def _local_path(origin: dict[str, Any]) -> Path:
    return Path(url2pathname(urlsplit(origin["url"]).path))


def _wheels(origin: dict[str, Any]) -> list[Path]:
    """The wheels beside the one that was installed, last built first."""
    if not (origin["url"].startswith("file:") and origin["url"].endswith(".whl")):
        return []
    found = _local_path(origin).parent.glob("forelore-*.whl")
    return sorted(found, key=lambda path: path.stat().st_mtime, reverse=True)


def _url(origin: dict[str, Any]) -> str:
    if vcs := origin.get("vcs_info"):
        revision = f"@{vcs['requested_revision']}" if vcs.get("requested_revision") else ""
        # Older versions of pip refuse a named requirement whose URL has no host.
        url = origin["url"].replace("file:///", "file://localhost/")
        return f"{vcs['vcs']}+{url}{revision}"
    return next((wheel.as_uri() for wheel in _wheels(origin)), str(origin["url"]))


def _versions(origin: dict[str, Any]) -> tuple[str, str]:
    if vcs := origin.get("vcs_info"):
        return vcs["commit_id"][:12], _tip(origin["url"], vcs)[:12]
    if wheels := _wheels(origin):
        version = wheels[0].name.split("-")[1]
        installed = origin.get("archive_info", {}).get("hashes", {}).get("sha256")
        rebuilt = installed not in (None, hashlib.sha256(wheels[0].read_bytes()).hexdigest())
        return __version__, f"{version}, rebuilt" if rebuilt and version == __version__ else version
    return __version__, __version__ if origin.get("dir_info", {}).get("editable") else ""


def _tip(url: str, vcs: dict[str, str]) -> str:
    # Not through `repo.git`, which exists to keep git off the network.
    revision = vcs.get("requested_revision") or "HEAD"
    arguments = ["ls-remote", "--", url, revision, f"{revision}^{{}}"]
    try:
        done = subprocess.run(
            [platforms.program("git"), *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
            timeout=30,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise UnavailableError(
            "git cannot reach the repository that Forelore came from."
        ) from error
    tips = {
        ref: commit
        for commit, ref in map(str.split, done.stdout.decode(errors="replace").splitlines())
    }
    refs = (
        f"refs/tags/{revision}^{{}}",
        f"refs/tags/{revision}",
        f"refs/heads/{revision}",
        revision,
    )
    # With no such name, a commit was asked for, and that never moves.
    return next((tips[ref] for ref in refs if ref in tips), vcs["commit_id"])


def _uv() -> str:
    with suppress(OSError):
        if found := shutil.which(platforms.program("uv")):
            return found
    raise UnavailableError("This copy was installed with uv, which is not on the PATH.")
