"""The way of a query: found in the store, checked against the checkout, packed and recorded."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Annotated, NamedTuple, NotRequired

from forelore.access import repositories
from forelore.access.bindings import Identify, Known
from forelore.access.place import Place
from forelore.access.receipts import Delivery, Receipt
from forelore.access.scope import read_view
from forelore.backend import Request, send
from forelore.context import Context
from forelore.errors import ScopeError
from forelore.git.checkout import Checkout
from forelore.git.projects import MOST_MEMBERS
from forelore.limits import Distinct, Name
from forelore.memory.anchors import check_anchors
from forelore.memory.notes import source_path, without_ignored
from forelore.recall import packer, selection
from forelore.recall.budget import meter
from forelore.recall.packer import Packed
from forelore.recall.query import Query
from forelore.recall.results import Ranking, RecalledMemory
from forelore.records import Anchor
from forelore.sessions.handoffs import Handoff, last_handoff
from forelore.store import anchors, memories

# A further citation must be nearly as good a match as the first.
_CLOSE = 0.6


class Found(Known):
    """All that the caller's side needs of the store."""

    repo: str | None
    members: list[str]
    memories: list[RecalledMemory]
    anchors: dict[str, list[Anchor]]
    ranking: NotRequired[Ranking]
    """How the search went, unless it is a brief."""
    handoff: Handoff
    receipt: NotRequired[Receipt]


class Served(NamedTuple):
    query: Query
    """With its repository named."""
    found: Found
    packed: Packed
    receipt: Receipt | None


class Lookup(Request[Found]):
    """Name a checkout and search its memories, in one round trip."""

    effect = "read"
    query: Query
    checkouts: Identify
    """The place's own, then its members. They name the repositories unless the query does."""
    members: Annotated[list[Name], Distinct(MOST_MEMBERS)] | None = None
    recorded: bool = False
    """Whether to record the delivery here, as it would be without warnings from the checkout."""

    def answer(self, ctx: Context) -> Found:
        known, query, members = self.checkouts.answer(ctx), self.query, self.members or []
        if known["identities"] and not query.place.repo:
            # For a checkout that is not as it was last seen, this is a guess. The caller checks it.
            repo, *members = (
                one["name"] if one["registered"] else one["bound_to"] or one["free_name"]
                for one in known["identities"]
            )
            query = replace(query, place=replace(query.place, repo=repo))
        found = _search(ctx, query, members)
        away = {one["repo"] for one in found["memories"] if one["anchors"] or source_path(one)}
        if query.place.root:
            away -= {query.place.repo, *members}
        elif found["anchors"]:
            away.add(query.place.repo)
        seen = Identify(repos=list(filter(None, away)), machine=self.checkouts.machine).answer(ctx)
        found["identities"], found["checkouts"] = known["identities"], seen["checkouts"]
        if self.recorded:
            found["receipt"] = delivery_of(query, found, pack(ctx, query, found)).answer(ctx)
        return found


def deliver(ctx: Context, query: Query) -> Served:
    # A receipt of its own would cost a second round trip to a team's server.
    query, found = look_up(ctx, query, recorded=query.receipt and ctx.remote)
    packed, receipt = pack(ctx, query, found), found.get("receipt")
    if query.receipt and not receipt:
        receipt = send(ctx, delivery_of(query, found, packed))
    return Served(query, found, packed, receipt)


def look_up(
    ctx: Context,
    query: Query,
    *,
    recorded: bool = False,
    choose: Callable[[list[RecalledMemory]], list[RecalledMemory]] = list,
) -> tuple[Query, Found]:
    """The query with its repository named, and what it finds as the checkouts let it be served.

    What `choose` leaves out is not compared with its code, which may have to be parsed.
    """
    place = query.place
    own = repositories.checkout_of(ctx, place) if place.root else None
    inner = repositories.members_of(ctx, own) if own and not place.repo else []
    checkouts = [own, *inner] if own else []
    sightings = [repositories.sighting_of(ctx, checkout) for checkout in checkouts]
    found = send(ctx, Lookup(query, Identify(sightings, machine=ctx.machine), None, recorded))
    settled = [
        repositories.settle(ctx, *seen)
        for seen in zip(checkouts, sightings, found["identities"], strict=True)
    ]
    names = [one.name for one in settled]
    if names and not place.repo:
        query = replace(query, place=replace(place, repo=names[0]))
        if names != [found["repo"], *found["members"]] or any(one.changed for one in settled):
            found = send(ctx, Lookup(query, Identify(machine=ctx.machine), names[1:], recorded))
    found["memories"] = choose(found["memories"])
    _check(
        ctx, query.place, found, dict(zip(reversed(names), reversed(checkouts), strict=True)), own
    )
    return query, found


