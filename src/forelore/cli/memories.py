"""Saving memories and looking at them: remember, remember-many, list, inspect, why, timeline."""

from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any, get_args

import click

from forelore.access.standpoint import Share
from forelore.cli.options import (
    TextCommand,
    choice,
    json_option,
    limit_option,
    scope_options,
    time_options,
)
from forelore.cli.place import in_project, open_context, project, standpoint
from forelore.cli.terminal import (
    bold,
    dim,
    emit,
    memory_line,
    one_line,
    printable,
    read_text,
    text_argument,
)
from forelore.errors import OutageError, ValidationError
from forelore.knowledge import edits as by_id
from forelore.knowledge.passages import is_passage_id
from forelore.memory import inspection
from forelore.memory.inspection import Inspection, Page, Version
from forelore.memory.shared.problems import outdated
from forelore.records import ExactType, MemoryType, Scope, Sensitivity
from forelore.store.retention import RetentionClass
from forelore.text import day

if TYPE_CHECKING:
    from forelore.memory.intake import Written


_MAX_FACTS_BYTES = 64 * 2**20


@click.command(cls=TextCommand)
@click.argument("text")
@click.option("-f", "--file", "files", multiple=True, metavar="PATH", help="Anchor it to a file.")
@click.option(
    "-s", "--symbol", "symbols", multiple=True, metavar="NAME", help="Anchor it to a symbol."
)
@click.option("--title", help="A short title.")
@click.option("-t", "--type", "--mtype", "mtype", type=choice(MemoryType))
@click.option(
    "--scope", metavar=f"[{'|'.join(get_args(Scope))}]", help="Who sees it [default: repo]."
)
@click.option(
    "--key", "--subject-key", "subject_key", help="A later write with this key replaces it."
)
@click.option("--claim-kind", help="Tells apart claims that share a key.")
@click.option("--replaces", metavar="ID", help="The memory that this one outdates.")
@click.option("--keep-both", is_flag=True, help="Replace and dispute nothing.")
@click.option("--valid-from", metavar="WHEN", help="When it became true [default: now].")
@click.option("--importance", type=float, help="From 0 to 1.")
@click.option("--pin", "pinned", is_flag=True, help="Show it at the start of each session.")
@click.option("--share", is_flag=True, help="Also write it as a file to commit, for the team.")
@click.option("--keyword", "keywords", multiple=True, help="Another word to find it by.")
@click.option("--source", default="user", help="Anything but 'user' or 'agent' waits for review.")
@click.option("--sensitivity", type=choice(Sensitivity))
@click.option("--retention", "retention_class", type=choice(RetentionClass))
@click.option("--exact-value", help="A literal in the text that must be quoted exactly.")
@click.option("--exact-value-type", type=choice(ExactType))
@click.option("--session", "session_id", metavar="ID", help="The session that it belongs to.")
@click.option("--redact-secrets", is_flag=True, help="Redact credentials rather than refuse.")
@scope_options
def remember(
    text: str, files: tuple[str, ...], repo: str | None, share: bool, as_json: bool, **options: Any
) -> None:
    """Save a fact, decision or note. With - as TEXT, read it from standard input."""
    from forelore.memory.writes import remember

    ctx, content = open_context(), text_argument(text)
    symbols = list(options.pop("symbols"))
    here, shares = standpoint(), [Share(None, list(files), symbols)]
    # With -r, a folder without git is only where the command happens to run.
    if not repo or ((files or symbols) and project().root):
        shares = here.shares(files, symbols)
    if len(shares) > 1 and (repo or options["replaces"]):
        raise ValidationError("These files are in several repositories, each with its own notes.")
    for root, paths, names in shares:
        result = remember(
            ctx, content, files=paths, symbols=names, repo=repo, repo_root=root, **options
        )
        if share and result["stored"]:
            _share(result, repo, root, as_json)
        else:
            emit(result, as_json, _written)


