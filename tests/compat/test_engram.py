import json
import re

import pytest

from tests.mcp.client import Agent


@pytest.fixture
def call(service, repo):
    agent = Agent(service, "engram")

    def calling(name, **arguments):
        reply = agent.call(name, {"repo_root": str(repo.root)} | arguments)
        result = json.loads(reply.content[0].text)
        assert reply.is_error == ("error" in result)
        return result

    repo.commit(
        {
            "cart.py": "def add():\n    pass\n",
            "tests/test_cart.py": "def test_adds_an_item():\n    pass\n",
        }
    )
    for _ in range(6):
        repo.touch("cart.py", "price.py")
    return calling


def test_the_tools_have_engrams_parameters(service):
    found = {
        name: (schema["required"], sorted(schema["properties"]))
        for name, schema in Agent(service, "engram").schemas().items()
    }
    assert found == {
        "get_impact_analysis": (["file_path", "repo_root"], ["file_path", "repo_root"]),
        "save_project_note": (
            ["file_path", "note", "repo_root"],
            ["file_path", "note", "repo_root", "symbol_name"],
        ),
        "read_project_notes": (["repo_root"], ["file_path", "query", "repo_root"]),
        "get_usage_metrics": (["repo_root"], ["repo_root"]),
    }


def test_an_analysis_has_engrams_shape_and_is_counted(call):
    assert call("get_impact_analysis", file_path="cart.py")["commit_count"] == 7
    call("save_project_note", file_path="price.py", note="Prices are in cents.")
    found = call("get_impact_analysis", file_path="./cart.py")
    top, coupled = found["formatted_files"][0], found["coupled_files"][0]
    assert (top["path"], top["description"]) == (
        "price.py",
        "Changed together in 6 of 7 commits (86%)",
    )
    assert (
        top["memories"]
        == [note["content"] for note in coupled["memories"]]
        == ["Prices are in cents."]
    )
    assert re.match(
        r"Changing \./cart\.py may affect \d files?\. 1 (critical|high) risk", found["summary"]
    )
    assert found["test_info"]["test_files"][0]["test_intents"] == [{"title": "adds an item"}]
    assert found["indexing_status"]["is_complete"]
    metrics = call("get_usage_metrics")["summary"]
    assert (metrics["total_analyses"], metrics["notes_created"], metrics["test_files_found"]) == (
        2,
        1,
        2,
    )
    assert "outside" in call("get_impact_analysis", file_path="../other.py")["error"]


def test_an_unknown_argument_is_ignored_and_a_bad_one_is_named(call):
    assert call("read_project_notes", colour="red", query=None)["memories"] == []
    assert call("save_project_note", file_path="cart.py") == {"error": "note is required."}
    assert call("save_project_note", file_path=" ", note="Hot.") == {"error": "file_path is empty."}


def test_notes_are_saved_and_read_even_for_a_file_that_is_not_there(call):
    first = call("save_project_note", file_path="cart.py", note="- add() is hot", symbol_name="add")
    second = call(
        "save_project_note", file_path="planned.py", note="To be written.", symbol_name="soon"
    )
    notes = call("read_project_notes")["memories"]
    assert [(n["id"], n["symbol_name"]) for n in notes] == [
        (second["id"], "soon"),
        (first["id"], "add"),
    ]
    assert first["id"] < second["id"] < 2**53
    assert [n["file_path"] for n in call("read_project_notes", query="HOT")["memories"]] == [
        "cart.py"
    ]
    assert len(call("read_project_notes", file_path="planned.py")["memories"]) == 1
