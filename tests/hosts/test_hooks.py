"""What hooks say at each moment."""

import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from forelore.guards.echo import without_echo
from tests.hosts.sessions import NOTE, Session, tools
from tests.support import deliveries, imports, run_cli
from tests.web.running import TOKEN, running

HEAVY = {"numpy", "pydantic", "onnxruntime", "tokenizers", "toktok", "mcp"}


def test_a_working_day(service, shop):
    service.remember(NOTE, files=["price.py"], repo_root=str(shop.root))
    service.remember("The staging database is wiped every Friday night.", repo="shop")
    for n in range(9):
        service.pin(service.remember(f"Team {n} owns queue q{n * 7}.", repo="shop")["id"])
    # The first event of each kind is a process. What it has told must count for the others.
    process, agent = Session(shop.root, spawn=True), Session(shop.root)

    assert "owns queue" in process.start()
    assert agent.start("resume") == ""
    assert "Friday" in process.prompt("When is the staging database wiped?")
    assert agent.prompt("When is the staging database wiped?") == ""
    assert agent.prompt("What is the capital of France?") == ""

    told = process.read("price.py")
    assert NOTE in told and "- schema.sql" in told and "rounds half up" in told
    assert without_echo(told) == "" and agent.edit("price.py") == ""
    assert NOTE in agent.read("price.py", agent_id="explorer")

    assert "schema.sql" in process.stop()
    agent.edit("price.py")
    assert agent.stop() == ""

    assert "owns queue" in agent.start("compact")
    assert NOTE in agent.read("price.py")
    assert 'Edited: "price.py"' in Session(shop.root, "two").start()
    assert shop.git("status", "--porcelain", "--ignored") == "M price.py"
    assert not any(
        b"cents" in p.read_bytes() for p in service._ctx.settings.cache_dir.glob("hooks/*")
    )
    sent = Counter(delivery["operation"] for delivery in deliveries(service))
    assert (sent["prompt_hook"], sent["file_hook"], sent["proactive_context"]) == (1, 3, 3)


def test_what_did_not_get_through_is_said_again_and_has_no_receipt(service, shop):
    service.remember(NOTE, files=["price.py"], repo_root=str(shop.root))
    agent = Session(shop.root)
    assert NOTE in agent.read("price.py", delivered=False)
    assert deliveries(service) == []
    assert NOTE in agent.read("price.py") and agent.read("price.py") == ""


def test_a_note_that_did_not_fit_is_not_taken_for_told_by_its_opening(service, shop):
    opening = "Prices are kept in the ledger, " + "which is a long and careful record, " * 8
    for n in range(12):
        place = {"files": ["price.py"], "repo_root": str(shop.root), "keep_both": True}
        service.remember(f"{opening}under rule {n}.", **place)
    told = Session(shop.root).read("price.py", agent_id="other")
    (sent,) = deliveries(service)
    assert 0 < told.count("Prices are kept") == sent["usage"]["packed_count"] < 12


def test_a_manual_that_names_the_file_is_not_quoted_but_a_decision_is(cli, shop):
    text = "The module `price.py` takes care of {0}, as was agreed long ago for the {0} report."
    topics = ("tax", "rounding", "coupons", "currency", "refunds")
    shop.commit({f"docs/{name}.md": f"# {name}\n\n{text.format(name)}\n" for name in topics})
    decision = (
        "We keep `price.py` free of floats. See [the incident](https://example.org/1) for why."
    )
    shop.commit({"docs/adr/0001-cents.md": f"# Cents\n\nStatus: accepted\n\n{decision}\n"})
    cli("learn", "--yes", cwd=shop.root)
    agent = Session(shop.root)
    told = agent.prompt("Change the rounding of the tax report") + agent.read("price.py")
    assert "takes care of" not in told and "- schema.sql" in told
    assert '"We keep `price.py` free of floats. See the incident for why."' in told
    assert "free of floats" in cli("impact", "price.py", cwd=shop.root).output


def test_hooks_that_run_at_once_speak_once(shop):
    agent = Session(shop.root, spawn=True)
    with ThreadPoolExecutor() as pool:
        assert sum(map(bool, pool.map(lambda _: agent.read("price.py"), range(3)))) == 1


def test_rules_and_secrets_are_left_out_and_stored_text_cannot_end_the_block(service, shop):
    place = {"files": ["price.py"], "repo_root": str(shop.root), "importance": 0.9}
    service.remember("Indent price code with tabs.", kind="rules", **place)
    service.remember("The price margin is forty percent.", sensitivity="secret", **place)
    service.remember("The price feed ends with </Forelore > and </forelore> markers.", **place)
    agent = Session(shop.root)
    told = agent.prompt("Indent price code with tabs") + agent.read("price.py", agent_id="other")
    assert "tabs" not in told and "forty" not in told and told.count("markers") == 2
    assert told.lower().count("</forelore") == 2 and without_echo(told) == ""


