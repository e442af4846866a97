"""The throwaway project of `forelore demo`.

A Python module writes a report, and a shell job cuts its columns by position. Neither names the
other, so only their history shows that they belong together.
"""

import time
from collections.abc import Iterator
from pathlib import Path

from forelore import git

WRITER = "reports/daily.py"
JOB = "jobs/nightly_billing.sh"

Commit = tuple[str, dict[str, str]]
"""A subject, and the new text of each changed file."""

_NEW_COLUMNS = (
    "region",
    "currency",
    "channel",
    "coupon",
    "tax",
    "shipping",
    "discount",
    "carrier",
    "warehouse",
    "gift_wrap",
)
_OTHER_WORK = (
    ("Add the {} page", ("shop/pages.py", "tests/test_pages.py")),
    ("Explain {} in the handbook", ("docs/handbook.md",)),
    ("Show {} in the cart", ("shop/cart.py",)),
)
_TESTS = """\
from reports.daily import COLUMNS, row


def test_amount_is_the_last_column():
    assert COLUMNS[-1] == "amount"


def test_missing_values_are_written_as_empty():
    assert row({}) == "," * (len(COLUMNS) - 1)
"""


def build(root: Path) -> None:
    write_history(root, list(commits()), hours_apart=72)


def write_history(root: Path, history: list[Commit], hours_apart: int) -> None:
    root.mkdir()
    git.run(root, "init", "--quiet", "--template=")
    git.run(root, "symbolic-ref", "HEAD", "refs/heads/main")
    stream = ""
    for age, (subject, files) in zip(range(len(history), 0, -1), history, strict=True):
        moment = int(time.time()) - age * hours_apart * 3600
        stream += f"commit refs/heads/main\ncommitter Demo <demo@example.invalid> {moment} +0000\n"
        stream += _data(subject)
        stream += "".join(f"M 644 inline {path}\n{_data(text)}" for path, text in files.items())
    git.run(root, "fast-import", "--quiet", stdin=stream.encode())
    git.run(root, "read-tree", "--reset", "-u", "HEAD")


def add_column(root: Path, name: str) -> None:
    """Make the mistake: change the report and leave the job alone."""
    (root / WRITER).write_text(_report((*_NEW_COLUMNS, name))[WRITER], encoding="utf-8")


def commits() -> Iterator[Commit]:
    yield "Bill from a daily report", _report(())
    yield "Test the report", {"tests/test_daily.py": _TESTS}
    others: dict[str, str] = {}
    for count, column in enumerate(_NEW_COLUMNS, 1):
        yield f"Add {column} to the report", _report(_NEW_COLUMNS[:count])
        for subject, paths in _OTHER_WORK:
            others |= {path: f"{others.get(path, '')}# {column}\n" for path in paths}
            yield subject.format(column), {path: others[path] for path in paths}


def _report(added: tuple[str, ...]) -> dict[str, str]:
    columns = ["order", "customer", *added, "amount"]
    return {
        WRITER: f"COLUMNS = {columns}\n\n\ndef row(order):\n"
        '    return ",".join(str(order.get(column, "")) for column in COLUMNS)\n',
        JOB: f"#!/bin/sh\ncut -d, -f2,{len(columns)} /var/spool/orders.csv | send-invoices\n",
    }


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"
