"""Two measures from 0 to 1 that, unlike a score, mean the same for any query and any store.

A passage can bear on a question without answering it: "Priya owns payments" is close to "Who
owns search?". What tells them apart is a word that the question leans on and the passage lacks.
"""

import functools
import re
import tomllib
from importlib import resources
from typing import NamedTuple

import numpy as np

from forelore import terms
from forelore.models.embedder import Floats
from forelore.search import entities
from forelore.search.matches import Matcher
from forelore.search.mirror import Rows
from forelore.search.question import Question
from forelore.search.signals import Evidence
from forelore.search.weights import ANSWERING, BEARING
from forelore.store import search_index

Clues = dict[str, Floats]

# Even odds are reported as 0.25, which is the threshold that callers pass by habit.
_EVEN_ODDS = float(np.log(3))

_STEM = 4
# A word after one of these, or after such a word, names a thing; the rest are mostly verbs.
_BEFORE_NOUN = re.compile(
    r"(?:\b(?:the|an?|our|my|your|their|its|this|each|one|which|what|many|much|of|for|in|on|about"
    r"|with|from|is|are|was|were|do|does|did|who \w+|what \w+s)|'s)\W+$",
    re.IGNORECASE,
)
_UNIT = r"(?:ms|s|h|(?:milli)?second|minute|hour|day|night|week|month|quarter|year|sprint)s?"
_AMOUNT = r"(?:\d[\d,.]*|an?|one|two|three|four|five|six|seven|eight|nine|ten|twelve|\w+teen|\w+ty)"
# A form of question, and something that any answer to it has.
_FORMS = {
    r"\b(?:why|reason)\b": r"\b(?:because|since|so|due|caused?|after|avoid|reason|as|for)\b|[:;,]",
    r"\bhow (?:long|soon|stale)\b": (
        rf"\b{_AMOUNT}[ -]?(?:\w+ )?{_UNIT}\b|\b(?:until|"
        r"forever|characters)\b"
    ),
    r"\bhow (?:often|frequently)\b": (
        r"\b(?:every|each|per|once|twice|times|when\w*|"
        r"\w+ly|hz|\w+days)\b"
    ),
    (
        r"\bhow (?:many|much|big|large|old|fast|accurate)\b|\b(?:minimum|maximum|oldest|"
        r"biggest|largest|what size|which port|what port)\b|\b(?:which|what) (?:\w+ "
        r")?version\b"
    ): rf"\d|\b(?:{_AMOUNT}(?<!\ba)(?<!\ban)|once|twice|no|half|single)\b",
    r"^\W*when\b|\bdeadline\b": (
        rf"\d|\b(?:{_UNIT}|when\w*|after|before|during|on|at|every|once|if|"
        r"\w+ly|\w+days?|yesterday|ago)\b"
    ),
}
_ASKS_NAME = re.compile(r"\W*who\b")
_TELLS_WHO = re.compile(
    r"\b(?:team|by|admin\w*|manager|lead|owns?|owner|maintain\w+|"
    r"responsible|staff|only|any\w+|every\w+"
    r"|\w+(?:eers?|ers|ors)|ask|on.call)\b"
)
_ASKS_KIND = re.compile(r"\b(?:which|what)\b", re.IGNORECASE)


class Coverage(NamedTuple):
    met: list[bool]
    """For each of the words that were asked about."""
    wrong_form: bool
    """It lacks what the question's form calls for, such as a duration for "how long"."""

    @property
    def is_whole(self) -> bool:
        return all(self.met) and not self.wrong_form


class _Vocabulary(NamedTuple):
    kinds: set[str]
    light: set[str]
    synonyms: dict[str, set[str]]


def bearing(matcher: Matcher, evidence: Evidence) -> Floats:
    """For every candidate, the chance that it is on the query's subject."""
    return _chance(BEARING[matcher.mode], bearing_clues(matcher, evidence))


def answering(matcher: Matcher, evidence: Evidence, places: Rows) -> Floats:
    """For some candidates, how surely each answers the question."""
    return _chance(ANSWERING[matcher.mode], answer_clues(matcher, evidence, places), _EVEN_ODDS)


def bearing_clues(matcher: Matcher, evidence: Evidence) -> Clues:
    found, matches = evidence.signals, evidence.matches
    return {
        "bias": np.ones(len(evidence.rows), np.float32),
        **{name: found[name] for name in ("terms", "meaning")},
        "shared": np.log1p(matches.held[matcher.telling].sum(axis=0)),
        "query_length": np.full(len(evidence.rows), np.log(len(matcher.words)), np.float32),
    }


