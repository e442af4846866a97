import pytest

from forelore import NotFoundError, ValidationError
from tests.histories import grow, shared
from tests.support import write_drafts

CART = "def total(items):\n    return sum(items)\n\n\ndef empty():\n    return []\n"
CART_TESTS = """\
from shop.cart import empty, total

def test_adds_prices():
    assert total([1, 2]) == 3

def test_starts_empty():
    assert empty() == []
"""


@pytest.fixture
def ask(service, repo):
    return lambda *files, **options: service.impact(
        list(files), repo_root=str(repo.root), **options
    )


def test_a_constant_partner_is_critical_and_its_examples_are_real_commits(repo, ask):
    grow(repo, *["report.py job.sh", "other.py"] * 8, "report.py")
    (job,) = ask("report.py")["files"]
    assert (job["path"], job["level"], job["together"], job["of"]) == ("job.sh", "Critical", 8, 9)
    assert job["reason"] == "together in 8 of 9 commits"
    real = repo.git("log", "-3", "--format=%H", "--", "job.sh").split()
    assert [example["commit"] for example in job["examples"]] == [sha[:12] for sha in real]


@pytest.mark.parametrize("others", [0, 150])
@pytest.mark.parametrize("times", [5, 12, 40])
def test_files_that_always_change_together_are_critical(repo, ask, times, others):
    grow(repo, *["src/a.py ops/b.sh"] * times, *(f"lib/m{n % 9}.py" for n in range(others)))
    assert ask("src/a.py")["files"][0]["level"] == "Critical"


def test_one_shared_commit_is_not_a_strong_coupling(repo, ask):
    grow(repo, "a.py b.py")
    (file,) = ask("a.py")["files"]
    assert file["level"] in ("Medium", "Low")
    assert file["probability"] < 0.6


def test_a_recent_partner_outranks_a_former_one(repo, ask):
    grow(repo, *["a.py old.py"] * 25, *["a.py new.py"] * 10)
    assert [file["path"] for file in ask("a.py")["files"]] == ["new.py", "old.py"]


def test_several_files_are_asked_about_together(repo, ask):
    grow(repo, *["a.py b.py both.py", "a.py x.py", "b.py y.py"] * 6)
    result = ask("a.py", "b.py")
    assert result["files"][0]["path"] == "both.py"
    assert {f["path"]: f["via"] for f in result["files"][1:]} == {"x.py": "a.py", "y.py": "b.py"}


def test_a_new_file_gets_a_weak_answer_from_its_folder(repo, ask):
    grow(repo, *(f"commands/c{n}.py registry.py" for n in range(8)), "docs/x.md")
    repo.write({"commands/new.py": ""})
    result = ask("commands/new.py")
    first = result["files"][0]
    assert result["weak"]
    assert (first["path"], first["weak"], first["together"]) == ("registry.py", True, 0)
    assert first["level"] in ("Medium", "Low")


def test_lock_binary_generated_and_ignored_files_are_left_out(repo, ask):
    noise = "uv.lock bun.lockb Cargo.lock logo.PNG app.min.js gen/api.py third/lib.c snap/x.txt"
    grow(repo, *[f"a.py b.py {noise}"] * 4)
    attributes = "gen/** linguist-generated\nthird/** linguist-vendored\n"
    repo.write({".gitattributes": attributes, ".foreloreignore": "snap/\n"})
    assert [file["path"] for file in ask("a.py")["files"]] == ["b.py"]
    assert "lock file" in ask("uv.lock")["warnings"][0]


def test_sweeping_and_blame_ignored_commits_are_no_evidence(repo, ask):
    sweep = " ".join(f"f{n}.py" for n in range(40))
    grow(repo, "a.py b.py", "a.py b.py", f"a.py {sweep}", "a.py styled.py")
    assert shared(ask("a.py")) == {"b.py": (2, 3), "styled.py": (1, 3)}
    repo.write(
        {".git-blame-ignore-revs": f"\ufeff# Format\r\n{repo.git('rev-parse', '@').upper()}\r\n"}
    )
    assert [file["path"] for file in ask("a.py")["files"]] == ["b.py"]


def test_every_spelling_of_a_path_gives_the_same_answer(service, repo, ask):
    grow(repo, *["src/é.py src/b.py"] * 3)
    spellings = [
        "./src/é.py",
        str(repo.root / "src/é.py"),
        "src\\é.py",
        "src//é.py",
        "SRC/e\u0301.py",
    ]
    for spelling in spellings:
        assert shared(ask(spelling)) == {"src/b.py": (3, 3)}
    from_subfolder = service.impact(["src/é.py"], repo_root=str(repo.root / "src"))
    assert shared(from_subfolder) == {"src/b.py": (3, 3)}


def test_a_folder_stands_for_its_files(repo, ask):
    grow(repo, *["api/a.py schema.sql", "api/b.py schema.sql"] * 3)
    result = ask("api")
    assert [file["path"] for file in result["files"]] == ["schema.sql"]
    assert "is a folder" in result["warnings"][0]


