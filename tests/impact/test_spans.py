"""`impact` for some lines, what it cuts, and the dates that it gives."""

import pytest

from forelore import ValidationError


def code(a, b):
    return (
        f"def total():\n    return {a} + 1000\n"
        + "\n" * 60
        + f"def tax():\n    return {b} + 2000\n"
    )


TESTS = (
    "from price import *\ndef test_total_adds():\n    total()\ndef test_tax_is_due():\n    tax()\n"
)


def test_lines_narrow_partners_tests_notes_and_commits(service, repo):
    repo.commit({"price.py": code(0, 0), "test_price.py": TESTS})
    for turn in (1, 2, 3):
        repo.commit({"price.py": code(turn, turn - 1), "sums.sql": str(turn)}, f"Total {turn}")
        repo.commit({"price.py": code(turn, turn), "rates.sql": str(turn)}, f"Tax {turn}")
    for text, symbols in (
        ("Sums are exact.", ["total"]),
        ("Rates vary.", ["tax"]),
        ("Ask us.", []),
    ):
        service.remember(text, repo_root=repo.root, files=["price.py"], symbols=symbols)
    repo.write({"price.py": "import os\n" * 70 + code(3, 3)})
    found = service.impact(["price.py"], repo_root=repo.root, lines="134-999")
    assert found["lines"] == {"line": 134, "end_line": 134, "symbols": ["tax"]}
    shared = {one["path"]: one["together"] for one in found["files"]}
    assert (shared["rates.sql"], shared.get("sums.sql", 0)) == (3, 0)
    assert [one["intents"] for one in found["tests"]] == [["tax is due"]]
    assert [one["content"] for one in found["notes"]] == ["Rates vary.", "Ask us."]
    assert [one["subject"] for one in found["commits"]] == ["Tax 3", "Tax 2", "Tax 1"]
    for wrong, cause in (
        ({"lines": "9-3"}, "no range"),
        ({"lines": "135"}, "has 134 lines"),
        ({"lines": "1", "symbol": "tax"}, "not both"),
        ({"lines": "1", "files": ["price.py", "sums.sql"]}, "one file"),
    ):
        with pytest.raises(ValidationError, match=cause):
            service.impact(**{"files": ["price.py"]} | wrong, repo_root=repo.root)


def test_cuts_are_counted_and_a_task_brings_its_tests_into_them(service, repo, cli):
    many = "".join(f"def test_case_{number}():\n    pass\n" for number in range(89))
    users = {f"tests/test_use{n}.py": "import price\n" for n in range(6)}
    repo.commit(
        {"price.py": "", "test_price.py": many + "def test_refund_rounds(): pass\n"} | users
    )
    found = service.impact(
        ["price.py"], repo_root=repo.root, task="Round a refund", dependents=True
    )
    first = found["tests"][0]
    assert (first["count"], len(first["intents"]), first["intents"][0]) == (90, 40, "refund rounds")
    assert (len(found["tests"]), found["test_file_count"]) == (5, 7)
    assert (
        "and 2 more test files" in cli("impact", "price.py", "--dependents", cwd=repo.root).stdout
    )


def test_every_date_is_the_one_that_git_log_shows(service, repo, monkeypatch):
    """These are other days in UTC, and the commits were rebased a month later."""
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2024-04-20T12:00:00+00:00")
    for turn, when in enumerate(("01T23:30:00-08:00", "05T00:30:00+13:00", "09T23:30:00-11:00")):
        monkeypatch.setenv("GIT_AUTHOR_DATE", f"2024-03-{when}")
        repo.commit({"price.py": code(turn, 0), "sums.sql": str(turn)}, f"Fix the total, {turn}")
    shown = repo.git("log", "--format=%ad", "--date=short").split()
    assert shown == ["2024-03-09", "2024-03-05", "2024-03-01"]
    for _ in ("from git", "from the index"):
        examples = service.impact(["price.py"], repo_root=repo.root)["files"][0]["examples"]
        assert [one["date"] for one in examples] == shown
        why = service.why_code("price.py:2", repo_root=repo.root)
        assert [one["date"] for one in why["commits"]] == shown
    assert service.hotspots(repo_root=repo.root)["files"][0]["last_changed"] == shown[0]
    assert service.backtest(repo_root=repo.root)["since"] in shown


def test_what_is_kept_of_a_trace_or_a_backtest_ends_with_its_grounds(service, repo):
    def asked():
        commits = service.why_code("price.py:2", repo_root=repo.root)["changes"]
        return commits, service.backtest(repo_root=repo.root)

    for turn in range(3):
        repo.commit({"price.py": code(turn, 0), "sums.sql": str(turn), "rates.sql": str(turn)})
    first = asked()
    assert asked() == first
    repo.commit({"price.py": code(9, 0), "sums.sql": "9"})
    commits, replayed = asked()
    assert (commits, replayed["commits"]) == (first[0] + 1, first[1]["commits"] + 1)
    repo.write({".foreloreignore": "sums.sql\n"})
    assert asked()[1]["commits"] < replayed["commits"]
