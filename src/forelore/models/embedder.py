"""What every embedder offers."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Embedding(NamedTuple):
    """Unit vectors. An endpoint gives none for tokens, so its `tokens` has no rows."""

    sentence: Floats
    tokens: Floats
    spans: Sequence[tuple[int, int]]
    """Where each token stands in the text."""
    readable: bool = True
    """False if most of the text is in a script that the model does not know, or it was refused."""

    @property
    def is_refused(self) -> bool:
        """An endpoint would not take the text, so `sentence` is all zeros."""
        return not (self.readable or self.sentence.any())


class Embedder(Protocol):
    space: str
    """Vectors can be compared only if this is equal."""
    batch_size: int

    def embed(self, texts: Sequence[str], *, query: bool = False) -> list[Embedding]: ...


def space_id(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)
