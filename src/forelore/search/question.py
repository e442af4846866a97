"""What a query asks for: its words, the names and dates in it, and the kind of answer."""

import re
from typing import NamedTuple

from forelore import terms
from forelore.search import dates, entities, passages
from forelore.terms.folding import lowered
from forelore.terms.languages import function_words
from forelore.text import local_offset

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
    """In the asker's own time, as if that were UTC."""
    utc_offset: int
    """How far that time is ahead during them."""
    only_time: bool

    def is_minor(self, word: int) -> bool:
        """Whether an answer can do without the word at this place."""
        return self.dated[word] or self.framing[word]

    def stems(self, word: terms.Term) -> tuple[str, ...]:
        """The further terms that a passage in another language may have for it."""
        return terms.stems_of(self.text[word.start : word.end]) if word.kind == "word" else ()

    def terms_in(self, passage: str) -> list[terms.Term]:
        """Its terms, with those that are another form of a word asked for spelled as that is."""
        found = list(terms.split(passage))
        if not (own := set(terms.own_stems(passage))):
            return found
        asked = {stem: word.text for word in self.words for stem in self.stems(word) if stem in own}

        def respelled(term: terms.Term) -> terms.Term:
            stems = terms.stems_of(passage[term.start : term.end])
            return term._replace(text=next((asked[s] for s in stems if s in asked), term.text))

        return list(map(respelled, found)) if asked else found


def parse(text: str, now: float, utc_offset: int | None = None) -> Question:
    """`utc_offset` is that of an asker in another time zone than this machine's."""
    if len(text) > READ_LENGTH:
        text = f"{text[: READ_LENGTH // 2]}\n{text[-READ_LENGTH // 2 :]}"
    found = list(terms.split(text))
    content = _content(text, found) or found
    first = {term.text: term for term in reversed(content)}
    words = sorted(first.values(), key=lambda term: term.start)
    if len(words) > MAX_WORDS:
        words = words[: MAX_WORDS // 2] + words[-MAX_WORDS // 2 :]
    mentions = dates.mentions(text, now + (local_offset(now) if utc_offset is None else utc_offset))
    if utc_offset is None:
        utc_offset = local_offset(mentions[0].periods[0].start if mentions else now)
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
        utc_offset=utc_offset,
        only_time=bool(mentions) and rest <= _ANYTHING,
    )


def _content(text: str, found: list[terms.Term]) -> list[terms.Term]:
    """Without function words. Those of another language must bear each other out, since one alone
    may be English: "die", "os"."""
    content = [term for term in found if term.kind != "stop"]
    spelled = [lowered(text[term.start : term.end]) for term in content]
    for code in terms.languages_of(text)[:1]:
        idle = function_words(code).intersection(spelled)
        if len(idle) > 1 or not text.isascii():
            return [term for term, word in zip(content, spelled, strict=True) if word not in idle]
    return content


def _names(text: str, words: list[terms.Term]) -> list[terms.Term]:
    if text.islower():
        return words[:8]  # Typed without capitals, any word may be a name.
    starts = {entity.start for entity in entities.extract(text)}
    return [word for word in words if word.start in starts][:8]
