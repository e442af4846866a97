import threading

import pytest

from forelore import MemoryService, ScopeError, ValidationError
from forelore.memory import rivals


def live(service, **view):
    return [memory["content"] for memory in service.list_memories(**view)["memories"]]


def test_a_negation_is_a_conflict_and_never_a_duplicate(store):
    old = store.remember("Force pushing is allowed for maintainers")
    new = store.remember("Force pushing is not allowed for maintainers")
    assert (new["op"], [one["id"] for one in new["conflicts"]]) == ("relate", [old["id"]])
    assert (len(live(store)), store.review_inbox()["conflict_count"]) == (2, 1)


@pytest.mark.parametrize(
    "pair",
    [
        ("Billing calls the ledger", "The ledger calls billing"),
        ("PR #412 fixed a race", "PR #519 fixed a race"),
        ("Pass -v for the version", "Pass -V for the version"),
        ("The link carries 10 MB", "The link carries 10 Mb"),
    ],
)
def test_look_alikes_both_stay_live(service, pair):
    for text in pair:
        service.remember(text)
    assert sorted(live(service)) == sorted(pair)


def test_a_repeated_sentence_reinforces_one_memory(store):
    first = store.remember("Deploys happen on Fridays.")
    again = store.remember("  deploys  happen on fridays", importance=0.7, pinned=True)
    memory = store.get_memory(first["id"])
    assert (again["op"], again["id"]) == ("noop", first["id"])
    assert (memory["importance"], memory["pinned"]) == (0.7, True)


def test_a_repetition_that_brings_detail_keeps_both_sets(service):
    service.remember("Deploys need a tag.", keywords=["release"], pinned=True)
    new = service.remember("Deploys need a tag.", keywords=["ci"], metadata={"ticket": 7})
    (memory,) = service.list_memories()["memories"]
    assert memory["id"] == new["id"]
    assert (memory["keywords"], memory["metadata"]) == (["release", "ci"], {"ticket": 7})
    assert memory["pinned"]


