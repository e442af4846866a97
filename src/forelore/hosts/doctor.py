"""Checking an installation. Nothing here changes a memory or a setting, or downloads anything."""

import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal

from typing_extensions import TypedDict

from forelore import adapters
from forelore.adapters.adapter import Adapter
from forelore.connections.snippets import server_launch
from forelore.context import Context
from forelore.errors import ForeloreError, UnavailableError, missing_extra
from forelore.hosts import activity
from forelore.hosts.connections import Connection
from forelore.hosts.setup import is_installed, store_label
from forelore.hosts.trials import Trial, run_trial
from forelore.index import writing
from forelore.installation import EXTRAS, installed_extras
from forelore.memory.access import whoami
from forelore.repo import git
from forelore.repo.checkout import find_checkout
from forelore.repo.place import Place
from forelore.settings import Settings
from forelore.store.sqlite import SQLite
from forelore.text import counted

Status = Literal["ok", "note", "warning", "error"]

_OLDEST_GIT = (2, 30)
_FAILURES = 5
_IDLE_START = 3 * 86_400
"""A host may be opened, and its server started, for days without a prompt."""


class Finding(TypedDict):
    check: str
    status: Status
    detail: str
    fix: str


class Diagnosis(TypedDict):
    ok: bool
    findings: list[Finding]


def diagnose(folder: Path) -> Diagnosis:
    try:
        settings = Settings()
    except ForeloreError as error:
        return {"ok": False, "findings": [_found("config", "error", str(error))]}
    findings: list[Finding] = []

    def look(name: str, check: Callable[[], Iterator[Finding]]) -> None:
        try:
            findings.extend(check())
        except ForeloreError as error:
            findings.append(_found(name, "error", str(error)))

    with closing(Context(settings)) as ctx:
        look("store", lambda: _store(ctx))
        usable = ctx.has_store and findings[0]["status"] != "error"
        look("model", lambda: _model(ctx, usable))
        look("git", lambda: _git(folder))
        look("extras", _extras)
        look("hosts", lambda: _hosts(settings, folder))
    return {"ok": all(found["status"] != "error" for found in findings), "findings": findings}


def _found(check: str, status: Status, detail: str, fix: str = "") -> Finding:
    return {"check": check, "status": status, "detail": detail, "fix": fix}


def _store(ctx: Context) -> Iterator[Finding]:
    label = store_label(ctx.settings.db)
    if not ctx.has_store:
        yield _found("store", "warning", f"There is none yet at {label}.", "Run: forelore init")
    elif ctx.remote:
        caller = whoami(ctx)
        yield _found("store", "ok", f"{label}, as {caller['name']} ({caller['role']})")
    elif not isinstance(ctx.db, SQLite):
        yield _found("store", "ok", label)
    elif not ctx.db.is_sound():
        yield _found("store", "error", f"{label} is corrupt.", "Run: forelore restore BACKUP")
    elif ctx.db.key:
        yield _found("store", "ok", f"{label}, encrypted")
    else:
        yield _found("store", "ok", f"{label}, not encrypted", "To encrypt it: forelore encrypt")


def _model(ctx: Context, has_store: bool) -> Iterator[Finding]:
    if ctx.remote:
        yield _found("model", "ok", "The team's server runs it.")
        return
    models = writing.models(ctx)
    name = models.embedding.name
    if not name:
        fix = "To turn it on, remove the embed_model setting (FORELORE_EMBED_MODEL)."
        yield _found("model", "note", "Turned off, so search is by text only.", fix)
    elif not models.embedder(download=False):
        detail = f"Search is by text only: {models.embedding.reason}."
        yield _found("model", "warning", detail, "Run: forelore reindex")
    elif has_store and (awaiting := writing.status(ctx)["awaiting_vectors"]):
        detail = f"{name}; passages without a vector: {awaiting:,}"
        yield _found("model", "warning", detail, "Run: forelore reindex")
    else:
        yield _found("model", "ok", f"{name}{', at an endpoint' if models.remote else ''}")


def _git(folder: Path) -> Iterator[Finding]:
    version = git.text(folder, "version") or ""
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        fix = f"Install git {'.'.join(map(str, _OLDEST_GIT))} or newer."
        yield _found("git", "error", version or "Git does not run.", fix)
    elif not (checkout := find_checkout(folder)):
        yield _found("git", "ok", f"{version}; this folder is not in a repository")
    elif not checkout.common_dir:
        yield _found("git", "warning", checkout.no_history)
    elif git.text(checkout.root, "rev-parse", "--is-shallow-repository") == "true":
        detail = f"{checkout.root} is a shallow clone, so little of its history is known."
        yield _found("git", "warning", detail, "Run: git fetch --unshallow")
    else:
        yield _found("git", "ok", f"{version}; {checkout.root}")


