"""Ageing: digests of related episodes, and archiving what has faded. Nothing is deleted."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any, Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from forelore import terms
from forelore.access import receipts
from forelore.access.place import Place
from forelore.access.receipts import Receipt
from forelore.access.scope import fetch, read_view, workspaces_in
from forelore.context import Context
from forelore.limits import Between, Distinct, Fraction, Label, Name, RepoName
from forelore.llm.claims import Evidence, claims_from, worth_keeping
from forelore.memory import rows
from forelore.memory.drafts import Draft
from forelore.memory.reversals import WITHDRAWN, Recording
from forelore.memory.revisions import derive, inherit
from forelore.operation import operation
from forelore.records import View
from forelore.store import links, memories, proposals
from forelore.store.memories import Stored
from forelore.text import day, shorten

LARGEST_CLUSTER = 12
_USUAL_CLUSTER, _FADED = 3, 0.05
_MOST_WRITTEN = 20
_DIGESTING = (
    "Sum up what these related events of a software project have in common, and their outcome."
)
_RELATED = 0.4
_KEPT_IMPORTANCE = 0.8
# Comparing all the holders of a common word would be quadratic.
_COMMON = 200


class Proposal(TypedDict):
    id: str
    kind: Literal["digest", "archive"]
    workspace: str
    memory_ids: list[str]
    content: str
    """The digest's text, or the start of the memory to archive."""


class Proposals(TypedDict):
    proposals: list[Proposal]


class Consolidation(Proposals):
    dry_run: bool
    clusters_found: int
    digests_created: list[str]
    archived: list[str]
    kept: NotRequired[dict[str, str]]
    """Faded memories that the LLM advised to keep, with its reasons."""
    llm_note: NotRequired[str]
    """What was done without the LLM, and why."""
    receipt: NotRequired[Receipt]
    """If filed proposals were settled: the one that undoes it all."""


class _Digest(NamedTuple):
    sources: list[Stored]
    values: dict[str, Any]
    indexed: rows.Indexed


@operation("write", words="summarise digest compact clean up tidy archive old faded episodes")
def consolidate(
    ctx: Context,
    *,
    workspace: Name | None = None,
    repo: RepoName | None = None,
    dry_run: bool = True,
    min_cluster: Annotated[int, Between(2, LARGEST_CLUSTER)] = _USUAL_CLUSTER,
    archive_below: Fraction = _FADED,
    use_llm: bool = False,
) -> Consolidation:
    """Propose digests of related episodes, and the archiving of faded ones; a dry run by default.

    A digest cites its sources, which stay. Archiving ends a memory, and can be undone. Only
    episodes and working notes fade, and never pinned, important or imported ones. With
    `use_llm`, the LLM provider writes the digests, and may advise to keep a faded memory.
    """
    view = read_view(ctx, Place(workspace, repo))
    found = _propose(ctx, view, min_cluster, archive_below)
    kept, problems = _with_llm(ctx, found) if use_llm else ({}, [])
    found = [one for one in found if one["kind"] == "digest" or one["memory_ids"][0] not in kept]
    if dry_run or not found:
        result = _result(found, dry_run=dry_run)
    else:
        result = _carry_out(ctx, found, _digests(ctx, found))
    if use_llm:
        result["kept"] = kept
        result["llm_note"] = f"Done by rule, in part or whole: {'; '.join(problems)}." * bool(
            problems
        )
    return result


@operation("write", words="schedule consolidation for review")
def file_proposals(ctx: Context, *, workspace: Name | None = None) -> Proposals:
    """Work out what `consolidate` would do, and file it for review. Nothing else changes."""
    view = read_view(ctx, Place(workspace))
    found = _propose(ctx, view, _USUAL_CLUSTER, _FADED)
    with ctx.db.write():
        for place in workspaces_in(ctx, view):
            proposals.clear_open(ctx.db, place.id)
            for proposal in (one for one in found if one["workspace"] == place.name):
                _file(ctx, proposal, place.id, settled=False)
    return {"proposals": found}


