import shutil
import socket

import pytest

from forelore import MemoryService
from forelore.git.identity import birth_of, normal_remote
from tests.hosts.sessions import Session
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


STARTER = "https://git.example/templates/starter"


@pytest.fixture
def clone(tmp_path):
    starter = Repo(tmp_path / "starter")
    starter.touch("a.py")

    def cloned(name, remote=STARTER):
        starter.git("clone", "--quiet", starter.root, tmp_path / name)
        made = Repo(tmp_path / name)
        return point(made, remote) if remote else made

    return cloned


def point(repo, remote):
    repo.git("remote", "set-url", "origin", remote)
    return repo


def note(service, repo):
    return service.remember(f"Deploys of {repo.root.name} are odd.", repo_root=str(repo.root))


def whose(service, repo):
    return sorted(text.split()[2] for text in notes(service, repo.root))


@pytest.mark.parametrize("remote", [STARTER, None], ids=["a URL", "a folder"])
@pytest.mark.parametrize("first_asked", [0, 1])
def test_clones_of_a_starter_part_with_their_own_notes(store, clone, remote, first_asked):
    both = [clone("acme", remote), clone("globex", remote)]
    if not remote:
        store.start_session(repo_root=str(both[0].root.with_name("starter")))
    for repo in both:
        note(store, repo)
        session = store.start_session(repo_root=str(repo.root), goal=repo.root.name)
        store.end_session(session["session_id"], summary=repo.root.name)
    assert whose(store, both[0]) == ["acme", "globex"]
    for repo in both:
        point(repo, f"https://git.example/{repo.root.name}/site")
    whose(store, both[first_asked])
    whose(store, both[1 - first_asked])
    for repo in both:
        assert whose(store, repo) == [repo.root.name]
        started = store.start_session(repo_root=str(repo.root))
        assert started["bootstrap"]["summary"] == repo.root.name
    assert whose(store, clone("initech", remote)) == []


def test_a_starters_next_clone_is_new_although_the_last_was_not_used_again(service, clone):
    note(service, acme := clone("acme"))
    point(acme, "https://git.example/acme/site")
    assert whose(service, clone("globex")) == []
    assert whose(service, acme) == ["acme"]


def test_clones_that_follow_a_renamed_remote_are_one_again(service, clone):
    one, two = clone("one"), clone("two")
    note(service, one), note(service, two)
    assert whose(service, point(one, "https://git.example/new/name")) == ["one"]
    assert "resembles" in Session(two.root).start()
    assert whose(service, point(two, "https://git.example/new/name")) == ["one", "two"]
    assert "resembles" not in Session(two.root, "next").start()


def test_one_command_joins_what_was_kept_apart(service, clone, cli):
    one, two = clone("one"), clone("two")
    note(service, one), note(service, two)
    assert whose(service, point(two, "https://git.example/me/fork")) == ["two"]
    assert "kept apart from one" in cli("workspace", "repos").output
    assert "workspace join one" in cli("doctor", cwd=two.root).output
    assert "1 memory" in cli("workspace", "join", "one", "--yes", cwd=two.root).output
    assert whose(service, one) == whose(service, two) == ["one", "two"]
    assert whose(service, clone("three", "https://git.example/me/fork")) == ["one", "two"]


def test_a_checkout_is_split_off_with_what_is_named(store, clone, cli):
    one, two = clone("one"), clone("two")
    note(store, one), note(store, two)
    stray = store.remember("Deploys of stray are two's.", repo="one")["id"]
    assert "has no mem_x" in cli("workspace", "split", "mem_x", cwd=two.root).output
    assert "2 memories" in cli("workspace", "split", stray).output
    assert (whose(store, one), whose(store, two)) == (["one"], ["stray", "two"])


@pytest.mark.parametrize("commits", [True, False])
def test_a_new_repository_in_an_old_ones_folder_is_another(store, noted, tmp_path, commits):
    noted.root.rename(tmp_path / "old")
    successor = Repo(noted.root)
    if commits:
        successor.touch("z.py")
    assert notes(store, successor.root) == []
    note(store, successor)
    assert notes(store, tmp_path / "old") == ["Deploys need a tag."]
    assert whose(store, successor) == ["shop"]


def test_a_second_copy_of_a_template_in_the_same_folder_is_another(service, clone, tmp_path):
    template = clone("template")
    template.git("remote", "remove", "origin")
    app = Repo(shutil.copytree(template.root, tmp_path / "app"))
    note(service, app)
    app.touch("own.py")
    note(service, app)
    app.root.rename(tmp_path / "done")
    assert whose(service, Repo(shutil.copytree(template.root, tmp_path / "app"))) == []


