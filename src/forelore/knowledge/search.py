"""The passages of a checkout that bear on a text, best first, each said once."""

import math
import re
import time
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from forelore.context import Context
from forelore.git.checkout import Checkout
from forelore.knowledge import index
from forelore.knowledge.candidates import KINDS, Candidate, Finder, Reach, latest
from forelore.knowledge.passages import Kind, Passage
from forelore.knowledge.weights import ANSWERING, BEARING, WEIGHTS
from forelore.search import weights
from forelore.search.question import parse

# Scores are log odds, so a passage this far behind the best is a thousandth as likely to answer.
_SPREAD = 7.0
# A record that holds is on the same subject as one that does not, if it is at most this far behind.
_RIVAL = 5.0
_LEAST_SUPPORT = 0.15
# As for memories, even odds of answering are reported as 0.25.
_EVEN_ODDS = math.log(3)
# Answering is fitted on the best passage. Each one behind it is another chance to be wrong.
_DOUBT = 0.5
_JUST_BEHIND = 0.01
# What a changelog adds to a commit's subject, or takes from it: its type, references and marks.
_TRIMMING = re.compile(r"^\w{2,10}(?=[(:])|\(?#\d+\)?|\b(?=[a-f]*\d)[0-9a-f]{7,40}\b|:\w+:`[^`]*`")
_DECIDES = re.compile(r"› decision(?: outcome)?$", re.IGNORECASE)
_SHORT_ID = re.compile(r"\b[0-9a-f]{7}(?=[0-9a-f]{0,33}\b)")


class Match(NamedTuple):
    passage: Passage
    score: float
    """Log odds, to be compared within one query."""
    support: float
    """From 0 to 1 for any query: from 0.5, the passage clearly bears on it."""
    answering: float
    """From 0 to 1: from 0.25, it is taken to answer the question."""
    parts: dict[str, float]
    """What each signal added to the score."""
    words: list[str]
    """Those of the query that it has."""

    def at(self, score: float, signal: str) -> "Match":
        moved = self.parts.get(signal, 0.0) + score - self.score
        return self._replace(score=score, parts=self.parts | {signal: moved})


def search(
    ctx: Context,
    checkout: Checkout,
    text: str,
    *,
    kinds: Collection[Kind] = KINDS,
    limit: int = 5,
    seconds: float | None = None,
) -> list[Match]:
    """By text alone, which is quick enough for a hook. It indexes for at most about `seconds`."""
    query = parse(text, time.time())
    finder = Finder(index.view(ctx, checkout, seconds=seconds), query, Reach(kinds))
    return ranked(finder, finder.candidates(finder.likeliest(limit)), "text")[:limit]


def ranked(finder: Finder, candidates: list[Candidate], mode: str) -> list[Match]:
    """Those that are worth returning. `mode` says which signals they have."""
    best = max((sum(parts_of(one, mode).values()) for one in candidates), default=0.0)
    matches = [_match(finder, one, mode, best) for one in candidates]
    if finder.query.only_time:
        return [
            one._replace(score=-_JUST_BEHIND * at, support=0.5, answering=0.25, parts={})
            for at, one in enumerate(_once(matches))
        ]
    matches.sort(key=lambda one: (-one.score, -one.passage.time, one.passage.id))
    floor = matches[0].score - _SPREAD if matches else 0.0
    # Whoever searches for a word expects every passage that has it, however long or odd.
    related = [
        one
        for one in matches
        if (one.score >= floor and one.support >= _LEAST_SUPPORT)
        or len(one.words) == len(finder.words)
    ]
    return _once(_current_first(finder, related, matches))


def clues(finder: Finder, candidate: Candidate) -> dict[str, float]:
    """With the signals, what tells whether anything here bears on the query, or answers it."""
    shared = sum(held and tells for held, tells in zip(candidate.held, finder.telling, strict=True))
    return candidate.signals | {
        "bias": 1.0,
        "size": finder.size,
        "shared": math.log1p(shared),
        "query_length": math.log(len(finder.words)),
    }


def parts_of(candidate: Candidate, mode: str) -> dict[str, float]:
    """A time that the query names counts as it does for memories."""
    table = WEIGHTS[mode] | {"date": weights.WEIGHTS[mode]["date"]}
    return {name: weight * candidate.signals[name] for name, weight in table.items()}


