"""The home screen and a session's record, while real hooks run beside the browser."""

import pytest
from playwright.sync_api import expect

from forelore import MemoryService
from forelore.context import Context
from tests.capture.told import JOB, NOTE, RULE, TASK, WRITER, report, work
from tests.dashboard.conftest import Screen
from tests.hosts.sessions import Session
from tests.web.running import LOCAL, TOKEN, running

HOSTILE = '<img src=x onerror="document.title=1"> & <b>bold</b> stays text'


@pytest.fixture
def root(service, tmp_path):
    return report(tmp_path)


def rules_of(service, root):
    return [one["text"] for one in service.list_rules(repo_root=root)["rules"]]


def test_an_empty_store_shows_the_next_step_until_the_first_session(service, visit, root, cli):
    screen = visit(service)
    screen.open()
    step = screen.locator("[aria-current=step]")
    expect(step).to_contain_text("Connect your agent")
    assert screen.faults() == []
    cli("connect", "claude", "--yes")
    screen.evaluate("dispatchEvent(new Event('focus'))")
    screen.sees("No hook has run yet")
    expect(step).to_contain_text("Give it a task")
    Session(root).turn(HOSTILE, "The totals still fail.", WRITER)
    for text in ("Running", "Lines of work", "The totals still fail."):
        screen.sees(text)
    screen.follow("Open the session")
    expect(screen.locator("h1")).to_have_text(HOSTILE)
    assert screen.locator("main img, main b").count() == 0
    screen.go_back()
    screen.press("Close: The totals still fail.")
    screen.press("Close the thread")
    expect(screen.get_by_label("Open threads")).to_have_count(0)
    assert "Open:" not in Session(root, "next").start()


def test_a_session_is_followed_live_and_an_item_is_muted_and_heard_again(service, visit, root):
    agent, screen = Session(root), visit(service)
    agent.prompt("go on")
    screen.open("sessions")
    screen.follow("go on")
    screen.sees("Forelore said nothing")
    agent.read(WRITER)
    item = screen.locator(".item", has_text=f"- {JOB}")
    expect(item).to_contain_text("No action seen")
    item.get_by_text("Evidence").click()
    screen.sees("Add gift_wrap to the report")
    agent.edit(JOB)
    expect(item).to_contain_text("Acted on: the file was then changed")
    item.get_by_role("button", name="Not useful").dblclick()
    expect(item).to_contain_text(f"No longer said on {WRITER}")
    assert f"- {JOB}" not in Session(root, "two").read(WRITER)
    screen.press("Undo")
    item.get_by_role("button", name="Not useful").click()
    expect(item).to_contain_text("No longer said")
    screen.follow("Work")
    screen.sees(f"Not said on {WRITER}")
    screen.press("Say it again")
    screen.loses("Marked not useful")
    assert f"- {JOB}" in Session(root, "three").read(WRITER)


def test_rules_are_ordered_edited_promoted_and_dropped(service, visit, root):
    pnpm, signing = "From now on, use pnpm.", "Always sign commits."
    for rule in (RULE, signing, pnpm):
        Session(root).turn(rule, "Fine.")
    screen = visit(service)
    screen.open()
    rows = screen.get_by_label("Standing rules").get_by_role("listitem")
    rows.first.get_by_label("Move down").focus()
    for place in (1, 2):
        screen.keyboard.press("Enter")
        expect(rows.nth(place)).to_contain_text(pnpm)
        expect(screen.locator(".busy")).to_have_count(0)
    assert rules_of(service, root) == [signing, RULE, pnpm]
    rows.last.get_by_label("Edit").click()
    screen.fill("Text", "Use bun.")
    screen.fill("Position", "1")
    screen.press("Save")
    expect(rows.first).to_contain_text("Use bun.")
    screen.press("Undo")
    expect(rows.last).to_contain_text(pnpm)
    rows.first.get_by_label("Drop").dblclick()
    expect(rows).to_have_count(2)
    screen.press("Undo")
    expect(rows).to_have_count(3)
    rows.first.get_by_label("Make a pinned memory").click()
    screen.press("Keep")
    screen.sees("Its memory")
    rows.first.get_by_label("Drop").click()
    screen.sees("Also retire the pinned memory")
    screen.press("Drop")
    expect(rows).to_have_count(2)
    assert "sign commits" not in Session(root, "next").start()
    rows.last.get_by_label("Share with the repository").click()
    expect(screen.locator(".note-file")).to_contain_text(pnpm)
    screen.press("Write the file")
    expect(rows.last).to_contain_text("To change it, edit .forelore/notes/")
    expect(rows).to_have_count(2)


def test_capture_is_paused_and_a_turn_is_kept_and_its_session_erased(
    service, visit, root, tmp_path
):
    service.sync_init(str(tmp_path / "sync"), workspace="default")
    work(root)
    screen = visit(service)
    screen.open()
    screen.press("Pause capture")
    screen.sees("Capture has been paused here")
    Session(root, "unheard").turn("Port the quokka ledger", "Done.")
    screen.press("Resume capture")
    screen.loses("Capture has been paused here")
    assert service.browse_sessions("quokka")["total"] == 0
    screen.follow(TASK)
    screen.press("Keep as a memory")
    expect(screen.top).to_contain_text("My devices")
    screen.fill("Text", "The report has a refund column.")
    screen.press("Keep")
    expect(screen.locator(".turn").last).to_contain_text("Kept as a memory")
    screen.press("Erase")
    screen.sees("1 turn, with prompts and answers")
    screen.press("Erase for good")
    screen.sees("No sessions yet")
    screen.follow("Work")
    expect(screen.get_by_text(TASK)).to_have_count(0)
    assert service.list_memories()["memories"][0]["content"] == "The report has a refund column."


