"""No tool of Forelore's is called on day one, and another host knows it all on day two."""

import json

import pytest

from tests.real_hosts.drivers import HOSTS

RULE = "From now on, never add snapshot tests."
ANSWER = "Rates are in. test_vat_rounding still fails; next, port the helper."
KNOWN = ("never add snapshot tests", "test_vat_rounding still fails", "port the helper", "tax.py")


@pytest.mark.parametrize(
    ("first", "second"),
    list(zip(HOSTS, (*HOSTS[1:], HOSTS[0]), strict=True)),
    ids=lambda host: host.name,
)
def test_the_rule_the_thread_and_the_file_are_in_the_first_request(desk, first, second):
    one, two = first(desk), second(desk)
    one.connect()
    two.connect()
    steps = [one.shell("sh -c 'echo 21 >> tax.py'"), ANSWER]
    assert one.run(f"Raise the rate. {RULE}", steps, *one.free_hand).output.strip() == ANSWER
    day_two = two.run("Good morning.", ["Hello."])
    told = day_two.requests[0].text.partition("standing rules")[2]
    assert [part for part in KNOWN if part not in told] == []

    # The user's record of that session has what its model really got.
    turns = json.loads(desk.forelore("session", "show", "--json"))["turns"]
    items = [item for turn in turns for reply in turn["replies"] for item in reply["items"]]
    assert [item["source"] for item in items[:3]] == ["rules", "handoff", "memory"]
    assert [item for item in items if item["text"] not in day_two.requests[0].text] == []

    # Both hosts have written transcripts of what the hooks have kept already.
    assert '"exchanges": 0' in desk.forelore("learn", "--yes", "--json", "--no-vectors")


@pytest.mark.parametrize("kind", HOSTS[:3], ids=lambda host: host.name)
def test_learn_reads_a_session_from_before_connecting(desk, kind):
    host = kind(desk)
    host.prepare()
    host.run(f"Raise the rate. {RULE}", [ANSWER])
    assert "1 exchange from 1 session" in desk.forelore("learn", "--yes", "--no-vectors")
    brief = desk.forelore("brief")
    assert [part for part in KNOWN[:3] if part not in brief] == []
