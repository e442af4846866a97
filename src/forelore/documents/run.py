"""One import as it runs: batching, counting, progress and cancellation."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.backend import send
from forelore.context import Context
from forelore.documents.batches import (
    MAX_DOCUMENTS,
    Batch,
    Document,
    DocumentOutcome,
    Link,
    OnConflict,
)
from forelore.documents.passages import storable
from forelore.documents.sources import Holdings, Origin, State
from forelore.errors import ForeloreError, ValidationError
from forelore.guards import secrets
from forelore.memory.drafts import Draft
from forelore.records import MemoryType, Scope, Sensitivity
from forelore.settings import Settings
from forelore.text import counted

FileStatus = Literal[
    "imported",
    "updated",
    "unchanged",
    "moved",
    "missing",
    "retired",
    "skipped",
    "conflict",
    "failed",
]

MAX_LISTED = 200

_BATCH_PASSAGES, _BATCH_DOCUMENTS = 400, 200


class Counts(TypedDict):
    """Files by status, then passages by what happened to them, then links."""

    imported: int
    updated: int
    unchanged: int
    moved: int
    missing: int
    retired: int
    skipped: int
    conflict: int
    failed: int
    incomplete: int
    """Files of which a part could not be read."""
    added: int
    replaced: int
    removed: int
    approved: int
    pending: int
    quarantined: int
    redacted: int
    links: int


class FileReport(TypedDict):
    path: str
    status: FileStatus
    passages: int
    """How many are new."""
    reason: str


class Report(TypedDict):
    state: State
    dry_run: bool
    source_id: str
    source_label: str
    workspace: str
    repo: str | None
    summary: str
    counts: Counts
    files: list[FileReport]
    """Those with something to say first, and none that is unchanged."""
    truncated: bool


class Progress(TypedDict):
    done: int
    total: int
    current: str
    """The file or table that is read next. Empty at the end."""


class Watch:
    """What another thread sees of a run, and its way to stop it."""

    def __init__(self, changed: "Callable[[Watch], object] | None" = None) -> None:
        self.done = self.total = 0
        self.current = self.source_id = ""
        self.cancelled = threading.Event()
        self._changed = changed

    def step(self, done: int, total: int, current: str) -> None:
        self.done, self.total, self.current = done, total, storable(current)
        if self._changed:
            self._changed(self)

    @contextmanager
    def attached(self) -> Iterator[None]:
        """Watch the imports that this thread runs meanwhile, through whichever operation."""
        token = _attached.set(self)
        try:
            yield
        finally:
            _attached.reset(token)


def watch_of(
    progress: Callable[[Progress], object] | None, cancel_check: Callable[[], object] | None
) -> Watch:
    """For a program's own callbacks."""
    for name, given in (("progress", progress), ("cancel_check", cancel_check)):
        if not (given is None or callable(given)):
            raise ValidationError(f"{name} must be a function.")

    def changed(watch: Watch) -> None:
        if progress:
            progress({"done": watch.done, "total": watch.total, "current": watch.current})
        # Work that is done cannot be called off.
        if cancel_check and watch.current and cancel_check():
            watch.cancelled.set()

    return Watch(changed)


_attached: ContextVar[Watch | None] = ContextVar("watch", default=None)


class Options(NamedTuple):
    place: Place
    on_conflict: OnConflict = "error"
    retire_missing: bool = False
    confirmed: bool = False
    dry_run: bool = False
    scope: Scope | None = None
    memory_type: MemoryType = "semantic"
    sensitivity: Sensitivity = "normal"


