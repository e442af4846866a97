"""What the store holds and has done: stats, audit, receipts, savings."""

from collections.abc import Iterator
from typing import Any

import click

from forelore.access.receipts import AuditEntry
from forelore.admin import overview
from forelore.admin.activity import audit_log
from forelore.admin.audit import (
    Verification,
    export_receipts,
    receipt_log,
    verify_receipts,
)
from forelore.admin.help import Help
from forelore.admin.savings import Grouping, Savings, Totals, context_savings
from forelore.cli.options import (
    any_workspace_option,
    choice,
    json_option,
    limit_option,
    time_options,
    workspace_option,
)
from forelore.cli.place import open_context, repo_name, workspace_name
from forelore.cli.terminal import bold, dim, emit, one_line, printable
from forelore.text import counted, day


@click.command()
@any_workspace_option
@time_options
@json_option
def stats(as_json: bool, **options: Any) -> None:
    """Count what the store holds."""

    def render(found: overview.Stats) -> Iterator[str]:
        states = found["prompt_eligibility"]
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in found["by_type"].items())
        rows = {
            "memories": (
                f"{found['memories']:,} live{kinds and f' ({kinds})'}, "
                f"{found['total_rows']:,} in all"
            ),
            "to review": (
                f"{states['pending']} pending, {states['quarantined']} quarantined, "
                f"{counted(found['conflicts'], 'conflict')}"
            ),
            "workspaces": f"{found['workspaces']:,}",
            "sessions": f"{found['sessions']:,}",
            "receipts": f"{found['operation_receipts']:,}",
            "store": found["engine"] + (", encrypted" if found["encrypted"] else ""),
        }
        return (f"{dim(name.ljust(12))}{value}" for name, value in rows.items())

    emit(overview.stats(open_context(), **options), as_json, render)


@click.command()
@limit_option(20)
@any_workspace_option
@json_option
def audit(as_json: bool, **options: Any) -> None:
    """List the latest changes."""

    def line(entry: AuditEntry) -> str:
        what = "  ".join(
            filter(
                None,
                (
                    entry["actor"],
                    entry["action"],
                    entry["excerpt"] or entry["target"],
                    entry["detail"],
                ),
            )
        )
        return f"{dim(day(entry['ts']))}  {one_line(what, 140)}"

    emit(
        audit_log(open_context(), **options),
        as_json,
        lambda log: list(map(line, log["entries"])) or "No changes.",
    )


@click.group()
def receipts() -> None:
    """List, export and verify the tamper-evident receipts."""


@receipts.command("list")
@limit_option(20)
@workspace_option
@json_option
def list_(workspace: str | None, limit: int, as_json: bool) -> None:
    """List a workspace's receipts, newest first."""

    def line(entry: dict[str, Any]) -> str:
        when = day(entry.get("ts_ms", 0) / 1000)
        return one_line(
            f"{entry['sequence']} {when} {entry['hash'][:16]} "
            f"{entry.get('operation')} {entry.get('status')}"
        )

    log = receipt_log(open_context(), workspace=workspace_name(workspace), limit=limit)
    emit(log, as_json, lambda found: map(line, found["entries"]))


@receipts.command()
@workspace_option
@json_option
def export(workspace: str | None, as_json: bool) -> None:
    """Print a workspace's whole chain as JSON."""
    emit(export_receipts(open_context(), workspace=workspace_name(workspace)), True, str)


@receipts.command()
@click.option("--head", "--expected-head", "expected_head", help="A head that you saved earlier.")
@click.option(
    "--count", "--expected-count", "expected_count", type=int, help="The count saved with it."
)
@any_workspace_option
@json_option
def verify(workspace: str | None, as_json: bool, **saved: Any) -> None:
    """Check that no receipt was edited, removed or cut off. Exits with 1 if one was."""

    def render(found: Verification) -> list[str]:
        head = found["head"] and f" Head: {found['head']}"
        return found["errors"] or [f"{counted(found['count'], 'receipt')}, all intact.{head}"]

    named = (
        workspace_name(workspace)
        if any(value is not None for value in saved.values())
        else workspace
    )
    result = verify_receipts(open_context(), workspace=named, **saved)
    emit(result, as_json, render)
    if not result["valid"]:
        raise SystemExit(1)


@click.command()
@click.option("--from", "--since", "from_ts", metavar="WHEN", help="The start of the period.")
@click.option("--to", "--until", "to_ts", metavar="WHEN", help="The end of the period.")
@click.option("--release", "release_version", metavar="VERSION", help="Only this release's.")
@click.option("--by", "group_by", type=choice(Grouping), help="[default: workspace]")
@workspace_option
@click.option("-r", "--repo", metavar="NAME", help="Only this repository.")
@click.option("--here", is_flag=True, help="Only the project that you are in.")
@json_option
def savings(here: bool, as_json: bool, **options: Any) -> None:
    """Show what agents were told, and what followed."""
    options["repo"] = repo_name(options["repo"]) if here else options["repo"]
    if here and not options["repo"]:
        raise click.UsageError("This folder is in no project. Leave out --here.")

    def render(result: Savings) -> Iterator[str]:
        yield from _help_lines(result["help"]) if result["help"] else ()
        yield ""
        yield from _token_lines(result)

    emit(context_savings(open_context(), **options), as_json, render)


def _help_lines(given: Help) -> Iterator[str]:
    kept = f"Sessions are on record for {given['kept_days']} days, on this machine only."
    if not given["told"]:
        yield f"Hooks have told no session anything in this period. {kept}"
        return
    yield bold(
        f"Hooks told {counted(given['sessions'], 'session')} {counted(given['told'], 'thing')}, "
        f"in {counted(given['bytes'], 'byte')}. Followed: {given['followed']:,} of the "
        f"{given['observable']:,} where that can be seen."
    )
    yield dim(f"{'':<10}{'told':>7}{'followed':>15}{'estimated':>11}{'bytes':>10}  followed means")
    for row in given["sources"]:
        count = row["followed"]
        followed = "-" if count is None else f"{count:,} {count / row['told']:>5.0%}"
        yield (
            f"{row['source'].replace('_', ' '):<10}{row['told']:>7,}{followed:>15}"
            f"{row['estimated']:>11.0%}{row['bytes']:>10,}  {dim(row['followed_means'])}"
        )
    yield dim("Followed is no proof of cause: the agent may have done it anyway. Nor does advice")
    yield dim(
        "that was only read leave a sign. Estimated is the chance of helping that it was given."
    )
    yield dim(kept)


def _token_lines(result: Savings) -> Iterator[str]:
    if not result["receipt_count"]:
        yield "No memories have been delivered in this period."
        return
    rows: list[tuple[str, Totals]] = [(g["key"] or "-", g) for g in result["groups"]]
    rows += [("total", result["estimated"])] * (len(rows) > 1)
    width = max(9, *(len(name) for name, _ in rows))
    titles = "".join(f"{title:>12}" for title in ("deliveries", "sent", "left out"))
    yield bold("Tokens of memories")
    yield dim(f"{result['group_by']:<{width}}{titles}")
    for name, row in rows:
        figures = (row["receipt_count"], row["emitted_tokens"], row["saved_tokens"])
        yield f"{printable(name):<{width}}{''.join(f'{figure:>12,}' for figure in figures)}"
    yield dim("Left out is what budgets cut from recalls that were asked for. Hooks save nothing.")
