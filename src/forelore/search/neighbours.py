"""The texts that are nearest to a new one: in the store, or in a pool that is in no store."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from forelore import terms
from forelore.context import Context
from forelore.models.embedder import Floats
from forelore.records import View
from forelore.search import mirror
from forelore.search.index import Prepared
from forelore.search.passages import embedded_text
from forelore.store import search_index
from forelore.store.schema import PER_MEMORY

_MOST_TERMS = 32
_HINTED = 0.4
"""What a hint counts for, as a share of the terms."""
_COMPARED = 3
"""For each one that is wanted, so many have their vectors read."""


class Sample(NamedTuple):
    """A passage, with what the model made of it."""

    text: str
    sentence: Floats | None = None
    words: bytes = b""
    """The signs of each word's vector."""
    hints: Sequence[str] = ()
    """Terms that it lacks, and that make a passage more likely to be its neighbour."""


class Neighbours(NamedTuple):
    samples: Mapping[Hashable, Sample]
    """The likest first. Those of the store are by `seq`."""
    holders: Counter[str]
    """For each term of the new text, how many passages have it."""
    total: int

    def plus(self, other: "Neighbours") -> "Neighbours":
        samples = {**self.samples, **other.samples}
        return Neighbours(samples, self.holders + other.holders, self.total + other.total)


NOBODY = Neighbours({}, Counter(), 0)


def opening(title: str, content: str, keywords: list[str], prepared: Prepared) -> Sample:
    """A long text is compared by its first passage."""
    text = embedded_text(title, content[: prepared.passages[0].stop], keywords)
    if not (prepared.vectors and prepared.readable):
        return Sample(text)
    _, sentence, words = prepared.vectors[0]
    return Sample(text, np.frombuffer(sentence, "<f2").astype(np.float32), words)


def in_store(ctx: Context, new: Sample, space: str, view: View, limit: int) -> Neighbours:
    wanted = _terms_of(new)
    with mirror.current(ctx, view, space) as index:
        visible = index.visible(ctx.db, view)
        holders, total = index.holding(ctx.db, wanted, visible), int(visible.sum())
        weights = mirror.rarity(np.array([len(rows) for rows in holders]), total)
        shares = np.zeros(index.size, np.float32)
        for rows, weight in zip(holders, weights / max(weights.sum(), 1e-9), strict=True):
            shares[rows] += weight
        # A long passage holds many terms by chance.
        shares *= np.minimum(np.sqrt((len(wanted) + 4) / (index["length"] + np.float32(1))), 1)
        if new.hints:
            shares[np.concatenate(index.holding(ctx.db, new.hints, visible))] += _HINTED
        likeness = shares
        if new.sentence is not None:
            likeness = np.where(index["embedded"], index.agreement(new.sentence), shares)
        rows = mirror.best((shares + 2 * likeness) * visible, _COMPARED * limit, 0)
        shared = dict(zip(index["id"][rows].tolist(), shares[rows].tolist(), strict=True))
        found = {id_: Sample("") for id_ in shared}
        if new.sentence is not None:
            for id_, words, sentence, kind in search_index.whole_vectors(ctx.db, space, shared):
                found[id_] = Sample("", np.frombuffer(sentence, kind).astype(np.float32), words)
        likest: dict[int, int] = {}
        for id_ in sorted(found, key=lambda id_: -_likeness(new, found[id_], shared[id_])):
            likest.setdefault(id_ // PER_MEMORY, id_)
        chosen = list(likest.values())[:limit]
        texts = {one.passage: one for one in search_index.texts(ctx.db, chosen)}
    samples: dict[Hashable, Sample] = {
        id_ // PER_MEMORY: found[id_]._replace(
            text=embedded_text(one.title, one.text, one.keywords)
        )
        for id_ in chosen
        if (one := texts.get(id_))
    }
    return Neighbours(samples, Counter(dict(zip(wanted, map(len, holders), strict=True))), total)


class Pool:
    """Such as the earlier facts of a batch, or a checkout's shared notes."""

    def __init__(self) -> None:
        self._keys: list[Hashable] = []
        self._samples: list[Sample] = []
        self._holders: dict[str, list[int]] = {}

    def add(self, key: Hashable, sample: Sample) -> None:
        for term in terms.content_terms(sample.text):
            self._holders.setdefault(term, []).append(len(self._keys))
        self._keys.append(key)
        self._samples.append(sample)

    def nearest(self, new: Sample, limit: int) -> Neighbours:
        if not (total := len(self._keys)):
            return NOBODY
        holders = {term: self._holders.get(term, []) for term in _terms_of(new)}
        weights = mirror.rarity(np.array([len(some) for some in holders.values()]), total)
        shares = np.zeros(total, np.float32)
        for some, weight in zip(holders.values(), weights / max(weights.sum(), 1e-9), strict=True):
            shares[some] += weight
        shares[[at for term in new.hints for at in self._holders.get(term, ())]] += _HINTED
        pairs = zip(self._samples, shares.tolist(), strict=True)
        best = mirror.best(np.array([_likeness(new, *pair) for pair in pairs]), limit, 0)
        counts = Counter({term: len(some) for term, some in holders.items()})
        return Neighbours({self._keys[at]: self._samples[at] for at in best}, counts, total)


def _terms_of(sample: Sample) -> list[str]:
    found = list(terms.split(sample.text))
    telling = [term for term in found if term.kind != "stop"] or found
    return list(dict.fromkeys(term.text for term in telling))[:_MOST_TERMS]


def _likeness(new: Sample, other: Sample, share: float) -> float:
    if new.sentence is None or other.sentence is None:
        return 3 * share
    return share + 2 * float(new.sentence @ other.sentence)
