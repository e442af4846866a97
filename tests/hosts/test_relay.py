"""Hooks and a running server, both as real processes."""

import json
import os
import signal
import stat
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from forelore.hosts import relay
from tests.hosts.sessions import NOTE, Session
from tests.knowledge.support import comes_true, view
from tests.support import imports, watched

pytestmark = pytest.mark.skipif(not relay.IS_POSSIBLE, reason="needs Unix sockets")
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "claude-code", "version": "1"},
}


class Server:
    def __init__(self, process, log):
        self.process, self.log, self.count = process, log, 0

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def ask(self, method, params):
        self.count += 1
        self.send(id=self.count, method=method, params=params)
        while (reply := json.loads(self.process.stdout.readline())).get("id") != self.count:
            pass
        return reply["result"]

    def call(self, tool, **arguments):
        return self.ask("tools/call", {"name": tool, "arguments": arguments})["content"][0]["text"]

    def leaves_nothing_at(self, ending):
        self.process.send_signal(ending)
        return self.process.wait(30) == 0 and self.sockets == []

    @property
    def modules(self):
        return set(self.log.read_text().split())

    @property
    def sockets(self):
        return list(Path(relay.folder(make=True)).glob(f"*-{self.process.pid}"))


@contextmanager
def serving(folder, *options, host=None, preloads=True, **variables):
    log = Path.home() / f"server-{time.time_ns()}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [*watched(log), "mcp", *options]
    if not preloads:
        late = "import forelore.hosts.server as server; server._AFTER_LISTING = 600"
        command[2] = command[2].replace("\nmain()", f"\n{late}\nmain()")
    command = [host, "-c", '"$@"; :', "host", *command] if host else command
    with subprocess.Popen(command, cwd=folder, env=os.environ | variables, **pipes) as process:
        server = Server(process, log)
        try:
            server.ask("initialize", HELLO)
            server.send(method="notifications/initialized")
            yield server
        finally:
            process.send_signal(signal.SIGCONT)


def read_price(shop, session="one"):
    """The hook's output, and whether it did the work itself."""
    call = {"tool_name": "Read", "tool_input": {"file_path": "price.py"}, "agent_id": "other"}
    event = {"hook_event_name": "PostToolUse", "session_id": session, "cwd": str(shop.root), **call}
    output, modules = imports(["hook", "claude"], json.dumps(event))
    return output, modules


@pytest.fixture(autouse=True)
def noted(service, shop):
    service.remember(NOTE, files=["price.py"], repo_root=str(shop.root))


def test_the_server_answers_as_the_hook_would_and_the_hook_imports_next_to_nothing(shop):
    cold, modules = read_price(shop)
    assert NOTE in cold and "apsw" in modules
    with serving(shop.root) as server:
        warm, modules = read_price(shop, "two")
        (socket,) = server.sockets
        assert [stat.S_IMODE(p.stat().st_mode) for p in (socket, socket.parent)] == [0o600, 0o700]
        assert read_price(shop, "two")[0] == ""
    assert warm == cold and not modules & {"apsw", "json", "pathlib", "re", "typing", "socket"}
    assert server.sockets == []


def test_the_server_indexes_the_checkout_from_the_first_hook_and_follows_it(shop, service):
    with serving(shop.root) as server:
        for number in range(2):
            shop.commit({"docs/long.md": f"Part {number} of a page too long for a hook.\n\n" * 999})
            read_price(shop)
            assert comes_true(lambda: view(service, shop, 0).is_complete)
        assert server.leaves_nothing_at(signal.SIGTERM)


def test_the_tools_are_listed_with_only_the_sdk_even_if_the_config_is_broken(shop, home):
    (home / "config.toml").write_text("db = ")
    with serving(shop.root, preloads=False) as server:
        assert len(server.ask("tools/list", {})["tools"]) == 10
        before = server.modules
        assert "config.toml" in server.call("recall_context", query="cents")
        assert read_price(shop)[0] == ""
    assert "mcp.server" in before and not before & {"apsw", "forelore.context", "numpy"}


def test_the_model_is_loaded_only_once_something_needs_it(model, shop):
    agent = Session(shop.root, spawn=True)
    with serving(shop.root) as server:
        server.ask("tools/list", {})
        assert NOTE in agent.start() and "schema.sql" in agent.edit("price.py")
        assert "schema.sql" in server.call("impact", files=["price.py"]) + agent.stop()
        assert "onnxruntime" not in server.modules
        agent.prompt("How is money represented here?")
        assert "onnxruntime" in server.modules


