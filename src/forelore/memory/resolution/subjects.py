"""How likely each of a new note's neighbours is to be the note that it bears on.

Whether it contradicts that note is for the caller's model to say. docs/benchmarks.md says why no
second local model is asked.
"""

import functools
import json
import math
from importlib import resources
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np

from forelore import terms
from forelore.memory.resolution.alternatives import alternatives_to, names_in
from forelore.memory.resolution.words import lexicon
from forelore.models.embedder import Floats
from forelore.search import vectors
from forelore.search.neighbours import Neighbours, Sample

Mode = Literal["words", "sentences", "text"]
"""What both have: vectors of words, only one of the whole text, or only terms."""

WEIGHTS_FILE = "subject_weights.json"

# A store is taken to hold so many notes besides its own, so that few notes make no word common,
# nor any likeness remarkable.
_UNSEEN = 300
_USUAL_COSINE = 0.28
_RIVALS = 2
"""Past so many of the nearest, neighbours only show what likeness is usual here."""


class Clues(NamedTuple):
    mode: Mode
    values: dict[str, float]


def margins(new: Sample, near: Neighbours) -> list[float]:
    """For each neighbour, by how much its log odds exceed those at which it is named."""
    return [
        sum(weight * one.values[name] for name, weight in _weights()[one.mode].items())
        for one in clues(new, near)
    ]


def clues(new: Sample, near: Neighbours) -> list[Clues]:
    def rarity(term: str) -> float:
        return math.log((near.total + _UNSEEN) / (near.holders[term] + 1))

    words, own = _words(new.text), terms.content_terms(new.text)
    weights, whole = np.array([rarity(word) for word in words]), sum(map(rarity, own)) or 1
    reports_change = bool(lexicon().changes.search(new.text))
    names = names_in(new.text)
    others = list(near.samples.values())
    cosines = [_cosine(new, other) for other in others]
    ranked = sorted((one for one in cosines if one is not None), reverse=True)
    usual = max(_usual(ranked), _USUAL_COSINE)
    held = [terms.content_terms(other.text) for other in others]
    shares = [sum(map(rarity, own & theirs)) / whole for theirs in held]
    usual_share = _usual(sorted(shares, reverse=True))
    found = []
    for other, cosine, theirs, share in zip(others, cosines, held, shares, strict=True):
        their_words = _words(other.text)
        mode: Mode = "text"
        values = {
            "bias": 1.0,
            "change": float(reports_change),
            "shared": share**0.5,
            "shared_behind": max(shares) - share,
            "shared_usually": usual_share,
            "rarest": max(map(rarity, own & theirs), default=0.0),
            "covered": len(own & theirs) / max(len(theirs), 1),
            "alternative": float(_offers_alternative(names, other.text)),
            # Long notes share a rare word by chance.
            "length": math.log1p(len(their_words)),
            "own_length": math.log1p(len(words)),
            # A note tends to open with its subject.
            "opening": float(bool(own.intersection(their_words[:1]))),
        }
        if cosine is not None:
            mode = "sentences"
            values["meaning"], values["meaning_behind"] = cosine - usual, ranked[0] - cosine
            values["meaning_ahead"] = max(cosine - max([*ranked[1:2], usual]), 0)
        if (alike := _likeness(new, len(words), other, len(their_words))) is not None:
            mode, nearest = "words", alike.max(axis=1)
            values["near_rare"] = float(np.sort(nearest * weights)[-2:].sum())
            values["nearest_word"] = float(nearest.max())
            values["near_covered"] = float(alike.max(axis=0).sum()) / len(their_words)
        found.append(Clues(mode, values))
    return found


def _offers_alternative(names: set[str], other: str) -> bool:
    theirs = names_in(other) if names else names
    return not theirs.isdisjoint(alternatives_to(names - theirs))


def _usual(ranked: list[float]) -> float:
    return fmean(ranked[_RIVALS:10] or [0.0])


def _words(text: str) -> list[str]:
    return [term.text for term in vectors.words_of(text)]


def _cosine(one: Sample, other: Sample) -> float | None:
    if one.sentence is None or other.sentence is None:
        return None
    return float(one.sentence @ other.sentence)


def _likeness(one: Sample, count: int, other: Sample, their_count: int) -> Floats | None:
    """Of each word to each of the other's, unless the model has not read them all."""
    if one.sentence is None or not (one.words and other.words):
        return None
    width = vectors.sign_bytes(len(one.sentence)) // 8
    ours, theirs = (np.frombuffer(s.words, np.uint64).reshape(-1, width) for s in (one, other))
    if (len(ours), len(theirs)) != (count, their_count):
        return None
    differing = np.bitwise_count(ours[:, None] ^ theirs).sum(axis=2)
    return np.asarray(1 - differing * (2 / len(one.sentence)), np.float32)


@functools.cache
def _weights() -> dict[Mode, dict[str, float]]:
    text = resources.files(__package__).joinpath(WEIGHTS_FILE).read_text(encoding="utf-8")
    found: dict[Mode, dict[str, float]] = json.loads(text)
    return found
