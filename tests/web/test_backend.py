"""A team's server behind the same calls: few requests, equal answers, and one protocol."""

import datetime
import json
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from forelore import MemoryService, UnavailableError, backend
from forelore.catalog import REQUESTS
from tests.knowledge.support import on_disk, served
from tests.support import Repo, deliveries
from tests.web.running import TOKEN

NOTE = "paginate() must stay zero-based, because the mobile client counts from 0."


@pytest.fixture
def team(server, monkeypatch):
    monkeypatch.setenv("FORELORE_API_TOKEN", TOKEN)
    with MemoryService.create(server.url) as opened:
        yield opened


@pytest.fixture
def sent(monkeypatch):
    """The requests that leave this process."""
    requests, send = [], urllib.request.OpenerDirector.open
    monkeypatch.setattr(
        urllib.request.OpenerDirector,
        "open",
        lambda self, r, **k: requests.append(r) or send(self, r, **k),
    )
    return requests


def checkout(folder):
    repo = Repo(folder)
    repo.commit({"pager.py": "def paginate(rows):\n    return rows[:20]\n"})
    repo.git("remote", "add", "origin", "https://git.example/team/api")
    return repo


@pytest.mark.parametrize("where", ["own checkout", "new clone", "by name"])
@pytest.mark.parametrize(
    ("operation", "given", "key"),
    [
        ("recall", {"query": "zero-based"}, "context"),
        ("grounded_recall", {"query": "zero-based", "min_support": 0}, "answer"),
        ("proactive_context", {"task": "paginate"}, "context_summary"),
    ],
)
def test_a_recall_or_a_brief_is_one_request(
    team, service, sent, tmp_path, where, operation, given, key
):
    mine = checkout(tmp_path / "laptop" / "api")
    team.remember(NOTE, repo_root=mine.root)
    team.end_session(team.start_session(repo_root=mine.root)["session_id"], summary="Half done.")
    asked_in = checkout(tmp_path / "elsewhere" / "copy") if where == "new clone" else mine
    asked_in.write({"pager.py": "def paginate(rows):\n    return rows[1:21]\n"})
    sent.clear()
    place = {"repo": "api"} if where == "by name" else {"repo_root": asked_in.root}
    result = getattr(team, operation)(**given, **place)
    assert len(sent) == 1
    assert NOTE in result[key] and "paginate changed since this note" in result[key]
    assert ("Half done." in result[key]) == (operation == "proactive_context")
    assert [(one["operation"], one["repo"]) for one in deliveries(service)] == [(operation, "api")]


def test_a_checkout_that_the_server_takes_for_another_gets_its_own_memories(team, tmp_path):
    mine = Repo(tmp_path / "api")
    mine.touch("a.py")
    team.remember(NOTE, repo_root=mine.root)
    team.remember("The ledger is zero-based too.", repo="ledger")
    moved = mine.root.rename(tmp_path / "ledger")
    assert [one["content"] for one in team.recall("zero-based", repo_root=moved)["memories"]] == [
        NOTE
    ]


def test_a_folder_is_imported_through_the_server(team, service, sent, tmp_path):
    vault = tmp_path / "laptop" / "vault"
    vault.mkdir(parents=True)
    pages = {
        "Plan": "We bill monthly. See [[Costs]].",
        "Costs": "Hosting is cheap.",
        "Old": "Gone.",
    }
    for name, text in pages.items():
        (vault / f"{name}.md").write_text(text)
    first = team.import_obsidian_vault(vault, workspace="shop", confirmed=True)
    assert (first["counts"]["added"], first["counts"]["links"]) == (3, 1)
    # The sources, this one's holdings, its start, its documents, their links and its end.
    assert len(sent) == 6
    (vault / "Old.md").unlink()
    (vault / "Costs.md").rename(vault / "Hosting.md")
    (vault / "Plan.md").write_text("We bill yearly.")
    again = team.import_obsidian_vault(vault, workspace="shop", confirmed=True, retire_missing=True)
    assert {file["path"]: file["status"] for file in again["files"]} == {
        "Old.md": "retired",
        "Costs.md": "moved",
        "Hosting.md": "imported",
        "Plan.md": "updated",
    }
    live = service.list_memories(workspace="shop")["memories"]
    assert sorted(one["content"] for one in live) == ["Hosting is cheap.", "We bill yearly."]
    (source,) = service.list_sources()["sources"]
    assert (source["workspace"], source["state"], source["passages"]) == ("shop", "completed", 2)


