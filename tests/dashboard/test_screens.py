"""Each screen's job, done in the browser and checked in the store."""

import pytest
from playwright.sync_api import expect

from forelore.web.dashboard_codes import Codes
from tests.web.running import CONFIG


def texts(store, **filters):
    return [memory["content"] for memory in store.list_memories(**filters)["memories"]]


def test_ask(screen):
    screen.open()
    for text in ("1 conflict", "2 stale notes", "do not deploy yet"):
        screen.sees(text)
    screen.keyboard.type("ga")
    expect(screen.get_by_label("Question")).to_be_focused()
    screen.keyboard.type("How long does a session last?\n")
    expect(screen.locator(".citations")).to_contain_text("lasts 2 hours")
    expect(screen.locator(".snippet")).to_contain_text('Session lifetime: "A customer')
    screen.sees("Matching words")
    screen.fill("Question", "What is the capital of France?")
    screen.press("Ask")
    screen.sees("Not known")
    screen.go_back()
    screen.sees("Answered from memory")
    expect(screen.get_by_label("Question")).to_have_value("How long does a session last?")


def test_a_team_token_signs_in_and_is_offered_only_what_it_may_do(shop, visit):
    shop.remember("A private thought.", workspace="personal")
    token = shop.create_token("dana", role="reader", workspaces=["default"])["token"]
    screen = visit(shop, token=None)
    screen.open("memories")
    screen.fill("Token", "wrong")
    screen.press("Sign in")
    screen.sees("wrong or revoked")
    screen.refused(401)
    assert screen.faults() == []
    screen.fill("Token", token)
    screen.press("Sign in")
    screen.sees("runs MySQL")
    screen.follow("Settings")
    screen.follow("Agents")
    screen.sees("forelore connect claude --server http://127.0.0.1:")
    screen.open("memories")
    screen.follow("runs MySQL")
    screen.sees("Retention")
    for hidden in ("A private thought", "New memory", "Retire", "Import"):
        expect(screen.get_by_text(hidden)).to_have_count(0)
    screen.open("review?tab=approval")
    screen.sees("withheld")
    expect(screen.button("Approve")).to_have_count(0)
    screen.open("settings")
    expect(screen.get_by_label("Sections").get_by_role("link")).to_have_count(2)

    other = screen.context.new_page()
    other.goto(f"{screen.url}/#/sessions")
    other.get_by_text("Paginate the orders API").wait_for()
    other.close()
    shop.revoke_token("dana")
    screen.sees("Your token no longer works")
    screen.refused(401)


def test_a_failure_is_explained_and_the_page_recovers(screen):
    screen.open("memories?m=mem_unknown")
    screen.sees("That memory is not here")
    screen.refused(404)
    screen.keyboard.press("Escape")
    screen.sees("runs MySQL")
    screen.context.set_offline(True)
    screen.sees("The server does not answer")
    screen.context.set_offline(False)
    screen.loses("The server does not answer")
    screen.refused("DISCONNECTED")


PLACES = (
    *("", "ask?q=session", "memories", "review?tab=stale"),
    *("impact", "graph?node=entity:stripe", "activity"),
    *("import", "settings", "settings?tab=llm"),
)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_no_screen_has_a_serious_accessibility_fault(shop, visit, scheme, width):
    screen = visit(shop)
    screen.emulate_media(color_scheme=scheme)
    screen.set_viewport_size({"width": width, "height": 800})
    corrected = shop.list_memories(q="Redis")["memories"][0]["id"]
    faults = {}
    for place in (*PLACES, f"memories?m={corrected}"):
        screen.open(place)
        screen.locator("h1").wait_for()
        faults[place] = screen.faults()
    assert screen.evaluate("document.documentElement.dataset.theme") == scheme
    assert {place: found for place, found in faults.items() if found} == {}


def test_the_commands_link_signs_in_once_and_leaves_the_history(service, visit):
    screen = visit(service, token=None)
    code = Codes(CONFIG, ":memory:").issue("sign-in", screen.url.removeprefix("http://"))
    screen.goto(f"{screen.url}/#code={code}")
    screen.sees("Welcome to Forelore")
    assert screen.page.url == f"{screen.url}/#/"
    assert screen.evaluate("localStorage.length") == 0
    screen.press("Sign out")
    screen.goto(f"{screen.url}/#code={code}")
    screen.sees("was used already")
    screen.refused(401)
