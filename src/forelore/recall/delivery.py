"""The way of a query: found in the store, checked against the checkout, packed and recorded."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Annotated, NamedTuple, NotRequired

from forelore.access import repositories
from forelore.access.bindings import Identify, Known, taken_as
from forelore.access.lines import ANY_LINE
from forelore.access.place import Place
from forelore.access.receipts import Delivery, Receipt
from forelore.access.scope import destination, read_view, workspaces_in
from forelore.backend import Request, send
from forelore.context import Context
from forelore.errors import OutageError, ScopeError
from forelore.git.checkout import Checkout
from forelore.git.identity import Sighting
from forelore.git.ignore import is_note_path
from forelore.git.projects import MOST_MEMBERS
from forelore.knowledge.passages import is_passage_id
from forelore.limits import Distinct, Label, Name
from forelore.memory.anchors import check_anchors
from forelore.memory.disputes import newer_first
from forelore.memory.notes import source_path, without_ignored
from forelore.memory.shared.listing import may_have_notes
from forelore.recall import packer, selection
from forelore.recall.budget import Meter, meter
from forelore.recall.handoffs import handoff_text
from forelore.recall.packer import Packed
from forelore.recall.query import Query
from forelore.recall.results import CLEAR, Quoted, Ranking, RecalledMemory
from forelore.recall.rules import rules_text, shared_rules_text, unshared
from forelore.records import Anchor, Memory, View
from forelore.sessions import threads
from forelore.sessions.outlook import (
    Handoff,
    OtherLine,
    Outlook,
    choose_handoff,
    line_of,
    offered,
    outlook_at,
)
from forelore.sessions.stints import Stint
from forelore.store import anchors, imports, memories
from forelore.store.captured import lessons
from forelore.store.captured.lessons import Rule

if TYPE_CHECKING:
    from forelore.knowledge.withheld import Withheld
    from forelore.recall.conversations import Findings

_MOST_LEARNED = 8
_LOWER_TIER, _NOTICES = 600, 30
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
    stints: list[Stint]
    """For a brief, those that may be its handoff; for a recall, those with open threads."""
    receipt: NotRequired[Receipt]
    learned: list[str]
    """The repositories whose knowledge is searched, if the place has no checkout of its own."""
    withheld: "dict[str, Withheld]"
    """By repository, if it was asked for."""
    is_away: NotRequired[bool]
    """There is no store, or its server did not answer, so this has what the checkouts add."""
    rules: NotRequired[list[Memory]]
    """For a brief, the project's shared rules."""


class Served(NamedTuple):
    query: Query
    """With its repository named."""
    found: Found
    packed: Packed
    receipt: Receipt | None
    around: "Surroundings"


class Surroundings(NamedTuple):
    """What stands before and after the memories. Only the caller's side knows all of it."""

    handoff: Handoff
    others: list[OtherLine]
    rules: list[Rule]
    findings: "Findings | None" = None
    quoted: Sequence[Quoted] = ()


class Lookup(Request[Found]):
    """Name a checkout and search its memories, in one round trip."""

    effect = "read"
    query: Query
    checkouts: Identify
    """The place's own, then its members. They name the repositories unless the query does."""
    members: Annotated[list[Name], Distinct(MOST_MEMBERS)] | None = None
    recorded: bool = False
    """Whether to record the delivery here, as it would be without warnings from the checkout."""
    stamp: Label | None = None
    """Asks what knowledge is withheld, as `ReadWithheld` does, for the place's own repository."""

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
        if self.stamp is not None:
            from forelore.knowledge.withheld import ReadWithheld

            own = query.place.repo
            for name in filter(None, dict.fromkeys((own, *members, *found["learned"]))):
                asked = ReadWithheld(name, self.stamp if name == own else "")
                found["withheld"][name] = asked.answer(ctx)
        away.update(found["learned"])
        seen = Identify(repos=list(filter(None, away)), machine=self.checkouts.machine).answer(ctx)
        found["identities"], found["checkouts"] = known["identities"], seen["checkouts"]
        if self.recorded:
            packed = pack(ctx, query, found, surroundings(ctx, query, found, Outlook(query.line)))[
                0
            ]
            found["receipt"] = delivery_of(query, found, packed).answer(ctx)
        return found