def test_a_rewritten_history_and_a_restored_folder_keep_their_notes(store, noted, tmp_path):
    noted.git("commit", "--quiet", "--amend", "-m", "Rewritten")
    noted.git("reflog", "expire", "--expire=now", "--all")
    noted.git("gc", "--quiet", "--prune=now")
    note(store, noted)
    noted.root.rename(tmp_path / "disk")
    shutil.copytree(tmp_path / "disk", noted.root)
    assert len(notes(store, noted.root)) == 2


def test_a_folder_without_git_is_followed_when_it_is_renamed(service, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    if not birth_of(folder):
        pytest.skip("needs a file system that keeps times of birth")
    service.remember("Deploys need a tag.", repo_root=str(folder))
    folder.rename(tmp_path / "renamed")
    folder.mkdir()
    assert notes(service, folder) == []
    assert notes(service, tmp_path / "renamed") == ["Deploys need a tag."]


def test_on_a_team_server_a_fork_takes_nothing_from_the_team(postgres_url, clone, monkeypatch):
    one, two = clone("one"), clone("two")
    with MemoryService.create(postgres_url) as team:
        for repo in (one, two):
            monkeypatch.setattr(socket, "gethostname", lambda repo=repo: repo.root.name)
            note(team, repo)
        monkeypatch.setattr(socket, "gethostname", lambda: "one")
        assert whose(team, point(one, "https://git.example/me/fork")) == []
        assert whose(team, clone("three")) == ["one", "two"]


@pytest.mark.parametrize("first", ["renamed", "deleted"])
def test_the_next_client_in_the_same_folder_gets_nothing_of_the_last(
    service, clone, tmp_path, first
):
    note(service, app := clone("app"))
    point(app, "https://git.example/acme/site")
    app.root.rename(tmp_path / "acme") if first == "renamed" else shutil.rmtree(app.root)
    service.remember("Deploys of beta are odd.", repo_root=str((beta := clone("app")).root))
    assert whose(service, point(beta, "https://git.example/beta/site")) == ["beta"]
    if first == "renamed":
        assert whose(service, Repo(tmp_path / "acme")) == ["app"]


@pytest.mark.parametrize("used_again", [True, False])
def test_a_starter_that_is_given_a_new_history_is_offered_its_notes(
    service, clone, cli, used_again
):
    note(service, acme := clone("acme"))
    shutil.rmtree(acme.root / ".git")
    Repo(acme.root).commit()
    if used_again:
        assert "resembles" in Session(acme.root).start()
    assert whose(service, clone("beta")) == []
    assert "workspace join acme" in cli("doctor", cwd=acme.root).output
    cli("workspace", "join", "acme", "--yes")
    assert (whose(service, acme), whose(service, clone("gamma"))) == (["acme"], [])


def test_a_template_that_stays_as_upstream_joins_nothing(service, clone):
    both = [clone("acme"), clone("globex")]
    for repo in both:
        note(service, repo)
    for repo in both:
        repo.git("remote", "rename", "origin", "upstream")
        repo.git("remote", "add", "own", f"https://git.example/{repo.root.name}/site")
    assert [whose(service, repo) for repo in both] == [["acme"], ["globex"]]
    assert "resembles" in (said := Session(clone("initech").root).start()) and "acme" not in said


def test_the_first_clone_may_follow_the_second(service, clone):
    one, two = clone("one"), clone("two")
    note(service, one), note(service, two)
    assert whose(service, point(two, "https://git.example/new/name")) == ["two"]
    assert whose(service, point(one, "https://git.example/new/name")) == ["one", "two"]


def test_turning_back_to_the_template_joins_nothing(service, clone):
    acme, template = clone("acme"), clone("template")
    note(service, acme), note(service, template)
    for remote in ("https://git.example/acme/site", STARTER) * 2:
        assert whose(service, point(acme, remote)) == ["acme"]
        assert whose(service, template) == ["template"]


@pytest.mark.parametrize("change", ["rewritten", "moved"])
def test_a_checkout_of_the_first_format_is_still_known(store, noted, tmp_path, change):
    store._ctx.db.run("UPDATE checkouts SET birth = '', root_birth = '', cloned_from = NULL")
    if change == "moved":
        noted = Repo(noted.root.rename(tmp_path / "renamed"))
    else:
        noted.git("commit", "--quiet", "--amend", "-m", "Rewritten")
        noted.git("reflog", "expire", "--expire=now", "--all")
        noted.git("gc", "--quiet", "--prune=now")
    assert notes(store, noted.root) == ["Deploys need a tag."]
