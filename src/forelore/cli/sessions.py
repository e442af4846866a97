"""Sessions with their handoffs, and events: session, event."""

from collections.abc import Iterator, Mapping
from typing import Any

import click

from forelore.cli.options import json_option, limit_option, scope_options
from forelore.cli.place import in_project, open_context, project
from forelore.cli.record import show
from forelore.cli.terminal import bold, dim, emit, one_line, printable, text_argument
from forelore.sessions import events, handoffs, listing
from forelore.sessions.threads import close_thread
from forelore.text import day


@click.group()
def session() -> None:
    """Start and end sessions, and read their handoffs and what they were told."""


session.add_command(show)


@session.command()
@click.option("--agent", help="Who is working.")
@click.option("--goal", help="What the session is for.")
@click.option("--new", "force_new", is_flag=True, help="Do not reuse an open session.")
@scope_options
def start(as_json: bool, **options: Any) -> None:
    """Start a session, and show the last handoff."""

    def render(result: handoffs.Started) -> Iterator[str]:
        yield f"{'Resumed' if result['reused'] else 'Started'} {result['session_id']}"
        if handoff := result["bootstrap"]:
            yield bold(f"\nLast handoff, {day(handoff['ended_at'])}")
            yield from _handoff(handoff)
        for other in result["other_lines"]:
            where = " ".join(filter(None, (other["branch"], other["package"], other["worktree"])))
            yield dim("Elsewhere: ") + one_line(f"{where}, {day(other['at'])}: {other['about']}")

    emit(in_project(handoffs.start_session, new=True, in_package=True, **options), as_json, render)


@session.command()
@click.argument("session_id", metavar="ID")
@click.option("--summary", help="What was done.")
@click.option("--outcome", help="How it ended.")
@click.option("--open", "--open-thread", "threads", multiple=True, help="Something left to do.")
@json_option
def end(session_id: str, threads: tuple[str, ...], as_json: bool, **handoff: Any) -> None:
    """End a session with a handoff for the next one."""
    ended = handoffs.end_session(
        open_context(),
        session_id,
        open_threads=list(threads) or None,
        repo_root=project().root,
        **handoff,
    )
    emit(ended, as_json, lambda result: f"Ended {result['session_id']}")


@session.command()
@click.argument("thread", nargs=-1, required=True)
@scope_options
def close(thread: tuple[str, ...], as_json: bool, **place: Any) -> None:
    """Close an open thread, by its text or a part of it."""
    closed = in_project(close_thread, " ".join(thread), new=True, in_package=True, **place)
    emit(closed, as_json, lambda result: f"Closed: {one_line(result['closed'], 300)}")


@session.command("list")
@limit_option(10)
@scope_options
def list_(as_json: bool, **options: Any) -> None:
    """List sessions with their branches and handoffs, last active first."""

    def render(result: listing.Sessions) -> Iterator[str]:
        for one in result["sessions"]:
            said = one["captured"]
            state = "" if one["ended_at"] or said else "(open)"
            parts = one["agent"], one["branch"], one["package"], one["goal"], state
            about = "  ".join(filter(None, parts))
            yield f"{dim(one['session_id'])}  {dim(day(one['started_at']))}  {one_line(about)}"
            if said:
                threads = [*one["open_threads"], *said["open_threads"]]
                summary = one["summary"] or said["ended"]
                yield from _handoff({**one, **said, "summary": summary, "open_threads": threads})
            else:
                yield from _handoff(one)
        if not result["sessions"]:
            yield "No sessions."

    emit(in_project(listing.list_sessions, **options), as_json, render)


@click.command()
@click.argument("kind", required=False)
@click.argument("text", required=False)
@scope_options
def event(kind: str | None, text: str | None, as_json: bool, **place: Any) -> None:
    """Log an event or, without TEXT, list those logged."""
    if kind and text is not None:
        logged = in_project(events.record_event, kind, text_argument(text), new=True, **place)
        emit(logged, as_json, lambda one: f"Logged {one['id']}.")
        return
    found = in_project(events.list_events, kind=kind, **place)
    lines = [
        f"{dim(day(one['ts']))}  {one_line(one['kind'])}: {one_line(one['content'])}"
        for one in found["events"]
    ]
    emit(found, as_json, lambda _: lines or "No events.")


def _handoff(handoff: Mapping[str, Any]) -> Iterator[str]:
    lines = [
        ("Asked: ", handoff.get("asked")),
        ("", handoff["summary"]),
        ("Outcome: ", handoff["outcome"]),
    ]
    closed = handoff.get("closed_threads", ())
    lines += [("Closed: " if one in closed else "Open: ", one) for one in handoff["open_threads"]]
    lines.append(("Edited: ", ", ".join(handoff["files"][:10])))
    return (f"  {dim(label)}{printable(text)}" for label, text in lines if text)
