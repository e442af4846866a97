"""The record of what a session was told: true to the word, mutable, and within erasure's reach."""

import json
import shutil
from pathlib import Path

import pytest

from forelore import MemoryService, NotFoundError, ScopeError, ValidationError
from forelore.capture import projects
from forelore.records import AGENT
from forelore.sessions import runs
from tests.capture.test_privacy import holding
from tests.capture.told import JOB, NOTE, RULE, TASK, WRITER, items, replies, report, work
from tests.hosts.sessions import Session
from tests.support import Repo
from tests.web.running import LOCAL, TOKEN, running


@pytest.fixture
def shop(service, tmp_path, monkeypatch):
    monkeypatch.chdir(root := report(tmp_path))
    return root


def crowd_out_of_the_brief(service, shop):
    for animal in ("Ants dig", "Bees hum", "Cats purr", "Dogs bark", "Owls hoot", "Cows moo"):
        service.remember(f"{animal}.", repo_root=shop, pinned=True)
    for fact in ("Priya owns pricing.", "Deploys go out on Tuesday."):
        service.remember(fact, repo_root=shop, pinned=True)


def test_it_has_every_word_that_the_agent_got_with_its_cost_and_what_followed(service, shop):
    service.remember(NOTE, repo_root=shop, files=[WRITER])
    Session(shop, "before").turn(RULE, "Done. The totals still fail.", "shop/cart.py")
    said, kept = work(shop), replies(service)
    assert [one["bytes"] for one in kept] == [len(text.encode()) for text in said]
    for reply, text in zip(kept, said, strict=True):
        lines = {line for i in reply["items"] for line in (i["heading"], *i["text"].splitlines())}
        told = {line for line in text.splitlines()[1:-1] if not line.startswith("From the proj")}
        assert told == lines - {""}
    assert [one["source"] for one in kept[0]["items"]] == ["rules", "handoff", "memory"]
    assert kept[0]["items"][1]["session_id"].startswith("before-")
    (precedent, *_) = items(service, source="precedent")
    assert precedent["followed"] and precedent["commits"][0]["subject"] in precedent["text"]
    record = service.get_session(repo_root=shop)
    assert [turn["prompt"] for turn in record["turns"]] == ["", TASK]
    assert record["session"]["bytes"] == sum(one["bytes"] for one in kept)
    assert service.get_session("one", limit=1)["earlier"] == 1


def test_a_forgotten_file_has_its_commits_and_counts_once_it_is_changed(service, shop):
    work(shop, whole=False)
    (forgotten,) = items(service, source="forgotten")
    assert forgotten["followed"] is False and f"commits to {WRITER}" in forgotten["why"]
    Session(shop).edit(JOB)
    assert items(service, source="forgotten")[0]["followed"] is True


def test_a_reply_that_did_not_arrive_or_fell_in_a_pause_is_not_kept(service, shop):
    agent = Session(shop)
    agent.prompt("go on")
    assert agent.read(WRITER, delivered=False) and replies(service) == []
    service.pause_capture(repo_root=shop)
    assert agent.read(WRITER) and replies(service) == []


def test_a_muted_partner_is_not_named_on_that_file_again_until_that_is_undone(service, shop, cli):
    def told(name):
        agent = Session(shop, name)
        agent.prompt("go on")
        text = (shop / WRITER).read_text().replace("'amount'", f"'{name}', 'amount'")
        return agent.read(WRITER) + agent.edit(WRITER, text) + agent.stop()

    assert JOB in told("one")
    (partner,) = (one for one in items(service, source="partner") if JOB in one["text"])
    assert partner["commits"][0]["subject"] == "Add gift_wrap to the report"
    assert partner["id"] in cli("session", "show").stdout
    assert f"not said again on {WRITER}" in cli("forget", partner["id"]).stdout
    assert JOB not in told("two")
    assert WRITER in Session(shop, "elsewhere").read(JOB)
    assert JOB in json.dumps(service.impact([WRITER], repo_root=shop))
    # The mute outlives the session that it was set in.
    service.erase_captured(session_id="one", confirmed=True)
    (mute,) = service.get_project(repo_root=shop)["private"]["mutes"]
    assert cli("undo", mute["id"]).exit_code == 0
    assert JOB in told("three")


