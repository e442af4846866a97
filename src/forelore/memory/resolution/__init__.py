"""The verdicts on a new statement's neighbours. Nothing here reads the store or holds its lock.

Only a plainly changed value is decided by rule. For the rest, the task is to find the one or two
notes that the caller's own model should look at.
"""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from forelore.memory.resolution import alternatives, wording
from forelore.memory.resolution.words import difference, lexicon, spoken

if TYPE_CHECKING:
    from forelore.search.neighbours import Neighbours, Sample

MOST_NAMED = 2

_SERIES = 3
"""So many notes that differ from it in the same place are a list, and not its rivals."""
_SURE = 2.0
"""The margin from which two notes are taken to be on one subject."""
_LONGEST = 4000


class Verdict(NamedTuple):
    kind: Literal["replaces", "conflicts", "related", "unrelated"]
    """`related` is on the same subject, with no sign of a contradiction."""
    reason: str = ""


UNRELATED, SAME_SUBJECT = Verdict("unrelated"), Verdict("related", "is on the same subject")


class Pair(NamedTuple):
    """Two whole texts, in the order in which they came to hold."""

    earlier: str
    later: str


def with_hints(new: "Sample") -> "Sample":
    """For finding its neighbours."""
    return new._replace(hints=alternatives.terms_for(new.text))


def judge(
    new: "Sample", near: "Neighbours", pairs: Mapping[Hashable, Pair]
) -> dict[Hashable, Verdict]:
    """The neighbours in `pairs` that the new statement bears on, the surest first."""
    from forelore.memory.resolution.subjects import margins

    margin = dict(zip(near.samples, margins(new, near), strict=True))
    plain = {key: by_wording(*pair) for key, pair in pairs.items()}
    places = {key: _place_of_change(pairs[key]) for key in pairs if plain[key]}
    rivals, found = Counter(places.values()), {}
    for key in sorted(pairs, key=lambda key: (plain[key] is None, -margin[key])):
        verdict = plain[key] or _by_subject(pairs[key], margin[key])
        is_listed = key in places and rivals[places[key]] >= _SERIES and verdict.kind != "replaces"
        if verdict != UNRELATED and not is_listed:
            found[key] = verdict
    return found


def compare(old: str, new: str) -> Verdict:
    """For two texts by themselves, without a model."""
    from forelore.search.neighbours import Pool, Sample

    pool = Pool()
    pool.add(old, Sample(old[:_LONGEST]))
    near = pool.nearest(sample := with_hints(Sample(new[:_LONGEST])), 1)
    return judge(sample, near, dict.fromkeys(near.samples, Pair(old, new))).get(old, UNRELATED)


def by_wording(old: str, new: str) -> Verdict | None:
    """Nothing, unless the two are in nearly the same words. This takes microseconds."""
    if max(len(old), len(new)) > _LONGEST or abs(len(old) - len(new)) > 80:
        return None
    change = difference(old, new)
    if max(len(change.old), len(change.new)) > wording.LONGEST_CHANGE:
        return None
    if wording.is_new_value(change):
        return Verdict("replaces", f"changes {spoken(change.old)} to {spoken(change.new)}")
    if wording.is_negated(change):
        return Verdict("conflicts", "says the opposite")
    if wording.is_another_item(change):
        return SAME_SUBJECT
    if wording.is_substitution(change):
        said = f"says {spoken(change.new)} where the older one says {spoken(change.old)}"
        return Verdict("conflicts", said)
    return None


def _place_of_change(pair: Pair) -> tuple[int, int]:
    change = difference(*pair)
    return len(change.before), len(change.after)


def _by_subject(pair: Pair, margin: float) -> Verdict:
    if margin >= _SURE and lexicon().changes.search(pair.later[:_LONGEST]):
        return Verdict("conflicts", "reports a change to the same subject")
    return SAME_SUBJECT if margin >= 0 else UNRELATED
