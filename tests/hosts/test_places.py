"""Every layout that people work in, through hooks, MCP tools and the command line."""

import os
import subprocess
from pathlib import Path

import pytest

from forelore.guards.echo import without_echo
from tests.hosts.conftest import stock
from tests.hosts.sessions import NOTE, Session, tools
from tests.support import Repo

FACT = "The staging database is wiped every Friday night."


def places(service):
    found = service.list_memories()["memories"]
    return sorted((one["repo"], *(anchor["path"] for anchor in one["anchors"])) for one in found)


@pytest.fixture
def plain(tmp_path):
    (tmp_path / "thesis/code").mkdir(parents=True)
    (tmp_path / "thesis/code/price.py").write_text("def total():\n    return 1\n")
    return tmp_path / "thesis"


def test_a_folder_without_git_is_a_project(service, cli, plain, shop, tmp_path):
    call, agent = tools(service, plain), Session(plain)
    agent.start()
    call("remember", content=NOTE, symbols=["total"])
    cli("remember", FACT, cwd=plain)
    assert NOTE in call("impact", files=["code/price.py"])
    agent.prompt()
    agent.cwd = plain / "code"
    assert NOTE in agent.shell("sed -i s/1/2/ price.py")
    assert "May be untrue now" in agent.stop()
    call("session", action="end", summary="Half done.")

    brief = Session(plain, "two").start()
    assert all(text in brief for text in ("Half done.", "code/price.py", FACT))
    (tmp_path / "other").mkdir()
    for elsewhere in (shop.root, tmp_path / "other"):
        assert Session(elsewhere, str(elsewhere)).start() == ""
        assert FACT not in cli("brief", cwd=elsewhere).output
    assert FACT in cli("list", cwd=tmp_path / "other").output


def test_a_folder_keeps_its_notes_below_a_marker_and_after_git_init(service, cli, plain):
    (plain / "pyproject.toml").touch()
    cli("remember", FACT, cwd=plain / "code")
    assert FACT in Session(plain).start()
    Repo(plain).commit()
    cli("remember", NOTE, cwd=plain)
    assert places(service) == [("thesis",), ("thesis",)]


def test_a_session_in_the_home_folder_gets_its_handoff_and_no_projects_notes(service, home, shop):
    service.remember(FACT, repo_root=str(shop.root))
    tools(service, home.parent)("session", action="end", summary="Tidied the dotfiles.")
    brief = Session(home.parent).start()
    assert "Tidied" in brief and FACT not in brief


def test_above_sibling_repositories_each_file_counts_in_its_own(service, cli, tmp_path):
    top = tmp_path / "work"
    api, web = (stock(Repo(top / name)) for name in ("api", "apps/web"))
    call, agent = tools(service, top), Session(top)
    agent.start()
    call("session", action="start")
    call("remember", content=NOTE, files=["api/price.py"])
    both = call("impact", files=[str(api.root / "price.py"), "apps/web/price.py"])
    assert both.count("schema.sql") == 2 and both.count(NOTE) == 1 and "In apps/web:" in both
    assert "in api" in call("recall_context", query="Are prices whole cents?")
    assert NOTE in cli("recall", "prices cents", cwd=top).output

    agent.prompt()
    assert NOTE not in agent.read("apps/web/price.py")
    assert "In api:" in (told := agent.shell("sed -i 's/#/##/' api/price.py")) and NOTE in told
    assert "In api:" in (verdict := agent.stop()) and "web" not in verdict
    call("session", action="end", summary="Half done.")

    brief = Session(top, "two").start()
    assert all(text in brief for text in ("Half done.", "api/price.py", NOTE))
    assert 'Edited: "price.py"' in Session(api.root, "three").start()
    assert Session(web.root, "four").start() == ""


def test_a_note_on_files_of_two_repositories_is_kept_in_both(service, cli, tmp_path):
    for name in ("api", "web"):
        Repo(tmp_path / name).touch("price.py")
    cli("remember", NOTE, "--file", "api/price.py", "--file", "web/price.py", cwd=tmp_path)
    assert places(service) == [("api", "price.py"), ("web", "price.py")]


def test_a_siblings_note_lands_in_the_workspace_that_it_is_mapped_to(service, cli, tmp_path):
    Repo(tmp_path / "api").touch("price.py")
    cli("workspace", "create", "client")
    cli("workspace", "map", "client", cwd=tmp_path / "api")
    call = tools(service, tmp_path)
    call("session", action="start")
    call("remember", content=NOTE, files=["api/price.py"])
    assert [one["workspace"] for one in service.list_memories()["memories"]] == ["client"]
    assert NOTE in call("recall_context", query="Are prices whole cents?")


@pytest.mark.parametrize("folder", ["../feature", ".agent/worktrees/feature"])
def test_a_worktree_that_is_entered_midway(service, shop, folder):
    call, agent = tools(service, shop.root), Session(shop.root)
    agent.prompt()
    agent.shell(f"git worktree add -q {folder}")
    told = agent.shell(f"cd {folder} && touch new.py && echo x >> price.py && git commit -qam A")
    assert "schema.sql" in told and "schema.sql" in agent.stop()
    call("remember", content=NOTE, files=["new.py"])
    assert places(service) == [("shop", "new.py")]
    (session,) = service.list_sessions()["sessions"]
    assert session["files"] == ["new.py", "price.py"]


