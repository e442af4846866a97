"""Finding a model's files: in a folder, in the Hugging Face cache, or by downloading them."""

import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from forelore import atomic
from forelore.errors import UnavailableError

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LOCAL = "local:"

# The default's own repository has no quantised file that suits every processor.
_DEFAULT_COPY = "Xenova/all-MiniLM-L6-v2"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
"""A commit of that copy, so that everyone has the weights that the ranking was fitted with."""
_DEFAULT_DIGESTS = {
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
}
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
    """The files if all of them are on this machine. Nothing here touches the network."""
    name = name.removeprefix(LOCAL)
    if not _HUB_NAME.fullmatch(name):
        return _in_folder(Path(name).expanduser()) if _is_folder(name) else None
    if _is_pinned(name, revision):
        found = _in_cache(name, DEFAULT_REVISION)
        is_whole = found and all((found.folder / file).is_file() for file in _DEFAULT_DIGESTS)
        return found if is_whole else None
    found = _in_cache(name, revision or "main")
    return found if found and all(_is_settled(found.folder, f) for f in _optional(name)) else None


def stand_in(name: str, revision: str = "") -> ModelFiles | None:
    """What an earlier release or another program has left in the cache: another revision of the
    default model, or files that are not known to be all. It serves until a download succeeds."""
    name = name.removeprefix(LOCAL)
    return _in_cache(name, revision or "main") if _HUB_NAME.fullmatch(name) else None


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
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True  # A program may have imported it before Forelore.
    try:
        if _is_pinned(name, revision):
            _fetch_default()
        else:
            _fetch(name, revision or "main")
    except Exception as error:  # The client's errors have no common base.
        raise UnavailableError(f"{name} could not be downloaded ({_cause(error)})") from error
    if files := find(name, revision):
        return files
    raise UnavailableError(f"no ONNX file of {name} could be downloaded")


def _fetch_default() -> None:
    for file, digest in _DEFAULT_DIGESTS.items():
        path = _get(DEFAULT_MODEL, file, DEFAULT_REVISION, token=False)
        if hashlib.sha256(path.read_bytes()).hexdigest() != digest:
            atomic.remove([path.resolve(), path])
            raise UnavailableError(
                f"{file} came with another checksum; a proxy may have changed it"
            )


def _fetch(name: str, revision: str) -> None:
    from huggingface_hub.errors import RepositoryNotFoundError

    try:
        _fetch_with(name, revision, token=False)
    except RepositoryNotFoundError:
        if _repository(name) == _DEFAULT_COPY:
            raise
        _fetch_with(name, revision, token=None)  # Only a private model is worth the user's own.


def _fetch_with(name: str, revision: str, token: bool | None) -> None:
    from huggingface_hub.errors import EntryNotFoundError

    # What is there is completed, since a later commit may have other weights.
    earlier = stand_in(name, revision)
    folder = earlier.folder if earlier else _get(name, "tokenizer.json", revision, token).parent

    def fetch(file: str) -> bool:
        """Of one commit, though a branch may move meanwhile. Only a 404 says that it is absent."""
        try:
            _get(name, file, folder.name, token)
        except EntryNotFoundError as error:  # Also raised when the hub cannot be asked.
            if _status(error) != 404:
                raise
            # The client notes this itself, unless a mirror leaves the commit out of its answer.
            atomic.write(_absence(folder, file), b"", mode=atomic.SHARED, durable=False)
            return False
        return True

    # The graph comes last, so that a download which breaks off leaves nothing that can be loaded.
    for file in _optional(name):
        fetch(file)
    for graph in () if earlier else _GRAPHS:
        fetch(f"{graph}_data")  # Weights over 2 GB lie beside their graph.
        if fetch(graph):
            break


def _get(name: str, file: str, revision: str, token: bool | None) -> Path:
    from huggingface_hub import hf_hub_download

    where = _repository(name), file
    return Path(hf_hub_download(*where, revision=revision, token=token, cache_dir=_hub_cache()))


def _cause(error: BaseException) -> str:
    """The client wraps what went wrong, and its messages hold addresses."""
    if isinstance(error, UnavailableError):
        return str(error)
    if status := _status(error):
        return f"HTTP {status}"
    return getattr(error, "strerror", None) or type(error.__cause__ or error).__name__


def _status(error: BaseException) -> int:
    replies = (getattr(one, "response", None) for one in (error, error.__cause__))
    return next((int(reply.status_code) for reply in replies if reply is not None), 0)


def _is_pinned(name: str, revision: str) -> bool:
    return _repository(name) == _DEFAULT_COPY and revision in ("", DEFAULT_REVISION)


def _optional(name: str) -> tuple[str, ...]:
    return () if _repository(name) == _DEFAULT_COPY else _OPTIONAL


def _is_settled(snapshot: Path, file: str) -> bool:
    return (snapshot / file).is_file() or _absence(snapshot, file).is_file()


def _absence(snapshot: Path, file: str) -> Path:
    """Where the cache notes that a commit has no such file."""
    return snapshot.parents[1] / ".no_exist" / snapshot.name / file


def _in_cache(name: str, revision: str) -> ModelFiles | None:
    cached = _hub_cache() / f"models--{_repository(name).replace('/', '--')}"
    with suppress(OSError):
        revision = (cached / "refs" / revision).read_text(encoding="utf-8").strip()
    return _in_folder(cached / "snapshots" / revision)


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
