"""`connect --server`: one repository uses a team's server, and nothing else of the user's does."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

import forelore
from forelore import backend
from forelore.hosts.setup.joining import server_url
from tests.hosts.sessions import NOTE, Session, tools
from tests.support import Repo, run_cli


def files(*folders):
    return {p: p.read_bytes() for one in folders for p in one.rglob("*") if p.is_file()}


def test_the_repository_uses_the_server_and_other_work_stays_here(team, shop, cli, tmp_path):
    shop.git("remote", "add", "origin", "https://git.example/acme/shop")
    diary = Repo(tmp_path / "diary")
    diary.touch("dreams.py")
    Session(shop.root, "before").turn("From now on, never add snapshot tests.", "Noted.")
    Session(diary.root, "killed").edit("dreams.py")

    assert "as ada (writer), in the workspace 'acme'" in team.join().output
    holders = [p for p, data in files(Path.home(), tmp_path).items() if team.token.encode() in data]
    assert holders == [team.laptop / "servers.json"] and holders[0].stat().st_mode & 0o077 == 0

    cli("remember", NOTE, "--file", "price.py", cwd=shop.root)
    session = Session(shop.root)
    assert "never add snapshot tests" in session.start()
    session.prompt("Round the prices.")
    assert NOTE in session.read("price.py", agent_id="helper")
    # Neither a look nor an edit next door is the team's business.
    session.edit(diary.root / "dreams.py")
    session.stop()
    with forelore.open(shop.root) as opened, pytest.raises(forelore.ScopeError, match="not joined"):
        opened.remember("I fly.", files=[str(diary.root / "dreams.py")])
    with forelore.open(shop.root) as opened:
        for call in (opened.remember, opened.recall):
            with pytest.raises(forelore.ScopeError, match="has no repository 'diary'"):
                call("I dream of flying.", repo="diary")
        elsewhere = opened.impact(["dreams.py"], repo_root=diary.root)
        assert "stored notes are left out" in elsewhere["warnings"][-1]
        team.store.remember("Sums balance.", repo="ledger", workspace="acme")
        team.store.retire(opened.recall("sums", repo="ledger")["memories"][0]["id"])
    cli("remember", "I dream of sheep.", cwd=diary.root)
    assert "sheep" in Session(diary.root, "other").start()
    assert [one for one in team.front.seen if "diary" in one or "dream" in one] == []
    aside = cli("remember", "Sums are exact.", "--file", shop.root / "price.py", cwd=diary.root)
    assert "save it from that folder" in aside.output
    assert team.memories() == [NOTE]

    shop.git("worktree", "add", "--quiet", tmp_path / "tree")
    shop.git("clone", "--quiet", shop.root, tmp_path / "clone")
    Repo(tmp_path / "clone").git("remote", "set-url", "origin", "git@git.example:acme/shop.git")
    for folder in ("tree", "clone"):
        assert NOTE in cli("list", cwd=tmp_path / folder).output


def test_what_cannot_work_is_refused_and_changes_nothing(team, shop, tmp_path, monkeypatch):
    def token(name, *workspaces, **role):
        return team.store.create_token(name, workspaces=list(workspaces), **role)["token"]

    reader, wide = token("ci", "acme", role="reader"), token("wide", "acme", "blog")
    before = files(Path.home() / ".claude", team.laptop)

    def refusal(*options, **given):
        result = team.join(*options, **given)
        assert result.exit_code == 1 and files(Path.home() / ".claude", team.laptop) == before
        assert team.token not in result.output
        return result.output

    assert "does not accept the token" in refusal(token="flt_wrong")
    assert "on standard input, or in FORELORE_SERVER_TOKEN" in refusal(token="")
    assert "not a token" in refusal(token="Token: flt_1")
    assert "add --read-only" in refusal(token=reader)
    assert "several workspaces (acme, blog)" in refusal(token=wide)
    assert "in the workspace 'acme'" in refusal("--workspace", "blog")
    assert "Run this in the team's git repository" in refusal(cwd=tmp_path)
    assert "plain http" in refusal(url="http://forelore.example")
    assert "does not speak https" in refusal(url=team.direct.replace("http:", "https:"))
    assert "server's address" in refusal(url=team.token)
    assert "address alone" in refusal(url=f"https://ada:{team.token}@forelore.example")
    team.front.seen.clear()
    for team.front.fault, cause in ((401, "not as Forelore"), ("redirect", "not followed")):
        assert cause in refusal()
    assert [one for one in team.front.seen if team.token in one or "elsewhere" in one] == []
    team.front.fault = ""
    with monkeypatch.context() as patch:
        patch.setattr(
            "forelore.web.rest.backend", type("Newer", (), vars(backend) | {"PROTOCOL": 99})
        )
        assert "'forelore update' here" in refusal()
    monkeypatch.setenv("FORELORE_DB", str(tmp_path / "mine.db"))
    assert "names a store" in refusal()
    monkeypatch.delenv("FORELORE_DB")
    assert "Nothing was changed" in team.join("--dry-run", "-w", "blog", token=wide).output
    assert not team.laptop.exists() and team.store.list_repos()["repos"] == []

    assert "as ci (reader)" in team.join("--read-only", token=reader).output
    shop.commit({".forelore/notes/lint.md": "rule: Lint first."})
    with forelore.open(shop.root) as opened:
        assert "Lint first." in tools(forelore.MemoryService(opened._ctx), shop.root)("session")
    assert "workspace 'blog'" in team.join("-w", "blog", token=f'\ufeff"{wide}"\r\n').output
    with forelore.open(shop.root) as opened:
        assert opened.remember(NOTE)["workspace"] == "blog"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" Forelore.Example/ ", "https://forelore.example"),
        ("HTTPS://forelore.example/team/#/agents", "https://forelore.example/team"),
        ("https://forelore.example/mcp", "https://forelore.example"),
        ("localhost:8700", "http://localhost:8700"),
    ],
)
def test_an_address_is_taken_as_people_copy_it(typed, meant):
    assert server_url(typed) == meant


def test_the_token_goes_only_to_its_server_and_can_be_replaced(team, shop, cli, monkeypatch):
    monkeypatch.setenv("FORELORE_API_TOKEN", "that-of-my-own-store")
    team.join()
    assert "connected already" in team.join(token="").output
    with forelore.open(shop.root) as running:
        running.remember(NOTE)
        team.store.revoke_token("ada")
        with pytest.raises(forelore.ScopeError, match=r"^Nothing was saved.*connect HOST --server"):
            running.remember("Refunds go through the ledger.")
        assert "no longer accepted" in team.join(token="").output
        new = team.store.create_token("ada2", workspaces=["acme"])["token"]
        team.join(token=new)
        assert running.whoami()["name"] == "ada2"
    assert not any("my-own-store" in one for one in team.front.seen)
    monkeypatch.setenv("FORELORE_DB", f"{team.front.url}/other")
    cli("list")
    assert "/other" in team.front.seen[-1] and new not in team.front.seen[-1]


def test_own_memories_are_kept_copied_if_asked_and_back_after_leaving(team, shop, cli):
    with forelore.open(shop.root) as own:
        own.remember(NOTE, files=["price.py"], pinned=True)
        own.remember("I mistrust the pricing lead.", sensitivity="sensitive")
        own.remember("I like tabs.", scope="workspace")
    shop.touch("price.py")
    assert "keeps 1 memory of this repository" in team.join().output
    assert team.memories() == [] and NOTE not in cli("list").output
    for _ in range(2):
        assert team.join("--copy-memories").exit_code == 0
    (copy,) = team.store.list_memories()["memories"]
    assert (copy["content"], copy["pinned"], copy["anchors"][0]["path"]) == (NOTE, True, "price.py")
    assert str(team.laptop) in cli("backup").output
    assert "still uses" in cli("disconnect", "claude", "-y").output
    store = json.loads(cli("doctor", "--json").output)["findings"][0]
    assert store["detail"] == f"{team.front.url} for this repository, as ada (writer)"
    assert "would leave" in cli("disconnect", "--server", "--dry-run").output
    assert "Left" in cli("disconnect", "--server", "-y").output
    assert "I like tabs." in cli("list").output and not (team.laptop / "servers.json").exists()


def test_a_terminal_does_not_show_the_token(team, shop):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "forelore", "connect", "claude", "--server", team.front.url]
    ends = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(command, cwd=shop.root, start_new_session=True, **ends) as process:
        os.close(theirs)
        shown = b""
        for question, reply in ((b"Token:", team.token), (b"[y/N]", "y"), (b"Connected.", "")):
            while question not in shown:
                shown += os.read(ours, 65_536)
            os.write(ours, f"{reply}\n".encode())
    os.close(ours)
    assert process.returncode == 0 and team.token.encode() not in shown


def test_a_second_token_moves_no_repository_to_another_workspace(team, tmp_path, monkeypatch):
    team.join()
    (other := Repo(tmp_path / "other")).touch("a.py")
    saved = (team.laptop / "servers.json").read_bytes()
    token = team.store.create_token("ada at zeta", workspaces=["zeta"])["token"]
    monkeypatch.setenv("FORELORE_SERVER_TOKEN", token)
    done = run_cli("connect", "claude", "--server", team.front.url, "-y", cwd=other.root)
    assert "from the workspace 'acme' to 'zeta'" in done.stderr
    assert (team.laptop / "servers.json").read_bytes() == saved


def test_an_erasure_names_a_shared_note_in_any_worktree(team, shop, tmp_path):
    team.join()
    shop.git("worktree", "add", "--quiet", tmp_path / "tree")
    with forelore.open(tmp_path / "tree") as opened:
        memory = opened.remember(NOTE)["id"]
        path = tmp_path / "tree" / opened.share(memory)["id"]
        assert str(path) in opened.secure_erase(memory, confirmed=True)["not_reached"][0]