def test_one_sentence_from_many_threads_is_one_memory(store):
    threads = [threading.Thread(target=store.remember, args=("Use uv.",)) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert live(store) == ["Use uv."]


def test_a_back_dated_keyed_write_takes_its_place_in_the_chain(store):
    for text, day in (("a hundred", "2026-01-01"), ("five hundred", "2026-03-01")):
        store.remember(f"Limit: {text}", subject_key="limit", valid_from=day)
    store.remember("Limit: 250", subject_key="limit", valid_from="2026-02-01")
    assert live(store) == ["Limit: five hundred"]
    assert live(store, valid_at="2026-02-15") == ["Limit: 250"]
    assert live(store, as_of="2026-01-15") == ["Limit: a hundred"]
    history = store.timeline("limit")["history"]
    assert [v["content"][7:] for v in history] == ["a hundred", "250", "five hundred"]


def test_a_back_dated_unkeyed_write_never_replaces_a_later_fact(service):
    service.remember("The pool size is 16.")
    service.remember("The pool size is 8.", valid_from="2025-01-01")
    assert live(service) == ["The pool size is 16."]
    assert live(service, valid_at="2025-06-01") == ["The pool size is 8."]


def test_a_key_with_and_without_a_claim_kind_is_flagged(service):
    old = service.remember("Owned by payments", subject_key="ledger", claim_kind="owner")
    service.remember("Written in Go", subject_key="ledger", claim_kind="language")
    new = service.remember("Run by the platform team", subject_key="ledger")
    assert old["id"] in [conflict["id"] for conflict in new["conflicts"]]
    assert len(live(service)) == 3


def test_episodes_never_replace_each_other(service):
    for size in (8, 16):
        service.remember(f"The pool size is {size}.", mtype="episodic", subject_key="pool")
    for day in ("2026-01-01", "2026-01-02"):
        service.remember("The deploy failed.", mtype="episodic", valid_from=day)
    assert len(live(service)) == 4


@pytest.mark.parametrize(
    ("settle", "expected"), [("replaces", ["Tomas"]), ("keep_both", ["Tomas", "Priya"])]
)
def test_an_unsure_write_keeps_both_until_one_call_settles_it(store, settle, expected):
    old = store.remember("Priya owns the payments module.")
    new = store.remember("Tomas owns the payments module.")
    assert [(c["id"], c["content"]) for c in new["conflicts"]] == [
        (old["id"], "Priya owns the payments module.")
    ]
    context = store.recall("who owns payments?")["context"]
    assert context.index("Tomas") < context.index("Priya")
    assert "disputed" in context
    told = {"replaces": old["id"]} if settle == "replaces" else {"keep_both": True}
    assert store.remember("Tomas owns the payments module.", **told)["id"] == new["id"]
    assert [text.split()[0] for text in live(store)] == expected
    assert store.review_inbox()["conflict_count"] == 0


def test_a_pinned_memory_or_another_scope_is_disputed_rather_than_replaced(service):
    service.remember("The pool size is 8.", pinned=True, workspace="a")
    assert service.remember("The pool size is 16.", workspace="a")["conflicts"]
    service.remember("The pool size is 8.", workspace="b")
    assert service.remember("The pool size is 16.", workspace="b", repo="api")["conflicts"]
    assert len(live(service)) == 4


def test_a_batch_is_all_or_nothing_and_resolves_within_itself(store):
    with pytest.raises(ValidationError, match="Item 2 of facts: it is empty"):
        store.remember_many(["Fine.", " "])
    with pytest.raises(ValidationError, match="no memory"):
        store.remember_many(["Fine.", {"content": "Also fine.", "replaces": "mem_missing"}])
    assert (live(store), store.stats()["operation_receipts"]) == ([], 0)
    done = store.remember_many(
        ["The pool size is 8.", "The pool size is 16.", "Use uv.", "Use uv."]
    )
    assert done["ops"] == {"add": 2, "invalidate": 1, "noop": 1}


def test_context_fed_back_does_not_grow_the_store(service):
    service.remember("Money is stored as integer cents.\nNever as floats.", title="Money")
    service.remember("Money is rounded half to even.")
    for _ in range(10):
        context = service.recall("money", show_ids=True)["context"]
        assert not service.remember(context)["stored"]
        assert not service.remember(f"<forelore>\nNotes:\n{context}\n</forelore>")["stored"]
    assert service.stats()["total_rows"] == 2


def test_scopes_decide_who_sees_a_memory(store):
    session = store.start_session("shop", repo="api")["session_id"]
    store.remember("For the session", session_id=session, scope="session")
    store.remember("For the repository", session_id=session)
    store.remember("For the workspace", workspace="shop", repo="api", scope="workspace")

    def seen(**view):
        return {
            m["content"].split()[-1]
            for m in store.recall("for the session repository workspace", **view)["memories"]
        }

    assert seen(session_id=session) == {"session", "repository", "workspace"}
    assert seen(workspace="shop", repo="api") == {"repository", "workspace"}
    assert seen(workspace="shop", repo="web") == {"workspace"}
    assert seen(workspace="elsewhere") == set()


def test_an_exact_value_is_bound_until_the_text_changes(service):
    written = service.remember(" Use 100, not 1000.", exact_value="100", exact_value_type="number")
    bound = service.get_memory(written["id"])["exact_value"]
    assert bound == {"value": "100", "type": "number", "start": 4, "end": 7}
    same = service.correct(written["id"], "Use 100, not 1000.")
    assert service.get_memory(same["id"])["exact_value"] == bound
    assert service.get_memory(service.correct(same["id"], "Use 100.")["id"])["exact_value"] is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"content": ""}, "content is empty"),
        ({"content": None}, "must be text"),
        ({"content": "x" * 100_001}, "the limit is 100,000"),
        ({"content": "a\0b"}, "NUL"),
        ({"content": "a\ud800b"}, "lone surrogate"),
        ({"scope": "user"}, "one of: session, repo, workspace"),
        ({"scope": "repo"}, "needs a repository"),
        ({"scope": "session"}, "needs the session_id"),
        ({"session_id": "ses_none"}, "no session"),
        ({"mtype": "dream"}, "mtype must be one of"),
        ({"importance": float("nan")}, "importance must be a number"),
        ({"keywords": "one"}, "must be a list"),
        ({"metadata": {"a": object()}}, "only JSON"),
        ({"metadata": {"a": "x" * 20_000}}, "the limit is 16,384"),
        ({"valid_from": "01/02/2026"}, "ISO date"),
        ({"valid_from": 1_700_000_000_000}, "in seconds"),
        ({"workspace": " "}, "workspace is empty"),
        ({"exact_value": "absent"}, "does not occur"),
        ({"content": "5 and 5", "exact_value": "5"}, "exact_value_span"),
    ],
)
def test_bad_input_is_refused_by_name(service, arguments, cause):
    with pytest.raises(ValidationError, match=cause):
        service.remember(**{"content": "A note."} | arguments)
    assert service.stats()["total_rows"] == 0