@operation("read", words="consolidation proposals awaiting review")
def list_proposals(
    ctx: Context, *, workspace: Name | None = None, repo: RepoName | None = None
) -> Proposals:
    """List the filed consolidation proposals that still apply."""
    view = read_view(ctx, Place(workspace, repo))
    filed = proposals.find(ctx.db, view, settled=False).values()
    named = (one for _, ids in filed for one in ids)
    live = {stored.id: stored for stored in memories.visible_among(ctx.db, view, named)}
    groups = [(kind, [live[one] for one in ids]) for kind, ids in filed if live.keys() >= set(ids)]
    return {
        "proposals": [
            _proposal(kind, group)
            for kind, group in groups
            if kind == "digest" or not group[0].memory["pinned"]
        ]
    }


@operation("owner")
def settle_proposals(
    ctx: Context, proposal_ids: Annotated[list[Label], Distinct(10_000)], *, accept: bool
) -> Consolidation:
    """Carry out filed proposals, or dismiss them so that they are not made again."""
    wanted = set(proposal_ids)
    chosen = [found for found in list_proposals(ctx)["proposals"] if found["id"] in wanted]
    digests = _digests(ctx, chosen) if accept else []
    action = "accept_proposal" if accept else "dismiss_proposal"
    with ctx.db.write(), Recording(ctx.db) as recording:
        result = _carry_out(ctx, chosen, digests) if accept else _result(chosen, dry_run=False)
        for proposal in chosen:
            first = fetch(ctx, proposal["memory_ids"][0])
            _file(ctx, proposal, first.workspace_id, settled=True)
            result["receipt"] = receipts.record(
                ctx, action, first.workspace_id, repo_id=first.repo_id, targets=[proposal["id"]]
            )
        if chosen:
            recording.keep(result["receipt"], result["digests_created"], "owner")
    return result


def _file(ctx: Context, proposal: Proposal, workspace_id: str, *, settled: bool) -> None:
    proposals.put(
        ctx.db,
        proposal["id"],
        workspace_id,
        proposal["kind"],
        proposal["memory_ids"],
        settled=settled,
    )


def _propose(ctx: Context, view: View, size: int, faded: float) -> list[Proposal]:
    fading = memories.unimported(ctx.db, view._replace(mtypes=("episodic", "working")))
    made = [k for k in links.around(ctx.db, [s.id for s in fading]) if k.relation == "digests"]
    ended = memories.in_force(ctx.db, {link.a for link in made})
    digested = {k.b for k in made if k.a not in ended or ended[k.a].cause != WITHDRAWN}
    places: dict[tuple[object, ...], list[Stored]] = defaultdict(list)
    for stored in fading:
        if stored.memory["mtype"] == "episodic" and stored.id not in digested:
            places[stored.workspace_id, stored.repo_id, stored.memory["scope"]].append(stored)
    found = [
        _proposal("digest", group)
        for episodes in places.values()
        for group in _clusters(episodes, size)
    ]
    found += [
        _proposal("archive", [stored])
        for stored in fading
        if stored.memory["retention"] < faded
        and not stored.memory["pinned"]
        and stored.memory["importance"] < _KEPT_IMPORTANCE
    ]
    dismissed = proposals.find(ctx.db, view, settled=True)
    return [proposal for proposal in found if proposal["id"] not in dismissed]


def _with_llm(ctx: Context, found: list[Proposal]) -> tuple[dict[str, str], list[str]]:
    """Rewrite the digests in place. Returns the advice to keep, and what stayed as it was."""
    digests = [proposal for proposal in found if proposal["kind"] == "digest"]
    problems = [f"a run writes {_MOST_WRITTEN} digests"] * (len(digests) > _MOST_WRITTEN)
    for proposal in digests[:_MOST_WRITTEN]:
        group = [fetch(ctx, memory_id).memory for memory_id in proposal["memory_ids"]]
        sources = {n: Evidence(m, m["content"][:2_000]) for n, m in enumerate(group, 1)}
        claims = claims_from(ctx, "digest", _DIGESTING, sources)
        if claims.failed:
            return {}, [claims.problem]
        problems.append(claims.problem)
        lines = [
            f"- {c.text} ({', '.join(group[n - 1]['id'] for n in c.sources)})" for c in claims.kept
        ]
        if lines:
            heading = proposal["content"].partition(":\n")[0]
            proposal["content"] = "\n".join([f"{heading}, summed up by an LLM:", *lines])
    faded = [one["memory_ids"][0] for one in found if one["kind"] == "archive"]
    kept, problem = worth_keeping(ctx, [fetch(ctx, one).memory for one in faded])
    return kept, list(dict.fromkeys(filter(None, [*problems, problem])))


