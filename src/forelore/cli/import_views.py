"""What the importing commands share: reports, progress, and stopping cleanly."""

import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

from forelore.cli import support
from forelore.cli.support import dim, one_line, printable
from forelore.context import Context
from forelore.documents.batches import OnConflict
from forelore.documents.jobs import fill_vectors
from forelore.documents.run import Report, Watch

dry_run_option = click.option("--dry-run", is_flag=True, help="Only say what would be imported.")
conflict_option = click.option(
    "--on-conflict",
    type=support.choice(OnConflict),
    default="error",
    help="If a changed passage was corrected in memory: report it (default), let the source "
    "replace the correction, or keep both.",
)
retire_option = click.option(
    "--retire-missing", is_flag=True, help="End the passages of what is gone from the source."
)
vectors_option = click.option(
    "--no-vectors", is_flag=True, help="Leave the vectors to 'forelore reindex' or a server."
)

_COLOURS = {"failed": "red", "conflict": "red", "missing": "yellow"}
_PLANNED = {"imported": "new", "updated": "changed", "retired": "gone"}
_SHOWN = 12


def report_lines(report: Report) -> Iterator[str]:
    """Every problem, then a sample of the rest."""
    room = _SHOWN
    for file in report["files"]:
        status, notable = file["status"], file["reason"] and file["status"] != "skipped"
        room -= not notable
        if notable or room >= 0:
            word = _PLANNED.get(status, status) if report["dry_run"] else status
            reason = f"  {dim(printable(file['reason']))}" if file["reason"] else ""
            label = click.style(f"{word:<9}", fg=_COLOURS.get(status), dim=status == "skipped")
            yield f"  {label} {one_line(file['path'])}{reason}"
    if room < 0 or report["truncated"]:
        yield dim("  …")
    yield report["summary"]
    if report["state"] == "cancelled":
        yield "Stopped. Run the same command to go on."
    elif not report["dry_run"] and (report["counts"]["pending"] or report["counts"]["quarantined"]):
        yield "See what is held back with: forelore review list"


def has_changes(report: Report) -> bool:
    return any(report["counts"][name] for name in ("imported", "updated", "retired", "missing"))


def is_partial(report: Report) -> bool:
    counts = report["counts"]
    trouble = counts["failed"] or counts["conflict"] or counts["incomplete"]
    return bool(trouble) or report["state"] == "cancelled"


@contextmanager
def watching() -> Iterator[Watch]:
    """Show progress on a terminal. Ctrl-C stops after the present file; a second one, at once."""
    watch = Watch(lambda seen: _status(f"{seen.done:,}/{seen.total:,}  {seen.current}"))

    def stop(*_: object) -> None:
        watch.cancelled.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    is_main = threading.current_thread() is threading.main_thread()
    before = signal.signal(signal.SIGINT, stop) if is_main else None
    try:
        yield watch
    finally:
        _status("")
        if before is not None:
            signal.signal(signal.SIGINT, before)


def embed(ctx: Context) -> None:
    with watching() as watch:
        note = "searchable already; Ctrl-C leaves the rest for later"
        fill_vectors(
            ctx, watch, lambda done, total: _status(f"Vectors {done:,}/{total:,} ({note})")
        )


def _status(text: str) -> None:
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns - 1
        click.echo(f"\r{one_line(text, width):<{width}}\r", nl=False, err=True)
