import json
import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from forelore import adapters
from forelore.adapters.adapter import Launch
from forelore.admin.connections import hook_command, server_launch
from forelore.admin.wiring import jsonc
from forelore.admin.wiring.connection import Connection
from forelore.mcp import profiles
from forelore.settings import Settings

THEIRS = """\
{
\t// Mine.
\t"version": 1,
\t"mcpServers": {"other": {"command": "x", "env": {"KEY": "theirs-alone"}}},
\t"hooks": {
\t\t"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], /* loud */
\t},
}
"""
THEIR_TOML = '# Mine.\nmodel = "big"\n\n[mcp_servers.other]\ncommand = "x" # old\n\n[tui]\na = 1\n'


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if ".git" not in path.parts)
    return {path: path.read_bytes() for path in files if path.is_file()}


@pytest.mark.parametrize("host", adapters.CONNECTABLE)
@pytest.mark.parametrize("scope", ["--user", "--project"])
@pytest.mark.parametrize("saved", [None, "plain", "windows"])
def test_connecting_twice_and_disconnecting_leaves_every_byte(cli, repo, host, scope, saved):
    project = repo.root if scope == "--project" else None
    found = Connection(host, project)
    paths = {path for path in (found.servers.path, found.hooks.path) if path.suffix != ".js"}
    for path in paths if saved else ():
        text = THEIR_TOML if path.suffix == ".toml" else THEIRS
        path.parent.mkdir(parents=True, exist_ok=True)
        windows = "\ufeff" + text.replace("\n", "\r\n")
        path.write_bytes((windows if saved == "windows" else text).encode())
    before = contents(project or Path.home())

    shown = cli("connect", host, scope, "--yes", cwd=repo.root).output
    assert sys.executable in shown and "## Project memory" in shown
    found = Connection(host, project)
    assert found.host.launch_of(found.server).command[0] == sys.executable and found.hook_commands
    assert all(hook.event in found.hooks.before for hook in found.host.hooks)
    once = contents(project or Path.home())

    assert "connected already" in cli("connect", host, scope).output
    assert contents(project or Path.home()) == once
    assert "Disconnected" in cli("disconnect", host, scope, "--yes").output
    assert contents(project or Path.home()) == before


@pytest.mark.parametrize(
    "text", [b'{"hooks": {', b"[]", b'{"hooks": []}', b'{"hooks": {"Stop": 3}}', b"\xff\xfe{\0}\0"]
)
def test_a_file_that_cannot_be_used_is_left_alone_and_so_is_the_other(cli, text):
    path = Path.home() / ".claude/settings.json"
    path.parent.mkdir()
    path.write_bytes(text)
    result = cli("connect", "claude", "--yes")
    assert result.exit_code == 1 and f"{path} was left alone, because" in result.output
    assert contents(Path.home()) == {path: text}


def test_nothing_is_written_without_consent(cli):
    assert "Add --yes" in cli("connect", "gemini").output
    result = json.loads(cli("connect", "Gemini", "--dry-run", "--json").stdout)
    assert not result["written"] and '"timeout": 10000' in result["changes"][0]["diff"]
    assert contents(Path.home()) == {}


def test_a_moved_installation_is_repaired_and_the_users_additions_stay(cli, monkeypatch):
    with monkeypatch.context() as old:
        old.setattr(sys, "executable", "/old place/python")
        cli("connect", "codex", "--yes")
    config, hooks = Path.home() / ".codex/config.toml", Path.home() / ".codex/hooks.json"
    config.write_text(config.read_text() + 'MINE = "1"\n')
    theirs = {"type": "command", "command": "echo forelore hooked"}
    hooks.write_text(jsonc.put(hooks.read_text(), ["hooks", "Stop", 0, "hooks", 1], theirs))
    report = cli("doctor")
    assert report.exit_code == 1 and "which is gone" in report.output

    cli("connect", "codex", "--yes")
    server = tomllib.loads(config.read_text())["mcp_servers"]["forelore"]
    assert (server["command"], server["env"]["MINE"]) == (sys.executable, "1")
    assert "old place" not in hooks.read_text() and cli("doctor").exit_code == 0
    cli("connect", "codex", "--yes", "--no-hooks")
    assert json.loads(hooks.read_text()) == {"hooks": {"Stop": [{"hooks": [theirs]}]}}


