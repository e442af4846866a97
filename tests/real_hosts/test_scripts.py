"""Two scripted runs in each host: a piece of work, and the run after it."""

import html
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from forelore.mcp import native
from forelore.sessions import runs
from tests.real_hosts import shop
from tests.real_hosts.drivers import HOSTS, Codex

ANSWER = "On Fridays."
SAVED = "Refunds go through the ledger."


@pytest.fixture(scope="module", params=HOSTS, ids=lambda host: host.name)
def day(request, new_desk):
    with new_desk() as desk:
        host = request.param(desk)
        host.connect()
        old = (desk.project / shop.CART.path).read_text(encoding="utf-8").strip()
        steps = {
            "read": host.read(shop.PRICE.path),
            "edit": host.edit(shop.CART.path, old, "LIMIT = 90"),
            "cat": host.shell(f"cat {shop.TAX.path}"),
            "sed": host.shell(f"sed -i 's/^#/##/' {shop.SHIPPING.path}"),
            # The command names no file, so only the checkout can tell what it changed.
            "failure": host.shell("find . -name 'coup*.py' -exec sed -i 's/^#/##/' {} +; false"),
            "folder": host.shell("cat invoice.py", folder="billing"),
        }
        held = []

        def save():
            held.extend(files_held_by_servers(desk))
            return host.tool("remember", content=SAVED)

        work = host.run(shop.QUESTION, [*steps.values(), save, ANSWER], *host.free_hand)
        later = host.run("Carry on.", [host.tool("recall_context", query="refunds"), "Done."])
        yield SimpleNamespace(host=host, steps=list(steps), work=work, later=later, held=held)


def files_held_by_servers(desk):
    servers = [n for n, line in desk.network.processes().items() if "forelore mcp" in line]
    return [link.resolve().name for n in servers for link in Path(f"/proc/{n}/fd").iterdir()]


def test_the_first_request_has_the_instructions_and_the_tools(day):
    first = day.work.requests[0]
    if isinstance(day.host, Codex):
        # It names each server with its instructions, and loads tools on demand.
        assert f"mcp__forelore: {native.INSTRUCTIONS}" in first.text
    else:
        assert native.INSTRUCTIONS in html.unescape(first.text)
        offered = {day.host.tool(tool.name).tool for tool in native.profile().tools}
        assert offered <= set(first.text.splitlines())


def test_the_brief_arrives_once(day):
    assert day.work.first_with(shop.BRIEF) == 0
    assert max(day.work.requests[-1].text.count(text) for text in shop.PINNED) == 1


def test_a_prompt_recalls(day):
    assert day.work.first_with(shop.FACT) == 0
    assert day.later.first_with(shop.FACT) is None


@pytest.mark.parametrize(
    ("step", "file"),
    [
        pytest.param("read", shop.PRICE, id="read"),
        pytest.param("edit", shop.CART, id="edit"),
        pytest.param("cat", shop.TAX, id="shell read"),
        pytest.param("sed", shop.SHIPPING, id="shell edit"),
        pytest.param("failure", shop.COUPON, id="shell edit that fails"),
        pytest.param("folder", shop.INVOICE, id="shell read in a folder"),
    ],
)
def test_a_file_brings_its_note_and_its_partner(day, step, file):
    with_result = day.steps.index(step) + 1
    assert day.work.first_with(file.note) == with_result
    assert day.work.first_with(file.warning) == with_result


def test_the_server_answers_the_hooks(day):
    """No tool had been called yet, so only a hook can have made it open the store."""
    assert "forelore.db" in day.held


def test_a_tool_call_saves(day):
    assert SAVED in day.host.desk.forelore("recall", "refunds")


def test_a_reading_tool_needs_no_permission(day):
    assert day.later.first_with(SAVED) == 1


def test_a_script_gets_exactly_its_answer(day):
    assert day.work.output == f"{ANSWER}\n"
    assert day.later.output == "Done.\n"


def test_the_next_run_is_told_of_forgotten_partners(day):
    told = {file for file in shop.FILES if day.later.first_with(file.warning) == 0}
    assert told == {shop.CART, shop.SHIPPING, shop.COUPON}


def test_no_hook_failed(day):
    folder = day.host.desk.home / ".cache/forelore/hooks"
    assert list(folder.glob("*-hook.ran"))
    assert runs.failures(folder, seconds=time.time()) == []


def test_no_process_outlives_the_host(day):
    assert day.work.survivors == day.later.survivors == {}
