"""`preview_advice`: a rehearsal of a session's hooks, with a journal that is then thrown away.

What counts as sent happens only once a host has taken a reply, and here none does.
"""

import tempfile
import time
from pathlib import Path
from typing import Annotated, Literal

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.repositories import left_out, require_checkout
from forelore.access.standpoint import File
from forelore.adapters.event import Event, ToolUse
from forelore.advice import sources
from forelore.advice.advisor import advise, choose
from forelore.advice.offers import Offer
from forelore.capture import projects
from forelore.context import Context
from forelore.errors import NotFoundError
from forelore.git import patches
from forelore.git.checkout import Checkout
from forelore.git.files import WorkTree
from forelore.git.ignore import IGNORE_FILE, IgnoreRules
from forelore.impact.asked import lines_meant
from forelore.limits import MAX_CONTENT, FilePath, RepoName, Text
from forelore.models.counters import byte_length
from forelore.operation import operation
from forelore.sessions.journal import Journal, Source
from forelore.sessions.occasion import Occasion

_SECONDS = 10.0
_FAINT = 0.02

Step = Literal["prompt", "read", "edit"]


class WeighedOffer(TypedDict):
    source: Source
    text: str
    why: str
    chance: float
    """That it helps."""
    fate: Literal["said", "muted", "unsaid"]
    """The user has called a muted one not useful. An unsaid one was unlikely, or had no room."""


class PreviewedReply(TypedDict):
    step: Step
    text: str
    """As it is put into the agent's context. Empty where Forelore is silent."""
    size: int
    """In bytes."""
    offers: list[WeighedOffer]
    """The likeliest first. Those that an earlier reply has made are left out."""


class AdvicePreview(TypedDict):
    replies: list[PreviewedReply]
    warnings: list[str]


@operation("read", reads_files=True, words="what would an agent be told hook rehearse dry run")
def preview_advice(
    ctx: Context,
    file: FilePath,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    lines: Annotated[str, Text(40)] | None = None,
    task: Annotated[str, Text(MAX_CONTENT)] | None = None,
) -> AdvicePreview:
    """Get what hooks would tell a new session about a file. Nothing counts as sent.

    The session is given `task` as its prompt, reads the file or its `lines`, such as `12-20`, and
    then makes the file's uncommitted edits, if it has any. The brief at its start is left out.
    """
    checkout = require_checkout(ctx, Place(repo=repo, root=repo_root))
    path = checkout.relative(file)
    if (content := WorkTree(checkout.root).read(path)) is None:
        raise NotFoundError(f"{path} is no file that an agent could read in this checkout.")
    # Hooks do not look inside such a file, so neither its length nor its edits are told.
    is_open = not IgnoreRules(checkout.root, IGNORE_FILE).ignores(path)
    span = lines_meant(path, content, lines) if lines and is_open else None
    with tempfile.TemporaryDirectory() as folder:
        session = _Rehearsal(ctx, File(checkout, path), task or "", Path(folder, "journal.jsonl"))
        replies = [session.reply("prompt")] if task else []
        replies.append(session.reply("read", ToolUse("Read", read=(path,), lines=span)))
        if is_open and _is_edited(checkout, path):
            replies.append(session.reply("edit", ToolUse("Edit", edited=(path,))))
    unread = ["History is still being read, so there may be more to say."] * session.is_early
    return AdvicePreview(replies=replies, warnings=unread + left_out(ctx, checkout))


class _Rehearsal:
    def __init__(self, ctx: Context, file: File, task: str, journal: Path) -> None:
        self._ctx, self._file, self._task, self._journal = ctx, file, task, journal
        # An agent must not find earlier conversations by a way that does not count as sent.
        self._captured = (
            projects.of(ctx, file.checkout, ask=False) if projects.is_user(ctx) else None
        )
        self.is_early = False
        Journal(journal).begin_turn(time.time(), 0)

    def reply(self, step: Step, use: ToolUse | None = None) -> PreviewedReply:
        now, files = self._occasion(use), [self._file]
        if use and use.edited:
            now.journal.note_edits("", self._file.checkout.root, use.edited)
        if use:
            offers = [*sources.on_action(now, files), *sources.on_files(now, files)]
        else:
            offers = list(sources.on_prompt(now))
        chosen = choose(now, offers)
        text = sources.framed(now.journal, list(filter(None, [advise(now, offers)])))
        now.journal.settle(delivered=True)
        self.is_early |= bool(now.unread_history)
        weighed = [
            _weighed(now, one, is_said=one in chosen)
            for one in sorted(offers, key=lambda one: -one.chance)
            if one in chosen or (one.chance >= _FAINT and not _is_told(now, one))
        ]
        return PreviewedReply(step=step, text=text, size=byte_length(text), offers=weighed)

    def _occasion(self, use: ToolUse | None) -> Occasion:
        root, began = self._file.checkout.root, time.time()
        # No prompt is captured here, so every event carries the task.
        moment: Literal["tool", "prompt"] = "tool" if use else "prompt"
        event = Event("", "", moment, "", root, project=root, prompt=self._task, tool=use)
        now = Occasion(self._ctx, event, Journal(self._journal), began, began + _SECONDS)
        # A hook turns to the server that the checkout has joined, but a caller keeps to its store.
        now.ctx = self._ctx.acting_as(now.ctx.caller)
        now.captured = self._captured
        return now


def _weighed(now: Occasion, offer: Offer, *, is_said: bool) -> WeighedOffer:
    is_muted = now.mutes.has(offer.source, offer.subjects[0], offer.place)
    return WeighedOffer(
        source=offer.source,
        text=offer.text,
        why=offer.why,
        chance=round(offer.chance, 3),
        fate="said" if is_said else "muted" if is_muted else "unsaid",
    )


def _is_told(now: Occasion, offer: Offer) -> bool:
    return any(name in now.journal.told(kind) for kind, name in offer.claims[:1])


def _is_edited(checkout: Checkout, path: str) -> bool:
    head = checkout.head
    return bool(head and patches.of_change(checkout.root, head, None, [path], _SECONDS).get(path))
