import shutil

import pytest

from tests.histories import grow


@pytest.fixture(autouse=True)
def patient(monkeypatch, home):
    monkeypatch.setenv("FORELORE_HOOK_SECONDS", "60")


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    return tmp_path_factory.mktemp("originals")


@pytest.fixture
def shop(repo, originals):
    """price.py always changes with schema.sql, and has a test. Its history is built once."""
    if not (original := originals / "shop").exists():
        shutil.copytree(stock(repo).root, original)
    else:
        shutil.copytree(original, repo.root, dirs_exist_ok=True)
        repo.git("update-index", "--refresh")
    return repo


def stock(repo):
    grow(repo, *(names for n in range(12) for names in (f"other{n}.py", "price.py schema.sql")))
    repo.commit({"tests/test_price.py": "def test_rounds_half_up():\n    pass\n"})
    return repo
