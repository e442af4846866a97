"""All cases are model-labelled. `benchmarks.resolution` prints the figures."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import resolution
from forelore import MemoryService
from forelore.memory.resolution import by_wording, compare

SHORT = [p for path in sorted(resolution.CASES.glob("short*")) for p in resolution.read_pairs(path)]
WORDS = sorted({word for pair in SHORT for word in f"{pair['old']} {pair['new']}".split()})


def test_on_notes_that_nothing_was_tuned_on_no_fact_is_lost_and_most_reversals_are_named(model):
    with MemoryService.create() as service:
        figures = resolution.measure(service, resolution.project(resolution.HELD_OUT[0]))
    assert figures.lost == 0
    assert figures.named >= 0.7
    assert max(figures.needless, figures.in_store) <= 0.2


def test_statements_that_coexist_are_not_replaced_in_either_order():
    coexisting = [(pair["old"], pair["new"]) for pair in SHORT if pair["label"] == "coexist"]
    for name in resolution.FITTED:
        pairs = resolution.project(name).pairs
        coexisting += [(p["older"], p["newer"]) for p in pairs if p["label"] != "reversal"]
    both_ways = coexisting + [pair[::-1] for pair in coexisting]
    assert [pair for pair in both_ways if kind_of(*pair) == "replaces"] == []


def kind_of(old, new):
    return verdict.kind if (verdict := by_wording(old, new)) else None


sentences = st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join) | st.text(max_size=30)


@settings(max_examples=300)
@given(sentences, sentences)
def test_any_two_texts_get_a_verdict_and_none_replaces_itself(old, new):
    verdict = compare(old, new)
    assert bool(verdict.reason) == (verdict.kind != "unrelated")
    assert compare(old, old).kind != "replaces"


LIMIT = "The upload limit is 20 MB."


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (LIMIT, "The upload limit is 500 MB."),
        (LIMIT, "From now on, the upload limit is 2 GB."),
        ("Worker pool size: 8", "Worker pool size: 16"),
        ("Set MAX_RETRIES=3 in the worker.", "Set MAX_RETRIES=5 in the worker."),
        ("Access tokens expire after 15 minutes.", "Access tokens now expire after 1 hour."),
        ("The default branch is master.", "The default branch is main."),
        ("The budget is $40 a day. Ask first.", "The budget is $60 a day. Ask first."),
        ("O limite da API é 100 por minuto.", "O limite da API é 300 por minuto."),
        ("In staging, the limit for guests is 5.", "In staging, the limit for guests is 9."),
        ("Rate limit: 100 requests per minute", "Rate limit: 250 requests per minute"),
        ("poolSize = 8", "poolSize = 16"),
        ("REQUEST_TIMEOUT_MS=500", "REQUEST_TIMEOUT_MS=900"),
        ("Logs are kept for 30 days.", "Logs are kept for 90 days."),
        ("The default database is MySQL.", "The default database is Postgres."),
        ("Лимит загрузки составляет 20 МБ.", "Лимит загрузки составляет 50 МБ."),
        ("数据库连接池大小是 20。", "数据库连接池大小是 50。"),
    ],
)
def test_a_plainly_changed_value_replaces(old, new):
    assert kind_of(old, new) == "replaces"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (LIMIT, "The upload limit is 500 MB. That holds for paying accounts only."),
        (LIMIT, "The upload limit is now 500 MB (paying accounts)."),
        (LIMIT, "The upload limit is now 500 MB temporarily."),
        (LIMIT, "The upload limit is 20 files."),
        (LIMIT, "The upload limit was 5 MB."),
        (LIMIT, "The upload limit is 5 MB?"),
        ("If the pool size is 8, the job hangs.", "If the pool size is 16, the job hangs."),
        ("Tests run with Jest.", "We switched from Jest to Vitest, then went back."),
        ("Tests run with Jest.", "We switched from Jest to Vitest."),
        ("Force pushing is allowed.", "Force pushing is not allowed."),
        ("I like tabs", "I dislike tabs"),
        ("Lint with flake8 before each commit.", "Ruff checks the code before a commit."),
    ],
)
def test_any_other_change_is_named_and_replaces_nothing(old, new):
    assert compare(old, new).kind in ("conflicts", "related")


@pytest.mark.parametrize(
    "text",
    [
        "The default branch is {main|protected}.",
        "The default theme is {dark|accessible}.",
        "Enabled by default: {eslint|biome}",
        "La branche par défaut est {main|protégée}.",
        "The dashboard shows the last {7|30} days.",
        "The ticket about the rate limit is {412|977}.",
        "Timeout bug: {412|977}",
        "The budget review is {12.03.2026|19.06.2026}.",
        "Max's extension is {12|14}.",
        "The job crashes with POOL_SIZE={1|64}.",
        "POOL_SIZE={1|64} hangs the job.",
        "Batch size: {32|64} gave NaNs.",
        "Do not set MAX_RETRIES={0|100}.",
        "Never use timeout={0|1}",
        "Tried batch_size={32|64}",
        "Load test done. Batch size: {32|64}. No gain.",
        "The test checks that the size is {0|3}.",
        "The build fails because the size is {0|3}.",
        "A supported key size is {2048|4096}.",
        "Another page size is {50|100}.",
        "Its timeout is {30|60} seconds.",
        "This function's timeout is {30|60} seconds.",
        "The timeout is {30|60} here.",
        "Some tokens expire after {5|60} minutes.",
        "It expires after {5|60} minutes.",
        "Avoid POOL_SIZE={1|2}",
        "pytest --timeout={10|60}",
        "GET /items?limit={10|50}",
        "Measured bundle size: {510|490} kB",
        "Icon sizes: {16|32}",
        "The default reviewers are {user1|user2}.",
        "The non-default database is {MySQL|Postgres}.",
        "The timeout is {5|10} seconds in some cases.",
        "Sein Limit ist {5|6}.",
        "支持的大小是 {5|6}。",
        "Eine erlaubte Größe ist {16|32}.",
        "Une taille possible est {16|32}.",
        "Su límite es {16|32}.",
        "Его лимит составляет {16|32}.",
        "这个接口的超时是 {30|60}。",
    ],
)
def test_a_value_that_is_only_mentioned_or_one_of_several_replaces_nothing(text):
    start, one, other, end = re.split("[{|}]", text)
    assert kind_of(start + one + end, start + other + end) != "replaces"
