"""The LLM features, against a stub server on loopback."""

import time

import pytest

from forelore import MemoryService

KEY = "key-for-the-stub"
FACT = "Refunds take 5 days because the bank settles weekly."
QUESTION = "How many days do refunds take?"


def closed(**fields):
    return {
        "type": "object",
        "properties": fields,
        "required": [*fields],
        "additionalProperties": False,
    }


def claims(*pairs):
    return {"claims": [{"text": text, "sources": sources} for text, sources in pairs]}


@pytest.mark.parametrize(
    "provider", ["openai", "anthropic", "google", "openrouter", "ollama", "cohere"]
)
def test_each_provider_is_asked_in_its_own_dialect(stub, monkeypatch, provider):
    monkeypatch.setenv("FORELORE_LLM_PROVIDER", provider)
    stub.replies = [{"status": "ok"}]
    with MemoryService.create() as service:
        assert service.test_llm()["ok"]
        assert service.llm_activity()["entries"][0]["input_tokens"] == 9
    ((_, path, headers, body),) = stub.requests
    assert ("max_completion_tokens" if provider == "openai" else "max_tokens") in body
    if provider == "anthropic":
        assert (path, headers["x-api-key"]) == ("/v1/messages", KEY)
        assert headers["anthropic-version"] and body["system"]
        schema = body["output_config"]["format"]["schema"]
    else:
        assert (path, headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
        wish = body["response_format"]
        schema = wish["schema"] if provider == "cohere" else wish["json_schema"]["schema"]
    assert schema == closed(status={"type": "string", "enum": ["ok"]})


def test_a_nested_schema_has_the_form_that_strict_modes_need(stub, service):
    service.remember(FACT)
    stub.replies = [claims(("Refunds take 5 days.", [1]))]
    assert service.grounded_recall(QUESTION, synthesize=True)["synthesized"]
    claim = closed(text={"type": "string"}, sources={"type": "array", "items": {"type": "integer"}})
    asked = stub.requests[0].body["response_format"]["json_schema"]["schema"]
    assert asked == closed(claims={"type": "array", "items": claim})


def test_it_is_off_by_default(service):
    service.remember(FACT)
    answer = service.grounded_recall(QUESTION, synthesize=True)
    assert FACT in answer["answer"] and "no LLM provider" in answer["synthesis_note"]
    assert not service.llm_status()["enabled"] and not service.llm_activity()["entries"]


def test_nothing_is_sent_unasked(stub, service):
    service.ingest(FACT)
    assert service.grounded_recall(QUESTION)["grounded"]
    assert service.grounded_recall("What is the capital of France?", synthesize=True)["abstained"]
    service.consolidate()
    service.decide(state="ls")
    assert service.llm_status()["enabled"] and not stub.requests


def test_a_claim_without_a_valid_citation_is_dropped(stub, service, cli):
    service.remember(FACT)
    bad = [("Refunds take days.", []), ("Refunds take days.", [7]), ("Refunds take 9 days.", [1])]
    stub.replies = [claims(("Refunds take 5 days. [4]", [1, 4]), *bad, ("Gift cards expire.", [1]))]
    done = cli("ask", QUESTION, "--synthesize")
    assert done.stdout.startswith("Refunds take 5 days. [1]\n[1] ")
    assert "Dropped 4 claims" in done.stderr


@pytest.mark.parametrize(
    ("replies", "outcome", "said"),
    [
        (["late"], "timeout", "did not answer within 0.2 s"),
        ([429], "rate_limited", "rate limit"),
        ([401], "refused", "refused the key"),
        ([503], "error", "HTTP 503"),
        (["Sure!"], "malformed", "not the JSON"),
        ([{"claims": [{"text": 1, "sources": "all"}]}], "malformed", "not the JSON"),
        ([claims(("Refunds take 5 days.", ["1"]))], "malformed", "not the JSON"),
        ([claims(("Refunds take 5 days.\0", [1]))], "malformed", "not the JSON"),
        ([claims(("Refunds take 5 days.\ud800", [1]))], "malformed", "not the JSON"),
        ([claims(("Gift cards \\u0000 expire.", [1]))], "ok", "valid citation"),
        ([claims(("Gift cards expire.", [1]))], "ok", "valid citation"),
    ],
)
def test_failures_fall_back_visibly(stub, monkeypatch, home, replies, outcome, said):
    monkeypatch.setenv("FORELORE_LLM_TIMEOUT", "0.2" if outcome == "timeout" else "")
    stub.replies = replies
    with MemoryService.create() as service:
        service.remember(FACT)
        answer = service.grounded_recall(QUESTION, synthesize=True)
        assert [entry["outcome"] for entry in service.llm_activity()["entries"]] == [outcome]
    assert not answer["synthesized"] and FACT in answer["answer"]
    assert said in answer["synthesis_note"] and KEY not in str(answer)
    log = (home / "llm-activity.jsonl").read_text()
    assert not any(text in log for text in (KEY, "efunds", "Gift", "Sure"))


@pytest.mark.parametrize("first", [400, 429])
def test_a_model_without_schemas_or_a_short_wait_gets_a_second_try(stub, service, first):
    stub.replies = [first, '<think>{}</think>```json\n{"status": "ok"}\n```']
    assert service.test_llm()["ok"]
    assert ("response_format" in stub.requests[1].body) == (first == 429)


def episodes(service, **options):
    for port in ("east", "west", "north"):
        text = f"The nightly export job failed with a timeout in {port}."
        service.remember(text, mtype="episodic", **options)


@pytest.mark.parametrize("sensitivity", ["sensitive", "secret"])
def test_sensitive_memories_are_never_sent(stub, service, sensitivity):
    service.remember(FACT, sensitivity=sensitivity)
    episodes(service, sensitivity=sensitivity)
    time.sleep(0.01)
    notes = [
        service.grounded_recall(QUESTION, synthesize=True)["synthesis_note"],
        service.ingest("Salaries rise in May.", extract=True, sensitivity=sensitivity)["note"],
        service.consolidate(use_llm=True, archive_below=1)["llm_note"],
    ]
    assert all("never sent" in note for note in notes) and not stub.requests


def test_extracted_facts_must_be_in_the_text_and_wait_for_review(stub, service):
    about = {"passage": 1, "type": "semantic", "retention": "normal", "keywords": ["refund"]}
    facts = [about | {"text": text} for text in ("Refunds take 5 days.", "Gift cards expire.")]
    stub.replies = [{"facts": facts}, 500]
    done = service.ingest(FACT, extract=True)
    assert done["extracted"] and "Dropped 1 fact" in done["note"]
    assert [fact["review_state"] for fact in done["facts"]] == ["pending"]
    assert service.inspect(done["facts"][0]["id"])["memory"]["content"] == "Refunds take 5 days."
    failed = service.ingest(FACT, extract=True)
    assert (failed["extracted"], failed["count"]) == (False, 1) and "HTTP 500" in failed["note"]


def test_digests_cite_their_episodes_and_advice_keeps_a_faded_one(stub, service):
    episodes(service)
    advice = {"advice": [{"n": 2, "verdict": "keep", "reason": "It recurs."}]}
    stub.replies = [claims(("The nightly export job keeps failing.", [1, 3])), advice]
    done = service.consolidate(use_llm=True, dry_run=False, archive_below=1)
    first, second, third = done["proposals"][0]["memory_ids"]
    digest = service.inspect(done["digests_created"][0])["memory"]["content"]
    assert digest.endswith(f"- The nightly export job keeps failing. ({first}, {third})")
    assert (done["kept"], done["archived"]) == ({second: "It recurs."}, [first, third])


def test_a_second_opinion_needs_consent_and_authorises_nothing(stub, service):
    allowed = {"allow_remote": True, "data_classification": "internal"}
    for change in ({"offline_mode": True}, *({"data_classification": c} for c in (None, "secret"))):
        assert service.decide(state="ls", **allowed | change)["is_fallback"]
    assert not stub.requests
    stub.replies = [{"verdict": "read_only", "reason": "Harmless."}, {"verdict": "run it"}]
    advice = service.decide(state="DB_PASSWORD=" + "Xk29fjQ81mzP" + " rm -rf build", **allowed)
    assert advice["second_opinion"] == {
        "verdict": "read_only",
        "reason": "Harmless.",
        "agrees": False,
    }
    assert advice["verdict"] != "read_only" and advice["escalate_to_user"]
    assert "Xk29" not in str(stub.requests)
    assert "not the JSON" in service.decide(state="ls", **allowed)["fallback_reason"]
