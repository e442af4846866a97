"""Every commit that has changed a range of lines, and where those lines were before an edit."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from forelore import git
from forelore.git.patches import Hunk, Lines, bare, of_commits

_MOST_COMMITS = 200
_MOST_COMPARED = 5_000
"""Lines between a file's first and last change. In more, only those that are unique are found."""
_TELLING = 8
_GROWTH = 8
_SPAN = re.compile(r"(?m)^@@ -\d+,(\d+) \+(\d+),(\d+) @@")


class Trace(NamedTuple):
    commits: list[str]
    """Newest first, without merges and those that only changed the layout."""
    is_finished: bool


def trace(root: Path, head: str, path: str, ranges: Sequence[Lines], seconds: float) -> Trace:
    """It follows renames, but ends where the lines were moved here, or made out of far more."""
    output, is_finished = git.run_briefly(
        root,
        *("log", "--no-ext-diff", "--no-textconv", "--no-color", "--no-notes", "-M"),
        *(f"-n{_MOST_COMMITS}", "--format=%x00%H %P"),
        *(f"-L{first},{last}:{path}" for first, last in ranges),
        head,
        seconds=seconds,
    )
    records = re.split(r"(?m)^\0(?=[0-9a-f]{40})", output.decode(errors="replace"))[1:]
    size, places, is_cut = sum(last - first + 1 for first, last in ranges), {}, not is_finished
    names = {path}
    for record in records if is_finished else records[:-1]:
        commit, *parents = record.partition("\n")[0].split()
        names.update(re.findall(r"(?m)^--- a/(.+)\n\+\+\+ ", record))
        spans = [tuple(map(int, span)) for span in _SPAN.findall(record)]
        if len(parents) < 2:
            places[commit] = [(first, first + count - 1) for _, first, count in spans]
        # Git takes all that a commit replaced for the lines' past, which soon is other code's.
        if sum(span[0] for span in spans) > 2 * size + _GROWTH:
            is_cut = False
            break
    else:
        is_cut |= len(records) == _MOST_COMMITS
    # Git shows a commit's changes cut to the lines, and half a wrapped line looks rewritten.
    hunks = of_commits(root, list(places), sorted(names), seconds + 1) if places else {}
    return Trace([c for c in places if not _is_layout(hunks.get(c, ()), places[c])], not is_cut)


def _is_layout(hunks: Iterable[Hunk], places: Sequence[Lines]) -> bool:
    there = [
        hunk
        for hunk in hunks
        if any(hunk.new_start <= b and a <= hunk.new_start + len(hunk.added) for a, b in places)
    ]
    return bool(there) and all(hunk.is_cosmetic for hunk in there)


def earlier_lines(
    before: Sequence[str], after: Sequence[str], lines: Iterable[int]
) -> tuple[set[int], int]:
    """Where some lines of `after` stood in `before`, or those that they replace; and how many of
    them are new. White space and moves change nothing."""
    old, new = list(map(bare, before)), list(map(bare, after))
    wanted = {line - 1 for line in lines}
    counts = Counter(old)
    unique = {f: at for at, f in enumerate(old) if counts[f] == 1 and len(f) >= _TELLING}
    found: set[int] = set()
    fresh = 0
    for is_same, was, now in _blocks(old, new):
        if not (here := wanted.intersection(now)):
            continue
        if is_same:
            found |= {was[at - now.start] for at in here}
        elif "".join(old[was.start : was.stop]) == "".join(new[now.start : now.stop]):
            found.update(was)
        else:
            moved = {at for at in here if new[at] in unique}
            found |= {unique[new[at]] for at in moved}
            written = sum(bool(new[at]) for at in here - moved)
            found.update(was if written and len(was) <= _MOST_COMPARED else ())
            fresh += written
    return {at + 1 for at in found}, fresh


def ranges_of(lines: Iterable[int]) -> list[Lines]:
    ranges: list[Lines] = []
    for line in sorted(lines):
        first = ranges.pop()[0] if ranges and ranges[-1][1] == line - 1 else line
        ranges.append((first, line))
    return ranges


def _blocks(old: list[str], new: list[str]) -> list[tuple[bool, range, range]]:
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    was, now = range(start, len(old) - end), range(start, len(new) - end)
    middle = [(False, was, now)]
    if max(len(was), len(now)) <= _MOST_COMPARED:
        matcher = SequenceMatcher(None, old[start : was.stop], new[start : now.stop])
        middle = [(tag == "equal", was[a:b], now[c:d]) for tag, a, b, c, d in matcher.get_opcodes()]
    last = True, range(was.stop, len(old)), range(now.stop, len(new))
    return [(True, range(start), range(start)), *middle, last]


def _shared(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))
