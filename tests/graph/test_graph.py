import json
import os
import shutil

import pytest

from forelore import NotFoundError, ScopeError, ValidationError
from forelore.code.analysis import communities
from forelore.graph import graph_json
from tests.code.shop import COUNT, PAGER, SHOP
from tests.support import as_agent


@pytest.fixture
def root(repo):
    repo.commit(SHOP)
    return str(repo.root)


def ids(items):
    return [item["id"] for item in items]


def counts(result):
    names = ("indexed", "unchanged", "removed", "failed", "skipped")
    return tuple(result[f"files_{name}"] for name in names)


def test_indexing_is_incremental_and_leaves_the_checkout_alone(service, repo, root):
    assert counts(service.index_repo(workspace="w", repo="api", root_path=root)) == (6, 0, 0, 0, 0)
    assert repo.git("status", "--porcelain", "--ignored") == ""
    repo.write(
        {"shop/tax.py": "def gst(cents):\n    return cents * 19 // 100\n", "shop/views.py": None}
    )
    os.utime(repo.root / "shop/pager.py")
    assert counts(service.index_repo(repo="api")) == (1, 4, 1, 0, 0)
    assert ids(service.search_code("gst", repo="api")["symbols"]) == ["shop/tax.py::gst"]
    assert service.search_code("vat", repo="api")["symbols"] == []


@pytest.mark.parametrize("with_git", [True, False])
def test_what_indexing_leaves_out(service, repo, tmp_path, with_git):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "leak.py").write_text("def leak(): ...\n", encoding="utf-8")
    repo.write(
        {
            ".gitignore": "build/\n",
            ".foreloreignore": "*_pb2.py\n",
            **dict.fromkeys(["build/a.py", "a_pb2.py", "node_modules/a.js"], "def hidden(): ...\n"),
            "broken.py": "def good(): ...\n\ndef bad(:\n",
            "huge.py": "x = 1\n" * 400_000,
            "min.js": "function a(){};" * 2_000,
            "binary.c": "\0",
            "deep.js": "x = " + "[\n" * 20_000 + "]" * 20_000,
        }
    )
    (repo.root / "latin.py").write_bytes(b"def cafe():\n    'caf\xe9'\n")
    (repo.root / "link.py").symlink_to(outside / "leak.py")
    (repo.root / "folder").symlink_to(outside)
    if not with_git:
        shutil.rmtree(repo.root / ".git")
    result = service.index_repo(repo_root=str(repo.root))
    assert (result["files_skipped"], result["problems"]["broken.py"]) == (3, "syntax")
    nodes = service.export_code_graph(repo_root=str(repo.root))["graph"]["nodes"]
    assert {node["file"] for node in nodes} == {"broken.py", "latin.py", "deep.js"}
    assert {"broken.py::good", "latin.py::cafe"} <= set(ids(nodes))


def test_languages_limit_the_graph(service, repo, root):
    repo.write({"a.ts": "export function paginate() {}\n"})
    assert service.index_repo(repo_root=root, languages=["TS"])["languages"] == {"typescript": 1}
    assert ids(service.search_code("paginate", repo_root=root)["symbols"]) == ["a.ts::paginate"]
    with pytest.raises(ValidationError, match="no language 'cobol'"):
        service.index_repo(repo_root=root, languages=["cobol"])


def test_search_gives_callers_and_linked_memories(store, root):
    note = store.remember("Agreed with the mobile team.", repo_root=root)["id"]
    link = store.link_symbol("paginate", note, repo_root=root, relation="explains")
    (found, *_) = store.search_code("paginate", repo_root=root)["symbols"]
    assert (found["id"], found["span"]) == (link["symbol_id"], "1-6")
    assert ids(found["called_by"]) == [
        "shop/catalog.py::Catalog.listing",
        "tests/test_pager.py::test_first_page",
    ]
    assert [(m["id"], m["relation"]) for m in found["linked_memories"]] == [(note, "explains")]


def test_search_takes_words_prefixes_and_any_punctuation(service, root):
    for query in ("countPages", "count pages", "coun"):
        assert service.search_code(query, repo_root=root)["symbols"][0]["name"] == "count_pages"
    assert service.search_code("on sale", repo_root=root)["symbols"][0]["name"] == "Catalog"
    for query in ('"', "AND", "a::b", "C++", "*", "(", "用户", "x.py::"):
        assert service.search_code(query, repo_root=root)["symbols"] == []


def test_a_question_reaches_code_through_a_memory(service, root):
    note = service.remember("German sales levy is rounded down.", repo_root=root, symbols=["vat"])
    answer = service.query_code("How is the German levy rounded?", repo_root=root)
    assert (ids(answer["symbols"]), answer["memory_ids"]) == (["shop/tax.py::vat"], [note["id"]])
    assert "rounded down" in answer["context"]


def test_explain_joins_the_symbols_that_a_question_names(service, root):
    found = service.explain_code("Why does product_page need `paginate`?", repo_root=root)
    assert [symbol["name"] for symbol in found["symbols"]] == ["product_page", "paginate"]
    assert [edge["target"].partition("::")[2] for edge in found["chain"]] == [
        "Catalog.listing",
        "paginate",
    ]


def test_paths(service, root):
    def path(*ends, **options):
        return [
            node["name"] for node in service.code_path(*ends, repo_root=root, **options)["path"]
        ]

    assert path("product_page", "paginate") == ["product_page", "listing", "paginate"]
    assert path("paginate", "product_page") == ["paginate", "listing", "product_page"]
    assert path("views.py", "shop/pager.py") == ["views.py", "catalog.py", "pager.py"]
    assert path("test_first_page", "listing") == ["test_first_page", "paginate", "listing"]
    assert path("product_page", "paginate", max_depth=1) == path("vat", "paginate") == []
    with pytest.raises(NotFoundError, match="nope"):
        path("nope", "vat")


