from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.histories import grow
from tests.hosts.front import Front


@pytest.fixture(autouse=True)
def patient(monkeypatch, home):
    monkeypatch.setenv("FORELORE_HOOK_SECONDS", "60")


@pytest.fixture
def shop(built):
    """price.py always changes with schema.sql, and has a test."""
    return built(stock)


def stock(repo):
    grow(repo, *(names for n in range(12) for names in (f"other{n}.py", "price.py schema.sql")))
    repo.commit({"tests/test_price.py": "def test_rounds_half_up():\n    pass\n"})
    return repo


@pytest.fixture
def team(service, shop, tmp_path, monkeypatch, cli):
    """A server with a workspace, and a laptop on which `join()` has the shop join it."""
    from tests.web.running import running

    token = service.create_token("ada", workspaces=["acme"])["token"]
    with running(service) as server, closing(Front(server.url)) as front:
        monkeypatch.setenv("FORELORE_HOME", str(laptop := tmp_path / "laptop"))

        def join(*options, token=token, url=front.url, cwd=shop.root):
            return cli("connect", "claude", "--server", url, "-y", *options, cwd=cwd, stdin=token)

        def memories():
            return sorted(one["content"] for one in service.list_memories()["memories"])

        yield SimpleNamespace(
            store=service,
            front=front,
            direct=server.url,
            token=token,
            laptop=laptop,
            join=join,
            memories=memories,
        )
