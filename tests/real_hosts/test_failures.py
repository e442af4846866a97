"""A host goes on without Forelore."""

import sys

import pytest

from tests.real_hosts import shop
from tests.real_hosts.drivers import HOSTS


@pytest.mark.parametrize("kind", HOSTS, ids=lambda host: host.name)
def test_a_host_answers_when_forelore_cannot_start(desk, kind):
    host = kind(desk)
    host.prepare()
    desk.forelore("connect", host.name, "--yes")
    entries = desk.run("grep", "-rlF", sys.executable, desk.home).splitlines()
    desk.run("sed", "-i", f"s|{sys.executable}|/bin/false|g", *entries)
    host.approve()

    run = host.run(shop.QUESTION, [host.read(shop.PRICE.path), "No idea."])

    assert run.output == "No idea.\n"
    assert run.first_with((desk.project / shop.PRICE.path).read_text("utf-8").strip()) == 1
    assert run.first_with(shop.BRIEF) is run.first_with("recall_context") is None