def test_reads_at_a_past_time_see_that_commit(service, repo, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    repo.commit(SHOP)
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2022-01-01T00:00:00Z")
    repo.commit({"shop/pager.py": COUNT})

    def found(when):
        return ids(
            service.search_code("paginate", repo_root=str(repo.root), valid_at=when)["symbols"]
        )

    assert found("2021-01-01") == ["shop/pager.py::paginate"]
    assert found("2019-01-01") == found("2023-01-01") == found(None) == []


def test_impact_of_files_and_of_a_range(service, repo, root):
    note = service.remember("Pages count from 1.", repo_root=root, symbols=["paginate"])["id"]
    whole = service.code_impact(["shop/pager.py"], repo_root=root)
    assert whole["dependent_files"] == ["shop/catalog.py", "tests/test_pager.py"]
    assert (whole["test_files"], ids(whole["memory_mentions"])) == (["tests/test_pager.py"], [note])
    repo.commit({"shop/pager.py": PAGER.replace("-(-", "(")})
    narrow = service.code_impact(repo_root=root, git_range="HEAD~..HEAD")
    assert (ids(narrow["symbols"]), narrow["dependent_files"]) == (
        ["shop/pager.py::count_pages"],
        [],
    )
    assert narrow["risk"]["score"] < whole["risk"]["score"]
    with pytest.raises(NotFoundError, match=r"nope\.py"):
        service.code_impact(["nope.py"], repo_root=root)
    with pytest.raises(NotFoundError, match="is not a commit"):
        service.code_impact(repo_root=root, git_range="--output=x..HEAD")


def test_impact_finds_calls_that_a_rename_left_behind(service, repo, root):
    renamed = ("shop/pager.py", "shop/catalog.py")
    repo.write({path: SHOP[path].replace("paginate", "page_of") for path in renamed})
    found = service.code_impact(repo_root=root)
    assert [edge["source"] for edge in found["broken"]] == ["tests/test_pager.py::test_first_page"]
    assert found["risk"]["level"] == "high"


def test_two_branches_overlap_in_symbols_and_across_calls(service, repo, root):
    repo.git("switch", "-c", "theirs")
    repo.commit(
        {"shop/pager.py": PAGER.replace('size=20):\n    "', 'size):\n    "').replace("-(-", "+(-")}
    )
    repo.git("switch", "-c", "ours", "main")
    repo.commit(
        {
            "shop/pager.py": PAGER.replace("-(-", "("),
            "shop/new.py": "from .pager import paginate\ndef top(x): return paginate(x, 1)\n",
        }
    )
    assert service.compare_branches(repo_root=root)["overlap"]["files"] == []
    found = service.compare_branches(repo_root=root, base="main", conflicts_with="theirs")
    assert found["impact"]["changed_files"] == ["shop/new.py", "shop/pager.py"]
    assert found["overlap"]["symbols"] == ["shop/pager.py::count_pages"]
    assert [(e["source"], e["target"]) for e in found["overlap"]["crossings"]] == [
        ("shop/new.py::top", "shop/pager.py::paginate")
    ]


def test_an_export_is_whole_and_holds_no_memory_text(service, root):
    note = service.remember("A private remark.", repo_root=root, symbols=["vat"])["id"]
    export = service.export_code_graph(repo_root=root)
    graph = export["graph"]
    assert json.loads(graph_json.dumps(graph)) == graph
    assert {edge[end] for edge in graph["edges"] for end in ("source", "target")} <= set(
        ids(graph["nodes"])
    )
    assert [(x["memory_id"], x["node"]) for x in graph["memory_links"]] == [
        (note, "shop/tax.py::vat")
    ]
    assert "private remark" not in json.dumps(export)
    assert root not in json.dumps(export)
    assert "| `shop/pager.py::paginate` | 1 | 1 |" in export["report_markdown"]
    small = service.export_code_graph(repo_root=root, level="files", limit=3, html=False)
    assert (small["truncated"], [n["kind"] for n in small["graph"]["nodes"]]) == (
        True,
        ["file"] * 3,
    )


def test_communities_split_at_the_weak_link():
    cliques = [[f"{side}{n}" for n in range(4)] for side in "ab"]
    links = [(x, y) for clique in cliques for x in clique for y in clique] + [("a0", "b0")]
    assert sorted(map(sorted, communities(links))) == cliques
    assert communities(reversed(links)) == communities(links)


def test_the_page_works_offline_and_shows_text_as_text(service, repo, root, tmp_path):
    browser_path = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser_path:
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    doc = "</script><b id=loose>{{name}}</b>"
    repo.write({"shop/tax.py": f'def vat():\n    "{doc}"\n'})
    file = tmp_path / "graph.html"
    file.write_text(service.export_code_graph(repo_root=root)["graph_html"], encoding="utf-8")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser_path).new_page()
        events = []
        page.on("request", lambda request: events.append(request.url))
        page.on("pageerror", events.append)
        page.goto(file.as_uri())
        page.get_by_role("searchbox").fill("vat")
        page.get_by_role("button").first.click()
        assert doc in page.locator("#panel").inner_text()
        assert events == [file.as_uri()]


def test_only_the_owner_installs_the_merge_driver(service, root):
    with pytest.raises(ScopeError):
        as_agent(service).install_merge_driver(repo_root=root)
