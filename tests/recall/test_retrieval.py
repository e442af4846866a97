import time

import pytest

from benchmarks.recall_data import cases
from forelore import MemoryService, ValidationError
from forelore.search.ranker import DEPTH
from tests.support import count_tokens

NOTES = [row[0] for rows in cases("answers-fit").values() for row in rows][150:180]
AWKWARD = {
    "src/auth.py": "Tokens are checked in src/auth.py first.",
    "don't": "We don't squash merges.",
    "pre-edit": "The pre-edit hook must be quick.",
    "a::b": "Call a::b before shutdown.",
    "C++": "The codec is in C++.",
    '"': 'A stray " breaks the importer.',
    "AND": "Filters are joined with AND.",
    "用户身份": "系统需要验证用户身份",
    "用户": "系统需要验证用户身份",
    "user id": "getUserById hits the cache.",
}
DAY = 86_400


def fill(service, texts, **options):
    return [service.remember(text, resolve_conflicts=False, **options)["id"] for text in texts]


def texts(result):
    return [memory["content"] for memory in result["memories"]]


@pytest.fixture(params=["model", "no model"])
def either(request):
    if request.param == "model":
        request.getfixturevalue("model")


def test_a_paraphrase_is_found_from_another_process(model, service):
    from tests.support import run_cli

    fact = "We moved the task queue from Celery to Dramatiq because retries kept vanishing."
    fill(service, [*NOTES[:5], fact], workspace="shop", repo="worker")
    done = run_cli("recall", "why was our job queue changed?", "-w", "shop", "-r", "worker")
    assert (
        done.stdout.splitlines()[0]
        == f'[1] ({time.strftime("%Y-%m-%d", time.gmtime())}, agent) "{fact}"'
    )


def test_awkward_terms_find_the_note_that_holds_them(either, store):
    fill(
        store,
        [*dict.fromkeys(AWKWARD.values()), "数据库每晚备份", "The parser is in C.", *NOTES[:4]],
    )
    assert {query: texts(store.recall(query))[:1] for query in AWKWARD} == {
        query: [note] for query, note in AWKWARD.items()
    }
    assert "数据库每晚备份" not in texts(store.recall("用户"))


def test_an_unrelated_question_gets_nothing_and_no_answer(either, service):
    fill(service, NOTES)
    result = service.recall("What is the capital of France?")
    assert (result["count"], result["context"]) == (0, "")
    answer = service.grounded_recall("What is the capital of France?")
    assert (answer["abstained"], answer["citations"], answer["answer"]) == (True, [], "")


def test_a_huge_memory_without_punctuation_gives_its_matching_part(store):
    filler = "the quick brown fox jumps over a lazy dog " * 1180
    store.remember(f"{filler}the zeppelin hangar code is mauve {filler}".strip())
    result = store.recall("zeppelin hangar", token_budget=60)
    assert "zeppelin hangar code is mauve" in result["context"]
    assert count_tokens(result["context"]) <= 60
    assert result["packed_sources"][0]["truncated"]


def test_a_long_memory_is_found_by_the_meaning_of_one_passage(model, service):
    wanted = "Invoices must be approved by two accountants before payment."
    service.remember("\n\n".join([*NOTES, *NOTES[:9], wanted, *NOTES[:9]]))
    assert (
        wanted in service.recall("which accountant authorises a bill?", token_budget=250)["context"]
    )


def test_a_reply_is_found_through_its_question(either, service):
    session = service.start_session("chat")["session_id"]
    fill(service, NOTES[:8], workspace="chat")
    turns = ["Ana: Which city hosts the offsite?", "Bo: Lisbon, same as before."]
    fill(service, turns, session_id=session, mtype="episodic")
    assert set(texts(service.recall("offsite city", workspace="chat"))[:2]) == set(turns)


def test_facts_of_one_session_do_not_pad_each_other(model, service):
    fill(service, NOTES[:8], session_id=service.start_session("game")["session_id"])
    assert texts(service.recall("What compression do saves use?")) == [NOTES[0]]


def test_a_two_hop_question_finds_both_facts(either, store):
    facts = ["Ingrid owns the coupon engine.", "Ingrid works from Oslo."]
    fill(store, [*facts, *NOTES[:10]])
    result = store.recall("Where does the owner of the coupon engine work?")
    assert texts(result)[:2] == facts
    assert "through Ingrid" in result["memories"][1]["why_recalled"]


def test_neither_a_hop_nor_a_neighbour_leaves_the_view(store):
    session = store.start_session("a")["session_id"]
    options = {"session_id": session, "mtype": "episodic"}
    store.remember("Who owns the coupon engine? Ingrid does.", **options)
    store.remember("Ingrid works from Oslo.", source="web", **options)
    store.remember("Ingrid works from Bergen.", workspace="b")
    result = store.recall(
        "Where does the coupon engine owner work?", workspace="a", retrieval_recipe="conversation"
    )
    assert texts(result) == ["Who owns the coupon engine? Ingrid does."]


