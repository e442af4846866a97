"""Embeddings in the form that is stored: one sentence vector, and the signs of each word's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forelore import terms
from forelore.models.embedder import Embedding, Floats, unit
from forelore.store.search_index import Vectors

# The mean size of a unit vector's coordinates is about this, over the root of their number.
_MEAN_COORDINATE = 0.8


def words_of(text: str) -> list[terms.Term]:
    """Those that get a vector."""
    found = list(terms.split(text))
    return [term for term in found if term.kind in ("word", "character")] or found


def encode(text: str, embedding: Embedding) -> Vectors:
    vectors = pool(embedding, words_of(text))
    return Vectors(
        signs(embedding.sentence).tobytes(),
        embedding.sentence.astype("<f2").tobytes(),
        signs(vectors[vectors.any(axis=1)]).tobytes(),
    )


def pool(embedding: Embedding, words: Sequence[terms.Term]) -> Floats:
    """One vector for each word, from its tokens; zeros where the model has not read it."""
    starts, ends = np.array(embedding.spans, np.int32).reshape(-1, 2).T
    # By running sums: for a product of matrices, BLAS would wake threads that then spin.
    sums = np.zeros((len(starts) + 1, embedding.tokens.shape[1]), np.float32)
    np.cumsum(embedding.tokens, axis=0, out=sums[1:])
    first = ends.searchsorted([word.start for word in words], "right")
    after = starts.searchsorted([word.end for word in words])
    return unit(sums[np.maximum(after, first)] - sums[first])


def signs(vectors: Floats) -> NDArray[np.uint8]:
    """One bit for each dimension, padded to whole 64-bit words."""
    width = vectors.shape[-1]
    bits = np.zeros((*vectors.shape[:-1], sign_bytes(width) * 8), bool)
    bits[..., :width] = vectors > 0
    return np.packbits(bits, axis=-1)


def sign_bytes(width: int) -> int:
    return -(-width // 64) * 8


def against_signs(vectors: Floats, packed: NDArray[np.uint8]) -> Floats:
    """Estimated cosines between unit vectors (rows) and vectors known by their signs (columns)."""
    width = vectors.shape[1]
    scaled = np.ascontiguousarray(vectors.T * (2 / _MEAN_COORDINATE / width**0.5), np.float32)
    products = np.empty((len(packed), len(vectors)), np.float32)
    # Small blocks stay in the processor's cache, and below the size at which BLAS starts threads.
    for at in range(0, len(packed), 128):
        bits = np.unpackbits(packed[at : at + 128], axis=1, count=width)
        np.matmul(bits.astype(np.float32), scaled, out=products[at : at + 128])
    products -= scaled.sum(axis=0) / 2
    return products.T


def cosines(sentence: Floats, stored: Sequence[Any]) -> Floats:
    """From stored vectors, unless the database has already multiplied them."""
    if not stored or not isinstance(stored[0], bytes):
        return np.array(stored, np.float32)
    matrix = np.frombuffer(b"".join(stored), "<f2").reshape(len(stored), -1)
    return np.asarray(np.einsum("ij,j->i", matrix.astype(np.float32), sentence), np.float32)
