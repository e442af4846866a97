"""Sharing workspaces between one owner's devices through any shared folder."""

from contextlib import suppress
from pathlib import Path

from typing_extensions import TypedDict

from forelore.access.scope import ensure_workspace
from forelore.context import Context
from forelore.errors import ForeloreError, NotFoundError, UnavailableError, ValidationError
from forelore.limits import FilePath, Name
from forelore.operation import operation
from forelore.store import erasure, meta
from forelore.sync import envelope
from forelore.sync import folder as files
from forelore.sync import state as states
from forelore.sync.envelope import UnreadableError
from forelore.sync.exchange import Exchange, Round, outgoing, shared
from forelore.sync.records import Reader
from forelore.sync.state import State


class Begun(Round):
    key: str
    """Other devices need it to join. The folder never holds it."""


class Synced(TypedDict):
    folders: list[Round]


class DeviceStatus(TypedDict):
    device: str
    name: str
    pending_erasures: int
    """Erased memories that it may still hold."""


class FolderStatus(TypedDict):
    folder: str
    device: str
    workspaces: list[str]
    synced_at: float | None
    unsent: int
    devices: list[DeviceStatus]
    problems: list[str]


class SyncStatus(TypedDict):
    folders: list[FolderStatus]


@operation("owner", reads_files=True, whole_store=True)
def sync_init(ctx: Context, folder: FilePath, *, workspace: Name) -> Begun:
    """Start sharing a workspace through a folder, and get the key that other devices join with."""
    path = ctx.path(folder)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UnavailableError(f"Cannot make the folder {path}: {error.strerror}.") from error
    state, present = states.load(ctx, path), files.listing(path)
    if state is None and present:
        raise ValidationError(f"{path} is a sync folder already. Use: forelore sync join")
    state = state or State(str(path), envelope.new_key(), files.new_device())
    if not present:
        state.start_over()
    _share(ctx, state, [workspace])
    return {**_exchange(ctx, state), "key": state.key}


@operation("owner", reads_files=True, whole_store=True)
def sync_join(ctx: Context, folder: FilePath, key: str, *, workspace: Name | None = None) -> Round:
    """Join a folder that another device began: all its workspaces, or the one named.

    A workspace here with the same name is combined with the shared one.
    """
    path = ctx.path(folder)
    state = states.load(ctx, path) or State(str(path), "", files.new_device())
    state.key = envelope.check_key(key)
    offered = _offered(state)
    if workspace and workspace not in offered:
        raise NotFoundError(
            f"The folder has no workspace '{workspace}', only: {', '.join(offered)}."
        )
    state.workspaces = dict.fromkeys(offered, "") | state.workspaces
    _share(ctx, state, [workspace] if workspace else offered)
    return _exchange(ctx, state)


@operation("owner", reads_files=True, whole_store=True)
def sync(ctx: Context, *, dry_run: bool = False) -> Synced:
    """Exchange changes with every joined folder.

    A file or folder that cannot be used is only reported, unless no folder can.
    """
    joined, damaged = states.load_all(ctx)
    if not (joined or damaged):
        raise NotFoundError("Nothing is shared yet. Begin with: forelore sync init FOLDER")
    rounds = []
    for state in joined:
        try:
            rounds.append(_exchange(ctx, state, dry_run=dry_run))
        except ForeloreError as error:
            names = [workspace.name for workspace in shared(ctx, state).values()]
            rounds.append(_failed(state.folder, names, str(error), dry_run=dry_run))
    rounds += [_failed("", [], problem, dry_run=dry_run) for problem in damaged]
    if all(one["failed"] for one in rounds):
        raise UnavailableError(" ".join(one["problems"][0] for one in rounds))
    return {"folders": rounds}


@operation("owner", reads_files=True, whole_store=True)
def sync_status(ctx: Context) -> SyncStatus:
    """Say what is unsent, and which devices have erasures to carry out. No folder is read."""
    joined, damaged = states.load_all(ctx)
    joined += [State("", "", "", problems=[problem]) for problem in damaged]
    with ctx.db.snapshot():
        return {"folders": [_status(ctx, state) for state in joined]}


@operation("owner", reads_files=True, whole_store=True)
def sync_leave(ctx: Context, folder: FilePath) -> SyncStatus:
    """Stop syncing with a folder. The memories stay, here and there."""
    if not (state := states.load(ctx, ctx.path(folder))):
        raise NotFoundError(f"This device does not sync with {folder}.")
    states.forget(ctx, state)
    return sync_status(ctx)


def _offered(state: State) -> list[str]:
    names: set[str] = set()
    reason = "has no sync files yet. Wait for it to arrive, or begin with 'forelore sync init'"
    for name in files.listing(Path(state.folder)):
        try:
            names.add(files.read(state, name)["workspace"])
        except UnreadableError as error:
            reason = f"cannot be joined with this key: {name} {error}"
    if not names - {""}:
        raise ValidationError(f"{state.folder} {reason}.")
    return sorted(names - {""})


def _share(ctx: Context, state: State, names: list[str]) -> None:
    already = {name: found.name for name, found in shared(ctx, state).items()}
    for name in (name for name in names if name not in already and name not in already.values()):
        with ctx.db.write():
            workspace = ensure_workspace(ctx, name)
            state.workspaces[workspace.name] = workspace.id
        state.files = {}
        state.sent.pop(workspace.name, None)
    # The key must be safe before the first file depends on it.
    states.save(ctx, state)


def _exchange(ctx: Context, known: State, *, dry_run: bool = False) -> Round:
    if dry_run:
        return Exchange(ctx, known, dry_run=True).run()
    try:
        with states.using(ctx, known) as state:
            return Exchange(ctx, state).run()
    except UnavailableError as error:
        with suppress(ForeloreError), states.using(ctx, known) as state:
            state.problems = [str(error)]
        raise


def _failed(folder: str, workspaces: list[str], problem: str, *, dry_run: bool) -> Round:
    return {
        "folder": folder,
        "workspaces": workspaces,
        "dry_run": dry_run,
        "failed": True,
        "received": 0,
        "sent": 0,
        "erased": 0,
        "conflicts": 0,
        "problems": [problem],
    }


def _status(ctx: Context, state: State) -> FolderStatus:
    spaces = shared(ctx, state)
    sent = state.sent if state.store == meta.identity(ctx.db) else {}
    readers = (Reader(ctx.db, workspace, sent.get(name, 0)) for name, workspace in spaces.items())
    ids = {workspace.id for workspace in spaces.values()}
    erased = {found.id for found in erasure.tombstones(ctx.db) if found.workspace_id in ids}
    return {
        "folder": state.folder,
        "device": state.device,
        "workspaces": [workspace.name for workspace in spaces.values()],
        "synced_at": state.synced_at,
        "unsent": sum(1 for reader in readers for _ in outgoing(ctx, state, reader)),
        "devices": [
            {
                "device": device,
                "name": name,
                "pending_erasures": len(erased - set(state.cleaned.get(device, ()))),
            }
            for device, name in (state.devices | {state.device: "this device"}).items()
        ],
        "problems": state.problems,
    }