class Run:
    """Documents go in one by one and are stored in batches, so that memory stays flat.

    Each batch is complete in itself. A run that stops is resumed by running it again.
    """

    def __init__(self, ctx: Context, origin: Origin, options: Options) -> None:
        self.ctx, self.origin, self.options = ctx, origin, options
        self.watch = _attached.get() or Watch()
        self.shared: Draft = {
            "content": "",
            "mtype": options.memory_type,
            "scope": options.scope,
            "sensitivity": options.sensitivity,
            "source": "import",
            "trusted": bool(options.confirmed),
            "redact_secrets": True,
        }
        # A preview must not so much as create the store.
        self._store = ctx if ctx.has_store or not options.dry_run else _empty_store(ctx)
        held = send(self._store, Holdings(origin["id"], options.place))
        self._blank = Batch(origin["id"], options.place, on_conflict=options.on_conflict)
        self.workspace, self.repo, self.known = held["workspace"], held["repo"], held["paths"]
        self.holes = held["holes"]
        self.watch.source_id = origin["id"]
        self.counts: Any = dict.fromkeys(Counts.__annotations__, 0)
        self._listed: dict[int, list[FileReport]] = {}
        self._batch: list[tuple[Document, str, set[int], str]] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        self._note("running")
        try:
            yield
            self.flush()
        except BaseException as error:
            self._note_failure("failed" if isinstance(error, Exception) else "cancelled")
            raise
        else:
            self._note(self.state)
        finally:
            if self._store is not self.ctx:
                self._store.close()

    @property
    def cancelled(self) -> bool:
        return self.watch.cancelled.is_set()

    @property
    def state(self) -> State:
        if self.cancelled:
            return "cancelled"
        partial = any(self.counts[name] for name in ("failed", "conflict", "incomplete"))
        return "preview" if self.options.dry_run else "partial" if partial else "completed"

    def add(
        self,
        path: str,
        drafts: list[Draft],
        warning: str = "",
        redacted: Iterable[int] = (),
        shown: str = "",
    ) -> None:
        """Queue a document. `redacted` are the positions that have lost a secret already."""
        about = {"importer": self.origin["kind"], "source": self.origin["label"]}
        drafts = [self.shared | d | {"metadata": about | (d.get("metadata") or {})} for d in drafts]
        document = Document(path=storable(path), drafts=drafts, partial=bool(warning))
        self._batch.append((document, warning, set(redacted), shown or path))
        passages = sum(len(document["drafts"]) for document, *_ in self._batch)
        if passages >= _BATCH_PASSAGES or len(self._batch) >= _BATCH_DOCUMENTS:
            self.flush()

    def flush(self) -> None:
        batch, self._batch = self._batch, []
        documents = [document for document, *_ in batch]
        if not documents:
            return
        request = replace(self._blank, documents=documents, dry_run=self.options.dry_run)
        outcomes = send(self._store, request)["outcomes"]
        for (_, warning, redacted, shown), outcome in zip(batch, outcomes, strict=True):
            outcome["redacted"] += len(redacted.intersection(outcome["added"]))
            self._count(shown, outcome, warning)

    def link(self, wanted: list[Link]) -> None:
        self.flush()
        if self.options.dry_run:
            self.counts["links"] += len(wanted)
            return
        for start in range(0, len(wanted), MAX_DOCUMENTS):
            batch = wanted[start : start + MAX_DOCUMENTS]
            self.counts["links"] += send(self.ctx, replace(self._blank, links=batch))["links"]

    def missing(self, paths: list[str], *, retire: bool, cause: str = "It is gone.") -> None:
        self.flush()
        may_end = self.options.confirmed and self.ctx.caller.may("owner")
        for start in range(0, len(paths), _BATCH_DOCUMENTS):
            batch = paths[start : start + _BATCH_DOCUMENTS]
            moved, retired = dict[str, str](), batch if retire and may_end else []
            if may_end and not self.options.dry_run:
                done = send(self.ctx, replace(self._blank, missing=batch, retire=retire))
                moved, retired = done["moved"], done["retired"]
            for path in batch:
                if target := moved.get(path):
                    self.report_file(path, "moved", f"It is now {target}.")
                elif path in retired:
                    self.report_file(path, "retired", f"{cause} Its passages stay as history.")
                else:
                    self.report_file(path, "missing", f"{cause} Its passages are kept.")

    def report_file(self, path: str, status: FileStatus, reason: str = "", added: int = 0) -> None:
        self.counts[status] += 1
        if status == "unchanged" and not reason:
            return
        rank = {"failed": 0, "conflict": 0, "skipped": 3}.get(status, 1 if reason else 2)
        listed = self._listed.setdefault(rank, [])
        if len(listed) <= MAX_LISTED:
            path, reason = (secrets.redact(storable(text)) for text in (path, reason))
            listed.append({"path": path, "status": status, "passages": added, "reason": reason})

    def report(self, noun: str = "file") -> Report:
        files = [file for _, listed in sorted(self._listed.items()) for file in listed]
        return {
            "state": self.state,
            "dry_run": self.options.dry_run,
            "source_id": self.origin["id"],
            "source_label": self.origin["label"],
            "workspace": self.workspace,
            "repo": self.repo,
            "summary": _summary(self.counts, noun, self.options.dry_run),
            "counts": self.counts,
            "files": files[:MAX_LISTED],
            "truncated": len(files) > MAX_LISTED,
        }

    def _count(self, path: str, outcome: DocumentOutcome, warning: str) -> None:
        figures: Any = outcome
        for name in ("replaced", "removed", "approved", "pending", "quarantined", "redacted"):
            self.counts[name] += figures[name]
        self.counts["added"] += len(outcome["added"])
        self.counts["incomplete"] += bool(warning)
        redacted = f"A secret was redacted in {counted(outcome['redacted'], 'passage')}."
        notes = (outcome["reason"], warning, redacted if outcome["redacted"] else "")
        self.report_file(
            path, outcome["status"], " ".join(filter(None, notes)), len(outcome["added"])
        )

    def _note(self, state: State) -> None:
        if not self.options.dry_run:
            send(self.ctx, replace(self._blank, origin=self.origin, state=state))

    def _note_failure(self, state: State) -> None:
        # If the store itself is the trouble, the first error says so best.
        with suppress(ForeloreError):
            self._note(state)


def _empty_store(ctx: Context) -> Context:
    return Context(Settings({"DB": ":memory:", "DB_KEY": "", "DB_KEY_FILE": ""}), ctx.caller)


def _summary(counts: dict[str, int], noun: str, dry_run: bool) -> str:
    changed = counts["imported"] + counts["updated"]
    first = f"{counted(counts['added'], 'passage')} from {counted(changed, noun)}"
    first = f"{'Would import' if dry_run else 'Imported'} {first}" if changed else "Nothing new"
    names = {
        "unchanged": "{} unchanged",
        "replaced": "{} replaced",
        "removed": "{} removed",
        "approved": "{} approved",
        "pending": "{} awaiting review",
        "quarantined": "{} quarantined",
        "redacted": "{} redacted",
        "links": "{}",
        **{name: f"{{}} {name}" for name in ("moved", "missing", "retired", "skipped")},
        "conflict": "{} in conflict",
        "incomplete": "{} read in part",
        "failed": "{} failed",
    }
    units = dict.fromkeys(list(names)[1:7], "passage") | {"links": "link"}
    rest = [t.format(counted(counts[n], units.get(n, noun))) for n, t in names.items() if counts[n]]
    return f"{first}; {', '.join(rest)}." if rest else f"{first}."
