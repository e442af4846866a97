"""Embeddings from a server that speaks OpenAI's protocol."""

from collections.abc import Sequence

import httpx2
import numpy as np

from forelore.errors import UnavailableError
from forelore.models.embedder import Embedding, Floats, space_id, unit
from forelore.settings import Settings

TIMEOUT = 10.0


class EndpointEmbedder:
    batch_size = 32

    def __init__(self, model: str, settings: Settings) -> None:
        version = settings.get("EMBED_SPACE")
        if not version:
            # A server can change the weights behind a name, and nothing in its replies tells.
            raise UnavailableError("an embeddings endpoint needs FORELORE_EMBED_SPACE, a version")
        self._model = model
        self._url = settings.get("EMBED_URL").rstrip("/").removesuffix("/embeddings")
        self._prefixes = settings.get("EMBED_QUERY_PREFIX"), settings.get("EMBED_PASSAGE_PREFIX")
        key = settings.get("EMBED_API_KEY")
        if not (key.isascii() and key.isprintable()):
            raise UnavailableError("FORELORE_EMBED_API_KEY has characters that no key has")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._client = httpx2.Client(headers=headers, timeout=TIMEOUT)
        self.space = space_id("endpoint", model, version, self._prefixes[1])

    def embed(self, texts: Sequence[str], *, query: bool = False) -> list[Embedding]:
        prefix = self._prefixes[0 if query else 1]
        embeddings = []
        for at in range(0, len(texts), self.batch_size):
            vectors = self._request([prefix + text for text in texts[at : at + self.batch_size]])
            embeddings += [Embedding(vector, vectors[:0], []) for vector in vectors]
        return embeddings

    def _request(self, texts: list[str]) -> Floats:
        # Messages leave out the URL and the reply, which may hold a key or stored text.
        try:
            body = {"model": self._model, "input": texts, "encoding_format": "float"}
            reply = self._client.post(f"{self._url}/embeddings", json=body)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = type(error).__name__
            raise UnavailableError(f"the embeddings endpoint is unreachable ({cause})") from error
        if not reply.is_success:
            raise UnavailableError(f"the embeddings endpoint answered {reply.status_code}")
        try:
            items = sorted(reply.json()["data"], key=lambda item: item.get("index", 0))
            vectors = np.array([item["embedding"] for item in items], np.float32)
        except (ValueError, KeyError, TypeError, AttributeError):
            vectors = np.empty(0, np.float32)
        whole = vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size > 0
        if not (whole and np.isfinite(vectors).all()):
            raise UnavailableError("the embeddings endpoint did not return one vector per text")
        return unit(vectors)

    def close(self) -> None:
        self._client.close()
