"""Finding a model's files: in a folder, in the Hugging Face cache, or by downloading them."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from forelore.errors import UnavailableError

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LOCAL = "local:"

# The default's own repository has no quantised file that suits every processor.
_DEFAULT_COPY = "Xenova/all-MiniLM-L6-v2"
_GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_OPTIONAL = ("1_Pooling/config.json", "config_sentence_transformers.json")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class ModelFiles(NamedTuple):
    folder: Path
    graph: Path

    def config(self, name: str) -> dict[str, Any]:
        path = self.folder / name
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}

    def fingerprint(self) -> str:
        """Tells models apart by content. It samples the weights, as every start-up pays for it."""
        size = self.graph.stat().st_size
        digest = hashlib.sha256(b"%d" % size + (self.folder / "tokenizer.json").read_bytes())
        with self.graph.open("rb") as file:
            for offset in range(0, size, max(size // 256, 4096)):
                file.seek(offset)
                digest.update(file.read(4096))
        return digest.hexdigest()


def find(name: str, revision: str = "") -> ModelFiles | None:
    """The files if they are on this machine. Nothing here touches the network."""
    name = name.removeprefix(LOCAL)
    if not _HUB_NAME.fullmatch(name):
        return _in_folder(Path(name).expanduser()) if _is_folder(name) else None
    cached = _hub_cache() / f"models--{_repository(name).replace('/', '--')}"
    reference = cached / "refs" / (revision or "main")
    commit = reference.read_text(encoding="utf-8").strip() if reference.is_file() else revision
    return _in_folder(cached / "snapshots" / commit) if commit else None


def why_not_downloadable(name: str) -> str:
    bare = name.removeprefix(LOCAL)
    if _is_folder(bare):
        return f"{bare} does not hold tokenizer.json and model.onnx"
    if not _HUB_NAME.fullmatch(bare):
        return f"{bare!r} is neither a hub name (owner/model) nor an absolute path"
    if name != bare:
        return f"{bare} is not on this machine, and '{LOCAL}' forbids a download"
    return ""


def download(name: str, revision: str = "") -> ModelFiles:
    """Fetch into the standard cache. The hub's client shows progress on standard error."""
    from huggingface_hub import constants, hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, RepositoryNotFoundError

    constants.HF_HUB_DISABLE_TELEMETRY = True  # A program may have imported it before Forelore.
    token: bool | None = False

    def get(file: str) -> None:
        hf_hub_download(_repository(name), file, revision=revision or None, token=token)

    def fetch(file: str) -> bool:
        try:
            get(file)
        except EntryNotFoundError:
            return False
        return True

    try:
        try:
            get("tokenizer.json")
        except RepositoryNotFoundError:
            if name == DEFAULT_MODEL:
                raise
            token = None  # Only a private or gated model is worth the user's own.
            get("tokenizer.json")
        # The graph comes last, since its presence is what marks a download as complete.
        for file in _OPTIONAL if _repository(name) != _DEFAULT_COPY else ():
            fetch(file)
        any(fetch(graph) for graph in _GRAPHS)
    except Exception as error:  # The client's errors have no common base.
        raise UnavailableError(
            f"{name} could not be downloaded ({type(error).__name__})"
        ) from error
    if files := find(name, revision):
        return files
    raise UnavailableError(f"no ONNX file of {name} could be downloaded")


def _is_folder(name: str) -> bool:
    # A relative path would let the working directory choose the model.
    return Path(name).expanduser().is_absolute()


def _in_folder(folder: Path) -> ModelFiles | None:
    graph = next((folder / name for name in _GRAPHS if (folder / name).is_file()), None)
    return ModelFiles(folder, graph) if graph and (folder / "tokenizer.json").is_file() else None


def _repository(name: str) -> str:
    return _DEFAULT_COPY if name == DEFAULT_MODEL else name


def _hub_cache() -> Path:
    """Where `huggingface_hub` keeps files. Importing it to ask would take 0.2 s."""
    get = os.environ.get
    home = get("HF_HOME") or Path(get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    cache = get("HF_HUB_CACHE") or get("HUGGINGFACE_HUB_CACHE") or Path(home, "hub")
    return Path(os.path.expandvars(cache)).expanduser()
