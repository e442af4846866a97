import json
import sys

import pytest

from forelore import NotFoundError, ValidationError
from forelore.git.checkout import open_checkout
from forelore.memory.notes import notes_for
from tests.code.shop import COUNT, PAGER, PAGINATE, SHOP
from tests.support import Repo

EDITED = PAGER.replace("(page - 1)", "page")


def location(anchor):
    return "::".join(filter(None, (anchor["path"], anchor["symbol"])))


def stored_anchors(service, note):
    records = service.export_workspace(workspace="default")["records"]
    return next(record["anchors"] for record in records if record.get("id") == note)


class Note:
    def __init__(self, service, root, text="Offsets are off by one on purpose.", **places):
        self.service, self.root = service, str(root)
        self.id = service.remember(text, repo_root=self.root, **places)["id"]

    def recall(self, root=None):
        return self.service.recall("offsets", repo_root=str(root or self.root))

    def state(self, root=None):
        (anchor,) = self.recall(root)["memories"][0]["anchors"]
        return anchor["state"], location(anchor), anchor["detail"]

    def on(self, *paths, **options):
        found = notes_for(self.service._ctx, open_checkout(Repo(self.root).root), paths, **options)
        return [path for path, notes in found.items() if notes[0]["id"] == self.id]


@pytest.fixture
def shop(repo):
    repo.commit(SHOP)
    return repo


@pytest.fixture
def note(service, shop):
    return Note(service, shop.root, "Offsets in paginate() in pager.py are off by one on purpose.")


def test_each_recall_says_what_happened_to_a_function(shop, note):
    was = "was shop/pager.py::paginate"
    assert note.state() == ("fresh", "shop/pager.py::paginate", "")
    shop.write({"shop/pager.py": None, "shop/paging.py": PAGER})
    assert note.state() == ("moved", "shop/paging.py::paginate", was)
    shop.commit()
    shop.write({"shop/paging.py": PAGER.replace("paginate", "page_of")})
    assert note.state() == ("moved", "shop/paging.py::page_of", was)
    shop.write({"shop/paging.py": EDITED})
    assert note.state() == ("changed", "shop/paging.py::paginate", f"uncommitted; {was}")
    edit = shop.commit()[:7]
    shop.commit({"shop/paging.py": f"import os\n{EDITED}"})
    assert note.state() == ("changed", "shop/paging.py::paginate", f"commit {edit}; {was}")
    assert f"changed since this note (commit {edit}" in note.recall()["context"]
    shop.write({"shop/paging.py": EDITED.replace("paginate", "page_of")})
    assert note.state()[:2] == ("changed", "shop/paging.py::page_of")
    removal = shop.commit({"shop/paging.py": COUNT})[:7]
    assert note.state() == ("gone", "shop/paging.py::paginate", f"commit {removal}")
    assert "is gone" in note.recall()["context"]


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_edits_around_a_function_leave_it_fresh(shop, note, line_end):
    tidy = PAGER.replace("    start", "    # Why.\n    start", 1).replace(
        '"no such page"', "'no such page'"
    )
    (shop.root / "shop/pager.py").write_bytes(
        b"\xef\xbb\xbf" + f"import os\n{tidy.replace('-(-', '(')}".replace("\n", line_end).encode()
    )
    assert note.state()[0] == "fresh"


def test_a_function_is_found_after_cut_and_paste(shop, note):
    shop.write({"shop/pager.py": COUNT})
    assert note.state() == ("gone", "shop/pager.py::paginate", "uncommitted")
    shop.write({"shop/tax.py": SHOP["shop/tax.py"] + PAGINATE.replace("paginate", "window")})
    assert note.state()[:2] == ("moved", "shop/tax.py::window")
    assert note.on("shop/pager.py", "shop/tax.py", "shop/views.py") == ["shop/tax.py"]
    assert note.on("shop/tax.py", symbol="window") == ["shop/tax.py"]
    assert note.on("shop/tax.py", symbol="vat") == []


