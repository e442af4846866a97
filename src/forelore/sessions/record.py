"""One session, turn by turn: what was asked, what Forelore said, why, and what followed."""

import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Literal

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.backend import Request, send
from forelore.capture import projects
from forelore.context import Context, Patience
from forelore.errors import ForeloreError, NotFoundError
from forelore.guards import secrets
from forelore.limits import Between, FilePath, Filter, Id, RepoName
from forelore.operation import operation
from forelore.sessions.browsing import Heading, heading
from forelore.sessions.grounds import Grounds, ItemInfo
from forelore.sessions.handoffs import SessionInfo, describe
from forelore.store import sessions
from forelore.store.captured import advice, exchanges, origins
from forelore.store.captured import sessions as captured
from forelore.store.captured.advice import Item, Reply
from forelore.store.captured.origins import Project
from forelore.store.captured.sessions import Span
from forelore.text import session_key

_WAIT = 3.0
"""Seconds for a team's server, without which the record is only a little poorer."""


class ReplyInfo(TypedDict):
    """One answer of a hook or a tool."""

    at: float
    occasion: str
    """`start`, `compaction`, `prompt`, `read`, `edit`, `command`, `failure`, `tool`, `turn`,
    `stop`, or the agent's own `call`."""
    paths: list[str]
    to_subagent: bool
    bytes: int
    seconds: float
    items: list[ItemInfo]


class Turn(TypedDict):
    id: str
    """Its exchange's. Empty where nothing was kept but replies, as at a session's start."""
    kind: Literal["turn", "summary", "replies"]
    at: float
    prompt: str
    answer: str
    read: list[str]
    edited: list[str]
    promoted: bool
    replies: list[ReplyInfo]
    replies_known: bool
    """Not of a turn that was read from a transcript, or has outlasted its replies."""


class Record(TypedDict):
    session: Heading
    turns: list[Turn]
    earlier: int
    """How many come before those that are given."""
    root: str
    """The checkout that it worked in, if its turns are here."""
    server: str
    """The team's, if that is the store which has its `records`."""


class Records(TypedDict):
    key: str
    active_at: float
    records: list[SessionInfo]


@operation("read", reads_files=True, words="what was the agent told and why transcript turns cost")
def get_session(
    ctx: Context,
    session_id: Filter = "",
    *,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    limit: Annotated[int, Between(1, 5_000)] = 50,
) -> Record:
    """Get a session's last turns, with what its hooks said, why, and whether the agent acted on it.

    Without an id, it is the project's latest. Only this machine's user gets the turns.
    """
    own = projects.every(ctx) if projects.is_user(ctx) else None
    key = session_id or _latest(ctx, Place(repo=repo, root=repo_root))
    stored = _stored(ctx, key) if key.startswith("ses_") else None
    keys = (key, session_key(key), stored["key"] if stored else key)
    span = next((span for one in keys for span in (captured.spans(own, one) if own else ())), None)
    if not (own and span):
        if not stored:
            raise NotFoundError(
                f"There is no session {secrets.redact(key)}. It may have expired or been erased."
            )
        found = heading(None, None, stored["records"], stored["active_at"])
        return {
            "session": found,
            "turns": [],
            "earlier": 0,
            "root": "",
            "server": ctx.settings.joined,
        }
    outline = captured.outline(own, span.session)
    there = _beside(ctx, outline.root)
    with suppress(ForeloreError):
        stored = _stored(there, f"{outline.host}:{span.session}")
    times = advice.turn_times(own, span.session)
    shown = times[-limit:] or [0.0]
    replies = advice.replies(own, span.session, shown[0], shown[-1])
    items = advice.items_of(own, [one.seq for one in replies])
    grounds = Grounds(there, own, span, items)
    turns = _turns(own, span, shown, _replies(replies, items, grounds))
    found = heading(own, span, stored["records"] if stored else [])
    if len(times) <= limit:
        said = (item for turn in turns for one in turn["replies"] for item in one["items"])
        found["followed"] = sum(bool(item["followed"]) for item in said)
    earlier, server = max(len(times) - limit, 0), there.settings.joined
    return Record(session=found, turns=turns, earlier=earlier, root=outline.root, server=server)


class ReadRecords(Request[Records | None]):
    """By the store's id of a session, or by its host and key."""

    effect = "read"
    name: Id

    def answer(self, ctx: Context) -> Records | None:
        if not (found := sessions.known_as(ctx.db, self.name)):
            return None
        key, records = found[0].host_key.partition(":")[2], [describe(ctx, one) for one in found]
        return {"key": key, "active_at": found[0].active_at, "records": records}


def _stored(ctx: Context, name: str) -> Records | None:
    return send(ctx, ReadRecords(name)) if ctx.has_store else None


def _latest(ctx: Context, place: Place) -> str:
    own = projects.required(ctx, place) if projects.is_user(ctx) else None
    if not (spans := captured.spans(own) if own else []):
        raise NotFoundError("No session has been captured in this project.")
    return max(spans, key=lambda one: (bool(one.turns), one.active_at)).session


def _beside(ctx: Context, root: str) -> Context:
    there = projects.beside(ctx, root).acting_as(ctx.caller)
    there.patience = Patience(_WAIT, time.time() + _WAIT)
    return there


def _replies(
    replies: list[Reply], items: Iterable[Item], grounds: Grounds
) -> dict[float, list[ReplyInfo]]:
    """By the time of their turn."""
    said, found = defaultdict(list), defaultdict(list)
    for item in items:
        said[item.reply].append(item)
    for one in replies:
        found[one.turn_at].append(
            ReplyInfo(
                at=one.at,
                occasion=one.occasion,
                paths=list(one.paths),
                to_subagent=bool(one.to_subagent),
                bytes=one.size,
                seconds=round(one.seconds, 3),
                items=[grounds.explain(item, one.at) for item in said[one.seq or 0]],
            )
        )
    return found


def _turns(
    own: Project, span: Span, times: list[float], replies: dict[float, list[ReplyInfo]]
) -> list[Turn]:
    turns, unheard = [], origins.from_transcripts(own, span.origin, times[0], times[-1])
    for one in exchanges.between(own, span.session, times[0], times[-1]):
        files = exchanges.files(own, one.seq or 0)
        turns.append(
            Turn(
                id=one.id,
                kind="turn" if one.kind == "turn" else "summary",
                at=one.at,
                prompt=one.prompt,
                answer=one.answer,
                read=[path for path, edited in files.items() if not edited],
                edited=[path for path, edited in files.items() if edited],
                promoted=one.used_at is None,
                replies=replies.pop(one.at, []) if one.kind == "turn" else [],
                replies_known=one.at > exchanges.oldest() and one.at not in unheard,
            )
        )
    blank = Turn(
        id="",
        kind="replies",
        at=0,
        prompt="",
        answer="",
        read=[],
        edited=[],
        promoted=False,
        replies=[],
        replies_known=True,
    )
    turns += [blank | {"at": at, "replies": some} for at, some in replies.items()]
    return sorted(turns, key=lambda one: one["at"])
