"""The inbox: one list, decided by key or by mouse, and every decision taken back."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.memory.test_reversals import CODE, state
from tests.support import Repo


def items(screen):
    return screen.get_by_role("list", name="Inbox").locator("> li")


def said(screen, text):
    expect(screen.locator(".queue-head [role=status]")).to_contain_text(text)


def texts(store):
    return sorted(memory["content"] for memory in store.list_memories()["memories"])


def two_conflicts(service, **place):
    for text in (
        *("The staging database runs Postgres.", "The staging database runs MySQL."),
        *("Release notes are written in German.", "Release notes are written in French."),
    ):
        service.remember(text, **place)


@pytest.fixture
def noted(service, tmp_path):
    repo = Repo(tmp_path / "api")
    repo.commit({"pager.py": CODE.format(20)})
    service.remember("A page has 20 rows.", symbols=["paginate"], repo_root=repo.root)
    return repo


def test_every_kind_is_decided_and_undone_from_the_keyboard(screen, shop):
    before = state(shop)
    screen.open("review")
    expect(items(screen).locator("h2 .badge")).to_have_text(
        ["Conflict", *["Stale note"] * 2, *["To approve"] * 2, "Quarantined", "Proposal"]
    )
    screen.sees("min(percent, 60)")
    screen.keyboard.type("jk")
    expect(items(screen).first).to_be_focused()
    expect(items(screen).first).to_have_css("outline-style", "solid")
    screen.keyboard.press("1")
    said(screen, "Kept the older. 6 items left.")
    expect(items(screen).first).to_be_focused()
    screen.keyboard.press("2")
    screen.fill("Text", "The cap on a discount is 60 percent.")
    screen.keyboard.press("Control+Enter")
    said(screen, "Corrected. 5 items left.")
    expect(items(screen).first).to_be_focused()
    for keys, words in (("1", "Confirmed"), ("xjx1", "Approved (2)"), ("2", "Rejected")):
        screen.keyboard.type(keys)
        said(screen, words)
    screen.keyboard.press("1")
    screen.sees("Nothing needs your decision")
    assert {"The staging database runs Postgres 16.", "The cap on a discount is 60 percent."} < {
        *texts(shop)
    }
    assert shop.stale(repo="shop")["count"] == 0 and shop.list_memories(q="3 related")["count"]

    screen.keyboard.type("gm")
    screen.sees("Shared notes")
    screen.reload()
    screen.follow("Inbox")
    screen.sees("Nothing needs your decision")
    screen.keyboard.type("uuuuuu")
    said(screen, "Undone: Kept the older. 7 items left.")
    expect(items(screen).first).to_be_focused()
    assert state(shop) == before
    screen.keyboard.press("u")
    said(screen, "There is nothing to undo")
    screen.keyboard.press("?")
    screen.sees("undo the last decision")


def test_a_selection_of_several_kinds_is_decided_kind_by_kind_on_a_phone(screen, shop):
    before = state(shop)
    screen.set_viewport_size({"width": 375, "height": 800})
    screen.emulate_media(color_scheme="dark")
    screen.open("review")
    expect(items(screen)).to_have_count(7)
    screen.get_by_label("Select all").check()
    assert screen.faults() == []
    bulk = screen.get_by_role("region", name="Selection")
    choices = {"Both are true": 6, "Retire": 4, "Reject": 1, "Dismiss": 0}
    for name, left in choices.items():
        bulk.get_by_role("button", name=name).click()
        expect(items(screen)).to_have_count(left)
    screen.press("Recent decisions")
    assert screen.faults() == []
    for done in ("Retired (2)", "Kept both", "Dismissed", "Rejected (3)"):
        screen.press(f"Undo: {done}")
        screen.button(f"Undo: {done}").wait_for(state="detached")
    expect(screen.locator(".queue-item")).to_have_count(7)
    assert state(shop) == before


def test_no_button_moves_when_another_item_is_pressed(service, visit):
    two_conflicts(service)
    screen = visit(service)
    screen.open("review")
    expect(items(screen)).to_have_count(2)
    buttons = screen.locator("main button")
    places = [one.bounding_box() for one in buttons.all()]
    items(screen).last.get_by_role("button", name="Keep older").hover()
    screen.mouse.down()
    expect(items(screen).last).to_contain_class("current")
    assert [one.bounding_box() for one in buttons.all()] == places
    screen.mouse.up()
    said(screen, "Kept the older")
    assert "The staging database runs MySQL." not in texts(service)


@pytest.mark.parametrize("delay", [0, 200])
def test_a_double_click_settles_one_conflict(service, visit, delay):
    two_conflicts(service)
    screen = visit(service)
    screen.open("review")
    screen.button("Keep newer").first.dblclick(delay=delay)
    said(screen, "Kept the newer. 1 item left.")
    screen.press("Undo")
    said(screen, "Undone: Kept the newer. 2 items left.")
    expect(screen.button("Undo")).to_be_disabled()
    assert service.review_inbox()["conflict_count"] == 2


@pytest.mark.parametrize(("choice", "kept"), [("Keep newer", "Oracle"), ("Keep older", "Postgres")])
def test_a_three_way_conflict_is_settled_at_once_and_undone(service, visit, choice, kept):
    names = ("Postgres", "MySQL", "Oracle")
    for name in names:
        service.remember(f"The staging database runs {name}.")
    before = state(service)
    screen = visit(service)
    screen.open("review?tab=conflicts")
    expect(items(screen)).to_have_count(3)
    screen.get_by_label("Select all").check()
    screen.get_by_role("region", name="Selection").get_by_role("button", name=choice).click()
    screen.sees("No conflicts")
    assert texts(service) == [f"The staging database runs {kept}."]
    expect(screen.locator(".toast")).to_have_count(0)
    screen.press("Undo")
    expect(items(screen)).to_have_count(3)
    assert state(service) == before


def test_a_reason_is_a_sentence(service, visit):
    service.remember("The rate limit is 60.", pinned=True)
    service.remember("The rate limit is 300.")
    screen = visit(service)
    screen.open("review")
    screen.sees("The newer one changes “60” to “300”.")


def test_notes_are_checked_on_arrival_and_show_what_outdated_them(service, visit, noted):
    path = ".forelore/notes/pages.md"
    noted.commit({path: "---\nsymbols: paginate\n---\nTwenty rows fit a phone.\n"})
    screen = visit(service)
    screen.open("review?tab=stale")
    screen.sees("No stale notes")
    screen.follow("Memories")
    screen.sees("A page has 20 rows.")
    commit = noted.commit({"pager.py": CODE.format(50)}, "Show longer pages")
    screen.follow("Inbox")
    expect(items(screen).locator(".added")).to_have_text(["+    return rows[:50]"] * 2)
    expect(items(screen).locator(".cause")).to_contain_text([f"{commit[:7]} Show longer pages"] * 2)
    expect(screen.get_by_role("link", name="Inbox")).to_contain_text("2")

    shared = items(screen).filter(has_text="Twenty rows")
    expect(shared.get_by_role("button")).to_have_count(1)
    shared.get_by_role("button", name="Still true").click()
    said(screen, "Confirmed")
    assert path in noted.git("status", "--short")
    screen.press("Undo")
    expect(items(screen)).to_have_count(2)
    assert noted.git("status", "--short") == ""
    screen.keyboard.press("o")
    expect(screen.locator("dialog")).to_contain_text(path)


def test_filters_narrow_by_kind_and_by_repository(service, visit, noted):
    noted.write({"pager.py": CODE.format(50)})
    two_conflicts(service, repo="blog")
    service.remember("A forum suggests sharding.", source="web", repo="api")
    screen = visit(service)
    filters = screen.get_by_label("Sections").get_by_role("link")
    screen.open("review?repo=api")
    expect(filters).to_have_text(["All2", "Conflicts", "Stale notes1", "To approve1", "Proposals"])
    screen.sees("Not committed yet.")
    screen.keyboard.type("fff")
    expect(items(screen)).to_contain_text(["sharding"])
    screen.get_by_label("Repository").select_option("blog")
    screen.sees("Nothing to approve")
    screen.follow("Conflicts")
    expect(items(screen)).to_have_count(2)


def test_a_checkout_that_cannot_be_read_is_not_called_clear(service, visit, noted):
    shutil.rmtree(noted.root / ".git")
    (noted.root / ".git").write_text("gitdir: nowhere")
    screen = visit(service)
    screen.open("review")
    screen.sees("were not checked")
    screen.sees("Nothing in what was checked")
    screen.errors.clear()


def test_undo_keeps_no_erased_text_and_overrules_nobody(service, visit):
    two_conflicts(service)
    screen = visit(service)
    screen.open("review")
    for left in (1, 0):
        screen.button("Keep newer").first.click()
        expect(items(screen)).to_have_count(left)
    ids = {m["content"]: m["id"] for m in service.list_memories()["memories"]}
    screen.press("Recent decisions")
    screen.sees("French")
    service.secure_erase(ids["Release notes are written in French."], confirmed=True)
    screen.loses("French")
    assert "French" not in screen.evaluate("JSON.stringify(sessionStorage)")
    screen.keyboard.press("Escape")

    service.correct(ids["The staging database runs MySQL."], "Staging runs MySQL 8.")
    screen.keyboard.press("u")
    screen.sees("has changed since")
    screen.refused(400)
    screen.keyboard.press("u")
    said(screen, "Undone")
    assert texts(service) == ["Release notes are written in German.", "Staging runs MySQL 8."]
    screen.press("Sign out")
    assert "rcpt_" not in screen.evaluate("JSON.stringify(sessionStorage)")


@pytest.mark.parametrize(("role", "decidable"), [("reader", 0), ("writer", 3)])
def test_a_token_is_offered_only_its_own_decisions(shop, visit, role, decidable):
    screen = visit(shop, shop.create_token("dana", role=role, workspaces=["default"])["token"])
    screen.open("review")
    expect(items(screen)).to_have_count(7)
    screen.sees("withheld")
    expect(items(screen).filter(has=screen.get_by_role("button"))).to_have_count(decidable)
    screen.keyboard.type("jjjj1a")
    expect(screen.get_by_role("checkbox", name="Select", exact=True, checked=True)).to_have_count(
        decidable
    )
    assert screen.faults() == []


def test_what_an_agent_adds_moves_nothing_under_the_pointer(service, visit):
    two_conflicts(service)
    screen = visit(service)
    screen.open("review?tab=conflicts")
    screen.button("Keep older").first.hover()
    for name in ("Redis", "Memcached"):
        service.remember(f"The cache uses {name}.")
    expect(items(screen)).to_contain_text(["German", "Postgres", "Redis"])
    screen.mouse.down()
    screen.mouse.up()
    said(screen, "Kept the older")
    assert "Release notes are written in French." not in texts(service)


@pytest.mark.parametrize("when", ["on arrival", "after a write"])
def test_a_request_that_is_lost_is_sent_again(service, visit, when):
    screen, lost = visit(service), set()

    def lose_once(route):
        asked = route.request.post_data
        route.continue_() if asked in lost else route.abort("connectionreset")
        lost.add(asked)

    if when == "after a write":
        screen.open("review")
        screen.sees("Nothing needs your decision")
    screen.route("**/v1/review_inbox", lose_once)
    service.remember("The vendor limits requests.", source="web", trusted=False)
    screen.open("review")
    expect(items(screen)).to_have_count(1)
    screen.refused("CONNECTION_RESET")


def test_a_teammate_is_not_told_that_the_owners_memory_is_theirs(service, visit):
    held = service.remember("The vendor limits requests.", source="web", trusted=False)["id"]
    screen = visit(service, service.create_token("dana", role="reader")["token"])
    screen.open(f"review?m={held}")
    expect(screen.locator("dialog")).to_contain_text("Only the owner")
    assert "Only me" not in screen.content() and "from withheld" not in screen.content()


def test_a_failure_is_not_left_standing_beside_a_later_success(service, visit):
    two_conflicts(service)
    screen = visit(service)
    screen.open("review")
    screen.route("**/v1/resolve_conflict", lambda route: route.abort("connectionreset"), times=1)
    screen.button("Keep newer").first.click()
    screen.sees("The server does not answer")
    screen.keyboard.press("2")
    said(screen, "Kept the newer. 1 item left.")
    expect(screen.locator(".toast")).to_have_count(0)
    screen.refused("CONNECTION_RESET")


def test_a_long_inbox_is_drawn_as_the_keys_or_the_scrolling_reach_it(service, visit):
    service.remember_many([{"content": f"Forum post {n}.", "source": "web"} for n in range(90)])
    screen = visit(service)
    screen.open("review")
    screen.sees("90 items")
    cards = screen.locator(".queue-item")
    assert cards.count() < 60
    screen.keyboard.type("j" * 30)
    expect(cards.nth(30)).to_be_focused()
    for at in (50, 70, 89):
        cards.last.scroll_into_view_if_needed()
        cards.nth(at).wait_for()
