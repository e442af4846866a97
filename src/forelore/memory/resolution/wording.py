"""What two texts in nearly the same words do to each other."""

import re

from forelore.memory.resolution.words import Difference, is_number, lexicon, spoken, stems

LONGEST_CHANGE = 3
_LONGEST_SUBJECT = 8
_OPENING = 3


def is_new_value(change: Difference) -> bool:
    """Whether nothing differs but the value of something that can have only one."""
    known = lexicon()
    lead = [word.lower() for word in change.before if word not in "$€£"]
    lead = lead[:-2] if lead[-3:] in (["is", "set", "to"], ["are", "set", "to"]) else lead
    if not (lead and change.old and change.new) or known.conditions.search(spoken(lead)):
        return False
    subject = stems(change.before[-_LONGEST_SUBJECT:]) if lead[-1] in known.copulas else set()
    if len(change.old) == len(change.new) == 1 and not change.after and subject & known.defaults:
        return True
    is_bound = any(lead[-len(bound) :] == bound and lead[: -len(bound)] for bound in known.bounds)
    return _are_like_amounts(change.old, change.new) and bool(is_bound or subject & known.settings)


def is_negated(change: Difference) -> bool:
    """Whether nothing differs but a "not", or a prefix that stands for it."""
    old, new = ([word.lower() for word in side] for side in (change.old, change.new))
    negations = lexicon().negations
    if len(old) == len(new) == 1 and re.fullmatch(
        r"(?:dis|un)(.{3,}) \1", " ".join(sorted(old + new, key=len, reverse=True))
    ):
        return True
    is_flipped = negations.isdisjoint(old) != negations.isdisjoint(new)
    rest = [
        stems(word for word in side if word not in negations) - {"alway", "longer"}
        for side in (old, new)
    ]
    return is_flipped and rest[0] == rest[1] and bool(change.before or change.after)


def is_substitution(change: Difference) -> bool:
    """Whether a few words of a longer statement have been exchanged."""
    sides = change.old, change.new
    return all(sides) and len(stems(change.before + change.after)) >= max(2, *map(len, sides))


def is_another_item(change: Difference) -> bool:
    """Whether the number may tell two things apart: "PR #412 fixed", "Exit code 2 means"."""
    if not (change.old and change.new and is_number(change.old[0]) and is_number(change.new[0])):
        return False
    lead, rest = change.before, (change.old + change.after)[1:]
    is_value = not lexicon().copulas.isdisjoint(lead) or stems(rest[:1]) & lexicon().units.keys()
    return 0 < len(lead) <= _OPENING and len(rest) >= _OPENING and not is_value


def _are_like_amounts(old: list[str], new: list[str]) -> bool:
    """Two numbers alone, or each with a unit of one kind."""
    if not (is_number(old[0]) and is_number(new[0]) and len(old) == len(new) <= 2):
        return False
    units = [{lexicon().units.get(stem) for stem in stems(side[1:])} for side in (old, new)]
    return len(old) == 1 or (units[0] == units[1] and None not in units[0] and bool(units[0]))
