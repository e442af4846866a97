"""The vectors of a checkout's passages: making them, and comparing a query with them.

Pages, and commits that explain something, get theirs ahead, so that they are found in other words
too. A subject or a changelog's entry gets one when its terms first make it a candidate.
"""

import json
import os
import re
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from forelore import terms
from forelore.context import Context
from forelore.errors import BusyError, UnavailableError
from forelore.knowledge.cache import AMONG
from forelore.knowledge.candidates import Candidate, Finder, heading
from forelore.knowledge.passages import Passage
from forelore.knowledge.search import parts_of
from forelore.knowledge.views import View
from forelore.models.embedder import Embedding
from forelore.models.pace import in_bulk
from forelore.search import index, vectors
from forelore.search.matches import ABSENT, HELD
from forelore.store.search_index import Vectors

MOST_OF_PAGES, MOST_OF_COMMITS = 5_000, 1_000
"""How many passages get vectors ahead. Those past it get them as subjects do."""

_BATCH = 8
_NEAREST = 24
_LINKS = re.compile(r"\(\[[^\]\n]{0,60}\]\([^)\n]*\)\)|\]\([^)\s]*\)|https?://\S+")
_MARKUP = re.compile(r":\w+:(?=`)|[`*\[]|^[ \t]*\.\. [\w:-]+::", re.MULTILINE)


@in_bulk()
def backfill(
    ctx: Context,
    view: View,
    progress: index.Progress | None = None,
    *,
    threads: int | None = None,
    goes_on: Callable[[], object] = lambda: True,
) -> int:
    """Make the vectors that are made ahead, and say how many. Each batch is committed.

    `goes_on` is asked between batches. Without a model, nothing is made.
    """
    ahead = _ahead(view)
    space = index.current_space(ctx) if ahead else ""
    have = _stored(view, space, ahead, "bits")
    lacking = [number for number in ahead if number not in have] if space else []
    threads = 1 if index.models(ctx).remote else threads or min(os.cpu_count() or 1, 8)
    done = 0
    with ThreadPoolExecutor(threads) as pool:
        # The interpreter waits for a pool at exit, which a server's own thread must not cause.
        each = pool.map if threads > 1 else map
        for start in range(0, len(lacking), _BATCH * threads):
            if not goes_on() or index.models(ctx).embedding.reason:
                break
            some = view.passages(lacking[start : start + _BATCH * threads])
            shares = [some[at::threads] for at in range(threads)]
            for made in each(lambda share: _make(ctx, space, share), shares):
                _keep(view, space, made)
                done += len(made)
            if progress:
                progress(done, len(lacking))
    return done


