"""Git as it really is: rewritten, branched, cut short, and used by several processes."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from forelore import UnavailableError, ValidationError
from forelore.impact.history import index
from tests.histories import grow, shared
from tests.support import Repo, run_cli


@pytest.fixture
def ask(service):
    def impact(repo, *files, **options):
        return service.impact(list(files), repo_root=str(repo.root), dependents=False, **options)

    return impact


def clone(repo, target, *options):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--quiet", *options, repo.root.as_uri(), target)
    return Repo(target)


def test_history_follows_renames_of_both_files(repo, ask):
    grow(repo, *["a.py b.py"] * 4)
    for old, new in ("a.py", "c.py"), ("b.py", "d.py"):
        repo.git("mv", old, new)
        repo.commit()
    assert shared(ask(repo, "c.py")) == {"d.py": (4, 5)}
    assert ask(repo, "a.py")["warnings"] == ["a.py is now c.py."]
    repo.write({"a.py": "untracked\n"})
    assert shared(ask(repo, "a.py")) == {}
    repo.commit()
    assert shared(ask(repo, "a.py")) == {}
    assert shared(ask(repo, "d.py")) == {"c.py": (4, 5)}


def test_deleted_files_never_appear(repo, ask):
    grow(repo, *["a.py b.py c.py d.py"] * 4)
    repo.commit({"b.py": None})
    repo.write({"c.py": None})
    assert [file["path"] for file in ask(repo, "a.py")["files"]] == ["d.py"]
    assert "has been deleted" in ask(repo, "b.py")["warnings"][0]


def test_a_merge_couples_nothing_and_a_left_branch_is_forgotten(repo, ask):
    grow(repo, *["a.py b.py"] * 30)
    repo.git("switch", "-qc", "side")
    grow(repo, *["a.py side.py"] * 25)
    assert "side.py" in shared(ask(repo, "a.py"))
    repo.git("switch", "-qc", "unrelated", "main")
    grow(repo, "x.py", "y.py")
    repo.git("switch", "-q", "main")
    repo.git("branch", "-D", "side")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--quiet", "--prune=now")
    repo.git("merge", "--no-ff", "-m", "Merge", "unrelated")
    assert shared(ask(repo, "a.py")) == {"b.py": (30, 30)}
    assert ask(repo, "x.py")["files"] == []


def test_new_amended_and_undone_commits_each_count_once(repo, ask):
    grow(repo, *["a.py b.py"] * 30)
    assert shared(ask(repo, "a.py")) == {"b.py": (30, 30)}
    repo.touch("a.py", "b.py")
    for attempt in range(2):
        assert shared(ask(repo, "a.py")) == {"b.py": (31, 31)}
        repo.git("commit", "--amend", "-m", f"Attempt {attempt}")
    repo.git("checkout", "--quiet", "--detach", "HEAD~27")
    assert shared(ask(repo, "a.py")) == {"b.py": (4, 4)}


def test_rebased_commits_count_once(repo, ask):
    grow(repo, *["a.py b.py"] * 3)
    repo.git("checkout", "--quiet", "-b", "feature")
    repo.touch("a.py", "b.py")
    assert shared(ask(repo, "a.py")) == {"b.py": (4, 4)}
    repo.git("checkout", "--quiet", "main")
    repo.touch("c.py")
    repo.git("rebase", "--quiet", "main", "feature")
    assert shared(ask(repo, "a.py")) == {"b.py": (4, 4)}


def test_counts_stay_exact_as_history_grows_past_the_stored_base(repo, ask):
    total = 0
    for count in 30, 100, 5, 450:
        total += count
        grow(repo, *["a.py", "b.py"] * (count // 2), *["a.py"] * (count % 2))
        assert ask(repo, "a.py", wait=30)["history"]["commits"] == total
        assert ask(repo, "a.py")["history"]["commits"] == total


def test_a_shallow_clone_says_so_until_it_is_deepened(repo, ask, tmp_path):
    grow(repo, "c.py", *["a.py b.py"] * 4)
    cut = clone(repo, tmp_path / "cut", "--depth=1")
    result = ask(cut, "a.py")
    assert (result["files"], result["history"]["complete"]) == ([], False)
    assert any("shallow clone" in warning for warning in result["warnings"])
    cut.git("fetch", "--unshallow")
    result = ask(cut, "a.py")
    assert (shared(result), result["history"]["complete"]) == ({"b.py": (4, 4)}, True)


def test_partial_clones_are_read_without_fetching(repo, ask, tmp_path):
    grow(repo, *["a.py b.py old.py"] * 3)
    repo.git("mv", "b.py", "c.py")
    repo.commit({"old.py": None, "new.py": "other\n"})
    blobless = clone(repo, tmp_path / "blobless", "--filter=blob:none")
    objects = blobless.git("count-objects", "-v")
    assert shared(ask(blobless, "a.py")) == {"c.py": (3, 3)}
    assert blobless.git("count-objects", "-v") == objects
    treeless = clone(repo, tmp_path / "treeless", "--filter=tree:0")
    with pytest.raises(UnavailableError, match="partial clone lacks the trees") as refusal:
        ask(treeless, "a.py")
    treeless.git(*str(refusal.value).partition("Run: git ")[2].split())
    assert shared(ask(treeless, "a.py")) == {"c.py": (3, 3)}


def test_a_sparse_checkout_still_names_files_outside_it(repo, ask):
    grow(repo, *["app/a.py ops/b.sh"] * 3)
    repo.git("sparse-checkout", "set", "app")
    assert shared(ask(repo, "app/a.py")) == {"ops/b.sh": (3, 3)}


def test_a_worktree_has_its_own_history_and_the_same_notes(service, repo, ask, tmp_path):
    grow(repo, *["a.py b.py"] * 3)
    service.remember("Mind the order.", repo_root=str(repo.root), files=["a.py"])
    repo.git("worktree", "add", "-b", "side", tmp_path / "side")
    result = ask(grow(Repo(tmp_path / "side"), "a.py"), "a.py")
    assert (shared(result), len(result["notes"])) == ({"b.py": (3, 4)}, 1)
    assert shared(ask(repo, "a.py")) == {"b.py": (3, 3)}


def test_a_file_in_a_submodule_is_answered_from_its_history(repo, ask, tmp_path):
    library = grow(Repo(tmp_path / "library"), *["x.py y.py"] * 3)
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "lib")
    repo.touch("a.py")
    result = ask(repo, "lib/x.py")
    assert (result["root"], shared(result)) == (str(repo.root / "lib"), {"y.py": (3, 3)})
    assert "a.py" in shared(ask(repo, "lib"))
    with pytest.raises(ValidationError, match="repository of its own"):
        ask(repo, "a.py", "lib/x.py")


def test_sha256_repositories_and_those_without_commits(repo, ask, tmp_path):
    modern = grow(Repo(tmp_path / "modern", "--object-format=sha256"), *["a.py b.py"] * 25)
    assert shared(ask(modern, "a.py")) == {"b.py": (25, 25)}
    repo.write({"a.py": ""})
    assert "no commits yet" in ask(repo, "a.py")["warnings"][0]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such file names")
def test_odd_file_names_and_messages(repo, ask):
    names = ["a b.py", "line\nbreak.py", "-dash.py", ":(glob)*.py", os.fsdecode(b"caf\xe9.py")]
    for number in range(2):
        repo.write(dict.fromkeys(["a.py", *names], f"# {number}\n"))
        repo.git("add", "--all")
        repo.git("commit", "--quiet", "--allow-empty-message", "-m", "")
        repo.commit()
    assert shared(ask(repo, "a.py")) == dict.fromkeys(names, (2, 2))
    for name in names:
        assert "a.py" in shared(ask(repo, name))


def test_the_users_git_configuration_changes_nothing(repo, ask):
    grow(repo, *["a.py b.py"] * 3)
    repo.git("mv", "b.py", "c.py")
    repo.commit()
    for setting in ("diff.renames=false", "format.pretty=raw", "i18n.logOutputEncoding=UTF-16"):
        repo.git("config", *setting.split("="))
    assert shared(ask(repo, "a.py")) == {"c.py": (3, 3)}


def test_an_incomplete_index_says_so_and_later_calls_carry_on(repo, ask):
    grow(repo, *["a.py b.py"] * 3, *["c.py"] * 250)
    first = ask(repo, "a.py", wait=0)
    assert (shared(first), first["history"]["complete"]) == ({}, False)
    assert "the next call goes on" in first["warnings"][-1]
    ask(repo, "a.py", wait=0)
    last = ask(repo, "a.py", wait=0)
    assert (shared(last), last["history"]["complete"]) == ({"b.py": (3, 3)}, True)


def test_a_file_untouched_within_the_window_is_searched_for_beyond_it(repo, ask, monkeypatch):
    monkeypatch.setattr(index, "WINDOW", 30)
    grow(repo, *["old.py b.py"] * 4)
    repo.git("mv", "old.py", "a.py")
    repo.commit()
    grow(repo, "a.py b.py", *["c.py"] * 80)
    assert not ask(repo, "a.py", wait=0)["history"]["complete"]
    for wait in 30, 0:
        result = ask(repo, "a.py", wait=wait)
        assert (shared(result), result["history"]["complete"]) == ({"b.py": (5, 6)}, True)


def test_processes_that_index_at_once_agree(repo):
    grow(repo, *["a.py b.py", "c.py"] * 100)
    with ThreadPoolExecutor() as pool:
        arguments = "impact", "a.py", "--json", "--wait=30"
        runs = list(pool.map(lambda _: run_cli(*arguments, cwd=repo.root), range(3)))
    assert [shared(json.loads(run.stdout)) for run in runs] == [{"b.py": (100, 100)}] * 3


@pytest.mark.parametrize("intact", [0, 4096])
def test_a_damaged_cache_is_replaced(repo, ask, home, intact):
    grow(repo, *["a.py b.py"] * 3)
    ask(repo, "a.py")
    (cache,) = home.glob("cache/repos/*/history-*.db")
    data = cache.read_bytes()
    cache.write_bytes(data[:intact].ljust(len(data), b"\xff"))
    assert shared(ask(repo, "a.py")) == {"b.py": (3, 3)}
