"""The evidence that a passage answers a query. A score is a weighted sum of these signals.

Context can only lift a passage, by the query words that it lacks and its neighbours have. So a
memory loses nothing by standing alone, or among unrelated ones.
"""

from typing import NamedTuple

import numpy as np

from forelore import terms
from forelore.models.embedder import Floats
from forelore.search import entities, mirror, passages
from forelore.search.matches import ABSENT, HELD, Matcher, Matches
from forelore.search.mirror import Rows
from forelore.search.weights import WEIGHTS
from forelore.store import search_index

_OFFSETS = (-2, -1, 1, 2)
# Below this, likeness is chance.
_CHANCE = 0.3
_USUAL_COSINE = 0.45
_HOP_SEEDS = 2
_HOP_ENTITIES = 8
_SHORT = 16
# An entity that more memories name is a topic, not a link.
_HOP_FAN_OUT = 12


class Evidence(NamedTuple):
    rows: Rows
    matches: Matches
    signals: dict[str, Floats]
    links: dict[int, str]
    """By place, the name of the entity that a passage was reached through."""
    beside: Rows
    """The rows before and after each."""
    partner: Rows
    """The place of the question that each replies to, or of the fact it links to, or its own."""


def gather(matcher: Matcher, depth: int) -> Evidence:
    seeds = matcher.likeliest(depth)
    threads = Threads(matcher, seeds)
    rows = np.union1d(seeds, threads.around(seeds[: depth // 4]))
    evidence = _weigh(matcher, threads, rows, matcher.match(rows))
    return _hop(matcher, threads, evidence) if len(rows) else evidence


def score(matcher: Matcher, signals: dict[str, Floats]) -> Floats:
    weighted = [weight * signals[name] for name, weight in WEIGHTS[matcher.mode].items()]
    return np.asarray(np.sum(weighted, axis=0), np.float32)


class Threads:
    """The order of the visible passages in some sessions and documents."""

    def __init__(self, matcher: Matcher, rows: Rows) -> None:
        index = matcher.index
        wanted = np.zeros(len(index.threads), bool)
        wanted[index["thread"][rows]] = True
        wanted[0] = False
        self._members = np.flatnonzero(wanted.take(index["thread"]) & matcher.visible)
        thread = index["thread"][self._members]
        order = np.lexsort((index["id"][self._members], index["position"][self._members], thread))
        self._ordered, self._thread = self._members[order], thread[order]
        self._place = np.empty_like(order)
        self._place[order] = np.arange(len(order))

    def around(self, rows: Rows) -> Rows:
        """A row for each offset. A passage stands in for a neighbour that it does not have."""
        if not len(self._members):
            return np.tile(rows, (len(_OFFSETS), 1))
        last = len(self._members) - 1
        member = np.minimum(np.searchsorted(self._members, rows), last)
        place = self._place[member]
        wanted = place + np.array(_OFFSETS)[:, None]
        near = wanted.clip(0, last)
        exists = (self._members[member] == rows) & (near == wanted)
        return np.where(
            exists & (self._thread[near] == self._thread[place]), self._ordered[near], rows
        )


def _weigh(matcher: Matcher, threads: Threads, rows: Rows, matches: Matches) -> Evidence:
    index, weights, own = matcher.index, matcher.weights, matches.words
    traits, length = index["traits"][rows], index["length"][rows].astype(np.float32)
    around = threads.around(rows)
    second_before, before, after, second_after = (
        _likeness(matcher, rows, own, near) for near in around
    )
    follows_question = (around[1] != rows) & (index["traits"][around[1]] & passages.ASKS > 0)
    earlier = np.maximum(second_before, before)

    def lift(context: Floats) -> Floats:
        return weights @ np.maximum(context - np.maximum(own, _CHANCE), 0)

    found = {
        "words": weights @ own,
        "terms": weights @ matches.held,
        "meaning": matches.cosine,
        # The vector of a few words says little; that of a paragraph says what it is about.
        "gist": matches.cosine * np.minimum(length / 30, 1),
        # A statement is written to stand alone, so its vector counts for more than a remark's.
        "statement": (matches.cosine - _USUAL_COSINE) * ~index["episodic"][rows],
        "substance": np.log1p(np.minimum(length, 40)),
        "bulk": np.log1p(length),
        "subject": matcher.about(rows),
        "date": matcher.in_period(rows),
        "tells_time": traits & matcher.query.wants & passages.TELLS_TIME > 0,
        "opens": (around[1] == rows) & (around[2] != rows) & index["episodic"][rows],
        "reply": lift(before) * follows_question,
        "earlier": lift(earlier),
        "nearby": lift(np.maximum(earlier, np.maximum(after, second_after))),
        "thread": lift(_thread_likeness(matcher, rows, own)),
        "link": np.zeros(len(rows)),
    }
    signals = {name: np.asarray(values, np.float32) for name, values in found.items()}
    asked = np.minimum(np.searchsorted(rows, around[1]), len(rows) - 1)
    partner = np.where(follows_question & (rows[asked] == around[1]), asked, np.arange(len(rows)))
    return Evidence(rows, matches, signals, {}, around[1:3], partner)


def _likeness(matcher: Matcher, rows: Rows, known: Floats, wanted: Rows) -> Floats:
    """By vectors for the passages that were compared closely, and by terms for the rest."""
    place = np.minimum(np.searchsorted(rows, wanted), len(rows) - 1)
    by_terms = ABSENT + (HELD - ABSENT) * matcher.held(wanted)
    return np.asarray(np.where(rows[place] == wanted, known[:, place], by_terms), np.float32)


def _thread_likeness(matcher: Matcher, rows: Rows, own: Floats) -> Floats:
    thread = matcher.index["thread"]
    names, group = np.unique(thread[rows], return_inverse=True)
    best = np.zeros((len(own), len(names)), np.float32)
    for word, holders in enumerate(matcher.holders):
        has = np.zeros(len(matcher.index.threads), bool)
        has[thread[holders]] = True
        best[word] = HELD * has[names]
    return np.asarray((best * (names > 0))[:, group], np.float32)


def _hop(matcher: Matcher, threads: Threads, evidence: Evidence) -> Evidence:
    """Add the passages that share a rare entity with a best one, and have words that it lacks."""
    seeds = evidence.rows[mirror.best(score(matcher, evidence.signals), _HOP_SEEDS)]
    links = _linked(matcher, seeds)
    if not links:
        return evidence
    if len(new := np.setdiff1d(np.array([row for _, row in links]), evidence.rows)):
        rows = np.concatenate([evidence.rows, new])
        order = np.argsort(rows)
        pairs = zip(evidence.matches, matcher.match(new), strict=True)
        matches = Matches(*(np.concatenate(pair, axis=-1)[..., order] for pair in pairs))
        evidence = _weigh(matcher, threads, rows[order], matches)
    sources, targets = np.searchsorted(evidence.rows, np.array(list(links)).T)
    theirs, own = evidence.matches.words[:, sources], evidence.matches.words[:, targets]
    adds = np.clip((own - theirs).max(axis=0) / 0.15, 0, 1)
    # Long passages name many things in passing.
    lengths = matcher.index["length"][evidence.rows]
    adds *= np.minimum(_SHORT / np.maximum(lengths[sources], lengths[targets]).clip(1), 1) ** 2
    lifts = adds * (matcher.weights @ np.maximum(theirs - own, 0))
    for source, target, lift, name in zip(sources, targets, lifts, links.values(), strict=True):
        if lift > evidence.signals["link"][target]:
            evidence.signals["link"][target], evidence.partner[target] = lift, source
            evidence.links[int(target)] = name
    return evidence


def _linked(matcher: Matcher, seeds: Rows) -> dict[tuple[int, int], str]:
    index, asked = matcher.index, {word.text for word in matcher.words}
    seed_of = dict(zip(index["id"][seeds].tolist(), seeds.tolist(), strict=True))
    bridges = []
    for item in search_index.texts(matcher.db, seed_of):
        named = {entity.start for entity in entities.extract(item.text)}
        words: dict[int, terms.Term] = {}
        for term in terms.split(item.text):
            if term.kind in ("word", "compound") and not any(
                term.start < t.end for t in words.values()
            ):
                words[term.start] = term
        new = {term.text: term for term in words.values() if term.text not in asked}.values()
        # In a short fact, a plain noun can be the link: "Billing calls the ledger".
        chosen = [term for term in new if term.start in named or len(new) <= _HOP_ENTITIES]
        bridges += [
            (
                seed_of[item.passage],
                term.text,
                item.text[term.start : term.end],
                term.start in named,
            )
            for term in chosen[:_HOP_ENTITIES]
        ]
    holders = index.holding(matcher.db, [b[1] for b in bridges], matcher.visible, _HOP_FAN_OUT)
    links: dict[tuple[int, int], str] = {}
    for (seed, term_text, name, is_entity), rows in zip(bridges, holders, strict=True):
        about = index["subject"][rows] == passages.subject_code(term_text)
        opens_seed = index["subject"][seed] == passages.subject_code(term_text)
        linked = rows if is_entity or opens_seed else rows[about]
        links |= {(seed, row): name for row in linked.tolist() if row != seed}
    return links
