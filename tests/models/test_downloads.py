"""A download is whole or absent, and the default model is the same for everyone."""

import hashlib
import shutil
from types import SimpleNamespace

import pytest

from forelore import MemoryService, UnavailableError
from forelore.models import files
from forelore.search import index
from tests.providers import Answer, serving

NAME, COMMIT, LATER = "someone/model", "a" * 40, "b" * 40
POOLING, GRAPH = "1_Pooling/config.json", "onnx/model_quantized.onnx"


@pytest.fixture
def real(model):
    return files.find(files.DEFAULT_MODEL) or files.download(files.DEFAULT_MODEL)


@pytest.fixture
def hub(real, tmp_path, monkeypatch):
    """Every repository has `files`, except that those in `failing` answer with a status."""
    import time

    from huggingface_hub import constants
    from huggingface_hub.utils import _http

    def answer(request):
        _, _, _, _, revision, name = request.path.split("/", 5)
        headers = {"X-Repo-Commit": server.main if revision == "main" else revision}
        if status := server.failing.get(name):
            return Answer(status)
        if (data := server.files.get(name)) is None:
            # The hub says what is missing, and a mirror may not.
            return Answer(404, b"", {"X-Error-Code": "EntryNotFound"} if "json" in name else {})
        return Answer(200, data, headers | {"ETag": hashlib.sha256(data).hexdigest()})

    with serving(answer) as server:
        server.main, server.failing = COMMIT, {}
        server.files = {
            "tokenizer.json": b"{}",
            POOLING: b"{}",
            GRAPH: b"1",
            "onnx/model.onnx": b"2",
        }
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(
            _http, "time", SimpleNamespace(**vars(time) | {"sleep": lambda _: None})
        )
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


def real_files(real):
    return {name: (real.folder / name).read_bytes() for name in ("tokenizer.json", GRAPH)}


@pytest.mark.parametrize(("name", "status"), [(POOLING, 503), (POOLING, 403), (GRAPH, 429)])
def test_a_file_that_fails_is_not_taken_for_one_that_is_absent(hub, name, status):
    hub.failing = {name: status}
    with pytest.raises(UnavailableError, match=f"HTTP {status}"):
        files.download(NAME)
    assert not files.find(NAME) and not files.stand_in(NAME)
    hub.failing = {}
    whole = files.download(NAME)
    assert (whole.folder / POOLING).is_file() and whole.graph.read_bytes() == b"1"
    assert files.find(NAME) == whole


def test_all_files_are_of_one_commit_and_large_weights_come_along(hub):
    hub.files[f"{GRAPH}_data"] = b"weights"
    assert (files.download(NAME).folder / f"{GRAPH}_data").is_file()
    assert all(COMMIT in one.path for one in hub.requests if "tokenizer" not in one.path)


def test_an_earlier_download_that_lacks_a_file_is_completed_from_its_own_commit(hub):
    whole = files.download(NAME)
    (whole.folder / POOLING).unlink()
    hub.main = LATER
    assert not files.find(NAME) and files.download(NAME) == whole == files.find(NAME)


def test_the_default_model_does_not_follow_its_branch_and_is_checked(hub, real):
    with pytest.raises(UnavailableError, match="checksum"):
        files.download(files.DEFAULT_MODEL)
    hub.files |= {"tokenizer.json": real_files(real)["tokenizer.json"]}
    with pytest.raises(UnavailableError, match="checksum"):
        files.download(files.DEFAULT_MODEL)
    assert not files.find(files.DEFAULT_MODEL)
    hub.files = real_files(real)
    assert files.download(files.DEFAULT_MODEL).fingerprint() == real.fingerprint()
    assert all(files.DEFAULT_REVISION in one.path for one in hub.requests)


def test_another_revision_serves_until_the_pinned_one_can_be_had(hub, real, tmp_path, home, cli):
    cached = tmp_path / real.folder.parents[1].name
    shutil.copytree(real.folder, cached / "snapshots" / LATER)
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(LATER)
    hub.files, hub.failing = real_files(real), {"tokenizer.json": 403}
    with MemoryService.create(home / "forelore.db", embed_model=files.DEFAULT_MODEL) as service:
        service.remember("Deploys are forbidden on Fridays.")
        before = index.status(service._ctx)
        assert not before["degraded_mode"] and "another revision" in cli("doctor").stdout
        hub.failing = {}
        done = service.reindex()
        assert (done["space"], done["embedded"], done["dropped"]) == (before["space"], 0, 0)
    assert files.find(files.DEFAULT_MODEL).folder.name == files.DEFAULT_REVISION
