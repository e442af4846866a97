import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forelore.admin.wiring import jsonc

KEYS = st.text('ab/"é*', max_size=3)
VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["//x", "/* y */", "a,}", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
GAPS = st.sampled_from(["", " ", "\n  ", "\r\n\t", " // note, }\n", "/* note */"])


@st.composite
def documents(draw):
    def spelled(value):
        if not isinstance(value, dict | list):
            return json.dumps(value)
        keyed = isinstance(value, dict)
        pairs = value.items() if keyed else (("", item) for item in value)
        items = [
            f"{draw(GAPS)}{json.dumps(key) + ':' if keyed else ''}{spelled(item)}{draw(GAPS)}"
            for key, item in pairs
        ]
        inside = ",".join(items) + ("," if items and draw(st.booleans()) else "") + draw(GAPS)
        return f"{{{inside}}}" if keyed else f"[{inside}]"

    data = draw(st.dictionaries(KEYS, VALUES, min_size=1, max_size=4))
    return data, spelled(data)


@settings(max_examples=60)
@given(documents(), VALUES)
def test_adding_and_removing_changes_nothing_else(document, value):
    data, text = document
    assert jsonc.loads(text) == data
    added = jsonc.put(text, ["hooks", "Stop", 0], value)
    assert jsonc.loads(added) == data | {"hooks": {"Stop": [value]}}
    assert jsonc.remove(added, ["hooks", "Stop", 0]) == text
    for key in data:
        rest = jsonc.remove(added, [key])
        assert jsonc.loads(rest) == {k: v for k, v in jsonc.loads(added).items() if k != key}


def test_a_new_file_is_laid_out_as_plain_json():
    text = jsonc.put(jsonc.put("{}\n", ["a", "b", 0], {"c": 1}), ["a", "b", 1], 2)
    assert text == json.dumps({"a": {"b": [{"c": 1}, 2]}}, indent=2) + "\n"


@pytest.mark.parametrize(
    "text", ['{"a" 1}', '{"a": 1 "b": 2}', "{a: 1}", '{"a": [', "{} {}", "{,}", "[" * 5000]
)
def test_broken_text_is_refused(text):
    with pytest.raises(json.JSONDecodeError):
        jsonc.loads(text)
