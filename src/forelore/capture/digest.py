"""The sentences of a stretch that are worth quoting: what the user laid down, and how it ended."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Callable
from typing import Literal, NamedTuple

from forelore.capture.dialogue.prose import amends, has_subject, running, sentences, telling_terms
from forelore.capture.search import Stretch
from forelore.store.captured.exchanges import Kind
from forelore.text import shorten

Speaker = Literal["User", "Agent", "Summary", "Note"]

_SHORT, _TERSE, _LONGEST = 240, 800, 600
_OBJECTION = re.compile(
    r"(?i)\W*(?:no|nope|not|don't|wrong|actually|almost|wait|stop|that's not|but)\b"
)
_PLAN = re.compile(r"(?i)\b(?:i'll|i will|let me|let's|i'm going to|apolog)|:$")
_ANSWERERS: dict[Kind, Speaker] = {"turn": "Agent", "summary": "Summary", "note": "Note"}
_LABEL = r"(?m)((?:^[ \t]{0,9}(?:User|Agent))|\b(?:User|Agent|Summary|Note)(?=: ?\")):"
_REPEATED = 0.15
_ENOUGH = 0.12
"""Of the best sentence's worth. What adds less is left out, even where there is room."""


class Quotation(NamedTuple):
    speaker: Speaker
    text: str
    exchange: str
    at: float


class _Unit(NamedTuple):
    message: int
    place: int
    text: str
    terms: set[str]
    standing: float


def spoken(kind: Kind, prompt: str, answer: str) -> list[tuple[Speaker, str]]:
    """Each speaker with their words, in which nothing can pass for another's."""
    said: list[tuple[Speaker, str]] = [("User", prompt), (_ANSWERERS[kind], answer)]
    return [(who, re.sub(_LABEL, r"\1 -", words)) for who, words in said if words]


def digest(stretch: Stretch, asked: str, room: int, size: Callable[[str], int]) -> list[Quotation]:
    """The latest first, within `room` as `size` counts it. `asked` is what the reader has."""
    messages = _messages(stretch)
    split = [_pieces(said.text) for said, _ in messages]
    units = [
        _Unit(number, place, text, telling_terms(text), standing * _tone(said.speaker, text))
        for number, ((said, standing), texts) in enumerate(zip(messages, split, strict=True))
        for place, text in enumerate(texts)
    ]
    # The subject of a conversation is what both sides come back to.
    spread = Counter(term for _, term in {(u.message, term) for u in units for term in u.terms})
    known = telling_terms(asked)
    worth = {term: 0.5 + math.log(count) + (term in known) for term, count in spread.items()}
    label, chosen, best = size('  Agent: "… …"\n'), list[_Unit](), 0.0

    def gain(unit: _Unit) -> float:
        return unit.standing * sum(map(worth.__getitem__, unit.terms)) / math.sqrt(len(unit.text))

    # "Make it 60" has few words to be chosen for, and overrules all that has more.
    amending = {turn.id for turn in stretch.turns[1:] if amends(turn.prompt)}
    amending |= {stretch.turns[0].id} if len(stretch.turns) == 1 else set()
    for unit in reversed(units):
        said, cost = messages[unit.message][0], size(unit.text) + 1 + label
        if said.exchange in amending and len(split[unit.message]) == 1 and cost <= room:
            room -= cost
            chosen.append(unit)
    units = [unit for unit in units if unit not in chosen]
    # A gain only ever falls, so one that is still the highest when it is worked out again is.
    queue = sorted((-gain(unit), number) for number, unit in enumerate(units))
    while queue:
        number = heapq.heappop(queue)[1]
        unit, gained = units[number], gain(units[number])
        if queue and gained < -queue[0][0]:
            heapq.heappush(queue, (-gained, number))
            continue
        if gained <= _ENOUGH * best:
            break
        cost = size(unit.text) + 1 + label * all(one.message != unit.message for one in chosen)
        if cost <= room:
            room, best = room - cost, max(best, gained)
            chosen.append(unit)
            worth |= {term: worth[term] * _REPEATED for term in unit.terms}
    return [
        said._replace(text=_joined(split[number], places))
        for number, (said, _) in reversed(list(enumerate(messages)))
        if (places := sorted(unit.place for unit in chosen if unit.message == number))
    ]


def _messages(stretch: Stretch) -> list[tuple[Quotation, float]]:
    """Each with how far it can be taken for what was decided."""
    turns, found = stretch.turns, []
    last = max((at for at, turn in enumerate(turns) if turn.answer), default=0)
    for at, turn in enumerate(turns):
        overruled = at + 1 < len(turns) and _OBJECTION.match(turns[at + 1].prompt)
        # What the agent said on the way is in the user's replies, or in its conclusion.
        counts = not overruled and (at >= last - 1 or turn == stretch.best)
        prompt = turn.prompt if at or has_subject(turn.prompt) else ""
        for speaker, text in spoken(turn.kind, prompt, turn.answer if counts else ""):
            standing = 1.0 if at else 0.6
            if speaker != "User":
                standing = 1.5 if at == last else 0.6 if turn == stretch.best else 0.35
                # A short answer is all conclusion, and a long one mostly how it was reached.
                standing *= max(min(_TERSE / len(text), 1) ** 0.5, 0.5)
            found.append((Quotation(speaker, text, turn.id, turn.at), standing))
    return found


def _pieces(message: str) -> list[str]:
    """A short one stays whole, since its sentences lean on each other."""
    found = [shorten(one, _LONGEST) for one in running(sentences(message))]
    return [" ".join(found)] if 0 < sum(map(len, found)) <= _SHORT else found


def _tone(speaker: Speaker, sentence: str) -> float:
    if sentence.endswith("?"):
        return 0.4
    return 0.5 if speaker == "Agent" and _PLAN.search(sentence) else 1.0


def _joined(texts: list[str], places: list[int]) -> str:
    """An ellipsis stands for whatever is left out."""
    parts = [f"{'… ' * (at > 0 and at - 1 not in places)}{texts[at]}" for at in places]
    return " ".join(parts) + " …" * (places[-1] < len(texts) - 1)
