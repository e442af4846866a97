"""While a team's server is away, all that needs none goes on, and no write is lost in silence."""

import shutil
import time

import pytest

import forelore
from forelore import backend, outages
from forelore.context import Context, Patience
from forelore.guards import echo
from forelore.sessions import occasion
from forelore.settings import Settings
from tests.hosts.sessions import NOTE, Session, tools

RECORD = "# Cents\n\nStatus: accepted\n\nIn price.py amounts are rounded half up, as the bank does."
SHARED = "Discounts never stack."
PINNED = "Deploys happen on Tuesdays."
AWAY = "The team's server is not answering"


@pytest.fixture
def joined(team, shop):
    shop.commit(
        {"docs/adr/0001-cents.md": RECORD, ".forelore/notes/a.md": f"files: price.py\n\n{SHARED}"}
    )
    shop.commit(message="Drop the Redis cache\n\nThe safe opens with zanzibar, so it was stale.")
    team.join()
    with forelore.open(shop.root) as opened:
        opened.remember(NOTE, files=["price.py"], valid_from="2020-01-01")
        opened.learn(vectors=False)
        yield opened


@pytest.mark.parametrize("fault", ["down", "revoked"])
def test_hooks_give_what_needs_no_server_and_say_why_once(team, shop, joined, fault):
    Session(shop.root, "before").turn("From now on, never add snapshot tests.", "Noted.")
    if fault == "down":
        team.front.close()
    else:
        team.store.revoke_token("ada")

    session = Session(shop.root)
    first = session.reply("SessionStart", source="startup")
    said = first["hookSpecificOutput"]["additionalContext"]
    assert "never add snapshot tests" in said and AWAY in said
    assert team.front.url in first["systemMessage"]
    assert echo.without_echo(f"{AWAY}{said.partition(AWAY)[2].splitlines()[0]}") == ""
    session.prompt("Why did we drop the Redis cache?")
    read = session.reply("PostToolUse", tool_name="Read", tool_input={"file_path": "price.py"})
    said = read["hookSpecificOutput"]["additionalContext"]
    assert "- schema.sql: " in said and "as the bank does" in said and SHARED in said
    assert AWAY not in said and "systemMessage" not in read
    session.edit("price.py")
    assert "- schema.sql: " in session.stop()
    assert "systemMessage" not in Session(shop.root, "next").reply("SessionStart")


def test_what_was_missed_follows_once_the_server_is_back(team, shop, joined):
    joined.remember(PINNED, pinned=True)
    team.front.fault = 503
    session = Session(shop.root)
    assert PINNED not in session.start() + session.turn("Round up.", "Done.", "other1.py")
    assert NOTE not in session.read("price.py", agent_id="helper")
    team.front.fault = ""
    assert NOTE in session.read("price.py", agent_id="helper")
    assert [PINNED in session.prompt() for _ in range(2)] == [True, False]
    # A session of another project must not take the handoff into the user's own store.
    Session(team.laptop, "elsewhere").start()
    Session(shop.root, "next").start()
    assert ["other1.py"] in [one["files"] for one in team.store.list_sessions()["sessions"]]


def test_a_silent_server_is_waited_for_once(team, shop, joined, monkeypatch):
    def read(name):
        return Session(shop.root, name).read("price.py")

    monkeypatch.setattr(occasion, "Patience", lambda seconds, end: Patience(seconds / 100, end))
    team.front.fault = "slow"
    team.front.seen.clear()
    assert ["- schema.sql: " in read(name) for name in "abc"] == [True] * 3
    assert len(team.front.seen) == 1
    team.front.fault = ""
    monkeypatch.setattr(occasion, "Patience", Patience)
    assert NOTE not in read("d")
    assert joined.recall("cents")["count"] and NOTE in read("e")


