"""recall, ask, brief, savings and reindex."""

import re
import sys
from collections.abc import Iterator
from typing import Any

import click

from forelore.admin import overview
from forelore.admin import savings as totals
from forelore.advice import briefs
from forelore.cli import support
from forelore.cli.support import bold, dim, printable
from forelore.recall import answers
from forelore.recall import context as recalling
from forelore.recall.context import PackingMode
from forelore.recall.results import Condition, Diagnostics
from forelore.records import MemoryType
from forelore.text import counted, day

_HEADING = re.compile(r"^(\[\d+\]) (\(.*?\))(?= )", re.MULTILINE)
_WARNING = re.compile(r"^  Warning: .*", re.MULTILINE)
_STEP = 1_000


_budget = click.option(
    "--budget", "--token-budget", "token_budget", type=int, help="The most tokens to print."
)
_types = click.option(
    "-t",
    "--type",
    "--mtype",
    "mtypes",
    multiple=True,
    type=support.choice(MemoryType),
    help="Only this.",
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
    type=support.choice(PackingMode),
    default="legacy",
    help="'coverage' quotes more memories, more briefly.",
)
@click.option(
    "--recipe",
    "retrieval_recipe",
    type=support.choice(recalling.Recipe),
    default="default",
    help="Settings for dialogue or for long sessions.",
)
@click.option("--ids", is_flag=True, help="Show each memory's id.")
@_explain
@support.time_options
@support.scope_options
def recall(
    query: tuple[str, ...], repo: str | None, ids: bool, as_json: bool, **options: Any
) -> None:
    """Find what is known about something."""

    def render(result: recalling.Recall) -> Iterator[str]:
        if result["context"]:
            yield _styled(result["context"])
        if "diagnostics" in result:
            yield from _explained(result["diagnostics"], result["packed_sources"])
        if not ids:
            _remark(result.get("note", ""))
            if omitted := result["usage"]["omitted_count"]:
                _remark(f"{omitted} more did not fit. Raise --budget to see them.")
            _remark_on(result)

    result = recalling.recall(
        support.open_context(),
        support.text_argument(" ".join(query)),
        repo=repo,
        repo_root=support.current_root(repo),
        show_ids=ids,
        response_mode="full" if as_json else "compact",
        **options,
    )
    support.emit(result, as_json, render)


@click.command()
@click.argument("question", nargs=-1, required=True)
@click.option("--min-support", type=float, help="Abstain below this, from 0 to 1 [default: 0.25].")
@click.option("--synthesize", is_flag=True, help="Have the LLM provider write it as cited prose.")
@_budget
@_types
@_session
@_explain
@support.time_options
@support.scope_options
def ask(question: tuple[str, ...], repo: str | None, as_json: bool, **options: Any) -> None:
    """Answer a question with citations, or say that nothing does."""

    def render(result: answers.Answer) -> Iterator[str]:
        yield _styled(result["answer"]) if result["grounded"] else printable(result["reason"])
        for cited in result["citations"] if result["synthesized"] else []:
            where = cited["provenance"]["citation"] or cited["title"] or cited["id"]
            yield dim(f"[{cited['n']}] {day(cited['valid_from'])}, {support.one_line(where)}")
        if note := result.get("synthesis_note"):
            _remark(note)
        if "diagnostics" in result:
            yield from _explained(result["diagnostics"], result["citations"])
        _remark_on(result)

    result = answers.grounded_recall(
        support.open_context(),
        support.text_argument(" ".join(question)),
        repo=repo,
        repo_root=support.current_root(repo),
        response_mode="full" if as_json else "compact",
        **options,
    )
    support.emit(result, as_json, render)


@click.command()
@click.argument("task", nargs=-1)
@click.option("-k", "--limit", "k", type=int, default=10, help="The most memories [default: 10].")
@_budget
@click.option("--ids", "show_ids", is_flag=True, help="Show each memory's id.")
@support.scope_options
def brief(task: tuple[str, ...], repo: str | None, as_json: bool, **options: Any) -> None:
    """Show the last handoff and what to know before starting."""
    result = briefs.proactive_context(
        support.open_context(),
        task=support.text_argument(" ".join(task)),
        repo=repo,
        repo_root=support.current_root(repo, new=True),
        response_mode="full" if as_json else "compact",
        **options,
    )
    support.emit(result, as_json, lambda r: _styled(r["context_summary"] or r["reason"]))


@click.command()
@click.option("--from", "--since", "from_ts", metavar="WHEN", help="The start of the period.")
@click.option("--to", "--until", "to_ts", metavar="WHEN", help="The end of the period.")
@click.option("--release", "release_version", metavar="VERSION", help="Only this release's.")
@click.option("--by", "group_by", type=support.choice(totals.Grouping), help="[default: workspace]")
@support.workspace_option
@click.option("-r", "--repo", metavar="NAME", help="Only this repository.")
@support.json_option
def savings(as_json: bool, **options: Any) -> None:
    """Add up the tokens that were sent and saved."""

    def render(result: totals.Savings) -> Iterator[str]:
        if not result["receipt_count"]:
            yield "No context has been delivered in this period."
            return
        rows: list[tuple[str, totals.Totals]] = [(g["key"] or "-", g) for g in result["groups"]]
        rows += [("total", result["estimated"])] * (len(rows) > 1)
        width = max(9, *(len(name) for name, _ in rows))
        titles = "".join(f"{title:>12}" for title in ("deliveries", "whole", "sent", "saved"))
        yield dim(f"{result['group_by']:<{width}}{titles}")
        for name, row in rows:
            yield (
                f"{printable(name):<{width}}{row['receipt_count']:>12,}{row['baseline_tokens']:>12,}"
                f"{row['emitted_tokens']:>12,}{row['saved_tokens']:>12,}{row['savings_ratio']:>6.0%}"
            )

    support.emit(totals.context_savings(support.open_context(), **options), as_json, render)


@click.command()
@support.json_option
def reindex(as_json: bool) -> None:
    """Make the vectors that are missing, as after a change of model."""
    ctx = support.open_context()
    step = overview.reindex(ctx, limit=0)
    embedded, dropped = 0, step["dropped"]
    hidden = not (step["awaiting_vectors"] and sys.stderr.isatty())
    with click.progressbar(
        length=step["awaiting_vectors"], label="Embedding", file=sys.stderr, hidden=hidden
    ) as bar:
        while step["awaiting_vectors"]:
            step = overview.reindex(ctx, limit=max(_STEP, step["passages"] // 100))
            embedded, dropped = embedded + step["embedded"], dropped + step["dropped"]
            bar.update(step["embedded"])
            if not step["embedded"]:
                break
    step["embedded"], step["dropped"] = embedded, dropped
    done = f"Embedded {counted(embedded, 'passage')} of {step['passages']:,} with {step['model']}."
    support.emit(step, as_json, lambda _: printable(done))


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
