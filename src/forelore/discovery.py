"""Finding operations from plain words."""

import functools
import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from forelore import terms
from forelore.catalog import OPERATIONS
from forelore.context import Context
from forelore.operation import Operation
from forelore.search.index import models

# A term counts for most in the name, and for least in the body of the documentation.
_NAME, _WORDS, _SUMMARY, _BODY = 3.0, 2.0, 1.2, 0.4
_MEANING = 2.0
_LEAST_COSINE = 0.3


def offered(ctx: Context) -> list[Operation]:
    """What an agent may run."""
    every = OPERATIONS.values()
    return [found for found in every if found.effect != "owner" and ctx.caller.may(found.effect)]


def discover(ctx: Context, task: str, among: Iterable[Operation] | None = None) -> list[Operation]:
    """The operations that fit a task, best first."""
    candidates = offered(ctx) if among is None else list(among)
    asked = terms.content_terms(task)
    holders = Counter(term for found in candidates for term in _weights(found).keys() & asked)
    rarity = {term: math.log1p(len(candidates) / count) for term, count in holders.items()}
    best = _NAME * sum(rarity.values()) or 1.0
    cosines = _cosines(ctx, task, candidates)
    scores = {}
    for found in candidates:
        shared = sum(weight * _weights(found).get(term, 0.0) for term, weight in rarity.items())
        cosine = cosines.get(found.name, 0.0)
        if shared or cosine > _LEAST_COSINE:
            name = terms.content_terms(found.name.replace("_", " "))
            whole_name = (
                0.1 * len(name & asked) / max(1, len(name)) + (task.strip() == found.name) * 9
            )
            scores[found] = shared / best + whole_name + _MEANING * cosine
    return sorted(scores, key=lambda found: -scores[found])


@functools.cache
def _weights(found: Operation) -> dict[str, float]:
    texts = {_BODY: found.call.__doc__ or "", _SUMMARY: found.summary, _WORDS: found.words}
    texts[_NAME] = found.name.replace("_", " ")
    return {term: weight for weight, text in texts.items() for term in terms.content_terms(text)}


def _cosines(ctx: Context, task: str, candidates: list[Operation]) -> dict[str, float]:
    loaded = models(ctx)
    if ctx.remote or loaded.remote or not loaded.embedder(download=False):
        return {}
    _, asked = loaded.embed([task[:1000]], query=True)
    known = ctx.once(_embedded)
    if not (asked and known):
        return {}
    return {found.name: float(asked[0].sentence @ known[found.name]) for found in candidates}


def _embedded(ctx: Context) -> dict[str, Any]:
    every = OPERATIONS.values()
    texts = [f"{found.name.replace('_', ' ')}: {found.summary} {found.words}" for found in every]
    _, vectors = models(ctx).embed(texts)
    return {found.name: vector.sentence for found, vector in zip(every, vectors, strict=False)}
