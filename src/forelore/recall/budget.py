"""Fitting stored text into a number of tokens: measuring it, quoting it, and choosing what fits.

Recall, briefs and the advice of hooks all do it this way. No tokenizer is needed: a memory can cost
the count stored with it, and other text its length in bytes, which no tokenizer exceeds.
"""

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Generic, NamedTuple, TypeVar

from forelore.context import Context
from forelore.memory.anchors import describe
from forelore.models import counters
from forelore.records import Memory, Value
from forelore.text import day

Item = TypeVar("Item")
Form = TypeVar("Form")

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_LOOKS_LIKE_OURS = re.compile(r"\[\d+\]|Note:")


class Meter(NamedTuple):
    """Counts tokens or, with `stored`, bounds them without loading a tokenizer."""

    counter: counters.Counter
    stored: bool = False

    def size(self, text: str, saving: int = 0) -> int:
        """`saving` is that of the memories which the text quotes whole."""
        return self.counter.count(text) - (saving if self.stored else 0)

    def line(self, text: str, saving: int = 0) -> int:
        """With the line break after it."""
        return self.size(text, saving) + 1

    def whole(self, memory: Memory) -> int:
        if self.stored or self.counter.name == counters.DEFAULT_ENCODING:
            return memory["tokens"]
        return self.counter.count(memory["content"])


BOUND = Meter(
    counters.Counter(f"{counters.DEFAULT_ENCODING}.bound", counters.byte_length), stored=True
)


def meter(ctx: Context, *, stored: bool = False) -> Meter:
    if ctx.token_counter:
        return Meter(counters.custom_counter(ctx.token_counter))
    encoding = ctx.settings.get("TOKENIZER") or counters.DEFAULT_ENCODING
    if stored and encoding == counters.DEFAULT_ENCODING:
        return BOUND
    return Meter(counters.named_counter(encoding))


def saving_of(text: str, most_tokens: int) -> int:
    """How many fewer tokens than bytes a text is known to have."""
    return max(counters.byte_length(text) - most_tokens, 0)


def quote(text: str, *, verbatim: bool = False) -> str:
    """Later lines are indented, so that stored text cannot pass for another item or a notice."""
    first, *rest = text.splitlines(keepends=True) or [""]
    indented = (
        line if verbatim and not _LOOKS_LIKE_OURS.match(line) else f"  {line}" for line in rest
    )
    return f'"{first}{"".join(indented)}"'


def quoted_saving(memory: Memory) -> int:
    """An indent can split a line break from its token."""
    breaks = len(memory["content"].splitlines()) - 1
    return saving_of(memory["content"], memory["tokens"] + breaks)


def inline(text: str) -> str:
    """For where each line is an item, so that nothing in the text can pass for another."""
    return _CONTROLS.sub(" ", text)


def inline_saving(memory: Memory) -> int:
    """A changed character, and each edge, may split the tokens beside it."""
    text, changed = _CONTROLS.subn(" ", memory["content"])
    return saving_of(text, memory["tokens"] + 4 * (changed + 2))


def label(memory: Memory, source: str, *remarks: str) -> str:
    """What stands before a quotation: its date, its source, and whatever else is not empty."""
    # A page has no date until git has been asked for it.
    is_dated = memory["valid_from"] or memory["provenance"]["source"] != "checkout"
    parts = (day(memory["valid_from"]) if is_dated else "", source, *remarks)
    return f"({', '.join(filter(None, parts))})"


def caveats(memory: Memory) -> list[str]:
    """What has happened to the code that it is about."""
    return [said for said in map(describe, memory["anchors"]) if said]


def outdating(memory: Memory, numbers: Mapping[str, int] = MappingProxyType({})) -> str:
    """The newer memory that may outdate it: by its number, if the reader has it before them."""
    if not (newer := memory.get("followed_by")):
        return ""
    if shown := [numbers[one["id"]] for one in newer if one["id"] in numbers]:
        return f"may be outdated by {', '.join(f'[{number}]' for number in shown)}"
    quoted = newer[0]["content"] and f' "{inline(newer[0]["content"])}"'
    return f"may be outdated by {newer[0]['id']}{quoted}"


def doubts(memory: Memory) -> list[str]:
    """Every reason to think that it no longer holds."""
    return [*caveats(memory), *filter(None, [outdating(memory)])]


class Room(Generic[Item, Form]):
    """A budget, and the items that have been let into it, each in the form that fitted."""

    def __init__(self, budget: int) -> None:
        self.left = budget
        self.forms: dict[Item, Form] = {}
        self.costs: dict[Item, int] = {}

    def left_for(self, item: Item) -> int:
        """With what it takes up already."""
        return self.left + self.costs.get(item, 0)

    def take(self, item: Item, form: Form, cost: int, limit: int) -> bool:
        """Let an item in, in place of any earlier form of it, if it costs at most `limit`."""
        if cost <= limit:
            self.left = self.left_for(item) - cost
            self.forms[item], self.costs[item] = form, cost
        return cost <= limit

    def drop(self, item: Item) -> None:
        self.left += self.costs.pop(item)
        del self.forms[item]


class Line(Value):
    urgency: int
    """The lowest is given up last."""
    text: str
    under: "Line | None" = None
    """A heading, which is printed only above lines that fit; or another line, which must fit."""
    shorter: str = ""
    saving: int = 0


def fit(lines: Sequence[Line], budget: int, measure: Meter) -> dict[Line, str]:
    """The lines and headings that there is room for, in their order, each with its wording."""
    room: Room[Line, str] = Room(budget)
    for line in sorted(lines, key=lambda line: line.urgency):
        heading = line.under if line.under not in room.forms else None
        if heading and heading.under:
            continue
        above = measure.line(heading.text) if heading else 0
        for text, saving in ((line.text, line.saving), (line.shorter, 0)):
            if text and room.take(line, text, measure.line(text, saving), room.left - above):
                if heading:
                    room.take(heading, heading.text, above, room.left)
                break
    order = (part for line in lines for part in (line.under, line) if part)
    return {part: room.forms[part] for part in order if part in room.forms}
