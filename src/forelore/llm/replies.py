"""Reading what an LLM sent: why it stopped, its text, and the JSON in that."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

from forelore.errors import UnavailableError

Outcome = Literal[
    "ok",
    "timeout",
    "rate_limited",
    "refused",
    "unreachable",
    "error",
    "cut_off",
    "declined",
    "malformed",
]

_MOST_OBJECTS = 50
# Google adds the cause, as in "content_filter: RECITATION", and gateways pass on models' own words.
_DECLINED = re.compile(r"content_filter|refusal|safety|recitation|prohibited|blocklist|error_toxic")
_OUT_OF_CONTEXT = ("model_context_window_exceeded", "model_length")
_OUT_OF_TOKENS = ("length", "max_tokens")
_BROKEN_OFF = ("error", "abort", "pause_turn", "insufficient_system_resource")
_THOUGHT = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
# Servers that do not know a model's template pass on its own marks.
_OPENING = re.compile(
    rf"(?i)[<\[◁]{_THOUGHT}[>\]▷]|<\|(?:begin_of_thought\|>|START_THINKING\|>|channel\|>analysis)"
)
_CLOSING = re.compile(
    rf"(?i)[<\[◁]/{_THOUGHT}[>\]▷]|<\|(?:end_of_thought\|>|END_THINKING\|>|channel\|>final)"
)


class LlmError(UnavailableError):
    """Its message holds nothing of the request or the reply."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(message)
        self.outcome: Outcome = outcome


def value_in(reply: Any, adapter: Any) -> Any:
    """From a message of either protocol. `adapter` is pydantic's, for the shape that was asked."""
    if not isinstance(reply, dict) or reply.keys().isdisjoint(("choices", "content")):
        raise LlmError("malformed", "what answered is no chat endpoint; check FORELORE_LLM_URL")
    if reply.get("choices") == []:
        raise LlmError("malformed", "the LLM provider sent no reply; its filter may have held it")
    with suppress(LookupError, TypeError, AttributeError, RecursionError):
        # The last, since a model may draft one or repeat the schema first.
        for candidate in reversed(list(_objects(_text(reply)))):
            with suppress(ValueError):
                if _is_storable(value := adapter.validate_python(candidate, strict=True)):
                    return value
    raise LlmError("malformed", "the LLM's reply was not the JSON that was asked for")


def tokens_in(reply: Any) -> tuple[int, int]:
    """Those read and those written. A reply that is of no use is paid for too."""
    usage = reply.get("usage") if isinstance(reply, dict) else None

    def count(*names: str) -> int:
        counts = (usage.get(f"{name}_tokens") for name in names) if isinstance(usage, dict) else ()
        return next((one for one in counts if type(one) is int), 0)

    return count("prompt", "input"), count("completion", "output")


def _text(reply: Any) -> str:
    if "choices" in reply:
        choice = reply["choices"][0]
        message = choice.get("message") or {}
        _check_finish("refusal" if message.get("refusal") else choice.get("finish_reason"))
    else:
        _check_finish((message := reply).get("stop_reason"))
    content = message.get("content") or ""
    if isinstance(content, list):
        parts = [{"text": part} if isinstance(part, str) else part for part in content]
        if any(part.get("type") == "refusal" for part in parts):
            _check_finish("refusal")
        content = "".join(part["text"] for part in parts if part.get("type", "text") == "text")
    if not content.strip():
        raise LlmError("malformed", "the LLM's reply was empty")
    return str(content)


def _check_finish(given: object) -> None:
    """A reason that is not known here is left to the check of the reply itself."""
    reason = str(given).lower()
    if _DECLINED.match(reason):
        raise LlmError("declined", "the LLM or its provider's content filter declined to answer")
    if reason in _OUT_OF_TOKENS:
        raise LlmError(
            "cut_off",
            "the LLM's reply was cut off at its limit of tokens; raise FORELORE_LLM_MAX_TOKENS, "
            "or the model's context size",
        )
    if reason in _OUT_OF_CONTEXT:
        raise LlmError("cut_off", "the LLM's reply was cut off, as the model's context is full")
    if reason in _BROKEN_OFF:
        raise LlmError("error", "the LLM provider broke off its reply")


def _objects(text: str) -> Iterator[Any]:
    """Models that are not held to a schema put their reasoning or a code fence around it."""
    with suppress(ValueError):
        yield json.loads(text)
        return
    # The opening tag may have been part of the prompt's template.
    answer, at = _CLOSING.split(text)[-1], 0
    if _OPENING.search(answer):
        raise LlmError("cut_off", "the LLM's reply was cut off while it was still reasoning")
    for _ in range(_MOST_OBJECTS):
        if (at := answer.find("{", at)) < 0:
            return
        try:
            value, at = json.JSONDecoder().raw_decode(answer, at)
        except ValueError:
            at += 1
        else:
            yield value


def _is_storable(value: Any) -> bool:
    """JSON can spell a NUL or a lone surrogate, and no store can hold one."""
    spelled = json.dumps(value, ensure_ascii=False).replace("\\\\", "")
    return not re.search(r"\\u0000|[\ud800-\udfff]", spelled)
