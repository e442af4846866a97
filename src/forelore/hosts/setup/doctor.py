"""Checking an installation. Nothing here changes a memory or a setting, or downloads anything."""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

from typing_extensions import TypedDict

from forelore import adapters, git, locations, membership, outages, parts
from forelore.access.repositories import kept_apart
from forelore.access.standpoint import Standpoint
from forelore.access.tokens import whoami
from forelore.adapters import packages
from forelore.adapters.adapter import SERVER, Adapter, Payload
from forelore.admin.connections import hook_command, server_launch
from forelore.admin.updates import EXTRAS, installed_extras
from forelore.admin.wiring.connection import Connection
from forelore.backend import LOOK_LIMIT
from forelore.capture import projects
from forelore.code.grammars import GRAMMARS, lack_of
from forelore.context import Context, Patience
from forelore.errors import ForeloreError, UnavailableError, missing_driver, missing_extra
from forelore.git.checkout import find_checkout
from forelore.hosts import relay
from forelore.hosts.setup.trials import Trial, run_trial
from forelore.memory.shared.folder import warnings_in
from forelore.search import index
from forelore.sessions import runs
from forelore.settings import Settings
from forelore.store.captured import exchanges, lessons, origins
from forelore.store.engines import store_label
from forelore.store.sqlite import SQLite
from forelore.text import counted, day

Status = Literal["ok", "note", "warning", "error"]

_FAILURES = 5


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
        own = Context()
        settings = (ctx := own.at(folder)).settings
    except ForeloreError as error:
        return {"ok": False, "findings": [_found("config", "error", str(error))]}
    findings: list[Finding] = []

    def look(name: str, check: Callable[[], Iterator[Finding]]) -> None:
        try:
            findings.extend(check())
        except ForeloreError as error:
            findings.append(_found(name, "error", str(error)))

    with closing(own):
        look("store", lambda: _store(ctx))
        usable = ctx.has_store and findings[0]["status"] != "error"
        look("teams", lambda: _teams(settings))
        look("model", lambda: _model(ctx, usable))
        look("git", lambda: _git(folder))
        look("repository", lambda: _repository(ctx, folder))
        look("notes", lambda: _shared_notes(ctx, folder))
        look("capture", lambda: _capture(ctx, folder))
        look("platform", _platform)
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
        asking = ctx.acting_as(ctx.caller)
        asking.patience = Patience(LOOK_LIMIT, time.time() + LOOK_LIMIT)
        outages.Record(ctx.settings.cache_dir, ctx.settings.db).expire()
        caller, scope = whoami(asking), " for this repository" * bool(ctx.settings.joined)
        yield _found("store", "ok", f"{label}{scope}, as {caller['name']} ({caller['role']})")
    elif obstacle := ctx.db.unlimited.obstacle():
        yield _found("store", "error", f"{label}: {obstacle[0]}", obstacle[1])
    elif not isinstance(ctx.db, SQLite):
        yield _found("store", "ok", label)
    elif not ctx.db.is_sound():
        yield _found("store", "error", f"{label} is corrupt.", "Run: forelore restore BACKUP")
    elif ctx.db.key:
        yield _found("store", "ok", f"{label}, encrypted")
    else:
        yield _found("store", "ok", f"{label}, not encrypted", "To encrypt it: forelore encrypt")


def _teams(settings: Settings) -> Iterator[Finding]:
    """The servers that other repositories have joined, which are not contacted."""
    for url, server in membership.servers(settings).items():
        if url != settings.joined:
            roots = ", ".join(one.root for one in server.members)
            if settings.is_store_given:
                detail = f"FORELORE_DB comes before {url}, which has been joined by: {roots}"
                yield _found("teams", "warning", detail, "Unset FORELORE_DB.")
            else:
                yield _found("teams", "note", f"{url} is used only in: {roots}")


