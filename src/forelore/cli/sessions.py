"""session start, end and list."""

from collections.abc import Iterator, Mapping
from typing import Any

import click

from forelore.cli import support
from forelore.cli.support import bold, dim, one_line, printable
from forelore.sessions import handoffs
from forelore.text import day


@click.group()
def session() -> None:
    """Start and end sessions, and read their handoffs."""


@session.command()
@click.option("--agent", default="", help="Who is working.")
@click.option("--goal", default="", help="What the session is for.")
@click.option("--new", "force_new", is_flag=True, help="Do not reuse an open session.")
@support.scope_options
def start(repo: str | None, as_json: bool, **options: Any) -> None:
    """Start a session, and show the last handoff."""

    def render(result: handoffs.Started) -> Iterator[str]:
        yield f"{'Resumed' if result['reused'] else 'Started'} {result['session_id']}"
        if handoff := result["bootstrap"]:
            yield bold(f"\nLast handoff, {day(handoff['ended_at'])}")
            yield from _handoff(handoff)

    root = support.current_root(repo, new=True)
    support.emit(
        handoffs.start_session(support.open_context(), repo=repo, repo_root=root, **options),
        as_json,
        render,
    )


@session.command()
@click.argument("session_id", metavar="ID")
@click.option("--summary", default="", help="What was done.")
@click.option("--outcome", default="", help="How it ended.")
@click.option("--open", "--open-thread", "threads", multiple=True, help="Something left to do.")
@support.json_option
def end(session_id: str, threads: tuple[str, ...], as_json: bool, **handoff: Any) -> None:
    """End a session with a handoff for the next one."""
    ended = handoffs.end_session(
        support.open_context(), session_id, open_threads=list(threads) or None, **handoff
    )
    support.emit(ended, as_json, lambda result: f"Ended {result['session_id']}")


@session.command("list")
@click.option("-n", "--limit", type=int, default=10, show_default=True)
@support.scope_options
def list_(repo: str | None, as_json: bool, **options: Any) -> None:
    """List sessions with their handoffs, last active first."""

    def render(result: handoffs.Sessions) -> Iterator[str]:
        for one in result["sessions"]:
            about = "  ".join(
                filter(None, (one["agent"], one["goal"], "" if one["ended_at"] else "(open)"))
            )
            yield f"{dim(one['session_id'])}  {dim(day(one['started_at']))}  {one_line(about)}"
            yield from _handoff(one)
        if not result["sessions"]:
            yield "No sessions."

    ctx = support.open_context()
    support.emit(
        handoffs.list_sessions(ctx, repo=support.current_repo(ctx, repo), **options),
        as_json,
        render,
    )


def _handoff(handoff: Mapping[str, Any]) -> Iterator[str]:
    lines = [("", handoff["summary"]), ("Outcome: ", handoff["outcome"])]
    lines += [("Open: ", thread) for thread in handoff["open_threads"]]
    lines.append(("Edited: ", ", ".join(handoff["files"][:10])))
    return (f"  {dim(label)}{printable(text)}" for label, text in lines if text)