@pytest.mark.parametrize("source", ["memory", "handoff", "precedent", "note", "exchange", "rule"])
def test_each_kind_can_be_muted_and_nothing_else_goes_with_it(service, shop, source):
    service.remember(NOTE, repo_root=shop, files=[WRITER], importance=0)
    crowd_out_of_the_brief(service, shop)
    earlier, asked = (
        Session(shop, "before"),
        "Why do wombat invoices skip the numbat tariff rebate?",
    )
    earlier.turn("From now on, never run npm install.", "Fine.")
    earlier.turn(asked, "Wombat invoices skip the numbat tariff rebate by law.", "shop/cart.py")

    def session(name):
        agent = Session(shop, name)
        agent.start()
        agent.prompt({"exchange": asked, "note": "go on"}.get(source, TASK))
        agent.read(WRITER)
        agent.said("PostToolUse", tool_name="Bash", tool_input={"command": "npm install left"})
        found = items(service, name)
        return found, {one["text"].split("] ")[-1] for one in found}

    found, before = session("one")
    muted = next(one for one in found if one["source"] == source)

    service.mute_advice(muted["id"])
    assert next(one for one in items(service) if one["id"] == muted["id"])["muted"]
    service.erase_captured(session_id="one", confirmed=True)
    assert before - session("two")[1] == {muted["text"].split("] ")[-1]}


def test_a_muted_handoff_does_not_silence_the_work_that_follows_it(service, shop):
    written = service.start_session(repo_root=shop, agent="codex")["session_id"]
    service.end_session(written, summary="The ledger is half done.", open_threads=["Tell Support"])
    Session(shop).start()
    service.mute_advice(items(service, source="handoff")[0]["id"])
    assert Session(shop, "two").start() == ""
    assert service.get_project(repo_root=shop)["lines"][0]["muted"]
    Session(shop, "two").turn("Port the wombat totals", "The totals still fail.", "shop/cart.py")
    brief = Session(shop, "three").start()
    assert "wombat" in brief and "totals still fail" in brief
    assert "ledger" not in brief and "Support" not in brief
    assert not service.get_project(repo_root=shop)["lines"][0]["muted"]


def test_a_mute_holds_in_a_worktree_for_a_subagent_and_after_a_compaction(service, shop, tmp_path):
    Session(shop).read(WRITER)
    service.mute_advice(items(service, source="partner")[0]["id"])
    Repo(shop).git("worktree", "add", "-q", tmp_path / "tree")
    agent = Session(tmp_path / "tree", "two")
    said = [agent.read(WRITER, agent_id="helper"), agent.start("compact"), agent.read(WRITER)]
    assert JOB not in "".join(said)


def test_what_was_acted_on_stays_so_when_the_session_is_resumed_much_later(service, shop):
    (agent := Session(shop)).prompt("go on")
    agent.read(WRITER)
    agent.edit(JOB)
    shutil.rmtree(runs.folder())
    agent.read(JOB)
    agent.stop()
    assert items(service, source="partner")[0]["followed"] is True


def test_the_evidence_outlasts_the_worktree(service, shop, tmp_path):
    Repo(shop).git("worktree", "add", "-q", tmp_path / "tree")
    Session(shop, "before").prompt("go on")
    Session(tmp_path / "tree").read(WRITER)
    Repo(shop).git("worktree", "remove", tmp_path / "tree")
    assert items(service, source="partner")[0]["commits"]


def test_only_the_user_mutes_and_rules_are_dropped_instead(service, shop):
    Session(shop, "before").turn(RULE, "Fine.")
    Session(shop).start()
    (rules,) = items(service)
    with pytest.raises(ValidationError, match="cannot be muted"):
        service.mute_advice(rules["id"])
    with pytest.raises(NotFoundError):
        service.mute_advice("adv_99")
    agent = MemoryService(service._ctx.acting_as(AGENT))
    with pytest.raises(ScopeError):
        agent.mute_advice(rules["id"])
    with pytest.raises(NotFoundError):
        agent.get_session("one")


@pytest.mark.parametrize("how", ["here", "over http", "on another device", "with its workspace"])
def test_an_erased_memory_leaves_the_record_and_the_disk(service, shop, home, tmp_path, how):
    note = service.remember(NOTE, repo_root=shop, files=[WRITER])["id"]
    work(shop)
    assert "quokka" in items(service, source="memory")[0]["text"]
    if how == "here":
        service.secure_erase(note, confirmed=True)
    elif how == "with its workspace":
        Path(service.delete_workspace("default", confirmed=True)["backup"]).unlink()
        service._ctx.db.scrub()
    elif how == "over http":
        with running(service) as server:
            assert server.call("secure_erase", memory_id=note, confirmed=True).is_success
    else:
        key = service.sync_init(str(tmp_path / "sync"), workspace="default")["key"]
        with MemoryService.create(tmp_path / "laptop.db") as other:
            other.sync_join(str(tmp_path / "sync"), key)
            other.secure_erase(note, confirmed=True)
        service.sync()
    assert holding(home, "quokka") == []
    assert items(service, source="memory")[0]["text"] == ""
    assert items(service, source="precedent")[0]["text"]


