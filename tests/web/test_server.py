import socket
import stat
import threading
import time

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from forelore import ValidationError
from forelore.catalog import OPERATIONS
from forelore.search.index import keep_warm
from forelore.search.mirror import Mirror
from forelore.settings import Settings
from forelore.web import config
from tests.web.running import TOKEN, running

LARGEST_BODY = 8 * 2**20


def test_a_correction_over_rest_leaves_only_the_new_text(server):
    old = server.call("remember", content="The ledger is in Go.").json()["id"]
    server.call("correct", memory_id=old, new_content="The ledger is in Rust.")
    found = server.call("recall", query="ledger in Go").json()
    assert [memory["content"] for memory in found["memories"]] == ["The ledger is in Rust."]
    assert server.post("/v1/stats").json()["memories"] == 1


def test_the_schema_has_every_operation(server):
    paths = server.get("/openapi.json").json()["paths"]
    assert {path.removeprefix("/v1/") for path in paths if path.startswith("/v1/")} == set(
        OPERATIONS
    )


@pytest.mark.parametrize("path", ["/ready", "/openapi.json", "/mcp", "/v1/stats", "/api/stats"])
def test_all_but_health_needs_the_token(server, path):
    for header in ("", "Bearer wrong", f"Basic {TOKEN}"):
        assert server.get(path, headers={"Authorization": header}).status_code == 401
    assert server.get("/health", headers={"Authorization": ""}).status_code == 200


def test_a_server_is_warm_once_it_has_loaded_every_workspace(service, monkeypatch):
    for name in "abc":
        service.remember("A note.", workspace=name, mtype="episodic")
    loaded, go, load = [], threading.Event(), Mirror._load
    monkeypatch.setattr(Mirror, "_load", lambda *args: loaded.append((go.wait(30), load(*args))))
    with running(service) as server:
        assert server.get("/warm", headers={"Authorization": ""}).status_code == 503
        go.set()
        service._ctx.once(keep_warm).join(30)
        assert server.get("/warm", headers={"Authorization": ""}).status_code == 200
        assert len(loaded) == 3
        service.restore(service.backup()["path"], confirmed=True)
        assert server.get("/warm", headers={"Authorization": ""}).status_code == 200


def test_host_origin_and_size_are_checked(server):
    def status(**request):
        return server.post("/v1/stats", **request).status_code

    assert status(headers={"Host": "rebound.example"}) == 421
    assert status(headers={"Origin": "http://other.example"}) == 403
    assert status(headers={"Origin": "null"}) == 403
    assert status(headers={"Origin": server.url}) == 200
    json_type = {"Content-Type": "application/json"}
    assert status(content=b" " * (LARGEST_BODY + 1), headers=json_type) == 413
    assert status(content=iter([b" " * LARGEST_BODY, b"{}"]), headers=json_type) == 413
    assert status(content=b"[" * 100_000, headers=json_type) == 400


def test_errors_name_their_cause_without_the_value(server):
    refused = server.call("remember", content=["hunter2"])
    assert (refused.status_code, "hunter2" in refused.text) == (400, False)
    assert server.call("get_memory", memory_id="mem_none").json()["error"]["code"] == "not_found"


def test_no_operation_reads_or_writes_outside_the_roots(server, repo, tmp_path):
    repo.touch("a.py")
    outside = tmp_path / "outside"
    outside.mkdir()
    (repo.root / "way-out").symlink_to(outside)
    assert server.call("impact", files=["a.py"], repo_root=str(repo.root)).status_code == 200
    for path in (outside, repo.root / "way-out", repo.root / ".." / "outside"):
        for name, arguments in (
            ("impact", {"files": ["a.py"], "repo_root": str(path)}),
            ("remember", {"content": "A note.", "repo_root": str(path)}),
            ("index_repo", {"repo_root": str(path)}),
            ("export", {"path": str(path / "all.jsonl")}),
            ("restore", {"path": str(path / "a.db"), "confirmed": True}),
            ("sync_init", {"folder": str(path), "workspace": "w"}),
        ):
            assert server.call(name, **arguments).status_code == 403, name
    assert server.call("copy_store", target=str(outside / "copy.db")).status_code == 400
    assert list(outside.iterdir()) == []


def mcp_call(server, tool, token=TOKEN, **arguments):
    async def run():
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {token}"}, trust_env=False
            ) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            return await client.call_tool(tool, arguments)

    return anyio.run(run)


def test_mcp_over_http_acts_as_an_agent_within_its_token(server, service):
    token = service.create_token("ci", role="owner", workspaces=["shop"])["token"]
    service.remember("Money is hidden here.", workspace="other")
    assert not mcp_call(server, "remember", token, content="Money is in cents.").is_error
    recalled = mcp_call(server, "recall_context", token, query="money").content[0].text
    assert ("cents" in recalled, "hidden" in recalled) == (True, False)
    assert mcp_call(server, "execute_action", action="approve").is_error
    (written,) = service.list_memories(workspace="shop")["memories"]
    assert written["provenance"]["author"] == "ci"


def test_a_read_only_server_offers_only_reads(service):
    with running(service, read_only=True) as server:
        operations = [
            one
            for path in server.get("/openapi.json").json()["paths"].values()
            for one in path.values()
        ]
        assert {one.get("x-effect", "read") for one in operations} == {"read"}
        assert server.call("remember", content="A note.").status_code in (404, 405)
        assert mcp_call(server, "remember", content="A note.").is_error
    assert service.stats()["total_rows"] == 0


def test_a_schedule_only_files_proposals(service):
    service.remember_many([f"The export timed out {n}" for n in range(3)], mtype="episodic")
    with running(service, consolidate_every=1):
        for _ in range(200):
            if filed := service.list_proposals()["proposals"]:
                break
            time.sleep(0.05)
    assert (len(filed), service.stats()["total_rows"]) == (1, 3)


def test_the_token_is_made_once_for_the_owner_and_never_used_beyond_loopback():
    settings = Settings()
    assert config.configure(settings).token == config.configure(settings).token
    assert stat.S_IMODE(config.token_file(settings).stat().st_mode) == 0o600
    with pytest.raises(ValidationError, match="FORELORE_API_TOKEN"):
        config.configure(settings, host="0.0.0.0")


def test_a_request_that_is_dropped_halfway_leaves_no_traceback(service, capfd):
    with running(service) as server:
        head = f"POST /v1/stats HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
        with socket.create_connection(("127.0.0.1", server.base_url.port)) as dropped:
            dropped.sendall(f"{head}Content-Length: 9\r\n\r\n{{".encode())
            assert server.call("stats").is_success
        assert server.call("stats").is_success
    assert "Traceback" not in capfd.readouterr().err
