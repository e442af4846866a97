"""`doctor` starts what the hosts would start."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from forelore.memory.receipts import deliveries
from tests.histories import grow
from tests.hosts.sessions import NOTE, Session


def about(cli, host):
    findings = json.loads(cli("doctor", "--json").stdout)["findings"]
    return [(found["status"], found["detail"]) for found in findings if found["check"] == host]


@pytest.mark.parametrize("host", ["claude", "cursor", "opencode"])
def test_it_times_the_server_and_the_hook_and_leaves_no_trace(service, cli, shop, host):
    service.remember(NOTE, repo_root=str(shop.root))
    cli("connect", host, "--yes", cwd=shop.root)
    ((status, detail),) = about(cli, host)
    assert status == "ok" and "lists 10 tools in" in detail and "has never run one" in detail
    assert service.list_sessions()["sessions"] == deliveries(service)["deliveries"] == []
    assert not (service.settings.cache_dir / "hooks").exists()


def test_it_says_when_the_host_last_ran_each(cli, shop, home):
    cli("connect", "codex", "--yes", cwd=shop.root)
    (home / "cache/hooks").mkdir()
    (home / "cache/hooks/codex-server.ran").touch()
    assert "open /hooks" in cli("doctor").output
    Session(shop.root, host="codex").start()
    ((status, detail),) = about(cli, "codex")
    assert status == "ok" and "started it just now" in detail and "ran one just now" in detail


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
    ((status, detail),) = about(cli, "claude")
    assert status == "error" and cause in detail


def test_an_earlier_releases_entry_works_and_could_be_improved(cli, home):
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
    assert works[0] == "ok" and advice[0] == "note" and "waits for the tools" in advice[1]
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
