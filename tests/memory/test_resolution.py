"""The pairs are model-labelled. `benchmarks.resolution` prints the figures."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import resolution
from forelore import MemoryService
from forelore.memory.resolution import compare

PAIRS = resolution.read_pairs(resolution.OWN_PAIRS)
# Written to provoke a wrong replacement. Many deserve a flag.
HARD = resolution.read_pairs(resolution.OWN_PAIRS.with_name("hard-coexisting.jsonl"))
WORDS = sorted({word for pair in PAIRS for word in f"{pair['old']} {pair['new']}".split()})


def test_no_true_statement_is_lost_and_most_updates_are_caught(model):
    with MemoryService.create() as service:
        outcomes = [resolution.outcome(service, pair, f"w{n}") for n, pair in enumerate(PAIRS)]
    figures = resolution.figures(PAIRS, outcomes)
    assert figures["lost"] == 0
    assert figures["caught"] >= 0.9
    assert figures["replaced"] >= 0.4
    assert figures["false flags"] <= 0.35


def test_statements_that_coexist_are_not_replaced_in_either_order():
    coexisting = [(p["old"], p["new"]) for p in PAIRS + HARD if p["label"] == "coexist"]
    both_ways = coexisting + [pair[::-1] for pair in coexisting]
    assert [pair for pair in both_ways if compare(*pair).kind == "replaces"] == []


sentences = st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join) | st.text(max_size=30)


@settings(max_examples=600)
@given(sentences, sentences)
def test_any_two_texts_get_a_verdict_and_none_replaces_itself(old, new):
    verdict = compare(old, new, 0.8)
    assert bool(verdict.reason) == (verdict.kind in ("replaces", "conflicts"))
    assert compare(old, old).kind != "replaces"


LIMIT, JEST = "The upload limit is 20 MB.", "Tests run with Jest."


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (LIMIT, "The upload limit is 500 MB. That holds for paying accounts only."),
        (LIMIT, "The upload limit is 500 MB. that was a joke"),
        (LIMIT, "The upload limit is now 500 MB (paying accounts)."),
        (LIMIT, "The upload limit is 500 MB, so long as you pay."),
        (LIMIT, "The upload limit is now 500 MB temporarily."),
        (JEST, "We switched from Jest to Vitest, then went back."),
        (JEST, "We switched from Jest to Vitest and back."),
        (JEST, "We switched from Jest to Vitest, back again."),
        (JEST, "We switched from Jest to Vitest to Jest."),
        (JEST, "We switched from Jest to Vitest then reverted."),
        (JEST, "We switched from Jest to Vitest. It did not last."),
        (JEST, "We nearly switched from Jest to Vitest."),
        (JEST, "We switched from Jest to Vitest briefly."),
        (JEST, "We switched from Jest to Vitest (PoC)."),
        ("Force pushing is allowed.", "Force pushing is not allowed.\nOn main, that is."),
    ],
)
def test_a_change_that_says_more_is_flagged_and_replaces_nothing(old, new):
    assert compare(old, new).kind == "conflicts"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (LIMIT, "The upload limit is 500 MB."),
        (LIMIT, "From now on, the upload limit is 500 MB."),
        (JEST, "We switched from Jest to Vitest."),
    ],
)
def test_a_bare_change_replaces(old, new):
    assert compare(old, new).kind == "replaces"
