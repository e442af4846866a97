"""What a query asks for: its words, the names and dates in it, and the kind of answer."""

import re
from typing import NamedTuple

from forelore import terms
from forelore.search import dates, entities, passages

READ_LENGTH = 2_000
"""Of a longer query, only the start and the end are read."""
MAX_WORDS = 60

_WANTS = {
    passages.TELLS_TIME: r"\b(?:when|how (?:long|often)|(?:what|which) (?:year|month|date|day))\b",
    passages.TELLS_NUMBER: r"\bhow (?:many|much|big|large|old)\b",
}
# Beside a date, these words ask for everything from that time.
_ANYTHING = terms.content_terms(
    "happen change work decide decision learn note record remember save done go new anything "
    "everything thing tell show list summarise summarize"
)
# Questions are framed in these words, and an answer need not repeat them.
_FRAMING = terms.content_terms(
    "use get go come need make take happen look handle live keep put find know tell want like "
    "still really ever currently often long many far big way thing kind type sort tool service "
    "provider vendor library framework system software technology person people someone "
    "responsible charge reason"
)


class Question(NamedTuple):
    text: str
    words: list[terms.Term]
    """Each once. Stop words count only where there are no others."""
    dated: list[bool]
    """For each word, whether it is part of a date."""
    framing: list[bool]
    subjects: list[int]
    wants: int
    """The traits of a passage that could answer it."""
    periods: list[dates.Period]
    only_time: bool

    def is_minor(self, word: int) -> bool:
        """Whether an answer can do without the word at this place."""
        return self.dated[word] or self.framing[word]


def parse(text: str, now: float) -> Question:
    if len(text) > READ_LENGTH:
        text = f"{text[: READ_LENGTH // 2]}\n{text[-READ_LENGTH // 2 :]}"
    found = list(terms.split(text))
    content = [term for term in found if term.kind != "stop"] or found
    first = {term.text: term for term in reversed(content)}
    words = sorted(first.values(), key=lambda term: term.start)
    if len(words) > MAX_WORDS:
        words = words[: MAX_WORDS // 2] + words[-MAX_WORDS // 2 :]
    mentions = dates.mentions(text, now)
    dated = [any(m.start <= word.start < m.end for m in mentions) for word in words]
    rest = {word.text for word, in_date in zip(words, dated, strict=True) if not in_date}
    return Question(
        text=text,
        words=words,
        dated=dated,
        framing=[word.text in _FRAMING for word in words],
        subjects=[passages.subject_code(word.text) for word in _names(text, words)],
        wants=sum(trait for trait, rule in _WANTS.items() if re.search(rule, text, re.IGNORECASE)),
        periods=[period for mention in mentions for period in mention.periods],
        only_time=bool(mentions) and rest <= _ANYTHING,
    )


def _names(text: str, words: list[terms.Term]) -> list[terms.Term]:
    if text.islower():
        return words[:8]  # Typed without capitals, any word may be a name.
    starts = {entity.start for entity in entities.extract(text)}
    return [word for word in words if word.start in starts][:8]
