"""Briefs and statistics of an earlier time."""

import json
import time

import pytest

from forelore import ValidationError
from forelore.store import links
from tests.hosts.sessions import Session
from tests.mcp.client import Agent
from tests.support import with_token
from tests.web.running import running

OLD, NEW = "The rate limit is 100 requests.", "The rate limit is 250 requests."


def now():
    """Receipts have their time to the millisecond."""
    moment = time.time()
    time.sleep(0.002)
    return moment


def hand_over(service, summary, *threads, **place):
    session = service.start_session(**place)["session_id"]
    service.end_session(session, summary=summary, open_threads=list(threads))


def test_statistics_are_what_they_were_then(store):
    store.remember(OLD, subject_key="limit")
    store.remember("The backup runs at 02:00.")
    store.remember("The backup runs at 04:00, I think.")
    hand_over(store, "First.")
    before, then = store.stats(), now()
    store.remember(NEW, subject_key="limit")
    store.remember("Lunch is at noon.", workspace="later", source="web")
    store.record_event("note", "Later.")
    hand_over(store, "Second.")
    assert store.stats() != before
    for name in ("valid_at", "known_at", "as_of"):
        assert store.stats(**{name: then}) | {"valid_at": None, "known_at": None} == before
    limited = with_token(store, store.create_token("ci", workspaces=["default"])["token"])
    assert limited.stats(known_at=then) == store.stats(known_at=then)

    store.remember("We used Perforce.", workspace="past", valid_from="2001-01-01")
    true, known = store.stats(valid_at="2005-01-01"), store.stats(known_at="2005-01-01")
    counted = ("memories", "total_rows", "workspaces", "sessions", "operation_receipts")
    assert [true[name] for name in counted] == [1, 1, 1, 0, 0]
    assert not any(known[name] for name in counted)
    with pytest.raises(ValidationError, match="valid_at must be"):
        store.stats(valid_at="last week")


def test_a_conflict_that_was_settled_since_is_counted(service):
    a, b = (service.remember(text, resolve_conflicts=False)["id"] for text in (OLD, NEW))
    with (db := service._ctx.db).write():
        links.add(db, a, b, links.CONFLICTS, "semantic")
    then = now()
    with db.write():
        links.remove(db, links.get(db, a, b, links.CONFLICTS))
    assert (service.stats(known_at=then)["conflicts"], service.stats()["conflicts"]) == (1, 0)


def test_a_later_memory_is_not_quoted_as_a_warning(service):
    old = service.remember(OLD)["id"]
    then = now()
    new = service.remember(NEW, resolve_conflicts=False)["id"]
    with (db := service._ctx.db).write():
        links.add(db, new, old, links.SAME_SUBJECT, "semantic")
    assert "may be outdated" in service.proactive_context()["context_summary"]
    for name in ("valid_at", "known_at"):
        brief = str(service.proactive_context(**{name: then}))
        assert OLD in brief and new not in brief and NEW not in brief


def test_a_brief_has_the_handoff_threads_and_memories_of_then(store):
    place = {"repo": "shop"}
    store.remember(OLD, subject_key="limit", **place)
    hand_over(store, "Ported the ledger.", "Write the docs", "Fix rounding", "Tag it", **place)
    store.close_thread("Tag it", **place)
    before, then = store.proactive_context(**place), now()
    store.close_thread("Write the docs", **place)
    store.remember(NEW, subject_key="limit", **place)
    for n in range(12):
        hand_over(store, f"Later work {n}.", f"Later thread {n}", **place)
    for name in ("valid_at", "known_at"):
        brief = store.proactive_context(**place, **{name: then})
        assert brief["last_session"] == before["last_session"] and brief[name] == then
        assert (
            OLD in brief["context_summary"] and "Later" not in str(brief) and NEW not in str(brief)
        )
    assert store.recall_proactive(as_of=then, **place)["last_session"] == before["last_session"]
    early = store.proactive_context(valid_at="2001-01-01", **place)
    assert (early["context_summary"], early["reason"]) == ("", "There is nothing from that time.")


def test_what_was_captured_or_shared_later_is_not_in_it(service, repo, cli):
    repo.commit({"vat.py": "RATE = 20\n", "retry.py": "TRIES = 3\n"})
    here = {"repo_root": str(repo.root)}
    service.remember(OLD, **here)
    agent = Session(repo.root, attended=False)
    agent.turn("From now on, always use pnpm. Port the ledger.", "Next, port the helper.", "vat.py")
    before, then = service.proactive_context(**here), now()
    assert "pnpm" in before["context_summary"] and before["last_session"]["open_threads"]
    service.drop_rule(service.list_rules(**here)["rules"][0]["id"], **here)
    agent.turn("From now on, never use tabs. Raise the retries.", "Next, add jitter.", "retry.py")
    Session(repo.root, "two").turn("Rename the cart module.", "It is renamed.", "cart.py")
    repo.write({".forelore/notes/a.md": "---\nrule: true\n---\nAlways squash merges.\n"})
    assert all(word in cli("brief", cwd=repo.root).stdout for word in ("tabs", "jitter", "squash"))
    assert (
        service.proactive_context(known_at=then, **here)["context_summary"]
        == before["context_summary"]
    )
    assert cli("brief", "--as-of", then).stdout.strip() == before["context_summary"]
    assert not service.recall_proactive(valid_at=then, **here)["rules"][0]["dropped"]


def test_every_surface_takes_the_times(service, cli):
    service.remember(OLD)
    assert "0 live" in cli("stats", "--valid-at", "2001-01-01").stdout
    asked = {"workspace": "default", "valid_at": 1e9}

    async def call(client):
        names = ("stats", "proactive_context", "recall_proactive")
        done = [await client.call_tool(f"engraphis_{name}", asked) for name in names]
        return [json.loads(one.content[0].text) for one in done]

    with running(service) as server:
        routes = [
            server.get("/api/stats", params=asked).json(),
            server.post("/api/proactive-context", json=asked).json(),
            server.get("/api/proactive", params=asked).json(),
        ]
    for stats, brief, listed in (routes, Agent(service, "engraphis-classic").run(call)):
        assert (stats["memories"], brief["context_summary"], listed["memories"]) == (0, "", [])
        assert stats["historical"]
