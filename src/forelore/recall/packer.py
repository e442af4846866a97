"""Recalled memories as numbered quotations: how a budget is shared among them, and their layout."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

from forelore import terms
from forelore.knowledge.passages import is_passage_id
from forelore.recall.budget import Meter, Room, caveats, label, outdating, quote, quoted_saving
from forelore.recall.excerpts import Span, excerpt
from forelore.recall.query import Query
from forelore.recall.results import CLEAR, PackedSource, RecalledMemory, Usage
from forelore.text import day, shorten

_LEAST_EXCERPT = 24
# Stored text cannot begin a line in either way; see `budget.quote`.
_NEXT_BLOCK = re.compile(r"\n(?=\[\d+\] |Note: )")


class Packed(NamedTuple):
    context: str
    sources: list[PackedSource]
    usage: Usage
    texts: list[str]
    """What was quoted of each source."""


def pack(
    memories: Sequence[RecalledMemory],
    query: Query,
    measure: Meter,
    *,
    named_repos: Container[str | None] = (),
    lead: str = "",
    tail: str = "",
    notices: Sequence[str] | None = None,
) -> Packed:
    """`lead` and `tail` must fit. Notices go last, and beside items may take a third of the room.

    Where a project has several repositories, a memory of one in `named_repos` says which.
    """
    count, budget = measure.size, query.budget
    lines = [f"Note: {notice}" for notice in notices or () if notice]
    while lines and count("\n".join(lines)) > (budget // 3 if memories else budget):
        lines.pop()
    frame = [text for text in (lead, tail, *lines) if text]
    room: Room[int, Span] = Room(budget - sum(map(measure.line, frame)))
    packer = _Packer(memories, query, measure, named_repos, room)
    packer.choose()
    while True:
        places = packer.order()
        blocks = [packer.block(place, room.forms[place], n) for n, place in enumerate(places, 1)]
        context = "\n".join(filter(None, (lead, *blocks, tail, *lines)))
        # Counts of parts need not add up to the count of the whole, least of all a caller's own.
        size = budget - room.left if measure.stored else count(context) if context else 0
        if size <= budget or not context:
            break
        if room.forms:
            room.drop(max(room.forms))
        else:
            lead, tail, lines, room.left = "", "", [], budget
    if notices is not None and (over := len(memories) - len(places)):
        line = f"Note: {over} more did not fit in {budget} tokens."
        longer = f"{context}\n{line}".lstrip()
        longer_size = size + measure.line(line) if measure.stored else count(longer)
        context, size = (longer, longer_size) if longer_size <= budget else (context, size)
    texts = [packer.quoted(place, room.forms[place]) for place in places]
    sources = [packer.source(place, n) for n, place in enumerate(places, 1)]
    left_out = Counter(
        "exact_value" if memory["exact_value"] else "budget"
        for place, memory in enumerate(memories)
        if place not in room.forms
    )
    whole = sum(map(measure.whole, memories))
    figures = usage(budget, size, whole, measure, len(places), dict(left_out))
    return Packed(context, sources, figures, texts)


def blocks_of(packed: Packed) -> list[str]:
    """Its lead, which may be empty, then the text of each source, then the notices."""
    lead, *rest = _NEXT_BLOCK.split(f"\n{packed.context}")
    return [lead[1:], *rest]


def usage(
    budget: int, size: int, source: int, measure: Meter, packed: int, left_out: dict[str, int]
) -> Usage:
    saved = max(source - size, 0)
    return {
        "budget_tokens": budget,
        "context_tokens": size,
        "source_tokens": source,
        "saved_tokens": saved,
        "savings_ratio": round(saved / source, 4) if source else 0.0,
        "packed_count": packed,
        "omitted_count": sum(left_out.values()),
        "token_counter": measure.counter.name,
        "omission_reasons": left_out,
    }


def _uncited(passage: RecalledMemory) -> str:
    """What its title adds to its citation."""
    citation = passage["provenance"]["citation"]
    return " › ".join(one for one in passage["title"].split(" › ") if one not in citation)


class _Packer:
    """A memory is known by its place in the ranking, and its form is the span that is quoted."""

    def __init__(
        self,
        memories: Sequence[RecalledMemory],
        query: Query,
        measure: Meter,
        named_repos: Container[str | None],
        room: Room[int, Span],
    ) -> None:
        self._room, self._spans = room, room.forms
        self._memories, self._measure, self._query = memories, measure, query
        self._named_repos = named_repos
        self._has_passages = any(is_passage_id(memory["id"]) for memory in memories)
        self._wanted = terms.content_terms(query.text[:4000]) if query.text else set()

    def choose(self) -> None:
        """First a share for each memory, in order; then what is left widens the excerpts."""
        places = sorted(range(len(self._memories)), key=self._turn)
        coverage = self._query.coverage
        if coverage:
            share = max(self._room.left // max(len(places), 1), 2 * _LEAST_EXCERPT)
            for place in self._by_novelty():
                self._take(place, min(share, self._room.left), self._best_passage(place))
        for place in places:
            if place not in self._spans:
                memory = self._memories[place]
                small = memory["tokens"] <= self._room.left // 4
                within = (0, len(memory["content"])) if small else self._best_passage(place)
                self._take(place, self._room.left, within)
        for place in sorted(self._spans):
            whole = (0, len(self._memories[place]["content"]))
            if self._spans[place] != whole:
                limit = self._room.left_for(place)
                if not self._try(place, whole, limit) and coverage:
                    self._take(place, limit, self._best_passage(place))

    def _turn(self, place: int) -> tuple[bool, float]:
        """One that is ahead only for being newer must not take the room of the match."""
        memory, following = self._memories[place], self._memories[place + 1 : place + 2]
        is_lifted = any(
            one["score"] > memory["score"] and newer["id"] == memory["id"]
            for one in following
            for newer in one.get("followed_by", ())
        )
        return self._is_deferred(place + is_lifted), place + 1.5 * is_lifted

    def _is_deferred(self, place: int) -> bool:
        """Pages are long, and must leave room for the notes that were ranked among them."""
        memory = self._memories[place]
        is_weak = memory["absolute_support"] < CLEAR and memory["arm"] not in (
            "proactive",
            "conflict",
        )
        return bool(place) and self._has_passages and (is_passage_id(memory["id"]) or is_weak)

    def order(self) -> list[int]:
        def moment(place: int) -> tuple[float, int, str]:
            memory = self._memories[place]
            return memory["valid_from"], memory["position"], memory["id"]

        return sorted(self._spans, key=moment if self._query.in_time_order else None)

    def quoted(self, place: int, span: Span) -> str:
        content = self._memories[place]["content"]
        start, stop = span
        return "…" * (start > 0) + content[start:stop].strip() + "…" * (stop < len(content))

    def block(self, place: int, span: Span, number: int) -> str:
        memory = self._memories[place]
        title = shorten(_uncited(memory) if is_passage_id(memory["id"]) else memory["title"], 100)
        heading = f"{title}: " if title and not memory["content"].startswith(title) else ""
        text = quote(self.quoted(place, span), verbatim=bool(memory["exact_value"]))
        warnings = [shorten(said, 240) for said in caveats(memory)]
        if "followed_by" in memory:
            warnings.insert(0, outdating(memory, self._numbers()))
        below = "".join(f"\n  Warning: {warning}" for warning in warnings[:3])
        return f"[{number}] {self._label(memory)} {heading}{text}{below}"

    def _numbers(self) -> dict[str, int]:
        return {self._memories[place]["id"]: n for n, place in enumerate(self.order(), 1)}

    def source(self, place: int, number: int) -> PackedSource:
        memory = self._memories[place]
        return {
            "n": number,
            "id": memory["id"],
            "title": memory["title"],
            "tokens": self._room.costs[place],
            "truncated": self._spans[place] != (0, len(memory["content"])),
            "relative_score": memory["relative_score"],
            "absolute_support": memory["absolute_support"],
            "provenance": memory["provenance"],
        }

    def _label(self, memory: RecalledMemory) -> str:
        origin, is_passage = memory["provenance"], is_passage_id(memory["id"])
        return label(
            memory,
            shorten(origin["citation"] or origin["source"], 140 if is_passage else 80),
            shorten(memory["metadata"].get("status", ""), 140) if is_passage else "",
            f"in {memory['repo']}" if memory["repo"] in self._named_repos else "",
            memory["id"] if self._query.show_ids else "",
            "" if memory["valid_to"] is None else f"until {day(memory['valid_to'])}",
            "disputed" if memory["conflict_with"] else "",
            "" if origin["trusted"] else "not reviewed",
        )

    def _best_passage(self, place: int) -> Span:
        start, stop = self._memories[place]["span"]
        return start, min(stop, start + 4000)

    def _take(self, place: int, limit: int, within: Span) -> None:
        memory = self._memories[place]
        if memory["exact_value"]:
            # Without the rest of its source, a value can be taken for what it is not.
            self._try(place, (0, len(memory["content"])), limit)
        elif not self._try(place, within, limit) and (limit >= _LEAST_EXCERPT or not self._spans):
            # The best match is worth having in part; so is a long text without sentences.
            found = excerpt(
                memory["content"],
                within,
                self._wanted,
                lambda span: self._cost(place, span) <= limit,
                mid_sentence=not self._spans or memory["tokens"] > 150,
            )
            if found:
                self._try(place, found, limit)

    def _try(self, place: int, span: Span, limit: int) -> bool:
        return self._room.take(place, span, self._cost(place, span), limit)

    def _cost(self, place: int, span: Span) -> int:
        memory = self._memories[place]
        whole = self._measure.stored and span == (0, len(memory["content"]))
        block = self.block(place, span, len(self._memories))
        return self._measure.line(block, quoted_saving(memory) if whole else 0)

    def _by_novelty(self) -> list[int]:
        """Best first, but one that repeats what is covered waits behind those that add to it."""
        covered: set[str] = set()
        novel: list[int] = []
        repeating: list[int] = []
        for place, memory in enumerate(self._memories):
            held = terms.content_terms(memory["content"][slice(*self._best_passage(place))])
            repeats = len(held - covered) * 3 < len(held) and not memory["conflict_with"]
            (repeating if repeats else novel).append(place)
            covered |= held
        return novel + repeating
