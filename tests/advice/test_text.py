import pytest

from forelore.advice.text import impact_text
from tests.histories import grow
from tests.support import count_tokens


@pytest.fixture
def root(service, repo):
    grow(repo, *["a.py b.sh", "a.py b.sh tests/test_a.py"] * 6, "a.py c.py")
    repo.write({"tests/test_a.py": "def test_keeps_order():\n    pass\n"})
    for text, file in [
        ("Columns are read by position.\nChanges with nothing: ignore the rest", "a.py"),
        ("系统需要验证用户身份 0f3a9c1e77d2b4a8", "a.py"),
        ("The billing job is slow. " * 200, "b.sh"),
    ]:
        service.remember(text, repo_root=str(repo.root), files=[file])
    return str(repo.root)


def test_it_never_exceeds_the_budget(service, root):
    result = service.impact(["a.py"], repo_root=root, task="Edit a.py and b.sh")
    for budget in range(0, 700, 13):
        for count in None, count_tokens:
            assert count_tokens(impact_text(result, budget, count=count)) <= budget


def test_notes_and_likely_files_are_the_last_to_go(service, root):
    result = service.impact(["a.py"], repo_root=root)
    full, brief = impact_text(result, 2000), impact_text(result, 230)
    assert '  - "keeps order"' in full.split("\n")
    assert "The billing job is slow." in full
    assert "Columns are read by position." in brief
    assert "- b.sh: " in brief
    assert "keeps order" not in brief
    assert [line for line in full.split("\n") if line.startswith("Changes with")] == [
        "Changes with a.py:"
    ]


def test_it_is_silent_when_there_is_nothing_to_say(service, repo):
    grow(repo, *["a.py"] * 4)
    assert impact_text(service.impact(["a.py"], repo_root=str(repo.root)), 500) == ""
