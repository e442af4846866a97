import re

import pytest

from forelore.guards.echo import without_echo
from tests.hosts.sessions import Session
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
def nothing_said_can_be_remembered(monkeypatch):
    said = Session.said

    def checked(*arguments, **fields):
        text = said(*arguments, **fields)
        assert without_echo(re.sub("</?forelore>", "", text)).strip() == ""
        return text

    monkeypatch.setattr(Session, "said", checked)
