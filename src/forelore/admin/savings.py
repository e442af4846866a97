"""`context_savings`: the help that was given, and what the delivery receipts add up to."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Literal

from typing_extensions import TypedDict

from forelore.access.place import Place
from forelore.access.receipts import Deliveries, DeliveryEntry
from forelore.admin.help import Help, help_given
from forelore.backend import send
from forelore.context import Context
from forelore.limits import Label, Name, RepoName
from forelore.operation import operation
from forelore.records import When
from forelore.text import day, parse_time

Grouping = Literal["workspace", "repo", "operation", "release", "day", "week", "month"]

_KEYS: dict[str, Callable[[DeliveryEntry], str]] = {
    "workspace": lambda sent: sent["workspace"],
    "repo": lambda sent: sent["repo"] or "",
    "operation": lambda sent: sent["operation"],
    "release": lambda sent: sent["release_version"],
    "day": lambda sent: day(sent["ts"]),
    "week": lambda sent: date.fromisoformat(day(sent["ts"])).strftime("%G-W%V"),
    "month": lambda sent: day(sent["ts"])[:7],
}


class Totals(TypedDict):
    receipt_count: int
    baseline_tokens: int
    """What sending the matches, or the history, whole would have cost. For a hook, what it sent."""
    emitted_tokens: int
    saved_tokens: int
    savings_ratio: float


class CounterTotals(Totals):
    token_counter: str


class GroupTotals(Totals):
    key: str


class SavingsScope(TypedDict):
    workspace: str | None
    repo: str | None
    release_version: str | None


class SavingsPeriod(TypedDict):
    from_ts: float | None
    to_ts: float | None


class Savings(TypedDict):
    format: str
    help: Help | None
    """What hooks told this machine's sessions, and what followed. `None` for a team's token."""
    scope: SavingsScope
    period: SavingsPeriod
    receipt_count: int
    estimated: Totals
    by_token_counter: list[CounterTotals]
    group_by: Grouping
    groups: list[GroupTotals]


@operation(
    "read",
    reads_files=True,
    words="help advice followed tokens saved cost usage report how much context",
)
def context_savings(
    ctx: Context,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    from_ts: When = None,
    to_ts: When = None,
    release_version: Label | None = None,
    group_by: Grouping | None = None,
) -> Savings:
    """Report what hooks told agents and what followed, and the tokens that were sent as context."""
    grouping: Grouping = group_by or "workspace"
    release = release_version or ""
    period: SavingsPeriod = {
        "from_ts": parse_time("from_ts", from_ts),
        "to_ts": parse_time("to_ts", to_ts),
    }
    place, start, end = Place(workspace, repo), period["from_ts"], period["to_ts"]
    every = send(ctx, Deliveries(place, start, end))
    sent = [item for item in every if release in ("", item["release_version"])]
    counters = _grouped(sent, lambda item: str(item["usage"].get("token_counter", "")))
    return {
        "format": "forelore-context-savings/1",
        "help": help_given(ctx, place, start, end, release),
        "scope": {"workspace": workspace, "repo": repo, "release_version": release or None},
        "period": period,
        "receipt_count": len(sent),
        "estimated": _totals(sent),
        "by_token_counter": [{"token_counter": name, **totals} for name, totals in counters],
        "group_by": grouping,
        "groups": [{"key": key, **totals} for key, totals in _grouped(sent, _KEYS[grouping])],
    }


def _grouped(
    sent: Sequence[DeliveryEntry], key: Callable[[DeliveryEntry], str]
) -> list[tuple[str, Totals]]:
    groups: dict[str, list[DeliveryEntry]] = {}
    for item in sent:
        groups.setdefault(key(item), []).append(item)
    return [(name, _totals(groups[name])) for name in sorted(groups)]


def _totals(sent: Sequence[DeliveryEntry]) -> Totals:
    baseline = emitted = 0
    for item in sent:
        size = _figure(item, "emitted_tokens") or _figure(item, "context_tokens")
        emitted += size
        # Dates and sources would go with the whole texts too, so such a delivery saves nothing.
        whole = max(size, _figure(item, "source_tokens"))
        # Nobody asked for what a hook sends, so there is nothing larger that it replaces.
        is_unasked = item["operation"].endswith("_hook") or _figure(item, "unasked")
        baseline += size if is_unasked else whole
    return {
        "receipt_count": len(sent),
        "baseline_tokens": baseline,
        "emitted_tokens": emitted,
        "saved_tokens": baseline - emitted,
        "savings_ratio": round(1 - emitted / baseline, 4) if baseline else 0.0,
    }


def _figure(item: DeliveryEntry, name: str) -> int:
    value = item["usage"].get(name, 0)
    return max(int(value), 0) if isinstance(value, int | float) else 0
