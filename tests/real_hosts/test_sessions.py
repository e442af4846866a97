"""What lasts through a compaction, and from one host to the next."""

from itertools import pairwise

from tests.real_hosts import shop
from tests.real_hosts.drivers import HOSTS, Claude, Codex, Gemini, OpenCode
from tests.real_hosts.model import SUMMARY

SUMMARISED = "The work so far."


def assert_briefed_anew(request):
    assert SUMMARISED in request.text
    assert max(map(request.text.count, shop.PINNED)) == 1


def test_claude_is_briefed_after_a_compaction(desk):
    claude = Claude(desk)
    claude.connect()
    claude.run("Look around.", [claude.read(shop.PRICE.path), "Seen."])
    claude.run("/compact", [SUMMARY], "--continue")
    after = claude.run("Go on.", [claude.read(shop.PRICE.path), "Done."], "--continue")
    assert_briefed_anew(after.requests[0])
    assert after.first_with(shop.PRICE.note) == 1


def test_codex_is_briefed_after_a_compaction(desk):
    codex = Codex(desk)
    codex.connect()
    limit = ("--config", "model_auto_compact_token_limit=50")
    run = codex.run("Look around.", [codex.shell("true"), SUMMARY, "Done."], *limit)
    assert_briefed_anew(run.requests[-1])
    assert run.output == "Done.\n"


def test_gemini_is_briefed_after_a_compaction(desk):
    """It has no event for this, so the brief comes with the next tool's result."""
    gemini = Gemini(desk)
    gemini.connect()
    gemini.run("Count.", [gemini.shell("seq 2000"), "Counted."], *gemini.free_hand)
    gemini.configure(".gemini/settings.json", model={"compressionThreshold": 0.001})
    run = gemini.run("Go on.", [gemini.read(shop.PRICE.path), "Done."], "--resume", "latest")
    assert run.first_with(shop.BRIEF) == 1
    assert_briefed_anew(run.requests[1])


def test_opencode_is_briefed_after_a_compaction(desk):
    opencode = OpenCode(desk)
    opencode.connect()
    compaction = {"buffer": "99%", "keep": {"tokens": 0}}
    opencode.configure(".config/opencode/opencode.json", compaction=compaction)
    steps = [opencode.shell("seq 3000"), f"## Objective\n- {SUMMARISED}", "Done."]
    run = opencode.run("Count.", steps)
    assert_briefed_anew(run.requests[-1])
    assert run.output == "Done.\n"


def test_a_handoff_written_in_one_host_reaches_the_next(desk):
    hosts = [host(desk) for host in HOSTS]
    for host in hosts:
        host.connect()

    def take_over(host):
        leave = host.tool("session", action="end", summary=f"Left off in {host.name}.")
        return host.run("Carry on.", [leave, "Done."], *host.free_hand)

    take_over(hosts[-1])
    for last, host in pairwise([hosts[-1], *hosts]):
        assert take_over(host).first_with(f"Left off in {last.name}.") == 0, host.name
