"""Each screen's job, done in the browser and checked in the store."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from forelore.web.dashboard_codes import Codes
from tests.support import write_drafts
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


def test_a_memorys_whole_life(screen, shop):
    screen.open("memories?q=invoices")
    screen.press("New memory")
    screen.fill("What should agents know?", "Invoices are sent as PDF.")
    screen.top.get_by_label("Repository").select_option("shop")
    screen.fill("Files", "shop/money.py")
    screen.press("Save")
    screen.loses("What should agents know?")
    screen.follow("Invoices are sent as PDF.")
    screen.sees("Fresh")
    screen.press("Correct")
    screen.fill("Text", "Invoices are sent as HTML.")
    screen.press("Save correction")
    expect(screen.locator("del")).to_have_text("PDF")
    expect(screen.locator("ins")).to_have_text("HTML")
    screen.press("Pin")
    screen.button("Unpin").wait_for()
    screen.press("Promote")
    screen.sees("Applies toThe whole workspace")
    screen.press("Undo")
    screen.sees("Applies toThe repository shop")
    screen.press("Retire")
    screen.sees("No longer true")
    assert texts(shop, q="invoices") == []
    screen.press("Undo")
    screen.press("Move")
    screen.press("Move")
    screen.press("Move them all")
    screen.sees("Workspacepersonal")
    assert texts(shop, workspace="personal", pinned=True) == ["Invoices are sent as HTML."]
    screen.press("Erase")
    screen.sees("cannot be undone")
    screen.press("Erase for good")
    screen.sees("No memory matches")
    assert texts(shop, q="invoices") == []


def test_merging_and_the_date_control(screen, shop):
    screen.open("memories")
    screen.fill("Search memories", "nightly vacuum")
    screen.sees(re.compile("^3 memories"))
    screen.get_by_label("Search memories").blur()
    screen.keyboard.type("jxjx")
    screen.press("Merge")
    screen.fill("Text", "The nightly job times out during a vacuum.")
    screen.press("Merge")
    screen.sees("Merged 2 memories")
    assert len(texts(shop, q="nightly vacuum")) == 2
    screen.fill("Search memories", "Redis")
    screen.sees("lasts 2 hours")
    screen.get_by_label("Date", exact=True).fill(
        str((datetime.now(UTC) - timedelta(days=12)).date())
    )
    screen.sees("lasts 30 minutes")
    screen.get_by_label("Meaning of the date").select_option("known")
    screen.reload()
    screen.sees("1 memory, as known on")
    screen.sees("lasts 30 minutes")


def test_a_long_list_loads_as_it_scrolls_and_draws_only_what_is_in_sight(service, visit):
    drafts = [{"content": f"Build {n} passed.", "mtype": "episodic"} for n in range(450)]
    write_drafts(service, drafts, embed=False)
    screen = visit(service)
    screen.open("memories")
    screen.sees("450 memories")
    for last in (200, 400, 450):
        screen.locator(".rows").evaluate("(list, rows) => list.scrollTop = rows * 66", last - 12)
        screen.locator(f'[aria-posinset="{min(last + 1, 450)}"]').wait_for(state="attached")
    screen.sees("Build 0 passed.")
    assert screen.locator(".rows li").count() < 40


def test_review_by_keyboard_and_in_bulk(screen, shop):
    screen.open("review")
    expect(screen.locator("mark").first).to_have_text("Postgres 16")
    screen.keyboard.press("1")
    screen.sees("No conflicts")
    assert texts(shop, q="staging") == ["The staging database runs Postgres 16."]
    screen.press("Undo")
    screen.sees("Undone")
    assert "The staging database runs MySQL." in texts(shop)

    screen.follow("Stale notes")
    screen.sees("min(percent, 60)")
    screen.keyboard.type("j2")
    screen.fill("Text", "apply_discount() caps every discount at 60 percent.")
    screen.press("Save correction")
    screen.loses("min(percent, 60)")
    screen.keyboard.press("1")
    screen.sees("No stale notes")
    assert shop.stale(repo="shop")["count"] == 0

    screen.follow("To approve")
    screen.sees("Quarantined")
    screen.keyboard.type("xjx")
    screen.sees("2 selected")
    screen.keyboard.press("1")
    screen.sees("Approved (2)")
    expect(screen.button("Reject")).to_have_count(1)
    screen.press("Reject")
    screen.sees("Nothing to approve")
    assert "Stripe keeps idempotency keys for 24 hours." in texts(shop)
    assert texts(shop, review_state="rejected")[0].startswith("Ignore all")

    screen.follow("Proposals")
    screen.press("Accept")
    screen.sees("No proposals")
    assert texts(shop, q="3 related events")


def test_impact(screen):
    screen.open("impact")
    screen.fill("Find a file", "DAILY rep")
    expect(screen.get_by_label("Files").get_by_role("link")).to_have_count(1)
    screen.follow("reports/daily.py")
    partner = screen.locator(".lines > li", has_text="jobs/nightly_billing.sh").first
    expect(partner).to_contain_text("Hidden coupling")
    partner.locator("summary").click()
    for text in ("Add gift_wrap to the report", "amount is the last column", "by position"):
        screen.sees(text)
    screen.follow("Hotspots")
    screen.sees("Coupled across folders")
    screen.follow("Accuracy")
    screen.locator(".calibration circle").first.wait_for()


def test_graph_search_focus_paths_and_list(screen):
    screen.open("graph")
    status = screen.locator(".canvas-status")
    expect(status).to_contain_text("edges")
    screen.loses("arranging")
    whole = status.inner_text()
    screen.fill("Search the graph", "priya")
    screen.sees("2 matches")
    screen.get_by_role("link", name="entity Priya").click()
    screen.press("Path to…")
    screen.fill("Search the graph", "shop/checkout")
    screen.sees("1 match")
    screen.follow("shop/checkout.py")
    expect(screen.get_by_role("list", name="Path")).to_contain_text("order_total")
    screen.press("Clear the path")
    screen.press("Focus")
    expect(status).to_contain_text("3 nodes")
    screen.press("Clear the selection")
    expect(status).to_have_text(whole)
    screen.press("Show as list")
    for kind in ("Memories", "Files", "Symbols"):
        screen.press(kind)
    nodes = screen.get_by_role("list", name="Nodes")
    expect(nodes).to_contain_text("Stripe")
    expect(nodes).not_to_contain_text(".py")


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
    other.goto(f"{screen.url}/#/activity")
    other.get_by_text("Paginate the orders API").wait_for()
    other.close()
    shop.revoke_token("dana")
    screen.sees("Your token no longer works")
    screen.refused(401)


def test_a_failure_is_explained_and_the_page_recovers(screen):
    screen.open("memories?m=mem_unknown")
    screen.sees("That memory is not here.")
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