def test_a_twin_that_was_always_there_is_no_move(service, shop):
    shop.commit({"shop/copy.py": PAGINATE})
    note = Note(service, shop.root, symbols=["shop/pager.py::paginate"])
    shop.commit({"shop/pager.py": COUNT})
    assert note.state()[0] == "gone"


def test_a_renamed_class_takes_its_methods_along(service, shop):
    note = Note(service, shop.root, symbols=["Catalog.listing"])
    shop.write({"shop/catalog.py": SHOP["shop/catalog.py"].replace("Catalog", "Range")})
    assert note.state()[:2] == ("moved", "shop/catalog.py::Range.listing")


def test_a_note_on_a_file_outlives_edits_and_follows_renames(service, shop):
    note = Note(service, shop.root, files=["shop/pager.py"])
    shop.commit({"shop/pager.py": EDITED})
    assert note.state()[0] == "fresh"
    shop.commit({"shop/pager.py": None, "lib/a.py": EDITED})
    shop.commit({"lib/a.py": "rewritten = True\n"})
    shop.commit({"lib/a.py": None, "lib/b.py": "rewritten = True\n"})
    assert note.state() == ("moved", "lib/b.py", "was shop/pager.py")
    assert note.on("lib/b.py", "shop/tax.py") == ["lib/b.py"]
    removal = shop.commit({"lib/b.py": None})[:7]
    assert note.state() == ("gone", "shop/pager.py", f"commit {removal}")


def test_a_file_that_was_never_committed_is_followed_but_not_copied(service, shop, home):
    shop.write({"local.env": "PORT=1\n"})
    note = Note(service, shop.root, files=["local.env"])
    assert not list(home.glob("cache/**/anchors-*"))
    (shop.root / "local.env").rename(shop.root / "dev.env")
    assert note.state()[:2] == ("moved", "dev.env")


def test_a_note_on_a_folder_is_on_its_files(service, shop):
    note = Note(service, shop.root, files=["tests/"])
    assert note.on("tests/test_pager.py", "shop/tax.py") == ["tests/test_pager.py"]
    shop.git("mv", "tests", "checks")
    shop.commit()
    assert note.state()[:2] == ("moved", "checks")


def test_switching_branches_changes_nothing_stored(service, shop):
    shop.git("switch", "-c", "feature")
    shop.commit({"shop/pager.py": EDITED})
    note = Note(service, shop.root, symbols=["paginate"])
    stored = stored_anchors(service, note.id)
    shop.git("switch", "main")
    assert note.state()[::2] == ("changed", "written on code that this branch does not have")
    shop.git("switch", "feature")
    assert note.state()[0] == "fresh"
    assert stored_anchors(service, note.id) == stored


def test_the_commit_inside_a_merge_is_named(shop, note):
    shop.git("switch", "-c", "feature")
    edit = shop.commit({"shop/pager.py": EDITED})[:7]
    shop.commit({"shop/pager.py": f"{EDITED}# More.\n"})
    shop.git("switch", "main")
    shop.touch("README.md")
    shop.git("merge", "--no-edit", "feature")
    assert note.state()[2] == f"commit {edit}"


def test_a_worktree_sees_the_note_and_a_namesake_repository_does_not(shop, note, tmp_path):
    shop.git("worktree", "add", tmp_path / "side")
    Repo(tmp_path / "side").write({"shop/pager.py": EDITED})
    assert note.state(tmp_path / "side")[0] == "changed"
    assert note.state()[0] == "fresh"
    other = Repo(tmp_path / "elsewhere" / "shop")
    other.commit({"shop/pager.py": "x = 1\n"}, "Another project")
    assert note.recall(other.root)["count"] == 0
    assert notes_for(note.service._ctx, open_checkout(other.root), ["shop/pager.py"]) == {}


def test_a_workspace_note_is_not_judged_by_another_repository(service, shop, tmp_path):
    note = Note(service, shop.root, symbols=["paginate"], scope="workspace")
    other = Repo(tmp_path / "blog")
    other.commit({"a.py": ""})
    assert note.state(other.root)[0] == "unchecked"


