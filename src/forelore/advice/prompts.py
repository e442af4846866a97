"""The brief at the start of a session, and the memories that bear on a prompt."""

from dataclasses import replace

from forelore import terms
from forelore.access.place import Place
from forelore.access.receipts import Delivery
from forelore.access.repositories import kept_apart, name_of
from forelore.backend import send
from forelore.git.checkout import Checkout
from forelore.recall import delivery
from forelore.recall.query import Query
from forelore.recall.results import RecalledMemory
from forelore.search.index import models
from forelore.sessions.occasion import Occasion

BRIEF_TOKENS = 900
PROMPT_TOKENS = 500
"""These are kept to by a bound that counts our own words in bytes, so less is really sent."""
_KEY_MEMORIES = 8
_PROMPT_MEMORIES = 3
_CLEAR_SUPPORT = 0.5
_IMPORTED_SUPPORT = 0.7
_SPECIFIC_TERMS = 3
_QUERY_LENGTH = 2000
_PAGE = 25
_UNASKED = Query("proactive_context", secrets=False, unasked=True, estimate_tokens=True)
_KEPT_APART = (
    "This checkout does not share the memories of one that it resembles. Tell the user: "
    "'forelore doctor' says which, and how to join them if they are one project."
)


def brief(now: Occasion) -> str:
    if not now.journal.claim("brief", [""]) or not now.ctx.has_store:
        return ""
    asked = replace(_UNASKED, form="brief", place=_place(now), k=_KEY_MEMORIES, budget=BRIEF_TOKENS)
    asked, found = delivery.look_up(now.ctx, asked)
    packed = delivery.pack(now.ctx, asked, found)
    now.journal.claim("memory", (item["id"] for item in packed.sources if not item["truncated"]))
    _record(now, delivery.delivery_of(asked, found, packed))
    return "\n".join(filter(None, (packed.context, _offer(now))))


def _offer(now: Occasion) -> str:
    """Memories that have gone out of sight must not go unnoticed."""
    project = now.standpoint.project
    # The other's name may be a client's, so it is for the user to look up.
    return _KEPT_APART if project and kept_apart(now.ctx, project, lately=True) else ""


def bearing_on(now: Occasion, prompt: str) -> str:
    # What is asked stands before or after a pasted log, rarely inside it.
    ctx, text = now.ctx, prompt.replace("\0", " ").encode(errors="replace").decode().strip()
    if len(text) > _QUERY_LENGTH:
        text = f"{text[: _QUERY_LENGTH // 2]}\n{text[-_QUERY_LENGTH // 2 :]}"
    if _is_small_talk(text) or not ctx.has_store:
        return ""
    if not ctx.remote:
        models(ctx).wait_for_download = False
    asked = replace(
        _UNASKED,
        operation="prompt_hook",
        text=text,
        place=_place(now),
        k=_PAGE,
        min_support=_CLEAR_SUPPORT,
        budget=PROMPT_TOKENS,
    )
    asked, found = delivery.look_up(ctx, asked, choose=lambda matches: _best(now, text, matches))
    if not found["memories"]:
        return ""
    packed = delivery.pack(ctx, asked, found)
    if not now.journal.claim("memory", (source["id"] for source in packed.sources)):
        return ""
    _record(now, delivery.delivery_of(asked, found, packed))
    return packed.context


def _best(now: Occasion, text: str, matches: list[RecalledMemory]) -> list[RecalledMemory]:
    # Documentation has a passage near any short prompt, such as "run the tests".
    specific = len(terms.content_terms(text)) >= _SPECIFIC_TERMS
    best = [
        memory
        for memory in matches
        if not memory["document"] or (specific and memory["absolute_support"] >= _IMPORTED_SUPPORT)
    ]
    # Asking the same thing again must not bring up ever weaker matches.
    told = now.journal.told("memory")
    return [memory for memory in best[:_PROMPT_MEMORIES] if memory["id"] not in told]


def _place(now: Occasion) -> Place:
    if project := now.standpoint.project:
        return Place(root=str(project.root))
    # Naming no repository would bring in the notes of every one.
    return Place(repo=name_of(now.ctx, Checkout(now.standpoint.start, None, None)))


def _record(now: Occasion, sent: Delivery) -> None:
    now.once_delivered.append(lambda: send(now.ctx, sent))


def _is_small_talk(text: str) -> bool:
    """Replies such as "yes" or "go on" are about the conversation, which hooks do not see."""
    words = text.split()
    return len(words) < 3 and all(word.strip(".,!?").isalpha() for word in words) and text.isascii()