def test_a_note_that_is_erased_from_its_drawer_leaves_the_session_behind_it(service, visit, root):
    service.remember(NOTE, repo_root=root, files=[WRITER])
    work(root)
    screen = visit(service)
    screen.open("sessions?id=one")
    screen.follow("The memory")
    screen.press("Erase")
    screen.press("Erase for good")
    screen.sees("has since been erased")
    assert "quokka" not in screen.content()


@pytest.mark.parametrize("role", ["reader", "owner's token"])
def test_a_token_sees_the_written_handoffs_and_nothing_captured(service, visit, root, role):
    Session(root, "before").turn(RULE, "Fine.")
    work(root)
    written = service.start_session(repo_root=root, agent="codex", goal="Retry less")["session_id"]
    service.end_session(written, summary="Retries are down.", open_threads=["Tell Support"])
    is_reader = role == "reader"
    token = service.create_token("dana", role="reader")["token"] if is_reader else TOKEN
    screen = visit(service, token)
    for place in ("", "sessions", f"sessions?id={written}"):
        screen.open(place)
        screen.sees("Retry less")
        assert screen.faults() == []
        assert not {"snapshot", "refund", "Pause"} & set(screen.inner_text("main").split())
    expect(screen.button("Erase")).to_have_count(0 if is_reader else 1)
    screen.open("sessions?id=one")
    screen.sees("This session is not here")
    screen.refused(404)


def test_an_agent_in_another_project_does_not_move_the_page(service, visit, root, repo):
    work(root)
    screen = visit(service)
    screen.open()
    screen.sees(TASK)
    repo.commit({"a.py": "a"})
    Session(repo.root, "elsewhere").turn("Port the ledger", "Done.", "a.py")
    expect(screen.get_by_label("Projects").get_by_role("link")).to_have_text(["reports", "shop"])
    expect(screen.locator("h1")).to_have_text("reports")


def test_a_read_only_server_shows_what_was_captured_and_offers_no_change(service, window, root):
    Session(root, "before").turn(RULE, "Fine.")
    work(root)
    with window.new_page() as page, running(service, read_only=True) as server:
        page.add_init_script(f"sessionStorage.setItem('forelore-token', '{LOCAL}')")
        screen = Screen(page, server.url)
        for place, text in (("", RULE), ("sessions?id=one", "On reading")):
            screen.open(place)
            screen.sees(text)
            expect(screen.locator("main button")).to_have_count(0)
        assert screen.errors == []


def test_a_session_of_a_team_is_marked_so_and_its_own_part_is_erased(
    service, visit, root, tmp_path, monkeypatch, cli
):
    token = service.create_token("ada", workspaces=["default"])["token"]
    with running(service) as team:
        monkeypatch.setenv("FORELORE_HOME", str(tmp_path / "laptop"))
        cli("connect", "claude", "--server", team.url, "-y", cwd=root, stdin=token)
        work(root)
        with MemoryService(Context()) as laptop:
            screen = visit(laptop)
            screen.open()
            screen.sees("This repository has joined a team")
            screen.follow(TASK)
            expect(screen.locator(".card", has_text="on the team")).to_contain_text("Seen by: Team")
            expect(screen.button("Keep as a memory")).to_have_count(0)
            screen.press("Erase")
            expect(screen.top).to_contain_text(team.url)
            screen.press("Erase for good")
            screen.sees("No sessions yet")
            screen.close()


def test_the_page_outlasts_a_restart_and_catches_up(service, window, root):
    work(root)
    with window.new_page() as page:
        page.add_init_script(f"sessionStorage.setItem('forelore-token', '{LOCAL}')")
        with running(service) as server:
            screen, port = Screen(page, server.url), server.base_url.port
            screen.open("sessions?id=one")
            screen.sees("On reading")
        screen.sees("The server does not answer")
        screen.sees("On reading")
        Session(root).turn("Now the docs", "They are done.")
        with running(service, port=port):
            screen.sees("They are done.")
            screen.loses("The server does not answer")


@pytest.mark.parametrize(("scheme", "width"), [("light", 375), ("dark", 1280)])
def test_they_are_accessible_in_both_themes_and_on_a_phone(service, visit, root, scheme, width):
    service.remember(NOTE, repo_root=root, files=[WRITER])
    for rule in (RULE, "Always sign commits."):
        Session(root, "before").turn(rule, "Fine.")
    work(root, whole=False)
    screen = visit(service)
    screen.emulate_media(color_scheme=scheme)
    screen.set_viewport_size({"width": width, "height": 800})
    screen.open("sessions?id=one")
    screen.button("Not useful").last.click()
    screen.get_by_text("Evidence").last.click()
    for place, text in (("sessions?id=one", "No longer said"), ("sessions", TASK), ("", RULE)):
        screen.open(place)
        screen.sees(text)
        assert screen.faults() == []