def _match(finder: Finder, candidate: Candidate, mode: str, best: float) -> Match:
    parts, found, text = parts_of(candidate, mode), clues(finder, candidate), finder.query.text
    held = (word for word, has in zip(finder.words, candidate.held, strict=True) if has)
    return Match(
        candidate.passage,
        score := sum(parts.values()),
        _chance(BEARING[mode], found),
        _chance(ANSWERING[mode], found, _EVEN_ODDS + _DOUBT * (best - score)),
        parts,
        [text[word.start : word.end] for word in held],
    )


def _chance(table: Mapping[str, float], found: Mapping[str, float], less: float = 0.0) -> float:
    log_odds = sum(weight * found[name] for name, weight in table.items()) - less
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


def _current_first(finder: Finder, related: list[Match], every: list[Match]) -> list[Match]:
    """A record that does not hold comes after the one that does, which takes its place."""
    found = {one.passage.number: one for one in related}
    matched = {one.passage.number for one in related if one.support >= 0.5}
    holding = [one for one in every if one.passage.kind == "decision" and one.passage.is_current]
    for old in (one for one in related if not one.passage.is_current):
        newest = latest(finder.view, old.passage.path)
        own = [one for one in holding if one.passage.path == newest]
        # Where none of it matches, the part to read is what was decided.
        if all(one.passage.number not in matched for one in own):
            own.sort(key=lambda one: not _DECIDES.search(one.passage.title))
        rivals = own or [
            one for one in holding if one.score >= old.score - _RIVAL and one.support >= 0.5
        ]
        if rivals:
            new = found.get(rivals[0].passage.number, rivals[0])
            if new.score <= old.score:
                new = new.at(old.score + _JUST_BEHIND, "status")
            found[new.passage.number] = new._replace(
                support=max(new.support, old.support), answering=max(new.answering, old.answering)
            )
    return sorted(found.values(), key=lambda one: -one.score)


def _once(matches: list[Match]) -> list[Match]:
    """Of those that say the same, the fullest stands in the place of the first."""
    kept: list[Match] = []
    places: dict[str, int] = {}
    for match in matches:
        own, others = _wordings(match.passage)
        at = next((places[key] for key in others if key in places), len(kept))
        if at == len(kept):
            kept.append(match)
        else:
            kept[at] = kept[at]._replace(passage=_fuller(kept[at].passage, match.passage))
        for key in own:
            places.setdefault(key, at)
    return kept


def _wordings(passage: Passage) -> tuple[list[str], list[str]]:
    """What a passage is known by, and what a twin of it would be known by."""
    if passage.kind not in ("changelog", "commit"):
        key = f"{passage.status} {passage.title.rpartition('›')[2]} {passage.text}"
        return [key], [key]
    whole, first = _bare(passage.text), _bare(passage.text.partition("\n")[0])
    if passage.kind == "changelog":
        names = [whole, *_commits_named(passage.text)]
        return [f"entry {one}" for one in names], [f"entry {whole}", *(f"of {n}" for n in names)]
    names = [] if passage.title else [first, passage.commit[:7]]
    own = [f"message {whole}", *(f"of {one}" for one in names)]
    return own, [own[0], *(f"entry {one}" for one in names)]


def _commits_named(text: str) -> Iterator[str]:
    """A generated entry is one line. A longer one says more than the commit that it names."""
    if "\n" not in text:
        yield from _SHORT_ID.findall(text)[-1:]


def _bare(text: str) -> str:
    return " ".join(re.findall(r"\w+", _TRIMMING.sub("", text.lower()))) or text


def _fuller(first: Passage, second: Passage) -> Passage:
    """A commit that gives a reason, with the version of its entry; or else the entry."""
    if first.kind == second.kind:
        return first
    entry, commit = (first, second) if first.kind == "changelog" else (second, first)
    if "\n" not in commit.text:
        return entry
    if commit.version or not entry.version:
        return commit
    release = entry.citation.removeprefix(entry.path)
    return commit._replace(version=entry.version, citation=commit.citation + release)