def _share(result: "Written", repo: str | None, root: str | None, as_json: bool) -> None:
    """That it was saved is said first, since sharing may yet be refused."""
    from forelore.cli.sharing import shared_lines
    from forelore.knowledge.sharing import share

    result.pop("outdated_note", None)
    if not as_json:
        emit(result, as_json, _written)
    note = share(open_context(), result["id"], repo=repo, repo_root=root)
    emit({**result, "shared": note}, as_json, lambda _: shared_lines(note))


@click.command()
@click.argument("file", type=click.File("rb"), default="-")
@scope_options
def remember_many(file: IO[bytes], as_json: bool, **place: Any) -> None:
    """Save many facts, all or none.

    FILE holds a JSON list, or one fact a line: plain text, or a JSON object with `content` and
    any other argument of the library's `remember`. The JSON may have comments, a code fence around
    it, or be wrapped as {"facts": [...]}.
    """
    from forelore.cli.facts import parse
    from forelore.memory.writes import remember_many

    facts = parse(read_text(file, _MAX_FACTS_BYTES))
    result = in_project(remember_many, facts, source="user", new=True, **place)
    emit(result, as_json, lambda done: [line for one in done["results"] for line in _written(one)])


@click.command("list")
@click.argument("words", nargs=-1)
@click.option("-t", "--type", "--mtype", "mtype", type=choice(MemoryType))
@click.option("--pinned", is_flag=True, default=None, help="Only pinned memories.")
@click.option("--history", is_flag=True, help="Also memories that have ended.")
@limit_option(20)
@click.option("--cursor", help="Go on from an earlier page.")
@time_options
@scope_options
def list_(words: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """List memories, newest first; with WORDS, those that have them all."""
    emit(in_project(inspection.list_memories, q=" ".join(words), **options), as_json, _page)


@click.command()
@click.argument("memory_id", metavar="ID")
@time_options
@json_option
def inspect(memory_id: str, as_json: bool, **times: Any) -> None:
    """Show a memory with its versions, links and audit trail, or what was captured."""
    if memory_id.lower().startswith(("exc_", "rule_")):
        from forelore.cli import capture

        capture.inspect(memory_id, as_json)
        return
    emit(by_id.inspect(open_context(), memory_id, **times), as_json, _inspection)


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("-k", type=int, default=5, show_default=True, help="The most subjects or commits.")
@time_options
@scope_options
def why(query: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show what holds on a subject and what it replaced, or why some code is as it is.

    QUERY is a question or a memory's id; or FILE:LINE, FILE:LINE-LINE, FILE::symbol or a symbol.
    """
    from forelore.cli.reasons import as_code, code_lines
    from forelore.recall import history

    asked = " ".join(query)
    code, remark, is_certain = as_code(asked, options["k"], options)
    if code and is_certain and not as_json:
        emit(code, False, code_lines)
        return
    try:
        result = in_project(history.why, asked, **options)
    except OutageError:
        if not code:
            raise
        result = history.Why(query=asked, answer=[], supersedes=[])  # The code's warning says why.
    if code:
        # The history of its lines says more of a symbol than the pages that name it.
        result["answer"] = [one for one in result["answer"] if not is_passage_id(one["id"])]

    def render(_: object) -> Iterator[str]:
        yield from [one_line(remark, 1000)] if remark else []
        yield from map(memory_line, result["answer"])
        yield from [] if result["answer"] or code else ["Nothing holds on this."]
        if result["supersedes"]:
            yield bold("\nBefore")
            yield from map(_version, result["supersedes"])
        if code:
            yield from [""] if result["answer"] or result["supersedes"] else []
            yield from code_lines(code)

    emit(result | {"code": code} if code else result, as_json, render)


@click.command()
@click.argument("query", nargs=-1, required=True)
@limit_option(20)
@click.option("--closed-only", is_flag=True, help="Only versions that have ended.")
@time_options
@scope_options
def timeline(query: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show every version on a subject, oldest first."""
    from forelore.recall import history

    found = in_project(history.timeline, " ".join(query), **options)
    emit(found, as_json, lambda one: list(map(_version, one["history"])) or "Nothing on this.")


def _written(result: "Written") -> Iterator[str]:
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
    if unused := result.get("unused"):
        yield click.style(f"  {printable(unused)}", fg="yellow")
    if path := result.get("outdated_note"):
        yield click.style(f"  {printable(outdated(path))}", fg="yellow")
    yield from _rivals(result)


def _rivals(result: "Written") -> Iterator[str]:
    from forelore.git.ignore import is_note_path

    for old in result["conflicts"]:
        said = one_line(old["content"] or "(withheld)")
        yield f"  {click.style('may outdate', fg='yellow')} {dim(printable(old['id']))}  {said}"
    ids = [old["id"] for old in result["conflicts"]]
    if stored := [one for one in ids if not is_note_path(one)]:
        named = stored[0] if len(ids) == 1 else "ID"
        yield dim(f"  If that is no longer true: forelore retire {named}")
        yield dim(f"  If all hold: forelore conflicts {result['id']} --keep both")
    if stored != ids:
        yield dim("  If a shared note is no longer true, edit or delete its file.")


def _page(page: Page) -> Iterator[str]:
    for memory in page["memories"]:
        marks = {
            "pinned": memory["pinned"],
            "disputed": memory["conflict_with"],
            "ended": memory["valid_to"],
        }
        yield memory_line(memory) + "".join(dim(f"  [{name}]") for name, on in marks.items() if on)
    if not page["memories"]:
        yield "No memories."
    if page["next_cursor"]:
        yield dim(
            f"{page['count']} of {page['total_count']:,}. More: --cursor {page['next_cursor']}"
        )


def _version(version: Version) -> str:
    if version["valid_to"] is None:
        # A decision record has a status, and no day on which it ended.
        status = version["ended_reason"] if is_passage_id(version["id"]) else ""
        return memory_line(version) + (f"\n{' ' * 44}{dim(one_line(status))}" if status else "")
    reason = version["ended_reason"] and f": {one_line(version['ended_reason'])}"
    ending = f"{version['ended_by']} {day(version['valid_to'])}{reason}"
    return f"{memory_line(version)}\n{' ' * 44}{dim(ending)}"


def _inspection(result: Inspection) -> Iterator[str]:
    memory, provenance = result["memory"], result["memory"]["provenance"]
    if memory["title"]:
        yield bold(one_line(memory["title"]))
    yield f"{printable(memory['content'])}\n"
    end, author = memory["valid_to"], provenance["author"]
    facts = {
        "id": memory["id"],
        "place": "/".join(filter(None, (memory["workspace"], memory["repo"])))
        + f", {memory['scope']} scope",
        "type": memory["mtype"] + (", pinned" if memory["pinned"] else ""),
        "valid": f"from {day(memory['valid_from'])}"
        + ("" if end is None else f" until {day(end)}"),
        "source": ", ".join(
            filter(None, (provenance["source"], provenance["citation"], author and f"by {author}"))
        ),
        "status": memory["metadata"].get("status", "") if "passage" in memory["metadata"] else "",
        "review": ""
        if provenance["trusted"]
        else f"{provenance['review_state']}: it {provenance['review_reason']}",
        "key": " ".join(filter(None, (memory["subject_key"], memory["claim_kind"]))),
        "exact value": memory["exact_value"]["value"] if memory["exact_value"] else "",
        "anchors": ", ".join(f"{a['path']} {a['symbol']}".strip() for a in memory["anchors"]),
        "retention": f"{memory['retention']:.0%}",
    }
    yield from (
        f"{dim(name.ljust(12))}{one_line(value, 300)}" for name, value in facts.items() if value
    )
    sections = {
        "Versions": list(map(_version, result["chain"])) if result["chain"][1:] or end else [],
        "Links": [
            f"{dim(k['id'])}  {one_line(k['relation'])}  {one_line(k['excerpt'])}"
            for k in result["links"]
        ],
        "Audit": [
            (
                f"{dim(day(e['ts']))}  {e['action']} by "
                f"{one_line(e['actor'] + (e['detail'] and ': ') + e['detail'])}"
            )
            for e in result["audit"]
        ],
    }
    for title, lines in sections.items():
        yield from [bold(f"\n{title}"), *lines] if lines else []