def test_a_server_that_would_answer_otherwise_is_not_used(shop, home, tmp_path, monkeypatch):
    with serving(shop.root) as server, serving(shop.root, "--read-only") as reader:
        assert server.sockets and not reader.sockets
        server.call("recall_context", query="cents")
        with monkeypatch.context() as patch:
            patch.setenv("FORELORE_DB", str(tmp_path / "other.db"))
            output, modules = read_price(shop)
        assert NOTE not in output and "apsw" in modules
        (home / "config.toml").touch(0o600)
        output, modules = read_price(shop, "two")
    assert NOTE in output and "apsw" in modules


@pytest.mark.parametrize("git", ["missing", "broken"])
def test_another_hosts_faulty_server_does_not_silence_a_hook(shop, tmp_path, capfd, git):
    if git == "broken":
        (tmp_path / "git").touch(0o700)
    with serving(shop.root, host="/bin/sh", PATH=str(tmp_path)):
        output, modules = read_price(shop)
    assert NOTE in output and "schema.sql" in output and "apsw" in modules
    assert "Traceback" not in capfd.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the usual folders are others")
def test_spelling_out_a_usual_folder_makes_no_other_identity(monkeypatch):
    monkeypatch.delenv("FORELORE_HOME")
    usual = relay.identity()
    monkeypatch.setenv("XDG_CONFIG_HOME", f"{Path.home()}/.config/")
    monkeypatch.setenv("XDG_DATA_HOME", "")
    assert relay.identity() == usual
    monkeypatch.setenv("XDG_DATA_HOME", f"{Path.home()}/data")
    assert relay.identity() != usual


def test_a_server_elsewhere_answers_for_the_hooks_folder_but_not_for_another_version(
    shop, monkeypatch
):
    with serving(Path.home()):
        monkeypatch.chdir(shop.root)
        output, modules = imports(["hook", "claude"], '{"hook_event_name": "SessionStart"}')
        assert NOTE in output and "apsw" not in modules
        assert len(relay.servers(relay.identity(), [])) == 1
        monkeypatch.setattr(relay, "__version__", "0.0.0")
        assert relay.servers(relay.identity(), []) == []


def test_a_stuck_or_dead_server_costs_the_agent_nothing(cli, shop):
    with serving(shop.root) as server:
        server.process.send_signal(signal.SIGSTOP)
        assert NOTE in read_price(shop)[0]
        assert "did not answer" in cli("doctor").output
        server.process.kill()
        server.process.wait()
        assert NOTE in read_price(shop, "two")[0]
    assert "dead" in cli("doctor").output and server.sockets == []


def test_a_server_that_sticks_in_mid_answer_holds_no_hook_and_uses_nothing_up(shop, monkeypatch):
    with serving(shop.root):
        assert read_price(shop, "warm-up")[0]
        os.mkfifo(journal := next(Path.home().rglob("warmup*.jsonl")).with_suffix(".trees.new"))
        journal.replace(trees := journal.with_suffix(""))
        monkeypatch.setenv("FORELORE_HOOK_SECONDS", "0.5")
        agent = Session(shop.root, "warm-up", spawn=True)
        assert agent.shell("echo x >> price.py") == ""
        trees.write_text("")
        trees.unlink()
        monkeypatch.setenv("FORELORE_HOOK_SECONDS", "60")
        time.sleep(0.5)
        assert NOTE in agent.read("price.py")


def test_tools_follow_the_agent_into_a_worktree(service, shop, tmp_path):
    shop.git("worktree", "add", "-q", tree := tmp_path / "feature")
    agent = Session(shop.root, spawn=True)
    with serving(shop.root) as server:
        agent.start()
        agent.cwd = tree
        agent.edit("price.py", "def only_here():\n    return 1\n")
        assert "on only_here" in server.call(
            "remember", content="It is one.", symbols=["only_here"]
        )
        asked = service.get_session("one")["turns"][-1]["replies"][-1]
        assert asked["bytes"] and [one["text"] for one in asked["items"]] == [""]
        assert asked["items"][0]["why"] == "The agent called the tool remember."
        assert server.leaves_nothing_at(signal.SIGINT)


def test_a_cancelled_or_misspelt_call_writes_nothing(service, shop):
    with serving(shop.root) as server:
        server.call("session")
        with service._ctx.db.write():
            call = {"name": "remember", "arguments": {"content": "Use uv."}}
            server.send(id="late", method="tools/call", params=call)
            time.sleep(0.5)
            server.send(method="notifications/cancelled", params={"requestId": "late"})
            server.ask("ping", {})
            time.sleep(0.2)
        time.sleep(0.5)
        # Gemini CLI adds this argument to every call.
        assert "Saved" in server.call("remember", content="Use make.", wait_for_previous=True)
        assert "not an argument" in server.call("remember", content="Use uv.", wait=True)
    assert len(service.list_memories()["memories"]) == 2
