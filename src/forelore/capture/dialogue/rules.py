"""Standing rules in a prompt: what the user says of how to work, beyond the task at hand.

What is certain is decided here. The rest is left to a logistic regression over each sentence's
features, whose weights `benchmarks/rules_fit.py` fits.
"""

import functools
import json
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from forelore.capture.dialogue import orders
from forelore.capture.dialogue.features import Reading, damping, features, read
from forelore.capture.dialogue.phrases import words
from forelore.capture.dialogue.sentences import ITEM, own_text, sentences

LONGEST = 400
MOST = 8
# The log odds from which a sentence is a rule. Rules are far rarer in use than in training.
THRESHOLD = 0.8
SURE = 2.5
WEIGHTS = Path(__file__).with_name("rule_weights.json")

_QUESTION = words("ASK BE WAS MUST do does")
_ORDER = words("CRAFT MANNER VERB TASK always never don't no stop you let's")
_NEWS = words("i'll i'm it it's there they we'll ASK HEDGE")
_OF_THE_WORK = words("WORK TOOL STYLE CRAFT you your")
# With these, an order may end in a question mark.
_PLEAS = ("can you", "could you", "would you", "will you", "can we", "how many times", "ok ?")
_FOREIGN = words("ab von de desormais daqui d'ora")
_REASONS = words("because otherwise instead it it's they they're that's except unless only")
_STRESSES = (["always"], ["ever"], ["never"], ["every", "time"], ["no", "exceptions"])
# A plain order to do something in one function is done once.
_IN_A_FUNCTION = re.compile(
    r"\b(?:in|inside|within) `?(?!\w*[cC]ase\b)[a-z]{2,}+(?:[A-Z][a-z]|_[a-z]|(?=\(\)))\w*+"
    r"(?:\(\))?`?[.!]?$"
)
_FOR_GOOD = words("always never don't only every all")
_POINTERS = words("that this it them")
_HEADING = words("""few some two couple one new ground general house standing my project golden
    important are coding code rules conventions follow repo codebase thumb also henceforth""")
# "The rules:" may as well be those of a game.
_OURS = words("ground general house standing my our project coding repo conventions remember")
# A sentence of only these words, such as "never do that again", does not say what it is about.
_EMPTY = words("""a again already always and any anymore before can do doing don't ever every
    exceptions for forward from future going happen have here how i i've in is it keep let's like
    make many mind mistake more never next no not now of ok on our please remember rule said same
    should so standard stop sure tell that that's the them these thing things this three time times
    to told twice way we you , : ; ! ? -""")


class Sentence(NamedTuple):
    start: int
    end: int
    reading: Reading
    features: set[str]
    verdict: bool | None
    """None where it is for the model to say."""
    adjoins: bool
    """Whether it goes on from the sentence before it."""


def rules_in(
    prompt: str, weights: Mapping[str, float] | None = None, least: float = THRESHOLD
) -> list[str]:
    """The user's own words for each rule that the prompt lays down."""
    text = own_text(prompt)
    spans = _spans(list(sentences_of(text)), weights or _shipped(), least)
    found = (_shortened(text[start:end]) for start, end in spans)
    return list(dict.fromkeys(rule for rule in found if rule))[:MOST]


@functools.cache
def _shipped() -> dict[str, float]:
    return dict(json.loads(WEIGHTS.read_bytes()))


def sentences_of(text: str) -> Iterator[Sentence]:
    whole = sentences(text)
    bare = [one[item.end() :] if (item := ITEM.match(one)) else one for one in whole]
    readings = [read(one[: 2 * LONGEST]) for one in bare]
    end, announced, listed = 0, False, False
    for one, said, this, seen in zip(whole, bare, readings, features(readings), strict=True):
        start = text.index(one, end) + len(one) - len(said)
        parted = listed or text.count("\n", end, start) > 1
        # A later sentence of an item is still in the list.
        listed = one != said or (listed and "\n" not in text[end:start])
        end = start + len(said)
        announced &= listed or not parted
        if _announces(said, this):
            announced = True
            yield Sentence(start, end, this, seen, False, False)
        else:
            verdict = _verdict(said, this, announced)
            yield Sentence(start, end, this, seen, verdict, one == said and (listed or not parted))