def test_a_commit_that_is_erased_on_another_device_leaves_the_record(service, shop, home, tmp_path):
    reason = "The quokka auditors need a refund column in the report, because totals hid refunds."
    Repo(shop).commit({WRITER: "x = 1\n"}, message=f"Add a refund column to the report\n\n{reason}")
    service.learn(repo_root=shop)
    Session(shop).prompt("Why do the quokka auditors need a refund column in the report totals?")
    (told,) = (one for one in items(service) if "quokka" in one["text"])
    key = service.sync_init(str(tmp_path / "sync"), workspace="default")["key"]
    with MemoryService.create(tmp_path / "laptop.db") as other:
        other.sync_join(str(tmp_path / "sync"), key)
        other.learn(repo_root=shop)
        found = other.recall("quokka auditors", repo_root=shop)["memories"][0]
        other.secure_erase(found["id"], repo="reports", confirmed=True)
    service.sync()
    assert not [one for one in holding(home, "hid refunds") if "capture" in str(one)]
    assert next(one for one in items(service) if one["id"] == told["id"])["text"] == ""


def test_an_erased_session_leaves_what_later_ones_were_told_of_it(service, shop, home):
    earlier = Session(shop, "before")
    earlier.turn("From now on, never touch the quokka tables.", "Fine.")
    earlier.turn("Port the quokka ledger", "The quokka migration still fails.", "shop/cart.py")
    work(shop)
    assert sum("quokka" in one["text"] for one in items(service)) == 2
    service.erase_captured(session_id="before", confirmed=True)
    assert holding(home, "quokka") == []
    with pytest.raises(NotFoundError):
        service.get_session("before")


def test_a_session_that_was_broken_off_and_erased_does_not_come_back(service, shop):
    (agent := Session(shop)).prompt(TASK)
    agent.edit(JOB)
    (record,) = service.get_session("one")["session"]["records"]
    service.secure_erase(record["session_id"], confirmed=True)
    service.erase_captured(session_id="one", confirmed=True)
    assert Session(shop, "next").start() == ""
    assert service.browse_sessions()["total"] == 0


def test_an_erased_handoff_leaves_the_record(service, shop):
    written = service.start_session(repo_root=shop, agent="codex")["session_id"]
    service.end_session(written, summary="The quokka ledger is half done.")
    work(shop)
    assert "quokka" in items(service, source="handoff")[0]["text"]
    service.secure_erase(written, confirmed=True)
    assert items(service, source="handoff")[0]["text"] == ""


def test_a_private_word_in_a_path_is_not_kept(service, shop, home):
    agent = Session(shop)
    agent.prompt("Look at <private>nightly</private> things")
    assert "nightly" in agent.read(WRITER)
    assert "nightly" not in json.dumps(service.get_session("one")["turns"])
    # A mute of what is left of that path would never hold.
    assert not items(service, source="partner")[0]["mutable"]


def test_it_expires_with_the_turns(service, shop, later):
    work(shop)
    work(shop, "kept")
    service.promote_captured(service.get_session("kept")["turns"][-1]["id"])
    later(91)
    (kept,) = service.get_session("kept")["turns"]
    assert (kept["prompt"], kept["replies"], kept["replies_known"]) == (TASK, [], False)
    assert [one["captured"] for one in service.browse_sessions()["sessions"]] == [True, False]
    Session(shop, "later").start()
    assert projects.file(service._ctx).value("SELECT COUNT(DISTINCT session) FROM replies") == 1


def test_over_http_only_the_users_own_browser_gets_it(service, shop):
    Session(shop, "before").turn("From now on, never touch the quokka tables.", "Fine.")
    work(shop)
    teammate = service.create_token("dana", role="owner")["token"]
    calls = {
        "get_session": {"session_id": "one"},
        "browse_sessions": {},
        "get_project": {"repo": "reports"},
        "list_rules": {"repo": "reports"},
    }
    with running(service) as server:

        def showing(token, **headers):
            server.headers.update(headers)
            return [n for n, a in calls.items() if "quokka" in server.call(n, token, **a).text]

        assert showing(LOCAL) == list(calls)
        assert showing(TOKEN) == showing(teammate) == []
        assert server.call("store_revision", TOKEN).json()["captured"] == ""
        # Programs come by this way, and the browser does not.
        asked = {"name": "recall", "arguments": {"query": "quokka tables", "repo": "reports"}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": asked}
        accept = {
            "Authorization": f"Bearer {LOCAL}",
            "Accept": "application/json, text/event-stream",
        }
        answer = server.post("/mcp", json=message, headers=accept).text
        assert '"result"' in answer and "never touch" not in answer
        assert "never touch" in server.call("recall", LOCAL, **asked["arguments"]).text
        assert showing(LOCAL, **{"X-Forwarded-For": "192.0.2.7"}) == []
