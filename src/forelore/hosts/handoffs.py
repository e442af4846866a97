"""Keeping the store's record of a session level with its journal, so that it leaves a handoff."""

from contextlib import suppress
from pathlib import Path

from forelore.access.lines import ANY_LINE, line_at
from forelore.access.standpoint import Standpoint
from forelore.backend import outage
from forelore.capture import projects
from forelore.context import Context
from forelore.errors import BusyError, ForeloreError, NotJoinedError, OutageError, ScopeError
from forelore.git.checkout import Checkout, open_checkout
from forelore.sessions import journal as journals
from forelore.sessions import runs
from forelore.sessions.handoffs import MAX_FILES, Activity, track
from forelore.sessions.journal import Journal
from forelore.sessions.occasion import Occasion
from forelore.store.captured import origins


def keep_up(now: Occasion) -> None:
    """At a start or a prompt."""
    ctx, journal, project = now.ctx, now.journal, now.standpoint.project
    if now.event.moment == "start":
        # A session that was killed, or found the store locked or away, still leaves its handoff.
        for earlier in journals.unsaved(journal.path.parent):
            with suppress(ForeloreError):
                is_ours = ctx.at(earlier.recall_place("start")).settings.db == ctx.settings.db
                if _is_erased(ctx, earlier):
                    earlier.mark_saved()
                elif is_ours and not outage(ctx):
                    save_edits(ctx, earlier, late=True)
        now.once_delivered.append(lambda: journals.prune(journal.path.parent))
    # The agent's own `session` call joins the host session that was active last. A folder without
    # git becomes a project only once something is done in it.
    if project and project.common_dir and ctx.has_store:
        now.once_delivered.append(lambda: _track(ctx, now.event.host, project, journal, []))
        now.once_delivered.append(lambda: projects.catch_up(ctx, project))


def save_edits(ctx: Context, journal: Journal, *, late: bool = False) -> None:
    """Each file counts in its own repository, and in the project that holds that.

    For a session that is over, the branch that is checked out now says nothing.
    """
    start = journal.recall_place("start")
    project = Standpoint(start).project if start and start.is_dir() else None
    records: dict[tuple[str, Checkout], list[str]] = {}
    for (host, name), paths in journal.edits().items():
        if not (root := Path(name)).is_dir():
            continue
        checkout = open_checkout(root, need_git=False)
        records.setdefault((host, checkout), []).extend(paths)
        if project and project.root in root.parents and checkout.common_dir != project.common_dir:
            below = root.relative_to(project.root).as_posix()
            records.setdefault((host, project), []).extend(f"{below}/{path}" for path in paths)
    saved = [_track(ctx, *where, journal, paths, late=late) for where, paths in records.items()]
    if all(saved):
        journal.mark_saved()


def _is_erased(ctx: Context, journal: Journal) -> bool:
    """A session that was broken off and then erased must not come back as a list of files."""
    db = None
    with suppress(ForeloreError):
        db = projects.file(ctx)
    return bool(db and origins.is_erased(db, journal.key, journal.active_at))


def _track(
    ctx: Context,
    host: str,
    checkout: Checkout,
    journal: Journal,
    paths: list[str],
    *,
    late: bool = False,
) -> bool:
    """False if it is to be tried again later."""
    since, at = journal.started_at, journal.active_at if paths else None
    start = journal.recall_place("start") or checkout.root
    line = ANY_LINE if late else line_at(checkout, start.resolve(), paths)
    try:
        track(ctx, checkout, Activity(host, journal.key, paths[:MAX_FILES], since, at, line=line))
    except BusyError:
        runs.note_failure(host, "The store was locked, so a session's record was put off.")
        return False
    except NotJoinedError:
        pass  # Another project's files are none of the team's business.
    except OutageError:
        return False
    except ScopeError:
        pass  # A token that may only read leaves no handoff.
    return True
