"""What is asked of memory. It is built once, at the door, and then travels whole."""

from typing import Annotated, Literal

from forelore.access.lines import ANY_LINE, Line
from forelore.access.place import ANYWHERE, NOW, Place, Times
from forelore.limits import Between, Budget, Distinct, Fraction, Label
from forelore.records import MemoryType, Value

MAX_K = 200

Count = Annotated[int, Between(1, MAX_K)]
Types = Annotated[list[MemoryType], Distinct(8)]
TypeLimits = dict[MemoryType, Annotated[int, Between(0, MAX_K)]]
Excluded = Annotated[list[Label], Distinct(5_000)]

Form = Literal["matches", "answer", "brief", "list"]
"""The best matches; only those that answer; a handoff and what is worth knowing; or the latter
whole, without a budget."""


class Query(Value):
    operation: Label
    """What its receipt calls it."""
    form: Form = "matches"
    text: str = ""
    place: Place = ANYWHERE
    times: Times = NOW
    line: Line = ANY_LINE

    # Which memories.
    k: Count = 8
    mtypes: Types | None = None
    mtype_limits: TypeLimits | None = None
    exclude_ids: Excluded | None = None
    min_support: Fraction = 0.0
    """For an answer, the support as an answer; otherwise, how far a memory bears on the text."""
    untrusted: bool = False
    secrets: bool = True
    unasked: bool = False
    """A hook's query. It leaves out rules files, which hosts load by themselves."""
    neighbours: bool = False
    diagnostics: bool = False
    conversations: bool = False
    """Also open threads, rules and earlier exchanges, below the memories."""
    knowledge: bool = False
    """Also the pages and commits of the place's checkouts, among the memories."""

    # How they are packed.
    budget: Budget = 1_500
    max_citations: Count = 5
    coverage: bool = False
    in_time_order: bool = False
    show_ids: bool = False
    estimate_tokens: bool = False

    # What is recorded.
    receipt: bool = True
    whole: bool = False
    """Whether the caller gets the texts besides the context."""
    reinforce: bool = False
