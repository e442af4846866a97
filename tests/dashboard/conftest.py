"""One real Chromium and one real server for all the tests, each of which brings its own store."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pytest

from forelore import MemoryService
from forelore.cli.demo.store import fill
from forelore.context import Context
from forelore.settings import Settings
from tests.web.running import LOCAL, running

BROWSER = os.environ.get("FORELORE_TEST_BROWSER", "")
AXE = Path(__file__).parents[2] / "dashboard/node_modules/axe-core/axe.min.js"
# Axe's results go unread but for these, and copying them all out of the page is slow.
RUN_AXE = """axe.run({resultTypes: ["violations"], preload: false, selectors: false})
    .then(({violations}) => ({violations}))"""


class Screen:
    """A page, with short names for what a person does on it."""

    def __init__(self, page, url):
        self.page, self.url, self.errors = page, url, []
        page.on("console", lambda said: said.type == "error" and self.errors.append(said.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.asked = set()
        page.on("request", lambda request: self.asked.add(request.url.rpartition("/")[2]))

    @property
    def unexpected(self):
        """A read that is under way when its subject is erased finds nothing."""
        has_erased = self.asked & {"secure_erase", "erase_captured", "delete_workspace", "restore"}
        return [error for error in self.errors if not (has_erased and "404" in error)]

    def __getattr__(self, name):
        return getattr(self.page, name)

    def open(self, place=""):
        self.page.goto(f"{self.url}/#/{place}")

    @property
    def top(self):
        """The topmost dialog, or else the page."""
        dialogs = self.page.locator("dialog[open]")
        return dialogs.last if dialogs.count() else self.page

    def button(self, name):
        return self.top.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()

    def follow(self, name):
        self.top.get_by_role("link", name=name).first.click()

    def fill(self, label, text):
        self.top.get_by_label(label).fill(text)

    def sees(self, text):
        self.page.get_by_text(text).filter(visible=True).first.wait_for()

    def loses(self, text):
        self.page.get_by_text(text).first.wait_for(state="detached")

    def refused(self, status):
        """The browser logs each refusal, so a test that provokes one takes it off the list."""
        assert self.errors and all(str(status) in error for error in self.errors)
        self.errors.clear()

    def out_of_sight(self):
        """The controls that a person would have to scroll sideways for."""
        return self.page.locator("main :is(button, select, input):visible").evaluate_all(
            "all => all.filter(one => one.getBoundingClientRect().right > innerWidth)"
            ".map(one => one.outerHTML)"
        )

    def faults(self):
        """Axe's serious findings, and whether the page scrolls sideways."""
        self.page.locator(".skeleton").first.wait_for(state="detached")
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text(encoding="utf-8"))
        found = self.page.evaluate(RUN_AXE)
        faults = [
            (rule["id"], node["html"][:150], node["failureSummary"])
            for rule in found["violations"]
            for node in rule["nodes"]
            if rule["impact"] in ("serious", "critical")
        ]
        wide = self.page.evaluate("document.documentElement.scrollWidth > innerWidth")
        return [*faults, "scrolls sideways"] if wide else faults


# Not for the session: Playwright keeps an event loop running, which other tests would trip over.
@pytest.fixture(scope="module")
def window():
    if not (chromium := shutil.which(BROWSER)):
        pytest.skip("needs Chromium: set FORELORE_TEST_BROWSER to its name or path")
    if not AXE.exists():
        pytest.skip("needs axe-core: run scripts/dashboard build")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu-compositing"]
        )
        context = browser.new_context(reduced_motion="reduce", locale="en-US")
        context.set_default_timeout(20_000)
        context.new_page()  # Keeps the window open between tests; opening one takes a second.
        yield context


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """The demo's folder. It is made before any test has a home, so it isolates itself."""
    folder = tmp_path_factory.mktemp("demo")
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("FORELORE_", "GIT_"))}
    clean |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    with (
        mock.patch.dict(os.environ, clean, clear=True),
        Context(Settings({"HOME": str(folder / "home"), "EMBED_MODEL": ""})) as ctx,
    ):
        fill(ctx, folder)
    return folder


@pytest.fixture
def shop(project, home):
    shutil.copytree(project / "home", home)
    with MemoryService.create(home / "forelore.db") as opened:
        yield opened


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Making the routes takes seconds, so the server stays and `visit` swaps its store."""
    settings = {"HOME": str(tmp_path_factory.mktemp("server")), "DB": ":memory:", "EMBED_MODEL": ""}
    ctx = Context(Settings(settings))
    with running(MemoryService(ctx), roots=(tmp_path_factory.getbasetemp(),)) as client:
        # What it is still opening would otherwise take the place of a test's own store.
        while client.get("/warm").is_error:
            pass
        yield ctx, client.url


@pytest.fixture
def visit(window, server):
    """`visit(store, token)` serves a store and gives a `Screen` on it."""
    ctx, url = server
    screens = []
    with ExitStack() as stack:

        def start(store, token=LOCAL):
            vars(ctx).update(vars(store._ctx))
            page = stack.enter_context(window.new_page())
            if token:
                page.add_init_script(f"sessionStorage.setItem('forelore-token', '{token}')")
            screens.append(Screen(page, url))
            return screens[-1]

        yield start
        assert [error for screen in screens for error in screen.unexpected] == []


@pytest.fixture
def screen(shop, visit):
    return visit(shop)