def _model(ctx: Context, has_store: bool) -> Iterator[Finding]:
    if ctx.remote:
        yield _found("model", "ok", "The team's server runs it.")
        return
    models = index.models(ctx)
    name = models.embedding.name
    if not name:
        fix = "To turn it on, remove the embed_model setting (FORELORE_EMBED_MODEL)."
        yield _found("model", "note", "Turned off, so search is by text only.", fix)
    elif not models.embedder(download=False):
        detail = f"Search is by text only: {models.embedding.reason}."
        can_run = models.remote or parts.loads("onnxruntime")
        fix = "Run: forelore reindex" if can_run else "To use an endpoint, set FORELORE_EMBED_URL."
        yield _found("model", "warning", detail, fix)
    elif models.embedding.is_stand_in:
        detail = (
            f"{name} is used as it was found in the Hugging Face cache, which is another revision "
            "or may lack a file. So its vectors may differ from a teammate's."
        )
        yield _found("model", "warning", detail, "To download the rest, run: forelore reindex")
    elif has_store and (awaiting := index.status(ctx)["awaiting_vectors"]):
        detail = f"{name}; passages without a vector: {awaiting:,}"
        yield _found("model", "warning", detail, "Run: forelore reindex")
    else:
        yield _found("model", "ok", f"{name}{', at an endpoint' if models.remote else ''}")


def _shared_notes(ctx: Context, folder: Path) -> Iterator[Finding]:
    if project := Standpoint(folder).project:
        for said in warnings_in(ctx, project, tying=None):
            yield _found("notes", "warning", said)


def _capture(ctx: Context, folder: Path) -> Iterator[Finding]:
    project, db = Standpoint(folder).project, projects.file(ctx)
    own = projects.of(ctx.acting_as(ctx.caller.at_most("reader")), project) if project else None
    if db and not db.is_sound():
        fix = "Delete it. 'forelore learn' reads the sessions that your hosts still have."
        yield _found("capture", "error", f"{db.path} is corrupt.", fix)
    elif db and not db.key and ctx.has_store and not ctx.remote and ctx.is_encrypted:
        fix = "Stop your agents, and run: forelore encrypt"
        yield _found("capture", "error", f"{db.path} is in clear, although the store is not.", fix)
    elif projects.is_off(ctx):
        yield _found("capture", "note", "Turned off by the setting `capture` (FORELORE_CAPTURE).")
    elif own and (since := origins.paused_since(own)):
        yield _found("capture", "note", f"Paused here since {day(since)}.", "Run: forelore resume")
    elif db and own:
        kept = counted(exchanges.count(own), "exchange"), counted(len(lessons.rules(own)), "rule")
        state = "encrypted" if db.key else "not encrypted"
        yield _found("capture", "ok", f"{' and '.join(kept)} of this project, {state}")


def _git(folder: Path) -> Iterator[Finding]:
    version = git.text(folder, "version") or ""
    if git.is_too_old(version):
        detail = f"{version} is too old." if version else "Git does not run."
        yield _found("git", "error", detail, git.UPGRADE)
    elif not (checkout := find_checkout(folder)):
        yield _found("git", "ok", f"{version}; this folder is not in a repository")
    elif not checkout.common_dir:
        yield _found("git", "warning", checkout.no_history)
    elif git.text(checkout.root, "rev-parse", "--is-shallow-repository") == "true":
        detail = f"{checkout.root} is a shallow clone, so little of its history is known."
        yield _found("git", "warning", detail, "Run: git fetch --unshallow")
    else:
        yield _found("git", "ok", f"{version}; {checkout.root}")


def _repository(ctx: Context, folder: Path) -> Iterator[Finding]:
    with suppress(ForeloreError):  # The store's and git's own findings say why.
        if (project := Standpoint(folder).project) and (other := kept_apart(ctx, project)):
            detail = f"This checkout is kept apart from '{other}', which it began like."
            fix = f"If they are one project, run: forelore workspace join {shlex.quote(other)}"
            yield _found("repository", "note", detail, fix)


def _platform() -> Iterator[Finding]:
    for cause, loss in parts.missing():
        yield _found("platform", "note", f"{cause}. {loss}")
    for language in GRAMMARS:
        if (module := lack_of(language)) not in ("", "tree_sitter"):
            yield _found(
                "platform", "note", f"{parts.why_missing(module)}. No {language} is parsed."
            )


