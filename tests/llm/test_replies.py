"""What a reply is taken for, whichever server sent it."""

import pytest
from pydantic import TypeAdapter

from forelore.llm.replies import LlmError, value_in

SHAPE = TypeAdapter(dict[str, int])


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<THINK>", "</THINK>"),
        ("<seed:think>", "</seed:think>"),
        ("◁think▷", "◁/think▷"),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|channel|>analysis<|message|>", "<|end|><|channel|>final<|message|>"),
    ],
)
def test_a_draft_in_unfinished_reasoning_is_no_answer(opening, closing):
    draft = opening + '{"n": 1}'
    assert value_in({"content": draft + closing + '{"n": 2}'}, SHAPE) == {"n": 2}
    with pytest.raises(LlmError, match="still reasoning"):
        value_in({"content": draft}, SHAPE)


@pytest.mark.parametrize(
    ("reply", "cause"), [(None, "LLM_URL"), ({"ok": 1}, "LLM_URL"), ({"choices": []}, "no reply")]
)
def test_the_model_is_not_blamed_for_what_is_no_message(reply, cause):
    with pytest.raises(LlmError, match=cause):
        value_in(reply, SHAPE)
