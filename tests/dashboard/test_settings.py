"""The Settings screen, as the owner and as teammates."""

import json
import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from forelore import MemoryService
from tests.support import run_cli
from tests.web.running import TOKEN


def texts(store, **filters):
    return [memory["content"] for memory in store.list_memories(**filters)["memories"]]


def described(store):
    return {one["name"]: one["description"] for one in store.list_workspaces()["workspaces"]}


def test_mapping_a_repository_and_restoring_a_backup(screen, shop):
    screen.open("settings")
    screen.press("New workspace")
    screen.fill("Name", "clients")
    screen.press("Save")
    screen.get_by_label("Workspace of shop").select_option("clients")
    screen.sees("shop now uses clients")
    screen.press("Move them")
    screen.sees("Moved")
    routing = shop.get_workspace_routing("shop")
    assert (routing["workspace"], routing["elsewhere"]) == ("clients", {})
    screen.follow("Backups")
    screen.press("Back up now")
    screen.sees("Backed up")
    shop.remember("Written after the backup.")
    screen.press("Restore")
    screen.press("Restore")
    screen.sees(re.compile("^Restored$"))
    assert "Written after the backup." not in texts(shop)


@pytest.mark.parametrize("change", ["Delete", "Merge"])
def test_a_workspace_of_pending_memories_is_counted_and_backed_up(service, visit, change):
    service.create_workspace("other")
    service.remember("A forum suggests sharding.", workspace="inbox", source="web")
    screen = visit(service)
    screen.open("settings?w=inbox")
    screen.sees("1 past or held back")
    screen.press(f"{change} inbox")
    screen.sees("Its 1 memory")
    service.remember("A blog praises queues.", workspace="inbox", source="web")
    screen.sees("Its 2 memories")
    if change == "Delete":
        screen.fill("Type its name", "inbo")
        screen.press(change)
        screen.sees("nothing was deleted")
        screen.fill("Type its name", "inbox")
    screen.button(change).dblclick()
    screen.sees(re.compile("Deleted inbox|Merged into other"))
    assert "inbox" not in screen.page.url
    assert len(texts(service, review_state="pending")) == 2 * (change == "Merge")
    (backup,) = service.list_backups()["backups"]
    with MemoryService.create(backup["path"]) as before:
        assert len(texts(before, workspace="inbox", review_state="pending")) == 2


def test_a_refused_edit_changes_nothing_and_names_its_field(service, visit):
    service.create_workspace("shop", description="The shop")
    service.create_workspace("blog", description="The blog")
    before = described(service)
    screen = visit(service)
    screen.open("settings")
    screen.press("New workspace")
    screen.fill("Name", " shop ")
    screen.press("Save")
    screen.sees("A workspace 'shop' exists.")
    screen.press("Cancel")
    screen.press("Edit blog")
    for name, description, problem, field in (
        ("shop", "Taken", "A workspace 'shop' exists.", None),
        ("x" * 201, "Long", "“Name” has 201 characters; the limit is 200.", "Name"),
        ("journal", "x" * 2_001, "“Description” has 2,001 characters", "Description"),
    ):
        screen.fill("Name", name)
        screen.fill("Description", description)
        screen.press("Save")
        screen.sees(problem)
        if field:
            expect(screen.top.get_by_label(field)).to_be_focused()
        assert described(service) == before
    screen.refused(400)
    screen.fill("Description", "The journal")
    screen.press("Save")
    screen.sees("Saved")
    assert described(service) == {"shop": "The shop", "journal": "The journal"}