def test_a_submodule_is_part_of_its_project(service, shop, tmp_path):
    library = stock(Repo(tmp_path / "library"))
    shop.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "lib")
    shop.commit()
    service.remember(FACT, repo_root=str(shop.root))
    tools(service, shop.root)("remember", content=NOTE, files=["lib/price.py"])
    assert NOTE in Session(shop.root / "lib", "own").read("price.py", agent_id="other")

    agent = Session(shop.root)
    agent.start()
    agent.prompt()
    agent.shell("""python3 -c "open('l' + 'ib/price.py', 'a').write('x')" """)
    assert "In lib:" in agent.stop()
    agent.cwd = shop.root / "lib"
    assert FACT in agent.start("compact") and FACT in Session(agent.cwd, "new").start("compact")
    assert FACT not in Session(agent.cwd, "started there").start()


@pytest.mark.parametrize("bare", [".git", ".bare"])
def test_a_bare_repository_with_worktrees(service, cli, shop, tmp_path, bare):
    top = tmp_path / "project"
    shop.git("clone", "-q", "--bare", shop.root, top / bare)
    if bare != ".git":
        (top / ".git").write_text(f"gitdir: ./{bare}\n")
    project = Repo(top)
    project.git("remote", "remove", "origin")
    assert cli("remember", FACT, cwd=top).exit_code == 0
    project.git("worktree", "add", "-q", "feature")
    project.git("worktree", "add", "-q", "main", "main")

    tools(service, top)("remember", content=NOTE, files=["feature/price.py"])
    assert places(service) == [("project",), ("project", "price.py")]
    assert NOTE in cli("impact", "main/price.py", cwd=top).output
    assert [cli(name, cwd=top).exit_code for name in ("check", "stale", "hotspots")] == [0, 0, 0]
    agent = Session(top)
    assert FACT in agent.start() and FACT in Session(top / "feature", "two").start()
    agent.prompt()
    agent.edit("feature/price.py")
    assert "In feature:" in agent.stop()


def test_in_a_package_of_a_monorepo_paths_start_where_the_agent_stands(service, shop):
    shop.touch("packages/api/price.py", "packages/api/only.py")
    call = tools(service, shop.root / "packages/api")
    call("remember", content=NOTE, files=["price.py", "schema.sql", "on*.py"])
    assert places(service) == [
        ("shop", "packages/api/on*.py", "packages/api/price.py", "schema.sql")
    ]
    assert NOTE in call("impact", files=["only.py"])
    assert NOTE not in Session(shop.root).read("price.py", agent_id="other").split("Changes")[0]


@pytest.mark.skipif(os.name != "posix", reason="needs owners")
def test_a_checkout_of_another_owner_has_memory_and_says_how_to_get_history(
    service, cli, shop, monkeypatch
):
    service.remember(FACT, repo_root=str(shop.root))
    if os.getuid():
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
        os.utime(shop.root / ".git/config")
    else:
        subprocess.run(["chown", "-R", "12345", shop.root], check=True)
    assert cli("remember", NOTE, "--file", "price.py", cwd=shop.root).exit_code == 0
    assert places(service) == [("shop",), ("shop", "price.py")]
    agent = Session(shop.root)
    assert FACT in agent.start() and NOTE in agent.read("price.py", agent_id="other")
    advice = f"git config --global --add safe.directory {shop.root}"
    answer = tools(service, shop.root)("impact", files=["price.py"])
    assert NOTE in answer and advice in answer and without_echo(answer) == ""
    assert all(
        advice in cli(*words.split()).output for words in ("impact price.py", "check", "doctor")
    )


def test_an_agent_in_the_home_folder_shares_nothing_with_projects(service, shop):
    service.remember(FACT, repo_root=str(shop.root))
    Repo(Path.home() / "inner").touch("a.py")
    service.remember(NOTE, repo_root=str(Path.home() / "inner"))
    call = tools(service, Path.home())
    call("remember", content="The landlord's letters are in Documents.")
    call("session", action="end", summary="Sorted the letters.")
    assert "landlord" not in Session(shop.root).start()
    for brief in (Session(Path.home(), "two").start(), call("session")):
        assert "landlord" in brief and "Sorted" in brief
        assert FACT not in brief and NOTE not in brief


@pytest.mark.parametrize("above", ["CLAUDE.md", "package.json", "dotfiles"])
def test_a_file_above_separate_projects_does_not_join_them(service, above):
    code = Path.home() if above == "dotfiles" else Path.home() / "code"
    Repo(code / "client").touch("a.py")
    if above == "dotfiles":
        Repo(code).write({".gitignore": "*\n"})
    else:
        (code / above).touch()
    for name in ("one", "two"):
        (code / name).mkdir()
    tools(service, code / "client")("remember", content=FACT)
    tools(service, code / "one")("remember", content=NOTE)
    assert NOTE in Session(code / "one").start()
    assert Session(code / "two", "other").start() == ""
