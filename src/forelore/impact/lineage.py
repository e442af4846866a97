"""All the commits of some lines, for a person who can wait. A hook makes do with `lines.py`."""

import time
from collections import defaultdict
from contextlib import closing, suppress
from typing import NamedTuple

from forelore import git
from forelore.context import Context
from forelore.git import patches, traces
from forelore.git.blame import blame
from forelore.git.cache import Entries
from forelore.git.patches import Lines, bare
from forelore.impact.lines import LineHistory
from forelore.text import counted
from forelore.version import __version__

_MOST_AUTHORS = 40
_TELLING = 8
_KEPT = 2_000


class Lineage(NamedTuple):
    commits: dict[str, int]
    """With how many of the lines are still as each wrote them."""
    gap: str = ""
    """Why there may be more."""


def lineage_of(ctx: Context, history: LineHistory, ranges: list[Lines], seconds: float) -> Lineage:
    """One that is whole is kept, since git takes a second or two over a busy function."""
    predictor, index = history.predictor, history.predictor.index
    key = ascii((__version__, predictor.head, index.rules, history.path, ranges))
    cache = Entries(index.checkout, ctx.settings.cache_dir, ctx.cache_key, "lineages", _KEPT)
    with closing(cache):
        if commits := cache.load(key):
            return Lineage(commits)
        found = _traced(history, ranges, seconds)
        if not found.gap and predictor.history.finished and not index.partial:
            cache.save(key, found.commits)
    return found


def _traced(history: LineHistory, ranges: list[Lines], seconds: float) -> Lineage:
    index, head = history.predictor.index, history.predictor.head
    if not (ranges and head):
        return Lineage({})
    deadline = time.monotonic() + seconds
    try:
        traced = traces.trace(index.checkout.root, head, history.path, ranges, seconds / 2)
    except git.GitError:
        if not index.partial:
            raise
        return Lineage(
            {},
            "This partial clone lacks the file's earlier contents, and Forelore never fetches. "
            "Run 'git blame' on it once, which does.",
        )
    authors = history.authors(ranges, seconds=_left(deadline))
    movers = _pass_moves(history, authors, deadline)
    earlier = [one for one in traced.commits if one not in index.ignored and one not in movers]
    gap = ""
    if index.cut.intersection(traced.commits):
        gap = (
            "This is a shallow clone, and these lines go back beyond its history. "
            "Run 'git fetch --unshallow'."
        )
    elif not (traced.is_finished and _left(deadline)):
        gap = f"Only the last {counted(len(earlier), 'change')} were followed."
    elif earlier and earlier[-1] not in authors and authors.keys() - {*earlier}:
        # The trace ends at a commit that only moved the lines here. Their text leads further.
        earlier = [one for one in (*earlier, *history.visits(ranges)) if one != earlier[-1]]
    return Lineage(dict.fromkeys(earlier, 0) | {c: len(own) for c, own in authors.items()}, gap)


def _pass_moves(history: LineHistory, authors: dict[str, set[int]], deadline: float) -> set[str]:
    """Give lines that a commit took from elsewhere to their authors, since git sees only the moves
    of long passages. Returns the commits that are left with none."""
    index, movers = history.predictor.index, set[str]()
    pending = sorted(authors, key=lambda commit: -len(authors[commit]))
    for _ in range(_MOST_AUTHORS):
        if not (pending and _left(deadline)):
            break
        commit = pending.pop(0)
        forms = {line: bare(history.lines[line - 1]) for line in authors.get(commit, ())}
        telling = {line: form for line, form in forms.items() if len(form) >= _TELLING}
        with suppress(git.GitError):  # The first commit has no parent.
            sources = _sources(history, commit, telling, deadline) if telling else {}
            for path, lines in sources.items():
                ranges, left = traces.ranges_of(lines), _left(deadline)
                root, before = index.checkout.root, f"{commit}^"
                for origin in blame(root, before, path, ranges, seconds=left):
                    written = range(origin.here, origin.here + origin.size)
                    moved = {line for there in written for line in lines[there]}
                    authors[commit] -= moved
                    if origin.commit not in index.ignored:
                        authors.setdefault(origin.commit, set()).update(moved)
                        pending += [origin.commit] * (origin.commit not in pending)
        if telling and authors[commit].isdisjoint(telling):
            del authors[commit]
            movers.add(commit)
    return movers - authors.keys()


def _sources(
    history: LineHistory, commit: str, forms: dict[int, str], deadline: float
) -> dict[str, dict[int, list[int]]]:
    """By file and line before the commit, the present lines that it took from there."""
    root, wanted = history.predictor.index.checkout.root, set(forms.values())
    change = patches.of_change(root, f"{commit}^", commit, ["."], _left(deadline))
    removed = defaultdict(list)
    for path, hunks in change.items():
        for hunk in hunks:
            for number, form in enumerate(map(bare, hunk.removed), hunk.old_start):
                if form in wanted:
                    removed[form].append((path, number))
    sources: dict[str, dict[int, list[int]]] = {}
    for line, form in forms.items():
        if removed[form]:
            path, number = removed[form][0]
            sources.setdefault(path, {}).setdefault(number, []).append(line)
    return sources


def _left(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0)
