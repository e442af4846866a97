"""A file's story, Hotspots and Accuracy, in the browser."""

from urllib.parse import parse_qsl

import pytest
from playwright.sync_api import expect

HOSTILE = '<img src=x onerror="document.title=1">'
INSIDE = {"x": 80, "y": 10}
TAP = "line => line.dispatchEvent(new PointerEvent('click', {pointerType: 'touch', bubbles: true}))"


def price(rule):
    filler = "".join(f"# Remark {number}\n" for number in range(3_000))
    return (
        f"def total(items):\n    # {HOSTILE}\n    return {rule}\n\n\n{filler}def tax():\n    pass\n"
    )


@pytest.fixture
def till(service, repo, monkeypatch):
    """total() was fixed twice, each time with the schema, and 90 tests go by the file's name."""
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2024-03-01T23:30:00-08:00")
    tests = "".join(f"def test_case_{number}():\n    pass\n" for number in range(89))
    tests += "def test_total_rounds_up():\n    total([])\n"
    files = {"test_price.py": tests, "pytest.ini": "", "schema.sql": "", "logo.png": "\0"}
    repo.commit({"price.py": price("sum(items)")} | files, "Begin")
    for number, subject in enumerate(("Fix currencies", "Fix rounding of the invoice total")):
        repo.touch(f"other{number}.py")
        files = {"price.py": price(f"round(sum(items), {number})"), "schema.sql": subject}
        repo.commit(files, f"{subject}\n\nBanks reject half cents, case {number}.")
    service.remember("total() works in whole cents.", repo_root=repo.root, repo="till")
    return repo


def params(screen):
    return dict(parse_qsl(screen.page.url.partition("?")[2]))


def card(screen, title):
    return screen.locator("section", has=screen.get_by_role("heading", name=title))


def line(screen, number):
    return screen.locator(f'.source [aria-posinset="{number}"]')


def come_back(screen):
    screen.evaluate("dispatchEvent(new Event('focus'))")


def test_from_a_file_to_a_symbol_a_task_and_the_agents_text(service, till, visit):
    screen, before = visit(service), service.store_revision()
    screen.open("impact")
    screen.sees("The most changed")
    screen.fill("Find a file", "PRICE.py")
    expect(screen.get_by_label("Files").get_by_role("link")).to_have_count(2)
    screen.get_by_label("Files").get_by_role("link").first.click()
    expect(line(screen, 2)).to_contain_text(HOSTILE)
    assert screen.locator("main img").count() == 0
    assert screen.locator(".source [role=option]").count() < 150
    tests = card(screen, "Tests")
    expect(tests).to_contain_text("Showing 4 of 90.")
    screen.press("Show 36 more")
    expect(tests).to_contain_text("Showing 40 of 90. The others are in the file.")

    screen.get_by_label("Symbol").select_option("tax")
    expect(line(screen, 3006)).to_be_in_viewport()
    expect(tests).to_contain_text("No test was found for tax. These are the file's.")
    screen.sees("Nothing is noted on tax")
    screen.get_by_label("Symbol").select_option("total")
    screen.fill("Task", "Round the invoice total half up")
    expect(card(screen, "Precedents")).to_contain_text("Fix rounding of the invoice total")
    history = card(screen, "The history of total")
    for text in ("Banks reject half cents, case 1.", "2024-03-01", "Written over since"):
        expect(history).to_contain_text(text)
    expect(tests.locator(".snippet")).to_contain_text("pytest test_price.py::test_total_rounds_up")
    partner = card(screen, "Changes with total").locator("li", has_text="schema.sql")
    partner.locator("summary").click()
    expect(partner).to_contain_text("Fix currencies")
    screen.sees("works in whole cents")
    assert screen.faults() == []

    screen.follow("As the agent gets it")
    screen.reload()
    asked = {"repo": "till", "lines": "1-3", "task": "Round the invoice total half up"}
    replies = service.preview_advice("price.py", **asked)["replies"]
    expect(screen.locator(".evidence .snippet pre")).to_have_text([r["text"] for r in replies])
    expect(screen.get_by_label("Symbol")).to_have_value("total")
    screen.get_by_text("Why it is told this").first.click()
    screen.sees("Its chance of helping")
    assert screen.faults() == []
    assert service.store_revision() == before