def test_bad_input_names_its_cause(service, repo, ask, tmp_path):
    grow(repo, "src/cart.py src/b.py")
    for files, options, message in [
        (["cart.py"], {}, "Did you mean src/cart.py"),
        (["src/crat.py"], {}, "Did you mean src/cart.py"),
        (["gone.png"], {}, "does not exist"),
        (["../elsewhere.py"], {}, "outside the repository"),
        (["."], {}, "whole repository"),
        ([], {}, "files is empty"),
        (["a\0b"], {}, "NUL character"),
        ([" "], {}, "not a file path"),
        (["x" * 4000], {}, "does not exist"),
        (["x"] * 5001, {}, "the limit is 5,000"),
        (["src/b.py"], {"limit": 0}, "limit must be"),
        (["src/b.py"], {"wait": float("nan")}, "wait must be"),
        (["src/b.py", "src/cart.py"], {"symbol": "f"}, "one file"),
    ]:
        with pytest.raises(ValidationError, match=message):
            ask(*files, **options)
    with pytest.raises(ValidationError, match="files must be a list"):
        service.impact("src/b.py", repo_root=str(repo.root))
    with pytest.raises(ValidationError, match="repo_root"):
        service.impact(["a.py"])
    with pytest.raises(NotFoundError, match="not in a git repository"):
        service.impact(["a.py"], repo_root=str(tmp_path))
    with pytest.raises(NotFoundError, match="does not exist"):
        service.impact(["a.py"], repo_root=str(tmp_path / "missing"))


def test_notes_come_back_on_the_asked_file_and_on_its_partners(service, repo, ask):
    grow(repo, *["a.py b.py"] * 3)
    service.remember("Keep the columns in order.", repo_root=str(repo.root), files=["a.py"])
    service.remember("-f counts from one.", repo_root=str(repo.root), files=["b.py"])
    for result in ask("a.py"), service.impact(["a.py"], repo="shop"):
        assert [note["content"] for note in result["notes"]] == ["Keep the columns in order."]
        assert [note["content"] for note in result["files"][0]["notes"]] == ["-f counts from one."]
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_tests_are_found_by_name_by_history_and_inline(repo, ask):
    grow(repo, *["shop/cart.py tests/test_checkout.py tests/conftest.py"] * 4)
    rust = "pub fn f() {}\n#[cfg(test)]\nmod tests {\n#[test]\nfn f_does_nothing() {}\n}\n"
    checkout = "def test_charges_once():\n    pass\n"
    repo.write({"tests/test_cart.py": CART_TESTS, "tests/test_checkout.py": checkout, "x.rs": rust})
    result = ask("shop/cart.py")
    assert [(test["path"], test["found_by"], test["intents"]) for test in result["tests"]] == [
        ("tests/test_cart.py", "name", ["adds prices", "starts empty"]),
        ("tests/test_checkout.py", "history", ["charges once"]),
    ]
    assert {f["path"]: f["tests"] for f in result["files"]}["tests/test_checkout.py"] == [
        "charges once"
    ]
    assert ask("x.rs")["tests"][0]["intents"] == ["f does nothing"]
    repo.write({"tests/test_checkout.py": checkout.replace("once", "twice")})
    assert ask("shop/cart.py")["tests"][1]["intents"] == ["charges twice"]


def test_coupling_without_an_import_or_call_is_marked_hidden(repo, ask):
    grow(repo, *["shop/cart.py shop/view.py shop/export.py job.sh run.sh NEWS.md"] * 12)
    view, run = "from shop.cart import total\n", "python shop/cart.py\n"
    repo.write({"shop/cart.py": CART, "shop/view.py": view, "run.sh": run})
    hidden = {file["path"] for file in ask("shop/cart.py")["files"] if file["hidden"]}
    assert hidden == {"shop/export.py", "job.sh"}


def test_a_symbol_narrows_callers_tests_and_notes(service, repo, ask):
    view = "from shop.cart import total\n\ndef show(items):\n    return total(items)\n"
    repo.commit({"shop/cart.py": CART, "shop/view.py": view, "tests/test_cart.py": CART_TESTS})
    for text, name in ("Prices are in cents.", "total"), ("Never return None.", "empty"):
        service.remember(text, repo_root=str(repo.root), symbols=[f"shop/cart.py::{name}"])
    result = ask("shop/cart.py", symbol="total")
    assert {caller["symbol"] for caller in result["symbol"]["callers"]} == {
        "show",
        "test_adds_prices",
    }
    assert [test["intents"] for test in result["tests"]] == [["adds prices"]]
    assert [note["content"] for note in result["notes"]] == ["Prices are in cents."]
    with pytest.raises(NotFoundError, match="nothing_like_it"):
        ask("shop/cart.py", symbol="nothing_like_it")
    assert ask("shop/cart.py", dependents=True)["dependents"] == [
        "shop/view.py",
        "tests/test_cart.py",
    ]
    assert ask("shop/cart.py", dependents=False)["dependents"] is None


def test_a_huge_question_is_cut_down_and_says_so(repo, ask):
    grow(repo, *["a.py b.sh"] * 6)
    new = {f"new/f{number}.txt": "" for number in range(150)}
    repo.write(new)
    result = ask(*new, "a.py")
    assert result["files"][0]["path"] == "b.sh"
    assert result["warnings"] == ["Only 100 of the 151 files were looked into."]


def test_a_fixture_of_the_same_name_is_not_a_test(repo, ask):
    repo.commit({"src/cart.py": CART, "tests/apps/cart.py": CART, "tests/cart.py": CART_TESTS})
    assert [test["path"] for test in ask("src/cart.py")["tests"]] == ["tests/cart.py"]


def test_imported_passages_do_not_crowd_out_written_notes(service, repo, ask):
    grow(repo, *["a.py b.py"] * 5)
    for path in ("a.py", "b.py"):
        service.remember(f"Written on {path}.", files=[path], repo_root=str(repo.root))
        tied = [{"path": path, "symbol": "", "baseline": {}}]
        drafts = [
            {"content": f"Commit {n} on {path}.", "document": f"d{n}", "anchors": tied}
            for n in range(9)
        ]
        write_drafts(service, drafts, repo="shop")
    found = ask("a.py")
    assert [note["content"][:7] for note in found["notes"]] == ["Written", *["Commit "] * 3]
    assert [note["content"] for note in found["files"][0]["notes"]] == ["Written on b.py."]
