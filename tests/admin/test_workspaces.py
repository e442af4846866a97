"""Changing a workspace loses and strands nothing."""

import pytest

from forelore import MemoryService, ValidationError
from tests.support import with_token


def contents(service, **place):
    return [memory["content"] for memory in service.list_memories(**place)["memories"]]


def test_the_default_stays_the_default_under_any_name(store, cli, repo):
    store.remember("Deploys need a tag.", repo_root=str(repo.root))
    store.rename_workspace("default", "home")
    assert "need a tag" in cli("recall", "deploys", cwd=repo.root).output
    assert contents(store, workspace="default") == ["Deploys need a tag."]
    store.create_workspace("work")
    store.merge_workspaces("home", "work")
    assert "need a tag" in cli("recall", "deploys").output
    assert store.remember("Another note.")["workspace"] == "work"
    store.delete_workspace("work", confirmed=True)
    assert store.remember("A third note.")["workspace"] == "default"


def test_tokens_and_their_checkouts_follow_a_merge(store):
    secret = store.create_token("dev", workspaces=["old"])["token"]
    with_token(store, secret).remember("Deploys need a tag.", repo="api")
    assert store.list_workspaces()["workspaces"][0]["tokens"] == ["dev"]
    store.set_workspace_routing("old", "api")
    store.create_workspace("new")
    store.merge_workspaces("old", "new")
    for who in (store, with_token(store, secret)):
        assert contents(who, repo="api") == ["Deploys need a tag."]


@pytest.mark.parametrize("change", ["delete", "merge"])
def test_what_awaits_review_is_counted_and_backed_up(service, cli, change):
    service.remember("A forum suggests sharding.", workspace="inbox", source="web")
    service.create_workspace("other")
    with pytest.raises(ValidationError, match="1 memory"):
        service.delete_workspace("inbox")
    targets = ["inbox", "other"][: 1 + (change == "merge")]
    assert cli("workspace", change, *targets, "--yes").exit_code == 0
    (backup,) = service.list_backups()["backups"]
    with MemoryService.create(backup["path"]) as before:
        assert before.stats(workspace="inbox")["total_rows"] == 1


def test_an_edit_is_whole_and_a_new_workspace_replaces_none(service):
    service.create_workspace("shop", description="The shop")
    with pytest.raises(ValidationError, match="exists"):
        service.create_workspace("shop", description="", exist_ok=False)
    with pytest.raises(ValidationError):
        service.rename_workspace("shop", "store", description="x" * 100_000)
    (found,) = service.list_workspaces()["workspaces"]
    assert (found["name"], found["description"]) == ("shop", "The shop")


def test_mapping_counts_what_it_leaves_behind_and_brings_it_along(store, repo, cli):
    cli("remember", "Deploys need a tag.", cwd=repo.root)
    store.end_session(store.start_session(repo="shop")["session_id"], summary="Tagged.")
    assert "1 memory in 'default'" in cli("workspace", "map", "client").output
    assert "default" not in cli("workspace", "map", "--move-from", "default").output
    assert all(said in cli("brief").output for said in ("need a tag", "Tagged."))


def test_a_restore_opens_nothing_to_a_later_token(service, repo):
    service.remember("The merger closes in May.", workspace="team")
    backup = service.backup()["path"]
    service.rename_workspace("team", "hr")
    secret = service.create_token("dev", workspaces=["team"])["token"]
    service.set_workspace_routing("hr", service.start_session(repo_root=str(repo.root))["repo"])
    service.restore(backup, confirmed=True)
    assert contents(with_token(service, secret)) == []
    assert service.remember("Pay rises in June.", repo_root=str(repo.root))["workspace"] == "team"