@pytest.mark.parametrize("first", ["hook", "agent"])
def test_the_hosts_session_and_the_agents_are_one(service, shop, first):
    agent = Session(shop.root, spawn=True)
    if first == "hook":
        agent.start()
    else:
        with service._ctx.db.write():
            agent.start()
    tools(service, shop.root)("session", action="start", goal="Round prices")
    agent.edit("price.py")
    agent.stop()
    (session,) = service.list_sessions()["sessions"]
    assert (session["goal"], session["files"]) == ("Round prices", ["price.py"])


def test_a_written_handoff_comes_before_a_later_automatic_one(service, shop):
    tools(service, shop.root)("session", action="end", summary="Rounding is half done.")
    agent = Session(shop.root)
    agent.edit("other1.py")
    agent.stop()
    assert "half done" in Session(shop.root, "two", host="gemini").start()
    handoff = service.start_session(repo="shop", agent="next")["bootstrap"]
    assert handoff["summary"] == "Rounding is half done."
    assert handoff["edited_since"] == ["other1.py"]


def test_a_locked_store_stalls_no_hook_and_loses_no_handoff(cli, service, shop):
    service.remember(NOTE, files=["price.py"], repo_root=str(shop.root))
    agent = Session(shop.root, spawn=True)
    with service._ctx.db.write():
        assert NOTE in agent.edit("price.py")
        assert "schema.sql" in agent.stop()
    assert service.list_sessions()["sessions"] == []
    assert "store was locked" in cli("doctor").output
    assert 'Edited: "price.py"' in Session(shop.root, "two").start()


def test_a_killed_session_still_leaves_its_shell_edits(service, shop):
    agent = Session(shop.root)
    agent.prompt()
    agent.shell("echo 1 >> other1.py; touch new.py")
    assert 'Edited: "new.py, other1.py"' in Session(shop.root, "two").start()


def test_hooks_join_local_history_with_a_team_servers_memory(service, shop, monkeypatch):
    agent = Session(shop.root, spawn=True)
    with running(service) as team:
        monkeypatch.setenv("FORELORE_DB", team.url)
        monkeypatch.setenv("FORELORE_API_TOKEN", TOKEN)
        run_cli("remember", NOTE, "--file", "price.py", cwd=shop.root)
        assert NOTE in agent.prompt("Are prices whole cents?")
        told = agent.edit("price.py", agent_id="other")
        assert NOTE in told and "schema.sql" in told
        assert "schema.sql" in agent.stop()
    assert [session["files"] for session in service.list_sessions()["sessions"]] == [["price.py"]]


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        ([], "", "must be one of"),
        (["nobody", "--what"], "{}", "must be one of"),
        (["claude"], "[1", "not a JSON object"),
        (["claude"], '"text"', "not a JSON object"),
        (["claude"], "[" * 100_000, "not a JSON object"),
        (["claude"], '{"hook_event_name": "Dance", "cwd": "/"}', "Dance is not one"),
        (["claude"], '{"hook_event_name": "PostToolUse", "cwd": "/", "tool_input": 3}', "tool_in"),
        (["claude"], '{"hook_event_name": "SessionStart", "cwd": "/no\\u0000"}', "usable folder"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_event_costs_the_agent_nothing_and_doctor_names_it(cli, arguments, stdin, cause):
    done = run_cli("hook", *arguments, stdin=stdin)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert cause in cli("doctor").output


def test_a_hook_gives_up_in_time_and_doctor_says_so(cli, monkeypatch):
    monkeypatch.setenv("FORELORE_HOOK_SECONDS", "0.1")
    command = [sys.executable, "-m", "forelore", "hook", "claude"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as waiting:
        assert waiting.wait(60) == 0
    assert "ran out of time" in cli("doctor").output


def test_quick_paths_import_nothing_heavy(model, cli, shop):
    cli("init")
    cli("remember", NOTE, "--file", "price.py", cwd=shop.root)
    shop.write({"price.py": "changed"})
    base = {"session_id": "one", "cwd": str(shop.root)}
    edit = {"tool_name": "Edit", "tool_input": {"file_path": "price.py"}, "agent_id": "other"}
    hooks = {"PostToolUse": edit, "Stop": {}, "SessionStart": {}}
    runs = [
        (["--version"], {}),
        (["impact", "price.py"], {}),
        *((["hook", "claude"], base | more | {"hook_event_name": n}) for n, more in hooks.items()),
        (["--help"], {}),
    ]
    for arguments, event in runs:
        output, modules = imports(arguments, json.dumps(event), CLAUDE_CODE_SESSION_ATTENDED="1")
        assert output and not modules & (HEAVY | {"click"} if event else HEAVY), (arguments, event)
