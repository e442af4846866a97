"""One event, with all that answering it needs."""

import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from forelore.access.standpoint import Standpoint
from forelore.adapters.event import Event
from forelore.capture.mutes import Mutes
from forelore.context import Context, Patience
from forelore.errors import OutageError
from forelore.git import changes
from forelore.git.checkout import Checkout
from forelore.git.projects import outermost
from forelore.sessions.journal import Journal
from forelore.store.captured.advice import Item
from forelore.store.captured.origins import Project


class Occasion:
    def __init__(
        self, ctx: Context, event: Event, journal: Journal, began: float, deadline: float
    ) -> None:
        self.event, self.journal = event, journal
        self.began, self._deadline = began, deadline
        self.earlier_cwd = journal.recall_place("cwd")
        self.start = _start(event, journal)
        self.standpoint = Standpoint(event.cwd, self.start, journal.visited)
        self.ctx = ctx.at(self.start).acting_as(ctx.caller._replace(unasked=True))
        # Half of the time is kept for what needs no team's server.
        self.ctx.patience = Patience((deadline - began) / 2, deadline - (deadline - began) / 8)
        self.once_delivered: list[Callable[[], object]] = []
        """What only counts if the agent gets the answer, and need not hold it up."""
        self.unread_history: set[Checkout] = set()
        self.captured: Project | None = None
        self.capturing = False
        self.said: list[Item] = []
        """The items of the answer, for the record."""
        self._statuses: dict[tuple[Path, bool], list[str]] = {}
        self.faults: list[Exception] = []
        """Those that have left part of the answer out, for `doctor`."""
        journal.note_place("start", self.start)
        journal.note_place("cwd", event.cwd)

    @property
    def outage(self) -> OutageError | None:
        """Why a team's server did not answer this event's last request."""
        return self.ctx.patience.failure if self.ctx.patience else None

    @property
    def unhurried(self) -> Context:
        """For work that goes on after the hook."""
        ctx = self.ctx.acting_as(self.ctx.caller)
        ctx.patience = None
        return ctx

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.time()

    @cached_property
    def mutes(self) -> Mutes:
        return Mutes(self.captured)

    @cached_property
    def error(self) -> str:
        """The line that names the cause, if the event is of a command that has failed."""
        use = self.event.tool
        if not (use and use.command and use.result) or (
            use.failed is False and "|" not in use.command
        ):
            return ""
        from forelore.capture.dialogue import failures
        from forelore.sessions.shell import Command

        # What a file or a search shows is no error of the command's.
        if not (use.failed or failures.looks_failed(use.result)):
            return ""
        return "" if Command(use.command, self.event.cwd).only_reads else failures.cause(use.result)

    def status(self, checkout: Checkout, *, untracked: bool = True) -> list[str]:
        """Git is asked once for each event."""
        if (key := (checkout.root, untracked)) not in self._statuses:
            self._statuses[key] = changes.status(checkout, untracked=untracked)
        return self._statuses[key]

    def path_of(self, checkout: Checkout, path: str) -> str:
        """From the project's root, whichever worktree it is in. Empty for another project's."""
        if not (project := self.standpoint.project):
            return ""
        if checkout.root == project.root or checkout.common_dir == (project.common_dir or False):
            return path
        inside = project.root in checkout.root.parents
        return f"{checkout.root.relative_to(project.root).as_posix()}/{path}" if inside else ""

    def visit(self, root: Path) -> None:
        self.journal.visit(root)
        self.standpoint = Standpoint(self.event.cwd, self.start, self.journal.visited)


def _start(event: Event, journal: Journal) -> Path:
    named = event.project if event.project and event.project.is_dir() else None
    if event.moment == "start" and not event.midway and not event.fresh:
        return named or event.cwd
    known = journal.recall_place("start")
    # A session that is first seen in a submodule has more likely walked in than started there.
    fallback = event.cwd if event.moment == "prompt" else outermost(event.cwd.resolve())
    return known if known and known.is_dir() else named or fallback
