import pytest

from forelore import UnavailableError, git
from forelore.git.checkout import open_checkout
from tests.support import Repo


def test_a_failure_names_gits_own_cause(repo):
    with pytest.raises(git.GitError, match=r"git rev-list failed in .*bad revision 'nope'"):
        git.run(repo.root, "rev-list", "nope", "--")
    assert git.text(repo.root, "rev-parse", "--verify", "nope") is None


def test_a_missing_git_is_said_plainly(repo, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UnavailableError, match="Is it installed"):
        git.run(repo.root, "status")


def test_a_hooks_environment_does_not_redirect_it(repo, monkeypatch, tmp_path):
    head, other = repo.touch("a"), Repo(tmp_path / "other")
    monkeypatch.setenv("GIT_DIR", str(other.root / ".git"))
    assert git.text(repo.root, "rev-parse", "HEAD") == head


def test_a_branch_without_a_commit_is_told_from_one_that_is_packed(repo):
    assert [open_checkout(repo.root).head for _ in range(2)] == [None, None]
    head = repo.touch("a")
    assert open_checkout(repo.root).head == head
    repo.git("pack-refs", "--all")
    assert open_checkout(repo.root).head == head
    repo.git("checkout", "--quiet", "--orphan", "new")
    assert open_checkout(repo.root).head is None
