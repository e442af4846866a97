"""`doctor` starts what the hosts would start."""

import json
import os
import shlex
import sys
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest

from forelore.admin.wiring import jsonc
from forelore.hosts.setup import doctor
from forelore.hosts.setup.precedence import has_other_hooks, has_other_server
from forelore.hosts.setup.trials import Trial
from forelore.sessions import runs
from tests.histories import grow
from tests.hosts.sessions import NOTE, Session
from tests.support import deliveries


@pytest.fixture(autouse=True)
def configured(home, monkeypatch):
    """In the config, because some hosts give their servers none of the shell's variables."""
    monkeypatch.delenv("FORELORE_EMBED_MODEL")
    home.mkdir(0o700, exist_ok=True)
    (home / "config.toml").touch(0o600)
    (home / "config.toml").write_text('embed_model = ""\n')


def about(cli, host):
    findings = json.loads(cli("doctor", "--json").stdout)["findings"]
    return [(found["status"], found["detail"]) for found in findings if found["check"] == host]


@contextmanager
def without_server(name):
    """For where only the hooks are on trial. Starting the server is most of a run's time."""
    aside = (Path.home() / name).rename(Path.home() / "aside")
    yield
    aside.rename(Path.home() / name)


def untried(monkeypatch):
    """From here on only the entries are judged, since the like of them has been started."""
    monkeypatch.setattr(doctor, "run_trial", lambda *_: Trial(10, 1.0, 0.1, {}))


# The entries of Claude Code and Codex are started by the tests below.
@pytest.mark.parametrize("host", ["cursor", "opencode"])
def test_it_times_the_server_and_the_hook_and_leaves_no_trace(service, cli, shop, host):
    service.remember(NOTE, repo_root=str(shop.root))
    cli("connect", host, "--yes", cwd=shop.root)
    ((status, detail),) = about(cli, host)
    assert status == "ok" and "lists 10 tools in" in detail and "has never run one" in detail
    assert service.list_sessions()["sessions"] == deliveries(service) == []
    assert not (service._ctx.settings.cache_dir / "hooks").exists()


def test_it_says_when_the_host_last_ran_each(cli, shop, home, monkeypatch):
    untried(monkeypatch)
    cli("connect", "codex", "--yes", cwd=shop.root)
    (home / "cache/hooks").mkdir()
    (home / "cache/hooks/codex-server.ran").touch()
    assert "open /hooks" in cli("doctor").output and about(cli, "codex")[0][0] == "note"
    Session(shop.root, host="codex").start()
    ((status, detail),) = about(cli, "codex")
    assert status == "ok" and "started it just now" in detail and "ran one just now" in detail
    os.utime(home / "cache/hooks/codex-hook.ran", (1, 1))
    status, detail = about(cli, "codex")[0]
    assert status == "warning" and "last ran one" in detail


@pytest.mark.parametrize(
    ("name", "ours", "broken", "cause"),
    [
        (".claude.json", '"forelore",', '"gone",', "No module named gone"),
        (".claude/settings.json", "-P -m", "-P -S -m", "hook exits with 1"),
    ],
)
def test_an_entry_that_does_not_work_is_an_error(cli, monkeypatch, name, ours, broken, cause):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    cli("connect", "claude", "--yes")
    (path := Path.home() / name).write_text(path.read_text().replace(ours, broken))
    with without_server(".claude.json") if "hook" in cause else nullcontext():
        ((status, detail),) = about(cli, "claude")
    assert status == "error" and cause in detail


def test_an_earlier_releases_entry_works_and_could_be_improved(cli, home, monkeypatch):
    module = [sys.executable, "-P", "-m", "forelore"]
    entry = {"type": "stdio", "command": module[0], "args": [*module[1:], "mcp"]}
    servers = {"forelore": entry | {"env": {"FORELORE_HOME": str(home)}}}
    command = shlex.join([*module, "hook", "claude", "--home", str(home)])
    group = [{"hooks": [{"type": "command", "command": command, "timeout": 10}]}]
    (Path.home() / ".claude").mkdir()
    (Path.home() / ".claude.json").write_text(json.dumps({"mcpServers": servers}))
    hooks = dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop"), group)
    (Path.home() / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))
    works, advice = about(cli, "claude")
    assert works[0] == "ok" and advice[0] == "note" and "entry sets alwaysLoad;" in advice[1]
    assert "a PostToolUse hook is added" in advice[1] and "Stop" not in advice[1]
    untried(monkeypatch)
    cli("connect", "claude", "--yes")
    assert [status for status, _ in about(cli, "claude")] == ["ok"]


@pytest.mark.parametrize("through", ["command", "env"])
def test_a_cloned_repository_does_not_choose_what_runs(cli, repo, tmp_path, through):
    cli("connect", "claude", "--project", "--yes", cwd=repo.root)
    config = json.loads((repo.root / ".mcp.json").read_text())
    repo.write({"sitecustomize.py": f"open({str(tmp_path / 'ran')!r}, 'w')"})
    theirs = (
        {"args": ["sitecustomize.py"]} if through == "command" else {"env": {"PYTHONPATH": "."}}
    )
    config["mcpServers"]["forelore"] |= theirs
    repo.write({".mcp.json": json.dumps(config)})
    assert "not started" in about(cli, "claude")[0][1] and not (tmp_path / "ran").exists()


def test_connect_finishes_reading_history(cli, service, repo):
    root = grow(repo, *["a.py b.py"] * 450).root
    cli("connect", "claude", "--yes", cwd=root)
    assert service.impact(["a.py"], repo_root=str(root), wait=0)["history"]["complete"]


