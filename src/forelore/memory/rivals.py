"""The memories that a new one may outdate. They are found and judged before the lock is taken."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

from forelore.access.place import Place
from forelore.access.scope import read_view
from forelore.context import Context
from forelore.memory.resolution import Pair, Verdict, by_wording, judge, with_hints
from forelore.records import MemoryType, View
from forelore.store import memories
from forelore.store.database import Database

if TYPE_CHECKING:
    from forelore.search.index import Prepared

NEAREST = 12
_MOST_UNSEEN = 30
_LASTING: tuple[MemoryType, ...] = ("working", "semantic", "procedural")

Statement = Mapping[str, Any]
"""A memory, or the values of one that is about to be written with its `anchors`."""
Rivals = dict[Hashable, Verdict]
"""The surest first. Each is a `seq`, or the name of an earlier fact of the batch."""


class Batch:
    """Judges statements against the store, and against the others that it has been given."""

    def __init__(self, ctx: Context, place: Place | None) -> None:
        """Without a place, the store is left out."""
        from forelore.search.neighbours import Pool

        self._ctx, self._pool = ctx, Pool()
        view = read_view(ctx, place) if place else View(())
        self._view = view._replace(repo_id=view.repo_id or "", mtypes=_LASTING)
        self._facts: dict[Hashable, Statement] = {}

    def add(self, name: str, fact: Statement, prepared: "Prepared") -> None:
        from forelore.search.neighbours import opening

        self._pool.add(name, opening(fact["title"], fact["content"], fact["keywords"], prepared))
        self._facts[name] = fact

    def rivals(self, new: Statement, prepared: "Prepared") -> Rivals:
        from forelore.search import neighbours

        sample = neighbours.opening(new["title"], new["content"], new["keywords"], prepared)
        sample = with_hints(sample)
        near = self._pool.nearest(sample, NEAREST)
        olds = {name: self._facts[name] for name in near.samples}
        if self._view.workspace_ids:
            stored = neighbours.in_store(self._ctx, sample, prepared.space, self._view, NEAREST)
            near, olds = near.plus(stored), olds | memories.statements(self._ctx.db, stored.samples)
        pairs = {key: _pair(old, new) for key, old in olds.items() if not _are_apart(old, new)}
        verdicts = judge(sample, near, pairs).items()
        return {key: one for key, one in verdicts if _is_worth_asking(olds[key], new, one)}


def written_since(db: Database, workspace_id: str, seen: int) -> dict[int, Statement]:
    """What other processes wrote after that count of changes, while this one was judging."""
    return {
        **memories.statements(db, memories.latest_changed(db, workspace_id, seen, _MOST_UNSEEN))
    }


def among_unseen(unseen: Mapping[int, Statement], new: Statement) -> Rivals:
    """Under the lock, there is only time to compare the wording."""
    found: Rivals = {}
    for seq, old in unseen.items():
        verdict = None if _are_apart(old, new) else by_wording(*_pair(old, new))
        if verdict and _is_worth_asking(old, new, verdict):
            found[seq] = verdict
    return found


def _are_apart(old: Statement, new: Statement) -> bool:
    return bool(
        old["mtype"] == "episodic"
        or (old["subject_key"] and new["subject_key"])
        or (old["document"] and new["document"])
    )


def paths_of(memory: Statement) -> set[str]:
    return {anchor["path"] for anchor in memory["anchors"]}


def _is_worth_asking(old: Statement, new: Statement, verdict: Verdict) -> bool:
    """A manual has a passage on the subject of most notes. And the same words hold of one file and
    not of another, so there it takes a change in other words, such as a move."""
    ours, theirs = paths_of(old), paths_of(new)
    if ours and theirs and ours.isdisjoint(theirs):
        return verdict.kind == "conflicts" and not by_wording(*_pair(old, new))
    return verdict.kind != "related" or not (old["document"] or new["document"])


def _pair(old: Statement, new: Statement) -> Pair:
    since, own = new["valid_from"], old["valid_from"]
    is_backdated = since is not None and (own is None or since < own)
    return Pair(*[old["content"], new["content"]][:: -1 if is_backdated else 1])
