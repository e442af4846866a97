"""Embedding endpoints that cap a batch, refuse a text, or ask for a pause."""

import zlib

import pytest

from forelore import MemoryService, UnavailableError
from tests.providers import Answer, serving


def embedded(request):
    def vector(text):
        return [1 + zlib.crc32(f"{at}{text}".encode()) % 9 for at in range(8)]

    # As Google does, it leaves out an index of 0.
    data = [
        {"index": i or None, "embedding": vector(t)} for i, t in enumerate(request.body["input"])
    ]
    return Answer(200, {"data": data[::-1]})


@pytest.fixture
def endpoint(service, waits, monkeypatch):
    """`objection(texts)` is what it answers instead, if anything. 40 notes await vectors."""
    service.remember_many([{"content": f"Filler {n}.", "mtype": "episodic"} for n in range(40)])
    with serving(
        lambda request: server.objection(request.body["input"]) or embedded(request)
    ) as server:
        server.objection = lambda _: None
        for name, value in {"MODEL": "m", "URL": f"{server.url}/v1?v=1", "SPACE": "1"}.items():
            monkeypatch.setenv(f"FORELORE_EMBED_{name}", value)
        with MemoryService.create(service._ctx.settings.db) as server.service:
            yield server


@pytest.mark.parametrize(
    "objection",
    [
        Answer(400, {"error": {"message": "batch size should not be larger than 10"}}),
        Answer(413),
        Answer(200, {"data": [{"embedding": [1] * 8}] * 10}),
    ],
)
def test_a_cap_on_batches_is_found_once(endpoint, objection):
    endpoint.objection = lambda texts: len(texts) > 10 and objection
    done = endpoint.service.reindex()
    assert (done["embedded"], done["refused"], done["degraded_mode"]) == (40, 0, False)
    assert [len(one.body["input"]) for one in endpoint.requests if one.body["input"][10:]] == [
        32,
        16,
    ]
    assert {one.path for one in endpoint.requests} == {"/v1/embeddings?v=1"}


@pytest.mark.parametrize("status", [400, 500])
def test_a_refused_passage_is_skipped_and_found_by_text(endpoint, service, cli, status):
    service.remember("The poison pill stops the worker.")
    endpoint.objection = lambda texts: "poison" in str(texts) and Answer(status)
    assert "Embedded 40 passages of 41 with m. The endpoint refused 1," in cli("reindex").stdout
    own = endpoint.service
    own.remember_many([{"content": "Rat poison is in the shed."}, {"content": "Lunch is at noon."}])
    assert own.reindex()["refused"] == 2
    assert "pill" in own.recall("what stops the worker")["memories"][0]["content"]
    result = own.recall("poison")
    assert result["count"] == 2 and "refused the query" in result["degraded_reason"]
    assert own.recall("lunch")["semantic_support"]


def test_a_text_that_is_too_long_is_embedded_by_its_start(endpoint, service):
    service.remember("The cache is flushed nightly. " * 12)
    large = Answer(500, {"error": {"message": "input is too large to process"}})
    endpoint.objection = lambda texts: max(map(len, texts)) > 100 and large
    assert endpoint.service.reindex()["awaiting_vectors"] == 0


def test_bulk_work_waits_out_a_rate_limit_and_a_recall_does_not(endpoint, waits):
    limit = Answer(429, b"", {"Retry-After": "45"})
    answers = [Answer(503), None, limit, Answer(0), Answer(429)]
    endpoint.objection = lambda _: answers and answers.pop(0)
    assert endpoint.service.reindex()["embedded"] == 40 and len(waits) == 4 and 45 in waits
    answers += [Answer(429), None, limit]
    assert not endpoint.service.recall("filler")["degraded_mode"]
    assert "rate limit" in endpoint.service.recall("filler")["degraded_reason"]
    assert len(waits) == 5 and waits[-1] < 1


@pytest.mark.parametrize(
    ("objection", "said"),
    [(Answer(400), "HTTP 400"), (Answer(401), "refused the key"), (Answer(404), "model name")],
)
def test_wrong_settings_are_not_taken_for_refused_passages(endpoint, objection, said):
    endpoint.objection = lambda _: objection
    with pytest.raises(UnavailableError, match=said):
        endpoint.service.reindex()
    assert len(endpoint.requests) <= 2


def test_a_server_that_takes_no_format_is_asked_without_one(endpoint):
    refusal = Answer(400, {"detail": "encoding_format must be base64 or null"})
    endpoint.objection = lambda _: "encoding_format" in endpoint.requests[-1].body and refusal
    assert endpoint.service.reindex()["embedded"] == 40