class Comparison:
    """A query's vectors against those of a view's passages."""

    def __init__(self, ctx: Context, finder: Finder, space: str, query: Embedding) -> None:
        self._ctx, self._finder, self._space, self._sentence = ctx, finder, space, query.sentence
        self._words = vectors.pool(query, finder.words)
        self._words[[word.kind in ("compound", "pair") for word in finder.words]] = 0
        self._is_read = self._words.any(axis=1)
        self._weights = np.array(finder.weights, np.float32)
        # The words that the question's meaning leans on, which an answer can least do without.
        salience = np.where(self._is_read, self._words @ query.sentence, 0.5)
        leaning = np.maximum(salience, 0.05) ** 2 * self._weights
        self._leaning = leaning / leaning.sum()
        self._ahead = ahead = set(_ahead(finder.view))
        self._bits = _stored(finder.view, space, ahead, "bits")
        self.awaiting = len(ahead) - len(self._bits)
        """The passages that are to get a vector ahead, and have none yet."""

    def nearest(self, limit: int) -> list[int]:
        """With those that lack a vector, if they are as few as an edit leaves."""
        if self._finder.query.only_time:
            return []
        allowed = self._finder.allowed.values()
        reached = [one for one in sorted(self._ahead) if any(one in some for some in allowed)]
        new = [one for one in reached if one not in self._bits] if self.awaiting <= _NEAREST else []
        if not (numbers := [one for one in reached if one in self._bits]):
            return new
        packed = np.frombuffer(b"".join(self._bits[one][0] for one in numbers), np.uint8)
        rough = vectors.against_signs(self._sentence[None], packed.reshape(len(numbers), -1))[0]
        best = np.argsort(-rough, kind="stable")[: max(limit, _NEAREST)]
        return [numbers[at] for at in best] + new

    def add_signals(self, candidates: Sequence[Candidate], seconds: float) -> None:
        """The vectors that they lack are made, likeliest first, for up to about `seconds`."""
        view, space, deadline = self._finder.view, self._space, time.monotonic() + seconds
        found = _stored(view, space, [one.passage.number for one in candidates], "sentence, words")
        by_text = sorted(candidates, key=lambda one: -sum(parts_of(one, "text").values()))
        lacking = [one.passage for one in by_text if one.passage.number not in found]
        if self.awaiting <= _NEAREST:
            rest = self._ahead.difference(self._bits, (one.number for one in lacking))
            lacking += view.passages(sorted(rest))
        step = 32 if index.models(self._ctx).remote else 1
        made: dict[int, Vectors] = {}
        for start in range(0, len(lacking), step):
            if time.monotonic() < deadline:
                made |= _make(self._ctx, space, lacking[start : start + step])
        with suppress(BusyError, UnavailableError):
            _keep(view, space, made)
        self.awaiting -= len(self._ahead.intersection(made))
        found |= {number: (one.sentence, one.words) for number, one in made.items()}
        for one in candidates:
            one.signals.update(self._signals(one, *found.get(one.passage.number, (b"", b""))))

    def _signals(self, candidate: Candidate, sentence: bytes, signs: bytes) -> dict[str, float]:
        """One that has no vectors gets the values that its terms predict."""
        own, held = candidate.signals, np.array(candidate.held, np.float32)
        likeness = ABSENT + (HELD - ABSENT) * held
        in_head = ABSENT + (HELD - ABSENT) * own["title"]
        cosine = 0.1 + 0.4 * own["terms"]
        if sentence:
            cosine = float(vectors.cosines(self._sentence, [sentence])[0])
        if signs:
            width = vectors.sign_bytes(len(self._sentence))
            packed = np.frombuffer(signs, np.uint8).reshape(-1, width)
            each = vectors.against_signs(self._words, packed)
            # A word past the model's reach is held, though it has no vector.
            likeness = np.where(self._is_read, np.maximum(each.max(axis=1), held / 2), likeness)
            head = sum(t.kind == "word" for t in terms.split(_plain(heading(candidate.passage))))
            in_head = float(self._leaning @ each[:, : max(head, 1)].max(axis=1))
        return {
            "words": float(self._leaning @ likeness),
            "all_words": float(self._weights @ likeness),
            "heading": in_head,
            "meaning": cosine,
            # The vector of a few words says little; that of a paragraph says what it is about.
            "gist": cosine * min(float(np.expm1(own["bulk"])) / 30, 1),
        }


def _ahead(view: View) -> list[int]:
    """Decision records first, and of the other pages the short before the long."""
    pages = [page for page in view.pages.values() if page.kind != "changelog"]
    pages.sort(key=lambda page: (page.kind == "document", len(page.numbers)))
    sql = "SELECT number FROM passages WHERE why <> '' ORDER BY time DESC"
    explaining = [number for (number,) in view.cache.rows(sql) if number in view.numbers]
    of_pages = [number for page in pages for number in page.numbers]
    return list(dict.fromkeys(of_pages[:MOST_OF_PAGES] + explaining[:MOST_OF_COMMITS]))


def _stored(
    view: View, space: str, numbers: Iterable[int], columns: str
) -> dict[int, tuple[bytes, ...]]:
    sql = f"SELECT passage, {columns} FROM vectors WHERE space = ? AND passage {AMONG}"
    return {row[0]: row[1:] for row in view.cache.rows(sql, space, json.dumps(list(numbers)))}


def _make(ctx: Context, space: str, passages: Sequence[Passage]) -> dict[int, Vectors]:
    made_in, made, _ = index.embed_texts(ctx, [_embedded_text(one) for one in passages])
    pairs = zip(passages, made, strict=True) if made_in == space else ()
    return {passage.number: one for passage, one in pairs if one}


def _keep(view: View, space: str, made: dict[int, Vectors]) -> None:
    """A passage may have been erased while its vector was being made."""
    if made:
        sql = "INSERT OR REPLACE INTO vectors SELECT number, ?, ?, ?, ? FROM passages"
        with view.cache.writing():
            for number, one in made.items():
                view.cache.rows(f"{sql} WHERE number = ?", space, *one, number)


def _embedded_text(passage: Passage) -> str:
    """It opens with the passage's `heading`."""
    title = "" if passage.version else _plain(passage.title)
    return f"{title}\n{_plain(passage.text)}".strip() or passage.text


def _plain(text: str) -> str:
    """Addresses and markup would use up the tokens that the model reads."""
    return " ".join(_MARKUP.sub("", _LINKS.sub("", text)).split())
