"""Team tokens, and a developer's own tools against the team's server."""

import pytest

from forelore import MemoryService, ScopeError, UnavailableError
from tests.support import Repo, with_token
from tests.web.running import running


def test_a_running_server_does_not_encrypt_the_store_under_itself(server):
    assert "Stop the server" in server.call("encrypt").text
    assert server.call("remember", content="A note.").status_code == 200


def test_roles_and_revocation(server, service):
    reader, writer = (
        service.create_token(role, role=role, workspaces=["shop"])["token"]
        for role in ("reader", "writer")
    )
    assert server.call("remember", reader, content="A note.").status_code == 403
    assert server.call("remember", writer, content="A note.").json()["workspace"] == "shop"
    assert server.call("recall", reader, query="note").json()["count"] == 1
    assert server.call("approve", writer).status_code == 403
    service.revoke_token("reader")
    assert server.call("recall", reader, query="note").status_code == 401
    assert writer not in str(service._ctx.db.rows("SELECT * FROM tokens"))


def test_local_tools_use_the_teams_memories_with_their_own_checkout(
    server, service, tmp_path, monkeypatch, cli
):
    mine = Repo(tmp_path / "laptop" / "api")
    mine.commit({"pager.py": "def paginate(rows):\n    return rows[:20]\n"})
    token = service.create_token("dev", workspaces=["shop"])["token"]
    for name, value in (("DB", server.url), ("API_TOKEN", token), ("HOME", tmp_path / "laptop")):
        monkeypatch.setenv(f"FORELORE_{name}", str(value))
    assert cli("remember", "paginate() must stay zero-based.", cwd=mine.root).exit_code == 0
    assert "zero-based" in cli("impact", "pager.py").output
    mine.write({"pager.py": "def paginate(rows):\n    return rows[1:21]\n"})
    assert "changed" in cli("recall", "zero-based").output
    assert "zero-based" in cli("stale").output + cli("check").output + cli("brief").output
    assert service.list_memories(workspace="shop")["memories"][0]["provenance"]["author"] == "dev"
    assert not (tmp_path / "laptop" / "forelore.db").exists()
    with MemoryService.create(server.url) as remote:
        with pytest.raises(ScopeError, match="no access"):
            remote.remember("A note.", workspace="other")
        with pytest.raises(UnavailableError, match="on the team's server"):
            remote.export(str(tmp_path / "all.jsonl"))


def test_history_still_answers_while_the_teams_server_is_down(service, repo, monkeypatch, cli):
    for _ in range(3):
        repo.touch("a.py", "b.py")
    with running(service) as server:
        monkeypatch.setenv("FORELORE_DB", server.url)
    repo.write({"a.py": "changed\n"})
    for command in (("impact", "a.py"), ("check",)):
        result = cli(*command, cwd=repo.root)
        assert (
            result.exit_code,
            "b.py" in result.output,
            "Notes on the team's server are left out" in result.output,
        ) == (0, True, True)


def test_a_token_reads_a_checkout_only_once_it_is_routed_to_its_workspace(service, repo, cli):
    repo.touch("a.py")
    token = service.create_token("dev", workspaces=["shop"])["token"]
    with running(service, roots=(repo.root,)) as server:
        refused = server.call("list_files", token, repo_root=str(repo.root))
        assert (refused.status_code, "workspace map" in refused.text) == (403, True)
        cli("workspace", "map", "shop", cwd=repo.root)
        assert server.call("list_files", token, repo_root=str(repo.root)).json()["files"] == [
            "a.py"
        ]
        assert server.call("list_files", token, repo="shop").json()["files"] == ["a.py"]


def test_a_token_routes_a_repository_for_its_peers_alone(store):
    def token(name, *workspaces):
        secret = store.create_token(name, workspaces=list(workspaces))["token"]
        return with_token(store, secret)

    one, peer, narrow = token("one", "a", "b"), token("peer", "a", "b"), token("narrow", "b")
    one.set_workspace_routing("a", "api")
    landed = [
        who.remember("A note.", repo="api")["workspace"] for who in (one, peer, narrow, store)
    ]
    assert landed == ["a", "a", "b", "default"]
    for refused in (
        lambda: narrow.set_workspace_routing("b", "theirs"),
        lambda: narrow.create_workspace("b", description="Mine now"),
    ):
        store.remember("Another note.", repo="theirs")
        with pytest.raises(ScopeError):
            refused()


def test_a_copy_of_another_workspaces_checkout_is_that_ones_too(service, repo, tmp_path, cli):
    repo.touch("salary.py")
    cli("workspace", "map", "hr", cwd=repo.root)
    token = service.create_token("dev", workspaces=["default", "blog"])["token"]
    dev = with_token(service, token)
    repo.git("clone", "--quiet", repo.root, tmp_path / "copy")
    for root in (tmp_path / "copy", repo.root.rename(tmp_path / "moved")):
        with pytest.raises(ScopeError):
            dev.list_files(repo_root=str(root))


def test_a_token_does_not_join_a_repository_halfway(service, repo):
    service.remember("A note.", repo_root=str(repo.root))
    service.remember("Another note.", repo="other")
    token = service.create_token("dev", workspaces=["default"])["token"]
    with pytest.raises(ScopeError, match="owner"):
        with_token(service, token).join_repos("shop", "other", confirmed=True)


def test_a_write_that_a_restore_overtakes_keeps_its_transaction(service):
    service.remember("A note.")
    store, path = service._ctx.db, service.backup()["path"]
    service.restore(path, confirmed=True)
    # With a second store object, that write's next statement would wait for its own lock.
    assert service._ctx.db is store
    assert service.recall("note")["count"] == 1
