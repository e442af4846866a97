"""Reading commits from git."""

import os
import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from forelore import git
from forelore.errors import ForeloreError

Change = tuple[str, str, str]
"""Git's status letter, the path, and the earlier path of a renamed file."""

_BATCH = 1000
_FIRST_BATCH = 100
_WORKERS = 4
# A path is never empty, so the leading NUL makes two in a row: the boundary between commits.
_DIFF = ("diff-tree", "--stdin", "--root", "--always", "-r", "-z", "--name-status", "-l400")
_HEADER = "--format=%x00%H %ct %s"


class Commit(NamedTuple):
    id: str
    time: int
    subject: str
    changes: list[Change]


class Walk(NamedTuple):
    ids: list[str]
    """Newest first, without merges."""
    frontier: list[str]
    """The commits from which a longer walk would go on."""


def parse(record: bytes) -> Commit:
    header, _, body = record.partition(b"\0")
    commit_id, moment, subject = header.decode(errors="replace").split(" ", 2)
    return Commit(commit_id, int(moment or 0), subject, parse_changes(body.removeprefix(b"\n")))


def parse_changes(output: bytes) -> list[Change]:
    """Read `--name-status -z`."""
    changes = []
    words = iter(git.decoded(output).split("\0"))
    for status in words:
        if status:
            earlier = next(words) if status[0] in "RC" else ""
            changes.append((status[0], next(words), earlier))
    return changes


def ancestry(root: Path, revisions: Iterable[str], limit: int) -> list[list[str]]:
    """Each commit's id and then its parents' ids, newest first."""
    output = git.run(root, "rev-list", "--parents", f"--max-count={limit}", *revisions, "--")
    return [line.split() for line in output.decode().splitlines()]


def ancestry_briefly(
    root: Path, tip: str, limit: int, seconds: float
) -> tuple[list[list[str]], bool]:
    """As much of `ancestry` as git lists in time, and whether that is all."""
    arguments = "rev-list", "--parents", f"--max-count={limit}", tip, "--"
    output, finished = git.run_briefly(root, *arguments, seconds=seconds)
    return [line.split() for line in output.decode().split("\n")[:-1]], finished


def dates(root: Path, ids: Sequence[str]) -> dict[str, str]:
    """Each commit's date as `git log` shows it: the author's, in the author's time zone."""
    asked = "".join(f"{commit_id}\n" for commit_id in ids).encode()
    arguments = "log", "--no-walk=unsorted", "--stdin", "--no-notes", "--format=%H %as"
    rows = git.run(root, *arguments, stdin=asked).decode().splitlines() if ids else []
    return {commit_id: date for commit_id, _, date in (row.partition(" ") for row in rows)}


def walk(rows: Sequence[list[str]], start: Iterable[str]) -> Walk:
    reached = {parent for row in rows for parent in row[1:]}.union(start)
    frontier = sorted(reached.difference(row[0] for row in rows))
    return Walk([row[0] for row in rows if len(row) <= 2], frontier)


def read(root: Path, ids: Sequence[str], *, deadline: float, blobs: bool) -> dict[str, bytes]:
    """The record of as many commits as git can compare by the deadline, the first ones first.

    Without `blobs`, as in a partial clone, only renames that kept the content are recognised.
    """
    starts = [0, *range(_FIRST_BATCH, len(ids), _BATCH)]
    batches = iter(list(zip(starts, [*starts[1:], len(ids)], strict=True)))
    records: dict[str, bytes] = {}
    failures: list[ForeloreError] = []

    def work() -> None:
        for start, end in batches:
            # The first batch ignores the deadline, so that every call makes progress.
            seconds = min(deadline - time.monotonic(), git.TIME_LIMIT) if start else git.TIME_LIMIT
            if seconds <= 0 or failures:
                return
            try:
                records.update(_compare(root, ids[start:end], seconds, blobs))
            except ForeloreError as error:
                failures.append(error)

    count = min(_WORKERS, os.cpu_count() or 1, len(starts))
    threads = [threading.Thread(target=work) for _ in range(count - 1)]
    for thread in threads:
        thread.start()
    work()
    for thread in threads:
        thread.join()
    if failures:
        raise failures[0]
    return records


def _compare(root: Path, ids: Sequence[str], seconds: float, blobs: bool) -> dict[str, bytes]:
    output, finished = git.run_briefly(
        root,
        *_DIFF,
        _HEADER,
        "-M" if blobs else "-M100%",
        stdin="".join(f"{commit_id}\n" for commit_id in ids).encode(),
        seconds=seconds,
    )
    records = output[1:].split(b"\0\0") if output else []
    return {r.partition(b" ")[0].decode(): r for r in (records if finished else records[:-1])}


def search(root: Path, start: Sequence[str], paths: Sequence[str], seconds: float) -> Walk:
    """Walk back for a while. The result's `ids` are the commits that touched `paths`."""
    # --sparse prints every commit visited, which is the only way to learn how far git got.
    output, finished = git.run_briefly(
        root,
        *("log", "--stdin", "--sparse", "--no-renames", "--no-notes", "-z", "--name-status"),
        "--format=%x00%H %P",
        "--",
        *paths,
        stdin="".join(f"{commit_id}\n" for commit_id in start).encode(),
        seconds=seconds,
    )
    records = output[1:].split(b"\0\0") if output else []
    rows, touched = [], []
    for record in records if finished else records[:-1]:
        header, _, body = record.partition(b"\0")
        rows.append(header.decode().split())
        if body:
            touched.append(rows[-1][0])
    return Walk(touched, [] if finished else walk(rows, start).frontier)
