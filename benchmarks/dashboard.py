"""How soon the dashboard shows a large store, and how its graph responds, in real Chromium.

python -m benchmarks.dashboard [--memories 100000] [--keep FOLDER]
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import BrowserContext, Page, Playwright, sync_playwright

from benchmarks.recall_data import Note
from benchmarks.recall_store import insert_all
from forelore import MemoryService
from forelore.search import index

TOKEN = "a-token-for-the-benchmark"
BASELINE = 100
RUNS = 5
SERVICES = 2_000
TOPICS = ("latency", "retries", "caching", "billing", "rollout", "quota", "backfill", "alerts")
# Resolves with the page's own clock, at the first frame in which the text is there.
SHOWN = """([selector, text]) => new Promise((done) => {
  const look = () => document.querySelector(selector)?.textContent.includes(text)
    ? done(performance.now()) : requestAnimationFrame(look);
  look();
})"""
WATCH_FRAMES = """() => {
  window.gaps = [];
  let last = performance.now();
  const frame = () => {
    gaps.push(performance.now() - last);
    last = performance.now();
    requestAnimationFrame(frame);
  };
  window.watching ??= requestAnimationFrame(frame);
}"""


def notes(count: int) -> Iterator[Note]:
    """Each names ten services, most of them from one of forty groups."""
    chance = random.Random(1)
    for number in range(count):
        group = chance.randrange(40) * 50
        named = [group + one for one in chance.sample(range(50), 10)]
        if chance.random() < 0.2:
            named[0] = (group + 50 + chance.randrange(200)) % SERVICES
        services = ", ".join(f"svc-{one}" for one in named)
        text = f"the {chance.choice(TOPICS)} change {number} touched {services}."
        yield Note(text=text, session="", when=1.7e9 + number * 60)


@contextmanager
def served(folder: Path, count: int) -> Iterator[str]:
    home = folder / str(count)
    os.environ.update(FORELORE_HOME=str(home), FORELORE_EMBED_MODEL="", FORELORE_API_TOKEN=TOKEN)
    os.environ["FORELORE_DB"] = str(home / "forelore.db")
    if not home.exists():
        with MemoryService.create(home / "forelore.db", embed_model="") as service:
            prepared = (
                (note, index.prepare(service._ctx, "", note.text, [], embed=False))
                for note in notes(count)
            )
            insert_all(service, "default", prepared)
    command = [sys.executable, "-m", "forelore", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=home) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


@contextmanager
def new_page(window: BrowserContext) -> Iterator[Page]:
    """A new tab, with the cache off, in a browser that is running already."""
    with window.new_page() as page:
        tools = window.new_cdp_session(page)
        tools.send("Network.enable")
        tools.send("Network.setCacheDisabled", {"cacheDisabled": True})
        page.wait_for_timeout(500)
        yield page


def open_window(playwright: Playwright) -> BrowserContext:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    window = browser.new_context(viewport={"width": 1320, "height": 820})
    window.add_init_script(f"sessionStorage.setItem('forelore-token', '{TOKEN}')")
    window.set_default_timeout(180_000)
    window.new_page().wait_for_timeout(2_000)
    return window


def until(page: Page, act: Callable[[], object], selector: str, text: str) -> float:
    start = page.evaluate("performance.now()")
    act()
    return page.evaluate(SHOWN, [selector, text]) - start


def frames(page: Page, act: Callable[[], object]) -> str:
    page.evaluate(WATCH_FRAMES)
    act()
    gaps = sorted(page.evaluate("gaps"))
    return f"median {statistics.median(gaps):.0f} ms, longest {gaps[-1]:.0f} ms"


def first_screens(window: BrowserContext, url: str, count: int) -> None:
    for name, place, selector in (("Overview", "", ".stat"), ("Memories", "memories", ".list")):
        times, work = [], []
        for _ in range(RUNS):
            with new_page(window) as page:
                tools = page.context.new_cdp_session(page)
                tools.send("Performance.enable", {"timeDomain": "threadTicks"})
                page.goto(f"{url}/#/{place}", wait_until="commit")
                times.append(page.evaluate(SHOWN, [selector, f"{count:,}"]))
                metrics = tools.send("Performance.getMetrics")["metrics"]
                work += [one["value"] * 1000 for one in metrics if one["name"] == "TaskDuration"]
        print(
            f"  {name} shown: median {statistics.median(times):.0f} ms, most {max(times):.0f} ms;"
            f" the page's CPU time {statistics.median(work):.0f} ms"
        )


def long_list(window: BrowserContext, url: str) -> None:
    with new_page(window) as page:
        page.goto(f"{url}/#/memories")
        page.locator(".rows").hover()

        def scroll() -> None:
            for _ in range(100):
                page.mouse.wheel(0, 600)

        print(f"  frames while scrolling: {frames(page, scroll)}")
        box = page.get_by_label("Search memories")
        times = [until(page, lambda w=word: box.fill(w), ".rows li", word) for word in TOPICS]
        print(f"  search, with the pause for typing: median {statistics.median(times):.0f} ms")


def large_graph(window: BrowserContext, url: str, picture: Path | None) -> None:
    with new_page(window) as page:
        page.goto(f"{url}/#/graph?size=20000", wait_until="commit")
        drawn = page.evaluate(SHOWN, [".canvas-status", "nodes"])
        print(f"  graph of {page.inner_text('.canvas-status')} after {drawn:.0f} ms")
        arranged = frames(page, lambda: page.get_by_text("arranging").wait_for(state="detached"))
        print(f"  arranged after {page.evaluate('performance.now()'):.0f} ms; frames: {arranged}")
        if picture:
            page.screenshot(path=picture)

        def drag() -> None:
            page.mouse.move(500, 400)
            page.mouse.down()
            page.mouse.move(700, 500, steps=30)
            page.mouse.up()

        print(f"  frames while panning: {frames(page, drag)}")
        pick = until(page, lambda: page.locator("aside a").first.click(), "aside", "connection")
        print(f"  picking a node: {pick:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="keep the stores here, and use them again")
    parser.add_argument("--picture", type=Path, help="save a screenshot of the graph")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        window = open_window(playwright)
        for count in (BASELINE, options.memories):
            with served((options.keep or Path(scratch)).resolve(), count) as url:
                load = f", load {os.getloadavg()[0]:.1f}" if hasattr(os, "getloadavg") else ""
                print(f"{count:,} memories{load}", flush=True)
                first_screens(window, url, count)
                long_list(window, url)
                large_graph(window, url, options.picture)
    print(f"CPU time of this process and its children: {sum(os.times()[:4]):.0f} s")


if __name__ == "__main__":
    main()
