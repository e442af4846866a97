"""Embeddings from a server that speaks OpenAI's protocol.

Servers differ in how many texts they take at once and in how long one may be, and none says so
ahead. So a batch that is refused is halved, until it passes or one text is to blame.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from forelore.errors import UnavailableError
from forelore.models.embedder import Embedding, Floats, space_id, unit
from forelore.models.pace import is_bulk
from forelore.models.posting import NoReplyError, Persistence, Poster
from forelore.settings import Settings

# Someone waits for a recall or a write, and both can do without a vector.
_BRIEF = Persistence(seconds=10, tries=2, longest_wait=1)
_PATIENT = Persistence(seconds=180, tries=9, longest_wait=90)
_MOST_BYTES = 50_000_000
_OF_THE_INPUT = (400, 413, 422, 500)
_TOO_LONG = re.compile(r"too (?:long|large|many tokens)|length|\btokens\b", re.IGNORECASE)
_SHORTEST_CUT = 64


class _RefusedError(UnavailableError):
    """Other texts, or fewer, might pass."""

    def __init__(self, fault: str, *, is_too_long: bool = False) -> None:
        super().__init__(f"the embeddings endpoint {fault}")
        self.is_too_long = is_too_long


class EndpointEmbedder:
    def __init__(self, model: str, settings: Settings) -> None:
        version = settings.get("EMBED_SPACE")
        if not version:
            # A server can change the weights behind a name, and nothing in its replies tells.
            raise UnavailableError("an embeddings endpoint needs FORELORE_EMBED_SPACE, a version")
        self._fields = {"model": model, "encoding_format": "float"}
        self._prefixes = settings.get("EMBED_QUERY_PREFIX"), settings.get("EMBED_PASSAGE_PREFIX")
        key = settings.get("EMBED_API_KEY").strip()
        if not (key.isascii() and key.isprintable()):
            raise UnavailableError("FORELORE_EMBED_API_KEY has characters that no key has")
        base, mark, query = settings.get("EMBED_URL").strip().partition("?")
        if not base.lower().startswith(("http://", "https://")):
            raise UnavailableError("FORELORE_EMBED_URL must start with http:// or https://")
        url = f"{base.rstrip('/').removesuffix('/embeddings')}/embeddings{mark}{query}"
        try:
            self._poster = Poster(
                url, {"Authorization": f"Bearer {key}"} if key else {}, _MOST_BYTES
            )
        except NoReplyError as error:
            raise UnavailableError(f"the embeddings endpoint {error}") from None
        self.space = space_id("endpoint", model, version, self._prefixes[1])
        self.batch_size = 32
        self._objections = 0
        """How often a single text was to blame."""

    def embed(self, texts: Sequence[str], *, query: bool = False) -> list[Embedding]:
        prefix = self._prefixes[0 if query else 1]
        vectors = self._batched([prefix + text for text in texts])
        return [Embedding(one, one[None][:0], [], bool(one.any())) for one in vectors]

    def close(self) -> None:
        self._poster.close()

    def _batched(self, texts: list[str], blank: Floats | None = None) -> list[Floats]:
        """`blank` stands for a text that is refused. It is known once the server has taken one."""
        vectors: list[Floats] = []
        while batch := texts[len(vectors) : len(vectors) + self.batch_size]:
            try:
                vectors += list(self._request(batch))
            except _RefusedError as refusal:
                # If it refuses this too, the settings are at fault and halving is of no use.
                blank = np.zeros_like(self._request(["probe"])[0]) if blank is None else blank
                vectors += self._halved(batch, blank, refusal)
        if len({len(one) for one in vectors}) > 1:
            raise UnavailableError("the embeddings endpoint returned vectors of several lengths")
        return vectors

    def _halved(self, batch: list[str], blank: Floats, refusal: _RefusedError) -> list[Floats]:
        if len(batch) == 1:
            self._objections += 1
            # Its start is embedded, as a local model would do.
            can_cut = refusal.is_too_long and len(batch[0]) >= 2 * _SHORTEST_CUT
            return self._batched([batch[0][: len(batch[0]) // 2]], blank) if can_cut else [blank]
        half, objections = (len(batch) + 1) // 2, self._objections
        vectors = self._batched(batch[:half], blank) + self._batched(batch[half:], blank)
        if objections == self._objections:
            self.batch_size = min(self.batch_size, half)
        return vectors

    def _request(self, texts: list[str]) -> Floats:
        # Messages leave out the URL and the reply, which may hold a key or stored text.
        body = self._fields | {"input": texts}
        try:
            reply = self._poster.post(body, _PATIENT if is_bulk() else _BRIEF)
        except NoReplyError as error:
            raise UnavailableError(f"the embeddings endpoint {error}") from None
        if reply.status == 200:
            return _vectors_in(reply.value, len(texts))
        if reply.status not in _OF_THE_INPUT or reply.is_key_refused or reply.is_unpaid:
            raise UnavailableError(f"the embeddings endpoint {reply.fault}")
        if "encoding_format" in body and "encoding_format" in reply.complaint:
            self._fields = {"model": self._fields["model"]}  # Floats are the default.
            return self._request(texts)
        is_too_long = reply.status == 413 or bool(_TOO_LONG.search(reply.complaint))
        raise _RefusedError(reply.fault, is_too_long=is_too_long)


def _vectors_in(reply: Any, count: int) -> Floats:
    try:
        # Google leaves out an index of 0.
        items = sorted(reply["data"], key=lambda item: item.get("index") or 0)
        vectors = np.array([item["embedding"] for item in items], np.float32)
    except (ValueError, KeyError, TypeError, AttributeError):
        vectors = np.empty(0, np.float32)
    is_whole = vectors.ndim == 2 and len(vectors) == count and vectors.size > 0
    if not (is_whole and np.isfinite(vectors).all()):
        raise _RefusedError("did not return one vector per text")
    return unit(vectors)
