"""The library, REST and MCP take the same values, and refuse the same ones in the same words."""

import datetime
import json
import random
from typing import get_type_hints

import pytest

from forelore import ValidationError, arguments
from forelore.catalog import OPERATIONS
from forelore.limits import Name, RepoName
from forelore.mcp import profiles
from forelore.records import OWNER
from forelore.tools import Desk
from tests.web.running import running

ODD = [
    *(None, "", " ", "7", "yes", "EPISODIC ", "a\0b", "x" * 1_001, "2026-01-31", "soon"),
    *(True, 0, -1, 2.5, 3.0, 10**12, [], ["a", "a", ""], [1], {"a": 1}),
]


def test_every_surface_judges_a_value_alike(service):
    execute = next(tool for tool in profiles.load("native").tools if tool.name == "execute_read")
    desk, rng, verdicts = Desk(service._ctx.acting_as(OWNER)), random.Random(17), set()

    def refusal(call, *args, **given):
        try:
            call(*args, **given)
        except ValidationError as error:
            return str(error)
        return None

    with running(service) as server:
        for name, needed in (("recall", {"query": "q"}), ("list_memories", {}), ("stats", {})):
            for field in arguments.parameters(OPERATIONS[name].call):
                if field == "repo_root":
                    continue  # Which folders may be read is a matter of who asks.
                for value in rng.sample(ODD, 6):
                    given = needed | {field: value}
                    library = refusal(getattr(service, name), **given)
                    rest = server.post(f"/v1/{name}", content=json.dumps(given)).json()
                    mcp = refusal(execute.call, desk, {"action": name, "arguments": given})
                    assert library == rest.get("error", {}).get("message") == mcp, (name, given)
                    verdicts.add(library is None)
    assert verdicts == {True, False}


def test_a_program_may_give_paths_dates_and_tuples(service, repo):
    repo.touch("a.py")
    given = {"files": (repo.root / "a.py",), "valid_from": datetime.date(2026, 1, 31)}
    written = service.remember("A note.", repo_root=repo.root, mtype="Episodic", **given)
    memory = service.get_memory(written["id"])
    assert (memory["mtype"], memory["valid_from"]) == ("episodic", 1_769_817_600)
    assert [anchor["path"] for anchor in memory["anchors"]] == ["a.py"]


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ("one", "facts must be a list, not str."),
        ([], "facts has 0 items, and needs at least 1."),
        (["Fine.", {"content": "x", "mtype": "y"}], "Item 2 of facts: mtype must be one of"),
        ([{"content": "x", "colour": "red"}], "Item 1 of facts: colour is not an argument."),
        ([{"title": "x"}], "Item 1 of facts: content is required."),
    ],
)
def test_an_error_says_where_in_an_argument_it_is(service, facts, message):
    with pytest.raises(ValidationError) as refused:
        service.remember_many(facts)
    assert str(refused.value).startswith(message)


def test_every_name_of_a_place_is_declared_as_one():
    """Lookups rely on it: only such a name is trimmed and in one Unicode form."""
    for found in OPERATIONS.values():
        for field, hint in get_type_hints(found.call, include_extras=True).items():
            if field.endswith(("workspace", "repo")):
                assert hint in (Name, RepoName, Name | None, RepoName | None), (found.name, field)


@pytest.mark.parametrize(
    ("operation", "given", "message"),
    [
        ("recall", {"query": "q", "include_secret": None}, "include_secret must be true or false"),
        ("approve", {"source": " "}, "source is empty"),
        ("recall", {"query": "q", "repo": " "}, "repo is empty"),
        ("recall", {"query": "q", "session_id": " "}, "session_id is empty"),
        ("recall", {"query": "q", "k": True}, "k must be a whole number"),
        ("recall", {"query": "q", "mtype_limits": {1: 2}}, "A key of mtype_limits must be one of"),
    ],
)
def test_what_could_mean_more_than_was_meant_is_refused(service, operation, given, message):
    with pytest.raises(ValidationError, match=message):
        getattr(service, operation)(**given)


def test_what_can_mean_only_one_thing_is_taken(service):
    old = service.remember("An old note.", metadata={404: "gone"}, keywords=["a", None, ""])["id"]
    memory = service.get_memory(old)
    assert (memory["metadata"], memory["keywords"]) == ({"404": "gone"}, ["a"])
    assert service.remember("Its successor.", replaces=f" {old} ")["superseded"] == [old]


def test_a_type_in_any_case_and_one_limit_for_anchors(service, repo, cli):
    remember = next(tool for tool in profiles.load("native").tools if tool.name == "remember")
    desk = Desk(service._ctx.acting_as(OWNER))
    service.remember("Orders ship on Mondays.", mtype="Procedural")
    remember.call(desk, {"content": "Refunds take five days.", "mtype": "Procedural"})
    cli("remember", "Ines counts the stock.", "--type", "Procedural")
    with running(service) as server:
        server.post("/v1/remember", json={"content": "Post leaves at noon.", "mtype": "Procedural"})
        server.post("/api/remember", json={"content": "Lee has the van.", "mtype": "Procedural"})
    assert [one["mtype"] for one in service.list_memories()["memories"]] == ["procedural"] * 5
    names = [f"f{n}.txt" for n in range(201)]
    repo.commit(dict.fromkeys(names, "x"))
    assert len(service.remember("Made.", files=names[:200], repo_root=repo.root)["anchors"]) == 200
    with pytest.raises(ValidationError, match="files has 201 items; the limit is 200"):
        service.remember("Made too.", files=names, repo_root=repo.root)
