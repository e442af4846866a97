"""How soon each screen of the dashboard shows a large store, in real Chromium, beside a small one.

python -m benchmarks.dashboard [--memories 100000] [--repository CHECKOUT] [--keep FOLDER]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import BrowserContext, Page, Playwright, sync_playwright

from benchmarks import dashboard_store
from benchmarks.dashboard_sessions import LONGEST
from benchmarks.dashboard_store import REPO, TOPICS

BASELINE = 100


class Screen(NamedTuple):
    name: str
    place: str
    """What follows `#/`. `{file}` stands for the file of the repository that changed most."""
    selector: str
    text: str = ""
    """It is shown once something that the selector finds has this text, and nothing is loading."""


SCREENS = (
    Screen("Work", "", ".branch"),
    Screen("Sessions", "sessions", ".session-title"),
    Screen("Sessions, searched", "sessions?q=quota", ".session-title"),
    Screen("A session of 300 turns", f"sessions?id={LONGEST}", ".item"),
    Screen("Ask", "ask", ".ask input"),
    Screen("Ask, answered", "ask?q=Which database does ledger1 run", ".snippet", "ledger1"),
    Screen("Memories", "memories", ".rows li"),
    Screen("Memories, searched", "memories?q=latency", ".rows li", "latency"),
    Screen("Inbox", "review", ".queue-item"),
    Screen("Impact", "impact", ".file-list li"),
    Screen("Impact, of a file", f"impact?repo={REPO}&file={{file}}", ".partner"),
    Screen(
        "Impact, as the agent gets it",
        f"impact?repo={REPO}&file={{file}}&view=agent&task=fix the build",
        ".evidence",
    ),
    Screen("Graph", "graph", ".canvas-status", "nodes"),
    Screen("Activity", "activity", ".trail li"),
    Screen("Activity, filtered to one line", "activity?q=kept git", ".trail li", "kept in git"),
    Screen("Activity, advice", "activity?tab=advice", ".bars"),
    Screen("Activity, receipts", "activity?tab=receipts", "td code"),
    Screen("Import", "import", "td", "handbook"),
    Screen("Settings", "settings", "td", "clients"),
    Screen("Settings, model", "settings?tab=model", ".facts", "Passages"),
)

# Resolves with the page's own clock, at the first frame that has the content.
SHOWN = """([selector, text]) => new Promise((done, fail) => {
  const late = performance.now() + 40000;
  const look = () => {
    const failure = document.querySelector("main .empty[role=alert]");
    const found = [...document.querySelectorAll(`main :is(${selector})`)];
    if (failure || performance.now() > late) fail(new Error(document.body.innerText));
    else if (document.querySelector("main .skeleton")) requestAnimationFrame(look);
    else if (found.some((one) => one.textContent.includes(text))) done(performance.now());
    else requestAnimationFrame(look);
  };
  look();
})"""
# A place that the sidebar lacks is one link further, as a tab is.
FOLLOW = """(hash) => {
  const link = document.querySelector(`.sidebar nav a[href="${CSS.escape(hash)}"]`);
  const start = performance.now();
  link ? link.click() : (location.hash = hash);
  return start;
}"""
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


class Server(NamedTuple):
    link: str
    """It signs a browser in, once."""
    pid: int
    file: str

    @property
    def url(self) -> str:
        return self.link.partition("/#")[0]

    def cpu(self) -> float:
        """Milliseconds so far, with the git that it has run. Only Linux tells."""
        with suppress(OSError):
            fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
            return 1000 * sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
        return float("nan")

    def place(self, screen: Screen) -> str:
        return f"#/{screen.place.format(file=self.file)}"

    def sign_in(self, window: BrowserContext) -> None:
        """For every later tab. It returns once the model and the index are loaded."""
        code = {"code": self.link.partition("#code=")[2]}
        token = window.request.post(f"{self.url}/dashboard/sign-in", data=code).json()["token"]
        keep = f"sessionStorage.setItem('forelore-token', '{token}')"
        window.add_init_script(f"location.origin === '{self.url}' && {keep}")
        while not window.request.get(f"{self.url}/warm").ok:
            window.pages[0].wait_for_timeout(100)


class Times(NamedTuple):
    """In milliseconds, one for each run."""

    loaded: list[float]
    clicked: list[float]
    server: list[float]
    """CPU time for a load, as is the next."""
    page: list[float]


@contextmanager
def served(folder: Path) -> Iterator[Server]:
    root = folder / REPO
    log = ["git", "log", "-300", "--format=", "--name-only", "--", *dashboard_store.CODE]
    changed = subprocess.check_output(log, cwd=root, text=True).split()
    file = statistics.mode(one for one in changed if (root / one).is_file())
    env = os.environ | {"FORELORE_HOME": str(folder / "home")}
    env["FORELORE_DB"] = str(folder / "home" / "forelore.db")
    command = [sys.executable, "-P", "-m", "forelore", "dashboard", "--no-open", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=root, env=env) as server:
        try:
            words = (word for line in server.stdout for word in line.split())
            yield Server(next(word for word in words if "#code=" in word), server.pid, file)
        finally:
            server.terminate()


@contextmanager
def new_page(window: BrowserContext) -> Iterator[Page]:
    """A new tab, with the cache off, in a browser that is running already."""
    with window.new_page() as page:
        tools = window.new_cdp_session(page)
        tools.send("Network.enable")
        tools.send("Network.setCacheDisabled", {"cacheDisabled": True})
        page.wait_for_timeout(300)
        yield page


def open_window(playwright: Playwright) -> BrowserContext:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    window = browser.new_context(viewport={"width": 1320, "height": 820})
    window.set_default_timeout(180_000)
    window.new_page().wait_for_timeout(2_000)
    return window


def load(page: Page, server: Server, screen: Screen) -> float:
    page.goto(f"{server.url}/{server.place(screen)}", wait_until="commit")
    return page.evaluate(SHOWN, [screen.selector, screen.text])


def measure(window: BrowserContext, server: Server, screen: Screen, runs: int) -> Times:
    times = Times([], [], [], [])
    for _ in range(runs):
        with new_page(window) as page:
            tools = window.new_cdp_session(page)
            tools.send("Performance.enable", {"timeDomain": "threadTicks"})
            before = server.cpu()
            times.loaded.append(load(page, server, screen))
            metrics = tools.send("Performance.getMetrics")["metrics"]
            times.page.extend(m["value"] * 1000 for m in metrics if m["name"] == "TaskDuration")
            page.wait_for_load_state("networkidle")
            times.server.append(server.cpu() - before)
            # The page keeps nothing of a screen that it has left.
            page.evaluate(FOLLOW, "#/nowhere")
            page.wait_for_timeout(400)
            start = page.evaluate(FOLLOW, server.place(screen))
            times.clicked.append(page.evaluate(SHOWN, [screen.selector, screen.text]) - start)
    return times


def just_started(window: BrowserContext, folder: Path, screen: Screen) -> float:
    """The sign-in link is opened as soon as the command gives it, and leads to this screen."""
    with new_page(window) as page, served(folder) as server:
        page.goto(server.link, wait_until="commit")
        return page.evaluate(SHOWN, [screen.selector, screen.text])


def until(page: Page, act: Callable[[], object], selector: str, text: str) -> float:
    start = page.evaluate("performance.now()")
    act()
    return page.evaluate(SHOWN, [selector, text]) - start


def frames(page: Page, act: Callable[[], object]) -> str:
    page.evaluate(WATCH_FRAMES)
    act()
    gaps = sorted(page.evaluate("gaps"))
    return f"median {statistics.median(gaps):.0f} ms, longest {gaps[-1]:.0f} ms"


def long_list(window: BrowserContext, url: str) -> None:
    with new_page(window) as page:
        page.goto(f"{url}/#/memories")
        page.locator(".rows").hover()

        def scroll() -> None:
            for _ in range(100):
                page.mouse.wheel(0, 600)

        print(f"  frames while scrolling: {frames(page, scroll)}")
        box = page.get_by_label("Search memories")
        until(page, lambda: box.fill("ledger1"), ".rows li:first-child", "ledger1")
        times = [
            until(page, lambda w=word: box.fill(f"{w} touched"), ".rows li:first-child", word)
            for word in TOPICS
        ]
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


def table(large: dict[str, Times], small: dict[str, Times]) -> Iterator[str]:
    def wall(times: list[float]) -> str:
        return f"{statistics.median(times) / 1000:.2f} ({max(times) / 1000:.2f})"

    def cpu(times: Times) -> str:
        return f"{statistics.median(times.server):.0f} + {statistics.median(times.page):.0f}"

    yield "Seconds, as median (slowest). CPU is milliseconds for a load, as server + page."
    yield "| Screen | Load | Click | CPU | Baseline: load | Click | CPU |"
    yield "|---" * 7 + "|"
    for name, *both in zip(large, large.values(), small.values(), strict=True):
        cells = [cell for one in both for cell in (wall(one.loaded), wall(one.clicked), cpu(one))]
        yield f"| {' | '.join([name, *cells])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--repository", type=Path, default=Path(__file__).parents[1])
    parser.add_argument("--keep", type=Path, help="keep the stores here, and use them again")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", help="only the screens whose names start with this")
    parser.add_argument("--picture", type=Path, help="save a screenshot of the graph")
    options = parser.parse_args()
    screens = [one for one in SCREENS if one.name.startswith(options.only or "")]
    results = []
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        window = open_window(playwright)
        for count in (options.memories, BASELINE):
            busy = f", load {os.getloadavg()[0]:.1f}" if hasattr(os, "getloadavg") else ""
            print(f"{count:,} memories{busy}", flush=True)
            folder = (options.keep or Path(scratch)).resolve() / str(count)
            dashboard_store.build(folder, count, options.repository)
            first = [just_started(window, folder, SCREENS[0]) for _ in range(options.runs)]
            print(f"  {SCREENS[0].name}, just after the start: {statistics.median(first):.0f} ms")
            with served(folder) as server:
                server.sign_in(window)
                results.append({s.name: measure(window, server, s, options.runs) for s in screens})
                if not options.only:
                    long_list(window, server.url)
                    large_graph(window, server.url, options.picture)
    print(*table(*results), sep="\n")


if __name__ == "__main__":
    main()
