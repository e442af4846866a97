"""What the store holds and has done: stats, audit, receipts, savings."""

from collections.abc import Iterator
from typing import Any

import click

from forelore.access.receipts import AuditEntry
from forelore.admin import overview
from forelore.admin.audit import (
    Verification,
    audit_log,
    export_receipts,
    receipt_log,
    verify_receipts,
)
from forelore.admin.savings import Grouping, Savings, Totals, context_savings
from forelore.cli.options import (
    any_workspace_option,
    choice,
    json_option,
    limit_option,
    workspace_option,
)
from forelore.cli.place import open_context, workspace_name
from forelore.cli.terminal import dim, emit, one_line, printable
from forelore.text import counted, day


@click.command()
@any_workspace_option
@json_option
def stats(workspace: str | None, as_json: bool) -> None:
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

    emit(overview.stats(open_context(), workspace=workspace), as_json, render)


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
@json_option
def savings(as_json: bool, **options: Any) -> None:
    """Add up the tokens that were sent and saved."""

    def render(result: Savings) -> Iterator[str]:
        if not result["receipt_count"]:
            yield "No context has been delivered in this period."
            return
        rows: list[tuple[str, Totals]] = [(g["key"] or "-", g) for g in result["groups"]]
        rows += [("total", result["estimated"])] * (len(rows) > 1)
        width = max(9, *(len(name) for name, _ in rows))
        titles = "".join(f"{title:>12}" for title in ("deliveries", "whole", "sent", "saved"))
        yield dim(f"{result['group_by']:<{width}}{titles}")
        for name, row in rows:
            yield (
                f"{printable(name):<{width}}{row['receipt_count']:>12,}{row['baseline_tokens']:>12,}"
                f"{row['emitted_tokens']:>12,}{row['saved_tokens']:>12,}{row['savings_ratio']:>6.0%}"
            )

    emit(context_savings(open_context(), **options), as_json, render)