def test_a_limited_writer_is_offered_no_say_over_workspaces_and_has_none(shop, visit):
    token = shop.create_token("walt", workspaces=["default"])["token"]
    screen = visit(shop, token)
    screen.open("settings")
    expect(screen.get_by_role("group", name="Repositories")).to_contain_text("shop")
    expect(screen.locator("main :is(button, select)")).to_have_count(0)
    expect(screen.locator("main")).not_to_contain_text("personal")
    before = shop.list_workspaces(), shop.list_repos()
    for operation, asked in (
        ("create_workspace", {"name": "new"}),
        ("create_workspace", {"name": "default", "description": "Mine"}),
        ("rename_workspace", {"workspace": "default", "new_name": "mine"}),
        ("set_workspace_routing", {"workspace": "personal", "repo": "shop"}),
    ):
        headers = {"Authorization": f"Bearer {token}"}
        reply = screen.request.post(f"{screen.url}/v1/{operation}", data=asked, headers=headers)
        assert reply.status == 403
    assert (shop.list_workspaces(), shop.list_repos()) == before


@pytest.mark.parametrize(
    ("role", "workspaces", "host"),
    [
        ("writer", ["shop", "Ops $(id) it's"], "Codex"),
        ("reader", ["shop"], "Claude Code"),
        ("owner", None, "Claude Code"),
    ],
)
def test_the_command_that_a_teammate_copies_connects_to_this_server(
    service, visit, repo, tmp_path, role, workspaces, host
):
    token = service.create_token("dana", role=role, workspaces=workspaces)["token"]
    place = sorted(workspaces or ["default"])[0]
    service.remember("Deploys need a tag.", workspace=place, scope="workspace")
    repo.commit({"app.py": "print()\n"})
    screen = visit(service, token)
    screen.open("settings?tab=agents")
    screen.follow(host)
    command = screen.locator("pre", has_text=f"forelore connect {host.split()[0].lower()}")
    (theirs := tmp_path / "dana").mkdir()
    machine = {"HOME": str(theirs), "USERPROFILE": str(theirs), "FORELORE_HOME": str(theirs / "f")}
    script = f'forelore() {{ "$PYTHON" -m forelore "$@" --yes; }}; {command.inner_text()}'
    connected = subprocess.run(
        ["sh", "-c", script],
        cwd=repo.root,
        env=os.environ | machine | {"PYTHON": sys.executable},
        input=token,
        capture_output=True,
        text=True,
    )
    assert "Connected." in connected.stdout, connected.stderr
    if role == "reader":
        assert "need a tag" in run_cli("list", cwd=repo.root, env=machine).stdout
    else:
        run_cli("remember", "Money is held in cents.", cwd=repo.root, env=machine)
        assert "Money is held in cents." in texts(service, workspace=place)
    assert not (theirs / "f" / "forelore.db").exists()


def test_the_owner_gets_their_own_set_up_and_a_server_in_clear_gets_a_tunnel(service, visit):
    screen = visit(service)
    screen.open("settings?tab=agents&host=codex")
    screen.sees("[mcp_servers.forelore]")
    screen.get_by_label("On which machine?").select_option("other")
    screen.sees(f"forelore connect codex --server {screen.url}")
    screen.loses("mcp_servers")

    def relay(route):
        """The name is made up: each request for it goes to the test's own server."""
        url = route.request.url.replace("http://team.invalid:8700", screen.url)
        headers = route.request.headers | {"origin": screen.url}
        route.fulfill(response=route.fetch(url=url, headers=headers))

    screen.route("http://team.invalid:8700/**", relay)
    screen.goto("http://team.invalid:8700/#/settings?tab=agents")
    screen.sees("ssh -N -L 8701:localhost:8700 team.invalid")
    screen.sees("forelore connect claude --server http://localhost:8701")
    screen.unroute_all(behavior="ignoreErrors")
    screen.close()
    screen.errors[:] = [error for error in screen.errors if "Cross-Origin-Opener" not in error]


