"""The one process that a host keeps running: MCP on standard input and output, and warm hooks.

Until the tools are listed, it imports nothing but the MCP SDK and opens no file of the user's,
unless a plugin has started it: then it looks whether the host has another.
"""

import importlib
import os
import shutil
import signal
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from forelore import adapters
from forelore.errors import ForeloreError
from forelore.hosts import listener
from forelore.hosts.background import Background
from forelore.hosts.setup.precedence import has_other_server
from forelore.locations import PACKAGE
from forelore.mcp import server as mcp_server

if TYPE_CHECKING:
    from forelore.hosts.answers import HookAnswer, HookCall
    from forelore.sessions.occasion import Occasion
    from forelore.tools import Desk

_PRELOADED = (
    "hosts.answers",
    *(f"advice.{name}" for name in ("advisor", "opening", "files", "verdicts", "exchanges")),
    "mcp.calls",
)
_AFTER_LISTING = 0.02
_EMBEDDED_AT_ONCE = 16


def run(profile: str, root: str | None, *, read_only: bool) -> NoReturn:
    """Serve until the host closes standard input or ends the process."""
    threading.excepthook = _note_fault
    companion = _Companion(root, read_only)
    is_spare = PACKAGE in os.environ and has_other_server(os.environ, companion.folder())
    socket = None if read_only or is_spare else listener.listen(companion)

    def end(*_: object) -> NoReturn:
        if socket:
            with suppress(OSError):
                socket.unlink()
        # A download or a long call may still be running. Every write is atomic, so do not wait.
        os._exit(0)

    for name in {"SIGINT", "SIGTERM", "SIGHUP"}.intersection(signal.Signals.__members__):
        signal.signal(signal.Signals[name], end)
    try:
        mcp_server.serve_stdio(
            mcp_server.idle() if is_spare else mcp_server.build(profile, companion)
        )
        companion.close()
    finally:
        end()


class _Companion(mcp_server.Owner):
    def __init__(self, root: str | None, read_only: bool) -> None:
        super().__init__(lambda _: self._open_desk())
        self._root, self._read_only = root, read_only
        self._desk: Desk | None = None
        self._opening = threading.Lock()
        self._files: dict[Path, tuple[int, int] | None] = {}
        self._background = Background()
        self._last: Occasion | None = None
        """The latest event of its own session, which a tool call does not name."""

    def may_write(self, request: object) -> bool:
        return not self._read_only

    def listed(self, client: str) -> None:
        timer = threading.Timer(_AFTER_LISTING, self._prepare, [client])
        timer.daemon = True
        timer.start()

    def answered(self, tool: str, text: str, began: float) -> None:
        if self._last:
            from forelore.hosts.capture import record_call

            with suppress(ForeloreError):
                record_call(self._last, tool, text, began)

    def after_work(self) -> None:
        from forelore.search.index import keep_warm, models
        from forelore.sessions.runs import PROBE

        if self._desk and models(self._desk.ctx).was_needed:
            self._desk.ctx.once(keep_warm)
        if self._desk and not os.environ.get(PROBE):
            self._background.follow_open(self._desk.ctx)

    def after_hook(self, found: "HookAnswer") -> None:
        from forelore.sessions.runs import PROBE

        self.after_work()
        if (now := found.occasion) and not os.environ.get(PROBE):
            project = [now.standpoint.project] if now.standpoint.project else []
            for checkout in (*project, *now.unread_history):
                self._background.follow(now.unhurried, checkout)
            if now.event.moment == "stop" and now.capturing:
                self._embed_exchanges(now)

    def is_current(self) -> bool:
        self._background.make_way()
        if not shutil.which("git"):
            return False
        if self._desk is None:
            return True
        config, store = self._files
        now = {path: _stamp(path) for path in self._files}
        # The store is written all the time, but it is another one only if it was replaced.
        self._files[store] = first = self._files[store] or now[store]
        same_store = first is None or first[0] == (now[store] or (0,))[0]
        return same_store and now[config] == self._files[config]

    def answer(self, request: "HookCall", own: bool) -> "HookAnswer":
        from forelore.hosts.answers import HookAnswer, answer

        try:
            desk = self._open_desk()
        except ForeloreError as error:
            return HookAnswer.failure(request, error)
        with self._background.held():
            found = answer(desk.ctx, request)
        # One host process can run several sessions, each with a server of its own.
        if (
            own
            and found.standpoint
            and desk.standpoint
            and found.standpoint.is_like(desk.standpoint)
        ):
            desk.follow(found.standpoint)
            self._last = found.occasion
        return found

    def close(self) -> None:
        from forelore.context import Context
        from forelore.sessions.runs import PROBE, note_store

        if os.environ.get(PROBE):
            with suppress(ForeloreError):
                note_store("server", Context().at(self.folder()).settings)
        if self._desk:
            self._desk.ctx.at(None).close()

    def _open_desk(self) -> "Desk":
        with self._opening:
            if self._desk is None:
                self._desk = self._new_desk()
            return self._desk

    def _new_desk(self) -> "Desk":
        from forelore.context import Context
        from forelore.records import AGENT
        from forelore.search.index import models
        from forelore.sessions.runs import PROBE
        from forelore.settings import Settings
        from forelore.tools import Desk

        ctx = Context(caller=AGENT._replace(role="reader") if self._read_only else AGENT)
        if os.environ.get(PROBE) and not ctx.at(self.folder()).has_store:
            # A store that a trial made would keep `init` from making an encrypted one.
            ctx = Context(Settings({"DB": ":memory:"}), ctx.caller)
        models(ctx).wait_for_download = False
        watched = ctx.settings.config_file, Path(ctx.settings.db).expanduser()
        self._files = {path: _stamp(path) for path in watched}
        return Desk(ctx.at(folder := self.folder()), str(folder))

    def folder(self) -> Path:
        # Hosts that start a server outside the project name the project in a variable.
        named = (self._root, *(os.environ.get(one.project_variable) for one in adapters.every()))
        # One that does not expand its own variables leaves a path that does not exist.
        return next((Path(name) for name in named if name and Path(name).is_dir()), Path.cwd())

    def _embed_exchanges(self, now: "Occasion") -> None:
        """Not at the price of loading the model. A recall catches up on those that lack one."""
        from forelore.capture import vectors
        from forelore.search.index import models

        if now.captured and models(now.ctx).embedding.model:
            with suppress(ForeloreError):
                vectors.fill(now.ctx, now.captured, _EMBEDDED_AT_ONCE)

    def _prepare(self, client: str) -> None:
        from forelore.sessions import runs

        if host := adapters.host_of(client):
            runs.note_run(host, "server")
        for name in _PRELOADED:
            importlib.import_module(f"forelore.{name}")
        listener.sweep()


def _note_fault(fault: threading.ExceptHookArgs) -> None:
    from forelore.sessions.runs import note_failure

    note_failure("", fault.exc_value or fault.exc_type.__name__)


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_mtime_ns
