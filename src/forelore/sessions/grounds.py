"""What stands behind each item that a session was told: commits, a memory or a conversation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, cast

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.repositories import checkout_of
from forelore.backend import send
from forelore.capture import mutes, projects
from forelore.context import Context
from forelore.errors import ForeloreError
from forelore.git.checkout import Checkout
from forelore.knowledge.commits import CommitMessage, erased_among, messages
from forelore.sessions.journal import Source
from forelore.sessions.outcomes import OF_NOTES, SIGNS
from forelore.sessions.reviews import GRACE, MOST_IDS, Fate, Fates, Reviews
from forelore.store.captured import advice, exchanges, origins
from forelore.store.captured import sessions as captured
from forelore.store.captured.advice import Item
from forelore.store.captured.origins import Project
from forelore.store.captured.sessions import Span
from forelore.text import shorten

_OF_COMMITS = ("commit", "precedent", "reversal")
_STORED = ("mem_", "ses_", "kno_")
_LONGEST_BODY = 1_200

Kind = Source | Literal["rules", "handoff", "notice", "answer"]


class CommitInfo(TypedDict):
    commit: str
    date: str
    """As `git log` shows it."""
    subject: str
    body: str
    """Only of a commit that the item is about."""


class ItemInfo(TypedDict):
    id: str
    source: Kind
    heading: str
    text: str
    """As the agent got it. Empty if something that it quoted has been erased, and for the
    `answer` of a tool."""
    why: str
    chance: float | None
    """That it would help, as estimated when it was chosen."""
    bytes: int
    followed: bool | None
    """`None` where heeding it leaves no sign. That something followed shows no cause."""
    followed_means: str
    commits: list[CommitInfo]
    memory_id: str
    memory_ended: bool
    """It has been corrected or retired since."""
    session_id: str
    """The earlier session that it quotes, for as long as that is kept."""
    file: str
    """The one that brought it up."""
    mutable: str
    """Where a mute holds, in words. Empty if it cannot be muted."""
    muted: bool


class Grounds:
    """For some items of one session. A store or checkout that is away only leaves them barer."""

    def __init__(self, ctx: Context, own: Project, span: Span, items: Sequence[Item]) -> None:
        self._ctx, self._own, self._until = ctx, own, span.active_at + GRACE
        self._mutes = mutes.Mutes(origins.project(own.db, origins.name_of(own.db, span.origin)))
        self._home = origins.root_of(own.db, span.origin), projects.repo_of(own, span.origin)
        self._commits: dict[str, CommitMessage] = {}
        self._erased: set[str] = set()
        self._read_commits(items)
        self._fates: dict[str, Fate] = {}
        self._reviews: dict[str, list[float]] = {}
        ids = sorted({one for item in items for one in item.quotes if one[:4] in _STORED})
        with suppress(ForeloreError):
            for at in range(0, len(ids) if ctx.has_store else 0, MOST_IDS):
                self._reviews |= send(ctx, Reviews(ids[at : at + MOST_IDS]))
                self._fates |= send(ctx, Fates(ids[at : at + MOST_IDS]))
        # An erasure on a team's server, or on a store's other machine, is first heard of here.
        self._erased |= {one for one, fate in self._fates.items() if fate == "erased"}
        if self._erased:
            with suppress(ForeloreError):
                if advice.blank(own.db, self._erased):
                    own.db.scrub()

    def explain(self, item: Item, at: float) -> ItemInfo:
        source, fate = cast("Source", item.source), self._fates.get(item.subject)
        reviews = self._reviews.get(item.subject, ()) if source in OF_NOTES else ()
        followed = bool(item.followed) or any(at < one <= self._until for one in reviews)
        # Heeding a note leaves no sign, so only looking after it can be told.
        is_seen = source in SIGNS and (followed or source not in ("note", "memory"))
        is_mutable = mutes.can_be_muted(item.source, item.subject, item.place)
        return ItemInfo(
            id=f"{mutes.PREFIX}{item.seq}",
            source=source,
            heading=item.heading,
            text=item.text if self._erased.isdisjoint(item.quotes) else "",
            why=item.why,
            chance=item.chance,
            bytes=item.size,
            followed=followed if is_seen else None,
            followed_means=SIGNS.get(source, ""),
            commits=list(self._evidence(item)),
            memory_id=item.subject if fate in ("live", "ended") and not self._ctx.remote else "",
            memory_ended=fate == "ended",
            session_id=self._quoted_session(item),
            file="" if item.place in mutes.MOMENTS else item.place,
            mutable=mutes.where(item.place) if is_mutable else "",
            muted=self._mutes.has(item.source, item.subject, item.place),
        )

    def _read_commits(self, items: Sequence[Item]) -> None:
        wanted = defaultdict[str, list[str]](list)
        for item in items:
            wanted[item.root] += _commits_of(item)
        for root, ids in wanted.items():
            with suppress(ForeloreError):
                if ids and (checkout := self._checkout(root)):
                    self._commits |= messages(self._ctx, checkout, ids)
                    withheld = [one for one in ids if one not in self._commits]
                    self._erased |= erased_among(self._ctx, checkout, withheld)

    def _checkout(self, root: str) -> Checkout | None:
        """A worktree is often gone once its task is done, and the project still has its commits."""
        last_seen, repo = self._home
        folders = (Path(one) for one in (root, last_seen) if one)
        there = next(
            (str(one) for one in folders if one.is_dir() and self._ctx.may_read(one)), None
        )
        return checkout_of(self._ctx, Place(root=there) if there else Place(repo=repo))

    def _evidence(self, item: Item) -> Iterator[CommitInfo]:
        for one in filter(None, map(self._commits.get, _commits_of(item))):
            body = one.body if one.id == item.subject and not item.commits else ""
            cut = body if len(body) <= _LONGEST_BODY else shorten(body, _LONGEST_BODY)
            yield CommitInfo(commit=one.id, date=one.date, subject=one.subject, body=cut)

    def _quoted_session(self, item: Item) -> str:
        if item.source in ("exchange", "fix"):
            found = exchanges.get(self._own, item.subject)
            return found.session if found and found.kind != "note" else ""
        if item.source != "handoff" or not item.text:
            return ""
        is_kept = item.subject.startswith("ses_") or captured.spans(self._own, item.subject)
        return item.subject if is_kept else ""


def _commits_of(item: Item) -> list[str]:
    return list(item.commits) or [item.subject] * (item.source in _OF_COMMITS)
