"""One query against the passages that a view sees: roughly for all, then closely for a few."""

from typing import Literal, NamedTuple

import numpy as np

from forelore.models.embedder import Embedding, Floats, unit
from forelore.search import mirror, passages, vectors
from forelore.search.dates import DAY
from forelore.search.mirror import Flags, Mirror, Rows
from forelore.search.question import Question
from forelore.store import search_index
from forelore.store.database import Database
from forelore.text import on_the_wall

Mode = Literal["words", "sentences", "text"]
"""What can be compared: vectors of words, only vectors of whole texts, or only terms."""

# The usual likeness of a word to a passage that has it, and to one that has nothing like it.
HELD, ABSENT = 0.8, 0.2
_RESCORED = 9


class Matches(NamedTuple):
    """A column, or an item, for each passage."""

    words: Floats
    """For each query word, its likeness to the closest word in the passage."""
    held: Floats
    cosine: Floats


class Salience(NamedTuple):
    """How near words are to the meaning of whole texts."""

    in_query: Floats
    """For each query word."""
    in_passage: Floats
    """For each query word and passage."""


class Matcher:
    def __init__(
        self,
        db: Database,
        index: Mirror,
        visible: Flags,
        query: Question,
        embedding: Embedding | None,
    ) -> None:
        self.db, self.index, self.visible, self.query = db, index, visible, query
        holders = index.holding(db, [word.text for word in query.words], visible)
        if (index["traits"] & passages.HAS_OWN_STEMS).any():
            for at, word in enumerate(query.words):
                forms = index.holding(db, query.stems(word), visible)
                holders[at] = np.unique(np.concatenate([holders[at], *forms]))
        # Where nothing has a compound or a pair of characters, its parts stand for it.
        kept = [
            i
            for i, word in enumerate(query.words)
            if len(holders[i]) or word.kind not in ("compound", "pair")
        ]
        self.words = [query.words[i] for i in kept]
        self.holders = [holders[i] for i in kept]
        self.total = int(np.count_nonzero(visible))
        rarity = mirror.rarity(np.array([len(rows) for rows in self.holders]), self.total)
        minor = np.array([query.is_minor(i) for i in kept])
        self.telling = ~minor | minor.all()
        rarity[~self.telling] *= 0.5
        self.weights: Floats = rarity / max(float(rarity.sum()), 1e-9)
        self._held = np.zeros(index.size, np.uint64)
        for i, rows in enumerate(self.holders):
            self._held[rows] |= np.uint64(1 << i)
        self.mode: Mode = "text"
        if embedding is not None:
            self.mode = "words" if len(embedding.tokens) else "sentences"
            self.sentence = embedding.sentence
            self.vectors = vectors.pool(embedding, self.words)
            self.vectors[[word.kind in ("compound", "pair") for word in self.words]] = 0

    def likeliest(self, limit: int) -> Rows:
        """Candidates from the whole view, by shared terms, signs, subject and date."""
        rough = np.zeros(self.index.size, np.float32)
        for rows, weight in zip(self.holders, self.weights, strict=True):
            rough[rows] += 0.4 * weight
        if self.query.subjects:
            rough += np.float32(0.06) * self.about(slice(None))
        if self.query.periods:
            rough += np.float32(0.25) * self.in_period(slice(None))
        if self.mode == "text":
            # Of passages with the same terms, a short one is more about them.
            rough /= 1 + self.index["length"] * np.float32(0.002)
            return mirror.best(rough * self.visible, limit, 0)
        # Rare words say more about what is wanted than the sentence vector gives them credit for.
        probe = unit(self.sentence + 1.5 * unit(self.weights @ self.vectors))
        scores = rough + self.index.agreement(probe) * np.float32(1.4)
        scores[~self.visible] = -np.inf
        rows = mirror.best(scores, limit * _RESCORED)
        closer = vectors.against_signs(probe[None], self.index.signs(rows))[0]
        closer = np.where(self.index["embedded"][rows], closer, 1.5 * rough[rows])
        return rows[mirror.best(rough[rows] + closer, limit)]

    def held(self, rows: Rows) -> Floats:
        shifts = np.arange(len(self.words), dtype=np.uint64)[:, None]
        return np.asarray((self._held[rows] >> shifts) & np.uint64(1), np.float32)

    def match(self, rows: Rows) -> Matches:
        """Passages that lack vectors get the values that their terms predict."""
        held = self.held(rows)
        words = ABSENT + (HELD - ABSENT) * held
        cosine = np.asarray(0.05 + 0.6 * (self.weights @ held), np.float32)
        matches = Matches(words, held, cosine)
        if self.mode != "text":
            self._compare_vectors(rows, matches)
        return matches

    def salience(self, rows: Rows) -> Salience:
        in_passage = np.zeros((len(self.words), len(rows)), np.float32)
        if self.mode != "words":
            return Salience(np.zeros(len(self.words), np.float32), in_passage)
        ids = self.index["id"][rows]
        found = search_index.whole_vectors(self.db, self.index.space, set(ids.tolist()))
        for id_, _, values, kind in found:
            sentence = np.frombuffer(values, kind).astype(np.float32)
            in_passage[:, ids == id_] = (self.vectors @ sentence)[:, None]
        return Salience(self.vectors @ self.sentence, in_passage)

    def about(self, rows: Rows | slice) -> Flags:
        subjects = self.index["subject"][rows]
        found = np.zeros(len(subjects), bool)
        for code in self.query.subjects:
            found |= subjects == code
        return found

    def in_period(self, rows: Rows | slice) -> Floats:
        """1 within a named time, fading outside it: slowly after, as events are told later."""
        moments = self.index["valid_from"][rows]
        if not (self.query.periods and len(moments)):
            return np.zeros(len(moments), np.float32)
        days = (on_the_wall(moments, self.query.utc_offset) // DAY).astype(np.int32)
        first = int(days.min())
        noon = np.arange(first, int(days.max()) + 1) + 0.5
        by_day = np.zeros(len(noon), np.float32)
        for start, end, weight in self.query.periods:
            outside = np.maximum((noon - end / DAY) / 7, (start / DAY - noon) / 2)
            by_day = np.maximum(
                by_day, weight * np.where(outside > 0, 0.85 * np.exp(-abs(outside)), 1)
            )
        return np.asarray(by_day[days - first], np.float32)

    def _compare_vectors(self, rows: Rows, matches: Matches) -> None:
        place = {id_: i for i, id_ in enumerate(self.index["id"][rows].tolist())}
        sentence = self.sentence.astype("<f2").tobytes()
        found = search_index.vectors(self.db, self.index.space, place, sentence)
        if self.mode == "words":
            found = [row for row in found if row[1]]
        if not found:
            return
        ids, signs, sentences = zip(*found, strict=True)
        at = np.array([place[id_] for id_ in ids])
        matches.cosine[at] = vectors.cosines(self.sentence, sentences)
        read = np.flatnonzero(self.vectors.any(axis=1))
        if not len(read):
            return
        width = vectors.sign_bytes(len(self.sentence))
        counts = np.array([len(packed) // width for packed in signs])
        starts = np.cumsum(counts) - counts
        packed = np.frombuffer(b"".join(signs), np.uint8).reshape(-1, width)
        likeness = vectors.against_signs(self.vectors[read], packed)
        closest = np.maximum.reduceat(likeness, starts, axis=1)
        cells = np.ix_(read, at)
        # A keyword or a word past the model's reach is held, though it has no vector.
        matches.words[cells] = np.maximum(closest, 0.5 * matches.held[cells])