def _extras() -> Iterator[Finding]:
    installed = installed_extras()
    for extra, (_, feature) in EXTRAS.items():
        if extra == "transcribe" and not parts.is_installed("onnxruntime"):
            yield _found(extra, "note", "It cannot be had without onnxruntime.")
        elif extra == "postgres" and extra in installed and not parts.loads("psycopg"):
            yield _found(extra, "note", str(missing_driver(feature)))
        elif extra not in installed:
            yield _found(extra, "note", "Not installed.", str(missing_extra(feature, extra)))
        elif extra == "ocr" and not shutil.which("tesseract"):
            fix = "To read scans, install Tesseract with your system's package manager."
            yield _found(extra, "note", "The tesseract program is not on PATH.", fix)
        else:
            yield _found(extra, "ok", "Installed.")


def _hosts(settings: Settings, folder: Path) -> Iterator[Finding]:
    project = Standpoint(folder).project if shutil.which("git") else None
    scopes = [None, project.root] if project and project.root != Path.home() else [None]
    findings = []
    for name in adapters.CONNECTABLE:
        own = [found for scope in scopes for found in _host(name, scope, settings, folder)]
        own += _package(adapters.load(name), settings, folder, is_connected=bool(own))
        if not own and adapters.is_installed(name):
            own = [_found(name, "note", "Not connected.", f"Run: forelore connect {name}")]
        findings += own
    fix = f"Run: forelore connect {'|'.join(adapters.CONNECTABLE)}"
    yield from findings or [_found("hosts", "note", "None is connected.", fix)]
    for at, cause in runs.failures(runs.folder(), 86_400)[:_FAILURES]:
        yield _found("hooks", "warning", f"{_ago(at).capitalize()}, {cause}")


def _host(name: str, project: Path | None, settings: Settings, folder: Path) -> Iterator[Finding]:
    connected = f"Connected {'for this project' if project else 'for your user'}"
    try:
        found, wanted = Connection(name, project), Connection(name, project)
        hooks = found.hook_commands
        if not hooks and (not found.server or (found.is_shared and not found.is_claimed)):
            return
        wanted.add(settings, hooks=bool(hooks))
    except ForeloreError as error:
        yield _found(name, "warning", str(error))
        return
    fix = f"Run: forelore connect {name}{' --project' * bool(project)}{' --no-hooks' * (not hooks)}"
    host, entry, remarks = found.host, found.server, list(_remarks(found))
    if found.is_remote or host.is_turned_off(entry):
        entry = {}
    program = "".join(host.launch_of(entry).command[:1])
    if entry and not shutil.which(program):
        detail = f"to {program}, which is gone" if program else "without a command"
        yield _found(name, "error", f"{connected} {detail}.", fix)
    elif project and not _is_plain(host, entry, hooks, settings):
        # A cloned repository must not choose what `doctor` runs.
        detail = f"{connected}, with commands or variables of its own, so it was not started."
        yield (
            _found(name, "warning", detail, fix) if wanted.changes else _found(name, "note", detail)
        )
    else:
        try:
            trial = run_trial(host, entry, hooks, folder)
        except UnavailableError as error:
            detail = f"{connected}, but {str(error).rstrip('.')}."
            yield _found(name, "error", detail, fix if wanted.changes else _by_hand(found))
        else:
            yield _tried(host, connected, trial)
            yield from _agreement(found, trial, settings, fix if wanted.changes else "")
            if wanted.changes:
                gains = "; ".join(dict.fromkeys(wanted.gains))
                if entry and program != sys.executable:
                    yield _found(name, "warning", f"It runs another installation: {program}", fix)
                else:
                    yield _found(name, "note", f"Connecting again would improve it: {gains}.", fix)
    yield from remarks


def _package(
    host: Adapter, settings: Settings, folder: Path, *, is_connected: bool
) -> Iterator[Finding]:
    if not host.has_package(folder):
        return
    name, installed = host.name, f"Forelore's {host.package_kind} is installed"
    if not (program := shutil.which(SERVER)):
        fix = "From a clone of Forelore, run: uv tool install ."
        status: Status = "warning" if is_connected else "error"
        yield _found(name, status, f"{installed}, but {SERVER} is not on PATH.", fix)
    elif is_connected:
        yield _found(
            name, "note", f"{installed} too, and stands back where the entries do its work."
        )
    else:
        fix, line = f"Run: forelore connect {name}", packages.hook_line(host, is_first=True)
        try:
            trial = run_trial(host, packages.server_entry(host), [line], folder)
        except UnavailableError as error:
            yield _found(name, "error", f"{installed}, but {str(error).rstrip('.')}.", fix)
            return
        yield _tried(host, f"{installed}, and runs {program}", trial)
        if others := sorted(set(trial.stores.values()) - {runs.store_of(settings)}):
            yield _found(
                name, "warning", f"It uses another store than this shell: {others[0]}", fix
            )