def _clusters(episodes: list[Stored], size: int) -> Iterator[list[Stored]]:
    """Groups around an oldest episode, each member sharing enough of its words."""
    words = [
        {t for t in terms.content_terms(s.memory["content"]) if not t.isdigit()} for s in episodes
    ]
    holders: dict[str, dict[int, None]] = defaultdict(dict)
    for index, own in enumerate(words):
        for word in own:
            holders[word][index] = None
    for index, own in enumerate(words):
        sharing = Counter(other for word in sorted(own) for other in islice(holders[word], _COMMON))
        group = [
            other
            for other, _ in sharing.most_common(4 * LARGEST_CLUSTER)
            if len(own & words[other]) >= _RELATED * len(own | words[other])
        ][:LARGEST_CLUSTER]
        if index not in group or len(group) < size:
            continue
        for member in group:
            for word in words[member]:
                del holders[word][member]
        yield [episodes[member] for member in sorted(group)]


def _proposal(kind: str, group: list[Stored]) -> Proposal:
    ids = [stored.id for stored in group]
    first, last = group[0].memory, group[-1].memory
    lines = [
        f"- {day(s.memory['valid_from'])}: {shorten(s.memory['content'], 240)} ({s.id})"
        for s in group
    ]
    heading = (
        f"{len(group)} related events, {day(first['valid_from'])} to {day(last['valid_from'])}:"
    )
    return {
        "id": f"prop_{receipts.digest(kind + ''.join(ids), 24)}",
        "kind": "digest" if kind == "digest" else "archive",
        "workspace": first["workspace"],
        "memory_ids": ids,
        "content": "\n".join([heading, *lines])
        if kind == "digest"
        else shorten(first["content"], 240),
    }


def _result(found: list[Proposal], *, dry_run: bool) -> Consolidation:
    clusters = sum(proposal["kind"] == "digest" for proposal in found)
    return {
        "dry_run": dry_run,
        "proposals": found,
        "clusters_found": clusters,
        "digests_created": [],
        "archived": [],
    }


def _digests(ctx: Context, found: list[Proposal]) -> list[_Digest]:
    """The slow part, for before the lock is taken."""
    digests = []
    for proposal in (one for one in found if one["kind"] == "digest"):
        group = [fetch(ctx, memory_id) for memory_id in proposal["memory_ids"]]
        draft = Draft(content=proposal["content"], mtype="semantic", kind="digest", metadata={})
        draft |= {"title": "", "subject_key": "", "claim_kind": "", "citation": ""}
        values = inherit(ctx, group, draft) | {"pinned": False}
        digests.append(_Digest(group, values, rows.index(ctx, values)))
    return digests


def _carry_out(ctx: Context, found: list[Proposal], digests: list[_Digest]) -> Consolidation:
    result = _result(found, dry_run=False)
    with ctx.db.write():
        # Digests come first, since their sources must be live.
        for group, values, indexed in digests:
            new = derive(ctx, group, "digests", values, indexed, "")
            receipts.record(ctx, "digest", new.workspace_id, repo_id=new.repo_id, targets=[new.id])
            result["digests_created"].append(new.id)
        for proposal in (one for one in found if one["kind"] == "archive"):
            result["archived"].append(_archive(ctx, fetch(ctx, proposal["memory_ids"][0])))
    return result


def _archive(ctx: Context, stored: Stored) -> str:
    if stored.memory["valid_to"] is None:
        now = time.time()
        memories.end(ctx.db, stored.id, now, "archived", now=now, reason="had faded")
        receipts.record(
            ctx, "archive", stored.workspace_id, repo_id=stored.repo_id, targets=[stored.id]
        )
    return stored.id
