"""list, inspect, why and timeline."""

from collections.abc import Iterator
from typing import Any

import click

from forelore.cli import support
from forelore.cli.support import bold, dim, memory_line, one_line, printable
from forelore.memory import lookup
from forelore.memory.lookup import Inspection, Page, Version
from forelore.recall import history
from forelore.records import MemoryType
from forelore.text import day


@click.command("list")
@click.argument("words", nargs=-1)
@click.option("-t", "--type", "--mtype", "mtype", type=support.choice(MemoryType))
@click.option("--pinned", is_flag=True, default=None, help="Only pinned memories.")
@click.option("--history", is_flag=True, help="Also memories that have ended.")
@click.option("-n", "--limit", type=int, default=20, show_default=True)
@click.option("--cursor", default="", help="Go on from an earlier page.")
@support.time_options
@support.scope_options
def list_(words: tuple[str, ...], repo: str | None, as_json: bool, **options: Any) -> None:
    """List memories, newest first; with WORDS, those that have them all."""
    ctx = support.open_context()
    page = lookup.list_memories(
        ctx, q=" ".join(words), repo=support.current_repo(ctx, repo), **options
    )
    support.emit(page, as_json, _page)


@click.command()
@click.argument("memory_id", metavar="ID")
@support.time_options
@support.json_option
def inspect(memory_id: str, as_json: bool, **times: Any) -> None:
    """Show a memory with its versions, links and audit trail."""
    support.emit(lookup.inspect(support.open_context(), memory_id, **times), as_json, _inspection)


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("-k", type=int, default=5, show_default=True, help="The most subjects to show.")
@support.time_options
@support.scope_options
def why(query: tuple[str, ...], repo: str | None, as_json: bool, **options: Any) -> None:
    """Show what holds on a subject, and what it replaced."""

    def render(result: history.Why) -> Iterator[str]:
        yield from (
            map(memory_line, result["answer"]) if result["answer"] else ["Nothing holds on this."]
        )
        if result["supersedes"]:
            yield bold("\nBefore")
            yield from map(_version, result["supersedes"])

    ctx = support.open_context()
    found = history.why(ctx, " ".join(query), repo=support.current_repo(ctx, repo), **options)
    support.emit(found, as_json, render)


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("-n", "--limit", type=int, default=20, show_default=True)
@click.option("--closed-only", is_flag=True, help="Only versions that have ended.")
@support.time_options
@support.scope_options
def timeline(query: tuple[str, ...], repo: str | None, as_json: bool, **options: Any) -> None:
    """Show every version on a subject, oldest first."""
    ctx = support.open_context()
    found = history.timeline(ctx, " ".join(query), repo=support.current_repo(ctx, repo), **options)
    support.emit(
        found, as_json, lambda one: list(map(_version, one["history"])) or "Nothing on this."
    )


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
        return memory_line(version)
    reason = version["ended_reason"] and f": {one_line(version['ended_reason'])}"
    ending = f"{version['ended_by']} {day(version['valid_to'])}{reason}"
    return f"{memory_line(version)}\n{' ' * 44}{dim(ending)}"


def _inspection(result: Inspection) -> Iterator[str]:
    memory, provenance = result["memory"], result["memory"]["provenance"]
    if memory["title"]:
        yield bold(one_line(memory["title"]))
    yield f"{printable(memory['content'])}\n"
    end = memory["valid_to"]
    facts = {
        "id": memory["id"],
        "place": "/".join(filter(None, (memory["workspace"], memory["repo"])))
        + f", {memory['scope']} scope",
        "type": memory["mtype"] + (", pinned" if memory["pinned"] else ""),
        "valid": f"from {day(memory['valid_from'])}"
        + ("" if end is None else f" until {day(end)}"),
        "source": ", ".join(
            filter(
                None, (provenance["source"], provenance["citation"], f"by {provenance['author']}")
            )
        ),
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