def test_a_server_that_two_hosts_share_goes_with_the_last(cli, repo):
    for host in ("claude", "commandcode"):
        cli("connect", host, "--project", "--yes", cwd=repo.root)
    cli("disconnect", "claude", "--project", "--yes")
    assert Connection("commandcode", repo.root).server
    cli("disconnect", "commandcode", "--project", "--yes")
    assert contents(repo.root) == {}


@pytest.mark.skipif(os.name != "posix", reason="needs links and mode bits")
def test_a_users_link_is_kept_and_a_projects_is_not_followed_out(cli, repo, tmp_path):
    real = tmp_path / "dotfiles.json"
    real.write_text('{"a": 1}')
    real.chmod(0o640)
    (repo.root / ".mcp.json").symlink_to(real)
    assert "leads out" in cli("connect", "claude", "--project", "--yes", cwd=repo.root).output
    (Path.home() / ".claude.json").symlink_to(real)
    cli("connect", "claude", "--yes")
    assert "forelore" in real.read_text() and real.stat().st_mode & 0o777 == 0o640


def test_the_registered_hook_needs_no_path_and_ignores_the_projects_modules(cli, repo, monkeypatch):
    monkeypatch.setenv("FORELORE_HOME", str(Path.home() / "my memory's"))
    repo.commit({"json.py": "raise SystemExit(2)", "forelore.py": "raise SystemExit(2)"})
    cli("remember", "Deploys happen on Tuesdays.", cwd=repo.root)
    cli("connect", "claude", "--yes")
    (group,) = Connection("claude", None).hooks.get(list, "hooks", "SessionStart")
    done = subprocess.run(
        group["hooks"][0]["command"],
        shell=True,
        cwd=repo.root,
        env={"PATH": str(Path(shutil.which("git")).parent), "FORELORE_HOOK_SECONDS": "60"},
        input=json.dumps({"hook_event_name": "SessionStart", "cwd": str(repo.root)}),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "Tuesdays" in done.stdout


def test_snippets_are_what_connect_writes(cli, service):
    for snippet in service.connection_snippets()["hosts"]:
        cli("connect", snippet["name"], "--yes", "--no-hooks")
        load = tomllib.loads if snippet["file"].endswith(".toml") else json.loads
        assert load(Path(snippet["file"]).read_text()) == load(snippet["snippet"])


@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.parametrize("own_home", [False, True])
def test_comments_around_our_table_stay(cli, monkeypatch, moved, own_home):
    if not own_home:
        monkeypatch.delenv("FORELORE_HOME")
    config = Path.home() / ".codex/config.toml"
    cli("connect", "codex", "--yes")
    theirs = (
        '# Off until spring:\n# [mcp_servers.old]\n\n# My search.\n[mcp_servers.b]\nurl = "x"\n'
    )
    config.write_text(config.read_text() + "\n" + theirs)
    if moved:
        monkeypatch.setenv("FORELORE_HOME", str(Path.home() / "elsewhere"))
        cli("connect", "codex", "--yes")
        assert (
            "elsewhere"
            in tomllib.loads(config.read_text())["mcp_servers"]["forelore"]["env"]["FORELORE_HOME"]
        )
    cli("disconnect", "codex", "--yes")
    assert config.read_text().split() == theirs.split()


@pytest.mark.parametrize(
    "ours",
    [
        '[mcp_servers]\nforelore = { command = "x" }\n',
        'mcp_servers.forelore.command = "x"\n',
        'mcp_servers = { other = { command = "y" } }\n',
        'motto = """\n[mcp_servers.other]\n"""\n',
        '[ mcp_servers."forelore" ]\ncommand = "x"\nargs = [\n  "a",\n]\n',
    ],
)
def test_our_table_is_found_however_it_is_spelled(cli, ours):
    config = Path.home() / ".codex/config.toml"
    config.parent.mkdir()
    config.write_text(f"mcp_optional_startup_grace_ms = 0\n{ours}# Mine.\n")
    cli("connect", "codex", "--yes")
    assert Connection("codex", None).server["command"] == sys.executable
    cli("disconnect", "codex", "--yes")
    text = config.read_text()
    assert "forelore" not in text and "# Mine." in text and "grace_ms = 0" in text


@pytest.mark.parametrize(
    ("host", "variable"),
    [("claude", "CLAUDE_CONFIG_DIR"), ("codex", "CODEX_HOME"), ("gemini", "GEMINI_CLI_HOME")],
)
def test_a_hosts_own_variable_moves_all_its_files(cli, monkeypatch, tmp_path, host, variable):
    monkeypatch.setenv(variable, str(tmp_path))
    cli("connect", host, "--yes")
    assert contents(Path.home()) == {} and len(contents(tmp_path)) == 2


def test_only_the_reading_tools_are_allowed_and_the_diff_shows_it(cli):
    shown = cli("connect", "claude", "--yes").output
    allowed = Connection("claude", None).hooks.get(list, "permissions", "allow")
    reading = [tool.name for tool in profiles.load("native").tools if tool.effect == "read"]
    assert allowed == [f"mcp__forelore__{name}" for name in reading]
    assert all(name in shown for name in allowed)


def saved(host, entry):
    found = Connection(host, None)
    found.servers.put([*found.host.servers_key, "forelore"], entry)
    found.save()


@pytest.mark.parametrize("host", adapters.CONNECTABLE)
def test_a_remote_server_is_kept_and_gets_only_hooks(cli, host):
    saved(host, entry := {"url": "http://127.0.0.1:9/mcp", "headers": {"A": "b"}})
    before = contents(Path.home())
    assert "remote server was kept" in cli("connect", host, "--yes").output
    assert Connection(host, None).server == entry and Connection(host, None).hook_commands
    cli("disconnect", host, "--yes")
    assert contents(Path.home()) == before


@pytest.mark.parametrize("host", adapters.CONNECTABLE)
@pytest.mark.parametrize("program", [["forelore"], ["uv", "run", "--with", "mcp", "forelore"]])
def test_the_options_of_a_handwritten_entry_stay(cli, host, program):
    options = ["--read-only", "--profile", "engram", "--root", "/work"]
    saved(host, adapters.load(host).server_entry(Launch([*program, "mcp", *options], {})))
    cli("connect", host, "--yes")
    command = adapters.load(host).launch_of(Connection(host, None).server).command
    assert command == [sys.executable, "-P", "-m", "forelore", "mcp", *options]


def test_options_that_cannot_be_carried_over_are_refused(cli):
    saved("claude", {"command": "sh", "args": ["-c", "forelore mcp --read-only"]})
    assert "inside a shell's line" in cli("connect", "claude", "--yes").output


def test_entries_say_where_the_store_is_but_hold_no_secret(cli, monkeypatch, tmp_path):
    monkeypatch.delenv("FORELORE_HOME")
    monkeypatch.setenv("XDG_DATA_HOME", data := str(tmp_path / "my data"))
    cli("remember", "Deploys happen on Tuesdays.")
    monkeypatch.setenv("FORELORE_DB", "postgresql://me:hunter2@127.0.0.1:9/db")
    monkeypatch.setenv("FORELORE_DB_KEY", "hunter2")
    found = Connection("codex", None)
    found.add(Settings(), hooks=True)
    assert found.server["env"] == {"XDG_DATA_HOME": data}
    assert not any("hunter2" in file.after for file in found.changes)
    bare = {name: os.environ[name] for name in ("HOME", "PATH", "FORELORE_HOOK_SECONDS")}
    event = b'{"hook_event_name": "SessionStart"}'
    (line,) = found.hook_commands
    assert b"Tuesdays" in subprocess.check_output(line, shell=True, env=bare, input=event)


def with_hook(event, line, matcher=None):
    path = Path.home() / ".claude/settings.json"
    path.parent.mkdir()
    group = {"hooks": [{"type": "command", "command": line, "timeout": 20}]}
    path.write_text(json.dumps({"hooks": {event: [group | (matcher or {})]}}))
    return lambda: Connection("claude", None).hooks.get(list, "hooks", event)


@pytest.mark.parametrize(
    "old", ["forelore hook claude", "'/old; place/python' -P -m forelore hook claude --home '/a b'"]
)
@pytest.mark.parametrize(
    ("line", "left"),
    [
        ("FORELORE_HOOK_SECONDS=8 {} 2>&1", None),
        ("{} || true", None),
        ("notify-send done; {}", "notify-send done"),
        ("a 'b; c' && {}\nd", "a 'b; c' && d"),
    ],
)
def test_what_the_user_made_of_a_hook_stays(cli, old, line, left):
    groups = with_hook("Stop", line.format(old))
    cli("connect", "claude", "--yes")
    call = shlex.join(hook_command("claude", server_launch(Settings())))
    handler = {"type": "command", "command": line.format(call), "timeout": 20}
    assert groups() == [{"hooks": [handler]}]
    assert "connected already" in cli("connect", "claude").output
    cli("disconnect", "claude", "--yes")
    assert groups() == ([{"hooks": [handler | {"command": left}]}] if left else [])


def test_a_wider_matcher_does_not_run_the_users_command_more_often(cli):
    groups = with_hook("PostToolUse", "make fmt; A=1 forelore hook claude", {"matcher": "Edit"})
    cli("connect", "claude", "--yes")
    theirs, ours = groups()
    assert (theirs["matcher"], theirs["hooks"][0]["command"]) == ("Edit", "make fmt")
    assert "Bash" in ours["matcher"] and ours["hooks"][0]["timeout"] == 20
    assert ours["hooks"][0]["command"].startswith(f"A=1 {sys.executable}")


@pytest.mark.parametrize(
    "line", ["if a; then forelore hook claude; fi", "sh -c 'say done; forelore hook claude'"]
)
def test_a_hook_inside_the_users_script_is_not_cut_out(cli, line):
    groups = with_hook("Stop", line)
    cli("connect", "claude", "--yes")
    assert "inside a script of your own" in cli("disconnect", "claude", "--yes").output
    assert [group["hooks"][0]["command"] for group in groups()] == [line]


def test_permissions_for_the_reading_tools_go_with_the_server(cli):
    (path := Path.home() / ".claude/settings.json").parent.mkdir()
    path.write_text('{"permissions": {"allow": ["Bash(ls)", "mcp__forelore__impact"]}}')
    cli("connect", "claude", "--yes")
    assert "mcp__forelore__impact" in cli("disconnect", "claude", "--yes").output
    assert json.loads(path.read_text()) == {"permissions": {"allow": ["Bash(ls)"]}}


def test_opencodes_entry_is_found_beside_a_newer_file(cli):
    cli("connect", "opencode", "--yes")
    (newer := Path.home() / ".config/opencode/opencode.jsonc").write_bytes(b'{"theme": "x"}')
    assert "connected already" in cli("connect", "opencode").output
    cli("disconnect", "opencode", "--yes")
    assert contents(Path.home()) == {newer: b'{"theme": "x"}'}


def test_a_file_of_only_comments_is_an_empty_one(cli):
    (path := Path.home() / ".claude.json").write_text("// Later.")
    cli("connect", "claude", "--yes")
    assert Connection("claude", None).server and path.read_text().startswith("// Later.\n{")
