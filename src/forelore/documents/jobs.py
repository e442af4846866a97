"""Imports that run in the background of a server, for the dashboard."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.context import Context
from forelore.documents.batches import OnConflict
from forelore.documents.folders import Folder, FolderKind, check_start, import_folder
from forelore.documents.run import Options, Report, Watch
from forelore.documents.sources import KnownSource, State, list_sources
from forelore.errors import BusyError, ForeloreError, NotFoundError, ValidationError
from forelore.limits import FilePath, Label, Name, RepoName
from forelore.operation import operation
from forelore.records import Caller, MemoryType, Scope, Sensitivity
from forelore.text import new_id

MAX_RUNNING = 4

_KEPT = 50


class Job(TypedDict):
    job_id: str
    path: str
    kind: FolderKind
    source_id: str
    state: State
    done: int
    total: int
    current: str
    started_at: float
    report: Report | None
    error: str


class Jobs(TypedDict):
    jobs: list[Job]


class _StoppedError(Exception):
    pass


@operation("write", reads_files=True, words="background folder documents vault")
def start_import(
    ctx: Context,
    path: FilePath,
    *,
    kind: FolderKind = "documents",
    workspace: Name | None = None,
    repo: RepoName | None = None,
    scope: Scope | None = None,
    memory_type: MemoryType = "semantic",
    sensitivity: Sensitivity = "normal",
    source_id: KnownSource | None = None,
    source_label: Label = "",
    encoding: Label = "",
    on_conflict: OnConflict = "error",
    retire_missing: bool = False,
    confirmed: bool = False,
) -> Job:
    """Start importing a folder or a vault in the background, and return at once.

    The arguments are those of `import_document_tree`. `import_status` shows the progress.
    """
    folder = Folder(str(check_start(ctx, path)), kind, source_id, source_label, encoding)
    options = Options(Place(workspace, repo), on_conflict, retire_missing, confirmed)
    options = options._replace(scope=scope, memory_type=memory_type, sensitivity=sensitivity)
    list_sources(ctx, workspace=workspace)  # Refuses a workspace that is out of reach.
    return ctx.once(_Workers).start(ctx, folder, options).job()


@operation("read", reads_files=True, words="progress background job")
def import_status(ctx: Context, job_id: str) -> Job:
    """Show how far a background import is and, once it has ended, its report."""
    return _worker(ctx, job_id).job()


@operation("read", reads_files=True, words="background jobs running")
def list_imports(ctx: Context) -> Jobs:
    """List the background imports that the caller started in this process, newest first."""
    return {"jobs": [worker.job() for worker in reversed(ctx.once(_Workers).of(ctx.caller))]}


@operation("write", reads_files=True, words="stop abort background job")
def cancel_import(ctx: Context, job_id: str) -> Job:
    """Stop a background import after the file that it is reading. What it stored stays."""
    worker = _worker(ctx, job_id)
    worker.watch.cancelled.set()
    return worker.job()


@operation("write", reads_files=True, words="continue again refresh source")
def resume_import(
    ctx: Context,
    source_id: str,
    *,
    workspace: Name | None = None,
    on_conflict: OnConflict = "error",
    confirmed: bool = False,
) -> Job:
    """Run a source's import again in the background, to finish it or to take in changes."""
    sources = list_sources(ctx, workspace=workspace)["sources"]
    source = next((one for one in sources if one["id"] == source_id), None)
    if not source:
        raise NotFoundError("There is no such source. See: forelore import sources")
    if "path" not in source["options"] or source["machine"] != ctx.machine:
        raise ValidationError("This source has no folder on this machine. Import it by its path.")
    names = ("path", "kind", "repo", "scope", "memory_type", "sensitivity", "encoding")
    return start_import(
        ctx,
        workspace=source["workspace"],
        source_id=source["id"],
        on_conflict=on_conflict,
        confirmed=confirmed,
        **{name: source["options"][name] for name in names if name in source["options"]},
    )


def fill_vectors(
    ctx: Context, watch: Watch, progress: Callable[[int, int], object] | None = None
) -> int:
    """Embed what lacks a vector, if the model is on this machine, and say how much that was."""
    from forelore.search.index import backfill, models

    if ctx.remote or watch.cancelled.is_set() or not models(ctx).embedder(download=False):
        return 0

    def step(done: int, total: int) -> None:
        if progress:
            progress(done, total)
        if watch.cancelled.is_set():
            raise _StoppedError

    with suppress(_StoppedError):
        # Behind a server, one thread leaves the other cores to its requests.
        return backfill(ctx, step, threads=None if progress else 1)
    return 0


class _Worker(threading.Thread):
    def __init__(self, ctx: Context, folder: Folder, options: Options) -> None:
        super().__init__(name=new_id("job"), daemon=True)
        self.ctx, self._folder, self._options = ctx, folder, options
        self.watch, self.started_at = Watch(), time.time()
        self.report: Report | None = None
        self.error = ""

    @property
    def state(self) -> State:
        return self.report["state"] if self.report else "failed" if self.error else "running"

    def run(self) -> None:
        try:
            with self.watch.attached():
                self.report = import_folder(self.ctx, self._folder, self._options)
        except ForeloreError as error:
            self.error = str(error)
        except Exception as error:
            self.error = f"The import ended with an unexpected {type(error).__name__}."
            raise
        else:
            with suppress(ForeloreError):
                fill_vectors(self.ctx, self.watch)

    def job(self) -> Job:
        return {
            "job_id": self.name,
            "path": self._folder.path,
            "kind": self._folder.kind,
            "source_id": self.watch.source_id,
            "state": self.state,
            "done": self.watch.done,
            "total": self.watch.total,
            "current": self.watch.current,
            "started_at": self.started_at,
            "report": self.report,
            "error": self.error,
        }


class _Workers:
    def __init__(self, _: Context) -> None:
        self._all: list[_Worker] = []
        self._lock = threading.Lock()

    def start(self, ctx: Context, folder: Folder, options: Options) -> _Worker:
        with self._lock:
            if sum(worker.state == "running" for worker in self._all) >= MAX_RUNNING:
                raise BusyError(f"{MAX_RUNNING} imports are running. Wait for one to end.")
            old = self._all[:-_KEPT]
            self._all = [one for one in self._all if one.is_alive() or one not in old]
            self._all.append(worker := _Worker(ctx, folder, options))
            worker.start()
        return worker

    def of(self, caller: Caller) -> list[_Worker]:
        return [worker for worker in self._all if worker.ctx.caller == caller]

    def close(self) -> None:
        for worker in self._all:
            worker.watch.cancelled.set()
        for worker in self._all:
            worker.join()


def _worker(ctx: Context, job_id: str) -> _Worker:
    if found := next((w for w in ctx.once(_Workers).of(ctx.caller) if w.name == job_id), None):
        return found
    raise NotFoundError("There is no such job. Jobs end with their server; resume the source.")
