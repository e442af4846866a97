"""Where a repository changes most, and which distant files change together."""

from collections import Counter
from itertools import combinations
from typing import Annotated

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.code.paths import name_of
from forelore.context import Context
from forelore.git import log
from forelore.git.ignore import excluded
from forelore.impact.history.index import WINDOW, open_index
from forelore.impact.history.predictor import Predictor
from forelore.impact.history.timeline import Timeline
from forelore.impact.radius import Coverage, coverage_of, git_checkout
from forelore.limits import Between, FilePath, RepoName
from forelore.operation import operation

_FEWEST_SHARED = 3
_AS_ONE = 0.8
_WAIT = 10.0


class Hotspot(TypedDict):
    path: str
    commits: int
    last_changed: str


class Coupling(TypedDict):
    paths: list[str]
    together: int
    of: int
    """The commits that touch any of them."""


class Hotspots(TypedDict):
    commits: int
    """How many commits were counted."""
    files: list[Hotspot]
    file_count: int
    """How many those commits changed, listed or not."""
    couplings: list[Coupling]
    coupling_count: int
    history: Coverage
    warnings: list[str]


@operation("read", reads_files=True, words="churn most changed busiest files strongest couplings")
def hotspots(
    ctx: Context,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    commits: Annotated[int, Between(1, WINDOW)] = 1000,
    limit: Annotated[int, Between(1, 200)] = 10,
) -> Hotspots:
    """List the most-changed files, and the strongest couplings between files in different folders.

    The last `commits` commits are counted. A test and the file it is named after are no news, and
    are left out of the couplings.
    """
    checkout = git_checkout(ctx, Place(repo=repo, root=repo_root))
    with open_index(ctx, checkout) as index:
        predictor = Predictor(index, checkout.head, _WAIT)
    timeline, paths = predictor.timeline, predictor.timeline.paths
    recent = range(len(timeline))[-commits:]
    counts = Counter(file for commit in recent for file in timeline.files_in(commit))
    names = [paths[file] for file in counts if not timeline.is_gone(file)]
    present = predictor.present(names) - excluded(checkout, names)
    live = {file for file in counts if paths[file] in present and not timeline.is_gone(file)}
    history, warnings = coverage_of(predictor)
    busiest = sorted(live, key=lambda file: (-counts[file], paths[file]))[:limit]
    latest = {file: timeline.ids[next(timeline.commits_of(file))] for file in busiest}
    dates, couplings = (
        log.dates(checkout.root, [*latest.values()]),
        _couplings(timeline, recent, live),
    )
    return Hotspots(
        commits=len(recent),
        files=[
            Hotspot(path=paths[file], commits=counts[file], last_changed=dates[latest[file]])
            for file in busiest
        ],
        file_count=len(live),
        couplings=couplings[:limit],
        coupling_count=len(couplings),
        history=history,
        warnings=warnings,
    )


def _couplings(timeline: Timeline, commits: range, live: set[int]) -> list[Coupling]:
    commits_of: dict[int, set[int]] = {file: set() for file in live}
    pairs: Counter[tuple[int, int]] = Counter()
    for commit in commits:
        files = sorted(live.intersection(timeline.files_in(commit)))
        pairs.update(combinations(files, 2))
        for file in files:
            commits_of[file].add(commit)
    repeated = {pair: count for pair, count in pairs.items() if count >= _FEWEST_SHARED}
    # Ten files that change as one would otherwise fill the list with their forty-five pairs.
    leaders: dict[int, int] = {}
    for (one, other), together in sorted(repeated.items()):
        if one not in leaders and together >= _AS_ONE * len(commits_of[one] | commits_of[other]):
            leaders.setdefault(other, one)
    groups: dict[int, list[int]] = {}
    for file, leader in leaders.items():
        groups.setdefault(leader, [leader]).append(file)
    apart = (pair for pair in repeated if not any(file in leaders for file in pair))
    found = []
    for group in (*groups.values(), *apart):
        paths, sets = sorted(timeline.paths[f] for f in group), [commits_of[f] for f in group]
        if any(_is_news(paths[0], path) for path in paths):
            together, either = len(set.intersection(*sets)), len(set.union(*sets))
            found.append(Coupling(paths=paths, together=together, of=either))
    # The added commits keep "3 of 3" below "30 of 40".
    return sorted(found, key=lambda pair: (-pair["together"] / (pair["of"] + 10), pair["paths"]))


def _is_news(one: str, other: str) -> bool:
    first, second = name_of(one), name_of(other)
    is_its_test = (first.is_test or second.is_test) and first.words & second.words
    return first.folder != second.folder and not is_its_test
