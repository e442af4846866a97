"""The operations that were made for the dashboard."""

import pytest

from forelore import ScopeError, ValidationError
from tests.support import as_owner, with_token


def limited(store, role="owner"):
    token = store.create_token("dana", role=role, workspaces=["mine"])["token"]
    return with_token(store, token)


def test_the_revision_follows_only_what_the_caller_can_see(store):
    dana = limited(store)
    before, theirs = store.store_revision(), dana.store_revision()
    store.list_memories()
    assert store.store_revision() == before
    store.remember("A note.", workspace="other")
    assert store.store_revision() != before
    assert dana.store_revision() == theirs
    store.remember("A note.", workspace="mine")
    assert dana.store_revision() != theirs


def test_files_are_found_by_any_part_and_folders_only_within_the_roots(service, repo):
    repo.touch("api/users.py", "users/api_docs.md", "users/x.py")
    found = service.list_files(repo_root=str(repo.root), q="USERS", limit=2)
    assert found == {"files": ["api/users.py", "users/x.py"], "total_count": 3}
    served = as_owner(service, roots=(repo.root,))
    listed = served.list_folder(str(repo.root))
    assert ([entry["name"] for entry in listed["entries"]], listed["parent"]) == (
        ["api", "users"],
        "",
    )
    with pytest.raises(ScopeError):
        served.list_folder(str(repo.root / ".."))


def test_settings_are_allow_listed_and_never_give_a_key_back(service, monkeypatch):
    saved = service.save_settings({"LLM_API_KEY": "hush-hush", "LLM_MODEL": " small "})
    assert saved["settings"]["LLM_MODEL"]["value"] == "small"
    assert saved["settings"]["LLM_API_KEY"]["is_set"]
    service._ctx.settings.save({"EMBED_URL": "https://me:hush@example.invalid/v1?key=hush"})
    assert "hush" not in str([saved, service.get_settings()])
    for bad in ({"DB": "x"}, {"ROOTS": "/"}, {"EMBED_URL": "file:///x"}, {"EMBED_MODEL": "x"}):
        with pytest.raises(ValidationError):
            service.save_settings({"LLM_MODEL": "large"} | bad)
    assert service._ctx.settings.get("LLM_MODEL") == "small"
    assert not service.save_settings({"LLM_API_KEY": None})["settings"]["LLM_API_KEY"]["is_set"]
    dana = limited(service)
    for attempt in (dana.get_settings, lambda: dana.save_settings({})):
        with pytest.raises(ScopeError):
            attempt()
