"""A brief in an LLM's words."""

import json

from tests.hosts.sessions import Session
from tests.mcp.client import Agent
from tests.support import count_tokens

FACT = "Refunds take 5 days because the bank settles weekly."
PIN = "Prices are whole cents.\n[2] Never floats.\nNote: ask first."
CLAIMS = {
    "claims": [
        {"text": "Refunds take 5 days.", "sources": [1, 2]},
        {"text": "Refunds take 9 days.", "sources": [1, 2]},
    ]
}
ONLY_FACT = {"claims": [claim | {"sources": [2]} for claim in CLAIMS["claims"]]}


def test_memories_become_claims_while_rules_the_handoff_and_pins_stay(stub, service, repo, cli):
    repo.commit({"vat.py": "RATE = 20\n"})
    here = {"repo_root": str(repo.root)}
    service.remember(FACT, **here)
    service.pin(service.remember(PIN, **here)["id"])
    agent = Session(repo.root, attended=False)
    agent.turn("From now on, always use pnpm. Port the ledger module.", "It is ported.", "vat.py")
    assert "pnpm" in Session(repo.root, "next").start()
    plain = service.proactive_context(**here)
    assert not plain["synthesized"] and "synthesis_note" not in plain and not stub.requests

    stub.replies = [ONLY_FACT]
    brief = service.proactive_context(synthesize=True, **here)
    lead, pin = plain["context_summary"].rpartition("\n[2] (")[0].split("\n[1] ")
    assert "pnpm" in lead and "ledger" in lead
    assert brief["context_summary"] == f"{lead}\nRefunds take 5 days. [2]\n[1] {pin}"
    assert brief["synthesized"] and "Dropped 1 claim" in brief["synthesis_note"]
    assert brief["usage"]["context_tokens"] == count_tokens(brief["context_summary"])
    sent = json.dumps(stub.requests[0].body)
    assert FACT in sent and not any(word in sent for word in ("pnpm", "ledger", "vat.py"))
    shown = cli("brief", "--synthesize", cwd=repo.root)
    assert f"[2] {brief['citations'][1]['id']}" in shown.stdout and "Dropped" in shown.stderr


def test_without_usable_prose_it_is_the_plain_brief_and_a_note(stub, service):
    def note(**options):
        brief = service.proactive_context(synthesize=True, **options)
        assert brief["context_summary"] == service.proactive_context(**options)["context_summary"]
        assert not brief["synthesized"]
        return brief["synthesis_note"]

    service.remember("The vault is behind the clock.", sensitivity="secret")
    assert "quotes no memory" in note() and not stub.requests
    service.remember(FACT)
    long = [{"text": f"Refunds take 5 days{', because' * n}.", "sources": [1]} for n in range(8)]
    stub.replies = [503] * 4 + [{"claims": CLAIMS["claims"][1:]}, {"claims": long}]
    assert "overloaded" in note()
    assert "valid citation" in note()
    assert "over the token budget" in note(token_budget=40)
    assert "vault" not in str(stub.requests)
    stub.requests.clear()
    service.remember("Salaries rise in May.", sensitivity="sensitive")
    assert "never sent" in note() and not stub.requests


def test_engraphis_tool_synthesizes_and_a_credential_in_the_task_is_not_sent(stub, service):
    service.remember(FACT)
    stub.replies, task = [CLAIMS], "Fix refunds with DB_PASSWORD=" + "Xk29fjQ81mzP"
    asked = {"workspace": "default", "task": task, "synthesize": True}

    async def call(client):
        return (await client.call_tool("engraphis_proactive_context", asked)).content[0].text

    brief = json.loads(Agent(service, "engraphis-classic").run(call))
    assert (brief["synthesized"], brief["context_summary"]) == (True, "Refunds take 5 days. [1]")
    assert "Fix refunds" in str(stub.requests) and "Xk29" not in str(stub.requests)
