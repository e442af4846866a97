"""All cases are model-labelled. `benchmarks.resolution` prints the figures."""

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