def test_lines_are_picked_by_pointer_by_keys_and_by_typing(service, till, visit):
    screen = visit(service)
    screen.open("impact?repo=till&file=price.py")
    box = screen.get_by_label("Lines", exact=True)
    line(screen, 3).click()
    line(screen, 1).click(modifiers=["Shift"])
    screen.sees("The history of lines 1–3")
    expect(screen.locator("[aria-selected=true]")).to_have_count(3)
    screen.go_back()
    expect(box).to_have_value("3")
    line(screen, 6).drag_to(line(screen, 8), source_position=INSIDE, target_position=INSIDE)
    expect(box).to_have_value("6-8")
    screen.evaluate("getSelection().empty()")
    for number, picked in ((9, "9"), (11, "9-11")):
        line(screen, number).evaluate(TAP)
        expect(box).to_have_value(picked)
    for key in ("End", "ArrowUp", "Enter", "Shift+ArrowUp", "Shift+ArrowUp"):
        screen.keyboard.press(key)
    expect(box).to_have_value("3004-3006")
    expect(line(screen, 3004)).to_be_in_viewport()
    screen.keyboard.press("Escape")
    expect(box).to_have_value("")
    for typed, said in (("soon", "Type a line"), ("9000", "The file ends at line 3007")):
        box.fill(typed)
        box.press("Enter")
        screen.sees(said)
    box.fill(" L20 – L12 ")
    box.press("Enter")
    screen.sees("The history of lines 12–20")
    assert params(screen) == {"repo": "till", "file": "price.py", "lines": "12-20"}


def test_a_selection_does_not_outlive_what_it_names(service, till, visit):
    screen = visit(service)
    screen.open("impact?repo=till&file=price.py&symbol=total")
    screen.follow("works in whole cents")
    screen.press("Erase")
    screen.press("Erase for good")
    screen.loses("works in whole cents")
    screen.get_by_label("Symbol").select_option("tax")
    screen.sees("The history of tax")
    till.git("mv", "price.py", "cost.py")
    till.commit()
    come_back(screen)
    screen.sees("price.py is now cost.py.")
    assert params(screen) == {"repo": "till", "file": "cost.py", "symbol": "tax"}
    till.write({"cost.py": "def levy():\n    pass\n"})
    come_back(screen)
    screen.sees("This file no longer defines tax.")
    screen.sees("Changes with this file")
    till.commit({"cost.py": None})
    come_back(screen)
    screen.sees("cost.py has been deleted.")
    expect(screen.get_by_label("Files")).not_to_contain_text("cost.py")
    # What was on its way for the lost symbol is refused.
    screen.errors[:] = [error for error in screen.errors if "status of 40" not in error]
    screen.open("impact?repo=till&file=logo.png")
    screen.sees("logo.png is binary")
    screen.open("impact?repo=nowhere&file=logo.png")
    screen.sees("No checkout of nowhere")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_a_reader_sees_each_tab_without_faults(shop, visit, scheme, width):
    token = shop.create_token("dana", role="reader", workspaces=["default"])["token"]
    screen = visit(shop, token)
    screen.emulate_media(color_scheme=scheme)
    screen.set_viewport_size({"width": width, "height": 800})
    screen.open("impact?repo=shop&file=reports/daily.py&task=Add a column to the report")
    partner = screen.locator(".lines > li", has_text="Hidden coupling").first
    expect(partner).to_contain_text("jobs/nightly_billing.sh")
    partner.locator("summary").click()
    for text in ("Add gift_wrap to the report", "Showing 3 of the 11", "by position"):
        screen.sees(text)
    assert screen.faults() == []
    for tab, text in (
        ("As the agent gets it", "<forelore>"),
        ("Hotspots", "Coupled across folders"),
        ("Accuracy", "Do the chances hold?"),
    ):
        screen.follow(tab)
        screen.sees(text)
        assert screen.faults() == []
