import pytest

from forelore.git.checkout import Checkout, open_checkout
from forelore.impact.history.index import read_history
from tests.histories import grow, shared


@pytest.fixture
def root(repo):
    return str(grow(repo, *["a.py b.py"] * 450).root)


def at_once(service, root):
    return service.impact(["a.py"], repo_root=root, wait=0)


def test_learning_reads_all_of_the_history(service, root):
    service.learn(repo_root=root, confirmed=True)
    found = at_once(service, root)
    assert (found["history"]["complete"], shared(found)) == (True, {"b.py": (200, 200)})
    assert found["asked"] == [{"path": "a.py", "commits": 450}]


def test_the_command_does_so_when_it_has_nothing_to_import(service, cli, root):
    assert cli("learn", root).exit_code == 0
    assert at_once(service, root)["history"]["complete"]


def test_a_dry_run_does_not(service, cli, root):
    cli("learn", root, "--dry-run")
    assert not at_once(service, root)["history"]["complete"]


def test_a_partial_count_says_so(service, root):
    (partner,) = at_once(service, root)["files"]
    assert partner["reason"].endswith("commits read so far")


def test_each_call_gets_further(service, repo, root):
    checkout = open_checkout(repo.root)
    assert not read_history(service._ctx, checkout, seconds=0)
    assert any(read_history(service._ctx, checkout, seconds=0) for _ in range(10))
    assert at_once(service, root)["history"]["complete"]


def test_without_commits_there_is_nothing_to_read(service, repo, tmp_path):
    for checkout in open_checkout(repo.root), Checkout(tmp_path, None, None):
        assert read_history(service._ctx, checkout, seconds=0)