def test_as_of_and_valid_at_must_agree(service):
    service.recall("x", as_of="2026-01-01", valid_at=1767225600)
    with pytest.raises(ValidationError, match="differ"):
        service.recall("x", as_of="2026-01-01", valid_at="2026-01-02")


def test_a_read_only_service_changes_nothing(service, home):
    service.remember("Use uv.")
    with MemoryService.create(home / "forelore.db", read_only=True) as reader:
        assert reader.recall("uv")["count"] == 1
        with pytest.raises(ScopeError, match="read-only"):
            reader.remember("Use pip.")


def test_a_replacement_reaches_everyone_who_read_the_old_memory(store):
    wide = store.remember("Services use Python 3.11.", scope="workspace")["id"]
    assert (
        store.remember("Services use Python 3.13.", repo="x", replaces=wide)["scope"] == "workspace"
    )
    assert live(store, repo="y") == ["Services use Python 3.13."]
    old = store.remember("Deploys need two approvals.", repo="x")["id"]
    session = store.start_session(repo="x")["session_id"]
    for place in ({"session_id": session, "scope": "session"}, {"repo": "y"}):
        with pytest.raises(ScopeError, match="has readers"):
            store.remember("Deploys are free today.", replaces=old, **place)
    assert store.get_memory(old)["valid_to"] is None


def test_a_scratch_note_neither_replaces_nor_swallows_a_lasting_fact(service):
    service.remember("The rate limit is 100 requests per minute.")
    assert service.remember("The rate limit is 5 requests per minute.", mtype="working")[
        "conflicts"
    ]
    service.remember("Refunds go through the ledger.", mtype="working")
    assert service.remember("Refunds go through the ledger.")["mtype"] == "semantic"
    assert len(live(service)) == 3


def test_a_successor_is_as_sensitive_as_what_it_replaces(service):
    service.remember("The target is Initech.", sensitivity="secret", subject_key="target")
    new = service.remember("The target is Hooli.", subject_key="target")
    assert service.get_memory(new["id"])["sensitivity"] == "secret"


def test_calling_off_a_planned_change_leaves_the_present_fact_in_force(service):
    service.remember("Port one.", subject_key="port")
    service.retire(service.remember("Port two.", subject_key="port", valid_from="2900-01-01")["id"])
    assert live(service, valid_at="2901-01-01") == ["Port one."]


def test_promoting_what_the_workspace_knows_already_leaves_one_memory(service):
    service.remember("Use uv.", scope="workspace")
    service.promote(service.remember("Use uv.", repo="api")["id"], "workspace")
    assert live(service) == ["Use uv."]


def test_a_written_fact_outlives_a_passage_with_the_same_words(service, tmp_path):
    (tmp_path / "a.txt").write_text("Refunds go through the ledger.")
    service.import_document_tree(str(tmp_path), confirmed=True)
    service.remember("Refunds go through the ledger.", pinned=True)
    (tmp_path / "a.txt").write_text("Something wholly different.")
    service.import_document_tree(str(tmp_path), confirmed=True)
    assert live(service, pinned=True) == ["Refunds go through the ledger."]


def test_judging_happens_outside_the_lock_and_misses_no_write_made_meanwhile(store, monkeypatch):
    judge, locked = rivals.judge, []

    def watched(*given):
        locked.append(bool(store._ctx.db._transaction))
        if len(locked) == 1:
            store.remember("The rate limit is 100 requests.")
        return judge(*given)

    monkeypatch.setattr(rivals, "judge", watched)
    assert store.remember("The rate limit is now 500 requests.")["op"] == "invalidate"
    facts = ["The timeout is 5 seconds.", "The timeout is now 9 seconds."]
    assert store.remember_many(facts, workspace="other")["ops"] == {"add": 1, "invalidate": 1}
    assert locked == [False] * 4
