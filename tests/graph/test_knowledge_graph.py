"""Memories and code as one graph: its picture, its search and its neighbourhoods."""

import pytest

from tests.support import Repo, with_token, write_drafts

PAGER = "def paginate(rows):\n    first = rows[:20]\n    return first\n"
VIEWS = "from app.pager import paginate\n\ndef index():\n    return paginate([])\n"
PAGINATE, INDEX = "symbol:app/pager.py::paginate", "symbol:app/views.py::index"


@pytest.fixture
def app(store, repo):
    cart = "class Cart:\n    def total(self):\n        pass\n"
    repo.commit({"app/pager.py": PAGER, "app/views.py": VIEWS, "app/cart.py": cart, "run.sh": ""})
    store.index_repo(repo_root=repo.root, repo="app")
    return repo


def edges(graph):
    ids = [node["id"] for node in graph["nodes"]]
    return {(ids[a], ids[b], relation) for a, b, relation in graph["edges"]}


def found(store, q, **options):
    return [node["id"] for node in store.search_graph(q, **options)["nodes"]]


def around(store, *ids, **options):
    return store.memory_graph(code=True, around=list(ids), **options)


def test_the_graph_joins_live_memories_through_what_they_name(store, repo):
    repo.commit({"pager.py": "def paginate(rows):\n    return rows\n"})
    first = store.remember("Ask Priya before paginate() changes.", repo_root=str(repo.root))["id"]
    second = store.remember("Billing is run by Priya.", title="Owner")["id"]
    store.link(first, second)
    store.retire(store.remember("The cache is in Redis.")["id"])
    store.remember("The queue is in Kafka.", trusted=False)
    assert edges(store.memory_graph()) == {
        (first, second, "related"),
        (first, "entity:priya", "mentions"),
        (second, "entity:priya", "mentions"),
        (first, "symbol:pager.py::paginate", "about"),
        ("file:pager.py", "symbol:pager.py::paginate", "contains"),
    }
    newest = store.memory_graph(limit=1)
    assert [node["label"] for node in newest["nodes"]] == ["Owner", "Priya"]
    assert (newest["memories"], newest["truncated"]) == (2, True)
    assert found(store, "redis") == found(store, "kafka") == []


def test_search_and_neighbourhoods_reach_past_the_picture(store, app):
    old = store.remember("Ask Ødegaard and Priya about paginate().")["id"]
    write_drafts(store, [{"content": f"Build {n} passed."} for n in range(9)], embed=False)
    drawn = {node["id"] for node in store.memory_graph(limit=3, code=True)["nodes"]}
    assert drawn.isdisjoint({old, PAGINATE, "entity:priya"})
    assert found(store, "PAGIN") == found(store, "paginate()") == [PAGINATE, old]
    assert found(store, "pager.py::paginate")[0] == PAGINATE
    assert found(store, "riy") == ["entity:priya", old]
    assert found(store, "ødegaard") == ["entity:ødegaard", old]
    assert found(store, "run.sh") == ["file:run.sh"]
    assert found(store, "priya", kinds=["memory"]) == [old]
    assert found(store, "%") == found(store, "_") == []
    cut = store.search_graph("build", kinds=["memory"], limit=4)
    assert (len(cut["nodes"]), cut["truncated"]) == (4, True)
    assert edges(around(store, PAGINATE)) >= {
        (old, PAGINATE, "mentions"),
        (INDEX, PAGINATE, "calls"),
        ("file:app/pager.py", PAGINATE, "contains"),
    }
    assert (old, "entity:priya", "mentions") in edges(around(store, "entity:priya"))
    assert around(store, PAGINATE, limit=1)["truncated"]


def test_a_name_is_found_behind_newer_memories_that_only_share_its_word(store, app):
    old = store.remember("It breaks on Windows, in app/views.py.")["id"]
    write_drafts(store, [{"content": f"close {n} windows."} for n in range(4)], embed=False)
    for key in ("entity:windows", "file:app/views.py"):
        assert (old, key, "mentions") in edges(around(store, key, limit=2))


def test_a_name_without_a_repository_is_the_codes_own_node(store, app):
    note = store.remember("See paginate(), Cart.total(), cart.py and app/views.py.")["id"]
    tied = store.remember("It is slow.", symbols=["app/views.py::index"])["id"]
    graph = store.memory_graph(code=True, limit=1_000)
    assert {b for a, b, _ in edges(graph) if a in (note, tied)} == {
        PAGINATE,
        INDEX,
        "symbol:app/cart.py::Cart.total",
        "file:app/cart.py",
        "file:app/views.py",
    }
    labels = [node["label"] for node in graph["nodes"]]
    assert len(labels) == len(set(labels))
    assert around(store, "symbol:paginate")["centres"] == {"symbol:paginate": PAGINATE}


def test_namesakes_of_two_repositories_stay_apart(store, app, tmp_path):
    blog = Repo(tmp_path / "blog")
    blog.commit({"app/pager.py": PAGER}, "Begin the blog")
    own = store.remember("paginate() skips drafts.", repo_root=blog.root)["id"]
    vague = store.remember("Nobody likes paginate().")["id"]
    here, there = f"{PAGINATE}@app", f"{PAGINATE}@blog"
    assert {here, there} <= set(found(store, "paginate"))
    assert (own, there, "about") in edges(around(store, there))
    assert own not in str(around(store, here))
    assert found(store, "paginate", repo="app") == [PAGINATE, vague]


def test_a_centre_follows_corrections_and_renames_and_ends_with_its_thing(store, app):
    def now(key):
        return around(store, key)["centres"][key]

    first = store.remember("Priya wants paginate() to give 20 rows.", repo_root=app.root)["id"]
    second = store.correct(first, "Priya wants paginate() to give 25 rows.")["id"]
    assert now(first) == second
    app.git("mv", "app/pager.py", "app/paging.py")
    app.commit()
    moved = "symbol:app/paging.py::paginate"
    assert now(PAGINATE) == moved
    assert (second, moved, "about") in edges(around(store, moved))
    assert "app/pager.py" not in str(store.memory_graph(code=True, limit=1_000))
    app.commit({"app/paging.py": None})
    assert now(moved) == now("file:app/paging.py") == now(PAGINATE) == ""
    store.retire(second)
    assert now(first) == now(second) == now("entity:priya") == now("nonsense") == ""


def test_ignored_code_and_other_workspaces_are_not_found(store, app):
    app.write({".foreloreignore": "cart.py\n"})
    assert found(store, "cart") == []
    store.set_workspace_routing("hr", "app")
    note = store.remember("Ask Priya about paginate().", workspace="hr")["id"]
    dana = with_token(store, store.create_token("dana", workspaces=["shop"])["token"])
    assert found(dana, "p") == found(dana, "p", repo="app") == []
    assert around(dana, note, PAGINATE)["nodes"] == []
