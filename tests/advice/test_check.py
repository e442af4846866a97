import pytest

from forelore import ValidationError
from tests.histories import grow, script
from tests.hosts.sessions import Session


@pytest.fixture
def check(service, repo):
    grow(repo, *["report.py job.sh", "cart.py tests/test_cart.py"] * 10)
    return lambda **options: service.check(repo_root=str(repo.root), **options)


def forgotten(result):
    return [file["path"] for file in result["files"] if file["level"] in ("Critical", "High")]


def test_the_uncommitted_change_is_checked(repo, check):
    assert (check()["changed"], check()["files"]) == ([], [])
    repo.write({"report.py": "x = 1\n", "new/untracked.py": ""})
    assert check()["changed"] == ["report.py", "new/untracked.py"]
    assert forgotten(check()) == ["job.sh"]
    repo.write({"job.sh": "cut\n"})
    assert forgotten(check()) == []


def test_an_unrelated_file_does_not_hide_a_forgotten_one(repo, check):
    repo.write({"report.py": "x = 1\n", "cart.py": "", "tests/test_cart.py": ""})
    assert forgotten(check()) == ["job.sh"]


def test_a_partner_that_is_edited_but_not_staged_is_pointed_out(repo, check):
    repo.write({"report.py": "x = 1\n", "job.sh": "cut\n"})
    repo.git("add", "report.py")
    result = check(staged=True)
    assert forgotten(result) == ["job.sh"]
    assert result["files"][0]["reason"].endswith("edited, but not staged")


def test_renamed_and_deleted_files_keep_their_partners(repo, check):
    repo.git("mv", "report.py", "daily.py")
    assert forgotten(check()) == forgotten(check(staged=True)) == ["job.sh"]
    repo.git("reset", "--hard")
    repo.write({"report.py": None})
    assert forgotten(check()) == ["job.sh"]


def test_a_range_is_judged_by_the_history_before_it(repo, check):
    repo.git("switch", "-qc", "feature")
    grow(repo, *["report.py"] * 12)
    assert check(range="main")["changed"] == ["report.py"]
    repo.git("switch", "-q", "main")
    grow(repo, "cart.py")
    for spelled in "main...feature", "main..feature", "...feature":
        result = check(range=spelled)
        assert (result["changed"], forgotten(result)) == (["report.py"], ["job.sh"])
        assert result["files"][0]["of"] == 10


def test_named_files_are_the_change_and_other_edits_are_not_forgotten(repo, check):
    repo.write({"cart.py": "x = 1\n"})
    assert forgotten(check(files=["report.py"])) == ["job.sh"]
    repo.write({"job.sh": "cut\n"})
    assert forgotten(check(files=[str(repo.root / "report.py")])) == []


def test_it_lists_the_tests_to_run(repo, check):
    repo.write({"cart.py": "x = 1\n", "tests/test_new.py": "def test_new():\n    pass\n"})
    found = {test["path"]: test["found_by"] for test in check()["tests"]}
    assert found == {"tests/test_new.py": "changed", "tests/test_cart.py": "name"}


def test_it_names_the_memories_that_the_change_may_have_made_untrue(service, repo, check):
    source = "def rate():\n    return 5\n\n\ndef name():\n    return 'x'\n"
    repo.commit({"report.py": source})
    for text, symbol in ("It is five percent.", "rate"), ("It is one letter.", "name"):
        service.remember(text, repo_root=str(repo.root), symbols=[f"report.py::{symbol}"])
    repo.write({"report.py": source.replace("5", "7")})
    uncommitted = check()
    repo.commit()
    for result in uncommitted, check(range="HEAD~1...HEAD"):
        assert [note["content"] for note in result["stale"]] == ["It is five percent."]
        assert [note["content"] for note in result["notes"]] == ["It is one letter."]


def test_a_first_commit_can_be_checked(service, repo):
    repo.write({"a.py": ""})
    repo.git("add", "a.py")
    for staged in True, False:
        assert service.check(repo_root=str(repo.root), staged=staged)["changed"] == ["a.py"]


def test_a_bad_range_names_its_cause(repo, check):
    for options, message in [
        ({"range": "nope...HEAD"}, "'nope' is not a commit"),
        ({"range": "--output=x"}, "is not a commit"),
        ({"range": "a..b..c"}, "is not a range"),
        ({"range": "main", "staged": True}, "not both"),
    ]:
        with pytest.raises(ValidationError, match=message):
            check(**options)
    repo.git("switch", "--orphan", "apart")
    repo.touch("z.py")
    with pytest.raises(ValidationError, match="no common commit"):
        check(range="main...apart")


