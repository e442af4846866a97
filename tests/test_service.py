"""`forelore.open` gives a program what the command line has in the same folder."""

import pytest

import forelore
from tests.support import Repo


def test_it_has_the_store_key_and_repository_of_the_command_line(cli, repo, tmp_path):
    repo.commit({"src/pager.py": "PAGE = 20\n"})
    other = Repo(tmp_path / "blog")
    cli("init")
    cli("remember", "The blog's pages hold 5 rows.", cwd=other.root)
    cli("remember", "Pages hold 20 rows.", cwd=repo.root / "src")
    with forelore.open() as memory:
        assert memory.stats()["encrypted"]
        assert [one["repo"] for one in memory.recall("pages rows")["memories"]] == ["shop"]
        assert memory.list_memories()["count"] == 1
        assert memory.recall("pages rows", repo="blog")["memories"][0]["repo"] == "blog"
        memory.remember("The size is fixed by the mobile client.", files=["src/pager.py"])
        memory.record_event("deploy", "Released.")
        assert [len(memory.list_events(repo=r)["events"]) for r in ("shop", "blog")] == [1, 0]
    assert "mobile client" in cli("impact", "pager.py").output
    with forelore.open(other.root, read_only=True) as blog:
        assert blog.list_memories()["count"] == 1
        with pytest.raises(forelore.ScopeError):
            blog.remember("No.")


def test_a_folder_that_is_not_there_is_named(tmp_path):
    with pytest.raises(forelore.NotFoundError, match="typo"):
        forelore.open(tmp_path / "typo")


def test_a_star_import_leaves_the_built_in_open_alone():
    names = {}
    exec("from forelore import *", names)
    assert "MemoryService" in names and "open" not in names


def test_a_service_has_no_public_attribute_but_its_operations(service):
    from forelore.catalog import OPERATIONS

    public = {name for name in dir(service) if not name.startswith("_")}
    assert public - OPERATIONS.keys() == {"close", "create", "forget"}


def test_a_file_counts_in_its_own_repository(cli, tmp_path):
    for name in ("api", "web"):
        Repo(tmp_path / "all" / name).touch("main.py")
    with forelore.open(tmp_path / "all") as memory:
        assert memory.remember("It must start fast.", files=["api/main.py"])["repo"] == "api"
        assert len(memory.impact(["api/main.py"])["notes"]) == 1
        assert memory.index_repo(root_path=tmp_path / "all/web")["root_path"].endswith("web")
        with pytest.raises(forelore.ValidationError, match="several repositories"):
            memory.remember("Both.", files=["api/main.py", "web/main.py"])
    assert "start fast" in cli("impact", "api/main.py", cwd=tmp_path / "all").output
