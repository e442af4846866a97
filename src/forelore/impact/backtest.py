"""Checking the predictions against a repository's own past."""

from contextlib import closing
from typing import Annotated, cast

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.context import Context
from forelore.errors import ValidationError
from forelore.git import log
from forelore.git.cache import Entries
from forelore.git.files import blob_id
from forelore.git.ignore import excluded
from forelore.git.log import Commit
from forelore.impact.history import replay
from forelore.impact.history.index import Index, open_index
from forelore.impact.history.replay import Bin, LevelScore, Ranking
from forelore.impact.radius import git_checkout
from forelore.limits import Between, FilePath, RepoName
from forelore.operation import operation
from forelore.text import counted
from forelore.version import __version__

_KEPT = 100
_FEW = 50


class Backtest(TypedDict):
    commits: int
    """The replayed commits of several files, which the rankings are measured on."""
    queries: int
    """Those, and the commits of one file among them, which levels and calibration also count."""
    since: str
    ranking: Ranking
    baselines: list[Ranking]
    levels: list[LevelScore]
    calibration: list[Bin]
    calibration_error: float
    warnings: list[str]


@operation(
    "read", reads_files=True, words="accuracy evaluate verify calibration precision recall replay"
)
def backtest(
    ctx: Context,
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    commits: Annotated[int, Between(1, 5000)] = 300,
) -> Backtest:
    """Measure how well impact would have predicted this repository's own recent commits.

    Each of the last `commits` commits of 2 to 20 existing files is replayed with only the history
    before it: one of its files is asked about, and the others are the right answers. The
    result is kept until the next commit.
    """
    checkout = git_checkout(ctx, Place(repo=repo, root=repo_root))
    with open_index(ctx, checkout) as index:
        history = replay.read_commits(index)
    named = {path for commit in history for _, *paths in commit.changes for path in paths if path}
    left_out = excluded(checkout, named)
    given = __version__, checkout.head, index.rules, commits, sorted(left_out)
    key = blob_id(ascii(given).encode())
    kept = Entries(checkout, ctx.settings.cache_dir, ctx.cache_key, "backtests", _KEPT)
    with closing(kept):
        if not (found := kept.load(key)):
            kept.save(key, found := _replayed(index, history, commits, left_out))
    return cast("Backtest", found)


def _replayed(index: Index, history: list[Commit], commits: int, left_out: set[str]) -> Backtest:
    cases = replay.last_cases(index, history, commits, left_out)
    if not (replayed := sum(len(case.files) > 1 for case in cases.values())):
        cause = "this shallow clone" if index.cut else "this repository"
        raise ValidationError(
            f"Nothing to replay: no commit in {cause} modifies 2 to {replay.LARGEST_CASE} files."
        )
    predictors: dict[str, replay.Predictor] = {
        "Forelore": replay.forelore,
        "Most shared commits": replay.joint_commits,
        "Busiest files": replay.busiest_files,
    }
    ours, *baselines = replay.run(replay.replay(index, history, cases), predictors, left_out)
    warnings = ["This is a shallow clone: its history is cut."] if index.cut else []
    if replayed < _FEW:
        warnings.append(f"Only {counted(replayed, 'commit')} could be replayed: expect noise.")
    first = min((case.commit for case in cases.values()), key=lambda commit: commit.time).id
    return Backtest(
        commits=replayed,
        queries=ours.queries,
        since=log.dates(index.checkout.root, [first])[first],
        ranking=ours.ranking(),
        baselines=[baseline.ranking() for baseline in baselines],
        levels=ours.levels(),
        calibration=ours.calibration(),
        calibration_error=ours.calibration_error(),
        warnings=warnings,
    )
