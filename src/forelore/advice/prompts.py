"""The memories that bear on a prompt or an error."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from forelore import terms
from forelore.access.place import Place
from forelore.access.repositories import name_of, sighting_of
from forelore.advice.offers import MATCHED, Offer, quoted_ids
from forelore.backend import if_reachable, send
from forelore.capture.dialogue.prose import telling_terms
from forelore.capture.mutes import FAILURE, PROMPT
from forelore.git.checkout import Checkout
from forelore.memory.shared.listing import may_have_notes
from forelore.recall import delivery
from forelore.recall.packer import Packed, blocks_of
from forelore.recall.query import Query
from forelore.recall.results import RecalledMemory
from forelore.search.index import models
from forelore.sessions.occasion import Occasion
from forelore.store.captured.advice import Item

PROMPT_TOKENS = 500
"""It is kept to by a bound that counts our own words in bytes, so less is really sent."""
_PROMPT_MEMORIES = 3
_CLEAR_SUPPORT = 0.5
_IMPORTED_SUPPORT = 0.7
_SPECIFIC_TERMS, _SHARED_TERMS = 3, 4
_ERROR_MEMORIES, _ERROR_SUPPORT = 2, 0.2
_PAGE = 25
UNASKED = Query("proactive_context", secrets=False, unasked=True, estimate_tokens=True)


def bearing_on(now: Occasion, text: str) -> list[Offer]:
    return _recalled(
        now, "prompt_hook", text, _CLEAR_SUPPORT, lambda found: _best(now, text, found)
    )


def on_error(now: Occasion, error: str, wanted: set[str]) -> list[Offer]:
    """A note on an error quotes its words. One that is merely near in meaning is of another."""

    def choose(matches: list[RecalledMemory]) -> list[RecalledMemory]:
        least = min(max(len(wanted) / 2, 2), len(wanted), 4)
        passages = ((one, one["content"][slice(*one["span"])]) for one in matches)
        found = [one for one, text in passages if len(terms.content_terms(text) & wanted) >= least]
        return found[:_ERROR_MEMORIES]

    return _recalled(now, "failure_hook", error, _ERROR_SUPPORT, choose)


def _recalled(
    now: Occasion,
    moment: str,
    text: str,
    least: float,
    choose: Callable[[list[RecalledMemory]], list[RecalledMemory]],
) -> list[Offer]:
    if not has_memories(now):
        return []
    if not (ctx := now.ctx).remote:
        models(ctx).wait_for_download = False
    asked = replace(
        UNASKED,
        operation=moment,
        text=text,
        place=place_of(now),
        k=_PAGE,
        min_support=least,
        budget=PROMPT_TOKENS,
    )
    place, what = (FAILURE, "error") if moment == "failure_hook" else (PROMPT, "prompt")

    def wanted(matches: list[RecalledMemory]) -> list[RecalledMemory]:
        return [one for one in choose(matches) if not now.mutes.has("memory", one["id"], place)]

    def why(memory: RecalledMemory) -> str:
        if memory["absolute_support"] < least:
            return f"It may outdate, or dispute, a memory that bears on the {what}."
        return f"It bears on the {what}, with a support of {memory['absolute_support']:.0%}."

    asked, found = delivery.look_up(ctx, asked, choose=wanted)
    if not found["memories"] or not (packed := delivery.pack(ctx, asked, found)[0]).sources:
        return []
    ids, sent = [one["id"] for one in packed.sources], delivery.delivery_of(asked, found, packed)
    claims = [("memory", one) for one in ids]
    # At its error, a note is worth saying again.
    claims = [("failure", f"{ids[0]} {now.began}")] * (moment == "failure_hook") + claims
    chance = max(MATCHED, *(one["absolute_support"] for one in packed.sources))
    record = partial(send, ctx, sent) if ctx.has_store else None
    offer = Offer("memory", ids, packed.context, chance, claims, once_delivered=record)
    return [offer._replace(place=place, parts=items_of(packed, found["memories"], place, why))]


def items_of(
    packed: Packed, found: list[RecalledMemory], place: str, why: Callable[[RecalledMemory], str]
) -> list[Item]:
    """For the record, one for each memory that is quoted."""
    by_id, (_, *blocks) = {one["id"]: one for one in found}, blocks_of(packed)
    quoted = [by_id[source["id"]] for source in packed.sources]
    notices = "\n".join(blocks[len(quoted) :])
    return [
        *(
            Item("memory", one["id"], place, text, why(one), quotes=quoted_ids(one))
            for one, text in zip(quoted, blocks, strict=False)
        ),
        *[Item("notice", "", place, notices, "")] * bool(notices),
    ]


def _best(now: Occasion, text: str, matches: list[RecalledMemory]) -> list[RecalledMemory]:
    # Documentation has a passage near any short prompt, such as "run the tests".
    specific = len(terms.content_terms(text)) >= _SPECIFIC_TERMS
    telling = telling_terms(text)
    best = [
        memory
        for memory in matches
        if not memory["document"] or (specific and _is_on_subject(memory, telling))
    ]
    # Asking the same thing again must not bring up ever weaker matches.
    told = now.journal.told("memory")
    return [memory for memory in best[:_PROMPT_MEMORIES] if memory["id"] not in told]


def _is_on_subject(passage: RecalledMemory, telling: set[str]) -> bool:
    """Any bug report shares "fix", "failing" and "test" with many a commit's message."""
    held = telling_terms(f"{passage['title']} {passage['content'][slice(*passage['span'])]}")
    shared = len(held & telling) >= min(len(telling) / 3, _SHARED_TERMS)
    return shared and passage["absolute_support"] >= _IMPORTED_SUPPORT


def has_memories(now: Occasion) -> bool:
    project = now.standpoint.project
    return now.ctx.has_store or bool(project and may_have_notes(now.ctx, project))


def place_of(now: Occasion) -> Place:
    if project := now.standpoint.project:
        return Place(root=str(project.root))
    # Naming no repository would bring in the notes of every one.
    folder = Checkout(now.standpoint.start, None, None)
    with if_reachable():
        return Place(repo=name_of(now.ctx, folder))
    return Place(repo=sighting_of(now.ctx, folder)["name"])
