"""The native tools, through the official client in this process."""

import json
import re

import pytest

from forelore.catalog import OPERATIONS
from forelore.mcp import native
from tests.mcp.client import Agent
from tests.support import count_tokens


@pytest.fixture
def call(service, repo):
    repo.touch("a.py")
    agent = Agent(service, "native", repo.root)

    def calling(tool, *, fails=False, **arguments):
        if not tool:
            return agent.run(lambda client: client.list_tools())
        result = agent.call(tool, arguments)
        assert result.is_error == fails, result.content[0].text
        assert (len(result.content), result.structured_content) == (1, None)
        return result.content[0].text

    return calling


def id_in(reply):
    return re.findall(r"mem_\w{26}", reply)[0]


def test_ten_annotated_tools_fit_in_six_kilobytes(call):
    listed = call(None)
    assert len(listed.tools) == 10
    assert len(json.dumps(listed.model_dump(by_alias=True, exclude_none=True, mode="json"))) < 6000
    read_only = {tool.name for tool in listed.tools if tool.annotations.read_only_hint}
    assert read_only == {
        "recall_context",
        "impact",
        "get_memory",
        "discover_actions",
        "execute_read",
    }
    ending = {tool.name for tool in listed.tools if tool.annotations.destructive_hint}
    assert ending == {"update_memory", "conflict_review", "execute_action"}


def test_the_instructions_fit_where_they_are_cut_shortest():
    assert len(native.INSTRUCTIONS) <= 250


def test_an_update_that_half_fails_changes_nothing(call, service):
    saved = id_in(call("remember", content="Prices are whole cents."))
    call("update_memory", memory_id=saved, title="Money", pinned=True, content=" ", fails=True)
    memory = service.inspect(saved)["memory"]
    assert (memory["title"], memory["pinned"]) == ("", False)


def test_a_handoff_reaches_the_next_agent(call):
    call("session", agent="claude", goal="Port the queue")
    call("session", action="end", summary="The producer is ported.", open_threads=["The consumer"])
    call("session", action="end", outcome="paused")
    started = call("session", agent="codex")
    assert "The producer is ported." in started and "The consumer" in started


@pytest.mark.parametrize("budget", [20, 100, 300])
def test_a_recalls_whole_reply_fits_its_budget(call, service, repo, budget):
    facts = [f"Queue {n} retries a job {n} times, then parks it. " * 4 for n in range(12)]
    service.remember_many(facts, mtype="episodic", repo_root=str(repo.root))
    reply = call("recall_context", query="queue retries", token_budget=budget)
    assert count_tokens(reply) <= budget
    assert budget < 100 or "retries" in reply


def test_correcting_retiring_and_time_travel_need_only_an_id(call, service):
    old = service.remember(
        "The ledger is in Go.", workspace="far", repo="away", valid_from="2026-01-01"
    )["id"]
    new = id_in(call("update_memory", memory_id=old, content="The ledger is in Rust."))
    place = {"workspace": "far", "repo": "away"}
    assert "Go" not in call("recall_context", query="ledger in Go", **place)
    assert "Go" in call("recall_context", query="ledger", valid_at="2026-06-01", **place)
    assert re.search(f"corrected.*{old}", call("get_memory", memory_id=new))
    call("update_memory", memory_id=new, retire=True)
    assert "Rust" not in call("recall_context", query="ledger", **place)


def test_a_conflict_is_put_to_the_agent_and_settled_in_one_call(call):
    old = id_in(call("remember", content="Priya owns the payments module."))
    reply = call("remember", content="Tomas owns the payments module.")
    assert old in reply and "retire=true" in reply
    assert old in call("conflict_review")
    assert old in call("conflict_review", memory_id=id_in(reply), keep="this")
    assert call("conflict_review") == "No open conflicts."


def test_the_executors_check_effect_arguments_and_consent(call):
    note = {"memory_id": id_in(call("remember", content="Use uv."))}
    assert "execute_action" in call("execute_read", action="retire", arguments=note, fails=True)
    assert "execute_read" in call("execute_action", action="stats", fails=True)
    assert "memory_id is required" in call("execute_action", action="pin", fails=True)
    assert "colour is not an argument" in call(
        "execute_action", action="pin", arguments=note | {"colour": 1}, fails=True
    )
    assert "owner" in call("execute_action", action="approve", confirmed=True, fails=True)
    assert "no such action" in call("execute_action", action="Write", fails=True)
    assert "confirmed" in call("execute_action", action="secure_erase", arguments=note, fails=True)
    assert "Use uv." in call("execute_read", action="list_memories")
    assert '"erased"' in call(
        "execute_action", action="secure_erase", arguments=note, confirmed=True
    )
    assert json.loads(call("execute_read", action="verify_receipts"))["valid"]


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("remember", {"content": ""}, "content is empty"),
        ("remember", {"content": ["x"]}, "content must be text"),
        ("impact", {"files": ["../outside.py"]}, "outside the repository"),
        ("get_memory", {"memory_id": "mem_none"}, "no memory"),
        ("absent", {}, "no such tool"),
    ],
)
def test_bad_input_is_one_line_with_is_error(call, tool, arguments, cause):
    reply = call(tool, fails=True, **arguments)
    assert cause in reply and "\n" not in reply


TASKS = {
    "fix an incorrect fact": "correct",
    "what was true last week": "recall",
    "this is no longer true": "retire",
    "permanently delete a leaked address": "secure_erase",
    "did I forget any files?": "check",
    "which notes are out of date?": "stale",
    "combine two memories": "merge",
    "how did this change over time": "timeline",
    "count the memories": "stats",
    "check the chain for tampering": "verify_receipts",
}


@pytest.mark.parametrize("with_model", [False, True])
def test_discovery_finds_operations_from_plain_words(request, with_model):
    request.getfixturevalue("model" if with_model else "home")
    agent = Agent(request.getfixturevalue("service"), "native")

    async def steps(client):
        async def named(task, limit):
            reply = await client.call_tool("discover_actions", {"task": task, "limit": limit})
            return re.findall(r"(?m)^(\w+)\(", reply.content[0].text)

        assert {task: (await named(task, 1))[0] for task in TASKS} == TASKS
        offered = [name for name, one in OPERATIONS.items() if one.effect != "owner"]
        assert [n for n in offered if n not in await named(OPERATIONS[n].summary, 3)] == []
        found = await named("approve pending memories", 20)
        assert found and "owner" not in {OPERATIONS[name].effect for name in found}

    agent.run(steps)


def test_discovery_says_how_to_call(call):
    found = call("discover_actions", task="what was true last week", limit=1)
    assert found.startswith("recall(query, ") and "valid_at?" in found and "[execute_read]" in found
