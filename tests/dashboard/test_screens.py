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


def test_activity_and_receipts(screen, shop):
    screen.open("activity")
    screen.sees("Alert when a third attempt fails")
    screen.follow("Audit trail")
    screen.fill("Filter these changes", "gemini")
    screen.loses("claude-code")
    screen.sees("gemini-cli started a session")
    screen.follow("Receipts")
    screen.press("Verify")
    screen.sees("Intact")
    with shop._ctx.db.write():
        shop._ctx.db.run("UPDATE receipts SET payload = payload || ' ' WHERE sequence = 3")
    screen.press("Verify")
    screen.sees("Receipt 3 was edited.")


def test_settings(screen, shop):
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
    screen.press("Delete personal")
    screen.fill("Type its name", "persona")
    screen.press("Delete")
    screen.sees("nothing was deleted")
    screen.fill("Type its name", "personal")
    screen.press("Delete")
    screen.sees("Deleted personal")
    screen.follow("Agents")
    screen.follow("Codex")
    screen.sees("forelore connect codex")
    screen.follow("Model")
    screen.sees("Set by FORELORE_EMBED_MODEL")
    screen.fill("API key", "not-a-real-key")
    screen.press("Save")
    screen.sees("Remove the saved key")
    assert shop._ctx.settings.get("EMBED_API_KEY") == "not-a-real-key"
    expect(screen.get_by_label("API key")).to_have_value("")
    screen.follow("Backups")
    screen.press("Back up now")
    screen.sees("Backed up")
    shop.remember("Written after the backup.")
    # The deletion above made one too, so wait until the newer one is listed.
    expect(screen.button("Restore")).to_have_count(len(shop.list_backups()["backups"]))
    screen.button("Restore").first.click()
    screen.press("Restore")
    screen.sees(re.compile("^Restored$"))
    assert "Written after the backup." not in texts(shop)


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
    screen.sees("forelore connect HOST --server http://127.0.0.1:")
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
    screen.sees("There is no memory mem_unknown")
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


def test_an_import_is_previewed_cancelled_and_resumed(service, visit, tmp_path):
    folder = tmp_path / "handbook"
    folder.mkdir()
    for number in range(3):
        (folder / f"rule-{number}.md").write_text(
            f"# Rule {number}\n\nDesk {number} is by a window."
        )
    screen = visit(service)
    screen.open("import")
    screen.press("Browse")
    for name in (tmp_path.parent.name, tmp_path.name, "handbook", "Choose this folder", "Preview"):
        screen.press(name)
    screen.sees("rule-2.md")
    assert screen.faults() == []
    assert texts(service) == []
    # Holding the write lock keeps the import running for as long as the test needs.
    with service._ctx.db.write():
        screen.press("Import 3 files")
        screen.get_by_role("progressbar").wait_for()
        with screen.expect_response("**/cancel_import"):
            screen.press("Cancel")
    screen.sees("Cancelled")
    assert len(texts(service)) < 3
    screen.press("Resume")
    screen.button("Update").wait_for()
    assert len(texts(service, q="window")) == 3


def test_an_llm_provider_is_saved_and_tested_and_its_call_is_listed(service, visit):
    screen = visit(service)
    screen.open("settings?tab=llm")
    screen.get_by_label("Provider").select_option("compatible")
    screen.fill("Model", "small")
    # The test's own server stands in for a provider that refuses the key.
    screen.fill("Address", f"{screen.url}/v1")
    screen.fill("API key", "not-a-real-key")
    screen.press("Save")
    screen.press("Test the connection")
    screen.get_by_role("alert").wait_for()
    screen.open("activity?tab=llm")
    expect(screen.get_by_role("group", name="Calls")).to_contain_text("small")
