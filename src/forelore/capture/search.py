"""Finding the stretches of earlier conversations that bear on a text.

It goes by words and files, in a time that does not grow with the file, so hooks need no model for
it. A decision takes several turns, and its last words ("Seven. Eight trips it.") name nothing, so
what is found and weighed is a run of exchanges on one subject.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from forelore.capture.dialogue.prose import (
    amends,
    is_farewell,
    is_small_talk,
    telling_terms,
    without,
)
from forelore.store.captured import exchanges, lessons
from forelore.store.captured.exchanges import Exchange
from forelore.store.captured.origins import Project

_MOST_TERMS, _SUBJECT_TERMS = 48, 28
_POSTINGS = 200
"""A term that more exchanges have says little, and only the latest of them are looked at."""
_SEEDS = 4
_BEHIND = 0.6
"""Of the best exchange's score. What is further behind is not weighed."""
_BEFORE, _AFTER, _DETOUR = 4, 9, 2
_FEW_TERMS = 6
_PRIOR = 50
"""Exchanges that a project is taken to have besides its own, so that no word is common at first."""
_USUAL_TERMS = 80
_NEIGHBOUR = 0.75
_SAME_SUBJECT, _SAME_CODE = 0.45, 0.25


class Stretch(NamedTuple):
    turns: list[Exchange]
    """In order."""
    best: Exchange
    support: float
    """From 0 to 1: the share of the text's words that it has, each by its rarity."""
    shared: int
    """How many words that is."""

    @property
    def ids(self) -> list[str]:
        return [one.id for one in self.turns]


