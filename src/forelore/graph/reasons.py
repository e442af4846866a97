"""`why_code`: the commits, notes and decision records that explain some lines."""

import os
import re
from typing import TYPE_CHECKING, Annotated, Literal

from typing_extensions import TypedDict

from forelore import git
from forelore.access.place import Place
from forelore.context import Context
from forelore.errors import UnavailableError, ValidationError
from forelore.git import traces
from forelore.git.changes import staged_renames
from forelore.git.checkout import Checkout, holder, open_checkout
from forelore.git.files import lines_of
from forelore.graph.spots import Spot, find_spot, split_target
from forelore.impact.radius import WAIT, Listed, Wait, git_checkout, open_radius
from forelore.limits import MAX_PATH, FilePath, Name, RepoName, Text
from forelore.memory.anchors import open_snapshot
from forelore.operation import operation
from forelore.records import Memory
from forelore.text import shorten

if TYPE_CHECKING:
    from forelore.knowledge.commits import CommitMessage

_LONGEST_REASON = 2_000
_MOST_RANGES, _MOST_SYMBOLS, _MOST_DECISIONS = 50, 20, 5


class LineCommit(TypedDict):
    commit: str
    date: str
    subject: str
    reason: str
    """Its message's body, without trailers."""
    kind: Literal["fix", "revert", ""]
    lines: int
    """How many of the lines are as it wrote them. None are, if later commits have replaced them."""
    reverted_by: str
    weight: float
    """How much it explains, beside the others."""


class Decision(TypedDict):
    citation: str
    title: str
    text: str


class CodeReasons(TypedDict):
    root: str
    path: str
    line: int
    end_line: int
    symbols: list[str]
    commits: list[LineCommit]
    """Newest first."""
    changes: int
    """How many commits have changed these lines, listed or not."""
    fixes: int
    reverts: int
    uncommitted: int
    """How many of the lines are new. For those, the commits explain what they replace."""
    notes: list[Memory]
    decisions: list[Decision]
    warnings: list[str]


@operation("read", reads_files=True, words="blame line history who wrote explain function reason")
def why_code(
    ctx: Context,
    target: Annotated[str, Text(MAX_PATH, required=True)],
    *,
    repo_root: FilePath | None = None,
    repo: RepoName | None = None,
    workspace: Name | None = None,
    limit: Listed = 10,
    wait: Wait = 10.0,
) -> CodeReasons:
    """Get the commits that explain some code, and the notes and decision records on it.

    `target` is `FILE:LINE`, `FILE:LINE-LINE`, `FILE::symbol` or a symbol, as the work tree has it
    now. `wait` is the seconds that may go to following the lines back.
    """
    from forelore.impact.lineage import lineage_of
    from forelore.impact.lines import LineHistory
    from forelore.knowledge.commits import messages

    place = Place(workspace, repo, repo_root)
    checkout, target = _innermost(ctx, git_checkout(ctx, place), target)
    with open_snapshot(ctx, checkout) as snapshot:
        spot = find_spot(snapshot, target)
    with open_radius(ctx, checkout, checkout.head, min(wait, WAIT), place) as radius:
        history = LineHistory(radius.predictor, _committed_name(checkout, spot.path))
        asked = {line for first, last in spot.ranges for line in range(first, last + 1)}
        lines, uncommitted = traces.earlier_lines(history.lines, lines_of(spot.content), asked)
        written, gap = lineage_of(ctx, history, traces.ranges_of(lines)[:_MOST_RANGES], wait)
        said = messages(ctx, checkout, list(written))
        commits = _described(list(said.values()), written)
        notes = radius.notes_within(spot.path, spot.symbols[:_MOST_SYMBOLS])
        decisions = _decisions(ctx, checkout, spot)
        if not (history.lines or notes or decisions):
            raise ValidationError(f"{spot.path} has not been committed, so it has no history yet.")
        if gap and not (commits or notes or decisions):
            raise UnavailableError(gap)
    chosen = _chosen(commits, limit)
    return CodeReasons(
        root=str(checkout.root),
        path=spot.path,
        line=min(asked),
        end_line=max(asked),
        symbols=spot.symbols[:_MOST_SYMBOLS],
        commits=[commit for commit in commits if commit in chosen],
        changes=len(commits),
        fixes=sum(commit["kind"] == "fix" for commit in commits),
        reverts=sum(commit["kind"] == "revert" for commit in commits),
        uncommitted=uncommitted,
        notes=notes,
        decisions=decisions,
        warnings=([gap] if gap else []) + radius.warnings,
    )


def _innermost(ctx: Context, checkout: Checkout, target: str) -> tuple[Checkout, str]:
    """A file in a submodule has its history there."""
    given, rest = split_target(target)
    file = checkout.root / checkout.relative(given) if given else checkout.root / "_"
    inner = holder(file.parent)
    if not inner or inner == checkout.root or not os.path.lexists(file):
        return checkout, target
    return open_checkout(ctx.path(inner)), f"./{file.relative_to(inner).as_posix()}{rest}"


def _committed_name(checkout: Checkout, path: str) -> str:
    """It differs after a `git mv` that is not committed yet."""
    if not checkout.head or git.text(checkout.root, "ls-tree", "HEAD", "--", path):
        return path
    return next((old for old, new in staged_renames(checkout).items() if new == path), path)


def _described(said: "list[CommitMessage]", written: dict[str, int]) -> list[LineCommit]:
    from forelore.impact.reversals import decision_of

    reverts = [one for one in said if one.reverts]
    commits = [
        LineCommit(
            commit=one.id[:12],
            date=one.date,
            subject=shorten(one.subject, 200),
            reason=one.body[:_LONGEST_REASON],
            kind=decision_of(one.subject) or ("revert" if one.reverts else ""),
            lines=written[one.id],
            reverted_by=next((r.id[:12] for r in reverts if one.id.startswith(r.reverts)), ""),
            weight=0,
        )
        for one in sorted(said, key=lambda one: -one.time)
    ]
    return [one | {"weight": round(_standing(one), 2)} for one in commits]


def _chosen(commits: list[LineCommit], limit: int) -> list[LineCommit]:
    """The weightiest, the newest, and in up to half of the places reverts and fixes."""
    ranked = sorted(commits, key=lambda one: one["weight"], reverse=True)
    decided = sorted((one for one in ranked if one["kind"]), key=lambda one: one["kind"] == "fix")
    every = (*ranked[:1], *decided[: limit // 2], *commits[:1], *ranked)
    return list({one["commit"]: one for one in every}.values())[:limit]


def _standing(commit: LineCommit) -> float:
    """What wrote the lines comes before what they replaced, and a reason before none."""
    weight = {"revert": 3, "fix": 2, "": 1}[commit["kind"]] * (1.5 if commit["reason"] else 1)
    return float(weight * (0.3 + commit["lines"] ** 0.5))


def _decisions(ctx: Context, checkout: Checkout, spot: Spot) -> list[Decision]:
    from forelore.knowledge import index
    from forelore.knowledge.decisions import decisions_on

    index.view(ctx, checkout)
    names = [spot.path.rpartition("/")[2], *(one.rpartition(".")[2] for one in spot.symbols)]
    named = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)")
    found: dict[str, Decision] = {}
    for one in decisions_on(ctx, checkout, spot.path):
        if named.search(one.text) and one.citation not in found:
            found[one.citation] = Decision(citation=one.citation, title=one.title, text=one.text)
    return list(found.values())[:_MOST_DECISIONS]
