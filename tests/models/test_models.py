"""Models that are absent, changed, remote or broken."""

import json
import shutil
import zlib
from importlib.util import find_spec
from pathlib import Path

import pytest

from forelore import MemoryService, UnavailableError
from forelore.models import files
from forelore.search import index
from tests.providers import Answer, serving
from tests.support import run_cli

needs_onnxruntime = pytest.mark.skipif(
    not find_spec("onnxruntime"), reason="needs onnxruntime, which has no build for this Python"
)
FACT = "Deploys are forbidden on Fridays."


@pytest.fixture
def server(waits, monkeypatch):
    """Embeds a text as counts of its letter triples. As a model hub, it has nothing."""

    def vector(text):
        counts = [0] * running.width
        for at in range(len(text) - 2):
            counts[zlib.crc32(text[at : at + 3].lower().encode()) % len(counts)] += 1
        return counts

    def answer(request):
        if request.method != "POST":
            return Answer(403)
        data = [{"index": i, "embedding": vector(t)} for i, t in enumerate(request.body["input"])]
        return Answer(running.status, running.reply.encode() or {"data": data[::-1]})

    with serving(answer) as running:
        running.status, running.reply, running.width = 200, "", 100
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield running


@pytest.fixture
def endpoint(server, monkeypatch):
    settings = {"MODEL": "triples", "URL": f"{server.url}/v1", "SPACE": "1", "API_KEY": "k"}
    for name, value in settings.items():
        monkeypatch.setenv(f"FORELORE_EMBED_{name}", value)
    return server


@pytest.fixture
def default_files():
    return files.find(files.DEFAULT_MODEL) or files.download(files.DEFAULT_MODEL)


def spaces(service):
    return service._ctx.db.column("SELECT DISTINCT space FROM vectors")


def test_without_a_network_text_search_works_and_the_download_is_not_retried(
    model, server, tmp_path
):
    env = {"HF_HOME": str(tmp_path), "HF_ENDPOINT": server.url}
    assert run_cli("remember", FACT, env=env).returncode == 0
    tried = len(server.requests)
    result = json.loads(run_cli("recall", "deploys", "--json", env=env).stdout)
    assert 0 < tried == len(server.requests)
    assert result["count"] == 1 and result["degraded_mode"]
    assert "could not be downloaded" in result["degraded_reason"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "turned off"),
        ("local:nobody/nothing", "forbids a download"),
        ("./model", "absolute path"),
        ("FOLDER", "cannot be used"),
    ],
)
@needs_onnxruntime
def test_an_unusable_model_degrades_with_its_cause(name, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "download", lambda *_: pytest.fail("downloaded"))
    for file in ("model.onnx", "tokenizer.json"):
        (tmp_path / file).write_text("broken", encoding="utf-8")
    with MemoryService.create(embed_model=name.replace("FOLDER", str(tmp_path))) as service:
        service.remember(FACT)
        result = service.recall("deploys")
        assert result["count"] == 1 and cause in result["degraded_reason"]
        with pytest.raises(UnavailableError, match=cause):
            service.reindex()


def test_a_model_in_a_folder_shares_the_space_of_its_hub_copy(
    model, service, default_files, tmp_path
):
    service.remember(FACT)
    shutil.copy(default_files.graph, tmp_path / "model.onnx")
    shutil.copy(default_files.folder / "tokenizer.json", tmp_path)
    with MemoryService.create(service._ctx.settings.db, embed_model=f"local:{tmp_path}") as other:
        assert index.status(other._ctx)["space"] == spaces(service)[0]
        assert not index.status(other._ctx)["degraded_mode"]