def test_a_recall_says_so_and_nothing_erased_comes_back(team, shop, joined):
    (commit,) = joined.recall("zanzibar")["memories"]
    elsewhere = {"HOME": str(team.laptop.with_name("desk")), "DB": team.front.url}
    with forelore.MemoryService(Context(Settings(elsewhere | {"API_TOKEN": team.token}))) as mate:
        mate.recall("zanzibar", repo_root=shop.root)
        mate.secure_erase(commit["id"], confirmed=True)
    joined.recall("anything")
    team.front.fault = 500
    found = joined.recall("zanzibar safe, or amounts rounded", show_ids=True)
    assert "as the bank does" in found["context"] and "zanzibar" not in found["context"]
    assert found["degraded_mode"] and "the team's memories were not searched" in found["context"]
    # A cache that has never heard from the server cannot know what was erased.
    shutil.rmtree(team.laptop / "cache")
    with forelore.open(shop.root) as fresh:
        assert fresh.recall("zanzibar safe")["memories"] == []
        assert fresh.grounded_recall("zanzibar")["reason"] == "The checkout has nothing on this."
    session = Session(shop.root)
    assert "zanzibar" not in session.prompt("Why did we drop the stale Redis cache of the safe?")
    assert "- schema.sql: " in session.read("price.py")


def test_a_write_is_refused_or_repeated_and_never_doubled(team, joined, monkeypatch):
    old = joined.remember("The limit is ten.")["id"]
    writes = [
        {"content": "Refunds go through the ledger.", "files": ["price.py"]},
        {"content": "Deployed today.", "mtype": "episodic"},
        {"content": "The limit is twenty.", "replaces": old},
        {"content": "A page says so.", "source": "web"},
    ]
    for given in writes:
        team.front.lose = ["Write"]
        joined.remember(**given)
    team.front.lose = ["Start", "End", "Close"]
    session = joined.start_session(goal="Round")["session_id"]
    joined.end_session(session, summary="Half done.", open_threads=["Port the helper"])
    joined.close_thread("Port the helper")
    stored = team.store.list_memories(review_state="any", history=True)
    assert (team.front.lose, stored["count"]) == ([], len(writes) + 2)
    assert len(team.store.list_sessions()["sessions"]) == 1

    team.front.lose = ["Write"]
    with pytest.raises(forelore.UnavailableError, match=r"^It is not known whether"):
        joined.remember("Twice is twice.", resolve_conflicts=False)
    assert team.memories().count("Twice is twice.") == 1
    monkeypatch.setattr(backend, "LOOK_LIMIT", 0.1)
    for team.front.fault in (502, "slow"):
        with pytest.raises(forelore.UnavailableError, match=r"^Nothing was saved\."):
            joined.remember("Lost?")


def test_a_long_outage_is_tried_less_often():
    def is_spared(lasted, ago):
        at = time.time() - ago
        return outages.Outage(at - lasted, at, "", 2).is_fresh

    cases = ((0, 20), (0, 40), (3600, 100), (3600, 130), (0, -3600))
    assert [is_spared(*case) for case in cases] == [True, False, True, False, False]


def test_what_needs_only_the_checkout_goes_on_with_a_revoked_token(team, shop, joined, cli):
    notes = {"r": "rule: true\n\nLint first.", "s": "symbols: rate\n\nRates are in percent."}
    shop.commit({f".forelore/notes/{name}.md": text for name, text in notes.items()})
    shop.commit({"rates.py": "def rate():\n    return 5\n"})
    shop.commit({"rates.py": "def rate():\n    return 0.05\n"})
    team.store.revoke_token("ada")
    assert joined.pause_capture()["paused_since"]
    stale = cli("stale", "--exit-code", cwd=shop.root)
    assert stale.exit_code == 1 and "in percent" in stale.output and "left out" in stale.output
    assert cli("stale", "--exit-code", "price.py").exit_code == 3
    assert "rates.py:1-2" in cli("why", "rate").output
    started = tools(forelore.MemoryService(joined._ctx), shop.root)("session")
    for brief in (cli("brief").output, started):
        assert "Lint first." in brief and "the team's memories were not searched" in brief
