"""The brief at the start of a session."""

from dataclasses import replace

from forelore.access.lines import line_at
from forelore.access.receipts import Delivery
from forelore.access.repositories import kept_apart
from forelore.advice.offers import quoted_ids
from forelore.advice.prompts import UNASKED, has_memories, items_of, place_of
from forelore.backend import if_reachable, send
from forelore.capture.mutes import START
from forelore.errors import UnavailableError
from forelore.models.counters import byte_length
from forelore.recall import delivery
from forelore.recall.handoffs import handoff_text
from forelore.recall.packer import Packed
from forelore.recall.query import Query
from forelore.recall.results import RecalledMemory
from forelore.recall.rules import RULE_BYTES, rules_told, shared_rules_text, unshared
from forelore.records import Memory
from forelore.sessions.occasion import Occasion
from forelore.sessions.outlook import Outlook, key_of, unmuted_handoff
from forelore.sessions.stints import Stint
from forelore.store.captured import lessons
from forelore.store.captured.advice import Item
from forelore.store.captured.lessons import Rule

BRIEF_TOKENS = 900
"""It is kept to by a bound that counts our own words in bytes, so less is really sent."""
HANDOFF_BYTES = 1_400
_KEY_MEMORIES = 8
_ONLY_OTHERS = "These other lines of work were active in the last two weeks."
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
    rules = _rules(now, standing)
    line = line_at(now.standpoint.project, now.standpoint.start)
    outlook = Outlook(line, now.standpoint.project, own, now.journal.key)
    asked = replace(_asked(now, [rule.memory for rule in standing if rule.memory]), line=line)
    found = None
    if has_memories(now):
        try:
            asked, found = delivery.look_up(ctx, replace(asked, place=place_of(now)))
        except UnavailableError as error:
            if not own:
                raise
            now.faults.append(error)  # What was captured is here even when the store is not.
    if not found:
        return "\n".join(filter(None, (rules, _handoff(now, [], outlook))))
    shared = _shared_rules(now, found.pop("rules", []))
    handoff = _handoff(now, found["stints"], outlook)
    # A short handoff leaves its room to the memories.
    budget = BRIEF_TOKENS - min(byte_length(handoff), BRIEF_TOKENS // 2)
    packed, _ = delivery.pack(ctx, replace(asked, budget=budget), found)
    memories = _memories(now, packed, found["memories"], delivery.delivery_of(asked, found, packed))
    return "\n".join(filter(None, (rules, shared, handoff, memories, _kept_apart(now))))


def late_brief(now: Occasion) -> str:
    """The memories that the brief had to do without, once the team's server is back."""
    asked = replace(_asked(now, sorted(now.journal.told("memory"))), place=place_of(now))
    asked, found = delivery.look_up(now.ctx, asked)
    if found.get("is_away") or not now.journal.claim("brief", ["late"]):
        return ""
    packed, _ = delivery.pack(now.ctx, asked, found)
    return _memories(now, packed, found["memories"], delivery.delivery_of(asked, found, packed))


def _asked(now: Occasion, known: list[str]) -> Query:
    unwanted = [*known, *now.mutes.subjects("memory", START)]
    return replace(
        UNASKED, form="brief", k=_KEY_MEMORIES, budget=BRIEF_TOKENS, exclude_ids=unwanted
    )


def _rules(now: Occasion, standing: list[Rule]) -> str:
    unique = unshared(now.ctx, now.standpoint.project, standing)
    text, ids = rules_told(unique, lambda text: byte_length(text) <= RULE_BYTES)
    why = "Your standing rules open every session."
    return _noted(now, Item("rules", "", START, text, why, quotes=sorted(ids)))


def _shared_rules(now: Occasion, shared: list[Memory]) -> str:
    text, count = shared_rules_text(shared, lambda text: byte_length(text) <= RULE_BYTES)
    now.journal.claim("memory", (rule["id"] for rule in shared[:count]))
    why = "The rules in the repository's shared notes open every session."
    ids = [one for rule in shared[:count] for one in quoted_ids(rule)]
    return _noted(now, Item("rules", "", START, text, why, quotes=ids))


def _handoff(now: Occasion, stored: list[Stint], outlook: Outlook) -> str:
    handoff, others, drawn_on = unmuted_handoff(stored, outlook, now.mutes)
    subject = key_of(handoff, stored)
    text = handoff_text(handoff, others, lambda text: byte_length(text) <= HANDOFF_BYTES)
    why = "It is the latest handoff of this line of work." if handoff else _ONLY_OTHERS
    return _noted(now, Item("handoff", subject, START, text, why, quotes=sorted(drawn_on)))


def _memories(now: Occasion, packed: Packed, found: list[RecalledMemory], sent: Delivery) -> str:
    def why(memory: RecalledMemory) -> str:
        if memory["pinned"]:
            return "It is pinned."
        return "It is among the project's most important and recent memories."

    now.journal.claim("memory", (item["id"] for item in packed.sources if not item["truncated"]))
    now.said += items_of(packed, found, START, why)
    if now.ctx.has_store:
        now.once_delivered.append(lambda: send(now.ctx, sent))
    return packed.context


def _kept_apart(now: Occasion) -> str:
    """Memories that have gone out of sight must not go unnoticed."""
    project = now.standpoint.project
    # The other's name may be a client's, so it is for the user to look up.
    with if_reachable():
        if project and kept_apart(now.ctx, project, lately=True):
            return _noted(now, Item("notice", "", START, _KEPT_APART, ""))
    return ""


def _noted(now: Occasion, item: Item) -> str:
    now.said += [item] if item.text else []
    return item.text