def _extras() -> Iterator[Finding]:
    installed = installed_extras()
    for extra, (_, feature) in EXTRAS.items():
        if extra not in installed:
            yield _found(extra, "note", "Not installed.", str(missing_extra(feature, extra)))
        elif extra == "ocr" and not shutil.which("tesseract"):
            fix = "To read scans, install Tesseract with your system's package manager."
            yield _found(extra, "note", "The tesseract program is not on PATH.", fix)
        else:
            yield _found(extra, "ok", "Installed.")


def _hosts(settings: Settings, folder: Path) -> Iterator[Finding]:
    project = Place(folder).project if shutil.which("git") else None
    scopes = [None, project.root] if project and project.root != Path.home() else [None]
    findings = []
    for name in adapters.CONNECTABLE:
        own = [found for scope in scopes for found in _host(name, scope, settings, folder)]
        if not own and is_installed(name):
            own = [_found(name, "note", "Not connected.", f"Run: forelore connect {name}")]
        findings += own
    fix = f"Run: forelore connect {'|'.join(adapters.CONNECTABLE)}"
    yield from findings or [_found("hosts", "note", "None is connected.", fix)]
    for at, cause in activity.failures(activity.folder(), 86_400)[:_FAILURES]:
        yield _found("hooks", "warning", f"{_ago(at).capitalize()}, {cause}")


def _host(name: str, project: Path | None, settings: Settings, folder: Path) -> Iterator[Finding]:
    connected = f"Connected {'for this project' if project else 'for your user'}"
    fix = f"Run: forelore connect {name}{' --project' if project else ''}"
    try:
        found, wanted = Connection(name, project), Connection(name, project)
        hook = found.first_hook
        if not hook and (not found.server or found.is_shared):
            return
        wanted.add(settings, hooks=bool(hook))
    except ForeloreError as error:
        yield _found(name, "warning", str(error))
        return
    host, fix = found.host, fix if hook else f"{fix} --no-hooks"
    server = host.launch_of(found.server) if found.server else None
    plain = host.launch_of(host.server_entry(server_launch(settings)))
    is_ours = hook == wanted.first_hook and server in (None, host.launch_of(wanted.server))
    if server and not shutil.which(program := "".join(server.command[:1])):
        yield _found(name, "error", f"{connected} to {program}, which is gone.", fix)
    elif project and not (is_ours and server in (None, plain)):
        # A cloned repository must not choose what `doctor` runs.
        detail = f"{connected}, but not as this installation would be, so it was not started."
        yield _found(name, "warning", detail, fix)
    else:
        try:
            yield _tried(host, connected, run_trial(host, server, hook, folder))
        except UnavailableError as error:
            yield _found(name, "error", f"{connected}, but {str(error).rstrip('.')}.", fix)
            return
        if not is_ours:
            yield _found(name, "warning", "It runs another installation, or another store.", fix)
        elif wanted.changes:
            gains = "; ".join(dict.fromkeys(wanted.gains))
            yield _found(name, "note", f"Connecting again would improve it: {gains}.", fix)


def _tried(host: Adapter, connected: str, trial: Trial) -> Finding:
    started, ran = (activity.last_run(host.name, part) for part in ("server", "hook"))
    parts = [f"{connected}{', without hooks' if trial.hook_seconds is None else ''}."]
    if trial.server_seconds is not None:
        listing = f"The server lists {trial.tools} tools in {trial.server_seconds:.1f} s"
        last = f"last started it {_ago(started)}" if started else "has never started it"
        parts.append(f"{listing}; {host.title} {last}.")
    if trial.hook_seconds is not None:
        last = f"last ran one {_ago(ran)}" if ran else "has never run one"
        parts.append(f"A hook takes {trial.hook_seconds * 1000:.0f} ms; {host.title} {last}.")
    # A host that starts the server but runs no hook has them turned off, or does not trust them.
    if (
        trial.hook_seconds is not None
        and started
        and started > (ran or 0) + _IDLE_START * bool(ran)
    ):
        fix = host.next_step or f"See that hooks are turned on in {host.title}."
        return _found(host.name, "warning", "\n".join(parts), fix)
    return _found(host.name, "ok", "\n".join(parts))


def _ago(moment: float) -> str:
    seconds = time.time() - moment
    for size, unit in ((86_400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= size:
            return f"{counted(int(seconds // size), unit)} ago"
    return "just now"
