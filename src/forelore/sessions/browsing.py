"""Sessions for a person to look through: of every project, with what each was told."""

import time
from collections.abc import Sequence
from typing import Annotated

from typing_extensions import TypedDict

from forelore import adapters
from forelore.access.place import Place
from forelore.access.repositories import named
from forelore.access.scope import destination, read_view
from forelore.capture import projects
from forelore.capture.dialogue import prose
from forelore.context import Context
from forelore.limits import MAX_TITLE, Between, FilePath, Name, RepoName, Text
from forelore.operation import operation
from forelore.sessions.handoffs import SessionInfo, describe
from forelore.store import sessions
from forelore.store.captured import advice, exchanges
from forelore.store.captured import sessions as captured
from forelore.store.captured.origins import Project
from forelore.store.captured.sessions import Span
from forelore.text import shorten

_TITLE, _OPENING_TURNS = 200, 6
_AWAITED = 1_800
"""For so many seconds, a session that has had a brief and no prompt is listed."""
_MOST_MATCHES = 20_000


class Heading(TypedDict):
    session_id: str
    agent: str
    title: str
    """Its goal, or else its first request."""
    project: str
    repo: str | None
    branch: str
    started_at: float
    active_at: float
    captured: bool
    """Whether this machine has its turns. The figures below are of those."""
    turns: int
    told: int
    followed: int
    bytes: int
    records: list[SessionInfo]
    """What the store has of it, which others may see: one for each repository that it worked in."""


class Page(TypedDict):
    sessions: list[Heading]
    total: int


@operation("read", reads_files=True, words="history of agent runs search page")
def browse_sessions(
    ctx: Context,
    q: Annotated[str, Text(MAX_TITLE)] = "",
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    offset: Annotated[int, Between(0, 10**7)] = 0,
    limit: Annotated[int, Between(1, 200)] = 30,
) -> Page:
    """Page through sessions, last active first. `q` keeps those with a turn or a handoff that has
    all its words. What was captured is given only to this machine's user."""
    place = named(ctx, Place(workspace, repo, repo_root))
    own = _captured(ctx, place)
    spans = {one.session: one for one in captured.spans(own)} if own else {}
    is_here = ctx.has_store and not ctx.remote
    heads = sessions.heads(ctx.db, read_view(ctx, place), q.split()) if is_here else []
    since = time.time() - _AWAITED
    found = {key: one.active_at for key, one in spans.items() if one.turns or one.active_at > since}
    if own and q:
        having = _having(own, q)
        found = {key: at for key, at in found.items() if key in having}
    for one in heads:
        key = key if (key := one.host_key.partition(":")[2]) in spans else one.id
        found[key] = max(found.get(key, 0), one.active_at)
    shown = sorted(found, key=lambda key: -found[key])[offset : offset + limit]
    return {"sessions": [_heading(ctx, own, spans, key) for key in shown], "total": len(found)}


def heading(
    own: Project | None, span: Span | None, records: Sequence[SessionInfo], active_at: float = 0.0
) -> Heading:
    """Of a session that has a `span` here, `records` in the store, or both."""
    goal = next((one["goal"] for one in records if one["goal"]), "")
    if not (own and span):
        first = records[0]
        return Heading(
            session_id=first["session_id"],
            agent=agent_title(first["agent"]),
            title=goal or shorten(first["summary"], _TITLE),
            project=first["repo"] or "",
            repo=first["repo"],
            branch=first["branch"],
            started_at=first["started_at"],
            active_at=max(active_at, first["ended_at"] or first["started_at"]),
            captured=False,
            turns=0,
            told=0,
            followed=0,
            bytes=0,
            records=list(records),
        )
    outline, tally = captured.outline(own, span.session), advice.tally(own, span.session)
    repo = projects.repo_of(own, span.origin)
    return Heading(
        session_id=span.session,
        agent=agent_title(outline.host),
        title=goal or _request(own, span.session),
        project=repo or projects.folder_name(outline.root),
        repo=repo,
        branch=outline.branch,
        started_at=outline.started_at,
        active_at=max(active_at, span.active_at),
        captured=True,
        turns=span.turns,
        told=tally.told,
        followed=tally.followed,
        bytes=tally.size,
        records=list(records),
    )


def agent_title(name: str) -> str:
    host = adapters.host_of(name) if name else None
    return adapters.load(host).title if host else name


def _captured(ctx: Context, place: Place) -> Project | None:
    """What was captured is in no workspace, so it goes with its repository's."""
    if not projects.is_user(ctx):
        return None
    if place.repo or place.root:
        return projects.at(ctx, place)
    if not ((every := projects.every(ctx)) and place.workspace):
        return every
    names = {one: projects.repo_of(every, one) for one in every.origins}
    homes = {name: destination(ctx, Place(repo=name)).workspace for name in set(names.values())}
    return every._replace(origins=tuple(o for o in names if homes[names[o]] == place.workspace))


def _having(own: Project, words: str) -> set[str]:
    if not (own.origins and (wanted := prose.telling_terms(words))):
        return set()
    postings = exchanges.postings(own, wanted, _MOST_MATCHES).values()
    return captured.holding(own, list(set.intersection(*map(set, postings))))


def _heading(ctx: Context, own: Project | None, spans: dict[str, Span], key: str) -> Heading:
    span, stored = spans.get(key), []
    if ctx.has_store and not ctx.remote:
        host = captured.outline(own, key).host if own and span else ""
        stored = sessions.known_as(ctx.db, f"{host}:{key}" if span else key)
    active_at = max((one.active_at for one in stored), default=0.0)
    return heading(own, span, [describe(ctx, one) for one in stored], active_at)


def _request(own: Project, session: str) -> str:
    first = exchanges.of_session(own, session, _OPENING_TURNS, first=True)
    prompts = [" ".join(one.prompt.split()) for one in first if one.prompt]
    return shorten(next(filter(prose.has_subject, prompts), "".join(prompts[:1])), _TITLE)
