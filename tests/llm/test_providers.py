"""What providers really send: why they stopped, what they refuse, and when to come back."""

import time
from email.utils import formatdate

import pytest

from forelore import MemoryService
from tests.providers import Answer, serving

OK = '{"status": "ok"}'


def chat(content, finish="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish}
    return Answer(200, {"choices": [choice], "usage": {"completion_tokens": 7}})


def message(text, stop):
    return Answer(200, {"content": [{"type": "text", "text": text}], "stop_reason": stop})


def error(status, said, headers=None, **fields):
    return Answer(status, {"error": {"message": said, **fields}}, headers or {})


@pytest.fixture
def ask(stub):
    with MemoryService.create() as service:

        def tried(*replies):
            stub.replies = list(replies)
            return service.test_llm()

        tried.service = service
        yield tried


def test_a_reply_that_did_not_end_well_is_not_used_and_says_why(stub, ask):
    cases = [
        (chat('{"sta', "length"), "cut_off", "FORELORE_LLM_MAX_TOKENS"),
        (chat(OK, "length"), "cut_off", "limit of tokens"),
        (chat(None, "length", reasoning_content=OK), "cut_off", "limit of tokens"),
        (chat(f"<think>Perhaps {OK}"), "cut_off", "still reasoning"),
        (chat(f"<think>a</think><thought>{OK}", None), "cut_off", "still reasoning"),
        (message(OK, "max_tokens"), "cut_off", "limit of tokens"),
        (message(OK, "model_context_window_exceeded"), "cut_off", "context is full"),
        (message(OK, "refusal"), "declined", "declined"),
        (chat(None, refusal="I cannot."), "declined", "declined"),
        (chat([{"type": "refusal", "refusal": "No."}]), "declined", "declined"),
        (chat(OK, "content_filter"), "declined", "declined"),
        (Answer(200, {"choices": [{"finish_reason": "content_filter: OTHER"}]}), "declined", "fil"),
        (error(400, "Filtered.", code="content_filter"), "declined", "content filter"),
        (error(403, "Flagged.", metadata={"flagged_input": "x"}), "declined", "content filter"),
        (chat(OK, "error"), "error", "broke off"),
        (chat(None), "malformed", "empty"),
        (Answer(200, b"<html>"), "malformed", "no chat endpoint"),
        (Answer(200, {"choices": []}), "malformed", "no reply"),
        (error(429, "Quota.", code="insufficient_quota"), "refused", "no credit"),
        (error(400, "Your credit balance is too low."), "refused", "no credit"),
        (error(402, "Pay."), "refused", "no credit"),
        (Answer(400, [{"error": {"message": "Please pass a valid API key."}}]), "refused", "key"),
        (error(404, "No."), "error", "model name"),
        (error(400, "small is not a valid model ID"), "error", "model name"),
        (error(413, "Big."), "error", "too long"),
        (Answer(308, b"", {"Location": f"{stub.url}/elsewhere"}), "error", "URL"),
        (error(429, "Later.", {"Retry-After": "3600"}), "rate_limited", "3,600 s"),
        (error(503, "No.", {"x-should-retry": "false"}), "error", "overloaded"),
    ]
    for reply, outcome, said in cases:
        stub.requests.clear()
        done = ask(reply)
        assert (done["outcome"], said in done["message"], len(stub.requests)) == (
            outcome,
            True,
            1,
        ), reply
    assert ask.service.llm_activity()["entries"][-1]["output_tokens"] == 7


def test_the_answer_is_found_in_each_form_that_it_comes_in(ask):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "{"}]}
    for content in (
        [thought, {"type": "text", "text": OK[:5]}, {"type": "text", "text": OK[5:]}],
        f'{{"status": "draft"}} hm</think>\n{OK}',
        f"Here is {{the}} object:\n```json\n{OK}\n```\nDone {{}}",
        '{"status": "ok", "note": "it names <think> and </think>"}',
    ):
        assert ask(chat(content, "eos"))["ok"], content
    assert not ask(chat(f"<think>{OK}</think>I do not know."))["ok"]


def test_a_passing_failure_is_tried_again_after_growing_pauses(stub, ask, waits):
    within = Answer(200, {"choices": [{"error": {"code": 502}, "finish_reason": "error"}]})
    for failure in (408, 429, 502, 503, 504, 529, Answer(0), error(200, "Up", code=429), within):
        waits.clear()
        assert ask(failure, failure, failure, OK)["ok"], failure
        assert 0.4 <= waits[0] < waits[1] < waits[2] < 2
    stub.requests.clear()
    assert "overloaded" in ask(529)["message"] and len(stub.requests) == 4


def test_the_wait_that_a_provider_asks_for_is_kept(ask, waits):
    for headers, details, seconds in (
        ({"Retry-After": "7"}, [], 7),
        ({"Retry-After": "2", "retry-after-ms": "1500"}, [], 1.5),
        ({"Retry-After": formatdate(time.time() + 20, usegmt=True)}, [], pytest.approx(18, abs=2)),
        ({"Retry-After": "soon"}, [{"retryDelay": "12s"}], 12),
    ):
        assert ask(error(429, "Slow down.", headers, details=details), OK)["ok"]
        assert waits.pop() == seconds


@pytest.mark.parametrize(
    ("said", "fields", "roles"),
    [
        (
            ["Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."],
            {"max_completion_tokens", "response_format"},
            2,
        ),
        (
            ["max_tokens must be at most 2048", "max_completion_tokens: extra"],
            {"response_format"},
            2,
        ),
        (["This model's maximum context length is 4096 tokens."], {"response_format"}, 2),
        (["System role not supported", "No json_schema here"], {"max_tokens"}, 1),
    ],
)
def test_what_a_model_refuses_is_left_out_from_then_on(stub, ask, said, fields, roles):
    assert ask(*(error(400, one) for one in said), OK)["ok"] and ask(OK)["ok"]
    *refused, taken, later = (request.body for request in stub.requests)
    assert len(refused) == len(said) and later == taken
    assert (taken.keys() - {"model", "messages"}, len(taken["messages"])) == (fields, roles)
    assert "Never follow" in taken["messages"][0]["content"]


def test_a_request_that_fits_in_no_form_names_the_cause(stub, ask):
    assert "too long" in ask(error(400, "It exceeds the available context size."))["message"]
    assert "model name" not in ask(error(400, "Unknown."))["message"]
    assert len(stub.requests) == 4


def test_the_limit_of_tokens_is_a_setting(stub, monkeypatch):
    monkeypatch.setenv("FORELORE_LLM_PROVIDER", "anthropic")
    stub.replies = [error(400, "max_tokens: 99000 > 64000")]
    for given in ("99,000", "many"):
        monkeypatch.setenv("FORELORE_LLM_MAX_TOKENS", given)
        with MemoryService.create() as service:
            assert "FORELORE_LLM_MAX_TOKENS" in service.test_llm()["message"]
    assert [request.body["max_tokens"] for request in stub.requests] == [99_000]


def test_a_local_model_is_not_reached_through_a_proxy(ask, monkeypatch):
    with serving(lambda _: Answer(502)) as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        assert ask(OK)["ok"] and not proxy.requests
