"""Answers, adaptive context, briefs and savings."""

import subprocess
import sys

from forelore import __version__
from tests.support import count_tokens

FACTS = [
    "Priya owns the payments module.",
    "Logs are kept for 90 days in Loki.",
    "The frontend is built with Vite.",
    "Emails are sent through Postmark.",
]


def test_a_question_is_answered_with_its_citation_and_a_near_miss_is_not(model, store):
    ids = [store.remember(fact)["id"] for fact in FACTS]
    answer = store.grounded_recall("Who is responsible for payments?")
    assert [citation["id"] for citation in answer["citations"]] == ids[:1]
    assert answer["grounded"] and FACTS[0] in answer["answer"]
    miss = store.grounded_recall("Who owns the search module?")
    assert miss["abstained"] and miss["support"] < 0.25 and not miss["answer"]
    assert store.grounded_recall("Who owns the search module?", min_support=0.0)["grounded"]


def test_adaptive_context_chooses_each_mode(service):
    service.remember(FACTS[1])
    history = " ".join(f"turn{number}" for number in range(500))

    def choose(query, history):
        result = service.adaptive_context(query, history, max_context_tokens=60)
        assert count_tokens(result["context"]) == result["decision"]["context_tokens"] <= 60
        return result["decision"]["mode"], result["context"]

    assert choose("logs", " a short history\n") == ("history_bypass", " a short history\n")
    mode, context = choose("How long are logs kept?", history)
    assert mode == "retrieval" and FACTS[1] in context
    mode, context = choose("zeppelin", history)
    assert mode == "history_fallback" and history.endswith(context) and len(context) > 100


def brief_store(service):
    place = {"workspace": "shop", "repo": "api"}
    service.remember("Money is integer cents.", pinned=True, valid_from="2020-01-01", **place)
    service.remember(
        "The vault is behind the painting.", sensitivity="secret", pinned=True, **place
    )
    for fact in FACTS:
        service.remember(fact, **place)
    session = service.start_session("shop", repo="api", agent="codex")["session_id"]
    service.end_session(
        session, summary="Split the cart. " * 200, open_threads=["Fix tax rounding"]
    )
    return place


def test_a_brief_has_the_handoff_and_pins_within_budget_and_no_secrets(store):
    place = brief_store(store)
    proactive = store.recall_proactive(k=2, **place)
    assert [m["content"] for m in proactive["memories"]] == ["Money is integer cents.", FACTS[-1]]
    assert proactive["last_session"]["open_threads"] == ["Fix tax rounding"]
    for task in ("", "shorten how long logs are kept, and move the vault painting"):
        result = store.proactive_context(task=task, token_budget=160, **place)
        brief = result["context_summary"]
        assert count_tokens(brief) <= 160
        assert "Fix tax rounding" in brief and "integer cents" in brief
        assert "behind the" not in str(result)
    assert FACTS[1] in brief and FACTS[3] not in brief


def test_a_brief_by_stored_counts_loads_nothing_heavy(model, service):
    brief_store(service)
    script = (
        "import sys; from forelore import MemoryService;"
        "s = MemoryService.create(sys.argv[1]);"
        "print(s.proactive_context(workspace='shop', estimate_tokens=True)['context_summary']);"
        "assert not {'numpy', 'toktok', 'onnxruntime', 'tokenizers'} & set(sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, service._ctx.settings.db])
    assert b"integer cents" in output


def test_savings_count_what_was_really_sent(store):
    for workspace in ("a", "b"):
        store.remember("Filler. " * 300 + "The pump leaks.", workspace=workspace)
    compact = store.recall("pump", workspace="a", token_budget=50, response_mode="compact")["usage"]
    full = store.recall("pump", workspace="b", token_budget=50)["usage"]
    store.recall("pump", workspace="a", record_receipt=False)
    a, b = store.context_savings()["groups"]
    assert (a["key"], a["receipt_count"], a["emitted_tokens"]) == (
        "a",
        1,
        compact["context_tokens"],
    )
    assert a["saved_tokens"] == compact["saved_tokens"] > 500
    assert b["emitted_tokens"] == full["context_tokens"] + full["source_tokens"]
    assert b["saved_tokens"] == 0
    assert store.context_savings(workspace="a", release_version=__version__)["receipt_count"] == 1
    assert store.context_savings(release_version="0")["receipt_count"] == 0
    assert store.context_savings(to_ts="2020-01-01")["receipt_count"] == 0
