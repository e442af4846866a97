"""What the plugin has to do itself in OpenCode, where other hosts do it for a hook."""

import pytest

from forelore.adapters import opencode
from tests.real_hosts import shop
from tests.real_hosts.drivers import OpenCode
from tests.real_hosts.model import Call


def test_a_sub_agent_is_told_for_itself_and_its_edits_count(desk):
    host = OpenCode(desk)
    host.connect()
    task = Call("subagent", {"agent": "general", "description": "Price", "prompt": shop.QUESTION})
    write = Call("write", {"path": shop.PRICE.path, "content": "CENTS = 100\n"})

    run = host.run("Delegate it.", [host.read(shop.PRICE.path), task, write, "Written.", "Done."])

    _, _, asked, written, _ = (request.text for request in run.requests)
    assert shop.FACT not in asked and shop.PRICE.note not in asked
    assert shop.PRICE.note in written
    assert host.run("Carry on.", ["Done."]).first_with(shop.PRICE.warning) == 0


def test_a_project_is_connected_until_it_is_disconnected(desk):
    host = OpenCode(desk)
    host.connect("--project")
    host.run(shop.QUESTION, ["On Fridays."])

    resumed = host.run("Carry on.", ["Done."], "--continue").requests[0].text
    assert resumed.count(shop.FACT) == max(map(resumed.count, shop.PINNED)) == 1
    assert "forelore_remember" in resumed

    desk.forelore("disconnect", "opencode", "--project", "--yes")
    assert "forelore" not in host.run(shop.QUESTION, ["No idea."]).requests[0].text
    assert desk.run("git", "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("given", "meant"),
    [(r'"is \"cents\" right?"', 'is "cents" right?'), ('"a" or "b"', '"a" or "b"'), ("hi", "hi")],
)
def test_the_quotes_that_run_adds_are_not_the_users(given, meant):
    assert opencode.ADAPTER.own_words(given) == meant
