"""A teammate who has only cloned and connected is told the repository's notes."""

import shutil

import pytest

from tests.real_hosts.drivers import HOSTS
from tests.real_hosts.shop import PRICE
from tests.support import Repo

RULE = "Never add snapshot tests."


@pytest.mark.parametrize("kind", HOSTS[:3], ids=lambda host: host.name)
def test_a_rule_is_in_the_first_request_and_a_note_comes_with_its_file(desk, kind):
    desk.forelore("remember", PRICE.note, "--file", PRICE.path, "--share")
    Repo(desk.project).commit({".forelore/notes/snapshots.md": f"rule: {RULE}"})
    for folder in (".local/share", ".config", ".cache"):
        shutil.rmtree(desk.home / folder / "forelore")
    host = kind(desk)
    host.connect()
    run = host.run("Good morning.", [host.shell(f"cat {PRICE.path}"), "Done."], *host.free_hand)
    first, last = run.requests[0].text, run.requests[-1].text
    assert (first.count(RULE), first.count(PRICE.note), last.count(PRICE.note)) == (1, 0, 1)
