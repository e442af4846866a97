import json

import pytest

from benchmarks import engraphis_script as script
from forelore.compat.engraphis.routes import ROUTES
from tests.mcp.client import Agent
from tests.support import count_tokens
from tests.web.running import running


def play(service, profile, steps, *args):
    async def run(client):
        async def send(name, arguments):
            result = await client.call_tool(name, arguments)
            text, classic = result.content[0].text, profile.endswith("classic")
            assert result.structured_content == ({"result": text} if classic else None)
            assert result.is_error == text.startswith('{"error"')
            return text

        recorder = script.Recorder(send)
        await steps(recorder, *args)
        return recorder

    return Agent(service, profile).run(run)


def outline(schema):
    """Each parameter's type and default, and whether it is required."""
    return {
        name: (
            one.get("anyOf", [one])[0]["type"],
            one.get("default"),
            name in schema.get("required", ()),
        )
        for name, one in schema["properties"].items()
    }


@pytest.mark.parametrize(
    ("profile", "name", "count"), [("engraphis", "smart", 9), ("engraphis-classic", "classic", 39)]
)
def test_the_tools_have_the_recorded_parameters(service, recorded, profile, name, count):
    tools = json.loads((recorded / "engraphis-tools.json").read_text("utf-8"))[name]
    theirs = {t["name"]: outline(t["inputSchema"]) for t in tools if "spec_crawl" not in t["name"]}
    ours = Agent(service, profile).schemas()
    assert {name: outline(schema) for name, schema in ours.items()} == theirs
    assert len(theirs) == count


def test_a_revision_of_another_version_changes_nothing(service):
    old = service.remember("The limit is 100.")["id"]
    new = service.correct(old, "The limit is 250.")["id"]
    with running(service) as server:
        for memory, version, status in ((new, old, 400), (old, old, 400), (new, new, 200)):
            asked = {"id": memory, "expected_version": version, "title": f"T{status}"}
            assert server.post("/api/memory/revise", json=asked).status_code == status
    assert [service.inspect(one)["memory"]["title"] for one in (old, new)] == ["", "T200"]


def test_every_smart_tool_works(service):
    done = play(service, "engraphis", script.smart)
    got = done.replies
    assert done.called == set(Agent(service, "engraphis").schemas())
    assert got["remember second"]["superseded"] == [got["remember first"]["id"]]
    assert (
        "250" in got["recall_context"]["context"] and "100" not in got["recall_context"]["context"]
    )
    assert [len(got["get_memory"]["chain"]), got["get_memory"]["confidence"]] == [2, 1.0]
    assert got["get_memory missing"]["error"]["code"] == "E_NOT_FOUND"
    assert (
        got["execute_read"]["result"]["memories"],
        got["execute_action"]["result"]["pinned"],
    ) == (1, True)
    assert got["session next"]["bootstrap"]["open_threads"] == ["Docs"]


def test_every_classic_tool_works(service, tmp_path, postgres_url):
    import psycopg

    with psycopg.connect(postgres_url) as database:
        database.execute("CREATE TABLE orders (id integer PRIMARY KEY)")
    done = play(service, "engraphis-classic", script.classic, tmp_path, postgres_url)
    got = done.replies
    assert done.called == set(Agent(service, "engraphis-classic").schemas())
    assert {label for label, reply in got.items() if "failed" in reply} == {
        "remember user scope",
        "retire unconfirmed",
    }
    ops = [got[f"remember {label}"]["op"] for label in ("first", "second", "again", "attack")]
    assert ops == ["add", "invalidate", "noop", "quarantined"]
    assert (
        got["remember outside"]["review_state"]
        == got["remember untrusted"]["review_state"]
        == "pending"
    )
    assert ["500" in got["recall"]["context"], "250" in got["recall then"]["context"]] == [
        True,
        True,
    ]
    assert (got["recall nowhere"]["context"], got["answer"]["abstained"]) == ("", True)
    assert [v["content"][22:25] for v in got["timeline"]["history"]] == ["100", "250", "500"]
    assert (got["code_path"]["found"], got["code_path unknown"]["found"]) == (True, False)
    assert got["code_impact"]["dependent_files"] == ["views.py"]
    assert (got["decide"]["allow_auto"], got["decide"]["category"]) == (False, "destructive")
    assert [m["content"] for m in got["recall corrected"]["memories"]] == [
        "The ledger is written in Rust."
    ]
    assert (got["index_repo"]["scan_complete"], got["index_repo"]["receipt"]) == (True, None)
    assert got["proactive_context"]["synthesized"] is False
    assert got["secure_erase"]["status"] == "securely_erased"
    assert got["verify_receipts"]["valid"] and got["context_savings"]["receipt_chain_valid"]


def test_a_reply_keeps_within_max_response_tokens(service):
    service.remember_many([f"Queue {n} retries often." for n in range(8)], mtype="episodic")

    async def steps(call):
        await call("recall", query="queue retries", max_response_tokens=700)

    reply = play(service, "engraphis-classic", steps).replies["recall"]
    assert count_tokens(json.dumps(reply)) <= 700
    assert "retries" in reply["context"]


def test_an_unknown_argument_is_ignored_and_a_bad_one_is_named(service):
    agent = Agent(service, "engraphis-classic")

    def said(tool, **arguments):
        return agent.call(f"engraphis_{tool}", arguments).content[0].text

    saved = json.loads(said("remember_many", facts=["Logs go to Loki."], colour="red", mtype=None))
    assert (saved["stored"], saved["ops"]) == (True, ["add"])
    assert said("recall") == "Error: query is required."
    assert (
        said("recall", query="logs", k="many")
        == "Error: k: Input should be a valid integer, unable to parse string as an integer."
    )
    assert "too small" in said("recall", query="logs", max_response_tokens=5)


def test_every_rest_route_answers(service, tmp_path):
    for name, text in script.SOURCE.items():
        (tmp_path / name).write_text(text)
    texts = (
        "Logs go to Loki.",
        "Builds are cached.",
        "The office has plants.",
        "Money is in cents.",
    )

    with running(service, roots=(tmp_path,)) as api:
        for number, route in enumerate(ROUTES):
            a, b = (
                service.remember(f"{text} Case {number}.", keep_both=True, **script.PLACE)["id"]
                for text in texts[number % 2 :: 2]
            )
            given = script.PLACE | {
                "id": a,
                "ids": [a, b],
                "source_id": a,
                "target_id": b,
                "confirmed": True,
            }
            given |= dict.fromkeys(
                ("q", "query", "text", "content", "history", "title"), "Logs go to Loki"
            )
            given |= {
                "target_scope": "workspace",
                "root_path": str(tmp_path),
                "changed_files": ["pager.py"],
            }
            given |= {"source": "index" if "code" in route else "agent", "target": "clamp"}
            method, path = route.replace("{id}", a).split()
            reply = api.request(
                method, f"/api{path}", **{"json" if method == "POST" else "params": given}
            )
            assert reply.status_code == 200, (route, reply.text)
        found = api.get("/api/recall", params={"q": "plants", "workspace": "acme", "k": "1"}).json()
        assert (found["count"], found["memories"][0]["repo_id"]) == (1, "api")
        assert api.post("/api/proactive-context", json=script.PLACE).json()["synthesized"] is False
        assert api.get("/api/recall", params={"q": "a", "k": "many"}).status_code == 400
