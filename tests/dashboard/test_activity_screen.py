"""The Activity screen: the audit trail, advice, and receipts."""

import hashlib
import json
import math

from playwright.sync_api import expect

from forelore.sessions import runs
from forelore.sessions.journal import Journal, Told
from tests.support import write_drafts


def lines(screen):
    return screen.locator(".trail li .grow")


def test_the_trail_is_paged_and_filtered_whole(service, visit):
    service.pin(service.remember("Ключи лежат в Vault.")["id"])
    drafts = [{"content": f"Build {n} passed.", "mtype": "episodic"} for n in range(250)]
    write_drafts(service, drafts, embed=False)
    screen = visit(service)
    screen.open("activity")
    expect(lines(screen)).to_have_count(50)
    screen.press("Older")
    expect(lines(screen).first).to_contain_text("Build 199 passed.")
    screen.press("Older")
    screen.sees("Page 3")
    screen.reload()
    expect(lines(screen).first).to_contain_text("Build 149 passed.")
    screen.press("Newer")
    expect(lines(screen).first).to_contain_text("Build 199 passed.")
    screen.fill("Up to", "2020-01-01")
    screen.sees("No change matches")
    screen.go_back()
    screen.sees("Page 2")
    screen.fill("Filter all changes", "owner pinned ключ")
    expect(lines(screen)).to_have_text(["owner pinned Ключи лежат в Vault."])
    screen.follow("Ключи")
    screen.press("Erase")
    screen.press("Erase for good")
    screen.sees("No change matches")
    screen.fill("Filter all changes", "erased a memory")
    expect(lines(screen)).to_have_text(["owner erased a memory"])
    screen.errors[:] = [error for error in screen.errors if "404" not in error]


def test_what_is_done_in_settings_is_in_the_trail_once_and_a_reader_sees_their_part(service, visit):
    note = service.remember("Deploys need a tag.", workspace="shop")["id"]
    service.correct(note, "Deploys need a signed tag.")
    service.remember("A client's plan.", workspace="client")
    reader = service.create_token("rita", role="reader", workspaces=["shop"])["token"]
    screen = visit(service)
    screen.open("settings")
    screen.press("Delete client")
    screen.fill("Type its name", "client")
    screen.press("Delete")
    screen.sees("Deleted client")
    screen.follow("Activity")
    shared = [
        "owner issued a token · rita",
        "owner corrected Deploys need a signed tag.",
        "owner saved Deploys need a tag.",
    ]
    expect(lines(screen)).to_have_text(
        ["owner deleted a workspace · client, with 1 memory", *shared]
    )
    screen = visit(service, reader)
    screen.set_viewport_size({"width": 375, "height": 800})
    screen.open("activity")
    expect(lines(screen)).to_have_text(shared)
    assert screen.faults() == []
    expect(screen.get_by_label("Sections").get_by_role("link")).to_have_count(3)
    screen.follow("Advice")
    screen.sees("Kept on each person’s machine")


def test_advice(screen, project):
    journal = Journal.of(runs.folder(), "one", "", math.inf)
    commits = [Told("commit", str(project), digit * 40, (), 0.6, 120) for digit in "12"]
    journal.note_advice("tool", [*commits, Told("rule", str(project), "r", (), 1, 80)])
    journal.settle(delivered=True)
    journal.note_followed(commits[:1])
    screen.open("activity?tab=advice")
    screen.sees("1 of 2")
    screen.sees("1 (50%)")
    screen.locator(".bars .saved:visible").nth(5).wait_for()
    assert screen.faults() == []
    screen.set_viewport_size({"width": 375, "height": 800})
    screen.emulate_media(color_scheme="dark")
    assert screen.faults() == []


def test_downloaded_receipts_are_the_servers_bytes_and_verify(service, visit):
    service.remember("Deploys need a tag.")
    service.recall("deploys")
    screen = visit(service)
    screen.open("activity?tab=receipts")
    with screen.expect_download() as saved, screen.expect_response("**/export_receipts") as reply:
        screen.press("Download")
    content = saved.value.path().read_bytes()
    assert content == screen.request.fetch(reply.value.request).body()
    assert b":0.0" in content, "It should hold a number that JavaScript would write otherwise."
    head = ""
    for entry in json.loads(content)["entries"]:
        payload = {key: value for key, value in entry.items() if key not in ("sequence", "hash")}
        assert payload["prev_hash"] == head
        text = json.dumps(payload, sort_keys=True, separators=(",", ":"))
        head = hashlib.sha256(text.encode()).hexdigest()
        assert head == entry["hash"]
    screen.fill("A head that you saved", f" {head} ")
    screen.press("Verify")
    screen.sees("Intact: 2 receipts")
    assert screen.faults() == []
    with service._ctx.db.write():
        service._ctx.db.run("UPDATE receipts SET payload = payload || ' ' WHERE sequence = 1")
    screen.press("Verify")
    screen.sees("Receipt 1 was edited.")
    screen.loses("Intact")
