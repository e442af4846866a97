import pytest

from forelore import NotFoundError, ValidationError
from tests.code.shop import COUNT, PAGER, PAGINATE, SHOP

EDITED = PAGER.replace("(page - 1)", "page")


@pytest.fixture
def root(repo):
    repo.commit(SHOP)
    return str(repo.root)


def test_a_stale_note_is_listed_with_its_diff_until_confirmed(store, repo, root):
    note = store.remember("Pages count from 1.", repo_root=root, symbols=["paginate"])["id"]
    store.remember("Rounds up.", repo_root=root, symbols=["count_pages"])
    repo.write({"shop/pager.py": EDITED})
    found = store.stale(repo_root=root, diff=True)
    assert (found["count"], found["checked"], found["notes"][0]["memory"]["id"]) == (1, 2, note)
    diff = found["notes"][0]["diffs"]["shop/pager.py::paginate"]
    assert "-    start = (page - 1) * size\n+    start = page * size" in diff
    assert store.stale(repo_root=root, paths=["tests"])["count"] == 0
    confirmed = store.confirm(note, repo_root=root)
    assert confirmed["anchors"][0]["state"] == "fresh"
    assert confirmed["receipt"]["operation"] == "confirm"
    assert store.stale(repo="shop")["count"] == 0


def test_correcting_or_retiring_settles_a_note(service, repo, root):
    first = service.remember("Pages count from 1.", repo_root=root, symbols=["paginate"])["id"]
    second = service.remember("Rounds up.", repo_root=root, symbols=["count_pages"])["id"]
    repo.write({"shop/pager.py": EDITED.replace(COUNT, "")})
    service.correct(first, "Pages count from 0.", repo_root=root)
    service.retire(second)
    assert service.stale(repo_root=root) | {"next_step": ""} == {
        "notes": [],
        "count": 0,
        "checked": 1,
        "next_step": "",
        "warnings": [],
    }
    with pytest.raises(ValidationError, match="no longer live"):
        service.confirm(second, repo_root=root)
    with pytest.raises(NotFoundError):
        service.confirm("mem_nope", repo_root=root)


def test_confirming_drops_what_is_gone_and_can_name_its_successor(service, repo, root):
    note = service.remember("Rounds up.", repo_root=root, symbols=["count_pages"])["id"]
    repo.write({"shop/pager.py": PAGINATE})
    confirmed = service.confirm(note, repo_root=root, symbols=["vat"])
    assert confirmed["dropped"] == ["shop/pager.py::count_pages"]
    assert [anchor["symbol"] for anchor in confirmed["anchors"]] == ["vat"]


def test_a_change_names_only_the_notes_that_it_touches(service, repo, root):
    service.remember("Pages count from 1.", repo_root=root, symbols=["paginate"])
    service.remember("Rounds up.", repo_root=root, symbols=["count_pages"])
    service.remember("Paging lives here.", repo_root=root, files=["shop/pager.py"])

    def hit(**change):
        found = service.check(repo_root=root, **change)["stale"]
        return sorted((m["anchors"][0]["symbol"], m["anchors"][0]["state"]) for m in found)

    repo.write({"shop/pager.py": EDITED})
    assert (hit(), hit(staged=True)) == ([("paginate", "changed")], [])
    service.remember(
        "Zero is the first page now.", repo_root=root, symbols=["paginate"], keep_both=True
    )
    repo.git("add", "--all")
    assert hit(staged=True) == [("paginate", "changed")]
    edit = repo.commit()
    repo.write({"shop/pager.py": EDITED.replace(COUNT, "")})
    assert hit() == [("count_pages", "gone")]
    assert hit(range=f"{edit}~..{edit}") == [("paginate", "changed")]
    repo.write({"shop/pager.py": None, "shop/pages.py": EDITED})
    assert hit() == []
    repo.write({"shop/pages.py": None})
    assert ("", "gone") in hit()


def cause(service, root):
    (note,) = service.stale(repo_root=root)["notes"]
    (anchor,) = note["memory"]["anchors"]
    return anchor["state"], anchor["detail"]


@pytest.mark.parametrize("steps", ["name file", "file name", "name place", "place name place"])
@pytest.mark.parametrize("is_committed", [True, False])
def test_the_deletion_is_named_after_renames_and_moves(service, repo, root, steps, is_committed):
    service.remember("Pages count from 1.", repo_root=root, symbols=["paginate"])
    path, own, rest = "shop/pager.py", PAGINATE, COUNT
    for number, step in enumerate(steps.split()):
        if step == "name":
            own = own.replace("def paginate", "def page_of")
        else:
            repo.write({path: None if step == "file" else rest})
            path, rest = f"shop/paging{number}.py", rest if step == "file" else "LIMIT = 1\n"
        repo.commit({path: f"{own}\n\n{rest}"})
    repo.write({path: rest})
    wanted = f"commit {repo.commit()[:7]}" if is_committed else "uncommitted"
    assert cause(service, root) == ("gone", wanted)


@pytest.mark.parametrize("setting", ["combined", "dense-combined", "remerge", "off"])
def test_a_merged_commit_is_named_however_git_is_set_to_show_merges(service, repo, root, setting):
    repo.git("config", "log.diffMerges", setting)
    service.remember("Pages count from 1.", repo_root=root, symbols=["paginate"])
    repo.git("checkout", "--quiet", "-b", "zero")
    made = repo.commit({"shop/pager.py": EDITED})
    repo.git("checkout", "--quiet", "main")
    repo.touch("other.py")
    repo.git("merge", "--no-ff", "--no-edit", "zero")
    assert cause(service, root) == ("changed", f"commit {made[:7]}")
