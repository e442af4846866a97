"""What checkouts have written down, found beside them and set among the store's memories."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, get_args

from forelore.access import repositories
from forelore.access.bindings import Binding
from forelore.context import Context
from forelore.errors import BusyError, UnavailableError
from forelore.git.checkout import Checkout, open_checkout
from forelore.knowledge import index
from forelore.knowledge.candidates import KINDS, Finder, Reach
from forelore.knowledge.edits import as_memory, located
from forelore.knowledge.passages import is_passage_id
from forelore.knowledge.search import Match, ranked
from forelore.knowledge.shelf import shelf_of
from forelore.knowledge.views import View
from forelore.knowledge.withheld import Withheld
from forelore.models.counters import byte_length, count_tokens
from forelore.recall.merging import on_one_scale, worths_of
from forelore.recall.query import Query
from forelore.recall.results import CLEAR, RecalledMemory, unranked
from forelore.records import MemoryType
from forelore.search.index import models
from forelore.search.question import parse

# The seconds that a query may spend on vectors. Less while the index has also taken some.
_EMBEDDING, _HASTY_EMBEDDING = 1.5, 0.4
_MOST_CHECKOUTS = 16
_IN_A_BRIEF = 3
# Someone took the trouble to write a note, and of two equal matches it is the one to read.
_HEAD_START = 0.25


class Searched(NamedTuple):
    passages: list[RecalledMemory]
    """Best first."""
    shortfall: str = ""
    """Why better ones may have been missed."""
    by_text: bool = False
    size: int = 0
    """How many passages the checkouts have."""
    ended: Sequence[str] = ()
    """The memories whose place an index has taken just now."""


def checkouts_of(
    ctx: Context, given: Mapping[str, Checkout], seen: Mapping[str, list[Binding]]
) -> dict[str, Checkout]:
    """By repository: those that were given, or else where each was last seen."""
    some = dict(list(given.items())[:_MOST_CHECKOUTS])
    found = {
        # A member has only been named so far, which takes no git process.
        **{
            n: one if one.head else open_checkout(one.root, need_git=False)
            for n, one in some.items()
        },
        **{name: repositories.last_seen(ctx, bindings) for name, bindings in seen.items()},
    }
    return {name: checkout for name, checkout in found.items() if checkout}


def search(
    ctx: Context, query: Query, checkouts: Mapping[str, Checkout], told: Mapping[str, Withheld]
) -> Searched:
    """An index that cannot be used is a shortfall, and takes no memory from the caller."""
    found: list[tuple[Match, View]] = []
    shortfalls, by_text, size = [], False, 0
    ended: list[str] = []
    gaps: dict[str, str] = {}
    deadline = time.monotonic() + index.TOP_UP
    for at, (name, checkout) in enumerate(checkouts.items()):
        left = len(checkouts) - at
        try:
            shelf = shelf_of(ctx, checkout, (name, told[name]) if name in told else None)
            indexer = index.Indexer(ctx, checkout, shelf=shelf)
            view = indexer.run(max(deadline - time.monotonic(), 0.1) / left, about=query.text)
            ended += indexer.ended
            matches, shortfall, mode = _matches(ctx, query, view, 1 / len(checkouts))
        except (BusyError, UnavailableError) as error:
            shortfalls.append(f"{name}'s pages and commits were not searched: {error}")
            continue
        found += [(match, view) for match in matches]
        gaps |= {name: view.gap} if view.gap else {}
        shortfalls.append(shortfall)
        by_text, size = by_text or mode == "text", size + len(view.numbers)
    found.sort(key=lambda pair: -pair[0].score)
    passages = [_recalled(query, *pair) for pair in _wanted(query, found)]
    if gaps and len(checkouts) > 1:
        gaps = {"": f"not yet indexed: parts of {', '.join(gaps)}. Run 'forelore learn' in each"}
    shortfalls += [gap[:1].lower() + gap[1:] for gap in gaps.values()]
    said = dict.fromkeys(one.rstrip(".") for one in shortfalls if one)
    return Searched(passages, "; ".join(said), by_text, size, ended)


def joined(
    query: Query, notes: Sequence[RecalledMemory], passages: Iterable[RecalledMemory]
) -> list[RecalledMemory]:
    """Each in its own order, and the one with more support first. The first `k` are the result.

    However many passages match, half of the places are open to notes that clearly do.
    """
    texts = {memory["content"] for memory in notes}
    waiting = [one for one in passages if one["content"] not in texts]
    if not waiting:
        return list(notes)
    if query.form == "brief":
        lasting = [memory for memory in notes if memory["why_recalled"] != "recent"]
        return [*lasting, *waiting, *(m for m in notes if m["why_recalled"] == "recent")]
    worths = worths_of(notes, _HEAD_START) + worths_of(waiting, 0.0)
    every = [*notes, *waiting]
    merged = [every[at] for at in sorted(range(len(every)), key=lambda at: -worths[at])]
    clear = [memory["id"] for memory in notes if memory["absolute_support"] >= CLEAR]
    sure = set(clear[: query.k // 2])
    others = [memory["id"] for memory in merged if memory["id"] not in sure]
    kept = sure.union(others[: query.k - len(sure)])
    merged.sort(key=lambda memory: memory["id"] not in kept)
    return on_one_scale(merged, is_passage_id)


def _matches(ctx: Context, query: Query, view: View, share: float) -> tuple[list[Match], str, str]:
    """With what the search fell short of, and its mode."""
    times = [one for one in (query.times.valid_at, query.times.known_at) if one is not None]
    question = parse(query.text, min(times, default=time.time()), ctx.caller.utc_offset)
    limits = query.mtype_limits or {}
    types = [one for one in query.mtypes or get_args(MemoryType) if limits.get(one) != 0]
    kinds = [kind for kind in KINDS if ("episodic" if kind == "commit" else "semantic") in types]
    reach = Reach(kinds, min(times, default=None), query.exclude_ids or ())
    finder = Finder(view, question, reach)
    if not (finder.words and any(finder.allowed.values())):
        return [], "", ""
    numbers, loaded = finder.likeliest(query.k), models(ctx)
    space, embeddings = loaded.embed([question.text], query=True)
    if not (embeddings and embeddings[0].readable):
        reason = loaded.embedding.reason or "the model does not read this script"
        return ranked(finder, finder.candidates(numbers), "text"), reason, "text"
    from forelore.knowledge.vectors import Comparison

    comparison = Comparison(ctx, finder, space, embeddings[0])
    candidates = finder.candidates(numbers + comparison.nearest(query.k))
    comparison.add_signals(candidates, share * (_HASTY_EMBEDDING if view.gap else _EMBEDDING))
    mode = "words" if len(embeddings[0].tokens) else "sentences"
    awaiting = comparison.awaiting
    reason = f"passages without a vector: {awaiting:,}; 'forelore learn' makes them"
    return ranked(finder, candidates, mode), reason if awaiting and not view.gap else "", mode


def _wanted(query: Query, found: list[tuple[Match, View]]) -> list[tuple[Match, View]]:
    if query.form == "brief":
        first: dict[str, tuple[Match, View]] = {}
        for match, view in found:
            if match.support >= CLEAR:
                first.setdefault(match.passage.path or match.passage.commit, (match, view))
        return list(first.values())[:_IN_A_BRIEF]
    least = 0.0 if query.form == "answer" else query.min_support
    # A limit on one type may turn some away.
    most = query.k * (4 if query.mtype_limits else 1)
    return list({m.passage.id: (m, v) for m, v in found if m.support >= least}.values())[:most]


def _recalled(query: Query, match: Match, view: View) -> RecalledMemory:
    count = byte_length if query.estimate_tokens else count_tokens
    memory = as_memory(located(view, match.passage), count)
    reasons = [f"has {', '.join(match.words[:6])}"] if match.words else []
    reasons += ["close in meaning"] if "gist" in match.parts and match.support >= 0.25 else []
    reasons += ["holds in place of a record that matches"] if "status" in match.parts else []
    why = "; ".join(reasons) or ("loosely related" if match.parts else "from that time")
    recalled = unranked(memory, "lexical" if match.words else "semantic", why)
    recalled["score"], recalled["absolute_support"] = round(match.score, 4), round(match.support, 4)
    recalled["answer_support"] = round(match.answering, 4)
    if query.diagnostics:
        recalled["signals"] = {name: round(part, 4) for name, part in match.parts.items() if part}
    return recalled