def _announces(said: str, this: Reading) -> bool:
    """A heading such as "From now on:" or "Ground rules:", whose rules follow it."""
    if not (said.rstrip("*").endswith(":") or said.startswith("#")):
        return False
    titled = not {"rules", "conventions", "remember"}.isdisjoint(this.words)
    lasting = "declared" in this.cues or (titled and not _OURS.isdisjoint(this.words))
    return lasting and _HEADING.issuperset(_subject(this))


def _verdict(said: str, this: Reading, announced: bool) -> bool | None:
    plain = " ".join(this.words)
    asks = said.endswith(("?", "？")) and not any(plea in plain for plea in _PLEAS)
    if asks and (this.mood in _QUESTION or not this.cues & {"declared", "again"}):
        return False
    if "declared" in this.cues and _is_order(this):
        return True
    if "passing" in this.cues and not this.cues & {"lasting", "here"}:
        return False
    is_plain = not (announced or this.cues) and _FOR_GOOD.isdisjoint(this.words)
    if is_plain and _IN_A_FUNCTION.search(said[-LONGEST:]):
        return False
    # Spares most prompts the compiling of a pattern.
    foreign = not (said.isascii() and _FOREIGN.isdisjoint(this.words))
    if announced or (foreign and orders.ELSEWHERE.search(said.lower())):
        return True
    return None


def _is_order(this: Reading) -> bool:
    """Whether a sentence with "from now on" is no news or plan about the user or the program."""
    plain = " ".join(this.words)
    marker = orders.STANDING.search(plain)
    if not marker:
        return False
    lead, rest = read(plain[: marker.start()]), read(plain[marker.end() :])
    if marker[0].startswith("as ") and lead.clauses:
        return False
    if not rest.clauses:
        return any(clause[0] in _ORDER for clause in lead.clauses) and "ASK" not in lead.shapes
    kinds = {shape.partition("+")[0] for shape in rest.shapes}
    states = any(shape == "BE" or shape.endswith("+s") for shape in rest.clauses[0])
    if rest.mood in ("the", "plural") or (rest.mood == "noun" and states):
        return "PROGRAM" not in kinds and not kinds.isdisjoint(_OF_THE_WORK)
    return rest.clauses[0][0] not in _NEWS or not kinds.isdisjoint(("you", "want", "like"))


def _subject(this: Reading) -> list[str]:
    return [word for word in this.words if word not in _EMPTY]


def _spans(
    said: list[Sentence], weights: Mapping[str, float], least: float
) -> Iterator[tuple[int, int]]:
    """Where each rule stands, with the neighbour that gives its object or its reason."""
    taken = 0
    for at, this in enumerate(said):
        if this.start < taken or not _is_rule(this, weights, least):
            continue
        first = last = this
        before, after = said[at - 1], said[min(at + 1, len(said) - 1)]
        if at and this.adjoins and before.start >= taken and _refers(this.reading):
            first = before if this.end - before.start <= LONGEST else this
        empty = not (_subject(first.reading) or _subject(this.reading))
        if after.adjoins and after.end - first.start <= LONGEST and (empty or _continues(after)):
            last = after
        if not empty or _subject(last.reading):
            taken = last.end
            yield first.start, taken


def _is_rule(this: Sentence, weights: Mapping[str, float], least: float) -> bool:
    if this.verdict is not None:
        return this.verdict
    # An exact sum, since the order of a set differs from run to run.
    total = math.fsum(weights.get(name, 0) for name in this.features)
    return damping(this.features) * total > least


def _refers(this: Reading) -> bool:
    """Whether its object is in the sentence before, as that of "always do it that way" is."""
    points = len(this.words) < 14 and not _POINTERS.isdisjoint(this.words[1:4])
    return (points and "here" not in this.cues) or not _subject(this)


def _continues(following: Sentence) -> bool:
    """Whether it gives the reason for a rule, or only stresses it."""
    said = following.reading.words
    if following.verdict is False or not said:
        return False
    return said[0] in _REASONS or said[-1] == "instead" or said in _STRESSES


def _shortened(rule: str) -> str:
    """A run-on sentence is kept from its marker on, since a rule cut in the middle may mislead."""
    if len(rule) > LONGEST and (marker := orders.STANDING.search(rule.lower())):
        rule = rule[marker.start() :]
    return rule if len(rule) <= LONGEST else ""
