"""What a change or a commit did to a file, line by line."""

import codecs
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from forelore import git
from forelore.git.checkout import git_dirs

CONTEXT = 2
MOST_LINES = 3_000
"""Of one file's patch. What a longer one does further down is not looked at."""
LARGE_INDEX = 1_000_000
"""Bytes, which is about 10,000 files."""
_LONGEST_LINE = 300
# A repository's config must not run a program, or change the shape of the output.
_PLAIN = (
    *("-p", "--no-ext-diff", "--no-textconv", "--no-color", "--inter-hunk-context=0"),
    *("--src-prefix=a/", "--dst-prefix=b/", "--submodule=short"),
)
_HEADER = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_LAYOUT = str.maketrans("'`", '""', " \t\r\f,;")
_GROUPING = str.maketrans("", "", "(){}\\")

Lines = tuple[int, int]
"""The first and the last, counted from 1."""


class Hunk(NamedTuple):
    """One run of changed lines. Where a side has none, its start is the line that follows."""

    old_start: int
    new_start: int
    removed: list[str]
    added: list[str]
    above: list[str]
    below: list[str]
    """Up to `CONTEXT` unchanged lines on either side."""

    @property
    def is_cosmetic(self) -> bool:
        """Whether it only wraps, spaces, quotes or brackets the same text in another way."""
        old, new = (bare("".join(side)).translate(_GROUPING) for side in (self.removed, self.added))
        return old == new


def bare(line: str) -> str:
    """What a formatter leaves of a line."""
    return line.translate(_LAYOUT)


def of_change(
    root: Path, before: str, after: str | None, paths: Sequence[str], seconds: float
) -> dict[str, list[Hunk]]:
    """By the file's earlier path. `after` is a commit, `""` for what is staged, or `None` for the
    work tree. Give both names of a renamed file."""
    sides = [before] if after is None else [before, after] if after else ["--cached", before]
    # To compare a commit with a few files of a large work tree, git can take seconds, while it
    # compares all of them in the time of a status.
    index = git_dirs(root)[0] / "index"
    is_large = after is None and index.is_file() and index.stat().st_size > LARGE_INDEX
    is_large = is_large or len(" ".join(paths)) > git.LONGEST_LINE
    arguments = ("diff", *_PLAIN, "-U0", "-M", *sides, "--", *(() if is_large else paths))
    try:
        found = _files(git.run_briefly(root, *arguments, seconds=seconds)[0]) if paths else ()
    except git.GitError:
        return {}  # A partial clone lacks one side, and git may not fetch it.
    return {path: hunks for path, hunks in found if not is_large or path in paths}


def of_commits(
    root: Path, ids: Sequence[str], names: Sequence[str], seconds: float
) -> dict[str, list[Hunk]]:
    """By commit, for as many as git compares in time. `names` are those that one file has had."""
    output, finished = git.run_briefly(
        root,
        *("diff-tree", "--stdin", "--root", "--always", "-r", "-M", *_PLAIN, f"-U{CONTEXT}"),
        *("--format=%x00%H", "--", *names),
        stdin="".join(f"{commit}\n" for commit in ids).encode(),
        seconds=seconds,
    )
    records = re.split(rb"(?m)^\0(?=[0-9a-f]{40,64}$)", output)[1:]
    return {
        record.partition(b"\n")[0].decode(): [hunk for _, some in _files(record) for hunk in some]
        for record in (records if finished else records[:-1])
    }


def before_change(hunks: Sequence[Hunk], lines: Lines) -> Lines | None:
    """Where some lines stood before a change. `None` if it has added them all."""

    def earlier(line: int, *, is_last: bool) -> int:
        shift = 0
        for hunk in hunks:
            if line < hunk.new_start:
                break
            if line < hunk.new_start + len(hunk.added):
                return hunk.old_start + (len(hunk.removed) - 1 if is_last else 0)
            shift += len(hunk.removed) - len(hunk.added)
        return line + shift

    first, last = earlier(lines[0], is_last=False), earlier(lines[1], is_last=True)
    return (first, last) if first <= last else None


def _files(patch: bytes) -> Iterator[tuple[str, list[Hunk]]]:
    for part in re.split(rb"(?m)^diff --git ", patch)[1:]:
        head, found, body = part.partition(b"\n@@ ")
        if found and (names := re.findall(rb"(?m)^(?:---|\+\+\+) (?!/dev/null)(.+?)\t?$", head)):
            name = codecs.escape_decode(names[0][1:-1])[0] if names[0][:1] == b'"' else names[0]
            rows = (b"@@ " + body).split(b"\n", MOST_LINES)[:MOST_LINES]
            hunks = _hunks([row[:_LONGEST_LINE].decode(errors="replace") for row in rows])
            yield git.decoded(name)[2:], hunks


def _hunks(rows: list[str]) -> list[Hunk]:
    hunks: list[Hunk] = []
    context: list[str] = []
    old = new = 0
    last = None
    for row in rows:
        sign, text = row[:1], row[1:].removesuffix("\r")
        if header := _HEADER.match(row):
            old, new = int(header[1]) + (header[2] == "0"), int(header[3]) + (header[4] == "0")
            context, last = [], None
        elif sign == " ":
            context.append(text)
            if last and len(last.below) < CONTEXT:
                last.below.append(text)
            old, new = old + 1, new + 1
        elif sign in ("+", "-"):
            if context or not last:
                hunks.append(last := Hunk(old, new, [], [], context[-CONTEXT:], []))
                context = []
            (last.added if sign == "+" else last.removed).append(text)
            old, new = old + (sign == "-"), new + (sign == "+")
    return hunks
