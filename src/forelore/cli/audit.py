"""stats, audit and receipts."""

from collections.abc import Iterator
from typing import Any

import click

from forelore.access.receipts import AuditEntry
from forelore.admin import audit as records
from forelore.admin import overview as counting
from forelore.cli import support
from forelore.cli.support import dim, emit, json_option, one_line, open_context, workspace_option
from forelore.text import counted, day

_limit = click.option("-n", "--limit", type=int, default=20, show_default=True)
_any_workspace = click.option("-w", "--workspace", metavar="NAME", help="Workspace [default: all].")


@click.command()
@_any_workspace
@json_option
def stats(workspace: str | None, as_json: bool) -> None:
    """Count what the store holds."""

    def render(found: counting.Stats) -> Iterator[str]:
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

    emit(counting.stats(open_context(), workspace=workspace), as_json, render)


@click.command()
@_limit
@_any_workspace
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
        records.audit_log(open_context(), **options),
        as_json,
        lambda log: list(map(line, log["entries"])) or "No changes.",
    )


@click.group()
def receipts() -> None:
    """List, export and verify the tamper-evident receipts."""


@receipts.command("list")
@_limit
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

    ctx = open_context()
    log = records.receipt_log(ctx, workspace=support.current_workspace(ctx, workspace), limit=limit)
    emit(log, as_json, lambda found: map(line, found["entries"]))


@receipts.command()
@workspace_option
@json_option
def export(workspace: str | None, as_json: bool) -> None:
    """Print a workspace's whole chain as JSON."""
    ctx = open_context()
    emit(
        records.export_receipts(ctx, workspace=support.current_workspace(ctx, workspace)), True, str
    )


@receipts.command()
@click.option("--head", "--expected-head", "expected_head", help="A head that you saved earlier.")
@click.option(
    "--count", "--expected-count", "expected_count", type=int, help="The count saved with it."
)
@_any_workspace
@json_option
def verify(workspace: str | None, as_json: bool, **saved: Any) -> None:
    """Check that no receipt was edited, removed or cut off. Exits with 1 if one was."""

    def render(found: records.Verification) -> list[str]:
        head = found["head"] and f" Head: {found['head']}"
        return found["errors"] or [f"{counted(found['count'], 'receipt')}, all intact.{head}"]

    ctx = open_context()
    named = (
        support.current_workspace(ctx, workspace)
        if any(value is not None for value in saved.values())
        else workspace
    )
    result = records.verify_receipts(ctx, workspace=named, **saved)
    emit(result, as_json, render)
    if not result["valid"]:
        raise SystemExit(1)
