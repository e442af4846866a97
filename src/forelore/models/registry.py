"""The models that the settings name. One that cannot be had leaves a reason, not an error."""

import contextlib
import threading
import time
import zlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

from forelore import atomic, parts
from forelore.errors import UnavailableError
from forelore.models import files
from forelore.settings import Settings

if TYPE_CHECKING:
    from forelore.models.embedder import Embedder, Embedding
    from forelore.models.onnx import Reranker

Model = TypeVar("Model")

RETRY_SECONDS = 30
DOWNLOAD_RETRY_SECONDS = 600


class Slot(Generic[Model]):
    """Loads one model once. Other threads wait for a load, but never for a download."""

    def __init__(
        self,
        settings: Settings,
        name: str,
        revision: str,
        load: Callable[[files.ModelFiles], Model],
    ) -> None:
        self.name = name
        self.reason = ""
        self.model: Model | None = None
        self.is_stand_in = False
        """Whether the model is what was in the cache, for want of the one that is asked for."""
        self._revision = revision.strip()
        self._load = load
        self._failed = (
            settings.cache_dir
            / f"failed-download-{zlib.crc32(ascii((name, revision)).encode()):08x}"
        )
        self._loading = threading.Lock()
        self._downloading = threading.Lock()
        self._retry_at = 0.0

    def get(self, *, download: bool = True) -> Model | None:
        if not self.name or time.monotonic() < self._retry_at:
            return None
        if self.model is None or (download and self.is_stand_in):
            try:
                self._open(download)
            except UnavailableError as error:
                self.fail(str(error))
        return self.model

    def fail(self, reason: str) -> None:
        self.reason = reason
        self._retry_at = time.monotonic() + RETRY_SECONDS

    def retry_now(self) -> None:
        self._retry_at = 0.0
        with contextlib.suppress(OSError):
            self._failed.unlink()

    def _open(self, download: bool) -> None:
        if not parts.is_installed("onnxruntime"):
            raise UnavailableError(parts.why_missing("onnxruntime"))
        found = files.find(self.name, self._revision)
        earlier = None if found else files.stand_in(self.name, self._revision)
        try:
            if found is None and (reason := files.why_not_downloadable(self.name)):
                raise UnavailableError(reason)
            found = found or self._download(download)
        except UnavailableError:
            if not earlier:
                raise
        if usable := found or earlier:
            if not parts.loads("onnxruntime"):
                raise UnavailableError(parts.why_missing("onnxruntime"))
            with self._loading:
                self.model, self.reason, self.is_stand_in = self._load(usable), "", not found

    def _download(self, allowed: bool) -> files.ModelFiles | None:
        if not allowed or not self._downloading.acquire(blocking=False):
            busy = self._downloading.locked()
            self.reason = f"{self.name} is {'still downloading' if busy else 'not downloaded yet'}"
            return None
        try:
            self._refuse_after_failure()
            try:
                return files.download(self.name, self._revision)
            except UnavailableError:
                with contextlib.suppress(UnavailableError):
                    atomic.write(self._failed, b"", durable=False)
                raise
        finally:
            self._downloading.release()

    def _refuse_after_failure(self) -> None:
        """Without this, every command on an offline machine would wait for the network."""
        with contextlib.suppress(OSError):
            if abs(time.time() - self._failed.stat().st_mtime) < DOWNLOAD_RETRY_SECONDS:
                raise UnavailableError(
                    f"{self.name} could not be downloaded; 'forelore reindex' tries again"
                )


class Models:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        get = settings.get
        name = get("EMBED_MODEL", files.DEFAULT_MODEL).strip()
        self.embedding = Slot(settings, name, get("EMBED_REVISION"), self._load_embedder)
        self.reranking = Slot(settings, get("RERANK_MODEL"), get("RERANK_REVISION"), _load_reranker)
        self.remote = bool(name and get("EMBED_URL"))
        self.wait_for_download = True
        """Servers turn this off, and download in the background."""
        self.was_needed = False
        if not name:
            self.embedding.reason = "the embedding model is turned off"

    def embedder(self, *, download: bool | None = None) -> "Embedder | None":
        slot, self.was_needed = self.embedding, True
        if self.remote and slot.model is None:
            from forelore.models.endpoint import EndpointEmbedder

            try:
                slot.model = EndpointEmbedder(slot.name, self._settings)
            except UnavailableError as error:
                slot.fail(str(error))
        return slot.get(download=self.wait_for_download if download is None else download)

    def reranker(self) -> "Reranker | None":
        return self.reranking.get(download=self.wait_for_download)

    def embed(self, texts: Sequence[str], *, query: bool = False) -> "tuple[str, list[Embedding]]":
        """The space and the embeddings, or nothing and a reason in `embedding.reason`."""
        if embedder := self.embedder():
            try:
                embeddings = embedder.embed(texts, query=query)
            except UnavailableError as error:
                self.embedding.fail(str(error))
            else:
                if query and embeddings[0].is_refused:
                    self.embedding.reason = "the embeddings endpoint refused the query"
                    return "", []
                self.embedding.reason = ""
                # The width is part of the space, in case a server changes it unannounced.
                return f"{embedder.space}/{len(embeddings[0].sentence)}", embeddings
        return "", []

    def close(self) -> None:
        if close := getattr(self.embedding.model, "close", None):
            close()

    def _load_embedder(self, found: files.ModelFiles) -> "Embedder":
        from forelore.models.onnx import load_embedder

        get = self._settings.get
        return load_embedder(found, (get("EMBED_QUERY_PREFIX"), get("EMBED_PASSAGE_PREFIX")))


def _load_reranker(found: files.ModelFiles) -> "Reranker":
    from forelore.models.onnx import load_reranker

    return load_reranker(found)