def test_a_bad_draft_fails_only_its_own_document(server, service):
    documents = [
        {"path": "good.md", "drafts": [{"content": "Hosting is cheap."}]},
        {"path": "bad.md", "drafts": [{"content": "A text.", "title": "x" * 2000}]},
    ]
    batch = {"source_id": f"src_{'0' * 26}", "place": {}, "documents": documents}
    message = {"protocol": backend.PROTOCOL, "name": "Batch", "arguments": batch}
    good, bad = server.post("/backend", json=message).json()["outcomes"]
    assert (good["status"], bad["status"]) == ("imported", "failed")
    assert "title has 2,000 characters" in bad["reason"]


def test_knowledge_stays_beside_the_checkout_and_its_erasure_reaches_the_team(
    team, service, tmp_path, home
):
    mine = checkout(tmp_path / "laptop" / "api")
    mine.commit({"docs/adr/1.md": "The safe opens with zanzibar.", "README.md": "Tea."}, "Add")
    assert team.learn(repo_root=mine.root)["documents"]["counts"]["added"] == 2
    assert service.list_memories(repo="api")["memories"] == []
    ids = {text: passage.id for text, passage in served(team, mine).items()}
    assert team.get_memory(ids["Tea."])["content"] == "Tea."
    team.retire(ids["Tea."])
    done = team.secure_erase(ids["The safe opens with zanzibar."], confirmed=True)
    assert (done["status"], on_disk(home, "zanzibar")) == ("erased", [])
    for caller in (team, service):
        assert [one for one in served(caller, mine).values() if one.path] == []


def test_every_request_is_one_that_the_server_takes():
    declared = {kind for kind in backend.Request.__subclasses__() if kind.__name__[0] != "_"}
    assert declared == set(REQUESTS.values())


def test_another_protocol_is_refused_with_the_side_to_update(server, service):
    message = {"name": "remember", "arguments": {"content": NOTE}}
    newer = server.post("/backend", json=message | {"protocol": backend.PROTOCOL + 1})
    assert "'forelore update' on the server" in newer.json()["error"]["message"]
    first = server.post("/v1/remember", json={"content": NOTE}, headers={"Forelore-Role": "writer"})
    assert "speaks protocol 1" in first.text and "'forelore update' here" in first.text
    assert service.list_memories()["count"] == 0


def test_a_server_of_the_first_protocol_is_named_as_the_cause():
    class FirstRelease(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(404)
            self.end_headers()
            self.wfile.write(b'{"error":{"code":"not_found","message":"Not Found"}}')

    with HTTPServer(("127.0.0.1", 0), FirstRelease) as old:
        threading.Thread(target=old.handle_request, daemon=True).start()
        with pytest.raises(UnavailableError, match=r"server speaks 1.*on the server"):
            MemoryService.create(f"http://127.0.0.1:{old.server_port}").recall("anything")


def test_a_message_is_checked_like_a_call(server, team, service):
    def post(name, **given):
        message = {"protocol": backend.PROTOCOL, "name": name, "arguments": given}
        return server.post("/backend", content=json.dumps(message))

    team.ingest("A page about paging.", metadata={"on": datetime.date(2026, 1, 31)})
    query = {"operation": "recall", "text": "last week", "times": {"valid_at": 1e308}}
    assert "valid_at must be" in post("Lookup", query=query, checkouts={}).text
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    post("Delivery", operation=token, place={}, memory_ids=[token], usage={token: token})
    (receipt,) = deliveries(service)
    assert token not in json.dumps([receipt, service.receipt_log(workspace="default")])


def test_knowledge_is_searched_here_in_one_request_and_erasure_holds(team, service, sent, tmp_path):
    mine = checkout(tmp_path / "api")
    mine.commit(message="Drop the Redis cache\n\nIt served stale prices, so we lost many orders.")
    team.remember(NOTE, repo_root=mine.root)
    for place in ({"repo_root": mine.root}, {"repo_root": mine.root}, {"repo": "api"}):
        sent.clear()
        (found,) = team.recall("Redis cache", **place)["memories"]
        assert len(sent) == 1 and b"stale prices" not in sent[0].data
    team.retire(found["id"])
    for place in ({"repo": "api"}, {"repo_root": mine.root}):
        assert not team.recall("Redis cache", **place)["memories"]


def test_a_server_reads_a_date_in_its_callers_zone(service, team, monkeypatch):
    service.remember("Deployed billing.", mtype="episodic", valid_from="2025-09-03T16:00Z")
    for hours, count in ((9, 1), (-7, 0)):
        monkeypatch.setattr(backend, "local_offset", lambda _, hours=hours: hours * 3600)
        assert team.recall("what happened on 4 September 2025?")["count"] == count
