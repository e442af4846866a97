"""Showing how far a long command is."""

import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

from forelore.cli.terminal import one_line
from forelore.documents.run import Watch


@contextmanager
def watching() -> Iterator[Watch]:
    """Show progress on a terminal. Ctrl-C stops after the present file; a second one, at once."""
    watch = Watch(lambda seen: status(f"{seen.done:,}/{seen.total:,}  {seen.current}"))

    def stop(*_: object) -> None:
        watch.cancelled.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    is_main = threading.current_thread() is threading.main_thread()
    before = signal.signal(signal.SIGINT, stop) if is_main else None
    try:
        yield watch
    finally:
        status("")
        if before is not None:
            signal.signal(signal.SIGINT, before)


def status(text: str) -> None:
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns - 1
        click.echo(f"\r{one_line(text, width):<{width}}\r", nl=False, err=True)
