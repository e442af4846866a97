import pytest

from tests.histories import grow


@pytest.fixture(autouse=True)
def patient(monkeypatch, home):
    monkeypatch.setenv("FORELORE_HOOK_SECONDS", "60")


@pytest.fixture
def shop(repo):
    """price.py always changes with schema.sql, and has a test."""
    return stock(repo)


def stock(repo):
    grow(repo, *(names for n in range(12) for names in (f"other{n}.py", "price.py schema.sql")))
    repo.commit({"tests/test_price.py": "def test_rounds_half_up():\n    pass\n"})
    return repo