def test_a_file_that_only_sometimes_follows_is_no_warning_but_there_on_request(cli, service, repo):
    grow(repo, *["a.py notes.md", "a.py", "a.py b.py", "c.py"] * 8)
    repo.write({"a.py": "x = 1\n"})
    files = service.check(repo_root=str(repo.root))["files"]
    assert {"notes.md", "b.py"} <= {file["path"] for file in files}
    assert {file["level"] for file in files} == {"Low"}
    assert "notes.md" not in cli("check", "--fail-on", "medium", cwd=repo.root).output
    assert "notes.md" in cli("check", "-v", cwd=repo.root).output


@pytest.mark.parametrize(
    "subject",
    ["release: v1.{}.0", "chore(deps): update all", "Bump left-pad from 1.{} to 2", "v2.{}.1"],
)
def test_releases_and_dependency_commits_teach_nothing_about_code(service, repo, subject):
    names = "app.py", "deps.txt"
    script(repo, *((subject.format(n), dict.fromkeys(names, f"n = {n}\n")) for n in range(8)))
    for name in names:
        repo.write({name: "n = 'new'\n"})
        assert forgotten(service.check(repo_root=str(repo.root))) == []
        repo.git("restore", ".")


def test_work_that_only_sounds_like_a_release_counts(service, repo):
    steps = (
        ("Release the lock early", dict.fromkeys(["a.py", "b.py"], f"n = {n}\n")) for n in range(8)
    )
    script(repo, *steps)
    repo.write({"a.py": "n = 'new'\n"})
    assert forgotten(service.check(repo_root=str(repo.root))) == ["b.py"]


@pytest.mark.parametrize("habit", [True, False])
def test_a_missing_test_is_raised_where_changes_nearly_always_have_one(cli, service, repo, habit):
    fixes = []
    for n in range(14):
        test = {f"tests/test_case{n}.py": "def test_it():\n    pass\n"} if habit or n % 2 else {}
        fixes.append((f"fix: case {n}", {"rules.py": f"LIMIT = {n}\n"} | test))
    script(repo, *fixes)
    agent, root = Session(repo.root), str(repo.root)
    agent.prompt("Fix the limit of the rules")
    agent.edit("rules.py", "# The most.\nLIMIT = 13\n")
    assert service.check(repo_root=root)["untested"] is None
    agent.edit(
        "rules.py", "def limit(plan):\n" + "".join(f"    step{n}(plan)\n" for n in range(12))
    )
    assert ("No test was changed, though 14 of the last 14 fixes" in agent.stop()) == habit
    assert ("No test was changed" in cli("check", cwd=root).output) == habit
    repo.write({"tests/test_plan.py": ""})
    assert service.check(repo_root=root)["untested"] is None


SOURCE = (
    'import os\nimport re\n\n\ndef row(order):\n    """One line."""\n    return ",".join(order)\n'
)


@pytest.mark.parametrize(
    ("old", "new", "asks"),
    [
        ("import os\n", "# The report.\nimport os\n", False),
        ("One line.", "One line\n    of the report.", False),
        ("import os\nimport re", "import re\nimport os", False),
        ('",".join(order)', "','.join(\n        order,\n    )", False),
        ('","', '";"', True),
        ("import re", "import regex", True),
    ],
)
def test_an_edit_that_changes_only_how_code_reads_asks_for_nothing(service, repo, old, new, asks):
    grow(repo, *["report.py", *["report.py job.sh"] * 3] * 8)
    repo.commit({"report.py": SOURCE, "job.sh": "cut\n"})
    agent = Session(repo.root)
    assert ("job.sh" in agent.edit("report.py", SOURCE.replace(old, new))) == asks
    assert forgotten(service.check(repo_root=str(repo.root))) == ["job.sh"] * asks


def test_a_file_that_has_never_changed_alone_asks_even_for_a_comment(repo, check):
    repo.write({"report.py": (repo.root / "report.py").read_text() + "# Columns.\n"})
    assert forgotten(check()) == ["job.sh"]


def test_a_commit_that_says_it_reverts_is_not_told_so(service, repo):
    broken = {"pay.py": "def total(prices):\n    return sum(price.amount for price in prices)\n"}
    fixed = {"pay.py": "def total(prices):\n    return round_to_cents(add_up(prices))\n"}
    script(repo, ("Add totals", broken), ("Fix the rounding", fixed))
    for subject, warns in (("Simplify totals", True), ('Revert "Fix the rounding"', False)):
        script(repo, (subject, broken))
        assert bool(service.check(repo_root=str(repo.root), range="HEAD~1")["reversals"]) == warns
        repo.git("reset", "--hard", "HEAD~1")


def test_an_unbroken_habit_of_tests_holds_for_a_small_change_too(service, repo):
    for n in range(10):
        files = {"rules.py": f"rule = {n}\n", f"tests/test_{n}.py": "def test_it():\n    pass\n"}
        script(repo, (f"Add rule {n}", files))
    repo.write({"rules.py": "rule = 9\nlimit = 1\n"})
    assert service.check(repo_root=str(repo.root))["untested"]["tested"] == 10