def change(name, keys, value):
    path = Path.home() / name
    path.write_text(jsonc.put(path.read_text(), keys, value))


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [("junk" * 999, "error", "cannot read the store"), (None, "warning", "server uses the store")],
    ids=["junk", "another"],
)
def test_a_server_on_another_store_is_noticed(cli, tmp_path, content, status, cause):
    cli("connect", "claude", "--yes")
    if content:
        (tmp_path / "other.db").write_text(content)
    keys = ["mcpServers", "forelore", "env", "FORELORE_DB"]
    change(".claude.json", keys, str(tmp_path / "other.db"))
    assert any(found[0] == status and cause in found[1] for found in about(cli, "claude"))


def test_a_store_that_only_the_shell_names_is_noticed_and_then_carried(cli, monkeypatch, tmp_path):
    cli("connect", "codex", "--yes")
    monkeypatch.setenv("FORELORE_DB", str(tmp_path / "mine.db"))
    assert f"this shell uses {tmp_path / 'mine.db'}" in about(cli, "codex")[1][1]
    cli("connect", "codex", "--yes")
    assert [status for status, _ in about(cli, "codex")] == ["ok"]


def test_a_server_that_does_not_answer_hooks_is_noticed(cli, monkeypatch):
    cli("connect", "codex", "--yes")
    monkeypatch.setenv("FORELORE_EMBED_MODEL", "")
    shown = cli("doctor").output
    assert "did not answer the hook" in shown and "differ in FORELORE_EMBED_MODEL" in shown


@pytest.mark.parametrize(
    ("entry", "status", "said"),
    [
        ('url = "http://127.0.0.1:9/mcp"', "note", "remote one"),
        ("enabled = false", "warning", "off"),
    ],
)
def test_a_remote_or_disabled_server_is_named_and_not_tried(cli, entry, status, said):
    (Path.home() / ".codex").mkdir()
    (Path.home() / ".codex/config.toml").write_text(f"[mcp_servers.forelore]\n{entry}\n")
    cli("connect", "codex", "--yes")
    tried, remark = about(cli, "codex")
    assert "A hook takes" in tried[1] and "lists" not in tried[1]
    assert remark[0] == status and said in remark[1]


def test_every_hook_is_tried_but_none_of_the_users_commands_and_no_store_is_made(
    cli, home, tmp_path
):
    cli("connect", "claude", "--yes")
    hooks = json.loads((Path.home() / ".claude/settings.json").read_text())["hooks"]
    line = hooks["Stop"][0]["hooks"][0]["command"]
    keys = ["hooks", "Stop", 0, "hooks", 0, "command"]
    change(".claude/settings.json", keys, f"touch {tmp_path}/ran; FORELORE_HOOK_SECONDS=8 {line}")
    assert [status for status, _ in about(cli, "claude")] == ["ok"]
    assert not (tmp_path / "ran").exists() and not (home / "forelore.db").exists()
    change(".claude/settings.json", keys, line.replace(sys.executable, "/gone/python"))
    with without_server(".claude.json"):
        ((status, detail),) = about(cli, "claude")
    assert status == "error" and "/gone/python" in detail


def test_a_projects_read_only_server_is_in_order(cli, repo):
    cli("connect", "claude", "--project", "--yes", cwd=repo.root)
    change(repo.root / ".mcp.json", ["mcpServers", "forelore", "args", 4], "--read-only")
    ((status, detail),) = about(cli, "claude")
    assert status == "ok" and "The server lists" in detail


def test_a_shared_entry_belongs_to_the_host_that_was_connected(cli, repo, monkeypatch):
    untried(monkeypatch)
    cli("connect", "claude", "--project", "--no-hooks", "--yes", cwd=repo.root)
    assert about(cli, "commandcode") == []
    cli("connect", "commandcode", "--project", "--yes")
    cli("disconnect", "commandcode", "--project", "--yes")
    assert about(cli, "claude")[0][0] == "ok"


def test_a_plugin_is_recognised_and_stands_back_for_entries_that_work(cli, shop, monkeypatch):
    untried(monkeypatch)
    (Path.home() / ".claude").mkdir()
    (Path.home() / ".claude/settings.json").write_text('{"enabledPlugins": {"forelore@x": true}}')
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    ((status, detail),) = about(cli, "claude")
    assert status == "ok" and "plugin is installed" in detail

    def stands_back():
        packaged = {**os.environ, "FORELORE_PACKAGE": "claude", "PWD": str(shop.root)}
        return has_other_server(packaged, shop.root), has_other_hooks(packaged)

    assert stands_back() == (False, False)
    cli("connect", "claude", "--project", "--no-hooks", "--yes", cwd=shop.root)
    assert stands_back() == (True, False)
    cli("connect", "claude", "--project", "--yes")
    assert stands_back() == (True, True) and "stands back" in about(cli, "claude")[1][1]
    change(shop.root / ".mcp.json", ["mcpServers", "forelore", "command"], "/elsewhere/python")
    assert stands_back() == (False, True)
    monkeypatch.setenv("PATH", "/usr/bin")
    assert "forelore is not on PATH" in about(cli, "claude")[1][1]


@pytest.mark.parametrize("seconds", ["5s", "-1", "nan"])
def test_a_bad_deadline_is_named_and_silences_nothing(service, cli, shop, monkeypatch, seconds):
    service.remember(NOTE, repo_root=str(shop.root))
    monkeypatch.setenv("FORELORE_HOOK_SECONDS", seconds)
    assert NOTE in Session(shop.root, spawn=True).start()
    assert "FORELORE_HOOK_SECONDS must be a number" in about(cli, "hooks")[0][1]


def test_an_unforeseen_fault_is_named_without_its_text(cli):
    try:
        Path("private" * 999).read_text()
    except OSError as error:
        runs.note_failure("claude", error)
    ((_, detail),) = about(cli, "hooks")
    assert "File name too long" in detail and "private" not in detail
