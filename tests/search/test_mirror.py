"""The in-memory index agrees with the store, whatever happens to that."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from forelore import MemoryService, terms
from forelore.access.place import Place
from forelore.access.scope import read_view
from forelore.search import index, mirror, neighbours
from forelore.search.mirror import serve_many
from forelore.store import memories
from forelore.store.schema import PER_MEMORY


def found(service, query="widget", **options):
    return {memory["id"] for memory in service.recall(query, k=200, **options)["memories"]}


def test_recall_sees_what_the_store_shows_after_any_changes(store):
    chance, ids = random.Random(4), []
    places = [{"workspace": w, "repo": r} for w in ("a", "b") for r in (None, "api")]
    with MemoryService.create(store._ctx.settings.db) as other:
        for step in range(40):
            writer, action = chance.choice([store, other]), chance.random()
            if action < 0.6 or not ids:
                source = chance.choice(["agent", "agent", "web"])
                text = f"widget number{step}"
                written = writer.remember(
                    text, source=source, mtype="episodic", **chance.choice(places)
                )
                ids += [written["id"]] * (source == "agent")
            elif action < 0.8:
                writer.retire(ids.pop(chance.randrange(len(ids))))
            elif action < 0.95:
                writer.update_memory(chance.choice(ids), title=f"title{step}")
            else:
                writer.secure_erase(ids.pop(), confirmed=True)
            place = chance.choice([*places, {}])
            expected = {
                stored.id
                for stored in memories.find(store._ctx.db, read_view(store._ctx, Place(**place)))
            }
            assert found(store, **place) == expected


def test_a_server_ranks_by_its_own_terms_as_the_stores_index_does(store):
    chance, ids = random.Random(5), []
    words = ["pool", "Größe", "api/v2", "retry_count", "数据库", "c++", "the", "ledgers", "9.5"]
    sessions = [None, *(store.start_session("a", force_new=True)["session_id"] for _ in "12")]

    def text(count):
        return " ".join(chance.choices(words, k=count))

    with MemoryService.create(store._ctx.settings.db) as server:
        serve_many(server._ctx)
        for step in range(20):
            session, action = chance.choice(sessions), chance.random()
            if action < 0.7 or not ids:
                long = ". ".join(text(8) for _ in range(chance.choice([1, 1, 40])))
                place = {"session_id": session, "scope": "session"} if session else {}
                ids.append(store.remember(f"{long} n{step}", workspace="a", **place)["id"])
            elif action < 0.9:
                store.update_memory(chance.choice(ids), title=text(2))
            else:
                store.retire(ids.pop(0))
            place = Place("a", session_id=chance.choice(sessions))
            view, asked = read_view(store._ctx, place), [t.text for t in terms.split(text(4))]
            holders = []
            for ctx in (server._ctx, store._ctx):
                with mirror.current(ctx, view, "") as held:
                    visible = held.visible(ctx.db, view)
                    seen = {stored.seq for stored in memories.find(ctx.db, view)}
                    assert set(held["id"][visible] // PER_MEMORY) == seen
                    found = held.holding(ctx.db, asked, visible)
                    holders.append([sorted(held["id"][rows]) for rows in found])
            assert holders[0] == holders[1]
        assert any(holders[0])


def test_a_server_keeps_a_mirror_of_each_small_workspace(service, monkeypatch):
    names, loads, load = [f"team{n}" for n in range(12)], [], mirror.Mirror._load
    for name in names:
        service.remember("widget", workspace=name, mtype="episodic")
    monkeypatch.setattr(mirror.Mirror, "_load", lambda *args: loads.append(load(*args)))
    assert all(found(service, workspace=name) for name in names * 2) and len(loads) == 12
    monkeypatch.setattr(mirror, "_MOST_ROWS", 5)
    assert all(found(service, workspace=name) for name in names * 2) and len(loads) > 24


def test_a_memory_appears_when_its_time_comes_without_any_write(service, monkeypatch):
    now = time.time()
    later = service.remember("The widget is blue.", valid_from=now + 3600)["id"]
    assert found(service) == set()
    monkeypatch.setattr(time, "time", lambda: now + 7200)
    assert found(service) == {later}


def test_a_write_that_is_rolled_back_leaves_no_trace(store):
    kept = store.remember("The widget is blue.", mtype="episodic")["id"]
    assert found(store) == {kept}
    with pytest.raises(ZeroDivisionError), store._ctx.db.write():
        store.remember("The widget gadget is red.", mtype="episodic")
        assert len(nearest(store, "widget gadget")) == 2
        raise ZeroDivisionError
    # This one gets the same seq and count.
    store.remember("Another widget.", workspace="default", source="web")
    assert found(store) == {kept}


def test_threads_read_their_own_writes(store):
    def work(number):
        written = store.remember(f"widget marker{number}x", mtype="episodic")["id"]
        return written in found(store, f"marker{number}x")

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(16)))


def test_erasure_empties_the_index(model, store):
    store.secure_erase(store.remember("Zanzibar hosts the widget.")["id"], confirmed=True)
    for table in ("passages", "passage_terms", "signs", "vectors"):
        assert store._ctx.db.value(f"SELECT COUNT(*) FROM {table}") == 0


def nearest(store, text):
    prepared = index.prepare(store._ctx, "", text, [])
    sample, view = neighbours.opening("", text, [], prepared), read_view(store._ctx, Place())
    return list(neighbours.in_store(store._ctx, sample, prepared.space, view, 5).samples.values())


def test_the_nearest_memory_may_be_a_paraphrase(model, store):
    for text in ("Lunch is at noon.", "Deploys are forbidden on Fridays.", "Logs go to Loki."):
        store.remember(text)
    assert nearest(store, "Never ship a release just before the weekend.")[0].text[:7] == "Deploys"