def test_an_llm_test_is_of_the_settings_that_are_shown(service, visit):
    screen = visit(service)
    screen.open("settings?tab=llm")
    screen.get_by_label("Provider").select_option("compatible")
    screen.press("Save")
    screen.sees("The model is not set.")
    screen.fill("Model", "small")
    screen.fill("Address", "localhost")
    screen.press("Save")
    screen.sees("“Address” must be an http:// or https:// address")
    screen.refused(400)
    # The test's own server stands in for a provider that refuses the key.
    screen.fill("Address", f"{screen.url}/v1")
    screen.fill("API key", "not-a-real-key")
    screen.press("Save")
    screen.press("Test the connection")
    screen.sees("It failed: the LLM provider refused the key.")
    screen.fill("API key", TOKEN)
    screen.loses("It failed")
    expect(screen.button("Test the connection")).to_be_disabled()
    screen.press("Save")
    screen.press("Test the connection")
    screen.sees("It failed: the LLM provider does not know that model or address.")
    expect(screen.get_by_label("API key")).to_have_value("")
    screen.open("activity?tab=llm")
    expect(screen.get_by_role("group", name="Calls").get_by_text("small")).to_have_count(2)


def test_an_embeddings_api_is_saved_with_its_space(service, visit, monkeypatch):
    screen = visit(service)
    screen.open("settings?tab=model")
    screen.sees("Set by FORELORE_EMBED_MODEL")
    monkeypatch.delenv("FORELORE_EMBED_MODEL")
    service._ctx.settings._given.pop("EMBED_MODEL", None)
    service.save_settings({"EMBED_MODEL": ""})
    screen.reload()
    screen.fill("Embedding model", "small")
    screen.fill("Embeddings API", f"{screen.url}/v1")
    screen.fill("API key", "not-a-real-key")
    screen.press("Save")
    screen.sees("“Embedding space” is needed")
    screen.fill("Embedding space", "v1")
    screen.press("Save")
    screen.sees("Remove the saved key")
    saved = [service._ctx.settings.get(f"EMBED_{name}") for name in ("MODEL", "SPACE", "API_KEY")]
    assert saved == ["small", "v1", "not-a-real-key"]
    assert "not-a-real-key" not in screen.content() + json.dumps(service.audit_log())


def test_every_control_is_on_a_phones_screen(shop, visit):
    shop.create_workspace("a-workspace-with-a-rather-long-name", description="And words. " * 9)
    shop.create_token("continuous-integration", workspaces=["default", "personal"])
    shop.backup()
    screen = visit(shop)
    screen.emulate_media(color_scheme="dark")
    screen.set_viewport_size({"width": 375, "height": 800})
    for tab in ("workspaces", "agents", "model", "llm", "backups", "tokens"):
        screen.open(f"settings?tab={tab}")
        screen.locator(f"[aria-current][href$={tab}]").wait_for()
        assert (screen.faults(), screen.out_of_sight()) == ([], []), tab
    screen.press("Revoke")
    screen.press("Revoke")
    screen.loses("It stops working")
    assert shop.list_tokens()["tokens"][0]["revoked_at"]


def test_a_new_provider_gets_neither_the_old_address_nor_the_old_key(service, visit):
    old = {"LLM_PROVIDER": "compatible", "LLM_URL": "http://127.0.0.1:9/v1", "LLM_MODEL": "small"}
    service.save_settings(old | {"LLM_API_KEY": "not-a-real-key"})
    screen = visit(service)
    screen.open("settings?tab=llm")
    screen.get_by_label("Provider").select_option("ollama")
    screen.press("Save")
    screen.sees("Saved")
    expect(screen.get_by_text("Remove the saved key")).to_have_count(0)
    assert [service._ctx.settings.get(f"LLM_{name}") for name in ("URL", "API_KEY")] == ["", ""]

    service.save_settings({"EMBED_URL": "http://127.0.0.1:9/v1", "EMBED_API_KEY": "not-a-real-key"})
    assert service.save_settings({"EMBED_URL": "http://127.0.0.1:9/v2"})["settings"][
        "EMBED_API_KEY"
    ]["is_set"]
    assert not service.save_settings({"EMBED_URL": "http://127.0.0.1:7/v1"})["settings"][
        "EMBED_API_KEY"
    ]["is_set"]
