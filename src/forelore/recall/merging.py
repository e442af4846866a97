"""Making one ranking of two that were made apart."""

import math
from collections.abc import Callable, Sequence

from forelore.recall.results import RecalledMemory


def worths_of(ranking: Sequence[RecalledMemory], head_start: float = 0.0) -> list[float]:
    """Scores from two indexes do not compare, but supports do.

    One is worth as much as any that it was ranked above, and the sides of a dispute the same.
    """
    worths = [(m["absolute_support"] + (m["answer_support"] or 0.0)) / 2 for m in ranking]
    for at in reversed(range(len(ranking) - 1)):
        worths[at] = max(worths[at : at + 2])
    for at in range(1, len(ranking)):
        if ranking[at - 1]["id"] in ranking[at]["conflict_with"]:
            worths[at] = worths[at - 1]
    return [worth + head_start for worth in worths]


def on_one_scale(
    merged: list[RecalledMemory], side_of: Callable[[str], bool]
) -> list[RecalledMemory]:
    """Scores that fall in the merged order. On each side they keep their distances, as far as that
    allows."""
    lowered, best, above = {False: 0.0, True: 0.0}, None, math.inf
    for memory in (one for one in merged if one["arm"] != "conflict" and one["absolute_support"]):
        side = side_of(memory["id"])
        lowered[side] = max(lowered[side], memory["score"] - above)
        memory["score"] = above = round(memory["score"] - lowered[side], 4)
        best = above if best is None else best
        memory["relative_score"] = round(math.exp((above - best) / 4), 4)
        if memory["signals"] and lowered[side]:
            memory["signals"]["merged"] = -round(lowered[side], 4)
    return merged