def test_a_folder_without_git(service, tmp_path):
    (tmp_path / "pager.py").write_text(PAGER, encoding="utf-8")
    note = Note(service, tmp_path, symbols=["paginate"])
    (tmp_path / "pager.py").rename(tmp_path / "pages.py")
    assert note.state()[:2] == ("moved", "pages.py::paginate")
    (tmp_path / "pages.py").write_text(EDITED, encoding="utf-8")
    assert note.state()[:2] == ("changed", "pages.py::paginate")


def test_half_typed_code_is_not_called_gone(shop, note):
    shop.write({"shop/pager.py": f'x = """\n{PAGER}'.replace('"""Return', "").replace('1."""', "")})
    assert note.state()[0] != "gone"


def test_unchanged_files_are_not_parsed(note, monkeypatch):
    monkeypatch.setitem(sys.modules, "forelore.code.anchors.fingerprint", None)
    monkeypatch.setitem(sys.modules, "forelore.code.syntax", None)
    monkeypatch.setattr("forelore.git.cache.open_cache", None)
    assert note.on("shop/pager.py", "shop/catalog.py") == ["shop/pager.py"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Never call count_pages with a generator.", ["shop/pager.py::count_pages"]),
        (
            "See `vat` and Catalog.listing.",
            ["shop/tax.py::vat", "shop/catalog.py::Catalog.listing"],
        ),
        ("shop\\views.py is thin (see README.md).", ["shop/views.py", "README.md"]),
        ("Careful with shop/pager.py::paginate.", ["shop/pager.py::paginate"]),
        ("The bug is at tax.py:2", ["shop/tax.py"]),
        ("We paginate the catalog and/or add vat, e.g. with Node.js.", []),
        ("https://example.invalid/shop/tax.py and ../tax.py and missing.py", []),
        ("render() is slow, and util.py is a mess.", []),
        ("render() in a/util.py is slow.", ["a/util.py::render"]),
    ],
)
def test_what_a_text_names_beyond_doubt_is_anchored(service, shop, text, expected):
    shop.write(dict.fromkeys(["a/util.py", "b/util.py"], "def render(): ...\n"))
    assert sorted(map(location, anchored(service, text, repo_root=shop.root))) == sorted(expected)


def anchored(service, text="A note.", **given):
    """The anchors that a new note gets, as they are stored."""
    return stored_anchors(service, service.remember(text, resolve_conflicts=False, **given)["id"])


def test_named_places_must_exist_and_be_unambiguous(service, shop):
    shop.write({"b.py": PAGINATE})
    with pytest.raises(ValidationError, match=r"b\.py::paginate, shop/pager\.py::paginate"):
        anchored(service, repo_root=shop.root, symbols=["paginate"])
    with pytest.raises(NotFoundError, match="No symbol 'nope'"):
        anchored(service, repo_root=shop.root, symbols=["nope"])
    with pytest.raises(NotFoundError, match=r"no file nope\.py"):
        anchored(service, repo_root=shop.root, files=["nope.py"])
    with pytest.raises(ValidationError, match="outside the repository"):
        anchored(service, repo_root=shop.root, files=["../x.py"])
    for files, symbol in ((["pager.py"], "paginate()"), ([], "shop.pager.paginate")):
        (anchor,) = anchored(service, repo_root=shop.root, files=files, symbols=[symbol])
        assert location(anchor) == "shop/pager.py::paginate"
    assert len(json.dumps(anchor["baseline"])) < 250
    assert "IndexError" not in json.dumps(anchor)


def test_without_a_checkout_files_are_kept_as_given(service):
    assert anchored(service, files=[".\\src\\a.py"]) == [
        {"path": "src/a.py", "symbol": "", "baseline": {}}
    ]
    with pytest.raises(ValidationError, match="Give repo_root"):
        anchored(service, symbols=["paginate"])
