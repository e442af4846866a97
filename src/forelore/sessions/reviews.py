"""What has become of the memories that an agent was told."""

from collections import defaultdict
from typing import Annotated, Literal

from forelore.access.place import Place
from forelore.access.scope import read_view
from forelore.backend import Request
from forelore.context import Context
from forelore.limits import Distinct, Id
from forelore.store import erasure, memories, receipts

MOST_IDS = 5_000
GRACE = 600
"""Seconds after a session's last hook that still count as the session. Its tools run no hook."""
_REVIEWS = frozenset({"confirm", "correct", "retire", "remember", "update_memory", "merge"})

Fate = Literal["live", "ended", "erased"]


class Reviews(Request[dict[str, list[float]]]):
    """When each of some memories was confirmed, corrected, said again or retired."""

    effect = "read"
    memory_ids: Annotated[list[Id], Distinct(MOST_IDS)]

    def answer(self, ctx: Context) -> dict[str, list[float]]:
        found = defaultdict(list)
        for target, action, at in receipts.actions_on(
            ctx.db, read_view(ctx, Place()), self.memory_ids
        ):
            if action in _REVIEWS:
                found[target].append(at)
        return dict(found)


class Fates(Request[dict[str, Fate]]):
    """Of memories, or of anything that was erased. Other ids are left out."""

    effect = "read"
    ids: Annotated[list[Id], Distinct(MOST_IDS)]

    def answer(self, ctx: Context) -> dict[str, Fate]:
        fates: dict[str, Fate] = dict.fromkeys(memories.by_ids(ctx.db, self.ids), "ended")
        for one in memories.visible_among(ctx.db, read_view(ctx, Place()), self.ids):
            fates[one.id] = "live"
        for gone in erasure.tombstones_among(ctx.db, self.ids):
            fates[gone.id] = "erased"
        return fates
