"""From a query to the passages that bear on it, best first."""

from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from forelore.context import Context
from forelore.errors import BusyError, UnavailableError
from forelore.models.embedder import Embedding, Floats
from forelore.records import View
from forelore.search import mirror, signals, support
from forelore.search.index import awaiting_reason, fill, models
from forelore.search.matches import Matcher, Mode
from forelore.search.question import Question, parse
from forelore.search.weights import WEIGHTS
from forelore.store import search_index
from forelore.store.schema import PER_MEMORY
from forelore.store.visibility import world_time

DEPTH = 160
"""How many passages are compared word by word, besides the neighbours of the best. A large
store has more near misses, so there it grows up to fourfold."""

# Scores are log odds, so a passage this far behind the best is a thousandth as likely to answer.
_SPREAD = 7.0
# The best match must reach the first, and others the second unless their context carries them.
_WORTH_A_REPLY, _LEAST_SUPPORT = 0.15, 0.1
_CLOSE_WORDS = 0.47
_FILLED_PER_RECALL = 16
_RERANKED = 20
_RERANK_WEIGHT = 0.4


class Hit(NamedTuple):
    """A memory, by its best passage."""

    seq: int
    passage: int
    score: float
    bearing: float
    answering: float
    parts: dict[str, float]
    """What each signal added to the score."""
    words: list[str]
    link: str = ""
    neighbours: tuple[int, ...] = ()


class Hits(NamedTuple):
    hits: list[Hit]
    mode: Mode
    degraded_reason: str
    searched: int
    compared: int


