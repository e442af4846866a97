"""What hooks keep unasked: rules, pause, resume, and their part in erase, inspect and learn."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from forelore import adapters
from forelore.access.place import Place
from forelore.capture import controls, exchanges
from forelore.capture import rules as standing
from forelore.capture.digest import spoken
from forelore.cli.options import json_option, repo_option
from forelore.cli.place import in_project, open_context, standpoint
from forelore.cli.progress import status, watching
from forelore.cli.terminal import PARTIAL, bold, confirm, dim, emit, one_line, printable
from forelore.context import Context
from forelore.errors import NotFoundError, UnavailableError
from forelore.memory.shared.folder import open_folder
from forelore.text import counted, day

if TYPE_CHECKING:
    from forelore.adapters.transcripts import Source
    from forelore.capture.transcripts import Past

_KINDS = {"exchanges": "exchange", "rules": "rule", "threads": "open thread", "commands": "command"}


@click.command()
@click.option("--first", metavar="ID", multiple=True, help="Put this rule first. May be repeated.")
@repo_option
@json_option
def rules(first: tuple[str, ...], repo: str | None, as_json: bool) -> None:
    """List the standing rules that you have given your agents here.

    'forelore forget ID' drops one, 'forelore correct ID TEXT' rewords it, and 'forelore promote ID'
    makes it a pinned memory.
    """

    def render(result: standing.Rules) -> Iterator[str]:
        live = {one["id"] for one in result["rules"]}
        for one in result["rules"]:
            yield f"{dim(one['id'])}  {dim(day(one['said_at']))}  {one_line(one['text'], 500)}"
            if one["may_contradict"] in live:
                yield dim(f"  It may conflict with {one['may_contradict']}.")
        if shared := 0 if repo else _shared_rules():
            yield dim(f"{counted(shared, 'rule')} shared in the repository: forelore share")
        elif not live:
            yield 'No standing rules. Tell your agent one, as in: "From now on, use pnpm."'

    if first:
        standing.order_rules(open_context(), list(first))
    emit(in_project(standing.list_rules, repo=repo, new=True), as_json, render)


def _shared_rules() -> int:
    if not (project := standpoint().project):
        return 0
    with open_folder(open_context(), project) as folder:
        return sum(entry.note.rule for entry in folder.entries.values()) if folder else 0


@click.command()
@repo_option
@json_option
def pause(repo: str | None, as_json: bool) -> None:
    """Stop keeping prompts, answers and commands in this project."""
    said = "Capture is paused here. Hooks still advise. To go on: forelore resume"
    emit(in_project(controls.pause_capture, repo=repo, new=True), as_json, lambda _: said)


@click.command()
@repo_option
@json_option
def resume(repo: str | None, as_json: bool) -> None:
    """Capture in this project again."""
    from forelore.capture.projects import is_off

    off = "The pause is over, but the setting `capture` (FORELORE_CAPTURE) is off."
    said = off if is_off(open_context()) else "Capture is on here."
    emit(in_project(controls.resume_capture, repo=repo, new=True), as_json, lambda _: said)


def is_captured(given: str) -> bool:
    return given.lower().startswith((exchanges.PREFIX, standing.PREFIX))


def erase(dry_run: bool, yes: bool, as_json: bool, **chosen: Any) -> None:
    def listed(result: controls.Erased) -> str:
        counts: dict[str, Any] = dict(result)
        named = (counted(counts[kind], noun) for kind, noun in _KINDS.items() if counts[kind])
        return ", ".join(named) or "nothing"

    def render(result: controls.Erased) -> Iterator[str]:
        yield f"{'Would erase' if dry_run else 'Erased'} {listed(result)}."
        yield from (printable(f"Not reached: {one}") for one in result["not_reached"])

    result = in_project(controls.erase_captured, dry_run=True, new=True, **chosen)
    if not dry_run:
        confirm(f"Erase {listed(result)} for good?", yes)
        result = in_project(controls.erase_captured, confirmed=True, new=True, **chosen)
    emit(result, as_json, render)
    if result["status"] == "incomplete":
        raise SystemExit(PARTIAL)


def inspect(given: str, as_json: bool) -> None:
    """A rule is shown by the exchange that it was said in, for as long as that is kept."""
    ctx = open_context()
    if not given.lower().startswith(standing.PREFIX):
        emit(exchanges.get_exchange(ctx, given), as_json, _exchange)
        return

    def render(rule: standing.RuleInfo) -> Iterator[str]:
        said = one_line(rule["text"], 500) + "  (dropped)" * rule["dropped"]
        yield f"{bold(rule['id'])}  {dim(day(rule['said_at']))}  {said}"
        with suppress(NotFoundError):
            yield from _exchange(exchanges.get_exchange(ctx, rule["exchange"]))

    emit(standing.rule_info(standing.fetch(ctx, given)[1]), as_json, render)


def _exchange(one: exchanges.ExchangeInfo) -> Iterator[str]:
    about = (day(one["at"]), one["host"], one["branch"], f"session {one['session']}")
    yield f"{bold(one['id'])}  {dim(printable('  '.join(filter(None, about))))}"
    said = spoken(one["kind"], one["prompt"], one["answer"])
    parts: dict[str, str | None] = {
        **{str(speaker): words.replace("\n", "\n  ") for speaker, words in said},
        "Edited": ", ".join(one["edited"]),
        "Read": ", ".join(one["read"]),
        "Before": one["before"],
        "After": one["after"],
        "Expires": day(one["expires_at"]) if one["expires_at"] else "",
    }
    yield from (f"{dim(f'{name}:')} {printable(text)}" for name, text in parts.items() if text)


def _offer(sources: "list[Source]") -> str:
    nouns = {"transcript": "session", "memory": "memory file"}
    counts = Counter((one.host, one.kind) for one in sources)
    named = (
        f"{counted(n, nouns[kind])} of {adapters.load(host).title}"
        for (host, kind), n in counts.items()
    )
    return f"{bold('Past sessions to read')}: {', '.join(named)}. They stay on this machine."


def past_lines(past: "Past") -> Iterator[str]:
    notes = f", and {counted(past['notes'], 'note')}" if past["notes"] else ""
    read = f"{counted(past['exchanges'], 'exchange')} from {counted(past['sessions'], 'session')}"
    yield bold(f"Past sessions: {read}{notes}")
    if past["skipped_rows"]:
        yield f"  Skipped {counted(past['skipped_rows'], 'row')} of an unknown shape."
    yield from (printable(f"  {cause}") for cause in past["unreadable"])
    if past["left"]:
        yield f"  Stopped with {counted(past['left'], 'file')} to go. Run it again to go on."
    if past["rules"]:
        kept = counted(len(past["rules"]), "standing rule")
        yield f"  Kept {kept}. To see or drop them: forelore rules"
        yield from (f"    {one_line(rule)}" for rule in past["rules"][:10])


def _unread(ctx: Context, place: Place) -> "list[Source]":
    from forelore.capture import transcripts

    try:
        return transcripts.unread(ctx, place)
    except UnavailableError as error:
        click.echo(printable(str(error)), err=True)
        return []


def read_past(
    ctx: Context, place: Place, *, dry_run: bool, yes: bool, embed: bool
) -> "Past | None":
    from forelore.capture import projects, transcripts, vectors

    if not (sources := _unread(ctx, place)):
        return None
    if dry_run or not yes:
        click.echo(f"\n{_offer(sources)}", err=True)
        if not (dry_run or sys.stdin.isatty()):
            click.echo("There is no terminal to ask on. Add --yes to read them.", err=True)
        if dry_run or not (sys.stdin.isatty() and click.confirm("Read them?", True, err=True)):
            return None
    with watching() as watch:

        def progress(done: int, total: int) -> bool:
            status(f"[{'#' * (30 * done // total):-<30}] {done:,}/{total:,} files")
            return not watch.cancelled.is_set()

        past = transcripts.read(ctx, place, sources, progress)
        own, made = projects.at(ctx, place), 0
        while (
            own and embed and not watch.cancelled.is_set() and (more := vectors.fill(ctx, own, 64))
        ):
            made += more
            status(f"Vectors {made:,} (searchable already; Ctrl-C leaves the rest for later)")
    return past
