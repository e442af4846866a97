import pytest

from tests.shared.pay import pay
from tests.support import Repo


@pytest.fixture
def shop(repo):
    repo.commit(pay() | {"lib/tax.py": "def vat(net):\n    return net // 5\n"}, "Take payments")
    return repo


@pytest.fixture
def teammate(shop, tmp_path, monkeypatch):
    """`teammate()` clones the shop. From then on the home is that person's, and empty."""

    def clone(*options):
        shop.git("clone", "--quiet", *options, f"file://{shop.root}", tmp_path / "theirs")
        monkeypatch.setenv("FORELORE_HOME", str(tmp_path / "their home"))
        return Repo(tmp_path / "theirs")

    return clone


@pytest.fixture(autouse=True)
def _checked(nothing_said_can_be_remembered):
    pass
