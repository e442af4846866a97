"""Finding what is known: recall, ask, brief."""

import re
from collections.abc import Iterator
from typing import Any

import click

from forelore.cli.options import choice, scope_options, time_options
from forelore.cli.place import in_project
from forelore.cli.terminal import bold, dim, emit, one_line, printable, text_argument
from forelore.recall.results import Condition, Diagnostics
from forelore.recall.retrieval import PackingMode, Recall, Recipe
from forelore.records import MemoryType
from forelore.text import counted, day

_HEADING = re.compile(r"^(\[\d+\]) (\(.*?\))(?= )", re.MULTILINE)
_WARNING = re.compile(r"^  Warning: .*", re.MULTILINE)

_budget = click.option(
    "--budget", "--token-budget", "token_budget", type=int, help="The most tokens to print."
)
_types = click.option(
    "-t", "--type", "--mtype", "mtypes", multiple=True, type=choice(MemoryType), help="Only this."
)
_session = click.option("--session", "session_id", metavar="ID", help="See this session's notes.")
_explain = click.option("--explain", "diagnostics", is_flag=True, help="Show what made each score.")


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("-k", "--limit", "k", type=int, help="The most memories to return [default: 8].")
@_budget
@_types
@_session
@click.option(
    "--packing",
    "packing_mode",
    type=choice(PackingMode),
    help="'coverage' quotes more memories, more briefly.",
)
@click.option(
    "--recipe",
    "retrieval_recipe",
    type=choice(Recipe),
    help="Settings for dialogue or for long sessions.",
)
@click.option("--ids", is_flag=True, help="Show each memory's id.")
@_explain
@time_options
@scope_options
def recall(query: tuple[str, ...], ids: bool, as_json: bool, **options: Any) -> None:
    """Find what is known about something."""
    from forelore.recall.retrieval import recall

    def render(result: Recall) -> Iterator[str]:
        if result["context"]:
            yield _styled(result["context"])
        if "diagnostics" in result:
            yield from _explained(result["diagnostics"], result["packed_sources"])
        if not ids:
            _remark(result.get("note", ""))
            if omitted := result["usage"]["omitted_count"]:
                _remark(f"{omitted} more did not fit. Raise --budget to see them.")
            _remark_on(result)

    text, mode = text_argument(" ".join(query)), "full" if as_json else "compact"
    result = in_project(recall, text, show_ids=ids, response_mode=mode, **options)
    emit(result, as_json, render)


@click.command()
@click.argument("question", nargs=-1, required=True)
@click.option("--min-support", type=float, help="Abstain below this, from 0 to 1 [default: 0.25].")
@click.option("--synthesize", is_flag=True, help="Have the LLM provider write it as cited prose.")
@_budget
@_types
@_session
@_explain
@time_options
@scope_options
def ask(question: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Answer a question with citations, or say that nothing does."""
    from forelore.recall import answers

    def render(result: answers.Answer) -> Iterator[str]:
        yield _styled(result["answer"]) if result["grounded"] else printable(result["reason"])
        for cited in result["citations"] if result["synthesized"] else []:
            where = cited["provenance"]["citation"] or cited["title"] or cited["id"]
            yield dim(f"[{cited['n']}] {day(cited['valid_from'])}, {one_line(where)}")
        if note := result.get("synthesis_note"):
            _remark(note)
        if "diagnostics" in result:
            yield from _explained(result["diagnostics"], result["citations"])
        _remark_on(result)

    text, mode = text_argument(" ".join(question)), "full" if as_json else "compact"
    result = in_project(answers.grounded_recall, text, response_mode=mode, **options)
    emit(result, as_json, render)


@click.command()
@click.argument("task", nargs=-1)
@click.option("-k", "--limit", "k", type=int, help="The most memories [default: 10].")
@_budget
@click.option("--ids", "show_ids", is_flag=True, help="Show each memory's id.")
@click.option("--synthesize", is_flag=True, help="Have the LLM provider write it as cited prose.")
@time_options
@scope_options
def brief(task: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show the rules, the last handoff and what to know before starting."""
    from forelore.advice.briefs import ProactiveContext, proactive_context

    def render(result: ProactiveContext) -> Iterator[str]:
        yield _styled(result["context_summary"] or result["reason"])
        for cited in result["citations"] if result["synthesized"] else []:
            where = cited["provenance"]["citation"] or cited["title"] or cited["id"]
            yield dim(f"[{cited['n']}] {one_line(where)}")
        _remark(result.get("synthesis_note", ""))

    text, mode = text_argument(" ".join(task)), "full" if as_json else "compact"
    result = in_project(
        proactive_context, task=text, response_mode=mode, new=True, in_package=True, **options
    )
    emit(result, as_json, render)


def _styled(context: str) -> str:
    text = _HEADING.sub(lambda match: f"{bold(match[1])} {dim(match[2])}", printable(context))
    return _WARNING.sub(lambda match: click.style(match[0], fg="yellow"), text)


def _explained(diagnostics: Diagnostics, shown: list[Any]) -> Iterator[str]:
    searched, terms = diagnostics["passages_searched"], " ".join(diagnostics["terms"])
    yield dim(printable(f"\nSearched {counted(searched, 'passage')} for: {terms}"))
    numbers = {item["id"]: f"[{item['n']}]" for item in shown}
    for memory_id, parts in diagnostics["memories"].items():
        ordered = sorted(parts.items(), key=lambda part: -abs(part[1]))
        listed = ", ".join(f"{name} {part:+.1f}" for name, part in ordered if abs(part) >= 0.05)
        yield dim(f"{numbers.get(memory_id, memory_id)} {sum(parts.values()):.1f}: {listed}")


def _remark(text: str) -> None:
    if text:
        click.echo(dim(printable(text)), err=True)


def _remark_on(condition: Condition) -> None:
    if condition["degraded_mode"]:
        _remark(f"Search is degraded: {condition['degraded_reason']}.")