class Search:
    """One for each question, since it keeps what it has looked up."""

    def __init__(self, own: Project, *, without_session: str = "") -> None:
        self._own, self._without = own, without_session
        self._total, self._span = exchanges.count(own), exchanges.span(own)
        self._rules = lessons.sayings(own)
        self._postings: dict[str, list[int]] = {}
        self._terms: dict[str, set[str]] = {}

    def find(
        self, text: str, *, among: Collection[int] | None = None, also: Collection[int] = ()
    ) -> list[Stretch]:
        """The best first. `among` are the only exchanges to start from, and `also` are some to
        weigh whatever their words."""
        wanted = sorted(telling_terms(text), key=lambda term: (-len(term), term))[:_MOST_TERMS]
        return self._stretches(self.rarity(wanted), among, also) if self._total else []

    def with_amendments(self, first: Stretch, most: int) -> list[Stretch]:
        """With other stretches on its subject, which may have changed it. The latest first."""
        said: dict[str, int] = defaultdict(int)
        for term in (term for turn in first.turns for term in self.terms_of(turn)):
            said[term] += 1
        often = sorted(said, key=lambda term: (-said[term], -len(term), term))[:_SUBJECT_TERMS]
        # A word that only this stretch has cannot be shared, and must not count against others.
        rarity = self.rarity(often)
        seqs = {turn.seq for turn in first.turns}
        weights = {
            term: weight * said[term] * (1 if set(self._postings[term]) - seqs else 0.3)
            for term, weight in rarity.items()
        }
        # Most subjects came up once, and then nothing else is worth loading.
        others = self._stretches(weights, None, (), seqs, _SAME_CODE / 2 * sum(weights.values()))
        # To quote a decision without its amendment is worse than to quote one stretch too many.
        code, ended = self._code_of(first.turns), first.turns[-1].at

        def is_alike(one: Stretch) -> bool:
            may_amend = one.best.at > ended and not code.isdisjoint(self._code_of(one.turns))
            return one.shared >= 4 and one.support >= (_SAME_CODE if may_amend else _SAME_SUBJECT)

        alike = list(filter(is_alike, others))
        taken = seqs | {turn.seq for one in alike for turn in one.turns}
        alike += [one for one in self._sequels(first, set(said)) if one.best.seq not in taken]
        latest = sorted(alike, key=lambda one: -one.turns[-1].at)[: most - 1]
        return sorted([first, *latest], key=lambda one: -one.turns[-1].at)

    def rarity(self, terms: Iterable[str]) -> dict[str, float]:
        wanted = list(terms)
        new = [term for term in wanted if term not in self._postings]
        self._postings |= exchanges.postings(self._own, new, _POSTINGS)
        total = self._total + _PRIOR
        # A word that no exchange has counts as much as one that a few have.
        return {term: math.log(total / max(self._holders(term), 3)) for term in wanted}

    def terms_of(self, one: Exchange) -> set[str]:
        if one.id not in self._terms:
            self._terms[one.id] = set(one.terms.split())
        return self._terms[one.id]

    def _sequels(self, first: Stretch, subject: set[str]) -> list[Stretch]:
        """The next turns on its files, where they change something in few words: "bump that"."""
        last, files = first.turns[-1], set[str]()
        for turn in first.turns:
            files.update(exchanges.files(self._own, turn.seq or 0))
        later = {
            seq for path in sorted(files)[:3] for seq in exchanges.next_on(self._own, path, last)
        }
        return [
            Stretch([one], one, first.support, 0)
            for one in exchanges.by_seqs(self._own, later)
            if one.session != self._without and one.id not in self._rules
            if amends(one.prompt) and not subject.isdisjoint(self.terms_of(one))
        ]

    def _code_of(self, turns: list[Exchange]) -> set[str]:
        """The files that they touched, and the identifiers that they name."""
        files = {path for one in turns for path in exchanges.files(self._own, one.seq or 0)}
        return files | {term for one in turns for term in self.terms_of(one) if "_" in term}

    def _holders(self, term: str) -> float:
        found, (first, last) = self._postings[term], self._span
        if len(found) < _POSTINGS:
            return len(found)
        return min(len(found) * (last - first + 1) / (last - min(found) + 1), self._total)

    def _stretches(
        self,
        weights: Mapping[str, float],
        among: Collection[int] | None,
        also: Collection[int],
        taken: Collection[int | None] = (),
        least: float = 0.0,
    ) -> list[Stretch]:
        scores: dict[int, float] = defaultdict(float)
        for term, weight in weights.items():
            for seq in self._postings[term]:
                scores[seq] += weight
        if among is not None:
            # The turn that opens a file is often followed by those that say something of it.
            scores = {seq: max(scores[seq + step] for step in range(3)) for seq in among}
        for known in taken:
            scores.pop(known or 0, None)
        ranked = heapq.nlargest(6 * _SEEDS, zip(scores.values(), scores, strict=True))
        found: list[Stretch] = []
        seen = set(taken)
        for score, seq in (*((0.0, seq) for seq in also), *ranked):
            if len(found) == _SEEDS + len(also) or (seq not in also and score < least):
                break
            for seed in exchanges.by_seqs(self._own, [] if seq in seen else [seq]):
                if seed.session != self._without:
                    turns = [one for one in self._on_subject(seed) if one.seq not in seen]
                    seen |= {seq, *(one.seq for one in turns)}
                    # A prompt that was never answered has decided nothing.
                    if turns[1:] or (turns and turns[0].answer):
                        least = max(least, _BEHIND * score)
                        found.append(self._weighed(turns, seed, weights))
        return sorted(found, key=lambda one: (-round(one.support, 2), -one.best.at))

    def _on_subject(self, seed: Exchange) -> list[Exchange]:
        """It and its neighbours on its subject, past a turn or two on something else."""
        near = exchanges.around(self._own, seed, _BEFORE, _AFTER) if seed.kind == "turn" else [seed]
        near = [one for one in near if one == seed or not is_farewell(one.prompt)]
        start, subject = near.index(seed), set(self.terms_of(seed))
        kept = {start}

        def belongs(at: int) -> bool:
            own, follows = self.terms_of(near[at]), at - 1 in kept
            shared = len(own & subject)
            if shared >= max(2, 0.12 * min(len(own), len(subject))):
                return True
            if follows and (amends(near[at].prompt) or near[at - 1].answer.endswith("?")):
                return True
            return len(own) <= _FEW_TERMS and (shared > 0 or (follows and len(own) < 2))

        for step, most in ((1, _DETOUR), (-1, _DETOUR - 1)):
            last = start
            for at in range(start + step, len(near) if step > 0 else -1, step):
                if abs(at - last) <= most + 1 and belongs(at):
                    kept.add(last := at)
                    subject |= self.terms_of(near[at])
        return [one for at in sorted(kept) if (one := self._without_rules(near[at]))]

    def _without_rules(self, turn: Exchange) -> Exchange | None:
        """A rule is given as a rule, or has been dropped. The agent's yes to it adds nothing."""
        if turn.id not in self._rules:
            return turn
        rest = without(turn.prompt, self._rules[turn.id])
        return None if is_small_talk(rest) else turn._replace(prompt=rest)

    def _weighed(
        self, turns: list[Exchange], seed: Exchange, weights: Mapping[str, float]
    ) -> Stretch:
        def held(turn: Exchange) -> dict[str, float]:
            own = self.terms_of(turn)
            # A long text has many words by chance.
            fit = min(1.0, _USUAL_TERMS / max(len(own), 1)) ** 0.25
            return {term: weights[term] * fit for term in own if term in weights}

        each = [held(turn) for turn in turns]
        best = max(range(len(turns)), key=lambda at: (sum(each[at].values()), turns[at] == seed))
        met: dict[str, float] = {}
        for at, terms in enumerate(each):
            for term, weight in terms.items():
                met[term] = max(met.get(term, 0.0), weight * _NEIGHBOUR ** (abs(at - best) ** 0.5))
        return Stretch(
            turns, turns[best], sum(met.values()) / (sum(weights.values()) or 1), len(met)
        )
