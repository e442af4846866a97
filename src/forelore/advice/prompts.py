"""The brief at the start of a session, and the memories that bear on a prompt."""

from forelore import terms
from forelore.access.repositories import kept_apart, name_of
from forelore.access.scope import read_view
from forelore.advice.briefs import key_memories, pack_brief
from forelore.context import Context
from forelore.git.checkout import Checkout
from forelore.recall import delivery, packer
from forelore.recall.results import RecalledMemory
from forelore.recall.selection import MAX_EXCLUDED, rank_memories
from forelore.search.index import models
from forelore.sessions.handoffs import last_handoff
from forelore.sessions.occasion import Occasion, is_tellable
from forelore.store import memories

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
_KEPT_APART = (
    "This checkout does not share the memories of one that it resembles. Tell the user: "
    "'forelore doctor' says which, and how to join them if they are one project."
)


def brief(now: Occasion) -> str:
    ctx = now.ctx
    if not now.journal.claim("brief", [""]) or not ctx.has_store:
        return ""
    where = _where(now)
    found = _key_memories(ctx, where)
    found = delivery.checked(ctx, where, found)
    handoff = last_handoff(ctx, repo=where.repo)
    measure, style = packer.meter(ctx, stored=True), packer.Style(named_repos=where.members)
    packed = pack_brief(handoff, found, "", BRIEF_TOKENS, measure, style)
    now.journal.claim("memory", (item["id"] for item in packed.sources if not item["truncated"]))
    _record(now, "proactive_context", where, packed)
    return "\n".join(filter(None, (packed.context, _offer(now))))


def _offer(now: Occasion) -> str:
    """Memories that have gone out of sight must not go unnoticed."""
    project = now.place.project
    # The other's name may be a client's, so it is for the user to look up.
    return _KEPT_APART if project and kept_apart(now.ctx, project, lately=True) else ""


def bearing_on(now: Occasion, prompt: str) -> str:
    # What is asked stands before or after a pasted log, rarely inside it.
    ctx, text = now.ctx, prompt.replace("\0", " ").encode(errors="replace").decode().strip()
    if len(text) > _QUERY_LENGTH:
        text = f"{text[: _QUERY_LENGTH // 2]}\n{text[-_QUERY_LENGTH // 2 :]}"
    if _is_small_talk(text) or not ctx.has_store:
        return ""
    where = _where(now)
    if not ctx.remote:
        # With nothing to search, the model need not be loaded.
        if not memories.find(ctx.db, read_view(ctx, **where.scope), limit=1):
            return ""
        models(ctx).wait_for_download = False
    ranking = rank_memories(
        ctx, text, **where.scope, k=_PAGE, min_support=_CLEAR_SUPPORT, include_secret=False
    )
    # Asking the same thing again must not bring up ever weaker matches.
    # Documentation has a passage near any short prompt, such as "run the tests".
    specific = len(terms.content_terms(text)) >= _SPECIFIC_TERMS
    best = [
        memory
        for memory in filter(is_tellable, ranking["memories"])
        if not memory["document"] or (specific and memory["absolute_support"] >= _IMPORTED_SUPPORT)
    ][:_PROMPT_MEMORIES]
    told = now.journal.told("memory")
    if not (found := [memory for memory in best if memory["id"] not in told]):
        return ""
    found = delivery.checked(ctx, where, found)
    measure, style = packer.meter(ctx, stored=True), packer.Style(named_repos=where.members)
    packed = packer.pack(found, text, PROMPT_TOKENS, measure, style)
    if not now.journal.claim("memory", (source["id"] for source in packed.sources)):
        return ""
    _record(now, "prompt_hook", where, packed)
    return packed.context


def _where(now: Occasion) -> delivery.Where:
    if project := now.place.project:
        return delivery.locate(now.ctx, None, None, str(project.root))
    # Naming no repository would bring in the notes of every one.
    return delivery.Where(None, name_of(now.ctx, Checkout(now.place.start, None, None)), None)


def _record(now: Occasion, name: str, where: delivery.Where, packed: packer.Packed) -> None:
    ids = [source["id"] for source in packed.sources]
    now.once_delivered.append(lambda: delivery.record(now.ctx, name, where, ids, packed.usage))


def _is_small_talk(text: str) -> bool:
    """Replies such as "yes" or "go on" are about the conversation, which hooks do not see."""
    words = text.split()
    return len(words) < 3 and all(word.strip(".,!?").isalpha() for word in words) and text.isascii()


def _key_memories(ctx: Context, where: delivery.Where) -> list[RecalledMemory]:
    """What is not to be told takes no place in the brief."""
    left_out: list[str] = []
    while True:
        page = key_memories(ctx, **where.scope, k=_PAGE, exclude_ids=left_out)["memories"]
        found = [memory for memory in page if is_tellable(memory)]
        left_out += [memory["id"] for memory in page if not is_tellable(memory)]
        if len(page) < _PAGE or len(found) >= _KEY_MEMORIES or len(left_out) > MAX_EXCLUDED:
            return found[:_KEY_MEMORIES]
