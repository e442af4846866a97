"""What two texts in nearly the same words do to each other."""

import re
from itertools import takewhile

from forelore.memory.resolution.alternatives import alternatives_to, names_in
from forelore.memory.resolution.words import Difference, is_number, lexicon, spoken, stems
from forelore.terms import STOP_WORDS, split
from forelore.terms.languages import script_of

LONGEST_CHANGE = 3
_LONGEST_SUBJECT = 8
_OPENING = 3
_SIGNS = (":", "=", "—")
_PLACING = ("in", "on", "per", "/")


def is_new_value(change: Difference) -> bool:
    """Whether the text opens by giving the value of something that can have only one, and nothing
    else differs. A value that it merely mentions ("It hangs with POOL_SIZE=1") is not that."""
    known = lexicon()
    spelled = [word for word in change.before if word not in "$€£"]
    is_set = [word.lower() for word in spelled[-3:]] in (["is", "set", "to"], ["are", "set", "to"])
    spelled = spelled[:-2] if is_set else spelled
    lead, rest = ([word.lower() for word in some] for some in (spelled, change.after))
    if not (lead and change.old and change.new) or known.conditions.search(spoken(lead)):
        return False
    bound = next((one for one in known.bounds if lead[-len(one) :] == one), None)
    name = lead[: -len(bound or lead[-1:])]
    if "?" in rest or known.pointers.search(spoken(name + rest)):
        return False
    is_amount = _are_like_amounts(change.old, change.new)
    if bound:
        return is_amount and bool(_head(name[:-1] if known.copulas & {*name[-1:]} else name))
    copula, head = lead[-1], _head(name)
    if not (head and copula in known.copulas and _ends_value(copula, rest)):
        return False
    if copula == "are" or not _is_definite(name, head, copula):
        return False
    if is_amount:
        return _is_setting(spelled, head)
    is_default = not known.defaults.isdisjoint(name) and copula not in _SIGNS
    return is_default and not rest and _are_like_names(change.old, change.new)


def _is_definite(name: list[str], head: list[str], copula: str) -> bool:
    """An article says that there is only one. Without it a name must be bare, since a further word
    may be a verb ("avoid POOL_SIZE=1") or pick one of several ("measured size: 5")."""
    known = lexicon()
    if copula == "=" or "_" in head[-1]:
        return len(head) == 1 or (copula != "=" and name[0] in known.articles)
    if not known.articles.isdisjoint(name):
        return True
    if copula not in ("is", *_SIGNS):
        # Such a language has articles if it is written in Latin letters.
        return script_of(copula) != "LATIN"
    return all(
        word.isascii() and not re.search("(?:[^e]ed|ing|[ai]d[oa]|'s)$", word) for word in head
    )


def _head(words: list[str]) -> list[str]:
    """Of "in staging, the upload limit for guests", "upload limit". Nothing, if they are more than
    a name: a clause, or an earlier sentence."""
    known = lexicon()
    if words and words[0] in known.prepositions and words[0] not in known.articles:
        opening = (at for at, word in enumerate(words[: _OPENING + 1]) if word in known.articles)
        words = words[next(opening, len(words)) :]
    words = words[1:] if known.orders.intersection(words[:1]) else words
    breaks = STOP_WORDS | known.articles | known.negations | known.copulas
    phrases: list[list[str]] = [[]]
    for at, word in enumerate(words):
        if at and word in known.prepositions:
            phrases.append([])
        elif word in known.articles and not phrases[-1]:
            continue
        elif word in breaks or not word[0].isalnum():
            return []
        else:
            phrases[-1].append(word)
    return phrases[0] if len(spoken(words).split()) <= _LONGEST_SUBJECT else []


def _is_setting(spelled: list[str], head: list[str]) -> bool:
    if not head:
        return False
    # Only its spelling tells the parts of `poolSize`.
    cased = {word.lower(): word for word in spelled}
    name = spoken([cased[word] for word in head])
    parts = [term for term in split(name) if term.kind in ("word", "pair")]
    if not parts:
        return False
    if len(parts) > 1 and stems([parts[-1].text]) <= lexicon().units.keys():
        parts.pop()
    first = name[parts[0].start : parts[0].end].lower()
    is_opened = first in lexicon().openers and "'s" not in head[0]
    is_plural = name[: parts[-1].end].endswith("s")
    return is_opened or (parts[-1].text in lexicon().settings and not is_plural)


def _ends_value(copula: str, rest: list[str]) -> bool:
    """After a sign, a verb may follow, and then the value is only mentioned: "SIZE=1 hangs"."""
    if copula not in _SIGNS or not rest:
        return True
    said = list(takewhile(lambda word: word not in _PLACING, rest))
    is_rate = copula != "=" and len(said) == 1 and rest[1:2] in (["per"], ["/"])
    return is_rate or not said or (len(said) == 1 and _is_unit(said[0]))


def _is_unit(word: str) -> bool:
    return word == "%" or not stems([word]).isdisjoint(lexicon().units)


def _are_like_names(old: list[str], new: list[str]) -> bool:
    """Any word can follow "is", so they must be known to exclude each other."""
    if not len(old) == len(new) == 1:
        return False
    one, other = old[0].lower(), new[0].lower()
    is_numbered = re.sub(r"\d+", "0", one) == re.sub(r"\d+", "0", other) and one != other
    is_rival = {one, other} <= lexicon().trunks or other in alternatives_to(names_in(one))
    return is_numbered or is_rival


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
