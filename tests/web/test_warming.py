"""The dashboard's own server gets ready for its first question, after its first screen."""

from forelore.search.mirror import Mirror
from forelore.web import warming
from tests.web.running import running


def test_the_first_question_across_workspaces_loads_nothing(service, monkeypatch):
    service.remember("Deploys need a tag.")
    service.remember("Posts start as drafts.", workspace="blog")
    service._ctx._release()
    revision, loads, load = service.store_revision(), [], Mirror._load
    monkeypatch.setattr(Mirror, "_load", lambda own, db: loads.append(own) or load(own, db))
    monkeypatch.setattr(warming, "BROWSER_SECONDS", 60)
    monkeypatch.setattr(warming, "FIRST_SCREEN_SECONDS", 0)
    with running(service, is_personal=True) as server:
        assert (server.get("/warm").status_code, loads) == (503, [])
        server.get("/")
        while server.get("/warm").is_error:
            pass
        assert len(loads) == 1
        assert service.store_revision() == revision
        assert server.call("recall", query="drafts").json()["count"] == 1
        assert len(loads) == 1
