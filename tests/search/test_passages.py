from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forelore.limits import MAX_CONTENT
from forelore.search import entities, passages
from forelore.store.schema import PER_MEMORY

PIECES = st.sampled_from(["word ", "End. ", "\n\n", "用户", "x" * 400, "😀" * 90, "a b " * 80])


@settings(max_examples=50)
@given(st.lists(PIECES, min_size=1, max_size=40).map("".join))
def test_passages_cover_the_text_and_are_short(text):
    spans = passages.cut(text)
    assert (spans[0][0], spans[-1][1]) == (0, len(text))
    assert all(before[0] < after[0] <= before[1] for before, after in pairwise(spans))
    assert all(len(text[start:stop].encode()) <= passages.MAX_BYTES for start, stop in spans)


@pytest.mark.parametrize("unit", ["😀", "😀" * 126 + " ", "😀" * 126 + "\n\n" + "😀" * 250])
def test_the_longest_memory_has_room_for_its_passages(unit):
    assert len(passages.cut((unit * MAX_CONTENT)[:MAX_CONTENT])) <= PER_MEMORY


def test_entities_are_people_services_files_and_symbols():
    text = (
        "Priya moved parse_order from src/cart.py to the billing service on Monday. Then we left."
    )
    assert [entity[:2] for entity in entities.extract(text)] == [
        ("Priya", "name"),
        ("parse_order", "symbol"),
        ("src/cart.py", "file"),
        ("billing", "service"),
    ]