def test_a_date_in_the_question_chooses_between_like_memories(service):
    now = time.time()
    for name, moment in (("red", "2024-03-05"), ("green", "2024-09-05"), ("blue", now - DAY)):
        service.remember(f"Deployed the {name} build.", mtype="episodic", valid_from=moment)
    assert "red" in texts(service.recall("Which build was deployed in March 2024?"))[0]
    assert "green" in texts(service.recall("build deployed on 5 September 2024"))[0]
    assert texts(service.recall("What happened yesterday?")) == ["Deployed the blue build."]


def test_age_does_not_bury_the_fact_that_answers(model, service):
    service.remember("Money is stored as integer cents.", valid_from="2015-01-01")
    fill(service, ["Money talk is on Friday.", "Avatars are stored in S3."], importance=1.0)
    assert "cents" in texts(service.recall("How is money stored?"))[0]


def test_what_was_true_then_is_recalled(store):
    for limit, since in ((100, "2025-01-01"), (500, "2025-06-01")):
        store.remember(f"The rate limit is {limit}.", subject_key="rate", valid_from=since)
    assert texts(store.recall("rate limit")) == ["The rate limit is 500."]
    then = store.recall("rate limit", valid_at="2025-03-01")
    assert then["historical"]
    assert then["context"] == '[1] (2025-01-01, agent, until 2025-06-01) "The rate limit is 100."'


def test_filters_and_limits_apply_before_the_cut(service):
    crowd = [{"content": f"Cache warmed {n}.", "mtype": "episodic"} for n in range(DEPTH + 30)]
    service.remember_many(crowd)
    rule = "Before a release, and only then, have someone flush the cache by hand."
    rule_id = service.remember(rule, mtype="procedural")["id"]
    assert texts(service.recall("cache warmed", mtypes=["procedural"])) == [rule]
    limited = service.recall("cache warmed", k=5, mtype_limits={"episodic": 2})["memories"]
    assert [memory["mtype"] for memory in limited] == ["episodic", "episodic", "procedural"]
    assert service.recall("flush release", exclude_ids=[rule_id])["count"] == 0


def test_an_empty_recall_says_that_matches_await_review(store):
    store.remember("The vendor's limit is 40 calls.", source="web")
    result = store.recall("vendor limit", show_ids=True)
    assert result["note"].startswith("1 matching memory awaits review")
    assert "40" not in result["context"]
    assert "review" not in store.recall("zeppelin")["note"]
    assert "not reviewed" in store.recall("vendor limit", include_untrusted=True)["context"]


def test_both_sides_of_a_dispute_are_shown_newer_first(service):
    old, new = fill(service, ["Builds run on Jenkins.", "We are all on Buildkite."])
    service.link(new, old, relation="conflicts")
    result = service.recall("Jenkins")
    assert [memory["id"] for memory in result["memories"]] == [new, old]
    assert result["context"].count("disputed") == 2


def test_a_disputed_paragraph_brings_nothing_along(service):
    long, other = fill(
        service, ["Builds run on Jenkins. " + "More detail. " * 20, "Lunch is free."]
    )
    service.link(other, long, relation="conflicts")
    result = service.recall("Jenkins")
    assert result["count"] == 1 and "disputed" in result["context"]


def test_a_note_whose_code_is_gone_carries_a_warning(service, repo):
    repo.commit({"pager.py": "def paginate(rows):\n    return rows[:10]\n"})
    service.remember("Paging is off by one.", repo_root=str(repo.root), files=["pager.py"])
    repo.commit({"pager.py": None, "other.txt": "x"})
    assert (
        "Warning: pager.py is gone" in service.recall("paging", repo_root=str(repo.root))["context"]
    )


def test_diagnostics_add_up_to_the_score(model, service):
    fill(service, NOTES[:6])
    result = service.recall("How often does physics update?", diagnostics=True)
    for memory in result["memories"] or pytest.fail("nothing was found"):
        parts = result["diagnostics"]["memories"][memory["id"]]
        assert sum(parts.values()) == pytest.approx(memory["score"], abs=0.01)


def test_a_recall_does_not_wait_for_a_writer(service):
    service.remember("The widget is blue.")
    with MemoryService.create(service._ctx.settings.db) as other, other._ctx.db.write():
        assert service.recall("widget", reinforce=True)["count"] == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"query": " "}, "query is empty"),
        ({"query": "a\0"}, "NUL"),
        ({"k": 0}, "k must be"),
        ({"token_budget": -1}, "token_budget"),
        ({"packing_mode": "tight"}, "packing_mode"),
        ({"mtype_limits": {"dream": 1}}, "mtype_limits"),
        ({"mtype_limits": [1]}, "mtype_limits"),
        ({"valid_at": "soon"}, "valid_at"),
    ],
)
def test_bad_input_is_refused_by_name(service, options, cause):
    with pytest.raises(ValidationError, match=cause):
        service.recall(**{"query": "widget"} | options)
