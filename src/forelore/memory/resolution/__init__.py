"""The verdict on two statements. Similarity only finds the pair; what differs decides."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from forelore.memory.resolution import certain, doubtful
from forelore.memory.resolution.statement import AMOUNTS, LINKS, Statement, parse
from forelore.memory.resolution.words import language_of, split

# Past this, two texts are documents: only sentences in the same position are compared.
_MOST_SENTENCES = 8
_LONGEST_SENTENCE = 600
_SHORT = 8
_LEAST_COSINE = 0.4
_REPORTING = (
    *("filler", "copula", "auxiliary", "negation", "now", "change", "drops"),
    *("holds", "measures", "attribute", *LINKS),
)
_ASIDE = re.compile(r",(?!\d)|[(\[—–，、（…]| --? |[.!] +\w")


class Verdict(NamedTuple):
    kind: Literal["replaces", "conflicts", "related", "unrelated"]
    reason: str = ""


def compare(old: str, new: str, similarity: float | None = None) -> Verdict:
    """How `new` bears on the earlier `old`. `similarity` is their cosine, if there is a model."""
    language = language_of(old[:2000], new[:2000])
    olds, news = _sentences(old), _sentences(new)
    if len(olds) == 1:
        verdict = _sentence_verdict(olds[0], news[0], language, similarity)
        if len(news) == 1:
            return verdict
        if verdict.kind == "replaces":
            # The next sentence may narrow the change, or take it back.
            return Verdict("conflicts", verdict.reason)
    verdicts = [
        _sentence_verdict(*pair, language, None, prose=True)
        for pair in _pairs(olds, news, language)
    ]
    # Replacing a longer text would take its other sentences along, so that is never automatic.
    for verdict in verdicts:
        if verdict.kind in ("replaces", "conflicts"):
            return Verdict("conflicts", verdict.reason)
    return Verdict("related" if (similarity or 0) > 0.7 else "unrelated")


def _sentences(text: str) -> list[str]:
    parts = re.split(r"(?<=[^.\s]{2}[.!?])\s+(?=[^a-z])|(?<=[。！？])|\n+", text.strip())
    return [part.strip() for part in parts if part.strip()] or [text]


def _pairs(olds: Sequence[str], news: Sequence[str], language: str) -> list[tuple[str, str]]:
    if len(olds) > 1 and len(news) > 1 and olds[0] != news[0]:
        # Later sentences lean on the first for their subject.
        opening = _sentence_verdict(olds[0], news[0], language, None)
        if opening.kind not in ("replaces", "conflicts"):
            return []
    shared = set(olds) & set(news)
    olds, news = [s for s in olds if s not in shared], [s for s in news if s not in shared]
    if max(len(olds), len(news)) > _MOST_SENTENCES:
        return list(zip(olds, news, strict=False))[:_MOST_SENTENCES]
    return [(old, new) for old in olds for new in news]


def _sentence_verdict(
    old: str, new: str, language: str, similarity: float | None, *, prose: bool = False
) -> Verdict:
    """`prose` is for sentences out of longer texts, which meet many others by chance."""
    if max(len(old), len(new)) > _LONGEST_SENTENCE:
        return Verdict("unrelated")
    before, after = parse(old, language), parse(new, language)
    if not (after.has("maybe", "also") or before.has("maybe")):
        if reason := certain.replacement(before, after, language):
            # What follows "because" may be true still, and only the old text has it.
            whole = before.explanation in ("", after.explanation)
            whole = whole and not _says_more(old, new, language)
            return Verdict("replaces" if whole else "conflicts", reason)
        reason = doubtful.conflict(before, after, language, similarity)
        if reason and _worth_asking(before, after, similarity, prose=prose):
            return Verdict("conflicts", reason)
    alike = _overlap(before, after) >= 0.5 or (similarity or 0) > 0.75
    return Verdict("related" if alike else "unrelated")


def _says_more(old: str, new: str, language: str) -> bool:
    """Whether `new` holds anything but the words of `old`, those that report a change, and a value.

    What the rest means is not judged. It may be a condition, a second thought or a mere remark.
    """
    words, statement = split(new, language), parse(new, language)
    known = Counter(word.key for word in split(old, language))
    added = []
    for at, word in enumerate(words):
        known[word.key] -= 1
        if known[word.key] < 0 and (not word.among(*_REPORTING) or word.among("order")):
            added.append(at)
    value = [words[at] for at in added]
    one_value = (
        len(value) < 2
        or all(word.among(*AMOUNTS) for word in value)
        or (
            all(word.among("name", "number") for word in value)
            and added[-1] - added[0] < len(added)
        )
    )
    adopted = not statement.dropped or all(word.key in statement.adopted for word in value)
    changes = sum(word.among("change", "drops") for word in words)
    asides = [len(_ASIDE.findall(text)) for text in (old, new)]
    # "From now on, ..." opens a sentence with a mark that sets nothing aside.
    opening = words[0].among("now") and "," in new[:20]
    return not (one_value and adopted) or changes > 1 or asides[1] - opening > asides[0]


def _worth_asking(old: Statement, new: Statement, similarity: float | None, *, prose: bool) -> bool:
    """The rules read short statements. The longer two are, the more they must have in common."""
    if any(term.key in new.dropped and term.word.among("name") for term in old.terms):
        return True
    if prose or min(len(old.terms), len(new.terms)) > _SHORT:
        return _overlap(old, new) >= (0.25 if new.changed else 0.5)
    if max(len(old.terms), len(new.terms)) > _SHORT and not new.changed:
        return _overlap(old, new) >= 0.25
    same_topic = bool(old.keys("topic") & new.keys("topic"))
    return same_topic or _overlap(old, new) >= 0.25 or (similarity or 1) > _LEAST_COSINE


def _overlap(old: Statement, new: Statement) -> float:
    return len(old.keys() & new.keys()) / max(1, len(old.keys() | new.keys()))
