import json

import pytest

from tests.code.shop import PAGER, SHOP

GRAPH = "forelore-graph/graph.json"


@pytest.fixture
def shop(repo, monkeypatch):
    repo.commit(SHOP)
    monkeypatch.chdir(repo.root)
    return repo


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("index", "6 files, 9 symbols"),
        ("search paginate", "used by Catalog.listing, test_first_page"),
        ("query which products are on sale", "Catalog  class  shop/catalog.py:4"),
        ("explain Catalog.listing", "Uses\n  shop/pager.py::paginate"),
        ("path paginate product_page", "  is called by shop/catalog.py::Catalog.listing"),
        ("impact pager.py", "Dependent files\n  shop/catalog.py"),
        ("prs", "No overlap with main."),
    ],
)
def test_commands_work_from_a_subfolder_and_write_nothing(cli, shop, home, command, expected):
    assert expected in cli("graph", *command.split(), cwd=shop.root / "shop").output
    assert isinstance(json.loads(cli("graph", *command.split(), "--json").stdout), dict)
    assert shop.git("status", "--porcelain", "--ignored") == ""
    assert not (home / "forelore.db").exists()


def test_a_linked_note_goes_stale_and_is_confirmed(cli, service, shop):
    note = service.remember("Pages count from 1.", repo_root=str(shop.root))["id"]
    assert "shop/pager.py::paginate" in cli("graph", "link", "paginate", note).output
    shop.write({"shop/pager.py": PAGER.replace("(page - 1)", "page")})
    listed = cli("stale", "--diff", "--exit-code")
    assert listed.exit_code == 1
    assert "paginate changed since this note (uncommitted)" in listed.output
    assert "+    start = page * size" in listed.output
    assert f"Confirmed {note}" in cli("stale", "--confirm", note).output
    assert cli("stale", "--exit-code").exit_code == 0
    assert shop.git("status", "--porcelain", "--ignored") == "M shop/pager.py"


def test_git_merges_exports_into_what_a_new_export_gives(cli, shop):
    def export(files):
        shop.write(files)
        cli("graph", "export")
        shop.commit()

    shop.write({".gitattributes": "*.png binary", ".gitignore": "*.html\nGRAPH_REPORT.md\n"})
    for _ in range(2):
        cli("graph", "install-merge-driver")
    assert len((shop.root / ".gitattributes").read_text(encoding="utf-8").splitlines()) == 2
    export({})
    shop.git("switch", "-c", "side")
    export({"shop/a.py": "from .pager import paginate\ndef a(): paginate()\n", "shop/tax.py": None})
    shop.git("switch", "main")
    export({"shop/b.py": "from .pager import paginate\ndef b(): paginate()\n"})
    for ours, theirs in (("main", "side"), ("side", "main")):
        shop.git("switch", "--detach", ours)
        shop.git("merge", "--no-edit", theirs)
        assert "shop/a.py::a" in (shop.root / GRAPH).read_text(encoding="utf-8")
        cli("graph", "export")
        assert shop.git("status", "--porcelain") == ""


@pytest.mark.parametrize("text", ["<<<<<<<", "[]", '{"nodes": 3}', '{"format": "other/9"}'])
def test_a_file_that_is_no_graph_is_not_merged(cli, shop, text):
    cli("graph", "export")
    before = (shop.root / GRAPH).read_bytes()
    shop.write({"other.json": text})
    result = cli("graph", "merge", GRAPH, GRAPH, "other.json")
    assert (result.exit_code, (shop.root / GRAPH).read_bytes()) == (1, before)
    assert "other.json is not a graph" in result.output