def _remarks(found: Connection) -> Iterator[Finding]:
    host, entry, path = found.host, found.server, found.servers.path
    if host.is_turned_off(entry):
        yield _found(host.name, "warning", "Its server is turned off.", f"Turn it on in {path}")
    elif found.is_remote:
        yield _found(host.name, "note", "Its server is a remote one, which was not contacted.")
    elif host.has_address(entry):
        detail = "Its server's entry has both a command and a URL."
        yield _found(host.name, "warning", detail, f"Keep one of them in {path}")


def _is_plain(
    host: Adapter, entry: Payload, hooks: list[str | list[str]], settings: Settings
) -> bool:
    """Whether it runs only this installation, on its store. The server's options run nothing."""
    plain, given = server_launch(settings), host.launch_of(entry)
    words = hook_command(host.name, plain)
    return all(hook in (words, host.command_line(words)) for hook in hooks) and (
        not entry or given._replace(command=given.command[: len(plain.command)]) == plain
    )


def _agreement(found: Connection, trial: Trial, settings: Settings, fix: str) -> Iterator[Finding]:
    """Whether the server, the hooks and this shell are one memory."""
    name, ours = found.host.name, runs.store_of(settings)
    others = {part: store for part, store in sorted(trial.stores.items()) if store != ours}
    for part, store in others.items():
        detail = f"Its {part} uses the store {store}, but this shell uses {ours}."
        yield _found(name, "warning", detail, fix or _by_hand(found))
    may_answer = (
        relay.IS_POSSIBLE and "--read-only" not in found.host.launch_of(found.server).command
    )
    if may_answer and not others and trial.stores.keys() == {"server", "hook"}:
        detail = "Its server did not answer the hook, so hooks work by themselves, and slowly."
        yield _found(name, "warning", detail, fix or _by_hand(found))


def _by_hand(found: Connection) -> str:
    """For what connecting again would not change."""
    host, entry = found.host, found.server
    given = host.launch_of(entry).variables
    served = host.passed_on(entry, os.environ) | given
    names = sorted(
        name
        for name in {*os.environ, *served}
        if name.startswith("FORELORE_") or name in given.keys() & locations.PATH_VARIABLES
        if entry and name != "FORELORE_HOOK_SECONDS" and served.get(name) != os.environ.get(name)
    )
    if not names:
        return ""
    return (
        f"The server and this shell differ in {', '.join(names)}. Keep settings in config.toml, "
        f"not in the shell or in {found.servers.path}"
    )


def _tried(host: Adapter, connected: str, trial: Trial) -> Finding:
    started, ran = (runs.last_run(host.name, part) for part in ("server", "hook"))
    said = [f"{connected}{', without hooks' if trial.hook_seconds is None else ''}."]
    if trial.server_seconds is not None:
        listing = f"The server lists {trial.tools} tools in {trial.server_seconds:.1f} s"
        last = f"last started it {_ago(started)}" if started else "has never started it"
        said.append(f"{listing}; {host.title} {last}.")
    if trial.hook_seconds is not None:
        last = f"last ran one {_ago(ran)}" if ran else "has never run one"
        said.append(f"A hook takes {trial.hook_seconds * 1000:.0f} ms; {host.title} {last}.")
    if trial.hook_seconds is None or not runs.has_stalled(started, ran):
        return _found(host.name, "ok", "\n".join(said))
    fix = runs.next_step(host)
    if ran:
        return _found(host.name, "warning", "\n".join(said), fix)
    return _found(host.name, "note", "\n".join(said), f"If it has had a prompt since: {fix}")


def _ago(moment: float) -> str:
    seconds = time.time() - moment
    for size, unit in ((86_400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= size:
            return f"{counted(int(seconds // size), unit)} ago"
    return "just now"
