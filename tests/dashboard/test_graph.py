"""The graph, in the browser."""

from playwright.sync_api import expect

from tests.support import write_drafts


def panel(screen):
    return screen.get_by_role("complementary", name="Selection")


def pick(screen, q, name):
    screen.fill("Search the graph", q)
    screen.get_by_role("list", name="Matches").get_by_role("link", name=name).first.click()


def test_search_focus_paths_and_the_list(screen):
    screen.open("graph")
    status = screen.locator(".canvas-status")
    screen.sees("most connected")
    screen.loses("Reading the code")
    screen.loses("arranging")
    whole = status.inner_text()
    pick(screen, "priya", "entity Priya")
    expect(status).to_contain_text("2 nodes")
    screen.get_by_label("Neighbourhood").select_option("2")
    expect(status).to_contain_text("3 nodes")
    screen.press("Path to…")
    pick(screen, "shop/checkout", "file shop/checkout.py")
    expect(screen.get_by_role("list", name="Path")).to_contain_text("order_total")
    screen.press("Clear the path")
    screen.press("Clear the selection")
    expect(status).to_have_text(whole)
    screen.press("Show as list")
    for kind in ("Memories", "Files", "Symbols"):
        screen.press(kind)
    nodes = screen.get_by_role("list", name="Nodes")
    expect(nodes).to_contain_text("Stripe")
    expect(nodes).not_to_contain_text(".py")


def test_a_reader_finds_what_is_not_drawn_and_goes_on_to_its_story(service, repo, visit):
    code = "def paginate(rows):\n    return rows\n\ndef index():\n    return paginate([])\n"
    repo.commit({"pager.py": code})
    service.index_repo(repo_root=repo.root, repo="app")
    service.remember("Ask Priya before paginate() changes.")
    write_drafts(service, [{"content": f"build {n} passed."} for n in range(301)], embed=False)
    screen = visit(service, service.create_token("dana", role="reader")["token"])
    screen.emulate_media(color_scheme="dark")
    screen.set_viewport_size({"width": 375, "height": 800})
    screen.open("graph")
    screen.sees("the newest 300 of 302 memories")
    screen.fill("Search the graph", "build")
    screen.sees("The best 100 matches")
    screen.fill("Search the graph", "pagin")
    expect(panel(screen).get_by_role("link", name="symbol")).to_have_count(1)
    pick(screen, "pagin", "symbol paginate")
    for text in ("Ask Priya", "index", "3 connections"):
        expect(panel(screen)).to_contain_text(text)
    expect(screen.locator(".canvas-status")).to_contain_text("4 nodes")
    assert screen.faults() == []
    screen.follow("See its story")
    screen.sees("Calls to paginate")


def test_a_selection_follows_a_correction_and_ends_with_its_node(screen, shop):
    first = shop.remember("Quokka deploys on Monday.")["id"]
    screen.open(f"graph?view=list&node={first}")
    expect(panel(screen)).to_contain_text("on Monday")
    second = shop.correct(first, "Quokka deploys on Friday.")["id"]
    expect(panel(screen).get_by_role("heading", level=2)).to_contain_text("on Friday")
    screen.loses("deploys on Monday")
    shop.retire(second)
    screen.sees("no longer in the graph")
    screen.loses("Quokka")
    assert "node=" not in screen.page.url

    shop.remember("Wombat owns the pager.")
    pick(screen, "wombat", "memory")
    screen.follow("Open the memory")
    screen.press("Erase")
    screen.press("Erase for good")
    screen.loses("Wombat")
    screen.sees("ost connected")
