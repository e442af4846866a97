"""What is said and done in a session of two turns, with a compaction in the second."""

from types import SimpleNamespace

import pytest

from forelore.adapters import transcripts
from tests.real_hosts import shop, spy
from tests.real_hosts.drivers import HOSTS, Claude, OpenCode
from tests.real_hosts.model import SUMMARY

PROMPTS = [f"Limit the basket, as in @{shop.TAX.path}", "Go on."]
ANSWERS = ["The limit is 90.", "Done."]
SUMMARISED = "The work so far."


def claude(host, first):
    yield host.run(PROMPTS[0], first, *host.free_hand)
    host.run("/compact", [f"<analysis>Hm.</analysis><summary>{SUMMARISED}</summary>"], "--continue")
    yield host.run(PROMPTS[1], ANSWERS[1:], "--continue")


def codex(host, first):
    yield host.run(PROMPTS[0], first, *host.free_hand)
    limit = ("--config", "model_auto_compact_token_limit=50")
    yield host.run(PROMPTS[1], [SUMMARISED, ANSWERS[1]], *limit, "resume", "--last")


def gemini(host, first):
    assert SUMMARISED in SUMMARY
    yield host.run(PROMPTS[0], first, *host.free_hand)
    host.configure(".gemini/settings.json", model={"compressionThreshold": 0.001})
    yield host.run(PROMPTS[1], ANSWERS[1:], "--resume", "latest")


def opencode(host, first):
    yield host.run(PROMPTS[0], first)
    compaction = {"buffer": "99%", "keep": {"tokens": 0}}
    host.configure(".config/opencode/opencode.json", compaction=compaction)
    steps = [host.shell("seq 3000"), f"## Objective\n- {SUMMARISED}", ANSWERS[1]]
    yield host.run(PROMPTS[1], steps, "--continue")


STORIES = {story.__name__: story for story in (claude, codex, gemini, opencode)}


@pytest.fixture(scope="module", params=HOSTS, ids=lambda host: host.name)
def session(request, new_desk):
    with new_desk() as desk:
        host = request.param(desk)
        spy.connect(host)
        old = (desk.project / shop.CART.path).read_text(encoding="utf-8").strip()
        first = [
            host.read(shop.CART.path),
            host.edit(shop.CART.path, old, "LIMIT = 90"),
            host.shell("cat missing.txt"),
            host.shell("seq 3000"),
            ANSWERS[0],
        ]
        runs = list(STORIES[host.name](host, first))
        events = spy.events(desk)
        uses = [event.tool for event in events if event.tool]
        yield SimpleNamespace(host=host, runs=runs, events=events, uses=uses)


def test_events_have_the_prompts_and_the_answers(session):
    assert [event.prompt for event in session.events if event.prompt] == PROMPTS
    assert [event.answer for event in session.events if event.answer] == ANSWERS


def test_one_event_has_the_summary(session):
    (event,) = (event for event in session.events if event.summary)
    assert event.summary.removeprefix("## Objective\n- ") == SUMMARISED
    if isinstance(session.host, Claude):
        assert not (event.heard or event.fresh)


def test_an_edit_has_what_it_wrote(session):
    assert [use.written for use in session.uses if use.written] == ["LIMIT = 90"]


def test_a_command_has_its_outcome_and_only_its_output(session):
    failure, success = session.uses[2:4]
    assert (failure.failed, success.failed) == (True, False)
    assert failure.result.strip() == "cat: missing.txt: No such file or directory"


def test_the_transcript_has_what_was_said(session, monkeypatch):
    """The formats are internal, so this is where a change in one is noticed."""
    desk = session.host.desk
    monkeypatch.setenv("HOME", str(desk.home))
    found = list(map(transcripts.read, transcripts.find([desk.project])))
    if isinstance(session.host, OpenCode):
        assert found == []
        return
    (past,) = found
    assert {past.session} == {event.session for event in session.events}
    assert [turn.prompt for turn in past.turns] == PROMPTS
    assert [turn.answer for turn in past.turns] == ANSWERS
    first, cart = past.turns[0], (str(desk.project / shop.CART.path),)
    assert (first.read, first.edited, first.cwd) == (cart, cart, str(desk.project))
    assert (past.summary, past.skipped) == (SUMMARISED, 0)


def test_a_notice_reaches_neither_a_script_nor_the_model(session):
    assert [run.output for run in session.runs] == [f"{answer}\n" for answer in ANSWERS]
    assert session.runs[-1].first_with(spy.NOTICE) is None
