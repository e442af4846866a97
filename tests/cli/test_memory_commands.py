import json
import re

import pytest

from tests.support import run_cli


def id_in(result):
    assert result.exit_code == 0, result.output
    return re.findall(r"(?:mem|ses)_\w{26}", result.output)[0]


def test_a_fact_is_recalled_by_meaning_from_another_process(model, service):
    text = "We moved the task queue from Celery to Dramatiq because retries kept vanishing."
    service.remember(text, workspace="shop", repo="worker")
    done = run_cli(
        "recall", "why was our job queue changed?", "-w", "shop", "-r", "worker", "--json"
    )
    found = json.loads(done.stdout)
    assert (text in found["context"], found["degraded_mode"]) == (True, False)


def test_a_day_of_upkeep(cli, repo, tmp_path):
    repo.touch("src/a.py")
    old = id_in(cli("remember", "The pool size is 8.", "--file", "a.py", cwd=repo.root / "src"))
    assert "src/a.py" in cli("inspect", old).output
    new = id_in(cli("correct", old, "The pool is sized by the CPU count."))
    assert "size is 8" not in cli("recall", "pool size is 8").output
    assert re.search(r"(?s)CPU count.*Before.*size is 8.*corrected", cli("why", "pool").output)
    assert re.search(r"(?s)size is 8.*CPU count", cli("timeline", new).output)
    other = id_in(cli("remember", "--force is never safe here"))
    steps = [
        (("pin", new), "Pinned"),
        (("edit", new, "--title", "Pool"), "Updated title"),
        (("link", new, other), "Linked"),
        (("list", "--pinned"), "[pinned]"),
        (("forget", other), "Retired"),
        (("undo", other), "Restored"),
        (("promote", other), "workspace scope"),
        (("event", "deploy", "Version 2"), "Logged"),
        (("event",), "deploy: Version 2"),
        (("workspace", "map", "team"), "shop uses the workspace 'team'"),
        (("workspace", "move", new, "--to", "team"), "Would move 2"),
        (("workspace", "merge", "default", "team", "--yes"), "2 memories"),
        (("workspace", "rename", "team", "crew"), "crew"),
        (("workspace", "repos"), "shop  in crew"),
        (("consolidate",), "Nothing to consolidate"),
        (("backup",), ".db"),
        (("export", tmp_path / "all.jsonl"), "4 memories"),
        (("erase", new, "--yes"), "Also erased from"),
        (("restore", tmp_path / "all.jsonl"), "Left out 1"),
        (("stats",), "1 live"),
        (("audit",), "secure_erase"),
        (("receipts", "list"), "secure_erase"),
        (("receipts", "verify"), "all intact"),
        (("token", "create", "ci", "-w", "crew"), "flt_"),
        (("sync", "init", tmp_path / "shared"), "key: "),
        (("sync",), "received 0 changes, sent 0"),
        (("sync", "status"), "0 changes to send"),
        (("workspace", "delete", "crew", "--yes"), "Deleted"),
    ]
    for command, expected in steps:
        result = cli(*command)
        assert (result.exit_code, expected in result.output) == (0, True), (command, result.output)
    assert repo.git("status", "--porcelain") == ""


def test_review_is_a_dry_run_until_applied(cli):
    cli("remember", "A forum says so.", "--source", "web")
    assert "1 pending" in cli("review", "list").output
    assert "Would approve 1" in cli("review", "approve", "--all").output
    assert "review" in cli("recall", "forum").output
    cli("review", "approve", "--all", "--apply")
    assert "says so" in cli("recall", "forum").output


def test_a_conflict_names_the_command_that_settles_it(cli):
    cli("remember", "Priya owns the payments module.")
    result = cli("remember", "Tomas owns the payments module.")
    assert f"forelore conflicts {id_in(result)} --keep" in result.output
    assert "Priya" in cli("conflicts").output
    assert "is now history" in cli("conflicts", id_in(result), "--keep", "this").output


def test_a_handoff_is_shown_at_the_next_start(cli):
    cli(
        "session",
        "end",
        id_in(cli("session", "start")),
        "--summary",
        "Half done.",
        "--open",
        "Tests",
    )
    assert "Open: Tests" in cli("session", "start", "--agent", "other").output


@pytest.mark.parametrize(
    "text",
    ['["One.", {"content": "Two."}]', '\ufeffOne.\r\n\r\n{"content": "Two."}\r\n', "One.\rTwo."],
)
def test_many_facts_come_as_a_list_or_as_lines(cli, text):
    assert json.loads(cli("remember-many", "--json", stdin=text.encode()).output)["ops"] == {
        "add": 2
    }


def test_stored_text_cannot_drive_the_terminal(cli):
    note = id_in(cli("remember", "Clear \x1b]0;title\x07 the screen"))
    assert (
        "\x1b"
        not in cli("list").output + cli("inspect", note).output + cli("recall", "screen").output
    )


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (("remember", " "), "content is empty"),
        (("remember", "A note.", "--scope", "user"), "one of: session"),
        (("remember", "A note.", "--file", "a.py"), "not in a git repository"),
        (("impact", "a.py"), "not in a git repository"),
        (("erase", "mem_none"), "no memory"),
        (("restore", "absent.db", "--yes"), "no backup"),
        (("sync",), "Nothing is shared"),
    ],
)
def test_bad_input_is_one_line(cli, command, cause):
    result = cli(*command)
    assert (result.exit_code, cause in result.stderr, result.stderr.count("\n")) == (1, True, 1)


def test_a_corrupt_store_is_one_line_and_is_left_as_it_is(service, home):
    service.remember("Use uv.")
    service.close()
    path = home / "forelore.db"
    damaged = path.read_bytes()[:100] + b"\xff" * (path.stat().st_size - 100)
    path.write_bytes(damaged)
    done = run_cli("remember", "Use pip.")
    assert (done.returncode, "is corrupt" in done.stderr, done.stderr.count("\n")) == (1, True, 1)
    assert path.read_bytes() == damaged


@pytest.mark.parametrize("text", ["- run tests first", "-f is never safe", "--force with care"])
def test_a_note_may_start_with_a_dash(cli, service, text):
    note = id_in(cli("remember", text, "--title", "- a title"))
    memory = service.get_memory(id_in(cli("correct", note, f"{text}, always")))
    assert (memory["content"], memory["title"]) == (f"{text}, always", "- a title")


def test_an_export_goes_to_standard_output_without_a_path(cli, tmp_path):
    cli("remember", "发票在这里。")
    (tmp_path / "all.jsonl").write_bytes(cli("export").stdout_bytes)
    assert "updated nothing" in cli("restore", tmp_path / "all.jsonl").output