def answer_clues(matcher: Matcher, evidence: Evidence, places: Rows) -> Clues:
    """A reply is judged together with its question, and a linked fact with the other."""
    pairs = np.array([places, evidence.partner[places]])
    matches, telling = evidence.matches, matcher.telling
    held = matches.held[:, pairs].max(axis=1)
    in_query, in_passage = matcher.salience(evidence.rows[pairs.ravel()])
    in_passage = in_passage.reshape(len(held), *pairs.shape).max(axis=1)
    # A word without a vector is salient wherever it is held.
    missed = in_query[:, None] - np.where(in_passage == 0, 0.6 * held, in_passage)
    coverage = _coverage(matcher, matcher.index["id"][evidence.rows[pairs]])
    met = np.array([one.met for one in coverage]).T
    clues = {
        "bias": np.ones(len(places)),
        "meaning": matches.cosine[pairs].max(axis=0),
        "shared": np.log1p(held[telling].sum(axis=0)),
        "unshared": np.log1p((1 - held[telling]).sum(axis=0)),
        "share_met": met.mean(axis=0),
        "last_word": held[telling][-1],
        "left_out": ((1 - held) * missed).max(axis=0),
        "unmet_left_out": np.maximum(~met * missed[telling], 0).max(axis=0),
        "wrong_form": np.array([one.wrong_form for one in coverage]),
    }
    return {name: np.asarray(values, np.float32) for name, values in clues.items()}


def judge(query: Question, passage: str) -> Coverage:
    """For a passage that is in no index, where only the wording can be gone by."""
    # Such a word is met by its parts.
    places = [at for at, word in enumerate(query.words) if word.kind not in ("compound", "pair")]
    telling = [at for at in places if not query.is_minor(at)] or places
    return _covered(query, [query.words[at] for at in telling], passage)


def _covered(query: Question, words: list[terms.Term], passage: str) -> Coverage:
    known = _vocabulary()
    held = {term.text for term in query.terms_in(passage) if term.kind != "stop"}
    openings = {term[:_STEM] for term in held}
    asked = query.text.lower()
    names_more = any(entity.name.lower() not in asked for entity in entities.extract(passage))
    asks_kind = bool(_ASKS_KIND.search(asked))
    nouns = _nouns(query.text, words)
    met = [
        word.text in held
        or word.kind in ("compound", "pair")
        or not known.synonyms.get(word.text, set()).isdisjoint(held)
        or (word.text[:_STEM] in openings and any(_akin(word.text, term) for term in held))
        or (word.text in known.light and not is_noun)
        or (word.text in known.kinds and asks_kind and names_more and _is_asked_for(asked, word))
        for word, is_noun in zip(words, nouns, strict=True)
    ]
    told = passage.lower()
    unnamed = bool(_ASKS_NAME.match(asked)) and not (names_more or _TELLS_WHO.search(told))
    wrong_form = unnamed or any(
        re.search(q, asked) and not re.search(a, told) for q, a in _FORMS.items()
    )
    return Coverage(met, wrong_form)


def _coverage(matcher: Matcher, pairs: Rows) -> list[Coverage]:
    found = search_index.texts(matcher.db, set(pairs.ravel().tolist()))
    texts = {item.passage: " ".join([item.title, item.text, *item.keywords]) for item in found}
    asked = [word for word, tells in zip(matcher.words, matcher.telling, strict=True) if tells]
    joined = (
        "\n".join(texts.get(id_, "") for id_ in dict.fromkeys(pair)) for pair in pairs.T.tolist()
    )
    return [_covered(matcher.query, asked, text) for text in joined]


def _chance(weights: dict[str, float], clues: Clues, less: float = 0.0) -> Floats:
    log_odds = np.sum([weight * clues[name] for name, weight in weights.items()], axis=0) - less
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2), np.float32)


def _akin(one: str, other: str) -> bool:
    """Such as "linter" and "lint", which the stemmer leaves apart."""
    return min(len(one), len(other)) >= _STEM and (one.startswith(other) or other.startswith(one))


def _is_asked_for(question: str, word: terms.Term) -> bool:
    """Whether it is in the phrase after "which" or "what"."""
    before = question[: word.start]
    return bool(
        re.search(r"\b(?:which|what)(?: is| are|'s)?(?: the| our)?(?:\W+[\w-]+){0,2}\W+$", before)
    )


def _nouns(question: str, words: list[terms.Term]) -> list[bool]:
    nouns: list[bool] = []
    for place, word in enumerate(words):
        before, spelled = question[: word.start], question[word.start : word.end]
        follows_noun = place > 0 and nouns[-1] and not before[words[place - 1].end :].strip()
        # After "do", the subject runs up to a bare verb; after "is", up to a participle.
        last_of_run = place + 1 == len(words) or bool(
            question[word.end : words[place + 1].start].strip()
        )
        bare_verb = last_of_run and bool(
            re.search(r"\b(?:do|does|did|can|should)\b(?!\W+(?:we|i|you)\b)", before, re.I)
        )
        verb = spelled.endswith("ed") or (follows_noun and bare_verb)
        named = place > 0 and spelled[:1].isupper()
        nouns.append(named or (not verb and (follows_noun or bool(_BEFORE_NOUN.search(before)))))
    return nouns


@functools.cache
def _vocabulary() -> _Vocabulary:
    text = resources.files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8")
    table = tomllib.loads(text)
    synonyms: dict[str, set[str]] = {}
    for group in map(terms.content_terms, table["synonyms"].splitlines()):
        for term in group:
            synonyms.setdefault(term, set()).update(group)
    return _Vocabulary(
        terms.content_terms(table["kinds"]), terms.content_terms(table["light"]), synonyms
    )
