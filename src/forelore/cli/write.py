"""remember, remember-many and event."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any, get_args

import click

from forelore.access.standpoint import Share
from forelore.cli import support
from forelore.cli.support import dim, one_line
from forelore.errors import ValidationError
from forelore.memory import writes
from forelore.memory.writes import Written
from forelore.records import ExactType, MemoryType, Scope, Sensitivity
from forelore.sessions import events
from forelore.store.retention import RetentionClass
from forelore.text import counted, day

_MAX_FACTS_BYTES = 64 * 2**20


class TextCommand(click.Command):
    """A note may well start with a dash, as in "--force is never safe here" or "- use uv"."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        valued = {flag for p in self.params if not getattr(p, "is_flag", False) for flag in p.opts}
        texts = [
            place
            for place, (before, given) in enumerate(pairwise(["", *args]))
            if re.match(r"-[^=]*\s", given) and before not in valued
        ]
        if texts and "--" not in args:
            args = [*args[: texts[0]], *args[texts[0] + 1 :], "--", args[texts[0]]]
        return super().parse_args(ctx, args)


@click.command(cls=TextCommand)
@click.argument("text")
@click.option("-f", "--file", "files", multiple=True, metavar="PATH", help="Anchor it to a file.")
@click.option(
    "-s", "--symbol", "symbols", multiple=True, metavar="NAME", help="Anchor it to a symbol."
)
@click.option("--title", default="", help="A short title.")
@click.option(
    "-t", "--type", "--mtype", "mtype", type=support.choice(MemoryType), default="semantic"
)
@click.option(
    "--scope", metavar=f"[{'|'.join(get_args(Scope))}]", help="Who sees it [default: repo]."
)
@click.option(
    "--key",
    "--subject-key",
    "subject_key",
    default="",
    help="A later write with this key replaces it.",
)
@click.option("--claim-kind", default="", help="Tells apart claims that share a key.")
@click.option("--replaces", metavar="ID", help="The memory that this one outdates.")
@click.option("--keep-both", is_flag=True, help="Replace and dispute nothing.")
@click.option("--valid-from", metavar="WHEN", help="When it became true [default: now].")
@click.option("--importance", type=float, default=0.0, help="From 0 to 1.")
@click.option("--pin", "pinned", is_flag=True, help="Show it at the start of each session.")
@click.option("--keyword", "keywords", multiple=True, help="Another word to find it by.")
@click.option("--source", default="user", help="Anything but 'user' or 'agent' waits for review.")
@click.option("--sensitivity", type=support.choice(Sensitivity), default="normal")
@click.option("--retention", "retention_class", type=support.choice(RetentionClass))
@click.option("--exact-value", help="A literal in the text that must be quoted exactly.")
@click.option("--exact-value-type", type=support.choice(ExactType), default="literal")
@click.option("--session", "session_id", metavar="ID", help="The session that it belongs to.")
@click.option("--redact-secrets", is_flag=True, help="Redact credentials rather than refuse.")
@support.scope_options
def remember(
    text: str, files: tuple[str, ...], repo: str | None, as_json: bool, **options: Any
) -> None:
    """Save a fact, decision or note. With - as TEXT, read it from standard input."""
    ctx, content = support.open_context(), support.text_argument(text)
    symbols = list(options.pop("symbols"))
    here, shares = support.current_place(), [Share(None, list(files), symbols)]
    # With -r, a folder without git is only where the command happens to run.
    if not repo or ((files or symbols) and support.current_root()):
        shares = here.shares(files, symbols)
    if len(shares) > 1 and (repo or options["replaces"]):
        raise ValidationError("These files are in several repositories, each with its own notes.")
    for root, paths, names in shares:
        result = writes.remember(
            ctx, content, files=paths, symbols=names, repo=repo, repo_root=root, **options
        )
        support.emit(result, as_json, _written)


@click.command()
@click.argument("file", type=click.File("rb"), default="-")
@support.scope_options
def remember_many(file: IO[bytes], workspace: str | None, repo: str | None, as_json: bool) -> None:
    """Save many facts, all or none.

    FILE holds a JSON list, or one fact a line: plain text, or a JSON object with `content` and
    any other argument of the library's `remember`.
    """
    result = writes.remember_many(
        support.open_context(),
        _facts(support.read_text(file, _MAX_FACTS_BYTES)),
        workspace=workspace,
        repo=repo,
        repo_root=support.current_root(repo, new=True),
        source="user",
    )
    support.emit(
        result, as_json, lambda done: [line for one in done["results"] for line in _written(one)]
    )


@click.command()
@click.argument("kind", required=False)
@click.argument("text", required=False)
@support.scope_options
def event(
    kind: str | None, text: str | None, workspace: str | None, repo: str | None, as_json: bool
) -> None:
    """Log an event or, without TEXT, list those logged."""
    ctx = support.open_context()
    repo = support.current_repo(ctx, repo, register=text is not None)
    if kind and text is not None:
        logged = events.record_event(
            ctx, kind, support.text_argument(text), workspace=workspace, repo=repo
        )
        support.emit(logged, as_json, lambda one: f"Logged {one['id']}.")
        return
    support.emit(
        events.list_events(ctx, workspace=workspace, repo=repo, kind=kind),
        as_json,
        lambda found: (
            [
                f"{dim(day(e['ts']))}  {one_line(e['kind'])}: {one_line(e['content'])}"
                for e in found["events"]
            ]
            or "No events."
        ),
    )


def _facts(text: str) -> list[Any]:
    if text.lstrip().startswith("[") and text.rstrip().endswith("]"):
        facts: list[Any] = _parsed(text, 0)
        return facts
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"))]
    return [
        _parsed(line, number)
        if (line[0] in '{"' and line[-1] in '}"') or line[:2] == '{"'
        else line
        for number, line in lines
        if line
    ]


def _parsed(text: str, lines_before: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        where = f"Line {lines_before + error.lineno}"
        raise ValidationError(
            f"{where} is not valid JSON: {error.msg}. Nothing was stored."
        ) from error
    except RecursionError as error:
        raise ValidationError("The JSON is nested too deeply. Nothing was stored.") from error


def _written(result: Written) -> Iterator[str]:
    if not result["stored"]:
        yield result["resolution"]
        return
    where = result["workspace"] + (f"/{result['repo']}" if result["scope"] == "repo" else "")
    verb = "Already known as" if result["op"] == "noop" else "Saved"
    yield f"{verb} {result['id']} {dim(f'in {one_line(where)}')}"
    if result["anchors"]:
        places = (f"{a['path']}{a['symbol'] and '::'}{a['symbol']}" for a in result["anchors"])
        yield f"  on {one_line(', '.join(places), 300)}"
    if result["redacted"]:
        yield "  A credential in it was redacted."
    if not result["prompt_eligible"]:
        yield click.style(f"  {result['resolution']}", fg="yellow")
    for old in result["superseded_detail"]:
        yield f"  replaces {dim(old['id'])}  {one_line(old['content'])}"
    for old in result["conflicts"]:
        yield (
            f"  {click.style('may conflict with', fg='yellow')} "
            f"{dim(old['id'])}  {one_line(old['content'])}"
        )
    if result["conflicts"]:
        kept = counted(len(result["conflicts"]) + 1, "memory", "memories")
        yield dim(
            f"  {kept} kept. Settle it: forelore conflicts {result['id']} --keep this|other|both"
        )