def pack(ctx: Context, query: Query, found: Found) -> Packed:
    measure, chosen = meter(ctx, stored=query.estimate_tokens), found["memories"]
    if query.form == "list":
        size = sum(map(measure.whole, chosen))
        return Packed("", [], packer.usage(size, size, size, measure, len(chosen), {}), [])
    if query.form == "answer":
        return packer.pack(evidence(query, chosen), query, measure)
    if query.form == "brief":
        # By bytes, a share holds a quarter of the text that it would by tokens.
        budget = query.budget
        share = budget if not chosen else budget * 2 // 3 if measure.stored else budget // 2
        lead = packer.handoff_text(found["handoff"], lambda t: measure.counter.count(t) < share)
        return packer.pack(chosen, query, measure, named_repos=found["members"], lead=lead)
    notices = _notices(found["ranking"]) if query.show_ids else None
    return packer.pack(chosen, query, measure, named_repos=found["members"], notices=notices)


def evidence(query: Query, found: list[RecalledMemory]) -> list[RecalledMemory]:
    """The memories that answer, with what they are linked to and what disputes them."""
    answers = [m for m in found if (m["answer_support"] or 0.0) >= query.min_support]
    if not answers:
        return []
    bar = _CLOSE * max(memory["relative_score"] for memory in answers)
    ids = {memory["id"] for memory in answers if memory["relative_score"] >= bar}
    if linked := [memory for memory in answers if memory["arm"] == "graph"]:
        ids |= {found[0]["id"], linked[0]["id"]}
    cited = [m for m in found if m["id"] in ids or ids.intersection(m["conflict_with"])]
    return cited[: query.max_citations]


def delivery_of(query: Query, found: Found, packed: Packed) -> Delivery:
    usage, ids = packed.usage, [source["id"] for source in packed.sources]
    emitted = usage["context_tokens"]
    if query.whole and query.form == "answer":
        emitted *= 2  # Each citation repeats what was quoted of it.
    elif query.whole:
        ids = [memory["id"] for memory in found["memories"]]
        emitted += 0 if query.form == "list" else usage["source_tokens"]
    figures = {**usage, "emitted_tokens": emitted}
    return Delivery(query.operation, query.place, ids, figures, query.reinforce)


def _search(ctx: Context, query: Query, members: list[str]) -> Found:
    if query.untrusted and not ctx.caller.may("owner"):
        raise ScopeError("Only the owner may read memories that await review.")
    place = query.place
    view = read_view(ctx, place, query.times, members)._replace(
        states=("approved", "pending") if query.untrusted else ("approved",),
        mtypes=tuple(query.mtypes or ()) or None,
        secrets=query.secrets,
    )
    found = Found(
        repo=place.repo,
        members=members,
        memories=[],
        anchors={},
        handoff={},
        identities=[],
        checkouts={},
    )
    if query.form in ("brief", "list"):
        found["memories"] = selection.worth_knowing(ctx, query, view)
        found["handoff"] = last_handoff(ctx, read_view(ctx, Place(place.workspace, place.repo)))
    # A hook asks at every prompt, and with nothing to search the model need not be loaded.
    elif not query.unasked or memories.find(ctx.db, view, limit=1):
        found["memories"], found["ranking"] = selection.matches(ctx, query, view)
    found["anchors"] = anchors.of(ctx.db, [m["id"] for m in found["memories"] if m["anchors"]])
    return found


def _check(
    ctx: Context, place: Place, found: Found, given: Mapping[str, Checkout], own: Checkout | None
) -> None:
    """Each memory against its repository's checkout: one that is given, or else the last seen."""
    relevant = [memory for memory in found["memories"] if memory["anchors"] or source_path(memory)]
    for repo in {memory["repo"] for memory in relevant}:
        some, name = [memory for memory in relevant if memory["repo"] == repo], repo or place.repo
        checkout = own if own and not repo else given.get(name or "")
        if checkout and checkout is not own:
            checkout = repositories.checkout_of(ctx, Place(root=str(checkout.root)))
        # Asked in one checkout, another repository's notes are not judged.
        judged = bool(checkout) or not (own or place.repo) or (not own and name == place.repo)
        if not judged and not any(map(source_path, some)):
            continue
        checkout = checkout or repositories.last_seen(ctx, found["checkouts"].get(name or "", []))
        kept = without_ignored(checkout, some)
        held = {memory["id"] for memory in some} - {memory["id"] for memory in kept}
        found["memories"] = [memory for memory in found["memories"] if memory["id"] not in held]
        if checkout and judged and any(memory["anchors"] for memory in kept):
            check_anchors(ctx, checkout, kept, found["anchors"])


def _notices(ranking: Ranking) -> list[str]:
    by = "" if ranking["semantic_support"] else ", text search only"
    degraded = f"degraded_mode{by}: {ranking['degraded_reason']}."
    return [ranking["note"], degraded if ranking["degraded_mode"] else ""]
