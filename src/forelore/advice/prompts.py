"""The brief at the start of a session, and the memories that bear on a prompt or an error."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from forelore import terms
from forelore.access.lines import line_at
from forelore.access.place import Place
from forelore.access.receipts import Delivery
from forelore.access.repositories import kept_apart, name_of, sighting_of
from forelore.advice.offers import MATCHED, Offer
from forelore.backend import if_reachable, send
from forelore.capture.dialogue.prose import telling_terms
from forelore.errors import UnavailableError
from forelore.git.checkout import Checkout
from forelore.memory.shared.listing import may_have_notes
from forelore.models.counters import byte_length
from forelore.recall import delivery
from forelore.recall.handoffs import handoff_text
from forelore.recall.query import Query
from forelore.recall.results import RecalledMemory
from forelore.recall.rules import rules_text, shared_rules_text, unshared
from forelore.search.index import models
from forelore.sessions.occasion import Occasion
from forelore.sessions.outlook import Outlook, choose_handoff
from forelore.store.captured import lessons

BRIEF_TOKENS = 900
PROMPT_TOKENS = 500
"""These are kept to by a bound that counts our own words in bytes, so less is really sent."""
RULE_BYTES, HANDOFF_BYTES = 2_000, 1_400
_KEY_MEMORIES = 8
_PROMPT_MEMORIES = 3
_CLEAR_SUPPORT = 0.5
_IMPORTED_SUPPORT = 0.7
_SPECIFIC_TERMS, _SHARED_TERMS = 3, 4
_ERROR_MEMORIES, _ERROR_SUPPORT = 2, 0.2
_PAGE = 25
_UNASKED = Query("proactive_context", secrets=False, unasked=True, estimate_tokens=True)
_KEPT_APART = (
    "This checkout does not share the memories of one that it resembles. Tell the user: "
    "'forelore doctor' says which, and how to join them if they are one project."
)


def brief(now: Occasion) -> str:
    """Rules have room of their own, so that neither they nor the memories push the others out."""
    ctx, own = now.ctx, now.captured
    if not now.journal.claim("brief", [""]):
        return ""
    standing = lessons.rules(own) if own else []
    unique = unshared(ctx, now.standpoint.project, standing)
    rules = rules_text(unique, lambda text: byte_length(text) <= RULE_BYTES)
    line = line_at(now.standpoint.project, now.standpoint.start)
    outlook = Outlook(line, now.standpoint.project, own, now.journal.key)
    asked = replace(_UNASKED, form="brief", line=line, k=_KEY_MEMORIES, budget=BRIEF_TOKENS)
    asked = replace(asked, exclude_ids=[rule.memory for rule in standing if rule.memory])
    found = None
    if _has_memories(now):
        try:
            asked, found = delivery.look_up(ctx, replace(asked, place=_place(now)))
        except UnavailableError as error:
            if not own:
                raise
            now.faults.append(error)  # What was captured is here even when the store is not.
    if not found:
        handoff, others = choose_handoff([], outlook)
        text = handoff_text(handoff, others, lambda t: byte_length(t) <= HANDOFF_BYTES)
        return "\n".join(filter(None, (rules, text)))
    shared = found.pop("rules", [])
    said, count = shared_rules_text(shared, lambda text: byte_length(text) <= RULE_BYTES)
    now.journal.claim("memory", (rule["id"] for rule in shared[:count]))
    handoff, others = choose_handoff(found["stints"], outlook)
    text = handoff_text(handoff, others, lambda t: byte_length(t) <= HANDOFF_BYTES)
    # A short handoff leaves its room to the memories.
    budget = BRIEF_TOKENS - min(byte_length(text), BRIEF_TOKENS // 2)
    packed, _ = delivery.pack(ctx, replace(asked, budget=budget), found)
    now.journal.claim("memory", (item["id"] for item in packed.sources if not item["truncated"]))
    _record(now, delivery.delivery_of(asked, found, packed))
    return "\n".join(filter(None, (rules, said, text, packed.context, _offer(now))))


def late_brief(now: Occasion) -> str:
    """The memories that the brief had to do without, once the team's server is back."""
    asked = replace(_UNASKED, form="brief", place=_place(now), k=_KEY_MEMORIES, budget=BRIEF_TOKENS)
    told = sorted(now.journal.told("memory"))
    asked, found = delivery.look_up(now.ctx, replace(asked, exclude_ids=told))
    if found.get("is_away") or not now.journal.claim("brief", ["late"]):
        return ""
    packed, _ = delivery.pack(now.ctx, asked, found)
    now.journal.claim("memory", (item["id"] for item in packed.sources if not item["truncated"]))
    _record(now, delivery.delivery_of(asked, found, packed))
    return packed.context


def _offer(now: Occasion) -> str:
    """Memories that have gone out of sight must not go unnoticed."""
    project = now.standpoint.project
    # The other's name may be a client's, so it is for the user to look up.
    with if_reachable():
        return _KEPT_APART if project and kept_apart(now.ctx, project, lately=True) else ""
    return ""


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
    if not _has_memories(now):
        return []
    if not (ctx := now.ctx).remote:
        models(ctx).wait_for_download = False
    asked = replace(
        _UNASKED,
        operation=moment,
        text=text,
        place=_place(now),
        k=_PAGE,
        min_support=least,
        budget=PROMPT_TOKENS,
    )
    asked, found = delivery.look_up(ctx, asked, choose=choose)
    if not found["memories"] or not (packed := delivery.pack(ctx, asked, found)[0]).sources:
        return []
    ids, sent = [one["id"] for one in packed.sources], delivery.delivery_of(asked, found, packed)
    claims = [("memory", one) for one in ids]
    # At its error, a note is worth saying again.
    claims = [("failure", f"{ids[0]} {now.began}")] * (moment == "failure_hook") + claims
    chance = max(MATCHED, *(one["absolute_support"] for one in packed.sources))
    record = partial(send, ctx, sent) if ctx.has_store else None
    return [Offer("memory", ids, packed.context, chance, claims, once_delivered=record)]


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


def _has_memories(now: Occasion) -> bool:
    project = now.standpoint.project
    return now.ctx.has_store or bool(project and may_have_notes(now.ctx, project))


def _place(now: Occasion) -> Place:
    if project := now.standpoint.project:
        return Place(root=str(project.root))
    # Naming no repository would bring in the notes of every one.
    folder = Checkout(now.standpoint.start, None, None)
    with if_reachable():
        return Place(repo=name_of(now.ctx, folder))
    return Place(repo=sighting_of(now.ctx, folder)["name"])


def _record(now: Occasion, sent: Delivery) -> None:
    if now.ctx.has_store:
        now.once_delivered.append(lambda: send(now.ctx, sent))