class Search:
    """A query, embedded once, that can be run against several views."""

    def __init__(self, ctx: Context, text: str, view: View, *, judging: bool = False) -> None:
        """`judging` also works out how surely each hit answers the query."""
        self._ctx, self._judging = ctx, judging
        self.query: Question = parse(text, world_time(view), ctx.caller.utc_offset)
        loaded = models(ctx)
        self.space, found = loaded.embed([self.query.text], query=True)
        self.embedding: Embedding | None = found[0] if found and found[0].readable else None
        self._reason = "" if found else loaded.embedding.reason
        if found and not self.embedding:
            self._reason = "the model does not read this script; choose a multilingual one"
        # A server has a thread for filling in vectors, and a hook has no time for it.
        self._may_fill = loaded.wait_for_download and ctx.caller.may("write")

    def run(
        self, view: View, limit: int, *, without: Collection[int] = (), depth: int = DEPTH
    ) -> Hits:
        db = self._ctx.db
        if not self.query.words:
            seqs = search_index.containing(db, view, self.query.text, limit + len(without))
            hits = [
                Hit(seq, seq * PER_MEMORY, 1.0, 0.5, 0.0, {"terms": 1.0}, [self.query.text])
                for seq in seqs
                if seq not in without
            ]
            return Hits(hits, "text", self._reason, len(hits), len(hits))
        with mirror.current(self._ctx, view, self.space) as index:
            visible = index.visible(db, view)
            awaiting = index["id"][visible & ~index["embedded"]] if self.space else np.zeros(0)
            if without:
                visible = visible & ~np.isin(index["id"] // PER_MEMORY, list(without))
            matcher = Matcher(db, index, visible, self.query, self.embedding)
            evidence = signals.gather(matcher, max(depth, min(matcher.total // 150, 4 * DEPTH)))
            hits = _hits(matcher, evidence, limit, self._judging) if len(evidence.rows) else []
        if len(awaiting) and self._fill(awaiting[-_FILLED_PER_RECALL:].tolist()):
            return self.run(view, limit, without=without, depth=depth)
        reason = self._reason or awaiting_reason(len(awaiting))
        return Hits(hits, matcher.mode, reason, matcher.total, len(evidence.rows))

    def rerank(self, outcome: Hits) -> Hits:
        """Add a cross-encoder's opinion of the best few, if one is configured."""
        loaded = models(self._ctx)
        if not (reranker := loaded.reranker()):
            reason = loaded.reranking.reason and f"no reranking: {loaded.reranking.reason}"
            return outcome._replace(degraded_reason=outcome.degraded_reason or reason)
        best = [hit.passage for hit in outcome.hits[:_RERANKED]]
        items = search_index.texts(self._ctx.db, best)
        texts = [f"{item.title}\n{item.text}".strip() for item in items]
        logits = reranker.scores(self.query.text[:600], texts)
        least = min(logits, default=0)
        lifts = {
            item.passage: _RERANK_WEIGHT * (logit - least)
            for item, logit in zip(items, logits, strict=True)
        }
        hits = [
            hit._replace(score=hit.score + lift, parts=hit.parts | {"reranker": lift})
            for hit in outcome.hits
            for lift in [lifts.get(hit.passage, 0.0)]
        ]
        return outcome._replace(hits=sorted(hits, key=lambda hit: -hit.score))

    def _fill(self, ids: list[int]) -> bool:
        """Embed a few waiting passages, once, and only if nobody else is writing."""
        allowed, self._may_fill = self._may_fill, False
        with suppress(BusyError, UnavailableError):
            return allowed and fill(self._ctx, self.space, ids, wait=False) > 0
        return False


def _hits(matcher: Matcher, evidence: signals.Evidence, limit: int, judging: bool) -> list[Hit]:
    scores = signals.score(matcher, evidence.signals)
    bearing = support.bearing(matcher, evidence)
    kept = np.where(_related(matcher, evidence, scores, bearing), scores, -np.inf)
    ids = matcher.index["id"][evidence.rows]
    places: dict[int, int] = {}
    for place in mirror.best(kept, len(kept)).tolist():
        if len(places) == limit:
            break
        places.setdefault(int(ids[place]) // PER_MEMORY, place)
    weights = WEIGHTS[matcher.mode]
    chosen = np.array(list(places.values()), np.int64)
    answering = support.answering(matcher, evidence, chosen) if judging and places else 0 * chosen
    parts = np.array([weight * evidence.signals[name][chosen] for name, weight in weights.items()])
    spelled = [matcher.query.text[word.start : word.end] for word in matcher.words]
    beside = matcher.index["id"][evidence.beside[:, chosen]] // PER_MEMORY
    return [
        Hit(
            seq=seq,
            passage=int(ids[place]),
            score=float(scores[place]),
            bearing=float(bearing[place]),
            answering=float(answering[i]),
            parts=dict(zip(weights, parts[:, i].tolist(), strict=True)),
            words=[spelled[w] for w in np.flatnonzero(evidence.matches.held[:, place])],
            link=evidence.links.get(place, ""),
            neighbours=tuple(other for other in beside[:, i].tolist() if other != seq),
        )
        for i, (seq, place) in enumerate(places.items())
    ]


def _related(
    matcher: Matcher, evidence: signals.Evidence, scores: Floats, bearing: Floats
) -> mirror.Flags:
    """Which passages are worth returning at all."""
    found = evidence.signals
    if matcher.query.only_time:
        return np.asarray((found["date"] >= 1) | (found["date"] == 0.5) | (found["terms"] > 0.6))
    # A passage on many things can hold the answer, though as a whole it is about something else.
    worded = (found["words"] >= _CLOSE_WORDS) | (found["terms"] >= 0.5)
    direct = worded | (bearing >= _LEAST_SUPPORT)
    if bearing.max() < _WORTH_A_REPLY and not worded.any():
        return np.zeros_like(direct)
    # Episodes and sections run on from one to the next; facts saved in one session do not.
    narrative = (
        matcher.index["episodic"][evidence.rows] | matcher.index["in_document"][evidence.rows]
    )
    in_context = (narrative & (found["nearby"] + found["subject"] > 0.05)) | (found["reply"] > 0.1)
    related = direct | in_context | (found["link"] > 0.1)
    # Whoever searches for a word expects every passage that has it, however long or odd.
    whole = evidence.matches.held.all(axis=0)
    return np.asarray(related & (scores >= scores[direct].max() - _SPREAD) | (direct & whole))
