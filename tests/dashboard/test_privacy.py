"""What is erased or signed out of does not stay on the screen."""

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
