"""What is erased, signed out of or replaced does not stay on the screen or in the settings."""

import pytest
from playwright.sync_api import expect

from tests.web.running import TOKEN

SECRET = "The customer Odile lives on Rue Verte."


def signed_in(visit, store, place):
    screen = visit(store, token=None)
    screen.open(place)
    screen.fill("Token", TOKEN)
    screen.press("Sign in")
    return screen


def test_signing_out_takes_a_new_token_off_the_screen_and_back_does_not_sign_in(service, visit):
    screen = signed_in(visit, service, "settings?tab=tokens")
    screen.press("New token")
    screen.top.locator("input[name=name]").fill("ci")
    screen.top.locator("button[type=submit]").click()
    screen.sees("flt_")
    away, other = screen.context.new_page(), screen.context.new_page()
    for tab in (away, other):
        tab.goto(f"{screen.url}/#/memories")
        tab.get_by_role("button", name="Sign out").wait_for()
    away.goto(f"{screen.url}/health")
    other.get_by_role("button", name="Sign out").click()
    screen.loses("flt_")
    away.go_back()
    away.get_by_role("button", name="Sign in").wait_for()
    screen.fill("Token", TOKEN)
    screen.press("Sign in")
    screen.button("New token").wait_for()
    expect(screen.get_by_text("flt_")).to_have_count(0)
    away.close(), other.close()


@pytest.mark.parametrize("where", ["here", "elsewhere"])
def test_an_erased_text_leaves_an_answer(service, visit, where):
    saved = service.remember(SECRET)["id"]
    screen = visit(service)
    screen.open("ask?q=Where does the customer Odile live")
    screen.sees("Rue Verte")
    if where == "here":
        screen.follow("Rue Verte")
        screen.press("Erase")
        screen.press("Erase for good")
    else:
        service.secure_erase(saved, confirmed=True)
    expect(screen.get_by_text("Rue Verte")).to_have_count(0)
    screen.errors[:] = [error for error in screen.errors if "404" not in error]


def test_an_erased_memory_is_no_longer_ticked(service, visit):
    service.remember("Invoices are sent as PDF.")
    saved = service.remember(SECRET)["id"]
    screen = visit(service)
    screen.open("memories")
    screen.sees("Rue Verte")
    screen.keyboard.type("jx")
    screen.sees("1 selected")
    service.secure_erase(saved, confirmed=True)
    screen.loses("Rue Verte")
    screen.loses("1 selected")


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


def test_a_workspace_is_counted_whole_and_not_replaced_by_a_new_one(service, visit):
    service.create_workspace("inbox", description="From the web")
    service.remember("A forum suggests sharding.", workspace="inbox", source="web")
    screen = visit(service)
    screen.open("settings")
    screen.press("New workspace")
    screen.fill("Name", "inbox")
    screen.press("Save")
    screen.sees("exists")
    screen.refused(400)
    screen.press("Cancel")
    screen.press("Delete inbox")
    screen.sees("Its 1 memory")
    assert service.list_workspaces()["workspaces"][0]["description"] == "From the web"
