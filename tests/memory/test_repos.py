import shutil

import pytest

from forelore.repo.sighting import normal_remote
from tests.support import Repo


def notes(service, root):
    return [m["content"] for m in service.recall("deploys", repo_root=str(root))["memories"]]


@pytest.fixture
def noted(store, repo):
    repo.touch("a.py")
    assert store.remember("Deploys need a tag.", repo_root=str(repo.root))["repo"] == "shop"
    return repo


def test_worktrees_and_clones_share_memories_and_a_namesake_does_not(store, noted, tmp_path):
    noted.git("worktree", "add", "--quiet", tmp_path / "feature")
    noted.git("clone", "--quiet", noted.root, tmp_path / "copy")
    assert (
        notes(store, tmp_path / "feature")
        == notes(store, tmp_path / "copy")
        == ["Deploys need a tag."]
    )
    namesake = Repo(tmp_path / "other" / "shop")
    namesake.touch("b.py")
    assert notes(store, namesake.root) == []
    assert store.remember("Deploys are manual.", repo_root=str(namesake.root))["repo"] == "shop-2"
    assert notes(store, noted.root) == ["Deploys need a tag."]


def test_a_moved_checkout_keeps_its_memories(store, noted, tmp_path):
    noted.root.rename(tmp_path / "renamed")
    assert notes(store, tmp_path / "renamed") == ["Deploys need a tag."]


def test_a_remote_joins_checkouts_and_is_stored_without_credentials(service, repo, tmp_path, home):
    repo.touch("a.py")
    repo.git("remote", "add", "origin", "https://me:Zq81xLp0@git.example/acme/shop.git")
    service.remember("Deploys need a tag.", repo_root=str(repo.root))
    other = Repo(tmp_path / "elsewhere")
    other.git("remote", "add", "origin", "git@git.example:Acme/shop")
    assert notes(service, other.root) == ["Deploys need a tag."]
    assert not any(
        b"Zq81xLp0" in path.read_bytes() for path in home.glob("forelore.db*") if path.is_file()
    )

    repo.git("remote", "set-url", "origin", "https://git.example/acme/renamed")
    assert notes(service, repo.root) == ["Deploys need a tag."]
    shutil.rmtree(repo.root)
    successor = Repo(repo.root)
    successor.touch("z.py")
    successor.git("remote", "add", "origin", "https://git.example/acme/unrelated")
    assert notes(service, successor.root) == []


def test_a_repository_known_by_name_adopts_its_checkout(service, repo):
    service.remember("Deploys need a tag.", repo="shop")
    assert notes(service, repo.root) == ["Deploys need a tag."]


@pytest.mark.parametrize(
    ("url", "normal"),
    [
        ("ssh://git@git.example:2222/acme/shop.git/", "git.example/acme/shop"),
        ("https://git.example/acme/shop?token=x", "git.example/acme/shop"),
        ("/srv/git/shop.git", ""),
        ("file:///srv/git/shop.git", ""),
        ("C:\\code\\shop", ""),
    ],
)
def test_remote_spellings(url, normal):
    assert normal_remote(url) == normal