@needs_onnxruntime
def test_rows_awaiting_vectors_are_found_by_text_and_filled_in_resumably(store):
    store.remember_many([{"content": f"Filler {n}.", "mtype": "episodic"} for n in range(24)])
    store.remember(FACT, valid_from="2020-01-01")
    with MemoryService.create(store._ctx.settings.db, embed_model=files.DEFAULT_MODEL) as service:
        result = service.recall("filler 3")
        assert result["memories"][0]["content"] == "Filler 3."
        assert "without a vector: 9" in result["degraded_reason"]
        assert service.reindex(limit=4)["awaiting_vectors"] == 5
        assert service.reindex()["embedded"] == 5
        result = service.recall("deployment ban at the end of the week")
        assert result["memories"][0]["content"] == FACT and not result["degraded_mode"]


@needs_onnxruntime
def test_warming_fills_in_every_vector(service):
    service.remember(FACT)
    with MemoryService.create(service._ctx.settings.db, embed_model=files.DEFAULT_MODEL) as server:
        assert index.status(server._ctx)["awaiting_vectors"] == 1
        index.warm(server._ctx)
        assert index.status(server._ctx)["awaiting_vectors"] == 0


def test_an_endpoint_embeds(endpoint, store):
    store.remember_many([{"content": FACT}, {"content": "Lunch is at noon."}])
    result = store.recall("redeployments forbiddenness on Friday")
    assert result["memories"][0]["content"] == FACT
    assert result["semantic_support"] and not result["degraded_mode"]
    assert {(one.path, one.headers["Authorization"]) for one in endpoint.requests} == {
        ("/v1/embeddings", "Bearer k")
    }


@pytest.mark.parametrize(
    "fault", [{"status": 503}, {"reply": "<html>"}, {"reply": '{"data": [{"embedding": [NaN]}]}'}]
)
def test_when_the_endpoint_goes_down_writes_succeed_and_no_vector_is_stored(
    endpoint, service, fault
):
    service.remember("Lunch is at noon.")
    vars(endpoint).update(fault)
    with MemoryService.create(service._ctx.settings.db) as later:
        later.remember(FACT)
        result = later.recall("deploys")
    assert result["count"] == 1 and "endpoint" in result["degraded_reason"]
    assert service._ctx.db.value("SELECT COUNT(*) FROM vectors") == 1


def test_an_endpoint_needs_a_declared_space(endpoint, monkeypatch):
    monkeypatch.delenv("FORELORE_EMBED_SPACE")
    with MemoryService.create() as service:
        service.remember(FACT)
        assert "FORELORE_EMBED_SPACE" in service.recall("deploys")["degraded_reason"]
    assert endpoint.requests == []


@pytest.mark.parametrize("change", ["version", "width"])
def test_a_change_of_model_rebuilds_the_vectors_in_another_space(
    endpoint, store, monkeypatch, change
):
    store.remember(FACT)
    (before,) = spaces(store)
    if change == "version":
        monkeypatch.setenv("FORELORE_EMBED_SPACE", "2")
    else:
        endpoint.width = 70
    with MemoryService.create(store._ctx.settings.db) as changed:
        done = changed.reindex()
        assert (done["embedded"], done["dropped"]) == (1, 1)
        assert spaces(changed) == [done["space"]] != [before]
        assert changed.recall("deploys on Friday")["count"] == 1


@needs_onnxruntime
def test_a_reranker_reorders_the_best_matches(default_files, tmp_path):
    """The fixture is a real ONNX graph whose score is the number of tokens in the pair."""
    shutil.copy(Path(__file__).with_name("longest_wins.onnx"), tmp_path / "model.onnx")
    shutil.copy(default_files.folder / "tokenizer.json", tmp_path)
    short, long = "The pump leaks.", "The pump " + "- " * 60 + "hums."

    def recalled(reranker):
        with MemoryService.create(
            embed_model=files.DEFAULT_MODEL, rerank_model=reranker
        ) as service:
            service.remember_many(
                [{"content": text, "mtype": "episodic"} for text in (short, long)]
            )
            result = service.recall("leaking pump")
        return [memory["content"] for memory in result["memories"]], result["degraded_reason"]

    assert recalled("") == ([short, long], "")
    assert recalled(str(tmp_path)) == ([long, short], "")
    order, reason = recalled(files.DEFAULT_MODEL)
    assert order == [short, long] and "not a relevance score" in reason
