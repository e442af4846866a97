"""The user's say over capture: pausing it, and erasing what it has kept."""

import time
from contextlib import suppress
from typing import Literal

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.repositories import named
from forelore.access.scope import fetch_session
from forelore.backend import Request, send
from forelore.capture import exchanges, projects, rules
from forelore.context import Context
from forelore.errors import NotFoundError, ScopeError, UnavailableError, ValidationError
from forelore.guards import secrets
from forelore.limits import FilePath, Filter, Id, RepoName
from forelore.operation import operation
from forelore.records import When
from forelore.store.captured import erasure, origins
from forelore.store.captured.erasure import Selection
from forelore.store.captured.origins import Project
from forelore.text import parse_time, session_key

_OUT_OF_REACH = "the host's own transcripts, promoted memories, and what agents were already sent"


class Capture(TypedDict):
    paused_since: float | None


class Erased(TypedDict):
    status: Literal["preview", "erased", "incomplete"]
    exchanges: int
    rules: int
    threads: int
    commands: int
    not_reached: list[str]


@operation("write", reads_files=True, words="stop recording prompts answers privacy off")
def pause_capture(
    ctx: Context, *, repo: RepoName | None = None, repo_root: FilePath | None = None
) -> Capture:
    """Keep no prompts, answers or commands in a project until it is resumed. Hooks still advise."""
    place = Place(repo=repo, root=repo_root)
    projects.require_at_hand(ctx)
    # A pause is this machine's own matter, so no server may delay or refuse it.
    if ctx.has_store and not ctx.settings.joined:
        with suppress(UnavailableError, ScopeError):
            named(ctx, place, register=True)  # So that its other clones are known for the same.
    own = _to_switch(ctx, place)
    with own.db.write():
        if origins.paused_since(own) is None:
            origins.add_gap(own.db, own.origins[0], None, time.time(), None)
        return {"paused_since": origins.paused_since(own)}


@operation("owner", reads_files=True, words="start recording again")
def resume_capture(
    ctx: Context, *, repo: RepoName | None = None, repo_root: FilePath | None = None
) -> Capture:
    """Capture again in a project. What was said meanwhile is never read from transcripts."""
    origins.end_pause(_to_switch(ctx, Place(repo=repo, root=repo_root)), time.time())
    return {"paused_since": None}


@operation("destructive", reads_files=True, words="delete wipe recorded prompts conversations")
def erase_captured(
    ctx: Context,
    captured_id: Filter | None = None,
    *,
    session_id: Filter | None = None,
    since: When = None,
    until: When = None,
    repo: RepoName | None = None,
    repo_root: FilePath | None = None,
    everywhere: bool = False,
    confirmed: bool = False,
    dry_run: bool = False,
) -> Erased:
    """Erase what was captured in a project, a session or a span of time, or one exchange or rule.

    No transcript brings it back. `everywhere` is for all projects. It needs `confirmed`;
    `dry_run` counts what would go.
    """
    if not (confirmed or dry_run):
        raise ValidationError("Erasure cannot be undone. Preview it with dry_run, then confirm it.")
    projects.require_at_hand(ctx)
    start, end = parse_time("since", since) or 0.0, _end_of(until)
    if start > end:
        raise ValidationError("since is later than until.")
    chosen = Selection(since=start, until=end)
    if everywhere and not ctx.caller.may("owner"):
        raise ScopeError("Only the owner may erase in every project.")
    if captured_id or session_id or everywhere:
        own = projects.within_reach(ctx, repo_root)
    else:
        own = projects.required(ctx, Place(repo=repo, root=repo_root))
    if session_id:
        chosen = chosen._replace(session=_session_key(ctx, own, session_id))
    if captured_id and captured_id.lower().startswith(rules.PREFIX):
        # The prompts that it was said in have the same words.
        found, rule = rules.fetch(ctx, captured_id, repo_root)
        chosen = chosen._replace(exchanges=erasure.said_in(found, rule.id), rule=rule.id)
    elif captured_id:
        chosen = chosen._replace(exchanges=(exchanges.PREFIX + captured_id[4:].upper(),))
    counts, missed = dict.fromkeys(erasure.TABLES, 0), []
    if own:
        with own.db.write():
            counts = erasure.counts(own, chosen)
            if not dry_run:
                _bar(own, chosen, erasure.delete(own, chosen), everywhere=everywhere)
    if captured_id and not any(counts.values()):
        raise NotFoundError(f"Nothing was captured as {secrets.redact(captured_id)}.")
    if own and not dry_run:
        missed = erasure.scrub(own)
    return {
        "status": "preview" if dry_run else "incomplete" if missed else "erased",
        "exchanges": counts["exchanges"],
        "rules": counts["rules"],
        "threads": counts["threads"],
        "commands": counts["attempts"],
        "not_reached": [*missed, _OUT_OF_REACH],
    }


class HostKey(Request[str]):
    """The host's session that one of the store's stands for."""

    effect = "read"
    session_id: Id

    def answer(self, ctx: Context) -> str:
        return fetch_session(ctx, self.session_id).host_key.partition(":")[2]


def _to_switch(ctx: Context, place: Place) -> Project:
    if own := projects.required(ctx, place, create=True):
        return own
    raise NotFoundError("There is no checkout of it here, or the store is only in memory.")


def _end_of(until: When) -> float:
    """A day counts to its end."""
    moment = parse_time("until", until)
    is_day = isinstance(until, str) and len(until.strip()) == len("2026-03-01") and "-" in until
    return time.time() + 86_400 if moment is None else moment + 86_400 * is_day


def _session_key(ctx: Context, own: Project | None, given: str) -> str:
    """By the id that `session list` shows, or by the host's own."""
    known = erasure.sessions(own) if own else []
    if key := next((one for one in (given, session_key(given)) if one in known), None):
        return key
    if given.startswith("ses_") and ctx.has_store:
        return send(ctx, HostKey(given))
    raise NotFoundError(
        f"Nothing was captured in a session {secrets.redact(given)}. See: forelore session list"
    )


def _bar(
    own: Project, chosen: Selection, gone: list[tuple[str, float]], *, everywhere: bool
) -> None:
    """So that no transcript brings it back, and no answer or summary that is still to come."""
    for session, at in gone if chosen.exchanges is not None else ():
        origins.add_gap(own.db, None, session, at, at)
    if chosen.exchanges is None:
        since = min([chosen.since, *(at for _, at in gone)])
        for origin in [None] if everywhere or chosen.session else own.origins:
            origins.add_gap(own.db, origin, chosen.session, since, min(chosen.until, time.time()))