def deliver(ctx: Context, query: Query) -> Served:
    wide = query.conversations or query.form in ("brief", "list")
    line = line_of(ctx, query.place) if wide else ANY_LINE
    # A receipt of its own would cost a second round trip to a team's server.
    query, found = look_up(ctx, replace(query, line=line), recorded=query.receipt and ctx.remote)
    outlook = outlook_at(ctx, query.place, line) if wide else Outlook(line)
    packed, around = pack(ctx, query, found, surroundings(ctx, query, found, outlook))
    receipt = found.get("receipt")
    if around.quoted and outlook.captured:
        from forelore.recall.conversations import mark_used

        mark_used(ctx, outlook.captured, around.quoted)
    if query.receipt and not (receipt or found.get("is_away")):
        receipt = send(ctx, delivery_of(query, found, packed))
    return Served(query, found, packed, receipt, around)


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
    if query.knowledge and (query.unasked or ctx.caller.unasked or not query.text):
        query = replace(query, knowledge=False)
    place = query.place
    own = repositories.checkout_of(ctx, place) if place.root else None
    inner = repositories.members_of(ctx, own) if own and not place.repo else []
    checkouts = [own, *inner] if own else []
    sightings = [repositories.sighting_of(ctx, checkout) for checkout in checkouts]
    stamp = None
    if query.knowledge and ctx.remote:
        from forelore.knowledge.shelf import last_stamp

        stamp = last_stamp(ctx, own) if own else ""
    lookup = Lookup(query, Identify(sightings, machine=ctx.machine), None, recorded, stamp)
    try:
        # A hook only looks, and makes no store.
        is_absent = query.unasked and not ctx.has_store
        found = _without_store(sightings) if is_absent else send(ctx, lookup)
    except OutageError as error:
        is_asked_brief = query.form == "brief" and not ctx.caller.unasked
        if not (query.unasked or (own and (query.knowledge or is_asked_brief))):
            raise
        found = _without_store(sightings, error)
    settled = [
        repositories.settle(ctx, *seen)
        for seen in zip(checkouts, sightings, found["identities"], strict=True)
    ]
    names = [one.name for one in settled]
    if names and not place.repo:
        query = replace(query, place=replace(place, repo=names[0]))
        if names != [found["repo"], *found["members"]] or any(one.changed for one in settled):
            again = Lookup(query, Identify(machine=ctx.machine), names[1:], recorded, stamp)
            found = send(ctx, again)
    given = dict(zip(reversed(names), reversed(checkouts), strict=True))
    if sharing := {name: given[name] for name in names if may_have_notes(ctx, given[name])}:
        from forelore.recall.shared import add_shared

        add_shared(ctx, query, found, sharing, choose)
    else:
        found["memories"] = choose(found["memories"])
    _check(ctx, query.place, found, given, own)
    if query.knowledge and (given or found["learned"]):
        _add_knowledge(ctx, query, found, {name: given[name] for name in names})
    found["memories"] = newer_first(found["memories"])
    return query, found


def surroundings(ctx: Context, query: Query, found: Found, outlook: Outlook) -> Surroundings:
    if query.form in ("brief", "list"):
        outlook = outlook.back_to(query.times.moment)
        rules = lessons.rules(outlook.captured) if outlook.captured else []
        rules = unshared(ctx, outlook.checkout, rules, query.times)
        return Surroundings(*choose_handoff(found["stints"], outlook), rules)
    if not (query.conversations and (found["stints"] or outlook.captured)):
        return Surroundings({}, [], [])
    from forelore.recall.conversations import Findings

    findings = Findings(ctx, outlook, found["stints"], query.text, query.min_support)
    return Surroundings({}, [], [], findings)


