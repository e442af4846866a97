"""The one rule for what a read may see. Apply it before ranking and before any limit."""

import time
from typing import Any

from forelore.records import ReviewState, View
from forelore.store.database import marks

ANY_SESSION = "*"
ALL_STATES: tuple[ReviewState, ...] = ("approved", "pending", "quarantined", "rejected")

_Term = tuple[str, tuple[Any, ...]]
_SECRETS = "SELECT seq FROM memories WHERE sensitivity = 'secret'"

_END_AS_KNOWN = (
    "(SELECT e.valid_to FROM endings e WHERE e.memory_id = {m}.id AND e.recorded_at <= ?"
    " ORDER BY e.clock DESC LIMIT 1)"
)


def visible(view: View, m: str = "m") -> tuple[str, list[Any]]:
    """A condition on `memories`, under the alias `m`, and its parameters."""
    terms: list[_Term] = []
    if view.states == ("approved",):
        terms.append((f"{m}.review_state = 'approved'", ()))
    else:
        terms.append((f"{m}.review_state IN ({marks(view.states)})", view.states))
    if "approved" not in view.states:
        terms.append((f"{m}.review_state <> 'approved'", ()))  # Lets the partial index apply.
    if view.workspace_ids is not None:
        terms.append((f"{m}.workspace_id IN ({marks(view.workspace_ids)})", view.workspace_ids))
    if view.repo_id is not None:
        repo_ids = (view.repo_id, *view.member_ids)
        terms.append((f"({m}.scope <> 'repo' OR {m}.repo_id IN ({marks(repo_ids)}))", repo_ids))
    if view.session_id != ANY_SESSION:
        terms.append((f"({m}.scope <> 'session' OR {m}.session_id = ?)", (view.session_id or "",)))
    if view.mtypes is not None:
        terms.append((f"{m}.mtype IN ({marks(view.mtypes)})", view.mtypes))
    if not view.secrets:
        # Through their own small index, since the one that views are read from lacks the column.
        terms.append((f"{m}.seq NOT IN ({_SECRETS})", ()))
    terms += _in_time(view, m)
    return " AND ".join(sql for sql, _ in terms), [value for _, values in terms for value in values]


def world_time(view: View) -> float:
    return next(t for t in (view.valid_at, view.known_at, time.time()) if t is not None)


def _in_time(view: View, m: str) -> list[_Term]:
    moment = world_time(view)
    terms: list[_Term] = []
    if view.known_at is not None:
        terms.append((f"{m}.ingested_at <= ?", (view.known_at,)))
    if not view.upcoming and (not view.history or view.valid_at is not None):
        terms.append((f"{m}.valid_from <= ?", (moment,)))
    if view.history:
        return terms
    if view.known_at is None:
        return [*terms, (f"({m}.valid_to IS NULL OR {m}.valid_to > ?)", (moment,))]
    return [*terms, (f"COALESCE({_END_AS_KNOWN.format(m=m)}, 1e300) > ?", (view.known_at, moment))]


def in_place(view: View) -> tuple[str, list[Any]]:
    """A view's workspaces and repository as a condition, for tables other than `memories`."""
    terms = ["TRUE"]
    params: list[Any] = []
    if view.workspace_ids is not None:
        terms.append(f"workspace_id IN ({marks(view.workspace_ids)})")
        params += view.workspace_ids
    if view.repo_id is not None:
        terms.append("repo_id = ?")
        params.append(view.repo_id)
    return " AND ".join(terms), params
