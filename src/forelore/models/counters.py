"""Token counts under a real tokenizer, which is loaded on first use."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from forelore import parts
from forelore.errors import ValidationError

DEFAULT_ENCODING = "cl100k_base"
ENCODINGS = (DEFAULT_ENCODING, "o200k_base")


class Counter(NamedTuple):
    name: str
    count: Callable[[str], int]


def count_tokens(text: str, encoding: str = DEFAULT_ENCODING) -> int:
    """Without the tokenizer it is a bound, so that a budget is still kept."""
    if not text or not _has_tokenizer():
        return byte_length(text)
    import toktok

    return int(toktok.batch_count([text], encoding, threads=1)[0])


@functools.cache
def _has_tokenizer() -> bool:
    return parts.loads("toktok")


def byte_length(text: str) -> int:
    """No byte-pair encoding spends more than one token on a byte."""
    return len(text.encode("utf-8", "replace"))


def named_counter(encoding: str) -> Counter:
    if encoding not in ENCODINGS:
        raise ValidationError(
            f"FORELORE_TOKENIZER is {encoding!r}. Choose one of: {', '.join(ENCODINGS)}."
        )
    name = encoding if _has_tokenizer() else f"{encoding}.bound"
    return Counter(name, functools.partial(count_tokens, encoding=encoding))


def custom_counter(function: Callable[[str], int]) -> Counter:
    """The caller's own counter, named by its `identity` attribute or else its `__name__`."""

    def count(text: str) -> int:
        tokens = function(text)
        if isinstance(tokens, bool) or not hasattr(tokens, "__index__") or tokens < 0:
            raise ValidationError(f"token_counter must return a count, not {tokens!r:.40}.")
        return int(tokens)

    name = getattr(function, "identity", None) or getattr(function, "__name__", "")
    return Counter(name if name and name != "<lambda>" else "custom", count)
