"""Sentence embedders and cross-encoders on ONNX Runtime."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from forelore.errors import UnavailableError
from forelore.models.embedder import Embedding, Floats, space_id, unit
from forelore.models.files import ModelFiles

# For Windows, and for a program that had loaded it before Forelore.
onnxruntime.disable_telemetry_events()

MAX_TOKENS = 384

_NOT_LATIN = re.compile(r"[^\W\x00-\u036f\u1e00-\u1eff]")


class _Network:
    def __init__(self, files: ModelFiles) -> None:
        options = onnxruntime.SessionOptions()
        # Texts are short, so threads gain little on one; bulk work runs several at once instead.
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(
            str(files.graph), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(str(files.folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._tokenizer.no_padding()

    def run(self, text: str, pair: str | None = None) -> tuple[Any, Floats]:
        """One text or pair at a time: a quantised model's output depends on the whole batch."""
        encoded = self._tokenizer.encode(text, pair)
        given = {
            "input_ids": encoded.ids,
            "attention_mask": encoded.attention_mask,
            "token_type_ids": encoded.type_ids,
        }
        feed = {name: np.array([given[name]], np.int64) for name in self._inputs}
        try:
            return encoded, self._session.run(None, feed)[0][0]
        except Exception as error:  # The runtime's errors have no common base.
            raise UnavailableError(f"the model failed to run ({type(error).__name__})") from error


class OnnxEmbedder:
    batch_size = 1

    def __init__(self, files: ModelFiles, prefixes: tuple[str, str]) -> None:
        prompts = files.config("config_sentence_transformers.json").get("prompts") or {}
        self._query_prefix = prefixes[0] or prompts.get("query", "")
        self._passage_prefix = prefixes[1] or prompts.get("document") or prompts.get("passage", "")
        self._first_token = bool(
            files.config("1_Pooling/config.json").get("pooling_mode_cls_token")
        )
        self._network = _Network(files)
        self.space = space_id(files.fingerprint(), self._first_token, self._passage_prefix)
        # An English model spells other scripts out, and then finds all such texts alike.
        self._latin_only = len(self._network.run("пользователь")[0].ids) > 9
        if len(self._one("probe", "").sentence) < 2:
            raise ValueError("its output is not a vector")

    def embed(self, texts: Sequence[str], *, query: bool = False) -> list[Embedding]:
        prefix = self._query_prefix if query else self._passage_prefix
        return [self._one(text, prefix) for text in texts]

    def _one(self, text: str, prefix: str) -> Embedding:
        encoded, output = self._network.run(prefix + text)
        if output.ndim == 1:
            return Embedding(unit(output), np.empty((0, len(output)), np.float32), [])
        sentence = output[0] if self._first_token else output.mean(axis=0)
        skip = len(prefix)
        spans = [(max(start - skip, 0), end - skip) for start, end in encoded.offsets]
        kept = [i for i, (start, end) in enumerate(spans) if end > start]
        readable = True
        if self._latin_only and not text.isascii():
            kept = [i for i in kept if not _NOT_LATIN.search(text, *spans[i])]
            readable = len(_NOT_LATIN.findall(text)) * 2 < sum(map(str.isalpha, text)) + 1
        return Embedding(unit(sentence), unit(output[kept]), [spans[i] for i in kept], readable)


class Reranker:
    def __init__(self, files: ModelFiles) -> None:
        self._network = _Network(files)
        if self._network.run("probe", "probe")[1].shape not in ((1,), (2,)):
            raise ValueError("its output is not a relevance score")

    def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        logits = (self._network.run(query, text)[1] for text in texts)
        return [float(row[-1] - row[:-1].sum()) for row in logits]


@functools.lru_cache(maxsize=2)
def load_embedder(files: ModelFiles, prefixes: tuple[str, str] = ("", "")) -> OnnxEmbedder:
    """Stores in one process share the loaded model."""
    try:
        return OnnxEmbedder(files, prefixes)
    except Exception as error:  # Both libraries raise plain `Exception`.
        raise _unusable(files, error) from error


@functools.lru_cache(maxsize=1)
def load_reranker(files: ModelFiles) -> Reranker:
    try:
        return Reranker(files)
    except Exception as error:
        raise _unusable(files, error) from error


def _unusable(files: ModelFiles, error: Exception) -> UnavailableError:
    return UnavailableError(f"{files.graph} cannot be used: {' '.join(str(error).split())[:160]}")