def pack(
    ctx: Context, query: Query, found: Found, around: Surroundings | None = None
) -> tuple[Packed, Surroundings]:
    """Also the surroundings, with what has been quoted of them."""
    measure, around = meter(ctx, stored=query.estimate_tokens), around or Surroundings({}, [], [])
    if not around.findings:
        return _packed(query, found, measure, around), around
    # They take no room from a memory that clearly bears on the query.
    clear = [memory for memory in found["memories"] if memory["absolute_support"] >= CLEAR]
    taken = packer.pack(clear, query, measure).usage["context_tokens"] + _NOTICES
    room = min(query.budget - taken, _LOWER_TIER * (4 if measure.stored else 1))
    weak = len(found["memories"]) > len(clear)
    tier = around.findings.within(min(room, query.budget // 2) if weak else room, measure.size)
    if tier.items and found["ranking"]["note"] == selection.NOTHING:
        found["ranking"]["note"] = ""
    return _packed(query, found, measure, around, tier.text), around._replace(quoted=tier.items)


def _packed(
    query: Query, found: Found, measure: Meter, around: Surroundings, tail: str = ""
) -> Packed:
    chosen = found["memories"]
    if query.form == "list":
        size = sum(map(measure.whole, chosen))
        return Packed("", [], packer.usage(size, size, size, measure, len(chosen), {}), [])
    if query.form == "answer":
        return packer.pack(evidence(query, chosen), query, measure)
    if query.form == "brief":
        # By bytes, a share holds a quarter of the text that it would by tokens.
        count = measure.counter.count
        rules = rules_text(around.rules, lambda text: count(text) < query.budget // 2)
        room = (query.budget - count(rules)) // 2
        shared = shared_rules_text(found.get("rules", []), lambda text: count(text) < room)
        rules = "\n".join(filter(None, (rules, shared[0])))
        budget = query.budget - (count(rules) + 1 if rules else 0)
        share = budget if not chosen else budget * 2 // 3 if measure.stored else budget // 2
        handoff = handoff_text(around.handoff, around.others, lambda text: count(text) < share)
        lead = "\n".join(filter(None, (rules, handoff)))
        # A hook has its own way to tell of an outage.
        is_partial = found.get("is_away") and not query.unasked
        lack = _notices(found["ranking"])[1:] if is_partial else None
        return packer.pack(
            chosen, query, measure, named_repos=found["members"], lead=lead, notices=lack
        )
    notices = _notices(found["ranking"]) if query.show_ids else None
    return packer.pack(
        chosen, query, measure, named_repos=found["members"], tail=tail, notices=notices
    )


def evidence(query: Query, found: list[RecalledMemory]) -> list[RecalledMemory]:
    """The memories that answer, with what they are linked to and what disputes them."""
    answers = [m for m in found if (m["answer_support"] or 0.0) >= query.min_support]
    if not answers:
        return []
    ids: set[str] = set()
    for side in (False, True):
        some = [memory for memory in answers if is_passage_id(memory["id"]) == side]
        bar = _CLOSE * max((memory["relative_score"] for memory in some), default=0.0)
        ids |= {memory["id"] for memory in some if memory["relative_score"] >= bar}
    if linked := [memory for memory in answers if memory["arm"] == "graph"]:
        ids |= {stored(memory["id"] for memory in found)[0], linked[0]["id"]}
    present = {memory["id"] for memory in found}
    # Each with its other sides, which the limit must not cut for the sake of a weaker answer.
    sides = (
        (m["id"], *(one["id"] for one in m.get("followed_by", ())), *m["conflict_with"])
        for m in found
        if m["id"] in ids
    )
    kept = [one for one in dict.fromkeys(chain(*sides)) if one in present][: query.max_citations]
    return [memory for memory in found if memory["id"] in kept]


def delivery_of(query: Query, found: Found, packed: Packed) -> Delivery:
    usage, ids = packed.usage, [source["id"] for source in packed.sources]
    emitted = usage["context_tokens"]
    if query.whole and query.form == "answer":
        emitted *= 2  # Each citation repeats what was quoted of it.
    elif query.whole:
        ids = [memory["id"] for memory in found["memories"]]
        emitted += 0 if query.form == "list" else usage["source_tokens"]
    figures = {**usage, "emitted_tokens": emitted, "unasked": int(query.unasked)}
    return Delivery(query.operation, query.place, stored(ids), figures, query.reinforce)


def stored(ids: Iterable[str]) -> list[str]:
    """A receipt names memories only."""
    return [one for one in ids if not (is_passage_id(one) or is_note_path(one))]


def _without_store(sightings: list[Sighting], error: OutageError | None = None) -> Found:
    """Each checkout goes by its own name."""
    names, cause = [one["name"] for one in sightings], str(error).rstrip(".").replace(". ", "; ")
    return Found(
        repo=names[0] if names else None,
        members=names[1:],
        memories=[],
        anchors={},
        stints=[],
        identities=list(map(taken_as, names)),
        checkouts={},
        learned=[],
        withheld={},
        is_away=True,
        ranking=Ranking(
            degraded_mode=bool(error),
            degraded_reason=f"the team's memories were not searched: {cause}" if error else "",
            semantic_support=True,
            embedding_mode="semantic",
            note="The checkout has nothing on this.",
        ),
    )


def _add_knowledge(ctx: Context, query: Query, found: Found, given: dict[str, Checkout]) -> None:
    from forelore.recall import knowledge

    seen = {name: found["checkouts"][name] for name in found["learned"]}
    checkouts = knowledge.checkouts_of(ctx, given, seen)
    searched = knowledge.search(ctx, query, checkouts, found["withheld"])
    notes = [memory for memory in found["memories"] if memory["id"] not in searched.ended]
    merged = knowledge.joined(query, notes, searched.passages)
    found["memories"] = selection.within_limits(merged, query)
    for memory in found["memories"] if query.form != "answer" else ():
        memory["answer_support"] = None
    if not (ranking := found.get("ranking")):
        return
    if not selection.awaits_review(ranking["note"]):
        is_searched = checkouts and ranking["note"] == selection.NOTHING_YET
        ranking["note"] = "" if merged else selection.NOTHING if is_searched else ranking["note"]
    if searched.shortfall:
        reasons = (*ranking["degraded_reason"].split("; "), *searched.shortfall.split("; "))
        ranking["degraded_reason"] = "; ".join(filter(None, dict.fromkeys(reasons)))
        ranking["degraded_mode"] = True
    if searched.by_text:
        ranking["semantic_support"], ranking["embedding_mode"] = False, "lexical"
    if "diagnostics" in ranking:
        ranking["diagnostics"]["memories"] = {m["id"]: m["signals"] for m in found["memories"]}
        ranking["diagnostics"]["passages_searched"] += searched.size


def _learned(ctx: Context, place: Place, view: View) -> list[str]:
    """The repository that is named or, without one, those that were last learned in the view."""
    from forelore.knowledge.copies import source_ids

    if repo := destination(ctx, place).repo if place.session_id else place.repo:
        return [repo]
    sources = [s for one in workspaces_in(ctx, view) for s in imports.sources(ctx.db, one.id)]
    own = (s for s in sources if s.id in source_ids(s.label) and not s.options)
    latest = sorted(own, key=lambda source: -source.updated_at)
    return list(dict.fromkeys(source.label for source in latest))[:_MOST_LEARNED]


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
        stints=[],
        identities=[],
        checkouts={},
        learned=_learned(ctx, place, view) if query.knowledge and not place.root else [],
        withheld={},
    )
    query = replace(query, knowledge=query.knowledge and bool(place.root or found["learned"]))
    if query.form in ("brief", "list"):
        found["memories"] = selection.worth_knowing(ctx, query, view)
        own = read_view(ctx, Place(place.workspace, place.repo))
        found["stints"] = offered(ctx, own, query.line, query.times.moment)
    # A hook asks at every prompt, and with nothing to search the model need not be loaded.
    elif not query.unasked or memories.find(ctx.db, view, limit=1):
        found["memories"], found["ranking"] = selection.matches(ctx, query, view)
    if query.conversations:
        found["stints"] = threads.stored(ctx, view)
    found["anchors"] = anchors.of(ctx.db, [m["id"] for m in found["memories"] if m["anchors"]])
    return found


def _check(
    ctx: Context, place: Place, found: Found, given: Mapping[str, Checkout], own: Checkout | None
) -> None:
    """Each memory against its repository's checkout: one that is given, or else the last seen."""
    own_memories = (memory for memory in found["memories"] if not is_note_path(memory["id"]))
    relevant = [memory for memory in own_memories if memory["anchors"] or source_path(memory)]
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
