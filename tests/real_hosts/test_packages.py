"""The plugin and the extension, installed by their hosts' own commands."""

import html
import json
import sys
import time
from pathlib import Path

import pytest

from forelore.mcp import native
from forelore.sessions import runs
from tests.real_hosts import shop
from tests.real_hosts.drivers import Claude, Gemini
from tests.real_hosts.model import Call
from tests.real_hosts.test_scripts import files_held_by_servers

SAVED = "Refunds go through the ledger."


def in_package(name):
    """What its host calls a tool, or the server."""
    name = name.replace("mcp__forelore", "mcp__plugin_forelore_forelore")
    return name.replace("mcp_forelore", "mcp_forelore-ext")


def put_on_path(desk):
    """As `uv tool install` does."""
    (folder := desk.home / ".local/bin").mkdir(parents=True)
    (folder / "forelore").symlink_to(Path(sys.executable).with_name("forelore"))
    desk.variables["PATH"] += f":{folder}"


def said_once(run, *texts):
    whole = html.unescape(run.requests[-1].text)
    tools = [line for line in whole.splitlines() if line.endswith("_recall_context")]
    counts = {text: whole.count(text) for text in (native.INSTRUCTIONS, shop.FACT, *texts)}
    assert counts == dict.fromkeys(counts, 1) and len(tools) == 1
    assert max(map(whole.count, shop.PINNED)) == 1


@pytest.mark.parametrize("kind", [Claude, Gemini], ids=lambda host: host.name)
def test_a_package_does_it_all_and_stands_back_once_the_host_is_connected(desk, kind):
    host, held = kind(desk), []
    host.prepare()
    host.install()
    put_on_path(desk)

    def save():
        held.extend(files_held_by_servers(desk))
        call = host.tool("remember", content=SAVED, files=[shop.TAX.path])
        return Call(in_package(call.tool), call.arguments)

    options = map(in_package, host.free_hand)
    alone = host.run(shop.QUESTION, [host.read(shop.PRICE.path), save, "On Fridays."], *options)
    said_once(alone, shop.PRICE.note, shop.PRICE.warning)
    assert alone.first_with(native.INSTRUCTIONS[:15]) == alone.first_with(shop.BRIEF) == 0
    # No tool had been called yet, so only a hook can have made the server open the store.
    assert "forelore.db" in held
    assert SAVED in desk.forelore("impact", shop.TAX.path)
    assert (alone.output, alone.survivors) == ("On Fridays.\n", {})
    findings = json.loads(desk.forelore("doctor", "--json"))["findings"]
    (found,) = (one for one in findings if one["check"] == host.name)
    assert found["status"] == "ok" and "is installed, and runs" in found["detail"]

    assert "stands back" in desk.forelore("connect", host.name, "--yes")
    steps = [host.shell(f"sed -i 's/^#/##/' {shop.CART.path}"), "Every Friday."]
    both = host.run(shop.QUESTION, steps, *host.free_hand)
    said_once(both, shop.CART.note, shop.CART.warning)
    folder = desk.home / ".cache/forelore/hooks"
    journals = [path.read_text() for path in folder.glob("*.jsonl")]
    for kind in ("turn", "stopped"):
        assert len({one.count(f'"kind": "{kind}"') for one in journals}) == 1
    assert "2 exchanges" in desk.forelore("doctor")
    assert runs.failures(folder, seconds=time.time()) == []


def test_a_plugin_that_comes_after_connect_adds_nothing(desk):
    host = Claude(desk)
    host.connect("--project")
    host.install()
    put_on_path(desk)
    said_once(host.run(shop.QUESTION, [host.read(shop.PRICE.path), "Done."]), shop.PRICE.note)


def test_without_the_program_the_user_is_told_and_the_host_goes_on(desk):
    host = Claude(desk)
    host.prepare()
    host.install()
    options = "--output-format", "stream-json", "--verbose"
    run = host.run(shop.QUESTION, [host.read(shop.PRICE.path), "No idea."], *options)
    assert "not on PATH" in run.output and run.first_with("not on PATH") is None
    assert json.loads(run.output.splitlines()[-1])["result"] == "No idea."
